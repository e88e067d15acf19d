"""Choosing the size prior's gamma by validation inside the training rows."""

from dataclasses import dataclass

import numpy as np

from gapwood.bdt.plan import TreePlan
from gapwood.bdt.sampler import Chain, Draws, join_draws, tree_data
from gapwood.bdt.state import TreeData
from gapwood.core.target import Target
from gapwood.parallel import Progress, map_threads
from gapwood.stats.folds import stratified_folds
from gapwood.trees.candidates import Candidates

GAMMAS = (0.0, -1.0, -2.0, -3.0)
"""From small trees to large ones. Each chain passes through them in turn, to share its burn-in."""
USUAL_GAMMA = -1.5

_PULL = 3.0  # nats of held-out loss that it takes to move gamma one unit from the usual
_FOLDS = 5
_FEWEST_ROWS = 25
_ENOUGH_HELD_OUT = 4000
_MOST_ROWS = 100_000
_UNUSED = -1
_DRAWS = 8


@dataclass(frozen=True)
class GammaSearch:
    folds: np.ndarray
    held_out: list[int]
    n_chains: int  # in each fold
    stage: int  # proposals to settle at each gamma, and as many again to draw

    @classmethod
    def design(cls, plan: TreePlan, target: Target, seed: np.random.SeedSequence) -> "GammaSearch":
        labels, groups = target.y, target.groups
        enough = len(labels) >= _FEWEST_ROWS and (groups is None or groups.max() > 0)
        if not enough:
            return cls(np.zeros(len(labels), int), [], 0, 0)
        rng = np.random.default_rng(seed)
        folds = stratified_folds(labels, _FOLDS, groups, rng)
        folds[rng.permutation(len(folds))[_MOST_ROWS:]] = _UNUSED
        sizes = np.bincount(folds[folds != _UNUSED])
        held_out = np.flatnonzero((sizes > 0) & (sizes.cumsum() - sizes < _ENOUGH_HELD_OUT))
        n_chains = max(plan.n_chains // 4 // len(held_out), min(plan.n_chains, 2))
        stage = max(plan.n_proposals // (2 * len(GAMMAS) * _DRAWS), 1)
        return cls(folds, held_out.tolist(), n_chains, stage * _DRAWS)

    @property
    def n_proposals(self) -> int:
        return len(self.held_out) * self.n_chains * len(GAMMAS) * 2 * self.stage

    def run(
        self,
        candidates: Candidates,
        binned: np.ndarray,
        labels: np.ndarray,
        plan: TreePlan,
        seed: np.random.SeedSequence,
        n_jobs: int | None,
        progress: Progress,
    ) -> float:
        if not self.held_out:
            return USUAL_GAMMA
        loss = np.zeros(len(GAMMAS))
        for fold in self.held_out:
            test = self.folds == fold
            train = ~test & (self.folds != _UNUSED)
            data = tree_data(candidates, binned.compress(train, axis=1), labels[train], plan)

            def walk(stream: np.random.SeedSequence, data: TreeData = data) -> list[Draws]:
                chain = Chain(data, plan, stream, progress)
                kept = []
                for gamma in GAMMAS:
                    chain.burn(gamma, self.stage)
                    kept.append(chain.draw(gamma, _DRAWS, self.stage // _DRAWS))
                return kept

            chains = map_threads(walk, seed.spawn(self.n_chains), n_jobs)
            rows, truth = binned.compress(test, axis=1), labels[test]
            for position, draws in enumerate(zip(*chains, strict=True)):
                each = [join_draws([chain], plan.alpha, 0).mean(rows, n_jobs) for chain in draws]
                likelihood = np.array(each)[:, np.arange(len(truth)), truth]
                loss[position] += _loss_with_more_chains(likelihood, plan.n_chains)
        return _smoothed_minimum(loss)


def _loss_with_more_chains(likelihood: np.ndarray, n_chains: int) -> float:
    """The log loss of `n_chains` averaged, from the (chains, rows) likelihoods of fewer.

    It falls as 1 / chains, and faster for large trees, which a few chains would judge too harshly.
    """
    n_run = len(likelihood)
    together = -np.log(likelihood.mean(axis=0)).sum()
    alone = -np.log(likelihood).sum() / n_run
    return float(together - (alone - together) * (1 - n_run / n_chains) / max(n_run - 1, 1))


def _smoothed_minimum(loss: np.ndarray) -> float:
    """The low point of a parabola through the noisy losses, pulled gently to the usual gamma."""
    grid = np.arange(min(GAMMAS), max(GAMMAS) + 0.1, 0.25)
    curve = np.polynomial.Polynomial.fit(GAMMAS, loss, 2)(grid)
    return float(grid[(curve + _PULL * (grid - USUAL_GAMMA) ** 2).argmin()])
