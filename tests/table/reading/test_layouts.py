"""Where the table is in its file, and which rows belong to it."""

import pandas as pd
import pytest

from gapwood.table.reading import delimited

HEADER = "name,job,loan,rate,BAD\n"
ROWS = [
    '"Lee, Ann",Sales,1100,0.5,1\n',
    "Bob,Office,1300,,0\n",
    "Zoë,Sales,1500,2.25,0\n",
    "O'Neil,Mgr,1700,4.75,1\n",
]
BODY = "".join(ROWS)
CSV = HEADER + BODY
TABLE = pd.DataFrame(
    {
        "name": ["Lee, Ann", "Bob", "Zoë", "O'Neil"],
        "job": ["Sales", "Office", "Sales", "Mgr"],
        "loan": [1100, 1300, 1500, 1700],
        "rate": [0.5, None, 2.25, 4.75],
        "BAD": [1, 0, 0, 1],
    }
)
SEMICOLONS = TABLE.to_csv(index=False, sep=";", decimal=",")

SAME = {
    "windows": ("\ufeff" + CSV.replace("\n", "\r\n"), ""),
    "old mac": (CSV.replace("\n", "\r").rstrip(), ""),
    "utf-16": (TABLE.to_csv(index=False, sep="\t").encode("utf-16"), r"'\t'"),
    "windows-1252": (CSV.encode("cp1252"), "cp1252"),
    "semicolons": (SEMICOLONS, "decimal comma"),
    "sep line": ("sep=;\n" + SEMICOLONS, "';'"),
    "bars": (TABLE.to_csv(index=False, sep="|"), "'|'"),
    "all quoted": (TABLE.to_csv(index=False, quoting=1), ""),
    "spaces": (TABLE.to_csv(index=False, quoting=2, sep="|").replace("|", ", "), ""),
    "trailing separators": (CSV.replace("\n", ",\n"), ""),
    "trailing in rows only": (HEADER + BODY.replace("\n", ",\n"), ""),
    "trailing in header only": (HEADER.replace("\n", ",,\n") + BODY, ""),
    "empty first column": ("".join("," + row for row in [HEADER, *ROWS]), ""),
    "empty rows": ("\n" + HEADER + "\n".join(ROWS) + ",,,,\n  \n\x1a", "every cell is empty"),
    "title": ("Loans of 2024, all branches\n\n" + CSV, "names are in row 3"),
    "padded title": ("BAD,,,,\n,,,,\n" + CSV, "1 row above them: 'BAD'"),
    "facts": ("Exported by,Ann\nTarget,BAD\nRows,4\n\n" + CSV, "3 rows above"),
    "comments": ("# a, b, c, d, e, f\n# more\n" + HEADER + "# first\n" + BODY, "of comments"),
    "groups": ("Person,,Money,,\n" + CSV, "above them: 'Person Money'"),
    "codes above": (",X1,X2,X3,Y\n" + CSV, "names are in row 2"),
    "units": (HEADER + ",,USD,%,\n" + BODY, "row 2, which describes"),
    "no units": (HEADER + "-,-,-,-,-\n" + BODY, "row 2, which describes"),
    "questions": (HEADER + "Who?,Which job?,How much?,At what rate?,Failed?\n" + BODY, "describes"),
    "joined files": (
        HEADER + ROWS[0] + "\ufeff" + HEADER + "".join(ROWS[1:]),
        "header is repeated",
    ),
    "total": (CSV + "Total,,5600,7.5,2\n", "row 6, whose numbers"),
    "total by another name": (CSV + "Everyone,,5600,7.5,2\n", "row 6, whose numbers"),
    "bare total": (CSV + ",,5600,7.5,2\n", "row 6, whose numbers"),
    "summaries": (CSV + "\nMean,,1400,2.5,0.5\nMax,,1700,4.75,1\n", "rows 7 and 8, whose numbers"),
    "notes": (CSV + "\nSource: the bank,,,,\nProvisional,,,,\n", "row 8, a note"),
    "wordy note": (CSV + "These figures may yet change\n", "a note"),
    "row count": (CSV + "(4 rows)\n", "a note"),
    "fence": (f"```csv\n{CSV}```\n", "a note"),
}


@pytest.mark.parametrize("target", [None, " bad"])
@pytest.mark.parametrize("form", SAME)
def test_every_layout_gives_the_same_table_and_says_what_it_left_out(form, target, read):
    content, decision = SAME[form]
    table = read(content, target)
    pd.testing.assert_frame_equal(table.frame, TABLE, check_exact=True)
    assert table.reading.target == (target and "BAD")
    assert decision in " ".join(map(str, table.reading.decisions))


@pytest.mark.parametrize(
    "last",
    [
        "Total,Sales,1200,1.5,0",
        "Max,Mgr,900,0.25,1",
        "Eve,,,,",
        ",Sales,5600,7.5,1",
        "\nEve,Mgr,1,2,0",
    ],
)
def test_a_real_last_row_is_kept(last, read):
    assert len(read(CSV + last).frame) == 5


def test_a_last_row_that_dwarfs_the_others_is_kept(read):
    for n_rows in (30, 600):
        rows = "".join(f"firm {n},{n},{2 * n}\n" for n in range(n_rows))
        table = read(f"name,sales,assets\n{rows}Giant,9000000,8000000\n")
        assert len(table.frame) == n_rows + 1


def test_a_real_first_row_is_kept(read):
    assert len(read(HEADER + "Eve,Cook,NA,NA,NA\n" + BODY).frame) == 5
    assert read(",colour,size\nr1,red,big\nr2,blue,small\n").frame.shape == (2, 3)


def test_a_total_is_known_under_more_rows_than_are_in_sight(read):
    rows = "".join(f"r{n},{n},{2 * n}\n" for n in range(2000))
    for label in ("Total", ""):
        assert len(read(f"id,a,b\n{rows}{label},1999000,3998000\n").frame) == 2000


def test_rows_keep_their_numbers_and_their_text(read):
    table = read('Title\n\nid,x\n007,"a\nb"\n\n008, NA\n009\n010,c\n', as_typed=True)
    assert table.rows.tolist() == [4, 6, 7, 8]
    assert table.typed.fillna("")["x"].str.strip().tolist() == ["a\nb", "NA", "", "c"]
    assert "1 row (row 7) with fewer cells" in str(table.reading.decisions)


def test_the_target_finds_a_header_among_words_but_a_label_does_not(read):
    content = "Survey,spring\n\ncolour,size\nred,big\nblue,small\nred,bad\n"
    assert read(content, "size").frame.shape == (3, 2)
    with pytest.raises(ValueError, match="no column is named 'bad'"):
        read(content, "bad")


def test_either_of_two_header_rows_can_hold_the_target(read):
    frame = read(",X1,X2,X3,Y\n" + CSV, "Y").frame
    assert (list(frame), len(frame)) == (["row", "X1", "X2", "X3", "Y"], 4)


def test_group_names_complete_the_names_under_them(read):
    frame = read("id,before,,after,\n,mean,sd,mean,sd\n1,2,3,4,5\n2,3,4,5,6\n").frame
    assert list(frame) == ["id", "before mean", "before sd", "after mean", "after sd"]


@pytest.mark.parametrize(
    ("content", "name"),
    [(",a,b\n0,5,x y\n1,6,z\n", "pandas.csv"), ('"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n', "r.txt")],
)
def test_an_unnamed_index_is_marked(content, name, read):
    table = read(content, name=name)
    assert table.frame[["a", "b"]].to_numpy().tolist() == [[5, "x y"], [6, "z"]]
    assert [rule.is_row_number for rule in table.reading.columns] == [True, False, False]


@pytest.mark.parametrize("names", ["country,2019,2020", "0,1,2", "x,X,y", "country,1,2"])
def test_unusual_names_are_names(names, read):
    assert list(read(f"{names}\n7,1.5,9\n8,2.5,3\n").frame) == names.split(",")


def test_apostrophes_are_text_unless_they_enclose_cells(read):
    content = 'id;"a ""b"""\n' + "0,5;é, 'x'\n1,5;'90s\n" * 50
    assert read(content).frame['a "b"'].tolist()[:2] == ["é, 'x'", "'90s"]
    assert read("'a b',c\n'x, y',1\nz,2\n").frame["a b"].tolist() == ["x, y", "z"]


def test_the_header_can_be_stated(read):
    assert read("1.5,2\n3,4\n", header_row=0).frame.to_dict("list") == {
        "column 1": [1.5, 3],
        "column 2": [2, 4],
    }
    assert read("a,b\nc,d\ne,f\n", header_row=2).frame.to_dict("list") == {"c": ["e"], "d": ["f"]}
    assert read("a\n1,5\n2,5\n", separator=";").frame["a"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("size", [4000, 1 << 20])
def test_blocks_end_only_between_rows(size, read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", size)
    notes = [f'line\n"{n}", é\n' * (n % 4) + "end" for n in range(900)]
    frame = pd.DataFrame({"n": range(900), "note": notes})
    table = read(frame.to_csv(index=False))
    pd.testing.assert_frame_equal(table.frame, frame)
    assert table.rows.tolist() == list(range(2, 902))


@pytest.mark.parametrize(
    ("content", "target", "cause"),
    [
        (CSV, "rates", "no column is named 'rates'. Did you mean 'rate'"),
        (CSV, "zzz", "The columns are 'name', 'job'"),
        ("", None, "it is empty"),
        ("\ufeff\n ,\n", None, "it is empty"),
        (HEADER, "BAD", "no rows under them"),
        ("a,b,a \n1,2,3\n", None, "columns 1 and 3 have the same name, 'a'"),
        (BODY, None, "row 1 holds values"),
        (CSV + "Lee, Bo,Mgr,1,2,0\n" + BODY, None, "row 6 has 6 cells, but the header has 5"),
        ((CSV + "Lee, Bo,Mgr,1,2,0\n").replace("\n", ",\n"), None, "row 6 has 7 cells"),
        (HEADER + 'Al,Mgr,1,2,"0\n' + ROWS[1], None, "quote that opens in row 2"),
        (HEADER + '"Al,Mgr,1,2,0\n' + BODY, None, "quote that opens in row 2"),
        ("<!DOCTYPE html>\n<p>a,b</p>\n", None, "not a table"),
        ('[{"a": 1, "b": 2}]', None, "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), None, "not a table"),
    ],
)
def test_a_file_that_is_no_table_gets_one_line_with_the_cause(content, target, cause, read):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{cause}") as error:
        read(content, target)
    assert "\n" not in str(error.value)
