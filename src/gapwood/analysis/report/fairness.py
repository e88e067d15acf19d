"""Decisions and errors in the groups of a column, and which differences are beyond chance."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.predictions import Policy
from gapwood.analysis.preparation import Prepared, Sample
from gapwood.analysis.report import checks
from gapwood.analysis.report.comparison import ALPHA
from gapwood.analysis.report.proxies import LEAST_GROUP_ROWS, Proxies, find_proxies
from gapwood.analysis.report.rows import corrected
from gapwood.core.outcomes import Family
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered
from gapwood.stats.means import holm
from gapwood.table.wording import percent, quoted, value_text

LEAST_RATE_ROWS = 10
_DIFFERENCES = ["measure", "group", "against", "difference", "p"]


class Measure(NamedTuple):
    """An average over some of a group's rows."""

    kind: str  # decision, error or actual
    heading: str
    phrase: tuple[str, str]  # before and after its value
    values: np.ndarray  # for each row of the file
    among: np.ndarray | None = None  # if it needs their outcome: the rows that count
    rank: int = 0  # of clear differences, a finding tells of the lowest
    actual: str = "actual"  # the measure that says what happened


class Gap(NamedTuple):
    measure: str
    group: str
    against: str
    is_clear: bool


@dataclass(frozen=True)
class Groups:
    column: str
    sizes: dict[str, int]  # each group's tested rows
    shown: dict[str, str]  # each group's name in the report, which is a number if it is private
    scores: pd.DataFrame  # of `checks.by_slice`
    measures: dict[str, Measure]
    rates: pd.DataFrame  # by measure and group
    differences: pd.DataFrame  # of each pair of groups that are large enough
    proxies: Proxies | None

    @property
    def shown_scores(self) -> pd.DataFrame:
        return self.scores.assign(kind=self.scores["kind"].map(self.shown))

    @property
    def headings(self) -> list[str]:
        return [self.shown[name] for name in self.sizes]

    @property
    def small(self) -> list[str]:
        return [self.shown[name] for name, size in self.sizes.items() if size < LEAST_GROUP_ROWS]

    def gaps(self, kind: str) -> list[Gap]:
        """Each measure's widest clear difference, or else its widest. The clear ones come first."""
        table = self.differences.dropna(subset="p")
        table = table.assign(
            is_clear=table["p_holm"] < ALPHA,
            rank=[self.measures[name].rank for name in table["measure"]],
            width=table["difference"].abs(),
        ).sort_values(["is_clear", "rank", "width"], ascending=[False, True, False])
        rows = table.drop_duplicates("measure")[list(Gap._fields)].itertuples(index=False)
        return [Gap(*row) for row in rows if self.measures[row.measure].kind == kind]

    def actual_beside(self, gap: Gap) -> Gap | None:
        """What happened in the same two groups, if one known figure says so."""
        own = gap._replace(measure=self.measures[gap.measure].actual)
        if own.measure not in self.measures:
            return None
        return own if all(self.rate(own.measure, name)["rows"] for name in own[1:3]) else None

    def rate(self, measure: str, group: str) -> pd.Series:
        return self.rates.loc[measure, group]

    def formatter(self, measure: str, text: Callable[[float], str]) -> Callable[[float], str]:
        """`text` writes a value in the unit of the predictions."""
        return percent if self.measures[measure].values.dtype == bool else text

    def told(self, gap: Gap, text: Callable[[float], str], ranges: bool = True) -> str:
        """Such as "it approves 35% of rows in the group “a”, against 83% in “b”"."""
        write, figures = self.formatter(gap.measure, text), []
        for own in (self.rate(gap.measure, name) for name in gap[1:3]):
            ends = f" ({write(own['value_lower'])} to {write(own['value_upper'])})"
            figures.append(write(own["value"]) + ends * (ranges and pd.notna(own["value_lower"])))
        first, second = (quoted(self.shown[name]) for name in gap[1:3])
        before, after = self.measures[gap.measure].phrase
        return f"{before}{figures[0]}{after} in the group {first}, against {figures[1]} in {second}"


def compare_groups(
    data: Prepared,
    explained: Explained,
    policy: Policy,
    family: Family,
    triage: pd.Series,
    column: str,
    seed: int,
) -> Groups:
    """On the tested rows, weighted to the stated prevalence."""
    slices, tested = checks.subgroups(data.frame[column]), data.tested
    members = {name: tested[slices[tested] == name] for name in slices.categories}
    members = {name: rows for name, rows in members.items() if len(rows)}
    # Censoring may differ between groups, so it is allowed for within each.
    known = {name: data.sample(rows) for name, rows in members.items()}
    y = np.zeros(len(data.frame), data.sample(tested).y.dtype)
    for own in known.values():
        y[own.rows] = own.y
    weights, shift = data.target.weighted(np.ones(len(y))), np.ones(len(y))
    if policy.prevalence is not None:
        totals = np.bincount(y[tested], weights[tested])
        shift[tested] = np.array(policy.prevalence)[y[tested]] / totals[y[tested]]

    def sample(measure: Measure, group: str) -> Sample:
        rows = members[group]
        own = weights[rows]  # a row's decision is known even where its outcome is not
        if measure.among is not None:
            counts = measure.among[known[group].rows]
            rows, own = known[group].rows[counts], known[group].weights[counts]
        return Sample(rows, measure.values[rows], data.clusters[rows], own * shift[rows])

    mean, target = corrected(explained, policy), data.design.target
    measures = _averages(target, family, mean, y)
    measures |= _triage(target, family, policy, mean, y, triage.to_numpy())
    rates, differences = [], []
    for name, measure in measures.items():
        samples = {group: sample(measure, group) for group in members}
        rates += [{"measure": name, "group": group} | _rate(own) for group, own in samples.items()]
        large = [
            group
            for group, own in samples.items()
            if len(members[group]) >= LEAST_GROUP_ROWS and len(own.rows) >= LEAST_RATE_ROWS
        ]
        for pair in combinations(sorted(large, key=lambda group: len(members[group])), 2):
            if measure.kind != "actual":
                differences.append((name, *pair, *_difference(*(samples[own] for own in pair))))
    tests = pd.DataFrame(differences, columns=_DIFFERENCES).astype(
        {"difference": float, "p": float}
    )
    scores = checks.by_slice(data, explained, family, slices)
    shown = {name: name for name in [*scores["kind"], *members]}
    if column in data.design.private:
        shown = {name: f"no. {k + 1}" for k, name in enumerate(shown)}
    proxies = None
    if column in data.design.protected:
        is_known = data.frame[column].notna().to_numpy()
        proxies = find_proxies(data, slices, is_known, np.random.default_rng(seed))
    return Groups(
        column=column,
        sizes={name: len(rows) for name, rows in members.items()},
        shown=shown,
        scores=scores,
        measures=measures,
        rates=pd.DataFrame(rates).set_index(["measure", "group"]),
        differences=tests.assign(p_holm=holm(tests["p"].to_numpy())),
        proxies=proxies,
    )


def group_tables(groups: list[Groups]) -> dict[str, pd.DataFrame]:
    """Each kind of table, with the rows of every column."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for own in groups:
        tables = {"subgroups": own.scores, "group_rates": own.rates.reset_index()}
        tables["group_differences"] = own.differences
        if own.proxies is not None:
            tables["proxies"] = pd.DataFrame(
                [own.proxies.together, *own.proxies.alone.to_dict("records")]
            )
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.assign(column=own.column))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _averages(target: str, family: Family, mean: np.ndarray, y: np.ndarray) -> dict[str, Measure]:
    """What happened and what was predicted. Among several classes, the likeliest is predicted."""
    measures, everyone = {}, np.ones(len(y), bool)
    for k in family.watched:
        clause, end = family.clause(target, k), ""
        heading, phrase = f"Share where {clause}", (f"{clause} in ", " of rows")
        if not clause:
            heading, phrase = family.words.averages[1], (f"{quoted(target)} averages ", "")
        predicted = family.words.averages[0], ("it predicts ", " on average"), mean[:, k]
        if len(family.watched) > 1:
            end, picks = f"_{family.labels[k]}", (f"it predicts that {clause} in ", " of rows")
            predicted = f"Predicted that {clause}", picks, family.focus(mean) == k
        actual = f"actual{end}"
        measures[actual] = Measure("actual", heading, phrase, family.observed(y, k), everyone)
        measures[f"predicted{end}"] = Measure("decision", *predicted, rank=2, actual=actual)
    return measures


def _triage(
    target: str, family: Family, policy: Policy, mean: np.ndarray, y: np.ndarray, triage: np.ndarray
) -> dict[str, Measure]:
    """Each triage class's share, and the errors: of both kinds, if the rows are sorted by risk."""

    def share(name: str, heading: str, before: str, after: str, rank: int) -> dict[str, Measure]:
        phrase = f"it {before} ", f" of rows {after}".rstrip()
        return {name: Measure("decision", heading, phrase, triage == name, rank=rank)}

    if family.event is not None:
        clause, happened = family.clause(target, family.event), family.observed(y, family.event)
        negated = clause.replace(f"{target} is ", f"{target} is not ", 1)
        low, high = ("Approved", "approves", ""), ("Marked high risk", "marks", "as high risk")
        middle, ranks = ("Sent to review", "sends", "to review"), (0, 1)
    elif policy.limit is not None:
        limit, happened = value_text(policy.limit, 15), y > policy.limit
        low, high = (
            (f"Put clearly {side} {limit}", "puts", f"clearly {side} {limit}")
            for side in ("below", "above")
        )
        clause, negated = f"{target} is above {limit}", f"{target} is at most {limit}"
        middle, ranks = ("Could be either", "leaves", "open"), (1, 0)
    else:
        before, after = family.words.review_effect.split("{value}")
        turned_out = family.review_outcome(mean, y), np.ones(len(y), bool)
        outcome = Measure(
            "error", family.words.review_heading, (f"it {before}", after), *turned_out
        )
        return share("review", "Marked for review", "marks", "for review", 3) | {"outcome": outcome}

    def error(name: str, own: tuple[str, str, str], where: str, among: np.ndarray) -> Measure:
        phrase = f"of the rows where {where}, it {own[1]} ", f" {own[2]}".rstrip()
        return Measure("error", f"{own[0]}, of rows where {where}", phrase, triage == name, among)

    return {
        **share("low", *low, ranks[0]),
        **share("moderate", *middle, 3),
        **share("high", *high, ranks[1]),
        "missed": error("low", low, clause, happened),
        "false_alarm": error("high", high, negated, ~happened),
    }


def _rate(own: Sample) -> dict[str, float]:
    estimate = np.full(3, np.nan)
    if len(own.rows):
        estimate = np.array(clustered.level_of(*own[1:]))
        if own.y.min() >= 0:
            estimate = np.maximum(estimate, 0)
    return {"rows": len(own.rows)} | bounded("value", estimate)


def _difference(first: Sample, second: Sample) -> tuple[float, float]:
    """The first's average less the second's, and its p-value."""
    _, values, clusters, weights = map(np.concatenate, zip(first, second, strict=True))
    inside = np.arange(len(values)) < len(first.rows)
    # Values that are all alike become exactly 0, so that rounding cannot pass for a difference.
    test = clustered.contrast(values - float(values[0]), inside, clusters, weights)
    return test.difference, test.p_value
