"""Rates by group, proxies and protected columns. Only the last tests fit a study's models."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import gapwood
from gapwood.analysis.explanation import AVERAGE
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.report import findings
from gapwood.analysis.report.checks import subgroups
from gapwood.analysis.report.fairness import compare_groups
from gapwood.analysis.report.proxies import find_proxies
from gapwood.analysis.settings import Analysis
from gapwood.stats.survival import kaplan_meier


@pytest.fixture(scope="module")
def people(loans):
    """Women have more debt. Three rows have a third label, and thirty have none."""
    frame, rng = loans(400), np.random.default_rng(1)
    sex = pd.Series(np.where(frame["debt"] + rng.normal(size=400) > 0.3, "f", "m"))
    return frame.assign(sex=sex.mask(sex.index < 3, "x").mask(sex.index >= 370))


@pytest.fixture(scope="module")
def compared(prepared):
    """The groups of `sex` and their findings, for given predictions and triage."""

    def compare(frame, mean, triage, **given):
        data, settings = prepared(frame, **given)
        data = replace(data, horizon=settings.horizon)
        family, policy = watched_family(data, settings.event)[0], make_policy(data, settings)
        mean = np.reshape(mean, (len(frame), -1))
        usual = {AVERAGE: np.tile(data.baseline(-1), (len(frame), 1))}
        explained = SimpleNamespace(mean=mean, lower=mean, upper=mean, models=usual)
        own = compare_groups(data, explained, policy, family, pd.Series(triage), "sex", 0)
        text = lambda value: family.text(value, {"rmse": 1})  # noqa: E731
        e = SimpleNamespace(data=data, settings=settings, policy=policy, groups=[own], text=text)
        return own, list(findings._groups(e))

    return compare


def by_debt(frame):
    risk = 1 / (1 + np.exp(-frame["debt"].to_numpy()))
    return np.column_stack([risk, 1 - risk]), np.array(["low", "moderate", "high"])[
        np.digitize(risk, [0.45, 0.55])
    ]


def values(own, measure):
    return own.rates.loc[measure, "value"].dropna().to_dict()


def averages(cells, frame, weights=None):
    weights = pd.Series(1.0 if weights is None else weights, frame.index)
    sex = frame["sex"].fillna("(missing)")
    sums = (weights * cells).groupby(sex).sum() / weights.groupby(sex).sum()
    return pytest.approx(sums.dropna().to_dict())


def test_rates_and_their_intervals_are_those_counted_directly(compared, people):
    mean, triage = by_debt(people)
    own, (decisions, errors) = compared(people, mean, triage)
    bad, low, women = people["y"] == "bad", triage == "low", people["sex"] == "f"
    assert values(own, "low") == averages(low, people)
    assert values(own, "actual") == averages(bad, people)
    assert values(own, "missed") == averages(low, people, bad)
    assert values(own, "false_alarm") == averages(triage == "high", people, ~bad)
    bounds = own.rate("low", "f")[["value_lower", "value_upper"]].tolist()
    assert bounds == pytest.approx(
        proportion_confint(low[women].sum(), women.sum(), method="wilson")
    )
    assert decisions.headline == (
        f"The model uses “sex”, and it approves {low[women].mean():.0%} of rows in the group “f”, "
        f"against {low[people['sex'] == 'm'].mean():.0%} in “m”."
    )
    ratio = low[women].mean() / low[people["sex"] == "m"].mean()
    assert f"The lower share is {ratio:.2f} times the higher." in decisions.detail
    assert decisions.is_warning
    assert errors.is_warning
    assert "Too small to compare: “x”" in decisions.detail
    assert {*own.differences["group"], *own.differences["against"]} == {"f", "m", "(missing)"}


def test_weights_and_a_prevalence_weigh_the_rates(compared, people):
    (mean, triage), w = by_debt(people), 1 + people.index % 3
    own, _ = compared(people.assign(w=w), mean, triage, weight="w", prevalence=0.05)
    bad = people["y"] == "bad"
    shifted = w * np.where(bad, 0.05 / sum(w[bad]), 0.95 / sum(w[~bad]))
    assert values(own, "low") == averages(triage == "low", people, shifted)


def test_unrelated_groups_and_a_single_one_raise_no_difference(compared, people):
    mean, triage = by_debt(people)
    _, found = compared(people.assign(sex=[*"abcde"] * 80), mean, triage, ignore="sex")
    assert found[0].headline.startswith("The model does not use “sex”. No clear difference")
    assert "“no. " in found[0].detail
    assert not any(one.is_warning for one in found)
    _, (only,) = compared(people.assign(sex=["a"] * 395 + ["b"] * 5), mean, triage, protected="sex")
    assert "could not be compared" in only.headline


def test_numbers_have_their_average_miss_or_their_errors_at_a_limit(compared, people):
    frame, mean = people.assign(y=people["debt"] + people["noise"]), people["debt"].to_numpy()
    own, found = compared(frame, mean, ["accept"] * 400)
    assert values(own, "predicted") == averages(mean, frame)
    assert values(own, "outcome") == averages(frame["noise"].abs(), frame)
    assert "it predicts" in found[0].headline
    own, found = compared(frame, mean, triage := by_debt(frame)[1], limit=0.5)
    assert values(own, "missed") == averages(triage == "low", frame, frame["y"] > 0.5)
    assert "clearly above 0.5" in found[0].headline


def test_several_classes_are_compared_by_the_likeliest(compared, people):
    picked = np.digitize(people["debt"], [-0.5, 0.5])
    y = np.digitize(people["debt"] + people["noise"], [-0.5, 0.5])
    frame = people.assign(y=np.array([*"abc"])[y])
    own, found = compared(frame, 0.1 + 0.7 * np.eye(3)[picked], ["accept"] * 400)
    assert values(own, "predicted_c") == averages(picked == 2, frame)
    assert values(own, "outcome") == averages(picked == y, frame)
    assert "it predicts that y is" in found[0].headline


def test_censored_rows_count_in_decisions_and_by_kaplan_meier_in_outcomes(compared, people):
    rng, women = np.random.default_rng(2), people["sex"] == "f"
    time, left = rng.exponential(np.exp(-people["debt"])), rng.exponential(3 - 2 * women)
    frame = people.assign(y=(time < left).astype(int), days=np.minimum(time, left))
    mean, triage = by_debt(frame)
    own, _ = compared(frame, mean[:, ::-1], triage, follow_up="days", horizon=0.5, event="1")
    assert values(own, "low") == averages(triage == "low", frame)
    curve = kaplan_meier(frame["days"][women].to_numpy(), (frame["y"][women] == 1).to_numpy())
    assert values(own, "actual")["f"] == pytest.approx(1 - curve.at(np.array([0.5]))[0])


def proxies_of(prepared, frame):
    data, _ = prepared(frame, protected="sex")
    cells = data.frame["sex"]
    return find_proxies(data, subgroups(cells), cells.notna().to_numpy(), np.random.default_rng(0))


def test_proxies_are_found_in_numbers_labels_and_gaps(prepared, loans):
    frame, rng = loans(600), np.random.default_rng(3)
    women = rng.random(600) < 0.4
    frame = frame.assign(
        sex=np.where(women, "f", "m"),
        spread=rng.normal(size=600) * np.where(women, 4, 1),  # no correlation would show it
        club=np.where(women ^ (rng.random(600) < 0.1), "a", "b"),
        service=np.where(women & (rng.random(600) < 0.6), np.nan, rng.normal(size=600)),
        town=[f"t{k}" for k in rng.integers(150, size=600)],
    )
    together, alone = proxies_of(prepared, frame)
    found = alone[alone["is_clear"]].set_index("predictor")["auc"].to_dict()
    assert found == pytest.approx({"club": 0.9, "service": 0.8, "spread": 0.83}, abs=0.06)
    assert together["auc"] > found["club"] + 0.03


def test_a_proxy_of_two_columns_shows_only_together_and_noise_not_at_all(prepared, loans):
    frame = loans(400)
    crossed = np.where(frame["debt"] * frame["noise"] > 0, "f", "m")
    together, alone = proxies_of(prepared, frame.assign(sex=crossed))
    assert together["auc"] > 0.9
    assert not alone["is_clear"].any()
    ages = np.random.default_rng(4).integers(18, 80, 400)
    together, alone = proxies_of(prepared, frame.assign(sex=ages))
    assert together["group"].startswith(("up to", "above"))
    assert not together["is_clear"]
    assert not alone["is_clear"].any()


@pytest.mark.parametrize("key", ["keep", "ignore", "id", "group", "time", "weight", "target"])
def test_a_protected_column_has_no_other_part(prepared, people, key):
    with pytest.raises(ValueError, match=r"'sex' is (given both as protected and as|the target)"):
        prepared(people, protected="sex", **{key: "sex"})


def test_a_protected_column_must_form_groups(prepared, people):
    with pytest.raises(ValueError, match="forms no groups"):
        prepared(people.assign(name=[f"p{k}" for k in range(400)]), protected="name")


def test_protecting_a_column_prepares_the_table_again():
    assert Analysis(data="credit_data", protected="Age").for_preparing()["protected"] == ["Age"]


def test_a_protected_columns_values_change_no_prediction(people, tmp_path):
    # As a predictor, the second would be set aside as a leak, and its gaps be on the work list.
    tables = people[:200], people[:200].assign(sex=people["y"].mask(people.index % 7 == 0))
    first, second = (
        gapwood.analyse(own, "y", protected="sex", model="light", folds=2) for own in tables
    )
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    pd.testing.assert_frame_equal(first.work_list, second.work_list)
    new = people[200:].drop(columns=["sex", "y"])
    assert (first.model.predict_proba(new) == second.model.predict_proba(new)).all()
    assert "The model does not use “sex”, yet it approves" in repr(first)
    assert "Its strongest proxy is “debt”." in repr(first)
    first.save(tmp_path)
    assert "Which columns stand in for sex?" in (tmp_path / "report.html").read_text("utf-8")
