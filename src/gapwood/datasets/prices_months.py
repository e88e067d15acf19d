"""Which month each row of a file stands for, however months are spelt there."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.reading import Table
from gapwood.table.reading.dates import (
    CENTURY_PIVOT,
    DAY_FIRST,
    MONTH_FIRST,
    from_numbers,
    parse_dates,
)

_NAMES = "january february march april may june july august september october november december"
_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_NAMES.split(), 1)
    for length in range(3, len(name) + 1)
}
_YEAR = r"(?P<year>1[6-9]\d\d|2\d{3})"
_NAME, _BETWEEN = r"(?P<month>[a-z]{3,9})", r"[-/.,:_' ]"
_FORMS = (
    # A whole date is cut short here, because turning its time into UTC could change its month.
    rf"{_YEAR}(?:{_BETWEEN}?m|{_BETWEEN})(?P<month>\d\d?)(?:[-/.]\d\d?(?:[t ].*)?)?",
    rf"{_YEAR}(?P<month>\d\d)(?:[0-3]\d)?",
    rf"(?P<month>\d\d?){_BETWEEN}{_YEAR}",
    rf"{_NAME}{_BETWEEN}*(?P<year>\d{{4}}|\d\d)",
    rf"(?P<year>\d{{4}}|\d\d){_BETWEEN}*{_NAME}\.?",
)
_HEADINGS = ("month", "date", "period", "time")


def find_months(
    table: Table, column: str | None, day_first: bool | None
) -> tuple[pd.PeriodIndex, list[str]]:
    """Each row's month, and the columns that say so: `column`, or else the likeliest."""
    assert table.typed is not None
    texts = {
        name: cells.fillna("").astype(str).str.strip().str.lower()
        for name, cells in table.typed.items()
    }
    names = [table.reading.find(column)] if column else list(texts)
    headed = {name.strip().lower(): name for name in texts}
    candidates: dict[tuple[str, ...], pd.Series] = {(name,): texts[name] for name in names}
    year, month = headed.get("year"), names[0] if column else headed.get("month")
    if year and month:
        # A year is often typed once, beside its first month.
        years = texts[year].where(texts[year] != "").ffill().fillna("")
        candidates[year, month] = years + "-" + texts[month]
    readings = {
        key: _read(cells, day_first, bool(column) or key[0].strip().lower() in _HEADINGS)
        for key, cells in candidates.items()
    }

    def merit(key: tuple[str, ...]) -> tuple[bool, bool, float]:
        # A gold price of 1889.5 reads as a month too, so bare numbers are the last resort.
        is_number = table.frame[key[0]].dtype.kind in "iuf"
        suits = len(key) > 1 or key[0].strip().lower() in _HEADINGS or not is_number
        share = readings[key].notna().mean()
        return share > 0.5, suits, share

    best = max(readings, key=merit)
    months = readings[best]
    if not column and months.notna().mean() <= 0.5:
        raise ValueError(
            "no column holds months, such as 2008-01, Jan 2008 or 01/2008. "
            "Name that column with the setting month."
        )
    _check(months, table, best)
    return months, [*best, *([year] if year and year not in best else [])]


def _read(texts: pd.Series, day_first: bool | None, may_be_serial: bool) -> pd.PeriodIndex:
    # As a number, October's 2008.10 has lost its zero.
    if texts.str.fullmatch(r"\d{4}[.,]0\d").any():
        texts = texts.str.replace(r"^(\d{4}[.,]1)$", r"\g<1>0", regex=True)
    months = np.array([_month_of(text) for text in texts], "datetime64[M]")
    if may_be_serial:
        serial = from_numbers(pd.to_numeric(texts, errors="coerce").to_numpy(float))
        months = np.where(np.isnat(months), serial.astype(months.dtype), months)
    dates = parse_dates(pa.array(texts.tolist(), pa.string())).readings
    orders = {None: (DAY_FIRST, MONTH_FIRST), True: (DAY_FIRST,), False: (MONTH_FIRST,)}[day_first]
    options = [
        np.where(np.isnat(months), dates[order].astype(months.dtype), months) for order in orders
    ]
    # Read the wrong way round, 01/02/2008 and 01/03/2008 fall in one month, or in none.
    chosen = max(options, key=lambda option: len(np.unique(option[~np.isnat(option)])))
    return pd.DatetimeIndex(chosen.astype("datetime64[s]")).to_period("M")


def _month_of(text: str) -> str:
    for form in _FORMS:
        if found := re.fullmatch(form, text):
            year, name = int(found["year"]), found["month"]
            month = int(name) if name.isdigit() else _NUMBERS.get(name, 0)
            if len(found["year"]) == 2:
                year += 2000 if year < CENTURY_PIVOT else 1900
            if 1 <= month <= 12:
                return f"{year:04}-{month:02}"
    return "NaT"


def _check(months: pd.PeriodIndex, table: Table, names: tuple[str, ...]) -> None:
    assert table.typed is not None
    if months.hasnans:
        at = months.isna().argmax()
        cell = " ".join(table.typed[list(names)].iloc[at].fillna("")).strip()
        raise ValueError(
            f"row {table.rows[at]} has {repr(cell) if cell else 'nothing'} in the column "
            f"{names[-1]!r}, which is no month. Write it like 2008-01, or remove the row."
        )
    if months.has_duplicates:
        month = months[months.duplicated()][0]
        first, second = table.rows[months == month][:2]
        raise ValueError(
            f"rows {first} and {second} are both of {month}. The study takes one row a month."
        )
