"""Checks of estimator settings, with messages that name the setting."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def check_count(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        bounds = f"at least {least}" if math.isinf(most) else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {bounds}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, above: float = -math.inf) -> float:
    if not isinstance(value, numbers.Real) or not above < float(value) < math.inf:
        bound = "" if math.isinf(above) else f" above {above:g}"
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}.")
    return float(value)


def check_share(name: str, value: Any) -> float:
    if not 0 <= check_number(name, value) <= 1:
        raise ValueError(f"{name} must be a share from 0 to 1, such as 0.25, not {value!r}.")
    return float(value)


def check_level(level: Any) -> float:
    if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    return float(level)


def check_levels(quantiles: Any) -> list[float]:
    levels = np.ravel(np.asarray(quantiles, object)).tolist()
    if not levels or not all(isinstance(q, numbers.Real) and 0 < float(q) < 1 for q in levels):
        raise ValueError(
            f"quantiles must lie between 0 and 1, such as [0.1, 0.5, 0.9], not {quantiles!r}."
        )
    return [float(level) for level in levels]


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
