"""Dirichlet-multinomial leaves: their evidence, and the posterior that drawn trees make."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from gapwood.core.posterior import Posterior
from gapwood.stats.entropy import entropy
from gapwood.trees.flat import LEAF, FlatTrees, nodes_of
from gapwood.trees.traversal import leaves_reached, weighted_sum


class EvidenceTables(NamedTuple):
    """A leaf's log evidence is the sum of by_class[starts[c] + count of c], less by_total[rows]."""

    by_class: np.ndarray
    starts: np.ndarray
    by_total: np.ndarray


def evidence_tables(alpha: np.ndarray, class_counts: np.ndarray) -> EvidenceTables:
    parts = [_log_rising(a, np.arange(n + 1)) for a, n in zip(alpha, class_counts, strict=True)]
    starts = np.append(0, np.cumsum(class_counts + 1)[:-1])
    by_total = _log_rising(alpha.sum(), np.arange(class_counts.sum() + 1))
    return EvidenceTables(np.concatenate(parts), starts, by_total)


def log_evidence(alpha: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The log marginal likelihood of a leaf, for each row of class `counts`."""
    tables = evidence_tables(alpha, counts.max(axis=0, initial=0))
    by_class = tables.by_class[tables.starts + counts].sum(axis=1)
    return by_class - tables.by_total[counts.sum(axis=1)]


def _log_rising(start: float, steps: np.ndarray) -> np.ndarray:
    return gammaln(start + steps) - gammaln(start)


@dataclass(frozen=True, eq=False)
class TreePosterior(Posterior):
    """Drawn trees, each with a Dirichlet posterior over the class probabilities of its leaves."""

    trees: FlatTrees
    counts: np.ndarray  # (nodes, classes): training rows
    alpha: np.ndarray  # (classes,)
    tree_of_draw: np.ndarray  # (chains, draws): a chain that stood still stores its tree once
    seed: int  # of the leaf probabilities, which are cheaper to draw again than to store
    shrinkage: float = 0.0  # the share of a node's prior that is centred on its parent's mean

    def mean(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, classes): the posterior predictive probabilities."""
        return weighted_sum(self.trees, self._weights, self._node_means, binned, n_jobs)

    def uncertainty(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        values = np.vstack([self._node_means, self._node_entropies])
        both = weighted_sum(self.trees, self._weights, values, binned, n_jobs)
        return np.column_stack([entropy(both[:, :-1]), both[:, -1]])

    def tree_means(self, binned: np.ndarray) -> np.ndarray:
        """(chains, draws, rows, classes): each draw's leaf mean, free of Dirichlet noise."""
        nodes = self.trees.starts[:-1, None] + leaves_reached(self.trees, binned)
        return self._node_means.T[nodes[self.tree_of_draw]]

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.tree_of_draw.size, len(self.alpha)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        starts, drawn = self._drawn_leaves
        reached = leaves_reached(self.trees, binned)[self.tree_of_draw.ravel()]
        return drawn.take(starts[:, None] + reached, axis=0)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.bincount(self.tree_of_draw.ravel()) / self.tree_of_draw.size

    def _node_shapes(self) -> np.ndarray:
        """(nodes, classes): the parameters of each node's Dirichlet posterior."""
        shapes, trees = self.counts + self.alpha, self.trees
        roots = nodes = trees.starts[:-1]
        while self.shrinkage and len(nodes):  # all trees at once, a level at a time
            is_split = trees.column[nodes] != LEAF
            roots, parents = np.tile(roots[is_split], 2), np.tile(nodes[is_split], 2)
            nodes = roots + trees.left[parents] + np.arange(2).repeat(is_split.sum())
            means = shapes[parents] / shapes[parents].sum(axis=1, keepdims=True)
            shapes[nodes] += self.shrinkage * (self.alpha.sum() * means - self.alpha)
        return shapes

    @cached_property
    def _node_means(self) -> np.ndarray:
        shape = self._node_shapes().T.copy()
        return shape / shape.sum(axis=0)

    @cached_property
    def _node_entropies(self) -> np.ndarray:
        shape = self._node_shapes().T
        surprise = digamma(shape.sum(axis=0) + 1) - digamma(shape + 1)
        return (self._node_means * surprise).sum(axis=0)

    @cached_property
    def _drawn_leaves(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each draw's nodes start, and (nodes, classes) drawn probabilities."""
        starts, nodes = nodes_of(self.trees, self.tree_of_draw.ravel())
        is_leaf = self.trees.column[nodes] == LEAF
        rng = np.random.default_rng(self.seed)
        gammas = rng.standard_gamma(self._node_shapes()[nodes[is_leaf]])
        drawn = np.zeros((len(nodes), len(self.alpha)))
        drawn[is_leaf] = gammas / gammas.sum(axis=1, keepdims=True)
        return starts[:-1], drawn
