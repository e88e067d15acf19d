"""A user's table with all that was decided about it before any model was fitted."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

UNLABELLED, EARLIEST, UNDATED = -1, -2, -3
"""The folds of rows that no fold tests. The last two arise only with folds by time."""

MODEL, IMPUTER = "model.gapwood", "imputer.gapwood"


@dataclass(frozen=True)
class Design:
    title: str
    target: str
    task: str  # binary, multiclass or regression
    task_reason: str
    classes: list[Any] | None
    predictors: list[str]
    identifiers: list[str]  # copied into the predictions
    set_aside: dict[str, dict[str, str]]  # each column's kind and reason
    suspects: dict[str, str]  # columns that may leak the target, but were kept
    group: str | None
    time: str | None
    keeps_units_apart: bool  # always, but for folds by time without a group that the user named
    n_copies: int  # labelled rows that repeat an earlier one
    reading: dict[str, Any]


@dataclass(frozen=True)
class Prepared:
    """`frame` is the whole file. `rows` has, for each of its rows:

    file_row: its number in the file. y: its class code or amount. fold: the fold that tests it.
    unit: shared by copies and by a group's rows. cluster: shared by rows that intervals must not
    take for independent, which are units or stretches of time.
    """

    frame: pd.DataFrame
    rows: pd.DataFrame
    design: Design

    @cached_property
    def X(self) -> pd.DataFrame:
        return self.frame[self.design.predictors]

    @cached_property
    def finite(self) -> pd.DataFrame:
        """X for the imputer, which takes no infinity: each is its column's nearest finite value."""
        tamed = {}
        for name, cells in self.X.select_dtypes(float).items():
            if (infinite := np.isinf(cells)).any():
                rest = cells[~infinite].dropna()
                tamed[name] = cells.clip(*((rest.min(), rest.max()) if len(rest) else (-1, 1)))
        frame = self.X.copy(deep=False)
        for name, cells in tamed.items():
            frame[name] = cells
        return frame

    @property
    def y(self) -> np.ndarray:
        return self.rows["y"].to_numpy()

    @property
    def folds(self) -> np.ndarray:
        return self.rows["fold"].to_numpy()

    @property
    def units(self) -> np.ndarray:
        return self.rows["unit"].to_numpy()

    @property
    def clusters(self) -> np.ndarray:
        return self.rows["cluster"].to_numpy()

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.folds != UNLABELLED)

    @property
    def tested(self) -> np.ndarray:
        return np.flatnonzero(self.folds >= 0)

    @property
    def parts(self) -> list[int]:
        """The fits: one for each fold, and last the saved model, which scores unlabelled rows."""
        return [*range(self.folds.max() + 1), UNLABELLED]

    def scored_by(self, part: int) -> np.ndarray:
        return np.flatnonzero(self.folds == part)

    def trained_on(self, part: int) -> np.ndarray:
        folds = self.folds
        if part == UNLABELLED:
            return self.labelled
        if self.design.time is None:
            return np.flatnonzero((folds >= 0) & (folds != part))
        earlier = (folds == EARLIEST) | ((folds >= 0) & (folds < part))
        if self.design.keeps_units_apart:
            earlier &= ~np.isin(self.units, self.units[folds == part])
        return np.flatnonzero(earlier)

    def average(self, part: int) -> np.ndarray:
        """What a fit would predict without any column: the mean, or the share of each class."""
        y = self.y[self.trained_on(part)]
        if self.design.classes is None:
            return np.array([y.mean()])
        counts = np.maximum(np.bincount(y, minlength=len(self.design.classes)), 0.5)
        return counts / counts.sum()

    def one_of_each_unit(self, rows: np.ndarray) -> np.ndarray:
        """Some of `rows`, for a test that needs independent ones."""
        return rows[np.sort(np.unique(self.units[rows], return_index=True)[1])]

    def write(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self.frame.to_parquet(folder / "table.parquet", index=False)
        self.rows.to_parquet(folder / "rows.parquet", index=False)
        (folder / "design.json").write_text(json.dumps(asdict(self.design)), encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        frame, rows = (pd.read_parquet(Path(folder, f"{n}.parquet")) for n in ("table", "rows"))
        design = json.loads(Path(folder, "design.json").read_text(encoding="utf-8"))
        return cls(frame, rows, Design(**design))


def some_of(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `most` of them, in order."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def part_name(part: int) -> str:
    return "final" if part == UNLABELLED else f"fold{part + 1}"
