import hashlib

import pandas as pd
import pytest
from publisher import archive, serving, small_source

from gapwood.datasets.catalogue import download, find_copy, read_catalogue, values_sha256
from gapwood.datasets.loaders import load_copy, load_dataset


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "site"
    folder.mkdir()
    with serving(folder) as address:
        yield folder, address


@pytest.mark.parametrize(
    ("name", "entry", "n_columns"),
    [
        ("heart", "heart", 12),
        ("heart_no_time", "heart", 11),
        ("credit", "credit", 23),
        ("polish", "polish", 64),
    ],
)
def test_a_download_becomes_a_data_set(name, entry, n_columns, site, tmp_path):
    source, table = small_source(entry, site[1])
    content = archive(source, table)
    (site[0] / source.archive).write_bytes(content)
    source = source.model_copy(update={"archive_sha256": hashlib.sha256(content).hexdigest()})
    download(source, tmp_path / "raw" / source.archive, tmp_path)

    data = load_copy(name, find_copy(source, tmp_path / "raw"), source)
    assert data.X.shape == (30, n_columns)
    assert data.y.tolist() == [0, 0, 1] * 10
    assert ("time" in data.X) == (name == "heart")
    assert "ID" not in data.X


@pytest.mark.parametrize(
    ("fault", "cause"), [("absent", "404"), ("repacked", "SHA256"), ("edited", "fail the checksum")]
)
def test_a_failed_download_says_what_to_put_where_and_leaves_nothing(fault, cause, site, tmp_path):
    source, table = small_source("heart", site[1])
    if fault == "repacked":
        source = source.model_copy(update={"archive_sha256": "0" * 64})
    if fault != "absent":
        (site[0] / source.archive).write_bytes(archive(source, table + (fault == "edited")))
    target = tmp_path / "raw" / source.archive
    with pytest.raises(OSError, match=cause) as error:
        download(source, target, tmp_path)
    assert source.url in str(error.value)
    assert f"save it as {tmp_path / source.archive}" in str(error.value)
    assert not list(target.parent.iterdir())


@pytest.mark.parametrize("name", ["5year.arff", "Polish_Bankruptcy_5year.CSV.gz"])
def test_a_copy_is_found_among_its_neighbours(name, tmp_path):
    for file in (name, "1year.arff", "polish_bankruptcy_1year.arff.gz"):
        (tmp_path / file).touch()
    assert find_copy(small_source("polish")[0], tmp_path).name == name


def test_nothing_is_substituted_for_an_absent_or_other_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"save it as .*heart\+failure"):
        load_dataset("heart", tmp_path)
    small_source("heart", n_rows=299)[1].to_csv(tmp_path / "heart_failure_clinical_records.csv")
    with pytest.raises(ValueError, match="fail the checksum"):
        load_dataset("heart", tmp_path)
    with pytest.raises(ValueError, match="needs data_dir"):
        load_dataset("heart")


@pytest.mark.parametrize(
    ("name", "shape", "events", "gaps"),
    [
        ("credit_data", (4454, 13), 1254, 455),
        ("credit_complete", (4039, 13), 1026, 0),
        ("pbc", (312, 14), 125, 0),
        ("pbc_no_time", (312, 13), 125, 0),
    ],
)
def test_bundled_data_have_their_documented_sizes(name, shape, events, gaps):
    data = load_dataset(name)
    assert (data.X.shape, data.y.sum(), data.X.isna().sum().sum()) == (shape, events, gaps)
    assert ("stand-in" in data.label) == (name != "credit_data")


def test_a_wide_table_is_read_in_any_column_order_and_counted(tmp_path):
    real = read_catalogue()["riboflavin"]
    table = pd.DataFrame({"y": [-6.5, -7.25], "a_at": [1.0, 2.0], "B_at": [3.0, 4.0]})
    changes = {"rows": 2, "further_columns": 2, "ignored": ["split"]}
    changes["values_sha256"] = values_sha256(table)
    source = real.model_copy(update={"contents": real.contents.model_copy(update=changes)})
    with pytest.raises(FileNotFoundError, match=r"R package hdi.*riboflavin\.csv"):
        find_copy(source, tmp_path)

    path = tmp_path / "Riboflavin.csv"
    table.assign(split="train").iloc[:, ::-1].to_csv(path, sep=";")
    data = load_copy("riboflavin", find_copy(source, tmp_path), source)
    assert data.y.tolist() == [-7.25, -6.5]
    assert data.X.to_dict("list") == {"a_at": [2, 1], "B_at": [4, 3]}
    table.drop(columns="a_at").to_csv(path)
    with pytest.raises(ValueError, match="1 columns besides y, not 2"):
        load_copy("riboflavin", path, source)
