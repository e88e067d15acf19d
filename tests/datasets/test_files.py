import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from publisher import archive, arff, small_source, zipped

from gapwood.datasets.catalogue import read_copy, values_sha256

SOURCE, TABLE = small_source("polish")
CSV = TABLE.to_csv(index=False)


def read(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_copy(path, SOURCE.contents)


@pytest.mark.parametrize("name", ["heart", "credit", "polish"])
def test_the_publishers_layouts_are_read(name, tmp_path):
    source, table = small_source(name)
    path = tmp_path / source.archive
    path.write_bytes(archive(source, table))
    pd.testing.assert_frame_equal(read_copy(path, source.contents), table)


COPIES = {
    "plain.csv": CSV,
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.ARFF.gz": gzip.compress(arff(TABLE).encode()),
    "nested.zip": zipped({"data/5YEAR.arff": arff(TABLE)}),
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "european.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs.txt": TABLE.to_csv(index=False, sep="\t", na_rep="NA"),
    "titled.csv": "Polish firms\n\n" + CSV.replace("\n", "\n\n", 3) + ",,,\n",
    "wide.csv": CSV.encode("utf-16"),
    "typed.parquet": TABLE.to_parquet(),
    "shouted.csv": CSV.upper(),
    "indexed.csv": TABLE.to_csv(),
    "reordered.csv": TABLE.iloc[::-1, ::-1].to_csv(index=False),
}


@pytest.mark.parametrize("name", COPIES)
def test_every_saved_form_gives_the_same_table(name, tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, name, COPIES[name]), TABLE)


OTHERS = {
    "short.csv": (TABLE[:-1].to_csv(index=False), "has 29 rows, not 30"),
    "narrow.csv": (TABLE.drop(columns="Attr7").to_csv(), "lacks the columns 'Attr7'"),
    "rounded.csv": (TABLE.round(2).to_csv(index=False), "fail the checksum"),
    "filled.csv": (TABLE.fillna(0).to_csv(index=False), "0 empty cell.*not 8"),
    "typed.csv": (
        CSV.replace("\n2.0,", "\ntwo,"),
        "'Attr1' holds numbers, but also 'two' in row 3",
    ),
    "headless.csv": (TABLE.to_csv(index=False, header=False), "row 1 holds values"),
    "empty.csv": ("", "it is empty"),
    "page.zip": ("<html>Not found</html>", "not a zip file"),
    "page.xls": ("<html>Not found</html>", "cannot be read as a spreadsheet"),
    "other.zip": (zipped({"1year.arff": arff(TABLE)}), "holds no file '5year.arff'"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-40], "ended before"),
}


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_file_is_refused_with_the_cause(name, tmp_path):
    content, cause = OTHERS[name]
    with pytest.raises(ValueError, match=f"{name} is not UCI Polish bankruptcy.*{cause}"):
        read(tmp_path, name, content)


def test_labels_count_in_the_checksum_and_come_back_as_text(tmp_path):
    coded = pd.DataFrame({"BAD": [0.0, 1.0, 1.0], "JOB": [1, 0, None]})
    changes = {"columns": list(coded), "labels": {"JOB": ["Mgr", "Sales"]}, "rows": 3, "gaps": 1}
    contents = SOURCE.contents.model_copy(update=changes | {"values_sha256": values_sha256(coded)})
    path = tmp_path / "loans.csv"
    path.write_text("BAD,JOB\n1,\n1,MGR\n0,Sales\n")
    assert read_copy(path, contents)["JOB"].fillna("gap").tolist() == ["Sales", "Mgr", "gap"]
    for jobs, cause in [(("Sales", "Mgr"), "checksum"), (("Mgr", "Cook"), "row 4 has 'Cook'")]:
        path.write_text("BAD,JOB\n1,\n1,{}\n0,{}\n".format(*jobs))
        with pytest.raises(ValueError, match=cause):
            read_copy(path, contents)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.permutations(range(30)), st.integers(0, 29), st.integers(6, 64))
def test_the_checksum_ignores_row_order_and_no_cell(order, row, column):
    assert values_sha256(TABLE.iloc[order]) == SOURCE.contents.values_sha256
    edited = TABLE.copy()
    edited.iloc[row, column] += 1e-9
    assert values_sha256(edited) != SOURCE.contents.values_sha256
