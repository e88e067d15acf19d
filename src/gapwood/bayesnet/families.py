"""The BIC of a node given each set of parents that it may have."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gapwood.bayesnet.graph import MAX_TABLE_CELLS
from gapwood.compiled import kernel
from gapwood.parallel import map_threads
from gapwood.stats.entropy import entropy

MAX_FAMILIES = 1_000_000
_CELLS_A_TASK = 2**25

Scores = list[dict[tuple[int, ...], float]]
"""For each node, the score of each set of parents."""


class SearchSpace(NamedTuple):
    sizes: tuple[int, ...]  # numbers of states, with the target last
    allowed: np.ndarray  # [v, u]: whether u may be a parent of v
    max_parents: int
    prices: np.ndarray  # of each column's edge with the target, beyond BIC's


def score_families(
    states: np.ndarray,
    space: SearchSpace,
    observed: np.ndarray,
    n_jobs: int | None,
) -> Scores:
    """`states` is complete, as (nodes, rows).

    `observed` is each node's share of cells that were not drawn. Drawn cells repeat the chance
    patterns of the others, so a family pays more for each parameter, the more of it was drawn.
    """
    sizes, allowed, max_parents, edge_prices = space
    n_rows, target = states.shape[1], len(sizes) - 1
    options = [np.flatnonzero(row).tolist() for row in allowed]
    total = sum(math.comb(len(own), k) for own in options for k in range(max_parents + 1))
    if total > MAX_FAMILIES:
        raise ValueError(
            f"The search would score {total:,} sets of parents; the limit is {MAX_FAMILIES:,}. "
            "Lower max_parents, n_candidates or max_columns."
        )
    counts = np.arange(n_rows + 1.0)
    m_log_m, size_of, share_of = xlogy(counts, counts), np.array(sizes), observed.tolist()

    def penalties(node: int) -> dict[tuple[int, ...], float]:
        """Of the sets that fit in a table, and that a perfect fit could pay for."""
        most = n_rows * entropy(np.bincount(states[node]) / n_rows)
        found: dict[tuple[int, ...], float] = {}
        for k in range(max_parents + 1):
            for parents in combinations(options[node], k):
                n_lines = math.prod(sizes[parent] for parent in parents)
                share = math.prod(share_of[member] for member in (*parents, node))
                price = n_lines * (sizes[node] - 1) * (math.log(n_rows) / 2 + 1 / share - 1)
                if node == target:
                    price += sum(edge_prices[parent] for parent in parents)
                elif target in parents:
                    price += edge_prices[node]
                if not k or (n_lines * sizes[node] <= MAX_TABLE_CELLS and price - found[()] < most):
                    found[parents] = price
        return found

    prices = [penalties(node) for node in range(len(sizes))]
    step = max(_CELLS_A_TASK // n_rows, 1)
    tasks = [
        (node, own[start : start + step])
        for node, own in enumerate(map(list, prices))
        for start in range(0, len(own), step)
    ]

    def fit(task: tuple[int, list[tuple[int, ...]]]) -> np.ndarray:
        padded = np.array([(-1,) * (max_parents + 1 - len(own)) + own for own in task[1]])
        return _log_likelihoods(states, size_of, task[0], padded, m_log_m)

    scores: Scores = [{} for _ in sizes]
    for (node, sets), fits in zip(tasks, map_threads(fit, tasks, n_jobs), strict=True):
        scores[node] |= {own: f - prices[node][own] for own, f in zip(sets, fits, strict=True)}
    return scores


@kernel
def _log_likelihoods(
    states: np.ndarray, sizes: np.ndarray, node: int, sets: np.ndarray, m_log_m: np.ndarray
) -> np.ndarray:
    """`sets` is padded with -1 on the left. Sets that differ in the last parent share work."""
    n_rows, size = states.shape[1], sizes[node]
    fits = np.zeros(len(sets))
    shared, cells = np.empty(n_rows, np.uint16), np.empty(n_rows, np.uint16)
    counts = np.empty(MAX_TABLE_CELLS, np.int64)
    n_shared = size
    for i in range(len(sets)):
        if i == 0 or (sets[i, :-1] != sets[i - 1, :-1]).any():
            own, n_shared = states[node], size
            for row in range(n_rows):
                shared[row] = own[row]
            for parent in sets[i, :-1]:
                if parent >= 0:
                    _add_axis(shared, states[parent], n_shared, shared)
                    n_shared *= sizes[parent]
        last = sets[i, -1]
        _add_axis(shared, states[last], n_shared * (last >= 0), cells)
        n_cells = n_shared * (sizes[last] if last >= 0 else 1)
        counts[:n_cells] = 0
        for cell in cells:
            counts[cell] += 1
        for start in range(0, n_cells, size):
            total = 0
            for count in counts[start : start + size]:
                total += count
                fits[i] += m_log_m[count]
            fits[i] -= m_log_m[total]
    return fits


@kernel
def _add_axis(cells: np.ndarray, states: np.ndarray, stride: int, out: np.ndarray) -> None:
    for row in range(len(cells)):
        out[row] = cells[row] + states[row] * stride


def dependence(counts: np.ndarray) -> tuple[float, int]:
    """The log likelihood gained by linking the last two axes given the rest; its parameters."""

    def fit(*axes: int) -> float:
        totals = counts.sum(axis=axes)
        return float(xlogy(totals, totals).sum())

    rows, columns = (np.maximum((counts.sum(axis=a) > 0).sum(axis=-1) - 1, 0) for a in (-1, -2))
    return fit() - fit(-1) - fit(-2) + fit(-1, -2), int((rows * columns).sum())
