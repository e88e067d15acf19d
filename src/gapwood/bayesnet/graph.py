"""A directed acyclic graph on discrete nodes, and where each cell of its tables lies."""

import math
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

MAX_COLUMNS = 60  # with the target, a set of nodes is one 64-bit word
MAX_TABLE_CELLS = 2**15
MAX_ELIMINATION_CELLS = 2**18
UNOBSERVED = -1
"""The state of a cell that is summed out."""


class Layout(NamedTuple):
    """What the kernels need of a graph. A set of nodes has bit v set for node v."""

    sizes: np.ndarray  # (nodes,) numbers of states
    starts: np.ndarray  # (nodes + 1,) of each node's table among all cells
    strides: np.ndarray  # (nodes, nodes) [v, u]: the step in v's table for one state of u
    families: np.ndarray  # (nodes,) sets: the node and its parents
    lineages: np.ndarray  # (nodes,) sets: the node and its ancestors
    topological_order: np.ndarray  # (nodes,) parents before children
    elimination: np.ndarray  # (nodes,) the order of summing out, with the target last
    elimination_cells: int  # in all the products that this order can make


@dataclass(frozen=True)
class Graph:
    """The last node is the target. A table has an axis for each parent, then one for its node."""

    sizes: tuple[int, ...]
    parents: tuple[tuple[int, ...], ...]

    @property
    def target(self) -> int:
        return len(self.sizes) - 1

    @property
    def edges(self) -> list[tuple[int, int]]:
        return [(parent, child) for child, own in enumerate(self.parents) for parent in own]

    def family(self, node: int) -> tuple[int, ...]:
        return (*self.parents[node], node)

    def shape(self, node: int) -> tuple[int, ...]:
        return tuple(self.sizes[member] for member in self.family(node))

    def cells(self, nodes: set[int] | tuple[int, ...]) -> int:
        return math.prod(self.sizes[node] for node in nodes)

    def without(self, parent: int, child: int) -> "Graph":
        kept = tuple(other for other in self.parents[child] if other != parent)
        return Graph(self.sizes, (*self.parents[:child], kept, *self.parents[child + 1 :]))

    def blankets(self) -> list[set[int]]:
        """Each node's Markov blanket: its parents, its children and their other parents."""
        found: list[set[int]] = [set() for _ in self.sizes]
        for node in range(len(self.sizes)):
            for member in self.family(node):
                found[member] |= set(self.family(node)) - {member}
        return found

    def cliques(self) -> dict[int, set[int]]:
        """The nodes in an order that is cheap to sum out, each with the scope of its product.

        Evidence only shrinks a scope, so these bound the work for every pattern of gaps.
        """
        linked = self.blankets()

        def cost(node: int) -> tuple[int, int]:
            new_links = sum(
                self.sizes[one] * self.sizes[other]
                for one in linked[node]
                for other in linked[node] - linked[one] - {one}
            )
            return new_links, self.cells(linked[node] | {node})

        found, left = {}, list(range(self.target))
        while left:
            node = min(left, key=cost)
            left.remove(node)
            found[node] = linked[node] | {node}
            for other in linked[node]:
                linked[other] = (linked[other] | linked[node]) - {other, node}
        return found | {self.target: {self.target}}

    def elimination_cells(self) -> int:
        return sum(map(self.cells, self.cliques().values()))

    def layout(self) -> Layout:
        n_nodes = len(self.sizes)
        strides = np.zeros((n_nodes, n_nodes), np.int64)
        families, lineages = np.zeros((2, n_nodes), np.int64)
        topological_order = list(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        for node in topological_order:
            lineages[node] = 1 << node
            for axis, member in enumerate(self.family(node)):
                strides[node, member] = math.prod(self.shape(node)[axis + 1 :])
                families[node] |= 1 << member
                lineages[node] |= lineages[member]
        cliques = self.cliques()
        return Layout(
            sizes=np.array(self.sizes),
            starts=np.cumsum([0, *(self.cells(self.family(node)) for node in range(n_nodes))]),
            strides=strides,
            families=families,
            lineages=lineages,
            topological_order=np.array(topological_order),
            elimination=np.array(list(cliques)),
            elimination_cells=sum(map(self.cells, cliques.values())),
        )


def count_states(states: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How often each combination occurs in (nodes, rows), among the rows that observe them all."""
    complete = states[:, (states != UNOBSERVED).all(axis=0)]
    cells = np.ravel_multi_index(tuple(complete), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
