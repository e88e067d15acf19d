"""No row is lost and no cell is rewritten on a guess, or in silence."""

import csv
import gzip
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gapwood.table.reading import (
    ColumnRule,
    Limits,
    Reading,
    delimited,
    read_chunks,
    read_file,
    read_table,
)

CASES = Path(__file__).parent / "cases"


def typed(name):
    return pd.read_csv(CASES / name, dtype=str, keep_default_na=False, quoting=csv.QUOTE_MINIMAL)


def quietly(path, **options):
    with warnings.catch_warnings(action="error"):
        return read_table(path, **options)


def warned(table):
    return " ".join(str(decision) for decision in table.reading.decisions if not decision.routine)


def follow(path, reading, **options):
    parts = list(read_chunks(path, reading, **options))
    return pd.concat(part.frame for part in parts), warned(parts[-1])


def test_ditto_marks_are_refused_with_their_line():
    with pytest.raises(ValueError, match="quote that opens in row 7 joins 11 lines"):
        read_table(CASES / "ditto_marks.csv")


@pytest.mark.parametrize(
    "rows",
    ['2,"big,5\n3,small",6\n', '2,",5\n3,ok,1\n4,",6\n', '2,ok,"5\n3,ok,1\n4,ok,6"\n', '2,"a,5\n'],
)
def test_a_stray_quote_swallows_no_row(rows, read):
    with pytest.raises(ValueError, match="quote that opens in row 3"):
        read(f"n,note,x\n1,ok,4\n{rows}9,ok,7\n")


def test_a_cell_may_hold_lines_and_inches(read):
    assert read('n,a,x\n1,"High St\nBath, UK",4\n2,5" pipe,6\n').frame["a"].tolist() == [
        "High St\nBath, UK",
        '5" pipe',
    ]
    assert len(read('n,a\n1,"High St\nBath, UK"\n2,b\n', multiline=True).frame) == 2


@pytest.mark.parametrize(("name", "last"), [("last_row_sd.csv", "SD"), ("last_row_max.csv", "Max")])
def test_a_last_row_with_the_name_of_a_statistic_is_kept(name, last):
    frame = quietly(CASES / name)
    assert (len(frame), frame.iloc[-1, 0]) == (26, last)


def test_a_new_file_keeps_its_short_last_rows():
    whole = read_file(CASES / "short_last_rows_train.csv", "y").reading
    frame, _ = follow(CASES / "short_last_rows.csv", whole, optional=["y"])
    assert frame["name"].tolist() == ["Ann", "Bob", "Mary Ann Lee", "Max"]
    assert frame["at"][0] == 10
    assert len(read_file(CASES / "short_last_rows.csv", day_first=True).frame) == 4


@pytest.mark.parametrize(
    "row", ["Total,6,60", ",6,60", ",,", "Mean,2,20", "Mary Ann de la Cruz", "-,-,-", "# 5,1,"]
)
@pytest.mark.parametrize("place", [0, 2, 3])
def test_a_new_file_loses_no_row_that_could_be_a_record(row, place, read, saved):
    rows = ["a,1,10", "b,2,20", "c,3,30"]
    reading = read("\n".join(["name,x,y", *rows])).reading
    rows.insert(place, row)
    assert len(follow(saved("\n".join(["name,x,y", *rows, "", ""]), "new.csv"), reading)[0]) == 4


def test_neither_answers_nor_a_second_header_cost_a_new_file_its_first_rows(read, saved):
    reading = read("a,b\n1,2\n", missing=["refused", "unclear"]).reading
    path = saved("a,b\nrefused,unclear\n1,2\n\na,b\n3,4\n5,6\n7,8\n9,1\n", "new.csv")
    assert len(follow(path, reading)[0]) == 6


def test_empty_rows_above_the_last_record_can_be_kept(read):
    table = read("a,b\n1,x\n,\n\n2,y\n,\n,\n", keep_empty=True)
    assert table.rows.tolist() == [2, 3, 5]
    assert "2 rows (the first is row 6)" in warned(table)


def test_subtotals_are_left_out_and_reported():
    with pytest.warns(UserWarning, match="Left out rows 10, 19, 28 and 37"):
        frame = read_table(CASES / "subtotals.csv")
    assert (len(frame), frame["sales"].sum()) == (32, 4 * 996)


@pytest.mark.parametrize("label", ["{0} Total,", "{0},", "All of {0},all", "{0},Subtotal"])
def test_totals_are_known_by_their_sums_at_any_level(label, read):
    rng, lines, sums = np.random.default_rng(0), ["region,shop,sales,staff"], []
    for region in "NSEW":
        own = rng.integers(1, 500, (rng.integers(5, 9), 2))
        lines += [f"{region},{region}{i},{a},{b}" for i, (a, b) in enumerate(own)]
        sums.append(own.sum(0))
        lines.append(label.format(region) + ",{},{}".format(*sums[-1]))
    table = read("\n".join([*lines, "Everything,,{},{}".format(*np.sum(sums, 0))]))
    assert table.frame[["sales", "staff"]].sum().tolist() == np.sum(sums, 0).tolist()
    assert len(table.frame) == len(lines) - 5


def test_a_total_that_does_not_add_up_is_kept_and_pointed_out(read):
    table = read("firm,sales,staff\nBP,5,7\nShell,6,9\nEni,2,3\nTotal,4,\n")
    assert len(table.frame) == 4
    assert "Kept row 5" in warned(table)


def test_small_counts_are_not_taken_for_totals(read):
    rng = np.random.default_rng(0)
    for _ in range(60):
        frame = pd.DataFrame(rng.poisson(rng.uniform(0.3, 3), (25, rng.integers(1, 5))))
        frame = frame.add_prefix("count ").assign(kind=rng.choice(["a", "b", None], 25))
        assert len(read(frame.to_csv(index=False)).frame) == 25


def test_codes_and_labels_come_back_as_typed():
    with pytest.raises(ValueError, match=r"'7/24/36' in row 2, whose century.*latest_year"):
        read_table(CASES / "typed_cells.csv")
    frame = read_file(CASES / "typed_cells.csv", latest_year=2020).frame
    labels = ["icd9", "grade", "dip", "rating", "fee"]
    pd.testing.assert_frame_equal(frame[labels], typed("typed_cells.csv")[labels])
    assert frame["dob"].dt.year[:4].tolist() == [1936, 1957, 1940, 1962]


def test_codes_that_differ_in_a_last_zero_stay_apart(read):
    codes = ["250.1", "250.10", "428.0"] * 3
    assert read("\n".join(["icd", *codes])).frame["icd"].tolist() == codes


def test_a_new_file_keeps_the_stated_century(read, saved):
    reading = read("n,born\n1,7/24/36\n", latest_year=2020).reading
    assert follow(saved("n,born\n1,7/25/21\n", "new.csv"), reading)[0]["born"][0].year == 1921


def test_rules_of_the_first_model_format_read_as_they_did(saved):
    rules = (
        ColumnRule("day", "date", date_format="month/day/year"),
        ColumnRule("dip", "label", missing=("-",), labels=("1+", "2+")),
        ColumnRule("rating", "label", labels=("Aaa", "Baa")),
        ColumnRule("fee", "number", missing=("Nil",)),
    )
    path = saved("day,dip,rating,fee\n7/4/36,-,AAA,Nil\n45322,1+,Baa,1-\n")
    frame, notes = follow(path, Reading(rules, separator=","))
    assert frame["day"].tolist() == list(pd.to_datetime(["2036-07-04", "2024-01-31"]))
    assert frame.iloc[:, 1:].fillna({"dip": "gap", "fee": 0}).to_numpy().tolist() == [
        ["gap", "Aaa", 0],
        ["1+", "Baa", -1],
    ]
    assert "'AAA' in row 2 is Aaa" in notes


def test_a_minus_beside_plus_signs_is_a_class():
    found = quietly(CASES / "dipstick.csv", target="dipstick")["dipstick"]
    assert found.tolist() == typed("dipstick.csv")["dipstick"].tolist()


def test_ticked_boxes_are_labels(read):
    assert read_file(CASES / "ticked_boxes.csv").frame["ticks"][:2].tolist() == ["1", "1,2"]
    assert read('a,b\n"1,2",x\n3,y\n"2,5",z\n').frame["a"].tolist() == ["1,2", "3", "2,5"]
    assert read("a;b\n1,2;x\n3;y\n").frame["a"].tolist() == [1.2, 3]


@pytest.mark.parametrize("cell", ["2k", "$1.5M", "1.2bn", "3 m"])
def test_a_multiplier_beside_plain_numbers_is_refused(cell, read):
    with pytest.raises(ValueError, match=r"'revenue' has '1\.5m' in row 2"):
        read_table(CASES / "millions.csv")
    with pytest.raises(ValueError, match="in row 3 beside plain numbers"):
        read(f"n,x\n1,450\n2,{cell}\n")


def test_times_of_day_are_ordered(read):
    clock = pd.to_timedelta(typed("time_of_day.csv")["at"] + ":00") / pd.Timedelta(hours=1)
    np.testing.assert_allclose(quietly(CASES / "time_of_day.csv")["at"], clock)
    found = read("n,at\n1,12:30 AM\n2,1:15 pm\n3,9:00:36\n4,24:00\n").frame["at"]
    assert found.tolist() == [0.5, 13.25, 9.01, 24]


def test_a_guessed_code_page_is_a_warning_that_shows_a_word(read):
    with pytest.warns(UserWarning, match="cp1251, which gives 'город'"):
        assert read_table(CASES / "cyrillic.csv")["город"][0] == "Москва"
    assert "'Plzeò'" in warned(read("n,city\n1,Plzeň\n".encode("cp1250")))
    for word, encoding in (
        ("Αθήνα", "cp1253"),
        ("กรุงเทพมหานคร", "cp874"),
        ("東京都の人口", "cp932"),
    ):
        assert read(f"n,city\n1,{word}\n".encode(encoding)).frame["city"][0] == word


def test_control_characters_do_not_make_text_binary(read):
    frame = read("n,note\n" + "1,the firm\x1a\x1a\x1as café\n" * 30).frame
    assert frame["note"].tolist() == ["the firms café"] * 30


def test_parquet_keeps_far_dates_and_a_counted_index():
    far = quietly(CASES / "int96.parquet")["a"]
    exact = pd.read_parquet(CASES / "int96.parquet", coerce_int96_timestamp_unit="us")["a"]
    assert far.equals(exact)
    assert [str(day)[:10] for day in far[:2]] == ["9999-12-31", "2020-01-01"]
    assert quietly(CASES / "range_index.parquet")["loan_id"].tolist() == [101, 102, 103, 104]


def test_the_declarations_of_arff_rule(read):
    days = quietly(CASES / "declared_date.arff")["a"]
    assert days.tolist() == list(pd.to_datetime(["2020-01-02", "2020-03-04"]))
    head = "@relation r\n@attribute g {a,A,NA,'?'}\n@attribute s string\n@attribute x real\n@data\n"
    frame = read(head + "a,1,007\nA,2,8\nNA,3,9\n'?',4,1\n?,5,2\n", name="t.arff").frame
    assert frame["g"].fillna("gap").tolist() == ["a", "A", "NA", "?", "gap"]
    assert frame.iloc[0].tolist() == ["a", "1", 7]
    with pytest.raises(ValueError, match="'x' is declared real"):
        read(head + "a,1,many\n", name="t.arff")


@pytest.mark.parametrize("missing", [["age=99", "sbp=998,999"], {"age": 99, "SBP": [999]}])
def test_missing_codes_by_column(missing):
    cells = pd.read_csv(CASES / "missing_codes.csv")
    frame = quietly(CASES / "missing_codes.csv", missing=missing)
    assert frame["age"].isna().equals(cells["age"] == 99)
    assert frame["sbp"].isna().equals(cells["sbp"] == 999)
    assert (frame["sbp"] == 99).sum() == (cells["sbp"] == 99).sum() > 0


def test_a_plain_code_is_asked_about_until_it_is_settled(read):
    path = CASES / "missing_codes.csv"
    with pytest.raises(ValueError, match=r"'sbp' has 999 in 30 cells.*sbp=999"):
        read_table(path, missing=["age=99"])
    assert quietly(path, missing=["age=99", "sbp="])["sbp"].max() == 999
    with pytest.raises(ValueError, match="no column is named 'spb'"):
        read_table(path, missing=["spb=999"])
    assert not warned(read("n,price\n1,199\n2,999\n3,999\n4,850\n"))


def test_a_table_past_a_limit_is_refused_before_it_is_parsed(read, monkeypatch):
    parse, sizes = delimited._Parser._parse, []
    monkeypatch.setattr(
        delimited._Parser, "_parse", lambda *own: sizes.append(len(own[1])) or parse(*own)
    )
    header = ",".join(f"c{j}" for j in range(10)) + "\n"
    packed = gzip.compress((header + "1,0,1,0,1,0,1,0,1,0\n" * 200_000).encode(), 1)
    with pytest.raises(ValueError, match="1,000,000 cells, which is the limit of a study"):
        read(packed, name="t.csv.gz", limits=Limits(cells=10**6, owner="a study"))
    assert sum(sizes) < 10_000


def test_an_encrypted_workbook_and_a_binary_column_are_named(read):
    container = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le")
    with pytest.raises(ValueError, match=r"encrypted.*password"):
        read(container, name="t.xlsx")
    with pytest.raises(ValueError, match="column 'photo' holds binary data"):
        read(pd.DataFrame({"n": [1], "photo": [b"\xff\xd8"]}).to_parquet(), name="t.parquet")


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("1,a\n,\n2,b", "every cell is empty"),
        ("1,a\nn,x\n2,b", "header is repeated"),
        ("1,12%\n2,5%", "Percentages became fractions"),
        ("1,5\n2,-", "'-' was read as a gap"),
        ("1,red\n2,blue\n3,NA", "'NA' was read as a gap"),
        ("1,1/31/99", "century was guessed"),
        ("1,01.02.2024", "order of day and month"),
        ('1,"1,234"', "which mark is decimal"),
    ],
)
def test_what_loses_a_row_or_changes_a_meaning_is_a_warning(rows, note, saved):
    with pytest.warns(UserWarning, match=note):
        read_table(saved(f"n,x\n{rows}\n"))


def test_an_ordinary_file_gives_no_warning(saved):
    path = saved(
        "n,x,day,job,ok\n1,1.234,2024-01-31,NA,TRUE\n\nNA,2,,Cook,FALSE\n3,?,NA,Vet,TRUE\n"
    )
    assert quietly(path).isna().sum().tolist() == [1, 1, 2, 1, 0]


def column_of(cells, read, **options):
    table = read("n;x\n" + "".join(f"a{i};{cell}\n" for i, cell in enumerate(cells)), **options)
    return table.frame["x"].tolist(), warned(table)


@pytest.mark.parametrize(
    ("usual", "others", "beside"),
    [
        ("Yes", ["yes", "YES", "Yes."], "No"),
        ("M", ["m"], "F"),
        ("No", ["NO"], "Unknown"),
        ("DebtCon", ["DEBTCON", "\uff24ebtCon"], "HomeImp"),
        ("New York", ["New  York", "new york"], "LA"),
    ],
)
def test_spellings_of_a_word_or_an_answer_are_one_label(usual, others, beside, read):
    cells = [*others, usual, usual, beside]
    found, notes = column_of(cells, read)
    assert found == [usual] * (len(others) + 2) + [beside]
    assert "were joined" in notes
    assert column_of(cells, read, text="x") == (cells, "")
    for dtype, expected in (("str", found), ("category", cells)):
        content = pd.DataFrame({"x": cells}, dtype=dtype).to_parquet()
        assert read(content, name="t.parquet").frame["x"].tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["AAA", "Aaa", "Not rated"],
        ["AaBbCc", "AABBCC"],
        ["NO", "No", "CO"],
        ["mIU", "MIU"],
        ["a", "A", "b"],
        [*(f"k{i}x" for i in range(1500)), "K7X"],
    ],
)
def test_codes_that_differ_in_case_stay_apart_with_a_warning(cells, read):
    found, notes = column_of(cells, read)
    assert found == cells
    assert "kept apart" in notes


@pytest.mark.parametrize("n_columns", [1, 2])
@pytest.mark.parametrize("is_above", [False, True])
def test_totals_are_found_in_any_language_and_above_their_rows(n_columns, is_above, read):
    cents, lines = np.random.default_rng(1).integers(1000, 90_000, (3, 5, n_columns)), []
    for group, own in enumerate(cents):
        rows = [(f"Mağaza {group}{i}", row) for i, row in enumerate(own)]
        rows.insert(0 if is_above else 5, (f"Toplam {group}", own.sum(0)))
        lines += [";".join([name, *map(str, row / 100)]) for name, row in rows]
    table = read("\n".join([";".join("abc"[: n_columns + 1]), *lines]))
    np.testing.assert_array_equal(table.frame.iloc[:, 1:], cents.reshape(15, -1) / 100)
    assert "Left out rows" in warned(table)


def test_small_counts_that_add_up_by_chance_are_records(read):
    counts = [(20, 30), (13, 16), (2, 1), (3, 5), (2, 4), (3, 2), (3, 4)]
    lines = [f"t{i},{a},{b},{a + b}" for i, (a, b) in enumerate(counts)]
    for rows in (lines, lines[::-1]):
        assert len(read("\n".join(["trade,a,b,n", *rows])).frame) == 7


def test_a_stray_quote_is_seen_among_rows_of_uneven_length(read):
    with pytest.raises(ValueError, match="quote that opens in row 3"):
        read('n,a,b,c,d\n1,x,1,2,3\n2,",1,2\n3,y,1,2\n4,",1,2,3\n5,z,1,2,3\n')


@pytest.mark.parametrize("codes", ["-999.9", "888", "98,99", "-9", "997,998,999"])
def test_the_advice_on_a_missing_code_names_its_neighbours_and_works(codes, read):
    cells = [1, 2, 3, 4, 5] * 4 + codes.split(",") * 2
    with pytest.raises(ValueError, match=f"missing to x={codes} if"):
        column_of(cells, read)
    found, notes = column_of(cells, read, missing=[f"x={codes}"])
    assert (np.nansum(found), notes) == (60, "")


def test_titres_are_no_times_and_days_of_a_month_are_no_years(read):
    for cells in (["1:10", "1:20", "1:40"], [f"Mar-{day}" for day in range(10, 20)]):
        assert column_of(cells, read)[0] == cells
    months = pd.date_range("2019-01-01", periods=30, freq="MS")
    assert column_of(months.strftime("%b-%y"), read)[0] == list(months)


@pytest.mark.parametrize("cells", [["1,2", "2", "1,3"], ["(5)", "7", "12"]])
def test_cells_that_could_be_numbers_or_labels_are_a_warning(cells, read):
    assert repr(cells[0]) in column_of(cells, read)[1]


@pytest.mark.parametrize("last", ["Max,1,1,5", "SD,0,0,1", "MIN,0,0,1"])
def test_common_values_do_not_make_a_last_record_a_summary(last, read):
    rows = [f"p{i},{i % 2},{i % 3 // 2},{i % 5 + 1}" for i in range(30)]
    assert len(read("\n".join(["who,sex,smokes,pain", *rows, last])).frame) == 31


def test_prose_with_commas_may_run_over_lines(read):
    prose = "tea, milk, jam, figs\nrye, oats, rice, corn, malt, hops\nsalt, oil, wine, beer"
    assert read(f'a,b,c,d,e\nx,1,2,3,4\n"{prose}",1,2,3,4\n').frame["a"].tolist() == ["x", prose]
