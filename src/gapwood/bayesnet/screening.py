"""What goes into a network: which columns, which gaps as states, and the MIC between them."""

import math

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from gapwood.bayesnet.graph import count_states
from gapwood.dependence.characteristic import Grids
from gapwood.dependence.ranks import GAP, Ranked, rank_numbers
from gapwood.table.binning import MISSING, Binning

_GAP_ALPHA, _FEWEST_GAPS = 0.01, 3
_FALSE_DISCOVERIES = 0.2
_FEWEST_MIC_ROWS = 20


def strongest_columns(
    binned: np.ndarray, optimism: np.ndarray, labels: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that vary or, of too many, the best; and each one's penalty for a link to y.

    The best of many look linked by chance. So unless a column's Bayes factor passes the e-BH rule
    of Wang and Ramdas, its edge pays for the choice of the column and of its cuts.
    """
    varied = np.flatnonzero(binned.min(axis=1) < binned.max(axis=1))
    penalties = np.zeros(len(binned))
    if len(varied) <= most:
        return varied, penalties
    log_factors = np.array([_bic_gain(binned[j], labels) - optimism[j] for j in varied])
    order = np.argsort(-log_factors, kind="stable")
    ranks = np.arange(len(varied)) + 1
    passed = log_factors[order] >= np.log(len(varied) / (_FALSE_DISCOVERIES * ranks))
    doubtful = varied[order[ranks[passed].max(initial=0) :]]
    penalties[doubtful] = optimism[doubtful] + math.log(len(varied))
    return np.sort(varied[order[:most]]), penalties


def informative_gaps(binned: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each column's gaps depend on the class: by a G-test, or by BIC given a column."""

    def is_informative(j: int) -> bool:
        gaps = binned[j] == MISSING
        if gaps.sum() < _FEWEST_GAPS:
            return False
        gain, n_parameters = _dependence(_cross(gaps, labels))
        if n_parameters and chdtrc(n_parameters, 2 * gain) < _GAP_ALPHA:
            return True
        penalty = math.log(len(binned))  # of the choice among columns
        others = (other for k, other in enumerate(binned) if k != j)
        return any(_bic_gain(other, gaps, labels) > penalty for other in others)

    return np.array([is_informative(j) for j in range(len(binned))], bool)


def measure_mics(
    binning: Binning,
    X: pd.DataFrame,
    labels: np.ndarray,
    columns: np.ndarray,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """MICe of every column with the target, and the matrix of `columns` and, last, the target.

    A gap that is a state counts as a value below all others.
    """
    ranked = []
    encoded = binning.schema.encoded_columns(X)
    for column, bins, values in zip(binning.schema.columns, binning.columns, encoded, strict=True):
        if bins.level_bins is None:
            ranks = rank_numbers(values).ranks
        else:
            codes = np.nan_to_num(values).astype(np.int64)
            ranks = np.where(np.isnan(values), GAP, bins.level_bins[codes].astype(np.int64) - 1)
        ordered = column.kind != "category" or bins.n_bins + bins.has_gaps <= 2
        ranked.append(Ranked(ranks + bins.has_gaps, ordered))
    ranked.append(Ranked(labels, labels.max() < 2))
    target = len(binning.columns)
    first, second = np.triu_indices(len(columns), 1)
    pairs = [(j, target) for j in range(target)]
    pairs += zip(columns[first], columns[second], strict=True)
    min_rows = min(_FEWEST_MIC_ROWS, len(labels))
    values = Grids("e").measure_pairs(ranked, pairs, n_jobs, min_rows, show=None)
    matrix = np.zeros((len(columns) + 1,) * 2)
    matrix[first, second], matrix[:-1, -1] = values[target:], values[columns]
    return values[:target], matrix + matrix.T


def _dependence(counts: np.ndarray) -> tuple[float, int]:
    """The log likelihood gained by linking the last two axes given the rest; its parameters."""

    def fit(*axes: int) -> float:
        totals = counts.sum(axis=axes)
        return float(xlogy(totals, totals).sum())

    rows, columns = (np.maximum((counts.sum(axis=a) > 0).sum(axis=-1) - 1, 0) for a in (-1, -2))
    return fit() - fit(-1) - fit(-2) + fit(-1, -2), int((rows * columns).sum())


def _cross(*codes: np.ndarray) -> np.ndarray:
    stacked = np.array(codes, np.int32)
    return count_states(stacked, tuple(stacked.max(axis=1) + 1))


def _bic_gain(*codes: np.ndarray) -> float:
    gain, n_parameters = _dependence(_cross(*codes))
    return gain - n_parameters * math.log(len(codes[0])) / 2
