"""Section 3.9: held-out cases sorted by risk, Table 4's examples, and the loss saved."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gapwood.decide.costs import Costs
from gapwood.decide.triage import RISKS, loss_saved, triage, triage_as_published
from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.counts import share
from gapwood.studies.trees.names import DEFAULT, PAPER


def triage_tables(
    predictions: pd.DataFrame,
    *,
    costs: Mapping[str, Any],
    actions: Mapping[str, str],
    **thresholds: float,
) -> dict[str, pd.DataFrame]:
    """The paper's model under the paper's rule, beside our default under its rule of costs."""
    prices = Costs(**costs)
    examples, groups, savings = [], [], []
    for keys, of_data in grouped(predictions, "data"):
        paper, default = (
            of_data[of_data["method"] == m].set_index("row") for m in (PAPER, DEFAULT)
        )
        cases = {
            PAPER: paper.join(
                triage_as_published(paper["p"], prices, actions=actions, **thresholds)
            ),
            DEFAULT: default.join(
                triage(
                    default["p"], default["p_lower"], default["p_upper"], prices, actions=actions
                )
            ),
        }
        for company, row in _examples(cases[PAPER]).items():
            examples += [keys | _case(company, own.loc[row]) for own in cases.values()]
        for method, own in cases.items():
            for risk in RISKS:
                chosen = (own["risk"] == risk).to_numpy()
                groups.append(
                    keys
                    | {"method": method, "risk": risk, "action": actions[risk]}
                    | {"cases": chosen.sum(), "share_of_cases": chosen.mean()}
                    | bounded("event_rate", share(own["y"].to_numpy()[chosen] == 1))
                )
            saved = loss_saved(own["y"], own, prices).rename(columns=_SAVINGS)
            savings.append(saved.assign(**keys, method=method)[["data", "method", *saved]])
    return {
        "table4": pd.DataFrame(examples),
        "triage": pd.DataFrame(groups),
        "savings": pd.concat(savings),
    }


_SAVINGS = {"share_lower": "share_saved_lower", "share_upper": "share_saved_upper", "p_value": "p"}


def _examples(cases: pd.DataFrame) -> dict[str, int]:
    """The row of median probability in each category that has any. Outcomes play no part."""
    ranked = cases.sort_values("p", kind="stable")
    members = [ranked.index[ranked["risk"] == risk] for risk in reversed(RISKS)]
    return {
        name: rows[len(rows) // 2] for name, rows in zip("ABC", members, strict=True) if len(rows)
    }


def _case(company: str, case: pd.Series) -> dict[str, Any]:
    return (
        {"company": company, "row": case.name, "gaps": case["gaps"], "event": bool(case["y"])}
        | {"method": case["method"]}
        | bounded("posterior_mean", [case["p"], case["p_lower"], case["p_upper"]])
        | {name: case[name] for name in ("entropy", "aleatoric", "epistemic", "risk", "action")}
    )
