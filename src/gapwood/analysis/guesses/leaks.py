"""Columns that give the target away, by their values or by their gaps."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.guesses.drift import ranked_outcomes
from gapwood.analysis.guesses.roles import is_in_order
from gapwood.core.outcomes import Family
from gapwood.stats.entropy import entropy
from gapwood.table.wording import percent, quoted, value_text

_RESTATES, _EXACT = 0.8, 0.9999  # shares of the target's variation
_PURE, _LEAST_PURE_ROWS, _LEAST_COVER = 0.95, 10, 0.15
_MOST_STATES, _LEAST_OBSERVED, _LEAST_RANKED = 20, 10, 50
_FEW_VALUES = 10
_LOG_CHANCE = math.log(1e-3)


class Verdict(IntEnum):
    SUSPECT = 1  # used, and flagged
    UNDECIDED = 2  # a leak or a very strong predictor: only the user can know
    LEAK = 3  # the target in other words, or a cell that is filled in after it


class Leak(NamedTuple):
    verdict: Verdict
    reason: str


def find_leaks(
    X: pd.DataFrame,
    y: np.ndarray,
    units: np.ndarray,
    target: str,
    family: Family,
    rng: np.random.Generator,
) -> dict[str, Leak]:
    """Rows of one unit are no evidence about each other."""
    shuffled = rng.permutation(len(y))  # or ties would keep the order of a file sorted by class
    # Among many columns of a short table, some match the target by luck.
    luck = math.log(max(X.shape[1], 1) * max(family.n_outputs - 1, 1)) - _LOG_CHANCE
    screen, leaks = _Screen(family, y[shuffled], units[shuffled], target, luck), {}
    in_file = screen.outcomes[np.argsort(shuffled), 0]
    screen.is_sorted = is_in_order(in_file)
    # In a smooth series, whatever else moves with time matches the target too.
    screen.is_series = not screen.classes and np.mean(np.diff(in_file) ** 2) < 0.2 * in_file.var()
    for name, cells in X.items():
        codes, values = pd.factorize(cells, sort=cells.dtype.kind in "iufM")
        codes = codes[shuffled]
        tests = screen.by_gaps(codes < 0), screen.by_values(codes, values)
        if found := [*tests[0], *tests[1], *screen.by_purity(codes, values)]:
            leaks[name] = max(found, key=lambda leak: leak.verdict)
    return leaks


class _Screen:
    """The tests of one column, given as codes in its order, with -1 for a gap."""

    def __init__(
        self, family: Family, y: np.ndarray, units: np.ndarray, target: str, luck: float
    ) -> None:
        self.family, self.y, self.units, self.luck = family, y, units, luck
        self.target, self.outcomes = quoted(target), ranked_outcomes(family, y)
        self.classes, self.is_sorted, self.is_series = family.counts(y), False, False
        self.singles = np.unique(units, return_index=True)[1]

    def by_gaps(self, gaps: np.ndarray) -> Iterator[Leak]:
        if not gaps.any():
            return
        if self._strength(gaps) >= _RESTATES:
            told = f"gives {self.target} away"
            yield Leak(Verdict.LEAK, f"Whether it is missing {told} in nearly every row.")
        for k in self.family.watched if len(self.family.watched) > 1 else ():
            if self._strength(gaps, output=k) >= _RESTATES:
                told = f"tells whether {self._clause(k)}"
                yield Leak(Verdict.LEAK, f"Whether it is missing {told} in nearly every row.")

    def by_values(self, codes: np.ndarray, values: pd.Index) -> Iterator[Leak]:
        """In all rows, and among the observed cells, whose gaps would otherwise hide a leak."""
        (suspect, undecided), seen = self.family.leak_shares, codes >= 0
        trials = {"On its own": np.ones(len(codes), bool)}
        if _LEAST_OBSERVED <= seen.sum() < len(codes):
            trials["Where it is present,"] = seen
        if values.dtype.kind in "iuf" and len(values) > _FEW_VALUES and 0 in values:
            filled = seen & (codes != values.get_loc(0))  # ledgers write 0 for a gap
            if _LEAST_OBSERVED <= filled.sum() < 0.95 * seen.sum():
                trials["Where it is not 0,"] = filled
        for where, rows in trials.items():
            if (share := self._strength(codes, rows)) < suspect:
                continue
            if seen[rows].all() and self._is_target(codes[rows], values, rows):
                yield Leak(Verdict.LEAK, f"{where} it is {self.target} in other words or units.")
            elif seen.all() and self._is_derived(codes, values):
                yield Leak(Verdict.LEAK, f"{self.target} follows from it without one exception.")
            elif not self.is_series and (
                share >= undecided or (len(values) <= len(self.classes) and rows.all())
            ):
                yield Leak(Verdict.UNDECIDED, f"{where} it gives {self.target} almost exactly.")
            else:
                told = f"explains about {share:.0%} of {self.target}"
                yield Leak(Verdict.SUSPECT, f"{where} it {told}.")

    def by_purity(self, codes: np.ndarray, values: pd.Index) -> Iterator[Leak]:
        """A state that only a minority class reaches, such as a recorded date of default."""
        present, is_alone = codes >= 0, len(self.family.watched) == 1
        if not self.classes or not present.any():
            return
        states, counts = [("missing", ~present), ("present", present)], np.bincount(codes[present])
        if counts.max() > len(codes) / 2:
            usual = counts.argmax()
            states.append((f"not {value_text(values[usual])}", present & (codes != usual)))
        # Of several classes, one may honestly have a label to itself, as a species has an island.
        if is_alone and len(counts) <= _MOST_STATES and values.dtype.kind == "O":
            states += [(quoted(value_text(value)), codes == k) for k, value in enumerate(values)]
        for place, (words, rows) in enumerate(states):
            found = np.bincount(self.y[rows], minlength=1)
            code, hits, size = int(found.argmax()), found.max(), found.sum()
            total = self.classes[code][1]
            rate, cover = total / len(rows), hits / max(total, 1)
            if hits < max(_PURE * size, _LEAST_PURE_ROWS) or rate > 0.5 or cover < _LEAST_COVER:
                continue
            evidence = -np.sum((rows & (self.y == code))[self.singles]) * math.log(rate)
            if evidence > self.luck + math.log(len(states)):
                verdict = Verdict.SUSPECT
                if cover >= 0.5 and hits >= 0.99 * size and (place < 2 or is_alone):
                    verdict = Verdict.LEAK if place < 2 else Verdict.UNDECIDED
                yield Leak(
                    verdict,
                    f"Where it is {words}, {self._clause(code)} in {hits:,} of {size:,} rows, "
                    f"which is {percent(cover)} of all such cases.",
                )

    def _is_target(self, codes: np.ndarray, values: pd.Index, rows: np.ndarray) -> bool:
        """Whether the column is the target relabelled, rescaled or, in enough rows, transformed."""
        y = self.y[rows]
        n_own, n_targets = len(np.unique(codes)), len(np.unique(y))
        if n_own == n_targets <= len(y) / 2:
            return len(pd.MultiIndex.from_arrays([codes, y]).unique()) == n_own
        if values.dtype.kind not in "iuf":
            return False
        pairs = [(values.to_numpy(np.float64)[codes], y)]
        if len(y) >= _LEAST_RANKED and not self.is_sorted:  # all that grows has the same ranks
            pairs.append((pd.Series(codes).rank().to_numpy(), pd.Series(y).rank().to_numpy()))
        with np.errstate(all="ignore"):
            return any(np.corrcoef(*pair)[0, 1] ** 2 >= _EXACT for pair in pairs)

    def _is_derived(self, codes: np.ndarray, values: pd.Index) -> bool:
        """Whether the classes are, without one exception, sets of its values or ranges that touch.

        Those of an honest measurement overlap, or lie apart.
        """
        own = pd.Series(self.y).groupby(codes).agg(["min", "max"]).to_numpy()
        if not self.classes or (own[:, 0] != own[:, 1]).any():
            return False
        if values.dtype.kind not in "iuf" or len(own) <= _FEW_VALUES:
            return len(own) <= len(codes) / 4
        borders = np.flatnonzero(np.diff(own[:, 0]))
        if len(borders) >= min(len(self.classes), len(own) / 2):
            return False
        steps = np.diff(values.to_numpy(np.float64)[np.unique(codes)])
        usual = np.delete(steps, borders)
        nearby = [usual[max(at - k - 10, 0) : at - k + 10].max() for k, at in enumerate(borders)]
        return bool(np.median(steps[borders] / nearby) <= 2.5)

    def _strength(
        self, codes: np.ndarray, rows: np.ndarray | slice = slice(None), output: int | None = None
    ) -> float:
        """The share of the target's variance that `codes` explain, or 0 if luck would do.

        Rows that are neighbours in a column's order differ only by what the column leaves open.
        """
        order = np.arange(len(codes))[rows][np.argsort(codes[rows], kind="stable")]
        outcomes = self.outcomes[order] if output is None else self.outcomes[order, output, None]
        apart, spread = np.diff(self.units[order]) != 0, outcomes.var(axis=0).sum()
        if spread < 1e-12 or not (n_pairs := int(apart.sum())):
            return 0.0
        steps = np.square(np.diff(outcomes, axis=0)).sum(axis=1)[apart]
        # Even in the best order, one class must give way to the next.
        y = self.y[order] if output is None else self.y[order] == output
        counts = np.array([count for _, count in self.family.counts(y) if count] or [1])
        left = max(steps.sum() - (len(counts) - 1) * steps.max(), 0)
        share = 1 - left / n_pairs / (2 * spread)
        information = float(entropy(counts / counts.sum())) or 1.0
        return share if share * n_pairs * information > self.luck + math.log(len(order)) else 0.0

    def _clause(self, code: int) -> str:
        return f"{self.target} is {value_text(self.family.labels[code])}"
