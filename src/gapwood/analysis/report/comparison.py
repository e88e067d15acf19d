"""The models' scores on the tested rows, their paired tests, and the recommendation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import AVERAGE, LINEAR, STACK, Explained
from gapwood.analysis.preparation import Prepared, Sample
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
    tested, table = data.sample(data.tested), []
    losses = _losses(data, explained, tested)
    for name, predicted in explained.models.items():
        removed, baseline = tested.weights * [losses[AVERAGE] - losses[name], losses[AVERAGE]]
        skill = clustered.ratio(removed, baseline, tested.clusters)
        figures = bounded("skill", np.minimum(skill[:3], 1)) | scores(family, predicted, tested)
        if name == AVERAGE and "auc" in figures:
            # It ranks nothing. Any other area comes from the folds' averages differing.
            figures |= bounded("auc", [0.5, np.nan, np.nan])
        table.append({"model": name} | figures)
    return pd.DataFrame(table)


def _losses(data: Prepared, explained: Explained, sample: Sample) -> dict[str, np.ndarray]:
    models = explained.models.items()
    return {name: data.family.row_loss(own[sample.rows], sample.y) for name, own in models}


def scores(family: Family, predicted: np.ndarray, sample: Sample) -> dict[str, float]:
    """`predicted` has every row of the table."""
    metrics = family.metrics(predicted[sample.rows], *sample[1:]).items()
    return {key: value for metric in metrics for key, value in bounded(*metric).items()}


def compare_models(data: Prepared, explained: Explained) -> pd.DataFrame:
    """Paired tests of the loss. The stack's are one family for Holm, and its members' another."""
    losses = _losses(data, explained, tested := data.sample(data.tested))
    members = [name for name in losses if name not in (STACK, AVERAGE, LINEAR)]
    pairs = [(STACK, other) for other in (AVERAGE, LINEAR, *members)]
    pairs += [(name, other) for name in members for other in (AVERAGE, LINEAR)]
    table = []
    for name, other in [*pairs, (LINEAR, AVERAGE)]:
        test = clustered.mean(losses[name] - losses[other], *tested[2:])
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
