"""The sampler's mutable trees.

Only splits are nodes. Node n has the two *places* 2n (left) and 2n + 1 (right), and each place
holds another node or `NONE`, which makes it a leaf. A tree hangs from the left place of an
*anchor*, a node that sends every row left. A proposal is built from spare nodes beside the
subtree that it would replace, so rejecting it costs nothing.
"""

from typing import NamedTuple

import numba
import numpy as np

from gapwood.compiled import inlined, wide
from gapwood.trees.bitsets import RowIndex, empty_sets
from gapwood.trees.candidates import Candidates, level_words
from gapwood.trees.dirichlet import EvidenceTables, log_evidence

NONE = 0
ANCHOR = 0  # a place of NONE, so no node hangs there
LONGEST_PATH = 3
"""The most splits that one move adds or removes."""


class TreeData(NamedTuple):
    """What chains share and never change."""

    candidates: Candidates
    row_index: RowIndex
    evidence: EvidenceTables
    min_leaf: int
    max_splits: int


class Nodes(NamedTuple):
    above: np.ndarray  # (nodes,): the place that holds the node, or ANCHOR
    source: np.ndarray  # (nodes,): the node that a proposal's node was cloned from
    feature: np.ndarray  # (nodes,)
    rule: np.ndarray  # (nodes,): -1 if the node has its own `levels` and `left_rows`
    levels: np.ndarray  # (nodes, words): the bins that an unordered split sends left
    left_rows: np.ndarray  # (nodes, words)
    rows: np.ndarray  # (nodes, words): the rows that reach the node
    size: np.ndarray  # (nodes,): splits in its subtree
    subtree_counts: np.ndarray  # (nodes, LONGEST_PATH + 1): its subtrees with 0, 1, ... splits
    child: np.ndarray  # (places,)
    counts: np.ndarray  # (places, classes)
    n_rows: np.ndarray  # (places,)
    score: np.ndarray  # (places,): the log likelihood of what hangs there
    spare: np.ndarray  # (nodes,): a stack of unused nodes
    n_spare: np.ndarray  # (1,)
    queue: np.ndarray  # (places,): scratch for walking a subtree
    roots: np.ndarray  # (temperatures,): the place of each tree, coldest first


def initial_nodes(data: TreeData, alpha: np.ndarray, n_trees: int) -> Nodes:
    """Room for `n_trees` trees and one proposal, with each tree a single leaf."""
    capacity = 1 + n_trees + (n_trees + 1) * data.max_splits + LONGEST_PATH
    index, has_sets = data.row_index, data.candidates.features["unordered"].any()
    anchors = np.arange(1, n_trees + 1)
    # Indices are unsigned so that numba leaves out its checks for negative ones.
    nodes = Nodes(
        above=np.full(capacity, ANCHOR, np.uint32),
        source=np.zeros(capacity, np.uint32),
        feature=np.zeros(capacity, np.uint32),
        rule=np.full(capacity, -1),
        levels=np.zeros((capacity, level_words(data.candidates)), np.uint64),
        left_rows=empty_sets(capacity if has_sets else n_trees + 1, len(index.all_rows)),
        rows=empty_sets(capacity, len(index.all_rows)),
        size=np.zeros(capacity, np.uint32),
        subtree_counts=np.zeros((capacity, LONGEST_PATH + 1), np.int64),
        child=np.zeros(2 * capacity, np.uint32),
        counts=np.zeros((2 * capacity, len(alpha)), np.uint32),
        n_rows=np.zeros(2 * capacity, np.uint32),
        score=np.zeros(2 * capacity),
        spare=np.arange(capacity, dtype=np.uint32)[::-1].copy(),
        n_spare=np.array([capacity - n_trees - 1]),
        queue=np.zeros(2 * capacity, np.uint32),
        roots=2 * anchors.astype(np.uint32),
    )
    nodes.subtree_counts[NONE, 0] = 1
    nodes.rows[anchors] = nodes.left_rows[anchors] = index.all_rows
    nodes.counts[nodes.roots] = index.class_counts
    nodes.n_rows[nodes.roots] = index.class_counts.sum()
    nodes.score[nodes.roots] = log_evidence(alpha, index.class_counts[None])
    return nodes


@numba.njit(inline="always")  # a separate function could not return a view
def rows_sent_left(data: TreeData, nodes: Nodes, node: int) -> np.ndarray:
    rule = nodes.rule[node]
    return nodes.left_rows[node] if rule < 0 else data.row_index.left_rows[rule]


@inlined
def take_spare(nodes: Nodes) -> int:
    nodes.n_spare[0] -= 1
    node = wide(nodes.spare[nodes.n_spare[0]])
    nodes.child[2 * node] = nodes.child[2 * node + 1] = NONE
    return node


@inlined
def clone(nodes: Nodes, source: int) -> int:
    """A spare node with the rule of `source`, which borrows its children."""
    node = take_spare(nodes)
    nodes.source[node] = source
    nodes.feature[node], nodes.rule[node] = nodes.feature[source], nodes.rule[source]
    nodes.child[2 * node] = nodes.child[2 * source]
    nodes.child[2 * node + 1] = nodes.child[2 * source + 1]
    if nodes.rule[source] < 0:
        for word in range(nodes.levels.shape[1]):
            nodes.levels[node, word] = nodes.levels[source, word]
        target, rows = nodes.left_rows[node], nodes.left_rows[source]
        for word in range(len(rows)):
            target[word] = rows[word]
    return node


@inlined
def attach(nodes: Nodes, place: int, node: int) -> None:
    nodes.child[place] = node
    nodes.above[node] = place


@inlined
def find_subtree(nodes: Nodes, place: int, n_splits: int, rank: int) -> int:
    """The place of the `rank`-th subtree with exactly `n_splits` splits; 0 finds leaves."""
    while nodes.size[nodes.child[place]] != n_splits:
        place = 2 * nodes.child[place]
        on_left = nodes.subtree_counts[nodes.child[place], n_splits]
        goes_right = rank >= on_left
        rank -= goes_right * on_left
        place += goes_right
    return place


@inlined
def find_split(nodes: Nodes, place: int, rank: int) -> int:
    """The place of the `rank`-th split in preorder."""
    while rank > 0:
        place = 2 * nodes.child[place]
        on_left = nodes.size[nodes.child[place]]
        goes_right = rank > on_left
        rank -= 1 + goes_right * on_left
        place += goes_right
    return place


@inlined
def replace(nodes: Nodes, place: int, top: int, score: float) -> None:
    """Accept the proposal `top` at `place`, and free the nodes that hung there."""
    n_new = _list_splits(nodes, top)
    for position in range(n_new - 1, -1, -1):
        _summarise(nodes, nodes.queue[position])
    for position in range(_list_splits(nodes, nodes.child[place])):
        nodes.spare[nodes.n_spare[0]] = nodes.queue[position]
        nodes.n_spare[0] += 1
    attach(nodes, place, top)
    nodes.score[place] = score
    while nodes.above[place >> 1] != ANCHOR:
        _summarise(nodes, place >> 1)
        place = wide(nodes.above[place >> 1])


@inlined
def _list_splits(nodes: Nodes, top: int) -> int:
    """Put the subtree's nodes in the queue, parents first, and count them."""
    nodes.queue[0] = top
    done, listed = 0, int(top != NONE)
    while done < listed:
        for side in range(2):
            nodes.queue[listed] = nodes.child[2 * nodes.queue[done] + side]
            listed += nodes.queue[listed] != NONE
        done += 1
    return listed


@inlined
def _summarise(nodes: Nodes, node: int) -> None:
    left, right = nodes.child[2 * node], nodes.child[2 * node + 1]
    size = nodes.size[node] = 1 + nodes.size[left] + nodes.size[right]
    for n_splits in range(LONGEST_PATH + 1):
        below = nodes.subtree_counts[left, n_splits] + nodes.subtree_counts[right, n_splits]
        nodes.subtree_counts[node, n_splits] = below + (size == n_splits)
    nodes.score[nodes.above[node]] = nodes.score[2 * node] + nodes.score[2 * node + 1]
