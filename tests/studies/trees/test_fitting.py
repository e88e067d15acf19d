from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.pipeline.crossfit import assign_folds, cross_predict
from gapwood.studies.masks import draw_masks
from gapwood.studies.trees import peers, sampling
from gapwood.studies.trees.controlled import Contender, run_conditions
from gapwood.studies.trees.sampling import search_settings

X, Y = xor(240, label_noise=0.1, gap_rate=0.1, random_state=0)
DATA = Dataset.of(X.assign(kind=["a", "b", None] * 80), Y, "XOR")
SHORT = {"n_burn": 300, "n_draws": 20, "thin": 5}


@pytest.mark.parametrize(
    "make",
    [
        sampling.paper_tree(**SHORT),
        sampling.default_tree(n_chains=2, **SHORT),
        lambda random_state: peers.forest(n_estimators=5, random_state=random_state),
        lambda random_state: peers.boosting(max_iter=5, random_state=random_state),
    ],
    ids=["paper", "default", "forest", "boosting"],
)
def test_changing_a_folds_labels_changes_none_of_its_predictions(make):
    folds = assign_folds(DATA, 3, seed=0)
    flipped = DATA._replace(y=np.where(folds == 0, 1 - DATA.y, DATA.y))
    before, after = (cross_predict(data, folds, make, seed=0) for data in (DATA, flipped))
    own = before["fold"] == 0
    assert before["p"][own].equals(after["p"][own])
    assert not before["p"][~own].equals(after["p"][~own])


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
