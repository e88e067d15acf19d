"""Areas under the ROC and precision-recall curves, with intervals and paired tests."""

from typing import Any

import numpy as np

from gapwood.settings import check_count, check_level
from gapwood.stats.inputs import as_outcomes, as_scores, check_same_rows
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison, Estimate


def roc_auc(y: Any, scores: Any, *, level: float = 0.95) -> Estimate:
    """Estimate the area under the ROC curve, with DeLong's interval.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    scores : array-like of shape (rows,) or (rows, 2)
        Scores of the positive class, or both columns of `predict_proba`.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`. The bounds are NaN if a class has a single row.

    References
    ----------
    .. [1] DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under
       two or more correlated receiver operating characteristic curves: a nonparametric approach.
       Biometrics 44.

    Examples
    --------
    >>> from gapwood.stats.ranking import roc_auc
    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value
    0.75
    """
    actual, (scores,) = _checked(y, scores=scores)
    positives, negatives = placements(actual, scores)
    area = t_test(positives.mean(), _delong_variance(positives, negatives), level)
    return Estimate(area.difference, max(area.lower, 0.0), min(area.upper, 1.0))


def delong(y: Any, first: Any, second: Any, *, level: float = 0.95) -> Comparison:
    """Compare two models' ROC AUC by DeLong's paired test.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    first, second : array-like of shape (rows,) or (rows, 2)
        Scores of the positive class, or both columns of `predict_proba`.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Comparison
        `difference` (first minus second), `lower`, `upper`, `statistic` and `p_value`.

    References
    ----------
    .. [1] DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under
       two or more correlated receiver operating characteristic curves: a nonparametric approach.
       Biometrics 44.

    Examples
    --------
    >>> from gapwood.stats.ranking import delong
    >>> delong([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).difference
    0.25
    """
    actual, models = _checked(y, first=first, second=second)
    ours, theirs = (placements(actual, scores) for scores in models)
    positives, negatives = ours[0] - theirs[0], ours[1] - theirs[1]
    return t_test(positives.mean(), _delong_variance(positives, negatives), level)


def pr_auc(
    y: Any, scores: Any, *, level: float = 0.95, n_resamples: int = 2000, random_state: Any = 0
) -> Estimate:
    """Estimate average precision, with a percentile bootstrap interval.

    This is the area under the precision-recall curve, without interpolation.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    scores : array-like of shape (rows,) or (rows, 2)
        Scores of the positive class, or both columns of `predict_proba`.
    level : float, default=0.95
        The confidence level of the interval.
    n_resamples : int, default=2000
        Bootstrap samples of the rows.
    random_state : int, Generator or None, default=0
        The seed of the bootstrap.

    Returns
    -------
    Estimate
        `value`, `lower` and `upper`.

    References
    ----------
    .. [1] Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall.

    Examples
    --------
    >>> from gapwood.stats.ranking import pr_auc
    >>> round(pr_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value, 2)
    0.83
    """
    level = check_level(level)
    areas, resampled = _bootstrap(*_checked(y, scores=scores), n_resamples, random_state)
    return Estimate(float(areas[0]), *_percentiles(resampled[:, 0], level))


def compare_pr_auc(
    y: Any,
    first: Any,
    second: Any,
    *,
    level: float = 0.95,
    n_resamples: int = 2000,
    random_state: Any = 0,
) -> Comparison:
    """Compare two models' average precision by the paired bootstrap.

    Both are scored on the same resampled rows. The p-value is twice the share of resamples on the
    far side of zero, and never less than 2 / (n_resamples + 1). The statistic is the difference
    over its bootstrap standard error.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    first, second : array-like of shape (rows,) or (rows, 2)
        Scores of the positive class, or both columns of `predict_proba`.
    level : float, default=0.95
        The confidence level of the interval.
    n_resamples : int, default=2000
        Bootstrap samples of the rows.
    random_state : int, Generator or None, default=0
        The seed of the bootstrap.

    Returns
    -------
    Comparison
        `difference` (first minus second), `lower`, `upper`, `statistic` and `p_value`.

    References
    ----------
    .. [1] Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall.

    Examples
    --------
    >>> from gapwood.stats.ranking import compare_pr_auc
    >>> round(compare_pr_auc([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).difference, 2)
    0.17
    """
    level = check_level(level)
    actual, models = _checked(y, first=first, second=second)
    areas, resampled = _bootstrap(actual, models, n_resamples, random_state)
    gaps = resampled[:, 0] - resampled[:, 1]
    beyond = int(min(np.sum(gaps <= 0), np.sum(gaps >= 0)))
    lower, upper = _percentiles(gaps, level)
    return t_test(areas[0] - areas[1], gaps.var(ddof=1), level)._replace(
        lower=lower, upper=upper, p_value=min(1.0, 2 * (beyond + 1) / (len(gaps) + 1))
    )


def _checked(y: Any, **models: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    check_same_rows(y=y, **models)
    actual = as_outcomes("y", y)
    if actual.all() or not actual.any():
        raise ValueError("y holds only one class, and an area under a curve needs both.")
    return actual, [as_scores(name, scores) for name, scores in models.items()]


def placements(
    actual: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each positive and each negative, the share of the other class that it lies above."""
    values, ranks = np.unique(scores, return_inverse=True)

    def above(own: np.ndarray) -> np.ndarray:
        tied = np.bincount(ranks[~own], None if weights is None else weights[~own], len(values))
        return (np.cumsum(tied) - tied / 2)[ranks[own]] / tied.sum()

    return above(actual), above(~actual)


def _delong_variance(*classes: np.ndarray) -> float:
    return sum(part.var(ddof=1) / len(part) if len(part) > 1 else np.nan for part in classes)


def _bootstrap(
    actual: np.ndarray, models: list[np.ndarray], n_resamples: int, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Each model's average precision, and the same for every resample: (n_resamples, models)."""
    resampled = np.empty((check_count("n_resamples", n_resamples, 2), len(models)))
    rng = np.random.default_rng(random_state)
    cells = [_cells(actual, scores) for scores in models]
    done = 0
    while done < len(resampled):
        # Classes are not resampled apart, because precision varies with their balance too.
        rows = rng.integers(len(actual), size=len(actual))
        resampled[done] = [_average_precision(model.take(rows)) for model in cells]
        done += not np.isnan(resampled[done, 0])
    return np.array([_average_precision(model) for model in cells]), resampled


def _cells(actual: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Twice the step of the curve at which each row is first flagged, plus 1 for a positive.

    Recall rises only at a positive's score, so a resample needs only counts of these cells.
    """
    return 2 * np.searchsorted(np.unique(-scores[actual]), -scores) + actual


def _average_precision(cells: np.ndarray) -> float:
    """NaN without a positive."""
    counts = np.bincount(cells)
    hits, flagged = counts[1::2], np.cumsum(counts)[1::2]
    if not hits.any():
        return np.nan
    return np.sum(hits * np.cumsum(hits) / np.maximum(flagged, 1)) / hits.sum()


def _percentiles(values: np.ndarray, level: float) -> list[float]:
    return np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
