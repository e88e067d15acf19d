"""What paper 2's tables say: in plain words, and as our figure for each printed claim."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import measured, number, pick, select, with_interval
from gapwood.studies.forest import names
from gapwood.studies.forest.names import (
    BART,
    BART2,
    COMPLETE,
    IMPUTED,
    PAPER,
    RF,
    STANDARDISED,
    TEST_GAPS,
    UNIT,
    VARIANTS,
)
from gapwood.studies.scoreboard import Found, Measure, Tables, measures_of

_SCORES = {"rmse": "RMSE", "log_loss": "log loss"}
_PAIRS = {"BRF": VARIANTS, "RF": (RF,), "BART2": (BART2, BART)}


def findings(tables: Tables) -> Iterator[str]:
    for data, own in tables["summary"].groupby("data", sort=False):
        score, best = _ranking(select(own, cases=TEST_GAPS))
        _, on_whole = _ranking(select(own, cases=IMPUTED))
        yield (
            f"{data}. By {score} with gaps in training and test rows, best first: "
            f"{', '.join(best)}. On whole test rows, the best is {on_whole[0]}."
        )
    yield _cost_of_gaps(select(tables["contrasts"], design=UNIT))
    yield _coverage(select(tables["coverage"], design=UNIT, cases=TEST_GAPS))
    yield _recovery(select(tables["recovery"], design=UNIT, cases=COMPLETE))
    for data, own in select(tables["wide"], cases=COMPLETE).groupby("data", sort=False):
        score, best = _ranking(own)
        yield f"{data}. By {score}, best first: {', '.join(best)}."
    yield _theory(tables["theory"], tables["theory_slopes"])


def _ranking(scores: pd.DataFrame) -> tuple[str, list[str]]:
    score = measured(scores, *_SCORES)[0]
    ranked = scores.sort_values(score, kind="stable")
    return _SCORES[score], [f"{m} ({number(x)})" for m, x in ranked[["method", score]].to_numpy()]


def _cost_of_gaps(contrasts: pd.DataFrame) -> str:
    def changes(contrast: str) -> str:
        own = select(contrasts, contrast=contrast)
        shares = [pick(own, "excess", method=variant) for variant in VARIANTS]
        paper, ours = ("{:+z.0%} [{:+z.0%}, {:+z.0%}]".format(*share) for share in shares)
        return f"by {paper} for the paper's forest and by {ours} for ours"

    text = f"On columns in (0, 1), imputed gaps change RMSE {changes('imputed against complete')}."
    if len(select(contrasts, contrast="deleted against imputed")):
        text += f" Deleting their rows instead changes that {changes('deleted against imputed')}."
    return text


def _coverage(coverage: pd.DataFrame) -> str:
    listed = ", ".join(f"{row.method} {row.coverage:.0%}" for row in coverage.itertuples())
    return (
        f"There, with gaps in training and test rows, {names.LEVEL:.0%} prediction intervals "
        f"cover these shares of held-out rows: {listed}."
    )


def _recovery(recovery: pd.DataFrame) -> str:
    listed = ", ".join(f"{row.method} {row.found:.1f}" for row in recovery.itertuples())
    return (
        f"Without gaps, a method's five most important columns hold this many true ones: {listed}."
    )


def _theory(curves: pd.DataFrame, slopes: pd.DataFrame) -> str:
    def slope(quantity: str, varied: str) -> str:
        return with_interval(*pick(slopes, "slope", method=PAPER, quantity=quantity, varied=varied))

    far = select(curves, quantity=names.FAR_DRAWS, method=PAPER).iloc[-1]
    return (
        f"Section 5.5, for the paper's forest: with {far['size']:,} rows, {far['value']:.0%} of "
        f"draws lie further than {names.FAR} from the truth, a share said to vanish. The distance "
        "from the complete-data forest goes as the number of imputations to the power "
        f"{slope(names.ORACLE_DISTANCE, names.IMPUTATIONS)} (claimed: -0.5), and splits on an "
        "irrelevant column as the number of columns to the power "
        f"{slope(names.NOISE_SPLITS, names.COLUMNS)} (claimed: -1)."
    )


def measures(tables: Tables, n_rows: int, n_columns: int) -> dict[str, Measure]:
    """A design's data set is named like "unit 200 x 1000": a claim holds at the paper's size."""
    size = f"{n_rows} x {n_columns}"
    found: dict[str, Measure] = {}
    for design in names.DESIGNS:
        summary = select(tables["summary"], design=design)
        for figures in (_scores(design, summary), _contrasts(design, tables["contrasts"])):
            found |= measures_of(f"{design} {size}", summary["data"].iloc[0], figures)
    theory = "theory" if tables["theory"].groupby("varied")["size"].nunique().min() >= 3 else ""
    for dataset, table, figures in (
        (f"{STANDARDISED} {size}", "table1", _convergence(tables["table1"])),
        ("", "table7", _seconds(tables["table7"])),
        (theory, "theory", _theory_figures(tables["theory"], tables["theory_slopes"])),
    ):
        found |= measures_of(dataset, tables[table]["data"].iloc[0], figures)
    return found


def _scores(design: str, summary: pd.DataFrame) -> Found:
    for score in measured(summary, "rmse", "error_rate", "f1"):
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


def _theory_figures(curves: pd.DataFrame, slopes: pd.DataFrame) -> Found:
    far = select(curves, quantity=names.FAR_DRAWS).sort_values("size", ascending=False)
    yield "far draws", _both(far, "value")
    for varied in (names.ROWS, names.IMPUTATIONS):
        own = select(slopes, quantity=names.ORACLE_DISTANCE, varied=varied)
        yield f"oracle by {varied}", _both(own, "slope")
    yield "noise splits", _both(slopes, "slope", quantity=names.NOISE_SPLITS)
    yield "noise used", _both(slopes, "change", quantity=names.NOISE_USED)


def _both(table: pd.DataFrame, name: str, **equal: Any) -> list:
    return [pick(table, name, method=variant, **equal) for variant in VARIANTS]
