"""What the members share that tune themselves on inner folds: boosting and the linear model."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.core.target import encode_amounts, encode_labels, standardise
from gapwood.ensemble.folds import held_out_rows
from gapwood.parallel import Progress, seed_sequence


class Tuned(TableEstimator, ABC):
    """A model of scores, shaped (rows, outputs): log probabilities, or standardised amounts."""

    def __init__(self, *, random_state: Any = None, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        frame, target = self._start(X, y)
        fold_seed, seed = seed_sequence(self.random_state).spawn(2)
        folds = held_out_rows(frame, target, groups, "auto", fold_seed)
        self._tune(frame, target, folds, seed, Progress())
        return self

    def fit_on_folds(
        self, X: Any, y: Any, folds: list[np.ndarray], progress: Progress
    ) -> np.ndarray:
        """Fit, and return what it predicted for the rows of `folds` while they were held out."""
        frame, target = self._start(X, y)
        seed = seed_sequence(self.random_state)
        return self._outputs(self._tune(frame, target, folds, seed, progress))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "feature_importances_")

    def _start(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        self.__dict__.pop("feature_importances_", None)
        frame = self._learn_schema(X)
        return frame, self._learn_target(y, len(frame))

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._outputs(self._scores(X))

    @abstractmethod
    def _learn_target(self, y: Any, n_rows: int) -> np.ndarray: ...

    @abstractmethod
    def _outputs(self, scores: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _scores(self, X: Any) -> np.ndarray: ...

    @abstractmethod
    def _tune(
        self,
        frame: pd.DataFrame,
        target: np.ndarray,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        """Fit, set `feature_importances_` last, and return the held-out scores."""


class TunedClassifier(ClassifierMixin, Tuned):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _learn_target(self, y: Any, n_rows: int) -> np.ndarray:
        self.classes_, labels = encode_labels(y, n_rows)
        return labels

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores, axis=1)


class TunedRegressor(RegressorMixin, Tuned):
    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0]

    def _learn_target(self, y: Any, n_rows: int) -> np.ndarray:
        target, self.centre_, self.spread_ = standardise(encode_amounts(y, n_rows))
        return target

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        return self.centre_ + self.spread_ * scores


def n_outputs(target: np.ndarray) -> int:
    return 1 if target.dtype.kind == "f" else int(target.max()) + 1


def mean_loss(scores: np.ndarray, target: np.ndarray) -> float:
    """The log loss of class codes, or the squared error of amounts."""
    if scores.shape[1] == 1:
        return float(np.square(scores[:, 0] - target).mean())
    return float(-log_softmax(scores, axis=1)[np.arange(len(target)), target].mean())


def with_first_class(margins: np.ndarray, width: int) -> np.ndarray:
    """Scores for each class, also from a library that gives two classes just their log odds."""
    margins = margins.reshape(len(margins), -1).astype(np.float64)
    return np.pad(margins, ((0, 0), (width - margins.shape[1], 0)))
