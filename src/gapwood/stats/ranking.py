"""Areas under the ROC and precision-recall curves, with intervals and paired tests."""

from typing import Any

import numpy as np

from gapwood.settings import check_count, check_level
from gapwood.stats.inputs import as_outcomes, as_scores, check_same_rows
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison, Estimate


def roc_auc(y: Any, scores: Any, *, level: float = 0.95) -> Estimate:
    """ROC AUC with DeLong's interval, whose bounds are NaN if a class has a single row."""
    actual, (scores,) = _checked(y, scores=scores)
    positives, negatives = _placements(actual, scores)
    area = t_test(positives.mean(), _delong_variance(positives, negatives), level)
    return Estimate(area.difference, max(area.lower, 0.0), min(area.upper, 1.0))


def delong(y: Any, first: Any, second: Any, *, level: float = 0.95) -> Comparison:
    """The paired test of two ROC AUCs by DeLong, DeLong and Clarke-Pearson (1988)."""
    actual, models = _checked(y, first=first, second=second)
    ours, theirs = (_placements(actual, scores) for scores in models)
    positives, negatives = ours[0] - theirs[0], ours[1] - theirs[1]
    return t_test(positives.mean(), _delong_variance(positives, negatives), level)


def pr_auc(
    y: Any, scores: Any, *, level: float = 0.95, n_resamples: int = 2000, random_state: Any = 0
) -> Estimate:
    """PR AUC as average precision (no interpolation), with a percentile bootstrap interval."""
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
    """The paired bootstrap of two PR AUCs: both models are scored on the same resampled rows.

    The p-value is twice the share of resamples on the far side of zero, and never less than
    2 / (n_resamples + 1). The statistic is the difference over its bootstrap standard error.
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


def _placements(actual: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each positive and each negative, the share of the other class that it lies above."""
    values, ranks = np.unique(scores, return_inverse=True)

    def above(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        tied = np.bincount(other, minlength=len(values))
        return (np.cumsum(tied) - tied / 2)[own] / len(other)

    return above(ranks[actual], ranks[~actual]), above(ranks[~actual], ranks[actual])


def _delong_variance(*placements: np.ndarray) -> float:
    return sum(part.var(ddof=1) / len(part) if len(part) > 1 else np.nan for part in placements)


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
