"""Kaplan-Meier curves, and scores for times that are censored on the right.

A row censored at a time was seen to be free of the event at that time. All of these assume that
censoring says nothing about the event.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.compiled import kernel
from gapwood.stats import clustered
from gapwood.stats.counts import wilson_share
from gapwood.stats.inputs import as_numbers, as_outcomes, check_same_rows
from gapwood.stats.results import Estimate


class Curve(NamedTuple):
    """A survival curve that falls in steps.

    Attributes
    ----------
    times : ndarray
        The distinct times of events, in order.
    survival : ndarray
        The share that is free of the event just after each.

    Examples
    --------
    >>> from gapwood.stats.survival import kaplan_meier
    >>> kaplan_meier([1, 2], [1, 0]).times.tolist()
    [1.0]
    """

    times: np.ndarray
    survival: np.ndarray

    def at(self, times: Any) -> np.ndarray:
        """The curve's height.

        Parameters
        ----------
        times : float or array-like
            Any times.

        Returns
        -------
        ndarray
            The share that is free of the event after each time.
        """
        return np.append(1.0, self.survival)[np.searchsorted(self.times, times, side="right")]


def kaplan_meier(time: Any, event: Any, weights: Any = None) -> Curve:
    """The Kaplan-Meier estimate of the survival curve, from statsmodels.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    weights : array-like of shape (rows,), default=None
        Relative weights.

    Returns
    -------
    Curve
        The named tuple (times, survival), with the method `at`.

    References
    ----------
    .. [1] Kaplan, E. L. and Meier, P. (1958). Nonparametric estimation from incomplete
       observations. Journal of the American Statistical Association, 53(282), 457-481.

    Examples
    --------
    >>> from gapwood.stats.survival import kaplan_meier
    >>> kaplan_meier([1, 2, 3, 4], [1, 0, 1, 0]).at([0, 1, 3]).round(3).tolist()
    [1.0, 0.75, 0.375]
    """
    from statsmodels.duration.survfunc import SurvfuncRight

    time, event, weights = _checked(time, event, weights)
    with np.errstate(divide="ignore", under="ignore"):  # in standard errors, which are not used
        fit = SurvfuncRight(time, event.astype(float), freq_weights=weights)
    return Curve(fit.surv_times, fit.surv_prob)


def observed_risk(
    time: Any, event: Any, horizon: float, weights: Any = None, groups: Any = None
) -> Estimate:
    """Kaplan-Meier's risk of the event by the horizon, with a 95% interval.

    The interval is Wilson's, at the sample size that the infinitesimal jackknife implies. For
    unweighted, independent rows, that variance is Greenwood's.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    horizon : float
        The time by which the event counts.
    weights : array-like of shape (rows,), default=None
        Relative weights.
    groups : array-like of shape (rows,), default=None
        Rows with the same value are not independent.

    Returns
    -------
    Estimate
        All NaN if follow-up ends before the horizon with some rows still free of the event.

    Examples
    --------
    >>> from gapwood.stats.survival import observed_risk
    >>> round(observed_risk([1, 2, 3, 4], [1, 0, 1, 0], horizon=3).value, 3)
    0.625
    """
    time, event, weights = _checked(time, event, weights)
    clusters, curve = _clusters(groups, time), kaplan_meier(time, event, weights)
    survival = float(curve.at(horizon))
    if survival > 0 and time[weights > 0].max() < horizon:
        return Estimate(math.nan, math.nan, math.nan)
    if survival in (0, 1):
        known = (weights > 0) & (event | (time >= horizon))
        return wilson_share(1 - survival, len(np.unique(clusters[known])), clustered.LEVEL)
    steps = curve.times[curve.times <= horizon]
    reached = np.searchsorted(steps, time, side="right")
    happened = event & (time <= horizon)
    at_risk = np.bincount(reached, weights, len(steps) + 1)[::-1].cumsum()[::-1][1:]
    events = np.bincount(reached, weights * happened, len(steps) + 1)[1:]
    left = at_risk - events
    expected = np.append(0, np.cumsum(events / at_risk / left))[reached]
    influence = survival * weights * (happened * np.append(0, 1 / left)[reached] - expected)
    variance = float(np.sum(np.bincount(clusters, influence) ** 2))
    size = min(survival * (1 - survival) / max(variance, 1e-24), int((weights > 0).sum()))
    return wilson_share(1 - survival, size, clustered.LEVEL)


def censoring_weights(time: Any, event: Any, horizon: float, weights: Any = None) -> np.ndarray:
    """One over each row's chance of being followed until its outcome at the horizon was known.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    horizon : float
        The time by which the event counts.
    weights : array-like of shape (rows,), default=None
        Relative weights, for the chance of censoring. The result is not multiplied by them.

    Returns
    -------
    ndarray of shape (rows,)
        0 for rows that were censored before the horizon. Weighted by these, the share of rows
        with the event by the horizon is Kaplan-Meier's.

    Examples
    --------
    >>> from gapwood.stats.survival import censoring_weights
    >>> censoring_weights([1, 2, 3, 4], [1, 0, 1, 0], horizon=3).round(3).tolist()
    [1.0, 0.0, 1.5, 1.5]
    """
    time, event, weights = _checked(time, event, weights)
    distinct = np.unique(time)
    followed = kaplan_meier(_places(time, event), ~event, weights)
    chance = followed.at(2 * np.searchsorted(distinct, np.minimum(time, horizon)))
    if followed.at(2 * np.searchsorted(distinct, horizon)) == 0:
        last = time[weights > 0].max()
        raise ValueError(f"No row was followed to {horizon:g}: follow-up ends at {last:g}.")
    return (event | (time >= horizon)) / chance


def brier_scores(
    time: Any, event: Any, survival: Any, times: Any, weights: Any = None
) -> np.ndarray:
    """The censoring-weighted Brier score at each time.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    survival : array-like of shape (rows, times)
        As `predict_survival` gives it.
    times : array-like of shape (times,)
        Within the follow-up.
    weights : array-like of shape (rows,), default=None
        Relative weights.

    Returns
    -------
    ndarray of shape (times,)
        Lower is better. The chance of censoring is estimated from these rows.

    References
    ----------
    .. [1] Graf, E., Schmoor, C., Sauerbrei, W. and Schumacher, M. (1999). Assessment and
       comparison of prognostic classification schemes for survival data. Statistics in Medicine,
       18(17-18), 2529-2545.

    Examples
    --------
    >>> from gapwood.stats.survival import brier_scores
    >>> brier_scores([1, 3], [1, 1], [[0.5], [0.5]], times=[2]).tolist()
    [0.25]
    """
    time, event, weights = _checked(time, event, weights)
    times, survival = as_numbers("times", np.atleast_1d(times)), np.asarray(survival, float)
    if survival.shape != (len(time), len(times)) or not ((survival >= 0) & (survival <= 1)).all():
        raise ValueError(f"survival must hold {len(time)} by {len(times)} probabilities.")
    errors = np.square(1 - survival - (event[:, None] & (time[:, None] <= times)))
    known = np.column_stack([censoring_weights(time, event, at, weights) for at in times])
    return weights @ (known * errors) / weights.sum()


def integrated_brier_score(
    time: Any, event: Any, survival: Any, times: Any, weights: Any = None
) -> float:
    """The mean of `brier_scores` from the first time to the last, by the trapezoidal rule.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    survival : array-like of shape (rows, times)
        As `predict_survival` gives it.
    times : array-like of shape (times,)
        Two or more, in rising order, within the follow-up.
    weights : array-like of shape (rows,), default=None
        Relative weights.

    Returns
    -------
    float
        Lower is better.

    Examples
    --------
    >>> from gapwood.stats.survival import integrated_brier_score
    >>> integrated_brier_score([1, 4], [1, 1], [[0.5, 0.5], [0.5, 0.5]], times=[2, 3])
    0.25
    """
    times = as_numbers("times", np.atleast_1d(times))
    if len(times) < 2 or (np.diff(times) <= 0).any():
        raise ValueError("times must be two or more, in rising order.")
    scores = brier_scores(time, event, survival, times, weights)
    return float(np.trapezoid(scores, times) / np.ptp(times))


def concordance(time: Any, event: Any, risk: Any, weights: Any = None) -> float:
    """Harrell's C: how often, of two rows, the one whose event came first has the higher risk.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    risk : array-like of shape (rows,)
        Higher for an earlier event. Equal risks count half.
    weights : array-like of shape (rows,), default=None
        Relative weights. A pair has the product of its two.

    Returns
    -------
    float
        NaN if no pair's order is known.

    References
    ----------
    .. [1] Harrell, F. E., Califf, R. M., Pryor, D. B., Lee, K. L. and Rosati, R. A. (1982).
       Evaluating the yield of medical tests. JAMA, 247(18), 2543-2546.

    Examples
    --------
    >>> from gapwood.stats.survival import concordance
    >>> concordance([1, 2, 3], [1, 0, 1], risk=[0.5, 0.2, 0.7])
    0.5
    """
    return concordance_interval(time, event, risk, weights).value


def concordance_interval(
    time: Any, event: Any, risk: Any, weights: Any = None, groups: Any = None
) -> Estimate:
    """`concordance`, with a 95% interval from the infinitesimal jackknife.

    Parameters
    ----------
    time : array-like of shape (rows,)
        The time of the event, or the end of follow-up.
    event : array-like of shape (rows,)
        1 or True where the event happened.
    risk : array-like of shape (rows,)
        Higher for an earlier event.
    weights : array-like of shape (rows,), default=None
        Relative weights.
    groups : array-like of shape (rows,), default=None
        Rows with the same value are not independent.

    Returns
    -------
    Estimate
        The named tuple (value, lower, upper).

    Examples
    --------
    >>> from gapwood.stats.survival import concordance_interval
    >>> value, lower, upper = concordance_interval([1, 2, 3, 4], [1, 1, 1, 0], [3, 4, 2, 1])
    >>> lower < value <= upper
    True
    """
    check_same_rows(time=time, risk=risk)
    time, event, weights = _checked(time, event, weights)
    ranks = np.unique(as_numbers("risk", risk), return_inverse=True)[1]
    places = _places(time, event)
    as_first = event * _pairs(-places, ranks, weights)
    as_second = _pairs(places, ranks.max() - ranks, weights * event)
    agreeing, pairs = weights * (as_first + as_second)
    if not pairs.any():
        return Estimate(math.nan, math.nan, math.nan)
    value = agreeing.sum() / pairs.sum()
    # Each pair is counted from both of its rows, so a row's influence is twice its share.
    spread = clustered.ratio(2 * agreeing - value * pairs, pairs, _clusters(groups, time))
    return Estimate(float(value), max(spread.lower, 0.0), min(spread.upper, 1.0))


def _pairs(places: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, rows): the weight in earlier places that ranks lower (ties half), and all of it."""
    return _count_pairs(np.argsort(places, kind="stable"), places, ranks, weights)


@kernel
def _count_pairs(
    order: np.ndarray, places: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    out = np.zeros((2, len(places)))
    tree, tied = np.zeros(len(places) + 1), np.zeros(len(places))  # a Fenwick tree by rank
    n_added, total = 0, 0.0
    for row in order:
        while places[order[n_added]] < places[row]:
            other = order[n_added]
            node = ranks[other] + 1
            while node < len(tree):
                tree[node] += weights[other]
                node += node & -node
            tied[ranks[other]] += weights[other]
            n_added, total = n_added + 1, total + weights[other]
        node = ranks[row]
        out[0, row], out[1, row] = tied[node] / 2, total
        while node:
            out[0, row] += tree[node]
            node -= node & -node
    return out


def _places(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """The order of the times, in which an event comes before a censoring at the same time."""
    return 2 * np.unique(time, return_inverse=True)[1] + ~event


def _clusters(groups: Any, time: np.ndarray) -> np.ndarray:
    if groups is None:
        return np.arange(len(time))
    check_same_rows(time=time, groups=groups)
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def _checked(time: Any, event: Any, weights: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    check_same_rows(time=time, event=event, **({} if weights is None else {"weights": weights}))
    sizes = np.ones(len(time)) if weights is None else as_numbers("weights", weights)
    if not (np.isfinite(sizes).all() and sizes.min() >= 0 and sizes.any()):
        raise ValueError("weights must be finite and 0 or more, and not all 0.")
    return as_numbers("time", time), as_outcomes("event", event), sizes / sizes.max()
