"""The leaderboard: its models by name, what it asks of each, and how their predictions are kept."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.leaderboard import load_recipe
from gapwood.pipeline.clock import cpu_seconds
from gapwood.pipeline.crossfit import assign_folds, by_family
from gapwood.pipeline.seeds import derive_seed

STACK, BART, FOREST, TREE = OURS = (
    "gapwood stack",
    "gapwood BART",
    "gapwood forest",
    "gapwood tree",
)
RANDOM_FOREST, HISTOGRAM, XGBOOST, STOPPED, LINEAR, STOCHTREE, DBARTS, R_BART = PEERS = (
    "scikit-learn forest",
    "histogram boosting",
    "XGBoost",
    "XGBoost, early stopping",
    "logistic or ridge",
    "stochtree",
    "dbarts",
    "R BART",
)
BASELINE = "the average"
LEVEL = 0.9
_WARM_UP_ROWS = 60


class Split(NamedTuple):
    """Classes in `y` count from 0."""

    X: pd.DataFrame
    y: np.ndarray
    new: pd.DataFrame
    seed: int


Entrant = Callable[[Split], tuple[float, np.ndarray]]
"""Gives its CPU seconds, and each new row's probabilities or its (mean, lower, upper)."""
Entrants = Mapping[str, Mapping[str, Entrant]]
"""By the outcome family, and then by name."""


def timed(predict: Callable[..., np.ndarray], *first: Any) -> Entrant:
    return lambda split: cpu_seconds(partial(predict, *first, split))


def probabilities(model: Any, split: Split, **options: Any) -> np.ndarray:
    return model.fit(split.X, split.y, **options).predict_proba(split.new)


def intervals(model: Any, split: Split) -> np.ndarray:
    return np.column_stack(model.fit(split.X, split.y).predict_summary(split.new, LEVEL)[:3])


def means(model: Any, split: Split, **options: Any) -> np.ndarray:
    """For a model that gives no interval."""
    mean = model.fit(split.X, split.y, **options).predict(split.new)
    return np.pad(mean[:, None], ((0, 0), (0, 2)), constant_values=np.nan)


def run_entrants(job: Any, entrants: Entrants) -> None:
    name = job.wildcards.table
    data = Dataset.read(job.input.data[0]) if job.input.data else load_recipe(name)
    table = compete(data, entrants, job.params.n_folds, job.params.seed)
    table.assign(table=name).to_parquet(job.output[0], index=False)


def compete(data: Dataset, entrants: Entrants, n_folds: int, seed: int) -> pd.DataFrame:
    """Each row's held-out predictions from each entrant, in the columns "0", "1" and so on.

    `cpu_seconds` is the time to fit and predict the row's fold, once the entrant's code is loaded.
    """
    codes = np.unique(data.y, return_inverse=True)[1]
    data = data._replace(y=by_family(classes=codes, continuous=data.y)[data.family])
    folds, splits, parts = assign_folds(data, n_folds, seed), [], []
    for fold in range(n_folds):
        train, state = folds != fold, derive_seed(seed, fold) >> 1  # R's seeds are signed
        splits.append(Split(data.X[train], data.y[train], data.X[~train], state))
    for name, entrant in entrants[data.family].items():
        entrant(_warm_up(splits[0], data.family))
        for fold, split in enumerate(splits):
            (seconds, predictions), rows = entrant(split), np.flatnonzero(folds == fold)
            part = pd.DataFrame(predictions).rename(columns=str)
            parts.append(part.assign(model=name, row=rows, y=data.y[rows], cpu_seconds=seconds))
    return pd.concat(parts, ignore_index=True).assign(data=data.label, family=data.family)


def _warm_up(split: Split, family: str) -> Split:
    few = np.argsort(split.y, kind="stable")[:: max(len(split.y) // _WARM_UP_ROWS, 1)]
    y = by_family(classes=np.arange(len(few)) * 2 // len(few), continuous=split.y[few])[family]
    return Split(split.X.iloc[few, :30], y, split.new.iloc[:5, :30], 0)
