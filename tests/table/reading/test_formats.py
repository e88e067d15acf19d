"""Archives, workbooks, Parquet, ARFF, encodings, and the limits of size."""

import bz2
import datetime
import gzip
import io
import lzma
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest
from publisher import zipped

from gapwood.table.reading import Limits, files, read_chunks, read_table

TABLE = pd.DataFrame(
    {
        "id": ["007", "008", "009"],
        "x": [1.234, None, 5.678],
        "n": [1, 20000, 3],
        "day": pd.to_datetime(["2024-01-02 00:00", "2024-03-04 05:06", None]).as_unit("us"),
        "y": ["None", "Mild", None],
    }
)
CSV = TABLE.to_csv(index=False).encode()


def workbook(sheets, merged=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(out := io.BytesIO())
    return out.getvalue()


CELLS = [list(TABLE), *TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()]
FILES = {
    "t.csv.gz": gzip.compress(CSV),
    "t.CSV.BZ2": bz2.compress(CSV),
    "t.tsv.xz": lzma.compress(CSV.replace(b",", b"\t")),
    "t.zip": zipped({"README.txt": "hi", "__MACOSX/._t.csv": "\0", "data/t.csv": CSV}),
    "t.xlsx": workbook({"Notes": [["About"], ["Made by hand"]], "Data": CELLS}),
    "book.zip": zipped({"t.xlsx": workbook({"Data": [["Title"], [], *CELLS]})}),
    "t.parquet": TABLE.to_parquet(),
    "t.arff": b"""% A comment
@RELATION t
@attribute id string
@ATTRIBUTE 'x' REAL
@attribute n integer % another
@attribute day date "yyyy-MM-dd HH:mm"
@attribute "y" {None, 'Mild'}
@data
007, 1.234, 1, "2024-01-02 00:00", None
% between rows
008,?,20000,'2024-03-04 05:06','Mild' % after a row
009,5.678,3,?,?
""",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table_whole_and_in_chunks(name, read, saved):
    path = saved(FILES[name], name)
    pd.testing.assert_frame_equal(read_table(path), TABLE, check_exact=True)
    chunks = read_chunks(path, read(CSV).reading, chunk_rows=2, as_typed=True)
    found = pd.concat(chunk.frame for chunk in chunks)
    pd.testing.assert_frame_equal(found, TABLE.astype({"n": float}), check_exact=True)


@pytest.mark.parametrize("name", [name for name in FILES if name not in ("t.arff", "book.zip")])
def test_a_cut_file_is_refused(name, read):
    with pytest.raises(
        ValueError, match=f"{name}: (it is cut short|it cannot be read as|Parquet magic)"
    ):
        read(FILES[name][:-30], name=name)


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.csv: no such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(IsADirectoryError, match="is a directory"):
        read_table(tmp_path)


def test_sheets_are_chosen_by_target_name_or_number(read):
    book = workbook({"A": [["a", "b"], [1, 2]], "Empty": [], "1": [["c", "d"], [3, 4]]})
    choices = [{}, {"target": "D"}, {"sheet": "a"}, {"sheet": 3}, {"sheet": "1"}, {"sheet": 1}]
    found = [read(book, name="b.xlsx", **choice).frame.columns[0] for choice in choices]
    assert found == ["a", "c", "a", "c", "c", "a"]
    with pytest.raises(ValueError, match="no sheet 'Z', only 'A', 'Empty' and '1'"):
        read(book, name="b.xlsx", sheet="Z")


def test_an_archive_of_several_tables_needs_a_choice(read):
    archive = zipped({"a.csv": "a\n1\n", "in/b.csv": "b\n2\n"})
    assert list(read(archive, name="t.zip", sheet="B.csv").frame) == ["b"]
    with pytest.raises(ValueError, match=r"'a\.csv' and 'in/b\.csv'. Name one"):
        read(archive, name="t.zip")


def test_a_sheet_with_errors_merged_cells_and_numbers_typed_as_text(read):
    rows = [
        ["team", "x", "ok"],
        ["red", 1.234, True],
        [None, "2,5", False],
        ["blue", "#DIV/0!", True],
    ]
    book = workbook({"S": [[], *([None, *row] for row in rows)]}, merged="B3:B4")
    table = read(book, name="b.xlsx")
    assert table.frame.fillna(-1).to_dict("list") == {
        "team": ["red", "red", "blue"],
        "x": [1.234, 2.5, -1],
        "ok": ["True", "False", "True"],
    }
    assert table.rows.tolist() == [3, 4, 5]


def test_parquet_types(read):
    frame = pd.DataFrame(
        {
            "big": pd.array([2**62 + 1, None], "Int64"),
            "grade": pd.Categorical([1, 2]),
            "flag": [True, False],
            "money": [Decimal("1.250"), Decimal("2.000")],
            "wait": pd.to_timedelta([90, 1], "s"),
            "day": [datetime.date(2024, 1, 2), None],
            "at": pd.to_datetime(["2024-01-01 12:00"] * 2).tz_localize("Europe/Berlin"),
            "nothing": [None, None],
        },
        index=["a", "b"],
    )
    table = read(frame.to_parquet(), name="t.parquet")
    day, at = pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-01 11:00Z")
    assert table.frame.iloc[0, :-1].tolist() == [
        "a",
        str(2**62 + 1),
        "1",
        "True",
        1.25,
        90,
        day,
        at,
    ]
    assert table.reading.columns[-1].kind == "empty"
    with pytest.raises(ValueError, match="column 'a' holds lists"):
        read(pd.DataFrame({"a": [[1], [2]]}).to_parquet(), name="t.parquet")


def test_sparse_arff_and_declared_categories(read):
    head = (
        "@relation r\n@attribute a numeric\n@attribute 'b c' {'x, \\'y',z}\n@attribute d {1,2,3}\n"
    )
    frame = read(head + "@data\n{0 1.5, 2 3}\n{1 z}\n", name="t.arff").frame
    assert frame.to_dict("list") == {"a": [1.5, 0], "b c": ["x, 'y", "z"], "d": ["3", "1"]}
    with pytest.raises(ValueError, match="not ARFF"):
        read(CSV, name="t.arff")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["café", "£5 off", "São Paulo", "Año", "Größe", "naïve “x”", "µg"])
def test_western_text_is_never_garbled(word, encoding, read):
    content = "n,city\n" + "1,Bonn\n" * 50 + f"2,{word}\n"
    assert read(content.encode(encoding)).frame["city"].iloc[-1] == word


def test_an_accent_far_down_and_a_stated_encoding(read):
    content = "n,city\n" + f"1,{'Bonn' * 30}\n" * 10_000 + "2,Köln\n"
    assert read(content.encode("cp1252")).frame["city"].iloc[-1] == "Köln"
    assert (
        read("n,city\n1,Москва\n".encode("cp1251"), encoding="cp1251").frame["city"][0] == "Москва"
    )
    with pytest.raises(ValueError, match="not all of it is utf-8"):
        read(content.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("things", "size"), [("rows", 3), ("columns", 5), ("cells", 15)])
def test_each_limit_refuses_only_a_larger_table(name, things, size, read):
    assert read(FILES[name], name=name, limits=Limits(**{things: size})).frame.shape == (3, 5)
    with pytest.raises(ValueError, match=f"more than {size - 1} {things}.* of a study"):
        read(FILES[name], name=name, limits=Limits(**{things: size - 1}, owner="a study"))


def test_a_huge_sheet_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_SHEET_CELLS", 2)
    with pytest.raises(ValueError, match="more than 2 cells, which is the limit of a sheet"):
        read(FILES["t.xlsx"], name="t.xlsx")


@pytest.mark.parametrize(
    ("unit", "things"), [(b"1\n", "5,000,000 rows"), (b"aa", "the limit of one row")]
)
def test_a_small_archive_that_inflates_is_refused_before_its_end(unit, things, read):
    bomb = gzip.compress(unit * 2_000_000) * 5000  # 20 GB
    with pytest.raises(ValueError, match=things):
        read(bomb, name="t.csv.gz")


def test_a_parquet_row_of_gaps_is_a_row(read):
    frame = pd.DataFrame({"a": [1.5, None, 2.5], "b": ["x", None, "y"]})
    table = read(frame.to_parquet(), name="table.parquet")
    assert table.frame.isna().sum(axis=1).tolist() == [0, 2, 0]
