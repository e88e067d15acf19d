"""Imputing a covariate from its own model times the likelihood of an outcome and of the rules.

Bartlett, Seaman, White and Carpenter (2015), Multiple imputation of covariates by fully conditional
specification: accommodating the substantive model, Statistical Methods in Medical Research 24.

Their rejection sampler has no bound on its time. Here classes are enumerated. A number takes two
Markov steps that leave the same distribution unchanged: a weighted choice among its present value
and new draws, then an elliptical slice (Murray, Adams and MacKay, 2010), which reaches the tails.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from gapwood.compiled import kernel
from gapwood.missing.conditionals.base import Conditional, Wrapper
from gapwood.missing.conditionals.boxcox import BoxCox
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise
from gapwood.missing.outcome import OutcomeModel
from gapwood.missing.regression import Fit, pick
from gapwood.missing.rules import IMPOSSIBLE, Cells, Rules

_NORMAL_CANDIDATES, _OTHER_CANDIDATES, _TILTED_STEPS = 4, 12, 5
_SLICE_TRIES = (0, 3, 18)  # most rows need few; those in a tail need many
_SCORES = np.linspace(-6, 6, 81)[:, None]
_LEVELS = (np.arange(64) + np.arange(1, 65) * np.e % 1) / 64  # low digits choose among tied donors
_MOST_CELLS = 2**21


@dataclass(slots=True)
class Compatible(Wrapper):
    column: int
    rules: Rules
    outcome: OutcomeModel | None
    fit: Fit | None
    per_cluster: bool  # each row stands for all of its cluster
    slope: float = 0.0

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        model, n = self.model, len(rows)
        if isinstance(model, Classes):
            classes = model.classes[:, None]
            logs = model.log_odds(rows) + self._log_weights(rows, classes)
            return pick(classes, logs, noise.random(n))
        values = rows.table[self.column].take(rows.rows)
        for _ in range(_TILTED_STEPS if self.slope else 1):
            if isinstance(model, BoxCox) and self.outcome:
                drawn = model.quantiles(rows, _several(noise.random, _NORMAL_CANDIDATES, n))
            else:
                drawn = _copies(
                    model,
                    rows,
                    _OTHER_CANDIDATES,
                    lambda: _several(noise.random, _OTHER_CANDIDATES, n),
                )
            candidates = np.vstack([np.where(np.isnan(values), drawn[0], values), drawn])
            logs = self._log_weights(rows, candidates)
            if self.outcome is None:
                logs[0] -= 30  # any new value that keeps the rules is an exact draw
            values = pick(candidates, logs, noise.random(n))
            if isinstance(model, BoxCox) and self.outcome:
                values = self._slice(model, rows, values, noise)
        return values

    def expect(self, rows: Design) -> np.ndarray:
        model = self.model
        if isinstance(model, Classes):
            logs = model.log_odds(rows) + self._log_weights(rows, model.classes[:, None])
            return model.classes[logs.argmax(axis=0)]
        if len(rows) * len(_SCORES) > _MOST_CELLS:
            halves = (Design(rows.table, half, rows.terms) for half in np.array_split(rows.rows, 2))
            return np.concatenate([self.expect(half) for half in halves])
        if isinstance(model, BoxCox) and model.limits is None:
            nodes = model.scale.values(model.centres(rows) + model.sd * _SCORES)
            logs = self._log_weights(rows, nodes) - _SCORES**2 / 2
        else:
            nodes = _copies(model, rows, len(_LEVELS), lambda: _LEVELS.repeat(len(rows)))
            logs = self._log_weights(rows, nodes)
        weights = np.exp(logs - logs.max(axis=0))
        # Unlike `sum`, this adds in one order however many rows there are.
        mean = (weights * nodes).cumsum(axis=0)[-1] / weights.cumsum(axis=0)[-1]
        return mean if self.outcome else np.where(np.ptp(logs, axis=0), mean, model.expect(rows))

    def tilted(self, slope: float) -> Conditional:
        return Wrapper.tilted(self, slope) or replace(self, slope=slope)

    def compact(self) -> Conditional:
        return replace(self, model=self.model.compact(), fit=self.fit and self.fit.compact())

    def _slice(self, model: BoxCox, rows: Design, values: np.ndarray, noise: Noise) -> np.ndarray:
        """The tries do not depend on each other's likelihoods, so several are weighed at once."""
        centres, n = model.centres(rows), len(rows)
        present, other = model.scale.latent(values) - centres, model.sd * noise.standard_normal(n)
        uniforms, levels = _several(noise.random, _SLICE_TRIES[-1], n), np.log(noise.random(n))
        values, left = values.copy(), np.arange(n)
        for start, stop in pairwise(_SLICE_TRIES):
            tries = _ellipse(present, other, uniforms, left, start, stop)
            candidates = np.vstack([values[left], model.scale.values(centres[left] + tries)])
            logs = self._log_weights(Design(rows.table, rows.rows[left], rows.terms), candidates)
            accepted = logs > logs[0] + levels[left]
            accepted[0] = False
            chosen = accepted.argmax(axis=0)
            values[left] = candidates[chosen, np.arange(len(left))]
            if not len(left := left[chosen == 0]):
                break
        return values

    def _log_weights(self, rows: Design, candidates: np.ndarray) -> np.ndarray:
        outcome, fit, shape = self.outcome, self.fit, (len(candidates), len(rows))
        cells, owners = Cells(self.rules.names, rows.table, rows.rows), None
        candidates = cells.changed[self.column] = np.broadcast_to(candidates, shape)
        if self.per_cluster and outcome and outcome.clusters:
            cells.rows, owners = outcome.clusters.members(rows.table, rows.rows)
            cells.changed[self.column] = candidates[:, owners]
        with np.errstate(all="ignore"):
            logs = self.rules.follow(cells)
            if outcome and fit:
                fixed, effects = outcome.fixed(fit, cells), outcome.effects(fit, cells)
                if owners is not None:
                    # The intercept absorbs the change in the cluster's mean. If it were held
                    # fixed, a large cluster would never leave its present value.
                    sizes = np.bincount(owners)[owners]
                    present = outcome.fixed(fit, Cells(cells.names, cells.table, cells.rows))
                    effects = (
                        effects - _sums(np.nan_to_num(fixed - present), owners)[:, owners] / sizes
                    )
                    logs = logs - (effects / fit.effect_sd) ** 2 / 2 / sizes
                logs = logs + outcome.log_likelihood(fit, cells, fixed + effects)
            if owners is not None:
                logs = _sums(logs, owners)
            if isinstance(self.model, BoxCox) and (line := self.model.limits) is not None:
                low, high = rows.table[line : line + 2, rows.rows]
                logs = np.where((candidates < low) | (candidates > high), np.nan, logs)
            logs = logs + self.slope * candidates if self.slope else logs
        return np.fmax(logs, np.full(shape, 1e6 * IMPOSSIBLE))


class _Given:
    """Noise from a function that gives uniforms."""

    def __init__(self, uniforms: Callable[[], np.ndarray]) -> None:
        self._uniforms = uniforms

    def random(self, size: int, /) -> np.ndarray:
        return self._uniforms().ravel()

    def standard_normal(self, size: int, /) -> np.ndarray:
        return ndtri(self.random(size))


def _copies(
    model: Conditional, rows: Design, count: int, uniforms: Callable[[], np.ndarray]
) -> np.ndarray:
    """(count, rows) draws, in one call."""
    repeated = Design(rows.table, np.tile(rows.rows, count), rows.terms)
    return model.draw(repeated, _Given(uniforms)).reshape(count, len(rows))


def _several(draw: Callable[[int], np.ndarray], count: int, size: int) -> np.ndarray:
    return np.array([draw(size) for _ in range(count)])


def _sums(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(owners, line) for line in np.atleast_2d(values)])


@kernel
def _ellipse(
    present: np.ndarray,
    other: np.ndarray,
    uniforms: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """Those of the points that elliptical slice sampling tries for as long as it rejects them."""
    out = np.empty((stop - start, len(rows)))
    for place, i in enumerate(rows):
        angle = high = 2 * np.pi * uniforms[0, i]
        low = high - 2 * np.pi
        for k in range(stop):
            if k > 0:
                angle = low + (high - low) * uniforms[k, i]
                low, high = (angle, high) if angle < 0 else (low, angle)
            if k >= start:
                out[k - start, place] = present[i] * np.cos(angle) + other[i] * np.sin(angle)
    return out
