import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.core.outcomes import Classes, Continuous
from gapwood.core.target import Target
from gapwood.decide import explain
from gapwood.decide.explain_rules import learn_rules
from gapwood.table.wording import listed, percent, value_text


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": np.where(rng.random(n) < 0.2, np.nan, rng.normal(50, 9, n)),
            "job": pd.Categorical(rng.choice(["x", "y", "z", None], n, p=[0.5, 0.2, 0.2, 0.1])),
            "idle": rng.integers(5, size=n),
        }
    )
    return X.set_axis(rng.permutation(n))


def terms(X):
    return np.column_stack(
        [3 * X["a"], 2.0 * X["b"].isna(), -1.0 * (X["job"] == "y"), 0 * X["idle"]]
    )


def additive(X):
    return terms(X).sum(axis=1, keepdims=True)


def test_importance_of_an_additive_model_is_twice_each_terms_variance():
    X = table(2000)
    added = explain.loss_increase(
        additive,
        X,
        Target(Continuous(), additive(X)[:, 0]),
        np.arange(4),
        X,
        20,
        np.random.default_rng(0),
    )
    assert added.mean(axis=0) == pytest.approx(2 * terms(X).var(axis=0), rel=0.04)


def test_partial_dependence_of_an_additive_model_is_its_term():
    X = table()
    (a, of_a), (b, of_b), (job, of_job) = explain.partial_dependence(additive, X, [0, 1, 2], X, 5)
    assert a.is_monotonic_increasing
    assert np.diff(of_a[:, 0]) == pytest.approx(3 * np.diff(a))
    assert (of_b - of_b[0])[:, 0] == pytest.approx(2.0 * b.isna())
    assert job.iloc[0] == "x"
    assert pd.isna(job.iloc[-1])
    assert (of_job - of_job[0])[:, 0] == pytest.approx(-1.0 * (job == "y"))


def holds(condition, X):
    """A condition's words, read as a person would."""
    name, text = condition.split(" is ", 1)
    cells, or_missing = X[name], text.endswith(", or is missing") or text == "missing"
    met = cells.notna() & (text != "missing")
    if labels := re.findall("“(.*?)”", text):
        met &= cells.isin(labels) != ("not “" in text)
    for word, number in re.findall(r"(above|at most) (-?[\d.]+(?:e-\d+)?)", text):
        met &= cells > float(number) if word == "above" else cells <= float(number)
    return (met | (cells.isna() & or_missing)).to_numpy()


@settings(derandomize=True, deadline=None, max_examples=20)
@given(seed=st.integers(0, 1000), n_classes=st.sampled_from([0, 2, 3]))
def test_rules_mean_what_they_say_on_new_rows(seed, n_classes):
    X, new = table(seed=seed), table(seed=seed + 1)
    weights = np.random.default_rng(seed).normal(size=5) * [1, 3, 5, 3, 0.2]
    y = np.column_stack([terms(X)[:, :3], X["job"].isna(), X["b"].fillna(50)]) @ weights
    if n_classes:
        y = pd.qcut(y, n_classes, labels=False)
    rules = learn_rules(X, (Classes if n_classes else Continuous).encode(y, len(y)))
    followed = rules.assign(new)
    assert 1 < len(rules.conditions) <= 8
    for k, conditions in enumerate(rules.conditions):
        assert (np.all([holds(one, new) for one in conditions], axis=0) == (followed == k)).all()


def test_rules_take_dates_infinities_and_empty_columns():
    days = pd.Series(pd.date_range("2024-01-01", periods=200, tz="UTC"))
    X = pd.DataFrame({"day": days.mask(days.index == 3), "x": [np.inf, 1.0] * 100, "no": np.nan})
    rules = learn_rules(X, Classes.encode(days >= "2024-04-11", len(X)))
    assert rules.conditions[1] == ["day is above 2024-04-10"]


def test_words_never_round_to_certainty():
    shares = [0, 1e-9, 0.0004, 0.034, 0.5, 0.994, 0.99999, 1]
    assert list(map(percent, shares)) == [
        *("0%", "under 0.01%", "0.04%", "3.4%", "50%", "99.4%", "over 99.9%", "100%")
    ]
    assert list(map(value_text, [2024, 1234567.8, -0.0, 0.123456, np.nan])) == [
        *("2024", "1,234,568", "0", "0.1235", "missing")
    ]
    assert listed(list("abcdefg"), 3) == "a, b and 5 more"
