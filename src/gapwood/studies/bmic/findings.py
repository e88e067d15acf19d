"""What paper 3's tables say: in plain words, and as our figure for each printed claim."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import number, pick, select, with_interval
from gapwood.studies.bmic import names
from gapwood.studies.bmic.names import FORECASTS, SPLITS
from gapwood.studies.bmic.scoring import AGAINST_LAST_MONTH, AGAINST_NETWORK, AGAINST_PARTNER
from gapwood.studies.scoreboard import Found, Measure, Tables, measures_of

_ALPHA = 0.05
_VOTES = [names.ensemble_row(partner).paper.model for partner in names.PARTNERS]
_NEAREST_FIRST = ("rice", "commodities", None, "simulation")  # None is a file of the user's


def findings(tables: Tables) -> Iterator[str]:
    for data in tables["table3"]["data"].unique():
        own = {name: select(table, data=data) for name, table in tables.items()}
        yield f"{data}. {_splits(own)} {_forecasts(own)}"
    yield _rules(tables["weights"])
    yield _uncertainty(tables["uncertainty"])


def _splits(tables: Tables) -> str:
    table = tables["table3"]
    votes = table[table["model"].isin(_VOTES)]["paper_variant"]
    tests = select(tables["tests"], design=SPLITS, rule=names.VOTE, score="accuracy")
    tests = tests[tests["model"].isin(_VOTES)]
    return (
        f"In random splits BMIC's accuracy is {_percent(table, names.BMIC)}, and its ten soft "
        f"votes reach {votes.min():.0f}% to {votes.max():.0f}%. After Holm's correction, "
        f"{_wins(select(tests, against=AGAINST_NETWORK), 1)} of them beat BMIC alone, and "
        f"{_wins(select(tests, against=AGAINST_PARTNER), 1)} their partner alone."
    )


def _forecasts(tables: Tables) -> str:
    table = tables["forecasts"]
    models = table[table["model"].isin([row.paper.model for row in names.PAPER_ROWS])]
    tests = select(tables["tests"], design=FORECASTS, against=AGAINST_LAST_MONTH)
    tests = tests.merge(pd.DataFrame([row.paper for row in names.PAPER_ROWS]))
    return (
        f"Forecasting a month ahead, the best of the paper's 13 models is right in "
        f"{models['paper_variant'].max():.0f}% of the months, and repeating last month's label in "
        f"{_percent(table, names.LAST_MONTH)}; {_wins(select(tests, score='accuracy'), 1)} of the "
        f"13 clearly beat that rule in accuracy, and {_wins(select(tests, score='log_loss'), -1)} "
        "in log loss."
    )


def _percent(table: pd.DataFrame, model: str) -> str:
    return "{:.0f}% [{:.0f}, {:.0f}]".format(*pick(table, "paper_variant", model=model))


def _wins(tests: pd.DataFrame, sign: int) -> str:
    return str(((sign * tests["difference"] > 0) & (tests["p_holm"] < _ALPHA)).sum() or "none")


def _rules(weights: pd.DataFrame) -> str:
    pairs = weights[weights["model"].isin(_VOTES)]

    def listed(design: str) -> str:
        own = select(pairs, design=design)
        return ", ".join(
            f"{rule} {number(own[rule.replace(' ', '_')].mean())}" for rule in names.RULES
        )

    return (
        "Averaged over the series and BMIC's ten partners, log loss in random splits is: "
        f"{listed(SPLITS)}. In forecasts: {listed(FORECASTS)}."
    )


def _uncertainty(table: pd.DataFrame) -> str:
    few, many, far = table["rows"].min(), table["rows"].max(), table["distance"].max()

    def at(rows: int, distance: float) -> str:
        return with_interval(
            *pick(table, "epistemic", model=names.BNN, rows=rows, distance=distance)
        )

    return (
        f"On generated data, the BNN's epistemic entropy one standard deviation from the centre is "
        f"{at(few, 1)} nats with {few:,} rows and {at(many, 1)} with {many:,}. At {far:g} standard "
        f"deviations it is then {at(many, far)}."
    )


def measures(tables: Tables, sources: list[str | None]) -> dict[str, Measure]:
    """On the nearest stand-in for the paper's data. `sources` has each series' in turn."""
    nearest = min(sources, key=_NEAREST_FIRST.index)
    label = tables["table3"]["data"].unique()[sources.index(nearest)]
    own = {name: select(table, data=label) for name, table in tables.items()}
    # No series is the paper's own, so none has a name that printed.yaml could match.
    return measures_of("", label, _figures(own))


def _figures(tables: Tables) -> Found:
    for part, table in ("training", tables["table2"]), ("test", tables["table3"]):
        for row in names.PAPER_ROWS:
            model = row.paper.model
            ours = [pick(table, column, model=model) for column in ("paper_variant", "our_default")]
            yield f"{part} {model}", ours
    gains = select(tables["tests"], design=names.SPLITS, against=AGAINST_NETWORK, score="accuracy")
    for partner in names.PARTNERS:
        row = names.ensemble_row(partner)
        ours = [pick(gains, "difference", **method._asdict()) for method in row[:2] if method]
        yield f"gain {partner}", [tuple(100 * np.array(gain)) for gain in ours]
