"""Dates as people write them, with or without a time and a time zone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.twofold import Twofold
from gapwood.table.reading.words import matches, strings

DAY_FIRST, MONTH_FIRST = "day/month/year", "month/day/year"
CENTURY_PIVOT = 50
"""Years of two digits lie between 1950 and 2049."""

_MONTHS = strings(
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
)
_NAME = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|(?P<east>[-+]\d\d):?(?P<east_minutes>\d\d)?)?)?"
)
_YEAR_FIRST = "year-month-day"
# In the last two, "day" is the first number and "month" the second, whichever they turn out to be.
_FORMS = (
    (_YEAR_FIRST, r"(?P<year>[12]\d{3}|9999|0001)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    (_YEAR_FIRST, r"(?P<year>(?:1[6-9]|2[01])\d\d)[-/m](?P<month>\d\d)"),
    ("month name", rf"{_WEEKDAY}{_DAY}[- /]?{_NAME}[- /,]*{_YEAR}"),
    ("month name", rf"{_WEEKDAY}{_NAME}[- ]{_DAY}[-, ]+{_YEAR}"),
    ("month name", rf"{_NAME}[- ](?P<year>\d{{4}})"),
    ("", rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"),
    ("", r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})"),
    ("", r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)"),
)
_NO_DATE = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Dates(Twofold):
    """`form` is the commonest spelling, or "" for one that depends on the order."""

    form: str
    zoned: np.ndarray
    short_years: np.ndarray


def parse_dates(texts: pa.Array) -> Dates:
    readings = {order: np.full(len(texts), _NO_DATE) for order in (DAY_FIRST, MONTH_FIRST)}
    zoned, short_years = np.zeros((2, len(texts)), bool)
    lower, counts = pc.ascii_lower(texts), {"": 0}
    left = np.flatnonzero(matches(lower, r"\d[-/., a-z]+\d|^[a-z.]+[- ]\d{4}$"))
    for form, pattern in _FORMS:
        if not len(left):
            break
        found = pc.extract_regex(lower.take(left), f"^{pattern}{_TIME}$")
        fits = np.array(found.is_valid())
        at, left, found = left[fits], left[~fits], found.drop_null()
        if not len(at):
            continue
        part = {field.name: found.field(field.name) for field in found.type}
        year, day = _whole(part["year"]), _whole(part["day"]) if "day" in part else 1
        if "name" in part:
            month = pc.index_in(pc.utf8_slice_codeunits(part["name"], 0, 3), _MONTHS).to_numpy() + 1
        else:
            month = _whole(part["month"])
        short_years[at] = short = pc.binary_length(part["year"]).to_numpy() == 2
        year = year + short * np.where(year < CENTURY_PIVOT, 2000, 1900)
        time = _time_of_day(part)
        readings[DAY_FIRST][at] = _days(year, month, day) + time
        readings[MONTH_FIRST][at] = _days(year, *((month, day) if form else (day, month))) + time
        zoned[at] = pc.binary_length(part["zone"]).to_numpy() > 0
        counts[form] = counts.get(form, 0) + len(at)
    return Dates(readings, max(counts, key=counts.__getitem__), zoned, short_years)


def are_seasons(texts: pa.Array) -> bool:
    """Whether texts such as 2010-11 name two years running, and not months."""
    if not matches(texts, r"^\d{4}[-/]\d\d$").all():
        return False
    first, second = (_whole(pc.utf8_slice_codeunits(texts, *span)) for span in ((2, 4), (5, 7)))
    return bool(((first + 1) % 100 == second).all())


def from_numbers(values: np.ndarray) -> np.ndarray:
    """The dates that numbers stand for in a column of dates: 20240131, or a spreadsheet's 45322."""
    dates = np.full(len(values), _NO_DATE)
    serial = (values >= 10_000) & (values < 60_000)
    seconds = np.rint(values[serial] * 86_400).astype("timedelta64[s]")
    dates[serial] = np.datetime64("1899-12-30") + seconds
    compact = (values >= 1800_00_00) & (values < 2200_00_00) & (values == np.rint(values))
    digits = values[compact].astype(np.int64)
    dates[compact] = _days(digits // 10_000, digits // 100 % 100, digits % 100)
    return dates


def _whole(digits: pa.Array) -> np.ndarray:
    return _amounts(digits).astype(np.int64)


def _amounts(digits: pa.Array) -> np.ndarray:
    return pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()).to_numpy()


def _days(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    first = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = first.astype("datetime64[D]") + np.asarray(day - 1, "timedelta64[D]")
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == first)
    return np.where(exists, days, _NO_DATE)


def _time_of_day(part: dict[str, pa.Array]) -> np.ndarray:
    """In UTC, where a zone is given."""
    hour, minute, second = _whole(part["hour"]), _whole(part["minute"]), _amounts(part["second"])
    exists = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(part["half"], "m"), hour % 12 + 12 * matches(part["half"], "p"), hour)
    east = 60 * _whole(part["east"])
    east += np.where(matches(part["east"], "-"), -1, 1) * _whole(part["east_minutes"])
    micros = (hour * 60 + minute - east) * 60_000_000 + np.rint(second * 1e6).astype(np.int64)
    return np.where(exists, micros.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))
