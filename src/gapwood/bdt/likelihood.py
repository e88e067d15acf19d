"""The likelihood of a proposed subtree."""

import numpy as np

from gapwood.bdt.state import NONE, Nodes, TreeData, attach, clone, rows_sent_left
from gapwood.compiled import inlined, wide
from gapwood.trees.bitsets import narrow_and_count

NOWHERE = -1


@inlined
def evaluate(
    data: TreeData, nodes: Nodes, place: int, top: int, may_collapse: bool
) -> tuple[float, int]:
    """Send the rows at `place` through the proposal `top`, cloning the nodes that it borrows.

    Returns its log likelihood, or -inf at the first leaf that is too small. With `may_collapse`,
    one split between two leaves may be too small: it is scored as a single leaf and returned too.
    """
    if top == NONE:
        return leaf_score(data, nodes, place), NOWHERE
    nodes.above[top] = place
    nodes.queue[0] = top
    pending, score, collapsed = 1, 0.0, NOWHERE
    while pending:
        pending -= 1
        node = wide(nodes.queue[pending])
        _count_sides(data, nodes, node)
        left, right = 2 * node, 2 * node + 1
        if min(nodes.n_rows[left], nodes.n_rows[right]) < data.min_leaf:
            ends_here = nodes.child[left] == NONE and nodes.child[right] == NONE
            if not (may_collapse and ends_here and collapsed == NOWHERE):
                return -np.inf, NOWHERE
            collapsed = node
            score += leaf_score(data, nodes, nodes.above[node])
            continue
        # The smaller side is visited first, as it is the likelier one to run out of rows.
        larger = left + (nodes.n_rows[right] > nodes.n_rows[left])
        for turn in range(2):
            side = larger ^ turn
            child = nodes.child[side]
            if child == NONE:
                nodes.score[side] = leaf_score(data, nodes, side)
                score += nodes.score[side]
                continue
            if nodes.above[child] != side:
                attach(nodes, side, clone(nodes, child))
            nodes.queue[pending] = nodes.child[side]
            pending += 1
    return score, collapsed


@inlined
def leaf_score(data: TreeData, nodes: Nodes, place: int) -> float:
    tables = data.evidence
    score = -tables.by_total[nodes.n_rows[place]]
    for label in range(len(tables.starts)):
        score += tables.by_class[tables.starts[label] + nodes.counts[place, label]]
    return score


@inlined
def _count_sides(data: TreeData, nodes: Nodes, node: int) -> None:
    place = wide(nodes.above[node])
    parent, blocks = place >> 1, data.row_index.class_blocks
    gate, split = rows_sent_left(data, nodes, parent), rows_sent_left(data, nodes, node)
    rows, parent_rows = nodes.rows[node], nodes.rows[parent]
    n_left = 0
    for label in range(len(blocks) - 1):
        first, stop = blocks[label], blocks[label + 1]
        count = narrow_and_count(rows, parent_rows, gate, place & 1, split, first, stop)
        nodes.counts[2 * node, label] = count
        nodes.counts[2 * node + 1, label] = nodes.counts[place, label] - count
        n_left += count
    nodes.n_rows[2 * node], nodes.n_rows[2 * node + 1] = n_left, nodes.n_rows[place] - n_left
