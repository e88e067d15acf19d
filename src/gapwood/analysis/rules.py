"""Readable rules, found on some of the folds and counted on the others."""

from dataclasses import replace
from typing import Any

import numpy as np

from gapwood.analysis.preparation import Prepared, some_of
from gapwood.analysis.splitting import UNDATED
from gapwood.core.outcomes import Family
from gapwood.core.target import Target, relative_weights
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
    known = data.sample(finding, as_rates=True)
    if not len(known.rows):
        return summary
    X, target = data.X.iloc[known.rows], Target(family, known.y, relative_weights(known.weights))
    rules = learn_rules(X, replace(target, family=family.decided, y=family.decided_y(known.y)))
    found, followed = rules.assign(X), rules.assign(data.X.iloc[counting])
    table: list[dict[str, Any]] = []
    for k, conditions in enumerate(rules.conditions):
        label = int(family.focus(family.baseline(target.take(found == k))[None])[0])
        own = data.sample(rows := counting[followed == k], as_rates=True)
        outcome = family.observed(own.y, label)
        rate = clustered.level_of(outcome, *own[2:]) if len(own.rows) else [np.nan] * 3
        table.append(
            {"conditions": conditions, "class": label, "rows": len(rows)}
            | dict(zip(("value", "lower", "upper"), rate, strict=True))
        )
    table.sort(key=lambda rule: (rule["class"], not rule["rows"], -rule["value"]))
    return summary | {"rules": table if len(table) > 1 else []}
