"""Little's (1988) test of whether cells are missing completely at random."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from gapwood.missing.diagnosis import gap_patterns
from gapwood.missing.profile import INFINITE
from gapwood.table.schema import Schema

MOST_COLUMNS = 200
_MOST_ITERATIONS, _TOLERANCE, _BATCH_CELLS = 1000, 1e-7, 2_000_000


class LittleTest(NamedTuple):
    statistic: float
    df: int
    p_value: float
    n_patterns: int
    columns: list[Any]  # those whose means were compared


def little_test(X: Any) -> LittleTest:
    """Test whether cells are missing completely at random, by Little's test.

    It asks whether rows with different patterns of gaps have different means. Every column's gaps
    define the patterns. Means are compared for the columns that vary and are numbers, dates or
    two-level categories. A large p-value does not rule out MAR or MNAR.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table, with at most 200 such columns and twice as many rows.

    Returns
    -------
    LittleTest
        The chi-square `statistic`, `df`, `p_value`, `n_patterns`, and the `columns` compared.

    References
    ----------
    .. [1] Little, R. J. A. (1988). A test of missing completely at random for multivariate data
       with missing values. Journal of the American Statistical Association 83.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import little_test
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[z > 0.5, "x"] = np.nan
    >>> test = little_test(X)
    >>> test.df, test.p_value < 0.001
    (1, True)
    """
    schema = Schema.learn(X)
    table = schema.encode(X)
    if (infinite := np.isinf(table).any(axis=0)).any():
        raise ValueError(INFINITE.format(schema.names[infinite.argmax()]))
    used = [
        j
        for j, column in enumerate(schema.columns)
        if not column.empty
        and len(column.levels) <= 2
        and np.nanmin(table[:, j]) < np.nanmax(table[:, j])
    ]
    if not 0 < len(used) <= min(MOST_COLUMNS, len(table) // 2):
        raise ValueError(
            f"Little's test needs 1 to {MOST_COLUMNS} numeric columns and twice as many rows, "
            f"not {len(used)} columns and {len(table)} rows. Test some of the columns."
        )
    table = table[~np.isnan(table[:, used]).all(axis=1)]
    values = table[:, used]
    values = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    mean, precision = _maximum_likelihood(values)

    _, pattern, counts = gap_patterns(np.isnan(table))
    sums = np.column_stack([np.bincount(pattern, cells) for cells in values.T])
    distances = sums / counts[:, None] - mean
    # Completing a vector by regression keeps the Mahalanobis length of its observed part.
    completed, _ = _complete(distances, precision)
    statistic = float(counts @ ((completed @ precision) * completed).sum(axis=1))
    df = int(np.isfinite(distances).sum()) - len(used)
    p_value = float(chdtrc(df, statistic)) if df else 1.0
    names = [schema.names[j] for j in used]
    return LittleTest(statistic if df else 0.0, df, p_value, len(counts), names)


def _maximum_likelihood(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision of a multivariate normal, by EM."""
    n, size = values.shape
    mean, covariance = np.zeros(size), np.eye(size)
    for _ in range(_MOST_ITERATIONS):
        precision = np.linalg.inv(covariance + 1e-9 * np.eye(size))
        completed, uncertainty = _complete(values - mean, precision)
        shift = completed.mean(axis=0)
        updated = (completed.T @ completed + uncertainty) / n - np.outer(shift, shift)
        change = max(np.abs(shift).max(), np.abs(updated - covariance).max())
        mean, covariance = mean + shift, updated
        if change < _TOLERANCE:
            break
    if change > 1e-3:
        warnings.warn("EM did not converge: too few rows are observed together.", stacklevel=3)
    return mean, precision


def _complete(centred: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows with their gaps' conditional means, and the sum of the conditional covariances."""
    gaps, size = np.isnan(centred), len(precision)
    completed, n_gaps = np.where(gaps, 0.0, centred), gaps.sum(axis=1)
    pulls, uncertainty = -completed @ precision, np.zeros(size * size)
    for count in np.unique(n_gaps[n_gaps > 0]):
        alike = np.flatnonzero(n_gaps == count)
        for rows in np.array_split(alike, len(alike) * count**2 // _BATCH_CELLS + 1):
            which = gaps[rows].nonzero()[1].reshape(-1, count)
            cells = which[:, :, None] * size + which[:, None, :]
            covariances = np.linalg.inv(precision.ravel()[cells])
            own = pulls[rows[:, None], which]
            completed[rows[:, None], which] = np.einsum("rab,rb->ra", covariances, own)
            uncertainty += np.bincount(cells.ravel(), covariances.ravel(), size * size)
    return completed, uncertainty.reshape(size, size)
