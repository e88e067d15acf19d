"""Wide tables in which only x1 to x5 matter: paper 2's regression, and our classifications."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_count, check_flag

N_TRUE_COLUMNS = 5


def sparse_regression(
    n_rows: int = 200, n_columns: int = 1000, standardised: bool = False, random_state: Any = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate the wide regression of paper 2's equation (30).

    y = 10 sin(x1 x2) + 20 (x3 - ½)² + 10 |x4 - ½| + 5 (x5 - ½)³ + N(0, 1), whose sd is 3.1.

    Parameters
    ----------
    n_rows : int, default=200
        The number of rows.
    n_columns : int, default=1000
        At least 5. All are U(0, 1), and only the first five matter.
    standardised : bool, default=False
        Whether to move the columns to mean 0 and variance 1 before y is made. That gives y an sd of
        32, the scale of the paper's errors.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.

    Returns
    -------
    X : DataFrame
        The columns x1, x2, ...
    y : ndarray of shape (rows,)
        The continuous target.

    References
    ----------
    .. [1] "Bayesian Random Forest with Multiple Imputation by Chain Equations for High-Dimensional
       Missing Data: A Simulation Study" (paper 2 of the manual).

    Examples
    --------
    >>> from gapwood.datasets.sparse import sparse_regression
    >>> X, y = sparse_regression(50, 10, random_state=0)
    >>> X.shape, y.shape
    ((50, 10), (50,))
    """
    x, rng = _uniforms(n_rows, n_columns, random_state)
    if check_flag("standardised", standardised):
        x = (x - 0.5) * np.sqrt(12)
    x3, x4, x5 = x[:, 2:5].T - 0.5
    signal = 10 * np.sin(x[:, 0] * x[:, 1]) + 20 * x3**2 + 10 * np.abs(x4) + 5 * x5**3
    return _named(x), signal + rng.standard_normal(len(x))


def sparse_binary(
    n_rows: int = 200, n_columns: int = 1000, random_state: Any = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate a wide table with two balanced classes.

    With u = 2x - 1, the log odds of class 1 are 4 u1 + 3 u2 + 6 (|u3| - ½) + 2 u4 + 3 u1 u5. The
    design is ours: paper 2 does not describe its own.

    Parameters
    ----------
    n_rows : int, default=200
        The number of rows.
    n_columns : int, default=1000
        At least 5. All are U(0, 1), and only the first five matter.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.

    Returns
    -------
    X : DataFrame
        The columns x1, x2, ...
    y : ndarray of shape (rows,)
        The classes, 0 and 1.

    Examples
    --------
    >>> from gapwood.datasets.sparse import sparse_binary
    >>> X, y = sparse_binary(50, 10, random_state=0)
    >>> sorted(set(y.tolist()))
    [0, 1]
    """
    x, rng = _uniforms(n_rows, n_columns, random_state)
    u1, u2, u3, u4, u5 = 2 * x[:, :N_TRUE_COLUMNS].T - 1
    log_odds = 4 * u1 + 3 * u2 + 6 * (np.abs(u3) - 0.5) + 2 * u4 + 3 * u1 * u5
    return _named(x), (log_odds + rng.logistic(size=len(x)) > 0).astype(np.int64)


def sparse_multiclass(
    n_rows: int = 200, n_columns: int = 1000, random_state: Any = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate a wide table with three classes of about equal size.

    With u = 2x - 1, the classes follow the softmax of 5 u1 + 2 u4, 5 u2 + 2 u5 and 10 (|u3| - ½).
    The design is ours: paper 2 does not describe its own.

    Parameters
    ----------
    n_rows : int, default=200
        The number of rows.
    n_columns : int, default=1000
        At least 5. All are U(0, 1), and only the first five matter.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.

    Returns
    -------
    X : DataFrame
        The columns x1, x2, ...
    y : ndarray of shape (rows,)
        The classes, 0 to 2.

    Examples
    --------
    >>> from gapwood.datasets.sparse import sparse_multiclass
    >>> X, y = sparse_multiclass(50, 10, random_state=0)
    >>> sorted(set(y.tolist()))
    [0, 1, 2]
    """
    x, rng = _uniforms(n_rows, n_columns, random_state)
    u1, u2, u3, u4, u5 = 2 * x[:, :N_TRUE_COLUMNS].T - 1
    scores = np.column_stack([5 * u1 + 2 * u4, 5 * u2 + 2 * u5, 10 * (np.abs(u3) - 0.5)])
    return _named(x), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def _uniforms(
    n_rows: int, n_columns: int, random_state: Any
) -> tuple[np.ndarray, np.random.Generator]:
    shape = check_count("n_rows", n_rows, 1), check_count("n_columns", n_columns, N_TRUE_COLUMNS)
    rng = np.random.default_rng(random_state)
    return rng.random(shape), rng


def _named(x: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(x.shape[1])])
