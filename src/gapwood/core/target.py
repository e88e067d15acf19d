"""The target: class labels of any type as codes from 0, or amounts."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils.validation import column_or_1d

MAX_CLASSES = 1000


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's position among them."""
    labels = _complete_target(y, n_rows)
    codes, distinct = pd.factorize(labels)
    classes = np.asarray(pd.Index(distinct.tolist(), tupleize_cols=False))
    if types.is_complex_dtype(classes):
        raise ValueError("Complex data not supported as labels.")
    if types.is_float_dtype(classes):
        if np.isinf(classes).any():
            raise ValueError("y contains infinity, which is no class label.")
        if (classes % 1).any() and not isinstance(labels.dtype, pd.CategoricalDtype):
            raise ValueError(
                "Unknown label type: continuous. y holds fractions; if they are class labels, "
                "pass them as text or as a pandas category."
            )
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes[0]}; a classifier needs two or more.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y holds {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    try:
        order = np.argsort(classes)
    except TypeError:  # numbers among text
        order = np.argsort([str(label) for label in classes], kind="stable")
    return classes[order], np.argsort(order)[codes]


def per_row(name: str, values: Any, n_rows: int) -> pd.Series:
    """One value for each row of X, matched by position."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        dtype = object if isinstance(values, list | tuple) else None
        values = column_or_1d(np.asarray(values, dtype=dtype), warn=True)
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(values)}.")
    return pd.Series(values)


def encode_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Each row's group as a number from 0. Rows without a group label form one group."""
    return pd.factorize(per_row("groups", groups, n_rows), use_na_sentinel=False)[0]


def encode_amounts(y: Any, n_rows: int) -> np.ndarray:
    """A regression's target as finite floats."""
    values = _complete_target(y, n_rows)
    if values.dtype.kind in "mMc":
        raise ValueError(f"A regressor needs real numbers in y, not {values.dtype}.")
    try:
        amounts = values.to_numpy(dtype=np.float64, copy=True)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A regressor needs numbers in y: {error}. Use a classifier?") from error
    if np.isinf(amounts).any():
        raise ValueError(f"y contains infinity, first at position {np.isinf(amounts).argmax()}.")
    return amounts


def standardise(amounts: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The amounts in standard deviations from their mean, that mean, and that deviation."""
    unit = float(np.abs(amounts).max()) or 1.0  # so that no square overflows or vanishes
    scaled = amounts / unit
    centre, spread = float(scaled.mean()), float(scaled.std())
    return (scaled - centre) / (spread or 1), centre * unit, spread * unit


def _complete_target(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    labels = per_row("y", y, n_rows)
    absent = np.flatnonzero(labels.isna())
    if len(absent):
        raise ValueError(
            f"y contains NaN: {len(absent)} of {n_rows} rows have no label, the first at position "
            f"{absent[0]}. Fit on the labelled rows, then predict the others."
        )
    return labels
