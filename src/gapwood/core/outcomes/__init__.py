"""The outcome families. All that depends on the kind of target is asked of one of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gapwood.core.outcomes.base import Family
from gapwood.core.outcomes.classes import Binary, Classes, Multiclass, WatchedClass
from gapwood.core.outcomes.continuous import Continuous
from gapwood.core.outcomes.nonnegative import Count, NonNegative
from gapwood.core.outcomes.numbers import BY_SETTING
from gapwood.core.outcomes.survival import Survival

__all__ = [
    "Binary",
    "Classes",
    "Continuous",
    "Count",
    "Family",
    "Multiclass",
    "NonNegative",
    "Survival",
    "WatchedClass",
]


def family_of(model: Any) -> Family:
    """The family of a fitted model, whether it is ours or another library's."""
    if (own := getattr(model, "family_", None)) is not None and isinstance(own, Family):
        return own
    return family_for(model.classes_ if hasattr(model, "predict_proba") else None)


def family_for(classes: Sequence[Any] | np.ndarray | None, setting: str | None = None) -> Family:
    """The family with these class labels. Without any, that of a regressor's `family` setting."""
    return BY_SETTING[setting or "normal"]() if classes is None else Classes.of(classes)


def family_of_encoded(y: np.ndarray) -> Family:
    """The family of a target that is kept as floats if continuous, and as integers if classes."""
    return family_for(None if y.dtype.kind == "f" else np.unique(y))
