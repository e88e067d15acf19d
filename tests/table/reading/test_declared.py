"""DataFrames and the files of SPSS, Stata and SAS, whose declarations outrank any guess."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from gapwood.table.reading import Limits, read_chunks, read_file, read_frame, read_table

SURVEY = pd.DataFrame(
    {
        "sex": [1.0, 2, 9, 1],
        "age": [30.5, 41, 999, 999],
        "agree": [1.0, 3, 5, 2],
        "zip": ["10001", "NA", "", "60601"],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)],
    }
)
LABELS = {"sex": {1: "male", 2: "female", 9: "refused"}, "agree": {1: "never", 5: "always"}}


def values(frame, name):
    return frame[name].astype(object).where(frame[name].notna(), None).tolist()


@pytest.mark.parametrize("ending", ["sav", "zsav"])
def test_spss_gives_its_value_labels_and_its_missing_codes(ending, tmp_path):
    path, codes = tmp_path / f"t.{ending}", {"sex": [9], "age": [{"lo": 900, "hi": 999}]}
    pyreadstat.write_sav(
        SURVEY, path, variable_value_labels=LABELS, missing_ranges=codes, compress=ending == "zsav"
    )
    with pytest.warns(UserWarning, match=r"agree: Only some values have labels.*5 \(always\)"):
        frame = read_table(path)
    assert values(frame, "sex") == ["male", "female", None, "male"]
    assert values(frame, "age") == [30.5, 41, None, None]
    assert values(frame, "agree") == [1, 3, 5, 2]
    assert values(frame, "zip") == ["10001", "NA", None, "60601"]
    assert frame["day"][3] == pd.Timestamp("2024-01-04")
    [chunk] = read_chunks(path, read_file(path).reading)
    assert values(chunk.frame, "sex") == values(frame, "sex")
    with pytest.raises(ValueError, match="more than 3 rows"):
        read_file(path, limits=Limits(rows=3))


def test_stata_gives_its_value_labels_and_its_lettered_gaps(tmp_path):
    survey, labels = SURVEY.assign(age=[30.5, 41.0, "a", "a"]), {"sex": {1: "x", 2: "x", 9: "y"}}
    pyreadstat.write_dta(
        survey, tmp_path / "t.dta", variable_value_labels=labels, missing_user_values={"age": ["a"]}
    )
    frame = read_table(tmp_path / "t.dta", missing=["sex=9"])
    assert values(frame, "sex") == ["x (1)", "x (2)", None, "x (1)"]
    assert values(frame, "age") == [30.5, 41, None, None]


def test_a_sas_transport_file_and_a_damaged_one(tmp_path, read):
    pyreadstat.write_xport(SURVEY, tmp_path / "t.xpt")
    frame = read_table(tmp_path / "t.xpt", missing=[999])
    assert values(frame, "age") == [30.5, 41, None, None]
    assert frame["day"][0] == pd.Timestamp("2024-01-01")
    with pytest.raises(ValueError, match=r"cannot be read as a \.sas7bdat file"):
        read("a,b\n1,2\n", name="t.sas7bdat")


def test_a_frame_keeps_its_types_but_for_iso_dates():
    given = pd.DataFrame(
        {
            0: [20240101, 20240201, 20240301],
            "zip": ["10001", "60601", None],
            "level": ["a", "A", "NA"],
            "day": ["2024-01-31", None, "2024-02-01"],
            "written": ["01/02/2024", "03/04/2024", None],
            "grade": pd.Categorical([1.0, 2.0, None]),
            "mixed": [1, "b", None],
            "count": pd.array([1, None, -9], "Int64"),
            "code": [7, 8, 9],
        },
        index=pd.Index([5, 6, 7], name="id"),
    )
    before = given.copy()
    frame = read_frame(given, missing={"count": -9}, text="code").frame
    assert {name: values(frame, name) for name in frame} == {
        "id": [5, 6, 7],
        "0": [20240101, 20240201, 20240301],
        "zip": ["10001", "60601", None],
        "level": ["a", "A", "NA"],
        "day": [pd.Timestamp("2024-01-31"), None, pd.Timestamp("2024-02-01")],
        "written": ["01/02/2024", "03/04/2024", None],
        "grade": ["1", "2", None],
        "mixed": ["1", "b", None],
        "count": [1, None, None],
        "code": ["7", "8", "9"],
    }
    frame.iloc[0, 1] = 0
    pd.testing.assert_frame_equal(given, before)


def test_numbers_held_as_text_are_pointed_out_or_freed_by_their_declared_gap():
    given = pd.DataFrame({"x": [*map(str, np.arange(30) + 0.5), "?"]})
    assert not read_frame(given).reading.decisions[-1].routine
    assert read_frame(given, missing="?").frame["x"].sum() == 450


def test_value_labels_of_a_new_file_are_taken_as_in_training(tmp_path):
    labels = LABELS | {"sex": LABELS["sex"] | {3: "male"}}
    pyreadstat.write_sav(SURVEY, tmp_path / "old.sav", variable_value_labels=labels)
    reading = read_file(tmp_path / "old.sav", missing={"sex": [9], "age": [999]}).reading
    new = SURVEY.assign(sex=[2.0, 7, 9, 1], agree=[1.0, 5, 5, 1])
    pyreadstat.write_sav(new, tmp_path / "new.sav", variable_value_labels=labels)
    [chunk] = read_chunks(tmp_path / "new.sav", reading)
    assert values(chunk.frame, "sex") == ["female", "7", None, "male (1)"]
    assert values(chunk.frame, "agree") == [1, 5, 5, 1]
