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
    """Each row's "log_loss", "brier" or "entropy". Logarithms are natural.

    `probabilities` is a (rows, classes) matrix, or a vector of the probability that y is 1.
    `classes` gives the label of each column, such as `model.classes_`. Without it, the columns
    are matched by their names, or else taken as the labels of y in sorted order.

    As in scikit-learn, a sure mistake has a log loss of about 36 rather than infinity, and the
    Brier score is (p - y)² for two classes and the sum over classes for more.
    """
    check_choice("score", score, SCORES)
    check_same_rows(y=y, probabilities=probabilities)
    shares = as_probabilities("probabilities", probabilities)
    codes = _columns_of(y, probabilities, shares.shape[1], classes)
    if score == "entropy":
        return entropy(shares)
    if score == "log_loss":
        return row_loss(shares, codes)
    errors = shares.copy()
    errors[np.arange(len(shares)), codes] -= 1
    return np.square(errors).sum(axis=1) / (2 if shares.shape[1] == 2 else 1)


def row_loss(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Log loss where `y` holds class codes, and squared error where it holds float amounts."""
    if y.dtype.kind == "f":
        return (predicted[:, 0] - y) ** 2
    return -np.log(np.maximum(predicted[np.arange(len(y)), y], np.finfo(np.float64).eps))


def mean_score(
    y: Any, probabilities: Any, score: str = "log_loss", *, classes: Any = None, level: float = 0.95
) -> Estimate:
    """The mean of `row_scores`, with its t interval."""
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
    """The paired t test of two models' `row_scores`. Below zero, the first scores lower."""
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
