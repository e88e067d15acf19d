"""Thresholds proposed from the range of a node's own rows: the paper's equation (13).

The prior stays that of the whole column, so each ratio carries the range's share of it. Thresholds
are points on the prior's cumulative scale, where it is flat.
"""

import math
from typing import NamedTuple

import numpy as np

from gapwood.bdt.state import Nodes, TreeData, rows_sent_left
from gapwood.compiled import inlined, wide

_REACH = 8.0  # standard deviations, beyond which a Gaussian has no mass that a float can hold


class NodeRange(NamedTuple):
    first: int  # the rules that leave some of the node's rows on either side
    stop: int
    least: float
    greatest: float
    whole: float  # the length of the column's range


@inlined
def log_range_share(data: TreeData, nodes: Nodes, place: int, node: int) -> float:
    """The log of prior over proposal density, for the rule of `node` on the rows at `place`."""
    if nodes.rule[node] < 0:  # a set of levels has no range, and comes from the prior
        return 0.0
    span = _node_range(data, nodes, place, node)
    return math.log((span.greatest - span.least) / span.whole)


@inlined
def draw_in_range(
    data: TreeData, nodes: Nodes, place: int, node: int, rng: np.random.Generator
) -> float:
    """Draw the threshold again, uniformly. Returns `log_range_share`, or -inf without a range."""
    if nodes.rule[node] < 0:
        return 0.0
    span = _node_range(data, nodes, place, node)
    if span.first >= span.stop:
        return -math.inf
    width = span.greatest - span.least
    nodes.rule[node] = _rule_in(data, span, span.least + rng.random() * width)
    return math.log(width / span.whole)


@inlined
def nudge_in_range(
    data: TreeData, nodes: Nodes, place: int, node: int, step: float, rng: np.random.Generator
) -> float:
    """Move the threshold by a Gaussian truncated to the range. Returns equation (12)'s ratio."""
    span, rule = _node_range(data, nodes, place, node), data.candidates.rules[nodes.rule[node]]
    sd, old = step * span.whole, rule.lower + rng.random() * (rule.upper - rule.lower)
    # Uniform points are thinned, as a Gaussian's own would hardly ever land in a narrow range.
    low, high = max(span.least, old - _REACH * sd), min(span.greatest, old + _REACH * sd)
    new = low + rng.random() * (high - low)
    while rng.standard_exponential() < ((new - old) / sd) ** 2 / 2:
        new = low + rng.random() * (high - low)
    nodes.rule[node] = _rule_in(data, span, new)
    return math.log(_mass_in(span, old, sd) / _mass_in(span, new, sd))


@inlined
def _node_range(data: TreeData, nodes: Nodes, place: int, node: int) -> NodeRange:
    rules, left_rows = data.candidates.rules, data.row_index.left_rows
    start, end = wide(rules[nodes.rule[node]].first), wide(rules[nodes.rule[node]].stop)
    parent_rows, gate = nodes.rows[place >> 1], rows_sent_left(data, nodes, place >> 1)
    first, stop = end, start
    for word in range(len(gate)):
        rows = parent_rows[word] & (~gate[word] if place & 1 else gate[word])
        while first > start and rows & left_rows[first - 1, word]:
            first -= 1
        while stop < end and rows & ~left_rows[stop, word]:
            stop += 1
    least, greatest = rules[min(first, end - 1)].lower, rules[max(stop - 1, start)].upper
    return NodeRange(first, stop, least, greatest, rules[end - 1].upper - rules[start].lower)


@inlined
def _rule_in(data: TreeData, span: NodeRange, point: float) -> int:
    rule = span.first
    while rule + 1 < span.stop and data.candidates.rules[rule].upper <= point:
        rule += 1
    return rule


@inlined
def _mass_in(span: NodeRange, mean: float, sd: float) -> float:
    scale = 1 / (sd * math.sqrt(2.0))
    return math.erf((span.greatest - mean) * scale) + math.erf((mean - span.least) * scale)
