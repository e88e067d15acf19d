"""The scores of some predictions against their outcomes, and the verdict that follows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.analysis.preparation import Sample
from gapwood.core.outcomes import Family
from gapwood.core.outcomes.validation import TOLERATED_FACTOR, calibration_glm, discrimination
from gapwood.core.target import Target
from gapwood.decide.costs import Costs
from gapwood.decide.triage import RISKS, realised_loss
from gapwood.stats import clustered
from gapwood.stats.results import Estimate
from gapwood.stats.validation import UNKNOWN, calibration_line

HOLDS, FAILS, OPEN = "holds", "does not hold", "too few rows to tell"
TOLERATED_FALL, TOLERATED_COVERAGE = 0.03, 0.05
LEAST_UNITS, LEAST_EVENTS = 30, 20
_GRADES, _GRADE_ROWS = 10, 30
_SHARES = "approved", "reviewed", "high_risk"


@dataclass(frozen=True, eq=False)
class Scored:
    """Labelled rows. Predictions are (rows, outputs), and the truth's groups are the clusters."""

    truth: Target
    mean: np.ndarray
    held: np.ndarray | None = None  # whether each interval held its outcome
    level: float = 0.9
    cases: pd.DataFrame | None = None  # of `triage`, under `costs`
    costs: Costs | None = None

    @property
    def family(self) -> Family:
        return self.truth.family

    def take(self, rows: np.ndarray) -> Self:
        held = None if self.held is None else self.held[rows]
        cases = None if self.cases is None else self.cases.iloc[rows]
        truth = self.truth.take(rows)
        return replace(self, truth=truth, mean=self.mean[rows], held=held, cases=cases)

    @property
    def is_followed(self) -> bool:
        return self.family.is_followed(self.truth)

    @cached_property
    def sample(self) -> Sample:
        """The rows whose outcome is known, weighted for any that were censored."""
        seen = self.family.as_observed(self.truth)
        assert seen.groups is not None
        known = np.flatnonzero((weights := seen.weighted(np.ones(len(seen)))) > 0)
        return Sample(known, seen.y[known], seen.groups[known], weights[known])

    @cached_property
    def exposure(self) -> np.ndarray:
        return np.ones(len(self.truth)) if self.truth.exposure is None else self.truth.exposure

    @cached_property
    def rates(self) -> np.ndarray:
        """The predictions for one unit of exposure."""
        return self.mean / self.exposure[:, None]

    @cached_property
    def claimed(self) -> np.ndarray:
        """The one figure by which each row is graded."""
        return self.rates[np.arange(len(self.rates)), self.family.focus(self.rates)]

    def observed(self, output: np.ndarray | int) -> np.ndarray:
        """For each row of `sample`, what its rate predicts the mean of."""
        actual = self.family.observed(self.sample.y, output)
        return actual if self.truth.exposure is None else actual / self.exposure[self.sample.rows]


class Check(NamedTuple):
    """A figure, what it should be, and the range around that which is tolerated."""

    kind: str  # ranking, average, slope or coverage
    output: int | None  # where several classes are checked
    found: Estimate
    expected: float
    least: float
    most: float
    has_rows: bool

    @property
    def looks_off(self) -> bool:
        """Whether the figure is past the tolerance, and its interval excludes what it should be."""
        value, lower, upper = self.found
        is_past = value < self.least or value > self.most
        return self.has_rows and is_past and (upper < self.expected or lower > self.expected)

    def verdict(self, n_tests: int = 1) -> str:
        """A failure must show in the interval after Bonferroni's correction for `n_tests`."""
        value, lower, upper = self.found
        if not self.has_rows or math.isnan(value + lower + upper):
            return OPEN
        tail = (1 - clustered.LEVEL) / 2
        wider = ndtri(tail / n_tests) / ndtri(tail)
        lowest, highest = (value + wider * (bound - value) for bound in (lower, upper))
        if highest < self.least or lowest > self.most:
            return FAILS
        floor, ceiling = (2 * end - self.expected for end in (self.least, self.most))
        is_close = self.least <= value <= self.most and floor <= lower and upper <= ceiling
        return HOLDS if is_close else OPEN


class Assessment(NamedTuple):
    scores: dict[tuple[str, int | None], Estimate]  # by name, and by class where there are several
    checks: list[tuple[Check, str]]  # each with its verdict

    @property
    def verdict(self) -> str:
        verdicts = {verdict for _, verdict in self.checks}
        return FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else OPEN


def checked_outputs(scored: Scored) -> list[int]:
    """Of several classes, those that are, or are predicted to be, half as common as the average."""
    if len(watched := scored.family.watched) == 1:
        return watched
    truth = scored.truth
    shares = [max(truth.mean(truth.y == k), truth.mean(scored.mean[:, k])) for k in watched]
    return [k for k, share in zip(watched, shares, strict=True) if share >= 0.5 / len(watched)]


def assess(
    scored: Scored,
    reference: Estimate | None = None,
    outputs: list[int] | None = None,
    n_slices: int = 1,
) -> Assessment:
    """`reference` is the study's discrimination. `n_slices` are judged side by side."""
    family, (rows, y, clusters, weights) = scored.family, scored.sample
    if not scored.is_followed:
        return Assessment({}, [])
    ranking = discrimination(family, scored.mean, scored.truth)
    figures = ranking | family.metrics(scored.mean[rows], y, clusters, weights)
    scores: dict[tuple[str, int | None], Estimate] = {
        (name, None): Estimate(*map(float, own)) for name, own in figures.items()
    }
    has_units, checks = len(np.unique(clusters)) >= LEAST_UNITS, []
    if reference is not None:
        change = _change(reference, next(iter(ranking.values())))
        has_rows = has_units and _n_unusual(family.decided_y(y)) >= LEAST_EVENTS
        checks.append(Check("ranking", None, change, 0.0, -TOLERATED_FALL, math.inf, has_rows))
    for output in (outputs := outputs or checked_outputs(scored)):
        named = output if len(family.watched) > 1 else None
        own, found = _calibration(scored, output, named, has_units)
        scores |= {(name, named): estimate for name, estimate in own.items()}
        checks += found
    if scored.held is not None:
        share = scores["coverage", None] = clustered.share(scored.held[rows], clusters, weights)
        least = scored.level - TOLERATED_COVERAGE
        checks.append(Check("coverage", None, share, scored.level, least, math.inf, has_units))
    scores |= {(name, None): estimate for name, estimate in _decisions(scored).items()}
    return Assessment(scores, [(one, one.verdict(n_slices * len(outputs))) for one in checks])


def _calibration(
    scored: Scored, output: int, named: int | None, has_units: bool
) -> tuple[dict[str, Estimate], list[Check]]:
    family, (rows, _, clusters, weights) = scored.family, scored.sample
    actual, predicted = scored.observed(output), scored.rates[rows, output]
    sizes = weights * scored.exposure[rows]
    # Over censored rows too, whose weights would only add noise to a known figure.
    claims, shares = scored.rates[:, output], scored.truth.weighted(scored.exposure)
    expected = float(np.average(claims, weights=shares))
    average = clustered.level_of(actual, clusters, sizes)
    bias = clustered.bias(actual, predicted, clusters, sizes)
    spread = np.average(np.square(actual - predicted - bias.difference), weights=sizes)
    glm, tolerance = calibration_glm(family, math.sqrt(spread))
    # With these weights, a fit to rates is the fit to totals with the exposure as an offset.
    as_offset = weights * scored.exposure[rows] ** (2 - family.power)
    slope, intercept = calibration_line(actual, family.link(predicted), clusters, as_offset, glm)
    scores = {
        "calibration_slope": slope,
        "calibration_intercept": intercept,
        "predicted": UNKNOWN._replace(value=expected),
        "observed": average,
    }
    # The intercept has no estimate when no event came, which may be the plainest failure of all.
    paired = Estimate(*(average.value + bound - bias.difference for bound in bias[:3]))
    least, most = glm.link.inverse(glm.link(expected) + np.array([-tolerance, tolerance]))
    n_events = n_came_or_due = _n_unusual(actual)
    if actual.dtype == bool:  # the rows without the event must be enough too
        fewest, greatest = sorted([actual.sum(), predicted.sum()])
        n_came_or_due = min(greatest, len(actual) - fewest)
    elif family.is_discrete:
        n_came_or_due = max(n_events, -np.expm1(-scored.mean[rows, output]).sum())
    has_events, has_rows = (has_units and n >= LEAST_EVENTS for n in (n_events, n_came_or_due))
    return scores, [
        Check("average", named, paired, expected, least, most, bool(has_rows)),
        Check("slope", named, slope, 1.0, 1 / TOLERATED_FACTOR, TOLERATED_FACTOR, has_events),
    ]


def _decisions(scored: Scored) -> dict[str, Estimate]:
    """What the study's triage does with these rows, and what that costs."""
    cases, truth, (rows, _, clusters, weights) = scored.cases, scored.truth, scored.sample
    if cases is None or scored.costs is None:
        return {}
    assert truth.groups is not None
    event, risks = scored.family.watched[0], cases["risk"].to_numpy(object)
    scores = {
        name: clustered.share(risks == risk, truth.groups, truth.weights)
        for name, risk in zip(_SHARES, RISKS, strict=True)
    }
    approved, rate = scored.take(np.flatnonzero(risks == RISKS[0])), UNKNOWN
    if len(approved.truth) and approved.is_followed:
        rate = clustered.share(approved.observed(event), *approved.sample[2:])
    losses = realised_loss(scored.observed(event), cases.iloc[rows], scored.costs)["triage"]
    return scores | {
        "observed_if_approved": rate,
        "expected_loss": UNKNOWN._replace(value=truth.mean(cases["expected_loss"].to_numpy())),
        "actual_loss": clustered.level_of(losses.to_numpy(), clusters, weights),
    }


def _n_unusual(actual: np.ndarray) -> int:
    """The rows that differ from the commonest outcome: events, or claims among zeros."""
    return len(actual) - int(np.unique(actual, return_counts=True)[1].max())


def _change(before: Estimate, after: Estimate) -> Estimate:
    """The difference of two independent estimates, from their intervals (Newcombe's method)."""
    change = after.value - before.value
    down = math.hypot(after.value - after.lower, before.upper - before.value)
    up = math.hypot(after.upper - after.value, before.value - before.lower)
    return Estimate(change, change - down, change + up)


class Grade(NamedTuple):
    number: int  # from 1, for the lowest predictions
    rows: int
    least: float
    most: float
    predicted: float
    observed: Estimate


def grade_cuts(scored: Scored) -> np.ndarray:
    """Up to ten grades of equal size. Equal predictions share one."""
    count = int(np.clip(len(scored.claimed) // _GRADE_ROWS, 3, _GRADES))
    claimed = scored.claimed.astype(np.float32)
    return np.unique(np.quantile(claimed, np.arange(1, count) / count, method="lower"))


def by_grade(scored: Scored, cuts: np.ndarray) -> list[Grade]:
    """Censoring is allowed for within each grade, as Kaplan-Meier would."""
    places, grades = cuts.searchsorted(scored.claimed.astype(np.float32)), []
    for place in np.unique(places).tolist():
        own = scored.take(np.flatnonzero(places == place))
        (rows, _, clusters, weights), claimed, observed = own.sample, own.claimed, UNKNOWN
        if len(rows):
            actual = own.observed(own.family.focus(own.rates[rows]))
            observed = clustered.level_of(actual, clusters, weights * own.exposure[rows])
        predicted = float(np.average(claimed, weights=own.truth.weighted(own.exposure)))
        grades.append(
            Grade(place + 1, len(claimed), claimed.min(), claimed.max(), predicted, observed)
        )
    return grades
