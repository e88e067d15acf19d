"""Names and labels: tidying them, telling when two are the same, and which mean a gap."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.wording import listed
from gapwood.table.writing import FORMULA, as_text

STANDARD_GAPS = (
    r"na|n/a|n\.a\.?|<na>|-?nan|null|\(null\)|\\n|\?|\.|\(blank\)"
    r"|#(n/a|na|n/a n/a|nv|n/d|name\?|(div/0|value|ref|num|null|spill|calc|wert)!)"
)
DASHES = "-{1,3}|[\u2013\u2014\u2212]"
WORDS_FOR_GAPS = (  # among labels, each of these is an answer in its own right
    r"none|unknown|unk|missing|nat|nd|n\.d\.|n/d|k\.a\.|tbd|\.\.\.?|\?\?|\*|no data|undefined"
    r"|not (available|applicable|recorded)|0000-00-00( 00:00:00)?"
)
ANSWERS = r"(?i)^(\pL{4,}|yes|no|non|oui|ja|s[ií]|да|нет|ok|[ynjmfwtu])\.?$"


def strings(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(texts, pa.string())


def as_strings(cells: pa.Array, is_guarded: bool = True) -> pa.Array:
    """As text, without the apostrophe that keeps a spreadsheet from running it as a formula."""
    if cells.type != pa.string():
        return strings(as_text(cells.to_pandas(integer_object_nulls=True)).to_numpy(na_value=None))
    is_guarded = is_guarded and ord("'") in utf8_bytes(cells)[0]
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1") if is_guarded else cells


def utf8_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The texts' bytes without a copy, and the n + 1 boundaries between the texts."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data or b"", np.uint8)[: ends[-1]], ends


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(texts, pattern).fill_null(False), bool)


def among(texts: pa.Array, others: Sequence[str]) -> np.ndarray:
    return np.array(pc.is_in(texts, strings(others))) if others else np.zeros(len(texts), bool)


def are_gaps(texts: pa.Array, words: str = WORDS_FOR_GAPS) -> np.ndarray:
    return matches(texts, f"(?i)^(|{STANDARD_GAPS}|{DASHES}|{words})$")


def tidied(texts: pa.Array) -> pa.Array:
    """Without stray spaces and invisible marks, and with accents composed."""
    data = utf8_bytes(texts)[0]
    if is_odd := data.max(initial=0) > 126 or data.min(initial=32) < 32:
        texts = strings([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
        texts = pc.replace_substring_regex(texts, "[\\x00\x1a\u200b\ufeff\u200e\u200f]", "")
        texts = pc.replace_substring_regex(texts, "[\xa0\u2007\u2009\u202f\u3000]", " ")
    return pc.utf8_trim_whitespace(texts) if is_odd or ord(" ") in data else texts


def as_names(cells: Iterable[str]) -> list[str]:
    """Cells as column names, each on one line."""
    return [" ".join(name.split()) for name in as_strings(tidied(strings(cells))).to_pylist()]


def flat_name(name: object) -> str:
    """The name of a DataFrame's column, which may be a number or have several levels."""
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def keys(texts: Iterable[str]) -> list[str]:
    """Equal for texts that differ only in letter case, spacing or a final full stop."""
    folded = (" ".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in texts)
    return [key[:-1] if key[-1:] == "." and key[1:-1].isalpha() else key for key in folded]


def is_mere_spelling(key: str, spellings: Collection[str], are_answers: bool) -> bool:
    """Whether labels of one key are one label. Case tells codes apart, such as AAA and Aaa."""
    is_word = any(len(set(run)) > 2 for run in re.findall(r"\b[^\W\d_]+\b", key))
    is_symbol = len(key) < 5 and any(re.search("[a-z][A-Z]", text) for text in spellings)  # mIU
    is_code = is_symbol or re.fullmatch(r"((.)\2)+", key)  # the genotype AaBbCc
    is_spacing = len({"".join(text.split()) for text in spellings}) == 1
    return is_spacing or ((is_word or are_answers) and not is_code)


def places(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands: spelled the same, or else the only one that nearly is."""
    found: list[int | None] = [None] * len(wanted)
    joints = re.compile(r"(?<!\d)[ _.]+|[ _.]+(?!\d)")  # R changes these, but x1.1 is not x11
    for loosen in (list, as_names, keys, lambda own: [joints.sub("", key) for key in keys(own)]):
        taken, free = set(found), dict[str, list[int]]()
        for place, key in enumerate(loosen(names) if None in taken else ()):
            free.setdefault(key, []).extend({place} - taken)
        for i, key in enumerate(loosen(wanted)):
            if found[i] is None and len(free.get(key, ())) == 1:
                found[i] = free.pop(key)[0]
    return found


def find_name(name: str, names: Sequence[str]) -> str:
    [place] = places([str(name)], names)
    if place is None:
        raise ValueError(f"no column is named {str(name)!r}. {suggestion(str(name), names)}")
    return names[place]


def suggestion(name: str, names: Sequence[str], others: str = "The columns are") -> str:
    by_key, [key] = dict(zip(keys(names), names, strict=True)), keys([name])
    if near := difflib.get_close_matches(key, by_key, 1) or [k for k in by_key if key and key in k]:
        return f"Did you mean {by_key[near[0]]!r}?"
    return f"{others} {listed(map(repr, names), 12)}." if names else ""
