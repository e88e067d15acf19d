"""A forest: copy an observed cell from the leaf that a gap's row reaches in a random tree.

It follows curves and interactions that the linear methods miss. Trees and donors carry Bayesian
bootstrap weights, so that imputations differ by as much as a leaf is uncertain.

Doove, van Buuren and Dusseldorp (2014), Recursive partitioning for missing data imputation in the
presence of interaction effects, Computational Statistics & Data Analysis 72. R's mice calls it
`rf`.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit, Conditional, commonest
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise
from gapwood.trees.flat import FlatTrees
from gapwood.trees.greedy import (
    Sampling,
    class_response,
    grow,
    growth_data,
    numeric_response,
    uniform_search,
)
from gapwood.trees.traversal import leaves_reached

_N_TREES, _MIN_LEAF, _N_BINS = 10, 5, 64
_MOST_ROWS = 3000
_MOST_CLASSES = 32  # rarer levels share one class while the trees grow


@dataclass(slots=True)
class LeafDonors(Conditional):
    cuts: np.ndarray  # (terms, cuts)
    trees: FlatTrees
    firsts: np.ndarray  # (nodes + 1,): where each node's donors start
    donors: np.ndarray  # their values
    cumulative: np.ndarray  # of their weights, from 0
    categorical: bool

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        trees = (noise.random(len(rows)) * _N_TREES).astype(np.intp)
        leaves = _leaves(self.trees, _binned(self.cuts, rows))[trees, np.arange(len(rows))]
        return self._donor(leaves, noise.random(len(rows)))

    def expect(self, rows: Design) -> np.ndarray:
        leaves = _leaves(self.trees, _binned(self.cuts, rows))
        if self.categorical:
            picks = np.concatenate([self._donor(leaves, level) for level in (1 / 6, 1 / 2, 5 / 6)])
            return commonest(picks)
        origin, first, stop = self.donors[0], self.firsts[leaves], self.firsts[leaves + 1]
        sums = np.append(0, (np.diff(self.cumulative) * (self.donors - origin)).cumsum())
        means = (sums[stop] - sums[first]) / (self.cumulative[stop] - self.cumulative[first])
        return origin + sum(means) / _N_TREES

    def _donor(self, leaves: np.ndarray, uniforms: np.ndarray | float) -> np.ndarray:
        first, stop = self.firsts[leaves], self.firsts[leaves + 1]
        low, high = self.cumulative[first], self.cumulative[stop]
        found = self.cumulative.searchsorted(low + uniforms * (high - low), side="right") - 1
        return self.donors[found.clip(first, stop - 1)]


def fit(visit: ColumnVisit, rng: np.random.Generator) -> LeafDonors:
    design, n = visit.rows, len(visit.values)
    kept = np.arange(n) if n <= _MOST_ROWS else rng.choice(n, _MOST_ROWS, replace=False)
    kept = kept[visit.values[kept].argsort(kind="stable")]  # so each leaf's donors ascend
    design = Design(design.table, design.rows[kept], design.terms)
    values, categorical = visit.values[kept], visit.profile.categorical
    ordered = np.sort(design.matrix(), axis=1)
    cuts = ordered[:, np.arange(1, _N_BINS) * len(kept) // _N_BINS]
    # A rare level's indicator has only zeros among its quantiles, and must still split.
    cuts[:, 0] = ordered[:, 0]
    binned = _binned(cuts, design)

    response = numeric_response(visit.standardised()[kept])
    if categorical:
        commonness = np.argsort(np.argsort(-np.bincount(values.astype(np.intp)), kind="stable"))
        labels = np.minimum(commonness[values.astype(np.intp)], _MOST_CLASSES - 1)
        response = class_response(labels, int(labels.max()) + 1)
    n_terms, weights = len(binned), rng.standard_exponential(len(kept)) + 1e-6
    data = growth_data(binned, np.full(n_terms, _N_BINS), np.zeros(n_terms), response)
    # Trying few columns would weaken the relations that an analysis is to find.
    search = uniform_search(n_terms, max(2 * n_terms // 3, min(n_terms, 4)), _MIN_LEAF)
    trees = grow(data, search, Sampling(np.arange(len(kept)), len(kept)), _N_TREES, rng).trees

    leaves = _leaves(trees, binned).ravel()
    members = leaves.argsort(kind="stable") % len(kept)
    firsts = np.append(0, np.bincount(leaves, minlength=trees.starts[-1]).cumsum())
    cumulative = np.append(0, weights[members].cumsum())
    return LeafDonors(cuts, trees, firsts, values[members], cumulative, categorical)


def _binned(cuts: np.ndarray, rows: Design) -> np.ndarray:
    binned = np.empty((len(cuts), len(rows)), np.uint16)
    for part, matrix in rows.chunks():
        for line, own, cells in zip(binned, cuts, matrix, strict=True):
            line[part] = 1 + own.searchsorted(cells)
    return binned


def _leaves(trees: FlatTrees, binned: np.ndarray) -> np.ndarray:
    return trees.starts[:-1, None] + leaves_reached(trees, binned)
