"""Whether new rows look like the training rows: their gaps, their categories and their values.

Every check compares two shares. It is reported when the difference is both too large for chance,
allowing for the number of checks, and large enough to matter.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from gapwood.table.binning import UNKNOWN, Binning
from gapwood.table.columns import UNSEEN, Column, level_name
from gapwood.table.schema import Schema

_QUANTILES = np.array([0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_MOST_LEVELS = 32
_FALSE_ALARMS = 0.05  # for a whole file; the bound that is used is cautious, so they are rarer
_LEAST_SHIFT, _LEAST_GAP_SHIFT = 0.1, 0.05
_FAR = 10  # training ranges beyond the training range: a slip of units, or a code for a gap
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A training column in a few counts. Without `n_rows`, a count of 1 means some."""

    column: Column
    n_rows: int | None
    n_gaps: int
    marks: np.ndarray  # the commonest levels' codes, or values that divide a number
    counts: np.ndarray  # of each level, or of the values up to each mark
    n_rare: int  # rows whose level the model forgot as rare, which foretell how often one is new
    span: tuple[float, float] | None

    def count(self, observed: np.ndarray) -> np.ndarray:
        return _count(self.column, self.marks, observed)

    def bins(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Training's rows, and these, in each bin. The last two bins are the rest and the gaps."""
        assert self.n_rows is not None

        def spread(counts: np.ndarray, n_rows: int, n_gaps: int) -> np.ndarray:
            sizes = counts if self.column.kind == "category" else np.diff(counts, prepend=0)
            return np.append(sizes, [n_rows - n_gaps - sizes.sum(), n_gaps])

        observed = values[~np.isnan(values)]
        now = spread(self.count(observed), len(values), len(values) - len(observed))
        return spread(self.counts, self.n_rows, self.n_gaps), now


def learn_profile(schema: Schema, X: Any) -> tuple[ColumnProfile, ...]:
    profiles = []
    for column, values in zip(schema.columns, schema.encoded_columns(X), strict=True):
        observed = values[~np.isnan(values)]
        finite = observed[np.isfinite(observed)]
        marks, n_rare, span = np.empty(0), 0, None
        if column.kind == "category":
            sizes = np.bincount(observed[observed != UNSEEN].astype(np.intp))
            marks = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS].astype(np.float64)
            n_rare = int((observed == UNSEEN).sum())
        elif len(finite):
            marks, span = _dividers(finite), (float(finite.min()), float(finite.max()))
        counts, n_gaps = _count(column, marks, observed), len(values) - len(observed)
        profiles.append(ColumnProfile(column, len(values), n_gaps, marks, counts, n_rare, span))
    return tuple(profiles)


def rough_profile(schema: Schema, binning: Binning | None) -> tuple[ColumnProfile, ...]:
    """What a model itself knows of its training rows: their levels and, from its bins, ranges."""
    bins_of = (
        {} if binning is None else dict(zip(binning.schema.names, binning.columns, strict=True))
    )
    none, profiles = np.empty(0), []
    for column in schema.columns:
        bins = bins_of.get(column.name)
        span = None if bins is None or column.kind == "category" else bins.span
        had_gaps = int(bins is None or bins.has_gaps)
        pooled = bins is not None and bins.level_bins is not None and bins.level_bins[-1] != UNKNOWN
        profiles.append(ColumnProfile(column, None, had_gaps, none, none, int(pooled), span))
    return tuple(profiles)


class DriftWatch:
    """Takes new rows in chunks, and keeps only counts."""

    def __init__(self, profiles: Sequence[ColumnProfile]) -> None:
        self._tallies = [_Tally(profile) for profile in profiles]
        self._schema = Schema(tuple(profile.column for profile in profiles), named=True)

    def add(self, frame: pd.DataFrame) -> None:
        encoded, places = self._schema.encoded_columns(frame), self._schema.positions(frame)
        for tally, values, place in zip(self._tallies, encoded, places, strict=True):
            tally.add(values)
            if tally.profile.column.kind == "category" and (new := values == UNSEEN).any():
                tally.name_levels(frame.iloc[new, place])

    def findings(self) -> list[str]:
        """A sentence for each change, in the order of the columns."""
        n_checks = sum(2 + len(tally.counts) for tally in self._tallies)
        bar = math.log(n_checks / _FALSE_ALARMS)
        return [
            f"Column {tally.profile.column.name!r} {finding}."
            for tally in self._tallies
            if not tally.profile.column.empty
            for check in (tally.gaps, tally.new_levels, tally.values)
            for finding in check(bar)
        ]


class _Tally:
    def __init__(self, profile: ColumnProfile) -> None:
        self.profile, self.counts = profile, np.zeros(len(profile.marks))
        self.n_rows = self.n_observed = self.n_new = self.n_outside = self.n_far = 0
        self.examples: dict[str, None] = {}
        self.far_example = math.nan

    def add(self, values: np.ndarray) -> None:
        observed = values[~np.isnan(values)]
        self.n_rows += len(values)
        self.n_observed += len(observed)
        self.counts += self.profile.count(observed)
        if self.profile.span is not None:
            low, high = self.profile.span
            finite = observed[np.isfinite(observed)]
            reach = _FAR * (high - low) or math.inf
            far = finite[(finite < low - reach) | (finite > high + reach)]
            self.n_outside += int(((finite < low) | (finite > high)).sum())
            if len(far) and not self.n_far:
                self.far_example = float(far[0])
            self.n_far += len(far)

    def name_levels(self, cells: pd.Series) -> None:
        self.n_new += len(cells)
        if len(self.examples) <= _EXAMPLES:
            self.examples |= dict.fromkeys(map(level_name, cells.unique()[: _EXAMPLES + 1]))

    def gaps(self, bar: float) -> Iterator[str]:
        then, n_then, now = self.profile.n_gaps, self.profile.n_rows, self.n_rows - self.n_observed
        differs = n_then is None or _evidence(then, n_then, now, self.n_rows) > bar
        if differs and now and not then:
            yield f"is empty in {_rows(now, self.n_rows)}, but had no gaps in training"
        elif n_then and differs and abs(now / self.n_rows - then / n_then) >= _LEAST_GAP_SHIFT:
            yield (
                f"is empty in {_rows(now, self.n_rows)}, against {_share(then / n_then)} "
                "in training"
            )

    def new_levels(self, bar: float) -> Iterator[str]:
        profile, kind = self.profile, "lacked"
        if not self.n_new:
            return
        if profile.n_rare:
            kind = "lacked or seldom had"
            if profile.n_rows is None:
                return
            n_then = profile.n_rows - profile.n_gaps
            more = self.n_new / self.n_observed - profile.n_rare / n_then
            evidence = _evidence(profile.n_rare, n_then, self.n_new, self.n_observed)
            if more < _LEAST_SHIFT or evidence <= bar:
                return
        shown = ", ".join(repr(name[:40]) for name in list(self.examples)[:_EXAMPLES])
        shown += " and others" * (len(self.examples) > _EXAMPLES)
        yield f"has categories that training {kind} in {_rows(self.n_new, self.n_rows)}: {shown}"

    def values(self, bar: float) -> Iterator[str]:
        profile, column = self.profile, self.profile.column
        if profile.span is not None:
            known = " to ".join(map(column.describe, profile.span))
            if self.n_far:
                yield (
                    f"lies far outside its training range of {known} in "
                    f"{_rows(self.n_far, self.n_rows)}, such as {column.describe(self.far_example)}"
                    ": check its units and its codes for gaps"
                )
                return
            if self.n_outside >= max(0.5 * self.n_observed, bar):
                yield (
                    f"lies outside its training range of {known} in "
                    f"{_rows(self.n_outside, self.n_rows)}"
                )
                return
        n_now = self.n_observed - self.n_new  # new and rare levels have their own check
        if profile.n_rows is None or not n_now or not len(self.counts):
            return
        n_then = profile.n_rows - profile.n_gaps - profile.n_rare
        then, now = profile.counts / n_then, self.counts / n_now
        shifts = np.abs(now - then) * (_evidence(profile.counts, n_then, self.counts, n_now) > bar)
        if shifts[i := shifts.argmax()] < _LEAST_SHIFT:
            return
        if column.kind == "category":
            what, before, after = repr(column.levels[int(profile.marks[i])]), then[i], now[i]
        else:
            assert profile.span is not None
            mark = column.describe(profile.marks[i], (profile.span[1] - profile.span[0]) / 100)
            words = ("up to", "after") if column.kind == "date" else ("at most", "above")
            what, before, after = f"{words[0]} {mark}", then[i], now[i]
            if after < before:
                what, before, after = f"{words[1]} {mark}", 1 - before, 1 - after
        yield (
            f"has shifted: {_share(after)} of its values are {what}, against {_share(before)} "
            "in training"
        )


def _dividers(values: np.ndarray) -> np.ndarray:
    """Midpoints on both sides of some quantiles, so that a common value such as 0 stands alone."""
    distinct, sizes = np.unique(values, return_counts=True)
    at = np.searchsorted(sizes.cumsum(), _QUANTILES * len(values))
    at = np.unique(np.append(at, at[sizes[at] > 0.05 * len(values)] - 1))
    at = at[(at >= 0) & (at < len(distinct) - 1)]
    return distinct[at] / 2 + distinct[at + 1] / 2


def _count(column: Column, marks: np.ndarray, observed: np.ndarray) -> np.ndarray:
    ordered = np.sort(observed)
    up_to = ordered.searchsorted(marks, "right")
    return up_to - ordered.searchsorted(marks) if column.kind == "category" else up_to


def _evidence(k1: Any, n1: int, k2: Any, n2: int) -> Any:
    """The log likelihood ratio of two shares against one. Chance exceeds t under exp(-t) times."""

    def log_likelihood(k: Any, n: int) -> Any:
        return xlogy(k, k / n) + xlogy(n - k, 1 - k / n)

    if not n1 or not n2:
        return 0.0
    return log_likelihood(k1, n1) + log_likelihood(k2, n2) - log_likelihood(k1 + k2, n1 + n2)


def _rows(count: int, total: int) -> str:
    return f"{count:,} of {total:,} rows ({_share(count / total)})" if total > 1 else "the one row"


def _share(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
