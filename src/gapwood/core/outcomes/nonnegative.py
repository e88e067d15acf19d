"""Counts and costs: targets that cannot be negative, and whose noise grows with their mean.

Both have a log link. With an exposure, a model predicts a rate, which the exposure multiplies.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, xlogy

from gapwood.core.outcomes.base import Stacking
from gapwood.core.outcomes.continuous import Continuous
from gapwood.core.posterior import draws_last
from gapwood.core.target import Target
from gapwood.stats import clustered
from gapwood.stats.newton import Expansion

_TINY = 1e-300
_VETO_FLOOR = 1e-3  # of the mean: a member that predicts 0, or less, must not veto the others
_MOST_SCORE = 100.0
_NODES = np.linspace(-3.5, 3.5, 29)  # normal scores, which reach the rare large values


class NonNegative(Continuous):
    """Under the Tweedie deviance whose variance is the mean to this `power`."""

    name, anchors, power, least = "nonnegative", (0,), 1.5, 0.0
    takes_exposure = True
    words = Continuous.words._replace(
        kind="an amount that is skewed and never negative",
        error="error",
        loss="Tweedie deviance",
        loss_explained="Tweedie deviance, which allows for large amounts varying more",
        metrics={"deviance": "Tweedie deviance", **Continuous.words.metrics},
        rules="Average “{target}”",
        bars="",
    )

    def check(self, y: np.ndarray) -> None:
        if (y < 0).any() or not y.any():
            raise ValueError(
                f"The family {self.name!r} needs a y that is never below 0, and not all 0."
            )

    def indispensable(self, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return (y > 0) & (np.ptp(folds[y > 0]) == 0)

    def baseline(self, target: Target) -> np.ndarray:
        return super().baseline(target.as_rates())

    def standardised(self, target: Target) -> tuple[Target, float, float]:
        rates, mean = target.as_rates(), float(self.baseline(target)[0])
        return replace(rates, y=rates.y / mean), mean, 1.0

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions, _TINY))

    def variance_from_link(self, variance: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.square(mean) * np.expm1(np.minimum(variance, 1))

    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        root = np.sqrt(np.maximum(predictions[:, 0], _TINY))
        return 4 * np.square(np.sqrt(y) - root) / root

    def held_out_loss(self, predictions: np.ndarray, truth: Target) -> float:
        exposure = 1 if truth.exposure is None else truth.exposure[:, None]
        return truth.mean(self.row_loss(predictions * exposure, truth.y))

    def score_loss(self, scores: np.ndarray, truth: Target) -> float:
        return self.held_out_loss(self.from_scores(scores, np.ones(1)), truth)

    def expansion(self, point: np.ndarray, terms: np.ndarray, rates: Target) -> Expansion:
        """Half the summed deviance of the log-linear model with these (terms, rows)."""
        mean, power = self.from_scores(point @ terms, np.ones(1)), self.power
        slope = rates.weighted(mean ** (1 - power))
        roots = terms * np.sqrt(slope * ((2 - power) * mean + (power - 1) * rates.y))
        loss = rates.weighted(self.row_loss(mean[:, None], rates.y)).sum() / 2
        return loss, terms @ (slope * (mean - rates.y)), roots @ roots.T

    def doubt(self, model: Any, X: Any) -> np.ndarray:
        if not hasattr(model, "predict_quantiles"):
            return np.full(len(X), np.nan)
        mean, outcomes = self.outputs(model, X), model.predict_quantiles(X, ndtr(_NODES))
        losses = np.column_stack([self.row_loss(mean, y) for y in outcomes.T])
        return np.average(losses, axis=1, weights=np.exp(-np.square(_NODES) / 2))

    def information_gain(self, draws: np.ndarray) -> np.ndarray:
        mean = draws_last(draws).mean(axis=-1)
        gain = np.column_stack([self.row_loss(mean, own[:, 0]) for own in draws]).mean(axis=1)
        return np.where(gain > 1e-12 * mean[:, 0] ** (2 - self.power), gain, 0)  # less is rounding

    def score_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.link(after) - self.link(before)

    def to_scores(self, predictions: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions / baseline, _VETO_FLOOR))

    def from_scores(self, scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return baseline * np.exp(scores.clip(-_MOST_SCORE, _MOST_SCORE))

    def stacking(
        self, held_out: np.ndarray, truth: Target, baseline: np.ndarray, prior: np.ndarray
    ) -> Stacking:
        rates, scores = truth.as_rates(), self.to_scores(held_out, baseline)[..., 0]
        rates = replace(rates, y=rates.y / baseline)
        if len(rates):  # a quasi-likelihood: the noisier the rows, the less each says
            mean = np.exp((prior[:, None] * scores).sum(axis=0))
            dispersion = rates.mean(np.square(rates.y - mean)) / rates.mean(mean**self.power)
            rates = replace(
                rates, weights=rates.weighted(np.full(len(mean), 1 / (dispersion or 1)))
            )
        terms = np.vstack([np.ones(len(rates)), scores])
        return Stacking(lambda point: self.expansion(point, terms, rates))

    def perturbed(self, draws: np.ndarray, own: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
        draws = np.maximum(draws, _VETO_FLOOR * mean)
        if own is None:
            return draws
        return draws * self.recentred(np.maximum(own, 0), np.ones_like(mean))

    def recentred(self, draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
        draws = np.maximum(draws, _TINY)
        return draws / draws_last(draws).mean(axis=-1) * mean

    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        deviance = clustered.mean(self.row_loss(predictions, y), clusters, weights)
        others = super().metrics(predictions, y, clusters, weights)
        return {"deviance": np.maximum(deviance[:3], 0)} | others

    def origin(self, y: np.ndarray) -> float:
        return 0.0

    def bias_unit(self, actual: float, plain: Any) -> float:
        return min(8 * actual, super().bias_unit(actual, plain))


class Count(NonNegative):
    """Under the Poisson deviance, which is right for the mean however overdispersed counts are."""

    name, power, is_discrete = "count", 1.0, True
    words = NonNegative.words._replace(
        kind="a count",
        loss="Poisson deviance",
        loss_explained="Poisson deviance, which allows for large counts varying more",
        metrics={"deviance": "Poisson deviance", **Continuous.words.metrics},
    )

    def check(self, y: np.ndarray) -> None:
        super().check(y)
        if (y % 1).any():
            raise ValueError(f"Counts are whole numbers, but y holds {y[(y % 1).argmax()]:g}.")

    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        mean = np.maximum(predictions[:, 0], _TINY)
        return 2 * (xlogy(y, y / mean) - y + mean)
