"""How members' predictions become one. They are always shaped (members, rows, outputs)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from gapwood.core.outcomes import Family
from gapwood.core.outcomes.base import Expansion
from gapwood.core.target import Target
from gapwood.parallel import one_blas_thread

N_DRAWS = 200
_PULL = 20.0  # the prior precision of each weight, and of their sum
_SHIFT_PULL = 10.0
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class Vote:
    """A weighted mean of probabilities."""

    weights: np.ndarray
    drawn: np.ndarray  # (draws, members): other weights that the held-out rows would support

    def combine(self, family: Family, predictions: np.ndarray) -> np.ndarray:
        return weighted_sum(self.weights, predictions)


@dataclass(frozen=True, eq=False)
class Stack:
    """A weighted sum of the members' scores, which their outcome family defines.

    The weights need not sum to 1: a larger sum sharpens members that are too timid.
    """

    weights: np.ndarray
    drawn: np.ndarray
    average: np.ndarray  # the family's baseline
    shift: np.ndarray

    def combine(self, family: Family, predictions: np.ndarray) -> np.ndarray:
        scores = family.to_scores(predictions, self.average)
        return family.from_scores(weighted_sum(self.weights, scores) + self.shift, self.average)


def equal_vote(n_members: int) -> Vote:
    weights = np.full(n_members, 1 / n_members)
    return Vote(weights, weights[None])


def averaging_weights(held_out: np.ndarray, truth: Target) -> np.ndarray:
    """Each member's posterior probability, with its held-out likelihood as its evidence."""
    return softmax(_log_likelihoods(held_out, truth).sum(axis=1))


def model_average(held_out: np.ndarray, truth: Target, rng: np.random.Generator) -> Vote:
    """`averaging_weights`, and their Bayesian bootstrap over the held-out rows."""
    logs = _log_likelihoods(held_out, truth)
    drawn = [(logs * rng.standard_exponential(len(truth))).sum(axis=1) for _ in range(N_DRAWS)]
    return Vote(averaging_weights(held_out, truth), softmax(drawn, axis=1))


def _log_likelihoods(held_out: np.ndarray, truth: Target) -> np.ndarray:
    return -np.array([truth.family.row_loss(own, truth.y) for own in held_out])


def stack(
    held_out: np.ndarray,
    truth: Target,
    *,
    prior: np.ndarray | None = None,
    baseline: np.ndarray | None = None,
    n_draws: int = N_DRAWS,
    random_state: np.random.Generator | int = 0,
) -> Stack:
    """The non-negative weights that best predict `truth`, pulled toward `prior` (default: equal).

    The pull is worth a few dozen rows.
    """
    n_members, _, width = held_out.shape
    baseline = truth.family.baseline(truth.y) if baseline is None else baseline
    prior = np.ones(n_members) if prior is None else prior
    start = np.append(prior / prior.sum(), np.zeros(width))
    fit, unit, strength = truth.family.stacking(held_out, truth.y, baseline, start[:n_members])
    pull = _PULL * strength
    precision = np.diag(np.repeat([pull, _SHIFT_PULL], [n_members, width]))
    precision[:n_members, :n_members] += pull

    def posterior(point: np.ndarray) -> Expansion:
        (loss, gradient, hessian), force = fit(point), precision @ (point - start)
        return loss + force @ (point - start) / 2, gradient + force, hessian + precision

    with one_blas_thread():
        best = _minimise(posterior, start, n_members)
        step = _bounded_step(posterior(best), best, n_members)
        noise = np.random.default_rng(random_state).standard_normal((n_draws, len(best)))
        drawn = np.array([step(errors)[:n_members] for errors in noise])
    return Stack(best[:n_members], drawn, baseline, best[n_members:] * unit)


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    # Term by term, so that a row's result cannot depend on the rows beside it.
    return sum((w * v for w, v in zip(weights, values, strict=True)), np.zeros(values.shape[1:]))


def _minimise(
    expand: Callable[[np.ndarray], Expansion], point: np.ndarray, n_bounded: int
) -> np.ndarray:
    """Newton's method, with the first `n_bounded` coordinates kept from going below zero."""
    here = expand(point)
    for _ in range(_MOST_STEPS):
        move = _bounded_step(here, point, n_bounded)(np.zeros(len(point))) - point
        while np.abs(move).max() > 1e-7 and (there := expand(point + move))[0] > here[0]:
            move /= 2
        if np.abs(move).max() <= 1e-7:
            return point + move
        point, here = point + move, there
    return point


def _bounded_step(
    expansion: Expansion, point: np.ndarray, n_bounded: int
) -> Callable[[np.ndarray], np.ndarray]:
    """The bounded minimum of the quadratic model. Normal noise makes it a posterior draw."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    _, gradient, hessian = expansion
    # With the free coordinates first, the factor's last block holds the bounded ones alone.
    order, n_free = np.roll(np.arange(len(point)), -n_bounded), len(point) - n_bounded
    upper = np.linalg.cholesky(hessian[np.ix_(order, order)]).T
    aim = upper @ point[order] - solve_triangular(upper, gradient[order], trans="T")

    def solve(noise: np.ndarray) -> np.ndarray:
        moved = aim + noise
        bounded = nnls(upper[n_free:, n_free:], moved[n_free:])[0]
        rest = moved[:n_free] - upper[:n_free, n_free:] @ bounded
        return np.append(bounded, solve_triangular(upper[:n_free, :n_free], rest))

    return solve
