"""From held-out predictions to scores: for each fold, with intervals, and in paired tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded
from gapwood.stats.counts import share
from gapwood.stats.means import holm, mean_interval, paired_test
from gapwood.stats.scores import row_scores
from gapwood.studies.forest.names import ARMS, DEFAULT, MECHANISMS, METHODS, NO_GAPS, TRUE_COLUMNS
from gapwood.studies.rows import grouped

CELL = ("data", "design", "cases", "mechanism", "rate")
"""What the methods in one comparison share."""
_SHARES = ("error_rate", "f1", "true_share")


def in_order(records: pd.DataFrame) -> pd.DataFrame:
    """By data, arm, condition and method, however the jobs were cut."""
    orders = {"data": records["data"].unique(), "cases": ARMS, "method": METHODS}
    orders["mechanism"] = (NO_GAPS[0], *MECHANISMS)

    def rank(column: pd.Series) -> pd.Series:
        order = orders.get(column.name)
        return column if order is None else column.map({v: i for i, v in enumerate(order)})

    keys = ["data", "cases", "mechanism", "rate", "method"]
    return records.sort_values(keys, key=rank, kind="stable", ignore_index=True)


def with_losses(predictions: pd.DataFrame) -> pd.DataFrame:
    """Each row's `loss` is its squared error, or its log loss."""
    parts = []
    for _, own in grouped(predictions, "data"):
        own = own.dropna(axis="columns", how="all")
        if "mean" in own:
            parts.append(own.assign(loss=(own["y"] - own["mean"]) ** 2))
            continue
        y, shares = own["y"].astype(int), own.filter(regex=r"^p\d+$").to_numpy()
        loss, brier = (
            row_scores(y, shares, score, classes=range(shares.shape[1]))
            for score in ("log_loss", "brier")
        )
        parts.append(own.assign(loss=loss, brier=brier, label=shares.argmax(axis=1)))
    return pd.concat(parts, ignore_index=True)


def fold_scores(losses: pd.DataFrame) -> pd.DataFrame:
    """RMSE, or the error rate, F1, log loss and Brier score, of each method in each fold."""
    keys, rows = [*CELL, "method", "fold"], []
    y, label, loss, brier = losses.reindex(columns=["y", "label", "loss", "brier"]).to_numpy().T
    is_binary = losses.groupby("data")["y"].transform("nunique").to_numpy() == 2
    groups = losses.groupby(keys, sort=False).indices
    for values, own in sorted(groups.items(), key=lambda group: group[1][0]):
        if np.isnan(label[own[0]]):
            scores = {"rmse": np.sqrt(loss[own].mean())}
        else:
            scores = {
                "error_rate": np.mean(y[own] != label[own]),
                "f1": _f1(y[own], label[own], is_binary[own[0]]),
                "log_loss": loss[own].mean(),
                "brier": brier[own].mean(),
            }
        rows.append(dict(zip(keys, values, strict=True)) | scores)
    return pd.DataFrame(rows)


def over_folds(folds: pd.DataFrame, keys: Sequence[str], scores: Sequence[str]) -> pd.DataFrame:
    """The mean over folds, with its t interval. What `keys` leave out is averaged in each fold."""
    means = folds.groupby([*keys, "fold"], sort=False)[list(scores)].mean().reset_index()
    rows = []
    for row, own in grouped(means, *keys):
        for score in scores:
            if len(values := own[score].dropna()):
                most = 1 if score in _SHARES else len(TRUE_COLUMNS) if score == "found" else np.inf
                row |= bounded(score, np.clip(mean_interval(values), 0, most))
        rows.append(row)
    return pd.DataFrame(rows)


def paired_tests(losses: pd.DataFrame) -> pd.DataFrame:
    """Each method's loss minus our default forest's, row by row. Holm is within a data set."""
    rows = []
    for keys, own in grouped(losses, *CELL):
        wide = own.pivot(index="row", columns="method", values="loss")
        for method in own["method"].unique():
            if method != DEFAULT:
                test = paired_test(wide[method], wide[DEFAULT])
                row = keys | {"method": method} | bounded("extra_loss", test)
                rows.append(row | {"p": test.p_value})
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby("data")["p"].transform(holm))


def coverage(losses: pd.DataFrame) -> pd.DataFrame:
    """The share of held-out rows inside their interval, averaged over an arm's conditions."""
    bounds = losses.dropna(subset="lower")
    bounds = bounds.assign(inside=bounds["y"].between(bounds["lower"], bounds["upper"]))
    rows = []
    for keys, own in grouped(bounds, "data", "design", "cases", "method"):
        # The conditions score the same rows, so they add nothing to the count behind the interval.
        covered = share(own["inside"], trials=own["row"].nunique())
        rows.append(
            keys
            | bounded("coverage", covered)
            | {"worst_condition": own.groupby(["mechanism", "rate"])["inside"].mean().min()}
            | {"width": (own["upper"] - own["lower"]).mean()}
        )
    return pd.DataFrame(rows)


def _f1(y: np.ndarray, label: np.ndarray, is_binary: bool) -> float:
    """Of class 1, or the mean over the classes that occur or are predicted.

    scikit-learn's takes 2 ms a call, and the full grid makes thousands.
    """
    classes = np.ones(1) if is_binary else np.union1d(y, label)
    actual, said = y[:, None] == classes, label[:, None] == classes
    totals = actual.sum(axis=0) + said.sum(axis=0)
    return float(np.mean(2 * (actual & said).sum(axis=0) / totals)) if totals.all() else np.nan
