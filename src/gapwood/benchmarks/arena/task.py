"""One table of the arena: the rows that an entrant is given, and the error of its answer."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from gapwood.missing.ampute import ampute

NO_GAPS = "none"


class Task(NamedTuple):
    """Classes count from 0. `metric` is named as in published.csv."""

    X: pd.DataFrame
    y: np.ndarray
    new: pd.DataFrame
    new_y: np.ndarray
    metric: str

    def score(self, predictions: np.ndarray) -> dict[str, str | float]:
        """Of each class's probabilities, or of predicted values."""
        if self.metric == "roc_auc":
            error = 1 - roc_auc_score(self.new_y, predictions[:, 1])
        elif self.metric == "log_loss":
            error = log_loss(self.new_y, predictions, labels=range(predictions.shape[1]))
        else:
            error = root_mean_squared_error(self.new_y, predictions)
        return {"metric": self.metric, "error": float(error)}


def read_task(path: str | Path, gaps: str = NO_GAPS, rate: float = 0, seed: int = 0) -> Task:
    """With `gaps`, one mechanism hides that share of the cells in training and test rows alike."""
    X = pd.read_parquet(path)
    if not {"target", "test"} <= set(X):
        raise ValueError(f"{Path(path).name} needs the columns target and test.")
    target, test = X.pop("target"), X.pop("test").to_numpy(bool)
    if pd.api.types.is_numeric_dtype(target):
        y, metric = target.to_numpy(float), "rmse"
    else:
        y, classes = pd.factorize(target, sort=True)
        metric = "roc_auc" if len(classes) == 2 else "log_loss"
    if gaps != NO_GAPS:
        X = ampute(X, gaps, rate, random_state=seed)
    train = X[~test]
    for name in train.select_dtypes("category"):  # whose levels would tell of the test rows
        train[name] = train[name].cat.remove_unused_categories()
    return Task(train, y[~test], X[test], y[test], metric)
