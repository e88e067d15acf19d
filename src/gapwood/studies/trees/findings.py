"""What paper 1's tables say: in plain words, and as our figure for each printed claim."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gapwood.pipeline.tables import pick, select
from gapwood.studies.scoreboard import Found, Interval, Measure, Tables, measures_of
from gapwood.studies.trees.names import (
    BOOSTING,
    DEFAULT,
    FOREST,
    MATCHED_FOREST,
    PAPER,
    POOLED,
    THINNED,
    TUNED_PAPER,
    VARIANTS,
)
from gapwood.studies.trees.theses import Played
from gapwood.table.wording import listed

_LEVEL = 0.05


def findings(tables: Tables) -> Iterator[str]:
    """What the theses leave unsaid."""
    yield _ranking(tables["scores"])
    yield _injected_gaps(tables["controlled_means"])
    yield _convergence(tables["sampler"])


def _ranking(scores: pd.DataFrame) -> str:
    def against(*rivals: str) -> str:
        own = scores[scores["method"].isin(rivals)]
        best = own.loc[own.groupby("data")["log_loss"].idxmin()]
        clear = best.loc[best["p_holm"] < _LEVEL, "extra_log_loss"]
        return _record((clear > 0).sum(), (clear < 0).sum(), len(best))

    return (
        f"Against the paper's Ext, as one chain or pooled, our default's log loss is "
        f"{against(PAPER, POOLED)}. Against the best of scikit-learn's forests and boosting, it is "
        f"{against(FOREST, MATCHED_FOREST, BOOSTING)}."
    )


def _injected_gaps(means: pd.DataFrame) -> str:
    paper, ours = (
        _record((own["difference_upper"] < 0).sum(), (own["difference_lower"] > 0).sum(), len(own))
        for own in (select(means, method=m, score="log_loss") for m in (TUNED_PAPER, DEFAULT))
    )
    return (
        "Log loss punishes false sureness. With injected gaps, against the tuned forest's, that of "
        f"the paper's sampler is {paper}, and our untuned default's is {ours}."
    )


def _record(better: int, worse: int, total: int) -> str:
    parts = [f"{word} on {n}" for word, n in (("better", better), ("worse", worse)) if n]
    return f"clearly {listed(parts)} of {total} data sets" if parts else "never clearly different"


def _convergence(sampler: pd.DataFrame) -> str:
    rhat = select(sampler, method=DEFAULT)["rhat_median_prediction"]
    if (rhat <= 1.01).all():
        return "Our default's chains mix: R-hat of the typical prediction is at most 1.01."
    return (
        f"Our default's chains do not mix (R-hat up to {rhat.max():.1f}), so a prediction averages "
        "the modes that they found, not the exact posterior."
    )


def measures(tables: Tables, played: Played) -> dict[str, Measure]:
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
    yield "xor settled_after_samples", [pick(table, "settled_after_samples", method=THINNED)]


def _controlled(role: str, tests: pd.DataFrame) -> Found:
    for score in ("accuracy", "f1", "entropy"):
        own = (select(tests, method=method, score=score) for method in (TUNED_PAPER, DEFAULT))
        yield f"{role} {score}", [_largest(each, either_way=score != "entropy") for each in own]


def _largest(tests: pd.DataFrame, either_way: bool) -> Interval:
    """The largest difference over the conditions.

    All must lie under the upper bound, so it needs no correction. Any one can raise the lower
    bound, so that gets Bonferroni's.
    """
    gaps = tests[["difference", "difference_lower", "difference_upper"]].to_numpy()
    value, lower, upper = (np.vstack([gaps, -gaps[:, [0, 2, 1]]]) if either_way else gaps).T
    wider = special.ndtri(_LEVEL / 2 / len(tests)) / special.ndtri(_LEVEL / 2)
    least = (value - wider * (value - lower)).max()
    return value.max(), max(least, 0) if either_way else least, upper.max()


def _times(role: str, table: pd.DataFrame) -> Found:
    """In CPU time, since the forest takes every thread and the paper's one chain cannot."""
    seconds = [pick(table, "cpu_seconds", method=method) for method in (PAPER, DEFAULT)]
    yield f"seconds {role}", seconds
    if role == "credit":
        forest = pick(table, "cpu_seconds_at_printed_size", method=FOREST)[0]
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
