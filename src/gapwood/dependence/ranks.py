"""Columns as ranks, which is all that MIC reads of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.table.binning import MISSING, UNKNOWN, Binning
from gapwood.table.schema import Schema

GAP = -1
_PROFILE_BINS = 8


class Ranked(NamedTuple):
    """`ranks` count from 0, with GAP for a gap. Without an order they only name the levels."""

    ranks: np.ndarray
    ordered: bool = True

    def take(self, rows: np.ndarray) -> "Ranked":
        return Ranked(self.ranks[rows], self.ordered)


def rank_numbers(values: np.ndarray) -> Ranked:
    distinct, ranks = np.unique(values, return_inverse=True)
    return Ranked(np.where(np.isnan(distinct)[ranks], GAP, ranks))


def rank_cells(cells: pd.Series) -> Ranked:
    if cells.isna().all():
        return Ranked(np.full(len(cells), GAP))
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        return Ranked(cells.cat.codes.to_numpy(np.int64))
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiu":
        return rank_numbers(cells.to_numpy())
    frame = cells.to_frame()
    schema = Schema.learn(frame, keep_rare=False)
    if schema.columns[0].kind != "category":
        return rank_numbers(schema.encode(frame)[:, 0])
    binning, (bins,) = Binning.learn(schema, frame, lambda _: 0)
    ranks = np.where(np.isin(bins, (MISSING, UNKNOWN)), GAP, bins.astype(np.int64) - 1)
    return Ranked(ranks, ordered=binning.columns[0].n_bins <= 2)


def shared_rows(x: Ranked, y: Ranked) -> tuple[Ranked, Ranked]:
    both = (x.ranks != GAP) & (y.ranks != GAP)
    return (x, y) if both.all() else (x.take(both), y.take(both))


def in_order(x: Ranked, y: Ranked) -> tuple[np.ndarray, np.ndarray]:
    """The ranks of two complete columns. Levels without an order get one from the other column.

    It is the first axis of a correspondence analysis, so that the levels' names play no part.
    """
    if x.ordered and y.ordered:
        return x.ranks, y.ranks
    rows, columns = _profile_codes(x), _profile_codes(y)
    shape = (rows.max() + 1, columns.max() + 1)
    counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)
    row_roots, column_roots = np.sqrt(counts.sum(axis=1)), np.sqrt(counts.sum(axis=0))
    roots = np.outer(row_roots, column_roots)
    left, _, right = np.linalg.svd(counts / roots - roots / len(rows), full_matrices=False)
    x_places, y_places = left[:, 0] / row_roots, right[0] / column_roots
    return (
        x.ranks if x.ordered else _rank_places(x_places)[rows],
        y.ranks if y.ordered else _rank_places(y_places)[columns],
    )


def even_parts(counts: np.ndarray, n_parts: int) -> np.ndarray:
    """For ordered values with these counts, their parts from 0: up to `n_parts` of like size."""
    middles = counts.cumsum() - counts / 2
    return np.unique(middles * n_parts // counts.sum(), return_inverse=True)[1]


def _profile_codes(column: Ranked) -> np.ndarray:
    """Codes from 0, none of them unused: the levels, or a few groups of similar size."""
    _, codes, counts = np.unique(column.ranks, return_inverse=True, return_counts=True)
    if not column.ordered or len(counts) <= _PROFILE_BINS:
        return codes
    return even_parts(counts, _PROFILE_BINS)[codes]


def _rank_places(places: np.ndarray) -> np.ndarray:
    # Dividing by the furthest place fixes the sign, and rounding keeps equal profiles tied.
    return rank_numbers(np.round(places / places[np.abs(places).argmax()], 9)).ranks
