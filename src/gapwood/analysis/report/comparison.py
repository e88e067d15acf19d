"""The models' scores on the tested rows, their paired tests, and the recommendation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import AVERAGE, LINEAR, STACK, Explained
from gapwood.analysis.preparation import Prepared
from gapwood.core.outcomes import Family
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered
from gapwood.stats.means import holm

ALPHA = 0.05


class Recommendation(NamedTuple):
    """The stack is the candidate before any row is tested, so no selection flatters its scores."""

    beats_average: bool
    beats_linear: bool
    beaten_by: list[str]


def score_models(data: Prepared, explained: Explained, family: Family) -> pd.DataFrame:
    """`skill` is the share of the average's loss that a model removes."""
    rows, table = data.tested, []
    y, clusters = data.y[rows], data.clusters[rows]
    baseline = family.row_loss(explained.models[AVERAGE][rows], y)
    for name, predicted in explained.models.items():
        own = predicted[rows]
        skill = clustered.ratio(baseline - family.row_loss(own, y), baseline, clusters)
        figures = bounded("skill", np.minimum(skill[:3], 1)) | scores(family, own, y, clusters)
        if name == AVERAGE and "auc" in figures:
            # It ranks nothing. Any other area comes from the folds' averages differing.
            figures |= bounded("auc", [0.5, np.nan, np.nan])
        table.append({"model": name} | figures)
    return pd.DataFrame(table)


def scores(
    family: Family, predicted: np.ndarray, y: np.ndarray, clusters: np.ndarray
) -> dict[str, float]:
    metrics = family.metrics(predicted, y, clusters, np.ones(len(y))).items()
    return {key: value for metric in metrics for key, value in bounded(*metric).items()}


def compare_models(data: Prepared, explained: Explained) -> pd.DataFrame:
    """Paired tests of the loss. The stack's are one family for Holm, and its members' another."""
    rows = data.tested
    losses = {
        name: data.family.row_loss(own[rows], data.y[rows])
        for name, own in explained.models.items()
    }
    members = [name for name in losses if name not in (STACK, AVERAGE, LINEAR)]
    pairs = [(STACK, other) for other in (AVERAGE, LINEAR, *members)]
    pairs += [(name, other) for name in members for other in (AVERAGE, LINEAR)]
    table = []
    for name, other in [*pairs, (LINEAR, AVERAGE)]:
        test = clustered.mean(losses[name] - losses[other], data.clusters[rows])
        table.append(
            {"model": name, "against": other, **bounded("difference", test), "p": test.p_value}
        )
    tests = pd.DataFrame(table)
    tests["p_holm"] = tests.groupby(tests["model"] == STACK)["p"].transform(holm)
    direction = np.where(tests["difference"] < 0, "better", "worse")
    return tests.assign(verdict=np.where(tests["p_holm"] < ALPHA, direction, "unclear"))


def recommend(tests: pd.DataFrame) -> Recommendation:
    verdicts = tests[tests["model"] == STACK].set_index("against")["verdict"]
    return Recommendation(
        verdicts[AVERAGE] == "better",
        verdicts[LINEAR] == "better",
        [name for name in verdicts.index[verdicts == "worse"] if name != AVERAGE],
    )
