"""Which family a target of numbers has."""

from typing import Any

import numpy as np

from gapwood.core.outcomes.base import NO_EXPOSURE
from gapwood.core.outcomes.continuous import Continuous
from gapwood.core.outcomes.nonnegative import Count, NonNegative
from gapwood.settings import check_choice

BY_SETTING: dict[str, type[Continuous]] = {
    "normal": Continuous,
    "count": Count,
    "nonnegative": NonNegative,
}
_NEAR_ZERO = 2.0  # standard deviations: a symmetric interval would often reach below it
_SKEWED = 0.5
_LARGE_COUNT = 100


def setting_for(y: np.ndarray, setting: Any = "auto", has_exposure: bool = False) -> str:
    """The key of `BY_SETTING` that `setting` stands for, checked against `y`."""
    if check_choice("family", setting, ["auto", *BY_SETTING]) == "auto":
        setting = _from_the_data(y, has_exposure)
    if has_exposure and setting == "normal":
        raise ValueError(NO_EXPOSURE)
    BY_SETTING[setting]().check(y)
    return setting


def _from_the_data(y: np.ndarray, has_exposure: bool) -> str:
    if (y < 0).any() or not y.any():
        return "normal"
    # A few wild values must not decide, but a rare claim among zeros is not wild.
    bulk = np.minimum(y, np.quantile(y[y > 0], 0.98, method="lower"))
    bulk = bulk / bulk.max()
    spread, centred = bulk.std(), bulk - bulk.mean()
    is_skewed = np.mean(centred**3) > _SKEWED * spread**3
    is_heaped = np.mean(y == 0) > 0.1 and np.ptp(y[y > 0]) > 0  # a yes or no has a ceiling too
    has_floor = bulk.mean() < _NEAR_ZERO * spread and (is_skewed or is_heaped)
    if not (has_floor or has_exposure):
        return "normal"
    is_count = not (y % 1).any() and np.median(y[y > 0]) <= _LARGE_COUNT
    return "count" if is_count else "nonnegative"
