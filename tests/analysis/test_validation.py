"""Validation's scores against other libraries', and how often its verdict is wrong."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from gapwood.analysis.validation import scoring
from gapwood.analysis.validation.scoring import FAILS, HOLDS, OPEN, Check, Scored, assess
from gapwood.core.outcomes import Classes, Continuous, Count, NonNegative, Survival
from gapwood.core.outcomes.validation import discrimination
from gapwood.core.target import Target
from gapwood.stats.results import Estimate
from gapwood.stats.validation import stability_index

REFERENCE = Path(__file__).parents[1] / "reference"
ROWS = pd.read_csv(REFERENCE / "validation_input.csv")
R = json.loads((REFERENCE / "validation_expected.json").read_text())
FAMILIES = "binary", "multiclass", "continuous", "count", "costs", "survival"


def scored(family, y, mean, held=None, groups=None, **more):
    groups = np.arange(len(y)) if groups is None else groups
    mean = np.column_stack([1 - mean, mean]) if family.n_outputs == 2 else mean
    truth = Target(family, np.asarray(y), groups=groups, **more)
    return Scored(truth, mean.reshape(len(y), -1), held)


def scores_of(rows):
    return {name if k is None else (name, k): own for (name, k), own in assess(rows).scores.items()}


def simulated(name, n, seed, shift=0.0, signal=1.0):
    """The model is the truth, until `shift` moves the outcome or `signal` weakens its column."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    true = signal * x + shift
    if name == "binary":
        return scored(Classes.of([0, 1]), 1 * (rng.random(n) < expit(true - 1)), expit(x - 1))
    if name == "multiclass":
        y = (np.outer(true, [-1, 0, 1]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
        return scored(Classes.of([0, 1, 2]), y, softmax(np.outer(x, [-1, 0, 1]), axis=1))
    if name == "continuous":
        y = true + rng.normal(size=n)
        return scored(Continuous(), y, x, abs(y - x) < stats.norm.ppf(0.95))
    if name == "survival":
        onset, leaving = rng.exponential(np.exp(-true)), rng.uniform(0, 2, n)
        risk, time = -np.expm1(-0.5 * np.exp(x)), np.minimum(onset, leaving)
        return scored(Survival(0.5), time, risk, censored=leaving < onset)
    years = rng.uniform(0.2, 2, n)
    y = rng.poisson(years * np.exp(0.7 * true - 1)).astype(float)
    family, y = (Count(), y) if name == "count" else (NonNegative(), rng.gamma(y))
    return scored(family, y, years * np.exp(0.7 * x - 1), exposure=years)


def verdicts(name, n, n_files, **change):
    """Each file is set against a study of its own, of 1,000 unshifted rows."""
    found = Counter()
    for seed in range(n_files):
        study = simulated(name, 1000, [seed, 0])
        reference = next(iter(discrimination(study.family, study.mean, study.truth).values()))
        found[assess(simulated(name, n, [seed, 1], **change), reference).verdict] += 1
    return found


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_scores_are_those_of_riskregression(kind):
    risk, censored = ROWS["risk"].to_numpy(), (ROWS["event"] == 0).to_numpy()
    rows = scored(Classes.of([0, 1]), ROWS["y"], risk)
    if kind == "survival":
        rows = scored(Survival(R["horizon"]), ROWS["time"].astype(float), risk, censored=censored)
    found = scores_of(rows)
    for name, (value, *bounds) in R[kind].items():
        assert found[name].value == pytest.approx(value, abs=1e-7), name
        # R's are normal, not Student's, and allow for estimating the censoring weights.
        assert found[name][1 : 1 + len(bounds)] == pytest.approx(bounds, abs=0.003), name


def test_weighted_scores_are_those_of_scikit_learn():
    y, risk = ROWS["y"].to_numpy(), ROWS["risk"].to_numpy()
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    found = scores_of(scored(Classes.of([0, 1]), y, risk, weights=weights))
    false, true, _ = metrics.roc_curve(y, risk, sample_weight=weights)
    expected = {
        "auc": (area := metrics.roc_auc_score(y, risk, sample_weight=weights)),
        "gini": 2 * area - 1,
        "ks": (true - false).max(),
        "log_loss": metrics.log_loss(y, risk, sample_weight=weights),
        "brier": metrics.brier_score_loss(y, risk, sample_weight=weights),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    many = simulated("multiclass", 200, 0)
    area = metrics.roc_auc_score(many.truth.y, many.mean, multi_class="ovr")
    assert scores_of(many)["auc"].value == pytest.approx(area)
    counts = simulated("count", 200, 0)
    deviance = metrics.mean_poisson_deviance(counts.truth.y, counts.mean)
    assert scores_of(counts)["deviance"].value == pytest.approx(deviance)
    numbers = simulated("continuous", 60, 0)
    somers = stats.somersd(numbers.truth.y, numbers.mean[:, 0]).statistic
    assert scores_of(numbers)["gini"].value == pytest.approx(somers)


@pytest.mark.parametrize("name", ["binary", "continuous", "count", "costs"])
def test_calibration_is_that_of_statsmodels_with_clusters(name):
    rows, groups = simulated(name, 300, 0, shift=0.3, signal=0.8), np.arange(300) // 3
    y, years, predicted = rows.truth.y, rows.exposure, rows.rates[:, -1]
    rows.truth.groups[:] = groups
    link = {"binary": logit, "continuous": np.array}.get(name, np.log)(predicted)
    tweedie = {"family": sm.families.Tweedie(var_power=1.5)}
    model = {
        "binary": sm.Logit,
        "continuous": sm.GLM,
        "count": sm.Poisson,
        "costs": lambda *data, offset: sm.GLM(*data, offset=offset, **tweedie),
    }[name]
    found, robust = scores_of(rows), {"groups": groups, "use_correction": False}
    for score, terms, offset in [
        ("calibration_slope", sm.add_constant(link), 0),
        ("calibration_intercept", np.ones(300), link),
    ]:
        fit = model(y, terms, offset=offset + np.log(years)).fit(
            disp=0, cov_type="cluster", cov_kwds=robust
        )
        margin = stats.t.ppf(0.975, 99) * fit.bse[-1] * (100 / 99) ** 0.5
        assert found[score].value == pytest.approx(fit.params[-1], abs=1e-5)
        assert found[score].upper - found[score].value == pytest.approx(margin, rel=1e-4)


def test_grades_hold_every_row_and_their_risks_are_kaplan_meiers():
    rows = simulated("survival", 300, 0)
    grades = scoring.by_grade(rows, scoring.grade_cuts(rows))
    assert [grade.rows for grade in grades] == [30] * 10
    own = rows.truth.take(np.argsort(rows.claimed)[150:180])
    curve = sm.SurvfuncRight(own.y, ~own.censored)
    risk = 1 - curve.surv_prob[curve.surv_times <= 0.5][-1]
    assert grades[5].observed.value == pytest.approx(risk)


@pytest.mark.parametrize("after", [[0.25, 0.25, 0.25, 0.25], [0.4, 0.3, 0.2, 0.1]])
def test_the_stability_index_is_jeffreys_divergence_and_its_interval_covers(after):
    before, rng = np.full(4, 0.25), np.random.default_rng(0)
    truth = stats.entropy(before, after) + stats.entropy(after, before)
    assert stability_index(1000 * before, 500 * np.array(after)).value == pytest.approx(truth)
    draws = zip(rng.multinomial(1000, before, 300), rng.multinomial(300, after, 300), strict=True)
    found = [stability_index(*counts) for counts in draws]
    assert np.mean([own.lower <= truth <= own.upper for own in found]) > 0.91


@pytest.mark.parametrize(
    ("found", "n_tests", "verdict"),
    [
        ((1.0, 0.7, 1.3), 1, HOLDS),
        ((1.0, 0.5, 1.5), 1, OPEN),
        ((0.78, 0.7, 0.86), 1, OPEN),
        ((0.7, 0.62, 0.78), 1, FAILS),
        ((0.7, 0.62, 0.78), 10, OPEN),
        ((np.nan,) * 3, 1, OPEN),
    ],
)
def test_the_rule(found, n_tests, verdict):
    assert Check("slope", None, Estimate(*found), 1, 0.8, 1.25, True).verdict(n_tests) == verdict


@pytest.mark.parametrize("name", FAMILIES)
def test_a_shift_is_flagged_and_false_alarms_are_rare(name):
    assert verdicts(name, 300, 20)[FAILS] <= 2
    assert verdicts(name, 4000, 5)[HOLDS] >= 3
    assert verdicts(name, 3000, 1, shift=0.7) == {FAILS: 1}
    assert verdicts(name, 3000, 1, signal=0.5) == {FAILS: 1}
    assert verdicts(name, 20, 2, shift=0.7) == {OPEN: 2}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_the_figures_of_the_manual(name):
    unshifted = {n: verdicts(name, n, 100) for n in (100, 2000)}
    shifted = [verdicts(name, 2000, 25, **change) for change in ({"shift": 0.7}, {"signal": 0.5})]
    print(name, unshifted, shifted)
    assert all(own[FAILS] <= 10 for own in unshifted.values())
    assert all(own[FAILS] >= 20 and not own[HOLDS] for own in shifted)


@pytest.mark.slow
@pytest.mark.parametrize("n_training", [300, 1000])
def test_a_fitted_model_seldom_fails_on_rows_like_its_own(n_training):
    found, family = Counter(), Classes.of([0, 1])
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_training + 2000, 5))
        y = 1 * (rng.logistic(size=len(X)) < X @ [1, 0.5, 0.5, 0, 0] - 1)
        old, model = (X[:n_training], y[:n_training]), LogisticRegression()
        study = scored(family, old[1], cross_val_predict(model, *old, method="predict_proba")[:, 1])
        risk = model.fit(*old).predict_proba(X[n_training:])[:, 1]
        reference = discrimination(family, study.mean, study.truth)["auc"]
        found[assess(scored(family, y[n_training:], risk), reference).verdict] += 1
    print(n_training, found)
    assert found[FAILS] <= 10


def test_no_event_where_many_were_due_is_a_failure():
    rows = scored(Classes.of([0, 1]), np.zeros(400, int), np.linspace(0.1, 0.4, 400))
    assert assess(rows).verdict == FAILS
    assert assess(rows.take(np.arange(40))).verdict == OPEN


@pytest.mark.parametrize("event", [0, 1])
def test_a_common_outcome_that_was_predicted_to_be_rare_is_a_failure(event):
    came, risks = np.arange(90) % 9 == 0, np.linspace(0.75, 0.9, 90)  # 10 came, and 74 were due
    y, mean = (came, risks) if event else (~came, 1 - risks)
    assert assess(scored(Classes.of([0, 1]), y.astype(int), mean)).verdict == FAILS


def test_a_fall_in_discrimination_alone_is_a_failure():
    rows = simulated("binary", 3000, 0)
    assert assess(rows).verdict == HOLDS
    assert assess(rows, Estimate(0.85, 0.83, 0.87)).verdict == FAILS
