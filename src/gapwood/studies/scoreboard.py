"""A paper's printed figures beside ours, each with a verdict that a stated rule computes."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import yaml
from pydantic import model_validator

from gapwood.pipeline.settings import Section
from gapwood.pipeline.tables import bounded

REPRODUCED, NOT_REPRODUCED, NOT_COMPARABLE = "reproduced", "not reproduced", "not comparable"

Interval = tuple[float, float, float]
"""A value and its bounds. A figure without an interval has NaN bounds."""
Tables = Mapping[str, pd.DataFrame]
Found = Iterator[tuple[str, list[Interval]]]
"""Each measure's name, with the paper variant's figure and, if there is one, our default's."""


class Claim(Section):
    """A printed figure. Without `between`, `above` or `below`, `printed` is the number to meet."""

    measure: str
    where: str
    claim: str
    printed: str
    note: str = ""
    between: tuple[float, float] | None = None
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.between, self.above, self.below)) > 1:
            raise ValueError("a claim takes only one of between, above and below")
        return self


class Experiment(Section):
    """Claims that hold for the data set `data`. On any other, `otherwise` says why not."""

    data: str | None
    otherwise: str
    claims: list[Claim]


class Measure(NamedTuple):
    """Our figure for a claim, from the paper's variant and from our default."""

    dataset: str
    label: str
    paper: Interval
    default: Interval = (np.nan, np.nan, np.nan)


_NOT_RUN = Measure("", "Not run", (np.nan, np.nan, np.nan))


def measures_of(dataset: str, label: str, figures: Found) -> dict[str, Measure]:
    return {name: Measure(dataset, label, *ours) for name, ours in figures}


def read_printed(path: str | Path, paper: str) -> list[Experiment]:
    return [Experiment(**entry) for entry in yaml.safe_load(Path(path).read_bytes())[paper]]


def scoreboard(experiments: list[Experiment], measures: Mapping[str, Measure]) -> pd.DataFrame:
    rows = []
    for experiment in experiments:
        for claim in experiment.claims:
            measure = measures.get(claim.measure, _NOT_RUN)
            verdict, reason = _verdict(experiment, claim, measure)
            rows.append(
                {"data": measure.label, "where": claim.where, "claim": claim.claim}
                | {"printed": claim.printed}
                | bounded("paper_variant", measure.paper)
                | bounded("our_default", measure.default)
                | {"verdict": verdict, "reason": f"{reason} {claim.note}".strip()}
            )
    return pd.DataFrame(rows)


def tally(paper: str, board: pd.DataFrame) -> str:
    counts = board["verdict"].value_counts()
    return (
        f"{paper} makes {len(board)} quantitative claims. In this run, {counts.get(REPRODUCED, 0)} "
        f"are reproduced and {counts.get(NOT_REPRODUCED, 0)} are not; "
        f"{counts.get(NOT_COMPARABLE, 0)} cannot be compared, and each row says why."
    )


def judge(claim: Claim, ours: Interval) -> tuple[bool, str]:
    """Whether our figure bears the claim out, and why."""
    value, lower, upper = ours
    if np.isnan(value):
        return False, "we have no figure"
    subject = "our interval"
    if np.isnan(lower) or np.isnan(upper):
        subject, lower, upper = "our figure", value, value
    for side, bound in ("above", claim.above), ("below", claim.below):
        if bound is not None:
            holds = lower > bound if side == "above" else upper < bound
            wholly = "" if lower == upper else "wholly "
            return holds, f"{subject} is {'' if holds else 'not '}{wholly}{side} {bound:g}"
    if claim.between:
        least, most = claim.between
        target = f"the range {least:g} to {most:g}"
    else:
        printed = Decimal(claim.printed)
        rounding = 10.0 ** int(printed.as_tuple().exponent) / 2
        least, most = float(printed) - rounding, float(printed) + rounding
        target = "the printed figure"
    if upper < least:
        return False, f"{subject} lies below {target}"
    if lower > most:
        return False, f"{subject} lies above {target}"
    return True, f"{subject} meets {target}"


def _verdict(experiment: Experiment, claim: Claim, measure: Measure) -> tuple[str, str]:
    if measure is _NOT_RUN:
        return NOT_COMPARABLE, "The configuration leaves this experiment out."
    holds, why = judge(claim, measure.paper)
    if measure.dataset != experiment.data:
        return NOT_COMPARABLE, f"{experiment.otherwise} Here, {why}."
    return REPRODUCED if holds else NOT_REPRODUCED, f"{why.capitalize()}."
