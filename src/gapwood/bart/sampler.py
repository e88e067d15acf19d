"""Runs BART chains from Python, in slices short enough for a progress bar and Ctrl-C."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gapwood.bart.chain import TRACED, Tape, advance
from gapwood.bart.positions import Scale, place
from gapwood.bart.state import MAX_NODES, NODE, BARTData, ChainTrees, Prior, plant
from gapwood.bart.sums import TreeSums
from gapwood.parallel import Progress
from gapwood.trees.candidates import Candidates
from gapwood.trees.flat import flatten

_SLICE_WORK = 5 * 10**7  # rows x trees
_SLICE_SWEEPS = 128
_DENSE_SHARE = 0.25
_NOISE_ROWS = 2000


@dataclass(frozen=True)
class BARTPlan:
    n_trees: int
    n_chains: int
    n_burn: int
    n_draws: int
    thin: int
    prior: Prior

    @property
    def n_sweeps(self) -> int:
        return self.n_burn + self.n_draws * self.thin


class Run(NamedTuple):
    sums: TreeSums
    trace: np.ndarray  # (sweeps, TRACED)
    residuals: np.ndarray  # of a few kept sweeps, each over its noise_sd


def bart_data(
    candidates: Candidates, scale: Scale, binned: np.ndarray, target: np.ndarray
) -> BARTData:
    """A probit if `target` is boolean, and otherwise a regression on standardised amounts."""
    positions = place(scale, binned)
    if target.dtype != bool:
        return BARTData(candidates, scale, positions, target.astype(np.float32), False, 0.0)
    offset = float(ndtri((target.sum() + 0.5) / (len(target) + 1)))
    signs = np.where(target, 1, -1).astype(np.float32)
    return BARTData(candidates, scale, positions, signs, True, offset)


def run_chain(
    problem: BARTData, plan: BARTPlan, seed: np.random.SeedSequence, progress: Progress
) -> Run:
    rng = np.random.default_rng(seed)
    ensemble, scratch = plant(problem, plan.prior, plan.n_trees)
    trace = np.zeros((plan.n_sweeps, len(TRACED)))
    keep = np.zeros(plan.n_sweeps, bool)
    keep[plan.n_burn + plan.thin - 1 :: plan.thin] = True
    # Sparsity waits until the trees have seen every feature, or it would lock in the first few.
    sparse_from = round(_DENSE_SHARE * plan.n_burn)
    length = int(np.clip(_SLICE_WORK // (len(problem.target) * plan.n_trees), 1, _SLICE_SWEEPS))
    edges = np.union1d(np.arange(0, plan.n_sweeps, length), [sparse_from, plan.n_sweeps])

    tape, pieces, residuals = blank_tape(ensemble, plan.n_trees * -(-length // plan.thin)), [], []
    for start, stop in itertools.pairwise(edges):
        if start == sparse_from and plan.prior.sparse and len(ensemble.uses) > 1:
            ensemble.hyper.concentration[0] = len(ensemble.uses)
        tape.lengths[:] = 0
        part = slice(start, stop)
        advance(problem, plan.prior, ensemble, scratch, trace[part], keep[part], tape, rng)
        pieces.append([array[: tape.lengths[k // 2]].copy() for k, array in enumerate(tape[:4])])
        if stop > plan.n_burn:
            rows = rng.integers(len(problem.target), size=min(len(problem.target), _NOISE_ROWS))
            residuals.append(ensemble.residual[rows] / trace[stop - 1, 0])
        progress.advance(stop - start)

    nodes, levels, n_nodes, fade = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    starts = np.append(0, n_nodes.cumsum())
    trees = flatten(problem.candidates, starts, nodes, levels, nodes["rows"], rng)
    sums = TreeSums(trees, nodes["value"].copy(), fade, plan.n_trees, problem.offset)
    return Run(sums, trace, np.concatenate(residuals))


def blank_tape(ensemble: ChainTrees, n_trees: int) -> Tape:
    return Tape(
        nodes=np.empty(n_trees * MAX_NODES, NODE),
        levels=np.empty((n_trees * MAX_NODES, ensemble.levels.shape[2]), np.uint64),
        n_nodes=np.empty(n_trees, np.int64),
        fade=np.empty(n_trees, np.float32),
        lengths=np.zeros(2, np.int64),
    )
