"""Conjugate leaves: normal-inverse-gamma for a continuous target and Dirichlet for classes.

A leaf's prior is worth `strength` rows. It is centred on its parent's posterior, so that a deep
tree falls back on its coarser splits, or, as in the paper, on the whole table.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gapwood.compiled import kernel
from gapwood.core.posterior import Posterior
from gapwood.trees.dirichlet import TreePosterior
from gapwood.trees.flat import LEAF, FlatTrees
from gapwood.trees.greedy import GrownTrees, class_shares
from gapwood.trees.traversal import leaves_reached, weighted_sum

_SHAPE = 3.0  # a0, the least whole number with which the prior of sigma² has a variance
_LEAST_VARIANCE = 1e-12
_LEAST_COUNT = 1e-3  # of all classes together, so that none is impossible


@dataclass(frozen=True, eq=False)
class NormalLeaves(Posterior):
    """Node arrays are in standard deviations of y."""

    trees: FlatTrees
    n_rows: np.ndarray
    means: np.ndarray
    noise: np.ndarray  # the posterior mean of sigma²
    strength: float
    seed: int
    centre: float = 0.0
    spread: float = 1.0
    errors: np.ndarray | None = None  # held-out errors over their predicted sd; None means normal
    added_variance: float = 0.0  # so that no held-out error is divided by next to nothing
    largest_error: float = np.inf
    inflation: float = 1.0  # held-out squared error over predicted variance

    @property
    def draw_shape(self) -> tuple[int, int]:
        return len(self.trees.starts) - 1, 1

    def mean(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self.centre + self.spread * self._average(self._moments[:1], binned, n_jobs)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        nodes = self.trees.starts[:-1, None] + leaves_reached(self.trees, binned)
        return self._drawn[nodes][..., None]

    def quantiles(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> np.ndarray:
        mean, variance, _ = self.moments(binned, n_jobs)
        if self.errors is None:
            factors = ndtri(levels)
        else:  # a new error is equally likely to fall in each space between the held-out ones
            factors = np.quantile(self.errors, levels, method="weibull")
        offsets = factors[:, None] * np.sqrt(variance)
        bounds = mean + offsets.clip(-self.largest_error, self.largest_error)
        return self.centre + self.spread * bounds[..., None]

    def uncertainty(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return np.column_stack(self.moments(binned, n_jobs)[1:]) * (
            self.inflation * np.square(self.spread)
        )

    def moments(self, binned: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, ...]:
        """The mean and variance of a new standardised y, and the noise within that variance."""
        mean, squares, noise = self._average(self._moments, binned, n_jobs).T
        noise = noise + self.added_variance
        return mean, np.maximum(squares - mean**2, 0) + noise, noise

    def _average(self, values: np.ndarray, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        n_trees = self.draw_shape[0]
        return weighted_sum(self.trees, np.full(n_trees, 1 / n_trees), values, binned, n_jobs)

    @cached_property
    def _moments(self) -> np.ndarray:
        means = self.means.astype(np.float64)
        return np.vstack([means, means**2 + self.noise / (self.strength + self.n_rows), self.noise])

    @cached_property
    def _drawn(self) -> np.ndarray:
        rng, shape = np.random.default_rng(self.seed), _SHAPE + self.n_rows / 2
        variance = self.noise * (shape - 1) / rng.standard_gamma(shape)
        error = rng.standard_normal(len(shape)) * np.sqrt(variance / (self.strength + self.n_rows))
        return self.centre + self.spread * (self.means + error)


Leaves = NormalLeaves | TreePosterior


def normal_leaves(
    grown: GrownTrees, strength: float, from_parent: bool, seed: int = 0
) -> NormalLeaves:
    means, noise = _update(grown, grown.means, strength, from_parent)
    small = means[0].astype(np.float32), np.maximum(noise, _LEAST_VARIANCE).astype(np.float32)
    return NormalLeaves(grown.trees, grown.n_rows, *small, strength, seed)


def stretched(leaves: NormalLeaves, factor: float, y: np.ndarray) -> NormalLeaves:
    """With leaves moved away from the mean of the standardised `y`, but kept within its range."""
    return replace(leaves, means=(leaves.means * factor).clip(y.min(), y.max()).astype(np.float32))


def dirichlet_leaves(
    grown: GrownTrees, strength: float, from_parent: bool, class_counts: np.ndarray, seed: int = 0
) -> TreePosterior:
    """Without `from_parent`, the paper's prior: 1 / classes + strength * class frequency."""
    shares, frequencies = class_shares(grown), class_counts / class_counts.sum()
    if from_parent:
        counts = _update(grown, shares, strength, True)[0] * (grown.n_rows + strength)
        alpha = _LEAST_COUNT * frequencies
    else:
        counts, alpha = shares * grown.n_rows, 1 / len(shares) + strength * frequencies
    draws = np.arange(len(grown.trees.starts) - 1)[None]
    return TreePosterior(grown.trees, counts.T.astype(np.float32), alpha, draws, seed)


def posterior_means(grown: GrownTrees, strength: float) -> np.ndarray:
    """(outputs, nodes), under priors centred on the parents."""
    return _update(grown, grown.means, strength, True)[0]


@kernel
def _update(
    grown: GrownTrees, observed: np.ndarray, strength: float, from_parent: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's posterior means and, for the first output, its expected noise variance."""
    trees = grown.trees
    means, noise = np.empty(observed.shape), np.empty(observed.shape[1])
    for tree in range(len(trees.starts) - 1):
        root = trees.starts[tree]
        noise[root] = grown.variances[root]
        for k in range(len(means)):
            means[k, root] = observed[k, root]
        for node in range(root, trees.starts[tree + 1]):
            if trees.column[node] == LEAF:
                continue
            prior, left = node if from_parent else root, root + trees.left[node]
            for child in range(left, left + 2):
                n = grown.n_rows[child]
                pull = strength / (strength + n)
                for k in range(len(means)):
                    means[k, child] = pull * means[k, prior] + (1 - pull) * observed[k, child]
                surprise = pull * (observed[0, child] - means[0, prior]) ** 2
                scale = (_SHAPE - 1) * noise[prior] + n * (grown.variances[child] + surprise) / 2
                noise[child] = scale / (_SHAPE - 1 + n / 2)
    return means, noise
