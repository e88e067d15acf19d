"""The graph: searched for among MIC's candidates, or checked if it is given."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bayesnet.families import Scores, SearchSpace, score_families
from gapwood.bayesnet.graph import (
    MAX_COLUMNS,
    MAX_ELIMINATION_CELLS,
    MAX_TABLE_CELLS,
    UNOBSERVED,
    Graph,
)
from gapwood.bayesnet.orders import best_parents
from gapwood.bayesnet.tables import TableSampler

_COMPLETIONS = 3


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
    states: np.ndarray,
    space: SearchSpace,
    rng: np.random.Generator,
    n_jobs: int | None,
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
