"""What cells mean: gaps, numbers, dates and labels."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from gapwood.table.schema import Schema

MANY = [f"{n}.5" for n in range(30)]


def text_of(cells, separator=",", other=None):
    out = io.StringIO()
    rows = zip(other or range(1, len(cells) + 1), cells, strict=True)
    csv.writer(out, delimiter=separator).writerows([["n", "x"], *rows])
    return out.getvalue()


@pytest.fixture
def column(read):
    def read_column(cells, separator=",", other=None, **options):
        x = read(text_of(cells, separator, other), **options).frame["x"]
        return x.astype(object).where(x.notna(), None).tolist()

    return read_column


@pytest.mark.parametrize(
    "gap", ["", " ", "NA", "N/A", "n/a", "null", "NULL", "?", ".", "-", "#N/A", "#DIV/0!", "NaN"]
)
def test_the_usual_spellings_of_a_gap(gap, column):
    assert column(["1.5", gap, "3"]) == [1.5, None, 3]
    assert column(["red", gap, "blue"]) == ["red", None, "blue"]
    assert column(["2024-01-31", gap]) == [pd.Timestamp("2024-01-31"), None]


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "Mild", "Severe"],
        ["unknown", "yes", "no"],
        ["NA", "EU", "AS"],
        ["NA", "EMEA", "APAC"],
        ["Na", "K", "Ca"],
        ["+", "-", "++"],
        ["None", "1", "2"],
        ["AA", "Aa", "aa"],
        ["A", "a", "A"],
        ["a0Bx7", "a0bX7", "c1Dz2"],
        ["1", "2", "3+"],
        ["50-", "55-", "60-"],
        ["s", "S", "kg", "mol", "Hz", "Pa", "cd"],
        ["1st", "2nd", "3rd"],
        ["2009-10", "2010-11", "2011-12"],
        ["1.2.3", "1.2.10", "2.0.1"],
        ["1:20", "1:40", "1:80", "1:160"],
        ["1", "2", "3", "4", "9007199254740993"],
        ["Aaa", "AAA", "Baa"],
        ["1", "1-", "2", "2-"],
        ["-", "1+", "2+"],
        ["Nil", "100", "250"],
        ["038.9", "38.9", "428.0"],
        ["00123", "04500", "12345"],
        ["+4915112345678", "+4915187654321", "+14155550123"],
        ["1234567890123456789", "1234567890123456788", "99999999999999999999"],
    ],
)
def test_real_labels_and_codes_stay_as_they_are(labels, column):
    assert column(labels) == labels


def test_na_is_a_gap_among_codes_of_other_things_or_if_it_is_one_elsewhere(column):
    assert column(["EU", "NA", "AS"], other=["1", "2", "NA"]) == ["EU", None, "AS"]
    assert column(["WW", "NA", "WM"]) == ["WW", None, "WM"]


def test_words_for_a_gap_count_only_among_amounts(column):
    assert column(["1.5", "None", "unknown", "2"]) == [1.5, None, None, 2]


def test_declared_codes(read, column):
    assert column(["-999", "-999.0", "5"], missing=[-999]) == [None, None, 5]
    assert column(["-999,0", "5,5"], ";", missing=-999) == [None, 5.5]
    assert column(["Refused", "a", "-999"], missing=["refused", -999]) == [None, "a", None]
    frame = read("a,b\n9,9\n1,2\n", missing={"B": [9]}).frame
    assert frame.isna().to_numpy().tolist() == [[False, True], [False, False]]


def test_an_undeclared_code_is_kept_and_pointed_out(read):
    table = read(text_of(["-999", "35", "41"]))
    assert table.frame["x"].tolist() == [-999, 35, 41]
    assert "x: It has -999 in 1 cell" in str(table.reading.decisions[-1])


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,5", "2", "-0,25"], ";", [1.5, 2, -0.25]),
        (["1.234,5", "2.000", "7"], ";", [1234.5, 2000, 7]),
        (["1,234.5", "2,000", "7"], ";", [1234.5, 2000, 7]),
        (["1,234", "12,345"], ",", [1234, 12345]),
        (["1.234", "12.345"], ",", [1.234, 12.345]),
        (["1.234", "12.345"], "\t", [1.234, 12.345]),
        (["950", "1,200"], "\t", [950, 1200]),
        (["$1,234", "$5,678"], "\t", [1234, 5678]),
        (["0,123", "1,234"], ",", [0.123, 1.234]),
        (["1\u00a0234,5", "12\u202f000", "1 000 000"], ";", [1234.5, 12000, 1e6]),
        (["1'234.50", "12\u2019000"], ";", [1234.5, 12000]),
        (["12,34,567", "1,000"], ",", [1234567, 1000]),
        (["12.3%", "5 %", "0", "-100%"], ",", [0.123, 0.05, 0, -1]),
        (
            ["$1,200.50", "($30.00)", "-$4", "$-5", "$ -", "$ (6)"],
            ",",
            [1200.5, -30, -4, -5, 0, -6],
        ),
        (["12,50 €", "EUR 3", "7"], ";", [12.5, 3, 7]),
        (["\u22123.5", "4-", "+2", "1e-3", "\uff11\uff12"], ",", [-3.5, -4, 2, 0.001, 12]),
        (["36 months", "1 month", " 60 months"], ",", [36, 1, 60]),
        (["Inf", "-inf", "1"], ",", [np.inf, -np.inf, 1]),
        (["007.50", "010.25"], ",", [7.5, 10.25]),
    ],
)
def test_numbers_as_people_write_them(cells, separator, values, column):
    assert column(cells, separator) == values


def test_other_columns_or_an_option_settle_a_mark(column):
    assert column(["1.234", "5.678"], ";", other=["0,5", "1"]) == [1234, 5678]
    assert column(["1,234", "5,678"], ";", other=["0,5", "1"]) == [1.234, 5.678]
    assert column(["1.234", "5.678"], ";", other=["0.5", "1"]) == [1.234, 5.678]
    assert column(["1,234", "5,678"], ",", decimal=",") == [1.234, 5.678]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/2024", "1/2/24"], ["2024-01-31", "2024-01-02"]),
        (["01.02.2024", "03.04.99"], ["2024-02-01", "1999-04-03"]),
        (["2024/1/2", "2024-02-29", "2024-03"], ["2024-01-02", "2024-02-29", "2024-03-01"]),
        (["2 Jan 2024", "03-FEB-24", "04MAR2024"], ["2024-01-02", "2024-02-03", "2024-03-04"]),
        (["Monday, January 1st, 2024", "Sept 2024"], ["2024-01-01", "2024-09-01"]),
        (
            ["1/31/2024 12:05 AM", "1/2/2024 1:00:30 pm"],
            ["2024-01-31 00:05", "2024-01-02 13:00:30"],
        ),
        (["2024-01-02T03:04:05.678", "9999-12-31"], ["2024-01-02 03:04:05.678", "9999-12-31"]),
        (
            ["2024-01-02T03:00-03:30", "2024-01-02 03:00Z"],
            ["2024-01-02 06:30Z", "2024-01-02 03:00Z"],
        ),
    ],
)
def test_dates_as_people_write_them(cells, expected, column):
    assert column(cells) == [pd.Timestamp(text) for text in expected]


def test_other_columns_or_an_option_settle_the_order_of_a_date(column):
    cells, february = ["01/02/2024"], [pd.Timestamp("2024-02-01")]
    assert column(cells, other=["25/12/2023"]) == february
    assert column(cells, day_first=True) == february
    assert column(cells, day_first=False) == [pd.Timestamp("2024-01-02")]


def test_numbers_are_dates_by_their_values_and_never_by_their_name(read, column):
    days = ["20240229", "20231201", "20240115"]
    assert column(days) == list(pd.to_datetime(days))
    assert column([*days, "20240230"]) == [*map(int, days), 20240230]
    assert read("n,start_date\n1,45322\n2,45400\n").frame["start_date"].tolist() == [45322, 45400]


@pytest.mark.parametrize(
    ("cells", "separator", "options", "cause"),
    [
        (["1.234", "5.678"], ";", {}, "'1.234' in row 2.*option decimal"),
        (["1.234", ".", "5"], ";", {}, "'1.234' in row 2.*option decimal"),
        (["1,234", "5,678"], "\t", {}, "'1,234' in row 2.*option decimal"),
        (["950", "1.200"], ",", {}, "'1.200' in row 3.*option decimal"),
        (["1,5", "2.5", "1,234"], ";", {}, "disagree on which mark"),
        (["01/02/2024", "03/04/2024"], ",", {}, "'01/02/2024' in row 2.*day_first"),
        (["13/02/2024", "02/13/2024"], ",", {}, "disagree on the order"),
        (["13/02/2024"], ",", {"day_first": False}, "'13/02/2024' in row 2, which is not month"),
        (["24-01-02", "23-11-30"], ",", {}, "year could be first or last"),
        ([*MANY, "<5"], ",", {}, "holds numbers, but also '<5' in row 32"),
        ([*(f"{n} kg" for n in MANY), "3 lb"], ",", {}, "mixes units.*'3 lb' in row 32"),
        ([*(f"{n}%" for n in MANY), "15"], ",", {}, "mixes units.*'15' in row 32"),
        ([*(f"2023-02-{n:02}" for n in range(1, 30))], ",", {}, "also '2023-02-29' in row 30"),
    ],
)
def test_what_could_mean_two_things_is_refused(cells, separator, options, cause, column):
    with pytest.raises(ValueError, match=f"column 'x'.*{cause}"):
        column(cells, separator, **options)


def test_labels_lose_only_their_stray_spaces(column):
    assert column(["good", "Good ", "very\u00a0bad"]) == ["good", "good", "very bad"]
    assert column(["Zoe\u0308", "Zoë"]) == ["Zoë", "Zoë"]
    assert column(["TRUE", "false", ""]) == ["True", "False", None]


def test_a_column_named_as_text_is_taken_as_typed_and_is_a_category_to_models(read, column):
    assert column(["NA", "a", "A", "", "1.50"], text="X") == ["NA", "a", "A", None, "1.50"]
    for table in (read(text_of(MANY), text=["x"]), read(text_of([*map(str, range(40)), "C17"]))):
        assert Schema.learn(table.frame).columns[1].kind == "category"


def test_rules_and_decisions_say_what_was_done(read):
    reading = read("price;day;ok\n1.200,50 €;31.01.2024;Yes\n?;01.02.2024;YES\n3 €;;Yes\n").reading
    price, day, ok = reading.columns
    assert (price.decimal, price.thousands, price.units, price.missing) == (",", ".", "€", ("?",))
    assert (day.date_format, ok.labels) == ("day/month/year", ("Yes",))
    assert list(map(str, reading.decisions)) == [
        "Read 3 rows and 3 columns.",
        "Cells are separated by ';'.",
        "'?' was read as a gap in 1 cell of 'price'.",
        "price: Read as numbers: '1.200,50 €' in row 2 is 1200.5.",
        "price: Its unit was taken off: '1.200,50 €' in row 2 is 1200.5.",
        "day: Read as dates: '31.01.2024' in row 2 is 2024-01-31.",
        "ok: Spellings of one label were joined: 'YES' in row 3 is Yes. To keep them apart, name "
        "the column in the option text.",
    ]


@pytest.mark.parametrize("last", ["2.5", "unknown"])
def test_a_stated_decimal_mark_holds_whatever_else_the_column_has(last, read):
    table = read(f"a;b\n1.234;x\n1.5;y\n{last};z\n", decimal=",")
    assert table.frame["a"][0] == 1234
