"""What an outcome family has to say. A new family is a file with one subclass of `Family`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gapwood.core.target import Target, encode_sizes
from gapwood.stats.newton import Expansion
from gapwood.table.wording import quoted

NO_EXPOSURE = "An exposure is for counts and other targets that are never negative."


class Stacking(NamedTuple):
    """A stack's held-out loss, at a point of each output's shift and then the members' weights."""

    expand: Callable[[np.ndarray], Expansion]
    shift_unit: float = 1.0
    prior_strength: float = 1.0


class Wording(NamedTuple):
    """The report's plain phrases. {target} is the target's name, and {happens} the event."""

    kind: str
    prediction: str  # "Each chart shows the model's ..."
    error: str
    loss: str
    loss_explained: str
    metrics: Mapping[str, str]  # each score's heading
    quality: str  # the score by which kinds of rows are compared
    quality_name: str
    calibration: str
    axes: tuple[str, str]  # of the calibration chart
    averages: tuple[str, str]  # headings for what was predicted, and what happened
    runs: str  # "... too high"
    rules: str
    gap_heading: str
    gap_effect: str  # of {value} and {label}
    higher: str  # "Higher values go with a higher ..."
    review: str  # of {width}
    review_option: str
    review_heading: str
    review_effect: str  # of {value}
    bars: str = ""  # where bars start, if not at zero
    by_class: str = ""  # the heading of a table that only some families have


class Family(ABC):
    """Predictions are shaped (..., rows, outputs), and `y` is encoded as `encode` gives it."""

    name: str
    labels: Sequence[Any]  # of the outputs
    method: str  # by which an estimator gives them
    words: Wording
    event: int | None = None  # the class that decisions are about
    horizon: float | None = None  # the time by which the event counts
    takes_exposure = False
    anchors: tuple[float, ...] = ()  # values that a chart's axis must reach
    power = 0.0  # of the mean, as which the loss takes the variance to grow
    is_discrete = False  # so that intervals hold more than their level
    leak_shares = 0.9, 0.99  # of the target: a column that explains so much is suspect, or too good
    accrues = True  # so that recent rows may only have had less time, which looks like a trend
    quality_sign: int  # 1 if more of `words.quality` is better

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    def outputs(self, model: Any, X: Any) -> np.ndarray:
        """(rows, outputs) from any fitted model of this family."""
        return np.array(getattr(model, self.method)(X), dtype=np.float64).reshape(len(X), -1)

    # Encoding

    def exposures(self, exposure: Any, n_rows: int) -> np.ndarray:
        """Each new row's exposure, checked. Without any, they are 1."""
        if exposure is None:
            return np.ones(n_rows)
        if not self.takes_exposure:
            raise ValueError(NO_EXPOSURE)
        return encode_sizes("exposure", exposure, n_rows)

    @staticmethod
    @abstractmethod
    def encode(y: Any, n_rows: int) -> Target:
        """The user's y, checked, with the family that it has."""

    @abstractmethod
    def decode(self, y: np.ndarray) -> Any:
        """`y` as the user gave it."""

    @abstractmethod
    def for_scikit_learn(self, y: np.ndarray) -> np.ndarray:
        """`decode`, unless scikit-learn would refuse such values."""

    @abstractmethod
    def shaped(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions as an estimator returns them."""

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes that folds should spread evenly."""

    @abstractmethod
    def indispensable(self, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """The rows that a fit cannot do without, should their fold be held out."""

    # Link and loss

    @abstractmethod
    def baseline(self, target: Target) -> np.ndarray:
        """(outputs,): the prediction without any column."""

    @abstractmethod
    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Each output on the scale on which effects are compared."""

    def additive(self, predictions: np.ndarray) -> np.ndarray:
        """Each output as Shapley contributions add up to it."""
        return predictions

    @abstractmethod
    def row_loss(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def held_out_loss(self, predictions: np.ndarray, truth: Target) -> float:
        """`row_loss` summed up for a reader."""

    @abstractmethod
    def score_loss(self, scores: np.ndarray, truth: Target) -> float:
        """The mean `row_loss` of a model's raw scores."""

    @abstractmethod
    def doubt(self, model: Any, X: Any) -> np.ndarray:
        """The `row_loss` that a model expects of each row; NaN if it cannot say."""

    @abstractmethod
    def information_gain(self, draws: np.ndarray) -> np.ndarray:
        """(rows,): the expected fall in `row_loss` from learning which of the draws is right."""

    @abstractmethod
    def score_change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The scores that `from_scores` turns into `after`, given `before` as the baseline."""

    def moved(self, bounds: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The bounds of a prediction that has moved, by as much on the scale of the link."""
        return self.from_scores(self.score_change(before, after), bounds)

    # Pooling members

    @abstractmethod
    def to_scores(self, predictions: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """What a stack adds up: 0 for a prediction of `baseline`."""

    @abstractmethod
    def from_scores(self, scores: np.ndarray, baseline: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def stacking(
        self, held_out: np.ndarray, truth: Target, baseline: np.ndarray, prior: np.ndarray
    ) -> Stacking:
        """`held_out` has each member's predictions, and `prior` their weights before any row."""

    @abstractmethod
    def perturbed(self, draws: np.ndarray, own: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
        """Members' predictions, each moved as a draw in `own` differs from its mean."""

    @abstractmethod
    def recentred(self, draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The draws, moved on the scale of the link so that they average to `mean`."""

    # Decisions

    @abstractmethod
    def output_named(self, label: Any) -> int: ...

    def watching(self, event: int | None) -> "Family":
        """The family whose decisions and report are about this class."""
        return self

    @property
    def decided(self) -> "Family":
        """The family of `as_decided`."""
        return self

    def as_decided(self, predictions: np.ndarray) -> np.ndarray:
        """The outputs that a decision tells apart."""
        return predictions

    @abstractmethod
    def check_decisions(self, target: str, given: Collection[str]) -> None:
        """Refuses those of event, costs, prevalence and limit that mean nothing here."""

    @abstractmethod
    def columns(self, mean: np.ndarray, lower: Any, upper: Any) -> dict[str, Any]:
        """A table of predictions. A model without intervals gives None for both bounds."""

    def interval(self, mean: np.ndarray, lower: Any, upper: Any) -> tuple[Any, Any]:
        """The bounds to show and to decide by."""
        return lower, upper

    def usual_width(self, lower: np.ndarray, upper: np.ndarray) -> float | None:
        return None

    @abstractmethod
    def needs_review(
        self, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray, usual_width: float | None
    ) -> np.ndarray | None: ...

    # Metrics

    @property
    @abstractmethod
    def watched(self) -> list[int]:
        """The outputs that the report is about."""

    def focus(self, predictions: np.ndarray) -> np.ndarray:
        """For each row, the greatest of the `watched` outputs."""
        return np.array(self.watched)[predictions[:, self.watched].argmax(axis=1)]

    @abstractmethod
    def observed(self, y: np.ndarray, output: np.ndarray | int) -> np.ndarray:
        """What an output predicts the mean of."""

    def claims(self, predictions: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What happened and what was predicted, in each row's `focus`."""
        outputs = self.focus(predictions)
        return self.observed(y, outputs), predictions[np.arange(len(y)), outputs]

    def is_followed(self, target: Target) -> bool:
        """Whether these rows were watched for long enough to judge predictions by."""
        return True

    def as_observed(self, target: Target) -> Target:
        """The target as predictions are judged by it, with a weight of 0 where it is not known."""
        return target

    def decided_y(self, y: np.ndarray) -> np.ndarray:
        """`y` in the family `decided`."""
        return y

    @abstractmethod
    def review_outcome(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How each prediction turned out, for judging a triage."""

    def sampling_weights(self, y: np.ndarray) -> np.ndarray:
        """For a sample that estimates the mean loss well."""
        return np.ones(len(y))

    def counts(self, y: np.ndarray) -> list[tuple[str, int]]:
        """Each class with its rows."""
        return []

    @abstractmethod
    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        """Those of `words.metrics`, each a value, a lower and an upper bound."""

    def covered(self, y: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray | None:
        """Whether each interval held, if intervals are of something that is observed."""
        return None

    def calibration_p_value(self, actual: np.ndarray, predicted: np.ndarray, n_bins: int) -> float:
        return np.nan

    # The report's wording. `own` and `plain` are the metrics of the model and of the baseline.

    def origin(self, y: np.ndarray) -> float:
        """Where a chart's bars start."""
        return 0.0

    @abstractmethod
    def reach(self, values: np.ndarray) -> Any:
        """How far bars that show these `values` in several charts should all reach."""

    @abstractmethod
    def tick(self, value: float) -> str: ...

    @abstractmethod
    def text(self, value: float, plain: Any) -> str:
        """A prediction, or a mean of what is predicted."""

    @abstractmethod
    def gap_text(self, gap: float, plain: Any) -> str:
        """A difference between two of those."""

    @abstractmethod
    def bias_unit(self, actual: float, plain: Any) -> float:
        """The size against which a bias counts as large or small."""

    def is_flat(self, change: float) -> bool:
        """Whether a line that changes so little looks flat in a chart."""
        return False

    def outcome_text(self, output: int) -> str:
        """An output's name in a sentence."""
        return quoted(self.labels[output])

    def clause(self, target: str, output: int) -> str:
        """Such as "Status is bad"."""
        return ""

    @abstractmethod
    def effect(self, contribution: float, output: int) -> str:
        """What a contribution to an `additive` output does, after "raises" or "lowers"."""

    @abstractmethod
    def facts(
        self, target: str, baseline: np.ndarray, own: Any, plain: Any
    ) -> list[tuple[str, str]]:
        """The figures under the report's title, each after its caption."""

    @abstractmethod
    def quality(self, target: str, own: Any, plain: Any) -> str:
        """How good the model is, in two sentences."""
