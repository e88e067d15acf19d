"""The periods into which follow-up is cut."""

import numpy as np
import pytest

from gapwood.core.outcomes import Survival
from gapwood.core.periods import Periods


def cut(event, time):
    return Periods.learn(Survival.encode({"event": event, "time": time}, len(time)))


@pytest.mark.parametrize("digits", [0, 9])
def test_every_period_has_the_same_hazard_and_each_event_ends_its_row(digits):
    rng = np.random.default_rng(digits)
    time, end = 3 * rng.weibull(0.6, 20_000), rng.uniform(0, 9, 20_000)
    periods, rows, period, happened = cut(time <= end, np.minimum(time, end).round(digits))
    rates = np.bincount(period, happened) / np.bincount(period)
    assert rates == pytest.approx(-np.expm1(-periods.step), rel=0.1)
    assert np.array_equal(rows[happened], np.flatnonzero(time <= end))
    assert (np.diff(rows, append=-1)[happened] != 0).all()
    assert len(rows) < 5 * len(time)


def test_events_stay_spread_over_the_periods_if_most_rows_leave_at_once():
    event = np.arange(2000) % 20 == 0
    _, _, period, happened = cut(event, np.where(event, 1 + np.arange(2000), 0.5))
    assert np.bincount(period[happened]).max() < 0.25 * event.sum()


def test_events_that_all_fall_on_day_90_are_not_spread_over_the_days_before():
    time = np.append(np.full(50, 90), 91 + np.arange(150))
    periods = cut(np.arange(200) < 120, time)[0]
    hazard = periods.step * periods.exposures(np.array([88, 90])).sum(axis=0)
    assert hazard == pytest.approx([0, -np.log(0.75)], abs=0.003)
