"""The kinds of tree that a forest mixes, and growing them on completed tables."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gapwood.forest.completion import (
    Completion,
    Imputing,
    fit_completion,
    impute_with_target,
    modelled_columns,
)
from gapwood.forest.weights import effective_number
from gapwood.missing.mice import MICE
from gapwood.parallel import Progress
from gapwood.table.binning import MISSING
from gapwood.trees.greedy import Grown, Sampling, grow, weighted_search
from gapwood.trees.growth import NO_COLUMN, GrowthData, Search

_SHARPNESS, _LEAST_CHANCE, _FEW_DRAWS = 1.4, 0.01, 8
_WIDE = 50


class Kind(NamedTuple):
    """Focused trees follow the weights and try many columns; spread ones try few, more evenly.

    Smooth trees are focused, but cut at random, so that their average has no steep steps.
    """

    search: Literal["focused", "smooth", "spread"]
    gaps: Literal["imputed", "mia"]


@dataclass(frozen=True)
class ForestPlan:
    """The settings that a fit uses."""

    n_trees: int  # for each imputation
    kinds: tuple[Kind, ...]
    variable_weights: str
    max_features: int | None
    min_leaf: int
    tree_rows: int
    strengths: tuple[float, ...]
    from_parent: bool
    indicators: bool  # whether imputed trees may also split on where the gaps were
    n_folds: int
    imputing: Imputing


@dataclass(frozen=True, eq=False)
class Training:
    problem: GrowthData
    y: np.ndarray  # standardised amounts, or class codes
    n_classes: int
    target: np.ndarray | pd.Categorical  # y as MICE sees it


@dataclass(frozen=True, eq=False)
class Ground:
    """Some training rows, with their imputations and the imputer of new rows."""

    problem: GrowthData
    rows: np.ndarray
    completion: Completion | None = None
    fills: tuple[np.ndarray, ...] = ()  # the modelled columns, once for each imputation
    chains: MICE | None = None

    @property
    def modelled(self) -> np.ndarray:
        return np.empty(0, np.intp) if self.completion is None else self.completion.scores.columns

    def table(self, imputation: int) -> GrowthData:
        """The columns as they came, followed by the modelled ones as filled."""
        problem, modelled = self.problem, self.modelled
        if not self.fills:
            return problem
        return problem._replace(
            binned=np.vstack([problem.binned, self.fills[imputation]]),
            n_bins=np.append(problem.n_bins, problem.n_bins[modelled]),
            unordered=np.append(problem.unordered, problem.unordered[modelled]),
        )


def prepare(
    training: Training,
    rows: np.ndarray,
    weights: np.ndarray,
    plan: ForestPlan,
    repeats: int,
    fill_training: bool,
    rng: np.random.Generator,
) -> Ground:
    problem = training.problem
    columns = modelled_columns(problem, rows, weights, every_gap=not plan.indicators)
    completion = fit_completion(problem, columns, rows, plan.imputing, repeats, rng)
    if completion is None:
        return Ground(problem, rows)
    scores = completion.scores
    if not fill_training or (problem.binned[np.ix_(scores.columns, rows)] != MISSING).all():
        return Ground(problem, rows, completion)
    fills, chains = impute_with_target(problem, scores, rows, training.target, plan.imputing, rng)
    return Ground(problem, rows, completion, tuple(fills), chains)


def search_of(kind: Kind, weights: np.ndarray, plan: ForestPlan) -> Search:
    if plan.variable_weights == "published":
        return weighted_search(weights, plan.max_features or 1, plan.min_leaf)
    # A narrow table has little to screen out, and sharp weights would starve its lesser columns.
    weights = weights ** min(len(weights) / _WIDE, 1)
    if kind.search == "spread":
        chances = np.sqrt(weights) / np.sqrt(weights).sum() + 1 / len(weights)
        n_draws = np.sqrt(effective_number(chances))
    else:
        # A column that the short trees of the last round missed stays in reach.
        chances = weights**_SHARPNESS + _LEAST_CHANCE * weights.max() / len(weights)
        n_draws = min(4 * effective_number(chances), max(len(weights) / 3, _FEW_DRAWS))
    search = weighted_search(chances, plan.max_features or round(n_draws + 0.4), plan.min_leaf)
    return search._replace(random_cuts=kind.search == "smooth")


def tree_counts(plan: ForestPlan, shares: np.ndarray, n_trees: int) -> list[tuple[Kind, int]]:
    """The kinds that get any of the trees."""
    counts = np.diff(np.rint(np.append(0, shares.cumsum()) * n_trees).astype(int))
    return [(kind, int(count)) for kind, count in zip(plan.kinds, counts, strict=True) if count]


def plant(
    ground: Ground,
    imputation: int,
    kind: Kind,
    search: Search,
    draws: np.ndarray,
    plan: ForestPlan,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> Grown:
    """A tree for each of `draws`, which names the completion of new rows that it will read."""
    p, modelled, problem = len(ground.problem.binned), ground.modelled, ground.problem
    filled = p + np.arange(len(modelled))
    gappy = (problem.binned[modelled] == MISSING).any(axis=1)
    source = np.arange(p, dtype=np.int32)
    if kind.gaps == "imputed" and ground.fills:
        problem, source[modelled] = ground.table(imputation), filled
        companions = np.where(gappy & plan.indicators, modelled, NO_COLUMN)
        search = search._replace(
            lottery=source[search.lottery],
            companion=np.append(search.companion, companions).astype(np.int32),
            penalty=np.append(search.penalty, search.penalty[modelled]),
        )
    sampling = Sampling(ground.rows, plan.tree_rows)
    grown = grow(problem, search, sampling, len(draws), rng, n_jobs, progress)

    gains = grown.gains[:p].copy()
    gains[modelled[: len(grown.gains) - p]] += grown.gains[p:]
    # A column without gaps in training has no side for them, so every tree reads it completed.
    read = np.arange(p + len(modelled) + 1, dtype=np.int32)
    read[modelled[~gappy]], read[-1] = filled[~gappy], -1  # a leaf stays a leaf
    column = read[grown.trees.column]
    shift = np.repeat((draws * len(modelled)).astype(np.int32), np.diff(grown.trees.starts))
    trees = grown.trees._replace(column=np.where(column >= p, column + shift, column))
    return grown._replace(trees=trees, gains=gains)
