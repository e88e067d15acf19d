"""Section 6.1: the trees' average predictions as chains, and the chains of MICE behind them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gapwood.missing.summaries import convergence_table as mice_convergence
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.convergence import convergence
from gapwood.studies.forest.designs import paper_gaps, simulate
from gapwood.studies.forest.names import STANDARDISED
from gapwood.studies.forest.variants import forests


def trace_forests(
    *,
    n_rows: int,
    n_columns: int,
    rates: Iterable[float],
    gaps: Mapping[str, Any],
    forest: Mapping[str, int],
    seed: int,
) -> Records:
    """The "traces" and "table1" of both variants, fitted to all rows at each MCAR rate."""
    records, whole = Records(), simulate(STANDARDISED, n_rows, n_columns, seed)
    at_random = [
        (rate, whole._replace(X=paper_gaps(whole.X, ("mcar", rate), seed, **gaps)))
        for rate in rates
    ]
    for method, make in forests("continuous", **forest).items():
        for rate, data in at_random:
            model = make(random_state=derive_seed(seed, method, rate)).fit(data.X, data.y)
            traces = model.traces(data.X).rename(columns={"mean_prediction": "prediction"})
            chains = traces.pivot(index="imputation", columns="tree")["prediction"].to_numpy()
            rhat, upper = gelman_rubin(chains)
            row = {"rhat": rhat, "rhat_limit": upper, "ess": convergence(chains).ess}
            mice = model.imputation_traces_  # the means and spreads of the imputed columns
            worst = mice_convergence(mice)["rhat"].max() if mice else np.nan
            row |= {"trees": chains.size, "worst_mice_rhat": worst}
            keys = {"data": data.label, "method": method, "rate": rate}
            records.add("traces", traces, **keys)
            records.add("table1", pd.DataFrame([row]), **keys)
    return records


def gelman_rubin(chains: np.ndarray) -> tuple[float, float]:
    """The classic R-hat of (chains, draws) and its upper 97.5% limit, which the paper prints.

    From Gelman and Rubin (1992), with Brooks and Gelman's (1998) correction of the freedom.
    """
    m, n = chains.shape
    means, variances = chains.mean(axis=1), chains.var(axis=1, ddof=1)
    within, between = variances.mean(), means.var(ddof=1)
    shrink, inflate = (n - 1) / n, (m + 1) / m
    pooled = shrink * within + inflate * between
    (of_within, of_both), _ = np.cov(variances, (means - means.mean()) ** 2) / m
    of_pooled = (
        shrink**2 * of_within
        + inflate**2 * 2 * between**2 / (m - 1)
        + 2 * shrink * inflate * of_both
    )
    freedom = 2 * pooled**2 / of_pooled
    factors = np.array([1, stats.f.ppf(0.975, m - 1, 2 * within**2 / of_within)])
    ratios = shrink + factors * inflate * between / within
    estimate, upper = np.sqrt(ratios * (freedom + 3) / (freedom + 1))
    return estimate, upper
