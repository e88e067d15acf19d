import sys

import numpy as np
import pandas as pd
import pytest
from contract import loans

from gapwood import BMICClassifier, mic
from gapwood.benchmarks.mic.networks import pgmpy_predictor, recovery, simulate
from gapwood.datasets.rice_graph import CAUSE_TABLE, EDGES, STATES, TARGET, causes


def fit(X, y, **settings):
    return BMICClassifier(**{"random_state": 0, "n_draws": 20} | settings).fit(X, y)


def blanked(X, share):
    return X.mask(np.random.default_rng(7).random(X.shape) < share)


@pytest.mark.parametrize("gap_share", [0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_table_1s_edges_are_recovered(seed, gap_share):
    found, false = recovery(fit(*simulate(5000, gap_share, seed)))
    assert found >= 8
    assert false <= 1


@pytest.mark.parametrize("missing", ["auto", "state", "unobserved"])
@pytest.mark.parametrize("target", [TARGET, "jasmine"])
def test_predictions_equal_pgmpys_with_and_without_gaps(missing, target):
    pytest.importorskip("pgmpy")
    X, y = simulate(1500, 0, 0)
    X = X.join(y)
    y = X.pop(target)
    model = fit(X.assign(paddy=blanked(X["paddy"], 0.2)), y, missing=missing)
    assert model.to_pgmpy().check_model()
    new = pd.concat([X[:30], blanked(X[:90], 0.4), blanked(X[:1], 1)])
    theirs = pgmpy_predictor(model)(model.states(new))
    np.testing.assert_allclose(model.predict_proba(new), theirs, rtol=0, atol=1e-9)


def test_columns_of_every_kind_export_with_readable_states():
    pytest.importorskip("pgmpy")
    X, y = loans()
    X = X.assign(note=np.where(y == "bad", None, "(gap)"), empty=None, same=1)
    model = fit(X, y, structure=[("target", column) for column in X], missing="state", n_bins=2)
    theirs = pgmpy_predictor(model)(model.states(X[:20]))
    np.testing.assert_allclose(model.predict_proba(X[:20]), theirs, rtol=0, atol=1e-9)
    assert list(model.table("children").columns) == ["(gap)", "≤ 1.5", "> 1.5"]
    assert list(model.table("note").columns) == ["(gap)'", "(gap)"]
    assert model.table("opened").columns[1].startswith("≤ 2021-")
    assert model.states(X.assign(job="astronaut"))["job"].isna().all()


def test_tables_equal_pgmpys_estimates_and_approach_the_truth():
    estimators = pytest.importorskip("pgmpy.parameter_estimator")
    X, y = simulate(5000, 0, 0)
    model = fit(X, y, structure=EDGES, prior_rows=6)
    assert set(map(tuple, model.edges_[["parent", "child"]].to_numpy())) == set(EDGES)
    data, network = X.join(y), model.to_pgmpy()
    priors = {}
    for node in data:
        shares = (data[node].value_counts().sort_index().to_numpy() + 1) / 5003
        priors[node] = np.ones((3, 1))
        if parents := sorted(causes(node)):
            lines = data[parents].value_counts(normalize=True).sort_index().to_numpy()
            priors[node] = 6 * np.add.outer(shares, lines)
    estimator = estimators.DiscreteBayesianEstimator(prior_type="dirichlet", pseudo_counts=priors)
    tables = estimator.fit(network, data).parameters_
    assert len(tables) == 9
    assert all(table.__eq__(network.get_cpds(table.variable), atol=1e-12) for table in tables)
    table = model.table(TARGET).loc[[(state,) for state in STATES], list(STATES)]
    np.testing.assert_allclose(table, CAUSE_TABLE, atol=0.04)


def test_intervals_cover_the_true_probabilities():
    new = pd.DataFrame({"pakistan_white": STATES})
    covered = []
    for seed in range(40):
        X, y = simulate(400, 0.3, seed)
        model = fit(X[new.columns], y, structure=[("pakistan_white", TARGET)], n_draws=200)
        truth = pd.DataFrame(CAUSE_TABLE, columns=STATES)[model.classes_].to_numpy()
        lower, upper = model.predict_interval(new, 0.9)
        covered.append((lower < truth) & (truth < upper))
    assert 0.84 < np.mean(covered) < 0.96


def test_rows_with_gaps_correct_what_the_complete_rows_get_wrong():
    rng = np.random.default_rng(0)
    x = rng.random(8000) < 0.5
    y = rng.random(8000) < np.where(x, 0.8, 0.2)
    seen = np.where(y & (rng.random(8000) < 0.7), np.nan, x)[:, None]
    risk = fit(seen, y, structure=[(0, "target")], missing="unobserved").predict_proba
    # The complete rows alone give 0.07 and 0.55.
    np.testing.assert_allclose(risk([[0], [1], [np.nan]])[:, 1], [0.2, 0.8, 0.5], atol=0.04)
    assert fit(seen, y).predict_proba([[np.nan]])[0, 1] > 0.99


def test_gaps_are_states_only_where_they_tell():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["random", "telling", "side"])
    gaps = rng.random(1000) < 0.5
    y = gaps ^ (X["side"] > 0)  # neither says anything alone
    X = X.assign(random=blanked(X["random"], 0.3), telling=X["telling"].mask(gaps))
    model = fit(X, y)
    assert model.relevance_["gap_state"].tolist() == [False, True, False]
    assert model.score(X, y) > 0.95
    assert model.target_ == "target"  # since y has a column's name


def test_a_single_gap_in_training_does_not_decide_later_ones():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    y = rng.random(2000) < 0.2 * x
    x[0], y[0] = np.nan, True
    assert fit(x[:, None], y).predict_proba([[np.nan]])[0, 1] == pytest.approx(y.mean(), abs=0.01)


@pytest.mark.parametrize("edge", [("job", "target"), ("target", "job")])
def test_a_level_seen_once_is_not_trusted_whichever_way_its_edge_points(edge):
    job = np.repeat(["astronaut", "clerk", "cook"], [1, 1000, 1000])
    y = np.random.default_rng(0).random(2001) < np.where(job == "cook", 0.15, 0.05)
    y[0] = True
    X = pd.DataFrame({"job": job})
    assert 0.1 < fit(X, y, structure=[edge]).predict_proba(X[:1])[0, 1] < 0.45  # as if 1 of 3 rows


def test_the_best_of_many_useless_columns_give_no_confidence():
    X = np.random.default_rng(0).normal(size=(400, 1000))
    risk = fit(X[:100], np.arange(100) % 2).predict_proba(X[100:])[:, 1]
    assert np.abs(risk - 0.5).mean() < 0.1


def test_a_wide_table_keeps_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 200))
    y = (X[:, 150] > 0) | (np.arange(300) < 60)
    X[:60, 199] = np.nan
    model = fit(X, y, max_columns=5)
    assert len(model.nodes_) == 6
    assert np.flatnonzero(model.feature_importances_).tolist() == [150, 199]
    assert model.relevance_["mic"].nlargest(2).index.tolist() == [150, 199]


def test_many_levels_are_grouped_and_identifiers_teach_nothing():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 100, 4000)
    y = rng.random(4000) < np.where(town % 3, 0.2, 0.8)
    X = pd.DataFrame({"town": [f"t{t}" for t in town], "id": [f"r{i}" for i in range(4000)]})
    model = fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X)[:, 1], np.where(town % 3, 0.2, 0.8), atol=0.04
    )
    assert model.nodes_ == ["town", "target"]
    assert fit(X, y, n_bins=3).states(X)["town"].nunique() == 32
    assert fit(X, rng.permutation(y)).edges_.empty
    unseen = model.predict_proba(X[:1].assign(town="new"))[0, 1]
    assert unseen == pytest.approx(y.mean(), abs=0.01)


@pytest.mark.parametrize("n_common", [2, 50])
def test_rare_levels_share_a_state_with_unseen_ones(n_common):
    shops = [f"chain {i % n_common}" for i in range(1000)] + [f"stall {i}" for i in range(200)]
    model = fit(pd.DataFrame({"shop": shops}), np.arange(1200) >= 1000)
    new = pd.DataFrame({"shop": ["chain 1", "stall 1", "never seen"]})
    assert model.predict(new).tolist() == [False, True, True]
    assert model.states(new)["shop"].tolist()[1:] == ["rare values"] * 2


def test_edges_and_relevance_describe_the_graph():
    X, y = simulate(600, 0, 0)
    model = fit(X.assign(unused=X["gold"]), y.to_numpy(), structure=EDGES, target=TARGET)
    data = X.join(y)
    for parent, child, value in model.edges_.itertuples(index=False):
        assert value in {mic(data[parent], data[child], "e"), mic(data[child], data[parent], "e")}
    near = model.relevance_.query("distance < inf")
    assert near["distance"].to_dict() == {"vietnam_white": 2, "pakistan_white": 1, "gold": 1}
    assert near["blanket"].tolist() == [False, True, True]
    assert model.relevance_.loc["unused", "mic"] == mic(X["gold"], y, "e")
    again = fit(X, y, structure=model.edges_)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X.assign(unused=0)))


def test_threads_change_nothing_when_gaps_are_drawn():
    X, y = simulate(9000, 0.3, 0)
    one, three = (fit(X, y, n_jobs=n_jobs).predict_draws(X[:50]) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert (fit(X, y, random_state=1).predict_draws(X[:50]) != one).any()


GRID = [(i, i + step) for i in range(40) for step in (1, 9, 17)] + [(0, "target")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"structure": [(0, 1), (1, "target"), ("target", 0)]}, "cycle"),
        ({"structure": [(0, 0), (0, "target")]}, "cycle: 0 -> 0"),
        ({"structure": [(0, "class")]}, r"names \['class'\].*'target'"),
        ({"structure": [(0, 1)]}, "No edge"),
        ({"structure": "naive"}, "pairs"),
        ({"structure": [(j, "target") for j in range(20)]}, "table of 'target'"),
        ({"structure": [("target", j) for j in range(61)]}, "limit is 60"),
        ({"structure": GRID, "n_bins": 4}, "Summing out"),
        ({"max_columns": 60, "max_parents": 5}, "sets of parents"),
        ({"target": 3}, "so is a column"),
        ({"n_bins": 1}, "n_bins"),
        ({"missing": "mia"}, "missing"),
        ({"prior_rows": 0}, "prior_rows"),
        ({"n_draws": 10**7}, "n_draws"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    X = np.random.default_rng(0).random((30, 61))
    with pytest.raises(ValueError, match=message):
        fit(X, X[:, 0] > 0.5, **settings)


def test_without_pgmpy_only_the_export_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "pgmpy.factors.discrete", None)
    model = fit(*loans())
    with pytest.raises(ImportError, match="pip install pgmpy"):
        model.to_pgmpy()


def test_weights_in_third_place_are_not_taken_for_groups():
    with pytest.raises(TypeError, match="positional"):
        BMICClassifier().fit(np.eye(4), [0, 1, 0, 1], np.ones(4))
