"""A labelled table with the name that every result made from it carries."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gapwood.stats.folds import copy_groups


class Dataset(NamedTuple):
    """`y` holds a continuous target as floats, or classes as integers; of two, 1 is the event.

    Identical rows share their number in `groups`.
    """

    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray
    label: str

    @property
    def family(self) -> str:
        """The name of y's outcome family."""
        # Imported late: every Snakemake job loads this module, and few need scikit-learn.
        from gapwood.core.outcomes import family_of_encoded

        return family_of_encoded(self.y).name

    @classmethod
    def of(
        cls, X: pd.DataFrame, y: np.ndarray | pd.Series, label: str, continuous: bool = False
    ) -> Self:
        target = np.asarray(y, dtype=np.float64 if continuous else np.int64)
        return cls(X.reset_index(drop=True), target, copy_groups(X, target), label)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        frame = pd.read_parquet(path)
        y, groups = frame.pop("_y").to_numpy(), frame.pop("_group").to_numpy()
        return cls(frame, y, groups, frame.attrs.pop("label"))

    def write(self, path: str | Path) -> None:
        frame = self.X.assign(_y=self.y, _group=self.groups)
        frame.attrs["label"] = self.label
        frame.to_parquet(path, index=False)

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(X=self.X.iloc[rows], y=self.y[rows], groups=self.groups[rows])
