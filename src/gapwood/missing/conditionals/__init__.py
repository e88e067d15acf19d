"""The conditional methods, one a file, and the columns that each one suits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gapwood.missing.conditionals import (
    adaptive,
    boxcox,
    discriminant,
    empirical,
    forest,
    local,
    logistic,
    norm,
    ordinal,
    pmm,
    poisson,
    rank,
    sample,
    skew_normal,
    student,
)
from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.profile import Profile

MOST_LEVELS = 1000
_MOST_POLYTOMOUS_LEVELS = 30
_MOST_AUTOMATIC_COEFFICIENTS = 300

Fit = Callable[[ColumnVisit, np.random.Generator], Conditional]


class Method(NamedTuple):
    fit: Fit
    suits: Callable[[Profile], bool]
    needs: str
    classifies: bool = False


def _for_numbers(fit: Fit) -> Method:
    return Method(fit, lambda column: not column.categorical, "numbers")


def _for_classes(fit: Fit, most: int) -> Method:
    return Method(fit, lambda c: c.n_distinct <= most, f"at most {most:,} distinct values", True)


METHODS = {
    "local": _for_numbers(local.fit),
    "norm": _for_numbers(norm.fit),
    "pmm": _for_numbers(pmm.fit),
    "student": _for_numbers(student.fit),
    "skew_normal": _for_numbers(skew_normal.fit),
    "empirical": _for_numbers(empirical.fit),
    "adaptive": _for_numbers(adaptive.fit),
    "rank": _for_numbers(rank.fit),
    "boxcox": _for_numbers(boxcox.fit),
    "poisson": Method(poisson.fit, lambda column: column.is_count, "whole numbers from 0 up"),
    "logistic": _for_classes(logistic.fit, 2),
    "polytomous": _for_classes(logistic.fit, _MOST_POLYTOMOUS_LEVELS),
    "ordinal": Method(
        ordinal.fit,
        lambda c: (bool(c.order) or not c.categorical) and c.n_distinct <= _MOST_POLYTOMOUS_LEVELS,
        f"at most {_MOST_POLYTOMOUS_LEVELS} numbers or levels of an ordered category",
        True,
    ),
    "discriminant": _for_classes(discriminant.fit, MOST_LEVELS),
    "forest": Method(forest.fit, lambda column: True, "any values"),
    "sample": Method(sample.fit, lambda column: True, "any values"),
}

FAMILIES = {
    norm.Normal: "norm",
    student.Student: "student",
    skew_normal.SkewNormal: "skew_normal",
    empirical.Empirical: "empirical",
}
"""What "adaptive" may choose."""


def automatic(column: Profile, n_terms: int) -> str:
    """The method of `method="auto"` for a column with this many regression terms."""
    if column.n_distinct <= 1 or (column.categorical and column.n_distinct > MOST_LEVELS):
        return "sample"
    if column.n_distinct == 2:
        return "logistic"
    if not column.categorical:
        return "local"
    if METHODS["ordinal"].suits(column):
        return "ordinal"
    coefficients = (column.n_distinct - 1) * n_terms
    few = column.n_distinct <= _MOST_POLYTOMOUS_LEVELS
    return "polytomous" if few and coefficients <= _MOST_AUTOMATIC_COEFFICIENTS else "discriminant"
