import datetime as dt
import errno
import json
import os
import pickle
import zipfile
from decimal import Decimal
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError

import gapwood
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.ensemble.linear import LinearClassifier
from gapwood.storage import versions
from gapwood.storage.archive import ModelFileError, read_archive, write_archive
from gapwood.storage.files import ModelFile
from gapwood.storage.serialisation import Unpacker, pack

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
Y = (X["a"] > 0).astype(int)
PAIRS = [
    (False, True),
    (-1, 2**70),
    (1.0, 2.0),
    ("=1+1", 'ж "$x$" \n'),
    (b"a", b"\xff"),
    (1, "one"),
    ((1, "a"), (2, "b")),
    (Decimal("1.10"), Decimal(2)),
    (Fraction(1, 3), Fraction(2, 3)),
    (UUID(int=1), UUID(int=2)),
    (dt.date(2020, 1, 1), dt.date(2021, 1, 1)),
    (dt.time(1, 2), dt.time(3, 4, 5, 6)),
    (pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01 00:00:00.000000001")),
    (pd.Timestamp("2020-01-01", tz="Europe/Paris"), pd.Timestamp("2020-07-01", tz="Europe/Paris")),
    (pd.Timedelta(1, "D"), pd.Timedelta(2, "D")),
    (pd.Period("2020Q1"), pd.Period("2020Q2")),
    (pd.Interval(0, 1), pd.Interval(1, 2)),
]


@pytest.fixture(scope="module")
def model():
    return LinearClassifier(random_state=0).fit(X, Y)


@pytest.fixture
def path(tmp_path, model):
    gapwood.save(model, tmp_path / "model.gapwood")
    return tmp_path / "model.gapwood"


def through(value):
    parts = pack({"value": value}, False)
    joined = {n: np.frombuffer(bytearray().join(map(bytes, p)), np.uint8) for n, p in parts.items()}
    return Unpacker(versions.VERSION, joined).root("value")


def rewrite(path, change, version=1):
    """Changes the JSON, and gives the file checksums that match."""
    with zipfile.ZipFile(path) as archive:
        state, block = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    change(state)
    write_archive(
        path, version, {"model.json": [json.dumps(state).encode()], "arrays.bin": [block]}
    )


def fields(state):
    return state["objects"][-1][1]


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: type(pair[1]).__name__)
def test_labels_and_column_names_of_any_type(pair, tmp_path):
    frame = X.set_axis(pd.Index(pair, tupleize_cols=False), axis=1)
    model = gapwood.BayesianTreeClassifier(n_chains=1, n_burn=200, n_draws=5, gamma=1.0)
    model.fit(frame, pd.Series([pair[label] for label in Y]))
    gapwood.save(model, tmp_path / "m")
    loaded = gapwood.load(tmp_path / "m")
    assert repr(loaded.classes_) == repr(model.classes_)
    assert repr(loaded.schema_) == repr(model.schema_)
    pd.testing.assert_frame_equal(loaded.importance_, model.importance_)
    assert list(loaded.predict(frame.iloc[:, ::-1])) == list(model.predict(frame))


@pytest.mark.parametrize(
    "value",
    [
        *(np.float32(0.1), np.uint64(2**64 - 1), np.bool_(True), np.str_("a"), np.float64("inf")),
        *(np.datetime64("2020-01", "M"), np.complex64(1j), 2j, -0.0, range(1, 9, 2), "\udcff"),
        *(
            {1, 2},
            frozenset("a"),
            {(1, 2): [None], "object": 1},
            pd.NA,
            pd.NaT,
            dt.timedelta(-1, 2),
        ),
        dt.datetime(2020, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
        dt.datetime(2020, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3))),
        np.array([(1, 2), None, [3]], dtype=object),
        np.array(3.0),
        pd.MultiIndex.from_tuples([("a", 1), (None, 2)], names=["x", None]),
        pd.CategoricalIndex(["b", "a"], ["b", "a", "c"], ordered=True, name=3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_with_its_type(value):
    assert repr(through(value)) == repr(value)
    assert type(through(value)) is type(value)


def test_frames_keep_their_dtypes():
    frame = pd.DataFrame(
        {
            "text": ["a", None],
            "objects": pd.Series(["a", "b"], dtype=object),
            "nullable": pd.array([1, None], "Int16"),
            "zoned": pd.to_datetime(["2020-01-01", None]).tz_localize("Asia/Tokyo"),
            "cut": pd.cut([1, 5], 2),
            7: np.array([1, 2], np.uint8),
        }
    ).set_axis(["x", "x"])
    pd.testing.assert_frame_equal(through(frame), frame)
    pd.testing.assert_frame_equal(through(frame.iloc[:, :0]), frame.iloc[:, :0])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_side=0)), st.booleans())
def test_arrays_keep_their_values_and_layout_but_share_no_memory(array, turned):
    array = array.T if turned else array
    first, second = through([array, array])
    native = array.astype(array.dtype.newbyteorder("="))
    assert (first.dtype, first.shape) == (native.dtype, native.shape)
    assert first.tobytes() == second.tobytes() == native.tobytes()
    assert first.flags.f_contiguous == array.flags.f_contiguous
    assert first.flags.writeable
    assert not np.shares_memory(first, second)


@pytest.mark.parametrize(
    "make",
    [
        np.int32,
        np.random.default_rng,
        np.random.RandomState,
        lambda seed: np.random.Generator(np.random.Philox(seed)),
        lambda seed: np.random.RandomState(np.random.SFC64(seed)),
    ],
)
def test_a_refit_continues_the_same_random_stream(make, tmp_path):
    model = gapwood.BayesianForestRegressor(n_trees=2, n_folds=0, random_state=make(3))
    gapwood.save(model.fit(X, X["a"]), tmp_path / "m")
    loaded = gapwood.load(tmp_path / "m")
    assert type(loaded.random_state) is type(model.random_state)
    refits = [clone(m).fit(X, X["a"]).predict(X) for m in (model, loaded)]
    np.testing.assert_array_equal(*refits)


def test_an_imputer_keeps_its_output_setting(tmp_path):
    gapwood.save(gapwood.MICE(2, 1).set_output(transform="pandas").fit(X), tmp_path / "m")
    assert isinstance(gapwood.load(tmp_path / "m").transform(X.to_numpy()), pd.DataFrame)


class Mine(LinearClassifier):
    pass


def test_what_cannot_be_saved_is_named_and_leaves_the_old_file(path):
    before = path.read_bytes()
    vote = gapwood.SoftVoteClassifier({"guess": DummyClassifier()}).fit(X, Y)
    noted = LinearClassifier().fit(X, Y)
    noted.note = print
    for model, error, message in [
        (DummyClassifier().fit(X, Y), TypeError, r"model is a sklearn\.dummy\.DummyClassifier"),
        (vote, TypeError, r"\['guess'\] is a sklearn\.dummy\.DummyClassifier"),
        (Mine().fit(X, Y), TypeError, "Mine, a subclass of LinearClassifier"),
        (noted, TypeError, r"model\.note holds a builtin_function"),
        (gapwood.BARTRegressor(), NotFittedError, "BARTRegressor is not fitted"),
        (gapwood.MICE(), NotFittedError, "MICE is not fitted"),
        (str(path), TypeError, "a fitted estimator, then a path"),
    ]:
        with pytest.raises(error, match=message):
            gapwood.save(model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_file(path, model, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.gapwood"):
        gapwood.save(model, path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_a_link_and_a_private_mode(path, model):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    gapwood.save(model, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_cut_at_any_byte_says_so(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="cut short" if length else "is empty"):
            gapwood.load(path)


def test_no_changed_byte_changes_the_model_unnoticed(path):
    whole, again, n_refused = path.read_bytes(), path.with_name("again"), 0
    for place in range(len(whole)):
        changed = bytearray(whole)
        changed[place] ^= 1 << place % 8
        path.write_bytes(changed)
        try:
            loaded = gapwood.load(path)
        except ModelFileError:
            n_refused += 1
        else:  # a field that ZIP readers ignore, such as a date
            gapwood.save(loaded, again)
            assert again.read_bytes() == whole
    assert n_refused > len(whole) / 2


def test_an_edited_part_is_noticed(path):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b'"n_features_in_":2', b'"n_features_in_":3'))
    with pytest.raises(ModelFileError, match="edited"):
        gapwood.load(path)


def test_a_booster_that_xgboost_reads_differently_is_refused(path):
    gapwood.save(BoostedClassifier().fit(X, Y), path)
    version, parts = read_archive(path, versions.VERSION)
    booster = json.loads(parts["xgboost/0.json"].tobytes())
    booster["learner"]["learner_model_param"]["base_score"] = "9E-1"
    parts["xgboost/0.json"] = json.dumps(booster).encode()
    write_archive(path, version, {name: [content] for name, content in parts.items()})
    with pytest.raises(ModelFileError, match="misreads its trees"):
        gapwood.load(path)


def test_other_files_are_told_apart(path):
    rewrite(path, lambda _: None, versions.VERSION + 1)
    with pytest.raises(ModelFileError, match=r"later release.*upgrade"):
        gapwood.load(path)
    path.write_bytes(pickle.dumps([1]))
    with pytest.raises(ModelFileError, match="looks like a pickle"):
        gapwood.load(path)
    with path.open("wb") as stream:
        np.savez(stream, X)
    with pytest.raises(ModelFileError, match="not a gapwood model file"):
        gapwood.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s["objects"][-1].__setitem__(0, "collections.Counter"), "names 'collections"),
        (lambda s: fields(s).update(predict=1), r"\['predict'\] do not fit"),
        (lambda s: fields(s).update(__class__=1), "do not fit"),
        (lambda s: fields(s).pop("n_jobs"), r"\['n_jobs'\] do not fit"),
        (lambda s: fields(s).update(x_={"array": ["|O", [1], "C", 0]}), "dtype"),
        (lambda s: fields(s).update(x_={"array": ["<f8", [10**9], "C", 0]}), "outside"),
        (lambda s: fields(s).update(x_={"array": ["<f8", [-1], "C", 0]}), "outside"),
        (lambda s: fields(s).update(x_=s["roots"]["model"]), "recursion"),
        (lambda s: s["roots"].update(model=3), "no estimator"),
    ],
)
def test_a_file_chooses_nothing_outside_the_tables(path, change, message):
    rewrite(path, change)
    with pytest.raises(ModelFileError, match=message):
        gapwood.load(path)


def test_an_older_file_takes_each_step_in_turn(path, model, monkeypatch):
    def as_it_was(state):
        state["objects"][-1][0] = "ridge"
        fields(state)["slopes"] = fields(state).pop("fits_")

    def first(tag, own):
        return tag, {"fits_" if k == "slopes" else k: v for k, v in own.items()}

    def second(tag, own):
        return "linear classifier" if tag == "ridge" and "slopes" not in own else tag, own

    rewrite(path, as_it_was)
    monkeypatch.setattr(versions, "VERSION", 3)
    monkeypatch.setattr(versions, "STEPS", {1: first, 2: second})
    np.testing.assert_array_equal(ModelFile(path).model().predict_proba(X), model.predict_proba(X))
