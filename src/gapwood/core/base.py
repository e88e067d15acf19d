"""What every estimator does with X before its own work starts."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from gapwood.core.outcomes import Classes, Continuous, Family
from gapwood.core.outcomes.numbers import BY_SETTING, setting_for
from gapwood.core.target import Target, encode_sizes, per_row, relative_weights
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema
from gapwood.table.typical import typical_values


class TableEstimator(BaseEstimator):
    """A scikit-learn estimator that takes tables with gaps, text and categories."""

    if TYPE_CHECKING:  # of those that predict

        @property
        def family_(self) -> Family: ...

        def _learn_target(self, y: Any, n_rows: int, groups: Any = None) -> Target: ...

    def _learn(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, exposure: Any = None
    ) -> tuple[pd.DataFrame, Target]:
        """The table and its target, without the rows of weight 0, which then teach nothing."""
        weights = None
        if sample_weight is not None:
            X = as_frame(X)
            weights = encode_sizes("sample_weight", sample_weight, len(X), may_be_zero=True)
            if not (kept := weights > 0).all():
                exposure = np.full(len(X), exposure) if np.isscalar(exposure) else exposure
                y, groups, exposure = (
                    own if own is None else _rows_of(name, own, kept)
                    for name, own in (("y", y), ("groups", groups), ("exposure", exposure))
                )
                X = X[kept]
            weights = relative_weights(weights[kept])
        frame = self._learn_schema(X, weights)
        target = replace(self._learn_target(y, len(frame), groups), weights=weights)
        if exposure is not None:
            target = replace(target, exposure=encode_sizes("exposure", exposure, len(frame)))
        return frame, self._with_family(target)

    def _with_family(self, target: Target) -> Target:
        """For a model that chooses among families."""
        return target

    def _learn_schema(self, X: Any, weights: Any = None) -> pd.DataFrame:
        frame = as_frame(X)
        # An imputer must be able to name every level; a prediction needs only those that recur.
        self.schema_ = Schema.learn(frame, keep_rare=not hasattr(self, "predict"))
        if hasattr(self, "predict"):
            self.typical_ = typical_values(self.schema_, frame, weights)
        self.n_features_in_ = frame.shape[1]
        if all(isinstance(name, str) for name in frame.columns):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return frame

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def _rows_of(name: str, values: Any, kept: np.ndarray) -> Any:
    is_table = isinstance(values, pd.DataFrame | np.ndarray) and len(values) == len(kept)
    return values[kept] if is_table else per_row(name, values, len(kept))[kept]


class TableClassifier(ClassifierMixin, TableEstimator):
    classes_: np.ndarray

    @property
    def family_(self) -> Family:
        """The outcome family: two classes, or many."""
        return Classes.of(self.classes_)

    def _learn_target(self, y: Any, n_rows: int, groups: Any = None) -> Target:
        target = Classes.encode(y, n_rows).grouped(groups)
        self.classes_ = np.asarray(target.family.labels)
        return target

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, also for labels that scikit-learn's metrics refuse, such as intervals.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        y : array-like of shape (rows,)
            The true labels.
        sample_weight : array-like of shape (rows,), default=None
            Each row's weight in the mean.

        Returns
        -------
        float
            The share of rows whose likeliest label is right.
        """
        predicted = pd.Series(self.predict(X))
        truth = per_row("y", y, len(predicted))
        right = predicted.to_numpy(object) == truth.to_numpy(object, na_value=None)
        return float(np.average(right, weights=sample_weight))


class TableRegressor(RegressorMixin, TableEstimator):
    @property
    def family_(self) -> Continuous:
        """The outcome family: continuous, count or non-negative."""
        return BY_SETTING[getattr(self, "_family_setting", "normal")]()

    def _with_family(self, target: Target) -> Target:
        if hasattr(self, "family"):
            self._family_setting = setting_for(target.y, self.family, target.exposure is not None)
        return replace(target, family=self.family_)

    def _learn_target(self, y: Any, n_rows: int, groups: Any = None) -> Target:
        return Continuous.encode(y, n_rows).grouped(groups)
