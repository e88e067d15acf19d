"""Scores that count right and wrong labels: accuracy, F1, McNemar's test, the threshold sweep."""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_choice, check_level
from gapwood.stats.inputs import as_labels, as_numbers, as_outcomes, as_scores, check_same_rows
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison, Estimate


def wilson(successes: Any, trials: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Wilson's interval for a share, or for an array of them."""
    from statsmodels.stats.proportion import proportion_confint

    lower, upper = proportion_confint(successes, trials, 1 - check_level(level), method="wilson")
    # Rounding can leave a bound just inside a share of exactly 0 or 1.
    return np.minimum(lower, successes / trials), np.maximum(upper, successes / trials)


def share(hits: Any, *, level: float = 0.95, trials: int | None = None) -> Estimate:
    """The share of true entries, with Wilson's interval; NaN of no entries.

    `trials` is how many of the entries are independent, if not all are.
    """
    hits = np.asarray(hits, dtype=bool)
    if len(hits) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    trials = trials or len(hits)
    bounds = wilson(hits.sum() * trials / len(hits), trials, level)
    return Estimate(float(hits.mean()), *map(float, bounds))


def accuracy(y: Any, predicted: Any, *, level: float = 0.95) -> Estimate:
    """The share of rows with the right label, with Wilson's interval."""
    (right,) = _right(y, predicted=predicted)
    return share(right, level=level)


def f1(y: Any, predicted: Any, *, level: float = 0.95) -> Estimate:
    """F1 of the positive class; NaN if no row is positive or is predicted to be.

    F1 = 2J / (1 + J), where J = TP / (TP + FP + FN) is a binomial share. The interval is Wilson's
    for J, carried through that formula.
    """
    check_same_rows(y=y, predicted=predicted)
    actual, flagged = as_outcomes("y", y), as_outcomes("predicted", predicted)
    hits, either = np.sum(actual & flagged), np.sum(actual | flagged)
    if either == 0:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(
        *(float(2 * j / (1 + j)) for j in (hits / either, *wilson(hits, either, level)))
    )


def mcnemar(
    y: Any, first: Any, second: Any, method: str = "exact", *, level: float = 0.95
) -> Comparison:
    """McNemar's test of two models' predicted labels, and their difference in accuracy.

    `method` is "exact" (binomial; the statistic is the smaller discordant count), "corrected"
    (chi-square with continuity correction) or "uncorrected". Models that are right equally often
    give p = 1. The interval is Agresti and Min's (2005), which adds a half to each of four counts.
    """
    from statsmodels.stats import contingency_tables

    check_choice("method", method, ("exact", "corrected", "uncorrected"))
    ours, theirs = _right(y, first=first, second=second)
    wins, losses = int(np.sum(ours & ~theirs)), int(np.sum(~ours & theirs))
    if wins == losses and method != "exact":
        # The correction would overshoot zero, and without discordant rows there is no ratio.
        statistic, p_value = 0.0, 1.0
    else:
        test = contingency_tables.mcnemar(
            [[0, wins], [losses, 0]], exact=method == "exact", correction=method == "corrected"
        )
        statistic, p_value = float(test.statistic), float(test.pvalue)
    padded = len(ours) + 2
    centre = (wins - losses) / padded
    bounds = t_test(centre, ((wins + losses + 1) / padded - centre**2) / padded, level)
    lower, upper = max(bounds.lower, -1.0), min(bounds.upper, 1.0)
    return Comparison((wins - losses) / len(ours), lower, upper, statistic, p_value)


def threshold_sweep(y: Any, scores: Any, thresholds: Any = None) -> pd.DataFrame:
    """Recall, precision, F1, specificity and accuracy of flagging scores of at least a threshold.

    The default thresholds are 0, 0.01, ..., 1. A share of no rows is NaN.
    """
    check_same_rows(y=y, scores=scores)
    actual, scores = as_outcomes("y", y), as_scores("scores", scores)
    cuts = np.arange(101) / 100 if thresholds is None else np.atleast_1d(thresholds)
    cuts = as_numbers("thresholds", cuts)
    missed, cleared = (np.searchsorted(np.sort(scores[rows]), cuts) for rows in (actual, ~actual))
    hits, alarms = actual.sum() - missed, (~actual).sum() - cleared
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(
            {
                "threshold": cuts,
                "recall": hits / (hits + missed),
                "precision": hits / (hits + alarms),
                "f1": 2 * hits / (2 * hits + alarms + missed),
                "specificity": cleared / (cleared + alarms),
                "accuracy": (hits + cleared) / len(actual),
            }
        )


def _right(y: Any, **models: Any) -> list[np.ndarray]:
    """For each model, whether each row's label is right."""
    check_same_rows(y=y, **models)
    truth = as_labels("y", y)
    kinds = _kinds(truth)
    right = []
    for name, values in models.items():
        labels = as_labels(name, values)
        if foreign := _kinds(labels) - kinds:
            raise ValueError(
                f"{name} must hold predicted labels like those of y, "
                f"but it holds {min(foreign)} and y holds {min(kinds)}."
            )
        right.append(labels == truth)
    return right


def _kinds(labels: np.ndarray) -> set[str]:
    """Tells labels from probabilities and from codes, which would all simply count as wrong."""
    kinds = set()
    for label in pd.unique(labels).tolist():
        if isinstance(label, numbers.Real | np.bool_):
            kinds.add("whole numbers" if float(label).is_integer() else "fractions")
        else:
            kinds.add("text")
    return kinds
