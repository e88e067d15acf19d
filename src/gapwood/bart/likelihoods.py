"""BART's likelihood for each outcome family: the sums of trees to fit, and the way back to y.

A new family needs a subclass of `Likelihood`, its entry in `LIKELIHOODS` and, unless it is a
probit, an `Augmentation`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr, ndtri
from scipy.stats import norm

from gapwood.bart.augmentations import NegativeBinomial, StudentNoise, fences, is_tame, log_ways
from gapwood.bart.extrapolation import spread_levels
from gapwood.bart.posteriors import (
    CountPosterior,
    HurdlePosterior,
    NormalPosterior,
    ProbitPosterior,
    count_shape,
    exposed_chance,
    positive_centres,
    smeared,
)
from gapwood.bart.probits import unshrunk
from gapwood.bart.sampler import Augment, Run, Runs
from gapwood.bart.soft_splits import Scale, cell_positions
from gapwood.bart.state import GIVEN, NORMAL, PROBIT, BARTData
from gapwood.bart.sums import join_sums
from gapwood.core.posterior import Posterior
from gapwood.core.target import Target, relative_weights, standardise
from gapwood.trees.candidates import Candidates

_NOISE_DRAWS = 2000
_FARTHEST = 1e8  # standard deviations; any value so far out is as wild as the next
_HEADROOM = 1.5  # over the largest value that a training row both had and was expected to have
_POWERS = np.linspace(0, 1, 11).clip(0.001)
_SHAPE_ROWS = 4000
_SHAPE_PRIOR = np.array([[1.0, 0.0, -3.0, 0.0], [3.0, 0.5, 2.0, 0.7]])  # means, and deviations


class Response(NamedTuple):
    """What one sum of trees is fitted to."""

    rows: np.ndarray | slice
    likelihood: int
    y: np.ndarray
    offset: float = 0.0
    weights: np.ndarray | None = None  # of the chosen rows
    augment: Augment | None = None

    def on(self, candidates: Candidates, scale: Scale, binned: np.ndarray) -> BARTData:
        positions, y = cell_positions(scale, binned[:, self.rows]), self.y.astype(np.float32)
        weights = np.array(() if self.weights is None else self.weights, np.float32)
        return BARTData(candidates, scale, positions, self.likelihood, y, self.offset, weights)


class Likelihood(ABC):
    """A target as independent sums of trees, and the way back from their draws."""

    prior_scale: float  # of the half-Cauchy prior on a sum's standard deviation
    monitored: tuple[str, ...] = ("noise_sd", "leaf_sd", "n_splits")  # what `convergence` checks
    unit = 1.0  # of a sum, in the unit of the target
    responses: list[Response]

    @abstractmethod
    def __init__(self, target: Target) -> None: ...

    @abstractmethod
    def posterior(self, scale: Scale, grid: np.ndarray, runs: Runs) -> Posterior: ...

    def n_sweeps(self, n_rows: int) -> float:
        """A chain's default length. Sweeps are cheap on a short table."""
        return np.clip(1000 * (3000 / n_rows) ** 0.25, 500, 2000)


class Normal(Likelihood):
    """One sum for the standardised target, and one for the log variance of its noise."""

    prior_scale = 0.5

    def __init__(self, target: Target) -> None:
        self.weights, tame = target.weights, target.take(is_tame(target.y))
        # A few heavy rows would understate the spread.
        self.centre, self.unit = standardise(tame.y, tame.weights)[1], standardise(tame.y)[2]
        with np.errstate(over="ignore"):
            y = 2 * ((target.y / 2 - self.centre / 2) / (self.unit or 1))
        self.y = y.clip(-_FARTHEST, _FARTHEST)
        self.responses = [Response(slice(None), NORMAL, self.y, 0.0, self.weights, StudentNoise)]

    def posterior(self, scale: Scale, grid: np.ndarray, runs: Runs) -> NormalPosterior:
        (chains,) = runs
        sums = join_sums([run.sums for run in chains])
        log_variance = join_sums([run.noise for run in chains if run.noise])
        # Errors are shaped like the residuals: t would misjudge skew, and the mean with it.
        fits, scales = _fits(chains)
        residuals = self.y - fits
        rows = is_tame(residuals.mean(axis=0)) | is_tame((residuals / scales).mean(axis=0))
        residuals, scales = residuals[:, rows].ravel(), scales[:, rows].ravel()
        weights = np.tile(
            np.ones(len(rows)) if self.weights is None else self.weights, (len(fits), 1)
        )
        errors, weights = residuals / scales, weights[:, rows].ravel()
        # A ratio of totals keeps the overall mean, even if the noise's shape differs by row.
        skew, order = _ratio(residuals, scales, weights), np.argsort(errors)
        levels = spread_levels(-(-_NOISE_DRAWS // sums.n_draws) * sums.n_draws)
        ends = weights[order].cumsum()
        noise = self.unit * (errors[order[ends.searchsorted(levels * ends[-1])]] - skew)
        noise = noise.reshape(-1, sums.n_draws)
        return NormalPosterior(scale, grid, sums, self.centre, self.unit, noise, log_variance, skew)

    def n_sweeps(self, n_rows: int) -> float:
        """The second sum takes the rest of the time."""
        return 0.85 * super().n_sweeps(n_rows)


class Counts(Likelihood):
    """A negative binomial, whose log rate is the sum."""

    prior_scale = 0.5

    def __init__(self, target: Target) -> None:
        self.target = target
        self.exposure = np.ones(len(target)) if target.exposure is None else target.exposure
        rate = _ratio(_tamed(target.y, self.exposure), self.exposure, target.weights)
        augment = partial(NegativeBinomial, y=target.y, log_exposure=np.log(self.exposure))
        offset = float(np.log(rate))
        self.responses = [
            Response(slice(None), GIVEN, 0 * target.y, offset, target.weights, augment)
        ]

    def posterior(self, scale: Scale, grid: np.ndarray, runs: Runs) -> Posterior:
        (chains,) = runs
        sums, target = join_sums([run.sums for run in chains]), self.target
        means = np.exp(_fits(chains)[0]) * self.exposure
        tamed = _tamed(target.y, means.mean(axis=0))
        level = _ratio(tamed, means.mean(axis=0), target.weights)
        # One draw for each of a few thousand rows.
        rows = np.linspace(0, len(target) - 1, min(means.size, _SHAPE_ROWS)).round().astype(int)
        log_mean = np.log(level * means[np.arange(len(rows)) % len(means), rows])
        y, known = (
            tamed[rows],
            tuple(np.quantile(log_mean, [0.01, 0.99]).tolist()),
        )
        weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        weights = weights * min(len(target) / len(rows), 1)

        def loss(shape: np.ndarray) -> float:
            size, zeros = count_shape(shape, known, log_mean)
            odds = np.exp(log_mean) / (1 - zeros) / size
            own = log_ways(y, size) + y * np.log(odds) - (y + size) * np.log1p(odds)
            own += np.log1p(-zeros)
            own = np.where(y == 0, np.log(zeros + np.exp(own)), own)
            prior = np.square((shape - _SHAPE_PRIOR[0]) / _SHAPE_PRIOR[1]).sum() / 2
            return (prior - (weights * own).sum()) / weights.sum()

        bounds = [(-8, 12), (-1.5, 1.5), (-12, 6), (-1.5, 1.5)]
        shape = minimize(loss, _SHAPE_PRIOR[0], method="L-BFGS-B", bounds=bounds, tol=1e-6).x
        sums = sums._replace(offset=sums.offset + float(np.log(level)))
        ceiling = (np.minimum(target.y, level * means.mean(axis=0)) / self.exposure).max()
        return CountPosterior(scale, grid, sums, known, shape, _HEADROOM * float(ceiling))

    def n_sweeps(self, n_rows: int) -> float:
        """Counts say less than continuous values, so there is less detail to settle."""
        return 0.75 * super().n_sweeps(n_rows)


class Hurdle(Likelihood):
    """A probit for whether y is above 0, and `Normal` for a power of what is.

    With an exposure, the target is the rate, and the exposure one more weight.
    """

    prior_scale = 0.7

    def __init__(self, target: Target) -> None:
        self.exposure = np.ones(len(target)) if target.exposure is None else target.exposure
        weights = self.exposure * (1 if target.weights is None else target.weights)
        self.rates = Target(target.family, target.y / self.exposure, relative_weights(weights))
        self.is_positive = target.y > 0
        positive = self.rates.take(self.is_positive)
        self.median = float(np.median(positive.y))
        self.positive = replace(positive, y=positive.y / self.median)
        self.power = _symmetric_power(self.positive.y)
        self.sizes = Normal(replace(self.positive, y=self.positive.y**self.power))
        self.responses = [self.sizes.responses[0]._replace(rows=self.is_positive)]
        if not self.is_positive.all():
            self.occurrence = Probit(replace(self.rates, y=self.is_positive.astype(int)))
            self.responses += self.occurrence.responses

    def posterior(self, scale: Scale, grid: np.ndarray, runs: Runs) -> Posterior:
        sizes, y, power = self.sizes.posterior(scale, grid, runs[:1]), self.positive.y, self.power
        fits, scales = _fits(runs[0])
        centres = positive_centres(sizes, fits, scales)
        # Duan's smearing at each scale of the noise, but no error counts for more than was seen.
        most = np.log(fences(y / (centres ** (1 / power)).mean(axis=0))[1]).clip(max=100)
        least, greatest = np.quantile(scales / centres, [0.01, 0.99]).tolist()
        points = np.geomspace(least, greatest, 16)
        factors = 1 + points[:, None] * (sizes.noise.ravel() + sizes.spread * sizes.skew)
        factors = factors.clip(0, np.exp(power * most)) ** (1 / power)
        smearing = np.array([points, factors.mean(axis=1), np.square(factors).mean(axis=1)])
        means = smeared(centres, scales, power, smearing).mean(axis=0)
        # The level of least Tweedie deviance, which a few large rows sway less than a total.
        level = _ratio(_tamed(y, means) / means**0.5, means**0.5, self.positive.weights)
        usual = float(np.average(self.exposure, weights=self.rates.weights))
        occurrence, exposure_power = None, 0.0
        if runs[1:]:
            occurrence = self.occurrence.posterior(scale, grid, runs[1:])
            chances = occurrence.probabilities(_fits(runs[1])[:1])[..., 1].mean(axis=0)
            exposure_power = self._exposure_power(chances, usual)
        return HurdlePosterior(
            scale,
            grid,
            sizes.sums,
            sizes,
            power,
            self.median,
            smearing,
            ceiling=_HEADROOM * float(np.minimum(y / level, means).max()),
            level=level,
            occurrence=occurrence,
            usual_exposure=usual,
            exposure_power=exposure_power,
        )

    def n_sweeps(self, n_rows: int) -> float:
        return super().n_sweeps(n_rows) / len(self.responses) ** 0.7

    def _exposure_power(self, chances: np.ndarray, usual: float) -> float:
        """The one that best predicts which values are above 0."""
        powers = np.linspace(0, 1, 11)
        errors = exposed_chance(chances, self.exposure / usual, powers[:, None]) - self.is_positive
        return float(powers[np.square(errors).mean(axis=1).argmin()])


class Probit(Likelihood):
    """A sequential probit: one sum for each class but the last, against the classes after it."""

    prior_scale = 1.5
    monitored = ("leaf_sd", "n_splits")

    def __init__(self, target: Target) -> None:
        # Common classes go first, which leaves the fewest rows to the later sums.
        self.order = np.argsort(-np.bincount(target.y), kind="stable")
        rank = np.argsort(self.order)[target.y]
        self.weights = target.weights
        weights, self.tilt = _within_classes(target.y, target.weights)
        self.responses = [probit_response(rank >= k, rank == k, weights) for k in range(rank.max())]

    def posterior(self, scale: Scale, grid: np.ndarray, runs: Runs) -> ProbitPosterior:
        steps, pulls = [], []
        for response, chains in zip(self.responses, runs, strict=True):
            sums, fits = join_sums([run.sums for run in chains]), _fits(chains)[0]
            # A normal prior's pull is one over its variance. Without a signal it does no harm.
            doubts, variance = fits.var(axis=0) * len(fits) / max(len(fits) - 1, 1), fits.var()
            signal = variance - doubts.mean()
            pulls.append(np.sqrt(signal / variance) / variance if signal > 0 else 0.0)
            latents, weights = unshrunk(fits, sums.offset, pulls[-1]), None
            if self.weights is not None:
                # A heavy row stands for rows that were not fitted, so its own pull is taken out.
                weights, own = self.weights[response.rows], response.y * fits.mean(axis=0)
                slopes = response.y * np.exp(norm.logpdf(own) - log_ndtr(own))
                leverage = doubts * (1 if response.weights is None else response.weights)
                latents = latents - leverage.clip(max=1) * slopes
            # Neither the stretch nor the tilt may change the overall rate.
            shift = _shift_to_rate(latents, response, weights)
            shift -= _shift_to_rate(fits, response, response.weights)
            steps.append(sums._replace(offset=sums.offset + shift))
        return ProbitPosterior(scale, grid, tuple(steps), self.order, self.tilt, np.array(pulls))

    def n_sweeps(self, n_rows: int) -> float:
        """Labels say less than continuous values, so there is less detail to settle."""
        return max(super().n_sweeps(n_rows) * min((200 / n_rows) ** 0.25, 1), 400)


def probit_response(rows: np.ndarray, is_class: np.ndarray, weights: np.ndarray | None) -> Response:
    is_class, weights = is_class[rows], None if weights is None else weights[rows]
    others, own = np.bincount(is_class, weights, minlength=2)
    offset = float(ndtri((own + 0.5) / (own + others + 1)))
    return Response(rows, PROBIT, np.where(is_class, 1, -1), offset, weights)


def _shift_to_rate(latents: np.ndarray, response: Response, weights: np.ndarray | None) -> float:
    """Newton's step toward the latents that, tilted to these weights, give the weighted rate."""
    is_class = response.y > 0
    totals = np.bincount(is_class, weights)
    tilt = totals / np.bincount(is_class, response.weights)
    chances = ndtr(latents)
    scale = tilt[1] * chances + tilt[0] * (1 - chances)
    slopes = tilt.prod() * norm.pdf(latents) / scale**2
    rate, slope = (
        np.average(own.mean(axis=0), weights=weights) for own in (tilt[1] * chances / scale, slopes)
    )
    # Where the classes are all but separate, the rate says little about the shift.
    return float((totals[1] / totals.sum() - rate) / (slope + tilt.min() / totals.sum()))


def _within_classes(
    y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Weights as a product: each row's own, and its class's, which only multiplies the odds.

    Each class then counts for its own effective number of rows. Otherwise the oversampled events
    of a case-control table would count for next to nothing.
    """
    if weights is None:
        return None, None
    tilt = np.bincount(y, weights**2) / np.bincount(y, weights)
    own = weights / tilt[y]
    return None if np.allclose(own, 1) else own, tilt / tilt.max()


LIKELIHOODS: dict[str, type[Likelihood]] = {
    "continuous": Normal,
    "count": Counts,
    "nonnegative": Hurdle,
    "binary": Probit,
    "multiclass": Probit,
}


def _symmetric_power(y: np.ndarray) -> float:
    """The power that leaves the least skew. The smallest is in effect the logarithm."""
    bulk = np.quantile(y, np.linspace(0.01, 0.99, 99)) ** _POWERS[:, None]
    bulk -= bulk.mean(axis=1, keepdims=True)
    skew = np.mean(bulk**3, axis=1) / np.maximum(bulk.std(axis=1) ** 3, 1e-100)
    return float(_POWERS[np.abs(skew).argmin()])


def _tamed(y: np.ndarray, means: np.ndarray) -> np.ndarray:
    """y, but for no wild multiple of its mean."""
    return np.minimum(y, means * fences((y / means)[y > 0])[1])


def _ratio(seen: np.ndarray, expected: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(seen, weights=weights) / np.average(expected, weights=weights))


def _fits(chains: Sequence[Run]) -> np.ndarray:
    return np.concatenate([run.fits for run in chains], axis=1, dtype=float)
