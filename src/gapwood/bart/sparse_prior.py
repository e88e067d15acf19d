"""The sparse Dirichlet prior on split features (Linero 2018), with its weights summed out.

A split then takes feature j in proportion to concentration / features + the other splits on j.
"""

import math

import numpy as np

from gapwood.bart.state import ChainState
from gapwood.compiled import inlined
from gapwood.trees.flat import LEAF
from gapwood.trees.rule_draws import random_below

_EXPLORE = 0.5
"""How often a proposal ignores what is in use. The prior alone would rarely try a new feature."""


@inlined
def propose_feature(state: ChainState, replaced: int, rng: np.random.Generator) -> int:
    """A feature for a new split, or for one that gives up the feature `replaced`."""
    uses = state.uses
    if rng.random() < _chance_to_explore(state, replaced):
        return random_below(rng, len(uses))
    while True:
        feature = state.urn[random_below(rng, state.n_splits[0])]
        if feature != replaced or rng.random() * uses[feature] >= 1:
            return feature


@inlined
def log_prior_over_proposal(state: ChainState, feature: int, replaced: int) -> float:
    concentration, n_features = state.hyper.concentration[0], len(state.uses)
    if math.isinf(concentration):
        return 0.0
    others = state.n_splits[0] - (replaced != LEAF)
    same = state.uses[feature] - (replaced == feature)
    explore = _chance_to_explore(state, replaced)
    prior = (concentration / n_features + same) / (concentration + others)
    return math.log(prior / (explore / n_features + (1 - explore) * same / max(others, 1)))


@inlined
def _chance_to_explore(state: ChainState, replaced: int) -> float:
    alone = state.n_splits[0] == (replaced != LEAF)
    return 1.0 if alone or math.isinf(state.hyper.concentration[0]) else _EXPLORE


@inlined
def exchange_feature(state: ChainState, removed: int, added: int) -> None:
    """Book an accepted move. Either feature may be LEAF, for none."""
    urn, n_splits = state.urn, state.n_splits
    if removed != LEAF:
        position = 0
        while urn[position] != removed:
            position += 1
        n_splits[0] -= 1
        urn[position] = urn[n_splits[0]]
        state.uses[removed] -= 1
    if added != LEAF:
        urn[n_splits[0]] = added
        n_splits[0] += 1
        state.uses[added] += 1


@inlined
def update_concentration(state: ChainState, rng: np.random.Generator) -> None:
    """One Metropolis step on its logarithm."""
    old = state.hyper.concentration[0]
    new = old * math.exp(0.7 * rng.standard_normal())
    if -rng.standard_exponential() < _log_density(state, new) - _log_density(state, old):
        state.hyper.concentration[0] = new


@inlined
def _log_density(state: ChainState, concentration: float) -> float:
    n_features = len(state.uses)
    each = concentration / n_features
    # concentration / (concentration + features) is Beta(1/2, 1), here on the log scale.
    density = 0.5 * math.log(each) - 1.5 * math.log1p(each)
    density += math.lgamma(concentration) - math.lgamma(concentration + state.n_splits[0])
    unused = math.lgamma(each)
    for uses in state.uses:
        if uses:
            density += math.lgamma(each + uses) - unused
    return density
