from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.pipeline.crossfit import assign_folds
from gapwood.studies.masks import draw_masks
from gapwood.studies.trees import chains, controlled, peers, sampling
from gapwood.studies.trees.controlled import Contender, run_conditions
from gapwood.studies.trees.sampling import search_settings

X, Y = xor(240, label_noise=0.1, gap_rate=0.1, random_state=0)
DATA = Dataset.of(X.assign(kind=["a", "b", None] * 80), Y, "XOR")
SHORT = {"n_burn": 300, "n_draws": 20, "thin": 5}
TREES = {"paper": SHORT, "default": SHORT | {"n_chains": 2}}
TUNING = {"tuning": {"rows": 60, "trials": 2, "folds": 2}}
EXPERIMENTS = {
    "treatments": lambda data, **own: sampling.compare_treatments(data, **TREES, **own)[0],
    "chains": partial(chains.repeat_chains, repeats=2, paper=SHORT),
    "peers": partial(peers.compare_peers, n_trees=5),
    "search": partial(search_settings, inner_folds=2, paper=SHORT, stages=[{"min_leaf": [3, 30]}]),
    "injected gaps": lambda data, **own: sampling.controlled_trees(
        data, [("mcar", 0.1, data)], **TREES, **TUNING, **own
    ),
    "injected gaps, peers": lambda data, **own: peers.controlled_peers(
        data, [("mcar", 0.1, data)], n_trees=5, tuning_trees=5, **TUNING, **own
    ),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_changing_the_test_rows_labels_changes_none_of_their_predictions(name, monkeypatch):
    for module in (chains, controlled, peers, sampling):  # stratified folds would follow the labels
        monkeypatch.setattr(module, "assign_folds", lambda data, n, _: np.arange(len(data.y)) % n)

    def run(rows_to_flip):
        flipped = DATA._replace(y=DATA.y ^ np.isin(np.arange(len(DATA.y)), rows_to_flip))
        tables = EXPERIMENTS[name](flipped, n_folds=2, seed=0).tables()
        return tables.get("repeats", tables["predictions"])

    before = run([])
    tested = before["fold"] == 0
    after = run(before["row"][tested])
    assert (before["y"] != after["y"])[tested].all()
    assert before[tested].drop(columns="y").equals(after[tested].drop(columns="y"))
    assert tested.all() or not before["p"][~tested].equals(after["p"][~tested])


def test_a_unanimous_forest_is_not_certain():
    y = (DATA.X["x3"].fillna(0) > 0).astype(int)
    risks = peers.forest(n_estimators=10, max_features=None).fit(DATA.X, y).predict_proba(DATA.X)
    assert (risks.min(), risks.max()) == (0.05, 0.95)


def test_identical_rows_share_a_fold():
    twice = Dataset.of(pd.concat([DATA.X] * 2), np.tile(DATA.y, 2), "twice")
    first, second = np.split(assign_folds(twice, 5, seed=0), 2)
    assert (first == second).all()


class Spy(DummyClassifier):
    """Notes the rows that it is shown, and predicts `guess`."""

    shown: ClassVar[dict] = {True: set(), False: set()}

    def __init__(self, guess=0.5, tuning=False, random_state=None):
        super().__init__(random_state=random_state)
        self.guess, self.tuning = guess, tuning

    def fit(self, X, y):
        self.shown[self.tuning].update(X.index)
        return self

    def predict_proba(self, X):
        self.fit(X, None)
        return np.tile([1 - self.guess, self.guess], (len(X), 1))


def test_tuning_finds_the_best_setting_on_rows_that_are_never_scored():
    def suggest(trial):
        return {"guess": trial.suggest_categorical("guess", [0.01, 0.5, 0.99])}

    contenders = {"spy": Contender(Spy, suggest, {"tuning": True})}
    tuning = {"rows": 40, "trials": 12, "folds": 2}
    predictions = run_conditions(DATA, [("mcar", 0.1, DATA)], contenders, 3, tuning, 0)[
        "predictions"
    ]
    assert len(Spy.shown[True]) == pytest.approx(40, abs=1)
    assert sorted([*Spy.shown[True], *predictions["row"]]) == list(range(240))
    assert (predictions["p"] == 0.5).all()


def test_the_search_keeps_its_best_and_never_sees_the_held_out_fold():
    stages = [{"min_leaf": [5, 100]}, {"thin": [3, 4]}]
    paper = SHORT | {"n_burn": 5000}
    records = search_settings(DATA, n_folds=3, inner_folds=2, paper=paper, stages=stages, seed=0)
    tried = records["summary"].drop_duplicates("trial")
    assert tried["min_leaf"].tolist() == [5, 100, 5, 5]
    assert tried["thin"].tolist() == [5, 5, 3, 4]
    held_out = np.flatnonzero(assign_folds(DATA, 3, seed=0) == 0)
    assert records["predictions"]["row"].tolist() == held_out.tolist()
    assert (records["trials"].groupby("trial").size() == 240 - len(held_out)).all()


def test_adding_a_condition_changes_no_other_mask():
    whole = xor(200, random_state=0)[0]
    one = draw_masks(whole, mechanisms=["mnar"], rates=[0.25], seed=0)
    more = draw_masks(whole, mechanisms=["mcar", "mnar"], rates=[0.1, 0.25], seed=0)
    pd.testing.assert_frame_equal(one, more.loc[one.index])
