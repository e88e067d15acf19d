"""Runs BART chains from Python, in slices short enough for a progress bar and Ctrl-C."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gapwood.bart.chain import TRACED, TreeBuffer, advance
from gapwood.bart.plan import BARTPlan
from gapwood.bart.soft_splits import aligned_zeros, padded
from gapwood.bart.state import GIVEN, MAX_NODES, NODE, PROBIT, BARTData, Prior, initial_state
from gapwood.bart.sums import TreeSums, evaluate, rows_reaching
from gapwood.parallel import Progress, row_blocks
from gapwood.trees.flat import flatten

_SLICE_WORK = 5 * 10**7  # rows x trees
_SLICE_SWEEPS = 128
_EARLY_SHARE = 0.25
_KEPT_STEPS = 25
_KEPT_FITS = 5000  # rows x steps
_COUNTED_ROWS = 256
_LEAST_PRECISION = 1e-12
_PILOT_ROWS, _PILOT_SHARE = 100_000, 0.5  # the latter of burn-in


class Run(NamedTuple):
    sums: TreeSums
    trace: np.ndarray  # (sweeps, TRACED)
    noise: TreeSums | None  # of the log variance, at a few of the kept sweeps
    fits: np.ndarray  # (2, a few kept sweeps, rows): the sum, and the noise's scale


Runs = Sequence[Sequence[Run]]
"""For each sum of trees in a model, its chains."""


class Chain:
    """One sum of trees as it is sampled, and the draws that it has kept."""

    def __init__(
        self, data: BARTData, prior: Prior, n_trees: int, most_kept: int, rng: np.random.Generator
    ) -> None:
        """`most_kept` is for one call of `sweep`."""
        self.data, self.prior, self.n_trees, self.rng = data, prior, n_trees, rng
        self.state, self._scratch = initial_state(data, prior, n_trees)
        room = n_trees * most_kept
        self._buffer = TreeBuffer(
            nodes=np.empty(room * MAX_NODES, NODE),
            levels=np.empty((room * MAX_NODES, self.state.levels.shape[2]), np.uint64),
            n_nodes=np.empty(room, np.int64),
            bandwidth=np.empty(room, np.float32),
            lengths=np.zeros(2, np.int64),
        )
        self._pieces: list[list[np.ndarray]] = []

    def sweep(self, keep: np.ndarray) -> np.ndarray:
        """One sweep for each flag, which says whether to keep it. Returns their trace."""
        trace, buffer = np.empty((len(keep), len(TRACED))), self._buffer
        advance(self.data, self.prior, self.state, self._scratch, trace, keep, buffer, self.rng)
        if buffer.lengths[1]:
            kept = [own[: buffer.lengths[k // 2]].copy() for k, own in enumerate(buffer[:4])]
            self._pieces.append(kept)
            buffer.lengths[:] = 0
        return trace

    def start_sparsity(self) -> None:
        if self.prior.sparse and len(self.state.uses) > 1:
            self.state.hyper.concentration[0] = len(self.state.uses)

    def fit(self) -> np.ndarray:
        """The present sum at each row, without its offset."""
        state, rows = self.state, slice(len(self.data.y))
        return np.divide(state.response[rows] - state.residual[rows], state.root[rows], dtype=float)

    def aim(self, residual: np.ndarray, precision: np.ndarray, likelihood: int = GIVEN) -> None:
        """From now on the rows are normal, and lie `residual` above the present sum."""
        state, rows, fit = self.state, slice(len(self.data.y)), self.fit()
        # A row without precision still has to carry its fit.
        state.root[rows] = root = np.sqrt(np.maximum(precision, _LEAST_PRECISION))
        state.residual[rows] = residual * root * (precision > _LEAST_PRECISION)
        state.response[rows] = fit * root + state.residual[rows]
        state.is_stale[0], state.hyper.noise_variance[0] = True, 1
        if likelihood != self.data.likelihood:
            self.data = self.data._replace(likelihood=likelihood)

    def follow(self, pilot: "Chain") -> None:
        """Goes on from the one draw that a probit's chain on fewer rows has kept."""
        state, own, sums = self.state, pilot.state, pilot.draws()._replace(offset=0.0)
        for name in "nodes", "levels", "n_nodes", "bandwidth", "uses", "urn", "n_splits":
            getattr(state, name)[:] = getattr(own, name)
        self.state, state.residual[:] = state._replace(hyper=own.hyper), 0
        for rows in row_blocks(len(state.root)):
            fit = evaluate(sums, self.data.scale, self.data.positions[:, rows].copy())[0]
            state.response[rows] = fit * state.root[rows]

    def draws(self) -> TreeSums:
        data, rng = self.data, self.rng
        nodes, levels, n_nodes, bandwidth = map(np.concatenate, zip(*self._pieces, strict=True))
        starts = np.append(0, n_nodes.cumsum())
        trees = flatten(data.candidates, starts, nodes, levels, nodes["rows"], rng)
        sums = TreeSums(trees, nodes["value"].copy(), bandwidth, self.n_trees, data.offset)
        if data.likelihood != GIVEN:
            return sums
        # The kernel counted rows by their precision, which would send unknown cells astray.
        ends = np.cumsum(data.weights if len(data.weights) else np.ones(len(data.y)), dtype=float)
        places = (np.arange(_COUNTED_ROWS) + rng.random(_COUNTED_ROWS)) / _COUNTED_ROWS
        positions = aligned_zeros(len(data.positions), _COUNTED_ROWS)
        positions[:] = data.positions[:, np.searchsorted(ends, places * ends[-1])]
        n_rows = rows_reaching(sums, data.scale, positions)
        return sums._replace(trees=flatten(data.candidates, starts, nodes, levels, n_rows, rng))


class Augmentation(ABC):
    """Gibbs steps between sweeps, which make a likelihood look normal to the trees of a chain."""

    interval: int  # sweeps from one step to the next
    first = 0  # the sweeps before the first step
    noise_sd = 1.0  # for the trace
    scales: np.ndarray | float = 1.0  # of each row's noise

    @abstractmethod
    def step(self, n_done: int, keep: bool) -> None:
        """After `n_done` sweeps, draws all that is not the chain's trees, and aims it anew."""

    def noise(self) -> TreeSums | None:
        return None


Augment = Callable[[Chain, BARTPlan], Augmentation]


def early_sweeps(plan: BARTPlan) -> int:
    """Sparsity waits until the trees have seen every feature, or it would lock in the first few."""
    return round(_EARLY_SHARE * plan.n_burn)


def run_chain(
    data: BARTData,
    plan: BARTPlan,
    seed: np.random.SeedSequence,
    progress: Progress,
    augment: Augment | None = None,
) -> Run:
    length = int(np.clip(_SLICE_WORK // (len(data.y) * plan.n_trees), 1, _SLICE_SWEEPS))
    most_kept, rng = -(-length // plan.thin), np.random.default_rng(seed)
    chain = Chain(data, plan.prior, plan.n_trees, most_kept, rng)
    others = augment(chain, plan) if augment else None
    steps = range(plan.n_sweeps, others.first - 1, -others.interval) if others else range(0)
    keep = np.zeros(plan.n_sweeps, bool)
    keep[plan.kept_sweeps] = True
    # More rows support larger trees, which cost more for each row. Their first splits need few.
    has_pilot = data.likelihood == PROBIT and not others and len(data.y) > 2 * _PILOT_ROWS
    n_pilot = int(_PILOT_SHARE * plan.n_burn) * has_pilot
    early = max(early_sweeps(plan), n_pilot)
    edges = sorted({*range(n_pilot, plan.n_sweeps, length), *steps, early, plan.n_sweeps})
    kept_steps = _evenly(sorted(step for step in steps or edges if step > plan.n_burn), _KEPT_STEPS)
    fit_steps = _evenly(kept_steps, -(-_KEPT_FITS // len(data.y)))

    traces, fits = [], []
    if n_pilot:
        pilot = Chain(_some_rows(data, rng), plan.prior, plan.n_trees, 1, rng)
        for sweep in range(n_pilot):
            if sweep == early_sweeps(plan):
                pilot.start_sparsity()
            traces.append(pilot.sweep(np.array([sweep == n_pilot - 1])))
            progress.advance(1)
        chain.follow(pilot)
    for start, stop in itertools.pairwise(edges):
        if start == early_sweeps(plan):
            chain.start_sparsity()
        traces.append(chain.sweep(keep[start:stop]))
        if others and chain.data.likelihood == GIVEN:
            traces[-1][:, 0] = others.noise_sd
        if others and stop in steps:
            others.step(stop, keep=stop in kept_steps)
        if stop in fit_steps:
            scales = others.scales if others else 1
            fits.append(np.broadcast_arrays(chain.fit() + data.offset, scales))
        progress.advance(stop - start)
    by_row = np.array(fits, np.float32).swapaxes(0, 1)
    return Run(chain.draws(), np.concatenate(traces), others.noise() if others else None, by_row)


def _some_rows(data: BARTData, rng: np.random.Generator) -> BARTData:
    rows = np.sort(rng.choice(len(data.y), _PILOT_ROWS, replace=False))
    positions = aligned_zeros(len(data.positions), padded(len(rows)))
    positions[:, : len(rows)] = data.positions[:, rows]
    weights = data.weights[rows] if len(data.weights) else data.weights
    return data._replace(positions=positions, y=data.y[rows], weights=weights)


def _evenly(steps: list[int], most: int) -> list[int]:
    return steps[::-1][:: -(-len(steps) // most)]
