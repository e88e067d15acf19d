"""XGBoost on raw tables: one booster for each inner fold, stopped together and averaged."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from gapwood.core.outcomes import Count, NonNegative
from gapwood.core.target import Target
from gapwood.ensemble.features import (
    Combined,
    Gaps,
    LevelMeans,
    Tally,
    large_categories,
    screened_combinations,
)
from gapwood.ensemble.folds import held_out_rows, other_rows
from gapwood.ensemble.tuned import (
    Constrained,
    TunedClassifier,
    TunedRegressor,
)
from gapwood.parallel import Progress, map_threads, row_blocks
from gapwood.settings import check_count, check_number
from gapwood.table.binning import MISSING, UNKNOWN, Binning, ColumnBins, ordered_bins

_MOST_CUTS = 254
_STRIDE, _MOST_STRIDES, _UNTUNED_ROUNDS = 10, 200, 20
_PATIENCE = 3  # strides without a gain
_RATE = 0.08  # a slower one takes longer strides
_LEAST_GAIN = 1e-4
_TRIED_COLUMNS = 100
_BLOCK_ROWS = 4096
_STAND_INS = 8
_SHIFTS = 4
_MEAN_FOLDS = 10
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

Feature = Combined | Gaps | LevelMeans


class Derived(NamedTuple):
    """A feature, and the bins of each of its values."""

    feature: Feature
    bins: tuple[ColumnBins, ...]

    @classmethod
    def learn(cls, feature: Feature, values: np.ndarray, cuts: int) -> "Derived":
        return cls(feature, tuple(ordered_bins(own, lambda _: cuts) for own in values))

    def binned(self, values: np.ndarray) -> np.ndarray:
        out = np.empty(values.shape, np.uint16)
        for bins, own, line in zip(self.bins, values, out, strict=True):
            bins.assign(np.ascontiguousarray(own), line)
        return out


class _Boosted(Constrained):
    """
    Parameters
    ----------
    learning_rate : each tree's step.
    extra_depth : added to the trees' depth, which is 6 for classes and 4 otherwise.
    ridge : multiplies the penalty on the leaves' values.
    monotonic_cst : as the stacks' setting.

    Attributes
    ----------
    boosters_ : one `xgboost.Booster` for each inner fold. They read the bins of `binning_`, and
        then those of `derived_`.
    derived_ : the mean targets of large categories' levels, constrained columns' gaps, and screened
        ratios and differences.
    n_rounds_ : the rounds of each.
    shift_ : added to the scores, so that weighted rows' class shares are kept.
    stand_ins_ : each column's typical bins, over which a cell unlike any in training is averaged.
    feature_importances_ : each column's share of the gain of all splits.
    """

    def __init__(
        self,
        *,
        learning_rate: float = _RATE,
        extra_depth: int = 0,
        ridge: float = 1.0,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.learning_rate = learning_rate
        self.extra_depth = extra_depth
        self.ridge = ridge
        self.monotonic_cst = monotonic_cst

    def _tune(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        seed: np.random.SeedSequence,
        progress: Progress,
    ) -> np.ndarray:
        rate = check_number("learning_rate", self.learning_rate, above=0)
        depth = check_count("extra_depth", self.extra_depth, -3, 20)
        ridge = check_number("ridge", self.ridge, above=0)
        cuts = int(np.clip(len(frame) // 8, 15, _MOST_CUTS))
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: cuts)
        self.n_outputs_ = target.family.n_outputs
        parts = folds or [np.empty(0, np.intp)]
        states = seed.generate_state(len(parts)) >> 1
        derived, means = self._level_means(frame, target, folds, cuts, seed)
        truth, extra = target.take(np.concatenate(parts)), np.empty((0, len(frame)), np.uint16)
        binned[_replaced(derived)] = 1
        signed = np.flatnonzero(self._signs).tolist()
        if gaps := [Gaps((j,)) for j in signed if self.binning_.columns[j].has_gaps]:
            more, extra = self._derive(gaps, frame, cuts)
            derived += more

        def boosted(derived: list[Derived], extra: np.ndarray) -> _Trial:
            sources = self._sources(derived)
            settings = _settings(target, len(sources)) | {"learning_rate": rate}
            settings["max_depth"] += depth
            settings["lambda"] *= ridge
            if signed:
                settings["monotone_constraints"] = self._monotone_constraints(derived)
            kinds = ["q" if bins.level_bins is None else "c" for bins in self.binning_.columns]
            kinds += ["q"] * (len(sources) - len(kinds))
            runs = [
                _Run(
                    _cells(binned, own, extra), target, kinds, rows, settings | {"seed": int(state)}
                )
                for rows, own, state in zip(parts, means, states, strict=True)
            ]
            if folds:
                loss, n_rounds, scores = self._boost_to_early_stop(runs, truth, progress)
            else:
                runs[0].advance(_UNTUNED_ROUNDS)
                loss, n_rounds, scores = 0, _UNTUNED_ROUNDS, np.empty((0, self.n_outputs_))
            boosters = tuple(run.booster[:n_rounds] for run in runs)
            gains = _gains(boosters, sources, len(binned))
            return _Trial(loss, n_rounds, scores, boosters, gains, derived, extra)

        best = boosted(derived, extra)
        if folds:
            predicted = self._standardised_outputs(best.scores)
            tested = frame.iloc[np.concatenate(folds)]
            if found := screened_combinations(
                self.schema_, tested, truth, predicted, best.gains, self._signs
            ):
                more, bins = self._derive(found, frame, cuts)
                extra = np.vstack([extra, bins])
                best = min(best, boosted(derived + more, extra), key=lambda trial: trial.loss)
        self.boosters_, self.n_rounds_ = best.boosters, best.n_rounds
        self.derived_ = tuple(best.derived)
        self.stand_ins_ = _stand_ins([*binned, *means[0], *best.extra])
        self.shift_ = np.zeros(self.n_outputs_)
        if folds and target.weights is not None:
            self.shift_ = self._shift(best.scores, truth)
        self.feature_importances_ = best.gains / (best.gains.sum() or 1)
        return best.scores + self.shift_

    def _level_means(
        self,
        frame: pd.DataFrame,
        target: Target,
        folds: list[np.ndarray],
        cuts: int,
        seed: np.random.SeedSequence,
    ) -> tuple[list[Derived], list[np.ndarray]]:
        """The features, and for each fold their bins, in which no row sees its own target."""
        keys = large_categories(self.schema_) if folds else []
        derived, means = (
            [],
            [[np.empty((0, len(frame)), np.uint16)] for _ in range(len(folds) or 1)],
        )
        if keys:
            cells, parts = self.schema_.encode(frame), np.zeros(len(frame), np.intp)
            for k, rows in enumerate(held_out_rows(frame, target, _MEAN_FOLDS, seed)):
                parts[rows] = k
        for columns in keys:
            tally = Tally(columns, cells, target)
            values = [tally.cross_fitted(parts, rows) for rows in folds]
            derived.append(Derived.learn(tally.of_all_rows(), values[0], cuts))
            for own, of_fold in zip(means, values, strict=True):
                own.append(derived[-1].binned(of_fold))
        return derived, list(map(np.vstack, means))

    def _derive(
        self, features: Sequence[Feature], frame: pd.DataFrame, cuts: int
    ) -> tuple[list[Derived], np.ndarray]:
        cells = self.schema_.encode(frame)
        derived = [Derived.learn(own, own.values(cells), cuts) for own in features]
        return derived, np.vstack([own.binned(own.feature.values(cells)) for own in derived])

    def _sources(self, derived: list[Derived]) -> list[tuple[int, ...]]:
        """The table's columns behind each one that a booster reads."""
        plain = [(j,) for j in range(len(self.binning_.columns))]
        return [*plain, *(own.feature.columns for own in derived for _ in own.bins)]

    def _monotone_constraints(self, derived: list[Derived]) -> str:
        """XGBoost's setting, with the sign of each column that a booster reads."""
        more = (getattr(own.feature, "sign", 0) for own in derived for _ in own.bins)
        return f"({','.join(map(str, [*self._signs, *more]))})"

    def _boost_to_early_stop(
        self, runs: list["_Run"], truth: Target, progress: Progress
    ) -> tuple[float, int, np.ndarray]:
        """The least held-out loss over all folds, its number of rounds, and its scores."""
        least, best_rounds, best = np.inf, 0, np.empty(0)
        stride = max(round(_STRIDE * _RATE / self.learning_rate), 1)
        for rounds in range(stride, stride * _MOST_STRIDES + 1, stride):
            margins = map_threads(lambda run: run.advance(stride), runs, self.n_jobs)
            scores = _with_first_class(np.concatenate(margins), self.n_outputs_)
            loss = truth.family.score_loss(scores, truth)
            if loss < least * (1 - _LEAST_GAIN) - _LEAST_GAIN / 10:
                least, best_rounds, best = loss, rounds, scores
            elif rounds >= best_rounds + _PATIENCE * stride:
                break
            progress.advance()
        return least, best_rounds, best

    def _scores(self, X: Any) -> np.ndarray:
        binned = self.binning_.transform(X, type(self).__name__)
        if self.derived_:
            binned[_replaced(self.derived_)] = 1
            cells = self.schema_.encode(X)
            more = (own.binned(own.feature.values(cells)) for own in self.derived_)
            binned = np.vstack([binned, *more])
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

    def __init__(
        self,
        *,
        family: str = "auto",
        learning_rate: float = _RATE,
        extra_depth: int = 0,
        ridge: float = 1.0,
        monotonic_cst: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(family=family, random_state=random_state, n_jobs=n_jobs)
        self.learning_rate = learning_rate
        self.extra_depth = extra_depth
        self.ridge = ridge
        self.monotonic_cst = monotonic_cst

    def _averaged(self, scores: list[np.ndarray]) -> np.ndarray:
        family, one = self.family_, np.ones(1)
        return family.to_scores(family.from_scores(np.array(scores), one).mean(axis=0), one)


class _Trial(NamedTuple):
    loss: float
    n_rounds: int
    scores: np.ndarray  # of the held-out rows
    boosters: tuple[Any, ...]
    gains: np.ndarray
    derived: list[Derived]
    extra: np.ndarray  # the bins of what is derived without the target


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


def _replaced(derived: Iterable[Derived]) -> list[int]:
    """A split among very many levels fits noise, so such a column's means stand in for it."""
    means = [own.feature for own in derived if isinstance(own.feature, LevelMeans)]
    return [own.columns[0] for own in means if len(own.columns) == 1]


def _gains(boosters: tuple[Any, ...], sources: list[tuple[int, ...]], n_columns: int) -> np.ndarray:
    gains = np.zeros(n_columns)
    for booster in boosters:
        for name, gain in booster.get_score(importance_type="total_gain").items():
            columns = list(sources[int(name[1:])])
            gains[columns] += gain / len(columns)
    return gains


def _stand_ins(binned: list[np.ndarray]) -> np.ndarray:
    """(columns, stand-ins): evenly spaced quantiles, shuffled so that columns are unrelated."""
    places = ((np.arange(_STAND_INS) + 0.5) * len(binned[0]) / _STAND_INS).astype(np.intp)
    quantiles = np.array([np.sort(bins)[places] for bins in binned])
    return np.random.default_rng(0).permuted(quantiles, axis=1)


def _cells(*binned: np.ndarray) -> np.ndarray:
    cells = np.vstack(binned).T.astype(np.float32, order="C")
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
        "subsample": 0.8,
        "colsample_bytree": min(1, (_TRIED_COLUMNS / n_columns) ** 0.75),
        "colsample_bynode": 0.4 if n_columns > 4 else 1,
        "nthread": 1,
        "seed_per_iteration": True,  # its random stream belongs to a thread, not to a booster
    }
