"""The compiled loop of one chain: sweeps over the trees, the latent values and the variances."""

import math
from typing import NamedTuple

import numpy as np

from gapwood.bart.backfit import update_tree
from gapwood.bart.selection import update_concentration
from gapwood.bart.state import BARTData, ChainTrees, Prior, Scratch
from gapwood.compiled import inlined, lean_kernel
from gapwood.trees.flat import LEAF

TRACED = ("noise_sd", "leaf_sd", "concentration", "n_splits", "acceptance")
_LEAST_NOISE = 1e-3**2  # single precision cannot resolve a closer fit


class Tape(NamedTuple):
    """The trees of the kept sweeps, end to end."""

    nodes: np.ndarray
    levels: np.ndarray
    n_nodes: np.ndarray  # (trees,)
    fade: np.ndarray  # (trees,)
    lengths: np.ndarray  # (2,): nodes and trees so far


@lean_kernel
def advance(
    problem: BARTData,
    prior: Prior,
    ensemble: ChainTrees,
    scratch: Scratch,
    trace: np.ndarray,
    keep: np.ndarray,
    tape: Tape,
    rng: np.random.Generator,
) -> None:
    """One sweep for each row of `trace`. Those marked in `keep` go on the tape."""
    n_trees, hyper = len(ensemble.n_nodes) - 1, ensemble.hyper
    for sweep in range(len(trace)):
        if problem.is_probit:
            _draw_latent(problem, ensemble, rng)
        accepted = 0
        for tree in range(n_trees):
            accepted += update_tree(problem, prior, ensemble, scratch, tree, rng)
        if not problem.is_probit:
            squares = 0.0
            for residual in ensemble.residual:
                squares += residual * residual
            noise = _draw_variance(hyper.noise_variance[0], 1.0, len(problem.target), squares, rng)
            hyper.noise_variance[0] = max(noise, _LEAST_NOISE)
        if prior.adapts_leaves:
            _update_leaf_variance(prior, ensemble, rng)
        if not math.isinf(hyper.concentration[0]):
            update_concentration(ensemble, rng)
        trace[sweep, 0] = math.sqrt(hyper.noise_variance[0])
        trace[sweep, 1] = math.sqrt(hyper.leaf_variance[0])
        trace[sweep, 2], trace[sweep, 3] = hyper.concentration[0], ensemble.n_splits[0]
        trace[sweep, 4] = accepted / n_trees
        if keep[sweep]:
            for tree in range(n_trees):
                _record(ensemble, tree, tape)


@inlined
def _draw_latent(problem: BARTData, ensemble: ChainTrees, rng: np.random.Generator) -> None:
    """Albert and Chib's normal values, whose signs are the labels."""
    for row in range(len(problem.target)):
        sign, fit = problem.target[row], ensemble.response[row] - ensemble.residual[row]
        ensemble.residual[row] = sign * _normal_above(-sign * (fit + problem.offset), rng)
        ensemble.response[row] = fit + ensemble.residual[row]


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
    old: float, scale: float, n_values: int, squares: float, rng: np.random.Generator
) -> float:
    """Under a half-Cauchy prior on the standard deviation, as a mixture of inverse gammas."""
    mixing = rng.standard_exponential() / (1 / old + 1 / scale**2)
    return (mixing + squares / 2) / rng.standard_gamma((n_values + 1) / 2)


@inlined
def _update_leaf_variance(prior: Prior, ensemble: ChainTrees, rng: np.random.Generator) -> None:
    n_leaves, squares = 0, 0.0
    for tree in range(len(ensemble.n_nodes) - 1):
        for node in ensemble.nodes[tree, : ensemble.n_nodes[tree]]:
            if node.feature == LEAF:
                n_leaves, squares = n_leaves + 1, squares + node.value**2
    variance = ensemble.hyper.leaf_variance
    variance[0] = _draw_variance(variance[0], prior.leaf_scale, n_leaves, squares, rng)


@inlined
def _record(ensemble: ChainTrees, tree: int, tape: Tape) -> None:
    nodes, n_nodes, overlap = ensemble.nodes[tree], ensemble.n_nodes[tree], ensemble.overlap[tree]
    leaf = n_leaves = n_nodes // 2 + 1
    for node in range(n_nodes - 1, -1, -1):
        if nodes[node].feature == LEAF:  # a row's weights sum to 1, so its overlaps sum to its own
            leaf -= 1
            nodes[node].rows = 0
            for other in range(n_leaves):
                nodes[node].rows += overlap[max(leaf, other), min(leaf, other)]
        else:
            nodes[node].rows = nodes[nodes[node].left].rows + nodes[nodes[node].left + 1].rows
        tape.nodes[tape.lengths[0] + node] = nodes[node]
        for word in range(tape.levels.shape[1]):
            tape.levels[tape.lengths[0] + node, word] = ensemble.levels[tree, node, word]
    tape.n_nodes[tape.lengths[1]], tape.fade[tape.lengths[1]] = n_nodes, ensemble.fade[tree]
    tape.lengths[0] += n_nodes
    tape.lengths[1] += 1
