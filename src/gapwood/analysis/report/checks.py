"""Whether predictions come true as often as they say, overall and within kinds of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared, Sample
from gapwood.analysis.report.comparison import scores
from gapwood.analysis.splitting import EARLIEST
from gapwood.core.outcomes import Family
from gapwood.decide.explain import is_ordered
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered
from gapwood.stats.means import holm
from gapwood.stats.results import Estimate
from gapwood.table.wording import value_text

_BINS, _BIN_ROWS = 10, 30
_MOST_SUBGROUPS, _FEW_VALUES = 12, 8
_LEAST_TESTED_ROWS = 10


class Calibration(NamedTuple):
    bins: pd.DataFrame
    typical_gap: float
    p_value: float  # Hosmer and Lemeshow's, simulated, where the family has it
    coverage: Estimate | None  # of intervals that are about something observed


def _claims(explained: Explained, family: Family, sample: Sample) -> dict[str, float]:
    """What was predicted on average, and what happened."""
    actual, predicted = family.claims(explained.mean[sample.rows], sample.y)
    figures = {"predicted": np.average(predicted, weights=sample.weights)}
    return figures | bounded("actual", clustered.level_of(actual, *sample[2:]))


def _coverage(explained: Explained, family: Family, sample: Sample) -> Estimate | None:
    held = family.covered(sample.y, explained.lower[sample.rows], explained.upper[sample.rows])
    return None if held is None else clustered.share(held, *sample[2:])


def calibrate(data: Prepared, explained: Explained, family: Family) -> Calibration:
    mean = explained.mean[rows := data.tested]
    predicted = mean[np.arange(len(rows)), family.focus(mean)]
    n_bins = int(np.clip(len(rows) // _BIN_ROWS, 3, _BINS))
    # The top tenth of a rare event's predictions spans most of their range.
    finer = [share for share in (0.95, 0.975) if len(rows) * (1 - share) >= 3 * _BIN_ROWS]
    cuts = np.quantile(predicted, [*np.arange(1, n_bins) / n_bins, *finer])
    places = np.searchsorted(cuts, predicted)
    groups = [rows[places == place] for place in np.unique(places)]
    samples = [(some, own) for some in groups if len((own := data.sample(some)).rows)]
    bins = pd.DataFrame(
        {"rows": len(some)} | _claims(explained, family, own) for some, own in samples
    )
    sizes = [own.weights.sum() for _, own in samples]
    gap = float(np.average(abs(bins["actual"] - bins["predicted"]), weights=sizes))
    coverage = _coverage(explained, family, data.sample(rows))
    singles = data.sample(data.one_of_each_unit(rows))
    if coverage is None and np.ptp(singles.weights):
        return Calibration(bins, gap, _weighted_p_value(bins, [own for _, own in samples]), None)
    p_value = family.calibration_p_value(
        *family.claims(explained.mean[singles.rows], singles.y), n_bins
    )
    return Calibration(bins, gap, p_value, coverage)


def _weighted_p_value(bins: pd.DataFrame, samples: list[Sample]) -> float:
    """Hosmer and Lemeshow's statistic, with each bin's bias over its own standard error."""
    squares = 0.0
    for (actual, predicted), own in zip(
        bins[["actual", "predicted"]].to_numpy(), samples, strict=True
    ):
        shares = np.bincount(pd.factorize(own.clusters)[0], own.weights) / own.weights.sum()
        squares += (actual - predicted) ** 2 / max(
            predicted * (1 - predicted) * (shares @ shares), 1e-300
        )
    return float(chdtrc(len(bins), squares))


def by_slice(
    data: Prepared, explained: Explained, family: Family, slices: pd.Categorical
) -> pd.DataFrame:
    """Scores within each kind of row, and a test of whether its predictions run high or low."""
    table = []
    for code, name in enumerate(slices.categories):
        own = data.sample(rows := data.tested[slices.codes[data.tested] == code])
        if not len(own.rows):
            continue
        figures = {"kind": name, "rows": len(rows)} | _claims(explained, family, own)
        figures |= scores(family, explained.mean, own)
        if coverage := _coverage(explained, family, own):
            figures |= bounded("coverage", coverage)
        test = clustered.bias(*family.claims(explained.mean[own.rows], own.y), *own[2:])
        table.append(
            figures | {"p": test.p_value if len(own.rows) >= _LEAST_TESTED_ROWS else np.nan}
        )
    slices_table = pd.DataFrame(table)
    return slices_table.assign(p_holm=holm(slices_table["p"]))


def by_period(data: Prepared, explained: Explained, family: Family) -> pd.DataFrame | None:
    """What happened in each period, and what earlier ones predicted of it."""
    design, tables = data.design, []
    if design.time is None:
        return None
    periods = [data.scored_by(part) for part in (EARLIEST, *data.parts[:-1])]
    for output in family.watched:
        table = []
        for place, rows in enumerate(periods):
            name = f"period {place + 1}"
            if design.time not in design.private:
                times = data.frame[design.time].iloc[rows].astype(object)
                name = " to ".join(
                    dict.fromkeys(value_text(t, 8) for t in (min(times), max(times)))
                )
            own, level, predicted = data.sample(rows, as_rates=True), [np.nan] * 3, np.nan
            if len(own.rows):
                actual, rates = (
                    family.observed(own.y, output),
                    explained.mean[own.rows, output] / data.exposure[own.rows],
                )
                level = [*clustered.level_of(actual, data.units[own.rows], own.weights)]
                predicted = np.average(rates, weights=own.weights)
            table.append(
                {"period": name, "rows": len(rows), "class": family.labels[output]}
                | bounded("actual", level)
                | {"predicted": predicted}
            )
        tables.append(pd.DataFrame(table))
    return max(tables, key=lambda table: table["actual"].std())  # the class that moves most


def by_class(data: Prepared, explained: Explained) -> pd.DataFrame:
    """How many of each class's tested rows get it as their likeliest, and what the rest get."""
    classes, table = [name for name, _ in data.family.counts(data.sample(data.labelled).y)], []
    for code, label in enumerate(classes):
        if len(rows := data.tested[data.target.y[data.tested] == code]):
            guesses = explained.mean[rows].argmax(axis=1)
            wrong = np.bincount(guesses[guesses != code], minlength=1)
            table.append(
                {"label": label, "rows": len(rows)}
                | bounded("found", clustered.share(guesses == code, *data.sample(rows)[2:]))
                | {"mistaken_for": classes[wrong.argmax()] if wrong.any() else ""}
            )
    return pd.DataFrame(table)


def completeness(data: Prepared) -> pd.Categorical:
    has_gaps = data.X.isna().any(axis=1).to_numpy()
    return pd.Categorical.from_codes(has_gaps.astype(int), ["Complete rows", "Rows with gaps"])


def subgroups(cells: pd.Series) -> pd.Categorical:
    """The commonest labels, or the quarters of a column with many values."""
    present = cells.dropna()
    if is_ordered(cells) and present.nunique() > _FEW_VALUES:
        cuts = pd.Index(present.sort_values().iloc[np.arange(1, 4) * len(present) // 4]).unique()
        codes, ends = cuts.searchsorted(cells), [value_text(cut, 6) for cut in cuts]
        names = [f"above {low}, up to {high}" for low, high in zip(ends, ends[1:], strict=False)]  # noqa: RUF007
        names = [f"up to {ends[0]}", *names, f"above {ends[-1]}"]
    else:
        counts = present.value_counts(sort=False).sort_index()
        kept = counts.index if is_ordered(cells) else counts.nlargest(_MOST_SUBGROUPS).index
        codes = pd.Index(kept, dtype=object).get_indexer(cells.astype(object))
        codes = np.where(codes < 0, len(kept), codes)
        names = [*(v if isinstance(v, str) else value_text(v, 15) for v in kept), "(all others)"]
    texts = np.array([*names, "(missing)"], dtype=object)
    return pd.Categorical(texts[np.where(cells.isna(), -1, codes)], list(dict.fromkeys(texts)))
