"""What a column's observed cells say about it: its scale, its terms and its possible values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapwood.compiled import kernel, lean_kernel
from gapwood.missing.design import NUMBER
from gapwood.missing.support import Support
from gapwood.table.columns import Column

INFINITE = "Column {!r} holds an infinite value. Replace it with a number, or NaN to impute it."
MOST_LEVEL_TERMS = 64
_MOST_LISTED_VALUES = 32
_THIN_TAIL = 0.1  # the share of cells within half an sd of an end; a uniform column has 0.14
_DAY = 86_400.0
_NONE = np.empty(0)


@dataclass(frozen=True, slots=True)
class Profile:
    categorical: bool
    n_observed: int
    n_distinct: int
    centre: float  # of a category: its commonest code
    scale: float
    support: Support
    spikes: np.ndarray  # values far commoner than their neighbours, such as an income of 0
    order: tuple[int, ...] = ()  # the codes of an ordered category, from low to high

    @property
    def is_count(self) -> bool:
        return not self.categorical and self.support.low >= 0 and self.support.step >= 1


def profile_column(
    j: int, column: Column, values: np.ndarray, order: Sequence[str] = ()
) -> tuple[Profile, list[tuple]]:
    """The profile of column `j` from its observed `values`, and the terms that stand for it."""
    if len(values) == 0:
        return Profile(False, 0, 0, 0.0, 1.0, Support(), _NONE), []
    if column.kind == "category":
        counts = np.bincount(values.astype(np.intp))
        commonest, *others = np.argsort(-counts, kind="stable")[: MOST_LEVEL_TERMS + 1]
        # Among many levels, one that is seen once is a label and predicts only its own row.
        least = 1 if len(counts) <= 10 else 2
        terms = [(j, c, counts[c] / len(values), 1.0) for c in others if counts[c] >= least]
        codes = {level: code for code, level in enumerate(column.levels)}
        ranked = tuple(codes[level] for level in order if level in codes)
        centre = float(commonest)
        return Profile(True, len(values), len(counts), centre, 1.0, Support(), _NONE, ranked), terms

    ordered = np.sort(values)
    low, high = float(ordered[0]), float(ordered[-1])
    if not np.isfinite(high - low):
        raise ValueError(INFINITE.format(column.name))
    distinct, centre, scale, spikes = _summarise(ordered)
    if len(distinct) == 2:
        scale = high - low  # like a level, so that the prior on a rare flag's effect stays modest
    few = len(distinct) <= min(_MOST_LISTED_VALUES, len(values) // 4)
    steps = [1.0, 0.1, 0.01, 0.001] if column.kind == "number" else [_DAY, 60.0, 1.0]
    step = _coarsest(distinct, np.array(steps))
    near_low, far_from_high = ordered.searchsorted([low + scale / 2, high - scale / 2])
    thin = _THIN_TAIL * len(values) * (not few)
    reaches = (scale * float(near_low < thin), scale * float(len(values) - far_from_high < thin))
    support = Support(low, high, step, tuple(distinct.tolist()) if few else (), reaches)
    profile = Profile(False, len(values), len(distinct), centre, scale, support, spikes)
    return profile, [(j, NUMBER, centre, 1 / scale)] if len(distinct) > 1 else []


@kernel
def _summarise(ordered: np.ndarray) -> tuple[np.ndarray, float, float, np.ndarray]:
    n, low = len(ordered), ordered[0]
    span = ordered[-1] - low if ordered[-1] > low else 1.0
    distinct, counts = np.empty(n), np.zeros(n + 2, np.int64)
    found, mean, squares = 0, 0.0, 0.0
    for i in range(n):
        if i == 0 or ordered[i] != ordered[i - 1]:
            distinct[found] = ordered[i]
            found += 1
        counts[found] += 1
        mean += (ordered[i] - low) / span / n
    for i in range(n):
        squares += ((ordered[i] - low) / span - mean) ** 2
    spikes, n_spikes = np.empty(20), 0
    for v in range(1, found + 1):
        if counts[v] >= max(0.05 * n, 5, 3 * counts[v - 1], 3 * counts[v + 1]):
            spikes[n_spikes] = distinct[v - 1]
            n_spikes += 1
    scale = span * np.sqrt(squares / n) if found > 1 else 1.0
    return distinct[:found], low + span * mean, scale, spikes[:n_spikes]


@lean_kernel
def _coarsest(distinct: np.ndarray, steps: np.ndarray) -> float:
    """The first of `steps` of which every value is a multiple, or 0."""
    for step in steps:
        for value in distinct:
            if abs(value / step - np.rint(value / step)) > 4e-16 * abs(value / step):
                break
        else:
            return step
    return 0.0
