"""The benchmarks' bookkeeping at tiny sizes. No time is asserted."""

import numpy as np
import pandas as pd
import pytest
from quick_models import CLASSIFIERS, REGRESSORS

from gapwood.benchmarks import entrants as names
from gapwood.benchmarks import regressors
from gapwood.benchmarks.collecting import collecting
from gapwood.benchmarks.entrants import compete, intervals, probabilities, timed
from gapwood.benchmarks.findings import findings
from gapwood.benchmarks.peers import peer_entrants
from gapwood.benchmarks.standings import leaderboard_tables
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.leaderboard import RECIPES, load_recipe
from gapwood.datasets.xor import xor


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """BART and the quick peers on a noisy XOR and on a line, without R."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("board")
    X = pd.DataFrame({"x": rng.normal(size=400), "kind": rng.choice(["a", "b"], 400)})
    square, labels = xor(400, label_noise=0.2, random_state=0)
    tables = {
        "xor": Dataset.of(square, labels + 1, "xor"),  # classes need not count from 0
        "card": Dataset.of(X, 3 * X["x"] + rng.normal(size=400), "line", continuous=True),
    }
    entrants = peer_entrants(None)
    for family, predict, quick in (
        ("binary", probabilities, CLASSIFIERS),
        ("continuous", intervals, REGRESSORS),
    ):
        entrants[family][names.STACK] = timed(predict, quick["stack"]())
        entrants[family][names.BART] = timed(predict, quick["bart"]())
        del entrants[family][names.RANDOM_FOREST]
        entrants[family].pop(names.STOCHTREE, None)
    for name, data in tables.items():
        (folder / name).mkdir()
        compete(data, entrants, 2, seed=0).assign(table=name).to_parquet(folder / name / "all")
    return leaderboard_tables(sorted(folder.glob("*/all")))


def test_the_leaderboard_scores_held_out_rows_against_the_known_noise(board):
    scores = board["leaderboard"].set_index(["table", "model"])
    assert 0.48 < scores.loc[("xor", names.STACK), "loss"] < 0.6  # the noise alone costs 0.5
    assert scores.loc[("xor", names.LINEAR), "loss"] == pytest.approx(np.log(2), abs=0.01)
    line = scores.loc["card"]
    assert line.loc[names.LINEAR, "loss"] == pytest.approx(1, abs=0.08)
    assert line.loc[names.LINEAR, "over_best_peer"] == 1
    assert line.loc[names.BASELINE, "loss"] == pytest.approx(10**0.5, rel=0.08)
    assert line["coverage"].dropna().to_numpy() == pytest.approx([0.9] * 3, abs=0.05)
    assert sorted(line["rank"].dropna()) == [1, 2, 3, 4, 5, 6]


def test_a_peer_that_is_not_installed_is_shown_as_not_measured(board):
    standings = board["standings"].set_index(["data", "model"])
    assert standings.loc[("all 2 tables", names.DBARTS), "note"] == "not measured"
    assert standings.loc[("the 1 reserved tables", names.LINEAR), "over_best_peer"] == 1
    assert names.DBARTS in list(findings(board))[-1]


@pytest.mark.parametrize("name", RECIPES)
def test_each_table_has_natural_gaps_and_no_column_that_restates_its_target(name):
    data = load_recipe(name)
    assert data.X.isna().any(axis=None)
    columns = pd.concat([data.X.select_dtypes("number"), data.X.isna()], axis=1).astype(float)
    varied = columns.loc[:, columns.std() > 0]
    assert max(abs(cells.corr(pd.Series(data.y))) for _, cells in varied.items()) < 0.85


def test_collecting_the_ranked_cells_recovers_more_than_chance():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 6)), columns=list("abcdef"))
    data = Dataset.of(X, 3 * X["a"] + X["b"] + rng.logistic(size=800) > 0, "made")
    table = collecting([data], 2, 0, CLASSIFIERS["bart"]).set_index(["data", "cells_chosen_by"])
    ranked = table.loc[[("made", "value of information")]].set_index("gaps")
    assert ranked.loc[["at random", "by the outcome"], "times_random"].min() > 2
    # Such a gap already tells of its value, so the gain is too small for 800 rows to show.
    assert ranked.loc["by their own value", "log_loss_recovered_upper"] > 0


def test_coverage_counts_every_held_out_row(monkeypatch):
    monkeypatch.setattr(regressors, "OURS", {"bart": REGRESSORS["bart"]})
    monkeypatch.setattr(regressors, "REAL", regressors.REAL[-1:])
    table = regressors.interval_coverage(n_seeds=1, seed=0)
    assert len(table) == 3 * 2
    assert table["coverage"].mean() == pytest.approx(0.9, abs=0.05)
    assert (table["coverage_lower"] < table["coverage"]).all()
