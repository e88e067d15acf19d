"""A search over orders of the nodes (Teyssier and Koller 2005).

Given an order, each node simply takes its best parents among the nodes before it. Unlike adding
one edge at a time, this finds parents that matter only together.
"""

from typing import NamedTuple

import numpy as np

from gapwood.bayesnet.families import Scores
from gapwood.compiled import inlined, kernel

_RESTARTS_A_NODE = 30
_SWAPS = 3
_ROUNDING = 1e-6


class Choices(NamedTuple):
    """Each node's sets of parents, best first and ending with the empty one."""

    starts: np.ndarray  # (nodes,)
    sets: np.ndarray  # bit u for parent u
    scores: np.ndarray


def best_parents(scores: Scores) -> tuple[tuple[int, ...], ...]:
    ranked = [_undominated(own) for own in scores]
    listed = [parents for own in ranked for parents in own]
    choices = Choices(
        np.cumsum([0, *map(len, ranked[:-1])]),
        np.array([sum(1 << parent for parent in parents) for parents in listed]),
        np.array([score for own in ranked for score in own.values()]),
    )
    # A fixed stream: the same scores give the same graph.
    n_nodes = len(scores)
    swaps = np.random.default_rng(0).integers(n_nodes, size=(_RESTARTS_A_NODE * n_nodes, _SWAPS, 2))
    return tuple(listed[choice] for choice in _search(choices, swaps))


def _undominated(scores: dict[tuple[int, ...], float]) -> dict[tuple[int, ...], float]:
    """The sets that beat all their subsets, best first. `scores` lists smaller sets first."""
    best_within: dict[tuple[int, ...], float] = {}
    kept = {}
    for parents, score in scores.items():
        subsets = (parents[:i] + parents[i + 1 :] for i in range(len(parents)))
        rival = max((best_within[subset] for subset in subsets), default=-np.inf)
        best_within[parents] = max(score, rival)
        if score > rival + _ROUNDING:
            kept[parents] = score
    return dict(sorted(kept.items(), key=lambda item: -item[1]))


@kernel
def _search(choices: Choices, swaps: np.ndarray) -> np.ndarray:
    """Each node's choice. Each climb starts from a shaken copy of the best order so far."""
    n_nodes = len(choices.starts)
    best_order, best_total = np.arange(n_nodes), -np.inf
    best, chosen = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    for shake in swaps:
        order = best_order.copy()
        for i, j in shake:
            order[i], order[j] = order[j], order[i]
        moved = True
        while moved:
            moved = False
            for node in range(n_nodes):
                moved |= _move_to_best_place(choices, order, node)
        before, total = 0, 0.0
        for place in range(n_nodes):
            node = order[place]
            chosen[node] = _choose(choices, node, before)
            total += choices.scores[chosen[node]]
            before |= 1 << node
        if total > best_total - _ROUNDING:  # an equal order is a fresh start for the next shake
            best_order = order
        if total > best_total + _ROUNDING:
            best, best_total = chosen.copy(), total
    return best


@inlined
def _move_to_best_place(choices: Choices, order: np.ndarray, node: int) -> bool:
    """Slides the node from the front to the back, then leaves it where the score was highest."""
    old_place = 0
    for place in range(len(order)):
        if order[place] == node:
            old_place = place
    for place in range(old_place, 0, -1):
        order[place] = order[place - 1]
    before, others = 0, 0.0
    best = at_old_place = choices.scores[_choose(choices, node, 0)]
    best_place = 0
    for place in range(1, len(order)):
        passed = order[place]
        others += choices.scores[_choose(choices, passed, before)]
        others -= choices.scores[_choose(choices, passed, before | 1 << node)]
        before |= 1 << passed
        total = others + choices.scores[_choose(choices, node, before)]
        if total > best:
            best, best_place = total, place
        if place == old_place:
            at_old_place = total
    new_place = best_place if best > at_old_place + _ROUNDING else old_place
    for place in range(new_place):
        order[place] = order[place + 1]
    order[new_place] = node
    return new_place != old_place


@inlined
def _choose(choices: Choices, node: int, before: int) -> int:
    choice = choices.starts[node]
    while choices.sets[choice] & ~before:
        choice += 1
    return choice
