"""What BART's drawn sums say about new rows. What others call `binned` comes from `locate`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import nbinom

from gapwood.bart.extrapolation import Extrapolated, extrapolate
from gapwood.bart.probits import class_chances, unshrunk
from gapwood.bart.soft_splits import Scale
from gapwood.bart.sums import TreeSums
from gapwood.core.posterior import Drawn, draws_last, sorted_quantiles

_DRAW_CEILING = 3.0


@dataclass(frozen=True, eq=False)
class _OfSums(Drawn):
    scale: Scale
    grid: np.ndarray | None  # of `even_bins`; None stays flat beyond the training range

    def _at(self, sums: TreeSums, cells: np.ndarray) -> Extrapolated:
        return extrapolate(sums, self.scale, self.grid, cells)


@dataclass(frozen=True, eq=False)
class ProbitPosterior(_OfSums):
    """Step k is a probit for class `order[k]` against the classes after it."""

    steps: tuple[TreeSums, ...]
    order: np.ndarray
    tilt: np.ndarray | None  # (classes,): what the rows' weights multiply the odds by
    pulls: np.ndarray | None  # (steps,): for `unshrunk`

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.steps[0].n_draws, len(self.order)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        latents = []
        for k, step in enumerate(self.steps):
            sums = self._at(step, binned)
            if self.pulls is not None:
                sums = sums._replace(edge=unshrunk(sums.edge, step.offset, self.pulls[k]))
            latents.append(sums.linear())
        return self.probabilities(latents)

    def probabilities(self, latents: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """(draws, rows, classes), from each step's (draws, rows)."""
        out = class_chances(latents, self.order)
        if self.tilt is not None:
            out *= self.tilt[:, None, None]
            out /= sum(out)
        return out.T


@dataclass(frozen=True, eq=False)
class _Regression(_OfSums):
    sums: TreeSums

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.sums.n_draws, 1

    def exposed(self, binned: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        binned[-1] = exposure
        return binned


@dataclass(frozen=True, eq=False)
class NormalPosterior(_Regression):
    centre: float
    spread: float
    noise: np.ndarray  # (repeats, draws): errors to add to each draw, at a scale of 1
    log_variance: TreeSums | None  # with fewer draws; None is a scale of 1 in every row
    skew: float  # how far the mean lies above the sum, in scales

    def scales(self, cells: np.ndarray) -> np.ndarray:
        """(draws, rows): of the noise."""
        if self.log_variance is None:
            return np.ones((self.sums.n_draws, 1))
        own = np.exp(extrapolate(self.log_variance, self.scale, None, cells).edge / 2)
        return own[np.arange(self.sums.n_draws) * len(own) // self.sums.n_draws]

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        sums = self._at(self.sums, binned).linear() + self.skew * self.scales(binned)
        return self.centre + self.spread * sums[..., None]

    def outcomes(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        errors = self.noise[..., None] * self.scales(binned)
        return (draws + errors[..., None]).reshape(-1, *draws.shape[1:])

    def uncertainty_of(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        return _variances(draws, self.noise.var() * _mean(self.scales(binned) ** 2))


@dataclass(frozen=True, eq=False)
class CountPosterior(_Regression):
    """The sum is the log rate. Around it, counts are negative binomial with extra zeros."""

    known: tuple[float, float]  # the range of the training rows' log means
    shape: np.ndarray  # (4,): for `count_shape`
    ceiling: float  # of a row's rate within the training range

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        sums = self._at(self.sums, binned)
        rates = np.exp(sums.edge)
        return (rates * _below(self.ceiling, rates) * sums.factors() * binned[-1])[..., None]

    def quantiles_of(
        self, draws: np.ndarray, binned: np.ndarray, levels: list[float]
    ) -> np.ndarray:
        mean = _mean(draws[..., 0])
        size, zeros = count_shape(self.shape, self.known, np.log(mean))
        # The doubt about the mean is one more gamma factor, so it only lowers the size.
        size = 1 / ((1 + 1 / size) * _mean((draws[..., 0] / mean) ** 2) - 1)
        within = (np.array(levels)[:, None] - zeros) / (1 - zeros)
        counts = nbinom.ppf(np.maximum(within, 0), size, size / (size + mean / (1 - zeros)))
        return np.maximum(counts, 0).T[:, None]

    def uncertainty_of(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        mean, squares = _mean(draws[..., 0]), _mean(draws[..., 0] ** 2)
        size, zeros = count_shape(self.shape, self.known, np.log(mean))
        return _variances(draws, mean + squares * (1 / size + zeros) / (1 - zeros))


def count_shape(
    shape: np.ndarray, known: tuple[float, float], log_mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The size, and the share of extra zeros. Each is linear in the log mean, on its own link."""
    place = log_mean.clip(*known) - (known[0] + known[1]) / 2
    return np.exp(shape[0] + shape[1] * place), expit(shape[2] + shape[3] * place)


@dataclass(frozen=True, eq=False)
class HurdlePosterior(_Regression):
    """Whether y is above 0, and if so its size, whose Box-Cox transform has additive noise."""

    sizes: NormalPosterior  # of (y / unit)^power, from `sums`
    power: float
    unit: float
    smearing: np.ndarray  # (3, points): relative scales, and the noise's mean factor and its square
    ceiling: float  # of a row's mean size within the training range, in units
    level: float  # corrects the means on the training rows
    occurrence: ProbitPosterior | None  # None if y is never 0
    usual_exposure: float
    exposure_power: float  # 1 if events come steadily, 0 if the exposure only makes them larger

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        means = smeared(*self._centres(binned), self.power, self.smearing)
        return (self.level * self.unit * means * self._chances(binned) * binned[-1])[..., None]

    def quantiles_of(
        self, draws: np.ndarray, binned: np.ndarray, levels: list[float]
    ) -> np.ndarray:
        centres, scales = self._centres(binned)
        errors = self.sizes.noise + self.sizes.spread * self.sizes.skew
        outcomes = draws_last((centres + errors[..., None] * scales).reshape(-1, binned.shape[1]))
        outcomes.sort()
        usual = _mean(self._chances(binned))
        chance = self._exposed_chance(usual, binned)
        within = 1 - (1 - np.array(levels)) / chance[:, None]
        sizes = sorted_quantiles(outcomes, np.maximum(within, 0)).clip(0) ** (1 / self.power)
        return (sizes * (usual / chance * binned[-1] * self.unit)[:, None] * (within > 0))[:, None]

    def uncertainty_of(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        (centres, scales), (points, means, squares) = self._centres(binned), self.smearing
        ratios = np.interp(scales / centres, points, squares / means**2)
        chances = self._exposed_chance(self._chances(binned), binned)
        return _variances(draws, _mean(draws[..., 0] ** 2 * np.maximum(ratios / chances - 1, 0)))

    def _centres(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(draws, rows): the transformed size without noise, and the scale of that noise."""
        sums, scales = self._at(self.sums, cells), self.sizes.scales(cells)
        centres = positive_centres(self.sizes, sums.edge, scales)
        factors = sums.factors(self.sizes.spread / self.power / centres)
        factors *= _below(self.ceiling, smeared(centres, scales, self.power, self.smearing))
        return centres * factors**self.power, scales

    def _chances(self, cells: np.ndarray) -> np.ndarray:
        """(draws, rows): that y is above 0, at the usual exposure."""
        if self.occurrence is None:
            return np.ones((1, cells.shape[1]))
        return np.maximum(self.occurrence.block_draws(cells)[..., 1], 1e-100)

    def _exposed_chance(self, usual: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return exposed_chance(
            usual, cells[-1].astype(float) / self.usual_exposure, self.exposure_power
        )


def positive_centres(sizes: NormalPosterior, sums: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.maximum(sizes.centre + sizes.spread * sums, sizes.spread * scales / 4)


def smeared(
    centres: np.ndarray, scales: np.ndarray, power: float, smearing: np.ndarray
) -> np.ndarray:
    return centres ** (1 / power) * np.interp(scales / centres, smearing[0], smearing[1])


def _below(ceiling: float, draws: np.ndarray) -> np.ndarray:
    """The factors that keep each row's mean under the ceiling, and each draw not far above it.

    Effects multiply, so that a rare mix of them would run far past anything ever seen.
    """
    factors = _DRAW_CEILING * ceiling / np.maximum(draws, _DRAW_CEILING * ceiling)
    return factors * ceiling / np.maximum(_mean(factors * draws), ceiling)


def exposed_chance(
    usual: np.ndarray, exposure: np.ndarray, power: np.ndarray | float
) -> np.ndarray:
    return -np.expm1(np.log1p(-usual.clip(max=1 - 1e-15)) * exposure**power)


def _mean(draws: np.ndarray) -> np.ndarray:
    return draws_last(draws).mean(axis=-1)


def _variances(draws: np.ndarray, aleatoric: np.ndarray) -> np.ndarray:
    return np.pad(draws_last(draws).var(axis=-1), ((0, 0), (0, 1))) + aleatoric[:, None]
