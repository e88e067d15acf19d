"""What a forest does differently for each outcome family: its response, statistics and leaves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Family
from gapwood.core.target import Target, even_quantiles, standardise
from gapwood.forest.imputation import normal_scores
from gapwood.forest.leaves import Leaves, dirichlet_leaves, normal_leaves, stretched
from gapwood.forest.weights import anova_cdf, centred_columns, chi_square_cdf, slope_cdf
from gapwood.trees.greedy import GrownTrees, Response, class_response, numeric_response
from gapwood.trees.growth import GrowthData

_KEPT_ERRORS = 2000
_MOST_STRETCH = 1.5
_ADDED_SHARE = 0.05
_TILTS = 3


class HeldOut(NamedTuple):
    """An inner fold's rows, and trees that were grown without them."""

    rows: np.ndarray
    binned: np.ndarray
    grown: GrownTrees


class Likelihood(ABC):
    """Serves one fit."""

    response: Response  # what splits explain
    unit = 1.0  # of the response, in the unit of the target
    strata: np.ndarray  # of the inner folds
    for_imputer: np.ndarray | pd.Categorical  # the target as a predictor in MICE

    def __init__(self, target: Target) -> None:
        self.target = target

    @abstractmethod
    def leaves(
        self, grown: GrownTrees, strength: float, from_parent: bool, seed: int
    ) -> Leaves: ...

    def calibrate(  # noqa: B027
        self, grow: Callable[[], list[HeldOut]], strength: float, from_parent: bool
    ) -> None:
        """Learn what `leaves` needs of held-out errors. Only a call of `grow` costs anything."""

    @staticmethod
    @abstractmethod
    def trace_names(family: Family) -> list[str]: ...

    def statistic_cdf(
        self, values: np.ndarray, data: GrowthData, rng: np.random.Generator
    ) -> np.ndarray:
        """The paper's F of each column's test statistic. `values` is (columns, rows), unbinned."""
        x = centred_columns(values)
        x[data.n_bins < 2] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            cdf = self._ordered_cdf(x, rng)
            for j in np.flatnonzero(data.unordered & (data.n_bins > 1)):
                cdf[j] = self._category_cdf(data.binned[j])
        return np.nan_to_num(cdf)

    @abstractmethod
    def _ordered_cdf(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def _category_cdf(self, levels: np.ndarray) -> float:
        """The paper has no statistic for categories."""


class Normal(Likelihood):
    """Normal-inverse-gamma leaves for the standardised target: the paper's Algorithm 1."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.y, self.centre, self.unit = standardise(target.y, target.weights)
        self.response, self.strata = numeric_response(self.y), np.zeros(len(target), int)
        _, places, counts = np.unique(self.y, return_inverse=True, return_counts=True)
        self.for_imputer = normal_scores(counts)[places]
        self.stretch = 1.0  # undoes the pull of averaging toward the mean
        self.calibration: dict[str, Any] = {}

    def leaves(self, grown: GrownTrees, strength: float, from_parent: bool, seed: int) -> Leaves:
        leaves = stretched(normal_leaves(grown, strength, from_parent, seed), self.stretch, self.y)
        return replace(leaves, centre=self.centre, spread=self.unit, **self.calibration)

    def calibrate(
        self, grow: Callable[[], list[HeldOut]], strength: float, from_parent: bool
    ) -> None:
        folds = grow()
        pairs = [(normal_leaves(f.grown, strength, from_parent), f.binned) for f in folds]

        def moments(stretch: float) -> np.ndarray:
            return np.hstack([stretched(own, stretch, self.y).moments(X, 1) for own, X in pairs])

        rows = np.concatenate([fold.rows for fold in folds])
        held_out, truth, mean = self.target.take(rows), self.y[rows], moments(1)[0]
        pull = held_out.weighted(mean)
        # The slope of y on the predictions, less one standard error, so that chance adds none.
        slope = (truth * pull).sum() - np.sqrt(np.square((truth - mean) * pull).sum())
        self.stretch = float(np.clip(slope / ((mean * pull).sum() or 1), 1, _MOST_STRETCH))
        mean, variance, _ = moments(self.stretch)
        errors = truth - mean
        added = _ADDED_SHARE * held_out.mean(np.square(errors))
        scaled = errors / np.sqrt(variance + added)
        self.calibration = {
            "errors": even_quantiles(scaled, held_out.weights, _KEPT_ERRORS),
            "added_variance": added,
            "largest_error": float(np.abs(errors).max()),
            "inflation": held_out.mean(np.square(errors)) / held_out.mean(variance + added),
        }

    @staticmethod
    def trace_names(family: Family) -> list[str]:
        return ["mean_prediction"]

    def _ordered_cdf(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return slope_cdf(x, self.y, rng)  # equation (19)

    def _category_cdf(self, levels: np.ndarray) -> float:
        return anova_cdf(self.y[None], levels)[0]


class Multinomial(Likelihood):
    """Dirichlet leaves for classes: the paper's Algorithm 2."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.y = self.strata = target.y
        self.response = class_response(self.y, target.family.n_outputs)
        self.for_imputer = pd.Categorical(self.y)
        self.tilt = np.ones(target.family.n_outputs, np.float32)  # of each class's counts

    def leaves(self, grown: GrownTrees, strength: float, from_parent: bool, seed: int) -> Leaves:
        counts = np.bincount(self.y, self.target.weights)
        leaves = dirichlet_leaves(grown, strength, from_parent, counts, seed)
        np.multiply(leaves.counts, self.tilt, out=leaves.counts)
        return leaves

    def calibrate(
        self, grow: Callable[[], list[HeldOut]], strength: float, from_parent: bool
    ) -> None:
        """Weights state a population's class shares, which shrinking small leaves would blur."""
        if self.target.weights is None:
            return
        folds = grow()
        truth = self.target.take(np.concatenate([fold.rows for fold in folds]))
        for _ in range(_TILTS):
            each = [self.leaves(f.grown, strength, from_parent, 0).mean(f.binned, 1) for f in folds]
            predicted = np.average(np.vstack(each), axis=0, weights=truth.weights)
            self.tilt *= (truth.family.baseline(truth) / predicted).clip(0.8, 1.25)

    @staticmethod
    def trace_names(family: Family) -> list[str]:
        return [f"mean_probability_{label}" for label in family.labels]

    def _ordered_cdf(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return anova_cdf(x, self.y)  # equation (25)

    def _category_cdf(self, levels: np.ndarray) -> float:
        return chi_square_cdf(levels, self.y)


LIKELIHOODS: dict[str, type[Likelihood]] = {
    "continuous": Normal,
    "binary": Multinomial,
    "multiclass": Multinomial,
}
