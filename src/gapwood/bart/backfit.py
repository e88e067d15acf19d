"""Updating one tree given the others: its shape with the leaves summed out, then its leaves.

A node's weights say how much of each row reaches it. They are a line of `Scratch.weights`, worked
out a block of rows at a time. A move leaves most nodes as they were, and those share the present
tree's lines. `version` is 0 for the present tree and 1 for the proposal.
"""

import math

import numpy as np

from gapwood.bart.moves import IMPOSSIBLE, propose
from gapwood.bart.soft_splits import add_scaled, dot, sharpness_of, split_at, split_by_levels
from gapwood.bart.sparse_prior import exchange_feature
from gapwood.bart.state import (
    BLOCK_ROWS,
    GIVEN,
    MAX_NODES,
    BARTData,
    ChainState,
    Prior,
    Scratch,
    copy_tree,
)
from gapwood.compiled import inlined, wide
from gapwood.table.binning import MISSING
from gapwood.trees.flat import LEAF

_NEW = -1
_RESOLUTION = 1e-5  # of sums in single precision, with a margin


@inlined
def update_tree(
    data: BARTData,
    prior: Prior,
    state: ChainState,
    scratch: Scratch,
    tree: int,
    rng: np.random.Generator,
) -> bool:
    """Returns whether the proposed shape was accepted."""
    spare = len(state.n_nodes) - 1
    if state.n_nodes[tree] == 1:  # a single leaf ignores its bandwidth, so draw it from the prior
        state.bandwidth[tree] = prior.mean_fade * rng.standard_exponential()
    copy_tree(state, tree, spare)
    log_ratio, removed, added = propose(data, prior, state, spare, rng)
    n_versions = 2 if log_ratio > IMPOSSIBLE else 1
    _project(data, state, scratch, tree, n_versions)
    for version in range(n_versions):
        evidence = _solve(state, scratch, spare if version else tree, version)
        log_ratio += evidence if version else -evidence
    accepted = int(n_versions == 2 and -rng.standard_exponential() < log_ratio)
    if accepted:
        copy_tree(state, spare, tree)
        exchange_feature(state, removed, added)
        for i in range(_n_leaves(state, tree)):
            for j in range(i + 1):
                state.overlap[tree, i, j] = state.overlap[spare, i, j]
    _draw_leaves(state, scratch, tree, accepted, rng)

    for block, slot in enumerate(scratch.slots):
        if not slot:  # another block has overwritten its weights
            _route_rows(data, state, scratch, tree, wide(0), block)
        lines = scratch.lines[accepted if slot else 0]
        _add_tree(state, scratch, tree, accepted, lines, block, -1.0)
    return bool(accepted)


@inlined
def _n_leaves(state: ChainState, tree: int) -> int:
    return state.n_nodes[tree] // 2 + 1


@inlined
def _project(
    data: BARTData, state: ChainState, scratch: Scratch, tree: int, n_versions: int
) -> None:
    """Take the tree out of the fit, and sum what its evidence and the proposal's need."""
    spare, lines, twins = len(state.n_nodes) - 1, scratch.lines, scratch.twins
    for version in range(n_versions):
        which, leaf = spare if version else tree, 0
        for node in range(state.n_nodes[which]):
            if state.nodes[which, node].feature == LEAF:
                scratch.leaves[version, leaf], scratch.projection[version, leaf] = node, 0
                leaf += 1
    n_own = _n_leaves(state, tree)
    n_proposed = _n_leaves(state, spare) * (n_versions - 1)
    if n_proposed:
        _share_lines(state, scratch, tree)
    for i in range(n_proposed):
        twins[i] = _NEW
        for own in range(n_own):
            if scratch.leaves[0, own] == lines[1, scratch.leaves[1, i]]:
                twins[i] = own
        for j in range(i + 1):
            state.overlap[spare, i, j] = 0
    n_stale = n_own * state.is_stale[0]
    for i in range(n_stale):
        for j in range(i + 1):
            state.overlap[tree, i, j] = 0

    for block, slot in enumerate(scratch.slots):
        weights = scratch.weights[slot]
        residual = state.residual[block * BLOCK_ROWS :][:BLOCK_ROWS]
        for version in range(n_versions):
            _route_rows(data, state, scratch, spare if version else tree, version, block)
        _add_tree(state, scratch, tree, wide(0), lines[0], block, 1.0)
        for i in range(n_own):
            scratch.projection[0, i] += dot(residual, weights[scratch.leaves[0, i]])
        for i in range(n_stale):
            mine = weights[scratch.leaves[0, i], : len(residual)]
            for j in range(i + 1):
                state.overlap[tree, i, j] += dot(mine, weights[scratch.leaves[0, j]])
        for i in range(n_proposed):
            mine = weights[lines[1, scratch.leaves[1, i]], : len(residual)]
            if twins[i] == _NEW:
                scratch.projection[1, i] += dot(mine, residual)
            for j in range(i + 1):
                if min(twins[i], twins[j]) == _NEW:
                    other = weights[lines[1, scratch.leaves[1, j]]]
                    state.overlap[spare, i, j] += dot(mine, other)
    for i in range(n_proposed):
        if twins[i] != _NEW:
            scratch.projection[1, i] = scratch.projection[0, twins[i]]
            for j in range(i + 1):
                low, high = min(twins[i], twins[j]), max(twins[i], twins[j])
                if low != _NEW:
                    state.overlap[spare, i, j] = state.overlap[tree, high, low]


@inlined
def _add_tree(
    state: ChainState,
    scratch: Scratch,
    tree: int,
    version: int,
    lines: np.ndarray,
    block: int,
    sign: float,
) -> None:
    residual = state.residual[block * BLOCK_ROWS :][:BLOCK_ROWS]
    for node in scratch.leaves[version, : _n_leaves(state, tree)]:
        value = np.float32(sign * state.nodes[tree, node].value)
        add_scaled(residual, value, scratch.weights[scratch.slots[block], lines[node]])


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        target[row] = source[row]


@inlined
def _solve(state: ChainState, scratch: Scratch, tree: int, version: int) -> float:
    """Cholesky-factor the leaves' precision, whiten the projection, and return the log evidence."""
    noise, leaf_variance = state.hyper.noise_variance[0], state.hyper.leaf_variance[0]
    factor, whitened = scratch.factor[version], scratch.projection[version]
    squares, determinant = 0.0, 1.0
    for i in range(_n_leaves(state, tree)):
        value = whitened[i] / noise
        for j in range(i + 1):
            entry = state.overlap[tree, i, j] / noise
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry / factor[j, j]
                value -= factor[i, j] * whitened[j]
            else:  # what rounding leaves of the data's part must not make the leaves explode
                least = _RESOLUTION * state.overlap[tree, i, i] / noise
                factor[i, i] = math.sqrt(max(entry, least) + 1 / leaf_variance)
        whitened[i] = value / factor[i, i]
        squares += whitened[i] ** 2
        determinant *= factor[i, i] ** 2 * leaf_variance
    return (squares - math.log(determinant)) / 2


@inlined
def _draw_leaves(
    state: ChainState, scratch: Scratch, tree: int, version: int, rng: np.random.Generator
) -> None:
    factor, values = scratch.factor[version], scratch.projection[version]
    n_leaves = _n_leaves(state, tree)
    for i in range(n_leaves - 1, -1, -1):
        value = values[i] + rng.standard_normal()
        for k in range(i + 1, n_leaves):
            value -= factor[k, i] * values[k]
        values[i] = value / factor[i, i]
        state.nodes[tree, scratch.leaves[version, i]].value = values[i]


@inlined
def _share_lines(state: ChainState, scratch: Scratch, tree: int) -> None:
    """Give each node of the proposal its line: a new one only below a split that differs."""
    spare, lines = len(state.n_nodes) - 1, scratch.lines[1]
    for node in range(state.n_nodes[spare]):
        split, twin = state.nodes[spare, node], lines[node]
        if split.feature == LEAF:
            continue
        first = MAX_NODES + split.left
        if twin < MAX_NODES and _is_unchanged(state, node, tree, twin):
            first = state.nodes[tree, twin].left
        lines[split.left], lines[split.left + 1] = first, first + 1


@inlined
def _is_unchanged(state: ChainState, node: int, tree: int, twin: int) -> bool:
    spare = len(state.n_nodes) - 1
    new, old = state.nodes[spare, node], state.nodes[tree, twin]
    same = new.feature == old.feature and new.rule == old.rule
    if new.rule >= 0:
        return same and state.bandwidth[spare] == state.bandwidth[tree]
    for word in range(state.levels.shape[2]):
        same &= state.levels[spare, node, word] == state.levels[tree, twin, word]
    return same


@inlined
def _route_rows(
    data: BARTData, state: ChainState, scratch: Scratch, tree: int, version: int, block: int
) -> None:
    """Compute the weights of the present tree, or those that only the proposal has."""
    (features, rules), lines = data.candidates, scratch.lines[version]
    weights, start = scratch.weights[scratch.slots[block]], block * BLOCK_ROWS
    is_shared = scratch.slots[block] == 0 and (len(data.weights) > 0 or data.likelihood == GIVEN)
    if version == 0 and (is_shared or state.is_stale[0]):
        _copy(state.root[start : start + BLOCK_ROWS], weights[0])
    sharpness = sharpness_of(state.bandwidth[tree])
    for node in range(state.n_nodes[tree]):
        split = state.nodes[tree, node]
        if split.feature == LEAF or lines[split.left] < version * MAX_NODES:
            continue
        column = features[split.feature].column
        cells = data.positions[column, start : start + BLOCK_ROWS]
        weight = weights[lines[node]]
        left, right = weights[lines[split.left]], weights[lines[split.left + 1]]
        if split.rule < 0:
            split_by_levels(cells, state.levels[tree, node], False, weight, left, right)
        else:
            rule = rules[split.rule]
            cut = data.scale.of_cut[data.scale.starts[column] + rule.high]
            split_at(cells, cut, sharpness, rule.low == MISSING, False, weight, left, right)
