"""What is missing, and whether being missing says anything about the target."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.preparation import Prepared, Sample
from gapwood.core.outcomes import Family
from gapwood.missing.diagnosis import missing_patterns
from gapwood.missing.little import little_test
from gapwood.stats import clustered
from gapwood.stats.means import holm

_LEAST_ROWS = 5
_LITTLE_ROWS, _LITTLE_COLUMNS = 3000, 12
_PATTERNS = 6
_FIGURES = ["column", "gaps", "share", "label", "when_missing", "when_present", "p"]


class Gaps(NamedTuple):
    columns: pd.DataFrame
    cell_share: float
    row_share: float
    patterns: list[tuple[list[str], int]]  # the commonest, with their rows
    little_p: float


def describe_gaps(data: Prepared, family: Family) -> Gaps:
    gaps = data.X.isna()
    gappy, known = gaps.columns[gaps.any()], data.sample(data.labelled, as_rates=True)
    table = pd.DataFrame(
        [
            {"column": name, "gaps": int(gaps[name].sum()), "share": gaps[name].mean()}
            | _signal(known, gaps[name].to_numpy()[known.rows], family)
            for name in gappy
        ],
        columns=_FIGURES,
    ).sort_values("gaps", ascending=False, kind="stable")
    patterns = []
    if len(gappy):
        common = missing_patterns(data.X[gappy]).head(_PATTERNS)
        patterns = [(list(gappy[row.to_numpy()]), int(count)) for count, row in common.iterrows()]
    return Gaps(
        table.assign(p_holm=holm(table["p"].to_numpy(float))),
        float(gaps.to_numpy().mean()),
        float(gaps.any(axis=1).mean()),
        patterns,
        _little(data, list(table["column"])) if len(gappy) else np.nan,
    )


def _signal(known: Sample, missing: np.ndarray, family: Family) -> dict[str, object]:
    """Among several classes, the one that differs most, with its p-value raised for the choice."""
    if not 0 < missing.sum() < len(missing):
        return {}
    _, y, clusters, weights = known
    outcomes = [family.observed(y, output).astype(float) for output in family.watched]
    tests = [clustered.contrast(outcome, missing, clusters, weights) for outcome in outcomes]
    best = int(np.argmax([np.nan_to_num(abs(test.statistic)) for test in tests]))
    enough = min(missing.sum(), (~missing).sum()) >= _LEAST_ROWS
    return {
        "label": str(family.labels[family.watched[best]]),
        "when_missing": np.average(outcomes[best], weights=weights * missing),
        "when_present": np.average(outcomes[best], weights=weights * ~missing),
        "p": min(tests[best].p_value * len(tests), 1.0) if enough else np.nan,
    }


def _little(data: Prepared, gappy: list[str]) -> float:
    """Little's test on the ranks of the gappiest numbers and of some complete ones."""
    numbers = data.X.select_dtypes("number").columns
    chosen = [name for name in gappy if name in numbers][: _LITTLE_COLUMNS * 2 // 3]
    chosen += [name for name in numbers if name not in gappy][: _LITTLE_COLUMNS - len(chosen)]
    rows = data.one_of_each_unit(data.labelled)
    table = data.X[chosen].iloc[rows[:: -(-len(rows) // _LITTLE_ROWS)]].rank()
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        try:
            test = little_test(table)
        except (ValueError, UserWarning):  # too few numbers, or too few rows observed together
            return np.nan
    return test.p_value if test.df else np.nan
