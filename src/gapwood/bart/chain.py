"""The compiled loop of one chain: sweeps over the trees, the latent values and the variances."""

import math
from typing import NamedTuple

import numpy as np

from gapwood.bart.backfit import update_tree
from gapwood.bart.sparse_prior import update_concentration
from gapwood.bart.state import NORMAL, PROBIT, BARTData, ChainState, Prior, Scratch
from gapwood.compiled import inlined, lean_kernel
from gapwood.trees.flat import LEAF

TRACED = ("noise_sd", "leaf_sd", "concentration", "n_splits", "acceptance")
LEAST_NOISE = 1e-3**2  # single precision cannot resolve a closer fit


class TreeBuffer(NamedTuple):
    """The trees of the kept sweeps, end to end."""

    nodes: np.ndarray
    levels: np.ndarray
    n_nodes: np.ndarray  # (trees,)
    bandwidth: np.ndarray  # (trees,)
    lengths: np.ndarray  # (2,): nodes and trees so far


@lean_kernel
def advance(
    data: BARTData,
    prior: Prior,
    state: ChainState,
    scratch: Scratch,
    trace: np.ndarray,
    keep: np.ndarray,
    buffer: TreeBuffer,
    rng: np.random.Generator,
) -> None:
    """One sweep for each row of `trace`. Those marked in `keep` go into the buffer."""
    n_trees, hyper = len(state.n_nodes) - 1, state.hyper
    for sweep in range(len(trace)):
        if data.likelihood == PROBIT:
            _draw_latent(data, state, rng)
        accepted = 0
        for tree in range(n_trees):
            accepted += update_tree(data, prior, state, scratch, tree, rng)
        state.is_stale[0] = False
        if data.likelihood == NORMAL:
            _draw_noise(data, state, rng)
        if prior.adapts_leaves:
            _update_leaf_variance(prior, state, rng)
        if not math.isinf(hyper.concentration[0]):
            update_concentration(state, rng)
        trace[sweep, 0] = math.sqrt(hyper.noise_variance[0])
        trace[sweep, 1] = math.sqrt(hyper.leaf_variance[0])
        trace[sweep, 2], trace[sweep, 3] = hyper.concentration[0], state.n_splits[0]
        trace[sweep, 4] = accepted / n_trees
        if keep[sweep]:
            for tree in range(n_trees):
                _record(state, tree, buffer)


@inlined
def _draw_noise(data: BARTData, state: ChainState, rng: np.random.Generator) -> None:
    squares, n_rows, variance = 0.0, 0.0, state.hyper.noise_variance
    for row in range(len(data.y)):
        squares += state.residual[row] ** 2
        n_rows += state.root[row] ** 2
    variance[0] = max(_draw_variance(variance[0], 1.0, n_rows, squares, rng), LEAST_NOISE)


@inlined
def _draw_latent(data: BARTData, state: ChainState, rng: np.random.Generator) -> None:
    """Albert and Chib's normal values, whose signs are the labels.

    A row of weight w stands for w rows, so its value has the mean and variance of their average.
    """
    is_weighted = len(data.weights) > 0
    for row in range(len(data.y)):
        sign, fit = data.y[row], state.response[row] - state.residual[row]
        root = state.root[row]
        least = -sign * ((fit / root if is_weighted else fit) + data.offset)
        value = _normal_above(least, rng)
        if is_weighted:
            value += (root - 1) * _mean_above(least)
        state.residual[row] = sign * value
        state.response[row] = fit + state.residual[row]


@inlined
def _mean_above(least: float) -> float:
    if least > 30:  # both terms below would vanish
        return least + 1 / least
    return math.sqrt(2 / math.pi) * math.exp(-least * least / 2) / math.erfc(least / math.sqrt(2))


@inlined
def _normal_above(least: float, rng: np.random.Generator) -> float:
    while least < 0.5:
        value = rng.standard_normal()
        value = abs(value) if least > 0 else value
        if value > least:
            return value
    rate = (least + math.sqrt(least * least + 4)) / 2  # Robert's exponential envelope
    while True:
        value = least + rng.standard_exponential() / rate
        if (value - rate) ** 2 <= 2 * rng.standard_exponential():
            return value


@inlined
def _draw_variance(
    old: float, scale: float, n_values: float, squares: float, rng: np.random.Generator
) -> float:
    """Under a half-Cauchy prior on the standard deviation, as a mixture of inverse gammas."""
    mixing = rng.standard_exponential() / (1 / old + 1 / scale**2)
    return (mixing + squares / 2) / rng.standard_gamma((n_values + 1) / 2)


@inlined
def _update_leaf_variance(prior: Prior, state: ChainState, rng: np.random.Generator) -> None:
    n_leaves, squares = 0.0, 0.0
    for tree in range(len(state.n_nodes) - 1):
        for node in state.nodes[tree, : state.n_nodes[tree]]:
            if node.feature == LEAF:
                n_leaves, squares = n_leaves + 1, squares + node.value**2
    variance = state.hyper.leaf_variance
    drawn = _draw_variance(variance[0], prior.leaf_scale, n_leaves, squares, rng)
    variance[0] = min(drawn, state.hyper.most_leaf_variance[0])


@inlined
def _record(state: ChainState, tree: int, buffer: TreeBuffer) -> None:
    nodes, n_nodes, overlap = state.nodes[tree], state.n_nodes[tree], state.overlap[tree]
    leaf = n_leaves = n_nodes // 2 + 1
    for node in range(n_nodes - 1, -1, -1):
        if nodes[node].feature == LEAF:  # a row's weights sum to 1, so its overlaps sum to its own
            leaf -= 1
            nodes[node].rows = 0
            for other in range(n_leaves):
                nodes[node].rows += overlap[max(leaf, other), min(leaf, other)]
        else:
            nodes[node].rows = nodes[nodes[node].left].rows + nodes[nodes[node].left + 1].rows
        buffer.nodes[buffer.lengths[0] + node] = nodes[node]
        for word in range(buffer.levels.shape[1]):
            buffer.levels[buffer.lengths[0] + node, word] = state.levels[tree, node, word]
    buffer.n_nodes[buffer.lengths[1]], buffer.bandwidth[buffer.lengths[1]] = (
        n_nodes,
        state.bandwidth[tree],
    )
    buffer.lengths[0] += n_nodes
    buffer.lengths[1] += 1
