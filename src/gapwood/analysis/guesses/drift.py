"""Whether the target moves with a date, or with a number that might merely count the rows."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gapwood.analysis import splitting
from gapwood.analysis.guesses.roles import is_in_order, is_label
from gapwood.core.outcomes import Family
from gapwood.core.target import Target

_CHANCE = 1e-3
_PERIODS, _LEAST_TIMES = 10, 4
_LEAST_DRIFT = 0.01  # of the baseline's loss
_LEAST_DATED = 0.9
_GENERATION = pd.Timedelta(days=25 * 365)
_MOST_LEVELS, _MOST_ROWS = 30, 2000


def ranked_outcomes(family: Family, y: np.ndarray) -> np.ndarray:
    """(rows, watched outputs): ranks of what was observed, so that no outlier sways a test."""
    observed = pd.DataFrame({k: family.observed(y, k) for k in family.watched})
    return observed.rank().to_numpy() / len(y)


def is_calendar(cells: pd.Series) -> bool:
    """Dates that may say when rows arose. Birth dates are scattered over a generation or more."""
    if cells.dtype.kind != "M" or cells.notna().mean() < _LEAST_DATED:
        return False
    dates = cells.dropna()
    if (n_times := dates.nunique()) < _LEAST_TIMES:
        return False
    rising = (dates.diff() >= pd.Timedelta(0)).mean()
    on_a_grid = dates.dt.day.nunique() <= 4 and n_times > 4
    is_scattered = 0.2 < rising < 0.8 and not on_a_grid
    return not (is_scattered and dates.quantile(0.95) - dates.quantile(0.05) > _GENERATION)


def drift(cells: pd.Series, family: Family, y: np.ndarray, units: np.ndarray) -> float:
    """The share of the loss that knowing the period removes, or 0 if it is slight or chance."""
    places = splitting.moments(cells)
    dated = places >= 0
    places, y, units = places[dated], y[dated], units[dated]
    periods = np.maximum(splitting.forward_folds(places, _PERIODS - 1), -1) + 1
    once = ~pd.Series(units * _PERIODS + periods).duplicated().to_numpy()
    if _p_value(periods[once], ranked_outcomes(family, y[once])) >= _CHANCE:
        return 0.0
    target = Target(family, y)
    means = np.array([family.baseline(target.take(periods == k)) for k in range(periods.max() + 1)])
    overall = np.tile(family.baseline(target), (len(y), 1))
    share = 1 - family.row_loss(means[periods], y).sum() / family.row_loss(overall, y).sum()
    return float(share) if share >= _LEAST_DRIFT else 0.0


def unexplained_trend(cells: pd.Series, others: pd.DataFrame, outcomes: np.ndarray) -> float:
    """The share of what `others` leave of the target that a curve in `cells` explains.

    It is 0 if chance explains that, or if the rows were sorted by the target and then numbered.
    """
    rows = np.flatnonzero(cells.notna())
    rows = rows[np.argsort(cells.to_numpy()[rows], kind="stable")]
    changes = np.diff(outcomes[rows], axis=0).any(axis=1).sum()
    if changes <= outcomes.shape[1] or (is_in_order(outcomes[rows, 0]) and cells.min() <= 1):
        return 0.0
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    curve = np.vander(np.linspace(-1, 1, len(rows)), 4)
    share = _explained(curve[:, -1:], curve, outcomes[rows])
    if share and (terms := _terms(others.iloc[rows])).shape[1] < len(rows) / 2:
        plain = np.column_stack([curve[:, -1:], terms])
        return _explained(plain, np.column_stack([curve, terms]), outcomes[rows])
    return share


def _terms(frame: pd.DataFrame) -> np.ndarray:
    terms = [np.empty((len(frame), 0))]
    for _, cells in frame.items():
        if not is_label(cells):
            terms.append(cells.rank(pct=True).fillna(0.5).to_numpy()[:, None])
        elif cells.nunique() <= _MOST_LEVELS:
            terms.append(pd.get_dummies(cells.astype(object)).to_numpy(np.float64))
    return np.hstack(terms)


def _explained(fewer: np.ndarray, more: np.ndarray, outcomes: np.ndarray) -> float:
    """By the terms that `more` adds, if a score test finds them beyond chance."""
    before, after = (
        np.sum((outcomes - terms @ np.linalg.lstsq(terms, outcomes)[0]) ** 2)
        for terms in (fewer, more)
    )
    share = 1 - after / before if before > 1e-9 else 0.0
    statistic = share * (len(outcomes) - fewer.shape[1])
    return (
        float(share) if chdtrc(more.shape[1] - fewer.shape[1], max(statistic, 0)) < _CHANCE else 0.0
    )


def _p_value(periods: np.ndarray, outcomes: np.ndarray) -> float:
    """The lesser of Kruskal and Wallis's and of a test for trend, with Bonferroni's correction."""
    sizes, least = np.bincount(periods), 1.0
    for ranks in outcomes.T[outcomes.std(axis=0) > 1e-12]:
        sums = np.bincount(periods, (ranks - ranks.mean()) / ranks.std())
        trend = len(ranks) * np.corrcoef(periods, ranks)[0, 1] ** 2
        least = min(least, chdtrc(len(sizes) - 1, np.sum(sums**2 / sizes)), chdtrc(1, trend))
    return 2 * outcomes.shape[1] * least
