"""A fit's chains together: each burns in and draws, and those left far behind start again."""

from typing import NamedTuple

import numpy as np

from gapwood.bdt.chain import Trace
from gapwood.bdt.sampler import Chain, Draws, TreePlan
from gapwood.bdt.state import TreeData
from gapwood.parallel import Progress, map_threads
from gapwood.trees.dirichlet import log_evidence

_SEARCH_SHARE = 0.4
_JUDGED_ENTRIES = 10
_HARMLESS_DEFICIT = 50.0


class Run(NamedTuple):
    burn_in: list[Trace]
    draws: Draws
    origin: int  # the chain whose burn-in it continues: itself, unless it was stuck


def run_chains(
    problem: TreeData,
    plan: TreePlan,
    gamma: float,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    progress: Progress,
) -> list[Run]:
    burn_seeds, draw_seeds = seed.spawn(plan.n_chains), seed.spawn(plan.n_chains)
    # Under a prior that favours large trees, idle splits cut the rows up before an interaction can
    # be found. So burn-in starts under a neutral one.
    n_search = round(_SEARCH_SHARE * plan.n_burn) if gamma < 0 else 0

    def run(task: tuple[int, int]) -> Run:
        origin, index = task
        chain = Chain(problem, plan, burn_seeds[origin], progress)
        burn_in = [chain.burn(0.0, n_search), chain.burn(gamma, plan.n_burn - n_search)]
        chain.reseed(draw_seeds[index])
        return Run(burn_in, chain.draw(gamma, plan.n_draws, plan.thin), origin)

    runs = map_threads(run, [(i, i) for i in range(plan.n_chains)], n_jobs)
    if plan.n_burn == 0:
        return runs
    no_splits = log_evidence(plan.alpha, problem.row_index.class_counts[None])[0]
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
