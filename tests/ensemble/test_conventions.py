"""Ensembles treat their members as scikit-learn's own do."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from gapwood import ModelAveragingClassifier, SoftVoteClassifier, StackedClassifier
from gapwood.ensemble.members import seeded

ENSEMBLES = [SoftVoteClassifier, ModelAveragingClassifier, StackedClassifier]
X = np.random.default_rng(0).normal(size=(200, 2))
IS_FIRST = X[:, 0] + np.random.default_rng(1).logistic(size=200) > 0


class Watcher(GaussianNB):
    fits = []  # noqa: RUF012

    def fit(self, X, y, groups=None):
        Watcher.fits.append((len(X), set(y), groups))
        return super().fit(X, y)


@pytest.mark.parametrize("labels", [(1, 2), ("bad", "good"), (True, False), (5.0, -1.0)])
def test_a_class_weight_names_the_users_label(labels):
    y = np.where(IS_FIRST, *labels)
    members = [("weighted", LogisticRegression(class_weight={labels[0]: 20}))]
    ours, theirs = SoftVoteClassifier(members), VotingClassifier(members, voting="soft")
    alone = members[0][1].fit(X, y)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), alone.predict_proba(X))
    assert (ours.predict(X) == labels[0]).mean() > 0.95
    assert ours.get_params().keys() >= {k for k in theirs.get_params() if "weighted" in k}


@pytest.mark.parametrize("labels", [(0.5, 1.5), (1, "a"), (pd.Interval(0, 1), pd.Interval(1, 2))])
def test_labels_that_a_member_would_refuse_still_work(labels):
    y = pd.Categorical.from_codes(IS_FIRST.astype(int), pd.Index(labels))
    members = {"a": GaussianNB(), "b": make_pipeline(XGBClassifier(n_estimators=2, n_jobs=1))}
    assert SoftVoteClassifier(members).fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("routing", [False, True])
def test_every_fit_inside_a_pipeline_gets_the_labels_and_its_rows_groups(routing):
    Watcher.fits.clear()
    member = make_pipeline(StandardScaler(), make_pipeline(Watcher()))
    with config_context(enable_metadata_routing=routing):
        y = np.where(IS_FIRST, "u", "v")
        StackedClassifier({"m": member}, n_folds=2).fit(X, y, groups=np.arange(200) // 4)
    assert len(Watcher.fits) == 3
    for n_rows, labels, groups in Watcher.fits:
        assert labels == {"u", "v"}
        assert len(groups) == n_rows
        assert set(np.unique(groups, return_counts=True)[1]) == {4}


@pytest.mark.parametrize("container", [dict, list])
@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_a_search_reaches_a_members_setting(ensemble, container):
    given = container([("line", LogisticRegression())])
    grid = {"line__class_weight": [{True: 50}, None]}
    search = GridSearchCV(ensemble(given, random_state=0), grid, scoring="neg_log_loss", cv=2)
    scores = search.fit(X, IS_FIRST).cv_results_["mean_test_score"]
    assert scores[0] < scores[1]
    replaced = ensemble(given).set_params(line=GaussianNB(), line__var_smoothing=0.5)
    assert clone(replaced).fit(X, IS_FIRST).members_["line"].var_smoothing == 0.5
    assert isinstance(dict(given)["line"], LogisticRegression)


def test_a_setting_reaches_a_default_member():
    model = StackedClassifier().set_params(bart__n_trees=7, n_folds=3)
    assert clone(model).get_params()["bart__n_trees"] == 7
    assert StackedClassifier().get_params()["bart__n_trees"] == "auto"
    with pytest.raises(ValueError, match="bert"):
        model.set_params(bert__n_trees=7)


def test_a_nested_ensemble_is_left_to_seed_its_own_members():
    for outer in (lambda model: model, make_pipeline):
        inner = SoftVoteClassifier({"line": LogisticRegression()})
        seeded(outer(inner), 5)
        assert (inner.random_state, inner.estimators["line"].random_state) == (5, None)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_weights_in_third_place_are_refused(ensemble):
    with pytest.raises(TypeError, match="positional"):
        ensemble().fit(X, IS_FIRST, np.ones(200))
