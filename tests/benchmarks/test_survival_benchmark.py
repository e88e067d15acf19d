"""The survival benchmark's tables, and its scoring with the peers absent."""

import pytest

from gapwood.benchmarks.survival import TABLES, leaderboard, real_table, standings
from gapwood.stats.survival import concordance


@pytest.mark.parametrize("name", TABLES)
def test_no_column_gives_the_outcome_away(name):
    X, y = real_table(name)
    for _, cells in X.select_dtypes("number").items():
        assert 0.18 < concordance(y["time"], y["event"], cells.fillna(cells.median())) < 0.82


def test_our_models_beat_the_curve_without_columns_and_absent_peers_are_not_measured():
    board = leaderboard(["veteran"], 2, None, None, seed=0)
    ranks = standings(board).set_index("model")["mean_rank"].dropna()
    assert set(ranks.index) == {"gapwood stack", "gapwood BART", "Kaplan-Meier"}
    assert ranks["Kaplan-Meier"] == 3
