"""Values of y so far beyond all others that they can only be errors, such as a code of 9999."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Continuous
from gapwood.core.target import encode_sizes
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema

_TAIL = 20  # values, which show how heavy the tail is
_LEAST_JUMP = np.log(3)
_BEYOND_CHANCE = 9.0  # a tail of that weight makes such a jump once in e^9 tables
_MOST_SHARE = 0.01


def wild_rows(X: Any, y: Any, exposure: Any = None) -> np.ndarray:
    """The positions of the rows whose y a stack leaves out.

    Their distance from the median jumps far beyond what the tail of the other values allows, so
    a heavy tail of honest costs has none. They are at most 1% of the rows, and no column sets them
    apart, as a size would that is as far beyond the others.
    """
    frame = as_frame(X)
    values = Continuous.encode(y, len(frame)).y
    rows = _beyond_the_tail(values)
    if exposure is not None:
        rates = values / encode_sizes("exposure", exposure, len(frame))
        rows = np.intersect1d(rows, _beyond_the_tail(rates))
    if not len(rows):
        return rows
    schema, wild = Schema.learn(frame), np.isin(np.arange(len(frame)), rows)
    for column, cells in zip(schema.columns, schema.encoded_columns(frame), strict=True):
        wild &= ~_set_apart(cells, rows, column.kind == "category")
    return np.flatnonzero(wild)


def _beyond_the_tail(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values / 2 - np.median(values / 2))
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]
    logs = np.log(distances[order])
    most = min(int(np.ceil(_MOST_SHARE * len(values))), len(order) - _TAIL - 1)
    for count in range(most, 0, -1):
        jump = logs[count - 1] - logs[count]
        if jump > _LEAST_JUMP:
            weight = np.mean(logs[count : count + _TAIL] - logs[count + _TAIL])  # Hill's estimate
            if jump > _BEYOND_CHANCE * weight:
                return np.sort(order[:count])
    return np.empty(0, np.intp)


def _set_apart(cells: np.ndarray, rows: np.ndarray, is_category: bool) -> np.ndarray:
    """Whether each cell lies far beyond the other rows' cells, or is a level of `rows` alone."""
    own, others = pd.Series(cells[rows]), pd.Series(np.delete(cells, rows)).dropna()
    apart = np.zeros(len(cells), bool)
    if is_category:  # one row with a level of its own may only be a name
        apart[rows] = own.notna() & own.duplicated(keep=False) & ~own.isin(others)
    else:
        reach = others.max() - others.min()
        apart[rows] = (own > others.max() + reach) | (own < others.min() - reach)
    return apart
