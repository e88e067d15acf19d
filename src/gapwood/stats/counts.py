"""Scores that count right and wrong labels: accuracy, F1, McNemar's test, the threshold sweep."""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_choice, check_level
from gapwood.stats.inputs import as_labels, as_numbers, as_outcomes, as_scores, check_same_rows
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison, Estimate


def wilson(share: Any, trials: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Wilson's interval for a share of independent trials, or for an array of them."""
    from statsmodels.stats.proportion import proportion_confint

    share = np.clip(share, 0, 1)
    lower, upper = proportion_confint(share * trials, trials, 1 - check_level(level), "wilson")
    # Rounding can leave a bound on either side of a share of exactly 0 or 1.
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def wilson_share(share: float, trials: float, level: float = 0.95) -> Estimate:
    """A share with its interval. For dependent rows, `trials` is their effective number."""
    return Estimate(float(share), *map(float, wilson(share, trials, level)))


def share(hits: Any, *, level: float = 0.95, trials: int | None = None) -> Estimate:
    """The share of true entries, with Wilson's interval; NaN of no entries.

    `trials` is how many of the entries are independent, if not all are.
    """
    hits = np.asarray(hits, dtype=bool)
    if len(hits) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    return wilson_share(hits.mean(), trials or len(hits), level)


def accuracy(y: Any, predicted: Any, *, level: float = 0.95) -> Estimate:
    """Estimate the share of rows with the right label, with Wilson's interval.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    predicted : array-like of shape (rows,)
        The predicted labels.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`.

    References
    ----------
    .. [1] Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
       inference. Journal of the American Statistical Association 22.

    Examples
    --------
    >>> from gapwood.stats.counts import accuracy
    >>> [round(v, 2) for v in accuracy(list("aabb"), list("aaba"))]
    [0.75, 0.3, 0.95]
    """
    (right,) = _right(y, predicted=predicted)
    return share(right, level=level)


def f1(y: Any, predicted: Any, *, level: float = 0.95) -> Estimate:
    """Estimate F1 of the positive class.

    F1 = 2J / (1 + J), where J = TP / (TP + FP + FN) is a binomial share. The interval is Wilson's
    for J, carried through that formula.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    predicted : array-like of shape (rows,)
        The predicted outcomes, likewise.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`. NaN if no row is positive or is predicted to be.

    References
    ----------
    .. [1] Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
       inference. Journal of the American Statistical Association 22.

    Examples
    --------
    >>> from gapwood.stats.counts import f1
    >>> round(f1([1, 1, 0, 0], [1, 0, 1, 0]).value, 2)
    0.5
    """
    check_same_rows(y=y, predicted=predicted)
    actual, flagged = as_outcomes("y", y), as_outcomes("predicted", predicted)
    hits, either = np.sum(actual & flagged), np.sum(actual | flagged)
    if either == 0:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(*(2 * j / (1 + j) for j in wilson_share(hits / either, either, level)))


def mcnemar(
    y: Any, first: Any, second: Any, method: str = "exact", *, level: float = 0.95
) -> Comparison:
    """Compare two models' accuracy by McNemar's test.

    Models that are right equally often give p = 1. The interval is that of [2]_, which adds a half
    to each of four counts.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    first, second : array-like of shape (rows,)
        The two models' predicted labels.
    method : {"exact", "corrected", "uncorrected"}, default="exact"
        The binomial test, whose statistic is the smaller discordant count; or chi-square, with or
        without continuity correction.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Comparison
        `difference` (first minus second), `lower`, `upper`, `statistic` and `p_value`.

    References
    ----------
    .. [1] McNemar, Q. (1947). Note on the sampling error of the difference between correlated
       proportions or percentages. Psychometrika 12.
    .. [2] Agresti, A. and Min, Y. (2005). Simple improved confidence intervals for comparing
       matched proportions. Statistics in Medicine 24.

    Examples
    --------
    >>> from gapwood.stats.counts import mcnemar
    >>> test = mcnemar([1] * 6, [1] * 6, [0] * 5 + [1])
    >>> round(test.difference, 2), round(test.p_value, 4)
    (0.83, 0.0625)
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
    """Score the rule that flags scores of at least a threshold, at each threshold.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    scores : array-like of shape (rows,) or (rows, 2)
        Scores of the positive class, or both columns of `predict_proba`.
    thresholds : array-like or None, default=None
        By default 0, 0.01, ..., 1.

    Returns
    -------
    DataFrame
        `threshold`, `recall`, `precision`, `f1`, `specificity` and `accuracy`. A share of no rows
        is NaN.

    Examples
    --------
    >>> from gapwood.stats.counts import threshold_sweep
    >>> threshold_sweep([0, 1, 1], [0.2, 0.4, 0.9], [0.3, 0.5])["recall"].tolist()
    [1.0, 0.5]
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
