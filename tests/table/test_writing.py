import csv
import io

import numpy as np
import pandas as pd
import pytest

from gapwood.table.reading import read_table
from gapwood.table.writing import as_text, write_csv

RISKY = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "\uff1d1"]


def written(frames):
    write_csv(frames, out := io.StringIO())
    return out.getvalue()


def test_text_that_a_spreadsheet_would_run_is_guarded_and_numbers_are_not():
    frame = pd.DataFrame({"=name": RISKY, "x": -1.5, "typed": "-7", "kind": pd.Categorical(RISKY)})
    header, *rows = csv.reader(io.StringIO(written(frame)))
    assert header == ["'=name", "x", "typed", "kind"]
    assert rows == [[f"'{text}", "-1.5", "-7", f"'{text}"] for text in RISKY]


def test_a_formula_cannot_hide_behind_another_separator():
    assert written(pd.DataFrame({"a": ["x;=1", 'say "hi"'], "b": 1})) == (
        'a,b\n"x;=1",1\n"say ""hi""",1\n'
    )


def test_other_programs_get_the_same_values(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["007", "1234567890123456789"],
            "город": ["Москва", None],
            "x": [0.1 + 0.2, np.inf],
            "n": pd.array([2**62 + 1, None], "Int64"),
            "ok": [True, False],
            "mixed": [1, "a"],
            "day": pd.to_datetime(["2024-01-02 00:00:00.0", "2024-01-02 00:00:00.5"]),
            "at": pd.to_datetime(["2024-01-02 01:00+01:00", None]),
        }
    )
    write_csv(frame, path := tmp_path / "out.csv")
    assert path.read_text("utf-8").splitlines() == [
        "\ufeffid,город,x,n,ok,mixed,day,at",
        '"007",Москва,0.30000000000000004,4611686018427387905,True,1,2024-01-02,'
        "2024-01-02 00:00:00Z",
        "1234567890123456789,,inf,,False,a,2024-01-02 00:00:00.500000,",
    ]
    assert as_text(frame["x"]).tolist() == ["0.30000000000000004", "inf"]


def test_parts_give_the_same_bytes_as_the_whole():
    frame = pd.DataFrame({"a": [1.5, None, 3], "b": ["x", None, "é"]})
    write_csv((frame[n : n + 1] for n in range(4)), out := io.BytesIO())
    assert out.getvalue().decode() == written(frame) == "a,b\n1.5,x\nNA,NA\n3,é\n"
    with pytest.raises(ValueError, match="same columns"):
        written([frame, frame[["b", "a"]]])


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_a_row_of_gaps_is_not_lost(names, tmp_path):
    frame = pd.DataFrame(dict.fromkeys(names, (1.5, np.nan, 2.5)))
    write_csv(frame, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv"), frame)


def test_a_failure_leaves_the_old_file(tmp_path):
    def parts():
        yield pd.DataFrame({"a": [1]})
        raise ValueError("bad row")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="bad row"):
        write_csv(parts(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    write_csv(pd.DataFrame({"a": [1]}), path)
    assert path.stat().st_mode & 0o777 == 0o600
