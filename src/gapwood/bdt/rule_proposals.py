"""New rules for one node, with the rows that a set of levels sends left kept up to date."""

import numpy as np

from gapwood.bdt.state import Nodes, TreeData
from gapwood.compiled import inlined
from gapwood.trees.flat import has_bin
from gapwood.trees.rule_draws import (
    draw_levels,
    draw_threshold,
    flip_bin,
    nudge_threshold,
    random_below,
    random_level,
)


@inlined
def draw_rule(problem: TreeData, nodes: Nodes, node: int, rng: np.random.Generator) -> None:
    """Give the node a rule from the prior, which therefore cancels in every ratio."""
    features, rules = problem.candidates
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
            _flip_rows(nodes.left_rows[node], problem.row_index.left_rows[level])


@inlined
def nudge_rule(
    problem: TreeData, nodes: Nodes, node: int, step: float, rng: np.random.Generator
) -> float:
    """Move one level, the side that gaps take, or the threshold. Returns the log ratio."""
    features, rules = problem.candidates
    feature = features[nodes.feature[node]]
    if not feature.unordered:
        nodes.rule[node], log_ratio = nudge_threshold(rules, feature, nodes.rule[node], step, rng)
        return log_ratio
    level = random_level(feature, rng)
    flip_bin(nodes.levels[node], rules[level].low)
    _flip_rows(nodes.left_rows[node], problem.row_index.left_rows[level])
    return 0.0


@inlined
def _flip_rows(target: np.ndarray, rows: np.ndarray) -> None:
    for word in range(len(rows)):
        target[word] ^= rows[word]
