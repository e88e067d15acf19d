"""What a study with a follow-up time shows beyond its horizon: concordance, and curves by risk."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared
from gapwood.stats.results import Estimate
from gapwood.stats.survival import concordance_interval, kaplan_meier

_GROUPS = {
    2: ["Lower half", "Upper half"],
    4: ["Lowest quarter", "Second", "Third", "Highest quarter"],
}
_GROUP_ROWS, _POINTS, _LEAST_AT_RISK = 40, 60, 10


class OverTime(NamedTuple):
    concordance: Estimate
    curves: pd.DataFrame  # group, time, at_risk, risk: Kaplan-Meier's, by predicted risk
    n_events: int
    n_open: int  # rows whose follow-up ended before the horizon


def over_time(data: Prepared, explained: Explained) -> OverTime | None:
    target = data.target.take(rows := data.tested)
    if target.censored is None:
        return None
    time, event, risk = target.y, ~target.censored, explained.mean[rows, 1]
    weights, names = (
        target.weighted(np.ones(len(rows))),
        _GROUPS[4 if len(rows) >= 4 * _GROUP_ROWS else 2],
    )
    shares = np.arange(1, len(names)) / len(names)
    groups = np.quantile(risk, shares, weights=weights, method="inverted_cdf").searchsorted(risk)
    curves = []
    for group in np.unique(groups):
        own = groups == group
        ordered = np.sort(time[own])
        # The end of a curve rests on so few rows that it would mislead.
        times = np.linspace(0, ordered[-min(_LEAST_AT_RISK, len(ordered) // 2 + 1)], _POINTS)
        survival = kaplan_meier(time[own], event[own], weights[own]).at(times)
        columns = {"time": times, "at_risk": len(ordered) - ordered.searchsorted(times)}
        curves.append(pd.DataFrame({"group": names[group], **columns, "risk": 1 - survival}))
    concordance = concordance_interval(time, event, risk, weights, data.clusters[rows])
    return OverTime(
        concordance, pd.concat(curves), int(event.sum()), len(rows) - len(data.sample(rows).rows)
    )
