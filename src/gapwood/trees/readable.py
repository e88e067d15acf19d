"""One flat tree in the words of its table."""

from dataclasses import dataclass

import numpy as np

from gapwood.table.binning import MISSING, UNKNOWN, Binning, ColumnBins
from gapwood.table.columns import Column
from gapwood.trees.flat import LEAF, FlatTrees, bins_sent_left

_LISTED_LEVELS = 12


@dataclass(frozen=True)
class ReadableNode:
    """Nodes are listed parents first; `children` holds positions in that list."""

    column: str  # the column that its parent split on; empty at the root
    condition: str  # what the rows that come here have in that column
    path: tuple[str, ...]  # all that they have in common, one entry for each column
    counts: np.ndarray  # training rows by class
    probabilities: np.ndarray
    children: tuple[int, ...]


def read_tree(
    trees: FlatTrees, tree: int, counts: np.ndarray, alpha: np.ndarray, binning: Binning
) -> list[ReadableNode]:
    root = trees.starts[tree]
    arrivals: dict[int, tuple[str, str, dict[int, np.ndarray]]] = {0: ("", "", {})}
    nodes = []
    for node in range(root, trees.starts[tree + 1]):
        name, condition, allowed = arrivals.pop(node - root)
        children: tuple[int, ...] = ()
        if (index := int(trees.column[node])) != LEAF:
            children = (int(trees.left[node]), int(trees.left[node]) + 1)
            column, bins = binning.schema.columns[index], binning.columns[index]
            left = bins_sent_left(trees, node, bins.n_bins)
            for child, side in zip(children, (left, ~left), strict=True):
                remaining = side & allowed.get(index, True)
                words = _condition(column, bins, remaining)
                arrivals[child] = (_name(binning, index), words, allowed | {index: remaining})
        path = tuple(
            f"{_name(binning, j)} {_condition(binning.schema.columns[j], binning.columns[j], kept)}"
            for j, kept in allowed.items()
        )
        shape = counts[node] + alpha
        nodes.append(
            ReadableNode(name, condition, path, counts[node], shape / shape.sum(), children)
        )
    return nodes


def format_rules(nodes: list[ReadableNode], classes: np.ndarray) -> str:
    """One rule for each leaf, the commonest first."""
    leaves = sorted((node for node in nodes if not node.children), key=lambda n: -n.counts.sum())
    rules = []
    for leaf in leaves:
        best = int(leaf.probabilities.argmax())
        premise = "IF " + "\n   AND ".join(leaf.path) + "\nTHEN" if leaf.path else "ALWAYS"
        rules.append(
            f"{premise} {classes[best]} with probability {leaf.probabilities[best]:.3f} "
            f"({leaf.counts[best]:,} of {leaf.counts.sum():,} training rows)"
        )
    return "\n\n".join(rules)


def _name(binning: Binning, index: int) -> str:
    name = binning.schema.columns[index].name
    return f"column {name}" if isinstance(name, int | np.integer) else str(name)


def _condition(column: Column, bins: ColumnBins, allowed: np.ndarray) -> str:
    observed = allowed[1:]
    if not observed.any():
        return "is missing"
    if observed.all():
        return "is present"
    words = (_ranges if bins.level_bins is None else _levels)(column, bins, observed)
    return f"{words} or missing" if bins.has_gaps and allowed[MISSING] else words


def _levels(column: Column, bins: ColumnBins, observed: np.ndarray) -> str:
    assert bins.level_bins is not None
    chosen = observed[bins.level_bins[:-1] - 1]
    negated = chosen.sum() > max(_LISTED_LEVELS, (~chosen).sum())
    if bins.level_bins[-1] != UNKNOWN:  # the rare levels have no names to list
        negated = observed[-1]
    names = [name for name, is_in in zip(column.levels, chosen, strict=True) if is_in != negated]
    listed = names[0] if len(names) == 1 else "{" + ", ".join(names) + "}"
    if negated:
        return f"is present and not {listed}"
    return f"is {listed}" if len(names) == 1 else f"in {listed}"


def _ranges(column: Column, bins: ColumnBins, observed: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(observed, prepend=False, append=False)).reshape(-1, 2)
    ranges = []
    for first, stop in edges:
        above = [f"> {column.describe(*bins.midpoint(first - 1))}"] if first > 0 else []
        up_to = [f"≤ {column.describe(*bins.midpoint(stop - 1))}"] if stop < bins.n_bins else []
        ranges.append(" and ".join(above + up_to))
    return " or ".join(ranges)
