"""All that the report needs from the fitted models, as it passes between jobs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

STACK, AVERAGE, LINEAR = "stack", "average", "linear"


@dataclass(frozen=True)
class Explained:
    """Arrays have one entry for each row of the file, and NaN where no model scored it."""

    models: dict[str, np.ndarray]  # (rows, outputs), the stack first and the average last
    lower: np.ndarray
    upper: np.ndarray
    uncertainty: np.ndarray  # (rows, 3): total, aleatoric, epistemic
    outputs: np.ndarray  # the output that a row's reasons speak of
    reasons: np.ndarray  # (rows, reasons): positions among the predictors, or -1
    typical: np.ndarray  # the same shape: a row that holds the column's typical value
    otherwise: np.ndarray  # the same shape: the output with that value
    summaries: dict[str, Any]

    @property
    def mean(self) -> np.ndarray:
        return self.models[STACK]

    def write(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        arrays = dict(vars(self), models=np.array(list(self.models.values())))
        notes = {"models": list(self.models), "summaries": arrays.pop("summaries")}
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        (folder / "notes.json").write_text(json.dumps(notes), encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        notes = json.loads(Path(folder, "notes.json").read_text(encoding="utf-8"))
        arrays = {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}
        models = dict(zip(notes["models"], arrays.pop("models"), strict=True))
        return cls(models, **arrays, summaries=notes["summaries"])


class WorkList(NamedTuple):
    """`row` counts the table's rows from 0."""

    cells: pd.DataFrame  # row, column, value; the most valuable first
    rows: pd.DataFrame  # row, share (of its uncertainty that gaps cause)

    def write(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in self._asdict().items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        return cls(*(pd.read_parquet(Path(folder, f"{name}.parquet")) for name in cls._fields))
