"""Normal regression on a power of the column, which is drawn too; it allows for censored cells.

Box and Cox (1964), An analysis of transformations, JRSS B 26. Censored cells enter the likelihood
as in Tobin (1958), which is convex in the parameters of Olsen (1978), Econometrica 46.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import boxcox, inv_boxcox, log_ndtr, ndtri, ndtri_exp

from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.glm import find_mode
from gapwood.missing.conditionals.linear import draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise
from gapwood.stats.newton import Expansion

_POWERS = np.linspace(0, 1, 9)
_LOG_PRIOR = np.log(np.where(_POWERS % 1 == 0, 7.0, 1.0))  # a third each: log, none, the rest
_LEAST_SKEW, _TINY = 0.4, 1e-9
_NODES = (np.arange(32) + 0.5) / 32


@dataclass(frozen=True, slots=True)
class Scale:
    """A power of (value - origin) / unit. The unit is negative where the long tail is below."""

    origin: float
    unit: float
    power: float
    skewed: bool  # if not, the power stays 1

    @classmethod
    def of(cls, values: np.ndarray, positive: bool = False) -> "Scale":
        """A start at the log if the values are skewed, or are censored and `positive`."""
        centre, sd, skew = float(values.mean()), float(values.std()) or 1.0, skewness(values)
        sign = 1.0 if positive or skew > 0 else -1.0
        low, middle, high = np.quantile(sign * values, [0, 0.5, 1]).tolist()
        if positive:
            return cls(0.0, middle, 0.0, True)
        if abs(skew) < _LEAST_SKEW or not 0 < middle - low < high - middle:
            return cls(centre, sd, 1.0, False)
        # The threshold of a log-normal with these three quantiles; zero if that is plausible.
        origin = low - (middle - low) * ((middle - low) / (high - 2 * middle + low))
        origin = 0.0 if sign > 0 and low > max(2 * origin, 0) else origin
        return cls(sign * origin, sign * (middle - origin), 0.0, True)

    def latent(self, values: np.ndarray) -> np.ndarray:
        ratios = (values - self.origin) / self.unit
        return ratios if self.power == 1 else boxcox(np.maximum(ratios, _TINY), self.power)

    def values(self, latent: np.ndarray) -> np.ndarray:
        if self.power == 0:
            latent = np.exp(latent)
        elif self.power < 1:
            latent = inv_boxcox(np.maximum(latent, (_TINY - 1) / self.power), self.power)
        return self.origin + self.unit * latent


def skewness(values: np.ndarray) -> float:
    deviations = (values - values.mean()) / (np.ptp(values) or 1.0)
    squares = deviations * deviations
    return float(squares @ deviations / len(values) / (squares.mean() ** 1.5 or 1.0))


@dataclass(slots=True)
class BoxCox(Conditional):
    scale: Scale
    coefficients: np.ndarray
    sd: float
    highest: float  # of the latent mean; an outlying predictor would give astronomic values
    limits: int | None

    def centres(self, rows: Design) -> np.ndarray:
        return np.minimum(rows.combine(self.coefficients), self.highest)

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self.quantiles(rows, noise.random(len(rows)))

    def expect(self, rows: Design) -> np.ndarray:
        return self.quantiles(rows, _NODES[:, None]).cumsum(axis=0)[-1] / len(_NODES)

    def quantiles(self, rows: Design, levels: np.ndarray) -> np.ndarray:
        """Of each row's distribution, within its limits."""
        centres = self.centres(rows)
        if self.limits is None:
            return self.scale.values(centres + self.sd * ndtri(levels))
        ends = self.scale.latent(rows.table[self.limits : self.limits + 2, rows.rows])
        low, high = np.sort((ends - centres) / self.sd, axis=0)
        sign = np.where(low > -high, -1.0, 1.0)  # only the lower tail is exact far out
        low, high = log_ndtr(np.sort([sign * low, sign * high], axis=0))
        scores = ndtri_exp(high + np.log(levels + (1 - levels) * np.exp(low - high)))
        return self.scale.values(centres + self.sd * sign * scores)


def fit(visit: ColumnVisit, rng: np.random.Generator) -> BoxCox:
    values, censored, profile = visit.values, visit.censored, visit.profile
    sides = np.zeros(len(values))  # 1 where the cell is below its value, and -1 above
    if censored is not None and visit.limits is not None:
        low, high = visit.rows.table[visit.limits : visit.limits + 2, visit.rows.rows]
        sides = censored * np.where(high < np.inf, 1.0, -1.0)
        values = np.where(censored, np.where(sides > 0, high, low), values)
    previous = visit.previous if isinstance(visit.previous, BoxCox) else None
    scale = previous.scale if previous else Scale.of(values, bool(sides.any() and values.min() > 0))
    if not scale.skewed and not sides.any():
        _, coefficients, sd = draw_regression(visit, rng)
        coefficients[0] -= scale.origin
        return BoxCox(scale, coefficients / scale.unit, sd / scale.unit, np.inf, visit.limits)

    # With censored cells each power costs a search, so a chain keeps its first.
    free = scale.skewed and not (previous and sides.any())
    powers = _POWERS if free else np.array([scale.power])
    scales = [Scale(scale.origin, scale.unit, float(power), scale.skewed) for power in powers]
    targets = np.array([each.latent(values) for each in scales])
    centres, spreads = targets.mean(axis=1), targets.std(axis=1) + _TINY
    targets = (targets - centres[:, None]) / spreads[:, None]
    if sides.any():
        matrix, sides = visit.rows.matrix(), sides * np.sign(scale.unit)
        fits = [_censored_fit(matrix, target, sides, visit.prior_strength) for target in targets]
        evidence = np.array([found[0] for found in fits])
    else:
        cross, size = _cross(visit.rows, targets), len(visit.rows.terms)
        explained = np.linalg.solve(cross[:size, :size] + _TINY * np.eye(size), cross[:size, size:])
        squares = cross.diagonal()[size:] - (explained * cross[:size, size:]).sum(axis=0)
        evidence = -len(values) / 2 * np.log(np.maximum(squares, _TINY))
    logs = np.log(np.maximum((values[sides == 0] - scale.origin) / scale.unit, _TINY))
    evidence += (powers - 1) * logs.sum() - len(logs) * np.log(spreads) + _LOG_PRIOR[: len(powers)]
    k = (evidence + rng.gumbel(size=len(powers))).argmax()

    if sides.any():
        _, mode, upper = fits[k]
        drawn = mode + lapack.dtrtrs(upper, rng.standard_normal(len(mode)))[0]
        sd = 1 / max(drawn[-1], mode[-1] / 4)
        coefficients = drawn[:-1] * sd
    else:
        used = [*range(size), size + k]
        _, coefficients, sd = draw_regression(visit, rng, cross[np.ix_(used, used)])
    coefficients *= spreads[k]
    coefficients[0] += centres[k]
    ends = scales[k].latent(np.array([profile.support.low, profile.support.high]))
    highest = np.inf if powers[k] == 1 or (sides < 0).any() else float(ends.max())
    return BoxCox(scales[k], coefficients, sd * float(spreads[k]), highest, visit.limits)


def _cross(rows: Design, targets: np.ndarray) -> np.ndarray:
    blocks = (np.vstack([matrix, targets[:, part]]) for part, matrix in rows.chunks())
    return np.sum([block @ block.T for block in blocks], axis=0)


def _censored_fit(
    matrix: np.ndarray, target: np.ndarray, sides: np.ndarray, strength: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log likelihood, mode and precision factor of (coefficients, 1) / sd."""
    terms = np.vstack([-matrix, target])
    exact, bounded = terms[:, sides == 0], (terms * sides)[:, sides != 0]
    cross, count = exact @ exact.T, exact.shape[1]

    def loss(point: np.ndarray, with_hessian: bool) -> Expansion:
        if point[-1] <= 0:
            return np.inf, np.zeros(len(point)), cross.copy()
        scores = point @ bounded
        logs = log_ndtr(scores)
        ratios = np.exp(-(scores**2) / 2 - logs) / np.sqrt(2 * np.pi)
        gradient = cross @ point - bounded @ ratios
        hessian = cross + (bounded * np.clip(ratios * (ratios + scores), 0, 1)) @ bounded.T
        gradient[-1] -= count / point[-1]
        hessian[-1, -1] += count / point[-1] ** 2
        return point @ cross @ point / 2 - count * np.log(point[-1]) - logs.sum(), gradient, hessian

    precisions = np.append(np.full(len(matrix), strength / 100), 1e-6)
    mode, upper = find_mode(loss, np.eye(len(terms))[-1], precisions, tolerance=0.1)
    return -loss(mode, False)[0], mode, upper
