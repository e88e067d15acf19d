"""Forests of greedy trees: what they fit, how they draw columns and rows, and the result."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from gapwood.parallel import Progress, map_threads
from gapwood.table.binning import ColumnBins
from gapwood.trees.flat import LEAF, NO_SET, FlatTrees, join_trees
from gapwood.trees.growth import NO_COLUMN, NODE, GrowthData, SplitSearch, grow_trees, workspace

MOST_LEAVES = 2**15 - 1
"""Nodes are numbered in 16 bits."""

_POOL_PER_COLUMN, _LEAST_POOL = 8, 2048
_BATCH_TREES, _BATCH_ROWS = 32, 50_000
_COPIED_COLUMNS = 100
_ALWAYS_IN = 0.75  # the heaviest rows, with the last quarter of the weight, are in every tree

Response = tuple[np.ndarray, np.ndarray, int]
"""What splits are to explain: the `value`, `output` and `n_outputs` of `GrowthData`."""


class GrownTrees(NamedTuple):
    trees: FlatTrees
    n_rows: np.ndarray  # (nodes,)
    means: np.ndarray  # (outputs, nodes), weighted
    variances: np.ndarray  # (nodes,), weighted
    gains: np.ndarray  # (columns,): the error that splits removed, summed over the trees


class Sampling(NamedTuple):
    """Each tree weights `size` of the `rows`: by a Bayesian bootstrap, or by a plain one.

    Where rows have weights of their own, a light one enters a tree only by chance. A deep tree's
    leaves are nearly pure, so weighing the rows within them would change next to nothing.
    """

    rows: np.ndarray
    size: int
    bootstrap: Literal["bayesian", "plain"] = "bayesian"
    weights: np.ndarray | None = None  # of every row of the table

    def draw(self, n_trees: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        n, shape = len(self.rows), (n_trees, min(self.size, len(self.rows)))
        rows = np.empty(shape, np.uint32)
        for line in rows:
            line[:] = (
                self.rows
                if n <= self.size
                else self.rows[np.sort(rng.choice(n, self.size, replace=False, shuffle=False))]
            )
        own = None if self.weights is None else self.weights[rows]
        if self.bootstrap == "plain" and own is not None:
            return rows, rng.multinomial(shape[1], own / own.sum(axis=1, keepdims=True)) * 1.0
        if self.bootstrap == "plain":
            picks = rng.integers(shape[1], size=shape) + shape[1] * np.arange(n_trees)[:, None]
            return rows, np.bincount(picks.ravel(), minlength=rows.size).reshape(shape) * 1.0
        drawn = rng.standard_exponential(shape) + 1e-6
        if own is not None:
            own /= np.quantile(own, _ALWAYS_IN, 1, weights=own, method="inverted_cdf")[:, None]
            drawn *= (rng.random(shape) < own) * np.maximum(own, 1)
        return rows, drawn


def numeric_response(y: np.ndarray) -> Response:
    return y.astype(np.float64), np.zeros(len(y), np.uint16), 1


def class_response(labels: np.ndarray, n_classes: int) -> Response:
    """Class indicators. Two classes need only that of class 1."""
    if n_classes <= 2:
        return numeric_response(labels)
    return np.ones(len(labels)), labels.astype(np.uint16), n_classes


def growth_data(
    binned: np.ndarray, n_bins: np.ndarray, unordered: np.ndarray, response: Response
) -> GrowthData:
    columns = np.ascontiguousarray(binned), n_bins.astype(np.int64), unordered.astype(bool)
    return GrowthData(*columns, *response)


def bin_layout(columns: Sequence[ColumnBins]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's number of bins, and whether they have no order."""
    n_bins = np.array([bins.n_bins for bins in columns])
    return n_bins, np.array([bins.level_bins is not None for bins in columns])


def weighted_search(weights: np.ndarray, n_draws: int, min_leaf: int) -> SplitSearch:
    """Each node draws `n_draws` columns with replacement, in proportion to `weights`."""
    size = max(_POOL_PER_COLUMN * len(weights), _LEAST_POOL)
    points = (np.arange(size) + 0.5) * (weights.sum() / size)
    column_pool = np.searchsorted(weights.cumsum(), points).astype(np.int32)
    plain = np.full(len(weights), NO_COLUMN, np.int32), np.ones(len(weights))
    return SplitSearch(column_pool, n_draws, n_draws, min_leaf, *plain)


def uniform_search(n_all: int, n_columns: int, min_leaf: int) -> SplitSearch:
    """Each node tries `n_columns` different columns, as a random forest does."""
    search = weighted_search(np.ones(n_all), 20 * n_columns, min_leaf)
    return search._replace(column_pool=np.arange(n_all, dtype=np.int32), n_columns=n_columns)


def grow(
    data: GrowthData,
    search: SplitSearch,
    sampling: Sampling,
    n_trees: int,
    rng: np.random.Generator,
    n_jobs: int | None = 1,
    progress: Progress | None = None,
) -> GrownTrees:
    """`search.min_leaf` is raised if a tree could otherwise pass MOST_LEAVES."""
    n_rows = min(sampling.size, len(sampling.rows))
    search = search._replace(min_leaf=max(search.min_leaf, -(-n_rows // MOST_LEAVES)))
    batch = int(np.clip(_BATCH_ROWS // n_rows, 1, _BATCH_TREES))
    sizes = [min(batch, n_trees - start) for start in range(0, n_trees, batch)]

    def task(job: tuple[int, int]) -> GrownTrees:
        grown = _grow_batch(data, search, sampling, job[0], np.random.default_rng(job[1]))
        if progress is not None:
            progress.advance(job[0])
        return grown

    seeds = rng.integers(2**63, size=len(sizes)).tolist()
    return join_grown(map_threads(task, zip(sizes, seeds, strict=True), n_jobs))


def join_grown(parts: Sequence[GrownTrees]) -> GrownTrees:
    if len(parts) == 1:
        return parts[0]
    trees, n_rows, means, variances, gains = zip(*parts, strict=True)
    by_node = (np.concatenate(arrays, axis=-1) for arrays in (n_rows, means, variances))
    return GrownTrees(join_trees(trees), *by_node, np.sum(gains, axis=0))  # type: ignore[call-arg]


def class_shares(grown: GrownTrees) -> np.ndarray:
    """(classes, nodes), of trees grown on a `class_response`."""
    means = grown.means.clip(0, 1)
    return np.vstack([1 - means, means]) if len(means) == 1 else means


def _grow_batch(
    data: GrowthData,
    search: SplitSearch,
    sampling: Sampling,
    n_trees: int,
    rng: np.random.Generator,
) -> GrownTrees:
    rows, weights = sampling.draw(n_trees, rng)
    if n_trees == 1 and len(data.binned) <= _COPIED_COLUMNS and 4 * rows.size < len(data.value):
        # Scattered over a long table, each of a tree's rows would miss the cache at every split.
        own = {
            name: getattr(data, name).take(rows[0], -1) for name in ("binned", "value", "output")
        }
        data, rows = data._replace(**own), np.arange(rows.size, dtype=np.uint32)[None]
    room = n_trees * (2 * (rows.shape[1] // search.min_leaf) + 1)
    words = int(data.n_bins[data.unordered].max(initial=0)) // 64 + 1
    starts, nodes = np.zeros(n_trees + 1, np.int64), np.zeros(room, NODE)
    means, levels = np.zeros((room, data.n_outputs)), np.zeros((room, 2 * words), np.uint64)
    space = workspace(data, rows.shape[1])
    grow_trees(data, search, rows, weights, space, (starts, nodes, means, levels), rng)

    nodes = nodes[: starts[-1]]
    has_set = nodes["has_set"]
    trees = FlatTrees(
        starts,
        *(nodes[name].copy() for name in ("column", "left", "low", "high", "unknown_left")),
        np.where(has_set, has_set.cumsum() - 1, NO_SET).astype(np.int32),
        levels[: len(nodes), :words][has_set],
    )  # type: ignore[call-arg]
    gains = np.bincount(trees.column - LEAF, nodes["gain"], len(data.binned) + 1)[1:]
    variances = nodes["error"] / nodes["weight"]
    return GrownTrees(
        trees, nodes["stop"] - nodes["first"], means[: len(nodes)].T.copy(), variances, gains
    )
