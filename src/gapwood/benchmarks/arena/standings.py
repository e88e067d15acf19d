"""Our errors among the published ones. Each of our entrants is ranked alone among them."""

from collections.abc import Iterator, Mapping

import pandas as pd

AUTOGLUON, REALMLP = "AutoGluon 1.4, best quality, 4 h", "RealMLP, tuned and ensembled, GPU"
# The published methods that are singled out, by their names in published.csv.
NAMED = {
    "TABICLV2 (default)": "TabICLv2, pretrained, GPU",
    "TA-TABPFN-3 (default)": "TabPFN-3, pretrained, GPU",
    "AutoGluon 1.5 (extreme, 4h)": "AutoGluon 1.5, extreme, 4 h",
    "REALMLP_GPU (tuned + ensemble)": REALMLP,
    "AutoGluon 1.4 (best, 4h)": AUTOGLUON,
    "CAT (tuned + ensemble)": "CatBoost, tuned and ensembled",
    "CAT (default)": "CatBoost, default",
    "XGB (default)": "XGBoost, default",
    "RF (default)": "Random forest, default",
}
ERROR_NAMES = {"metric": {"roc_auc": "1 - AUC", "log_loss": "log loss", "rmse": "RMSE"}}
MEASURED, QUOTED = "measured (CPU)", "quoted (wall)"
_COLUMNS = {"dataset": "table", "metric_error": "error", "time_train_s": "seconds"}
_TIMES = ["cpu_seconds", "wall_seconds", "predict_seconds"]


def arena_tables(runs: pd.DataFrame, published: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`runs` has a row for each table and effort. Only its tables count, for every method."""
    runs = runs.assign(method="gapwood stack (" + runs["effort"] + " effort)")
    quoted = published.rename(columns=_COLUMNS).replace({"method": NAMED})
    quoted = quoted.merge(runs[["table", "metric"]].drop_duplicates()).assign(source=QUOTED)
    errors = quoted.pivot(index="table", columns="method", values="error")
    errors = errors.reindex(runs["table"].unique(), columns=[*{*errors, AUTOGLUON}])
    if (lacking := errors.isna().any(axis=1)).any():
        raise ValueError(
            f"published.csv lacks a result for {lacking.idxmax()} in that table's metric. "
            "Every method needs one, and AutoGluon 1.4 must be among them."
        )
    scores, standings = [], []
    for name, own in runs.groupby("method", sort=False):
        ours = own.assign(seconds=own["cpu_seconds"], source=MEASURED, imputed=False)
        field = pd.concat([ours, quoted], ignore_index=True)
        field["rank"] = field.groupby("table")["error"].rank()
        field["quoted_AutoGluon"] = field["table"].map(errors[AUTOGLUON])
        field["over_AutoGluon"] = field["error"] / field["quoted_AutoGluon"]
        shown = ["table", "metric", "error", "rank", "quoted_AutoGluon", "over_AutoGluon", *_TIMES]
        scores.append(field.loc[field["source"] == MEASURED, shown].assign(data=name))
        label = f"{name} among {errors.shape[1]} published methods, on {len(errors)} tables"
        standings.append(_standings(field).assign(data=label))
    weights = runs.filter(regex="^weight_").rename(columns=lambda name: name.partition("_")[2])
    return {
        "scores": pd.concat(scores, ignore_index=True).replace(ERROR_NAMES),
        "standings": pd.concat(standings, ignore_index=True),
        "weights": runs[["table"]].join(weights).assign(data=runs["method"]),
    }


def _standings(field: pd.DataFrame) -> pd.DataFrame:
    summary = field.groupby("method").agg(
        mean_rank=("rank", "mean"),
        over_AutoGluon=("over_AutoGluon", "median"),
        at_worst=("over_AutoGluon", "max"),
        median_seconds=("seconds", "median"),
        source=("source", "first"),
        imputed_tables=("imputed", "sum"),
    )
    return summary.sort_values("mean_rank", kind="stable").reset_index()


def singled_out(standings: pd.DataFrame) -> pd.Series:
    return (standings["source"] == MEASURED) | standings["method"].isin(NAMED.values())


def findings(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for _, field in tables["standings"].groupby("data", sort=False):
        ours = field[field["source"] == MEASURED].iloc[0]
        scores = tables["scores"][tables["scores"]["data"] == ours["method"]]
        others = " and ".join(
            f"{row.mean_rank:.1f} in {row.median_seconds:,.0f} wall seconds ({row.method})"
            for row in field[field["method"].isin([AUTOGLUON, REALMLP])].itertuples()
        )
        yield (
            f"On {len(scores)} tables of TabArena-Lite, the {ours['method']} has a mean rank of "
            f"{ours['mean_rank']:.1f} among {len(field)}, in a median of "
            f"{ours['median_seconds']:.1f} CPU seconds. Published results have {others}. Our error "
            f"is below AutoGluon's on {(scores['over_AutoGluon'] < 1).sum()} of them, and at worst "
            f"{ours['at_worst']:.2f} times it "
            f"({scores.loc[scores['over_AutoGluon'].idxmax(), 'table']})."
        )
