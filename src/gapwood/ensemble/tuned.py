"""What members share that tune themselves on inner folds, instead of being refitted in each."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableClassifier, TableEstimator, TableRegressor
from gapwood.core.target import Target
from gapwood.ensemble.constraints import Constraints
from gapwood.ensemble.folds import held_out_rows
from gapwood.parallel import Progress, seed_sequence
from gapwood.table.dense import DenseEncoding
from gapwood.table.frames import as_frame


class Tuned(TableEstimator, ABC):
    """A model of scores, shaped (rows, outputs): log probabilities, or values on their link."""

    def __init__(self, *, random_state: Any = None, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        return self._fit(X, y, sample_weight=sample_weight, groups=groups)

    def _fit(self, X: Any, y: Any, **per_row: Any) -> Self:
        frame, target = self._start(X, y, **per_row)
        fold_seed, seed = seed_sequence(self.random_state).spawn(2)
        folds = held_out_rows(frame, target, "auto", fold_seed)
        self._tune(frame, target, folds, seed, Progress())
        return self.finish()

    def fit_on_folds(
        self, X: Any, y: Any, folds: list[np.ndarray], progress: Progress, **per_row: Any
    ) -> np.ndarray:
        """Tune, and return what it predicted for the rows of `folds` while they were held out."""
        frame, target = self._start(X, y, **per_row)
        seed = seed_sequence(self.random_state)
        return self._outputs(self._tune(frame, target, folds, seed, progress))

    def finish(self) -> Self:
        """Does what `fit_on_folds` has put off: work that only a member with weight needs."""
        self.__dict__.pop("_last_step", lambda: None)()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "feature_importances_")

    def _start(self, X: Any, y: Any, **per_row: Any) -> tuple[pd.DataFrame, Target]:
        self.__dict__.pop("feature_importances_", None)
        return self._learn(X, y, **per_row)

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._outputs(self._scores(X))

    @abstractmethod
    def _outputs(self, scores: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _standardised_outputs(self, scores: np.ndarray) -> np.ndarray:
        """The predictions of the target that `_tune` gets."""

    @abstractmethod
    def _scores(self, X: Any) -> np.ndarray: ...

    @abstractmethod
    def _tune(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        """Fit, set `feature_importances_` last, and return the held-out scores."""


class Constrained(Tuned):
    """One that takes `monotonic_cst`, as the stacks do, and keeps to `constraints_` exactly."""

    monotonic_cst: Any

    def _start(self, X: Any, y: Any, **per_row: Any) -> tuple[pd.DataFrame, Target]:
        frame, target = super()._start(X, y, **per_row)
        own = Constraints.learn(self.monotonic_cst, self.schema_, frame, target.family)
        self.constraints_ = own
        return self._learn_schema(own.ranked(frame)) if own and own.orders else frame, target

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.constraints_ and self.constraints_.orders:
            X = as_frame(X)
            X = self.constraints_.ranked(X, self.schema_.positions(X, type(self).__name__))
        return super()._predict(X)

    @property
    def _signs(self) -> np.ndarray:
        return self.constraints_.signs if self.constraints_ else np.zeros(self.n_features_in_, int)

    def _term_signs(self, encoding: DenseEncoding) -> np.ndarray:
        """A constrained number's term has its sign. The flag of its gaps is free."""
        signs, spans = np.zeros(len(encoding.sources)), encoding.spans
        for j in np.flatnonzero(self._signs):
            if len(encoding.columns[j].knots):
                signs[spans[j].start] = self._signs[j]
        return signs


class TunedClassifier(TableClassifier, Tuned):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores, axis=1)

    _standardised_outputs = _outputs


class TunedRegressor(TableRegressor, Tuned):
    def __init__(
        self, *, family: str = "auto", random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.family = family

    def fit(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, exposure: Any = None
    ) -> Self:
        """The log of an `exposure` is an offset."""
        return self._fit(X, y, sample_weight=sample_weight, groups=groups, exposure=exposure)

    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        rate = self._predict(X)[:, 0]
        return rate * self.family_.exposures(exposure, len(rate))

    def _start(self, X: Any, y: Any, **per_row: Any) -> tuple[pd.DataFrame, Target]:
        frame, target = super()._start(X, y, **per_row)
        target, self.centre_, self.spread_ = self.family_.standardised(target)
        return frame, target

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        return self.family_.from_scores(self.spread_ * scores, np.array([self.centre_]))

    def _standardised_outputs(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores) if self.family_.power else scores
