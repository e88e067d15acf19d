"""Which texts mean that a value is missing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.numbers import POINT, code_values, parse_numbers
from gapwood.table.reading.words import among, keys, matches, strings, tidied

COMMON = ("NA", "?", "NaN", "nan", "N/A", "null", "NULL", ".", "#N/A")

_ANYWHERE = (
    *(
        "",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "<na>",
        "nan",
        "-nan",
        "null",
        "(null)",
        r"\n",
        "?",
        ".",
        "-",
    ),
    *("--", "---", "\u2013", "\u2014", "\u2212", "#n/a", "#na", "#n/a n/a", "#div/0!", "#value!"),
    *(
        "#ref!",
        "#name?",
        "#num!",
        "#null!",
        "#spill!",
        "#calc!",
        "#nv",
        "#wert!",
        "#n/d",
        "(blank)",
    ),
)
# Among labels, each of these is an answer in its own right.
_AMONG_AMOUNTS = (
    *("none", "nil", "unknown", "unk", "missing", "nat", "nd", "n.d.", "n/d", "k.a.", "tbd", ".."),
    *("...", "??", "*", "not available", "not applicable", "not recorded", "no data", "undefined"),
    *("0000-00-00", "0000-00-00 00:00:00"),
)
_WORDS = ("Na", "Nan")  # sodium, and a name
# Beside these, NA is North America or Namibia. None of them is also a state of the USA.
_PLACES = (
    *("EU", "AF", "OC", "SA", "EMEA", "APAC", "APJ", "LATAM"),
    *("US", "GB", "UK", "FR", "ZA", "BW", "AO", "ZM", "CN", "JP", "BR", "AU"),
)


def among_amounts(texts: pa.Array) -> np.ndarray:
    """The gaps, if the other texts are numbers or dates."""
    return among(pc.utf8_lower(texts), _ANYWHERE + _AMONG_AMOUNTS)


def among_labels(texts: pa.Array) -> np.ndarray:
    return among(pc.utf8_lower(texts), _ANYWHERE) & ~among(texts, _WORDS)


def declared(texts: pa.Array, codes: tuple[str, ...]) -> np.ndarray:
    if not codes:
        return np.zeros(len(texts), bool)
    found = among(keys(texts), keys(tidied(strings(codes))).to_pylist())
    values = code_values(codes)
    if np.isnan(values).all():
        return found
    return found | np.isin(parse_numbers(texts).values(POINT), values)


def real_labels(texts: pa.Array, gaps: np.ndarray, na_marks_gaps: bool) -> np.ndarray:
    """The usual spellings of a gap that the other labels show to be labels too.

    NA stands among codes of countries or regions, unless it marks gaps elsewhere in the file.
    A minus stands beside a plus.
    """
    others, real = texts.filter(~gaps), np.zeros(len(texts), bool)
    if not gaps.any():
        return real
    if not na_marks_gaps and among(others, _PLACES).any():
        real |= among(texts, ["NA"])
    if matches(others, r"^\++$").any():
        real |= matches(texts, r"^(-+|\x{2212}|\x{2013})$")
    return real
