"""What paper 3's tables say: in plain words, of its theses, and of each printed figure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import number, pick, select, with_interval
from gapwood.studies.bmic import names
from gapwood.studies.bmic.matched import EVERY_TARGET, EXACT_PRICES
from gapwood.studies.bmic.names import FORECASTS, SPLITS
from gapwood.studies.bmic.scoring import (
    AGAINST_LAST_MONTH,
    AGAINST_NETWORK,
    AGAINST_PARTNER,
    PERCENT,
)
from gapwood.studies.scoreboard import Found, Measure, Tables, measures_of
from gapwood.studies.theses import Effect, Thesis
from gapwood.table.wording import listed

_ALPHA = 0.05
_VOTES = [names.ensemble_row(partner).paper.model for partner in names.PARTNERS]
# In points of accuracy. The paper scores 27 months, so it cannot see less than one of them.
_LEAST_GAIN, _ONE_TEST_MONTH = 1.0, round(PERCENT / 27, 1)
_THESES: dict[str, tuple[str, str, Any]] = {
    "best four over BMIC": (
        "A vote with SVM, forest, neural net or XGBoost beats BMIC.",
        "BMIC",
        "above",
    ),
    "best four over partner": (
        "Those four votes also beat their other member.",
        "the partner",
        "above",
    ),
    "nets over BMIC": (
        "A vote with a BNN or PBN is about as accurate as BMIC.",
        "BMIC",
        "similar",
    ),
    "worst three over BMIC": (
        "A vote with KNN, naive Bayes or a tree is worse than BMIC.",
        "BMIC",
        "below",
    ),
}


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
        f"In random splits BMIC's accuracy is {_percent(table, names.BMIC)}. With partners on "
        f"exact prices, its ten soft votes reach {votes.min():.0f}% to {votes.max():.0f}%. "
        "After Holm's correction, "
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


def theses(tables: Tables) -> Iterator[Thesis]:
    """Judged with matched inputs, on the mean over a series' targets."""
    for contrast, (text, rival, claimed) in _THESES.items():
        own = select(tables["contrasts"], contrast=contrast)
        effects = [
            Effect(row.data, row.gain, row.gain_lower, row.gain_upper, stand_in=True)
            for row in select(own, target=EVERY_TARGET).itertuples()
        ]
        exact = [
            f"{row.gain:+z.1f} [{row.gain_lower:+z.1f}, {row.gain_upper:+z.1f}]"
            for row in select(own, partners_see=EXACT_PRICES).itertuples()
        ]
        yield Thesis(
            text,
            where="4",
            measure=f"Accuracy over {rival}, in points",
            claimed=claimed,
            margin=_ONE_TEST_MONTH if claimed == "similar" else _LEAST_GAIN,
            effects=effects,
            note="Every model sees the same three states of each price. If the partners alone see "
            f"exact prices, the effects on each series' first target are {listed(exact)}.",
        )


def measures(tables: Tables) -> dict[str, Measure]:
    """On the first series. None is the paper's, so none has a name that printed.yaml knows."""
    label = tables["table3"]["data"].iloc[0]
    own = {name: select(table, data=label) for name, table in tables.items()}
    return measures_of("", label, _figures(own))


def _figures(tables: Tables) -> Found:
    matched = tables["matched"]
    for role, table in (names.TRAINING, tables["table2"]), (names.TEST, tables["table3"]):
        for model in matched["model"]:
            ours = pick(matched, role, model=model), pick(table, "our_default", model=model)
            yield f"{role} {model}", list(ours)
    gains = select(tables["tests"], design=names.SPLITS, against=AGAINST_NETWORK, score="accuracy")
    for partner in names.PARTNERS:
        vote = names.pair(names.BMIC, partner, names.VOTE)
        stack = names.pair(names.DEFAULT_BMIC, partner, names.STACKING)
        default = PERCENT * np.array(pick(gains, "difference", **stack._asdict()))
        yield f"gain {partner}", [pick(matched, "gain", model=vote.model), tuple(default)]
