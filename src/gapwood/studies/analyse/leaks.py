"""Columns that give the target away, by their values or by their gaps.

This is the one step that sees every label before the folds are fitted. It can only take a column
away, so it cannot flatter a score.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.decide.explain_words import percent, value_text

# The share of the target's variation that one column explains. Honest measurements reach 0.9.
_CERTAIN, _RESTATES, _SUSPECT = 0.97, 0.8, 0.8
_CERTAIN_AMOUNT, _SUSPECT_AMOUNT = 0.99, 0.9
_PURE, _LEAST_PURE_ROWS = 0.95, 10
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
    y, units = y[shuffled], units[shuffled]
    ranks = y if classes else pd.Series(y).rank().to_numpy()
    singles = np.unique(units, return_index=True)[1]
    # Among many columns of a short table, some match the target by luck.
    luck = math.log(X.shape[1]) - _LOG_CHANCE
    leaks = {}
    for name, cells in X.items():
        codes = pd.factorize(cells, sort=cells.dtype.kind in "iufM")[0][shuffled]
        found = [_by_strength(codes, ranks, units, target, classes, luck)]
        if classes:
            found.append(_by_purity(cells, shuffled, codes, y, singles, target, classes, luck))
        if found_leaks := [leak for leak in found if leak]:
            leaks[name] = max(found_leaks, key=lambda leak: leak.is_plain)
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


def _by_strength(
    codes: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    target: str,
    classes: list[Any] | None,
    luck: float,
) -> Leak | None:
    information = 1.0
    if classes:
        shares = np.bincount(y)[np.unique(y)] / len(y)
        information = -shares @ np.log(shares)

    def beyond_luck(states: np.ndarray) -> float:
        share, n_pairs = strength(states, y, units)
        return share if share * n_pairs * information > luck + math.log(len(y)) else 0.0

    if (codes < 0).any() and beyond_luck(codes < 0) >= _RESTATES:
        return Leak(True, f"Whether it is missing gives {target} away in nearly every row.")
    share = beyond_luck(codes)
    restates = classes is not None and codes.max() < 2 * len(classes) and share >= _RESTATES
    if restates or share >= (_CERTAIN if classes else _CERTAIN_AMOUNT):
        return Leak(True, f"On its own it gives {target} almost exactly.")
    if share >= (_SUSPECT if classes else _SUSPECT_AMOUNT):
        return Leak(False, f"On its own it explains about {share:.0%} of {target}.")
    return None


def _by_purity(
    cells: pd.Series,
    shuffled: np.ndarray,
    codes: np.ndarray,
    y: np.ndarray,
    singles: np.ndarray,
    target: str,
    classes: list[Any],
    luck: float,
) -> Leak | None:
    """A state that only the rarer of two classes reaches, such as a recorded date of default."""
    if len(classes) > 2:
        return None
    rare = int(np.bincount(y, minlength=2).argmin())
    is_rare, present = y == rare, codes >= 0
    if not present.any():
        return None

    def text(code: Any) -> str:
        return value_text(cells.iloc[shuffled[(codes == code).argmax()]])

    states = [("missing", ~present), ("present", present)]
    counts = np.bincount(codes[present])
    if counts.max() > len(y) / 2:
        states.append((f"not {text(counts.argmax())}", present & (codes != counts.argmax())))
    if len(counts) <= _MOST_STATES and cells.dtype.kind not in "iufM":
        states += [(text(code), codes == code) for code in range(len(counts))]
    best, most = None, 0
    for words, rows in states:
        hits, size = int(np.sum(rows & is_rare)), int(rows.sum())
        evidence = -np.sum((rows & is_rare)[singles]) * math.log(is_rare.mean())
        if hits >= max(_PURE * size, _LEAST_PURE_ROWS, most + 1) and evidence > luck + 3:
            most, cover = hits, hits / is_rare.sum()
            reason = (
                f"Where it is {words}, {target} is {value_text(classes[rare])} in {hits:,} of "
                f"{size:,} rows, which is {percent(cover)} of all such cases."
            )
            best = Leak(cover >= 0.5 and hits >= 0.99 * size, reason) if cover >= 0.15 else None
    return best
