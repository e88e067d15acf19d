"""Files that `predict` and `impute` once misread, through the commands, under --quiet."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gapwood
from gapwood.analysis.saved_study import save_study
from gapwood.cli import impute, main
from gapwood.ensemble.linear import LinearRegressor
from gapwood.table.reading import read_file

CASES = Path(__file__).with_name("cases")


def cells_of(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """The status, the written cells and the warnings of a command on a file or on text."""
    monkeypatch.setattr(impute, "_draw", lambda *_: None)

    def command(words, file, *options):
        if isinstance(file, str):
            (tmp_path / "in.csv").write_text(file)
            file = tmp_path / "in.csv"
        if words == ["impute"]:
            options += ("--out", tmp_path / "out", "--imputations", 1, "--sweeps", 2)
        status = main(list(map(str, [*words, file, "--quiet", *options])))
        out, err = capsys.readouterr()
        source = io.StringIO(out) if out else tmp_path / "out" / "completed_1.csv"
        return None if status else cells_of(source), err

    return command


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table = read_file(CASES / "short_last_rows_train.csv", "y")
    X, path = table.frame.drop(columns=["name", "y"]), tmp_path_factory.mktemp("study") / "model"
    fitted = LinearRegressor(random_state=0).fit(X, table.frame["y"])
    save_study(path, fitted, X, reading=table.reading, identifiers=["name"])
    return path


def test_short_last_rows_are_scored(run, model):
    scores, _ = run(["predict", model], file := CASES / "short_last_rows.csv")
    assert scores["name"].tolist() == ["Ann", "Bob", "Mary Ann Lee", "Max"]
    in_python = gapwood.load(model).predict(pd.read_csv(file))
    np.testing.assert_allclose(scores["prediction"].astype(float), in_python)


def test_predict_scores_an_empty_row_and_tells_what_it_left_out_or_changed(run, model):
    header, ann, *_ = (CASES / "short_last_rows.csv").read_text().splitlines()
    lines = [header, ann, ",,,,,,", header, ann.replace("2500", "unknown")]
    scores, warned = run(["predict", model], "\n".join(lines))
    assert scores["file_row"].tolist() == ["2", "3", "5"]
    assert "header is repeated" in warned
    assert "'unknown' was read as a gap" in warned


def test_codes_and_labels_come_back_as_typed(run):
    copy, warned = run(["impute"], file := CASES / "typed_cells.csv")
    assert copy is None
    assert "century" in warned
    (copy, _), typed = run(["impute"], file, "--latest-year", 2020), cells_of(file)
    labels = ["icd9", "grade", "dip", "rating", "fee"]
    assert copy[labels].equals(typed[labels])
    assert copy["dob"][0] == "1936-07-24"
    assert copy["a"][typed["a"] != ""].equals(typed["a"][typed["a"] != ""])
    assert copy["a"].astype(float).notna().all()


def test_missing_codes_go_by_column_and_an_undeclared_one_is_asked_about(run):
    copy, warned = run(["impute"], file := CASES / "missing_codes.csv")
    assert copy is None
    assert "sbp=999" in warned
    copy, _ = run(["impute"], file, "--missing", "age=99", "sbp=999")
    typed = cells_of(file)
    coded = typed == pd.Series({"age": "99", "sbp": "999", "died": ""})
    assert (copy != typed).equals(coded)
    assert (copy["sbp"][typed["sbp"] == "99"] == "99").sum() > 5


def test_impute_keeps_every_record_and_tells_what_it_left_out_or_changed(run):
    rows = [f"{i}%,{i + 7}:{i * 5 % 60:02},{i % 3}" for i in range(1, 13)]
    lines = ["Survey of May", "", "share,at,n", *rows[:5], ",,", *rows[5:], ",,", ",,"]
    copy, warned = run(["impute"], "\n".join(lines))
    assert copy["at"].drop(5).tolist() == [row.split(",")[1] for row in rows]
    assert copy["at"].str.fullmatch(r"\d\d?:\d\d").all()
    for words in ("Survey of May", "Percentages", "imputed whole: 9", "Left out 2 rows"):
        assert words in warned


def test_labels_that_look_like_dates_stay_labels_to_a_model(tmp_path):
    (file := tmp_path / "lots.csv").write_text("lot,y\n" + "2020-01-01,1\n2020-01-02,2\n" * 5)
    table = gapwood.read_table(file, text=["lot"])
    assert LinearRegressor().fit(table[["lot"]], table["y"]).schema_.columns[0].kind == "category"
