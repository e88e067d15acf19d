"""Tables 2 to 7, and the tables that the paper lacks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval
from gapwood.studies.forest import scoring
from gapwood.studies.forest.names import (
    BART2,
    BINARY,
    COMPLETE,
    DELETED,
    DESIGNS,
    IMPUTED,
    MEAN,
    MULTICLASS,
    RF,
    STANDARDISED,
    UNIT,
    VARIANTS,
    condition_name,
)
from gapwood.studies.forest.scoring import CELL, in_order, over_folds
from gapwood.studies.rows import grouped, pick, select

SCORES = ["rmse", "error_rate", "f1", "log_loss", "brier"]
_PRINTED = {
    "table2": ([STANDARDISED, UNIT], "rmse"),
    "table3": ([BINARY], "error_rate"),
    "table4": ([BINARY], "f1"),
    "table5": ([MULTICLASS], "error_rate"),
    "table6": ([MULTICLASS], "f1"),
}
_ARM = ["data", "design", "cases", "method"]


def grid_tables(predictions: pd.DataFrame, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    losses, fits = scoring.with_losses(in_order(predictions)), in_order(fits)
    folds = scoring.fold_scores(losses)
    scores = over_folds(folds, [*CELL, "method"], SCORES)
    scores = scores.merge(scoring.paired_tests(losses), "left", [*CELL, "method"])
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
        "coverage": scoring.coverage(losses),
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
        row["score"] = score = "rmse" if own["rmse"].notna().any() else "log_loss"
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
        score = "rmse" if own["rmse"].notna().any() else "error_rate"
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
