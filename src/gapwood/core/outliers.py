"""Values of y so far beyond all others that they can only be errors, such as a code of 9999."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Continuous
from gapwood.core.target import encode_sizes, standardise
from gapwood.parallel import one_blas_thread
from gapwood.table.dense import DenseEncoding
from gapwood.table.frames import as_frame
from gapwood.table.schema import Schema

_TAIL = 20  # values, which show how heavy the tail is
_LEAST_JUMP, _LEAST_JUMP_FROM_TIES = np.log(3), np.log(20)
_BEYOND_CHANCE = 9.0  # a tail of that weight makes such a jump once in e^9 tables
_MOST_WILD, _MOST_SHARE = 3, 0.01  # more are a kind of row, such as total losses
_LEAST_RESIDUAL = 2.0  # standard deviations of y
_ROWS_PER_TERM, _MOST_CELLS = 5, 2**20


def wild_rows(X: Any, y: Any, exposure: Any = None) -> np.ndarray:
    """The positions of the rows whose y a stack leaves out: at most three.

    Their distance from the median, or from a linear fit, jumps far beyond what the tail of the
    other rows allows, so a heavy tail of honest costs has none. Nor is a row wild if a column
    sets it apart, as a size would that is as far beyond the others.
    """
    frame = as_frame(X)
    values, schema = Continuous.encode(y, len(frame)).y, Schema.learn(frame, keep_rare=False)
    rows = _beyond_the_tail(values)
    if exposure is not None:
        rates = values / encode_sizes("exposure", exposure, len(frame))
        rows = np.intersect1d(rows, _beyond_the_tail(rates))
    elif not len(rows):
        rows = _off_the_plane(schema, frame, standardise(values)[0])
    wild = np.isin(np.arange(len(frame)), rows)
    for column, cells in zip(schema.columns, schema.encoded_columns(frame), strict=True):
        if wild.any():
            wild &= ~_set_apart(cells, rows, column.kind == "category")
    return np.flatnonzero(wild)


def _beyond_the_tail(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values / 2 - np.median(values / 2))
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]
    logs = np.log(distances[order])
    most = min(_MOST_WILD, int(np.ceil(_MOST_SHARE * len(values))), len(order) - _TAIL - 1)
    for count in range(most, 0, -1):
        tail = logs[count : count + _TAIL + 1]
        least = _LEAST_JUMP if len(np.unique(tail)) > _TAIL / 4 else _LEAST_JUMP_FROM_TIES
        weight = np.mean(tail[:-1] - tail[-1])  # Hill's estimate
        if logs[count - 1] - tail[0] > max(least, _BEYOND_CHANCE * weight):
            return np.sort(order[:count])
    return np.empty(0, np.intp)


def _off_the_plane(schema: Schema, frame: pd.DataFrame, standardised: np.ndarray) -> np.ndarray:
    """In a long table such a row has too little pull to matter, and a wide one cannot show it."""
    if frame.size <= _MOST_CELLS and _ROWS_PER_TERM * frame.shape[1] <= len(frame):
        encoding = DenseEncoding.learn(schema, frame)
        if len(encoding.sources) <= min(len(frame) / _ROWS_PER_TERM, _MOST_CELLS / len(frame)):
            terms = np.column_stack([np.ones(len(frame)), encoding.transform(frame)])
            with one_blas_thread():
                slopes = np.linalg.lstsq(terms.T @ terms, terms.T @ standardised)[0]
            residuals = standardised - terms @ slopes
            rows = _beyond_the_tail(residuals)
            return rows[np.abs(residuals[rows]) > _LEAST_RESIDUAL]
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
