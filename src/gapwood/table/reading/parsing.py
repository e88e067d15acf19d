"""Numbers, dates and times of day as people write them. pandas parses dates, once in ISO 8601."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.words import matches, strings

POINT, COMMA = ".", ","
EXACT = 2.0**53  # from here on, a float cannot hold every whole number
_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|NT|[ACRS])?[$¢£¥฿₠-₿]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|THB|PLN|SEK|NOK"
    r"|DKK|CZK|BRL|MXN|ZAR|kr\.?|zł|Kč|Rs\.?"
)
UNIT = (
    r"%|°[CF]?|[kmμ]?g|[kcmμn]?m[23]?|[md]?[lL]|lbs?|oz|ft|in|mi|mph|km/h|m/s|ms|s|sec|mins?|h|hrs?"
    r"|(?:second|minute|hour|day|week|month|year|yr)s?|mmHg|bpm|kcal|k?Wh?|[kM]?Hz|[kh]?Pa|[KMGT]B"
    rf"|(?:[mμn]?g|[mμ]?mol|I?U)/[dm]?[lL]|kg/m2|ppm|hp|cc|sq ?ft|{_CURRENCY}"
)
_DECORATED = re.compile(
    rf"(\(?) *([-+]?) *({_CURRENCY}|) *([-(]?) *"
    r"([.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][-+]?\d+)?|(?i:inf|infinity)|-)"
    rf"([-)]?) *({UNIT}|)(\)?)",
    re.ASCII,
)
_PLAIN_MARKS = str.maketrans("\u2212\u2012\u2013\u2019", "---'")
_SPANS = ("second", "minute", "hour", "hr", "day", "week", "month", "year", "yr")
_SAME_UNITS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "lbs": "lb"}
_SAME_UNITS |= {span: f"{span}s" for span in _SPANS}
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day/month/year", "month/day/year", "year-month-day"
CENTURY_PIVOT = 50
"""Unless the user says otherwise, years of two digits lie between 1950 and 2049."""

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NAME = rf"(?P<name>{_MONTHS.replace(' ', '|')})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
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
    ("month name", rf"{_NAME}(?:-| (?=\d{{4}})){_YEAR}"),
)
_FORMS = [(form, re.compile(pattern, re.ASCII)) for form, pattern in _PATTERNS]
_CLOCK, _ZONE = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?", r"(z|utc|gmt|[-+]\d\d(:?\d\d)?)"
_HOUR = np.timedelta64(1, "h")


@dataclass(frozen=True)
class Twofold:
    """Each text's value under each of two conventions: NaN or NaT where it makes no sense."""

    readings: dict[str, np.ndarray]
    digits: Any = None  # of numbers: the texts without their signs and units
    units: Any = None
    form: str = ""  # of dates: the commonest spelling, unless it depends on the order
    zoned: Any = None
    short_years: Any = None

    @property
    def valid(self) -> np.ndarray:
        return ~np.isnan(self.values(""))

    @property
    def doubtful(self) -> np.ndarray:
        first, second = self.readings.values()
        return ~np.isnan(first) & ~np.isnan(second) & (first != second)

    def needing(self, convention: str) -> np.ndarray:
        [other] = self.readings.keys() - {convention}
        return ~np.isnan(self.readings[convention]) & np.isnan(self.readings[other])

    @property
    def proven(self) -> set[str]:
        """The conventions that some text cannot be read without."""
        return {name for name in self.readings if self.needing(name).any()}

    def values(self, convention: str) -> np.ndarray:
        """The convention decides only the doubtful texts."""
        first, second = sorted(self.readings, key=lambda name: name != convention)
        return np.where(np.isnan(self.readings[first]), self.readings[second], self.readings[first])


def parse_numbers(texts: pa.Array) -> Twofold:
    """Tidied texts as numbers. A percentage is its fraction, and (12) is -12."""
    digits, signs, units = texts, np.ones(len(texts)), np.full(len(texts), "", object)
    if (odd := ~matches(texts, r"^-?[\d.,]+$")).any():
        parts = map(_undecorated, texts.filter(odd).to_pylist())
        bare, signs[odd], units[odd] = zip(*parts, strict=True)
        digits = pc.replace_with_mask(texts, pa.array(odd), strings(bare))
    readings, percent = {}, units == "%"
    for mark, other in ((POINT, COMMA), (COMMA, POINT)):
        grouped = rf"[1-9]\d{{0,2}}(([{other}]\d{{3}})+|([ ']\d{{3}})+)"
        grouped += r"|[1-9]\d?(,\d\d)+,\d{3}" * (other == COMMA)  # lakhs and crores
        plain = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity)"
        fits = matches(digits, rf"^-?({plain}|({grouped})([{mark}]\d+)?)$")
        own = pc.replace_substring_regex(pc.if_else(fits, digits, None), f"[{other} ']", "")
        # Moving the point in the text gives the float nearest to 0.123, which 12.3 / 100 is not.
        shifted = percent & ~matches(own, "(?i)[en]")
        own = pc.if_else(shifted, pc.binary_join_element_wise(own, "e-2", ""), own)
        values = np.array(pc.replace_substring(own, COMMA, POINT).cast(pa.float64()))
        readings[mark] = signs * values / np.where(percent & ~shifted, 100, 1)
    return Twofold(readings, digits, units)


@cache
def code_values(codes: tuple[str, ...]) -> np.ndarray:
    return parse_numbers(strings(codes)).values(POINT)


def _undecorated(text: str) -> tuple[str, float, str]:
    """The digits, the sign and the unit. The digits are "" if the text is no number."""
    found = _DECORATED.fullmatch(unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS))
    if not found:
        return "", 1, ""
    opening, sign, before, inner, digits, behind, after, closing = found.groups()
    if digits == "-" and re.fullmatch(_CURRENCY, before + after):  # an accountant's zero
        digits = "0"
    marks, unit = opening + sign + inner + behind + closing, before + after
    return digits, _SIGNS.get(marks, np.nan), _SAME_UNITS.get(unit, unit)


def parse_dates(texts: pa.Array, latest_year: int | None = None) -> Twofold:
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
    zoned = matches(times, f"{_ZONE}$")[clock]
    return Twofold(readings, form=form, zoned=zoned, short_years=short.astype(bool)[day])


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
            month = part.get("month") or _MONTHS.index(part["name"]) // 4 + 1
            iso = f"{year}-{month}-{day}"
            return form, is_short, iso, iso if form else f"{year}-{day}-{month}"
    return "", False, "", ""


def _since_midnight(times: pa.Array, pattern: str) -> np.ndarray:
    """In UTC, where a zone is given."""
    bare = pc.replace_substring_regex(times, r"[ap]m| |utc|gmt", "")
    bare = pc.if_else(matches(times, pattern), pc.replace_substring_regex(bare, "^24", "0"), None)
    moments = _moments([time and f"1970-01-01 {time.upper()}" for time in bare.to_pylist()])
    halves = matches(times, r"^(0?\d|1[01]):.*pm") * 1 - matches(times, "^12.*am")
    return moments - np.datetime64(0, "us") + (12 * halves + 24 * matches(times, "^24")) * _HOUR


def _moments(iso: np.ndarray | list[str]) -> np.ndarray:
    found = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True, cache=False)
    return found.tz_convert(None).to_numpy("datetime64[us]")
