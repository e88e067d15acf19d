import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import logit
from sklearn.linear_model import LinearRegression
from storage.make_sample import SAMPLES

import gapwood
from gapwood.analysis.predictions import Policy
from gapwood.analysis.saved_study import save_study
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.storage.files import ModelFile
from gapwood.table.schema import Schema
from gapwood.table.typical import typical_values, with_typical_row


def table(n=301):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "debt": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "age": rng.integers(20, 70, n),
            "job": rng.choice(["clerk", "01", "nurse"], n, p=[0.2, 0.6, 0.2]),
            "owner": rng.random(n) < 0.7,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(n), "D"),
            "rare": np.where(rng.random(n) < 0.8, np.nan, 1.0),
        }
    )
    return X, (X["debt"].fillna(2) + (X["job"] == "nurse") + rng.normal(size=n) / 2).to_numpy()


@pytest.fixture(scope="module")
def binary():
    X, latent = table()
    return LinearClassifier(random_state=0).fit(X, np.where(latent > 1, "late", "early")), X


def test_the_typical_row_has_medians_and_commonest_labels_in_any_rows_dtypes(binary):
    model, X = binary
    expected = {
        "debt": X["debt"].quantile(0.5, interpolation="lower"),
        "age": X["age"].median(),
        "job": "01",
        "owner": True,
        "since": X["since"].median(),
        "rare": np.nan,
    }
    wanted = model.schema_.encode(pd.DataFrame([expected]))
    unlike = X[(X["job"] == "nurse") & ~X["owner"]][:2]
    for rows in X, unlike, unlike.astype("category"), unlike.convert_dtypes(), X[:1].mask(X == X):
        longer = with_typical_row(rows, model.schema_, model.typical_)
        np.testing.assert_array_equal(
            model.schema_.encode(longer), np.vstack([model.schema_.encode(rows), wanted])
        )


def test_weights_count_toward_the_typical_row():
    X = pd.DataFrame({"a": [1.0, 2, 3, 4, 5], "b": list("xxxyy")})
    assert typical_values(Schema.learn(X), X) == [3, "x"]
    assert typical_values(Schema.learn(X), X, np.array([1, 1, 1, 2, 20])) == [5, "y"]


def test_two_classes_add_up_to_the_log_odds_and_a_gap_has_its_own_share(binary):
    model, X = binary
    found = gapwood.explain(model, X[X.columns[::-1]].assign(id=1)[:60])
    assert found.feature_names == list(X)
    total = found.values.sum(axis=1) + found.base_values
    assert total == pytest.approx(logit(model.predict_proba(X[:60])[:, 1]))
    gaps = X["debt"][:60].isna()
    assert set(map(str, found.display_data[gaps, 0])) == {"missing"}
    assert (found.values[gaps, 0] > 2).all()
    assert (found.values[X["job"][:60] == "01", 2] == 0).all()


@pytest.mark.parametrize(
    "plot",
    [
        lambda found: shap.plots.waterfall(found[0], show=False),
        lambda found: shap.plots.beeswarm(found, show=False),
        lambda found: shap.plots.bar(found, show=False),
        lambda found: shap.plots.heatmap(found, show=False),
        lambda found: shap.plots.scatter(found[:, "debt"], show=False),
    ],
)
def test_shaps_plots_take_it(binary, plot):
    plot(gapwood.explain(binary[0], binary[1][:40]))
    texts = [text.get_text() for text in plt.gcf().findobj(plt.Text)]
    plt.close("all")
    assert any("debt" in text for text in texts)


def test_a_plot_names_a_gap_and_keeps_its_column_a_number(binary):
    X = binary[1][:40].assign(job=[None, "nurse"] * 20, debt=[np.nan] * 37 + [0.1, 0.2, 0.3])
    found = gapwood.explain(binary[0], X)
    shap.plots.waterfall(found[0], show=False)
    assert "missing = debt" in [text.get_text() for text in plt.gcf().findobj(plt.Text)]
    for name in ("job", "since", "debt"):
        plt.close("all")
        shap.plots.scatter(found[:, name], show=False)
        plt.gcf().canvas.draw()
    assert "missing" not in [text.get_text() for text in plt.gcf().findobj(plt.Text)]
    plt.close("all")


def test_each_of_many_classes_adds_up():
    X, latent = table()
    model = LinearClassifier(random_state=0).fit(X, np.digitize(latent, [0, 1]))
    found = gapwood.explain(model, X[:9])
    assert found.values.shape == (9, 6, 3)
    assert found.values.sum(1) + found.base_values == pytest.approx(
        logit(model.predict_proba(X[:9]))
    )
    assert found[0, :, "2"].values == pytest.approx(found.values[0, :, 2])


def test_counts_add_up_at_their_exposure():
    (X, latent), years = table(), np.arange(1, 8)
    model = LinearRegressor(family="count").fit(X, np.rint(np.exp(latent / 2)))
    found = gapwood.explain(model, X[:7], exposure=years)
    assert found.values.sum(1) + found.base_values == pytest.approx(model.predict(X[:7]) * years)


def test_survival_adds_up_to_the_log_odds_of_the_event():
    X, latent = table()
    y = pd.DataFrame({"event": np.arange(len(X)) % 4 > 0, "time": np.exp(-latent)})
    model = gapwood.BARTSurvival(n_trees=5, n_chains=1, n_burn=30, n_draws=10).fit(X, y)
    found = gapwood.explain(model, X[:5])
    risk = 1 - model.predict_survival(X[:5], [model.family_.horizon])[:, 0]
    assert found.values.sum(1) + found.base_values == pytest.approx(logit(risk))


def test_a_studys_model_adds_up_at_its_prevalence(binary, tmp_path):
    model, X = binary
    policy = Policy(training_shares=(0.6, 0.4), prevalence=(0.95, 0.05))
    save_study(tmp_path / "m", model, X, policy=policy)
    found = gapwood.explain(study := gapwood.load(tmp_path / "m"), X[:9])
    total = found.values.sum(axis=1) + found.base_values
    assert total == pytest.approx(logit(study.predict_proba(X[:9])[:, 1]))


@pytest.mark.parametrize("version", [1, 2])
def test_every_saved_model_adds_up_and_format_1_needs_a_background(version):
    saved = ModelFile(SAMPLES / f"format-{version}.gapwood")
    X = pd.DataFrame(json.loads(saved.path.with_suffix(".json").read_text())["rows"])
    models = [own for own in saved.extra("others").values() if hasattr(own, "predict")]
    assert len(models) > 15
    for model in models:
        found = gapwood.explain(model, X[:3], background=X[3:5] if version == 1 else None)
        outputs = model.family_.outputs(model, X[:3])[:, -1]
        expected = logit(outputs) if model.family_.n_outputs > 1 else outputs
        is_finite = np.isfinite(expected)
        total = (found.values.sum(axis=1) + found.base_values).reshape(3, -1)[:, -1]
        assert total[is_finite] == pytest.approx(expected[is_finite], abs=1e-6)
    if version == 1:
        with pytest.raises(ValueError, match="earlier release"):
            gapwood.explain(models[0], X)


def test_another_librarys_model_against_a_background_is_as_shap_has_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 4)), rng.normal(size=50)
    model = LinearRegression().fit(X, y)
    theirs = shap.explainers.Exact(model.predict, X[:20])(X[20:25])
    ours = gapwood.explain(model, X[20:25], background=X[:20])
    assert ours.values == pytest.approx(theirs.values)
    assert ours.base_values == pytest.approx(theirs.base_values)
    with pytest.raises(ValueError, match="no typical row"):
        gapwood.explain(model, X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_evals": 3}, "at least 32"),
        ({"exposure": 2}, "is for counts"),
        ({"background": table(1001)[0]}, "limit is 1,000"),
        ({"background": table()[0].drop(columns="age")}, "lacks columns"),
    ],
)
def test_wrong_arguments_are_named(binary, arguments, message):
    with pytest.raises(ValueError, match=message):
        gapwood.explain(binary[0], binary[1][:2], **arguments)
