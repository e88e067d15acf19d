"""The arena's bookkeeping on generated stand-ins. No time is asserted."""

import itertools
import sys

import numba
import numpy as np
import pandas as pd
import pytest
from arena_files import write_arena

from gapwood.benchmarks.arena import ours
from gapwood.benchmarks.arena.gaps import gap_findings, gap_tables
from gapwood.benchmarks.arena.peers import run_peer
from gapwood.benchmarks.arena.settings import ArenaSettings, find_folder
from gapwood.benchmarks.arena.standings import AUTOGLUON, arena_tables, findings
from gapwood.benchmarks.arena.task import read_task


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_arena(tmp_path_factory.mktemp("data") / "arena")


def test_the_files_are_found_in_the_folder_or_below_it(folder, tmp_path):
    assert find_folder(folder) == find_folder(folder.parent) == folder
    for data_dir in (None, tmp_path):
        with pytest.raises(ValueError, match=r"needs published\.csv"):
            ArenaSettings().chosen(data_dir)
    with pytest.raises(ValueError, match="does not list other"):
        ArenaSettings(tables=["other"]).chosen(folder)
    with pytest.raises(ValueError, match="nothing to run"):
        ArenaSettings(efforts=[]).chosen(folder)


def test_gaps_go_to_the_ten_smallest_tables_of_a_thousand_rows_whatever_the_subset(tmp_path):
    names = [f"t{k}" for k in range(12)]
    sizes = {"name": names, "rows": [999, *[1000] * 11], "columns": [1, *range(20, 9, -1)]}
    pd.DataFrame(sizes).to_csv(tmp_path / "credits.csv")
    (tmp_path / "published.csv").touch()
    with pytest.raises(ValueError, match=r"lacks t0\.parquet"):
        ArenaSettings().chosen(tmp_path)
    for name in names:
        (tmp_path / f"{name}.parquet").touch()
    assert ArenaSettings(gaps=["mcar"]).chosen(tmp_path) == (names, names[:1:-1])
    assert ArenaSettings(gaps=["mcar"], tables=names[:3]).chosen(tmp_path)[1] == ["t2"]


def test_each_kind_of_target_has_the_benchmarks_error(folder):
    two, three, number = (read_task(folder / f"{n}.parquet") for n in ("two", "three", "number"))
    assert two.score(np.eye(2)[two.new_y]) == {"metric": "roc_auc", "error": 0}
    assert three.score(np.full((len(three.new), 3), 1 / 3))["error"] == pytest.approx(np.log(3))
    assert number.score(number.new_y + 2) == {"metric": "rmse", "error": pytest.approx(2)}


@pytest.mark.parametrize("gaps", ["mcar", "mnar"])
def test_cells_are_hidden_in_training_and_test_rows(folder, gaps):
    task = read_task(folder / "number.parquet", gaps, 0.2, 1)
    for rows in (task.X, task.new):
        assert rows.isna().mean(axis=None) == pytest.approx(0.2, abs=0.04)
    assert (task.X["x"].mean() < -0.15) == (gaps == "mnar")
    pd.testing.assert_frame_equal(task.X, read_task(folder / "number.parquet", gaps, 0.2, 1).X)


@pytest.mark.parametrize(("effort", "options"), [("default", {}), ("high", {"effort": "high"})])
def test_a_stack_is_fitted_to_the_training_rows_alone(folder, monkeypatch, effort, options):
    table, seen = pd.read_parquet(folder / "number.parquet"), {}

    class Spy:
        weights_ = pd.DataFrame({"weight": [0.7]}, ["bart"])

        def __init__(self, **settings):
            assert settings == {"random_state": 3, "n_jobs": 1} | options

        def fit(self, X, y):
            seen.update(X=X, y=y)

        def predict(self, X):
            return table["target"][X.index] - 1

    monkeypatch.setattr(ours, "StackedRegressor", Spy)
    record = ours.run_stack(read_task(folder / "number.parquet"), effort, 3)
    assert (record["error"], record["weight_bart"]) == (pytest.approx(1), 0.7)
    assert seen["X"].index.equals(table.index[~table["test"]])
    assert seen["y"].tolist() == table["target"][~table["test"]].tolist()
    assert list(seen["X"]) == ["x", "z", "kind"]
    assert "only in a test row" not in seen["X"]["kind"].cat.categories


def test_compiling_is_taken_off_the_clock(monkeypatch):
    now = np.zeros(2)
    monkeypatch.setattr(ours, "_clocks", now.copy)

    def twice(x): ...

    @numba.extending.overload(twice)
    def slow_to_compile(x):
        now[:] += 100
        return lambda x: 2 * x

    def work():
        now[:] += (2, 3)
        return numba.njit(lambda x: twice(x))(4)

    assert ours.without_loading(work) == (2, 3, 8)
    assert now.min() > 100


def test_a_peer_gets_the_budget_and_no_test_label(folder):
    program = """if True:
        import json, sys, pathlib, pyarrow.parquet as pq
        folder = pathlib.Path(sys.argv[1])
        train, new = (pq.read_metadata(folder / name) for name in ("train", "new"))
        found = {"new": new.schema.names, "rows": train.num_rows, "arguments": sys.argv[2:]}
        (folder / "out").write_text(json.dumps(found | {"predictions": [0] * new.num_rows}))
    """
    task = read_task(folder / "number.parquet")
    assert run_peer([sys.executable, "-c", program], "CatBoost", task, 1.5, 7) == {
        "metric": "rmse",
        "error": pytest.approx(np.sqrt(np.mean(task.new_y**2))),
        "new": ["x", "z", "kind"],
        "rows": len(task.X),
        "arguments": ["CatBoost", "rmse", "1.5", "7"],
    }
    assert np.isnan(run_peer(None, "CatBoost", task, 1.5, 7)["error"])


def runs(**errors):
    tables = {"two": "roc_auc", "number": "rmse"}
    rows = [
        {"table": table, "metric": tables[table], "effort": effort, "error": error}
        for effort, own in errors.items()
        for table, error in zip(tables, own, strict=True)
    ]
    return pd.DataFrame(rows).assign(cpu_seconds=2, wall_seconds=3, predict_seconds=1, weight_a=1)


def test_each_entrant_is_ranked_alone_among_the_published(folder):
    published = pd.read_csv(folder / "published.csv")  # 0.2, 0.3 and 0.4 on every table
    tables = arena_tables(runs(default=[0.25, 0.4], high=[0.1, 0.25]), published)
    assert tables["scores"]["rank"].tolist() == [2, 3.5, 1, 2]
    assert tables["scores"]["over_AutoGluon"].tolist() == pytest.approx([1.25, 2, 0.5, 1.25])
    ranks = tables["standings"].groupby("method")["mean_rank"].agg(list)
    assert ranks[AUTOGLUON] == [1, 1.5]
    assert ranks["gapwood stack (default effort)"] == [2.75]
    default, high = findings(tables)
    assert "mean rank of 2.8 among 4" in default
    assert "on 1 of them, and at worst 1.25 times it (number)" in high


def test_published_results_that_do_not_match_are_refused(folder):
    published = pd.read_csv(folder / "published.csv")
    for faulty in (published.iloc[:-1], published.replace("rmse", "mae")):
        with pytest.raises(ValueError, match="lacks a result for number"):
            arena_tables(runs(default=[0.1, 0.1]), faulty)


def test_the_gaps_comparison_is_paired_and_counts_a_table_once():
    cases = pd.DataFrame(itertools.product(["mcar", "mnar"], "ab"), columns=["gaps", "table"])
    stack = cases.assign(metric="rmse", error=[1.0, 10, 1, 10], cpu_seconds=2.0)
    peer = stack.assign(peer="CatBoost", error=[4.0, 5, 4, 5], cpu_seconds=[2, 2, 2, 3.0])
    absent = stack.assign(peer="AutoGluon", error=np.nan, cpu_seconds=np.nan)
    standings = gap_tables(stack, pd.concat([peer, absent]))["gap_standings"]
    one, both = (standings.iloc[k] for k in (1, -2))
    assert both[["cases", "our_wins", "mean_rank", "overruns"]].tolist() == [4, 2, 1.5, 1]
    assert both["ours_over_it"] == pytest.approx(np.sqrt(1 / 4 * 2))
    assert both["ours_over_it_upper"] == pytest.approx(one["ours_over_it_upper"])
    measured, unmeasured = gap_findings(standings, 0.2)
    assert "in 2 of 4 cases. It overran" in measured
    assert unmeasured.startswith("AutoGluon is not installed")
