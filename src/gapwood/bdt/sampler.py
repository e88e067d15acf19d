"""Runs chains from Python, in slices short enough for a progress bar and Ctrl-C."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gapwood.bdt.chain import BUFFER_NODE, Trace, TreeBuffer, advance
from gapwood.bdt.moves import MOVES, Kernel
from gapwood.bdt.plan import TreePlan
from gapwood.bdt.state import TreeData, initial_nodes
from gapwood.parallel import Progress, map_threads
from gapwood.trees.bitsets import index_rows
from gapwood.trees.candidates import Candidates, log_rule_prior
from gapwood.trees.dirichlet import TreePosterior, evidence_tables, log_evidence
from gapwood.trees.flat import FlatTrees, flatten, join_trees

MAX_SPLITS = 2047
_SLICE_SECONDS = 0.05
_BURN_IN_ENTRIES = 2000
_BUFFER_NODES = 2**15
SEARCH_SHARE = 0.4
_JUDGED_ENTRIES = 10
_HARMLESS_DEFICIT = 50.0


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


def join_draws(chains: Sequence[Draws], plan: TreePlan, seed: int) -> TreePosterior:
    is_new = np.array([chain.trace.is_new[:-1] for chain in chains])
    return TreePosterior(
        trees=join_trees([chain.trees for chain in chains]),
        counts=np.concatenate([chain.counts for chain in chains]),
        alpha=plan.alpha,
        tree_of_draw=is_new.cumsum().reshape(is_new.shape) - 1,
        seed=seed,
        shrinkage=plan.shrinkage,
    )


class Chain:
    """One Markov chain, which starts from a single leaf."""

    def __init__(
        self, data: TreeData, plan: TreePlan, seed: np.random.SeedSequence, progress: Progress
    ) -> None:
        self._data, self._plan, self._progress = data, plan, progress
        self._rng = np.random.default_rng(seed)
        self._betas = 1 / np.array(plan.temperatures, float)
        self._nodes = initial_nodes(data, plan.alpha, len(plan.temperatures))
        self._slice = max(10**6 // len(data.row_index.all_rows), 1)

    def reseed(self, seed: np.random.SeedSequence) -> None:
        self._rng = np.random.default_rng(seed)

    def burn(self, gamma: float, n_proposals: int) -> Trace:
        kernel = self._kernel(gamma, collapse=self._plan.sweep != "never")
        entries = max(_BURN_IN_ENTRIES // self._plan.n_chains, 50)
        stride = max(n_proposals // entries, 1)
        return self._run(kernel, n_proposals, stride, buffer_nodes=0)[0]

    def draw(self, gamma: float, n_draws: int, thin: int) -> Draws:
        kernel = self._kernel(gamma, collapse=self._plan.sweep == "always")
        trace, buffer = self._run(kernel, n_draws * thin, thin, _BUFFER_NODES)
        n_splits = trace.n_splits[trace.is_new[:-1]]
        starts = np.append(0, np.cumsum(2 * n_splits + 1))
        candidates = self._data.candidates

        log_prior = log_rule_prior(candidates, buffer.nodes["feature"], buffer.nodes["rule"])
        log_posterior = np.add.reduceat(log_prior, starts[:-1]) + kernel.log_size_prior[n_splits]
        log_posterior += trace.log_likelihood[trace.is_new[:-1]]
        n_rows = np.einsum("nc->n", buffer.counts)
        trees = flatten(candidates, starts, buffer.nodes, buffer.levels, n_rows, self._rng)
        return Draws(trees, buffer.counts, log_posterior, trace)

    def _kernel(self, gamma: float, collapse: bool) -> Kernel:
        size_prior = log_size_prior(gamma, self._data.max_splits)
        plan = self._plan
        return Kernel(plan.chance, size_prior, plan.step, collapse, plan.proposal_range == "node")

    def _run(
        self, kernel: Kernel, n_proposals: int, stride: int, buffer_nodes: int
    ) -> tuple[Trace, TreeBuffer]:
        n_entries = n_proposals // stride
        tally = np.zeros((len(MOVES) + 1, 2), np.int64)
        is_new = np.arange(n_entries + 1) == 0
        trace = Trace(stride, np.zeros(n_entries), np.zeros(n_entries, np.int64), is_new, tally)
        buffer = TreeBuffer(
            np.empty(buffer_nodes, BUFFER_NODE),
            np.empty((buffer_nodes, self._nodes.levels.shape[1]), np.uint64),
            np.empty((buffer_nodes, len(self._plan.alpha)), np.int32),
            np.zeros(1, np.int64),
        )
        # As plain integers, records are copied in one piece instead of field by field.
        parts = [
            buffer.nodes.view(np.int32).reshape(-1, BUFFER_NODE.itemsize // 4),
            buffer.levels,
            buffer.counts,
        ]
        done, pieces = 0, [[array[:0] for array in parts]]
        while done < n_proposals:
            began, stop = time.perf_counter(), min(done + self._slice, n_proposals)
            reached = advance(
                self._data, kernel, self._betas, self._nodes, trace, buffer, self._rng, done, stop
            )
            # Slicing changes no random number, so the clock cannot reach the result.
            rate = (reached - done) / max(time.perf_counter() - began, 1e-6)
            self._slice = max(min(int(rate * _SLICE_SECONDS), 4 * self._slice), 1)
            pieces.append([array[: buffer.length[0]].copy() for array in parts])
            buffer.length[0] = 0
            self._progress.advance(reached - done)
            done = reached
        nodes, levels, counts = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
        return trace, TreeBuffer(
            nodes.view(BUFFER_NODE)[:, 0], levels, counts, np.array([len(nodes)])
        )


class Run(NamedTuple):
    burn_in: list[Trace]
    draws: Draws
    origin: int  # the chain whose burn-in it continues: itself, unless it was stuck


def run_chains(
    data: TreeData,
    plan: TreePlan,
    gamma: float,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    progress: Progress,
) -> list[Run]:
    """Each chain burns in and draws. Those left far behind restart from a leader's burn-in."""
    burn_seeds, draw_seeds = seed.spawn(plan.n_chains), seed.spawn(plan.n_chains)
    # Under a prior that favours large trees, idle splits cut the rows up before an interaction can
    # be found. So burn-in starts under a neutral one.
    n_search = round(SEARCH_SHARE * plan.n_burn) if gamma < 0 else 0

    def run(task: tuple[int, int]) -> Run:
        origin, index = task
        chain = Chain(data, plan, burn_seeds[origin], progress)
        burn_in = [chain.burn(0.0, n_search), chain.burn(gamma, plan.n_burn - n_search)]
        chain.reseed(draw_seeds[index])
        return Run(burn_in, chain.draw(gamma, plan.n_draws, plan.thin), origin)

    runs = map_threads(run, [(i, i) for i in range(plan.n_chains)], n_jobs)
    if plan.n_burn == 0:
        return runs
    no_splits = log_evidence(plan.alpha, data.row_index.class_counts[None])[0]
    ends = np.array([run.burn_in[-1].log_likelihood[-_JUDGED_ENTRIES:] for run in runs])
    stuck = far_behind(ends.mean(axis=1), no_splits)
    # Replaying a leader's random stream reaches its tree without any chain being kept in memory.
    leaders = np.resize(np.flatnonzero(~stuck), stuck.sum())
    restarts = list(zip(leaders.tolist(), np.flatnonzero(stuck).tolist(), strict=True))
    progress.extend(len(restarts) * plan.n_proposals)
    for (_, index), again in zip(restarts, map_threads(run, restarts, n_jobs), strict=True):
        runs[index] = again
    return runs


def far_behind(log_likelihood: np.ndarray, no_splits: float) -> np.ndarray:
    """Chains that miss a third of what the best has explained, or have half as much loss again.

    Ordinary differences between modes are far smaller, and averaging over those helps.
    """
    best = log_likelihood.max()
    tolerated = max(min((best - no_splits) / 3, -best / 2), _HARMLESS_DEFICIT)
    return best - log_likelihood > tolerated
