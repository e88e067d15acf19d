"""Choosing the size prior's gamma by validation inside the training rows."""

from collections.abc import Iterator
from functools import partial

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


def inner_folds(
    target: Target, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the training and held-out rows, for as many folds as it takes to have enough."""
    if len(target) < _FEWEST_ROWS or (target.groups is not None and target.groups.max() == 0):
        return
    folds = stratified_folds(target.y, _FOLDS, target.groups, rng)
    folds[rng.permutation(len(folds))[_MOST_ROWS:]] = _UNUSED
    sizes = np.bincount(folds[folds != _UNUSED])
    for fold in np.flatnonzero((sizes > 0) & (sizes.cumsum() - sizes < _ENOUGH_HELD_OUT)):
        yield (folds != fold) & (folds != _UNUSED), folds == fold


def choose_gamma(
    candidates: Candidates,
    binned: np.ndarray,
    target: Target,
    plan: TreePlan,
    seeds: list[np.random.SeedSequence],
    n_jobs: int | None,
    progress: Progress,
) -> float:
    """`seeds` are those of the folds and of the chains."""
    folds = list(inner_folds(target, np.random.default_rng(seeds[0])))
    if not folds:
        return USUAL_GAMMA
    n_chains = max(plan.n_chains // 4 // len(folds), min(plan.n_chains, 2))
    thin = max(plan.n_proposals // (2 * len(GAMMAS) * _DRAWS), 1)
    progress.extend(len(folds) * n_chains * len(GAMMAS) * 2 * _DRAWS * thin)

    def walk(data: TreeData, seed: np.random.SeedSequence) -> list[Draws]:
        chain, kept = Chain(data, plan, seed, progress), []
        for gamma in GAMMAS:
            chain.burn(gamma, _DRAWS * thin)
            kept.append(chain.draw(gamma, _DRAWS, thin))
        return kept

    loss = np.zeros(len(GAMMAS))
    for train, test in folds:
        data = tree_data(candidates, binned.compress(train, axis=1), target.y[train], plan)
        chains = map_threads(partial(walk, data), seeds[1].spawn(n_chains), n_jobs)
        rows, truth = binned.compress(test, axis=1), target.y[test]
        for position, draws in enumerate(zip(*chains, strict=True)):
            each = [join_draws([chain], plan, 0).mean(rows, n_jobs) for chain in draws]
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
