"""Fitting inside folds, and keeping what each fit says about the rows that it has not seen."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.folds import stratified_folds

NEVER_SCORED = -1
"""The fold of rows that are always trained on."""

Maker = Callable[..., Any]
"""Makes an unfitted model from the keyword `random_state`."""


class Fit(NamedTuple):
    """A model, and the rows that were kept from it."""

    fold: int
    model: Any
    rows: np.ndarray
    X: pd.DataFrame
    y: np.ndarray

    def predictions(self) -> pd.DataFrame:
        risk = self.model.predict_proba(self.X)[:, 1]
        return pd.DataFrame({"fold": self.fold, "row": self.rows, "y": self.y, "p": risk})


class Records:
    """Tables that grow by one part for each fit."""

    def __init__(self) -> None:
        self._parts: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def add(self, name: str, part: pd.DataFrame, **keys: Any) -> None:
        """`keys` become the first columns."""
        self._parts[name].append(part.assign(**keys)[list(dict.fromkeys([*keys, *part]))])

    def __getitem__(self, name: str) -> pd.DataFrame:
        return pd.concat(self._parts[name], ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: self[name] for name in self._parts}

    def write(self, paths: Mapping[str, str]) -> None:
        for name in self._parts:
            self[name].to_parquet(paths[name], index=False)


def by_family(*, classes: Any, continuous: Any) -> dict[str, Any]:
    """A table by the name of the outcome family, in which two classes and many share an entry."""
    return {"binary": classes, "multiclass": classes, "continuous": continuous}


def assign_folds(data: Dataset, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Identical rows share one, so that no row is predicted from its copy."""
    strata = by_family(classes=data.y, continuous=np.zeros(len(data.y)))[data.family]
    return stratified_folds(strata, n_folds, data.groups, derive_seed(seed, "folds"))


def fits(
    data: Dataset, folds: np.ndarray, make: Maker, seed: int, trainable: np.ndarray | bool = True
) -> Iterator[Fit]:
    """One fit for each fold, made only when it is asked for, on the other `trainable` rows."""
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds == fold)
        train, test = data.take(np.flatnonzero(trainable & (folds != fold))), data.take(rows)
        model = make(random_state=derive_seed(seed, "fit", fold))
        grouped = {"groups": train.groups} if has_fit_parameter(model, "groups") else {}
        yield Fit(fold, model.fit(train.X, train.y, **grouped), rows, test.X, test.y)


def cross_predict(data: Dataset, folds: np.ndarray, make: Maker, seed: int) -> pd.DataFrame:
    parts = [fit.predictions() for fit in fits(data, folds, make, seed)]
    return pd.concat(parts, ignore_index=True)
