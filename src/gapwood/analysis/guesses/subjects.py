"""Columns that name subjects with several rows each, such as patients or firms.

Rows of one subject are alike: other columns are constant in them, or the target clusters. So are
the rows of one region or job. But subjects are many and small, and are recorded by design: in runs,
equally often, or once for each visit. The larger a column's sets of rows, the more of those signs
it needs. Numbers must also be arbitrary: rows of neighbouring ages or doses are alike too, and
those of neighbouring subjects are not.
"""

import math
import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtr, fdtrc

from gapwood.analysis.guesses.roles import are_years, is_in_order, is_label, is_whole
from gapwood.table.wording import listed, quoted

_CHANCE = 1e-3
_FEW, _SEVERAL, _MANY = 10, 15, 20  # subjects
_TINY, _SMALL, _MIDDLING, _LARGE = 3.5, 7, 12, 50  # rows of a typical row's subject
_LEAST_CORRELATION, _LEAST_ROUGHNESS = 0.1, 0.25
_MOST_CHANGES = 0.05  # of those that chance would give a column that is called constant
_PERIOD = re.compile(r"(19|20)\d\d[ ./-]?([QWHM]\d\d?|[A-Z][a-z]{2}|[ ./-]\d\d)")
_MOST_PAIRS, _FIRST_PAIRS = 2000, 30


class Subjects(NamedTuple):
    column: str
    reason: str
    names: list[str]  # the columns that do nothing but name the subjects


def find_subjects(X: pd.DataFrame, outcomes: np.ndarray) -> Subjects | None:
    """`outcomes` has the target's ranks, shaped (rows, outputs). There may be no outputs."""
    table, found = _Table(X, outcomes), []
    for j in table.candidates.tolist():
        if reason := (levels := _Levels(table, j)).why_subjects():
            rank = levels.is_arbitrary, levels.are_alike, levels.count, table.labels[j], -j
            found.append((rank, levels, reason))
    if not found:
        return None
    _, best, reason = max(found, key=lambda one: one[0])
    names = [best.j] * best.is_arbitrary + [k for k in best.synonyms if table.labels[k]]
    return Subjects(X.columns[best.j], reason, X.columns[names].tolist())


class _Table:
    """Each column as codes in its order, with -1 for a gap."""

    def __init__(self, X: pd.DataFrame, outcomes: np.ndarray) -> None:
        columns = [cells for _, cells in X.items()]
        self.names, self.labels = X.columns, [is_label(cells) for cells in columns]
        self.discrete = [is_label(cells) or is_whole(cells) for cells in columns]
        codes = np.empty(X.shape, np.int32, order="F")
        self.values, self.matching = [], np.ones(len(columns))  # the chance that two cells match
        for j, cells in enumerate(columns):
            codes[:, j], values = pd.factorize(cells, sort=not self.labels[j])
            self.values.append(values)
            counts = np.bincount(codes[:, j] + 1)[1:]
            self.matching[j] = max(int(counts @ counts), 1) / max(int(counts.sum()), 1) ** 2
        # In copies of a row, every column is constant.
        if -np.log(self.matching).sum() > 2 * math.log(len(X)):
            own = ~pd.util.hash_pandas_object(X, index=False).duplicated().to_numpy()
            codes, outcomes = (codes, outcomes) if own.all() else (codes[own], outcomes[own])
        self.codes, self.outcomes = codes, outcomes
        self.sizes = np.array([len(values) for values in self.values])
        self.candidates = np.flatnonzero((self.sizes >= _FEW) & np.array(self.discrete, bool))
        self.chance = _CHANCE / max(len(self.candidates), 1)


class _Levels:
    """The sets of rows that share a value of one column."""

    def __init__(self, table: _Table, j: int) -> None:
        self.table, self.j, self.is_label = table, j, table.labels[j]
        self.rows = np.flatnonzero(table.codes[:, j] >= 0)
        self.codes = table.codes[self.rows, j]
        self.sizes = np.bincount(self.codes)
        self.count, self.size = len(self.sizes), float(self.sizes @ self.sizes / len(self.rows))
        self.n_pairs = len(self.rows) - self.count

    def why_subjects(self) -> str:
        if self.n_pairs < _FEW or len(self.rows) < len(self.table.codes) / 2:
            return ""
        values = self.table.values[self.j]
        if self.is_label and all(_PERIOD.fullmatch(str(value)) for value in values):
            return ""
        if not self.is_label and (are_years(np.asarray(values)) or self.n_pairs < self.count / 5):
            return ""
        if not self._are_subjects():
            return ""
        signs = []
        if constant := [quoted(self.table.names[k]) for k in self.constant]:
            signs.append(
                f"{listed(constant, 3)} {'never changes' if len(constant) == 1 else 'never change'}"
            )
        if self.clusters:
            signs.append("the target is alike")
        sign = (
            f"Within them, {', and '.join(signs)}." if signs else "That is too few to learn from."
        )
        rows = f"{len(self.rows) / self.count:.1f}".removesuffix(".0")
        return f"Its {self.count:,} values have {rows} rows each on average. {sign}"

    def _are_subjects(self) -> bool:
        count, size, n_constant = self.count, self.size, len(self.constant)
        if not self.is_arbitrary:  # a measurement, which may yet betray an unnamed subject
            return n_constant >= 2 and self.clusters and size >= 2 and _MANY <= count >= size
        if size > max(2 * count, _LARGE) and not n_constant:
            return False
        if not self.are_alike:
            is_thin = size <= _SMALL and self.in_runs and self.is_name
            is_thin |= self.is_label and size <= _TINY
            return count >= _MANY and is_thin and self.n_pairs >= count / 2 and self.are_equal
        if self.fixes_target:
            return True
        if count >= _MANY and (size <= _SMALL or (n_constant >= 2 and size <= min(count, _LARGE))):
            return True
        if count < _SEVERAL and not n_constant:
            return False
        if count >= _SEVERAL and size <= _LARGE and n_constant and self.clusters and self.are_equal:
            return True
        by_design = self.in_runs or self.are_equal or (n_constant > 0 and self.clusters)
        return (size <= _MIDDLING and count >= _SEVERAL and by_design) or self.has_visits

    @cached_property
    def are_alike(self) -> bool:
        return bool(self.constant) or self.clusters

    @cached_property
    def is_name(self) -> bool:
        """Labels, or numbers that count from 0 or 1."""
        values = self.table.values[self.j]
        return self.is_label or (values[0] in (0, 1) and values[-1] <= 1.5 * self.count)

    @cached_property
    def fixes_target(self) -> bool:
        """Runs of rows with one target each, which may have been numbered in its order."""
        rows, follows = self._ordered
        outcomes = self.table.outcomes[rows]
        if not (
            outcomes.size
            and (self.is_name or self.are_equal)
            and self.in_runs
            and _SEVERAL <= self.count >= self.size
        ):
            return False
        return self.n_pairs >= self.count and not np.diff(outcomes, axis=0)[follows[1:]].any()

    @cached_property
    def is_arbitrary(self) -> bool:
        """Labels, or numbers as they are handed out: in order, densely, or of one width."""
        if self.is_label:
            return True
        values = np.asarray(self.table.values[self.j], np.float64)
        is_dense = np.median(np.diff(values)) == 1
        has_one_width = values[0] >= 100 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
        is_code = (has_one_width or np.median(values) >= 1e6) and (values % 10 == 0).mean() < 0.5
        return bool(values[0] >= 0 and (is_dense or is_code or is_in_order(pd.unique(self.codes))))

    @cached_property
    def in_runs(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes) == 0) >= 0.9 * self.n_pairs)

    @cached_property
    def are_equal(self) -> bool:
        """More even in size than if each row had drawn its value."""
        spread = self.count * self.sizes.var() / self.sizes.mean()
        return bool(chdtr(self.count - 1, spread) < _CHANCE)

    @cached_property
    def has_visits(self) -> bool:
        """Whether some column's values recur across the sets, but by no chance never within one."""
        table, n_pairs = self.table, self.sizes @ (self.sizes - 1) / 2
        chance_ties = n_pairs * (table.matching - 1 / len(table.codes))
        possible = (table.sizes >= self.size) & (
            chance_ties > -math.log(table.chance / len(table.sizes))
        )
        for k in np.flatnonzero(possible):
            seen = (other := table.codes[self.rows, k]) >= 0
            keys = self.codes[seen].astype(np.int64) * table.sizes[k] + other[seen]
            if seen.mean() > 0.9 and len(keys) - len(pd.unique(keys)) <= 0.01 * min(
                chance_ties[k], len(keys)
            ):
                return True
        return False

    @cached_property
    def _ordered(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows set by set, and whether each is in the set of the one before."""
        order = np.argsort(self.codes, kind="stable")
        return self.rows[order], np.diff(self.codes[order], prepend=-1) == 0

    @cached_property
    def _unchanging(self) -> np.ndarray:
        table, (rows, follows) = self.table, self._ordered
        places = np.flatnonzero(follows)
        columns = np.delete(np.arange(len(table.sizes)), self.j)
        for most in (_FIRST_PAIRS, _MOST_PAIRS):  # a few pairs rule out nearly all columns
            some = places[:: -(-len(places) // most)]
            one, other = (table.codes[rows[at]][:, columns] for at in (some - 1, some))
            seen = (one >= 0) & (other >= 0)
            n_seen, n_changes = seen.sum(axis=0), (seen & (one != other)).sum(axis=0)
            allowed = _MOST_CHANGES * n_seen * (1 - table.matching[columns])
            is_kept = n_changes <= allowed + 3 * (most == _FIRST_PAIRS)
            columns, n_seen = columns[is_kept], n_seen[is_kept]
        luck = math.log(table.chance / len(table.sizes))
        return columns[n_seen * np.log(table.matching[columns]) < 2 * luck]

    @cached_property
    def synonyms(self) -> list[int]:
        """Such as a job's code beside its title, which is no sign of a subject."""
        table = self.table
        return [k for k in self._unchanging if table.discrete[k] and table.sizes[k] == self.count]

    @cached_property
    def constant(self) -> list[int]:
        columns = [k for k in self._unchanging if k not in self.synonyms]
        if self.is_label or not columns:
            return columns
        rows, follows = self._ordered  # an age band is constant within ages, but follows from them
        firsts = [self.table.codes[rows[~follows], k] for k in columns]
        return [k for k, own in zip(columns, firsts, strict=True) if _is_rough(own[own >= 0])]

    @cached_property
    def clusters(self) -> bool:
        """An F test of the sets' means: of numbers, against their neighbours' means."""
        if self.fixes_target:
            return True
        for outcome in self.table.outcomes[self.rows].T:
            means = np.bincount(self.codes, outcome) / self.sizes
            within = np.sum((outcome - means[self.codes]) ** 2) / self.n_pairs
            degrees: float = self.count - 1
            between = self.sizes @ (means - outcome.mean()) ** 2 / degrees
            if not self.is_label:
                errors = 1 / self.sizes[1:] + 1 / self.sizes[:-1]
                between, degrees = np.mean(np.diff(means) ** 2 / errors), degrees * 2 / 3
            variance = (between - within) / self.sizes.mean()
            if variance > _LEAST_CORRELATION * outcome.var() and (
                self.is_label or _is_rough(means)
            ):
                # Rows of one value, such as 0, agree more often than a normal model allows.
                ratio = between / max(within, outcome.var() / self.n_pairs)
                p_value = fdtrc(degrees, self.n_pairs, ratio)
                if p_value < self.table.chance / self.table.outcomes.shape[1]:
                    return True
        return False


def _is_rough(values: np.ndarray) -> bool:
    """Von Neumann's ratio, halved: 1 in a random order, and near 0 along a curve or a step."""
    return len(values) > 2 and np.mean(np.diff(values) ** 2) > 2 * _LEAST_ROUGHNESS * values.var()
