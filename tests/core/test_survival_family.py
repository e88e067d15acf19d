"""How y is read as censored times, and how the family speaks of them."""

import numpy as np
import pandas as pd
import pytest

from gapwood.core.outcomes import Survival

EVENT, TIME = [1, 0, 1, 0], [1.0, 2, 3, 4]


@pytest.mark.parametrize(
    "y",
    [
        np.array(list(zip(EVENT, TIME, strict=True)), [("event", "?"), ("time", "f8")]),
        pd.DataFrame({"died": EVENT, "days": TIME}),
        pd.DataFrame({"days": TIME, "died": pd.array(EVENT, "boolean")}, index=[7, 7, 2, 1]),
        np.column_stack([TIME, EVENT]),
    ],
)
def test_the_event_and_its_time_are_told_apart_by_the_data(y):
    target = Survival.encode(y, 4)
    assert target.y.tolist() == TIME
    assert target.censored.tolist() == [False, True, False, True]
    assert target.family.horizon == 2


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (TIME, "two columns"),
        ({"status": [1, 2, 1, 2], "days": TIME}, "Neither holds"),
        ({"status": EVENT, "years": [1, 1, 0, 1]}, "Both hold"),
        ({"status": [0, 0, 0, 0], "days": TIME}, "no event"),
        ({"status": EVENT, "days": [1, -2, 3, 4]}, "not -2"),
        ({"status": EVENT, "days": [1, np.nan, 3, 4]}, "NaN"),
        ({"status": EVENT, "days": pd.to_timedelta(TIME, "D")}, "must be numbers"),
        ({"status": EVENT[:3], "days": TIME[:3]}, "4 rows"),
    ],
)
def test_an_unclear_y_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        Survival.encode(y, 4)


def test_at_the_horizon_the_times_are_two_weighted_classes():
    known = Survival(3).at_horizon(Survival.encode({"died": EVENT, "days": TIME}, 4))
    assert known.y.tolist() == [1, 0, 1, 0]
    assert known.weights == pytest.approx([1, 0, 1.5, 1.5])


def test_the_wording_names_the_horizon():
    family, risk = Survival(1825.0), np.array([[0.8, 0.2]])
    assert family.clause("died", 1) == "died is “1” by 1,825"
    assert list(family.columns(risk, risk, risk)) == ["risk", "lower", "upper"]


@pytest.mark.parametrize(
    ("event", "horizon", "risk"),
    [
        ([1, 0, 0, 1], 3.5, 0.25),
        ([1, 1, 1, 1], 9, 1),
        ([1, 1, 0, 1, 1, 1], 9, 1),
        ([1, 1, 1, 1, 1, 0], 9, None),
        ([0, 0, 0, 1], 9, None),  # Kaplan-Meier would say 100%, from one row
    ],
)
def test_rows_show_a_risk_only_if_they_were_followed_to_the_horizon(event, horizon, risk):
    y = np.column_stack([event, np.arange(len(event)) + 1])
    seen = Survival(horizon).as_observed(Survival.encode(y, len(y)))
    if risk is None:
        assert not seen.weights.any()
    else:
        assert np.average(seen.y, weights=seen.weights) == pytest.approx(risk)
