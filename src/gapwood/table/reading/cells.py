"""A column's cells as their distinct texts, and which of those mean that a value is missing."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.numbers import POINT, parse_numbers
from gapwood.table.reading.words import among, as_strings, keys, strings, tidied, unguarded
from gapwood.table.wording import value_text

STANDARD_GAPS = frozenset(
    r"na|n/a|n.a.|n.a|<na>|nan|-nan|null|(null)|\n|?|.|#n/a|#na|#n/a n/a|#div/0!|#value!|#ref!"
    r"|#name?|#num!|#null!|#spill!|#calc!|#nv|#wert!|#n/d|(blank)".split("|")
)
"""What programs write for a gap. Among numbers or dates, these can mean nothing else."""

DASHES = ("-", "--", "---", "\u2013", "\u2014", "\u2212")
# Among labels, each of these is an answer in its own right.
_WORDS_FOR_GAPS = frozenset(
    r"none|unknown|unk|missing|nat|nd|n.d.|n/d|k.a.|tbd|..|...|??|*|not available|not applicable"
    r"|not recorded|no data|undefined|0000-00-00|0000-00-00 00:00:00".split("|")
)


@dataclass(frozen=True)
class Cells:
    """`codes` has each row's place among the `texts`, or null for a gap."""

    texts: pa.Array
    codes: pa.Array
    rows: np.ndarray
    is_as_typed: bool

    @classmethod
    def of(cls, column: pa.Array, rows: np.ndarray, is_declared: bool) -> "Cells":
        distinct = as_strings(column).dictionary_encode()
        texts = tidied(distinct.dictionary if is_declared else unguarded(distinct.dictionary))
        return cls(texts, distinct.indices, rows, texts.equals(distinct.dictionary))

    @cached_property
    def places(self) -> np.ndarray:
        """The codes, with a place after the last text for a gap."""
        return self.codes.fill_null(len(self.texts)).to_numpy()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.places, minlength=len(self.texts) + 1)[:-1]

    def without(self, gaps: np.ndarray) -> "Cells":
        if not gaps.any():
            return self
        places = pa.array(np.cumsum(~gaps, dtype=np.int32) - 1, mask=gaps)
        return replace(self, texts=self.texts.filter(~gaps), codes=places.take(self.codes))

    def tally(self, chosen: np.ndarray) -> dict[str, int]:
        """How often each of the chosen texts occurs, the empty one aside."""
        found: dict[str, int] = {}
        for at in np.flatnonzero(chosen):
            if text := self.texts[at].as_py():
                found[text] = found.get(text, 0) + int(self.counts[at])
        return found

    def first(self, chosen: np.ndarray) -> str:
        """The first of the chosen texts and where it stands, for a message."""
        at = int(chosen.argmax())
        row = self.rows[pc.index(self.codes, at).as_py()]
        return f"{value_text(self.texts[at].as_py())!r} in row {row}"

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From one float or date for each text to one for each row."""
        return np.append(values, np.array([None], values.dtype))[self.places]


def are_gaps(texts: pa.Array, among_labels: bool = False) -> np.ndarray:
    lower, usual = pc.ascii_lower(texts), STANDARD_GAPS.union(DASHES, [""])
    found = among(lower, usual if among_labels else usual | _WORDS_FOR_GAPS)
    return found & ~among(texts, ["Na", "Nan"]) if among_labels and found.any() else found


def are_declared(texts: pa.Array, codes: tuple[str, ...]) -> np.ndarray:
    """In any letter case, and by value, so that -999 also matches -999.0."""
    if not codes:
        return np.zeros(len(texts), bool)
    found = among(pc.utf8_lower(texts), keys(codes) + [code.strip().lower() for code in codes])
    if np.isnan(code_values(codes)).all():
        return found
    return found | np.isin(parse_numbers(texts).values(POINT), code_values(codes))


@lru_cache(maxsize=64)
def code_values(codes: tuple[str, ...]) -> np.ndarray:
    return parse_numbers(strings(codes)).values(POINT) if codes else np.empty(0)
