"""Tables of section 3.4: scores under injected gaps, and the trees against the tuned forest."""

from itertools import product

import numpy as np
import pandas as pd

from gapwood.stats.calibration import hosmer_lemeshow
from gapwood.stats.means import holm
from gapwood.studies.rows import grouped
from gapwood.studies.trees.names import DEFAULT, TUNED_FOREST, TUNED_PAPER
from gapwood.studies.trees.scoring import difference, estimates, side_by_side

SCORES = ("accuracy", "f1", "entropy", "log_loss", "brier")
CONDITION = ("data", "mechanism", "rate")


def controlled_tables(predictions: pd.DataFrame, resamples: int) -> dict[str, pd.DataFrame]:
    scores, tests = [], []
    for condition, of_condition in grouped(predictions, *CONDITION):
        for keys, own in grouped(of_condition, "missing_share", "method"):
            calibration = hosmer_lemeshow(own["y"], own["p"], n_simulations=0)
            scores.append(condition | keys | estimates(SCORES, own) | {"hl_p": calibration.p_value})
        wide = side_by_side(of_condition)
        for method, score in product((TUNED_PAPER, DEFAULT), SCORES):
            test = difference(score, wide["y"], wide[method], wide[TUNED_FOREST], resamples)
            tests.append(condition | {"method": method, "score": score} | test)
    tested = pd.DataFrame(tests)
    # A family is one score of one method on one data set, over the conditions.
    tested["p_holm"] = tested.groupby(["data", "method", "score"])["p"].transform(holm)
    return {
        "controlled": pd.DataFrame(scores),
        "controlled_tests": tested,
        "controlled_summary": _summary(tested),
    }


def _summary(tests: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for keys, family in grouped(tests, "data", "method", "score"):
        sign = np.sign(family["difference"]) * (family["p_holm"] < 0.05)
        rows.append(
            keys
            | {"mean_difference": family["difference"].mean()}
            | {"lower_in": (sign < 0).sum(), "higher_in": (sign > 0).sum()}
            | {"undecided_in": (sign == 0).sum()}
        )
    return pd.DataFrame(rows)
