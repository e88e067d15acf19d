"""Tables that compare methods: on real gaps (section 3.2) and on injected ones (3.4)."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.calibration import hosmer_lemeshow
from gapwood.stats.counts import f1, share, threshold_sweep
from gapwood.stats.means import holm, mean_interval
from gapwood.studies.trees.names import BASE_RATE, DEFAULT, TUNED_FOREST, TUNED_PAPER, VARIANTS
from gapwood.studies.trees.scoring import difference, estimates, score_table, side_by_side

SCORES = ("log_loss", "brier", "roc_auc", "pr_auc", "accuracy")
PRINTED_THRESHOLDS = (0.4, 0.41)
CALIBRATION_GROUPS = 20
GAP_SCORES = ("accuracy", "f1", "entropy", "log_loss", "brier")


def comparison_tables(
    predictions: pd.DataFrame, importance: pd.DataFrame, firms: Sequence[Dataset], resamples: int
) -> dict[str, pd.DataFrame]:
    """Scores and calibration on every data set; the paper's tables on the stand-ins in `firms`."""
    scores = score_table(predictions, SCORES, DEFAULT, resamples)
    calibration, bins = calibration_tables(predictions)
    of_firms = predictions[predictions["data"].isin([data.label for data in firms])]
    sweep = sweep_table(of_firms)
    return {
        "scores": scores,
        "table1": table1(of_firms, scores, resamples),
        "table2": table2(of_firms, sweep),
        "sweep": sweep,
        "calibration": calibration,
        "calibration_bins": bins,
        "importance": importance_table(importance),
        "indicators": indicator_table(importance, firms),
    }


def table1(predictions: pd.DataFrame, scores: pd.DataFrame, resamples: int) -> pd.DataFrame:
    """Ext against Cont, as printed, and against ContCat. Holm is within a data set and variant."""
    scored = scores.set_index(["data", "method"])
    rows = []
    for keys, of_data in grouped(predictions, "data"):
        wide = side_by_side(of_data)
        for variant, rival, score in product(VARIANTS, ("Cont", "ContCat"), SCORES):
            methods = {"rival_score": f"{variant} {rival}", "ext": f"{variant} Ext"}
            row = keys | {"variant": variant, "rival": rival, "score": score}
            row["base_rate"] = scored.loc[(keys["data"], BASE_RATE), score]
            for column, method in methods.items():
                own = scored.loc[(keys["data"], method)]
                row |= bounded(column, [own[score + end] for end in ("", "_lower", "_upper")])
            ext, other = wide[methods["ext"]], wide[methods["rival_score"]]
            rows.append(row | difference(score, wide["y"], ext, other, resamples))
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby(["data", "variant"])["p"].transform(holm))


def sweep_table(predictions: pd.DataFrame) -> pd.DataFrame:
    sweeps = [
        threshold_sweep(own["y"], own["p"]).assign(**keys)
        for keys, own in grouped(predictions, "data", "method")
    ]
    return pd.concat(sweeps).set_index(["data", "method"]).reset_index()


def table2(predictions: pd.DataFrame, sweep: pd.DataFrame) -> pd.DataFrame:
    """Scores at the paper's two thresholds, and where the sweep's F1 is highest."""
    shown = [f"{variant} {name}" for variant, name in product(VARIANTS, ("Cont", "Ext"))]
    peaks = sweep.loc[sweep.groupby(["data", "method"])["f1"].idxmax()]
    peak = peaks.set_index(["data", "method"])["threshold"]
    rows = []
    for keys, own in grouped(predictions, "data", "method"):
        if keys["method"] not in (*shown, DEFAULT, BASE_RATE):
            continue
        cuts = [("as printed", cut) for cut in PRINTED_THRESHOLDS]
        for choice, cut in (*cuts, ("highest F1", peak[keys["data"], keys["method"]])):
            actual, flagged = own["y"].to_numpy() == 1, own["p"].to_numpy() >= cut
            rows.append(
                keys
                | {"choice": choice, "threshold": cut}
                | bounded("recall", share(flagged[actual]))
                | bounded("precision", share(actual[flagged]))
                | bounded("f1", f1(actual, flagged))
                | bounded("specificity", share(~flagged[~actual]))
                | bounded("accuracy", share(flagged == actual))
            )
    return pd.DataFrame(rows)


def calibration_tables(predictions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Hosmer-Lemeshow test of each method, and its bins. Holm is within a data set."""
    rows, bins = [], []
    for keys, own in grouped(predictions, "data", "method"):
        test = hosmer_lemeshow(own["y"], own["p"], CALIBRATION_GROUPS)
        figures = {"hl": test.statistic, "df": test.df, "simulated_p": test.simulated_p_value}
        rows.append(keys | figures | {"p": test.p_value})
        bins.append(test.bins.assign(**keys)[[*keys, *test.bins]])
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby("data")["p"].transform(holm)), pd.concat(bins)


def importance_table(importance: pd.DataFrame) -> pd.DataFrame:
    """Each column's shares, averaged over the folds."""
    by_column = importance.drop(columns="fold").groupby(["data", "method", "column"], sort=False)
    return by_column.mean().reset_index()


def indicator_table(importance: pd.DataFrame, datasets: Sequence[Dataset]) -> pd.DataFrame:
    """Section 3.5: how often trees split on each gap, beside what the gap says about the event."""
    shares = importance.groupby(["data", "method", "column"])["missingness_split_share"]
    rows = []
    for data in datasets:
        for column in data.X.columns[data.X.isna().any()]:
            gap = data.X[column].isna().to_numpy()
            row = {"data": data.label, "column": column, "gap_rate": gap.mean()}
            row |= bounded("event_rate_if_missing", share(data.y[gap] == 1))
            row |= bounded("event_rate_if_present", share(data.y[~gap] == 1))
            for variant in VARIANTS:
                folds = shares.get_group((data.label, f"{variant} Ext", column))
                row |= bounded(f"{variant}_share", np.clip(mean_interval(folds), 0, 1))
            rows.append(row)
    if not rows:
        raise ValueError("trees.data.liquidity and trees.data.firms have no gaps to study.")
    ranked = [
        of_data.sort_values("paper_share", ascending=False, kind="stable")
        for _, of_data in grouped(pd.DataFrame(rows), "data")
    ]
    return pd.concat(ranked)


def convergence_table(summary: pd.DataFrame, convergence: pd.DataFrame) -> pd.DataFrame:
    """Tree size and acceptance over the folds; R-hat and ESS of the first fold's chains."""
    rows = [
        keys
        | {"chains": own["chains"].iloc[0], "mean_gamma": own["gamma"].mean()}
        | bounded("splits", mean_interval(own["splits"]))
        | bounded("acceptance", np.clip(mean_interval(own["acceptance"]), 0, 1))
        for keys, own in grouped(summary, "data", "method")
    ]
    by_quantity = convergence.set_index(["quantity", "data", "method"]).sort_index()
    diagnostics = {
        "rhat_log_likelihood": by_quantity.loc["log_likelihood", "rhat"],
        "rhat_median_prediction": by_quantity.loc["prediction_median", "rhat"],
        "rhat_worst_prediction": by_quantity.loc["prediction_worst", "rhat"],
        "ess_median_prediction": by_quantity.loc["prediction_median", "ess"],
    }
    return pd.DataFrame(rows).join(pd.DataFrame(diagnostics), on=["data", "method"])


def controlled_tables(predictions: pd.DataFrame, resamples: int) -> dict[str, pd.DataFrame]:
    scores, tests = [], []
    for condition, of_condition in grouped(predictions, "data", "mechanism", "rate"):
        for keys, own in grouped(of_condition, "missing_share", "method"):
            calibration = hosmer_lemeshow(own["y"], own["p"], n_simulations=0)
            scores.append(
                condition | keys | estimates(GAP_SCORES, own) | {"hl_p": calibration.p_value}
            )
        wide = side_by_side(of_condition)
        for method, score in product((TUNED_PAPER, DEFAULT), GAP_SCORES):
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
