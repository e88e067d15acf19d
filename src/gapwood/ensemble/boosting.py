"""XGBoost on raw tables: one booster for each inner fold, stopped together and averaged."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from gapwood.core.outcomes import Count, NonNegative
from gapwood.core.target import Target
from gapwood.ensemble.folds import other_rows
from gapwood.ensemble.tuned import (
    Tuned,
    TunedClassifier,
    TunedRegressor,
)
from gapwood.parallel import Progress, map_threads, row_blocks
from gapwood.table.binning import MISSING, UNKNOWN, Binning

_MOST_CUTS = 254
_STRIDE, _MOST_ROUNDS, _UNTUNED_ROUNDS = 10, 2000, 20
_PATIENCE = 3  # strides without a gain
_LEAST_GAIN = 1e-4
_TRIED_COLUMNS = 100
_BLOCK_ROWS = 4096
_STAND_INS = 8
_SHIFTS = 4
_DEEP = {"max_depth": 6, "min_child_weight": 0.5}
_LOG_LINK = {"objective": "reg:tweedie", "num_class": 0, "max_depth": 4, "max_delta_step": 1.5}
_LIKELIHOODS: dict[str, dict[str, Any]] = {
    "binary": {"objective": "binary:logistic", "num_class": 0} | _DEEP,
    "multiclass": {"objective": "multi:softprob"} | _DEEP,
    "continuous": {"objective": "reg:squarederror", "num_class": 0}
    | {"max_depth": 4, "min_child_weight": 3},
    "count": _LOG_LINK | {"tweedie_variance_power": Count.power},  # Poisson
    "nonnegative": _LOG_LINK | {"tweedie_variance_power": NonNegative.power},
}


class _Boosted(Tuned):
    """
    Attributes
    ----------
    boosters_ : one `xgboost.Booster` for each inner fold. They read the bins of `binning_`.
    n_rounds_ : the rounds of each.
    shift_ : added to the scores, so that weighted rows' class shares are kept.
    stand_ins_ : each column's typical bins, over which a cell unlike any in training is averaged.
    feature_importances_ : each column's share of the gain of all splits.
    """

    def _tune(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        cuts = int(np.clip(len(frame) // 8, 15, _MOST_CUTS))
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: cuts)
        self.n_outputs_ = target.family.n_outputs
        self.stand_ins_ = _stand_ins(binned)
        cells, settings = _cells(binned), _settings(target, len(binned))
        kinds = ["q" if bins.level_bins is None else "c" for bins in self.binning_.columns]
        parts = folds or [np.empty(0, np.intp)]
        states = seed.generate_state(len(parts)) >> 1
        runs = [
            _Run(cells, target, kinds, rows, settings | {"seed": int(state)})
            for rows, state in zip(parts, states, strict=True)
        ]
        if folds:
            truth = target.take(np.concatenate(folds))
            self.n_rounds_, held_out = self._boost_to_early_stop(runs, truth, progress)
        else:
            runs[0].advance(_UNTUNED_ROUNDS)
            self.n_rounds_, held_out = _UNTUNED_ROUNDS, np.empty((0, self.n_outputs_))
        self.shift_ = np.zeros(self.n_outputs_)
        if folds and target.weights is not None:
            self.shift_ = self._shift(held_out, truth)
            held_out = held_out + self.shift_
        self.boosters_ = tuple(run.booster[: self.n_rounds_] for run in runs)
        gains = np.zeros(len(binned))
        for booster in self.boosters_:
            for name, gain in booster.get_score(importance_type="total_gain").items():
                gains[int(name[1:])] += gain
        self.feature_importances_ = gains / (gains.sum() or 1)
        return held_out

    def _boost_to_early_stop(
        self, runs: list["_Run"], truth: Target, progress: Progress
    ) -> tuple[int, np.ndarray]:
        """The number of rounds with the least held-out loss over all folds, and its scores."""
        least, best_rounds, best = np.inf, 0, np.empty(0)
        for rounds in range(_STRIDE, _MOST_ROUNDS + 1, _STRIDE):
            margins = map_threads(lambda run: run.advance(_STRIDE), runs, self.n_jobs)
            scores = _with_first_class(np.concatenate(margins), self.n_outputs_)
            loss = truth.family.score_loss(scores, truth)
            if loss < least * (1 - _LEAST_GAIN) - _LEAST_GAIN / 10:
                least, best_rounds, best = loss, rounds, scores
            elif rounds >= best_rounds + _PATIENCE * _STRIDE:
                break
            progress.advance()
        return best_rounds, best

    def _scores(self, X: Any) -> np.ndarray:
        binned = self.binning_.transform(X, type(self).__name__)
        odd, scores = (binned == UNKNOWN).any(axis=0), np.empty((binned.shape[1], self.n_outputs_))
        if not odd.all():
            scores[~odd] = self._margins(binned[:, ~odd])
        if odd.any():  # XGBoost would send such a cell one fixed way, and be sure of the result
            own = binned[:, odd]
            tried = [np.where(own == UNKNOWN, bins[:, None], own) for bins in self.stand_ins_.T]
            scores[odd] = self._averaged([self._margins(cells) for cells in tried])
        return scores + self.shift_

    def _shift(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        """What to add to the scores of a fit to weighted rows, given its held-out ones."""
        return np.zeros(self.n_outputs_)

    @abstractmethod
    def _averaged(self, scores: list[np.ndarray]) -> np.ndarray:
        """The scores of the mean of these scores' predictions."""

    def _margins(self, binned: np.ndarray) -> np.ndarray:
        cells = _cells(binned)

        def mean_margins(rows: slice) -> np.ndarray:
            total: Any = 0.0
            for booster in self.boosters_:
                own = booster.inplace_predict(cells[rows], predict_type="margin")
                total += _with_first_class(own, self.n_outputs_)
            return np.divide(total, len(self.boosters_))

        blocks = row_blocks(len(cells), _BLOCK_ROWS)
        return np.concatenate(map_threads(mean_margins, blocks, self.n_jobs))


class BoostedClassifier(TunedClassifier, _Boosted):
    """Gradient-boosted trees for classes, which choose their rounds by early stopping."""

    def _averaged(self, scores: list[np.ndarray]) -> np.ndarray:
        return np.logaddexp.reduce(log_softmax(scores, axis=2), axis=0)

    def _shift(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        """Trees memorise the few heavy rows of an undersampled class, and then expect too few."""
        shares, shift = truth.family.baseline(truth), np.zeros(self.n_outputs_)
        for _ in range(_SHIFTS):
            predicted = np.average(self._outputs(scores + shift), axis=0, weights=truth.weights)
            shift += np.log(shares / predicted).clip(-0.2, 0.2)
        return shift


class BoostedRegressor(TunedRegressor, _Boosted):
    """Gradient-boosted regression trees, which choose their rounds by early stopping."""

    def _averaged(self, scores: list[np.ndarray]) -> np.ndarray:
        family, one = self.family_, np.ones(1)
        return family.to_scores(family.from_scores(np.array(scores), one).mean(axis=0), one)


class _Run:
    """One fold's booster. It has one thread, so that the number of cores changes no sum."""

    def __init__(
        self,
        cells: np.ndarray,
        target: Target,
        kinds: list[str],
        held_out: np.ndarray,
        settings: dict[str, Any],
    ) -> None:
        import xgboost

        rows = other_rows(held_out, len(cells))
        shared: dict[str, Any] = {"feature_types": kinds, "nthread": 1}
        weights = None if target.weights is None else target.weights[rows]
        self._train = xgboost.QuantileDMatrix(cells[rows], target.y[rows], weight=weights, **shared)
        self._test = xgboost.DMatrix(cells[held_out], **shared) if len(held_out) else None
        self.booster = xgboost.Booster(settings, [self._train, self._test or self._train])

    def advance(self, rounds: int) -> np.ndarray:
        """Boost, and return the held-out margins, which XGBoost caches between calls."""
        done = self.booster.num_boosted_rounds()
        for iteration in range(done, done + rounds):
            self.booster.update(self._train, iteration)
        return self.booster.predict(self._test or self._train, output_margin=True)


def _stand_ins(binned: np.ndarray) -> np.ndarray:
    """(columns, stand-ins): evenly spaced quantiles, shuffled so that columns are unrelated."""
    places = ((np.arange(_STAND_INS) + 0.5) * binned.shape[1] / _STAND_INS).astype(np.intp)
    quantiles = np.array([np.sort(bins)[places] for bins in binned])
    return np.random.default_rng(0).permuted(quantiles, axis=1)


def _cells(binned: np.ndarray) -> np.ndarray:
    cells = binned.T.astype(np.float32, order="C")
    cells[cells == MISSING] = np.nan
    return cells


def _with_first_class(margins: np.ndarray, width: int) -> np.ndarray:
    """Scores for each output, though XGBoost gives two classes just their log odds."""
    margins = margins.reshape(len(margins), -1).astype(np.float64)
    return np.pad(margins, ((0, 0), (width - margins.shape[1], 0)))


def _settings(target: Target, n_columns: int) -> dict[str, Any]:
    # Where y is mostly noise, as a rare claim is, a leaf needs many more rows.
    noise = max(target.mean(np.square(target.y - 1)), 1) if target.family.power else 1
    return {
        "num_class": target.family.n_outputs,
        "min_child_weight": min(3 * noise, target.size / 20),
        "lambda": noise,
        **_LIKELIHOODS[target.family.name],
        "learning_rate": 0.08,
        "subsample": 0.8,
        "colsample_bytree": min(1, (_TRIED_COLUMNS / n_columns) ** 0.75),
        "colsample_bynode": 0.4 if n_columns > 4 else 1,
        "nthread": 1,
        "seed_per_iteration": True,  # its random stream belongs to a thread, not to a booster
    }
