"""Our figure for each of paper 1's claims, taken from the finished tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapwood.studies.rows import pick, select
from gapwood.studies.scoreboard import Found, Interval, Measure, Tables
from gapwood.studies.trees.names import DEFAULT, FOREST, PAPER, TUNED_PAPER, VARIANTS


def measures(tables: Tables, played: Mapping[str, tuple[str, str]]) -> dict[str, Measure]:
    """`played` holds, for each role in trees.data, the name and the label of its data set."""
    found = {}

    def add(dataset: str, label: str, figures: Found) -> None:
        found.update({name: Measure(dataset, label, *ours) for name, ours in figures})

    add("xor", tables["xor"]["data"].iloc[0], _xor(tables["xor"]))
    for role, (dataset, label) in played.items():
        own = {name: table[table["data"] == label] for name, table in tables.items()}
        if role == "firms":
            add(dataset, label, _firms(own))
            continue
        if len(own["controlled_tests"]):
            add(dataset, label, _controlled(role, own["controlled_tests"]))
        if len(own["table3"]):
            add(dataset, label, _times(role, own["table3"]))
    return found


def _xor(table: pd.DataFrame) -> Found:
    for name in ("accuracy", "acceptance", "splits", "commonest_splits"):
        yield f"xor {name}", [pick(table, name, method=variant) for variant in VARIANTS]
    # The default's traces are too coarse to show the first few hundred proposals.
    for name in ("first_log_likelihood", "settled_after"):
        yield f"xor {name}", [pick(table, name, method="paper")]


def _controlled(role: str, tests: pd.DataFrame) -> Found:
    for score in ("accuracy", "f1", "entropy"):
        ours = []
        for method in (TUNED_PAPER, DEFAULT):
            own = select(tests, method=method, score=score)
            badness = own["difference_upper"] if score == "entropy" else own["difference"].abs()
            ours.append(pick(own.loc[[badness.idxmax()]], "difference"))
        yield f"{role} {score}", ours


def _times(role: str, table: pd.DataFrame) -> Found:
    seconds = [pick(table, "seconds", method=method) for method in (PAPER, DEFAULT)]
    yield f"seconds {role}", seconds
    if role == "credit":
        forest = pick(table, "seconds", method=FOREST)[0]
        yield "slowdown", [(ours[0] / forest, np.nan, np.nan) for ours in seconds]


def _firms(tables: Tables) -> Found:
    def both(table: str, name: str, treatment: str, **equal: Any) -> list[Interval]:
        return [pick(tables[table], name, method=f"{v} {treatment}", **equal) for v in VARIANTS]

    for score in ("accuracy", "roc_auc", "pr_auc", "brier"):
        for treatment in ("Cont", "ContCat", "Ext"):
            yield f"{score} {treatment}", both("scores", score, treatment)
        for rival in ("Cont", "ContCat"):
            tests = select(tables["table1"], score=score, rival=rival)
            yield f"{score} over {rival}", [pick(tests, "difference", variant=v) for v in VARIANTS]
    for treatment, cut in (("Cont", 0.4), ("Ext", 0.41)):
        for score in ("recall", "precision", "f1", "specificity", "accuracy"):
            yield f"{score} {treatment} at {cut}", both("table2", score, treatment, threshold=cut)
        yield f"hl_p {treatment}", both("calibration", "p", treatment)
    yield "splits", both("sampler", "splits", "Ext")
    shares = [f"{variant}_share" for variant in VARIANTS]
    yield "top indicator", [pick(tables["indicators"].nlargest(1, name), name) for name in shares]
    yield "best min_leaf", [pick(tables["search"].nlargest(1, "accuracy"), "min_leaf")]
    yield "searched acceptance", [pick(tables["search"], "acceptance", chosen=True)]
    savings = select(tables["savings"], baseline="threshold 0.5")
    yield "loss saved", [pick(savings, "share_saved", method=m) for m in (PAPER, DEFAULT)]
