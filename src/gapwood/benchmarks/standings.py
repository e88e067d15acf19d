"""The leaderboard's tables, from every model's held-out predictions."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from gapwood.benchmarks.entrants import BASELINE, OURS, PEERS
from gapwood.datasets.leaderboard import RESERVED
from gapwood.pipeline.crossfit import by_family
from gapwood.pipeline.tables import bounded, read_records
from gapwood.stats.calibration import calibration_bins
from gapwood.stats.means import holm, mean_interval, paired_test

# Every model's probabilities get it, as a user would floor a forest's zeros.
_LEAST_PROBABILITY = 1e-4
MODELS = (*OURS, *PEERS)
NOT_MEASURED = "not measured"


def leaderboard_tables(runs: Iterable[str | Path]) -> dict[str, pd.DataFrame]:
    """From the jobs' files, which lie in a folder for each table."""
    by_table = groupby(runs, key=lambda path: Path(path).parent)
    board = leaderboard([table_scores(read_records(paths)) for _, paths in by_table])
    wide = board.pivot(index="table", columns="model", values="cpu_seconds")
    return {
        "leaderboard": board.drop(columns="cpu_seconds"),  # so that it is exactly repeatable
        "standings": standings(board),
        "leaderboard_seconds": wide.reindex(board["table"].unique(), columns=MODELS).reset_index(),
    }


def table_scores(records: pd.DataFrame) -> pd.DataFrame:
    """One table's row for each model. The loss is the log loss, or the RMSE."""
    loss_name, power, score = _SCORING[records["family"].iloc[0]]
    by_model = {name: own.sort_values("row") for name, own in records.groupby("model")}
    losses, reliability = {}, {}
    for name, own in by_model.items():
        predictions = own.filter(regex=r"^\d+$").to_numpy()
        losses[name], reliability[name] = score(predictions, own["y"].to_numpy())
    best = min((name for name in PEERS if name in losses), key=lambda name: losses[name].mean())
    rows = []
    for name in (name for name in (*MODELS, BASELINE) if name in losses):
        loss = np.maximum(mean_interval(losses[name]), 0) ** power
        test = paired_test(losses[name], losses[best]).p_value if name in OURS else np.nan
        row = {"model": name, **bounded("loss", loss), "p_value": test} | reliability[name]
        rows.append(row | {"cpu_seconds": by_model[name]["cpu_seconds"].mean()})
    scores = pd.DataFrame(rows)
    best_loss = scores.set_index("model").loc[best, "loss"]
    scores.insert(4, "over_best_peer", scores["loss"] / best_loss)
    table = records["table"].iloc[0]
    label = f"{records['data'].iloc[0]}: {loss_name}{', reserved' * (table in RESERVED)}"
    return scores.assign(data=label, table=table)


def leaderboard(scores: list[pd.DataFrame]) -> pd.DataFrame:
    """Ranks are among the models that every table has. p-values are against the best peer."""
    board = pd.concat(scores, ignore_index=True)
    everywhere = board.groupby("model")["table"].transform("size") == len(scores)
    ranked = board[everywhere & (board["model"] != BASELINE)]
    board.insert(5, "rank", ranked.groupby("table")["loss"].rank())
    board.insert(7, "holm_p", board.groupby("model")["p_value"].transform(holm))
    return board


def standings(board: pd.DataFrame) -> pd.DataFrame:
    """Each model over all tables, and over the reserved ones. Seconds are geometric means.

    Losses are medians: on a table that is all but separable, one ratio would outweigh all others.
    """
    parts = []
    for label, own in (
        ("all {} tables", board),
        ("the {} reserved tables", board[board["table"].isin(RESERVED)]),
    ):
        if own.empty:
            continue
        summary = own.groupby("model").agg(
            tables=("loss", "size"),
            mean_rank=("rank", "mean"),
            over_best_peer=("over_best_peer", "median"),
            at_worst=("over_best_peer", "max"),
            calibration_error=("calibration_error", "mean"),
            coverage=("coverage", "mean"),
            cpu_seconds=("cpu_seconds", _geometric_mean),
        )
        summary = summary.reindex(MODELS).sort_values(["mean_rank", "over_best_peer"])
        summary["note"] = np.where(summary["tables"].isna(), NOT_MEASURED, "")
        parts.append(summary.reset_index().assign(data=label.format(own["table"].nunique())))
    return pd.concat(parts, ignore_index=True)


def _score_intervals(predictions: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, dict]:
    mean, lower, upper = predictions.T
    inside = np.nan if np.isnan(lower).all() else np.mean((lower <= y) & (y <= upper))
    return np.square(mean - y), {"calibration_error": np.nan, "coverage": inside}


def _score_probabilities(predictions: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, dict]:
    """The calibration error is the mean gap between predicted and observed shares in ten bins."""
    shares = predictions.clip(_LEAST_PROBABILITY)
    bins = [calibration_bins(y == k, risks.clip(0, 1)) for k, risks in enumerate(predictions.T)]
    gaps = [(each["observed"] - each["expected"]).abs().sum() / len(y) for each in bins]
    losses = np.log(shares.sum(axis=1) / shares[np.arange(len(y)), y])
    return losses, {"calibration_error": float(np.mean(gaps)), "coverage": np.nan}


# The loss's name, the power of the rows' mean loss that gives it, and the rows' scores.
_SCORING = by_family(
    classes=("log loss", 1, _score_probabilities), continuous=("RMSE", 0.5, _score_intervals)
)


def _geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.clip(lower=1e-4)).mean()))
