"""Small forests on inner folds choose the mix of trees and the leaf prior, and show the errors.

Variable weights and both imputers are learned again inside each fold.
"""

from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from gapwood.forest.fitting import ForestGrower, Hyperparameters
from gapwood.forest.imputation import ImputedRows, ImputerSettings
from gapwood.forest.leaves import posterior_means
from gapwood.forest.likelihoods import HeldOut
from gapwood.forest.plan import TreeType
from gapwood.forest.weights import ALL_ROUNDS, LAST_ROUND, Round, adapt_weights, coarsened
from gapwood.parallel import map_threads
from gapwood.stats.folds import stratified_folds
from gapwood.trees.greedy import GrownTrees, join_grown
from gapwood.trees.growth import GrowthData
from gapwood.trees.traversal import weighted_sum

_FOLD_TREES, _MOST_FOLD_TREES, _CALIBRATION_TREES = 16, 96, 60  # of each type, of all, of the mix
_FOLD_DRAWS, _FOLD_SWEEPS = 8, 2
_ENOUGH_ROWS, _MOST_ROWS = 3000, 10_000
_SHARE_STEPS = 10


def tune(
    grower: ForestGrower, groups: np.ndarray | None, rng: np.random.Generator
) -> Hyperparameters:
    """With inner folds, this also calibrates the grower's likelihood."""
    plan, (p, n) = grower.plan, grower.data.binned.shape
    coarse = coarsened(grower.data) if plan.variable_weights == "adaptive" else None
    equal = {kind.available: np.full(p, 1 / p) for kind in plan.kinds}
    chosen = Hyperparameters(equal, np.ones(1), plan.strengths[0], np.full(1, np.nan))
    if plan.n_folds:
        folds = _inner_folds(grower.likelihood.strata, plan.n_folds, groups, rng)
        chosen = _validate(grower, coarse, equal, folds, rng)
    rounds = LAST_ROUND if plan.n_folds else ALL_ROUNDS
    weights = _adapted(grower, coarse, np.arange(n), chosen.weights, rounds, rng)
    return chosen._replace(weights=weights)


def _adapted(
    grower: ForestGrower,
    coarse: GrowthData | None,
    rows: np.ndarray,
    weights: dict[bool, np.ndarray],
    rounds: tuple[Round, ...],
    rng: np.random.Generator,
) -> dict[bool, np.ndarray]:
    if coarse is None:
        return weights
    row_weights, progress = grower.likelihood.target.weights, grower.progress
    return {
        available: adapt_weights(coarse, rows, row_weights, available, start, rounds, rng, progress)
        for available, start in weights.items()
    }


def _inner_folds(
    strata: np.ndarray, n_folds: int, groups: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """The held-out rows of as many folds as it takes to have enough."""
    folds = stratified_folds(strata, n_folds, groups, rng)
    if folds.max() == 0:
        unit = "group" if len(strata) > 1 else "sample"
        raise ValueError(f"Inner folds cannot be made from 1 {unit}. Pass n_folds=0 to skip them.")
    n_used = np.searchsorted(np.bincount(folds).cumsum(), _ENOUGH_ROWS) + 1
    return [np.flatnonzero(folds == fold) for fold in range(min(n_used, folds.max() + 1))]


def _validate(
    grower: ForestGrower,
    coarse: GrowthData | None,
    equal: dict[bool, np.ndarray],
    held_out: list[np.ndarray],
    rng: np.random.Generator,
) -> Hyperparameters:
    plan, n_jobs, progress = grower.plan, grower.n_jobs, grower.progress
    n_trees = min(_FOLD_TREES, _MOST_FOLD_TREES // len(plan.kinds))
    progress.extend(len(held_out) * len(plan.kinds) * n_trees)
    inner = grower if len(held_out) == 1 else replace(grower, n_jobs=1)
    jobs = zip(held_out, rng.spawn(len(held_out)), strict=True)
    folds = map_threads(lambda job: _Fold(inner, coarse, equal, n_trees, *job), jobs, n_jobs)
    products = np.sum([f.products for f in folds], axis=0) / sum(f.truth.size for f in folds)
    mixes = _best_mixes(products)
    best = int(np.argmin([mix @ matrix @ mix for mix, matrix in zip(mixes, products, strict=True)]))

    def mixed_forests() -> list[HeldOut]:
        progress.extend(len(folds) * _CALIBRATION_TREES)
        return map_threads(lambda fold: fold.mixed_forest(mixes[best]), folds, n_jobs)

    grower.likelihood.calibrate(mixed_forests, plan.strengths[best], plan.from_parent)
    weights = {key: np.mean([fold.weights[key] for fold in folds], axis=0) for key in equal}
    losses = np.diagonal(products, axis1=1, axis2=2).min(axis=0)
    return Hyperparameters(weights, mixes[best], plan.strengths[best], losses)


class _Fold:
    """Weights, imputers and a few trees of each type, all fitted without the `held_out` rows."""

    def __init__(
        self,
        grower: ForestGrower,
        coarse: GrowthData | None,
        equal: dict[bool, np.ndarray],
        n_trees: int,
        held_out: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        data, plan, n = grower.data, grower.plan, len(grower.data.value)
        rows = np.setdiff1d(np.arange(n), held_out, assume_unique=True)
        self.grower, self.rng, target = grower, rng, grower.likelihood.target
        self.held_out = held_out[:: len(held_out) // _MOST_ROWS + 1]
        self.truth = target.take(self.held_out)
        self.weights = _adapted(grower, coarse, rows, equal, ALL_ROUNDS, rng)
        self.imputed, self.binned = ImputedRows(data, rows), data.binned[:, self.held_out]
        if plan.imputes:
            once = ImputerSettings(
                1, min(plan.imputing.n_sweeps, _FOLD_SWEEPS), plan.imputing.method
            )
            ranking = grower.mean_weights(self.weights, np.ones(len(plan.kinds)))
            self.imputed = grower.impute(rows, ranking, once, _FOLD_DRAWS, rng)
        if self.imputed.completion is not None:
            self.binned = self.imputed.completion.extend(self.binned)
        forests = [self._grow(kind, n_trees) for kind in plan.kinds]
        self.products = np.array([self._error_products(forests, s) for s in plan.strengths])

    def mixed_forest(self, shares: np.ndarray) -> HeldOut:
        """Fresh trees of this mix: among few, the variance is noisy and intervals too wide."""
        parts = [self._grow(*each) for each in self.grower.tree_counts(shares, _CALIBRATION_TREES)]
        return HeldOut(self.held_out, self.binned, join_grown(parts))

    def _grow(self, kind: TreeType, n_trees: int) -> GrownTrees:
        search = self.grower.search(kind, self.weights[kind.available])
        draws = np.arange(n_trees) % _FOLD_DRAWS
        return self.grower.trees(self.imputed, 0, kind, search, draws, self.rng)

    def _error_products(self, forests: list[GrownTrees], strength: float) -> np.ndarray:
        """(types, types): sums of products of held-out errors."""
        n_trees = len(forests[0].trees.starts) - 1
        data, rows, equal = self.grower.data, self.held_out, np.full(n_trees, 1 / n_trees)
        errors, jitter, roots = [], [], np.sqrt(self.truth.weighted(np.ones(len(rows))))[:, None]
        for grown in forests:
            means = posterior_means(grown, strength)
            values = np.vstack([means, np.square(means).sum(axis=0)])
            both = weighted_sum(grown.trees, equal, values, self.binned, 1)
            squares = self.truth.weighted(both[:, -1]).sum()
            jitter.append((squares - np.square(roots * both[:, :-1]).sum()) / (n_trees - 1))
            both[np.arange(len(rows)), data.output[rows]] -= data.value[rows]
            errors.append((roots * both[:, :-1]).ravel())
        # Less the error that comes only from having so few trees, which would favour timid ones.
        return np.einsum("an,bn->ab", errors, errors) - np.diag(jitter)


def _best_mixes(products: np.ndarray) -> np.ndarray:
    """For each strength, the shares, in tenths, with the least squared error."""
    mixes = _all_mixes(products.shape[1])
    return mixes[(mixes @ products * mixes).sum(axis=2).argmin(axis=1)]


@cache
def _all_mixes(n_types: int) -> np.ndarray:
    picks = combinations_with_replacement(range(n_types), _SHARE_STEPS)
    table = np.frombuffer(b"".join(map(bytes, picks)), np.uint8).reshape(-1, _SHARE_STEPS)
    return np.column_stack([(table == k).sum(axis=1) for k in range(n_types)]) / _SHARE_STEPS
