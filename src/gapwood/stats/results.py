"""What the statistics return."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A figure and its confidence interval.

    Attributes
    ----------
    value : float
        The point estimate.
    lower, upper : float
        The bounds of its confidence interval.

    Examples
    --------
    >>> from gapwood.stats.means import mean_interval
    >>> value, lower, upper = mean_interval([1, 2, 3])
    >>> lower < value < upper
    True
    """

    value: float
    lower: float
    upper: float


class Comparison(NamedTuple):
    """The difference between two models on the same rows, with a two-sided test of zero.

    Attributes
    ----------
    difference : float
        The first model's figure minus the second's.
    lower, upper : float
        The bounds of its confidence interval.
    statistic, p_value : float
        The test's statistic and p-value.

    Examples
    --------
    >>> from gapwood.stats.means import paired_test
    >>> paired_test([2, 4, 6], [1, 2, 3]).difference
    2.0
    """

    difference: float
    lower: float
    upper: float
    statistic: float
    p_value: float
