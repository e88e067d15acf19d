"""Paper 2's tables, and those that it lacks, from held-out predictions and the simulations."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded, grouped, measured, pick, select
from gapwood.stats.counts import share
from gapwood.stats.means import holm, mean_interval, paired_test
from gapwood.stats.scores import row_scores
from gapwood.studies.forest.names import (
    ARMS,
    BART2,
    BINARY,
    COMPLETE,
    DEFAULT,
    DELETED,
    DESIGNS,
    FAR_DRAWS,
    IMPUTED,
    MEAN,
    MECHANISMS,
    METHODS,
    MULTICLASS,
    NO_GAPS,
    NOISE_USED,
    RF,
    STANDARDISED,
    TRUE_COLUMNS,
    UNIT,
    VARIANTS,
    condition_name,
)

SCORES = ["rmse", "error_rate", "f1", "log_loss", "brier"]
_PRINTED = {
    "table2": ([STANDARDISED, UNIT], "rmse"),
    "table3": ([BINARY], "error_rate"),
    "table4": ([BINARY], "f1"),
    "table5": ([MULTICLASS], "error_rate"),
    "table6": ([MULTICLASS], "f1"),
}
_ARM = ["data", "design", "cases", "method"]
_DATA = "Simulations of section 5.5 (generated)"
CELL = ("data", "design", "cases", "mechanism", "rate")
"""What the methods in one comparison share."""
_FOLD = [*CELL, "method", "fold"]
_SHARES = ("error_rate", "f1", "true_share")


def grid_tables(predictions: pd.DataFrame, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    losses, folds = score_predictions(in_order(predictions))
    fits = in_order(fits)
    scores = over_folds(folds, [*CELL, "method"], SCORES)
    scores = scores.merge(paired_tests(losses), "left", [*CELL, "method"])
    simulated = folds[folds["design"].isin(DESIGNS)]
    summary = over_folds(simulated, _ARM, SCORES)
    real = scores[~scores["design"].isin(DESIGNS)].drop(columns="mechanism")
    tables = {
        name: _as_printed(scores[scores["design"].isin(designs)], score)
        for name, (designs, score) in _PRINTED.items()
    }
    return tables | {
        "table7": _seconds(select(fits, design=STANDARDISED, cases=IMPUTED)),
        "folds": folds,
        "scores": scores,
        "summary": summary,
        "overview": _overview(summary),
        "contrasts": pd.DataFrame(_contrasts(simulated)),
        "coverage": coverage(losses),
        "recovery": over_folds(fits.dropna(subset="found"), _ARM, ["found", "true_share"]),
        "wide": real.dropna(axis="columns", how="all"),
    }


def _as_printed(scores: pd.DataFrame, score: str) -> pd.DataFrame:
    """A column for each mechanism and rate. The complete arm's one figure fills its row."""
    conditions = select(scores, cases=IMPUTED)[["mechanism", "rate"]].drop_duplicates()
    names = [condition_name(*condition) for condition in conditions.to_numpy()]
    rows = []
    for row, own in grouped(scores, "data", "cases", "method"):
        cells = own[["mechanism", "rate", score, f"{score}_lower", f"{score}_upper"]].to_numpy()
        found = {condition_name(*cell[:2]): cell[2:] for cell in cells}
        otherwise = cells[0, 2:] if row["cases"] == COMPLETE else np.full(3, np.nan)
        for name in names:
            row |= bounded(name, found.get(name, otherwise))
        rows.append(row)
    return pd.DataFrame(rows)


def _overview(summary: pd.DataFrame) -> pd.DataFrame:
    """RMSE or log loss, with a column for each method."""
    rows = []
    for row, own in grouped(summary, "data", "cases"):
        row["score"] = score = measured(own, "rmse", "log_loss")[0]
        for method in own["method"]:
            row |= bounded(method, pick(own, score, method=method))
        rows.append(row)
    return pd.DataFrame(rows)


def _seconds(fits: pd.DataFrame) -> pd.DataFrame:
    """The median and quartiles, which a job's first fit, with its imports, does not move."""
    rows = []
    for row, own in grouped(fits[fits["method"] != MEAN], "data", "method"):
        for rate, seconds in own.groupby("rate")["seconds"]:
            row |= bounded(f"{100 * rate:g}% missing", np.quantile(seconds, [0.5, 0.25, 0.75]))
        rows.append(row)
    return pd.DataFrame(rows)


def _contrasts(folds: pd.DataFrame) -> Iterator[dict]:
    """The share by which one error exceeds another, with a t interval over the paired folds."""
    for keys, own in grouped(folds, "data", "design"):
        score = measured(own, "rmse", "error_rate")[0]
        errors = own.pivot(index=["mechanism", "rate", "fold"], columns=["cases", "method"])[score]
        for method in VARIANTS:
            imputed = errors[IMPUTED, method].dropna()
            complete = errors[COMPLETE, method].dropna().droplevel(["mechanism", "rate"])
            pairs = {
                "imputed against complete": (imputed, complete.reindex(imputed.index, level="fold"))
            }
            if DELETED in errors:
                pairs["deleted against imputed"] = errors[DELETED, method], imputed
            for rival in (RF, BART2):
                pairs[f"against {rival}"] = imputed, errors[IMPUTED, rival]
            pairs[f"against {BART2} under MNAR"] = imputed.loc[["mnar"]], errors[IMPUTED, BART2]
            for contrast, pair in pairs.items():
                means = pd.concat(pair, axis=1).dropna().groupby("fold").mean().to_numpy()
                excess = (means[:, 0] - means[:, 1]) / (means[:, 1].mean() or np.nan)
                estimate = mean_interval(excess) if np.isfinite(excess).all() else (np.nan,) * 3
                yield keys | {"contrast": contrast, "method": method} | bounded("excess", estimate)


def theory_tables(points: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Intervals are over the repeats. A slope is of the log value on the log size."""
    curves, slopes = [], []
    for keys, own in grouped(points.assign(data=_DATA), "data", "quantity", "varied", "method"):
        wide = own.pivot(index="size", columns="repeat", values="value")
        is_share = keys["quantity"] in (FAR_DRAWS, NOISE_USED)
        for size, values in wide.iterrows():
            estimate = np.clip(mean_interval(values), 0, 1 if is_share else None)
            curves.append(keys | {"size": size} | bounded("value", estimate))
        row = keys | bounded("change", mean_interval(wide.iloc[-1] - wide.iloc[0]))
        if (wide > 0).all(axis=None):
            fitted = np.polyfit(np.log(wide.index), np.log(wide), 1)[0]
            row |= bounded("slope", mean_interval(fitted))
        slopes.append(row)
    return {"theory": pd.DataFrame(curves), "theory_slopes": pd.DataFrame(slopes)}


def in_order(records: pd.DataFrame) -> pd.DataFrame:
    """By data, arm, condition and method, however the jobs were cut."""
    orders = {"data": records["data"].unique(), "cases": ARMS, "method": METHODS}
    orders["mechanism"] = (NO_GAPS[0], *MECHANISMS)

    def rank(column: pd.Series) -> pd.Series:
        order = orders.get(column.name)
        return column if order is None else column.map({v: i for i, v in enumerate(order)})

    keys = ["data", "cases", "mechanism", "rate", "method"]
    return records.sort_values(keys, key=rank, kind="stable", ignore_index=True)


def score_predictions(predictions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with their `loss`, a squared error or a log loss; and each fold's scores."""
    scored = [
        _SCORING[keys["family"]](own.dropna(axis="columns", how="all"))
        for keys, own in grouped(predictions, "data", "family")
    ]
    losses, folds = zip(*scored, strict=True)
    return pd.concat(losses, ignore_index=True), pd.concat(folds).reset_index()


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
    for keys, own in grouped(bounds, *_ARM):
        # The conditions score the same rows, so they add nothing to the count behind the interval.
        covered = share(own["inside"], trials=own["row"].nunique())
        rows.append(
            keys
            | bounded("coverage", covered)
            | {"worst_condition": own.groupby(["mechanism", "rate"])["inside"].mean().min()}
            | {"width": (own["upper"] - own["lower"]).mean()}
        )
    return pd.DataFrame(rows)


def _score_means(own: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    own = own.assign(loss=(own["y"] - own["mean"]) ** 2)
    return own, np.sqrt(own.groupby(_FOLD, sort=False).agg(rmse=("loss", "mean")))


def _score_probabilities(
    own: pd.DataFrame, event: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """F1 is the event's, or else the mean over the classes that occur or are predicted."""
    y, shares = own["y"].to_numpy(int), own.filter(regex=r"^p\d+$").to_numpy()
    classes, label = range(shares.shape[1]), shares.argmax(axis=1)
    loss, brier = (row_scores(y, shares, score, classes=classes) for score in ("log_loss", "brier"))
    own = own.assign(loss=loss, brier=brier, error_rate=y != label)
    by_fold = own.groupby(_FOLD, sort=False)
    # scikit-learn's F1 takes 2 ms a call, and the full grid makes thousands.
    confusion = np.zeros((by_fold.ngroups, len(classes), len(classes)))
    np.add.at(confusion, (by_fold.ngroup(), y, label), 1)
    totals = pd.DataFrame(confusion.sum(axis=1) + confusion.sum(axis=2))
    f1 = 2 * confusion.diagonal(axis1=1, axis2=2) / totals
    folds = by_fold[["error_rate", "loss", "brier"]].mean().rename(columns={"loss": "log_loss"})
    folds.insert(1, "f1", (f1.mean(axis=1) if event is None else f1[event]).to_numpy())
    return own, folds


_SCORING: dict[str, Callable] = {
    "continuous": _score_means,
    "binary": partial(_score_probabilities, event=1),
    "multiclass": _score_probabilities,
}
