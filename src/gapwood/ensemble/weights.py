"""How members' predictions become one. They are always shaped (members, rows, outputs)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from gapwood.core.outcomes import Family
from gapwood.core.target import Target
from gapwood.parallel import one_blas_thread
from gapwood.stats.newton import Expansion, cholesky, minimise, newton_step

N_DRAWS = 200
_PULL = 20.0  # the prior precision of each weight, and of their sum
_SHIFT_PULL = 10.0
_TOLERANCE = 1e-7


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

    def among(self, places: np.ndarray) -> "Stack":
        """The same pool over more members, of which this mask marks its own."""
        weights = np.zeros((1 + len(self.drawn), len(places)))
        weights[:, places] = np.vstack([self.weights, self.drawn])
        return replace(self, weights=weights[0], drawn=weights[1:])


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
    return -truth.weighted(np.array([truth.family.row_loss(own, truth.y) for own in held_out]))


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
    baseline = truth.family.baseline(truth) if baseline is None else baseline
    prior = np.ones(n_members) if prior is None else prior
    start = np.append(np.zeros(width), prior / prior.sum())
    fit, unit, strength = truth.family.stacking(held_out, truth, baseline, start[width:])
    pull = _PULL * strength
    precision = np.diag(np.repeat([_SHIFT_PULL, pull], [width, n_members]))
    precision[width:, width:] += pull

    def posterior(point: np.ndarray) -> Expansion:
        (loss, gradient, hessian), force = fit(point), precision @ (point - start)
        return loss + force @ (point - start) / 2, gradient + force, hessian + precision

    def converged(step: np.ndarray, _: float) -> bool:
        return np.abs(step).max() <= _TOLERANCE

    with one_blas_thread():
        best, _ = minimise(posterior, start, converged, n_nonnegative=n_members)
        _, gradient, hessian = posterior(best)
        upper, rng = cholesky(hessian), np.random.default_rng(random_state)
        # Noise in the gradient, with the Hessian as its covariance, makes a step a posterior draw.
        noisy = gradient - rng.standard_normal((n_draws, len(best))) @ upper
        drawn = np.array([(best + newton_step(best, g, upper, n_members))[width:] for g in noisy])
    return Stack(best[width:], drawn, baseline, best[:width] * unit)


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    # Term by term, so that a row's result cannot depend on the rows beside it.
    return sum((w * v for w, v in zip(weights, values, strict=True)), np.zeros(values.shape[1:]))
