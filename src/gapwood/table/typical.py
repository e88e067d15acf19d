"""The typical row, against which a model's predictions are explained. It is no row of the table."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.table.columns import Column, level_name
from gapwood.table.restore import fill_gaps, plain_value
from gapwood.table.schema import Schema
from gapwood.table.wording import value_text

_MOST_ROWS = 20_000


def typical_values(schema: Schema, frame: pd.DataFrame, weights: Any = None) -> list[Any]:
    """Each column's lower median, as it is encoded, or its commonest label.

    It is None for a column that is mostly gaps, or has no label that recurs.
    """
    if weights is not None or len(frame) > _MOST_ROWS:
        ends = np.cumsum(np.ones(len(frame)) if weights is None else weights)
        size = min(len(frame), _MOST_ROWS)
        frame = frame.iloc[ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / size)]
    values: list[Any] = []
    for j, cells in enumerate(schema.encoded_columns(frame)):
        known = cells[cells >= 0] if schema.columns[j].levels else cells[np.isfinite(cells)]
        if 2 * np.isnan(cells).sum() > len(cells) or not len(known):
            values.append(None)
        elif schema.columns[j].kind != "category":
            values.append(float(np.sort(known)[(len(known) - 1) // 2]))
        elif schema.columns[j].levels:
            commonest = np.bincount(known.astype(np.intp)).argmax()
            values.append(plain_value(frame.iat[int((cells == commonest).argmax()), j]))
        else:
            values.append(None)
    return values


def with_typical_row(frame: pd.DataFrame, schema: Schema, values: list[Any]) -> pd.DataFrame:
    """`frame`, which has the schema's columns in their order, and after it the typical row."""
    levels, last = {}, np.full(len(values), np.nan)
    for j, (column, value) in enumerate(zip(schema.columns, values, strict=True)):
        if value is not None and column.kind == "category":
            name = level_name(value)
            levels[j] = [value if level == name else level for level in column.levels]
            last[j] = column.levels.index(name)
        elif value is not None:
            last[j] = value
    # Numbers become floats, so that whole ones in these rows do not round a median.
    longer = pd.DataFrame(np.vstack([schema.encode(frame), last]), columns=frame.columns)
    others = [j for j, column in enumerate(schema.columns) if column.kind != "number"]
    for j in others:
        longer.isetitem(j, frame.iloc[:, j].reset_index(drop=True).reindex(longer.index))
    gaps = np.broadcast_to(longer.index == len(frame), longer.shape[::-1])
    filling = {j: last[[j]] for j in others if values[j] is not None}
    return next(fill_gaps(longer, schema, levels, gaps, [filling]))


def typical_text(column: Column, value: Any) -> str:
    is_time = column.kind in ("date", "duration") and value is not None
    return column.describe(value) if is_time else value_text(value)
