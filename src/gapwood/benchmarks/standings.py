"""The leaderboard's tables, from every model's held-out predictions."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from gapwood.benchmarks.names import BASELINE, OURS, PEERS
from gapwood.datasets.leaderboard import RESERVED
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
    """One table's row for each model. The loss is the log loss, or the RMSE of amounts."""
    has_amounts = records["y"].dtype.kind == "f"
    by_model = {name: own.sort_values("row") for name, own in records.groupby("model")}
    losses = {name: _row_losses(own, has_amounts) for name, own in by_model.items()}
    best = min((name for name in PEERS if name in losses), key=lambda name: losses[name].mean())
    rows = []
    for name in (name for name in (*MODELS, BASELINE) if name in losses):
        loss = np.maximum(mean_interval(losses[name]), 0) ** (0.5 if has_amounts else 1)
        test = paired_test(losses[name], losses[best]).p_value if name in OURS else np.nan
        row = {"model": name, **bounded("loss", loss), "p_value": test}
        row |= _reliability(by_model[name], has_amounts)
        rows.append(row | {"cpu_seconds": by_model[name]["cpu_seconds"].mean()})
    scores = pd.DataFrame(rows)
    best_loss = scores.set_index("model").loc[best, "loss"]
    scores.insert(4, "over_best_peer", scores["loss"] / best_loss)
    table = records["table"].iloc[0]
    kind = "RMSE" if has_amounts else "log loss"
    label = f"{records['data'].iloc[0]}: {kind}{', reserved' * (table in RESERVED)}"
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


def _answers(own: pd.DataFrame) -> np.ndarray:
    return own.filter(regex=r"^\d+$").to_numpy()


def _row_losses(own: pd.DataFrame, has_amounts: bool) -> np.ndarray:
    answers, y = _answers(own), own["y"].to_numpy()
    if has_amounts:
        return np.square(answers[:, 0] - y)
    shares = answers.clip(_LEAST_PROBABILITY)
    return np.log(shares.sum(axis=1) / shares[np.arange(len(y)), y])


def _reliability(own: pd.DataFrame, has_amounts: bool) -> dict[str, float]:
    """The mean gap between predicted and observed shares in ten bins, or an interval's coverage."""
    answers, y = _answers(own), own["y"].to_numpy()
    if has_amounts:
        _, lower, upper = answers.T
        inside = np.nan if np.isnan(lower).all() else np.mean((lower <= y) & (y <= upper))
        return {"calibration_error": np.nan, "coverage": inside}
    bins = [calibration_bins(y == k, risks.clip(0, 1)) for k, risks in enumerate(answers.T)]
    gaps = [(each["observed"] - each["expected"]).abs().sum() / len(y) for each in bins]
    return {"calibration_error": float(np.mean(gaps)), "coverage": np.nan}


def _geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.clip(lower=1e-4)).mean()))
