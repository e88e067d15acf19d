"""Monthly files as people save them, and the simulation against its own stated truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gapwood.datasets.prices import Prices, commodity_prices, read_prices
from gapwood.datasets.prices_simulation import simulate_prices, true_probabilities

MONTHS = pd.period_range("2007-11", periods=48, freq="M")
CLEAN = pd.DataFrame({"rice": 300.5 + np.arange(48), "gold": 2008.01 + np.arange(48) ** 2}, MONTHS)


def saved(folder, months, table=CLEAN, **options):
    path = folder / "prices.csv"
    months = months if isinstance(months, dict) else {"Month": months}
    pd.concat([pd.DataFrame(months), table.reset_index(drop=True)], axis=1).to_csv(
        path, index=False, **options
    )
    return path


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m", "%Y/%m", "%Y.%m", "%YM%m", "%Y%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y"],
        *["%y-%b", "%Y %B", "%b. %Y", "%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"],
        *["%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00+07:00"],
    ],
)
@pytest.mark.parametrize("day", ["start", "end"])
def test_any_usual_spelling_gives_the_same_months(tmp_path, spelling, day):
    path = saved(tmp_path, MONTHS.to_timestamp(how=day).strftime(spelling))
    pd.testing.assert_frame_equal(read_prices(path, "rice").frame, CLEAN)


@pytest.mark.parametrize(
    "months",
    [
        {"Year": MONTHS.year, "Month": MONTHS.month},
        {"month": MONTHS.strftime("%B"), "year": MONTHS.year},
        {"year": [str(m.year) if m.month == 1 or m == MONTHS[0] else "" for m in MONTHS]}
        | {"month": MONTHS.strftime("%b")},
        {"when": [round(m.year + m.month / 100, 2) for m in MONTHS]},
        {"date": (MONTHS.to_timestamp() - pd.Timestamp("1899-12-30")).days},
        {"": range(48), "period": MONTHS.astype(str)},
    ],
    ids=["two numbers", "name and year", "year once", "lost zero", "serial", "row numbers"],
)
def test_months_as_spreadsheets_keep_them(tmp_path, months):
    pd.testing.assert_frame_equal(read_prices(saved(tmp_path, months), "Rice").frame, CLEAN)


def test_a_workbook_with_real_dates(tmp_path):
    CLEAN.set_axis(MONTHS.to_timestamp()).to_excel(tmp_path / "prices.xlsx", index_label="date")
    pd.testing.assert_frame_equal(read_prices(tmp_path / "prices.xlsx", "rice").frame, CLEAN)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.permutations(range(48)), st.sets(st.integers(1, 46), max_size=8))
def test_rows_may_come_in_any_order_and_absent_months_become_gaps(tmp_path, order, absent):
    rows = [row for row in order if row not in absent]
    path = saved(tmp_path, MONTHS[rows].strftime("%b %Y"), CLEAN.iloc[rows], sep=";", decimal=",")
    expected = CLEAN.drop(MONTHS[sorted(absent)]).reindex(MONTHS)
    pd.testing.assert_frame_equal(read_prices(path, "rice").frame, expected)


def with_cell(row, text):
    return [text if i == row else str(month) for i, month in enumerate(MONTHS)]


@pytest.mark.parametrize(
    ("months", "table", "message"),
    [
        (with_cell(5, "2008-13"), CLEAN, "'2008-13' in row 7"),
        ([*MONTHS[:-1].strftime("%b-%y"), "Jam-12"], CLEAN, "'Jam-12' in row 49"),
        (with_cell(5, ""), CLEAN, "row 7 has nothing"),
        (with_cell(5, "2007-11"), CLEAN, "rows 2 and 7 are both of 2007-11"),
        (with_cell(5, "1608-04"), CLEAN, "the limit is 3,000 months"),
        ([f"week {i}" for i in range(48)], CLEAN[["rice"]], "no column holds months"),
        (MONTHS, CLEAN.assign(tea=[np.inf, *range(47)]), "row 2 has 'inf' in the column 'tea'"),
        (MONTHS, CLEAN.rename(columns={"rice": "rise"}), "Did you mean 'rise'"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, months, table, message):
    with pytest.raises(ValueError, match=rf"prices\.csv: .*{message}"):
        read_prices(saved(tmp_path, months, table), "rice")


def test_text_is_left_out_with_a_note_and_so_are_columns_that_are_not_listed(tmp_path):
    path = saved(tmp_path, MONTHS, CLEAN.assign(unit="USD", tea=2.5))
    prices = read_prices(path, "rice")
    assert list(prices.frame) == ["rice", "gold", "tea"]
    assert prices.note.endswith("left out: unit")
    assert list(read_prices(path, "rice", ["GOLD"]).frame) == ["rice", "gold"]


def test_a_price_that_looks_like_a_month_stays_a_price(tmp_path):
    table = CLEAN.assign(gold=1889.5 + np.arange(48))
    table.assign(when=MONTHS).to_csv(tmp_path / "prices.csv", index=False)
    pd.testing.assert_frame_equal(read_prices(tmp_path / "prices.csv", "rice").frame, table)


@pytest.mark.parametrize(
    ("table", "choice", "message"),
    [
        (CLEAN, {"last": "2009-12"}, "a price in 26 months"),
        (CLEAN, {"first": "2030-01"}, "a price in 0 months"),
        (CLEAN.assign(rice=[1.0, np.nan, np.nan, 2.0, np.nan, np.nan] * 8), {}, "in 0 of them"),
        (CLEAN.assign(rice=5.0), {}, "never changes"),
        (CLEAN, {"columns": ["rice"]}, "2 to 100 columns"),
        (CLEAN, {"structure": [("rice", "tea")]}, "no column is named 'tea'"),
    ],
)
def test_a_series_that_cannot_be_studied_is_refused(table, choice, message):
    with pytest.raises(ValueError, match=message):
        Prices(table, "rice", "mine").chosen(**choice)


def test_the_commodities_keep_their_months_and_survive_a_file(tmp_path):
    prices = commodity_prices().chosen(first="2008-01", last="2018-12")
    prices = prices.chosen(structure=[("coffee_robustas", "coffee_arabica")])
    prices.write(tmp_path / "prices.parquet")
    again = Prices.read(tmp_path / "prices.parquet")
    assert again.frame.shape == (132, 10)
    assert again[1:] == prices[1:]
    pd.testing.assert_frame_equal(again.frame, prices.frame, check_column_type=False)


@pytest.fixture(scope="module")
def long_run():
    return simulate_prices(60_000, seed=0)


def test_the_simulation_links_just_the_pairs_of_table_1(long_run):
    # Table 1's graph joins the parents of every shared effect, so its moral graph is itself.
    logs = np.log(long_run.frame)
    precision = np.linalg.inv(logs.corr())
    partial = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    pairs = np.argwhere(np.abs(np.triu(partial, 1)) > 0.06)
    assert {frozenset(logs.columns[pair]) for pair in pairs} == set(map(frozenset, long_run.edges))
    assert len(long_run.edges) == 9


@pytest.mark.parametrize("forecast", [False, True])
def test_the_true_probabilities_are_calibrated(long_run, forecast):
    cuts = np.array([90.0, 115.0])
    shares = true_probabilities(long_run, cuts, forecast)[1:]
    labels = np.searchsorted(cuts, long_run.frame[long_run.target])[1:]
    for label in range(3):
        rows = pd.DataFrame({"said": shares[:, label], "seen": labels == label})
        means = rows.groupby((5 * rows["said"]).clip(upper=4.5).astype(int)).mean()
        np.testing.assert_allclose(means["seen"], means["said"], atol=0.03)
