"""Small forests on inner folds choose the mix of trees and the leaf prior, and show the errors.

Variable weights and both imputers are learned again inside each fold.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from gapwood.forest.completion import Imputing
from gapwood.forest.leaves import NormalLeaves, normal_leaves, posterior_means, stretched
from gapwood.forest.planting import (
    ForestPlan,
    Ground,
    Training,
    plant,
    prepare,
    search_of,
    tree_counts,
)
from gapwood.forest.weights import ALL_ROUNDS, adapt
from gapwood.parallel import Progress, map_threads
from gapwood.stats.folds import stratified_folds
from gapwood.trees.greedy import Grown, join_grown
from gapwood.trees.growth import GrowthData
from gapwood.trees.traversal import weighted_sum

FOLD_TREES, _CALIBRATION_TREES = 16, 60
_FOLD_DRAWS, _FOLD_SWEEPS = 8, 2
_ENOUGH_ROWS, _MOST_ROWS = 3000, 10_000
_SHARE_STEPS = 10
_KEPT_ERRORS = 2000
_MOST_STRETCH = 1.5
_ADDED_SHARE = 0.05


class Choice(NamedTuple):
    weights: np.ndarray  # the folds' mean
    shares: np.ndarray  # of each kind of tree
    strength: float
    losses: np.ndarray  # held-out squared error of each kind alone
    errors: np.ndarray | None = None
    added_variance: float = 0.0
    largest_error: float = np.inf
    inflation: float = 1.0
    stretch: float = 1.0  # undoes the pull of averaging toward the mean


@dataclass(frozen=True, eq=False)
class _Fold:
    held_out: np.ndarray
    binned: np.ndarray  # of the held-out rows, with their completions
    weights: np.ndarray
    ground: Ground
    rng: np.random.Generator
    products: np.ndarray  # (strengths, kinds, kinds): sums of products of held-out errors


def inner_folds(
    training: Training, n_folds: int, groups: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """The held-out rows of as many folds as it takes to have enough."""
    y = training.y
    strata = y if training.n_classes else np.zeros(len(y), int)
    folds = stratified_folds(strata, n_folds, groups, rng)
    if folds.max() == 0:
        unit = "group" if len(y) > 1 else "sample"
        raise ValueError(f"Inner folds cannot be made from 1 {unit}. Pass n_folds=0 to skip them.")
    n_used = np.searchsorted(np.bincount(folds).cumsum(), _ENOUGH_ROWS) + 1
    return [np.flatnonzero(folds == fold) for fold in range(min(n_used, folds.max() + 1))]


def validate(
    training: Training,
    coarse: GrowthData,
    plan: ForestPlan,
    folds: list[np.ndarray],
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> Choice:
    inner_jobs = n_jobs if len(folds) == 1 else 1

    def task(job: tuple[np.ndarray, np.random.Generator]) -> _Fold:
        return _run_fold(training, coarse, plan, *job, inner_jobs, progress)

    runs = map_threads(task, zip(folds, rng.spawn(len(folds)), strict=True), n_jobs)
    products = np.sum([run.products for run in runs], axis=0) / sum(len(r.held_out) for r in runs)
    mixes = _best_mixes(products)
    mixed = [mix @ matrix @ mix for mix, matrix in zip(mixes, products, strict=True)]
    best = int(np.argmin(mixed))
    weights = np.mean([run.weights for run in runs], axis=0)
    losses = np.diagonal(products, axis1=1, axis2=2).min(axis=0)
    choice = Choice(weights, mixes[best], plan.strengths[best], losses)
    if training.n_classes:
        return choice
    progress.extend(len(runs) * _CALIBRATION_TREES)
    forests = map_threads(
        lambda run: _mixed_forest(run, choice, plan, inner_jobs, progress), runs, n_jobs
    )
    return _calibrated(choice, runs, forests, training.y)


def _run_fold(
    training: Training,
    coarse: GrowthData,
    plan: ForestPlan,
    held_out: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> _Fold:
    problem = training.problem
    rows = np.setdiff1d(np.arange(len(training.y)), held_out, assume_unique=True)
    held_out = held_out[:: len(held_out) // _MOST_ROWS + 1]
    weights = np.full(len(problem.binned), 1 / len(problem.binned))
    if plan.variable_weights == "adaptive":
        weights = adapt(coarse, rows, weights, ALL_ROUNDS, rng, progress)
    ground, binned = Ground(problem, rows), problem.binned[:, held_out]
    if any(kind.gaps == "imputed" for kind in plan.kinds):
        brief = Imputing(1, min(plan.imputing.n_sweeps, _FOLD_SWEEPS), plan.imputing.method)
        once = replace(plan, imputing=brief)
        ground = prepare(training, rows, weights, once, _FOLD_DRAWS, True, rng)
    if ground.completion is not None:
        binned = ground.completion.extend(binned)
    draws = np.arange(FOLD_TREES) % _FOLD_DRAWS
    forests = [
        plant(ground, 0, kind, search_of(kind, weights, plan), draws, plan, rng, n_jobs, progress)
        for kind in plan.kinds
    ]
    products = [_error_products(forests, s, binned, problem, held_out) for s in plan.strengths]
    return _Fold(held_out, binned, weights, ground, rng, np.array(products))


def _error_products(
    forests: list[Grown], strength: float, binned: np.ndarray, problem: GrowthData, rows: np.ndarray
) -> np.ndarray:
    errors, jitter = [], []
    for grown in forests:
        means = posterior_means(grown, strength)
        values = np.vstack([means, np.square(means).sum(axis=0)])
        both = weighted_sum(grown.trees, np.full(FOLD_TREES, 1 / FOLD_TREES), values, binned, 1)
        jitter.append((both[:, -1].sum() - np.square(both[:, :-1]).sum()) / (FOLD_TREES - 1))
        both[np.arange(len(rows)), problem.output[rows]] -= problem.value[rows]
        errors.append(both[:, :-1].ravel())
    # Less the error that comes only from having so few trees, which would favour timid ones.
    return np.einsum("an,bn->ab", errors, errors) - np.diag(jitter)


def _best_mixes(products: np.ndarray) -> np.ndarray:
    """For each strength, the shares, in tenths, with the least squared error."""
    picks = np.array(list(combinations_with_replacement(range(products.shape[1]), _SHARE_STEPS)))
    mixes = np.eye(products.shape[1])[picks].mean(axis=1)
    return mixes[(mixes @ products * mixes).sum(axis=2).argmin(axis=1)]


def _mixed_forest(
    run: _Fold, choice: Choice, plan: ForestPlan, n_jobs: int | None, progress: Progress
) -> NormalLeaves:
    """Fresh trees of the chosen mix: among few, the variance is noisy and intervals too wide."""
    parts = []
    for kind, count in tree_counts(plan, choice.shares, _CALIBRATION_TREES):
        search, draws = search_of(kind, run.weights, plan), np.arange(count) % _FOLD_DRAWS
        parts.append(plant(run.ground, 0, kind, search, draws, plan, run.rng, n_jobs, progress))
    return normal_leaves(join_grown(parts), choice.strength, plan.from_parent)


def _calibrated(
    choice: Choice, runs: list[_Fold], forests: list[NormalLeaves], y: np.ndarray
) -> Choice:
    def moments(stretch: float) -> np.ndarray:
        pairs = zip(runs, forests, strict=True)
        return np.hstack([stretched(f, stretch, y).moments(run.binned, 1) for run, f in pairs])

    truth, mean = np.concatenate([y[run.held_out] for run in runs]), moments(1)[0]
    # The slope of y on the predictions, less one standard error, so that chance adds none.
    slope = (truth * mean).sum() - np.sqrt(np.square((truth - mean) * mean).sum())
    stretch = float(np.clip(slope / (np.square(mean).sum() or 1), 1, _MOST_STRETCH))
    mean, variance, _ = moments(stretch)
    added = _ADDED_SHARE * float(np.square(truth - mean).mean())
    variance = variance + added
    scaled = np.sort((truth - mean) / np.sqrt(variance))
    if len(scaled) > _KEPT_ERRORS:
        scaled = np.quantile(scaled, np.arange(1, _KEPT_ERRORS + 1) / (_KEPT_ERRORS + 1))
    inflation = float(np.square(truth - mean).sum() / variance.sum())
    return choice._replace(
        errors=scaled,
        added_variance=added,
        largest_error=float(np.abs(truth - mean).max()),
        inflation=inflation,
        stretch=stretch,
    )
