"""The exclusive-or problem of paper 1, section 3.1, and its three-way form."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_count, check_share

_DUMMY_SD = 0.2
_NOISE_COLUMNS = 20


def xor(
    n_rows: int = 1000, label_noise: float = 0, gap_rate: float = 0, random_state: Any = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate the exclusive-or problem.

    x1 and x2 are U(-0.5, 0.5), an irrelevant x3 is N(0, 0.2²), and y is 1 where x1 * x2 > 0.
    Neither noise nor gaps change the values that a seed gives.

    Parameters
    ----------
    n_rows : int, default=1000
        The number of rows.
    label_noise : float, default=0
        The probability that a label is flipped.
    gap_rate : float, default=0
        The probability that a cell is then removed.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.

    Returns
    -------
    X : DataFrame
        The columns x1, x2 and x3.
    y : ndarray of shape (rows,)
        The classes, 0 and 1.

    References
    ----------
    .. [1] "Bayesian Learning Strategies for Reducing Uncertainty of Decision-Making in Case of
       Missing Values" (paper 1 of the manual).

    Examples
    --------
    >>> from gapwood.datasets.xor import xor
    >>> X, y = xor(100, random_state=0)
    >>> print((y == (X["x1"] * X["x2"] > 0)).all())
    True
    """
    n_rows = check_count("n_rows", n_rows, 1)
    check_share("label_noise", label_noise)
    check_share("gap_rate", gap_rate)
    rng = np.random.default_rng(random_state)
    x1, x2 = rng.uniform(-0.5, 0.5, (2, n_rows))
    X = pd.DataFrame({"x1": x1, "x2": x2, "x3": rng.normal(0, _DUMMY_SD, n_rows)})
    y = (x1 * x2 > 0) ^ (rng.random(n_rows) < label_noise)
    return X.mask(rng.random(X.shape) < gap_rate), y.astype(np.int64)


def parity(n_rows: int, random_state: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
    """Columns from U(-0.5, 0.5); the label is whether x1 * x2 * x3 is positive.

    No column, and no pair of columns, says anything alone.
    """
    rng = np.random.default_rng(random_state)
    values = rng.uniform(-0.5, 0.5, (n_rows, 3 + _NOISE_COLUMNS))
    X = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(values.shape[1])])
    return X, (values[:, :3].prod(axis=1) > 0).astype(int)
