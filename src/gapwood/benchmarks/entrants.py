"""What the leaderboard asks of a model, and how its answers on each fold are kept."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.clock import cpu_seconds
from gapwood.pipeline.crossfit import assign_folds
from gapwood.pipeline.seeds import derive_seed

LEVEL = 0.9
_WARM_UP_ROWS = 60


class Split(NamedTuple):
    """`y` holds amounts as floats, or every class code from 0."""

    X: pd.DataFrame
    y: np.ndarray
    new: pd.DataFrame
    seed: int

    @property
    def has_amounts(self) -> bool:
        return self.y.dtype.kind == "f"


Entrant = Callable[[Split], tuple[float, np.ndarray] | None]
"""Gives its CPU seconds, and each new row's probabilities or its (mean, lower, upper).

None means that it is not installed, or not made for this kind of target.
"""


def timed(answer: Callable[[Split], np.ndarray]) -> Entrant:
    return lambda split: cpu_seconds(partial(answer, split))


def answers(model: Any, split: Split) -> np.ndarray:
    """Those of a fitted scikit-learn model. One that gives no interval gets none."""
    if not split.has_amounts:
        return model.predict_proba(split.new)
    if hasattr(model, "predict_summary"):
        return np.column_stack(model.predict_summary(split.new, LEVEL)[:3])
    return np.pad(model.predict(split.new)[:, None], ((0, 0), (0, 2)), constant_values=np.nan)


def compete(
    data: Dataset, entrants: Mapping[str, Entrant], n_folds: int, seed: int
) -> pd.DataFrame:
    """Each row's held-out answers from each entrant, in the columns "0", "1" and so on.

    `cpu_seconds` is the time to fit and predict the row's fold, once the entrant's code is loaded.
    """
    if not data.has_amounts:
        data = data._replace(y=np.unique(data.y, return_inverse=True)[1])
    folds, parts = assign_folds(data, n_folds, seed), []
    splits = [_split(data, folds, fold, seed) for fold in range(n_folds)]
    for name, entrant in entrants.items():
        if entrant(_warm_up(splits[0])) is None:
            continue
        for fold, split in enumerate(splits):
            result, rows = entrant(split), np.flatnonzero(folds == fold)
            assert result is not None
            part = pd.DataFrame(result[1]).rename(columns=str)
            parts.append(part.assign(model=name, row=rows, y=data.y[rows], cpu_seconds=result[0]))
    return pd.concat(parts, ignore_index=True).assign(data=data.label)


def _warm_up(split: Split) -> Split:
    few = np.argsort(split.y, kind="stable")[:: max(len(split.y) // _WARM_UP_ROWS, 1)]
    y = split.y[few] if split.has_amounts else np.arange(len(few)) * 2 // len(few)
    return Split(split.X.iloc[few, :30], y, split.new.iloc[:5, :30], 0)


def _split(data: Dataset, folds: np.ndarray, fold: int, seed: int) -> Split:
    train, state = folds != fold, derive_seed(seed, fold) >> 1  # R's seeds are signed
    return Split(data.X[train], data.y[train], data.X[~train], state)
