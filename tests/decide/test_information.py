import numpy as np
import pandas as pd
import pytest
from contract import loans
from quick_models import CLASSIFIERS
from scipy.special import entr, expit

from gapwood import MICE, gap_information, predict_collected, value_of_information
from gapwood.decide.costs import Costs


def entropy(p):
    return entr(p) + entr(1 - p)


class Line:
    """y = 3a + b, with a gap taken as 0 and a gap in a adding 5."""

    def __init__(self, slope=3):
        self.slope = slope

    def predict(self, X):
        return self.slope * X["a"].fillna(0) + X["b"].fillna(0) + 5 * X["a"].isna()


class Switch:
    """The risk is 0.1 or 0.7 by the colour, and `unknown` if that is missing."""

    classes_ = np.array([0, 1])

    def __init__(self, unknown):
        self.unknown = unknown

    def predict_proba(self, X):
        risk = X["colour"].map({"blue": 0.1, "red": 0.7}).astype(float).fillna(self.unknown)
        return np.column_stack([1 - risk, risk])


@pytest.fixture(scope="module")
def numbers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["a", "b", "unused"])
    return X.assign(twin=0.8 * X["a"] + 0.6 * rng.normal(size=3000))


@pytest.fixture(scope="module")
def colours():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": np.tile(["blue", "red"], 1000), "size": rng.normal(size=2000)})
    return MICE(30, random_state=0).fit(X), X[:100].assign(colour=None)


def test_a_linear_models_values_are_the_conditional_variances(numbers):
    imputer = MICE(method="norm", random_state=0).fit(numbers)
    X = numbers[:300].assign(a=np.nan, b=np.nan, unused=np.nan)
    found = gap_information(Line(), imputer, X, n_draws=40)
    assert found.cells["twin"].isna().all()
    np.testing.assert_allclose(found.cells.mean()[:3], [9 * 0.36, 1, 0], rtol=0.08, atol=1e-12)
    assert found.rows["from_gaps"].mean() == pytest.approx(9 * 0.36 + 1, rel=0.08)
    assert (found.work_list()["column"][:250] == "a").all()


def test_many_draws_are_independent_and_ignore_the_other_rows(numbers, monkeypatch):
    imputer = MICE(3, method="norm", random_state=0).fit(numbers)
    X = numbers[:400].assign(a=np.nan, b=np.nan)
    drawn = imputer.draw_cells(X, 20)[1]
    np.testing.assert_array_equal(drawn[:3], [table["b"] for table in imputer.draw(X)])
    assert np.abs(np.corrcoef(drawn) - np.eye(20)).max() < 4 / np.sqrt(400)
    monkeypatch.setattr("gapwood.missing.new_rows._STACKED_CELLS", 50)
    np.testing.assert_array_equal(imputer.draw_cells(X[5:10], 20)[1], drawn[:, 5:10])


def test_a_categorys_value_is_the_mutual_information(colours):
    imputer, X = colours
    values = value_of_information(Switch(0.4), imputer, X, n_draws=100)["colour"]
    assert values.mean() == pytest.approx(
        entropy(0.4) - (entropy(0.1) + entropy(0.7)) / 2, rel=0.03
    )


def test_what_the_gap_itself_says_is_held_fixed(colours):
    imputer, X = colours
    # Both risks with log odds raised by 2: the gap's risk, far above the completions' mean of 0.4.
    raised = expit(np.log([1 / 9, 7 / 3]) + 2)
    model = Switch(raised.mean())
    values = value_of_information(model, imputer, X, n_draws=100)["colour"]
    assert values.mean() == pytest.approx(entropy(raised.mean()) - entropy(raised).mean(), rel=0.03)
    collected = X.assign(colour=np.tile(["blue", "red"], 50))
    after = predict_collected(model, imputer, X, collected, kept=1, n_draws=1000)[:, 1]
    np.testing.assert_allclose(after.reshape(50, 2).mean(axis=0), raised, atol=0.01)
    np.testing.assert_array_equal(predict_collected(model, imputer, X, X), model.predict_proba(X))


def test_a_collected_amount_keeps_the_effect_of_its_gap(numbers):
    imputer = MICE(method="norm", random_state=0).fit(numbers[["a", "b"]])
    full = numbers[["a", "b"]][:200]
    after = predict_collected(Line(), imputer, full.assign(a=np.nan), full, kept=1)
    assert (after - Line().predict(full)).mean() == pytest.approx(5, abs=0.25)


def test_a_gaps_effect_is_kept_unless_the_collected_value_explains_it(numbers):
    imputer = MICE(method="norm", random_state=0).fit(numbers[["a", "b"]])
    X = numbers[["a", "b"]][:50].assign(a=np.nan)

    def kept(model, value):
        full = X.assign(a=value)
        return (predict_collected(model, imputer, X, full) - model.predict(full)).mean() / 5

    assert kept(Line(), -2.0) > 0.8
    assert kept(Line(), 4.0) < 0.3
    assert kept(Line(slope=0), 4.0) == pytest.approx(1)


def test_with_costs_a_cell_counts_only_if_it_could_change_the_decision(colours):
    imputer, X = colours
    even = value_of_information(Switch(0.4), imputer, X, Costs(miss=1), n_draws=100)["colour"]
    assert even.mean() == pytest.approx(0.4 - (0.1 + 0.3) / 2, abs=0.01)
    found = gap_information(Switch(0.4), imputer, X, Costs(miss=100))
    assert (found.cells["colour"] == 0).all()
    assert found.work_list()["uncertainty_removed"].is_monotonic_decreasing


@pytest.fixture(scope="module")
def real():
    X, y = loans()
    rng = np.random.default_rng(0)
    for name in ("job", "monthly income"):
        X.loc[rng.random(len(X)) < 0.2, name] = None
    X.index = rng.permutation(len(X)) // 2
    return CLASSIFIERS["bart"]().fit(X, y), MICE(n_sweeps=3, random_state=0).fit(X), X


def test_a_mixed_table_gets_values_just_at_its_gaps(real):
    model, imputer, X = real
    before = X.copy()
    found = gap_information(model, imputer, X)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_frame_equal(found.cells.notna(), X.isna())
    assert found.cells.min(axis=None) >= 0
    assert found.cells.mean().idxmax() == "job"
    assert found.rows["share"].between(0, 1).all()
    assert (found.rows["from_gaps"][X.notna().all(axis=1)] == 0).all()
    only = value_of_information(model, imputer, X, columns=["job"])
    assert only.drop(columns="job").isna().all(axis=None)
    pd.testing.assert_series_equal(only["job"], found.cells["job"])


def test_a_value_depends_on_its_row_alone(real):
    model, imputer, X = real
    part = value_of_information(model, imputer, X.iloc[40:20:-1, ::-1].assign(note=None))
    whole = value_of_information(model, imputer, X).iloc[40:20:-1]
    pd.testing.assert_frame_equal(part[X.columns], whole, check_exact=True)
    assert value_of_information(model, imputer, X.dropna()).isna().all(axis=None)


def test_an_imputer_that_lacks_one_of_the_models_columns_is_refused(real):
    model, _, X = real
    with pytest.raises(ValueError, match="job"):
        value_of_information(model, MICE(1, 1).fit(X.drop(columns="job")), X)
    with pytest.raises(TypeError, match="MICE"):
        value_of_information(model, model, X)
