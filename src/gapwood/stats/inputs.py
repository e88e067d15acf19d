"""Outcomes and predictions as checked arrays, row for row."""

from typing import Any

import numpy as np
import pandas as pd

# Loose enough for probabilities that were saved with four decimals.
_SUM_TOLERANCE = 1e-3
_ROUNDING = 1e-6


def check_same_rows(**named: Any) -> None:
    """Refuses inputs of unequal length, and pandas inputs whose indexes disagree."""
    for name, values in named.items():
        if not hasattr(values, "__len__") or np.isscalar(values) or len(values) == 0:
            raise ValueError(f"{name} must hold one entry for each row, and at least one.")
    lengths = {name: len(values) for name, values in named.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The inputs must have the same number of rows, but have {lengths}.")
    # Matching by index or by position could each be what was meant, and the wrong one is silent.
    indexed = [(n, v.index) for n, v in named.items() if isinstance(v, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise ValueError(
                f"{indexed[0][0]} and {name} have different indexes. Match their rows with "
                ".reindex(), or pass .to_numpy() if they are already in the same order."
            )


def as_numbers(name: str, values: Any) -> np.ndarray:
    """A float vector without gaps."""
    return _vector(name, _floats(name, values))


def as_labels(name: str, values: Any) -> np.ndarray:
    """A vector of labels of any type, without gaps."""
    labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    return _vector(name, _complete(name, labels))


def as_outcomes(name: str, values: Any) -> np.ndarray:
    """A boolean vector from 0 and 1, or False and True."""
    labels = as_labels(name, values)
    positive = labels == 1
    if not (positive | (labels == 0)).all():
        raise ValueError(
            f"{name} must hold 0 and 1 or booleans, not {pd.unique(labels)[:5].tolist()}. "
            f"Say which class is the positive one, as in {name} == 'bad'."
        )
    return positive


def as_scores(name: str, values: Any) -> np.ndarray:
    """The positive class's scores: a vector, or the second of `predict_proba`'s two columns."""
    scores = _floats(name, values)
    return scores[:, 1] if scores.shape[1:] == (2,) else _vector(name, scores)


def as_risks(name: str, values: Any) -> np.ndarray:
    """As `as_scores`, for probabilities."""
    return _within_unit(name, as_scores(name, values))


def as_probabilities(name: str, values: Any) -> np.ndarray:
    """A (rows, classes) matrix. A vector holds the probability of the second of two classes."""
    shares = _within_unit(name, _floats(name, values))
    if shares.ndim == 1:
        return np.column_stack([1 - shares, shares])
    if shares.ndim != 2 or (abs(shares.sum(axis=1) - 1) > _SUM_TOLERANCE).any():
        raise ValueError(f"{name} must have one column for each class, and rows that sum to 1.")
    return shares


def _floats(name: str, values: Any) -> np.ndarray:
    cells = _complete(name, np.asarray(values))
    try:
        return cells.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def _complete(name: str, cells: np.ndarray) -> np.ndarray:
    if gaps := int(np.sum(pd.isna(cells))):
        raise ValueError(f"{name} has {gaps:,} missing value(s); every row needs one.")
    return cells


def _vector(name: str, cells: np.ndarray) -> np.ndarray:
    if cells.ndim != 1 and cells.shape[1:] != (1,):
        raise ValueError(f"{name} must hold one value a row, not the shape {cells.shape}.")
    return cells.ravel()


def _within_unit(name: str, shares: np.ndarray) -> np.ndarray:
    if shares.min() < -_ROUNDING or shares.max() > 1 + _ROUNDING:
        raise ValueError(
            f"{name} must hold probabilities from 0 to 1, "
            f"but runs from {shares.min():g} to {shares.max():g}."
        )
    return np.clip(shares, 0, 1)
