"""A study's model in Python, against `gapwood predict` and against its own bare stack."""

import copy
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quick_models import CLASSIFIERS, REGRESSORS
from sklearn.base import clone, is_classifier
from storage.make_sample import SAMPLES

import gapwood
from gapwood.analysis.predictions import Policy
from gapwood.analysis.saved_study import save_study
from gapwood.cli import main
from gapwood.decide.costs import Costs
from gapwood.ensemble.linear import LinearClassifier
from gapwood.table.reading import read_file

POLICY = Policy(0.8, None, Costs(), (0.5, 0.5), (0.95, 0.05))
USED = ["Income", "debt", "branch", "job", "opened", "rate"]


def loans(n_rows, seed):
    """The values, and the same as a German program would write them."""
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(
        {
            "Income": rng.normal(50, 12, n_rows).round(2),
            "debt": rng.integers(10, 90, n_rows) * 100 + 1.0,
            "branch": rng.choice(["01", "02", "07"], n_rows),
            "job": rng.choice(["Office", "Sales", "None"], n_rows),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(n_rows), "D"),
            "rate": rng.integers(1, 150, n_rows) / 100,
        }
    )
    risk = (50 - values["Income"]) / 8 + (values["branch"] == "01") + values["rate"] - 1
    values["bad"] = (rng.logistic(size=n_rows) < risk).astype(int)
    values.loc[::4, "Income"] = np.nan
    typed = values.assign(
        Income=values["Income"].fillna(-999),
        debt=[f"{debt:,.0f}".replace(",", ".") for debt in values["debt"]],
        opened=values["opened"].dt.strftime("%d/%m/%Y"),
        rate=[f"{rate:.0%}" for rate in values["rate"]],
    )
    return values, typed.to_csv(index=False, sep=";", decimal=",")


VALUES, TEXT = loans(30, 1)


def by_pandas(**options):
    return pd.read_csv(io.StringIO(TEXT), sep=";", **{"keep_default_na": False} | options)


def scores(model, file):
    out = file.with_name("scores.csv")
    assert main(["predict", str(model), str(file), "--out", str(out), "--overwrite"]) == 0
    return pd.read_csv(out)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "training.csv").write_text(loans(200, 0)[1])
    (folder / "new.csv").write_text(TEXT)
    table = read_file(folder / "training.csv", missing=[-999], decimal=",")
    X, members = table.frame[USED], {"bart": CLASSIFIERS["bart"](), "linear": LinearClassifier()}
    stack = gapwood.StackedClassifier(members, n_folds=2, random_state=0).fit(X, table.frame["bad"])
    save_study(folder / "model.gapwood", stack, X, reading=table.reading, policy=POLICY)
    return folder


@pytest.fixture
def model(folder):
    return gapwood.load(folder / "model.gapwood")


def at_five_percent(risk):
    return risk * 0.05 / (risk * 0.05 + (1 - risk) * 0.95)


def test_every_method_gives_the_numbers_of_the_command(folder, model):
    expected, X = scores(folder / "model.gapwood", folder / "new.csv"), by_pandas(dtype=str)
    risk, bounds = expected["probability_1"], expected[["lower_1", "upper_1"]].T
    assert_allclose(risk, at_five_percent(model.estimator_.predict_proba(VALUES)[:, 1]), 1e-5)
    assert_allclose(model.predict_proba(X)[:, 1], risk, 1e-5)
    assert_allclose(model.predict_draws(X).mean(axis=0)[:, 1], risk, 1e-5)
    assert_allclose(np.array(model.predict_interval(X))[..., 1], bounds, 1e-5)
    assert_allclose(model.predict_uncertainty(X)["total"], expected["uncertainty"], 1e-5)
    assert_array_equal(model.predict(X), expected["prediction"])
    assert model.score(X, VALUES["bad"]) == (expected["prediction"] == VALUES["bad"]).mean()
    summary, members = model.predict_with_members(X)
    assert_allclose(np.array(summary[:3])[..., 1], np.vstack([risk, bounds]), 1e-5)
    alone = at_five_percent(model.members_["linear"].predict_proba(VALUES)[:, 1])
    assert_allclose(members["linear"][:, 1], alone)
    assert_allclose(model.predict_members(X)["linear"][:, 1], alone)


def test_every_form_of_the_rows_is_read_once(folder, model):
    expected = at_five_percent(model.estimator_.predict_proba(VALUES)[:, 1])
    text, parsed = by_pandas(dtype=str), by_pandas(decimal=",", thousands=".")
    assert parsed["branch"].dtype.kind == "i"
    forms = [
        *(VALUES, text, parsed, model.read(text), text.astype("category")),
        text.rename(columns=str.upper).assign(JOB=text["job"].str.lower()).iloc[:, ::-1],
        *(parsed.to_dict("records"), parsed[USED].to_numpy(), parsed.set_index("opened")),
        pd.concat([text[:9], VALUES[9:]]).set_axis([0] * 30),
        gapwood.read_table(folder / "new.csv", decimal=",", missing=[-999]),
    ]
    for X in forms:
        before = copy.deepcopy(X)
        assert_allclose(model.predict_proba(X)[:, 1], expected, 1e-12)
        assert pd.DataFrame(X).equals(pd.DataFrame(before))
    for row in (0, 1):  # alone, 01/02/2020 and 1.201 could each mean two things
        assert_allclose(model.predict_proba(text.iloc[row].to_dict())[0, 1], expected[row])


def test_what_pandas_may_have_misread_is_not_passed_over(model):
    with pytest.warns(UserWarning, match="label 'None'.*keep_default_na"):
        model.predict(by_pandas(dtype=str, keep_default_na=True))
    with pytest.warns(UserWarning, match="'debt' had points between thousands"):
        model.predict(by_pandas())
    with pytest.raises(ValueError, match="'rate' was in % in training"):
        model.predict(VALUES.assign(rate=VALUES["rate"] * 100))
    with pytest.raises(ValueError, match=r"'Income'.*'ask Bob'"):
        model.predict(VALUES.assign(Income="ask Bob"))
    with pytest.raises(ValueError, match=r"lacks .*'debt'"):
        model.predict(VALUES.drop(columns="debt"))


def test_a_code_is_a_gap_that_is_worth_collecting(model):
    X, gaps = by_pandas(dtype=str)[USED], VALUES["Income"].isna()
    imputer = gapwood.MICE(1, 2, random_state=0).fit(model.read(X))
    value = gapwood.value_of_information(model, imputer, X)
    assert value["Income"].gt(0).equals(gaps)
    assert value.equals(gapwood.gap_information(model, imputer, VALUES[USED]).cells)
    collected = X.assign(Income=X["Income"].mask(gaps, "41,5"))
    plain = model.predict_proba(VALUES.fillna({"Income": 41.5}))
    assert_allclose(gapwood.predict_collected(model, imputer, X, collected, kept=0), plain)
    assert not np.allclose(gapwood.predict_collected(model, imputer, X, collected, kept=1), plain)
    with pytest.warns(UserWarning, match="took -999 in 'Income' for a number"):
        gapwood.gap_information(model, imputer.fit(VALUES[USED].fillna({"Income": -999})), X)


def test_it_is_still_the_stack_and_copies_keep_the_study(folder, model, tmp_path):
    X = by_pandas(dtype=str)
    assert isinstance(model, gapwood.StackedClassifier)
    assert is_classifier(model)
    assert list(model.weights_.index) == list(model.members_) == ["bart", "linear"]
    assert model.feature_importances_.sum() == pytest.approx(1)
    gapwood.save(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (folder / "model.gapwood").read_bytes()
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model).set_params(n_jobs=1)):
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))
    model.n_jobs = 1
    assert model.get_params()["n_jobs"] == 1
    fresh = clone(model).fit(VALUES[USED], VALUES["bad"])
    with pytest.warns(UserWarning, match="not corrected"):
        model.fit(VALUES[USED], VALUES["bad"])
    assert_array_equal(model.predict_proba(VALUES), fresh.predict_proba(VALUES))


def test_a_regression_study_reads_its_rows_and_has_no_probabilities(folder, tmp_path):
    table = read_file(folder / "training.csv", missing=[-999], decimal=",")
    X = table.frame[USED[:-1]]
    bart = REGRESSORS["bart"]().fit(X, table.frame["rate"])
    save_study(path := tmp_path / "rate", bart, X, reading=table.reading, policy=Policy(0.5))
    model, expected = gapwood.load(path), scores(path, folder / "new.csv")
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "predict_members")
    assert_allclose(model.predict(by_pandas(dtype=str)), expected["prediction"])
    assert_allclose(model.predict_interval(by_pandas(dtype=str)), expected[["lower", "upper"]].T)
    assert_array_equal(model.predict_interval(VALUES, 0.9), bart.predict_interval(VALUES))


def test_the_study_of_format_1_is_corrected():
    record = json.loads((SAMPLES / "format-1.json").read_text())
    weighted = np.array(record["outputs"]["stacked classifier"][0]) * [0.9 / 0.4, 0.1 / 0.6]
    rows = pd.DataFrame(record["rows"]).rename(columns=str.upper)
    risks = gapwood.load(SAMPLES / "format-1.gapwood").predict_proba(rows)
    assert_allclose(risks, weighted / weighted.sum(axis=1, keepdims=True), 1e-4)
