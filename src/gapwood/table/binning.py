"""Each cell as a small integer: all that a tree needs to know of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.compiled import inlined, kernel, lean_kernel
from gapwood.table.columns import UNSEEN
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema

MISSING = 0
"""The bin of a gap. Observed values have the bins from 1 up."""
UNKNOWN = 0xFFFF
"""The bin of what training never showed: a new category, or a gap in a complete column."""

MAX_LEVELS = 1023
# Just past the middle, so that rounding cannot move a value that lies halfway to the other side.
_CUT_POSITION = 0.5 + 2.0**-20
_LARGEST = float(np.finfo(float).max)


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
            if column.kind == "category":
                observed = values[~np.isnan(values)]
                bins = _category_bins(observed, len(column.levels), len(observed) < len(values))
            else:
                bins = ordered_bins(values, max_cuts)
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
    counts = np.bincount(codes[codes != UNSEEN].astype(np.intp), minlength=n_levels)
    own = np.ones(n_levels, bool)
    if n_levels >= MAX_LEVELS:
        own[np.argsort(-counts, kind="stable")[MAX_LEVELS - 1 :]] = False
    # Rare levels share the last bin, and to a model an unseen level is one more of them.
    pools = bool(counts[own].sum() < len(codes))
    n_bins = int(own.sum()) + pools
    level_bins = np.append(np.where(own, own.cumsum(), n_bins), n_bins if pools else UNKNOWN)
    return ColumnBins(n_bins, has_gaps, level_bins=level_bins.astype(np.uint16))


def ordered_bins(values: np.ndarray, max_cuts: Callable[[bool], int]) -> ColumnBins:
    ordered = np.sort(values)  # gaps come last
    has_gaps = math.isnan(ordered[-1])
    n_bins, cuts, spacings, span = _find_cuts(ordered, max_cuts(has_gaps))
    return ColumnBins(n_bins, has_gaps, cuts, spacings, span=span)


@kernel
def _find_cuts(
    ordered: np.ndarray, max_cuts: int
) -> tuple[int, np.ndarray, np.ndarray, tuple[float, float]]:
    after = np.empty(len(ordered), np.int64)  # a cut can follow these positions
    n_values = n_cuts = 0
    least, greatest = np.inf, -np.inf
    for value in ordered:
        if np.isnan(value):
            break
        if n_values and value != ordered[n_values - 1]:
            after[n_cuts] = n_values - 1
            n_cuts += 1
        if np.isfinite(value):
            least, greatest = min(least, value), value
        n_values += 1
    if n_cuts > max_cuts:
        n_cuts = _keep_quantiles(after[:n_cuts], n_values, max_cuts)
    cuts, spacings = np.empty(n_cuts), np.empty(n_cuts)
    for i in range(n_cuts):
        below, above = ordered[after[i]], ordered[after[i] + 1]
        cut = below * (1 - _CUT_POSITION) + above * _CUT_POSITION
        # An infinite neighbour gets its own bin, and adjacent floats have nothing between them.
        cut = _LARGEST if above == np.inf else cut
        cuts[i], spacings[i] = cut if below <= cut < above else below, above - below
    span = (least, greatest) if least <= greatest else (0.0, 0.0)
    return n_cuts + (n_values > 0), cuts, spacings, span


@inlined
def _keep_quantiles(after: np.ndarray, n_values: int, max_cuts: int) -> int:
    """Move the positions that follow the quantiles to the front, and count them."""
    n_kept, quantile, last_kept = 0, 1, -1
    for i in range(len(after)):
        hits = 0
        while quantile <= max_cuts and (
            i == len(after) - 1 or quantile * n_values // (max_cuts + 1) - 1 <= after[i]
        ):
            hits += quantile * n_values // (max_cuts + 1) - 1 <= after[i] or hits == 0
            quantile += 1
        # A value that fills several quantiles, often zero, is fenced in from both sides.
        for kept in range(max(i + 1 - min(hits, 2), last_kept + 1), i + 1):
            after[n_kept], last_kept = after[kept], kept
            n_kept += 1
    return n_kept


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
