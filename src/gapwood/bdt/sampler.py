"""Runs chains from Python, in slices short enough for a progress bar and Ctrl-C."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gapwood.bdt.chain import TAPE_NODE, Tape, Trace, advance
from gapwood.bdt.moves import MOVES, Kernel
from gapwood.bdt.state import TreeData, plant
from gapwood.parallel import Progress
from gapwood.trees.bitsets import index_rows
from gapwood.trees.candidates import Candidates, log_rule_prior
from gapwood.trees.dirichlet import TreePosterior, evidence_tables
from gapwood.trees.flat import FlatTrees, flatten, join_trees

MAX_SPLITS = 2047
_SLICE_SECONDS = 0.05
_BURN_IN_ENTRIES = 2000
_TAPE_NODES = 2**15


@dataclass(frozen=True)
class TreePlan:
    """Every setting of the sampler, with nothing left on "auto" but gamma."""

    n_chains: int
    n_burn: int
    n_draws: int
    thin: int
    min_leaf: int
    alpha: np.ndarray
    chance: np.ndarray  # of each of MOVES
    step: float
    sweep: str
    temperatures: tuple[float, ...]

    @property
    def n_proposals(self) -> int:
        """Of one chain."""
        return self.n_burn + self.n_draws * self.thin


class Draws(NamedTuple):
    """What one chain kept."""

    trees: FlatTrees
    counts: np.ndarray  # (nodes, classes)
    log_posterior: np.ndarray  # (trees,), up to a constant
    trace: Trace


def tree_data(
    candidates: Candidates, binned: np.ndarray, labels: np.ndarray, plan: TreePlan
) -> TreeData:
    index = index_rows(candidates, binned, labels, len(plan.alpha))
    room = max(len(labels) // plan.min_leaf - 1, 0) if len(candidates.features) else 0
    evidence = evidence_tables(plan.alpha, index.class_counts)
    return TreeData(candidates, index, evidence, plan.min_leaf, min(room, MAX_SPLITS))


def log_size_prior(gamma: float, max_splits: int) -> np.ndarray:
    """Equation (2): exp(-gamma * splits), shared among the Catalan number of shapes."""
    splits = np.arange(max_splits + 1)
    return -gamma * splits - gammaln(2 * splits + 1) + gammaln(splits + 2) + gammaln(splits + 1)


def gather(chains: Sequence[Draws], alpha: np.ndarray, seed: int) -> TreePosterior:
    is_new = np.array([chain.trace.is_new[:-1] for chain in chains])
    return TreePosterior(
        trees=join_trees([chain.trees for chain in chains]),
        counts=np.concatenate([chain.counts for chain in chains]),
        alpha=alpha,
        tree_of_draw=is_new.cumsum().reshape(is_new.shape) - 1,
        seed=seed,
    )


class Chain:
    """One Markov chain, which starts from a single leaf."""

    def __init__(
        self, problem: TreeData, plan: TreePlan, seed: np.random.SeedSequence, progress: Progress
    ) -> None:
        self._problem, self._plan, self._progress = problem, plan, progress
        self._rng = np.random.default_rng(seed)
        self._coldness = 1 / np.array(plan.temperatures, float)
        self._nodes = plant(problem, plan.alpha, len(plan.temperatures))
        self._slice = max(10**6 // len(problem.row_index.all_rows), 1)

    def reseed(self, seed: np.random.SeedSequence) -> None:
        self._rng = np.random.default_rng(seed)

    def burn(self, gamma: float, n_proposals: int) -> Trace:
        kernel = self._kernel(gamma, collapse=self._plan.sweep != "never")
        entries = max(_BURN_IN_ENTRIES // self._plan.n_chains, 50)
        stride = max(n_proposals // entries, 1)
        return self._run(kernel, n_proposals, stride, tape_nodes=0)[0]

    def draw(self, gamma: float, n_draws: int, thin: int) -> Draws:
        kernel = self._kernel(gamma, collapse=self._plan.sweep == "always")
        trace, tape = self._run(kernel, n_draws * thin, thin, _TAPE_NODES)
        n_splits = trace.n_splits[trace.is_new[:-1]]
        starts = np.append(0, np.cumsum(2 * n_splits + 1))
        candidates = self._problem.candidates

        log_prior = log_rule_prior(candidates, tape.nodes["feature"], tape.nodes["rule"])
        log_posterior = np.add.reduceat(log_prior, starts[:-1]) + kernel.log_size_prior[n_splits]
        log_posterior += trace.log_likelihood[trace.is_new[:-1]]
        n_rows = np.einsum("nc->n", tape.counts)
        trees = flatten(candidates, starts, tape.nodes, tape.levels, n_rows, self._rng)
        return Draws(trees, tape.counts, log_posterior, trace)

    def _kernel(self, gamma: float, collapse: bool) -> Kernel:
        size_prior = log_size_prior(gamma, self._problem.max_splits)
        return Kernel(self._plan.chance, size_prior, self._plan.step, collapse)

    def _run(
        self, kernel: Kernel, n_proposals: int, stride: int, tape_nodes: int
    ) -> tuple[Trace, Tape]:
        n_entries = n_proposals // stride
        tally = np.zeros((len(MOVES) + 1, 2), np.int64)
        is_new = np.arange(n_entries + 1) == 0
        trace = Trace(stride, np.zeros(n_entries), np.zeros(n_entries, np.int64), is_new, tally)
        tape = Tape(
            np.empty(tape_nodes, TAPE_NODE),
            np.empty((tape_nodes, self._nodes.levels.shape[1]), np.uint64),
            np.empty((tape_nodes, len(self._plan.alpha)), np.int32),
            np.zeros(1, np.int64),
        )
        # As plain integers, records are copied in one piece instead of field by field.
        parts = [
            tape.nodes.view(np.int32).reshape(-1, TAPE_NODE.itemsize // 4),
            tape.levels,
            tape.counts,
        ]
        done, pieces = 0, [[array[:0] for array in parts]]
        while done < n_proposals:
            began, stop = time.perf_counter(), min(done + self._slice, n_proposals)
            reached = advance(
                self._problem,
                kernel,
                self._coldness,
                self._nodes,
                trace,
                tape,
                self._rng,
                done,
                stop,
            )
            # Slicing changes no random number, so the clock cannot reach the result.
            rate = (reached - done) / max(time.perf_counter() - began, 1e-6)
            self._slice = max(min(int(rate * _SLICE_SECONDS), 4 * self._slice), 1)
            pieces.append([array[: tape.length[0]].copy() for array in parts])
            tape.length[0] = 0
            self._progress.advance(reached - done)
            done = reached
        nodes, levels, counts = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
        return trace, Tape(nodes.view(TAPE_NODE)[:, 0], levels, counts, np.array([len(nodes)]))
