"""Algorithms 1 and 2: weights, imputations, trees and leaves."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapwood.core.posterior import Posterior
from gapwood.forest.leaves import dirichlet_leaves, normal_leaves, stretched
from gapwood.forest.planting import (
    ForestPlan,
    Ground,
    Training,
    plant,
    prepare,
    search_of,
    tree_counts,
)
from gapwood.forest.validation import FOLD_TREES, Choice, inner_folds, validate
from gapwood.forest.weights import (
    ALL_ROUNDS,
    LAST_ROUND,
    adapt,
    bin_values,
    coarsened,
    order_statistic_weights,
    statistic_cdf,
)
from gapwood.parallel import Progress
from gapwood.table.binning import MISSING
from gapwood.trees.flat import take_trees
from gapwood.trees.greedy import Grown, join_grown

_COMPLETIONS = 20  # of each new row: with few, their noise would add to every prediction's error
_LEAST_PENALTY = 1e-300


class Forest(NamedTuple):
    leaves: Posterior
    ground: Ground
    choice: Choice  # with the weights that the trees used
    gains: np.ndarray
    completion_of_tree: np.ndarray  # (imputations, trees)


def fit_forest(
    training: Training,
    plan: ForestPlan,
    groups: np.ndarray | None,
    values: Callable[[], np.ndarray],
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> Forest:
    """`values` gives the (columns, rows) table before binning."""
    problem, rows = training.problem, np.arange(len(training.y))
    n_tables = plan.imputing.n_imputations if (problem.binned == MISSING).any() else 1
    progress.extend(n_tables * plan.n_trees)
    choice = _choose(training, plan, groups, rng, n_jobs, progress)
    published = plan.variable_weights == "published"
    raw = values() if published else np.empty(0)
    ranking = choice.weights
    if published:
        ranking = statistic_cdf(raw, problem, training.y, training.n_classes, rng)
    used = tree_counts(plan, choice.shares, plan.n_trees)
    repeats = -(-_COMPLETIONS // plan.imputing.n_imputations)
    imputes = any(kind.gaps == "imputed" for kind in plan.kinds)
    ground = prepare(training, rows, ranking, plan, repeats, imputes, rng)

    # Completion c comes from imputation c % n_imputations of the imputer of new rows.
    turns = np.arange(plan.n_trees) * n_tables + np.arange(n_tables)[:, None]
    draws = turns % (repeats * plan.imputing.n_imputations)
    parts, all_weights = [], []
    for imputation in range(n_tables):
        weights, penalty, start = choice.weights, np.ones(len(choice.weights)), 0
        if published:
            weights, penalty = _published_weights(training, ground, imputation, raw, rng)
        all_weights.append(weights)
        for kind, count in used:
            search = search_of(kind, weights, plan)._replace(penalty=penalty)
            own, start = draws[imputation, start : start + count], start + count
            parts.append(plant(ground, imputation, kind, search, own, plan, rng, n_jobs, progress))

    # Shuffled, the kinds of tree are one stream of exchangeable draws within each imputation.
    order = rng.permuted(np.arange(draws.size).reshape(draws.shape), axis=1)
    grown = join_grown(parts)
    del parts
    grown = _taken(grown, order.ravel())
    choice = choice._replace(weights=np.mean(all_weights, axis=0))
    leaves = _leaves(grown, training, plan, choice, int(rng.integers(2**63)))
    return Forest(leaves, ground, choice, grown.gains, draws.ravel()[order])


def _choose(
    training: Training,
    plan: ForestPlan,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> Choice:
    p, adaptive = len(training.problem.binned), plan.variable_weights == "adaptive"
    coarse = coarsened(training.problem) if adaptive else training.problem
    choice = Choice(np.full(p, 1 / p), np.ones(1), plan.strengths[0], np.full(1, np.nan))
    if plan.n_folds:
        folds = inner_folds(training, plan.n_folds, groups, rng)
        progress.extend(len(folds) * len(plan.kinds) * FOLD_TREES)
        choice = validate(training, coarse, plan, folds, rng, n_jobs, progress)
    if not adaptive:
        return choice
    rows, rounds = np.arange(len(training.y)), LAST_ROUND if plan.n_folds else ALL_ROUNDS
    return choice._replace(weights=adapt(coarse, rows, choice.weights, rounds, rng, progress))


def _published_weights(
    training: Training, ground: Ground, imputation: int, raw: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    problem = training.problem
    if ground.fills:
        raw, binned = raw.copy(), problem.binned.copy()
        for j, filled in zip(ground.modelled, ground.fills[imputation], strict=True):
            raw[j], binned[j] = bin_values(raw[j], binned[j], filled), filled
        problem = problem._replace(binned=binned)
    cdf = statistic_cdf(raw, problem, training.y, training.n_classes, rng)
    weights, complements = order_statistic_weights(cdf)
    return weights, np.maximum(complements, _LEAST_PENALTY)


def _taken(grown: Grown, chosen: np.ndarray) -> Grown:
    trees, nodes = take_trees(grown.trees, chosen)
    means = grown.means.take(nodes, axis=1)
    return Grown(trees, grown.n_rows[nodes], means, grown.variances[nodes], grown.gains)


def _leaves(
    grown: Grown, training: Training, plan: ForestPlan, choice: Choice, seed: int
) -> Posterior:
    if training.n_classes:
        counts = np.bincount(training.y)
        return dirichlet_leaves(grown, choice.strength, plan.from_parent, counts, seed)
    leaves = normal_leaves(grown, choice.strength, plan.from_parent, seed)
    leaves = stretched(leaves, choice.stretch, training.y)
    return replace(
        leaves,
        errors=choice.errors,
        added_variance=choice.added_variance,
        largest_error=choice.largest_error,
        inflation=choice.inflation,
    )
