"""Finding rows in tables of results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd


def grouped(table: pd.DataFrame, *keys: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each group in the order of its first row, with its keys by name."""
    for values, group in table.groupby(list(keys), sort=False):
        yield dict(zip(keys, values, strict=True)), group


def select(table: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    return table[(table[list(equal)] == pd.Series(equal)).all(axis=1)]


def pick(table: pd.DataFrame, name: str, **equal: Any) -> tuple[float, float, float]:
    """The figure `name`, with its bounds if it has any, in the first row that matches."""
    row = select(table, **equal).iloc[0] if equal else table.iloc[0]
    return row[name], row.get(f"{name}_lower", np.nan), row.get(f"{name}_upper", np.nan)
