"""The graph: searched for among MIC's candidates, or checked if it is given.

Each possible set of parents is scored by BIC. The search is then over orders of the nodes (Teyssier
and Koller, 2005): given an order, each node takes its best parents among the nodes before it.
Unlike adding one edge at a time, this finds parents that matter only together.
"""

import math
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from gapwood.bayesnet.graph import (
    MAX_COLUMNS,
    MAX_ELIMINATION_CELLS,
    MAX_TABLE_CELLS,
    UNOBSERVED,
    Graph,
)
from gapwood.bayesnet.tables import TableSampler
from gapwood.compiled import inlined, kernel
from gapwood.parallel import map_threads
from gapwood.stats.entropy import entropy

MAX_FAMILIES = 1_000_000
_CELLS_A_TASK = 2**25

Scores = list[dict[tuple[int, ...], float]]
"""For each node, the score of each set of parents."""

_RESTARTS_A_NODE = 30
_SWAPS = 3
_ROUNDING = 1e-6

_COMPLETIONS = 3


class SearchSpace(NamedTuple):
    sizes: tuple[int, ...]  # numbers of states, with the target last
    allowed: np.ndarray  # [v, u]: whether u may be a parent of v
    max_parents: int
    penalties: np.ndarray  # of each column's edge with the target, beyond BIC's


def score_families(
    states: np.ndarray, space: SearchSpace, observed: np.ndarray, n_jobs: int | None
) -> Scores:
    """`states` is complete, as (nodes, rows).

    `observed` is each node's share of cells that were not drawn. Drawn cells repeat the chance
    patterns of the others, so a family pays more for each parameter, the more of it was drawn.
    """
    sizes, allowed, max_parents, edge_penalties = space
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

    def penalties_of(node: int) -> dict[tuple[int, ...], float]:
        """Of the sets that fit in a table, and that a perfect fit could pay for."""
        most = n_rows * entropy(np.bincount(states[node]) / n_rows)
        found: dict[tuple[int, ...], float] = {}
        for k in range(max_parents + 1):
            for parents in combinations(options[node], k):
                n_lines = math.prod(sizes[parent] for parent in parents)
                share = math.prod(share_of[member] for member in (*parents, node))
                penalty = n_lines * (sizes[node] - 1) * (math.log(n_rows) / 2 + 1 / share - 1)
                if node == target:
                    penalty += sum(edge_penalties[parent] for parent in parents)
                elif target in parents:
                    penalty += edge_penalties[node]
                if not k or (
                    n_lines * sizes[node] <= MAX_TABLE_CELLS and penalty - found[()] < most
                ):
                    found[parents] = penalty
        return found

    penalties = [penalties_of(node) for node in range(len(sizes))]
    step = max(_CELLS_A_TASK // n_rows, 1)
    tasks = [
        (node, own[start : start + step])
        for node, own in enumerate(map(list, penalties))
        for start in range(0, len(own), step)
    ]

    def fit(task: tuple[int, list[tuple[int, ...]]]) -> np.ndarray:
        padded = np.array([(-1,) * (max_parents + 1 - len(own)) + own for own in task[1]])
        return _log_likelihoods(states, size_of, task[0], padded, m_log_m)

    scores: Scores = [{} for _ in sizes]
    for (node, sets), fits in zip(tasks, map_threads(fit, tasks, n_jobs), strict=True):
        scores[node] |= {own: f - penalties[node][own] for own, f in zip(sets, fits, strict=True)}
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


class Choices(NamedTuple):
    """Each node's sets of parents, best first and ending with the empty one."""

    starts: np.ndarray  # (nodes,)
    sets: np.ndarray  # bit u for parent u
    scores: np.ndarray


def best_parents(scores: Scores) -> tuple[tuple[int, ...], ...]:
    ranked = [_undominated(own) for own in scores]
    listed = [parents for own in ranked for parents in own]
    choices = Choices(
        np.cumsum([0, *map(len, ranked[:-1])]),
        np.array([sum(1 << parent for parent in parents) for parents in listed]),
        np.array([score for own in ranked for score in own.values()]),
    )
    # A fixed stream: the same scores give the same graph.
    n_nodes = len(scores)
    swaps = np.random.default_rng(0).integers(n_nodes, size=(_RESTARTS_A_NODE * n_nodes, _SWAPS, 2))
    return tuple(listed[choice] for choice in _search(choices, swaps))


def _undominated(scores: dict[tuple[int, ...], float]) -> dict[tuple[int, ...], float]:
    """The sets that beat all their subsets, best first. `scores` lists smaller sets first."""
    best_within: dict[tuple[int, ...], float] = {}
    kept = {}
    for parents, score in scores.items():
        subsets = (parents[:i] + parents[i + 1 :] for i in range(len(parents)))
        rival = max((best_within[subset] for subset in subsets), default=-np.inf)
        best_within[parents] = max(score, rival)
        if score > rival + _ROUNDING:
            kept[parents] = score
    return dict(sorted(kept.items(), key=lambda item: -item[1]))


@kernel
def _search(choices: Choices, swaps: np.ndarray) -> np.ndarray:
    """Each node's choice. Each climb starts from a perturbed copy of the best order so far."""
    n_nodes = len(choices.starts)
    best_order, best_total = np.arange(n_nodes), -np.inf
    best, chosen = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    for pairs in swaps:
        order = best_order.copy()
        for i, j in pairs:
            order[i], order[j] = order[j], order[i]
        moved = True
        while moved:
            moved = False
            for node in range(n_nodes):
                moved |= _move_to_best_place(choices, order, node)
        before, total = 0, 0.0
        for place in range(n_nodes):
            node = order[place]
            chosen[node] = _choose(choices, node, before)
            total += choices.scores[chosen[node]]
            before |= 1 << node
        if total > best_total - _ROUNDING:  # an equal order is a fresh start for the next climb
            best_order = order
        if total > best_total + _ROUNDING:
            best, best_total = chosen.copy(), total
    return best


@inlined
def _move_to_best_place(choices: Choices, order: np.ndarray, node: int) -> bool:
    """Slides the node from the front to the back, then leaves it where the score was highest."""
    old_place = 0
    for place in range(len(order)):
        if order[place] == node:
            old_place = place
    for place in range(old_place, 0, -1):
        order[place] = order[place - 1]
    before, others = 0, 0.0
    best = at_old_place = choices.scores[_choose(choices, node, 0)]
    best_place = 0
    for place in range(1, len(order)):
        passed = order[place]
        others += choices.scores[_choose(choices, passed, before)]
        others -= choices.scores[_choose(choices, passed, before | 1 << node)]
        before |= 1 << passed
        total = others + choices.scores[_choose(choices, node, before)]
        if total > best:
            best, best_place = total, place
        if place == old_place:
            at_old_place = total
    new_place = best_place if best > at_old_place + _ROUNDING else old_place
    for place in range(new_place):
        order[place] = order[place + 1]
    order[new_place] = node
    return new_place != old_place


@inlined
def _choose(choices: Choices, node: int, before: int) -> int:
    choice = choices.starts[node]
    while choices.sets[choice] & ~before:
        choice += 1
    return choice


def candidate_edges(mics: np.ndarray, n_candidates: int) -> np.ndarray:
    """Which pairs may be linked: each column with its closest by MIC, and the target with any."""
    closeness = np.nan_to_num(mics[:-1, :-1])
    np.fill_diagonal(closeness, -1)
    closest = np.argsort(-closeness, axis=1, kind="stable")[:, :n_candidates]
    allowed = np.zeros(mics.shape, bool)
    np.put_along_axis(allowed[:-1], closest, True, axis=1)
    allowed[-1] = True
    return (allowed | allowed.T) & ~np.eye(len(mics), dtype=bool)


def learn_graph(
    states: np.ndarray, space: SearchSpace, rng: np.random.Generator, n_jobs: int | None
) -> Graph:
    """The best graph found by BIC, for `states` of (nodes, rows).

    Unobserved cells are first drawn from their own column, then from each graph found in turn:
    a stochastic form of Friedman's structural EM.
    """
    sizes = space.sizes

    def search(completed: np.ndarray, observed: np.ndarray) -> Graph:
        scores = score_families(completed, space, observed, n_jobs)
        return within_limit(Graph(sizes, best_parents(scores)), scores)

    observed = (states != UNOBSERVED).mean(axis=1)
    if (observed == 1).all():
        return search(states, observed)
    graph = Graph(sizes, ((),) * len(sizes))
    for attempt in range(_COMPLETIONS + 1):
        completed = TableSampler(graph, states, None, rng, n_jobs).completion()
        # Cells drawn from their own column alone repeat no pattern.
        graph = search(completed, observed if attempt else np.ones(len(sizes)))
    return graph


def within_limit(graph: Graph, scores: Scores, limit: int = MAX_ELIMINATION_CELLS) -> Graph:
    """Drops the weakest edges of the largest product, the target's last, until inference fits."""

    def worth(edge: tuple[int, int]) -> tuple[bool, float]:
        own = scores[edge[1]]
        loss = own[graph.parents[edge[1]]] - own[graph.without(*edge).parents[edge[1]]]
        return graph.target in edge, loss

    while graph.elimination_cells() > limit:
        largest = max(graph.cliques().values(), key=graph.cells)
        touching = [edge for edge in graph.edges if largest.intersection(edge)]
        graph = graph.without(*min(touching or graph.edges, key=worth))
    return graph


def read_structure(
    structure: Any, names: Sequence[Any], target: Any
) -> tuple[np.ndarray, tuple[tuple[int, ...], ...]]:
    """The positions of the columns that the edges name, and the parents of each and the target."""
    if isinstance(structure, pd.DataFrame) and {"parent", "child"} <= set(structure.columns):
        structure = list(zip(structure["parent"], structure["child"], strict=True))
    edges = list(structure) if isinstance(structure, Iterable) else [structure]
    if not all(isinstance(edge, tuple | list | np.ndarray) and len(edge) == 2 for edge in edges):
        raise ValueError("structure must be None or a list of (parent, child) pairs.")
    position = {name: j for j, name in enumerate([*names, target])}
    named = dict.fromkeys(name for edge in edges for name in edge)
    if unknown := [name for name in named if name not in position]:
        raise ValueError(
            f"structure names {unknown}, which X lacks. The target's node is called {target!r}; "
            "the setting `target` renames it."
        )
    if edges and target not in named:
        raise ValueError(f"No edge of structure has the target, {target!r}, at either end.")
    nodes = sorted({*named, target}, key=position.__getitem__)
    if len(nodes) > MAX_COLUMNS + 1:
        raise ValueError(f"structure has {len(nodes) - 1} columns; the limit is {MAX_COLUMNS}.")
    parents = {node: {parent for parent, child in edges if child == node} for node in nodes}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = " -> ".join(map(str, error.args[1]))
        raise ValueError(f"structure has a cycle: {cycle}.") from None
    return (
        np.array([position[node] for node in nodes[:-1]], int),
        tuple(tuple(sorted(map(nodes.index, parents[node]))) for node in nodes),
    )


def check_size(graph: Graph, names: Sequence[Any]) -> Graph:
    advice = "Give fewer edges, or lower n_bins."
    for node, name in enumerate(names):
        if (cells := graph.cells(graph.family(node))) > MAX_TABLE_CELLS:
            raise ValueError(
                f"The table of {name!r} would have {cells:,} cells; "
                f"the limit is {MAX_TABLE_CELLS:,}. {advice}"
            )
    if (cells := graph.elimination_cells()) > MAX_ELIMINATION_CELLS:
        raise ValueError(
            f"Summing out gaps in this structure could take {cells:,} cells; "
            f"the limit is {MAX_ELIMINATION_CELLS:,}. {advice}"
        )
    return graph
