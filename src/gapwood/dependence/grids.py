"""The mutual information of the best grids on two ranked columns.

The algorithm is ApproxMaxMI from the supplement of Reshef et al. (2011): one axis is cut into rows
of equal counts, and dynamic programming places the columns on the other. With f(m) = m log m, a
column adds the sum of f over its cells minus f of its total, so one table holds every logarithm.
It holds them in fixed point: sums are then exact, and the compiler vectorises their maximum.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from gapwood.compiled import inlined, kernel, wide

_TILE = 16  # column ends that share one pass over the table of best scores


class Points(NamedTuple):
    """The points in the order of x. Equal values form a group, and `edges` count points below."""

    y_groups: np.ndarray  # (points,)
    x_edges: np.ndarray  # (x groups + 1,)
    y_edges: np.ndarray  # (y groups + 1,)
    lowest: np.ndarray  # (x groups,) the least y group among the points
    highest: np.ndarray  # (x groups,) the greatest


def log_table(n_points: int) -> np.ndarray:
    """m log m for m up to `n_points`, in units that bring the last to 2 ** 60."""
    counts = np.arange(n_points + 1.0)
    values = xlogy(counts, counts)
    return np.rint(values * (2.0**60 / values[-1])).astype(np.int64)


@kernel
def arrange(x_ranks: np.ndarray, y_ranks: np.ndarray) -> Points:
    """From whole numbers that start near 0 and keep the values' order."""
    x_groups, x_edges = _groups(x_ranks)
    y_groups, y_edges = _groups(y_ranks)
    place = x_edges[:-1].copy()
    ordered = np.empty(len(x_groups), np.uint32)
    lowest = np.full(len(place), len(y_edges), np.uint32)
    highest = np.zeros(len(place), np.uint32)
    for point in range(len(x_groups)):
        x, y = x_groups[point], y_groups[point]
        ordered[place[x]] = y
        place[x] += 1
        lowest[x], highest[x] = min(lowest[x], y), max(highest[x], y)
    return Points(ordered, x_edges, y_edges, lowest, highest)


@kernel
def _groups(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    group_of = np.zeros(ranks.max() + 1, np.int64)
    for rank in ranks:
        group_of[rank] += 1
    edges = np.zeros(len(group_of) + 1, np.int64)
    n_groups = 0
    for rank in range(len(group_of)):
        count, group_of[rank] = group_of[rank], n_groups
        edges[n_groups + 1] = edges[n_groups] + count
        n_groups += count > 0
    groups = np.empty(len(ranks), np.int64)
    for point in range(len(ranks)):
        groups[point] = group_of[ranks[point]]
    return groups, edges[: n_groups + 1]


@kernel
def score_grids(
    points: Points,
    row_counts: np.ndarray,
    max_columns: np.ndarray,
    max_clumps: np.ndarray,
    m_log_m: np.ndarray,
    scores: np.ndarray,
) -> None:
    """For each of `row_counts`, sets scores[rows, columns] to the normalised information."""
    n_points = len(points.y_groups)
    nats = np.log(n_points) / m_log_m[n_points]  # of information, for each unit of the table
    row_of = np.empty(len(points.y_edges) - 1, np.uint16)
    clump_edges = np.empty(len(points.x_edges), np.int64)
    for task in range(len(row_counts)):
        if max_columns[task] < 2:
            continue
        row_starts = _equipartition(points.y_edges, row_counts[task])
        n_rows = len(row_starts) - 1
        row_entropy = m_log_m[n_points]
        for row in range(n_rows):
            first, last = row_starts[row], row_starts[row + 1]
            row_of[first:last] = row
            row_entropy -= m_log_m[points.y_edges[last] - points.y_edges[first]]
        edges = clump_edges[: _find_clumps(points, row_of, clump_edges) + 1]
        if n_rows == 1 or len(edges) == 2:
            continue
        if len(edges) - 1 > max_clumps[task]:
            kept = _equipartition(edges, max_clumps[task])
            for position in range(len(kept)):
                edges[position] = edges[kept[position]]
            edges = edges[: len(kept)]
        below = _counts_below(points.y_groups, row_of, n_rows, edges)
        best = _best_columns(below, min(max_columns[task], len(edges) - 1), m_log_m)
        for columns in range(2, max_columns[task] + 1):
            information = (row_entropy + best[min(columns, len(best)) - 1]) * nats
            score = information / np.log(min(columns, n_rows))
            scores[row_counts[task], columns] = min(max(score, 0.0), 1.0)  # rounding


@kernel
def _equipartition(edges: np.ndarray, n_parts: int) -> np.ndarray:
    """The group at which each part starts, then the end. Ties can leave fewer parts.

    A part aims at an equal share of what is left, and takes groups while they bring it closer.
    """
    n_groups = len(edges) - 1
    starts = np.zeros(n_parts + 1, np.int64)
    part = 0
    while starts[part] < n_groups:
        base = edges[starts[part]]
        low, high = starts[part] + 1, n_groups
        while low < high:  # the first group whose middle is at or past the aim
            group = (low + high) >> 1
            twice_middle = edges[group] + edges[group + 1] - 2 * base
            if twice_middle * (n_parts - part) >= 2 * (edges[n_groups] - base):
                high = group
            else:
                low = group + 1
        part += 1
        starts[part] = low
    return starts[: part + 1]


@inlined
def _find_clumps(points: Points, row_of: np.ndarray, edges: np.ndarray) -> int:
    """A clump is a run of points in one row, which no best grid cuts, or a tie across rows."""
    n_clumps, previous = 0, -1
    lowest, highest, x_edges = points.lowest, points.highest, points.x_edges
    for group in range(len(lowest)):
        low, high = wide(row_of[lowest[group]]), wide(row_of[highest[group]])
        edges[np.uint64(n_clumps)] = x_edges[group]
        n_clumps += (low != previous) | (high != previous)
        previous = low if low == high else -1
    edges[n_clumps] = x_edges[len(lowest)]
    return n_clumps


@kernel
def _counts_below(
    y_groups: np.ndarray, row_of: np.ndarray, n_rows: int, edges: np.ndarray
) -> np.ndarray:
    """(rows + 1, edges): each row's points before each edge and, last, all points before it."""
    below = np.zeros((n_rows + 1, len(edges)), np.uint32)
    counts = np.zeros(n_rows, np.uint32)
    for edge in range(1, len(edges)):
        for group in y_groups[edges[edge - 1] : edges[edge]]:
            counts[row_of[group]] += 1
        for row in range(n_rows):
            below[row, edge] = counts[row]
        below[n_rows, edge] = edges[edge]
    return below


@kernel
def _best_columns(below: np.ndarray, max_columns: int, m_log_m: np.ndarray) -> np.ndarray:
    """The greatest score of all points with at most 1, 2, ... `max_columns` columns."""
    last = below.shape[1] - 1
    best = np.zeros((max_columns, last + 1), np.int64)  # [c, e]: up to edge e in c + 1 columns
    gains = np.empty((_TILE, last), np.int64)
    for edge in range(1, last + 1):
        best[0, edge] = _gain_from_start(below, edge, m_log_m)
    # The last column ends at the last edge, so only the columns between need every pair of edges.
    for first in range(1, last if max_columns > 2 else 0, _TILE):
        stop = min(first + _TILE, last)
        for edge in range(first, stop):
            _gains_to(below, edge, m_log_m, gains[edge - first])
        for level in range(1, max_columns - 1):
            for edge in range(first, stop):
                best[level, edge] = _greatest_sum(best[level - 1], gains[edge - first], edge)
    _gains_to(below, last, m_log_m, gains[0])
    for level in range(1, max_columns):
        best[level, last] = _greatest_sum(best[level - 1], gains[0], last)
    return best[:, last].copy()


@inlined
def _gain_from_start(below: np.ndarray, edge: int, m_log_m: np.ndarray) -> int:
    gain = -m_log_m[below[-1, edge]]
    for row in range(len(below) - 1):
        gain += m_log_m[below[row, edge]]
    return gain


@inlined
def _gains_to(below: np.ndarray, edge: int, m_log_m: np.ndarray, gains: np.ndarray) -> None:
    """The score of one column from each earlier edge to this one."""
    n_rows = len(below) - 1
    totals = below[n_rows]
    for start in range(edge):
        gains[start] = -m_log_m[np.uint32(totals[edge] - totals[start])]
    for row in range(0, n_rows - 1, 2):
        one, other = below[row], below[row + 1]
        one_end, other_end = one[edge], other[edge]
        for start in range(edge):
            gains[start] += (
                m_log_m[np.uint32(one_end - one[start])]
                + m_log_m[np.uint32(other_end - other[start])]
            )
    if n_rows % 2:
        one = below[n_rows - 1]
        for start in range(edge):
            gains[start] += m_log_m[np.uint32(one[edge] - one[start])]


@inlined
def _greatest_sum(first: np.ndarray, second: np.ndarray, length: int) -> int:
    greatest = first[0] + second[0]
    for i in range(length):
        greatest = max(greatest, first[i] + second[i])
    return greatest
