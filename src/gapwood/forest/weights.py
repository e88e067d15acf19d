"""Variable weights: learned from split gains, or by the paper's equations (18) and (24)."""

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
    weights: np.ndarray,
    rounds: tuple[Round, ...],
    rng: np.random.Generator,
    progress: Progress,
) -> np.ndarray:
    """Each round grows a few trees under the weights, and their gains are the next weights."""
    sampling = Sampling(rows, _ROUND_ROWS, weights=row_weights)
    n_rows = min(len(rows), _ROUND_ROWS)
    min_leaf = int(np.clip(n_rows // 8, 1, max(5, n_rows // 100)))
    if len(weights) <= _FEW_COLUMNS:  # the weights settle at once
        rounds = rounds[-3:]
    for power, draws in rounds:
        chances = weights**power
        chances = chances / chances.sum() + _UNIFORM_SHARE / len(weights)
        n_draws = int(min(draws * effective_number(chances), len(weights) / 3)) + 1
        search = weighted_search(chances, n_draws, min_leaf)
        gains = grow(coarse, search, sampling, _ROUND_TREES, rng).gains
        if gains.sum() > 0:
            weights = gains / gains.sum()
        progress.advance()
    return weights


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
