"""Follow-up cut into periods, so that a two-class model can learn the hazard of each.

The periods are equal steps of the training rows' cumulative hazard, not of time. A model that
finds no effect then has one constant to learn, and gives back the Kaplan-Meier curve.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.core.target import Target

_PERIODS_A_ROW = 4
_MOST_PERIODS, _BEFORE_LAST = 12, 0.9
_KNOTS = 100


@dataclass(frozen=True, eq=False)
class Periods:
    """Nelson and Aalen's cumulative hazard, linear between `times`, and the steps that cut it."""

    times: np.ndarray  # from 0 to the end of follow-up
    hazard: np.ndarray
    variance: np.ndarray  # of its logarithm
    level_variance: float  # the part of that which is an error in its overall level
    step: float
    count: int  # any later steps repeat the last period

    @classmethod
    def learn(cls, target: Target) -> tuple["Periods", np.ndarray, np.ndarray, np.ndarray]:
        """With one entry for each step that a row began: the row, the period, and the event."""
        assert target.censored is not None
        weights = np.ones(len(target)) if target.weights is None else target.weights
        # Tied events come in a random order, which spreads them over the steps that they span.
        shuffled = np.random.default_rng(0).random(len(target))
        order = np.lexsort([shuffled, target.censored, target.y])
        time, event, weights = target.y[order], ~target.censored[order], weights[order]
        jumps = event * weights / weights[::-1].cumsum()[::-1]
        hazard = jumps.cumsum()
        reached = hazard - jumps / 2
        # Where most rows leave early, short steps would put most events into the last period.
        shortest = np.quantile(reached[event], _BEFORE_LAST) / _MOST_PERIODS
        n_steps = np.ceil(hazard[-1] / max(reached.mean() / _PERIODS_A_ROW, shortest))
        step, count = hazard[-1] / n_steps, int(min(n_steps, _MOST_PERIODS))

        whole, part = np.divmod(reached / step, 1)
        # Of the rows that are censored a third of the way through a step, every third survives it.
        survives = np.diff(np.rint(np.cumsum(part * ~event)), prepend=0)
        lengths, ends = np.empty(len(time), np.intp), np.empty(len(time), bool)
        lengths[order], ends[order] = whole + event + survives, event
        rows = np.repeat(np.arange(len(time)), lengths)
        steps = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        happened = ends[rows] & (steps == lengths[rows] - 1)

        knots = _knots(time, event)
        last = np.searchsorted(time, knots, side="right")
        at_knots, variance = (np.append(0, own)[last] for own in (hazard, np.cumsum(jumps**2)))
        variance = np.divide(variance, at_knots**2, out=np.ones(len(knots)), where=at_knots > 0)
        if (first := time[event][0]) > 0:  # that no event has come yet does not make one impossible
            half_an_event = min(jumps[event][0], 1 / target.size) / 2
            at_knots = np.maximum(at_knots, half_an_event * (knots / first).clip(max=1))
        level = float(np.sum(weights[event] ** 2) / np.sum(weights[event]) ** 2)
        periods = cls(knots, at_knots, variance, level, float(step), count)
        return periods, rows, np.minimum(steps, count - 1), happened

    @property
    def end(self) -> float:
        return float(self.times[-1])

    def exposures(self, times: np.ndarray) -> np.ndarray:
        """(periods, times): the steps of each period that have passed, up to the last with any.

        After the end of follow-up, the hazard keeps the mean rate of its second half.
        """
        middle, last = np.interp([self.end / 2, self.end], self.times, self.hazard)
        beyond = (last - middle) * 2 * (times / self.end - 1).clip(0)
        steps = (np.interp(times, self.times, self.hazard) + beyond) / self.step
        passed = (
            steps - np.arange(int(np.clip(np.ceil(steps.max()), 1, self.count)))[:, None]
        ).clip(0)
        passed[:-1] = passed[:-1].clip(max=1)
        return passed


def _knots(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Quantiles of the sorted event times. Ties are spread back over one unit of rounding."""
    events = time[event]
    chosen = events[np.linspace(0, len(events) - 1, _KNOTS).round().astype(int)]
    tied = chosen[np.searchsorted(events, chosen, "right") - np.searchsorted(events, chosen) > 1]
    unit = max(np.diff(np.union1d(0, time)).min(), 1e-9 * time[-1]) * (1 - 1e-6)
    # The long step of an event among few rows must not reach back to when there were many.
    halvings = time[-(2 ** np.arange(len(time).bit_length()))]
    return np.unique([0, *chosen, *(tied - unit).clip(0), *halvings])
