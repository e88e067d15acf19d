"""Updating one tree given the others: its shape with the leaves summed out, then its leaves."""

import math

import numpy as np

from gapwood.bart.gates import add_scaled
from gapwood.bart.moves import IMPOSSIBLE, propose
from gapwood.bart.selection import exchange_feature
from gapwood.bart.state import BLOCK_ROWS, BARTData, ChainTrees, Prior, Scratch, copy_tree
from gapwood.bart.weighing import share_lines, weigh
from gapwood.compiled import inlined, reordered, wide
from gapwood.trees.flat import LEAF

_NEW = -1


@inlined
def update_tree(
    problem: BARTData,
    prior: Prior,
    ensemble: ChainTrees,
    scratch: Scratch,
    tree: int,
    rng: np.random.Generator,
) -> bool:
    """Returns whether the proposed shape was accepted."""
    spare = len(ensemble.n_nodes) - 1
    if ensemble.n_nodes[tree] == 1:  # a single leaf ignores its fade, which so follows the prior
        ensemble.fade[tree] = prior.mean_fade * rng.standard_exponential()
    copy_tree(ensemble, tree, spare)
    log_ratio, removed, added = propose(problem, prior, ensemble, spare, rng)
    n_rivals = 2 if log_ratio > IMPOSSIBLE else 1
    _project(problem, ensemble, scratch, tree, n_rivals)
    for rival in range(n_rivals):
        evidence = _solve(ensemble, scratch, spare if rival else tree, rival)
        log_ratio += evidence if rival else -evidence
    winner = int(n_rivals == 2 and -rng.standard_exponential() < log_ratio)
    if winner:
        copy_tree(ensemble, spare, tree)
        exchange_feature(ensemble, removed, added)
        for i in range(_n_leaves(ensemble, tree)):
            for j in range(i + 1):
                ensemble.overlap[tree, i, j] = ensemble.overlap[spare, i, j]
    _draw_leaves(ensemble, scratch, tree, winner, rng)

    for block, slot in enumerate(scratch.slots):
        if not slot:  # another block has overwritten its weights
            weigh(problem, ensemble, scratch, tree, wide(0), block)
        _add_tree(
            ensemble, scratch, tree, winner, scratch.lines[winner if slot else 0], block, -1.0
        )
    return bool(winner)


@inlined
def _n_leaves(ensemble: ChainTrees, tree: int) -> int:
    return ensemble.n_nodes[tree] // 2 + 1


@inlined
def _project(
    problem: BARTData, ensemble: ChainTrees, scratch: Scratch, tree: int, n_rivals: int
) -> None:
    """Take the tree out of the fit, and sum what the evidence of it and of its rival needs."""
    spare, lines, twins = len(ensemble.n_nodes) - 1, scratch.lines, scratch.twins
    for rival in range(n_rivals):
        which, leaf = spare if rival else tree, 0
        for node in range(ensemble.n_nodes[which]):
            if ensemble.nodes[which, node].feature == LEAF:
                scratch.leaves[rival, leaf], scratch.projection[rival, leaf] = node, 0
                leaf += 1
    n_own = _n_leaves(ensemble, tree)
    n_proposed = _n_leaves(ensemble, spare) * (n_rivals - 1)
    if n_proposed:
        share_lines(ensemble, scratch, tree)
    for i in range(n_proposed):
        twins[i] = _NEW
        for own in range(n_own):
            if scratch.leaves[0, own] == lines[1, scratch.leaves[1, i]]:
                twins[i] = own
        for j in range(i + 1):
            known = ensemble.overlap[tree, max(twins[i], twins[j]), min(twins[i], twins[j])]
            ensemble.overlap[spare, i, j] = 0 if min(twins[i], twins[j]) == _NEW else known

    for block, slot in enumerate(scratch.slots):
        weights, residual = (
            scratch.weights[slot],
            ensemble.residual[block * BLOCK_ROWS :][:BLOCK_ROWS],
        )
        for rival in range(n_rivals):
            weigh(problem, ensemble, scratch, spare if rival else tree, rival, block)
        _add_tree(ensemble, scratch, tree, wide(0), lines[0], block, 1.0)
        for i in range(n_own):
            scratch.projection[0, i] += _dot(residual, weights[scratch.leaves[0, i]])
        for i in range(n_proposed):
            mine = weights[lines[1, scratch.leaves[1, i]], : len(residual)]
            if twins[i] == _NEW:
                scratch.projection[1, i] += _dot(mine, residual)
            for j in range(i + 1):
                if min(twins[i], twins[j]) == _NEW:
                    other = weights[lines[1, scratch.leaves[1, j]]]
                    ensemble.overlap[spare, i, j] += _dot(mine, other)
    for i in range(n_proposed):
        if twins[i] != _NEW:
            scratch.projection[1, i] = scratch.projection[0, twins[i]]


@inlined
def _add_tree(
    ensemble: ChainTrees,
    scratch: Scratch,
    tree: int,
    rival: int,
    lines: np.ndarray,
    block: int,
    sign: float,
) -> None:
    residual = ensemble.residual[block * BLOCK_ROWS :][:BLOCK_ROWS]
    for node in scratch.leaves[rival, : _n_leaves(ensemble, tree)]:
        value = np.float32(sign * ensemble.nodes[tree, node].value)
        add_scaled(residual, value, scratch.weights[scratch.slots[block], lines[node]])


@reordered
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@inlined
def _solve(ensemble: ChainTrees, scratch: Scratch, tree: int, rival: int) -> float:
    """Cholesky-factor the leaves' precision, whiten the projection, and return the log evidence."""
    noise, leaf_variance = ensemble.hyper.noise_variance[0], ensemble.hyper.leaf_variance[0]
    factor, whitened = scratch.factor[rival], scratch.projection[rival]
    squares, determinant = 0.0, 1.0
    for i in range(_n_leaves(ensemble, tree)):
        value = whitened[i] / noise
        for j in range(i + 1):
            entry = ensemble.overlap[tree, i, j] / noise
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry / factor[j, j]
                value -= factor[i, j] * whitened[j]
            else:  # rounding must not take the data's part below zero
                factor[i, i] = math.sqrt(max(entry, 0.0) + 1 / leaf_variance)
        whitened[i] = value / factor[i, i]
        squares += whitened[i] ** 2
        determinant *= factor[i, i] ** 2 * leaf_variance
    return (squares - math.log(determinant)) / 2


@inlined
def _draw_leaves(
    ensemble: ChainTrees, scratch: Scratch, tree: int, rival: int, rng: np.random.Generator
) -> None:
    factor, values, n_leaves = (
        scratch.factor[rival],
        scratch.projection[rival],
        _n_leaves(ensemble, tree),
    )
    for i in range(n_leaves - 1, -1, -1):
        value = values[i] + rng.standard_normal()
        for k in range(i + 1, n_leaves):
            value -= factor[k, i] * values[k]
        values[i] = value / factor[i, i]
        ensemble.nodes[tree, scratch.leaves[rival, i]].value = values[i]
