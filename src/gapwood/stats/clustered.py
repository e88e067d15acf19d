"""Intervals and tests for rows that come in clusters, such as copies or one customer's rows.

Variances are cluster-robust, with one degree of freedom less than there are clusters. Where each
row is its own cluster, the figures are the usual ones.
"""

import math

import numpy as np
import pandas as pd

from gapwood.stats.counts import wilson_share
from gapwood.stats.means import t_test
from gapwood.stats.ranking import placements
from gapwood.stats.results import Comparison, Estimate

LEVEL = 0.95


def mean(values: np.ndarray, clusters: np.ndarray, weights: np.ndarray | None = None) -> Comparison:
    """The mean, its interval and a test of zero."""
    weights = np.ones(len(values)) if weights is None else weights
    centre = np.sum(weights * values) / weights.sum()
    return _tested(centre, weights * (values - centre) / weights.sum(), clusters)


def share(hits: np.ndarray, clusters: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    """A share, with Wilson's interval at the effective sample size."""
    weights = np.ones(len(hits)) if weights is None else weights
    rate = float(np.sum(weights * hits) / weights.sum())
    sums = _sums(weights * (hits - rate) / weights.sum(), clusters)
    variance = np.sum(sums**2)
    size = min(rate * (1 - rate) / variance, len(hits)) if variance > 1e-24 else len(sums)
    return wilson_share(rate, size, LEVEL)


def level_of(
    values: np.ndarray, clusters: np.ndarray, weights: np.ndarray | None = None
) -> Estimate:
    """`share` of booleans, or `mean` of numbers."""
    return Estimate(*(share if values.dtype == bool else mean)(values, clusters, weights)[:3])


def ratio(above: np.ndarray, below: np.ndarray, clusters: np.ndarray) -> Comparison:
    """One mean over another, by the delta method."""
    if below.sum() == 0:
        return Comparison(*[math.nan] * 5)
    value = above.sum() / below.sum()
    return _tested(value, (above - value * below) / below.sum(), clusters)


def contrast(
    values: np.ndarray, inside: np.ndarray, clusters: np.ndarray, weights: np.ndarray | None = None
) -> Comparison:
    """The mean of the rows `inside` less that of the others, tested as if they were alike.

    The variance is at least that of independent rows, or a few rows without a rare event would
    look certain.
    """
    weights = np.ones(len(values)) if weights is None else weights
    centred = values - np.average(values, weights=weights)
    variance = np.average(centred**2, weights=weights)
    weights = weights / np.where(inside, weights[inside].sum(), -weights[~inside].sum())
    fewest = min(len(pd.unique(clusters[side])) for side in (inside, ~inside))
    influence, least = weights * centred, variance * np.sum(weights**2)
    return _tested(np.sum(weights * values), influence, clusters, fewest, least)


def bias(
    actual: np.ndarray,
    predicted: np.ndarray,
    clusters: np.ndarray,
    weights: np.ndarray | None = None,
) -> Comparison:
    """The mean of `actual` less `predicted`. For booleans, at least as unsure as coin tosses."""
    shares = np.full(len(actual), 1 / len(actual)) if weights is None else weights / weights.sum()
    errors = actual - predicted
    least = np.sum(shares**2 * predicted * (1 - predicted)) if actual.dtype == bool else 0.0
    centre = np.sum(shares * errors)
    return _tested(centre, shares * (errors - centre), clusters, least=least)


def auc(
    actual: np.ndarray, scores: np.ndarray, clusters: np.ndarray, weights: np.ndarray | None = None
) -> Estimate:
    """ROC AUC, with DeLong's placements summed within clusters (Obuchowski, 1997)."""
    if actual.all() or not actual.any():
        return Estimate(math.nan, math.nan, math.nan)
    weights = np.ones(len(actual)) if weights is None else weights
    positives, negatives = placements(actual, scores, weights)
    area, influence = np.average(positives, weights=weights[actual]), np.empty(len(actual))
    for rows, own in ((actual, positives), (~actual, 1 - negatives)):
        # DeLong takes a degree of freedom from each class, where `_tested` takes one in all.
        count = len(pd.unique(clusters[rows]))
        unbiased = count / max(count - 1, 1) * (1 - 1 / len(pd.unique(clusters)))
        influence[rows] = math.sqrt(unbiased) * (own - area) * weights[rows] / weights[rows].sum()
    _, lower, upper, *_ = _tested(area, influence, clusters)
    return Estimate(float(area), max(lower, 0.0), min(upper, 1.0))


def _sums(influence: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return np.bincount(pd.factorize(clusters)[0], influence)


def _tested(
    value: float,
    influence: np.ndarray,
    clusters: np.ndarray,
    most_clusters: float = math.inf,
    least: float = 0.0,
) -> Comparison:
    sums = _sums(influence, clusters)
    if (count := min(len(sums), most_clusters)) < 2:
        return Comparison(float(value), *[math.nan] * 4)
    variance = np.sum(sums**2) * len(sums) / (len(sums) - 1)
    return t_test(value, max(variance, least), LEVEL, count - 1)
