"""How much of each row reaches each node, for a tree and its proposal, a block of rows at a time.

Each node's weights are a line of `Scratch.weights`. A move leaves most nodes as they were, and
those use the present tree's lines.
"""

import numpy as np

from gapwood.bart.gates import SHARPEST, split_at, split_by_levels
from gapwood.bart.state import BLOCK_ROWS, MAX_NODES, BARTData, ChainTrees, Scratch
from gapwood.compiled import inlined
from gapwood.table.binning import MISSING
from gapwood.trees.flat import LEAF


@inlined
def share_lines(ensemble: ChainTrees, scratch: Scratch, tree: int) -> None:
    """Give each node of the proposal its line: a new one only below a split that differs."""
    spare, lines = len(ensemble.n_nodes) - 1, scratch.lines[1]
    for node in range(ensemble.n_nodes[spare]):
        split, twin = ensemble.nodes[spare, node], lines[node]
        if split.feature == LEAF:
            continue
        first = MAX_NODES + split.left
        if twin < MAX_NODES and _is_unchanged(ensemble, node, tree, twin):
            first = ensemble.nodes[tree, twin].left
        lines[split.left], lines[split.left + 1] = first, first + 1


@inlined
def _is_unchanged(ensemble: ChainTrees, node: int, tree: int, twin: int) -> bool:
    spare = len(ensemble.n_nodes) - 1
    new, old = ensemble.nodes[spare, node], ensemble.nodes[tree, twin]
    same = new.feature == old.feature and new.rule == old.rule
    if new.rule >= 0:
        return same and ensemble.fade[spare] == ensemble.fade[tree]
    for word in range(ensemble.levels.shape[2]):
        same &= ensemble.levels[spare, node, word] == ensemble.levels[tree, twin, word]
    return same


@inlined
def weigh(
    problem: BARTData, ensemble: ChainTrees, scratch: Scratch, tree: int, rival: int, block: int
) -> None:
    """Fill the lines of the present tree (`rival` 0), or the proposal's own."""
    (features, rules), lines = problem.candidates, scratch.lines[rival]
    weights, start = scratch.weights[scratch.slots[block]], block * BLOCK_ROWS
    sharpness = np.float32(min(1 / ensemble.fade[tree], SHARPEST))
    for node in range(ensemble.n_nodes[tree]):
        split = ensemble.nodes[tree, node]
        if split.feature == LEAF or lines[split.left] < rival * MAX_NODES:
            continue
        column = features[split.feature].column
        cells = problem.positions[column, start : start + BLOCK_ROWS]
        weight = weights[lines[node]]
        left, right = weights[lines[split.left]], weights[lines[split.left + 1]]
        if split.rule < 0:
            split_by_levels(cells, ensemble.levels[tree, node], False, weight, left, right)
        else:
            rule = rules[split.rule]
            cut = problem.scale.of_cut[problem.scale.starts[column] + rule.high]
            split_at(cells, cut, sharpness, rule.low == MISSING, False, weight, left, right)
