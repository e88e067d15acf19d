"""Intervals and paired tests for means over rows, and Holm's correction for a family of tests."""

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
    """The mean with Student's t interval, whose bounds are NaN for a single value."""
    check_same_rows(values=values)
    values = _finite("values", values)
    return Estimate(*t_test(values.mean(), _variance_of_mean(values), level, len(values) - 1)[:3])


def paired_test(first: Any, second: Any, level: float = 0.95) -> Comparison:
    """The paired t test of two figures measured on the same rows. Equal figures give p = 1."""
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
    """Holm's adjusted p-values, in the order given. A NaN stays NaN and counts as no test."""
    adjusted = np.array(p_values, dtype=np.float64)
    if ((adjusted < 0) | (adjusted > 1)).any():
        raise ValueError("p_values must lie from 0 to 1.")
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    stepped = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(stepped).clip(max=1)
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
