"""Which rows belong together, and which fold tests each row."""

import re

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gapwood.stats.folds import stratified_folds

UNLABELLED, EARLIEST, UNDATED = -1, -2, -3
"""The folds of rows that no fold tests. The last two arise only with folds by time."""

_STRETCHES = 40


def members(cells: pd.Series) -> np.ndarray:
    """A number for each group. A row without one is a group of its own."""
    return _numbered(pd.factorize(cells)[0])


def joined(*partitions: np.ndarray) -> np.ndarray:
    """Units, in which rows that share a number in any of the partitions are together."""
    n_rows = len(partitions[0])
    firsts = [np.unique(part, return_index=True)[1][part] for part in partitions]
    ends = np.tile(np.arange(n_rows), len(firsts)), np.concatenate(firsts)
    links = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1].astype(np.int64)


def random_folds(
    strata: np.ndarray, units: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    groups = units if np.bincount(units).max() > 1 else None
    return stratified_folds(strata, n_folds, groups, rng)


def moments(cells: pd.Series) -> np.ndarray:
    """Each row's place among the times that occur, or -1."""
    if cells.dtype.kind not in "iufM":
        cells = cells.astype(object)
        shapes = {re.sub(r"\d", "0", str(label)) for label in cells.dropna().unique()}
        # Labels such as 2024-Q1 sort as time does. Labels such as March do not.
        if len(shapes) != 1 or not shapes.pop().startswith("0000"):
            raise ValueError(
                f"Folds by time need dates or numbers, but {cells.name!r} holds other labels."
            )
    places = pd.factorize(cells, sort=True)[0]
    if places.max() < 1:
        raise ValueError(f"Folds by time need at least two different times in {cells.name!r}.")
    return places


def forward_folds(places: np.ndarray, n_folds: int) -> np.ndarray:
    """`n_folds` + 1 periods of about equal size, of which the first is never tested."""
    dated = places >= 0
    ends = np.bincount(places[dated]).cumsum()
    wanted = ends[-1] * np.arange(1, n_folds + 1) / (n_folds + 1)
    lasts = np.unique([np.abs(ends[:-1] - size).argmin() for size in wanted])
    periods = np.searchsorted(lasts, places)
    return np.where(dated, np.where(periods == 0, EARLIEST, periods - 1), UNDATED)


def are_brief(units: np.ndarray, folds: np.ndarray) -> bool:
    """Whether each fold by time keeps half its earlier rows without the units that it tests."""
    for fold in range(folds.max() + 1):
        earlier = (folds == EARLIEST) | ((folds >= 0) & (folds < fold))
        if np.isin(units[earlier], units[folds == fold]).mean() > 0.5:
            return False
    return True


def stretches(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Runs of rows that are close in time, whose errors tend to be alike."""
    order = np.lexsort((rng.random(len(places)), places))
    return np.argsort(order) * min(_STRETCHES, len(places)) // len(places)


def _numbered(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
