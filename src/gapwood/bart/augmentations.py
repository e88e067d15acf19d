"""The Gibbs steps of BART's regressions: noise that varies by row, counts, and wild values."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, gammaln

from gapwood.bart.chain import LEAST_NOISE
from gapwood.bart.plan import BARTPlan
from gapwood.bart.sampler import Augmentation, Chain, early_sweeps
from gapwood.bart.state import GIVEN, NORMAL
from gapwood.bart.sums import TreeSums

WILD_CHANCE = 1e-4
LEAST_WILD = 3.0  # standard deviations of y; a row within them may only be hard to fit
WILD_COUNT = 10.0  # the median wild count, over the mean count
DEGREES = (8.0, 64.0)  # the range of the noise's degrees of freedom, whose logarithm is uniform
NOISE_TREES = 10
NOISE_PRIOR_SD = 1.0  # the half-Cauchy scale of the standard deviation of the log variance
_LEAST_SIZE, _MOST_SIZE = 0.01, 20.0  # of a negative binomial; the latter is times the mean count
_NOISE_STEPS, _NOISE_INTERVALS = 30, (20, 100)
_NOISE_SWEEPS = 0.12  # for each sweep of the mean
_MOST_PRECISION = 100  # times that of the average variance
_COUNT_INTERVAL = 8
_MOST_ODDS = 20.0
_FAR = 5.0  # standard deviations of y
_EVEN_SHARE = 0.8
_TIED_SHARE = 0.2
_MOST_SKEW = 0.12  # scales from the mode to the mean
_FENCE = 3.0  # times the range of the central 98%


class StudentNoise(Augmentation):
    """Student's t noise, whose log variance is a second sum of trees. A few rows may be wild."""

    def __init__(self, chain: Chain, plan: BARTPlan) -> None:
        self.chain, self.weights = chain, _weights(chain)
        self.first = early_sweeps(plan)
        # A step costs about four sweeps. A short chain still needs some.
        usual = np.clip(plan.n_sweeps // _NOISE_STEPS, *_NOISE_INTERVALS)
        self.interval = int(np.clip(plan.n_sweeps // 20, 1, usual))
        data = chain.data._replace(likelihood=GIVEN, offset=0.0)
        leaf_scale = NOISE_PRIOR_SD / NOISE_TREES**0.5
        prior = plan.prior._replace(leaf_scale=leaf_scale, adapts_leaves=True)
        self.trees = Chain(data, prior, NOISE_TREES, 1, chain.rng)
        self.n_sweeps = max(round(_NOISE_SWEEPS * self.interval), 1)
        # Rows count alike for most of burn-in, or those that are hard to fit would pass for noisy.
        self.even_until = _EVEN_SHARE * plan.n_burn
        self.variance, self.degrees = 0.0, DEGREES[0]
        self.observe(data.y.astype(float))
        self._kept_variances: list[float] = []
        # Plain noise comes first, or the second sum would explain what the first has yet to find.
        is_far = np.abs(data.y) > _FAR
        self.is_explained = _explained(is_far, data.positions)
        self.counted = self.weights * (self.is_explained | ~is_far)
        self.tame = self.weights * (self.is_explained | is_tame(self.y))
        # t finds the mode. If that is a spike, or far from the mean, the first sum does without it.
        n_tied = np.bincount(np.unique(data.y, return_inverse=True)[1], self.weights).max()
        self.is_plain = n_tied > _TIED_SHARE * self.weights.sum()
        chain.aim(data.y, self.counted, NORMAL)
        # To fit a step exactly, leaves would grow and cancel until single precision gave way.
        chain.state.hyper.most_leaf_variance[0] = np.square(data.y[self.counted > 0]).max(initial=1)

    def observe(self, y: np.ndarray) -> None:
        self.y, self.log_wild = y, _log_wild(y, LEAST_WILD)

    def step(self, n_done: int, keep: bool) -> None:
        chain, rng = self.chain, self.chain.rng
        if n_done - self.interval <= 2 * self.first < n_done:
            self.trees.start_sparsity()
        self.variance = self.variance or chain.state.hyper.noise_variance[0]
        errors = self.y - chain.fit()
        squares, log_shape = errors**2 + LEAST_NOISE, self.trees.fit()
        relative = squares * np.exp(-log_shape) / self.variance
        now = _log_student(relative, self.degrees)
        if chain.data.likelihood == GIVEN and n_done < self.even_until:
            skew = (self.tame * errors).sum() / (self.tame * self.scales).sum()
            self.is_plain |= abs(skew) > _MOST_SKEW + 3 / self.tame.sum() ** 0.5
        if self.is_plain:
            self.counted = self.tame
        elif chain.data.likelihood == GIVEN:
            log_density = now - (log_shape + np.log(self.variance)) / 2
            self.counted = self.weights * (
                self.is_explained | ~_is_wild(log_density, self.log_wild, rng)
            )
        counted, of_degrees = self.counted, partial(_log_student, relative)
        self.degrees = degrees = _metropolis(
            of_degrees, now, counted, self.degrees, DEGREES, 0.7, rng
        )
        # As a function of the log variance, t has the form of a binomial likelihood.
        log_odds = np.log(degrees / relative)
        self.trees.aim(*as_normal(counted * degrees / 2, counted / 2, log_odds, rng))
        self.trees.sweep(np.arange(self.n_sweeps) == (self.n_sweeps - 1 if keep else -1))

        shape = np.exp(self.trees.fit())
        precision = _mixing(counted, squares / shape / self.variance, degrees, rng) / shape
        mixing = rng.standard_exponential() / (1 / self.variance + 1)  # of the half-Cauchy prior
        gamma = rng.standard_gamma((counted.sum() + 1) / 2)
        self.variance = (mixing + (precision * squares).sum() / 2) / gamma
        self._kept_variances += [self.variance] * keep
        self.scales = np.sqrt(self.variance * shape)
        average = (self.weights * shape).sum() / self.weights.sum()
        self.noise_sd = np.sqrt(self.variance * average * degrees / (degrees - 2))
        if self.is_plain:
            precision = counted * self.variance * 2 * gamma / (counted * squares).sum()
        elif n_done < self.even_until:
            precision = np.where(self.is_explained, counted, precision * shape)
            precision /= np.exp(np.log(shape).mean())
        else:  # rows that are fitted almost exactly would let no tree move
            precision *= np.minimum(shape * (_MOST_PRECISION / average), 1)
        chain.aim(errors, precision / self.variance)

    def noise(self) -> TreeSums:
        sums = self.trees.draws()
        n_nodes = np.diff(sums.trees.starts[:: sums.n_trees])
        sums.values[:] += np.repeat(np.log(self._kept_variances) / sums.n_trees, n_nodes)
        return sums


class NegativeBinomial(Augmentation):
    """Counts whose log mean is the sum plus `log_exposure`. A few rows may be wild."""

    def __init__(
        self, chain: Chain, plan: BARTPlan, *, y: np.ndarray, log_exposure: np.ndarray | float
    ) -> None:
        self.chain, self.weights, self.interval = chain, _weights(chain), _COUNT_INTERVAL
        self.offset, self.early = chain.data.offset + log_exposure, early_sweeps(plan)
        self.usual = max(float(np.mean(np.exp(self.offset))), _LEAST_SIZE)
        # A larger size is hardly nearer to Poisson's noise, but slows the chain in proportion.
        self.sizes = _LEAST_SIZE, _MOST_SIZE * self.usual
        self.observe(y)
        is_far = y > 2 * _FAR * np.maximum(np.exp(self.offset), 1)
        self.is_explained = _explained(is_far, chain.data.positions)
        self.counted = self.weights * (self.is_explained | ~is_far)
        self.step(0, keep=False)

    def observe(self, y: np.ndarray) -> None:
        self.y, (self._values, self._places) = y, np.unique(y, return_inverse=True)
        self.log_wild = _log_wild_count(y, WILD_COUNT * max(self.usual, 1))

    def step(self, n_done: int, keep: bool) -> None:
        rng, y, log_mean = self.chain.rng, self.y, self.chain.fit() + self.offset
        mean = np.exp(log_mean)

        def log_density(size: float) -> np.ndarray:
            ways = log_ways(self._values, size)[self._places]
            return ways + y * (log_mean - np.log(size)) - (y + size) * np.log1p(mean / size)

        if n_done <= self.early:  # on a long table, random steps would take too long to get there
            best = minimize_scalar(
                lambda own: -(self.counted * log_density(np.exp(own))).sum(),
                bounds=np.log(self.sizes),
                options={"xatol": 0.1},
            )
            self.size = float(np.exp(best.x))
        else:
            now = log_density(self.size)
            self.counted = self.weights * (self.is_explained | ~_is_wild(now, self.log_wild, rng))
            step = 10 ** rng.uniform(0.3, 1.3) / np.sqrt(len(y))
            self.size = _metropolis(
                log_density, now, self.counted, self.size, self.sizes, step, rng
            )
        # Far larger odds would all but halt the chain. Such a row is counted in larger units,
        # with a weight that keeps its slope and its information as they were.
        odds = mean / self.size
        used = np.minimum(odds, _MOST_ODDS)
        weights = self.counted * (1 + used) / (1 + odds)
        self.chain.aim(*as_normal(weights * y, weights * mean / used, np.log(used), rng))
        self.noise_sd = self.size**-0.5


def as_normal(
    successes: np.ndarray, failures: np.ndarray, log_odds: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The residual and precision that stand for a binomial likelihood (Polson et al. 2013).

    The precision is Polya-Gamma. It is drawn as the inverse Gaussian of the same mean and variance,
    which is that distribution's limit for large odds, and takes one draw for any number of trials.
    """
    trials, size = np.maximum(successes + failures, 1e-4), np.maximum(np.abs(log_odds), 1e-2)
    slope = np.tanh(size / 2)
    mean = trials * slope / (2 * size)
    variance_over_mean = (2 / size - 1 / slope + slope) / (2 * size)
    precision = rng.wald(mean, mean**2 / variance_over_mean)
    residual = (successes - failures) / 2 / precision - log_odds
    return residual, precision * (successes + failures > 1e-4)


def fences(values: np.ndarray) -> tuple[float, float]:
    """The bounds beyond which a value is wild: far from all but the most extreme 1%."""
    skipped = -(-len(values) // 100) * (len(values) >= 10)
    low, high = np.partition(values, [skipped, -1 - skipped])[[skipped, -1 - skipped]].tolist()
    reach = _FENCE * (high - low) or np.inf
    return low - reach, high + reach


def is_tame(values: np.ndarray) -> np.ndarray:
    low, high = fences(values)
    return (low <= values) & (values <= high)


def log_ways(y: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    """The logarithm of the negative binomial's coefficient."""
    return gammaln(y + size) - gammaln(size) - gammaln(y + 1)


def _weights(chain: Chain) -> np.ndarray:
    data = chain.data
    return data.weights.astype(float) if len(data.weights) else np.ones(len(data.y))


def _log_student(squares: np.ndarray, degrees: float) -> np.ndarray:
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(np.pi * degrees) / 2
    return constant - (degrees + 1) / 2 * np.log1p(squares / degrees)


def _mixing(
    weights: np.ndarray, squares: np.ndarray, degrees: float, rng: np.random.Generator
) -> np.ndarray:
    """The precisions given which t noise is normal."""
    return rng.standard_gamma(weights * (degrees + 1) / 2) * 2 / (degrees + squares)


def _log_wild(y: np.ndarray, least: float) -> np.ndarray:
    """A wild value lies beyond ±y with probability least / y."""
    return np.where(np.abs(y) > least, np.log(least / 2 / np.maximum(y**2, least**2)), -np.inf)


def _log_wild_count(y: np.ndarray, scale: float) -> np.ndarray:
    """A wild count is at least y with probability scale / (scale + y)."""
    return np.log(scale) - np.log(scale + y) - np.log(scale + y + 1)


def _is_wild(log_density: np.ndarray, log_wild: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    log_odds = np.log(WILD_CHANCE / (1 - WILD_CHANCE)) + log_wild - log_density
    return rng.random(len(log_odds)) < expit(log_odds)


def _explained(is_far: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Far rows are never wild if three or more fill most of a value, or an end, of some column."""
    explained = np.zeros_like(is_far)
    for cells in positions[:, : len(is_far)] if is_far.sum() >= 3 else ():
        ordered, far = np.sort(cells), np.sort(cells[is_far])
        counts = []
        for among in (ordered, far):
            below, up_to = (among.searchsorted(cells[is_far], side) for side in ("left", "right"))
            counts.append(np.array([up_to, up_to - below, len(among) - below]))
        explained[is_far] |= ((counts[1] >= 3) & (2 * counts[1] > counts[0])).any(axis=0)
    return explained


def _metropolis(
    log_density: Callable[[float], np.ndarray],
    now: np.ndarray,
    weights: np.ndarray,
    old: float,
    bounds: tuple[float, float],
    step: float,
    rng: np.random.Generator,
) -> float:
    """One step on the logarithm, whose prior is uniform. `now` is each row's density at `old`."""
    new = old * np.exp(step * rng.standard_normal())
    if not bounds[0] <= new <= bounds[1]:
        return old
    return new if -rng.standard_exponential() < (weights * (log_density(new) - now)).sum() else old
