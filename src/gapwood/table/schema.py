"""The columns that a model was trained on, and how a new table is matched to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapwood.table.columns import ISO_DATE, Column
from gapwood.table.frames import as_frame, has_names

_COPIED_CELLS = 2**22


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool

    @classmethod
    def learn(cls, X: Any, keep_rare: bool = True) -> "Schema":
        frame = as_frame(X)
        plain = _plain_numbers(frame)
        empty = frame.isna().all().to_numpy()
        columns = tuple(
            Column(name, "number", empty=bool(empty[j]))
            if plain[j]
            else Column.learn(name, frame.iloc[:, j], keep_rare)
            for j, name in enumerate(frame.columns)
        )
        return cls(columns, has_names(frame))

    @property
    def names(self) -> list[Any]:
        return [column.name for column in self.columns]

    def with_fixed_kinds(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The training table, such that no subset of its rows has dates where it has levels."""
        mixed = [
            column.name
            for j, column in enumerate(self.columns)
            if column.kind == "category"
            and any(ISO_DATE.fullmatch(str(value)) for value in frame.iloc[:, j].unique())
        ]
        return frame.astype(dict.fromkeys(mixed, "category")) if mixed else frame

    def positions(self, frame: pd.DataFrame, owner: str = "the model") -> np.ndarray:
        """Where each training column stands in `frame`: by name if both have names."""
        if frame.columns.tolist() == self.names:
            return np.arange(len(self.columns))
        names = pd.Index(self.names, tupleize_cols=False)
        found = frame.columns.to_flat_index().get_indexer(names)
        if has_names(frame) and (found >= 0).all():
            return found
        # Default labels 0, 1, 2, ... on a table that shares no name are no names at all.
        counted = frame.columns.equals(pd.RangeIndex(frame.shape[1])) and (found < 0).all()
        if has_names(frame) and self.named and not counted:
            absent = names[found < 0].tolist()
            more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
            raise ValueError(
                f"X lacks columns that {owner} was trained on: {absent[:10]}{more}. "
                "If their values are unknown, add them as empty columns."
            )
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(names)} "
                "features as input."
            )
        return np.arange(len(names))

    def aligned(self, frame: pd.DataFrame, owner: str = "the model") -> pd.DataFrame:
        """The training columns of `frame`, in their order and under their names."""
        names = pd.Index(self.names, tupleize_cols=False)
        if frame.columns.equals(names):
            return frame
        return frame.iloc[:, self.positions(frame, owner)].set_axis(names, axis="columns")

    def encode(self, X: Any, owner: str = "the model") -> np.ndarray:
        """A new (rows, columns) float matrix in column-major order; see `Column.encode`."""
        frame = as_frame(X)
        matrix = np.empty((len(frame), len(self.columns)), order="F")
        for j, values in enumerate(self.encoded_columns(frame, owner)):
            matrix[:, j] = values
        return matrix

    def encoded_columns(self, X: Any, owner: str = "the model") -> Iterator[np.ndarray]:
        """The columns of `encode` one at a time, as arrays that must not be written to."""
        frame = as_frame(X)
        plain = _plain_numbers(frame)
        # One array saves building a Series for each number, but must not copy a long table.
        is_block = plain.all() and len(set(frame.dtypes)) == 1
        block, places = None, plain.cumsum() - 1
        if is_block or frame.size <= _COPIED_CELLS:
            block = frame.to_numpy() if is_block else frame.iloc[:, plain].to_numpy(np.float64)
        for column, j in zip(self.columns, self.positions(frame, owner), strict=True):
            if plain[j] and column.kind == "number" and not column.empty:
                cells = frame.iloc[:, j].to_numpy() if block is None else block[:, places[j]]
                yield np.ascontiguousarray(cells, dtype=np.float64)
            else:
                yield column.encode(frame.iloc[:, j])


def _plain_numbers(frame: pd.DataFrame) -> np.ndarray:
    return np.array([isinstance(d, np.dtype) and d.kind in "fiu" for d in frame.dtypes])
