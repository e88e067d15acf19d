"""Variable weights: learned from split gains, or by the paper's equations (18) and (24)."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import special

from gapwood.parallel import Progress
from gapwood.table.binning import MISSING
from gapwood.trees.greedy import Sampling, grow, weighted_search
from gapwood.trees.growth import GrowthData

_ROUND_TREES, _ROUND_ROWS, _ROUND_BINS = 16, 2000, 16
_UNIFORM_SHARE = 0.01  # so that a column that was missed can still come in
_FEW_COLUMNS = 30
_REPLICATES = 200
_SUBSETS, _LEAST_SUBSET, _LEAST_OBSERVED = 4, 12, 0.1
MANY_GAPS = 0.15
"""From this share of gaps in a column, weights are also learned from its available cases."""


class Round(NamedTuple):
    power: float  # of the weights
    draws: float  # at each node, as a share of the effective number of columns


# Gains grow with the chance of being drawn, so strong columns would soon crowd out weak ones.
# Exploring holds them back; settling then lets the survivors compete, which thins out noise.
_EXPLORE, _SETTLE = Round(0.8, 0.25), Round(1.0, 2.0)
ALL_ROUNDS, LAST_ROUND = (_EXPLORE,) * 9 + (_SETTLE,) * 2, (_SETTLE,)


def coarsened(data: GrowthData) -> GrowthData:
    """With few cuts, a useless column has fewer chances to look useful, and costs less to try."""
    n_bins = np.where(data.unordered, data.n_bins, np.minimum(data.n_bins, _ROUND_BINS))
    binned = np.empty_like(data.binned)
    step = max(2**20 // binned.shape[1], 1)
    for start in range(0, len(binned), step):
        part = slice(start, start + step)
        fine = np.maximum(data.n_bins[part, None], 1)
        binned[part] = (data.binned[part] * n_bins[part, None] + fine - 1) // fine
    return data._replace(binned=binned, n_bins=n_bins)


def adapt_weights(
    coarse: GrowthData,
    rows: np.ndarray,
    row_weights: np.ndarray | None,
    available: bool,
    weights: np.ndarray,
    rounds: tuple[Round, ...],
    rng: np.random.Generator,
    progress: Progress,
) -> np.ndarray:
    """Each round grows a few trees under the weights, and their gains are the next weights.

    A row that lacks every useful column is noise, and useless columns gain by fitting it. With
    `available`, each tree therefore takes only the rows that have some column with many gaps.
    """
    if len(weights) <= _FEW_COLUMNS:  # the weights settle at once
        rounds = rounds[-3:]
    lost = _gap_shares(coarse, rows) if available else np.zeros(len(weights))
    for power, draws in rounds:
        chances = weights**power
        chances = chances / chances.sum() + _UNIFORM_SHARE / len(weights)
        n_draws = int(min(draws * effective_number(chances), len(weights) / 3)) + 1
        search, gains = weighted_search(chances, n_draws, 1), np.zeros(len(weights))
        for subset, n_trees in _subsets(coarse, rows, chances * lost, rng):
            n_rows = min(len(subset), _ROUND_ROWS)
            search = search._replace(min_leaf=int(np.clip(n_rows // 8, 1, max(5, n_rows // 100))))
            sampling = Sampling(subset, _ROUND_ROWS, weights=row_weights)
            own = grow(coarse, search, sampling, n_trees, rng).gains
            gains += n_trees * own / (own.sum() or 1)
        if gains.sum() > 0:
            weights = gains / gains.sum()
        progress.advance()
    return weights


def _subsets(
    data: GrowthData, rows: np.ndarray, chances: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, int]]:
    """The rows that have each of a few columns drawn by `chances`, or else all, and their trees."""
    if not chances.any():
        return [(rows, _ROUND_TREES)]
    columns = rng.choice(len(chances), _SUBSETS, p=chances / chances.sum())
    masks = Counter((data.binned[j, rows] != MISSING).tobytes() for j in columns)
    each = _ROUND_TREES // _SUBSETS
    return [(rows[np.frombuffer(mask, bool)], n * each) for mask, n in masks.items()]


def observed_shares(data: GrowthData, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How much of the weight of the columns with many gaps each row of the table has observed.

    It is never 0: a few rows that have none let a tree learn what such gaps say about y.
    """
    weights = weights * _gap_shares(data, rows)
    used = np.flatnonzero(weights)
    lost = np.einsum("c,cr->r", weights[used], data.binned[used] == MISSING) / (weights.sum() or 1)
    return np.maximum(1 - lost, _LEAST_OBSERVED)


def _gap_shares(data: GrowthData, rows: np.ndarray) -> np.ndarray:
    """Each column's share of gaps, if they are many and leave rows enough for a tree; else 0."""
    lost = (data.binned[:, rows[:: len(rows) // _ROUND_ROWS + 1]] == MISSING).mean(axis=1)
    return lost * ((lost >= MANY_GAPS) & ((1 - lost) * len(rows) >= _LEAST_SUBSET))


def effective_number(weights: np.ndarray) -> float:
    """How many equal weights have the same entropy."""
    return float(np.exp(special.entr(weights / weights.sum()).sum()))


def order_statistic_weights(cdf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """w = P(Binomial(p, F) >= p - rank), and 1 - w. Equal statistics share their highest rank."""
    p = len(cdf)
    needed = p - np.searchsorted(np.sort(cdf), cdf, side="right")
    # Each tail is computed itself: 1 - w would round to zero for most columns.
    short = np.maximum(needed - 1, 0)
    certain = needed == 0
    return (
        np.where(certain, 1.0, special.bdtrc(short, p, cdf)),
        np.where(certain, 0.0, special.bdtr(short, p, cdf)),
    )


def updated_weights(weights: np.ndarray, gains: np.ndarray, step: float) -> np.ndarray:
    """Algorithm 2's line 19. A column's importance is its share of one tree's gain."""
    with np.errstate(divide="ignore"):
        return special.softmax(np.log(weights) + step * gains / (gains.sum() or 1))


def centred_columns(values: np.ndarray) -> np.ndarray:
    """(columns, rows), each scaled to at most 1 and centred, with 0 in its gaps."""
    known = np.isfinite(values)
    scale = np.abs(values).max(axis=1, keepdims=True, where=known, initial=1e-300)
    x = np.where(known, values / scale, 0)
    return (
        x - x.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    ) * known


def bin_values(values: np.ndarray, binned: np.ndarray, imputed: np.ndarray) -> np.ndarray:
    """One column's values, with the mean of its imputed bin in each gap."""
    known = np.isfinite(values)
    size = int(max(binned.max(), imputed.max())) + 1
    with np.errstate(invalid="ignore"):
        means = np.bincount(binned[known], values[known], size) / np.bincount(
            binned[known], minlength=size
        )
    return np.where(binned == MISSING, means[imputed], values)


def slope_cdf(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    slopes = []
    for _ in range(_REPLICATES // 20):  # in parts, to bound memory on long tables
        draws = rng.dirichlet(np.ones(len(y)), 20).T
        mean = x @ draws
        slopes.append((x @ (draws * y[:, None]) - mean * (y @ draws)) / (x**2 @ draws - mean**2))
    drawn = np.hstack(slopes)
    return special.stdtr(max(len(y) - 2, 1), np.abs(drawn.mean(axis=1)) / drawn.std(axis=1))


def anova_cdf(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    x = x - x.mean(axis=1, keepdims=True)
    between = (np.add.reduceat(x[:, order], starts, axis=1) ** 2 / counts).sum(axis=1)
    within = np.maximum((x**2).sum(axis=1) - between, 0)
    df = len(counts) - 1, len(groups) - len(counts)
    return special.fdtr(*df, between / df[0] / (within / df[1]))


def chi_square_cdf(levels: np.ndarray, labels: np.ndarray) -> float:
    from scipy.stats import contingency

    return (
        1 - contingency.chi2_contingency(contingency.crosstab(levels, labels).count, False).pvalue
    )
