"""Updating one tree given the others: its shape with the leaves summed out, then its leaves."""

import math

import numpy as np

from gapwood.bart.gates import SHARPEST, add_scaled, split_at, split_by_levels
from gapwood.bart.moves import IMPOSSIBLE, propose
from gapwood.bart.selection import exchange_feature
from gapwood.bart.state import BLOCK_ROWS, Ensemble, Prior, Problem, Scratch, copy_tree
from gapwood.compiled import inlined, reordered
from gapwood.table.binning import MISSING
from gapwood.trees.flat import LEAF


@inlined
def update_tree(
    problem: Problem,
    prior: Prior,
    ensemble: Ensemble,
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

    # Backwards, because the last block's weights are still at hand.
    last = (len(problem.present) - 1) // BLOCK_ROWS * BLOCK_ROWS
    for start in range(last, -1, -BLOCK_ROWS):
        if start != last:
            _weigh(problem, ensemble, tree, start, scratch.weights[winner])
        _add_tree(ensemble, scratch, tree, winner, start, -1)
    return bool(winner)


@inlined
def _n_leaves(ensemble: Ensemble, tree: int) -> int:
    return ensemble.n_nodes[tree] // 2 + 1


@inlined
def _project(
    problem: Problem, ensemble: Ensemble, scratch: Scratch, tree: int, n_rivals: int
) -> None:
    """Take the tree out of the fit, and sum what the evidence of it and of its rival needs."""
    spare = len(ensemble.n_nodes) - 1
    for rival in range(n_rivals):
        which, leaf = spare if rival else tree, 0
        for node in range(ensemble.n_nodes[which]):
            if ensemble.nodes[which, node].feature == LEAF:
                scratch.leaves[rival, leaf], scratch.projection[rival, leaf] = node, 0
                for other in range(leaf + 1):
                    ensemble.overlap[spare, leaf, other] = 0
                leaf += 1
    for start in range(0, len(problem.present), BLOCK_ROWS):
        residual = ensemble.residual[start : start + BLOCK_ROWS]
        for rival in range(n_rivals):
            which, weights, leaves = (
                spare if rival else tree,
                scratch.weights[rival],
                scratch.leaves[rival],
            )
            _weigh(problem, ensemble, which, start, weights)
            if not rival:
                _add_tree(ensemble, scratch, tree, 0, start, 1)
            for i in range(_n_leaves(ensemble, which)):
                mine = weights[leaves[i], : len(residual)]
                scratch.projection[rival, i] += _dot(mine, residual)
                for j in range(rival * (i + 1)):  # the present tree's overlap is known
                    ensemble.overlap[spare, i, j] += _dot(mine, weights[leaves[j]])


@inlined
def _weigh(
    problem: Problem, ensemble: Ensemble, tree: int, start: int, weights: np.ndarray
) -> None:
    """Fill `weights` with how much of each row of one block reaches each node."""
    features, rules = problem.candidates
    present = problem.present[start : start + BLOCK_ROWS]
    sharpness = np.float32(min(1 / ensemble.fade[tree], SHARPEST))
    if ensemble.n_nodes[tree] == 1:
        for row in range(len(present)):
            weights[0, row] = present[row]
    for node in range(ensemble.n_nodes[tree]):
        split = ensemble.nodes[tree, node]
        if split.feature == LEAF:
            continue
        column = features[split.feature].column
        cells = problem.positions[column, start : start + BLOCK_ROWS]
        weight = weights[node] if node else present
        left, right = weights[split.left], weights[split.left + 1]
        if split.rule < 0:
            split_by_levels(cells, ensemble.levels[tree, node], False, weight, left, right)
        else:
            rule = rules[split.rule]
            cut = problem.scale.of_cut[problem.scale.starts[column] + rule.high]
            split_at(cells, cut, sharpness, rule.low == MISSING, False, weight, left, right)


@inlined
def _add_tree(
    ensemble: Ensemble, scratch: Scratch, tree: int, rival: int, start: int, sign: int
) -> None:
    residual = ensemble.residual[start : start + BLOCK_ROWS]
    for node in scratch.leaves[rival, : _n_leaves(ensemble, tree)]:
        value = np.float32(sign * ensemble.nodes[tree, node].value)
        add_scaled(residual, value, scratch.weights[rival, node])


@reordered
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@inlined
def _solve(ensemble: Ensemble, scratch: Scratch, tree: int, rival: int) -> float:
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
    ensemble: Ensemble, scratch: Scratch, tree: int, rival: int, rng: np.random.Generator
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
