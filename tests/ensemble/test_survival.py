"""The survival stack's members and folds."""

import numpy as np
from contract import follow_up
from quick_models import SURVIVAL
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from gapwood import BARTSurvival, StackedSurvival


def test_members_are_survival_models_at_the_horizon_of_the_stack():
    X, y = follow_up(200)
    model = SURVIVAL["stack"]().set_params(bart__n_trees=7).fit(X, y).set_params(horizon=20)
    bart, (_, alone) = model.members_["bart"], model.predict_with_members(X)
    assert isinstance(bart, BARTSurvival)
    assert bart.plan_.n_trees == 7
    assert bart.convergence(X)["rhat"].notna().all()
    assert list(alone) == list(model.weights_.index)
    for name, member in model.members_.items():
        np.testing.assert_allclose(alone[name][:, :1], member.predict_survival(X, 20))
    assert clone(model.members_["linear"]).fit(X, y).score(X, y) > 0.6


class Memory(DummyClassifier):
    """Refuses to be judged on a household that it was fitted to."""

    def fit(self, X, y):
        self.seen_ = set(X["household"])
        return super().fit(X, y)

    def predict_proba(self, X):
        assert self.seen_.isdisjoint(X["household"])
        return super().predict_proba(X)


def test_the_periods_of_a_row_or_a_group_stay_in_one_fold():
    X, y = follow_up(120)
    for size, groups in ((1, None), (4, np.arange(120) // 4)):
        table = X.assign(household=np.arange(120) // size)
        model = StackedSurvival({"memory": Memory()}).fit(table, y, groups=groups)
        assert model.weights_["held_out_loss"].notna().all()
