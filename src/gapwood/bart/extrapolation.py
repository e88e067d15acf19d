"""Sums of trees beyond the training range, where trees alone would be flat and as sure as ever."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from gapwood.bart.soft_splits import Scale, cell_positions
from gapwood.bart.sums import TreeSums, evaluate
from gapwood.core.posterior import draws_last
from gapwood.table.binning import Binning, ColumnBins
from gapwood.table.frames import as_frame

_GRID = 100
_NEAR, _FAR = 0.2, 0.6  # the shares of a column's range over which its slope is measured
_SLOPE_DOUBT = 0.35  # how much even a straight trend may change, as a share of itself
_MOST_EXCESS = 1e6


def locate(binning: Binning, X: Any, owner: str) -> np.ndarray:
    """(2 x columns + 1, rows): each cell's bin, then its excess, and last the row's exposure.

    The excess is how far a value lies above (or, if negative, below) the training range, in ranges.
    """
    frame, n_columns = as_frame(X), len(binning.columns)
    cells, found = np.zeros((2 * n_columns + 1, len(frame)), np.float32), np.empty(len(frame), "u2")
    for j, values in enumerate(binning.schema.encoded_columns(frame, owner)):
        bins = binning.columns[j]
        bins.assign(values, found)
        cells[j], (least, greatest) = found, bins.span
        if _has_range(bins) and (beyond := (values < least) | (values > greatest)).any():
            outside = values[beyond] / 2 - values[beyond].clip(least, greatest) / 2
            with np.errstate(over="ignore"):
                excess = outside / (greatest / 2 - least / 2)
            cells[n_columns + j, beyond] = excess.clip(-_MOST_EXCESS, _MOST_EXCESS)
    cells[-1] = 1
    return cells


def even_bins(binning: Binning) -> np.ndarray:
    """(columns, points): the bins of evenly spaced values, from one end of a range to the other."""
    grid, shares = (
        np.zeros((len(binning.columns), _GRID + 1), np.uint16),
        np.linspace(0, 1, _GRID + 1),
    )
    for bins, out in zip(binning.columns, grid, strict=True):
        if _has_range(bins):
            bins.assign(bins.span[0] * (1 - shares) + bins.span[1] * shares, out)
    return grid


def _has_range(bins: ColumnBins) -> bool:
    """Training values that are infinite leave nothing beyond them."""
    if bins.spacings is None or bins.span[0] / 2 == bins.span[1] / 2:
        return False
    return bool(np.isfinite(bins.spacings[[0, -1]]).all())


class Extrapolated(NamedTuple):
    """Draws of a sum at the nearest point in the training range, and what lies beyond it."""

    edge: np.ndarray  # (draws, rows)
    rows: np.ndarray  # those beyond the range
    trend: np.ndarray  # (draws, those rows)
    doubt: np.ndarray  # (those rows,): the standard deviation of what else may happen there

    def linear(self) -> np.ndarray:
        draws = self.edge.copy()
        draws[:, self.rows] += self.trend + normal_scores(len(draws))[:, None] * self.doubt
        return draws

    def factors(self, unit: np.ndarray | float = 1.0) -> np.ndarray:
        """(draws, rows): what a positive quantity grows by, if its logarithm moves by `unit`.

        A rise goes on as a straight line, and the doubt leaves the mean alone.
        """
        out, unit = np.ones_like(self.edge), np.broadcast_to(unit, self.edge.shape)[:, self.rows]
        trend, doubt = unit * self.trend, np.tanh(unit * self.doubt)
        noise = normal_scores(len(out))[:, None] * doubt - doubt**2 / 2
        out[:, self.rows] = (1 + np.maximum(trend, 0)) * np.exp(np.minimum(trend, 0) + noise)
        return out


def extrapolate(
    sums: TreeSums, scale: Scale, grid: np.ndarray | None, cells: np.ndarray
) -> Extrapolated:
    """Each draw goes on in the row's direction, at the lesser of two slopes if they agree.

    The trend levels off about one range out, while the doubt keeps growing.
    """
    n_columns = len(scale.starts)
    binned, excess = cells[:n_columns].astype(np.uint16), cells[n_columns:-1]

    def at(bins: np.ndarray) -> np.ndarray:
        return evaluate(sums, scale, cell_positions(scale, bins))[:, : bins.shape[1]]

    edge, rows = at(binned), np.flatnonzero(excess.any(axis=0) & (grid is not None))
    if grid is None or not len(rows):
        return Extrapolated(edge, rows, edge[:, rows], np.zeros(0))
    # A column that no tree splits on must not drown the others' excess.
    excess = excess[:, rows] * np.isin(np.arange(n_columns), sums.trees.column)[:, None]
    distance = np.abs(excess).max(axis=0).astype(float)
    direction, slopes = excess / np.maximum(distance, 1e-30), []
    for share in (_NEAR, _FAR):
        points = np.rint(_GRID * ((direction > 0) - share * direction)).astype(np.intp)
        inner = np.where(excess == 0, binned[:, rows], np.take_along_axis(grid, points, axis=1))
        slopes.append((edge[:, rows] - at(inner)) / share)
    near, far = slopes
    slope = np.median([near, far, np.zeros_like(near)], axis=0)
    squares = np.square(_SLOPE_DOUBT * slope) + np.square(near - far)
    doubt = np.sqrt(draws_last(squares).mean(axis=-1)) * np.arcsinh(distance)
    return Extrapolated(edge, rows, slope * np.tanh(distance), doubt)


def spread_levels(count: int) -> np.ndarray:
    """Even levels between 0 and 1, in an order that spreads them over any stretch."""
    ranks = np.argsort(np.argsort(np.arange(count) * (5**0.5 - 1) / 2 % 1))
    return (ranks + 0.5) / count


def normal_scores(count: int) -> np.ndarray:
    # In an order of their own, so that they are independent of the noise.
    return ndtri((np.argsort(np.argsort(np.arange(count) * 2**0.5 % 1)) + 0.5) / count)
