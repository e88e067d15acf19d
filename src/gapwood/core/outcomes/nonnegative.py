"""Counts and costs: targets that cannot be negative, and whose noise grows with their mean.

Both have a log link. With an exposure, a model predicts a rate, which the exposure multiplies.
"""

from typing import Any

import numpy as np
from scipy.special import xlogy

from gapwood.core.outcomes.continuous import Continuous
from gapwood.stats import clustered
from gapwood.table.wording import value_text

_TINY = 1e-300


class NonNegative(Continuous):
    """Under the Tweedie deviance whose variance is the mean to this `power`."""

    name, anchors, power = "nonnegative", (0,), 1.5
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

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions, _TINY))

    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        root = np.sqrt(np.maximum(predictions[:, 0], _TINY))
        return 4 * np.square(np.sqrt(y) - root) / root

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

    def effect(self, before: float, after: float, output: int) -> str:
        return f"the prediction from {value_text(before, 3)} to {value_text(after, 3)}"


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
