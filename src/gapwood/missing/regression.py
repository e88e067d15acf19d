"""A posterior draw of a linear, logistic, Poisson or Cox regression, with or without clusters.

A linear model's random intercepts are integrated out, so its draw needs no burn-in. The others
alternate between centred and standardised intercepts (Yu and Meng, 2011, To center or not to
center, JCGS 20). Cox coefficients come from Breslow's partial likelihood, and then the baseline
hazard from its gamma posterior (Kalbfleisch, 1978, JRSS B 40).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, ndtri

from gapwood.missing.conditionals.donors import thinned
from gapwood.missing.conditionals.glm import Loss, draw_coefficients, prior_precisions
from gapwood.stats.newton import Expansion, cholesky

_NONE = np.empty(0)
_MOST_LOG_RATE = 50.0
_EFFECT_PRIOR_SD = 2.5
_FIRST_ROUNDS, _LATER_ROUNDS = 10, 3
_LATTICE = np.arange(-6.0, 6.0)[:, None]


@dataclass(frozen=True, slots=True)
class Fit:
    family: str
    coefficients: np.ndarray  # the intercept first
    sd: float  # of a linear model's residuals
    effects: np.ndarray  # each cluster's intercept
    effect_sd: float
    times: np.ndarray  # of the events, ascending
    log_hazards: np.ndarray  # cumulative: before the first of `times`, and from each

    def log_likelihood(self, predictor: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each row, up to a constant. For Cox, `predictor` includes `baseline`."""
        if self.family == "linear":
            return np.square(y - predictor) * (-0.5 / self.sd**2)
        return _log_likelihood(self.family, predictor, y)

    def baseline(self, times: np.ndarray) -> np.ndarray:
        return self.log_hazards[self.times.searchsorted(times, "right")]

    def compact(self) -> "Fit":
        if not len(self.times):
            return self
        kept = thinned(len(self.times))
        log_hazards = np.append(self.log_hazards[0], self.log_hazards[1:][kept])
        return replace(self, times=self.times[kept], log_hazards=log_hazards)

    def draw_effects(
        self, fixed: np.ndarray, y: np.ndarray, groups: np.ndarray, uniforms: np.ndarray
    ) -> np.ndarray:
        """Each cluster's intercept given its rows, from (2, clusters) uniforms, or its mode."""
        count, prior = uniforms.shape[1], self.effect_sd**-2
        is_mode = np.isnan(uniforms).any()  # if they are NaN
        precisions: np.ndarray
        if self.family == "linear":
            precisions = np.bincount(groups, minlength=count) / self.sd**2 + prior
            means = np.bincount(groups, y - fixed, count) / self.sd**2 / precisions
            return means if is_mode else means + ndtri(uniforms[0]) / np.sqrt(precisions)
        modes = np.zeros(count)
        for _ in range(8):
            fitted, variances = _moments(self.family, fixed + modes[groups])
            precisions = np.bincount(groups, variances, count) + prior
            steps = (np.bincount(groups, y - fitted, count) - prior * modes) / precisions
            modes += steps.clip(-1.5, 1.5)
        if is_mode:
            return modes
        # On a randomly shifted lattice, a smooth density is sampled all but exactly.
        nodes = modes + (_LATTICE + uniforms[0]) / np.sqrt(precisions)
        logs = self.log_likelihood(fixed + nodes[:, groups], y)
        logs = np.array([np.bincount(groups, line, count) for line in logs]) - prior * nodes**2 / 2
        return pick(nodes, logs, uniforms[1])


class Sample(NamedTuple):
    """The rows of a regression. For Cox, `y` marks the events."""

    matrix: np.ndarray  # (terms, rows), the intercept first
    y: np.ndarray
    offsets: np.ndarray
    groups: np.ndarray | None = None
    n_groups: int = 0
    times: np.ndarray = _NONE  # ascending


def pick(candidates: np.ndarray, log_weights: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """For each row, one of its (candidates, rows), with chances in proportion to the weights."""
    totals = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
    chosen = (totals[:-1] <= uniforms * totals[-1]).sum(axis=0)
    return np.broadcast_to(candidates, totals.shape)[chosen, np.arange(len(chosen))]


def draw_fit(family: str, data: Sample, previous: Fit | None, rng: np.random.Generator) -> Fit:
    """Priors are on orthonormal terms, so they stay weak for powers, splines and any units."""
    basis, back = _orthonormal(data.matrix)
    if family == "linear":
        fit = _draw_linear(data._replace(matrix=basis), previous, rng)
    else:
        start = np.zeros(len(basis))
        if previous is not None:
            start = basis @ (previous.coefficients @ data.matrix) / len(data.y)
        elif family == "poisson":
            start[0] = np.log((data.y.sum() + 1) / np.exp(data.offsets).sum())
        fit = _draw_generalised(family, data._replace(matrix=basis), start, previous, rng)
    return replace(fit, coefficients=fit.coefficients @ back)


def _orthonormal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Uncorrelated terms of variance 1 with the same span, and the matrix that makes them."""
    means = matrix[1:].mean(axis=1)
    centred = matrix[1:] - means[:, None]
    cross = centred @ centred.T / matrix.shape[1]
    sds = np.sqrt(cross.diagonal())
    sds[sds <= 1e-10 * np.abs(means) + 1e-150] = np.inf
    variances, directions = np.linalg.eigh(cross / np.outer(sds, sds))
    kept = variances > 1e-10
    rotation = (directions[:, kept] / np.sqrt(variances[kept])).T / sds
    back = np.zeros((len(rotation) + 1, len(matrix)))
    back[0, 0], back[1:, 0], back[1:, 1:] = 1.0, -rotation @ means, rotation
    return np.vstack([matrix[:1], rotation @ centred]), back


def _draw_linear(data: Sample, previous: Fit | None, rng: np.random.Generator) -> Fit:
    y, groups, size = data.y - data.offsets, data.groups, len(data.matrix)
    centre, scale = y.mean(), y.std() or 1.0
    block, df = np.vstack([data.matrix, (y - centre) / scale]), max(len(y) - size, 1)
    jitter, ratio = 1e-9 * len(y) * np.eye(size + 1), 1.0
    if groups is None:
        upper = cholesky(block @ block.T + jitter)
    else:
        counts, means = _cluster_means(block, groups, data.n_groups)
        block -= means[:, groups]
        within = block @ block.T + jitter

        def factor(ratio: float) -> np.ndarray:
            return cholesky(within + (means * (counts / (1 + counts * ratio**2))) @ means.T)

        def log_posterior(log_ratio: float) -> float:
            """Of the intercepts' sd over the residuals', which has a half-Cauchy prior."""
            logs, square = np.log(factor(np.exp(log_ratio)).diagonal()), np.exp(2 * log_ratio)
            marginal = -np.log1p(counts * square).sum() / 2 - logs[:-1].sum() - df * logs[-1]
            return marginal + log_ratio - np.log1p(square)

        log_ratio = np.log(previous.effect_sd / previous.sd) if previous else 0.0
        for _ in range(1 if previous else 5):
            log_ratio = _slice(log_posterior, log_ratio, rng)
        upper = factor(ratio := np.exp(log_ratio))
    sd = upper[-1, -1] / np.sqrt(rng.chisquare(df))
    drawn = lapack.dtrtrs(upper[:-1, :-1], upper[:-1, -1] + sd * rng.standard_normal(size))[0]
    drawn, sd = drawn * scale, float(sd * scale)
    drawn[0] += centre
    fit = Fit("linear", drawn, sd, _NONE, float(ratio * sd), _NONE, _NONE)
    if groups is None:
        return fit
    uniforms = rng.random((2, data.n_groups))
    return replace(fit, effects=fit.draw_effects(drawn @ data.matrix, y, groups, uniforms))


def _slice(log_density: Callable[[float], float], point: float, rng: np.random.Generator) -> float:
    """One step of slice sampling by shrinkage (Neal, 2003), from a wide interval."""
    level, low, high = log_density(point) - rng.standard_exponential(), -7.0, 9.0
    for _ in range(50):
        if log_density(trial := rng.uniform(low, high)) > level:
            return trial
        low, high = (trial, high) if trial < point else (low, trial)
    return point


def _cluster_means(
    block: np.ndarray, groups: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(groups, minlength=count)
    sums = np.array([np.bincount(groups, line, count) for line in block])
    return counts, sums / np.maximum(counts, 1)


def _draw_generalised(
    family: str, data: Sample, start: np.ndarray, previous: Fit | None, rng: np.random.Generator
) -> Fit:
    matrix, groups = data.matrix, data.groups
    fit = Fit(family, start, 1.0, _NONE, previous.effect_sd if previous else 1.0, _NONE, _NONE)

    def draw(terms: np.ndarray, start: np.ndarray) -> np.ndarray:
        loss, precisions = _loss(family, data, terms), prior_precisions(len(terms), 1.0)
        precisions[0] = 1e-4 if family == "poisson" else precisions[0]  # rates come in any unit
        return draw_coefficients(loss, start, precisions, rng)[1]

    def with_baseline(fit: Fit, effects: np.ndarray | float) -> Fit:
        if family != "cox":
            return fit
        predictor = fit.coefficients @ matrix + data.offsets + effects
        times, counts = np.unique(data.times[data.y > 0], return_counts=True)
        at_risk = _tail_sums(_moments(family, predictor)[0])[data.times.searchsorted(times)]
        hazards = np.append(1e-12 / at_risk[:1], (rng.standard_gamma(counts) / at_risk).cumsum())
        return replace(fit, times=times, log_hazards=np.log(hazards))

    if groups is None or previous is None:
        fit = replace(fit, coefficients=draw(matrix, start))
    if groups is None:
        return with_baseline(fit, 0.0)

    counts, means = _cluster_means(matrix, groups, data.n_groups)
    spreads, directions = np.linalg.eigh((within := matrix - means[:, groups]) @ within.T)
    directions = directions[:, spreads < 1e-8 * len(groups)].T  # those constant in each cluster
    between, seen = directions @ means, counts > 0
    fit = with_baseline(fit, previous.effects[groups] if previous else 0.0)
    for _ in range(_LATER_ROUNDS if previous else _FIRST_ROUNDS):
        fixed = fit.coefficients @ matrix + data.offsets
        fixed += fit.baseline(data.times) if family == "cox" else 0.0
        effects = fit.draw_effects(fixed, data.y, groups, rng.random((2, data.n_groups)))
        # The likelihood does not change if the intercepts give up what cluster-level terms take.
        terms, sd = between[:, seen] / fit.effect_sd, fit.effect_sd
        upper = cholesky(terms @ terms.T + np.eye(len(terms)) / 100)
        aim = terms @ effects[seen] / sd - directions @ fit.coefficients / 100
        aim = lapack.dtrtrs(upper, aim, trans=1)[0] + rng.standard_normal(len(terms))
        shift = lapack.dtrtrs(upper, aim)[0]
        effects -= shift @ between
        trial = np.sqrt(effects[seen] @ effects[seen] / rng.chisquare(max(seen.sum() - 1, 1)))
        if (trial**2 - sd**2) / (2 * _EFFECT_PRIOR_SD**2) < rng.standard_exponential():
            sd = trial
        scores = np.where(seen, effects / sd, rng.standard_normal(len(seen)))
        start = np.append(fit.coefficients + shift @ directions, sd)
        drawn = draw(np.vstack([matrix, scores[groups]]), start)
        effects, sd = drawn[-1] * scores, max(abs(float(drawn[-1])), 1e-4)
        fit = replace(fit, coefficients=drawn[:-1], effects=effects, effect_sd=sd)
        fit = with_baseline(fit, effects[groups])
    return fit


def _log_likelihood(family: str, predictor: np.ndarray, y: np.ndarray) -> np.ndarray:
    if family == "logistic":
        return y * predictor - np.maximum(predictor, 0) - np.log1p(np.exp(-np.abs(predictor)))
    return y * predictor - np.exp(np.minimum(predictor, 10 * _MOST_LOG_RATE))


def _moments(family: str, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if family == "logistic":
        chances = expit(predictor)
        return chances, chances * (1 - chances)
    rates = np.exp(predictor.clip(-2 * _MOST_LOG_RATE, _MOST_LOG_RATE))
    return rates, rates


def _tail_sums(values: np.ndarray) -> np.ndarray:
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _loss(family: str, data: Sample, terms: np.ndarray) -> Loss:
    y = data.y

    def of_rows(point: np.ndarray, with_hessian: bool) -> Expansion:
        predictor = point @ terms + data.offsets
        means, variances = _moments(family, predictor)
        weighted = terms * np.sqrt(variances) if with_hessian else terms[:0]
        value = -_log_likelihood(family, predictor, y).sum()
        return value, terms @ (means - y), weighted @ weighted.T

    if family != "cox":
        return of_rows
    # Each risk set starts at the first of the rows that share an event's time.
    starts, counts = np.unique(data.times.searchsorted(data.times[y > 0]), return_counts=True)

    def partial(point: np.ndarray, with_hessian: bool) -> Expansion:
        predictor = point @ terms + data.offsets
        risks = np.exp(np.maximum(predictor - predictor.max(), -500))
        at_risk, steps = _tail_sums(risks)[starts], np.zeros(len(y))
        steps[starts] = counts / at_risk
        expected = risks * steps.cumsum()
        value = counts @ np.log(at_risk) - y @ (predictor - predictor.max())
        if not with_hessian:
            return value, terms @ (expected - y), _NONE
        weighted = terms * np.sqrt(expected)
        means = _tail_sums(terms * risks)[:, starts] * (np.sqrt(counts) / at_risk)
        return value, terms @ (expected - y), weighted @ weighted.T - means @ means.T

    return partial
