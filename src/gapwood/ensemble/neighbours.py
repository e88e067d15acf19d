"""Local detail under monotone constraints: each class's kernel density, by one-sided distances.

Along a constrained column, a row is at no distance from a case of the second class if it is at
least as far out in that class's direction, and likewise for the first class. So one density can
only rise with the column, and the other only fall.
"""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.compiled import kernel
from gapwood.core.target import Target
from gapwood.ensemble.blocks import blends
from gapwood.ensemble.folds import other_rows
from gapwood.ensemble.inputs import product_by_row
from gapwood.ensemble.linear import Problem, logistic_mode
from gapwood.ensemble.tuned import Constrained, TunedClassifier
from gapwood.parallel import Progress, map_threads, one_blas_thread, row_blocks
from gapwood.table.dense import DenseEncoding
from gapwood.table.frames import as_frame

_MOST_ROWS, _BLENDED_ROWS = 3000, 3  # of a class
_MOST_TERMS, _SCREENED_ROWS = 64, 2000
_SHARPNESS = (1.0, 2.0, 4.0, 8.0)  # times _MOST_TERMS, none may underflow
_BLOCK_ROWS = 256


class NeighboursClassifier(TunedClassifier, Constrained):
    """For two classes. Its log odds are a signed sum of the two log densities.

    Attributes
    ----------
    encoding_, kept_ : a row's place is its normal scores and indicators, or 64 of them.
    landmarks_ : for each class, (terms, landmarks) of random blends of its neighbouring rows.
    sharpness_ : how fast the kernel falls with distance.
    coefficients_ : (3, 2), of the intercept and the `_evidence`.
    feature_importances_ : each column's share of its terms' squared correlations with the class.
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
        if target.family.n_outputs != 2:
            raise ValueError(f"{type(self).__name__} is for two classes.")
        rng = np.random.default_rng(seed)
        self.encoding_ = DenseEncoding.learn(self.schema_, frame, ranked=True)
        order, streams = rng.permutation(len(frame)), rng.spawn(len(folds))
        strengths = self._strengths(frame, target, order)
        self.kept_ = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_TERMS])

        def landmarks(held_out: np.ndarray, stream: np.random.Generator) -> tuple[np.ndarray, ...]:
            rows = order[np.isin(order, other_rows(held_out, len(frame)))]
            classes = (frame.iloc[rows[target.y[rows] == k][:_MOST_ROWS]] for k in range(2))
            return tuple(_landmarks(self._places(own), stream) for own in classes)

        def held_out(fold: int) -> np.ndarray:
            own = landmarks(folds[fold], streams[fold])
            progress.advance()
            return self._evidence(frame.iloc[folds[fold]], own, _SHARPNESS, 1)

        self.sharpness_, self.coefficients_ = _SHARPNESS[0], np.zeros((3, 2))
        scores = np.empty((0, 2))
        with one_blas_thread():
            self.landmarks_ = landmarks(np.empty(0, np.intp), rng)
            if folds:
                truth = target.take(np.concatenate(folds))
                found = np.hstack(map_threads(held_out, range(len(folds)), self.n_jobs))
                fits = [_calibrated(own, truth) for own in found]
                tried = [own @ fit for own, fit in zip(found, fits, strict=True)]
                best = int(np.argmin([truth.family.score_loss(own, truth) for own in tried]))
                self.sharpness_, self.coefficients_ = _SHARPNESS[best], fits[best]
                scores = tried[best]
        sources = self.encoding_.sources[self.kept_]
        totals = np.bincount(sources, strengths[self.kept_], frame.shape[1])
        self.feature_importances_ = totals / (totals.sum() or 1)
        return scores

    def _strengths(self, frame: pd.DataFrame, target: Target, order: np.ndarray) -> np.ndarray:
        """Each term's squared correlation with the class, up to a common factor."""
        rows = np.concatenate([order[target.y[order] == k][:_SCREENED_ROWS] for k in range(2)])
        terms, is_second = self.encoding_.transform(frame.iloc[rows]), target.y[rows] == 1
        apart = terms[is_second].mean(axis=0) - terms[~is_second].mean(axis=0)
        return np.square(apart) / terms.var(axis=0).clip(1e-12)

    def _places(self, frame: pd.DataFrame) -> np.ndarray:
        terms = self.encoding_.transform(frame, type(self).__name__)
        return np.ascontiguousarray(terms[:, self.kept_], np.float32)

    def _evidence(
        self, frame: pd.DataFrame, landmarks: Any, sharpness: Any, n_jobs: int | None
    ) -> np.ndarray:
        """(sharpness, rows, 3): 1, less the first class's log density, and the second's."""
        signs = self._term_signs(self.encoding_)[self.kept_].astype(np.float32)
        places, out = self._places(frame), np.ones((len(sharpness), len(frame), 3))

        def fill(rows: slice) -> None:
            for k, side in enumerate((-1, 1)):
                distances = _distances(places[rows], landmarks[k], side * signs).astype(float)
                for own, rate in zip(out, sharpness, strict=True):
                    near = np.exp(-rate * distances)
                    own[rows, 1 + k] = side * np.log(near.mean(axis=1)) if near.size else 0

        map_threads(fill, row_blocks(len(frame), _BLOCK_ROWS), n_jobs)
        return out

    def _scores(self, X: Any) -> np.ndarray:
        evidence = self._evidence(as_frame(X), self.landmarks_, [self.sharpness_], self.n_jobs)
        return product_by_row(evidence[0], self.coefficients_)


def _landmarks(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """So that a saved model needs none of the rows. Too few rows to blend give none."""
    distinct = np.unique(places, axis=0) if places.size else places[:0]
    own = blends(distinct, rng) if len(distinct) >= _BLENDED_ROWS else distinct[:0]
    return np.ascontiguousarray(own.T)


def _calibrated(evidence: np.ndarray, truth: Target) -> np.ndarray:
    centre = np.append(0, evidence[:, 1:].mean(axis=0))
    terms, prior = evidence - centre, np.array([[0.0], [1], [1]])
    spread = np.square(terms).sum(axis=0)[:, None]
    fit = logistic_mode(Problem(terms, truth, spread, prior, n_signed=2), np.zeros((3, 2)))
    fit[0] -= centre @ fit
    return fit


@kernel
def _distances(places: np.ndarray, landmarks: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """(rows, landmarks). No term adds over 1, and with a sign it adds only its shortfall."""
    out = np.zeros((len(places), landmarks.shape[1]), np.float32)
    one = np.float32(1)
    for row in range(len(places)):
        line = out[row]
        for term in range(len(signs)):
            value, own = places[row, term], landmarks[term]
            below, above = np.float32(signs[term] >= 0), np.float32(signs[term] <= 0)
            for k in range(len(line)):
                gap = own[k] - value
                line[k] += min(max(below * gap, -above * gap), one)
    return out
