"""Each cell as a small integer: all that a tree needs to know of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.compiled import lean_kernel
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema

MISSING = 0
"""The bin of a gap. Observed values have the bins from 1 up."""
UNKNOWN = 0xFFFF
"""The bin of what training never showed: a new category, or a gap in a complete column."""

MAX_LEVELS = 1023
_FEW_LEVELS = 32
_RARE_COUNT = 3
# Just past the middle, so that rounding cannot move a value that lies halfway to the other side.
_CUT_POSITION = 0.5 + 2.0**-20


@dataclass(frozen=True)
class ColumnBins:
    """An ordered column has `cuts`, with bin b up to and including cuts[b - 1].

    A category has `level_bins`: the bin of each level and, last, of an unseen level.
    """

    n_bins: int
    has_gaps: bool
    cuts: np.ndarray | None = None
    spacings: np.ndarray | None = None  # between the training values on either side of each cut
    level_bins: np.ndarray | None = None
    span: tuple[float, float] = (0.0, 0.0)  # the least and greatest finite value

    def midpoint(self, position: int) -> tuple[float, float]:
        """The middle of the two training values around a cut, and their distance."""
        assert self.cuts is not None
        assert self.spacings is not None
        cut, spacing = float(self.cuts[position]), float(self.spacings[position])
        return cut - (spacing * (_CUT_POSITION - 0.5) if math.isfinite(spacing) else 0), spacing

    def assign(self, values: np.ndarray, out: np.ndarray) -> None:
        gap_bin = MISSING if self.has_gaps else UNKNOWN
        if self.level_bins is None:
            _search(values, self.cuts, gap_bin, out)
        else:
            gaps = np.isnan(values)
            out[:] = self.level_bins[np.where(gaps, 0, values).astype(np.intp)]
            out[gaps] = gap_bin


@dataclass(frozen=True)
class Binning:
    schema: Schema
    columns: tuple[ColumnBins, ...]

    @classmethod
    def learn(
        cls, schema: Schema, X: Any, max_cuts: Callable[[bool], int]
    ) -> tuple["Binning", np.ndarray]:
        """The bins and the binned X. `max_cuts` is told whether the column has gaps."""
        frame = as_frame(X)
        binned = np.empty((len(schema.columns), len(frame)), np.uint16)
        columns = []
        encoded = schema.encoded_columns(frame)
        for column, values, out in zip(schema.columns, encoded, binned, strict=True):
            observed = values[~np.isnan(values)]
            has_gaps = len(observed) < len(values)
            if column.kind == "category":
                bins = _category_bins(observed, len(column.levels), has_gaps)
            else:
                bins = _ordered_bins(observed, max_cuts(has_gaps), has_gaps)
            bins.assign(values, out)
            columns.append(bins)
        return cls(schema, tuple(columns)), binned

    def transform(self, X: Any, owner: str = "the model") -> np.ndarray:
        """The bins of X, shaped (columns, rows)."""
        frame = as_frame(X)
        binned = np.empty((len(self.columns), len(frame)), np.uint16)
        encoded = self.schema.encoded_columns(frame, owner)
        for bins, values, out in zip(self.columns, encoded, binned, strict=True):
            bins.assign(values, out)
        return binned


def _category_bins(codes: np.ndarray, n_levels: int, has_gaps: bool) -> ColumnBins:
    counts = np.bincount(codes.astype(np.intp), minlength=n_levels)
    own = np.ones(n_levels, bool)
    if n_levels > _FEW_LEVELS:
        # Levels that name single rows, as identifiers do, would only let a tree memorise them.
        own = counts >= _RARE_COUNT
        if own.sum() >= MAX_LEVELS:
            own[np.argsort(-counts, kind="stable")[MAX_LEVELS - 1 :]] = False
    n_bins = int(own.sum()) + (not own.all())
    # To a model, an unseen level is one more rare level.
    level_bins = np.append(np.where(own, own.cumsum(), n_bins), UNKNOWN if own.all() else n_bins)
    return ColumnBins(n_bins, has_gaps, level_bins=level_bins.astype(np.uint16))


def _ordered_bins(observed: np.ndarray, max_cuts: int, has_gaps: bool) -> ColumnBins:
    if len(observed) == 0:
        return ColumnBins(0, has_gaps, cuts=np.empty(0), spacings=np.empty(0))
    ordered = np.sort(observed)
    after = np.flatnonzero(ordered[1:] != ordered[:-1])  # a cut can follow these positions
    if len(after) > max_cuts:
        after = _quantile_positions(after, len(ordered), max_cuts)
    below, above = ordered[after], ordered[after + 1]
    with np.errstate(invalid="ignore", over="ignore"):
        cuts = below * (1 - _CUT_POSITION) + above * _CUT_POSITION
        spacings = above - below
    # An infinite neighbour gets a bin of its own, and adjacent floats have nothing between them.
    cuts[np.isposinf(above)] = np.finfo(float).max
    cuts = np.where((below <= cuts) & (cuts < above), cuts, below)
    finite = ordered[np.isfinite(ordered)]
    span = (float(finite[0]), float(finite[-1])) if len(finite) else (0.0, 0.0)
    return ColumnBins(len(cuts) + 1, has_gaps, cuts=cuts, spacings=spacings, span=span)


def _quantile_positions(after: np.ndarray, n_values: int, max_cuts: int) -> np.ndarray:
    targets = np.arange(1, max_cuts + 1) * n_values // (max_cuts + 1) - 1
    chosen, hits = np.unique(np.searchsorted(after, targets), return_counts=True)
    # A value that fills several quantiles, often zero, is fenced in from both sides.
    chosen = np.union1d(chosen, chosen[hits > 1] - 1)
    return after[np.unique(chosen.clip(0, len(after) - 1))]


@lean_kernel
def _search(values: np.ndarray, cuts: Any, gap_bin: int, out: np.ndarray) -> None:
    for row in range(len(values)):
        value = values[row]
        first, width = 0, len(cuts)
        while width > 1:  # without branches on the data, unlike np.searchsorted
            half = width >> 1
            first += half * (cuts[first + half - 1] < value)
            width -= half
        if width == 1:
            first += cuts[first] < value
        out[row] = gap_bin if np.isnan(value) else first + 1
