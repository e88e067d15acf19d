"""Two classes or many, under log loss. `y` holds each row's position among the sorted labels."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import expit, log_softmax, logit, softmax

from gapwood.core.outcomes.base import Family, Stacking, Wording
from gapwood.core.posterior import draws_last
from gapwood.core.target import Target, complete_target
from gapwood.stats import clustered
from gapwood.stats.calibration import hosmer_lemeshow
from gapwood.stats.entropy import entropy
from gapwood.stats.logistic import logistic_hessian, softmax_loss
from gapwood.stats.newton import Expansion
from gapwood.stats.scores import row_log_loss, row_scores
from gapwood.stats.tilting import tilted
from gapwood.table.columns import level_name
from gapwood.table.wording import listed, percent, quoted, rounded, value_text

MAX_CLASSES = 1000
_VETO_FLOOR = 0.005  # of a class's share: a member that calls it impossible must not veto it
_DRAW_FLOOR = 1e-3
_NEARLY_SOLVED = 0.5  # of the baseline's loss
_SURE = 1e-6
_FLAT = 0.03
_LEAST_ODDS = 1e-15  # for a model that calls a class impossible
_FOLD = 2.0


class Classes(Family):
    """What two classes and many share."""

    method, anchors, quality_sign = "predict_proba", (0,), 1
    leak_shares = 0.8, 0.97

    def __init__(self, labels: Any, event: int | None = None) -> None:
        self.labels, self.event = labels, event

    @staticmethod
    def of(labels: Sequence[Any] | np.ndarray, event: int | None = None) -> "Classes":
        if len(labels) == 2:
            return Binary(labels, 1 if event is None else event)
        return Multiclass(labels) if event is None else WatchedClass(labels, event)

    @staticmethod
    def encode(y: Any, n_rows: int) -> Target:
        given = complete_target(y, n_rows)
        codes, distinct = pd.factorize(given)
        labels = np.asarray(pd.Index(distinct.tolist(), tupleize_cols=False))
        if types.is_complex_dtype(labels):
            raise ValueError("Complex data not supported as labels.")
        if types.is_float_dtype(labels):
            if np.isinf(labels).any():
                raise ValueError("y contains infinity, which is no class label.")
            if (labels % 1).any() and not isinstance(given.dtype, pd.CategoricalDtype):
                raise ValueError(
                    "Unknown label type: continuous. y holds fractions; if they are class labels, "
                    "pass them as text or as a pandas category."
                )
        if len(labels) < 2:
            raise ValueError(
                f"y holds only one class, {labels[0]}; a classifier needs two or more."
            )
        if len(labels) > MAX_CLASSES:
            raise ValueError(f"y holds {len(labels):,} classes; the limit is {MAX_CLASSES:,}.")
        try:
            order = np.argsort(labels)
        except TypeError:  # numbers among text
            order = np.argsort([str(label) for label in labels], kind="stable")
        return Target(Classes.of(labels[order]), np.argsort(order)[codes])

    def decode(self, y: np.ndarray) -> Any:
        return pd.Categorical.from_codes(y, pd.Index(self.labels, tupleize_cols=False))

    def for_scikit_learn(self, y: np.ndarray) -> np.ndarray:
        labels = np.asarray(self.labels)
        is_whole = labels.dtype.kind in "biuf" and not (labels % 1).any()
        return labels[y] if is_whole or types.infer_dtype(labels) == "string" else y

    def shaped(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def indispensable(self, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        return pd.Series(folds).groupby(y).transform("nunique").to_numpy() == 1

    def baseline(self, target: Target) -> np.ndarray:
        """A class that the target lacks gets the share of half a row."""
        counts = np.bincount(target.y, target.weights, self.n_outputs)
        counts = np.where(counts > 0, counts, 0.5)
        return counts / counts.sum()

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return logit(predictions.clip(_SURE, 1 - _SURE))

    def additive(self, predictions: np.ndarray) -> np.ndarray:
        own = predictions.clip(_LEAST_ODDS)
        rest = np.einsum("rk,kc->rc", own, 1 - np.eye(self.n_outputs))  # 1 - p would round
        return np.log(own / rest)

    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return row_log_loss(predictions, y)

    def held_out_loss(self, predictions: np.ndarray, truth: Target) -> float:
        return truth.mean(self.row_loss(predictions, truth.y))

    def score_loss(self, scores: np.ndarray, truth: Target) -> float:
        return -truth.mean(log_softmax(scores, axis=1)[np.arange(len(truth)), truth.y])

    def doubt(self, model: Any, X: Any) -> np.ndarray:
        return entropy(self.outputs(model, X))

    def information_gain(self, draws: np.ndarray) -> np.ndarray:
        return expected_gain(draws, entropy)

    def score_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.log(after / before.clip(1e-12))

    def moved(self, bounds: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return expit(self.link(bounds) + self.link(after) - self.link(before))

    def to_scores(self, predictions: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return np.log(predictions / baseline + _VETO_FLOOR)

    def from_scores(self, scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):  # an impossible class stays so
            return softmax(np.log(baseline) + scores, axis=-1)

    def stacking(
        self, held_out: np.ndarray, truth: Target, baseline: np.ndarray, prior: np.ndarray
    ) -> Stacking:
        y, weighted = truth.y, truth.weighted
        scores = np.ascontiguousarray(self.to_scores(held_out, baseline).swapaxes(1, 2))
        observed = y == np.arange(self.n_outputs)[:, None]
        roots = np.sqrt(weighted(np.ones((1, len(y)))))

        def expand(point: np.ndarray) -> Expansion:
            shifts, weights = np.split(point, [self.n_outputs])
            logits = (np.log(baseline) + shifts)[:, None] + np.tensordot(weights, scores, 1)
            loss, p = softmax_loss(logits, observed, weights=truth.weights)
            centred = scores - (scores * p).sum(axis=1, keepdims=True)
            errors, scaled = weighted(p - observed), weighted(centred * p)
            gradient = np.append(errors.sum(axis=1), np.tensordot(scores, errors))
            among = np.tensordot(scaled, centred, ((1, 2), (1, 2)))
            across = scaled.sum(axis=2)
            hessian = np.block([[logistic_hessian(p, roots), across.T], [across, among]])
            return loss, gradient, hessian

        if not len(y):
            return Stacking(expand)
        # Rows that are predicted surely say little, and the usual prior would outweigh them all.
        least = min(self.held_out_loss(own, truth) for own in held_out)
        left = (least + 1 / len(y)) / entropy(baseline)
        return Stacking(expand, prior_strength=min(left / _NEARLY_SOLVED, 1))

    def perturbed(self, draws: np.ndarray, own: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
        draws = draws + _DRAW_FLOOR * mean
        if own is not None:
            draws *= own / (draws_last(own).mean(axis=-1) + np.finfo(float).tiny) + _DRAW_FLOOR
        return draws / draws.sum(axis=2, keepdims=True)

    def recentred(self, draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return tilted(draws, mean)

    @property
    def _names(self) -> list[str]:
        names = [level_name(label) for label in pd.Index(self.labels, tupleize_cols=False)]
        return names if len(set(names)) == len(names) else [repr(label) for label in self.labels]

    def output_named(self, label: Any) -> int:
        names, wanted = self._names, level_name(label)
        if exact := [k for k, own in enumerate(self.labels) if own == label or names[k] == wanted]:
            return exact[0]
        # YAML turns the words yes and no into True and False.
        aliases = {"true": ["yes", "on"], "false": ["no", "off"]}.get(wanted.casefold(), [])
        folded = [name.casefold() for name in names]
        for spelling in (wanted.strip().casefold(), wanted.removesuffix(".0"), *aliases):
            if spelling in folded:
                return folded.index(spelling)
        known = listed(list(map(repr, names)), 10)
        raise ValueError(f"The target has no class {label!r}. Its classes are {known}.")

    def watching(self, event: int | None) -> "Classes":
        return Classes.of(self.labels, event)

    def check_decisions(self, target: str, given: Collection[str]) -> None:
        if "limit" in given:
            raise ValueError(f"A limit is for amounts, but {target!r} holds classes.")

    def columns(self, mean: np.ndarray, lower: Any, upper: Any) -> dict[str, Any]:
        names, watched = self._names, self.watched
        figures = {"prediction": np.array(names, dtype=object)[mean.argmax(axis=1)]}
        others = [k for k in range(len(names)) if k not in watched]
        for k in (*watched, *others * (len(others) > 1)):
            figures[f"probability_{names[k]}"] = rounded(mean[:, k])
            if lower is not None and k in watched:
                figures[f"lower_{names[k]}"] = rounded(lower[:, k])
                figures[f"upper_{names[k]}"] = rounded(upper[:, k])
        return figures

    def interval(self, mean: np.ndarray, lower: Any, upper: Any) -> tuple[Any, Any]:
        """A few extreme draws can carry a mean outside their central interval."""
        return np.minimum(lower, mean), np.maximum(upper, mean)

    def needs_review(
        self, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray, usual_width: float | None
    ) -> np.ndarray:
        first, second = np.argsort(-mean, axis=1, kind="stable")[:, :2].T
        rows = np.arange(len(mean))
        return lower[rows, first] <= upper[rows, second]

    def observed(self, y: np.ndarray, output: np.ndarray | int) -> np.ndarray:
        return y == output

    def review_outcome(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.claims(predictions, y)[0]

    def sampling_weights(self, y: np.ndarray) -> np.ndarray:
        return np.bincount(y)[y] ** -0.5  # rare classes hold much of the loss

    def counts(self, y: np.ndarray) -> list[tuple[str, int]]:
        counts = np.bincount(y, minlength=self.n_outputs).tolist()
        return list(zip(map(str, self.labels), counts, strict=True))

    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        losses = {
            "log_loss": self.row_loss(predictions, y),
            "brier": row_scores(y, predictions, "brier", classes=range(self.n_outputs)),
        }
        means = {
            n: np.maximum(clustered.mean(own, clusters, weights)[:3], 0)
            for n, own in losses.items()
        }
        return means | {
            "accuracy": clustered.share(predictions.argmax(axis=1) == y, clusters, weights)
        }

    def calibration_p_value(self, actual: np.ndarray, predicted: np.ndarray, n_bins: int) -> float:
        return hosmer_lemeshow(actual, predicted, n_bins, n_simulations=1999).simulated_p_value

    def reach(self, values: np.ndarray) -> Any:
        return [1]

    def tick(self, value: float) -> str:
        return f"{round(100 * value, 6) + 0.0:g}%"

    def text(self, value: float, plain: Any) -> str:
        return percent(value)

    def gap_text(self, gap: float, plain: Any) -> str:
        return f"{100 * gap:.1f} points in a hundred"

    def bias_unit(self, actual: float, plain: Any) -> float:
        return min(8 * actual, 1)

    def is_flat(self, change: float) -> bool:
        return change < _FLAT

    def clause(self, target: str, output: int) -> str:
        return f"{target} is {quoted(self.labels[output])}"

    def effect(self, contribution: float, output: int) -> str:
        ratio, what = np.exp(abs(contribution)), self._odds_text(output)
        if ratio >= _FOLD:
            return f"{what} {value_text(ratio, 2)}-fold"
        change = abs(np.expm1(contribution))
        return f"{what} by {change:.0%}" if change >= 0.01 else f"{what} slightly"

    def _odds_text(self, output: int) -> str:
        return f"the odds of {quoted(self.labels[output])}"

    def quality(self, target: str, own: Any, plain: Any) -> str:
        return (
            f"The model picks the right class in {percent(own['accuracy'])} of rows that it had "
            f"not seen. Always picking the commonest gets {percent(plain['accuracy'])}."
        )


class Multiclass(Classes):
    """Many classes, of which none is singled out."""

    name = "multiclass"
    words = Wording(
        kind="{n_outputs} classes",
        prediction="probability of each class",
        error="error",
        loss="log loss",
        loss_explained="log loss, which punishes being sure and wrong",
        metrics={"log_loss": "Log loss", "brier": "Brier score", "accuracy": "Accuracy"},
        quality="accuracy",
        quality_name="accuracy",
        calibration="When the model is 80% sure of a class, it should be right 80% of the time. To "
        "check this, called calibration, rows were sorted by how sure it was and cut into groups.",
        axes=("Probability of the likeliest class", "Was right"),
        averages=("Model's confidence", ""),
        runs="Confidence runs",
        rules="Share of rows where the rule is right",
        gap_heading="Share of the class",
        gap_effect="is “{label}” in {value} of rows",
        higher="probability",
        review="A row is marked for review if the ranges of its two likeliest classes overlap. "
        "Costs and a decision curve need one class to watch for. Name it with",
        review_option="--event CLASS",
        review_heading="Right class",
        review_effect="gets {value} right",
        by_class="Class by class",
    )

    @property
    def watched(self) -> list[int]:
        return list(range(self.n_outputs))

    def facts(
        self, target: str, baseline: np.ndarray, own: Any, plain: Any
    ) -> list[tuple[str, str]]:
        return [("classes", str(self.n_outputs)), ("get the right class", percent(own["accuracy"]))]


class WatchedClass(Classes):
    """Many classes, of which the event is set against the rest."""

    name = "multiclass"
    event: int
    words = Multiclass.words._replace(
        prediction="probability that {happens}",
        metrics={**Multiclass.words.metrics, "auc": "ROC AUC"},
        quality="auc",
        quality_name="ranking score",
        calibration="Of the rows that are given 30%, about 30% should be ones where {happens}. To "
        "check this, called calibration, rows were sorted by their probability and cut into "
        "groups.",
        axes=("Predicted", "Actual"),
        averages=("Predicted rate", "Actual rate"),
        runs="Predictions run",
        rules="Share of rows where {happens}",
        gap_heading="{happens}",
    )

    @property
    def watched(self) -> list[int]:
        return [self.event]

    @property
    def decided(self) -> Family:
        return Classes.of([0, 1])

    def as_decided(self, predictions: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - predictions[:, self.event], predictions[:, self.event]])

    def decided_y(self, y: np.ndarray) -> np.ndarray:
        return (y == self.event).astype(int)

    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        auc = clustered.auc(y == self.event, predictions[:, self.event], clusters, weights)
        return super().metrics(predictions, y, clusters, weights) | {"auc": auc}

    def facts(
        self, target: str, baseline: np.ndarray, own: Any, plain: Any
    ) -> list[tuple[str, str]]:
        return [
            (f"of rows: {self.clause(target, self.event)}", percent(baseline[self.event])),
            ("ranking score (AUC)", percent(own["auc"])),
        ]


class Binary(WatchedClass):
    """Two classes. The event is the second, unless the other is named."""

    name = "binary"
    words = WatchedClass.words._replace(by_class="")

    def quality(self, target: str, own: Any, plain: Any) -> str:
        return (
            f"Take two unseen rows: one where {self.clause(target, self.event)}, and one where it "
            f"is not. The model tells which is which {percent(own['auc'])} of the time. A coin "
            "would get 50%."
        )


def expected_gain(draws: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The expected `loss` of acting on the mean of the draws, less that of acting on each."""
    unknowing = loss(draws_last(draws).mean(axis=-1))
    gain = unknowing - draws_last(loss(draws)).mean(axis=-1)
    return np.where(gain > 1e-12 * unknowing, gain, 0)  # less is rounding
