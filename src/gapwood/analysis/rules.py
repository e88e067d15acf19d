"""Readable rules, found on some of the folds and counted on the others."""

from typing import Any

import numpy as np

from gapwood.analysis.preparation import Prepared, some_of
from gapwood.analysis.splitting import UNDATED
from gapwood.core.outcomes import Family
from gapwood.core.target import Target
from gapwood.decide.explain_rules import learn_rules
from gapwood.stats import clustered

_MOST_CELLS = 2_000_000


def held_out_rules(data: Prepared, family: Family, rng: np.random.Generator) -> dict[str, Any]:
    """Each rule's support, and the observed mean of the output that it speaks of."""
    n_folds = data.folds.max() + 1
    counting = np.flatnonzero(data.folds >= (n_folds + (data.design.time is None)) // 2)
    finding = np.setdiff1d(data.labelled, counting)
    finding = finding[data.folds[finding] != UNDATED]
    if data.design.keeps_units_apart:
        finding = finding[~np.isin(data.units[finding], data.units[counting])]
    finding = some_of(finding, max(_MOST_CELLS // data.X.shape[1], 1000), rng)
    summary = {"found_on": len(finding), "counted_on": len(counting), "rules": []}
    if not len(finding):
        return summary
    y = family.decided_y(data.y)
    rules = learn_rules(data.X.iloc[finding], Target(family.decided, y[finding]))
    found, followed = (rules.assign(data.X.iloc[rows]) for rows in (finding, counting))
    table: list[dict[str, Any]] = []
    for k, conditions in enumerate(rules.conditions):
        rows = counting[followed == k]
        shares = family.baseline(Target(family, data.y[finding[found == k]]))
        label = int(family.focus(shares[None])[0])
        outcome = family.observed(data.y[rows], label)
        rate = clustered.level_of(outcome, data.clusters[rows]) if len(rows) else [np.nan] * 3
        table.append(
            {"conditions": conditions, "class": label, "rows": len(rows)}
            | dict(zip(("value", "lower", "upper"), rate, strict=True))
        )
    table.sort(key=lambda rule: (rule["class"], not rule["rows"], -rule["value"]))
    return summary | {"rules": table if len(table) > 1 else []}
