"""Paper 1's tables, and those that it lacks, from the records of its fits."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.decide.costs import Costs
from gapwood.decide.triage import RISKS, loss_saved, triage, triage_as_published
from gapwood.pipeline.tables import bounded, grouped, pick, select
from gapwood.stats.calibration import hosmer_lemeshow
from gapwood.stats.counts import f1, share, threshold_sweep
from gapwood.stats.means import holm, mean_interval
from gapwood.stats.scores import row_scores
from gapwood.studies.trees.names import (
    ACCEPTANCE_BAND,
    BASE_RATE,
    DEFAULT,
    PAPER,
    SEARCHED,
    TUNED_FOREST,
    TUNED_PAPER,
    VARIANTS,
)
from gapwood.studies.trees.scoring import (
    by_row,
    difference,
    estimates,
    repeated_difference,
    score_table,
    side_by_side,
)

SCORES = ("log_loss", "brier", "roc_auc", "pr_auc", "accuracy")
PRINTED_THRESHOLDS = (0.4, 0.41)
CALIBRATION_GROUPS = 20
GAP_SCORES = ("accuracy", "f1", "entropy", "log_loss", "brier")
_SEARCH_SCORES = ("accuracy", "entropy", "log_loss")
_RUN = ["data", "method", "run"]
_TRUE_SPLITS = 3
_SAVINGS = {"share_lower": "share_saved_lower", "share_upper": "share_saved_upper", "p_value": "p"}


def comparison_tables(
    predictions: pd.DataFrame, importance: pd.DataFrame, firms: Sequence[Dataset], resamples: int
) -> dict[str, pd.DataFrame]:
    """Section 3.2: scores on every data set, and the paper's tables on the stand-ins `firms`."""
    scores = score_table(predictions, SCORES, DEFAULT, resamples)
    of_firms = predictions[predictions["data"].isin([data.label for data in firms])]
    by_method = of_firms.groupby(["data", "method"], sort=False)
    sweep = by_method.apply(lambda own: threshold_sweep(own["y"], own["p"]))
    sweep = sweep.droplevel(-1).reset_index()
    by_column = importance.drop(columns="fold").groupby(["data", "method", "column"], sort=False)
    return calibration_tables(predictions) | {
        "scores": scores,
        "table1": table1(of_firms, scores, resamples),
        "table2": table2(of_firms, sweep),
        "sweep": sweep,
        "importance": by_column.mean().reset_index(),
        "indicators": indicator_table(importance, firms),
    }


def table1(predictions: pd.DataFrame, scores: pd.DataFrame, resamples: int) -> pd.DataFrame:
    """Ext against Cont, as printed, and against ContCat. Holm is within a data set and variant."""
    rows = []
    for keys, of_data in grouped(predictions, "data"):
        wide = side_by_side(of_data)
        for variant, rival, score in product(VARIANTS, ("Cont", "ContCat"), SCORES):
            methods = {"rival_score": f"{variant} {rival}", "ext": f"{variant} Ext"}
            row = keys | {"variant": variant, "rival": rival, "score": score}
            row["base_rate"] = pick(scores, score, **keys, method=BASE_RATE)[0]
            for column, method in methods.items():
                row |= bounded(column, pick(scores, score, **keys, method=method))
            ext, other = wide[methods["ext"]], wide[methods["rival_score"]]
            rows.append(row | difference(score, wide["y"], ext, other, resamples))
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby(["data", "variant"])["p"].transform(holm))


def table2(predictions: pd.DataFrame, sweep: pd.DataFrame) -> pd.DataFrame:
    """Scores at the paper's two thresholds, and where the sweep's F1 is highest."""
    shown = [f"{variant} {name}" for variant, name in product(VARIANTS, ("Cont", "Ext"))]
    rows = []
    for keys, own in grouped(predictions, "data", "method"):
        if keys["method"] not in (*shown, DEFAULT, BASE_RATE):
            continue
        cuts = [("as printed", cut) for cut in PRINTED_THRESHOLDS]
        peak = select(sweep, **keys).set_index("threshold")["f1"].idxmax()
        for choice, cut in (*cuts, ("highest F1", peak)):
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


def calibration_tables(predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The Hosmer-Lemeshow test of each method, and its bins. Holm is within a data set."""
    rows, bins = [], []
    for keys, own in grouped(predictions, "data", "method"):
        test = hosmer_lemeshow(own["y"], own["p"], CALIBRATION_GROUPS)
        figures = {"hl": test.statistic, "df": test.df, "simulated_p": test.simulated_p_value}
        rows.append(keys | figures | {"p": test.p_value})
        bins.append(test.bins.assign(**keys)[[*keys, *test.bins]])
    table = pd.DataFrame(rows)
    table["p_holm"] = table.groupby("data")["p"].transform(holm)
    return {"calibration": table, "calibration_bins": pd.concat(bins)}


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


def repeated_table(repeats: pd.DataFrame) -> pd.DataFrame:
    """Table 1 for the average single chain: Ext against each other treatment."""
    rows = []
    for keys, of_data in grouped(select(repeats, sweeping="as printed"), "data"):
        arms = dict(iter(of_data.groupby("treatment", sort=False)))
        ext = arms.pop("Ext")
        for (rival, own), score in product(arms.items(), ("brier", "log_loss", "accuracy")):
            ours, theirs = by_row(ext, score, "repeat"), by_row(own, score, "repeat")
            means = {"rival_score": theirs.mean(axis=None), "ext": ours.mean(axis=None)}
            row = keys | {"rival": rival, "score": score} | means
            rows.append(row | repeated_difference(ours, theirs))
    return pd.DataFrame(rows)


def sweeping_table(
    repeats: pd.DataFrame, summary: pd.DataFrame, convergence: pd.DataFrame
) -> pd.DataFrame:
    """Tree size, mixing and loss under each way of sweeping, and their change from none."""
    rows = []
    for keys, of_data in grouped(select(repeats, treatment="Ext"), "data"):
        fitted = select(summary, **keys, treatment="Ext")
        sizes = fitted.pivot_table("splits", "repeat", "sweeping")
        unswept = by_row(select(of_data, sweeping="reject only"), "log_loss", "repeat")
        for arm, own in grouped(of_data, "sweeping"):
            size, loss = sizes[arm["sweeping"]], by_row(own, "log_loss", "repeat")
            row = keys | arm | {"splits": size.mean(), "log_loss": loss.mean(axis=None)}
            if arm["sweeping"] != "reject only":
                percent = 100 * (size - sizes["reject only"]) / sizes["reject only"].mean()
                extra = list(repeated_difference(loss, unswept).values())
                row |= bounded("percent_more_splits", mean_interval(percent))
                row |= bounded("extra_log_loss", extra)
            rows.append(row | {"acceptance": select(fitted, **arm)["acceptance"].mean()})
    mixing = select(convergence, treatment="Ext").drop(columns="treatment")
    return pd.DataFrame(rows).merge(mixing)


def controlled_tables(predictions: pd.DataFrame, resamples: int) -> dict[str, pd.DataFrame]:
    """Section 3.4: scores under injected gaps, and tests against the tuned forest."""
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
        "controlled_means": _over_conditions(predictions),
    }


def _over_conditions(predictions: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for keys, own in grouped(predictions, "data"):
        for method, score in product((TUNED_PAPER, DEFAULT), ("accuracy", "entropy", "log_loss")):
            ours, forest = (
                by_row(select(own, method=name), score, "mechanism", "rate")
                for name in (method, TUNED_FOREST)
            )
            row = keys | {"method": method, "score": score, "forest": forest.mean(axis=None)}
            rows.append(row | repeated_difference(ours, forest))
    return pd.DataFrame(rows)


def _summary(tests: pd.DataFrame) -> pd.DataFrame:
    sign = np.sign(tests["difference"]) * (tests["p_holm"] < 0.05)
    verdicts = tests.assign(lower_in=sign < 0, higher_in=sign > 0, undecided_in=sign == 0)
    families = verdicts.groupby(["data", "method", "score"], sort=False)
    summary = families[["lower_in", "higher_in", "undecided_in"]].sum()
    summary.insert(0, "mean_difference", families["difference"].mean())
    return summary.reset_index()


def xor_table(
    predictions: pd.DataFrame, summary: pd.DataFrame, importance: pd.DataFrame, sizes: pd.DataFrame
) -> pd.DataFrame:
    """Means over runs. The interval holds the middle 95% of runs, since the paper prints one.

    That of `mean_three_split_share` is the confidence interval of the mean.
    """
    scored = predictions.assign(
        accuracy=(predictions["p"] > 0.5) == predictions["y"],
        log_loss=row_scores(predictions["y"], predictions["p"]),
    )
    kept = sizes[sizes["phase"] == "sampling"]
    kept = kept.assign(true=kept["trees"] * (kept["n_splits"] == _TRUE_SPLITS))
    counts = kept.groupby(_RUN)[["true", "trees"]].sum()
    runs = scored.groupby(_RUN, sort=False)[["accuracy", "log_loss"]].mean()
    of_chains = ["acceptance", "splits", "first_log_likelihood"]
    of_chains += ["settled_after", "settled_after_samples"]
    runs = runs.join(summary.groupby(_RUN)[of_chains].mean()).assign(
        three_split_share=counts["true"] / counts["trees"],
        x3_share=importance[importance["column"] == "x3"].groupby(_RUN)["split_share"].mean(),
    )
    pooled = kept.groupby(["method", "n_splits"])["trees"].sum()
    rows = []
    for keys, own in grouped(runs, "data", "method"):
        row = keys | {"runs": len(own), "commonest_splits": pooled[keys["method"]].idxmax()}
        row |= bounded("mean_three_split_share", mean_interval(own["three_split_share"]))
        for name in runs:
            row |= bounded(name, [own[name].mean(), *np.quantile(own[name], [0.025, 0.975])])
        rows.append(row)
    return pd.DataFrame(rows)


def table3(timings: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    losses = [
        keys | estimates(["log_loss"], own) for keys, own in grouped(predictions, "data", "method")
    ]
    table = timings.merge(pd.DataFrame(losses), on=["data", "method"])
    return table[[*table.columns.drop("settings"), "settings"]]


def search_table(trials: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """Each setting that was tried, with its validation scores inside the training rows."""
    settings = ["moves", "step", "min_leaf", "n_burn", "n_draws", "thin"]
    rows = []
    for keys, own in grouped(summary, "data", "stage", "trial", *settings):
        acceptance = own["acceptance"].mean()
        rows.append(
            keys
            | {"splits": own["splits"].mean(), "acceptance": acceptance}
            | {"in_band": ACCEPTANCE_BAND[0] <= acceptance <= ACCEPTANCE_BAND[1]}
            | estimates(_SEARCH_SCORES, select(trials, data=keys["data"], trial=keys["trial"]))
        )
    table = pd.DataFrame(rows)
    return table.assign(chosen=table.index.isin(table.groupby("data")["log_loss"].idxmin()))


def searched_table(searched: pd.DataFrame, compared: pd.DataFrame) -> pd.DataFrame:
    """The chosen settings on the fold that the search never saw, against the printed settings."""
    rivals = select(compared[compared["method"].isin([PAPER, DEFAULT, BASE_RATE])], fold=0)
    return score_table(pd.concat([searched, rivals], ignore_index=True), _SEARCH_SCORES, SEARCHED)


def triage_tables(
    predictions: pd.DataFrame,
    *,
    costs: Mapping[str, Any],
    actions: Mapping[str, str],
    **thresholds: float,
) -> dict[str, pd.DataFrame]:
    """Section 3.9: the paper's model under its rule, beside our default under that of costs."""
    prices = Costs(**costs)
    examples, groups, savings = [], [], []
    for keys, of_data in grouped(predictions, "data"):
        paper, default = (select(of_data, method=m).set_index("row") for m in (PAPER, DEFAULT))
        as_printed = triage_as_published(paper["p"], prices, actions=actions, **thresholds)
        ours = triage(default["p"], default["p_lower"], default["p_upper"], prices, actions=actions)
        cases = {PAPER: paper.join(as_printed), DEFAULT: default.join(ours)}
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
