"""Every estimator through a file, and the files of every format so far."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from storage.make_sample import N_SCORED, SAMPLES, fitted_models, outputs, table, write

import gapwood
from gapwood.storage import kinds, versions
from gapwood.storage.files import ModelFile

X = table()[0]
_REPORTS = "convergence", "rules", "traces", "left_out", "predict_members", "predict_draws"


@pytest.fixture(scope="module")
def models():
    return fitted_models()


@pytest.fixture(scope="module")
def everything(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "all.gapwood"
    write(path, models)
    return path


def assert_same(one, other, where="model"):
    """Written apart from the code that saves, so that it cannot share a blind spot with it."""
    assert type(one) is type(other), where
    if isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other, check_exact=True, obj=where)
    elif isinstance(one, pd.Series):
        pd.testing.assert_series_equal(one, other, check_exact=True, obj=where)
    elif isinstance(one, np.ndarray | np.generic | float):
        np.testing.assert_array_equal(one, other, where, strict=True)
    elif isinstance(one, dict):
        assert list(one) == list(other), where
        for key in one:
            assert_same(one[key], other[key], f"{where}[{key!r}]")
    elif isinstance(one, list | tuple):
        for i, pair in enumerate(zip(one, other, strict=True)):
            assert_same(*pair, f"{where}[{i}]")
    elif type(one).__name__ == "Booster":
        assert one.get_dump() == other.get_dump(), where
    elif type(one).__module__.startswith("gapwood."):
        for name in {*getattr(one, "__dict__", ()), *getattr(one, "__dataclass_fields__", ())}:
            assert_same(getattr(one, name), getattr(other, name), f"{where}.{name}")
    else:
        assert one == other, where


def stored_fields(path):
    """Each tag's field names, with the element type and rank of those that are arrays."""
    found = set()
    with zipfile.ZipFile(path) as archive:
        for tag, fields in json.loads(archive.read("model.json"))["objects"]:
            for name, value in fields.items():
                found.add(f"{tag}: {name}")
                if isinstance(value, dict) and "array" in value:
                    found.add(f"{tag}: {name} as {value['array'][0]}, {len(value['array'][1])}-d")
    return found


def test_a_loaded_model_is_whole(models, everything):
    for name, loaded in ModelFile(everything).extra("others").items():
        model = models[name]
        assert_same(model, loaded, name)
        assert repr(clone(loaded)) == repr(model)
        for method in (m for m in _REPORTS if hasattr(model, m)):
            rows = [] if method == "rules" or name.startswith("mice") else [X.head(5)]
            assert_same(getattr(model, method)(*rows), getattr(loaded, method)(*rows), name)


def test_the_bytes_depend_on_the_model_alone(models, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for name, model in models.items():
        gapwood.save(model, first, training_rows=True)
        loaded = gapwood.load(first)
        outputs(loaded.set_params(n_jobs=None), X)  # fills the caches
        gapwood.save(loaded.set_params(n_jobs=1), second, training_rows=True)
        assert first.read_bytes() == second.read_bytes(), name


def test_a_new_process_predicts_identically_and_unpickles_nothing(models, everything):
    script = """
import json, sys
sys.path.insert(0, sys.argv[2])
from gapwood.storage.files import ModelFile
from storage.make_sample import outputs, table
saved, unpickled = ModelFile(sys.argv[1]), []
sys.addaudithook(lambda event, _: event == "pickle.find_class" and unpickled.append(event))
models = saved.extra("others")
assert not unpickled and "jax" not in sys.modules
print(json.dumps({name: outputs(model, table()[0]) for name, model in models.items()}))
"""
    command = [sys.executable, "-c", script, everything, Path(__file__).parents[1]]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(printed) == {name: outputs(model, X) for name, model in models.items()}


def test_the_sample_has_every_kind_and_every_public_estimator(everything):
    tags = {field.partition(":")[0] for field in stored_fields(everything)}
    assert tags == {*kinds.ESTIMATORS, *kinds.PARTS}
    public = [getattr(gapwood, name) for name in gapwood.__all__ if name[0].isupper()]
    assert all(kinds.tag_of(kind) for kind in public if issubclass(kind, BaseEstimator))
    assert all(kinds.tag_of(kinds.class_of(tag)) == tag for tag in tags)


def test_stored_fields_change_only_with_the_version(everything):
    sample = SAMPLES / f"format-{versions.VERSION}.gapwood"
    assert stored_fields(everything) == stored_fields(sample), versions.__doc__
    assert set(versions.STEPS) == set(range(1, versions.VERSION))


@pytest.mark.parametrize("version", range(1, versions.VERSION + 1))
def test_a_file_of_each_version_predicts_as_it_did(version):
    saved = ModelFile(SAMPLES / f"format-{version}.gapwood")
    record = json.loads(saved.path.with_suffix(".json").read_text())
    rows, models = pd.DataFrame(record["rows"]), saved.extra("others")
    assert len(rows) == N_SCORED
    assert models.keys() == record["outputs"].keys()
    assert saved.extra("study").policy.costs.miss == 5
    for name, expected in record["outputs"].items():
        for now, then in zip(outputs(models[name], rows), expected, strict=True):
            np.testing.assert_allclose(now, then, rtol=1e-4, atol=1e-6, err_msg=name)
