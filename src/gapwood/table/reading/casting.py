"""Numbers and ISO dates as programs write them, which need no parsing."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading import words
from gapwood.table.reading.parsing import COMMA, POINT
from gapwood.table.reading.words import strings

PROBE = 300  # cells, which stand for a column
ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
_PLAIN_GAPS = ("NA", "?", "NaN", "nan", "N/A", "null", "NULL")


def plain_values(cells: pa.Array, dates_only: bool) -> tuple[pa.Array | None, str, dict[str, int]]:
    """The values, decimal mark and gaps of text that a program wrote. Any doubt gives no values."""
    sample = cells.take(np.arange(0, len(cells), len(cells) // PROBE + 1)).to_pylist()
    probe = "".join(f"{text}\n" for text in sample if text and text not in _PLAIN_GAPS)
    is_date, gaps = re.fullmatch(rf"(?:{ISO}Z?\n)+", probe), {}
    if not is_date and (dates_only or not re.fullmatch(r"[-+\d.,eE\n]+", probe)):
        return None, "", {}
    data, ends = words.utf8_bytes(cells)
    if (firsts := data.take(ends[:-1], mode="clip")).max() > ord("9"):
        is_gap = pc.is_in(cells, strings(_PLAIN_GAPS))
        gaps = {t["values"]: t["counts"] for t in cells.filter(is_gap).value_counts().tolist()}
        cells = pc.if_else(is_gap, None, cells)
    mark = "" if is_date else next((m for m in (POINT, COMMA) if ord(m) in data), "")
    zeros = np.flatnonzero(firsts == ord("0"))
    zeros = zeros[data.take(ends[zeros] + 1, mode="clip") >= ord("0")]
    is_padded = not is_date and ((ends[zeros + 1] - ends[zeros] > 1).any() or ord("+") in firsts)
    is_proven = re.search(r"(?m)(^-?0?|\d{4})[.,]|\.\d{0,2}$|[.,]\d{4}|,\d?0$|,0\d$", probe)
    is_uneven = len(set(map(len, re.findall(r"\.\d+", probe)))) > 1
    may_be_codes = is_uneven and re.search(r"\.\d+0\n", probe)
    if is_padded or (mark and (may_be_codes or not is_proven)):
        return None, "", {}
    number = pa.float64() if mark or data.max() > ord("9") else pa.int64()
    wanted = pa.timestamp("us", "UTC" if "Z" in probe else None) if is_date else number
    cells = pc.replace_substring(cells, COMMA, POINT) if mark == COMMA else cells
    try:
        return cells.cast(wanted), mark, gaps
    except pa.ArrowInvalid:
        return None, "", {}
