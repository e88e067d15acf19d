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
        self.schema_ = Schema.learn(frame)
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
