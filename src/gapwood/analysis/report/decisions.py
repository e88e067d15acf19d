"""What the triage does on the tested rows, weighted to the stated prevalence."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.predictions import Policy
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.report.rows import corrected
from gapwood.core.outcomes import Family
from gapwood.decide.curves import decision_curve
from gapwood.decide.triage import RISKS, realised_loss
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered
from gapwood.stats.means import holm


class Decisions(NamedTuple):
    """`classes` has each triage class's share of the rows, and its `outcome`: the rate of the event
    or of passing the limit, else of the right class, else the mean absolute error."""

    classes: pd.DataFrame
    savings: pd.DataFrame | None = None
    curve: pd.DataFrame | None = None


def judge_triage(
    data: Prepared, explained: Explained, policy: Policy, family: Family, triage: pd.Series
) -> Decisions:
    rows, y, clusters, weights = data.sample(data.tested)
    mean, sorted_into = corrected(explained, policy)[rows], triage.to_numpy()[rows]
    if policy.prevalence is not None:
        weights = weights * np.array(policy.prevalence)[y] / np.bincount(y, weights)[y]
    # A row's triage is known even where its outcome is not.
    counts = triage.iloc[data.tested].value_counts()
    outcome = family.review_outcome(mean, y) if policy.limit is None else y > policy.limit
    measure, table = clustered.share if outcome.dtype == bool else clustered.mean, []
    for name in (*RISKS[::-1], "accept", "review"):
        if (some := sorted_into == name).any():
            table.append(
                {"triage": name, "rows": int(counts[name])}
                | {"share": weights[some].sum() / weights.sum()}
                | bounded("outcome", measure(outcome[some], clusters[some], weights[some]))
                | {"of_all": (weights * outcome)[some].sum() / ((weights * outcome).sum() or 1)}
            )
    if policy.costs is None or (event := family.event) is None:
        return Decisions(pd.DataFrame(table))

    cases = pd.DataFrame({"probability": mean[:, event], "risk": sorted_into})
    losses = realised_loss(outcome, cases, policy.costs)
    savings = pd.DataFrame(
        {"strategy": name}
        | bounded("loss", clustered.mean(loss.to_numpy(), clusters, weights))
        | bounded("saved", saved)
        | {"p": np.nan if name == "triage" else saved.p_value}
        for name, loss in losses.items()
        for saved in [clustered.mean((loss - losses["triage"]).to_numpy(), clusters, weights)]
    )
    share = np.average(outcome, weights=weights)
    widest = min(max(2 * policy.costs.threshold, 4 * share, 0.05), 0.95)
    thresholds = np.linspace(0, widest, 41)[1:]
    curve = decision_curve(outcome, mean[:, event], thresholds, sample_weight=weights)
    return Decisions(pd.DataFrame(table), savings.assign(p_holm=holm(savings["p"])), curve)
