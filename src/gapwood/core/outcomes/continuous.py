"""A real number, under squared error."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from gapwood.core.outcomes.base import Family, Stacking, Wording
from gapwood.core.posterior import draws_last
from gapwood.core.target import Target, complete_target, standardise
from gapwood.stats import clustered
from gapwood.stats.newton import Expansion
from gapwood.table.wording import value_text

_STRATA = 10
_WIDE = 2.0  # times the usual width of an interval


class Continuous(Family):
    name, labels, method, quality_sign = "continuous", ("",), "predict", -1
    least = -np.inf  # of any prediction
    accrues = False
    words = Wording(
        kind="an amount",
        prediction="average “{target}”",
        error="squared error",
        loss="squared error",
        loss_explained="the squared miss (so this is R²)",
        metrics={"rmse": "RMSE", "mae": "Average miss"},
        quality="mae",
        quality_name="average miss",
        calibration="Rows were sorted by their prediction and cut into groups. Each group's actual "
        "average should match the predicted one.",
        axes=("Predicted", "Actual"),
        averages=("Predicted average", "Actual average"),
        runs="Predictions run",
        rules="Average “{target}”, above or below the overall average",
        gap_heading="Average “{target}”",
        gap_effect="averages {value}",
        higher="“{target}”",
        review="A row is marked for review if its range is more than twice as wide as the usual "
        "{width}. Costs, a decision curve and a prevalence apply only to classes. To sort rows "
        "against an amount that matters to you, give",
        review_option="--limit AMOUNT",
        review_heading="Average miss",
        review_effect="is off by {value} on average",
        bars="Bars grow from the overall average.",
    )

    @staticmethod
    def encode(y: Any, n_rows: int) -> Target:
        given = complete_target(y, n_rows)
        if given.dtype.kind in "mMc":
            raise ValueError(f"A regressor needs real numbers in y, not {given.dtype}.")
        try:
            values = given.to_numpy(dtype=np.float64, copy=True)
        except (TypeError, ValueError) as error:
            message = f"A regressor needs numbers in y: {error}. Use a classifier?"
            raise ValueError(message) from error
        if np.isinf(values).any():
            raise ValueError(f"y contains infinity, first at position {np.isinf(values).argmax()}.")
        return Target(Continuous(), values)

    def check(self, y: np.ndarray) -> None:
        """Refuses numbers outside the family's support."""

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y

    for_scikit_learn = decode

    def shaped(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[..., 0]

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.argsort(np.argsort(y, kind="stable")) * _STRATA // len(y)

    def indispensable(self, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), bool)

    def baseline(self, target: Target) -> np.ndarray:
        return np.array([standardise(target.y, target.weights)[1]])

    def standardised(self, target: Target) -> tuple[Target, float, float]:
        """The target without its unit, and the baseline and factor that give scores theirs back."""
        y, centre, spread = standardise(target.y, target.weights)
        return replace(target, y=y), centre, spread

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def variance_from_link(self, variance: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The variance of a prediction whose link has this `variance`."""
        return variance

    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (predictions[:, 0] - y) ** 2

    def held_out_loss(self, predictions: np.ndarray, truth: Target) -> float:
        return _root_mean_square(predictions[:, 0] - truth.y, truth)

    def score_loss(self, scores: np.ndarray, truth: Target) -> float:
        return truth.mean(self.row_loss(scores, truth.y))

    def doubt(self, model: Any, X: Any) -> np.ndarray:
        if not hasattr(model, "predict_uncertainty"):
            return np.full(len(X), np.nan)
        return model.predict_uncertainty(X)["total"].to_numpy()

    def information_gain(self, draws: np.ndarray) -> np.ndarray:
        return draws_last(draws).var(axis=-1)[:, 0]

    def score_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return after - before

    def to_scores(self, predictions: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return predictions - baseline

    def from_scores(self, scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return baseline + scores

    def stacking(
        self, held_out: np.ndarray, truth: Target, baseline: np.ndarray, prior: np.ndarray
    ) -> Stacking:
        y, scores = truth.y, self.to_scores(held_out, baseline)[..., 0]
        unit = _root_mean_square((prior[:, None] * scores).sum(axis=0) + baseline - y, truth) or 1.0
        roots = np.sqrt(truth.weighted(np.ones(len(y))))
        terms, aim = np.vstack([roots, roots * scores / unit]), roots * (y - baseline) / unit

        def expand(point: np.ndarray) -> Expansion:
            errors = point @ terms - aim
            return errors @ errors / 2, terms @ errors, terms @ terms.T

        return Stacking(expand, shift_unit=unit)

    def perturbed(self, draws: np.ndarray, own: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
        return draws if own is None else draws + own

    def recentred(self, draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return draws - draws_last(draws).mean(axis=-1) + mean

    def output_named(self, label: Any) -> int:
        raise ValueError(f"A continuous target has no class {label!r}.")

    def check_decisions(self, target: str, given: Collection[str]) -> None:
        if "event" in given:
            raise ValueError(f"{target!r} is an amount, so it has no event. Give a limit instead.")
        if "costs" in given or "prevalence" in given:
            raise ValueError(
                f"Costs and a prevalence are for classes, but {target!r} is an amount. "
                "Give a limit to sort rows by."
            )

    def columns(self, mean: np.ndarray, lower: Any, upper: Any) -> dict[str, Any]:
        figures = {"prediction": mean, "lower": lower, "upper": upper}
        return {name: values[:, 0] for name, values in figures.items() if values is not None}

    def usual_width(self, lower: np.ndarray, upper: np.ndarray) -> float:
        return float(np.median(upper - lower))

    def needs_review(
        self, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray, usual_width: float | None
    ) -> np.ndarray | None:
        return None if usual_width is None else (upper - lower)[:, 0] > _WIDE * usual_width

    @property
    def watched(self) -> list[int]:
        return [0]

    def observed(self, y: np.ndarray, output: np.ndarray | int) -> np.ndarray:
        return y

    def review_outcome(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return abs(predictions[:, 0] - y)

    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        squared, absolute = (
            np.maximum(clustered.mean(errors, clusters, weights)[:3], 0)
            for errors in (self.row_loss(predictions, y), self.review_outcome(predictions, y))
        )
        return {"rmse": np.sqrt(squared), "mae": absolute}

    def covered(self, y: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return (lower[:, 0] <= y) & (y <= upper[:, 0])

    def origin(self, y: np.ndarray) -> float:
        return float(y.mean())  # zero may be far from every value

    def reach(self, values: np.ndarray) -> Any:
        return values

    def tick(self, value: float) -> str:
        return value_text(value, 10)

    def text(self, value: float, plain: Any) -> str:
        """To a hundredth of the target's spread."""
        if np.isnan(value):
            return ""
        return value_text(float(value), 3 + int(np.log10(max(abs(value) / plain["rmse"], 1))))

    def gap_text(self, gap: float, plain: Any) -> str:
        return self.text(gap, plain)

    def bias_unit(self, actual: float, plain: Any) -> float:
        return 3 * plain["rmse"]

    def effect(self, contribution: float, output: int) -> str:
        return f"the prediction by {value_text(abs(contribution), 3)}"

    def facts(
        self, target: str, baseline: np.ndarray, own: Any, plain: Any
    ) -> list[tuple[str, str]]:
        return [("average miss", self.text(own["mae"], plain))]

    def quality(self, target: str, own: Any, plain: Any) -> str:
        return (
            f"On rows that it had not seen, the model is off by {self.text(own['mae'], plain)} on "
            f"average. Guessing the average is off by {self.text(plain['mae'], plain)}."
        )


def _root_mean_square(errors: np.ndarray, truth: Target) -> float:
    largest = np.abs(errors).max(initial=0)  # so that no square overflows or vanishes
    return float(largest * np.sqrt(truth.mean(np.square(errors / largest)))) if largest else 0.0
