"""The Matérn 3/2 kernel, and the metric under which it best explains a target.

The metric climbs a Gaussian process's marginal likelihood on small batches, so learning it costs
about the same however long the table is (Chen and others, 2020: Stochastic gradient descent in
correlated settings).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from gapwood.parallel import Progress

_STEPS, _BATCH_ROWS, _NEIGHBOURS, _STEPS_A_SEARCH = 30, 400, 32, 10
_DENSE_ROWS = 4000
_MOST_TERMS = 192
_FIRST_SCALE, _FIRST_LOG_NOISE, _LEAST_NOISE = 1.2, -1.5, 1e-3
_SCALE_PULL = 0.3  # the prior precision of each term's log scale
_SECOND_CHANCE = 0.5  # of the typical scale: a term that is useless alone may help in a mixture
_RATE, _MIXING_RATE, _MEAN_STEP, _SQUARE_STEP = 0.2, 0.09, 0.3, 0.1


class Metric(NamedTuple):
    """The distance between rows is that between their `terms[:, kept] @ matrix`."""

    kept: np.ndarray
    matrix: np.ndarray
    noise: float  # its variance, as a share of the kernel's


class Points(NamedTuple):
    """Rows in single precision."""

    places: np.ndarray
    y: np.ndarray  # (rows, outputs), standardised
    weights: np.ndarray

    def take(self, rows: Any) -> "Points":
        return Points(*(part[rows] for part in self))

    def under(self, metric: Metric) -> "Points":
        return self._replace(places=self.places[:, metric.kept] @ metric.matrix)


def distances(
    left: np.ndarray, right: np.ndarray, product: Callable[..., np.ndarray] = np.matmul
) -> np.ndarray:
    squares = product(left, np.ascontiguousarray(-2 * right.T))
    squares += np.square(left).sum(axis=1, keepdims=True)
    squares += np.square(right).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(distance: np.ndarray) -> np.ndarray:
    """Overwrites `distance`."""
    decay = np.negative(distance)
    distance += 1
    distance *= np.exp(decay, out=decay)
    return distance


def learn_metrics(rows: Points, rng: np.random.Generator, progress: Progress) -> Iterator[Metric]:
    """One that only scales each term, and one that goes on from there to mix the terms.

    Mixing finds differences and rotations, but a short table cannot pay for so many parameters.
    """
    spreads, log_noise = rows.places.std(axis=0), np.full(1, _FIRST_LOG_NOISE, np.float32)
    first = _FIRST_SCALE / (float(np.linalg.norm(spreads)) or 1)
    logs, shared = np.zeros_like(spreads), np.zeros(1, np.float32)

    def scaled(terms: np.ndarray) -> np.ndarray:
        return terms * (first * np.exp(logs + shared))

    def noise() -> float:
        return float(np.exp(log_noise[0])) + _LEAST_NOISE

    adam = _Adam([logs, shared, log_noise], [_RATE, _RATE / 2, _RATE])
    for batch in _batches(rows, scaled, rng, progress):
        places = scaled(batch.places)
        by_place, by_noise = gradients(batch._replace(places=places), noise())
        by_log = (places * by_place).sum(axis=0)
        adam.step([by_log + _SCALE_PULL * logs, by_log.sum(keepdims=True), by_noise])
    kept = np.sort(np.argsort(-scaled(spreads), kind="stable")[:_MOST_TERMS])
    scales = scaled(np.ones_like(spreads))[kept]
    yield Metric(kept, np.diag(scales), noise())

    scales = np.maximum(scales, _SECOND_CHANCE * np.sqrt(np.square(scales).mean()))
    rows = rows._replace(places=rows.places[:, kept] * scales)
    logs, mixing = np.zeros_like(scales), np.eye(len(kept), dtype=np.float32)
    adam = _Adam([logs, mixing, log_noise], [_RATE / 2, _MIXING_RATE / len(kept) ** 0.5, _RATE])
    for batch in _batches(rows, lambda terms: terms * np.exp(logs) @ mixing, rng, progress):
        unmixed = batch.places * np.exp(logs)
        by_place, by_noise = gradients(batch._replace(places=unmixed @ mixing), noise())
        by_mixing = unmixed.T @ by_place
        adam.step([(by_mixing * mixing).sum(axis=1) + _SCALE_PULL * logs, by_mixing, by_noise])
    yield Metric(kept, (scales * np.exp(logs))[:, None] * mixing, noise())


def averaged(metrics: list[Metric]) -> Metric:
    """Its squared distances are the means of theirs."""
    kept = np.unique(np.concatenate([metric.kept for metric in metrics]))
    gram = np.zeros((len(kept), len(kept)))
    for metric in metrics:
        at = np.searchsorted(kept, metric.kept)
        gram[np.ix_(at, at)] += metric.matrix @ metric.matrix.T / len(metrics)
    spreads, axes = np.linalg.eigh(gram)
    real = spreads >= 1e-6 * spreads.max()
    matrix = (axes[:, real] * np.sqrt(spreads[real])).astype(np.float32, order="C")
    return Metric(kept, matrix, float(np.exp(np.log([own.noise for own in metrics]).mean())))


def gradients(rows: Points, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Of minus the log marginal likelihood, at its best amplitude: by place, and by log noise.

    With several outputs, it is their mean.
    """
    places, y, variances = rows.places, rows.y, noise / rows.weights
    distance = distances(places, places)
    decay = np.exp(-distance)
    covariance = (distance + 1) * decay
    np.fill_diagonal(covariance, 1 + variances)
    factor, failed = lapack.spotrf(covariance.T, overwrite_a=True)
    if failed:  # rounding has swamped the noise, so that must rise
        return np.zeros_like(places), np.full(1, -len(y), np.float32)
    upper = lapack.spotri(factor, overwrite_c=True)[0]
    inverse = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    solved = inverse @ y
    slope = inverse - (solved * (len(y) / ((solved * y).sum() + 1e-6))) @ solved.T
    by_noise = (slope.diagonal() * variances).sum(keepdims=True) / 2
    slope *= decay
    return slope @ places - slope.sum(axis=1, keepdims=True) * places, by_noise


def _batches(
    rows: Points,
    placed: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[Points]:
    """Neighbourhoods show the detail that the whole fit will see, and lone rows the rest."""
    n_rows = len(rows.y)
    n_near = _BATCH_ROWS if n_rows > _DENSE_ROWS else _BATCH_ROWS // 2
    for step in range(_STEPS):
        progress.advance()
        if n_rows <= _BATCH_ROWS:
            yield rows
            continue
        if step % _STEPS_A_SEARCH == 0:
            places = placed(rows.places)
            lengths = np.square(places).sum(axis=1)
        drawn = rng.choice(n_rows, _BATCH_ROWS, replace=False)
        away = lengths - 2 * places[drawn[: n_near // _NEIGHBOURS]] @ places.T
        near = np.argpartition(away, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        yield rows.take(np.union1d(near, drawn[n_near:]))


class _Adam:
    """Changes its arrays in place, ever more slowly. A matrix's entries share one step size."""

    def __init__(self, arrays: list[np.ndarray], rates: list[float]) -> None:
        self._arrays, self._rates, self._n_steps = arrays, rates, 0
        self._moments = [np.zeros((2, *array.shape), np.float32) for array in arrays]

    def step(self, gradients: list[np.ndarray]) -> None:
        slowing = min(1, 2 * (1 - self._n_steps / _STEPS))
        self._n_steps += 1
        first, second = (
            own / (1 - (1 - own) ** self._n_steps) for own in (_MEAN_STEP, _SQUARE_STEP)
        )
        parts = zip(self._arrays, self._rates, gradients, self._moments, strict=True)
        for array, rate, gradient, (mean, square) in parts:
            squared = np.square(gradient)
            mean += first * (gradient - mean)
            square += second * ((squared if array.ndim == 1 else squared.mean()) - square)
            array -= slowing * rate * mean / (np.sqrt(square) + 1e-6)
