"""Kernel ridge regression under a learned metric: what finds smooth and rotated structure."""

from abc import abstractmethod
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from gapwood.core.target import Target
from gapwood.ensemble.blocks import cells_of, exact_fits, fitted_at, on_landmarks
from gapwood.ensemble.inputs import SmoothInputs, product_by_row
from gapwood.ensemble.metric import Points, averaged, learn_metrics
from gapwood.ensemble.tuned import Tuned, TunedClassifier, TunedRegressor
from gapwood.ensemble.weights import Stack, stack
from gapwood.parallel import Progress, map_threads, one_blas_thread, row_blocks
from gapwood.settings import check_choice, check_count
from gapwood.table.frames import as_frame

_MOST_ROWS, _MOST_CELLS = 50_000, 2**24
_BLOCK_ROWS, _MOST_BLOCK_ROWS, _TRIAL_ROWS = 2000, 10_000, 1500
_METRICS = {"auto": (0, 1), "scaled": (0,), "mixed": (1,)}  # places among `learn_metrics`
_NOISE_FACTORS = (0.4, 1.5, 6.0)
_LEAST_WEIGHT = 1e-6
_FLOOR = 0.05  # of the mean, since a fit by least squares can fall below 0
_SHARPNESS, _LOG_OFFSET = 4.0, 0.1


class _Kernel(Tuned):
    """Each inner fold learns its own metrics. Their mean serves the fit to all rows.

    Parameters
    ----------
    metric : "scaled" only stretches each term, "mixed" also rotates, and "auto" tries both.
    block_rows : the size of a local fit. Time a row grows with its square.

    Attributes
    ----------
    inputs_, metric_ : how a row becomes a place.
    blocks_ : the local fits of the standardised `_regressed`, with `mean_` and `deviation_`.
    calibration_ : the pool of their `_readings` that best predicted the held-out rows.
    feature_importances_ : each column's share of the squared distances.
    """

    def __init__(
        self,
        *,
        metric: str = "auto",
        block_rows: int = _BLOCK_ROWS,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.metric = metric
        self.block_rows = block_rows

    def _tune(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        kinds = _METRICS[check_choice("metric", self.metric, _METRICS)]
        check_count("block_rows", self.block_rows, 100, _MOST_BLOCK_ROWS)
        self.inputs_ = SmoothInputs.learn(self.schema_, frame)
        sources, rng = self.inputs_.sources, np.random.default_rng(seed)
        y, weights = self._regressed(target), target.weighted(np.ones(len(target)))
        self.mean_ = np.average(y, axis=0, weights=weights)
        self.deviation_ = target.mean(np.square(y - self.mean_).mean(axis=1)) ** 0.5 or 1.0
        y = ((y - self.mean_) / self.deviation_).astype(np.float32)
        weights = weights.clip(_LEAST_WEIGHT).astype(np.float32)

        def points(at: np.ndarray) -> Points:
            return Points(self.inputs_.transform(frame.iloc[at]), y[at], weights[at])

        parts = folds or [np.empty(0, np.intp)]
        used = rng.permutation(len(frame))[: min(_MOST_ROWS, _MOST_CELLS // len(sources))]
        rows, tests, streams = points(used), list(map(points, folds)), rng.spawn(len(parts))
        truth, baseline = target.take(np.concatenate(parts)), target.family.baseline(target)

        def learned(fold: int) -> list[Any]:
            train = rows.take(~np.isin(used, parts[fold]))
            return list(islice(learn_metrics(train, streams[fold], progress), max(kinds) + 1))

        def trials(kind: int, factors: tuple[float, ...], most_rows: int | None) -> list[Any]:
            """For each factor on the noise: the held-out loss, the calibration and the scores."""

            def held_out(fold: int) -> np.ndarray:
                metric, own = metrics[fold][kind], np.flatnonzero(~np.isin(used, parts[fold]))
                train, test = rows.take(own[:most_rows]).under(metric), tests[fold].under(metric)
                noises = [metric.noise * factor for factor in factors]
                return exact_fits(train, test.places, noises, self.block_rows, progress)

            none = np.empty((len(factors), 0, y.shape[1]))
            fits = np.hstack([none, *map_threads(held_out, range(len(folds)), self.n_jobs)])
            return [self._judged(fitted, truth, baseline) for fitted in fits]

        with one_blas_thread():
            metrics = map_threads(learned, range(len(parts)), self.n_jobs)
            kind = kinds[0]
            if len(kinds) > 1:
                kind = min(kinds, key=lambda own: trials(own, (1,), _TRIAL_ROWS)[0][0])
            tried = trials(kind, _NOISE_FACTORS, None)
            best = int(np.argmin([loss for loss, _, _ in tried]))
            metric = averaged([own[kind] for own in metrics])
        _, self.calibration_, scores = tried[best]
        self.metric_ = metric._replace(noise=metric.noise * _NOISE_FACTORS[best])
        self._last_step = partial(self._fit_blocks, rows, rng, progress)
        sizes = np.square(metric.matrix).sum(axis=1) * rows.places[:, metric.kept].var(axis=0)
        totals = np.bincount(sources[metric.kept], sizes, frame.shape[1])
        self.feature_importances_ = totals / (totals.sum() or 1)
        return scores

    def _judged(
        self, fitted: np.ndarray, truth: Target, baseline: np.ndarray
    ) -> tuple[float, Stack, np.ndarray]:
        readings = self._readings(fitted * self.deviation_ + self.mean_)
        pool = stack(readings, truth, baseline=baseline, n_draws=0)
        scores = self._as_scores(pool.combine(truth.family, readings))
        return truth.family.score_loss(scores, truth) if len(truth) else 0, pool, scores

    def _fit_blocks(self, rows: Points, rng: np.random.Generator, progress: Progress) -> None:
        def block(k: int) -> Any:
            progress.advance()
            return on_landmarks(rows, cells[k], self.metric_.noise, streams[k])

        with one_blas_thread():
            rows = rows.under(self.metric_)
            cells = cells_of(rows.places, self.block_rows)
            streams = rng.spawn(len(cells))
            self.blocks_ = tuple(map_threads(block, range(len(cells)), self.n_jobs))

    def _scores(self, X: Any) -> np.ndarray:
        frame, (kept, matrix, _) = as_frame(X), self.metric_

        def fitted(rows: slice) -> np.ndarray:
            terms = self.inputs_.transform(frame.iloc[rows], type(self).__name__)
            return fitted_at(self.blocks_, product_by_row(terms[:, kept], matrix))

        with one_blas_thread():
            own = np.vstack(map_threads(fitted, row_blocks(len(frame)), self.n_jobs))
        readings = self._readings(own * self.deviation_ + self.mean_)
        return self._as_scores(self.calibration_.combine(self.family_, readings))

    @abstractmethod
    def _regressed(self, target: Target) -> np.ndarray:
        """(rows, columns): what least squares is to fit."""

    @abstractmethod
    def _readings(self, fitted: np.ndarray) -> np.ndarray:
        """(readings, rows, outputs): each a way to take that fit for a prediction."""

    @abstractmethod
    def _as_scores(self, predictions: np.ndarray) -> np.ndarray: ...


class KernelClassifier(TunedClassifier, _Kernel):
    """Kernel ridge regression of the classes' indicators, calibrated on held-out rows."""

    def _regressed(self, target: Target) -> np.ndarray:
        return np.eye(target.family.n_outputs)[target.y]

    def _readings(self, fitted: np.ndarray) -> np.ndarray:
        shares = np.maximum(fitted, 0) + _FLOOR * self.mean_
        sharpened = softmax(_SHARPNESS * fitted, axis=1)
        return np.array([shares / shares.sum(axis=1, keepdims=True), sharpened])

    def _as_scores(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(predictions.clip(1e-300))


class KernelRegressor(TunedRegressor, _Kernel):
    """Kernel ridge regression of y and, under a log link, of its log as well."""

    def __init__(
        self,
        *,
        family: str = "auto",
        metric: str = "auto",
        block_rows: int = _BLOCK_ROWS,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(family=family, random_state=random_state, n_jobs=n_jobs)
        self.metric = metric
        self.block_rows = block_rows

    def _regressed(self, target: Target) -> np.ndarray:
        if not self.family_.power:
            return target.y[:, None]
        offset = _LOG_OFFSET + target.mean(target.y == 0)
        return np.column_stack([target.y, np.log(target.y + offset)])

    def _readings(self, fitted: np.ndarray) -> np.ndarray:
        if not self.family_.power:
            return fitted[None]
        by_log = self.family_.from_scores(fitted[:, 1:], np.ones(1))
        return np.array([np.maximum(fitted[:, :1], _FLOOR), by_log])

    def _as_scores(self, predictions: np.ndarray) -> np.ndarray:
        return self.family_.link(predictions)
