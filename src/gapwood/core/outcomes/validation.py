"""What validation asks of a family. A subclass inherits each answer unless it registers its own."""

import math
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Classes, Family, NonNegative, Survival, WatchedClass
from gapwood.core.target import Target
from gapwood.stats import clustered
from gapwood.stats.results import Estimate
from gapwood.stats.survival import concordance_interval
from gapwood.stats.validation import UNKNOWN, gini, kolmogorov_smirnov
from gapwood.table.columns import level_name
from gapwood.table.wording import counted, listed, value_text

TOLERATED_FACTOR, TOLERATED_ERRORS = 1.25, 0.25


@singledispatch
def encode_new(family: Family, cells: pd.Series) -> np.ndarray:
    """A new file's outcomes, none of them a gap, as the family has them. The index is the row."""
    if cells.dtype.kind not in "iuf":
        raise ValueError(f"The model predicts a number, but {cells.name!r} holds something else.")
    values = cells.to_numpy(np.float64)
    if (wrong := np.isinf(values) | (values < getattr(family, "least", -np.inf))).any():
        raise ValueError(
            f"{cells.name!r} is {value_text(values[wrong][0])} in row {cells.index[wrong][0]:,}, "
            f"which {family.words.kind} cannot be. Correct it, or declare it with --missing."
        )
    return values


@encode_new.register
def _(family: Classes, cells: pd.Series) -> np.ndarray:
    (codes, labels), outputs, unseen = pd.factorize(cells), [], []
    for label in labels:
        try:
            outputs.append(family.output_named(str(label)))
        except ValueError:
            unseen.append(label)
    if unseen:
        names, known = ([repr(level_name(x)) for x in own] for own in (unseen, family.labels))
        code = f"{cells.name}={level_name(unseen[0])}"
        raise ValueError(
            f"{cells.name!r} is {listed(names, joiner='or')} in "
            f"{counted(cells.isin(unseen).sum(), 'row')}, but the model knows only "
            f"{listed(known)}. Correct them, or leave them out with --missing {code!r}."
        )
    return np.array(outputs, dtype=np.intp)[codes]


@singledispatch
def discrimination(family: Family, predictions: np.ndarray, truth: Target) -> dict[str, Estimate]:
    """How well predictions order the rows. The first score is the one that a verdict rests on."""
    exposure = np.ones(len(truth)) if truth.exposure is None else truth.exposure
    rates, predicted = truth.y / exposure, predictions[:, 0] / exposure
    # Dividing by the exposure again leaves rounding, which must not break a tie.
    predicted = predicted if truth.exposure is None else predicted.astype(np.float32)
    weights, observed = truth.weighted(exposure), np.ones(len(truth), bool)
    area = concordance_interval(-rates, observed, predicted, weights, truth.groups)
    return {"concordance": area, "gini": gini(area)}


@discrimination.register
def _(family: Classes, predictions: np.ndarray, truth: Target) -> dict[str, Estimate]:
    """The mean AUC of each class against the rest. The mean of their bounds is cautious."""
    assert truth.groups is not None
    areas = [
        clustered.auc(truth.y == k, predictions[:, k], truth.groups, truth.weights)
        for k in np.unique(truth.y)
    ]
    area = Estimate(*np.mean(areas, axis=0).tolist())
    return {"auc": area, "gini": gini(area)}


@discrimination.register
def _of_event(family: WatchedClass, predictions: np.ndarray, truth: Target) -> dict[str, Estimate]:
    seen = family.as_observed(truth)
    weights = seen.weighted(np.ones(len(seen)))
    if not (known := weights > 0).any():
        return dict.fromkeys(("auc", "gini", "ks"), UNKNOWN)
    assert seen.groups is not None
    actual, risk = seen.y[known] == family.event, predictions[known, family.event]
    area = clustered.auc(actual, risk, seen.groups[known], weights[known])
    gap = kolmogorov_smirnov(actual, risk, seen.groups[known], weights[known])
    return {"auc": area, "gini": gini(area), "ks": gap}


@discrimination.register
def _(family: Survival, predictions: np.ndarray, truth: Target) -> dict[str, Estimate]:
    """The AUC at the horizon leads, since Harrell's C changes with the length of follow-up."""
    assert truth.censored is not None
    event, risk = ~truth.censored, predictions[:, 1]
    harrell = concordance_interval(truth.y, event, risk, truth.weights, truth.groups)
    return _of_event(family, predictions, truth) | {"concordance": harrell}


@singledispatch
def calibration_glm(family: Family, error: float) -> tuple[Any, float]:
    """The family in statsmodels, and the bias that is tolerated on the scale of its link.

    `error` is the standard deviation of the model's errors.
    """
    from statsmodels.genmod.families import Gaussian

    return Gaussian(), TOLERATED_ERRORS * error


@calibration_glm.register
def _(family: NonNegative, error: float) -> tuple[Any, float]:
    from statsmodels.genmod.families import Tweedie

    return Tweedie(var_power=family.power), math.log(TOLERATED_FACTOR)


@calibration_glm.register
def _(family: Classes, error: float) -> tuple[Any, float]:
    from statsmodels.genmod.families import Binomial

    return Binomial(), math.log(TOLERATED_FACTOR)
