"""Whatever a user passes as X, as a DataFrame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

_FROM_ARRAY = "gapwood: from an array"


def as_frame(X: Any) -> pd.DataFrame:
    """X as a DataFrame, without a copy where possible. Arrays get the columns 0, 1, 2, ..."""
    if sparse.issparse(X):
        raise TypeError("Sparse input is not supported; convert it with X.toarray().")
    if isinstance(X, pd.DataFrame):
        frame = X
    elif isinstance(X, Mapping):
        is_one_record = not any(map(is_list_like, X.values()))
        frame = pd.DataFrame([dict(X)] if is_one_record else dict(X))
    elif _are_records(X):
        frame = pd.DataFrame(list(map(dict, X)))
    elif hasattr(X, "to_pandas"):
        frame = pd.DataFrame(X.to_pandas())
    else:
        frame = pd.DataFrame(_as_matrix(X), copy=False)
        frame.attrs[_FROM_ARRAY] = True
    for axis, noun in enumerate(("sample", "feature")):
        if frame.shape[axis] == 0:
            raise ValueError(
                f"X has 0 {noun}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise ValueError(f"Column names must be unique, but these repeat: {repeated}.")
    return frame


def is_labelled(X: Any) -> bool:
    """Whether X is a table with names, which a result should have too."""
    return isinstance(X, pd.DataFrame | Mapping) or _are_records(X) or hasattr(X, "to_pandas")


def has_names(frame: pd.DataFrame) -> bool:
    """Whether the user passed column labels, rather than an array."""
    return _FROM_ARRAY not in frame.attrs


def _are_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(row, Mapping) for row in X)


def _as_matrix(X: Any) -> np.ndarray:
    # NumPy would turn the numbers and gaps of a mixed list into text.
    dtype = object if isinstance(X, list | tuple) else None
    matrix = X if isinstance(X, np.ma.MaskedArray) else np.asarray(X, dtype=dtype)
    if matrix.ndim != 2:
        raise ValueError(
            f"X must be a table with rows of equal length, not an array of shape {matrix.shape}. "
            "Reshape your data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    return matrix
