"""Paper 2's tables, and those that it lacks, from held-out predictions and the simulations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from gapwood.pipeline.tables import bounded, grouped, measured, pick, select
from gapwood.stats.means import holm, mean_interval, paired_test
from gapwood.studies.forest.names import (
    ARMS,
    BART2,
    BINARY,
    BRF,
    COMPLETE,
    DEFAULT,
    DELETED,
    DESIGNS,
    FAR_DRAWS,
    IMPUTED,
    MEAN,
    MECHANISMS,
    METHODS,
    MIA,
    MULTICLASS,
    NO_GAPS,
    NOISE_USED,
    PRINTED_METHODS,
    RF,
    STANDARDISED,
    TEST_GAPS,
    TRIED,
    UNIT,
    condition_name,
)
from gapwood.studies.forest.scores import CELL, SPLIT, excess, over_folds, score_predictions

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
_ERRORS = ("rmse", "error_rate", "log_loss")
# The default's arm, and the arm and method that it must be no worse than.
_SIMPLER = {
    "deletion": (IMPUTED, DELETED, DEFAULT),
    "MIA": (IMPUTED, IMPUTED, MIA),
    "MIA, with test gaps": (TEST_GAPS, TEST_GAPS, MIA),
}


def grid_tables(predictions: pd.DataFrame, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    losses, folds = score_predictions(predictions)
    folds, fits = in_order(folds), in_order(fits)
    scores = over_folds(folds, [*CELL, "method"], SCORES)
    simulated = folds[folds["design"].isin(DESIGNS)]
    tests = paired_tests(simulated, losses[~losses["design"].isin(DESIGNS)])
    scores = scores.merge(tests, "left", [*CELL, "method"])
    summary = over_folds(simulated, _ARM, SCORES)
    real = scores[~scores["design"].isin(DESIGNS)].drop(columns="mechanism")
    timed = select(fits, design=STANDARDISED, cases=IMPUTED)
    tables = {
        name: _as_printed(scores[scores["design"].isin(designs)], score)
        for name, (designs, score) in _PRINTED.items()
    }
    return tables | {
        "table7": _seconds(timed),
        "speed": pd.DataFrame(_speed(timed)),
        "folds": folds,
        "scores": scores,
        "summary": summary,
        "overview": _overview(summary),
        "contrasts": pd.DataFrame(_contrasts(folds)),
        "default_cells": default_cells(simulated),
        "coverage": coverage(folds),
        "recovery": over_folds(fits.dropna(subset="found"), _ARM, ["found", "true_share"]),
        "wide_overview": _overview(over_folds(folds.drop(simulated.index), _ARM, SCORES)),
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
    """RMSE or log loss, with a column for each arm."""
    rows = []
    for keys, of_data in grouped(summary, "data"):
        keys["score"] = score = measured(of_data, "rmse", "log_loss")[0]
        for method in (name for name in METHODS if name in set(of_data["method"])):
            row, own = keys | {"method": method}, select(of_data, method=method)
            for cases in own["cases"]:
                row |= bounded(cases, pick(own, score, cases=cases))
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


def _speed(fits: pd.DataFrame) -> Iterator[dict]:
    """The median ratio of CPU times on the same rows, with its interval from order statistics."""
    seconds = fits.pivot(index=["mechanism", "rate", *SPLIT], columns="method", values="seconds")
    for tried in TRIED:
        for rival in (RF[tried], BART2):
            ratios = seconds[BRF[tried]] / seconds[rival]
            bounds = stats.quantile_test(ratios).confidence_interval()
            keys = {"data": fits["data"].iloc[0], "method": BRF[tried], "rival": rival}
            yield keys | bounded("time_ratio", (ratios.median(), *bounds))


def _contrasts(folds: pd.DataFrame) -> Iterator[dict]:
    """The share by which one error exceeds another, over all mechanisms and rates."""
    rivals = {BRF[tried]: [RF[tried], BART2] for tried in TRIED} | {DEFAULT: [*RF.values(), BART2]}
    for keys, own in grouped(folds, "data", "design"):
        for score in measured(own, *_ERRORS) if IMPUTED in set(own["cases"]) else ():
            errors = own.pivot(index=["mechanism", "rate", *SPLIT], columns=["cases", "method"])[
                score
            ]
            for method in (*PRINTED_METHODS, DEFAULT):
                imputed = errors[IMPUTED, method].dropna()
                pairs = {"imputed against complete": (imputed, errors[COMPLETE, method].dropna())}
                if DELETED in errors:
                    deleted = errors[DELETED, method].dropna()
                    pairs["deleted against imputed"] = deleted, imputed[deleted.index]
                for rival in rivals.get(method, ()):
                    pairs[f"against {rival}"] = imputed, errors[IMPUTED, rival].dropna()
                if method in rivals and "mnar" in imputed.index:
                    both = pairs[f"against {BART2}"]
                    pairs[f"against {BART2} under MNAR"] = both[0].loc["mnar"], both[1].loc["mnar"]
                for contrast, pair in pairs.items():
                    row = keys | {"score": score, "contrast": contrast, "method": method}
                    yield row | bounded("excess", excess(*pair))


def default_cells(folds: pd.DataFrame) -> pd.DataFrame:
    """In each cell, the share by which the default's error exceeds that of a simpler treatment.

    Holm's correction is over all cells of a score and rival.
    """
    rows = []
    for keys, own in grouped(
        folds[folds["cases"] != COMPLETE], "data", "design", "mechanism", "rate"
    ):
        for score in measured(own, *_ERRORS):
            errors = own.pivot(index=SPLIT, columns=["cases", "method"], values=score)
            for rival, (cases, *other) in _SIMPLER.items():
                if tuple(other) in errors:
                    ours, theirs = errors[cases, DEFAULT], errors[tuple(other)]
                    test = excess(ours, theirs)
                    row = keys | {"score": score, "against": rival}
                    row |= {"default": ours.mean(), "rival": theirs.mean()}
                    rows.append(row | bounded("excess", test) | {"p": test.p_value})
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby(["score", "against"])["p"].transform(holm))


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
    designs = dict.fromkeys([*DESIGNS, *records["design"].unique()])
    orders: dict = {"design": designs, "cases": ARMS, "method": METHODS}
    orders["mechanism"] = (NO_GAPS[0], *MECHANISMS)

    def rank(column: pd.Series) -> pd.Series:
        order = orders.get(column.name)
        return column if order is None else column.map({v: i for i, v in enumerate(order)})

    keys = ["design", "cases", "mechanism", "rate", "method"]
    return records.sort_values(keys, key=rank, kind="stable", ignore_index=True)


def paired_tests(simulated: pd.DataFrame, real_rows: pd.DataFrame) -> pd.DataFrame:
    """Each method's loss minus our default forest's: by fit if simulated, and by row if real.

    The loss is the squared error or the log loss. Holm is within a data set.
    """
    by_fit = simulated.assign(loss=(simulated["rmse"] ** 2).fillna(simulated["log_loss"]))
    rows = []
    for unit, losses in ("fold", by_fit), ("row", real_rows):
        for keys, own in grouped(losses, *CELL):
            wide = own.pivot(index=unit, columns="method", values="loss")
            for method in wide.columns.drop(DEFAULT):
                test = paired_test(wide[method], wide[DEFAULT])
                row = keys | {"method": method} | bounded("extra_loss", test)
                rows.append(row | {"p": test.p_value})
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby("data")["p"].transform(holm))


def coverage(folds: pd.DataFrame) -> pd.DataFrame:
    """The share of held-out rows inside their interval, averaged over an arm's conditions."""
    folds = folds.dropna(subset="coverage")
    cells = folds.groupby([*_ARM, "mechanism", "rate"])[["coverage", "width"]].mean()
    extras = cells.groupby(_ARM).agg(worst_condition=("coverage", "min"), width=("width", "mean"))
    return over_folds(folds, _ARM, ["coverage"]).join(extras, on=_ARM)
