"""Our figure for each of paper 2's claims, taken from the finished tables."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.studies.forest import names
from gapwood.studies.forest.names import BART, BART2, BINARY, MULTICLASS, RF, STANDARDISED, VARIANTS
from gapwood.studies.rows import pick, select
from gapwood.studies.scoreboard import Found, Measure, Tables

_PAIRS = {"BRF": VARIANTS, "RF": (RF,), "BART2": (BART2, BART)}


def measures(tables: Tables, n_rows: int, n_columns: int) -> dict[str, Measure]:
    """A design's data set is named like "unit 200 x 1000": a claim holds at the paper's size."""
    found = {}

    def add(dataset: str, table: pd.DataFrame, figures: Found) -> None:
        label = table["data"].iloc[0]
        found.update({name: Measure(dataset, label, *ours) for name, ours in figures})

    size = f"{n_rows} x {n_columns}"
    for design in names.DESIGNS:
        summary = select(tables["summary"], design=design)
        add(f"{design} {size}", summary, _scores(design, summary))
        add(f"{design} {size}", summary, _contrasts(design, tables["contrasts"]))
    add(f"{STANDARDISED} {size}", tables["table1"], _convergence(tables["table1"]))
    add("", tables["table7"], _seconds(tables["table7"]))
    sizes = tables["theory"].groupby("varied")["size"].nunique().min()
    add(
        "theory" if sizes >= 3 else "",
        tables["theory"],
        _theory(tables["theory"], tables["theory_slopes"]),
    )
    return found


def _scores(design: str, summary: pd.DataFrame) -> Found:
    for score in ("error_rate", "f1") if design in (BINARY, MULTICLASS) else ("rmse",):
        for cases in summary["cases"].unique():
            for name, methods in _PAIRS.items():
                ours = [pick(summary, score, cases=cases, method=method) for method in methods]
                yield f"{design} {score} {cases} {name}", ours


def _contrasts(design: str, contrasts: pd.DataFrame) -> Found:
    for contrast, own in select(contrasts, design=design).groupby("contrast"):
        yield f"{design} {contrast}", _both(own, "excess")


def _convergence(table1: pd.DataFrame) -> Found:
    yield "rhat", _both(table1.sort_values("rhat", ascending=False), "rhat")
    yield "ess", _both(table1.sort_values("ess"), "ess")


def _seconds(table7: pd.DataFrame) -> Found:
    seconds = table7.set_index("method").filter(regex="missing$").mean(axis=1)
    for name, methods in _PAIRS.items():
        yield f"seconds {name}", [(seconds[method], np.nan, np.nan) for method in methods]


def _theory(curves: pd.DataFrame, slopes: pd.DataFrame) -> Found:
    far = select(curves, quantity=names.FAR_DRAWS).sort_values("size", ascending=False)
    yield "far draws", _both(far, "value")
    for varied in (names.ROWS, names.IMPUTATIONS):
        own = select(slopes, quantity=names.ORACLE_DISTANCE, varied=varied)
        yield f"oracle by {varied}", _both(own, "slope")
    yield "noise splits", _both(slopes, "slope", quantity=names.NOISE_SPLITS)
    yield "noise used", _both(slopes, "change", quantity=names.NOISE_USED)


def _both(table: pd.DataFrame, name: str, **equal: Any) -> list:
    return [pick(table, name, method=variant, **equal) for variant in VARIANTS]
