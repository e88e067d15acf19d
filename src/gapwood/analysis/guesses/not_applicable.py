"""Columns that are empty for a whole level of another, as pregnancies are for men.

Whether the question does not apply there or was never asked, no observed cell tells of those rows.
A few stray answers do not change that, if the other rows mostly have one.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

_MOST_LEVELS, _MOST_STRAYS, _CHANCE = 30, 0.01, 1e-4


class NotApplicable(NamedTuple):
    by: str
    levels: list[Any]  # of `by`, in which the column is empty


def find_not_applicable(table: pd.DataFrame, columns: Iterable[str]) -> dict[str, NotApplicable]:
    """For those of `columns` that have one, the rule that chance explains least."""
    names = [name for name in columns if 0 < table[name].count() < len(table)]
    gaps, found = table[names].isna().to_numpy(), {}
    groupings = [name for name, cells in table.items() if 2 <= cells.nunique() <= _MOST_LEVELS]
    best = np.full(len(names), math.log(_CHANCE / max(len(names) * len(groupings), 1)))
    for by in groupings if names else ():
        if table[by].dtype.kind in "Mm":
            continue
        codes, levels = pd.factorize(table[by], sort=True)
        sizes = np.bincount(codes + 1)[1:, None]
        counts = np.array([gaps[codes == code].sum(axis=0) for code in range(len(levels))])
        n_rows, n_gaps = sizes.sum(), counts.sum(axis=0)
        is_nearly = counts >= (1 - _MOST_STRAYS) * sizes
        is_usual = 2 * (counts * ~is_nearly).sum(axis=0) < (sizes * ~is_nearly).sum(axis=0)
        is_empty = (counts == sizes) | (is_nearly & is_usual)
        # A small level is left out, since it is often all gaps by luck.
        is_empty &= _log_chance(counts, n_gaps, n_rows) < math.log(_CHANCE)
        chance = _log_chance((counts * is_empty).sum(axis=0), n_gaps, n_rows)
        for j in np.flatnonzero(chance < best):
            best[j] = chance[j]
            found[names[j]] = NotApplicable(by, levels[is_empty[:, j]].tolist())

    def is_circular(name: str) -> bool:
        by = found[name].by
        for _ in found:
            by = found[by].by if by != name and by in found else by
        return by == name

    return {name: found[name] for name in names if name in found and not is_circular(name)}


def _log_chance(size: np.ndarray, n_gaps: np.ndarray, n_rows: int) -> np.ndarray:
    """That `size` rows, drawn at random, are all gaps."""
    ways = gammaln(n_gaps + 1) - gammaln(np.maximum(n_gaps - size, 0) + 1)
    return ways - gammaln(n_rows + 1) + gammaln(n_rows - size + 1)
