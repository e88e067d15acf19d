"""A fit read back, speaking of all the study's classes even if its rows lacked a rare one."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.predictions import Predicted
from gapwood.analysis.prepared import IMPUTER, MODEL, Prepared, part_name
from gapwood.storage.files import load

Fits = Sequence[str | Path]
"""The folders that `fit_parts` filled."""


class Fitted:
    def __init__(self, data: Prepared, fits: Fits, part: int) -> None:
        places = (Path(folder, part_name(part)) for folder in fits)
        self._folder, self._classes = next(filter(Path.is_dir, places)), data.design.classes
        self.model = load(self._folder / MODEL)
        self.average = data.average(part)

    @cached_property
    def imputer(self) -> Any:
        return load(self._folder / IMPUTER)

    @property
    def fillable(self) -> list[str]:
        """The columns that the imputer knows: of a wide table, those that the model uses most."""
        return [column.name for column in self.imputer.schema_.columns if not column.empty]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """(rows, outputs)."""
        return self._outputs(self.model, X)

    def screen(self, X: pd.DataFrame) -> np.ndarray:
        """A quick likeness of `predict`."""
        return self._outputs(self.model.members_["boosting"], X)

    def in_full(self, X: pd.DataFrame, level: float) -> tuple[Predicted, dict[str, np.ndarray]]:
        """The stack's figures and each member's own, shaped (rows, outputs)."""
        summary, members = self.model.predict_with_members(X, level)
        mean, lower, upper = map(self._widened, summary[:3])
        predicted = Predicted(mean, lower, upper, summary.uncertainty.to_numpy())
        return predicted, {name: self._widened(own) for name, own in members.items()}

    def _outputs(self, model: Any, X: pd.DataFrame) -> np.ndarray:
        return self._widened(model.predict(X) if self._classes is None else model.predict_proba(X))

    def _widened(self, values: np.ndarray) -> np.ndarray:
        if self._classes is None:
            return values.reshape(-1, 1)
        known = [self._classes.index(label) for label in self.model.classes_]
        # A class that training never showed gets the share of half a row, as in `average`.
        wide = np.tile(self.average, (len(values), 1))
        wide[:, known] = values * (1 - np.delete(self.average, known).sum())
        return wide
