"""Random tables, saved in random ways, come back as they were."""

import numpy as np
import pandas as pd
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
