"""A paper's printed figures beside ours, each with a verdict that a stated rule computes.

A number or a range is judged by an equivalence test. It is reproduced if our whole interval lies
within the claim's margin of it, not reproduced if the whole interval lies further off, and
otherwise undecided. A direction is judged alike, by the side of its bound. A score stays undecided
if a predictor that ignores the columns would pass too: give that predictor's as `Measure.baseline`.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import yaml
from pydantic import NonNegativeFloat, model_validator

from gapwood.pipeline.settings import Section
from gapwood.pipeline.tables import bounded, number
from gapwood.studies.theses import AGAINST, FOR, OPEN, UNDECIDED, locate

REPRODUCED, NOT_REPRODUCED, NOT_COMPARABLE = "reproduced", "not reproduced", "not comparable"
_VERDICTS = {FOR: REPRODUCED, AGAINST: NOT_REPRODUCED, OPEN: UNDECIDED}
RELATIVE_MARGIN = 0.05

Interval = tuple[float, float, float]
"""A value and its bounds. A figure without an interval has NaN bounds."""
NO_FIGURE: Interval = (np.nan, np.nan, np.nan)
Tables = Mapping[str, pd.DataFrame]
Found = Iterator[tuple[str, list[Interval]]]
"""Each measure's name, with the paper variant's figure and then any more of a `Measure`'s."""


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
    margin: NonNegativeFloat | None = None
    """How far off a number or range ours may lie, in its unit. By default 5% of it.

    "Similar" is a range about zero, with a margin of 0.
    """

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.between, self.above, self.below)) > 1:
            raise ValueError("a claim takes only one of between, above and below")
        if self.margin is not None and (self.above, self.below) != (None, None):
            raise ValueError("a direction takes no margin")
        return self

    def accepted(self) -> tuple[float, float, str]:
        """The least and the greatest figure that bear the claim out, and that range in words."""
        if self.above is not None:
            return np.nextafter(self.above, np.inf), np.inf, f"above {self.above:g}"
        if self.below is not None:
            return -np.inf, np.nextafter(self.below, -np.inf), f"below {self.below:g}"
        ends = np.array(self.between or [float(self.printed)] * 2)
        margins = RELATIVE_MARGIN * abs(ends) if self.margin is None else np.full(2, self.margin)
        if not self.between:
            rounding = 10.0 ** int(Decimal(self.printed).as_tuple().exponent) / 2
            margins = np.maximum(margins, rounding)
        least, most = ends + margins * [-1, 1]
        return least, most, f"between {least:.4g} and {most:.4g}"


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
    default: Interval = NO_FIGURE
    baseline: Interval = NO_FIGURE
    """The same score for a predictor that ignores the columns."""


_NOT_RUN = Measure("", "Not run", NO_FIGURE)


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


def judge(claim: Claim, ours: Interval, baseline: Interval = NO_FIGURE) -> tuple[str, str]:
    """The verdict on our figure, and why."""
    value, lower, upper = ours
    if np.isnan(value):
        return UNDECIDED, "we have no figure"
    subject, wholly = "our interval", "wholly "
    if np.isnan(lower) or np.isnan(upper):
        subject, wholly, lower, upper = "our figure", "", value, value
    least, most, target = claim.accepted()
    reading = locate(lower, upper, least, most)
    if reading == FOR and least <= baseline[0] <= most:
        useless = f"a predictor that ignores the columns ({number(baseline[0])})"
        return UNDECIDED, f"{subject} is {target}, but so is {useless}"
    extent = {FOR: wholly, AGAINST: "nowhere " if wholly else "not ", OPEN: "only partly "}
    return _VERDICTS[reading], f"{subject} is {extent[reading]}{target}"


def _verdict(experiment: Experiment, claim: Claim, measure: Measure) -> tuple[str, str]:
    if measure is _NOT_RUN:
        return NOT_COMPARABLE, "The configuration leaves this experiment out."
    verdict, why = judge(claim, measure.paper, measure.baseline)
    if measure.dataset != experiment.data:
        return NOT_COMPARABLE, f"{experiment.otherwise} Here, {why}."
    return verdict, f"{why.capitalize()}."
