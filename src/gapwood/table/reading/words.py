"""Names and labels: tidying them, and telling when two are the same."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.wording import listed
from gapwood.table.writing import FORMULA, as_text

_INVISIBLE = r"[\x00\x1a\x{200b}\x{feff}\x{200e}\x{200f}]"
_WIDE_SPACE = r"[\x{a0}\x{2007}\x{2009}\x{202f}\x{3000}]"


def strings(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(texts, pa.string())


def as_strings(cells: pa.Array) -> pa.Array:
    """A column as text, also if its file held it as numbers or dates."""
    if pa.types.is_string(cells.type):
        return cells
    return strings(as_text(cells.to_pandas(integer_object_nulls=True)).to_numpy(na_value=None))


def utf8_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' bytes without a copy, and the n + 1 boundaries between the texts."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.empty(0, np.uint8), np.zeros(len(texts) + 1, np.int32)
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data, np.uint8)[ends[0] : ends[-1]], ends - ends[0]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(texts, pattern)
    return np.array(found.fill_null(False) if found.null_count else found, bool)


def among(texts: pa.Array, others: Iterable[str]) -> np.ndarray:
    return np.array(pc.is_in(texts, strings(others)), bool)


def normalised(texts: pa.Array, form: str) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(texts))
    if not foreign.true_count:
        return texts
    changed = map(partial(unicodedata.normalize, form), texts.filter(foreign).to_pylist())  # type: ignore[arg-type]
    return pc.replace_with_mask(texts, foreign, strings(changed))


def tidied(texts: pa.Array) -> pa.Array:
    """Without stray spaces and invisible marks, and with accents composed."""
    data = utf8_bytes(texts)[0]
    if len(data) and (data.min() < ord(" ") or data.max() > ord("~")):
        texts = pc.replace_substring_regex(normalised(texts, "NFC"), _INVISIBLE, "")
        texts = pc.replace_substring_regex(texts, _WIDE_SPACE, " ")
    elif ord(" ") not in data:
        return texts
    return pc.utf8_trim_whitespace(texts)


def unguarded(texts: pa.Array) -> pa.Array:
    """Without the apostrophe that keeps a spreadsheet from running a text as a formula."""
    if ord("'") not in utf8_bytes(texts)[0]:
        return texts
    return pc.replace_substring_regex(texts, f"^'({FORMULA})", r"\1")


def keys(texts: Iterable[str]) -> list[str]:
    """Equal for tidied texts that differ only in letter case, spacing or a final full stop."""
    plain = (unicodedata.normalize("NFKC", text) for text in texts)
    spaced = (" ".join(text.upper().lower().split()) for text in plain)
    return [key[:-1] if re.fullmatch(r"[^\W\d_]{2,}\.", key) else key for key in spaced]


def as_names(cells: Sequence[str]) -> list[str]:
    """Cells as column names, each on one line."""
    return [" ".join(name.split()) for name in tidied(unguarded(tidied(strings(cells)))).tolist()]


def name_keys(names: Sequence[str]) -> list[str]:
    return keys(as_names(names))


def places(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands: spelled the same, or else the only one that nearly is."""
    exact = {name: place for place, name in enumerate(names)}
    found = [exact.get(name) for name in wanted]
    if None not in found:
        return found
    for loosen in (as_names, name_keys, _squeezed):
        taken = set(found)
        free: dict[str, list[int]] = {}
        for place, key in enumerate(loosen(names)):
            if place not in taken:
                free.setdefault(key, []).append(place)
        for i, key in enumerate(loosen(wanted)):
            if found[i] is None and len(free.get(key, ())) == 1:
                found[i] = free.pop(key)[0]
    return found


def _squeezed(names: Sequence[str]) -> list[str]:
    """Without what joins words, as R and databases change that, but x1.1 is not x11."""
    return [re.sub(r"(?<!\d)[ _.]+|[ _.]+(?!\d)", "", key) for key in name_keys(names)]


def find_name(name: str, names: Sequence[str]) -> str:
    [place] = places([str(name)], names)
    if place is None:
        raise ValueError(f"no column is named {str(name)!r}. {suggestion(str(name), names)}")
    return names[place]


def suggestion(name: str, names: Sequence[str]) -> str:
    by_key = dict(zip(name_keys(names), names, strict=True))
    [key] = name_keys([name])
    near = difflib.get_close_matches(key, by_key, 1) or [k for k in by_key if key and key in k]
    if near:
        return f"Did you mean {by_key[near[0]]!r}?"
    return f"The columns are {listed(map(repr, names), 12)}."
