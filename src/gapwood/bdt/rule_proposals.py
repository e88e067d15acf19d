"""New rules for one split: drawn from the prior, or close to the present one."""

import math

import numpy as np

from gapwood.bdt.state import Nodes, Problem
from gapwood.compiled import inlined

AUTO_STEP = 0.0
_WIDEST_AUTO_STEP = 0.3
_FLIP_CHANCE = 0.2


@inlined
def random_below(rng: np.random.Generator, stop: int) -> int:
    return int(rng.random() * stop)


@inlined
def draw_rule(problem: Problem, nodes: Nodes, node: int, rng: np.random.Generator) -> None:
    """Give the node a rule from the prior, which therefore cancels in every ratio."""
    features, rules = problem.candidates
    nodes.feature[node] = random_below(rng, len(features))
    feature = features[nodes.feature[node]]
    if not feature.unordered:
        nodes.rule[node] = _rule_at(rules, feature.first, feature.stop, rng.random())
        return
    nodes.rule[node] = -1
    n_chosen = 0
    while n_chosen == 0 or n_chosen == feature.stop - feature.first:
        n_chosen = 0
        for word in range(nodes.levels.shape[1]):
            nodes.levels[node, word] = 0
        for word in range(nodes.left_rows.shape[1]):
            nodes.left_rows[node, word] = 0
        for level in range(feature.first, feature.stop):
            if rng.random() < 0.5:
                _move_level(problem, nodes, node, level)
                n_chosen += 1


@inlined
def nudge_rule(
    problem: Problem, nodes: Nodes, node: int, step: float, rng: np.random.Generator
) -> float:
    """Move one level, the side that gaps take, or the threshold. Returns the log ratio."""
    features, rules = problem.candidates
    feature = features[nodes.feature[node]]
    if feature.unordered:
        level = feature.first + random_below(rng, feature.stop - feature.first)
        _move_level(problem, nodes, node, level)
        return 0.0
    rule = rules[nodes.rule[node]]
    if rules[feature.first].twin >= 0 and rng.random() < _FLIP_CHANCE:
        if rule.twin >= 0:
            nodes.rule[node] = rule.twin
        return 0.0

    # The threshold is a point on the prior's cumulative scale, where the prior is flat. Given the
    # rule, it is uniform within the rule's stretch.
    least, greatest = rules[rule.first].lower, rules[rule.stop - 1].upper
    if step == AUTO_STEP:
        finest = min(1 / (rule.stop - rule.first), _WIDEST_AUTO_STEP)
        step = finest * (_WIDEST_AUTO_STEP / finest) ** rng.random()
    sd = step * (greatest - least)
    old = rule.lower + rng.random() * (rule.upper - rule.lower)
    new = -1.0
    while not least <= new < greatest:
        new = old + sd * rng.standard_normal()
    nodes.rule[node] = _rule_at(rules, rule.first, rule.stop, new)
    return math.log(_mass_inside(old, sd, least, greatest) / _mass_inside(new, sd, least, greatest))


@inlined
def _mass_inside(mean: float, sd: float, least: float, greatest: float) -> float:
    scale = sd * math.sqrt(2.0)
    return math.erf((greatest - mean) / scale) - math.erf((least - mean) / scale)


@inlined
def _rule_at(rules: np.ndarray, first: int, stop: int, point: float) -> int:
    found, width = np.int64(first), np.int64(stop - first)
    while width > 1:
        half = width >> 1
        found += half * (rules[found + half].lower <= point)
        width -= half
    return int(found)


@inlined
def _move_level(problem: Problem, nodes: Nodes, node: int, level: int) -> None:
    value = problem.candidates.rules[level].low
    nodes.levels[node, value >> 6] ^= np.uint64(1) << np.uint64(value & 63)
    target, rows = nodes.left_rows[node], problem.index.left_rows[level]
    for word in range(len(rows)):
        target[word] ^= rows[word]
