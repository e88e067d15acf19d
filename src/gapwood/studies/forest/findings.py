"""What paper 2's tables say: as theses, in plain words, and as a figure for each printed claim."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import measured, pick, select
from gapwood.studies.forest import names
from gapwood.studies.forest.names import (
    BART,
    BART2,
    BINARY,
    BRF,
    DEFAULT,
    DESIGNS,
    MEAN,
    MULTICLASS,
    RF,
    STANDARDISED,
    TRIED,
    UNIT,
    VARIANTS,
)
from gapwood.studies.scoreboard import NO_FIGURE, Found, Measure, Tables, measures_of
from gapwood.studies.theses import Effect, Thesis

_MARGIN = 5
"""In per cent of an error: a third of the least gain that the paper claims."""
_LEAST_SPAN = 8
"""How many times its smallest size a simulation must reach, for its rate to be judged."""
_GAUSSIAN, _CLASSES = (STANDARDISED, UNIT), (BINARY, MULTICLASS)
_DELETION = "deleted against imputed"
_MATCHED = (
    "The paper does not say how many of the p columns a split tries, so both usual numbers are run."
)


def theses(tables: Tables) -> Iterator[Thesis]:
    def effects(designs: Sequence[str], contrast: str, label: str = "") -> list[Effect]:
        found = []
        for design, tried in itertools.product(designs, TRIED):
            named = {"contrast": contrast.format(RF=RF[tried]), "method": BRF[tried]}
            rows = select(tables["contrasts"], design=design, **named)
            if len(rows := rows[rows["score"] != "log_loss"]):
                share, lower, upper = 100 * np.array(pick(rows, "excess"))
                data, stand_in = rows["data"].iloc[0], design != STANDARDISED
                found.append(Effect(data, share, lower, upper, stand_in, f"{label}{tried}"))
        return found

    yield Thesis(
        "On a Gaussian response, BRF with MICE beats the random forest and BARTm.",
        where="Table 2",
        measure="BRF's RMSE, % above its rival's",
        claimed="below",
        margin=_MARGIN,
        effects=effects(_GAUSSIAN, "against {RF}", "RF, ")
        + effects(_GAUSSIAN, f"against {BART2}", "BARTm, "),
        note=_MATCHED,
    )
    yield Thesis(
        "On two classes, BRF with MICE beats BARTm.",
        where="6.3",
        measure="BRF's error rate, % above BARTm's",
        claimed="below",
        margin=_MARGIN,
        effects=effects([BINARY], f"against {BART2}"),
        note="BARTm is the paper's BART2, in our implementation and with short chains.",
    )
    yield Thesis(
        "On classes with gaps, the random forest beats BRF.",
        effects=effects(_CLASSES, "against {RF}"),
        claimed="above",
        margin=_MARGIN,
        where="6.3, 6.4 and 7",
        measure="BRF's error rate, % above the random forest's",
        note="The paper's results say so, and its abstract the opposite. Its gaps fall only in the "
        "true columns, which helps proximity imputation to find them.",
    )
    for task, where, score, designs in (
        ("regression", "Table 2", "RMSE", _GAUSSIAN),
        ("classification", "Tables 3 and 5", "error rate", _CLASSES),
    ):
        yield Thesis(
            f"Deleting the rows with gaps harms {task}.",
            where=where,
            measure=f"BRF's {score} after deletion, % above that after MICE",
            claimed="above",
            margin=_MARGIN,
            effects=effects(designs, _DELETION),
            note="In the paper's design most rows with gaps have lost every useful column.",
        )


def findings(tables: Tables) -> Iterator[str]:
    def change(design: str, method: str, contrast: str) -> str:
        share, lower, upper = pick(
            tables["contrasts"], "excess", design=design, method=method, contrast=contrast
        )
        return f"{share:+z.0%} [{lower:+z.0%}, {upper:+z.0%}]"

    few, many = (change(STANDARDISED, BRF[tried], f"against {RF[tried]}") for tried in TRIED)
    yield (
        "The paper reports an RMSE 15 to 20% below the random forest's. When both forests try the "
        f"same number of columns, the difference is {few} with √p and {many} with p/3."
    )
    yield _order_of_speed(tables["table7"])
    ours = change(STANDARDISED, DEFAULT, f"against {BART2}")
    cells = _default_in_cells(tables["default_cells"])
    yield f"Our default forest's RMSE differs from BARTm's by {ours}. {cells}"


def _order_of_speed(table7: pd.DataFrame) -> str:
    seconds = _mean_seconds(table7)[list(names.PRINTED_METHODS)].sort_values()
    return (
        "The paper's order of speed is RF, BRF, BART2. Here, fastest first, it is "
        f"{', '.join(seconds.index)}."
    )


def _default_in_cells(cells: pd.DataFrame) -> str:
    cells = cells[cells["score"] != "log_loss"]
    worse, better = cells["excess_lower"] > 0, cells["excess_upper"] < 0
    return (
        f"Of {len(cells)} comparisons with deletion and with MIA alone, it wins {better.sum()} and "
        f"loses {worse.sum()} by their 95% intervals; chance alone would give about "
        f"{0.025 * len(cells):.0f} of each."
    )


def measures(tables: Tables, n_rows: int, n_columns: int) -> dict[str, Measure]:
    """A design's data set is named like "unit 200 x 1000": a claim holds at the paper's size."""
    size = f"{n_rows} x {n_columns}"
    found: dict[str, Measure] = {}
    for design in DESIGNS:
        summary = select(tables["summary"], design=design)
        for figures in (_scores(design, summary), _contrasts(design, tables["contrasts"])):
            found |= measures_of(f"{design} {size}", summary["data"].iloc[0], figures)
    sizes = tables["theory"].groupby("varied")["size"]
    spanned = (sizes.nunique() >= 3) & (sizes.max() >= _LEAST_SPAN * sizes.min())
    theory = "theory" if spanned.all() else ""
    # R-hat and the effective size are claims about 5,000 trees.
    traced = f"{STANDARDISED} {size}, {tables['table1']['trees'].iloc[0]} trees"
    for dataset, table, figures in (
        (traced, "table1", _convergence(tables["table1"])),
        ("", "table7", _seconds(tables["table7"])),
        (f"{STANDARDISED} {size}", "speed", _time_ratios(tables["speed"])),
        (theory, "theory", _theory_figures(tables["theory"], tables["theory_slopes"])),
    ):
        found |= measures_of(dataset, tables[table]["data"].iloc[0], figures)
    return found


def _scores(design: str, summary: pd.DataFrame) -> Found:
    """Each printed method's score, with our default of its kind and the mean predictor's."""
    ours = dict.fromkeys(BRF.values(), DEFAULT) | {BART2: BART}
    for score in measured(summary, "rmse", "error_rate", "f1"):
        for cases, own in summary.groupby("cases"):
            figures = {method: pick(own, score, method=method) for method in own["method"]}
            for method in names.PRINTED_METHODS:
                default = figures.get(ours.get(method), NO_FIGURE)
                yield (
                    f"{design} {score} {cases} {method}",
                    [figures[method], default, figures[MEAN]],
                )


def _contrasts(design: str, contrasts: pd.DataFrame) -> Found:
    contrasts = select(contrasts[contrasts["score"] != "log_loss"], design=design)
    for contrast, own in contrasts.groupby("contrast"):
        for method in own.loc[own["method"].isin(BRF.values()), "method"]:
            yield (
                f"{design} {method} {contrast}",
                [pick(own, "excess", method=m) for m in (method, DEFAULT)],
            )


def _convergence(table1: pd.DataFrame) -> Found:
    yield "rhat", _both(table1.sort_values("rhat", ascending=False), "rhat")
    yield "ess", _both(table1.sort_values("ess"), "ess")


def _mean_seconds(table7: pd.DataFrame) -> pd.Series:
    return table7.set_index("method").filter(regex="missing$").mean(axis=1)


def _seconds(table7: pd.DataFrame) -> Found:
    for method, seconds in _mean_seconds(table7).items():
        yield f"seconds {method}", [(seconds, np.nan, np.nan)]


def _time_ratios(speed: pd.DataFrame) -> Found:
    for (method, rival), own in speed.groupby(["method", "rival"]):
        yield f"time {method} over {rival}", [pick(own, "time_ratio")]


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
