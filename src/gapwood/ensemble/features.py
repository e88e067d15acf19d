"""Columns that trees cannot make for themselves: levels' mean targets, ratios and differences."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, islice, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.target import Target
from gapwood.table.schema import Schema

_MANY_LEVELS = 64
_LEAST_ROWS = 2  # of a level that is kept, since the mean of one row is its label
_PRIOR_ROWS = 4.0
_MOST_OUTPUTS = 4
_MOST_KEYS = 48
_MOST_COMBINED, _MOST_USES = 16, 4
_PAIRED_NUMBERS, _SCREENED_ROWS, _BINS = 64, 5000, 12
_LEAST_Z = 3.5
_FAR = 1e150  # whose ratio to its own inverse is finite


class Combined(NamedTuple):
    """Two numbers' difference or ratio."""

    columns: tuple[int, ...]
    is_ratio: bool
    sign: int = 0  # its monotone constraint, which keeps those of its columns

    def values(self, cells: np.ndarray) -> np.ndarray:
        first, second = (cells[:, j] for j in self.columns)
        if self.sign:  # it must rise with the first and fall with the second, and never be 0 / 0
            least = 1 / _FAR if self.is_ratio else -_FAR
            first, second = first.clip(least, _FAR), second.clip(least, _FAR)
        with np.errstate(all="ignore"):
            return (first / second if self.is_ratio else first - second)[None]


class Gaps(NamedTuple):
    """Where a constrained column has gaps. In the column itself, they must keep to its order."""

    columns: tuple[int, ...]

    def values(self, cells: np.ndarray) -> np.ndarray:
        return np.isnan(cells[:, self.columns]).T.astype(float)


class LevelMeans(NamedTuple):
    """For each level of one or two categories: its rows, and its shrunken mean residuals."""

    columns: tuple[int, ...]
    keys: np.ndarray  # sorted
    figures: np.ndarray  # (1 + outputs, keys + 1), with zeros last for any other key

    def values(self, cells: np.ndarray) -> np.ndarray:
        return self.figures[:, pd.Index(self.keys).get_indexer(_keys(cells, self.columns))]


class Tally:
    """The training rows of some categories' levels, from which their means are taken."""

    def __init__(self, columns: tuple[int, ...], cells: np.ndarray, target: Target) -> None:
        self.columns = columns
        self._codes, self._keys = pd.factorize(_keys(cells, columns), sort=True)
        self._target = target

    def of_all_rows(self) -> LevelMeans:
        figures = _shrunken(self._sums(self._codes, self._terms(np.ones(len(self._codes), bool))))
        kept = figures[0] > 0
        return LevelMeans(
            self.columns, self._keys[kept], np.pad(figures[:, kept], ((0, 0), (0, 1)))
        )

    def cross_fitted(self, parts: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Each row's figures from the other `parts`, and never from the `held_out` rows."""
        counted = np.ones(len(parts), bool)
        counted[held_out] = False
        terms, own = self._terms(counted), pd.factorize(self._codes * (parts.max() + 1) + parts)[0]
        sums = self._sums(self._codes, terms)[:, self._codes]
        return _shrunken(sums - self._sums(own, terms)[:, own] * counted)

    def _terms(self, counted: np.ndarray) -> np.ndarray:
        y = _columns_of(self._target)
        weights = self._target.weighted(counted.astype(float))
        return np.vstack([counted, weights, (y - (y @ weights / weights.sum())[:, None]) * weights])

    @staticmethod
    def _sums(codes: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(codes, own) for own in terms])


def _columns_of(target: Target) -> np.ndarray:
    """(outputs, rows): y, or whether it is the second of two classes, or each of the first few."""
    width = target.family.n_outputs
    if width == 1:
        return target.y[None]
    return target.y == _outputs(width)[:, None]


def _outputs(width: int) -> np.ndarray:
    return np.arange(int(width == 2), min(width, _MOST_OUTPUTS))


def _shrunken(sums: np.ndarray) -> np.ndarray:
    count, weight, totals = sums[0], sums[1], sums[2:]
    return np.vstack([count, totals / (weight + _PRIOR_ROWS)]) * (count >= _LEAST_ROWS)


def _keys(cells: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    codes = np.nan_to_num(cells[:, columns], nan=-2).astype(np.int64) + 2
    return codes @ (1 << 31 * np.arange(len(columns)))


def large_categories(schema: Schema) -> list[tuple[int, ...]]:
    """The categories of many levels, and then each paired with the other categories."""
    sizes = np.array([len(column.levels) for column in schema.columns])
    order = [j for j in np.argsort(-sizes, kind="stable").tolist() if sizes[j] > 1]
    large = [(j,) for j in order if sizes[j] > _MANY_LEVELS]
    pairs = takewhile(lambda pair: sizes[pair[0]] > _MANY_LEVELS, combinations(order, 2))
    return large + list(islice(pairs, max(_MOST_KEYS - len(large), 0)))


def screened_combinations(
    schema: Schema,
    frame: pd.DataFrame,
    truth: Target,
    predicted: np.ndarray,
    gains: np.ndarray,
    signs: np.ndarray,
) -> list[Combined]:
    """Ratios and differences along which these held-out rows' residuals change beyond chance."""
    rows = np.linspace(0, len(frame) - 1, min(len(frame), _SCREENED_ROWS)).astype(np.intp)
    rows = np.random.default_rng(0).permutation(rows)  # so that ties fall in no order of y
    cells, width = schema.encode(frame.iloc[rows]), truth.family.n_outputs
    residuals = truth.weighted(_columns_of(truth) - predicted.T[_outputs(width)])[:, rows]
    residuals -= residuals.mean(axis=1, keepdims=True)
    order = np.argsort(-gains, kind="stable").tolist()
    numbers = [j for j in order if schema.columns[j].kind != "category"]
    varied = (j for j in numbers if len(np.unique(cells[:, j])) > 3)
    pairs = combinations(islice(varied, _PAIRED_NUMBERS), 2)
    tried = [
        Combined((j, k), is_ratio, int(signs[j] or -signs[k]))
        for j, k in pairs
        if signs[j] * signs[k] <= 0  # else it would pull one of them the wrong way
        for is_ratio in (False, True)
    ]
    scores = np.array([_runs(residuals[:, np.argsort(own.values(cells)[0])]) for own in tried])
    kept, uses = [], Counter[int]()
    for k in np.argsort(-scores, kind="stable"):
        if scores[k] > _LEAST_Z and all(uses[j] < _MOST_USES for j in tried[k].columns):
            kept.append(tried[k])
            uses.update(tried[k].columns)
    return kept[:_MOST_COMBINED]


def _runs(residuals: np.ndarray) -> float:
    """The z score of the products of residuals that lie in the same stretch of the rows."""
    n_rows = residuals.shape[1]
    starts, squared = np.unique(np.arange(_BINS) * n_rows // _BINS), np.square(residuals)
    sums, squares, fourths = (
        np.add.reduceat(own, starts, axis=1) for own in (residuals, squared, np.square(squared))
    )
    variance = 2 * (np.square(squares) - fourths).sum()
    return float((np.square(sums) - squares).sum() / np.sqrt(variance)) if variance > 0 else 0.0
