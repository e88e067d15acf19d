"""Columns that give the target away, by their values or by their gaps.

This is the one step that sees every label before the folds are fitted. It can only take a column
away, so it cannot flatter a score.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.stats.entropy import entropy
from gapwood.table.wording import percent, quoted, value_text

# The share of the target's variation that one column explains. Honest measurements reach 0.9.
_CERTAIN, _RESTATES, _SUSPECT = 0.97, 0.8, 0.8
_CERTAIN_AMOUNT, _SUSPECT_AMOUNT = 0.99, 0.9
_PURE, _LEAST_PURE_ROWS, _LEAST_COVER = 0.95, 10, 0.15
_MOST_STATES = 20
_LOG_CHANCE = math.log(1e-3)


class Leak(NamedTuple):
    is_plain: bool  # so plain that the column is set aside, rather than only flagged
    reason: str


def find_leaks(
    X: pd.DataFrame,
    y: np.ndarray,
    units: np.ndarray,
    target: str,
    classes: list[Any] | None,
    rng: np.random.Generator,
) -> dict[str, Leak]:
    """`y` holds class codes or amounts. Rows of one unit are no evidence about each other."""
    shuffled = rng.permutation(len(y))  # or ties would keep the order of a file sorted by class
    y = y[shuffled] if classes else pd.Series(y[shuffled]).rank().to_numpy()
    # Among many columns of a short table, some match the target by luck.
    luck = math.log(X.shape[1] * max(len(classes or ()) - 1, 1)) - _LOG_CHANCE
    screen, leaks = _Screen(y, units[shuffled], target, classes or [], luck), {}
    for name, cells in X.items():
        codes, values = pd.factorize(cells, sort=cells.dtype.kind in "iufM")
        found = [*screen.by_strength(codes[shuffled]), *screen.by_purity(codes[shuffled], values)]
        if found:
            leaks[name] = max(found, key=lambda leak: leak.is_plain)
    return leaks


def strength(codes: np.ndarray, y: np.ndarray, units: np.ndarray) -> tuple[float, int]:
    """The share of y's variance that `codes` explain, and the pairs of rows behind that figure.

    Rows that are neighbours in a column's order differ in y only by what the column leaves open.
    """
    order = np.argsort(codes, kind="stable")
    y, apart = y[order], np.diff(units[order]) != 0
    if not (n_pairs := int(apart.sum())):
        return 0.0, 0
    if y.dtype.kind == "f":
        return 1 - np.mean(np.diff(y)[apart] ** 2) / (2 * y.var()), n_pairs
    shares = np.bincount(y) / len(y)
    changes = max(int(np.count_nonzero(np.diff(y)[apart]) - np.count_nonzero(shares) + 1), 0)
    return 1 - changes / n_pairs / float(1 - shares @ shares), n_pairs


class _Screen:
    """The tests of one column, given as codes in its order, with -1 for a gap."""

    def __init__(
        self, y: np.ndarray, units: np.ndarray, target: str, classes: list[Any], luck: float
    ) -> None:
        self.y, self.units, self.target, self.classes, self.luck = y, units, target, classes, luck
        self.singles = np.unique(units, return_index=True)[1]

    def by_strength(self, codes: np.ndarray) -> Iterator[Leak]:
        target, gaps = quoted(self.target), codes < 0
        if gaps.any() and self._beyond_luck(gaps, self.y) >= _RESTATES:
            yield Leak(True, f"Whether it is missing gives {target} away in nearly every row.")
        share = self._beyond_luck(codes, self.y)
        restates = codes.max() < 2 * len(self.classes) and share >= _RESTATES
        if restates or share >= (_CERTAIN if self.classes else _CERTAIN_AMOUNT):
            yield Leak(True, f"On its own it gives {target} almost exactly.")
        if share >= (_SUSPECT if self.classes else _SUSPECT_AMOUNT):
            yield Leak(False, f"On its own it explains about {share:.0%} of {target}.")
        for code in range(len(self.classes) if len(self.classes) > 2 and gaps.any() else 0):
            if self._beyond_luck(gaps, (self.y == code).astype(int)) >= _RESTATES:
                told = f"whether {self._clause(code)}"
                yield Leak(True, f"Whether it is missing tells {told} in nearly every row.")

    def by_purity(self, codes: np.ndarray, values: pd.Index) -> Iterator[Leak]:
        """A state that only a minority class reaches, such as a recorded date of default."""
        present = codes >= 0
        if not self.classes or not present.any():
            return
        states, counts = [("missing", ~present), ("present", present)], np.bincount(codes[present])
        if counts.max() > len(codes) / 2:
            usual = counts.argmax()
            states.append((f"not {value_text(values[usual])}", present & (codes != usual)))
        # Of several classes, one may honestly have a label to itself, as a species has an island.
        if len(self.classes) == 2 and len(counts) <= _MOST_STATES and values.dtype.kind == "O":
            states += [(quoted(value_text(value)), codes == k) for k, value in enumerate(values)]
        sizes = np.bincount(self.y)
        for place, (words, rows) in enumerate(states):
            found = np.bincount(self.y[rows], minlength=1)
            code, hits, size = found.argmax(), found.max(), found.sum()
            rate, cover = sizes[code] / len(rows), hits / max(sizes[code], 1)
            if hits < max(_PURE * size, _LEAST_PURE_ROWS) or rate > 0.5 or cover < _LEAST_COVER:
                continue
            evidence = -np.sum((rows & (self.y == code))[self.singles]) * math.log(rate)
            if evidence > self.luck + math.log(len(states)):
                is_plain = cover >= 0.5 and hits >= 0.99 * size
                yield Leak(
                    bool(is_plain and (place < 2 or len(self.classes) == 2)),
                    f"Where it is {words}, {self._clause(code)} in {hits:,} of {size:,} rows, "
                    f"which is {percent(cover)} of all such cases.",
                )

    def _beyond_luck(self, codes: np.ndarray, y: np.ndarray) -> float:
        information = float(entropy(np.bincount(y) / len(y))) if self.classes else 1.0
        if information == 0:
            return 0.0
        share, n_pairs = strength(codes, y, self.units)
        return share if share * n_pairs * information > self.luck + math.log(len(y)) else 0.0

    def _clause(self, code: Any) -> str:
        return f"{quoted(self.target)} is {value_text(self.classes[code])}"
