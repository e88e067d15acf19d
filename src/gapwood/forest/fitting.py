"""Algorithms 1 and 2: each type of tree, grown on imputed tables, and the forest that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapwood.forest.imputation import ImputedRows, ImputerSettings, impute, modelled_columns
from gapwood.forest.leaves import Leaves
from gapwood.forest.likelihoods import Likelihood
from gapwood.forest.plan import ForestPlan, TreeType
from gapwood.forest.weights import (
    bin_values,
    effective_number,
    observed_shares,
    order_statistic_weights,
    updated_weights,
)
from gapwood.parallel import Progress
from gapwood.table.binning import MISSING
from gapwood.trees.flat import take_trees
from gapwood.trees.greedy import GrownTrees, Sampling, grow, join_grown, weighted_search
from gapwood.trees.growth import NO_COLUMN, GrowthData, SplitSearch

_COMPLETIONS = 20  # of each new row: with few, their noise would add to every prediction's error
_LEAST_PENALTY = 1e-300
_SHARPNESS, _LEAST_CHANCE, _FEW_DRAWS = 1.4, 0.01, 8
_WIDE = 50


class Hyperparameters(NamedTuple):
    weights: dict[bool, np.ndarray]  # of the columns, by `TreeType.available`
    shares: np.ndarray  # of the types of tree
    strength: float  # of the leaf prior
    losses: np.ndarray  # held-out squared error of each type alone


class Forest(NamedTuple):
    leaves: Leaves
    imputed: ImputedRows
    weights: np.ndarray  # that the trees used
    gains: np.ndarray
    completion_of_tree: np.ndarray  # (imputations, trees)


@dataclass(frozen=True, eq=False)
class ForestGrower:
    """Grows the trees of one fit, in its inner folds and on all rows."""

    data: GrowthData
    likelihood: Likelihood
    plan: ForestPlan
    n_jobs: int | None
    progress: Progress

    @property
    def n_tables(self) -> int:
        return self.plan.imputing.n_imputations if (self.data.binned == MISSING).any() else 1

    def forest(
        self, chosen: Hyperparameters, values: Callable[[], np.ndarray], rng: np.random.Generator
    ) -> Forest:
        """`values` gives the (columns, rows) table before binning."""
        plan, n_tables, rows = self.plan, self.n_tables, np.arange(len(self.data.value))
        raw = values() if plan.variable_weights == "published" else None
        weights = self.mean_weights(chosen.weights, chosen.shares)
        ranking = weights if raw is None else self.likelihood.statistic_cdf(raw, self.data, rng)
        repeats = -(-_COMPLETIONS // plan.imputing.n_imputations)
        imputed = self.impute(rows, ranking, plan.imputing, repeats, rng)

        # Completion c comes from imputation c % n_imputations of the imputer of new rows.
        turns = np.arange(plan.n_trees) * n_tables + np.arange(n_tables)[:, None]
        draws = turns % (repeats * plan.imputing.n_imputations)
        parts, all_weights = [], []
        for imputation in range(n_tables):
            if raw is None:
                start = 0
                for kind, count in self.tree_counts(chosen.shares, plan.n_trees):
                    search = self.search(kind, chosen.weights[kind.available])
                    own, start = draws[imputation, start : start + count], start + count
                    parts.append(self.trees(imputed, imputation, kind, search, own, rng))
            else:
                grown, weights = self._as_printed(imputed, imputation, raw, draws[imputation], rng)
                parts.append(grown)
            all_weights.append(weights)

        # Shuffled, the types of tree are one stream of exchangeable draws within each imputation.
        order = rng.permuted(np.arange(draws.size).reshape(draws.shape), axis=1)
        grown = join_grown(parts)
        del parts
        grown, seed = _taken(grown, order.ravel()), int(rng.integers(2**63))
        leaves = self.likelihood.leaves(grown, chosen.strength, plan.from_parent, seed)
        return Forest(
            leaves, imputed, np.mean(all_weights, axis=0), grown.gains, draws.ravel()[order]
        )

    def impute(
        self,
        rows: np.ndarray,
        weights: np.ndarray,
        settings: ImputerSettings,
        repeats: int,
        rng: np.random.Generator,
    ) -> ImputedRows:
        columns = modelled_columns(self.data, rows, weights, every_gap=not self.plan.indicators)
        y = self.likelihood.for_imputer if self.plan.imputes else None
        return impute(self.data, rows, columns, y, settings, repeats, rng)

    def mean_weights(self, weights: dict[bool, np.ndarray], shares: np.ndarray) -> np.ndarray:
        """The variable weights of all types of tree together."""
        return np.average([weights[kind.available] for kind in self.plan.kinds], 0, shares)

    def tree_counts(self, shares: np.ndarray, n_trees: int) -> list[tuple[TreeType, int]]:
        """The types that get any of the trees."""
        counts = np.diff(np.rint(np.append(0, shares.cumsum()) * n_trees).astype(int))
        return [(kind, int(n)) for kind, n in zip(self.plan.kinds, counts, strict=True) if n]

    def search(self, kind: TreeType, weights: np.ndarray) -> SplitSearch:
        plan = self.plan
        if plan.variable_weights == "published":
            return weighted_search(weights, plan.max_features or 1, plan.min_leaf)
        # A narrow table has little to screen out, and sharp weights would starve lesser columns.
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

    def trees(
        self,
        imputed: ImputedRows,
        imputation: int,
        kind: TreeType,
        search: SplitSearch,
        draws: np.ndarray,
        rng: np.random.Generator,
    ) -> GrownTrees:
        """A tree for each of `draws`, which names the completion of new rows that it will read."""
        data, p, modelled = self.data, len(self.data.binned), imputed.modelled
        copies = p + np.arange(len(modelled))
        gappy = (data.binned[modelled] == MISSING).any(axis=1)
        if kind.gaps == "imputed" and imputed.imputations:
            source = np.arange(p, dtype=np.int32)
            data, source[modelled] = imputed.table(imputation), copies
            companions = np.where(gappy & self.plan.indicators, modelled, NO_COLUMN)
            search = search._replace(
                column_pool=source[search.column_pool],
                companion=np.append(search.companion, companions).astype(np.int32),
                penalty=np.append(search.penalty, search.penalty[modelled]),
            )
        row_weights = self.likelihood.target.weights
        if kind.available:
            shares = observed_shares(data, imputed.rows, np.bincount(search.column_pool, None, p))
            row_weights = self.likelihood.target.weighted(shares)
        sampling = Sampling(imputed.rows, self.plan.tree_rows, weights=row_weights)
        grown = grow(data, search, sampling, len(draws), rng, self.n_jobs, self.progress)

        gains = grown.gains[:p].copy()
        gains[modelled[: len(grown.gains) - p]] += grown.gains[p:]
        # A column without gaps in training has no side for them, so every tree reads it completed.
        read = np.arange(p + len(modelled) + 1, dtype=np.int32)
        read[modelled[~gappy]], read[-1] = copies[~gappy], -1  # a leaf stays a leaf
        column = read[grown.trees.column]
        shift = np.repeat((draws * len(modelled)).astype(np.int32), np.diff(grown.trees.starts))
        trees = grown.trees._replace(column=np.where(column >= p, column + shift, column))
        return grown._replace(trees=trees, gains=gains)

    def _as_printed(
        self,
        imputed: ImputedRows,
        imputation: int,
        raw: np.ndarray,
        draws: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[GrownTrees, np.ndarray]:
        """One imputation's trees under the paper's criterion, and the weights after the last."""
        kind, step = self.plan.kinds[0], self.plan.weight_step

        def trees(weights: np.ndarray, complements: np.ndarray, own: np.ndarray) -> GrownTrees:
            penalty = np.maximum(complements, _LEAST_PENALTY)
            search = self.search(kind, weights)._replace(penalty=penalty)
            return self.trees(imputed, imputation, kind, search, own, rng)

        weights, complements = self._published_weights(imputed, imputation, raw, rng)
        if step is None:
            return trees(weights, complements, draws), weights
        parts, weights = [], weights / weights.sum()
        for draw in draws[:, None]:
            parts.append(trees(weights, 1 - weights, draw))
            weights = updated_weights(weights, parts[-1].gains, step)
        return join_grown(parts), weights

    def _published_weights(
        self, imputed: ImputedRows, imputation: int, raw: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        data = self.data
        if imputed.imputations:
            raw, binned = raw.copy(), data.binned.copy()
            for j, bins in zip(imputed.modelled, imputed.imputations[imputation], strict=True):
                raw[j], binned[j] = bin_values(raw[j], binned[j], bins), bins
            data = data._replace(binned=binned)
        return order_statistic_weights(self.likelihood.statistic_cdf(raw, data, rng))


def _taken(grown: GrownTrees, chosen: np.ndarray) -> GrownTrees:
    trees, nodes = take_trees(grown.trees, chosen)
    means = grown.means.take(nodes, axis=1)
    return GrownTrees(trees, grown.n_rows[nodes], means, grown.variances[nodes], grown.gains)
