"""A new file, read as the training file was."""

import json

import pandas as pd
import pytest

from gapwood.table.reading import Reading, delimited, read_chunks, record

TRAINING = """id;Loan size;rate;day;region;job
1;1.200,50 €;5%;31/01/2024;NA;Sales
2;-999;7,5%;01/02/2024;EU;None
"""
HEADER = "Loan size;rate;day;region;job\n"
EXPECTED = [1234, 0.125, pd.Timestamp("2024-04-03"), "NA", "Sales"]


@pytest.fixture
def reading(read):
    whole = read(TRAINING, missing=[-999]).reading
    return whole.for_columns(whole.names[1:])


@pytest.fixture
def new(saved, reading):
    def read_new(content, rules=reading, **options):
        parts = read_chunks(saved(content, "new.csv"), rules, **options)
        return pd.concat(part.frame for part in parts)

    return read_new


def test_a_reading_survives_json(read):
    reading = read(TRAINING, "JOB").reading
    assert Reading.from_dict(json.loads(json.dumps(reading.to_dict()))) == reading
    assert reading.find(" loan_size") == "Loan size"


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "1.234 €;12,5%;03/04/2024;NA;Sales",
        HEADER + "1.234;0,125;03/04/2024;NA;SALES ",
        "JOB , Region,day,RATE,loan_size\nsales,NA,2024-04-03,12.5%,1234\n",
        'Loan size,rate,day,region,job\n"1,234.00",0.125,3 Apr 2024,NA,Sales\n',
        "New clients\n\n" + HEADER.replace(";", "\t") + "1234\t12.5%\t45385\tNA\tSales\n",
        HEADER + "1,234;12.5%;04/03/2024;NA;Sales\n1;1%;04/30/2024;EU;Sales\n",
    ],
)
def test_cells_mean_the_same_however_the_new_file_was_saved(content, new):
    assert new(content).iloc[0].tolist() == EXPECTED


def test_gaps_and_labels_follow_training_and_other_columns_stay_as_typed(new):
    frame = new("code;" + HEADER + "007;-999,0;?;;N/A;none\n1,50;3;1%;;Mars;NA\n").fillna(
        {"job": "gap"}
    )
    assert frame.isna().iloc[0].tolist() == [True, True, True, True, False, False]
    assert frame[["region", "job", "code"]].iloc[1].tolist() == ["Mars", "gap", "1,50"]
    assert frame[["job", "code"]].iloc[0].tolist() == ["None", "007"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "1;1%;;EU;a\nlots;1%;;EU;a\n", "'Loan size' held numbers.*'lots' in row 3"),
        (HEADER + "$5;1%;;EU;a\n", "was in '€' in training, but has '\\$5' in row 2"),
        (HEADER + "5;12;;EU;a\n", "was in '%' in training, but has '12' in row 2"),
        (HEADER + "5;1%;soon;EU;a\n", "held dates in training, but has 'soon'"),
        (HEADER.replace(";", ",") + "5,1%,03/04/2024,EU,a\n", "order of day and month"),
        (HEADER.replace("job", "jobs") + "5;1%;;EU;a\n", "lacks 'job'.*Did you mean 'jobs'"),
    ],
)
def test_what_cannot_mean_the_same_is_refused(content, cause, new):
    with pytest.raises(ValueError, match=rf"new\.csv: .*{cause}"):
        new(content)


def test_percentages_match_fractions_but_not_larger_numbers(read, new):
    assert new("a,b\n1,12%\n", read("a,b\n1,0.25\n").reading)["b"].tolist() == [0.12]
    with pytest.raises(ValueError, match="had no unit in training, but has '12%'"):
        new("a,b\n1,12%\n", read("a,b\n1,25\n").reading)


def test_an_optional_column_may_be_absent(new):
    frame = new("Loan size;rate;day;region\n5;1%;;EU\n", optional=["job"])
    assert list(frame) == ["Loan size", "rate", "day", "region"]


@pytest.mark.parametrize("chunk_rows", [7, 1500, 2999, 3000, 10**6])
def test_the_chunk_size_changes_nothing(chunk_rows, read, saved, monkeypatch):
    """Only the last row shows what the comma and the dates mean."""
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 4000)
    monkeypatch.setattr(record, "BLOCK_CELLS", 1)
    reading = read("x,day\n1.5,2024-01-01\n").reading
    path = saved(
        "x;day\n" + "1,234;01/02/2024\n" * 2999 + "0,5;13/02/2024\n\nSource: us\n", "n.csv"
    )
    parts = list(read_chunks(path, reading, chunk_rows=chunk_rows))
    frame = pd.concat(part.frame for part in parts)
    assert frame["x"].tolist() == [1.234] * 2999 + [0.5]
    assert (frame["day"].dt.month == 2).all()
    assert frame.index.tolist() == list(range(3000))
    assert [row for part in parts for row in part.rows] == list(range(2, 3002))
    assert {len(part.frame) for part in parts[:-1]} <= {chunk_rows}
    assert "row 3003, a note" in str(parts[-1].reading.decisions)


def test_rows_come_before_the_rest_of_the_file_is_parsed(read, saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 4000)
    monkeypatch.setattr(record, "BLOCK_CELLS", 1)
    path = saved("a,b\n" + "1,2\n" * 9000 + "1,2,3\n" * 2, "new.csv")
    parts = read_chunks(path, read("a,b\n1,2\n").reading, chunk_rows=100)
    assert len(next(parts).frame) == 100
    with pytest.raises(ValueError, match="row 9002 has 3 cells"):
        list(parts)
