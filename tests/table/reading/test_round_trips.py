"""Random tables, saved in random ways, come back as they were."""

import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.table.reading import read_chunks, read_file, read_table
from gapwood.table.writing import write_csv

QUICK = settings(derandomize=True, deadline=None, max_examples=60)
# One letter case, and a final letter, keep labels distinct from each other and from gaps.
WORDS = st.text("xyéяก中 \"',;|\t\n=+-@$%{}<>\\#", max_size=6).map(
    lambda text: " ".join(text.split()) + "q"
)
CELLS = {
    "float64": st.floats(allow_infinity=False).filter(lambda x: not abs(x) >= 2**53),
    "int64": st.integers(-(2**53) + 1, 2**53 - 1),
    "str": st.none() | WORDS,
    "datetime64[us]": st.none() | st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2200")),
}


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 8))
    columns = {"key": pd.Series([f"0{n}" for n in range(n_rows)]), "n": np.arange(n_rows) + 0.5}
    for name in draw(st.lists(WORDS, min_size=1, max_size=4, unique=True)):
        kind = draw(st.sampled_from(list(CELLS)))
        cells = pd.Series(draw(st.lists(CELLS[kind], min_size=n_rows, max_size=n_rows)), dtype=kind)
        columns[name] = cells if cells.notna().any() else np.nan
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("trips") / "table.csv"


def assert_same(found, table):
    pd.testing.assert_frame_equal(found, table, check_exact=True, check_dtype=False)


@QUICK
@given(tables(), st.integers(1, 9))
def test_what_is_written_is_read_back(path, table, chunk_rows):
    write_csv(table, path)
    file = read_file(path)
    assert_same(file.frame, table)
    parts = read_chunks(path, file.reading, chunk_rows=chunk_rows)
    assert_same(pd.concat(part.frame for part in parts), table)


@QUICK
@given(
    tables(),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["", "NA", "?", "#N/A"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "A title\n\n"]),
)
def test_what_pandas_writes_is_read_back(path, table, marks, gap, encoding, title):
    table = table.rename(columns=lambda name: name.lstrip("' "))
    table = table.map(lambda cell: cell.lstrip("' ") if isinstance(cell, str) else cell)
    table = table.loc[:, ~table.columns.duplicated()]
    text = table.to_csv(index=False, sep=marks[0], decimal=marks[1], na_rep=gap)
    path.write_text(title + text, encoding)
    assert_same(read_table(path, "key"), table)


@QUICK
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["{}", "${}", "{} €", "{} kg"]),
    st.sampled_from(["-{}", "({})", "\u2212{}"]),
)
def test_formatted_amounts_are_exact(path, cents, marks, unit, negative):
    spelled = [f"{abs(n) / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    signs = [negative if n < 0 else "{}" for n in cents]
    cells = [sign.format(unit.format(text)) for sign, text in zip(signs, spelled, strict=True)]
    path.write_text("n;x\n" + "".join(f"1;{cell}\n" for cell in cells), "utf-8")
    assert read_table(path)["x"].tolist() == [n / 100 for n in cents]


POOLS = [
    *(["red", "Red", "RED", "blue"], ["NA", "EU", "x"], ["-", "1+", "2+"], ["-", "a", "b"]),
    *(["None", "1", "2"], ["Nil", "100", "250"], ["unknown", "3", "4.5"], ["?", "null", "q"]),
    *(["038.9", "38.9", "428.0"], ["250.1", "250.10", "V10"], ["1.1", "1.10", "1.2"]),
    *(["007", "12", "0"], ["1", "1-", "2-"], ["1,2", "3", "2,3"], ["(1)", "(2)"], ["5 kg", "7 kg"]),
    *(['"', "ok", '5"', '"a'], ["a,b", "c;d", "e\tf", "g|h"], ["two\nlines", "x"], ["it's", "'q'"]),
    *(["Total", "Max", "SD", "Mean"], ["# 1", "Note: x", "y"], ["Zoë", "Köln", "é"], [" a", "a"]),
    *(["12345678901234567890", "5"], ["1.5m", "450"], ["2010-11", "2011-12"], ["back\\", "\\n"]),
]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y"]


def random_table(rng):
    n_rows, columns = rng.choice([2, 5, 30]), {}
    may_lack = np.arange(n_rows) < n_rows - 1  # a sheet cannot hold an empty last row
    for j in range(rng.integers(1, 5)):
        pool = POOLS[rng.integers(len(POOLS))]
        cells = [
            pd.Series(rng.permutation(np.resize(pool, max(n_rows, 4)))[:n_rows], dtype="str"),
            pd.Series(rng.normal(0, 10.0 ** rng.integers(4), n_rows).round(rng.integers(5))),
            pd.Series(rng.poisson(10.0 ** rng.integers(4), n_rows)),
            pd.Series(
                np.datetime64("1930-01-01") + rng.integers(0, 34_000, n_rows), dtype="M8[ns]"
            ),
        ][rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])]
        columns[f"field{j}"] = cells.mask((rng.random(n_rows) < rng.choice([0, 0.2])) & may_lack)
    return pd.DataFrame(columns)


def save_somehow(table, folder, rng):
    endings = ["csv", "csv", "csv", "csv.gz", "zip", "xlsx", "parquet", "sav", "dta", "arff"]
    path = folder / f"table.{(ending := rng.choice(endings))}"
    if ending in ("sav", "dta"):
        getattr(pyreadstat, f"write_{ending}")(table, path)
    elif ending in ("xlsx", "parquet"):
        (table.to_excel if ending == "xlsx" else table.to_parquet)(path, index=False)
    elif ending == "arff":
        kinds = {"M": "date yyyy-MM-dd", "O": "string"}
        lines = [f"@attribute {name} {kinds.get(table[name].dtype.kind, 'real')}" for name in table]
        cells = table.map(lambda c: "?" if pd.isna(c) else repr(str(c).removesuffix(" 00:00:00")))
        path.write_text("\n".join([*lines, "@data", *map(",".join, cells.to_numpy())]), "utf-8")
    else:
        separator, decimal = [",.", ";,", "\t.", "|."][rng.integers(4)]
        table.to_csv(
            path,
            index=False,
            sep=separator,
            decimal=decimal,
            na_rep=["", "NA"][rng.integers(2)],
            date_format=DATE_FORMS[rng.integers(6)],
            quoting=int(rng.integers(2)),
            encoding=rng.choice(["utf-8", "utf-16", "cp1252"]),
        )
    return path


def differences(found, table):
    """Text that a file cannot tell from a plain number or a gap may come back as that."""
    if list(found) != list(table) or len(found) != len(table):
        return [found.shape]
    return [
        (given, read)
        for name in table
        for given, read in zip(table[name], found[name], strict=True)
        if not (pd.isna(given) and pd.isna(read)) and given != read
        if not could_be(given, read, table[name].dropna())
    ]


def could_be(given, read, column):
    if not isinstance(given, str):
        return False
    if pd.isna(read):
        return given in ("NA", "?", "null", "\\n")
    if isinstance(read, str):
        return read == given.strip() and read not in set(column)
    numbers = pd.to_numeric(column.drop_duplicates().str.replace(",", "."), errors="coerce")
    return numbers.is_unique and read == float(given.replace(",", ".")) and given[:2] != "00"


@pytest.mark.parametrize("seed", range(4))
def test_any_table_comes_back_or_warns_or_is_refused(seed, tmp_path):
    rng, n_back = np.random.default_rng(seed), 0
    for _ in range(60):
        table = random_table(rng)
        path = save_somehow(table, tmp_path, rng)
        try:
            with warnings.catch_warnings(action="error", category=UserWarning):
                found = read_table(path)
        except (ValueError, UserWarning):
            continue
        assert not differences(found, table), path.name
        n_back += 1
    assert n_back > 25
