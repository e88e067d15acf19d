"""Whether predictions come true as often as they say, overall and within kinds of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared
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


def calibrate(data: Prepared, explained: Explained, family: Family) -> Calibration:
    (actual, predicted), rows = family.claims(explained.mean, data.y), data.tested
    n_bins = int(np.clip(len(rows) // _BIN_ROWS, 3, _BINS))
    # The top tenth of a rare event's predictions spans most of their range.
    finer = [share for share in (0.95, 0.975) if len(rows) * (1 - share) >= 3 * _BIN_ROWS]
    cuts = np.quantile(predicted[rows], [*np.arange(1, n_bins) / n_bins, *finer])
    places = np.searchsorted(cuts, predicted[rows])
    bins = pd.DataFrame(
        {"rows": len(some), "predicted": predicted[some].mean()}
        | bounded("actual", clustered.level_of(actual[some], data.clusters[some]))
        for some in (rows[places == place] for place in np.unique(places))
    )
    gap = float(np.average(abs(bins["actual"] - bins["predicted"]), weights=bins["rows"]))
    covered = family.covered(data.y, explained.lower, explained.upper)
    coverage = None if covered is None else clustered.share(covered[rows], data.clusters[rows])
    singles = data.one_of_each_unit(rows)
    p_value = family.calibration_p_value(actual[singles], predicted[singles], n_bins)
    return Calibration(bins, gap, p_value, coverage)


def by_slice(
    data: Prepared, explained: Explained, family: Family, slices: pd.Categorical
) -> pd.DataFrame:
    """Scores within each kind of row, and a test of whether its predictions run high or low."""
    (actual, predicted), table = family.claims(explained.mean, data.y), []
    covered = family.covered(data.y, explained.lower, explained.upper)
    for code, name in enumerate(slices.categories):
        if not len(rows := data.tested[slices.codes[data.tested] == code]):
            continue
        clusters = data.clusters[rows]
        figures = {"kind": name, "rows": len(rows), "predicted": predicted[rows].mean()}
        figures |= bounded("actual", clustered.level_of(actual[rows], clusters))
        figures |= scores(family, explained.mean[rows], data.y[rows], clusters)
        if covered is not None:
            figures |= bounded("coverage", clustered.share(covered[rows], clusters))
        test = clustered.bias(actual[rows], predicted[rows], clusters)
        table.append(figures | {"p": test.p_value if len(rows) >= _LEAST_TESTED_ROWS else np.nan})
    slices_table = pd.DataFrame(table)
    return slices_table.assign(p_holm=holm(slices_table["p"]))


def by_period(data: Prepared, explained: Explained, family: Family) -> pd.DataFrame | None:
    """What happened in each period, and what earlier ones predicted of it."""
    design, tables = data.design, []
    if design.time is None:
        return None
    periods = [data.scored_by(part) for part in (EARLIEST, *data.parts[:-1])]
    for output in family.watched:
        actual, table = family.observed(data.y, output), []
        for place, rows in enumerate(periods):
            name = f"period {place + 1}"
            if design.time not in design.private:
                times = data.frame[design.time].iloc[rows].astype(object)
                name = " to ".join(
                    dict.fromkeys(value_text(t, 8) for t in (min(times), max(times)))
                )
            table.append(
                {"period": name, "rows": len(rows), "class": family.labels[output]}
                | bounded("actual", clustered.level_of(actual[rows], data.units[rows]))
                | {"predicted": explained.mean[rows, output].mean()}
            )
        tables.append(pd.DataFrame(table))
    return max(tables, key=lambda table: table["actual"].std())  # the class that moves most


def by_class(data: Prepared, explained: Explained) -> pd.DataFrame:
    """How many of each class's tested rows get it as their likeliest, and what the rest get."""
    classes, table = [name for name, _ in data.family.counts(data.y[data.labelled])], []
    for code, label in enumerate(classes):
        if len(rows := data.tested[data.y[data.tested] == code]):
            guesses = explained.mean[rows].argmax(axis=1)
            wrong = np.bincount(guesses[guesses != code], minlength=1)
            table.append(
                {"label": label, "rows": len(rows)}
                | bounded("found", clustered.share(guesses == code, data.clusters[rows]))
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
