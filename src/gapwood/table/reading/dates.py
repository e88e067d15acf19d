"""Dates and times of day as people write them. Each is respelled in ISO 8601 for pandas to parse."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.numbers import Twofold
from gapwood.table.reading.words import matches

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day/month/year", "month/day/year", "year-month-day"
CENTURY_PIVOT = 50
"""Unless the user says otherwise, years of two digits lie between 1950 and 2049."""

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NAME = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
# Without a form, "day" is the first number and "month" the second, whichever they turn out to be.
_PATTERNS = (
    ("", rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"),
    ("", r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})"),
    ("", r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)"),
    (YEAR_FIRST, r"(?P<year>[12]\d{3}|9999|0001)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    (YEAR_FIRST, r"(?P<year>(?:1[6-9]|2[01])\d\d)[-/m](?P<month>\d\d)"),
    ("month name", rf"{_WEEKDAY}{_DAY}[- /]?{_NAME}[- /,]*{_YEAR}"),
    ("month name", rf"{_WEEKDAY}{_NAME}[- ]{_DAY}[-, ]+{_YEAR}"),
    ("month name", rf"{_NAME}[- ](?P<year>\d{{4}})"),
)
_FORMS = [(form, re.compile(pattern, re.ASCII)) for form, pattern in _PATTERNS]
_CLOCK, _ZONE = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?", r"(z|utc|gmt|[-+]\d\d(:?\d\d)?)"
_HOUR = np.timedelta64(1, "h")


@dataclass(frozen=True)
class Dates(Twofold):
    """`form` is the commonest spelling, or "" for one that depends on the order."""

    form: str
    zoned: np.ndarray
    short_years: np.ndarray


def parse_dates(texts: pa.Array, latest_year: int | None = None) -> Dates:
    """Days and times of day repeat far more than their pairs do, so they are read apart."""
    marked = pc.replace_substring_regex(pc.ascii_lower(texts), r"[t :]\d\d?:\d\d.*", "\x1f\\0")
    halves = pc.split_pattern(pc.binary_join_element_wise(marked, " 0:00", "\x1f"), "\x1f")
    days, clocks = (pc.list_element(halves, half).dictionary_encode() for half in (0, 1))
    day, clock = days.indices.to_numpy(), clocks.indices.to_numpy()
    latest_year = latest_year or 1999 + CENTURY_PIVOT
    spelled = [_in_iso(text.rstrip(", "), latest_year) for text in days.dictionary.to_pylist()]
    forms, short, *orders = np.array(spelled, object).reshape(-1, 4).T
    times = pc.utf8_slice_codeunits(clocks.dictionary, 1)
    since_midnight = _since_midnight(times, f"^{_CLOCK} ?{_ZONE}?$")[clock]
    day_first, month_first = (_moments(iso)[day] + since_midnight for iso in orders)
    form = max(tally := Counter(forms[orders[0] != ""]), key=tally.__getitem__, default="")
    readings = {DAY_FIRST: day_first, MONTH_FIRST: month_first}
    return Dates(readings, form, matches(times, f"{_ZONE}$")[clock], short.astype(bool)[day])


def parse_times(texts: pa.Array) -> Twofold:
    """Times of day as hours since midnight, which no convention changes."""
    hours = _since_midnight(pc.ascii_lower(texts), f"^{_CLOCK}$") / _HOUR
    return Twofold({DAY_FIRST: hours, MONTH_FIRST: hours})


def from_numbers(values: np.ndarray) -> np.ndarray:
    """The dates that numbers stand for in a column of dates: 20240131, or a spreadsheet's 45322."""
    dates = np.full(len(values), np.datetime64("NaT", "us"))
    serial = (values >= 10_000) & (values < 60_000)
    seconds = np.rint(values[serial] * 86_400).astype("timedelta64[s]")
    dates[serial] = np.datetime64("1899-12-30") + seconds
    compact = (values >= 1800_00_00) & (values < 2200_00_00) & (values == np.rint(values))
    dates[compact] = _moments(values[compact].astype(np.int64).astype(str))
    return dates


def _in_iso(text: str, latest_year: int) -> tuple[str, bool, str, str]:
    """The form, whether the year has two digits, and the date with its day first and second."""
    for form, pattern in _FORMS:
        if found := pattern.fullmatch(text):
            part = found.groupdict()
            year, day, is_short = part["year"], part.get("day", 1), len(part["year"]) == 2
            year = str(latest_year - (latest_year - int(year)) % 100) if is_short else year
            month = part.get("month") or _MONTHS.index(part["name"][:3]) // 4 + 1
            iso = f"{year}-{month}-{day}"
            return form, is_short, iso, iso if form else f"{year}-{day}-{month}"
    return "", False, "", ""


def _since_midnight(times: pa.Array, pattern: str) -> np.ndarray:
    """In UTC, where a zone is given."""
    bare = pc.replace_substring_regex(times, r"[ap]m| |utc|gmt", "")
    bare = pc.if_else(matches(times, pattern), pc.replace_substring_regex(bare, "^24", "0"), None)
    moments = _moments(
        pc.binary_join_element_wise("1970-01-01", pc.ascii_upper(bare), " ").tolist()
    )
    halves = matches(times, r"^(0?\d|1[01]):.*pm") * 1 - matches(times, "^12.*am")
    return moments - np.datetime64(0, "us") + (12 * halves + 24 * matches(times, "^24")) * _HOUR


def _moments(iso: np.ndarray | list[str]) -> np.ndarray:
    found = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True, cache=False)
    return found.tz_convert(None).to_numpy("datetime64[us]")
