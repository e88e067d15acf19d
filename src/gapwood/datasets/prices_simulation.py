"""Monthly prices on the graph of paper 3's Table 1, whose true class probabilities are known.

Each log price is a weighted sum of its causes in the same month, plus a shock of its own. Every
shock is an AR(1) series with one persistence, so the log prices are too.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gapwood.datasets.prices import Prices
from gapwood.datasets.rice_graph import EDGES, LABELS, NODES, TARGET, causes

EXPLAINED = 0.9
"""The share of a log price's variance that its causes explain."""
PERSISTENCE = 0.9
_LEVEL, _VOLATILITY = 100.0, 0.2


def simulate_prices(n_months: int, seed: int) -> Prices:
    shocks = np.random.default_rng(seed).standard_normal((n_months, len(NODES)))
    for month in range(1, n_months):
        shocks[month] *= np.sqrt(1 - PERSISTENCE**2)
        shocks[month] += PERSISTENCE * shocks[month - 1]
    frame = pd.DataFrame(
        _LEVEL * np.exp(_VOLATILITY * shocks @ _loadings().T),
        pd.period_range("2008-01", periods=n_months, freq="M"),
        list(LABELS.values()),
    )
    edges = tuple((LABELS[cause], LABELS[effect]) for cause, effect in EDGES)
    return Prices(frame, LABELS[TARGET], "Simulation of Table 1's graph", edges, simulated=True)


def true_probabilities(prices: Prices, cuts: np.ndarray, forecast: bool) -> np.ndarray:
    """(months, labels): given the month's other prices or, for a forecast, all earlier months."""
    scores = _standard(prices.frame)
    if forecast:
        mean = PERSISTENCE * scores.shift()[prices.target].to_numpy()
        variance = 1 - PERSISTENCE**2
    else:
        names = list(LABELS.values())
        whole = pd.DataFrame(_loadings() @ _loadings().T, names, names)
        others = scores.columns.drop(prices.target)
        shared = whole.loc[others, prices.target].to_numpy()
        slopes = np.linalg.solve(whole.loc[others, others], shared)
        mean, variance = scores[others].to_numpy() @ slopes, 1 - shared @ slopes
    below = ndtr((_standard(cuts) - mean[:, None]) / np.sqrt(variance))
    return np.diff(below, prepend=0, append=1)


def _standard(prices: Any) -> Any:
    return np.log(prices / _LEVEL) / _VOLATILITY


@cache
def _loadings() -> np.ndarray:
    """(nodes, shocks), scaled so that every log price has a variance of 1."""
    rows = dict(zip(NODES, np.eye(len(NODES)), strict=True))
    for node in filter(causes, NODES):
        inherited = np.sum([rows[cause] for cause in causes(node)], axis=0)
        inherited *= np.sqrt(EXPLAINED) / np.linalg.norm(inherited)
        rows[node] = inherited + np.sqrt(1 - EXPLAINED) * rows[node]
    return np.array(list(rows.values()))
