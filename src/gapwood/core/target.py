"""What a model is fitted to: y, its outcome family, and whatever else belongs to each row."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

if TYPE_CHECKING:
    from gapwood.core.outcomes.base import Family


@dataclass(frozen=True, eq=False)
class Target:
    """Every array has one entry a row."""

    family: "Family"
    y: np.ndarray  # as the family encodes it
    weights: np.ndarray | None = None  # positive; they sum to the effective number of rows
    exposure: np.ndarray | None = None  # positive; the mean of y is this times a rate
    censored: np.ndarray | None = None  # whether the event had not come by the time in y
    groups: np.ndarray | None = None  # numbered from 0

    def __len__(self) -> int:
        return len(self.y)

    @property
    def size(self) -> float:
        """How many rows of equal weight these are worth."""
        return len(self) if self.weights is None else float(self.weights.sum())

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """`values`, whose last axis is the rows, times the rows' weights."""
        return values if self.weights is None else values * self.weights

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean of one value for each row."""
        return float(np.average(values, weights=self.weights))

    def as_rates(self) -> Self:
        """y for each unit of exposure, weighted so that the loss is that of an offset."""
        if self.exposure is None:
            return self
        sizes = self.exposure ** (2 - self.family.power)
        weights = self.weighted(sizes / self.mean(sizes)) if np.ptp(sizes) else self.weights
        return replace(self, y=self.y / self.exposure, weights=weights, exposure=None)

    def take(self, rows: np.ndarray | slice) -> Self:
        arrays: dict[str, Any] = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return replace(self, **arrays)

    def grouped(self, groups: Any) -> Self:
        return self if groups is None else replace(self, groups=encode_groups(groups, len(self)))


def encode_sizes(name: str, values: Any, n_rows: int, may_be_zero: bool = False) -> np.ndarray:
    """Weights or exposures, as finite floats. One number stands for every row."""
    try:
        given = np.full(n_rows, values) if np.isscalar(values) else values
        sizes = per_row(name, given, n_rows).to_numpy(np.float64, na_value=np.nan)
    except TypeError as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from error
    if (wrong := ~np.isfinite(sizes) | ((sizes < 0) if may_be_zero else (sizes <= 0))).any():
        bound = "0 or more" if may_be_zero else "above 0"
        at = wrong.argmax()
        raise ValueError(
            f"{name} must be {bound} in every row, but is {sizes[at]:g} at position {at}."
        )
    if not sizes.any():
        raise ValueError(f"{name} is zero in every row, so there is nothing to fit.")
    return sizes


def relative_weights(weights: np.ndarray) -> np.ndarray | None:
    """Positive weights scaled to sum to Kish's effective number of rows; None if all are equal.

    Single precision removes the rounding by which scaled copies of the same weights differ.
    """
    shares = np.maximum(weights / weights.max(), 1e-30).astype(np.float32).astype(np.float64)
    return None if (shares == 1).all() else shares * (shares.sum() / np.square(shares).sum())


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


def complete_target(y: Any, n_rows: int) -> pd.Series:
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


def standardise(
    values: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, float, float]:
    """The values in standard deviations from their mean, that mean, and that deviation."""
    unit = float(np.abs(values).max()) or 1.0  # so that no square overflows or vanishes
    scaled = values / unit
    centre = float(np.average(scaled, weights=weights))
    spread = float(np.sqrt(np.average(np.square(scaled - centre), weights=weights)))
    return (scaled - centre) / (spread or 1), centre * unit, spread * unit


def even_quantiles(values: np.ndarray, weights: np.ndarray | None, most: int) -> np.ndarray:
    """At most `most` sorted values, so that a new one is as likely in each space between them."""
    count = min(len(values), most)
    levels = np.arange(1, count + 1) / (count + 1)
    if weights is not None:
        return np.quantile(values, levels, weights=weights, method="inverted_cdf")
    return np.sort(values) if count < most else np.quantile(values, levels, method="weibull")
