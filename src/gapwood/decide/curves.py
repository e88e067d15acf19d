"""The decision curve: what acting on a model is worth at each threshold (Vickers and Elkin)."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.decide.prevalence import class_weights
from gapwood.stats.inputs import as_numbers, as_outcomes, as_risks, check_same_rows


def decision_curve(
    y: Any,
    probability: Any,
    thresholds: Any = None,
    *,
    prevalence: float | None = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """The net benefit of acting on the rows above each threshold, and of acting on all of them.

    Net benefit is events caught for each row, less false alarms at threshold / (1 - threshold)
    each. Acting on no row has none. With `prevalence`, rows are weighted to that share of events;
    `probability` should then be corrected to it as well. `sample_weight` weighs the rows first.

    Columns: threshold, net_benefit, act_on_all, flagged (the share of rows acted on).
    """
    check_same_rows(y=y, probability=probability)
    actual, risks = as_outcomes("y", y), as_risks("probability", probability)
    cuts = as_numbers("thresholds", np.arange(1, 100) / 100 if thresholds is None else thresholds)
    if ((cuts < 0) | (cuts >= 1)).any():
        raise ValueError("thresholds must be at least 0 and below 1.")
    sizes = (
        np.ones(len(risks)) if sample_weight is None else as_numbers("sample_weight", sample_weight)
    )
    check_same_rows(y=y, sample_weight=sizes)
    share, weights = np.average(actual, weights=sizes), np.ones(2)
    if prevalence is not None:
        weights = class_weights([1 - share, share], [1 - prevalence, prevalence])
        share = prevalence
    order = np.argsort(risks)
    below = np.searchsorted(risks[order], cuts, "right")
    alarms, hits = (
        weight * (total[-1] - total[below]) / sizes.sum()
        for weight, rows in zip(weights, (~actual, actual), strict=True)
        for total in [np.append(0, (sizes * rows)[order].cumsum())]
    )
    odds = cuts / (1 - cuts)
    return pd.DataFrame(
        {
            "threshold": cuts,
            "net_benefit": hits - odds * alarms,
            "act_on_all": share - odds * (1 - share),
            "flagged": hits + alarms,
        }
    )
