"""Cells and shares as a reader would write them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_LONGEST = 60
_DIGITS = 6


def value_text(value: Any, digits: int = 4) -> str:
    """A label as it is, a whole number in full, and a fraction to about `digits` digits."""
    if isinstance(value, str):
        return value if len(value) <= _LONGEST else value[: _LONGEST - 1] + "…"
    if pd.isna(value):
        return "missing"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        return str(value)
    number = float(value) + 0.0  # never "-0"
    if math.isinf(number):
        return "infinity" if number > 0 else "minus infinity"
    if abs(number) < 1e15 and (number.is_integer() or abs(number) >= 10 ** (digits - 1)):
        return f"{number:,.0f}" if abs(number) >= 10_000 else f"{number:.0f}"  # 2024 may be a year
    return f"{number:.{digits}g}"


def quoted(name: Any) -> str:
    """A column or a label, which in a sentence could pass for an ordinary word."""
    return f"“{name}”"


def percent(share: float) -> str:
    """A share in whole percent, with a decimal near either end, and never a false 0% or 100%."""
    if pd.isna(share):
        return ""
    if share in (0, 1):
        return f"{share + 0.0:.0%}"
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    decimals = 2 if abs(share) < 0.001 else int(abs(share) < 0.0995 or 0.985 <= share < 1)
    return f"{share:.{decimals}%}"


def listed(words: Iterable[str], most: int = 5, joiner: str = "and") -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    words = list(words)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    """A score for a table, and nothing for a gap."""
    if pd.isna(value):
        return ""
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else value_text(value, 3)


def p_value(p: float) -> str:
    if pd.isna(p):
        return ""
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def contents(cells: pd.Series) -> str:
    """A column in a few words, in which a misread value or a code such as -999 shows up."""
    if not len(present := cells.dropna()):
        return "empty"
    if cells.dtype.kind in "iufM":
        kind = "dates" if cells.dtype.kind == "M" else "numbers"
        return f"{kind} from {value_text(present.min())} to {value_text(present.max())}"
    counts = present.value_counts()
    labels = [quoted(value_text(label)) for label in counts.index[counts > 0]]
    if len(labels) > max(len(present) / 2, 5):  # these may name people, and a report is passed on
        return counted(len(labels), "different label")
    return f"labels: {listed(labels)}"


def rounded(values: Any) -> Any:
    """To six significant digits, where an exact power of ten can scale them."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        places = _DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        power = 10.0 ** np.abs(places)
        up, down = np.rint(values * power) / power, np.rint(values / power) * power
    return np.where(np.abs(places) <= 22, np.where(places >= 0, up, down), values)[()]
