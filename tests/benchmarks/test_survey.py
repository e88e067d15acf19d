"""The speed survey's bookkeeping. No time is asserted."""

import subprocess

import pandas as pd
import pytest
from quick_models import CLASSIFIERS, REGRESSORS

from gapwood import BARTClassifier, BARTRegressor
from gapwood.benchmarks.survey import library
from gapwood.benchmarks.survey.processes import measured
from gapwood.benchmarks.survey.ratios import survey_tables
from gapwood.benchmarks.survey.shapes import SHAPES, generate


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_table_has_the_shape_that_its_name_promises(shape):
    X, classes, _ = generate(shape, 0)
    assert X.shape == (shape.n_rows, shape.n_columns)
    assert len(set(classes)) == shape.n_classes
    assert X["place"].nunique() == pytest.approx(shape.n_levels, rel=0.05)
    assert X.isna().mean(axis=None) == pytest.approx(shape.gap_rate, abs=0.04)


def test_every_operation_of_every_model_is_measured(monkeypatch):
    monkeypatch.setattr(library, "CLASSIFIERS", [BARTClassifier])
    monkeypatch.setattr(library, "REGRESSORS", [BARTRegressor])
    monkeypatch.setattr(library, "StackedClassifier", CLASSIFIERS["stack"])
    monkeypatch.setattr(library, "StackedRegressor", REGRESSORS["stack"])
    monkeypatch.setattr(library, "NEW_ROWS", 20)
    monkeypatch.setattr(library, "EXPLAINED_ROWS", 2)
    monkeypatch.setattr(library, "_BRIEF_SECONDS", 0)
    monkeypatch.setattr(library, "PEER_TREES", 5)
    models, operations = library.survey_shape("tiny", 0)
    empty = models.set_index("model").isna().stack()
    assert list(empty[empty].index) == [(library.PEER, "draws"), (library.PEER, "interval")]
    assert len(operations.dropna()) == 7


def test_a_process_is_charged_for_the_memory_of_its_child():
    child = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 200 < measured(["-c", parent])["peak_MB"] < 300
    with pytest.raises(subprocess.CalledProcessError):
        measured(["-c", "raise SystemExit(3)"])


def test_growth_is_over_the_usual_table_and_speed_over_the_peer():
    names = [library.PEER, library.PLAIN_FOREST, "BayesianForestClassifier"]
    shapes = ["usual"] * 3 + ["long"] * 3
    models = pd.DataFrame({"model": names * 2, "shape": shapes, "fit": [6, 2, 3, 90, 10, 30]})
    models[["predict", "one_row_ms", "save", "load", "file_MB"]] = 1
    readers = {"operation": [library.READER, library.PEER_READER] * 2, "seconds": [2, 1, 8, 16]}
    tables = survey_tables(models, pd.DataFrame(readers | {"shape": shapes[1:5]}))
    assert tables["growth"]["long"].tolist() == [15, 5, 10, 4, 16]
    ratios = tables["over_peers"][["fit", "default_forest_fit", "reading"]]
    assert ratios.to_numpy().tolist() == [[3, 2, 0.5], [9, 3, 2]]
