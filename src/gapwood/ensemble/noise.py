"""The distribution of a new y around a stack's mean, learned from its held-out rows.

Each family has a simple form for it. Small models of the columns then say how that form changes
from row to row, and the held-out errors give it its final shape.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Classes, Continuous, Family, NonNegative
from gapwood.core.target import Target, even_quantiles
from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.members import Training, on_threads
from gapwood.ensemble.weights import Stack, stack
from gapwood.parallel import Progress

_KEPT_QUANTILES = 399
_POWERS = [step / 4 for step in range(11)]
_LEAST_NOISE = 0.05  # of the held-out squared error, so that none is divided by next to nothing
_LEAST_ROWS = {"binary": 30, "continuous": 100, "nonnegative": 100}  # for a model of the columns
_BINARY = Classes.of([0, 1])
_SIDE_MEMBERS: dict[str, list[tuple[type, dict[str, str]]]] = {
    "binary": [(BoostedClassifier, {}), (LinearClassifier, {})],
    "continuous": [(kind, {"family": "normal"}) for kind in (BoostedRegressor, LinearRegressor)],
    "nonnegative": [
        (kind, {"family": "nonnegative"}) for kind in (BoostedRegressor, LinearRegressor)
    ],
}
_ROOT = 0.25  # tames a long right tail as a log does, without making a long left one
_LEAST_CHANCE = 0.1  # of the average one, in dividing a mean
_SLOPE_PULL = 4.0  # the prior precision of a slope of the log overdispersion
_STEPS = 8  # over which a count is spread between its lowest and its highest level
_HURDLE_ROWS, _HURDLE_EXPOSURES = 300, 20  # the latter is the greatest exposure over the least


class Rows(NamedTuple):
    """What a stack knows of some rows, in its `unit_` of y and at their exposure."""

    frame: pd.DataFrame
    mean: np.ndarray
    epistemic: np.ndarray  # the variance of the mean
    local: np.ndarray  # the members' view of the variance of y
    exposure: np.ndarray
    n_jobs: int | None

    def take(self, rows: np.ndarray) -> "Rows":
        arrays: dict[str, Any] = {name: getattr(self, name)[rows] for name in self._fields[1:-1]}
        return self._replace(frame=self.frame.iloc[rows], **arrays)


class Errors(NamedTuple):
    """The held-out rows' y in that unit, and each one's inner fold."""

    truth: Target
    folds: np.ndarray
    rng: np.random.Generator

    def of(self, family: Family, y: np.ndarray) -> "Errors":
        return self._replace(truth=Target(family, y, self.truth.weights))

    def take(self, rows: np.ndarray) -> "Errors":
        return Errors(self.truth.take(rows), self.folds[rows], self.rng)


@dataclass(frozen=True, eq=False)
class SideModel:
    """A small stack on the columns and the main stack's figures, with a constant as one member."""

    members: tuple[Any, ...]
    pool: Stack
    known: np.ndarray  # (2, figures): their range among the held-out rows

    @classmethod
    def learn(cls, rows: Rows, errors: Errors) -> tuple["SideModel", np.ndarray]:
        """The model, and its last output for each row while that was held out."""
        truth, family = errors.truth, errors.truth.family
        known = np.quantile(_figures(rows), [0.005, 0.995], axis=0)
        folds = [np.flatnonzero(errors.folds == k) for k in np.unique(errors.folds)]
        training, baseline = Training(_table(rows, known), truth, folds), family.baseline(truth)
        is_learnable = (
            truth.size >= _LEAST_ROWS[family.name] and len(folds) > 1 and np.ptp(truth.y) > 0
        )
        is_learnable = is_learnable and not family.indispensable(truth.y, errors.folds).any()
        members, held_out = [], [np.tile(baseline, (len(truth), 1))]
        for kind, settings in _SIDE_MEMBERS[family.name] if is_learnable else ():
            seed = int(errors.rng.integers(2**31))
            model = kind(random_state=seed, n_jobs=rows.n_jobs, **settings)
            held_out.append(training.fit(model, "fit_on_folds", folds=folds, progress=Progress()))
            members.append(on_threads(model, None))
        read = np.array(held_out)  # the held-out rows come fold after fold
        pool = stack(read, truth, n_draws=0)
        return cls(tuple(members), pool, known), pool.combine(family, read)[:, -1]

    def predict(self, family: Family, rows: Rows) -> np.ndarray:
        table = _table(rows, self.known)
        read = np.tile(self.pool.average, (1 + len(self.members), len(table), 1))
        for place in np.flatnonzero(self.pool.weights[1:]):
            read[1 + place] = family.outputs(on_threads(self.members[place], rows.n_jobs), table)
        return self.pool.combine(family, read)[:, -1]


def _figures(rows: Rows) -> np.ndarray:
    spreads = np.log(np.maximum([rows.epistemic, rows.local], 1e-12))
    return np.column_stack([rows.mean, *spreads, np.log(rows.exposure)])


def _table(rows: Rows, known: np.ndarray) -> pd.DataFrame:
    return _beside(rows.frame, _figures(rows).clip(*known))


def _beside(frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    both = [frame.reset_index(drop=True), pd.DataFrame(values)]
    return pd.concat(both, axis=1, ignore_index=True)


class Distribution(ABC):
    @classmethod
    @abstractmethod
    def learn(cls, rows: Rows, errors: Errors) -> Self: ...

    @abstractmethod
    def describe(self, rows: Rows, levels: list[float]) -> tuple[np.ndarray, ...]:
        """(levels, rows) quantiles of a new y, its variance, and the noise within that."""


@dataclass(frozen=True, eq=False)
class Noise(Distribution):
    """Errors of one shape, whatever it is, on a scale of each row's own."""

    level: float
    power: float  # of `local`
    known: tuple[float, float]  # the range of `local` among the held-out rows
    errors: np.ndarray  # evenly spaced quantiles of the errors over their predicted sd
    size: SideModel | None = None  # a factor on that sd
    inflation: float = 1.0  # of the factor, so that variances average to the squared error

    @classmethod
    def learn(cls, rows: Rows, errors: Errors) -> Self:
        truth, (epistemic, local) = errors.truth, rows[2:4]
        misses, mean = truth.y - rows.mean, truth.mean
        squares = mean(np.square(misses))
        if squares == 0:
            return cls(0.0, 0.0, (1.0, 1.0), np.zeros(1))
        total = max(squares - mean(epistemic), _LEAST_NOISE * squares)
        least, greatest = np.quantile(local, [0.02, 0.99]).tolist()
        known = (least, greatest) if least > 0 else (1.0, 1.0)
        shapes = [cls(1.0, power, known, misses) for power in _POWERS]
        options = [replace(s, level=total / mean(s._noise(local))) for s in shapes]
        spreads = [np.sqrt(option._noise(local) + epistemic) for option in options]
        # The Laplace likelihood, which single outliers sway less than they do the normal one.
        losses = [np.log(mean(np.abs(misses / sd))) + mean(np.log(sd)) for sd in spreads]
        best = np.argmin(truth.size * np.array(losses) + np.square(_POWERS))
        sizes = np.abs(misses / spreads[best])
        sizes = np.minimum(sizes, np.quantile(sizes[sizes > 0], 0.99))
        halves = errors._replace(folds=2 * errors.folds // (errors.folds.max() + 1))  # for speed
        size, factors = SideModel.learn(rows, halves.of(NonNegative(), sizes))
        inflation = float(np.sqrt(squares / mean(np.square(factors * spreads[best]))))
        scaled = misses / (inflation * factors * spreads[best])
        scaled = even_quantiles(scaled, truth.weights, _KEPT_QUANTILES)
        return replace(options[best], errors=scaled, size=size, inflation=inflation)

    def describe(self, rows: Rows, levels: list[float]) -> tuple[np.ndarray, ...]:
        total, noise = self.variances(rows)
        return rows.mean + self.factors(levels)[:, None] * np.sqrt(total), total, noise

    def variances(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        noise = self._noise(rows.local)
        if self.size is None:
            return rows.epistemic + noise, noise
        factors = np.square(self.inflation * self.size.predict(NonNegative(), rows))
        total = factors * (rows.epistemic + noise)
        return total, np.maximum(total - rows.epistemic, noise * np.minimum(factors, 1))

    def factors(self, levels: Any) -> np.ndarray:
        """A new error is equally likely to fall in each space between the held-out ones."""
        return np.quantile(self.errors, levels, method="weibull")

    def _noise(self, local: np.ndarray) -> np.ndarray:
        return self.level * (local.clip(*self.known) / self.known[1]) ** self.power


@dataclass(frozen=True, eq=False)
class Hurdle(Distribution):
    """A chance of 0. Otherwise y is its mean above 0 times a ratio, whose root has `Noise`."""

    chance: SideModel | None  # of a y above 0
    centre: SideModel  # of that root
    noise: Noise

    @classmethod
    def learn(cls, rows: Rows, errors: Errors) -> Self:
        y, logged, chance, chances = errors.truth.y, _logged(rows), None, np.ones(len(rows.mean))
        if not y.all():
            chance, chances = SideModel.learn(logged, errors.of(_BINARY, (y > 0).astype(int)))
        above, ratios = np.flatnonzero(y), y / _mean_above_zero(rows, chances, chance)
        roots, logged = errors.of(Continuous(), ratios**_ROOT).take(above), logged.take(above)
        centre, centres = SideModel.learn(logged, roots)
        return cls(chance, centre, Noise.learn(_rooted(logged, centres), roots))

    def describe(self, rows: Rows, levels: list[float]) -> tuple[np.ndarray, ...]:
        logged, chances = _logged(rows), np.ones(len(rows.mean))
        if self.chance is not None:
            chances = np.maximum(self.chance.predict(_BINARY, logged), 1e-12)
        typical, centres = (
            _mean_above_zero(rows, chances, self.chance),
            self.centre.predict(Continuous(), logged),
        )
        spread = np.sqrt(self.noise.variances(_rooted(logged, centres))[0])

        def values(factors: Any) -> np.ndarray:
            return typical * np.maximum(centres + factors * spread, 0) ** (1 / _ROOT)

        within = 1 - (1 - np.array(levels))[:, None] / chances
        quantiles = values(self.noise.factors(within.clip(0))) * (within > 0)
        squares = sum(np.square(values(error) - rows.mean) for error in self.noise.errors)
        total = (1 - chances) * np.square(rows.mean) + chances * squares / len(self.noise.errors)
        return quantiles, total, np.maximum(total - rows.epistemic, _LEAST_NOISE * total)


def _mean_above_zero(rows: Rows, chances: np.ndarray, model: SideModel | None) -> np.ndarray:
    return rows.mean / np.maximum(chances, _LEAST_CHANCE * model.pool.average[1] if model else 1)


def _logged(rows: Rows) -> Rows:
    """With the log of the mean, and variances relative to its square."""
    squares = np.square(rows.mean)
    return rows._replace(
        mean=np.log(rows.mean), epistemic=rows.epistemic / squares, local=rows.local / squares
    )


def _rooted(logged: Rows, centres: np.ndarray) -> Rows:
    """As `Noise` needs them for the root of a ratio. The log of the mean becomes a column."""
    frame, epistemic = _beside(logged.frame, logged.mean), _ROOT**2 * np.log1p(logged.epistemic)
    return logged._replace(frame=frame, mean=centres, epistemic=epistemic)


@dataclass(frozen=True, eq=False)
class Counts(Distribution):
    """A rounded `Hurdle`, which real counts follow more closely than any formula.

    It needs many rows, and knows only their exposures. Elsewhere a negative binomial serves, read
    at the levels at which the held-out counts really fell.
    """

    coefficients: np.ndarray  # of the log overdispersion, on 1 and the `_terms`
    known: np.ndarray  # (2, terms): their range among the held-out rows
    levels: np.ndarray  # evenly spaced quantiles of the held-out counts' levels
    hurdle: Hurdle | None = None
    exposures: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def learn(cls, rows: Rows, errors: Errors) -> Self:
        from scipy.optimize import minimize
        from scipy.stats import nbinom

        truth, y = errors.truth, errors.truth.y
        known = np.quantile(_terms(rows), [0.01, 0.99], axis=0)

        def loss(coefficients: np.ndarray) -> float:
            logs = nbinom.logpmf(y, *cls(coefficients, known, y)._parameters(rows))
            return _SLOPE_PULL * np.square(coefficients[1:]).sum() / 2 - truth.weighted(logs).sum()

        best = minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[(-12, 6), (-3, 3), (-3, 3)]).x
        below, up_to = nbinom.cdf([y - 1, y], *cls(best, known, y)._parameters(rows))
        spread = below + (np.arange(_STEPS)[:, None] + 0.5) / _STEPS * (up_to - below)
        weights = None if truth.weights is None else np.tile(truth.weights, _STEPS)
        levels = even_quantiles(spread.ravel(), weights, _KEPT_QUANTILES)
        least, greatest = float(rows.exposure.min()), float(rows.exposure.max())
        is_long = truth.size >= _HURDLE_ROWS and greatest <= _HURDLE_EXPOSURES * least
        hurdle = Hurdle.learn(rows, errors) if is_long else None
        return cls(best, known, levels, hurdle, (least, greatest))

    def describe(self, rows: Rows, levels: list[float]) -> tuple[np.ndarray, ...]:
        from scipy.stats import nbinom

        (least, greatest), n_rows = self.exposures, len(rows.mean)
        is_known = (least <= rows.exposure) & (rows.exposure <= greatest) & bool(self.hurdle)
        quantiles, total = np.empty((len(levels), n_rows)), np.empty(n_rows)
        if self.hurdle and len(own := np.flatnonzero(is_known)):
            found, total[own], _ = self.hurdle.describe(rows.take(own), levels)
            quantiles[:, own] = np.maximum(np.rint(found), found > 0)
        if len(own := np.flatnonzero(~is_known)):
            read = np.interp(levels, np.linspace(0, 1, len(self.levels) + 2), [0, *self.levels, 1])
            counts = nbinom(*self._parameters(rows.take(own)))
            quantiles[:, own] = counts.ppf(read.clip(1e-12, 1 - 1e-12)[:, None])
            total[own] = counts.var()
        return quantiles, total, np.maximum(total - rows.epistemic, _LEAST_NOISE * total)

    def _parameters(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        terms = _terms(rows).clip(*self.known) - self.known.mean(axis=0)
        logs = self.coefficients[0] + (terms * self.coefficients[1:]).sum(axis=1)
        shape = 1 / (np.exp(logs.clip(-12, 10)) + _logged(rows).epistemic)
        return shape, np.minimum(shape / (shape + rows.mean), 1 - 1e-15)


def _terms(rows: Rows) -> np.ndarray:
    """The logs of the mean and of the members' view of the relative variance."""
    return _figures(_logged(rows))[:, [0, 2]]


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "continuous": Noise,
    "count": Counts,
    "nonnegative": Hurdle,
}
