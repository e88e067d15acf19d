"""What the statistics return."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A figure and its confidence interval."""

    value: float
    lower: float
    upper: float


class Comparison(NamedTuple):
    """The first model's figure minus the second's, its interval, and a two-sided test of zero."""

    difference: float
    lower: float
    upper: float
    statistic: float
    p_value: float
