"""Generalised linear models on raw tables, with a ridge penalty that is chosen on inner folds."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.compiled import kernel
from gapwood.core.outcomes import NonNegative
from gapwood.core.target import Target
from gapwood.ensemble.tuned import Constrained, TunedClassifier, TunedRegressor
from gapwood.parallel import Progress, map_threads, one_blas_thread, row_blocks
from gapwood.stats.logistic import softmax_loss
from gapwood.stats.newton import Expansion, cholesky, minimise, newton_step
from gapwood.table.dense import DenseEncoding
from gapwood.table.frames import as_frame

_PENALTIES = [10 ** (power / 2) for power in range(10, -5, -1)]
_GIVE_UP, _CLOSE = 1.002, 1.1  # times the least loss
_REACH = 0.25
_UNTUNED_PENALTY = 1.0
_MOST_CELLS = 2**24
_MOST_STEPS = 100
_SETTLED = 0.1  # the fall in deviance that one more Newton step promises
_LEAST_PRECISION = 1e-6  # keeps the intercept finite where a fold's y is all 0


class LinearFit(NamedTuple):
    encoding: DenseEncoding
    penalty: float  # the precision of each slope's normal prior
    coefficients: np.ndarray  # (1 + terms, outputs), with the intercepts first


class _Linear(Constrained):
    """Numbers enter as normal scores in one fit and as they are in another. The two are averaged,
    unless one predicts clearly worse. Categories enter as indicators, and a gap as the average
    together with an indicator of its own. The slope of a column in `monotonic_cst` has its sign,
    or is 0.

    Attributes
    ----------
    fits_ : one or two of `LinearFit`.
    feature_importances_ : each column's share of the summed sizes of all effects.
    """

    def __init__(
        self, *, monotonic_cst: Any = None, random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.monotonic_cst = monotonic_cst

    def _tune(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        encodings = [DenseEncoding.learn(self.schema_, frame, ranked) for ranked in (True, False)]
        if not any(len(column.knots) for column in encodings[0].columns):
            del encodings[1]  # without numbers, they are the same
        # Far fewer rows than a long table has settle a linear model.
        n_used = _MOST_CELLS // (len(encodings[0].sources) + 1)
        used = np.sort(np.random.default_rng(seed).permutation(len(frame))[:n_used])
        self.range_ = (float(target.y.min()), float(target.y.max()))
        width, fits, totals = target.family.n_outputs, [], np.zeros(frame.shape[1])
        cells = self.schema_.encode(frame.iloc[used])
        held_out = self.schema_.encode(frame.iloc[np.concatenate(folds)]) if folds else cells
        with one_blas_thread():
            trials = [
                self._best_penalty(encoding, (cells, held_out), target, used, folds, progress)
                for encoding in (encodings if folds else ())
            ] or [_Trial(0, encodings[0], _UNTUNED_PENALTY, np.empty((0, width)))]
            trials = [t for t in trials if t.loss <= _CLOSE * min(t.loss for t in trials)]
            for _, encoding, penalty, _ in trials:
                terms = _terms(encoding, cells)
                coefficients = next(self._path(encoding, terms, target.take(used), [penalty]))
                fits.append(LinearFit(encoding, penalty, coefficients))
                sizes = terms[:, 1:].std(axis=0) * np.linalg.norm(coefficients[1:], axis=1)
                totals += np.bincount(encoding.sources, sizes, len(totals))
        self.fits_ = tuple(fits)
        self.feature_importances_ = totals / (totals.sum() or 1)
        return np.mean([trial.held_out for trial in trials], axis=0)

    def _best_penalty(
        self,
        encoding: DenseEncoding,
        cells: tuple[np.ndarray, np.ndarray],  # of the `used` rows, and of the held-out ones
        target: Target,
        used: np.ndarray,
        folds: list[np.ndarray],
        progress: Progress,
    ) -> "_Trial":
        terms = _terms(encoding, cells[0])
        kept = [~np.isin(used, rows) for rows in folds]
        paths = [
            self._path(encoding, terms[rows], target.take(used[rows]), _PENALTIES) for rows in kept
        ]
        ends = np.cumsum([len(rows) for rows in folds[:-1]], dtype=int)
        tests = [_terms(encoding, own) for own in np.split(cells[1], ends)]
        truth, trials = target.take(np.concatenate(folds)), []
        for penalty in _PENALTIES:
            fits = map_threads(next, paths, self.n_jobs)
            scores = self._bounded(np.vstack([t @ f for t, f in zip(tests, fits, strict=True)]))
            trials.append(_Trial(truth.family.score_loss(scores, truth), encoding, penalty, scores))
            best = min(trials, key=lambda trial: trial.loss)
            if trials[-1].loss > _GIVE_UP * best.loss:
                break
            progress.advance()
        return best

    def _path(
        self, encoding: DenseEncoding, terms: np.ndarray, target: Target, penalties: list[float]
    ) -> Iterator[np.ndarray]:
        """The coefficients at each penalty in turn, found along the principal axes of the terms.

        There a ridge is a division, a logistic fit is well scaled, and a wide table is narrow.
        Constrained terms are not turned. They come last, signed so that no slope may be negative.
        """
        y, width = target.y, target.family.n_outputs
        centre = np.average(terms, axis=0, weights=target.weights)[1:]
        centred = scaled = terms[:, 1:] - centre
        is_signed = (signs := self._term_signs(encoding)) != 0
        signed = centred[:, is_signed] * signs[is_signed]
        if n_signed := signed.shape[1]:
            centred = scaled = centred[:, ~is_signed]
        if target.weights is not None:
            scaled = centred * np.sqrt(target.weights)[:, None]
        is_wide = centred.shape[1] > len(y)
        spread, axes = np.linalg.eigh(scaled @ scaled.T if is_wide else scaled.T @ scaled)
        real = spread > 1e-9 * spread.max(initial=1)
        spread, axes = spread[real], axes[:, real]
        if is_wide:
            axes = scaled.T @ axes / np.sqrt(spread)
        turned = np.column_stack([np.ones(len(y)), centred @ axes])
        if n_signed:
            turned = np.hstack([turned, signed])
            spread = np.append(spread, target.weighted(np.square(signed.T)).sum(axis=1))
        spread, fit = np.append(target.size, spread)[:, None], np.zeros((turned.shape[1], width))
        for penalty in penalties:
            prior = np.append(0, np.full(len(fit) - 1, penalty))[:, None]
            fit = self._mode(Problem(turned, target, spread, prior, n_signed), fit)
            free, bounded = np.split(fit[1:], [axes.shape[1]])
            slopes = np.empty((len(centre), width))
            slopes[~is_signed], slopes[is_signed] = axes @ free, bounded * signs[is_signed, None]
            yield np.vstack([fit[0] - centre @ slopes, slopes])

    @abstractmethod
    def _mode(self, problem: "Problem", start: np.ndarray) -> np.ndarray:
        """The (terms, outputs) that are likeliest."""

    def _bounded(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _scores(self, X: Any) -> np.ndarray:
        frame, scores = as_frame(X), []
        size = max(_MOST_CELLS // 8 // len(self.fits_[0].coefficients), 1)
        for rows in row_blocks(len(frame), size):
            cells = self.schema_.encode(frame.iloc[rows], type(self).__name__)
            own = [_combine(fit.encoding.expand(cells).T, fit.coefficients) for fit in self.fits_]
            scores.append(self._bounded(np.array(own)).mean(axis=0))
        return np.vstack(scores)


class LinearClassifier(TunedClassifier, _Linear):
    """Multinomial logistic regression with a ridge penalty."""

    def _mode(self, problem: "Problem", start: np.ndarray) -> np.ndarray:
        return logistic_mode(problem, start)


class LinearRegressor(TunedRegressor, _Linear):
    """Ridge regression: Poisson for counts, and Tweedie for other non-negative targets."""

    def __init__(
        self,
        *,
        family: str = "auto",
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(family=family, random_state=random_state, n_jobs=n_jobs)
        self.monotonic_cst = monotonic_cst

    def _mode(self, problem: "Problem", start: np.ndarray) -> np.ndarray:
        return _MODES[problem.target.family.name](problem, start)

    def _bounded(self, scores: np.ndarray) -> np.ndarray:
        """An extreme value in a new row must not carry a prediction far past all known targets."""
        least, greatest = self.range_
        margin = _REACH * (greatest - least)
        return scores.clip(*self.family_.link(np.array([least - margin, greatest + margin])))


class Problem(NamedTuple):
    terms: np.ndarray  # for least squares, orthogonal unless some are signed
    target: Target
    spread: np.ndarray  # each term's sum of squares
    prior: np.ndarray  # and its precision
    n_signed: int  # the last terms, whose slopes may not be negative


class _Trial(NamedTuple):
    loss: float
    encoding: DenseEncoding
    penalty: float
    held_out: np.ndarray


def _terms(encoding: DenseEncoding, cells: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(cells)), encoding.expand(cells)])


@kernel
def _combine(terms: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Term by term: BLAS would sum in an order that depends on the number of rows."""
    total = np.empty((coefficients.shape[1], terms.shape[1]))
    for output, line in enumerate(total):
        line[:] = coefficients[0, output]
        for term in range(len(terms)):
            for row in range(len(line)):
                line[row] += coefficients[term + 1, output] * terms[term, row]
    return total.T


def _least_squares(problem: Problem, start: np.ndarray) -> np.ndarray:
    terms, target, spread, prior, n_signed = problem
    aim = terms.T @ target.weighted(target.y)[:, None]
    if not n_signed:
        return aim / (spread + prior)
    upper = cholesky(target.weighted(terms.T) @ terms + np.diag(prior[:, 0]))
    return newton_step(np.zeros(len(aim)), -aim[:, 0], upper, n_signed)[:, None]


def _log_linear(problem: Problem, start: np.ndarray) -> np.ndarray:
    terms, target, _, prior, n_signed = problem
    family, columns = target.family, np.ascontiguousarray(terms.T)
    assert isinstance(family, NonNegative)
    precision = prior[:, 0] + _LEAST_PRECISION

    def posterior(point: np.ndarray) -> Expansion:
        loss, gradient, hessian = family.expansion(point, columns, target)
        force = precision * point
        return loss + force @ point / 2, gradient + force, hessian + np.diag(precision)

    best, _ = minimise(
        posterior, start[:, 0], lambda _, gain: gain < _SETTLED, n_nonnegative=n_signed
    )
    return best[:, None]


_MODES = {"continuous": _least_squares, "count": _log_linear, "nonnegative": _log_linear}


def logistic_mode(problem: Problem, start: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    terms, target, spread, prior, n_signed = problem
    unit = (0.15 * spread + prior) ** -0.5
    columns, observed = (
        np.ascontiguousarray(terms.T),
        target.y == np.arange(start.shape[1])[:, None],
    )

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        fit = flat.reshape(start.shape) * unit
        value, p = softmax_loss(fit.T @ columns, observed, weights=target.weights)
        gradient = ((target.weighted(p - observed) @ columns.T).T + prior * fit) * unit
        return value + (prior * fit**2).sum() / 2, gradient.ravel()

    options = {"maxiter": _MOST_STEPS, "gtol": 1e-2}
    # The log odds are the second class's score less the first's.
    bounds = [(None, None)] * (start.size - 2 * n_signed) + [(None, 0), (0, None)] * n_signed
    found = minimize(
        loss,
        (start / unit).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds if n_signed else None,
        options=options,
    )
    return found.x.reshape(start.shape) * unit
