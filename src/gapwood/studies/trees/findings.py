"""What paper 1's tables say: in plain words, and as our figure for each printed claim."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import number, pick, select
from gapwood.studies.scoreboard import Found, Interval, Measure, Tables, measures_of
from gapwood.studies.trees.names import (
    BASE_RATE,
    BOOSTING,
    DEFAULT,
    FOREST,
    PAPER,
    TUNED_PAPER,
    VARIANTS,
)
from gapwood.table.wording import listed

_LEVEL = 0.05
_VERDICTS = ("better than", "not clearly different from", "worse than")


def findings(tables: Tables) -> Iterator[str]:
    yield _xor(tables["xor"])
    for data, scores in tables["scores"].groupby("data", sort=False):
        yield _ranking(str(data), scores.set_index("method"))
    yield _treatments(tables["table1"])
    yield _injected_gaps(tables["controlled_summary"])
    yield _triage(tables["savings"])
    yield _convergence(tables["sampler"])


def _xor(table: pd.DataFrame) -> str:
    paper, default = (select(table, method=variant).iloc[0] for variant in VARIANTS)
    return (
        f"On XOR, whose true tree has 3 splits, the paper's sampler is {paper['accuracy']:.1%} "
        f"accurate over {paper['runs']} runs and most often draws {paper['commonest_splits']} "
        f"splits. Our default is {default['accuracy']:.1%} accurate and most often draws "
        f"{default['commonest_splits']}."
    )


def _ranking(data: str, scores: pd.DataFrame) -> str:
    rivals = {PAPER: "the paper's Ext", FOREST: "the forest", BOOSTING: "boosting"}
    groups: dict[str, list[str]] = {verdict: [] for verdict in _VERDICTS}
    better, level, worse = groups.values()
    for method, name in rivals.items():
        row = scores.loc[method]
        group = level if row["p_holm"] >= _LEVEL else better if row["extra_log_loss"] > 0 else worse
        group.append(f"{name} ({number(row['log_loss'])})")
    verdicts = [f"{verdict} {listed(names)}" for verdict, names in groups.items() if names]
    return (
        f"{data}: our default has a log loss of {number(scores.loc[DEFAULT, 'log_loss'])}, where "
        f"the base rate has {number(scores.loc[BASE_RATE, 'log_loss'])}. That is "
        f"{'; '.join(verdicts)}."
    )


def _treatments(table1: pd.DataFrame) -> str:
    records = []
    for variant in VARIANTS:
        tests = select(table1, variant=variant, rival="Cont", score="log_loss")
        clear = tests.loc[tests["p_holm"] < _LEVEL, "difference"]
        records.append(_record((clear < 0).sum(), (clear > 0).sum(), len(tests)))
    return (
        "The paper finds that indicators of gaps (Ext) beat a constant in their place (Cont). On "
        f"the stand-ins for its data, Ext's log loss is {records[0]} with the paper's sampler, "
        f"and {records[1]} with our default."
    )


def _injected_gaps(summary: pd.DataFrame) -> str:
    totals = summary.groupby(["method", "score"])[["lower_in", "higher_in", "undecided_in"]].sum()
    entropy = totals.loc[TUNED_PAPER, "entropy"]
    paper, ours = (
        _record(loss["lower_in"], loss["higher_in"], loss.sum())
        for loss in (totals.loc[TUNED_PAPER, "log_loss"], totals.loc[DEFAULT, "log_loss"])
    )
    return (
        "With injected gaps, the paper's sampler is clearly surer than the tuned forest (lower "
        f"entropy) in {entropy['lower_in']} of {entropy.sum()} conditions. Its log loss, which "
        f"punishes false sureness, is {paper}. Our untuned default's is {ours}."
    )


def _record(better: int, worse: int, total: int) -> str:
    parts = [f"{word} in {n}" for word, n in (("better", better), ("worse", worse)) if n]
    return f"clearly {listed(parts)} of {total} cases" if parts else "never clearly different"


def _triage(savings: pd.DataFrame) -> str:
    def change(method: str, baseline: str) -> str:
        own = select(savings, data=data, method=method, baseline=baseline)
        saved = pick(own, "share_saved")[0]
        return f"{abs(saved):.0%} {'less' if saved > 0 else 'more'}"

    data = savings["data"].iloc[-1]
    return (
        f"At the assumed costs, on {data}, the paper's triage loses "
        f"{change(PAPER, 'threshold 0.5')} than acting above a probability of 0.5, and ours "
        f"{change(DEFAULT, 'threshold 0.5')}. Against acting wherever that is expected to be "
        f"cheaper, with no reviews, they lose {change(PAPER, 'cost threshold')} and "
        f"{change(DEFAULT, 'cost threshold')}, given what is assumed of a review."
    )


def _convergence(sampler: pd.DataFrame) -> str:
    rhat = select(sampler, method=DEFAULT)["rhat_median_prediction"]
    reading = (
        "Above 1.01 the chains have not mixed: a prediction is then an average over the modes "
        "that they found, not over the exact posterior."
        if not (rhat <= 1.01).all()
        else "That is within the usual limit of 1.01."
    )
    return (
        f"R-hat of our default's typical prediction runs from {rhat.min():.2f} to "
        f"{rhat.max():.2f} over the data sets. {reading}"
    )


def measures(tables: Tables, played: Mapping[str, tuple[str, str]]) -> dict[str, Measure]:
    """`played` holds, for each role in trees.data, the name and the label of its data set."""
    found = measures_of("xor", tables["xor"]["data"].iloc[0], _xor_figures(tables["xor"]))
    for role, (dataset, label) in played.items():
        own = {name: table[table["data"] == label] for name, table in tables.items()}
        if role == "firms":
            found |= measures_of(dataset, label, _firms(own))
            continue
        if len(own["controlled_tests"]):
            found |= measures_of(dataset, label, _controlled(role, own["controlled_tests"]))
        if len(own["table3"]):
            found |= measures_of(dataset, label, _times(role, own["table3"]))
    return found


def _xor_figures(table: pd.DataFrame) -> Found:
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
