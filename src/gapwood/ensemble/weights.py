"""How members' predictions become one. They are always shaped (members, rows, outputs)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from gapwood.parallel import one_blas_thread
from gapwood.stats.entropy import entropy
from gapwood.stats.scores import row_loss

N_DRAWS = 200
_FLOOR = 0.005  # of a class's share: a member that calls it impossible must not veto it
_PULL = 20.0  # the prior precision of each weight, and of their sum
_SHIFT_PULL = 10.0
_NEARLY_SOLVED = 0.5  # of the loss of the average
_MOST_STEPS = 50

Expansion = tuple[float, np.ndarray, np.ndarray]  # a loss, its gradient and its Hessian


@dataclass(frozen=True, eq=False)
class Vote:
    """A weighted mean of probabilities."""

    weights: np.ndarray
    drawn: np.ndarray  # (draws, members): other weights that the held-out rows would support

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        return weighted_sum(self.weights, predictions)


@dataclass(frozen=True, eq=False)
class Stack:
    """A weighted sum of log probabilities, or of amounts, each less that of the average row.

    The weights need not sum to 1: a larger sum sharpens members that are too timid.
    """

    weights: np.ndarray
    drawn: np.ndarray
    average: np.ndarray  # each class's share, or the mean amount
    shift: np.ndarray

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        pooled = weighted_sum(self.weights, _scores(predictions, self.average)) + self.shift
        if len(self.average) == 1:
            return self.average + pooled
        return softmax(np.log(self.average) + pooled, axis=-1)


def equal_vote(n_members: int) -> Vote:
    weights = np.full(n_members, 1 / n_members)
    return Vote(weights, weights[None])


def averaging_weights(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each member's posterior probability, with its held-out likelihood as its evidence."""
    return softmax(_log_likelihoods(held_out, labels).sum(axis=1))


def log_losses(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if not len(labels):
        return np.full(len(held_out), np.nan)
    return -_log_likelihoods(held_out, labels).mean(axis=1)


def model_average(held_out: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Vote:
    """`averaging_weights`, and their Bayesian bootstrap over the held-out rows."""
    logs = _log_likelihoods(held_out, labels)
    drawn = [(logs * rng.standard_exponential(len(labels))).sum(axis=1) for _ in range(N_DRAWS)]
    return Vote(averaging_weights(held_out, labels), softmax(drawn, axis=1))


def stack(
    held_out: np.ndarray,
    y: np.ndarray,
    *,
    prior: np.ndarray | None = None,
    average: np.ndarray | None = None,
    n_draws: int = N_DRAWS,
    random_state: np.random.Generator | int = 0,
) -> Stack:
    """The non-negative weights that best predict `y`, pulled toward `prior` (default: equal).

    `y` holds class codes, or amounts if there is one output. The pull is worth a few dozen rows.
    """
    n_members, _, width = held_out.shape
    if average is None:
        counts = np.bincount(y, minlength=width) + 0.5 if width > 1 else y
        average = counts / counts.sum() if width > 1 else counts.mean(keepdims=True)
    prior = np.ones(n_members) if prior is None else prior
    start = np.append(prior / prior.sum(), np.zeros(width))
    scores, unit, pull = _scores(held_out, average), 1.0, _PULL
    if width == 1:
        errors = weighted_sum(start[:n_members], scores)[:, 0] + average - y
        unit = _typical_size(errors)
        fit = _squares(scores[..., 0] / unit, (y - average) / unit)
    else:
        fit = _log_loss(scores, y, np.log(average))
        if len(y):
            # Rows that are predicted surely say little, and the same pull would outweigh them all.
            left = (log_losses(held_out, y).min() + 1 / len(y)) / entropy(average)
            pull *= min(left / _NEARLY_SOLVED, 1)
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
    return Stack(best[:n_members], drawn, average, best[n_members:] * unit)


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    # Term by term, so that a row's result cannot depend on the rows beside it.
    return sum((w * v for w, v in zip(weights, values, strict=True)), np.zeros(values.shape[1:]))


def _scores(predictions: np.ndarray, average: np.ndarray) -> np.ndarray:
    if len(average) == 1:
        return predictions - average
    return np.log(predictions / average + _FLOOR)


def _log_likelihoods(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.array([row_loss(own, labels) for own in held_out])


def _typical_size(errors: np.ndarray) -> float:
    largest = np.abs(errors).max(initial=0)
    return float(largest * np.sqrt(np.square(errors / largest).mean())) if largest else 1.0


def _squares(scores: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], Expansion]:
    terms = np.vstack([scores, np.ones(len(y))])

    def expand(point: np.ndarray) -> Expansion:
        errors = point @ terms - y
        return errors @ errors / 2, terms @ errors, terms @ terms.T

    return expand


def _log_loss(
    scores: np.ndarray, y: np.ndarray, offset: np.ndarray
) -> Callable[[np.ndarray], Expansion]:
    n_members, truth = len(scores), (np.arange(len(y)), y)

    def expand(point: np.ndarray) -> Expansion:
        logs = log_softmax(offset + weighted_sum(point[:n_members], scores) + point[n_members:], 1)
        shares = np.exp(logs)
        centred = scores - (scores * shares).sum(axis=2, keepdims=True)
        gradient = -centred[:, *truth].sum(axis=1)
        flat, weighed = centred.reshape(n_members, -1), centred * shares
        among, across = weighed.reshape(n_members, -1) @ flat.T, weighed.sum(axis=1)
        shifts = np.diag(shares.sum(axis=0)) - shares.T @ shares
        excess = shares.sum(axis=0) - np.bincount(y, minlength=len(offset))
        hessian = np.block([[among, across], [across.T, shifts]])
        return -logs[truth].sum(), np.append(gradient, excess), hessian

    return expand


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
