"""What the chance of a gap depends on: columns as standard scores, and scores as chances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special

from gapwood.table.columns import Column

LINKS = {"logistic": (special.expit, special.logit), "probit": (special.ndtr, special.ndtri)}


@dataclass(frozen=True)
class Link:
    name: str
    strength: float

    def chances(self, scores: np.ndarray, rate: float) -> np.ndarray:
        """link(intercept + strength * score), with the intercept that makes them average `rate`."""
        if not 0 < rate < 1 or len(scores) == 0:
            return np.full(len(scores), rate)
        curve, inverse = LINKS[self.name]
        shifts = self.strength * scores
        low, high = inverse(rate) - shifts.max() - 1, inverse(rate) - shifts.min() + 1
        intercept = optimize.brentq(lambda a: curve(a + shifts).mean() - rate, low, high)
        return curve(intercept + shifts)


def column_scores(cells: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Normal scores of the cells' ranks, with variance 1. Gaps and constant columns score 0.

    Ranks make units, outliers and infinities harmless. Three or more unordered categories have no
    rank of their own, so they are put in a random order.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        values = np.where(cells.isna(), np.nan, cells.cat.codes)
    else:
        column = Column.learn(cells.name, cells)
        values = column.encode(cells)
        if len(column.levels) > 2:
            places = np.append(rng.permutation(len(column.levels)), np.nan)
            values = places[np.nan_to_num(values, nan=-1).astype(np.intp)]
    seen = ~np.isnan(values)
    _, positions, ties = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = np.zeros(len(values))
    scores[seen] = standardised(special.ndtri((np.cumsum(ties) - ties / 2) / seen.sum())[positions])
    return scores


def standardised(scores: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1, or all zeros if the scores differ only by rounding."""
    spread = scores.std() if len(scores) else 0.0
    return (scores - scores.mean()) / spread if spread > 1e-9 else np.zeros(len(scores))


def pick_drivers(
    frame: pd.DataFrame, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Up to `count` random positions among `candidates` whose columns can drive gaps.

    Constant columns cannot. Nearly constant or nearly empty ones, and identifiers, would give gaps
    that look completely random, so they serve only if there is nothing better.
    """
    good, weak = [], []
    for j in rng.permutation(candidates).tolist():
        cells = frame.iloc[:, j]
        column = Column.learn(cells.name, cells)
        values = column.encode(cells)
        ties = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        if len(ties) < 2:
            continue
        if ties.sum() - ties.max() < len(cells) / 10 or len(column.levels) > ties.sum() / 2:
            weak.append(j)
        else:
            good.append(j)
        if len(good) == count:
            break
    return good or weak[:count]
