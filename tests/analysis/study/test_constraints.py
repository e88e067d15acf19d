import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gapwood
from gapwood.analysis.preparation import prepare
from gapwood.analysis.settings import Analysis
from gapwood.benchmarks.monotone import wrong_steps


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 3)), columns=["debt", "income", "age"])
    rank = rng.integers(0, 3, 500)
    table["grade"] = pd.Categorical.from_codes(rank, ["low", "mid", "high"], ordered=True)
    table["shop"], table["owner"] = rng.choice(list("abc"), 500), rng.choice(["Yes", "No"], 500)
    risk = expit(table["debt"] - table["income"] - table["age"] + rank - 2.5)
    return table.assign(status=np.where(rng.random(500) < risk, "bad", "good"))


def prepared(table, target="status", **settings):
    return prepare(Analysis.checked({"target": target} | settings, has_table=True), 0, table)


def test_the_study_constrains_the_events_risk_and_names_a_wrong_direction(loans):
    ways = {"increasing": ["debt", "age", "grade"], "decreasing": ["income", "owner"]}
    study = gapwood.analyse(loans, "status", model="light", folds=2, prevalence=0.03, **ways)

    def risk(rows):
        return study.model.predict_proba(rows)[:, list(study.model.classes_).index("bad")]

    X = loans.drop(columns="status")
    assert wrong_steps(risk, X, [1, -1, 1, 0, 0, 0]) == 0
    assert wrong_steps(risk, X, [-1, 0, 0, 0, 0, 0]) > 0
    low, mid, high = (risk(X.assign(grade=grade)) for grade in ("low", "mid", "high"))
    assert ((low < mid) & (mid < high)).all()
    found = {one.headline: one for one in study.findings}
    assert "BART" in found["The model keeps to your constraints."].detail
    assert found["The data go against your constraint on “age”."].is_warning


def test_another_event_turns_the_constraints_around(loans):
    assert prepared(loans, increasing="debt").design.monotonic_cst == {"debt": -1}
    assert prepared(loans, increasing="debt", event="good").design.monotonic_cst == {"debt": 1}
    assert prepared(loans, "age", decreasing="debt").design.monotonic_cst == {"debt": -1}
    settings = Analysis(file="a.csv", target="status", event="good", increasing=["debt"])
    assert settings.for_preparing()["event"] == "good"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"increasing": "debt", "decreasing": "debt"}, "both as increasing and as decreasing"),
        ({"increasing": "shop"}, "without an order"),
        ({"increasing": "dept"}, "dept"),
        ({"increasing": "status"}, "is the target"),
        ({"decreasing": "age", "protected": "age"}, "both as protected and as decreasing"),
        ({"increasing": "age", "ignore": "age"}, r"set aside \(ignored\)"),
        ({"increasing": "age", "target": "shop"}, "needs two classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(loans, settings, message):
    with pytest.raises(ValueError, match=message):
        prepared(loans, **settings)
