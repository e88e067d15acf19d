"""Proposals for one tree. Each edits a copy, and returns the log ratio without the likelihood,
the feature that it removes and the feature that it adds."""

import math

import numpy as np

from gapwood.bart.soft_splits import MAX_BANDWIDTH
from gapwood.bart.sparse_prior import log_prior_over_proposal, propose_feature
from gapwood.bart.state import MAX_NODES, BARTData, ChainState, Prior, is_removable, move_node
from gapwood.compiled import inlined, wide
from gapwood.trees.flat import LEAF, has_bin
from gapwood.trees.rule_draws import (
    AUTO_STEP,
    draw_levels,
    draw_threshold,
    flip_bin,
    nudge_threshold,
    random_below,
    random_level,
)

IMPOSSIBLE = -math.inf
Proposal = tuple[float, int, int]

_BIRTH = _DEATH = 0.25
_CHANGE = 0.2
_NUDGE = 0.17  # the rest changes the bandwidth or, with hard splits, also nudges


@inlined
def propose(
    data: BARTData, prior: Prior, state: ChainState, tree: int, rng: np.random.Generator
) -> Proposal:
    point = rng.random()
    if len(state.uses) == 0:
        return IMPOSSIBLE, LEAF, LEAF
    if point < _BIRTH or state.n_nodes[tree] == 1:
        return _birth(data, prior, state, tree, rng)
    if point < _BIRTH + _DEATH:
        return _death(prior, state, tree, rng)
    if point > _BIRTH + _DEATH + _CHANGE + _NUDGE and prior.mean_fade > 0:
        return _change_bandwidth(prior, state, tree, rng)
    node = _random_node(state, tree, False, rng)
    if point < _BIRTH + _DEATH + _CHANGE:
        old = wide(state.nodes[tree, node].feature)
        new = _draw_rule(data, state, tree, node, old, rng)
        gain = log_prior_over_proposal(state, new, old)
        return gain - log_prior_over_proposal(state, old, old), old, new
    return _nudge(data, state, tree, node, rng), LEAF, LEAF


@inlined
def _birth(
    data: BARTData, prior: Prior, state: ChainState, tree: int, rng: np.random.Generator
) -> Proposal:
    nodes, end = state.nodes[tree], state.n_nodes[tree]
    if end == MAX_NODES:
        return IMPOSSIBLE, LEAF, LEAF
    node = _random_node(state, tree, True, rng)
    feature = _draw_rule(data, state, tree, node, LEAF, rng)
    nodes[node].left = end
    for child in range(end, end + 2):
        nodes[child].feature, nodes[child].depth = LEAF, nodes[node].depth + 1
    state.n_nodes[tree] += 2
    log_ratio = _log_birth_ratio(prior, state, tree, node)
    return log_ratio + log_prior_over_proposal(state, feature, LEAF), LEAF, feature


@inlined
def _death(prior: Prior, state: ChainState, tree: int, rng: np.random.Generator) -> Proposal:
    nodes = state.nodes[tree]
    node = _random_node(state, tree, False, rng)
    while not is_removable(nodes, node):
        node = _random_node(state, tree, False, rng)
    feature, gone = wide(nodes[node].feature), nodes[node].left
    log_ratio = _log_birth_ratio(prior, state, tree, node)
    log_ratio += log_prior_over_proposal(state, feature, feature)
    nodes[node].feature = LEAF
    state.n_nodes[tree] -= 2
    for later in range(gone, state.n_nodes[tree]):
        move_node(state, tree, later + 2, tree, later)
    for other in range(state.n_nodes[tree]):
        nodes[other].left -= 2 * (nodes[other].left > gone)
    return -log_ratio, feature, LEAF


@inlined
def _log_birth_ratio(prior: Prior, state: ChainState, tree: int, node: int) -> float:
    """For the birth that made the split `node` of this tree."""
    nodes, n_removable = state.nodes[tree], 0
    for other in range(state.n_nodes[tree]):
        n_removable += is_removable(nodes, other)
    n_leaves_before = state.n_nodes[tree] // 2
    forward = 1.0 if n_leaves_before == 1 else _BIRTH / n_leaves_before
    here, below = prior.split_chance[nodes[node].depth], prior.split_chance[nodes[node].depth + 1]
    return math.log(here * (1 - below) ** 2 / (1 - here) * _DEATH / n_removable / forward)


@inlined
def _change_bandwidth(
    prior: Prior, state: ChainState, tree: int, rng: np.random.Generator
) -> Proposal:
    old, step = state.bandwidth[tree], rng.standard_normal()
    new = state.bandwidth[tree] = old * math.exp(step)
    return (step - (new - old) / prior.mean_fade if new < MAX_BANDWIDTH else IMPOSSIBLE), LEAF, LEAF


@inlined
def _nudge(
    data: BARTData, state: ChainState, tree: int, node: int, rng: np.random.Generator
) -> float:
    features, rules = data.candidates
    split = state.nodes[tree, node]
    feature = features[split.feature]
    if not feature.unordered:
        old = wide(split.rule)
        split.rule, log_ratio = nudge_threshold(rules, feature, old, AUTO_STEP, rng)
        return IMPOSSIBLE if split.rule == old else log_ratio
    levels, n_left = state.levels[tree, node], 0
    flip_bin(levels, rules[random_level(feature, rng)].low)
    for level in range(feature.first, feature.stop):
        n_left += has_bin(levels, rules[level].low)
    return 0.0 if 0 < n_left < feature.stop - feature.first else IMPOSSIBLE


@inlined
def _draw_rule(
    data: BARTData,
    state: ChainState,
    tree: int,
    node: int,
    replaced: int,
    rng: np.random.Generator,
) -> int:
    features, rules = data.candidates
    chosen, split = propose_feature(state, replaced, rng), state.nodes[tree, node]
    split.feature, split.rule = chosen, -1
    if features[chosen].unordered:
        draw_levels(rules, features[chosen], state.levels[tree, node], rng)
    else:
        split.rule = draw_threshold(rules, features[chosen], rng)
    return chosen


@inlined
def _random_node(state: ChainState, tree: int, leaf: bool, rng: np.random.Generator) -> int:
    while True:
        node = random_below(rng, state.n_nodes[tree])
        if (state.nodes[tree, node].feature == LEAF) == leaf:
            return node
