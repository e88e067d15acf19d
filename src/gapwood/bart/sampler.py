"""Runs BART chains from Python, in slices short enough for a progress bar and Ctrl-C."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapwood.bart.chain import TRACED, TreeBuffer, advance
from gapwood.bart.plan import BARTPlan
from gapwood.bart.state import MAX_NODES, NODE, BARTData, ChainState, initial_state
from gapwood.bart.sums import TreeSums
from gapwood.parallel import Progress
from gapwood.trees.flat import flatten

_SLICE_WORK = 5 * 10**7  # rows x trees
_SLICE_SWEEPS = 128
_DENSE_SHARE = 0.25
_NOISE_ROWS = 2000


class Run(NamedTuple):
    sums: TreeSums
    trace: np.ndarray  # (sweeps, TRACED)
    residuals: np.ndarray  # of a few kept sweeps, each over its noise_sd


Runs = Sequence[Sequence[Run]]
"""For each sum of trees in a model, its chains."""


def run_chain(
    data: BARTData, plan: BARTPlan, seed: np.random.SeedSequence, progress: Progress
) -> Run:
    rng = np.random.default_rng(seed)
    state, scratch = initial_state(data, plan.prior, plan.n_trees)
    trace = np.zeros((plan.n_sweeps, len(TRACED)))
    keep = np.zeros(plan.n_sweeps, bool)
    keep[plan.kept_sweeps] = True
    # Sparsity waits until the trees have seen every feature, or it would lock in the first few.
    sparse_from = round(_DENSE_SHARE * plan.n_burn)
    length = int(np.clip(_SLICE_WORK // (len(data.y) * plan.n_trees), 1, _SLICE_SWEEPS))
    edges = np.union1d(np.arange(0, plan.n_sweeps, length), [sparse_from, plan.n_sweeps])

    buffer, pieces, residuals = empty_buffer(state, plan.n_trees * -(-length // plan.thin)), [], []
    for start, stop in itertools.pairwise(edges):
        if start == sparse_from and plan.prior.sparse and len(state.uses) > 1:
            state.hyper.concentration[0] = len(state.uses)
        buffer.lengths[:] = 0
        part = slice(start, stop)
        advance(data, plan.prior, state, scratch, trace[part], keep[part], buffer, rng)
        pieces.append([own[: buffer.lengths[k // 2]].copy() for k, own in enumerate(buffer[:4])])
        if stop > plan.n_burn:
            shares = data.weights / data.weights.sum(dtype=float) if len(data.weights) else None
            rows = rng.choice(len(data.y), min(len(data.y), _NOISE_ROWS), p=shares)
            residuals.append(state.residual[rows] / state.root[rows] / trace[stop - 1, 0])
        progress.advance(stop - start)

    nodes, levels, n_nodes, bandwidth = map(np.concatenate, zip(*pieces, strict=True))
    starts = np.append(0, n_nodes.cumsum())
    trees = flatten(data.candidates, starts, nodes, levels, nodes["rows"], rng)
    sums = TreeSums(trees, nodes["value"].copy(), bandwidth, plan.n_trees, data.offset)
    return Run(sums, trace, np.concatenate(residuals))


def empty_buffer(state: ChainState, n_trees: int) -> TreeBuffer:
    return TreeBuffer(
        nodes=np.empty(n_trees * MAX_NODES, NODE),
        levels=np.empty((n_trees * MAX_NODES, state.levels.shape[2]), np.uint64),
        n_nodes=np.empty(n_trees, np.int64),
        bandwidth=np.empty(n_trees, np.float32),
        lengths=np.zeros(2, np.int64),
    )
