"""Whether the data go against a monotone constraint."""

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared
from gapwood.core.outcomes import Family
from gapwood.ensemble.constraints import Constraints
from gapwood.stats import clustered
from gapwood.stats.means import holm
from gapwood.table.schema import Schema

_ALPHA, _LEAST_ROWS = 0.01, 30


def check_constraints(data: Prepared, explained: Explained, family: Family) -> pd.DataFrame:
    """A score test of each: held-out residuals fall along a column that is wrongly made to rise.

    They do so too if only a part of its effect runs the other way.
    """
    if not (signs := data.design.constraints):
        return pd.DataFrame(columns=["column", "direction", "p_holm", "contradicted"])
    tested, table, frame = data.sample(data.tested), [], data.X[list(signs)]
    actual, predicted = family.claims(explained.mean[tested.rows], tested.y)
    constraints = Constraints.learn(signs, Schema.learn(frame), frame, family)
    assert constraints is not None
    for name, ranks in constraints.ranked(frame).iloc[tested.rows].rank().items():
        known, p_value = ranks.notna().to_numpy(), np.nan
        if known.sum() >= _LEAST_ROWS and ranks.nunique() > 1:
            weights, pair = tested.weights[known], np.array([ranks, actual - predicted])[:, known]
            products = (pair - np.average(pair, axis=1, weights=weights)[:, None]).prod(axis=0)
            test = clustered.mean(signs[str(name)] * products, tested.clusters[known], weights)
            p_value = test.p_value / 2 if test[0] < 0 else 1 - test.p_value / 2
        direction = "increasing" if signs[str(name)] > 0 else "decreasing"
        table.append({"column": name, "direction": direction, "p": p_value})
    found = pd.DataFrame(table)
    found["p_holm"] = holm(found.pop("p"))
    return found.assign(contradicted=found["p_holm"] < _ALPHA)
