"""Numbers as people write them: with marks between the digits, signs around them, and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.words import matches, normalised, strings

POINT, COMMA = ".", ","
EXACT = 2.0**53
"""From here on, a float cannot hold every whole number."""

_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|NT|[ACRS])?\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|THB|PLN|SEK|NOK|DKK"
    r"|CZK|BRL|MXN|ZAR|kr\.?|zł|Kč|Rs\.?"
)
_MEASURE = (
    r"%|°[CF]?|[kmμ]?g|[kcmμn]?m[23]?|[md]?[lL]|lbs?|oz|ft|in|mi|mph|km/h|m/s|ms|s|sec|mins?|h|hrs?"
    r"|(?:second|minute|hour|day|week|month|year|yr)s?|mmHg|bpm|kcal|k?Wh?|[kM]?Hz|[kh]?Pa|[KMGT]B"
    r"|(?:[mμn]?g|[mμ]?mol|I?U)/[dm]?[lL]|kg/m2|ppm|hp|cc|sq ?ft"
)
_DECORATED = (
    rf"^(?P<open>\(?) ?(?P<sign>[-+]?) ?(?P<before>(?:{_CURRENCY})?) ?(?P<inner>[-(]?) ?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
    rf"(?P<behind>[-)]?) ?(?P<after>(?:{_CURRENCY}|{_MEASURE})?)(?P<close>\)?)$"
)
_SAME_UNITS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "lbs": "lb"}
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}


def _grammar(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|[1-9]\d{{0,2}}(?:[ ']\d{{3}})+"
    if thousands == COMMA:
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    plain = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return rf"^-?(?:{plain}|(?:{grouped})(?:[{decimal}]\d+)?|(?i:inf|infinity))$"


@dataclass(frozen=True)
class Twofold:
    """Each text's value under each of two conventions: NaN or NaT where it makes no sense."""

    readings: dict[str, np.ndarray]

    @cached_property
    def valid(self) -> np.ndarray:
        first, second = self.readings.values()
        return ~(np.isnan(first) & np.isnan(second))

    @cached_property
    def doubtful(self) -> np.ndarray:
        first, second = self.readings.values()
        return ~np.isnan(first) & ~np.isnan(second) & (first != second)

    def needing(self, convention: str) -> np.ndarray:
        [other] = self.readings.keys() - {convention}
        return self.valid & np.isnan(self.readings[other])

    @cached_property
    def proven(self) -> frozenset[str]:
        """The conventions that some text cannot be read without."""
        return frozenset(name for name in self.readings if self.needing(name).any())

    def values(self, convention: str) -> np.ndarray:
        """The convention decides only the doubtful texts."""
        first, second = sorted(self.readings, key=lambda name: name != convention)
        return np.where(np.isnan(self.readings[first]), self.readings[second], self.readings[first])


@dataclass(frozen=True)
class Numbers(Twofold):
    """`digits` are the texts without their signs and `units`."""

    digits: pa.Array
    units: np.ndarray

    def thousands(self, decimal: str) -> str:
        """The mark between thousands, if any number has one."""
        marks = (" ", "'", *({POINT: COMMA, COMMA: POINT}.get(decimal, "")))
        readable = self.digits.filter(~np.isnan(self.readings[decimal or POINT]))
        return next((m for m in marks if pc.any(pc.match_substring(readable, m)).as_py()), "")


def parse_numbers(texts: pa.Array) -> Numbers:
    """Tidied texts as numbers. A percentage is its fraction, and (12) is -12."""
    digits, signs, units = texts, np.ones(len(texts)), np.full(len(texts), "", object)
    decorated = ~matches(texts, r"^-?[\d.,]+$")
    if decorated.any():  # most other texts are words, which this cheap look rules out
        decorated &= matches(texts, r"^(\W|[A-Z]{0,3}|kr|zł|Kč|Rs)\W*(\d|[^ -~])|\$|^\W*(?i:inf)")
    if decorated.any():
        bare, signs[decorated], units[decorated] = _undecorated(texts.filter(decorated))
        digits = pc.replace_with_mask(texts, pa.array(decorated), bare)
    percent = units == "%" if decorated.any() else decorated
    readings = {}
    for decimal, thousands in ((POINT, COMMA), (COMMA, POINT)):
        fits = matches(digits, _grammar(decimal, thousands))
        plain = digits.filter(fits)
        for mark in (thousands, *(" '" if decorated.any() else "")):
            plain = pc.replace_substring(plain, mark, "")
        plain = pc.replace_substring(plain, COMMA, POINT) if decimal == COMMA else plain
        readings[decimal] = values = np.full(len(texts), np.nan)
        values[fits] = _floats(plain, percent[fits])
        values *= signs
    return Numbers(readings, digits, units)


def _floats(plain: pa.Array, percent: np.ndarray) -> np.ndarray:
    if not percent.any():
        return plain.cast(pa.float64()).to_numpy()
    # Moving the point in the text gives the float nearest to 0.123, which 12.3 / 100 is not.
    shifted = percent & matches(plain, r"^[-\d.]+$")
    plain = pc.if_else(shifted, pc.binary_join_element_wise(plain, "e-2", ""), plain)
    return plain.cast(pa.float64()).to_numpy() / np.where(percent & ~shifted, 100, 1)


def _undecorated(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The digits, signs and units. The digits are "" where a text is no number."""
    texts = normalised(texts, "NFKC")
    for pattern, plain in (
        (r"[\x{2212}\x{2012}\x{2013}]", "-"),
        (r"\x{2019}", "'"),
        (rf"^({_CURRENCY}) *-$|^- *({_CURRENCY})$", r"\1\2 0"),  # an accountant's zero
        (" +", " "),
    ):
        texts = pc.replace_substring_regex(texts, pattern, plain)
    found = pc.extract_regex(texts, _DECORATED)
    part = {field.name: found.field(field.name).fill_null("") for field in found.type}

    def joined(*names: str) -> pa.DictionaryArray:
        return pc.binary_join_element_wise(*map(part.get, names), "").dictionary_encode()

    marks, units = joined("open", "sign", "inner", "behind", "close"), joined("before", "after")
    signs = np.array([_SIGNS.get(mark, np.nan) for mark in marks.dictionary.to_pylist()])
    names = np.array([_unit(unit) for unit in units.dictionary.to_pylist()], object)
    return part["digits"], signs[marks.indices.to_numpy()], names[units.indices.to_numpy()]


def _unit(text: str) -> str:
    plural = text in ("second", "minute", "hour", "day", "week", "month", "year", "yr", "hr")
    return text + "s" if plural else _SAME_UNITS.get(text, text)


def is_unit(texts: Sequence[str]) -> np.ndarray:
    """Which texts are a known unit, or anything in brackets."""
    pattern = rf"^(\(.*\)|\[.*\]|{_CURRENCY}|{_MEASURE}|(?i:units?|count|percent))$"
    return matches(normalised(strings(texts), "NFKC"), pattern)
