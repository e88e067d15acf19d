"""Random split rules for samplers: from the prior, or close to a given rule."""

import math

import numpy as np

from gapwood.compiled import inlined, wide

AUTO_STEP = 0.0
_WIDEST_AUTO_STEP = 0.3
_FLIP_CHANCE = 0.2


@inlined
def random_below(rng: np.random.Generator, stop: int) -> int:
    return int(rng.random() * stop)


@inlined
def draw_threshold(rules: np.ndarray, feature: np.void, rng: np.random.Generator) -> int:
    return _rule_at(rules, feature["first"], feature["stop"], rng.random())


@inlined
def draw_levels(
    rules: np.ndarray, feature: np.void, levels: np.ndarray, rng: np.random.Generator
) -> None:
    """Fill `levels` with a uniform choice of some, but not all, of the feature's bins."""
    n_chosen = 0
    while n_chosen == 0 or n_chosen == feature["stop"] - feature["first"]:
        n_chosen = 0
        for word in range(len(levels)):
            levels[word] = 0
        for level in range(feature["first"], feature["stop"]):
            if rng.random() < 0.5:
                flip_bin(levels, rules[level].low)
                n_chosen += 1


@inlined
def random_level(feature: np.void, rng: np.random.Generator) -> int:
    return feature["first"] + random_below(rng, feature["stop"] - feature["first"])


@inlined
def flip_bin(levels: np.ndarray, value: int) -> None:
    levels[value >> 6] ^= np.uint64(1) << np.uint64(value & 63)


@inlined
def nudge_threshold(
    rules: np.ndarray, feature: np.void, current: int, step: float, rng: np.random.Generator
) -> tuple[int, float]:
    """Move the threshold, or the side that gaps take. Returns the rule and the log ratio."""
    rule = rules[current]
    if rules[feature["first"]].twin >= 0 and rng.random() < _FLIP_CHANCE:
        return (rule.twin if rule.twin >= 0 else current), 0.0

    # The threshold is a point on the prior's cumulative scale, where the prior is flat. Given the
    # rule, it is uniform within the rule's stretch.
    least, greatest = rules[rule.first].lower, rules[rule.stop - 1].upper
    if step == AUTO_STEP:
        finest = min(1 / (rule.stop - rule.first), _WIDEST_AUTO_STEP)
        step = finest + (_WIDEST_AUTO_STEP - finest) * rng.random() ** 4  # mostly small
    sd = step * (greatest - least)
    old = rule.lower + rng.random() * (rule.upper - rule.lower)
    new = -1.0
    while not least <= new < greatest:
        new = old + sd * rng.standard_normal()
    ratio = _mass_inside(old, sd, least, greatest) / _mass_inside(new, sd, least, greatest)
    return _rule_at(rules, rule.first, rule.stop, new), math.log(ratio)


@inlined
def _mass_inside(mean: float, sd: float, least: float, greatest: float) -> float:
    scale = 1 / (sd * math.sqrt(2.0))
    return _erf((greatest - mean) * scale) + _erf((mean - least) * scale)


@inlined
def _erf(x: float) -> float:
    """For x >= 0, within 3e-7 (Abramowitz and Stegun 7.1.28), at a fifth of the library's cost."""
    tail = 0.0092705272 + x * (0.0001520143 + x * (0.0002765672 + x * 0.0000430638))
    base = 1 + x * (0.0705230784 + x * (0.0422820123 + x * tail))
    for _ in range(4):
        base *= base
    return 1 - 1 / base


@inlined
def _rule_at(rules: np.ndarray, first: int, stop: int, point: float) -> int:
    found, width = wide(first), wide(stop - first)
    while width > 1:
        half = width >> 1
        found += half * (rules[found + half].lower <= point)
        width -= half
    return found
