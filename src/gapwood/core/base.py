"""What every estimator does with X before its own work starts."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema


class TableEstimator(BaseEstimator):
    """A scikit-learn estimator that takes tables with gaps, text and categories."""

    def _learn_schema(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X)
        # An imputer must be able to name every level; a prediction needs only those that recur.
        self.schema_ = Schema.learn(frame, keep_rare=not hasattr(self, "predict"))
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


def outputs(model: Any, X: pd.DataFrame) -> np.ndarray:
    """Any model's (rows, outputs): class probabilities, or one column of amounts."""
    predicted = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    return np.array(predicted, dtype=np.float64).reshape(len(X), -1)
