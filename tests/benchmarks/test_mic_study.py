import json
import subprocess
import sys

import pytest

from gapwood import mic, tic
from gapwood.benchmarks.mic.coefficients import against_minepy, write_cases
from gapwood.benchmarks.mic.networks import against_pgmpy
from gapwood.sources import project_root


@pytest.fixture
def files(tmp_path):
    write_cases(tmp_path / "cases.json", [60], seed=0)
    return tmp_path / "cases.json", tmp_path / "minepy.json"


def test_without_minepy_its_columns_are_not_measured(files):
    script = project_root() / "workflow" / "scripts" / "mic_minepy.py"
    subprocess.run([sys.executable, "-S", script, *files], check=True)  # -S hides all packages
    table = against_minepy(*files, long_rows=200, seed=0)
    assert len(table) == 10
    assert set(table["minepy"]) == {"not measured"}
    assert table[["largest_difference", "ratio"]].isna().all(axis=None)
    assert table["mic"].between(0.01, 1).all()


def test_a_difference_from_the_reference_shows_on_its_own_line(files):
    case = json.loads(files[0].read_text())[2]
    values = {"mic": mic(case["x"], case["y"], "e"), "tic": tic(case["x"], case["y"], "e") + 0.25}
    key = {"data": case["data"], "rows": 60, "estimator": "e"}
    files[1].write_text(json.dumps([key | values | {"seconds": 1}]))
    (line,) = against_minepy(*files, 200, 0).query("minepy == 'measured'").to_dict("records")
    assert key.items() <= line.items()
    assert line["largest_difference"] == pytest.approx(0.25)


def test_the_network_table_has_a_line_with_and_without_gaps():
    pytest.importorskip("pgmpy")
    table = against_pgmpy(training_rows=1000, new_rows=30, n_seeds=2, seed=0)
    assert table["gap_share"].tolist() == [0, 0.3]
    assert (table["largest_difference"] < 1e-9).all()
    assert table["mean_edges_found"].between(6, 9).all()
