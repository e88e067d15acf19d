import numpy as np
import pandas as pd
import pytest

from gapwood.benchmarks import outcomes


@pytest.mark.parametrize("name", outcomes.TABLES)
def test_each_row_is_predicted_once_without_its_target(name):
    table = outcomes.TABLES[name]
    folds = list(outcomes.splits(table, 300, 3, 0))
    assert pd.concat([fold.new for fold in folds]).index.nunique() == 300
    for fold in folds:
        assert not fold.X.index.isin(fold.new.index).any()
        assert not {table.target, *table.dropped.split()} & set(fold.X)
        assert fold.y.min() == 0


def test_peers_that_are_not_installed_are_not_measured():
    def forecasts(split):
        exact = split.truth + 1e-9, np.tile(split.truth[:, None], len(outcomes.LEVELS))
        ours = dict.fromkeys([outcomes.STACK, outcomes.BART], (0.0, exact))
        return ours | outcomes.peer_forecasts(split, None)

    board = outcomes.scores(outcomes.TABLES["Medicaid1986"], forecasts, 200, 2, 0)
    ratios = outcomes.standings(board).set_index("model")
    assert ratios.loc[["NGBoost", "quantile forest"]].isna().all(axis=None)
    assert ratios.loc["quantile boosting", "pinball_ratio"] == 1
    assert ratios.loc["Poisson or Tweedie boosting", "worst_deviance_ratio"] == 1
    assert ratios.loc[outcomes.STACK, "worst_pinball_ratio"] == 0
