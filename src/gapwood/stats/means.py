"""Intervals and paired tests for means over rows, and Holm's correction for a family of tests."""

import gc
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gapwood.settings import check_level
from gapwood.stats.inputs import as_numbers, check_same_rows
from gapwood.stats.results import Comparison, Estimate

_ROUNDING = 1e-12


def mean_interval(values: Any, level: float = 0.95) -> Estimate:
    """Estimate a mean, with Student's t interval.

    Parameters
    ----------
    values : array-like of shape (rows,)
        Finite numbers.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`. The bounds are NaN for a single value.

    Examples
    --------
    >>> from gapwood.stats.means import mean_interval
    >>> [round(v, 2) for v in mean_interval([1, 2, 3])]
    [2.0, -0.48, 4.48]
    """
    check_same_rows(values=values)
    values = _finite("values", values)
    return Estimate(*t_test(values.mean(), _variance_of_mean(values), level, len(values) - 1)[:3])


def paired_test(first: Any, second: Any, level: float = 0.95) -> Comparison:
    """Compare two figures measured on the same rows by the paired t test.

    Parameters
    ----------
    first, second : array-like of shape (rows,)
        Finite numbers. Equal figures give p = 1.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Comparison
        `difference` (first minus second), `lower`, `upper`, `statistic` and `p_value`.

    Examples
    --------
    >>> from gapwood.stats.means import paired_test
    >>> round(paired_test([2, 4, 6], [1, 2, 3]).p_value, 3)
    0.074
    """
    check_same_rows(first=first, second=second)
    first, second = _finite("first", first), _finite("second", second)
    # A t test has no scale, so it would find a steady rounding error significant.
    differences = np.where(np.isclose(first, second, rtol=_ROUNDING, atol=0), 0, first - second)
    return t_test(differences.mean(), _variance_of_mean(differences), level, len(first) - 1)


def t_test(difference: float, variance: float, level: float, df: float = math.inf) -> Comparison:
    """The test and interval of an estimate with this variance; normal unless `df` is given."""
    level, difference, error = check_level(level), float(difference), math.sqrt(variance)
    if error == 0:
        statistic = math.copysign(math.inf, difference) if difference else 0.0
    else:
        statistic = difference / error
    margin = error * float(special.stdtrit(df, (1 + level) / 2))
    p_value = 2 * float(special.stdtr(df, -abs(statistic)))
    return Comparison(difference, difference - margin, difference + margin, statistic, p_value)


def holm(p_values: Any) -> Any:
    """Adjust a family of p-values by Holm's step-down method.

    Parameters
    ----------
    p_values : array-like of shape (tests,)
        From 0 to 1. A NaN stays NaN and counts as no test.

    Returns
    -------
    ndarray or Series
        The adjusted p-values, in the order given. A Series keeps its index.

    References
    ----------
    .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian
       Journal of Statistics 6.

    Examples
    --------
    >>> from gapwood.stats.means import holm
    >>> holm([0.04, 0.01, 0.03]).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    from statsmodels.stats.multitest import multipletests

    adjusted = np.array(p_values, dtype=np.float64)
    if ((adjusted < 0) | (adjusted > 1)).any():
        raise ValueError("p_values must lie from 0 to 1.")
    if (tested := ~np.isnan(adjusted)).any():
        gc.freeze()  # statsmodels collects garbage at each call, which would scan every object
        try:
            adjusted[tested] = multipletests(adjusted[tested], method="holm")[1]
        finally:
            gc.unfreeze()
    if isinstance(p_values, pd.Series):
        return pd.Series(adjusted, index=p_values.index, name=p_values.name)
    return adjusted


def _finite(name: str, values: Any) -> np.ndarray:
    numbers = as_numbers(name, values)
    if np.isinf(numbers).any():
        raise ValueError(f"{name} holds an infinite value, so it has no mean.")
    return numbers


def _variance_of_mean(values: np.ndarray) -> float:
    return values.var(ddof=1) / len(values) if len(values) > 1 else math.nan
