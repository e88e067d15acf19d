"""Log loss, Brier score and entropy: for each row, on average, and between two models."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_choice
from gapwood.stats.entropy import entropy
from gapwood.stats.inputs import as_labels, as_outcomes, as_probabilities, check_same_rows
from gapwood.stats.means import mean_interval, paired_test
from gapwood.stats.results import Comparison, Estimate

SCORES = ("log_loss", "brier", "entropy")


def row_scores(
    y: Any, probabilities: Any, score: str = "log_loss", *, classes: Any = None
) -> np.ndarray:
    """Score each row's predicted probabilities.

    As in scikit-learn, a sure mistake has a log loss of about 36 rather than infinity, and the
    Brier score is (p - y)² for two classes and the sum over classes for more.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    probabilities : array-like of shape (rows, classes) or (rows,)
        Predicted probabilities. A vector holds the probability that y is 1.
    score : {"log_loss", "brier", "entropy"}, default="log_loss"
        The score. Logarithms are natural.
    classes : array-like or None, default=None
        The label of each column, such as `model.classes_`. Without it, the columns are matched by
        their names, or else taken as the labels of y in sorted order.

    Returns
    -------
    ndarray of shape (rows,)
        The scores.

    References
    ----------
    .. [1] Brier, G. W. (1950). Verification of forecasts expressed in terms of probability. Monthly
       Weather Review 78.

    Examples
    --------
    >>> from gapwood.stats.scores import row_scores
    >>> row_scores([0, 1], [0.1, 0.7], "brier").round(2).tolist()
    [0.01, 0.09]
    """
    check_choice("score", score, SCORES)
    check_same_rows(y=y, probabilities=probabilities)
    shares = as_probabilities("probabilities", probabilities)
    codes = _columns_of(y, probabilities, shares.shape[1], classes)
    if score == "entropy":
        return entropy(shares)
    if score == "log_loss":
        return row_log_loss(shares, codes)
    errors = shares.copy()
    errors[np.arange(len(shares)), codes] -= 1
    return np.square(errors).sum(axis=1) / (2 if shares.shape[1] == 2 else 1)


def row_log_loss(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row's log loss, without checks. `codes` gives the column of its true class."""
    of_truth = probabilities[np.arange(len(codes)), codes]
    return -np.log(np.maximum(of_truth, np.finfo(np.float64).eps))


def mean_score(
    y: Any, probabilities: Any, score: str = "log_loss", *, classes: Any = None, level: float = 0.95
) -> Estimate:
    """Estimate the mean of `row_scores`, with Student's t interval.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    probabilities : array-like of shape (rows, classes) or (rows,)
        Predicted probabilities. A vector holds the probability that y is 1.
    score : {"log_loss", "brier", "entropy"}, default="log_loss"
        The score. Logarithms are natural.
    classes : array-like or None, default=None
        The label of each column, such as `model.classes_`. Without it, the columns are matched by
        their names, or else taken as the labels of y in sorted order.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`.

    Examples
    --------
    >>> from gapwood.stats.scores import mean_score
    >>> round(mean_score([0, 1], [0.1, 0.7], "brier").value, 2)
    0.05
    """
    mean = mean_interval(row_scores(y, probabilities, score, classes=classes), level)
    return mean._replace(lower=max(mean.lower, 0.0))


def compare_scores(
    y: Any,
    first: Any,
    second: Any,
    score: str = "log_loss",
    *,
    classes: Any = None,
    level: float = 0.95,
) -> Comparison:
    """Compare two models' `row_scores` by the paired t test.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    first, second : array-like of shape (rows, classes) or (rows,)
        Predicted probabilities. A vector holds the probability that y is 1.
    score : {"log_loss", "brier", "entropy"}, default="log_loss"
        The score. Logarithms are natural.
    classes : array-like or None, default=None
        The label of each column, such as `model.classes_`. Without it, the columns are matched by
        their names, or else taken as the labels of y in sorted order.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Comparison
        `difference` (first minus second), `lower`, `upper`, `statistic` and `p_value`. Below zero,
        the first model scores lower.

    Examples
    --------
    >>> from gapwood.stats.scores import compare_scores
    >>> round(compare_scores([0, 1], [0.1, 0.7], [0.5, 0.5], "brier").difference, 2)
    -0.2
    """
    check_same_rows(y=y, first=first, second=second)
    ours, theirs = (row_scores(y, model, score, classes=classes) for model in (first, second))
    return paired_test(ours, theirs, level)


def _columns_of(y: Any, probabilities: Any, n_classes: int, classes: Any) -> np.ndarray:
    """The column that holds each row's true class."""
    if classes is None and np.ndim(probabilities) == 1:
        return as_outcomes("y", y).astype(np.intp)
    codes, seen = pd.factorize(as_labels("y", y), sort=True)
    labels = seen.tolist()
    if classes is None:
        classes = _implied_classes(labels, probabilities, n_classes)
    columns = {label: j for j, label in enumerate(classes)}
    if not len(columns) == len(classes) == n_classes:
        raise ValueError(f"classes must name the {n_classes} columns once each, not {classes}.")
    if unknown := [label for label in labels if label not in columns]:
        raise ValueError(f"y holds labels that are not among the classes: {unknown[:5]}.")
    return np.array([columns[label] for label in labels])[codes]


def _implied_classes(labels: list[Any], probabilities: Any, n_classes: int) -> list[Any]:
    # A RangeIndex only counts the columns; it does not name them.
    names = getattr(probabilities, "columns", pd.RangeIndex(0))
    if not isinstance(names, pd.RangeIndex) and set(labels) <= set(names):
        return list(names)
    if len(labels) == n_classes:
        return labels
    if n_classes == 2 and set(labels) <= {0, 1}:
        return [0, 1]
    raise ValueError(
        f"y holds {len(labels)} class(es) but the probabilities have {n_classes} columns. "
        "Name the columns with classes=model.classes_."
    )
