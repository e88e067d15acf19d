"""The moves, and the Metropolis-Hastings step that accepts or rejects one.

Each proposer returns the place to change, the new subtree and the log of the acceptance ratio
without the likelihood. An impossible move has the ratio `IMPOSSIBLE`.
"""

import math
from typing import NamedTuple

import numpy as np

from gapwood.bdt.likelihood import NOWHERE, evaluate, leaf_score
from gapwood.bdt.node_range import draw_in_range, log_range_share, nudge_in_range
from gapwood.bdt.state import (
    ANCHOR,
    LONGEST_PATH,
    NONE,
    Nodes,
    TreeData,
    attach,
    clone,
    find_split,
    find_subtree,
    replace,
    take_spare,
)
from gapwood.compiled import inlined, wide
from gapwood.trees.flat import has_bin
from gapwood.trees.rule_draws import (
    AUTO_STEP,
    draw_levels,
    draw_threshold,
    flip_bin,
    nudge_threshold,
    random_below,
    random_level,
)

MOVES = ("birth", "death", "change_split", "change_rule", "graft", "prune", "rotate")
BIRTH, DEATH, CHANGE_SPLIT, CHANGE_RULE, GRAFT, PRUNE, ROTATE = range(len(MOVES))
REVERSE_PAIRS = ((BIRTH, DEATH), (GRAFT, PRUNE))
IMPOSSIBLE = -math.inf

Proposal = tuple[int, int, float]


class Kernel(NamedTuple):
    """The settings of one step."""

    chance: np.ndarray  # (moves,)
    log_size_prior: np.ndarray  # (max_splits + 1,): of one tree shape with that many splits
    step: float
    collapse: bool  # the sweeping strategy
    node_range: bool  # births and changes propose from the node's own range


@inlined
def choose_move(kernel: Kernel, rng: np.random.Generator) -> int:
    point, move = rng.random(), 0
    for candidate in range(len(MOVES)):
        move = candidate if point >= 0 and kernel.chance[candidate] > 0 else move
        point -= kernel.chance[candidate]
    return move


@inlined
def attempt(
    data: TreeData,
    kernel: Kernel,
    nodes: Nodes,
    root: int,
    move: int,
    beta: float,
    rng: np.random.Generator,
) -> bool:
    """Propose `move` on the tree at `root`, with the likelihood to the power `beta`."""
    n_spare = nodes.n_spare[0]
    is_change = move in (CHANGE_SPLIT, CHANGE_RULE)
    length = 2 + random_below(rng, LONGEST_PATH - 1) if move in (GRAFT, PRUNE) else 1
    if is_change:
        place, top, log_ratio = _change(data, kernel, nodes, root, move, rng)
    elif move in (BIRTH, GRAFT):
        place, top, log_ratio = _grow(data, kernel, nodes, root, length, rng)
    elif move in (DEATH, PRUNE):
        place, top, log_ratio = _shrink(data, kernel, nodes, root, length, rng)
    else:
        place, top, log_ratio = _rotate(nodes, root, rng)

    if (
        move == CHANGE_RULE
        and top != NONE
        and 0 <= nodes.rule[top] == nodes.rule[nodes.child[place]]
    ):
        nodes.n_spare[0] = n_spare  # the threshold moved without passing a value
        return -rng.standard_exponential() < log_ratio
    if log_ratio > IMPOSSIBLE:
        score, collapsed = evaluate(data, nodes, place, top, kernel.collapse and is_change)
        if collapsed != NOWHERE:
            log_ratio = _log_shrink_ratio(data, kernel, nodes, root, nodes.source[collapsed], 1)
        if score > IMPOSSIBLE:
            log_ratio += beta * (score - nodes.score[place])
            if -rng.standard_exponential() < log_ratio:
                if collapsed != NOWHERE:
                    top = _drop(data, nodes, top, collapsed)
                replace(nodes, place, top, score)
                return True
    nodes.n_spare[0] = n_spare
    return False


@inlined
def _grow(
    data: TreeData,
    kernel: Kernel,
    nodes: Nodes,
    root: int,
    length: int,
    rng: np.random.Generator,
) -> Proposal:
    """Replace a leaf by a path of `length` splits. One split is the paper's birth."""
    tree = nodes.child[root]
    size = nodes.size[tree]
    place = find_subtree(nodes, root, 0, random_below(rng, size + 1))
    if size + length > data.max_splits or nodes.n_rows[place] < (length + 1) * data.min_leaf:
        return place, NONE, IMPOSSIBLE
    top = NONE
    for _ in range(length):
        below, top = top, take_spare(nodes)
        _draw_rule(data, nodes, top, rng)
        if below != NONE:
            attach(nodes, 2 * top + random_below(rng, 2), below)

    # The path joins the subtrees of its size, and any that it hangs in outgrows them.
    n_removable = nodes.subtree_counts[tree, length] + 1
    ancestor = place >> 1
    while nodes.above[ancestor] != ANCHOR and nodes.size[ancestor] <= length:
        n_removable -= nodes.size[ancestor] == length
        ancestor = wide(nodes.above[ancestor]) >> 1
    log_ratio = _log_growth_ratio(kernel, size, length, n_removable)
    if kernel.node_range and length == 1:
        log_ratio += draw_in_range(data, nodes, place, top, rng)
    return place, top, log_ratio


@inlined
def _shrink(
    data: TreeData, kernel: Kernel, nodes: Nodes, root: int, length: int, rng: np.random.Generator
) -> Proposal:
    """Replace a path of `length` splits by a leaf. One split is the paper's death."""
    n_removable = nodes.subtree_counts[nodes.child[root], length]
    if n_removable == 0:
        return root, NONE, IMPOSSIBLE
    place = find_subtree(nodes, root, length, random_below(rng, n_removable))
    if nodes.subtree_counts[nodes.child[place], 1] > 1:  # it forks, so no graft could put it back
        return place, NONE, IMPOSSIBLE
    return place, NONE, _log_shrink_ratio(data, kernel, nodes, root, nodes.child[place], length)


@inlined
def _log_growth_ratio(kernel: Kernel, size: int, length: int, n_removable: int) -> float:
    """For adding `length` splits to a tree of `size`, which leaves `n_removable` ways back."""
    grow, shrink = (BIRTH, DEATH) if length == 1 else (GRAFT, PRUNE)
    n_leaves, n_shapes = size + 1, 1 << (length - 1)
    forward = kernel.chance[grow] / n_leaves / n_shapes
    backward = kernel.chance[shrink] / n_removable
    log_prior_ratio = kernel.log_size_prior[size + length] - kernel.log_size_prior[size]
    return log_prior_ratio + math.log(backward / forward)


@inlined
def _log_shrink_ratio(
    data: TreeData, kernel: Kernel, nodes: Nodes, root: int, node: int, length: int
) -> float:
    """For removing the `length` splits from `node` down."""
    tree = nodes.child[root]
    log_ratio = -_log_growth_ratio(
        kernel, nodes.size[tree] - length, length, nodes.subtree_counts[tree, length]
    )
    if kernel.node_range and length == 1:
        log_ratio -= log_range_share(data, nodes, wide(nodes.above[node]), wide(node))
    return log_ratio


@inlined
def _change(
    data: TreeData, kernel: Kernel, nodes: Nodes, root: int, move: int, rng: np.random.Generator
) -> Proposal:
    size = nodes.size[nodes.child[root]]
    if size == 0:
        return root, NONE, IMPOSSIBLE
    place = find_split(nodes, root, random_below(rng, size))
    top = clone(nodes, nodes.child[place])
    if move == CHANGE_RULE:
        if kernel.node_range and kernel.step != AUTO_STEP and nodes.rule[top] >= 0:
            return place, top, nudge_in_range(data, nodes, place, top, kernel.step, rng)
        return place, top, _nudge_rule(data, nodes, top, kernel.step, rng)
    back = log_range_share(data, nodes, place, top) if kernel.node_range else 0.0
    _draw_rule(data, nodes, top, rng)
    forth = draw_in_range(data, nodes, place, top, rng) if kernel.node_range else 0.0
    return place, top, forth - back


@inlined
def _rotate(nodes: Nodes, root: int, rng: np.random.Generator) -> Proposal:
    """Lift a split above its parent. Lifting the parent again undoes it, as often."""
    size = nodes.size[nodes.child[root]]
    if size < 2:
        return root, NONE, IMPOSSIBLE
    place = find_split(nodes, root, 1 + random_below(rng, size - 1))
    side = place & 1
    top, lowered = clone(nodes, nodes.child[place]), clone(nodes, place >> 1)
    nodes.child[2 * lowered + side] = nodes.child[2 * top + 1 - side]
    attach(nodes, 2 * top + 1 - side, lowered)
    return nodes.above[place >> 1], top, 0.0


@inlined
def _drop(data: TreeData, nodes: Nodes, top: int, collapsed: int) -> int:
    """Turn the proposal's `collapsed` split into a leaf, and return what is left of `top`."""
    nodes.spare[nodes.n_spare[0]] = collapsed
    nodes.n_spare[0] += 1
    if collapsed == top:
        return NONE
    place = nodes.above[collapsed]
    nodes.child[place] = NONE
    nodes.score[place] = leaf_score(data, nodes, place)
    return top


@inlined
def _draw_rule(data: TreeData, nodes: Nodes, node: int, rng: np.random.Generator) -> None:
    """Give the node a rule from the prior, which therefore cancels in every ratio."""
    features, rules = data.candidates
    nodes.feature[node] = random_below(rng, len(features))
    feature = features[nodes.feature[node]]
    if not feature.unordered:
        nodes.rule[node] = draw_threshold(rules, feature, rng)
        return
    nodes.rule[node] = -1
    draw_levels(rules, feature, nodes.levels[node], rng)
    for word in range(nodes.left_rows.shape[1]):
        nodes.left_rows[node, word] = 0
    for level in range(feature.first, feature.stop):
        if has_bin(nodes.levels[node], rules[level].low):
            _flip_rows(nodes.left_rows[node], data.row_index.left_rows[level])


@inlined
def _nudge_rule(
    data: TreeData, nodes: Nodes, node: int, step: float, rng: np.random.Generator
) -> float:
    """Move one level, the side that gaps take, or the threshold. Returns the log ratio."""
    features, rules = data.candidates
    feature = features[nodes.feature[node]]
    if not feature.unordered:
        nodes.rule[node], log_ratio = nudge_threshold(rules, feature, nodes.rule[node], step, rng)
        return log_ratio
    level = random_level(feature, rng)
    flip_bin(nodes.levels[node], rules[level].low)
    _flip_rows(nodes.left_rows[node], data.row_index.left_rows[level])
    return 0.0


@inlined
def _flip_rows(target: np.ndarray, rows: np.ndarray) -> None:
    for word in range(len(rows)):
        target[word] ^= rows[word]
