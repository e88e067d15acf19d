"""Tables of the sampler at work: XOR (3.1), running times (Table 3) and the search (3.7, 3.8)."""

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.scores import row_scores
from gapwood.studies.trees.names import ACCEPTANCE_BAND, BASE_RATE, DEFAULT, PAPER, SEARCHED
from gapwood.studies.trees.scoring import estimates, score_table

_RUN = ["data", "method", "run"]
_TRUE_SPLITS = 3


def xor_table(
    predictions: pd.DataFrame, summary: pd.DataFrame, importance: pd.DataFrame, sizes: pd.DataFrame
) -> pd.DataFrame:
    """Means over runs. The interval holds the middle 95% of runs, since the paper prints one."""
    scored = predictions.assign(
        accuracy=(predictions["p"] > 0.5) == predictions["y"],
        log_loss=row_scores(predictions["y"], predictions["p"]),
    )
    kept = sizes[sizes["phase"] == "sampling"]
    kept = kept.assign(true=kept["trees"] * (kept["n_splits"] == _TRUE_SPLITS))
    counts = kept.groupby(_RUN)[["true", "trees"]].sum()
    runs = scored.groupby(_RUN, sort=False)[["accuracy", "log_loss"]].mean()
    runs = runs.join(
        summary.groupby(_RUN)[
            ["acceptance", "splits", "first_log_likelihood", "settled_after"]
        ].mean()
    ).assign(
        three_split_share=counts["true"] / counts["trees"],
        x3_share=importance[importance["column"] == "x3"].groupby(_RUN)["split_share"].mean(),
    )
    pooled = kept.groupby(["method", "n_splits"])["trees"].sum()
    rows = []
    for keys, own in grouped(runs, "data", "method"):
        row = keys | {"runs": len(own), "commonest_splits": pooled[keys["method"]].idxmax()}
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
    by_trial = trials.groupby(["data", "trial"])
    rows = []
    for keys, own in grouped(summary, "data", "stage", "trial", *settings):
        acceptance = own["acceptance"].mean()
        rows.append(
            keys
            | {"splits": own["splits"].mean(), "acceptance": acceptance}
            | {"in_band": ACCEPTANCE_BAND[0] <= acceptance <= ACCEPTANCE_BAND[1]}
            | estimates(
                ["accuracy", "entropy", "log_loss"],
                by_trial.get_group((keys["data"], keys["trial"])),
            )
        )
    table = pd.DataFrame(rows)
    return table.assign(chosen=table.index.isin(table.groupby("data")["log_loss"].idxmin()))


def searched_table(searched: pd.DataFrame, compared: pd.DataFrame) -> pd.DataFrame:
    """The chosen settings on the fold that the search never saw, against the printed settings."""
    rivals = compared[
        (compared["fold"] == 0) & compared["method"].isin([PAPER, DEFAULT, BASE_RATE])
    ]
    predictions = pd.concat([searched, rivals], ignore_index=True)
    return score_table(predictions, ["accuracy", "entropy", "log_loss"], SEARCHED)
