"""A column's cells while they are read, and the notes and refusals that point at one of them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading import words
from gapwood.table.reading.parsing import DAY_FIRST, MONTH_FIRST
from gapwood.table.reading.record import ColumnRule, Decision, Options, Reading
from gapwood.table.reading.words import as_strings, matches
from gapwood.table.wording import value_text

MANY_TEXTS = 50_000
ORDERS = {DAY_FIRST, MONTH_FIRST}
AS_TEXT, AS_GAP = "name the column in the option text", "declare it with the option missing"


@dataclass
class Context:
    """What the rest of the file shows.

    `survey` gives, by column, the conventions that some cell cannot be read without. `gaps` are
    the spellings of a gap among the file's numbers and dates. With `training`, rules are followed.
    """

    options: Options
    separator: str
    is_declared: bool
    survey: Callable[[], dict[str, set[str]]]
    training: Reading | None = None
    censored: bool = False
    gaps: Collection[str] = ()
    seen: dict[str, set[str]] = field(default_factory=dict)

    def proven_anywhere(self) -> set[str]:
        return set().union(*self.survey().values())

    def is_saved_alike(self) -> bool:
        """Whether nothing shows that this file was saved in another way than the training file."""
        if self.training is None or self.training.separator != self.separator:
            return False
        rules = [rule for rule in self.training.columns if convention_of(rule)]
        return all(self.survey().get(rule.name, set()) <= {convention_of(rule)} for rule in rules)


def convention_of(rule: ColumnRule) -> str:
    return rule.decimal or next((order for order in ORDERS if order in rule.date_format), "")


class Cells:
    """After `factorize`, each of the distinct `texts` is looked at once.

    `codes` has each row's place among those, and `present` marks the texts that are no gaps.
    """

    def __init__(self, rule: ColumnRule, raw: pa.Array, rows: np.ndarray, context: Context) -> None:
        self.rule, self.given, self.raw, self.rows, self.context = rule, rule, raw, rows, context
        self.is_new, self.options = context.training is not None, context.options
        self.is_text = context.is_declared and raw.type == pa.string() and not self.is_new
        self.values: Any = None
        self.gaps, self.notes = Counter[str](), list[Decision]()

    def amend(self, **changes: Any) -> None:
        self.rule = replace(self.rule, **changes)

    def first(self, chosen: np.ndarray) -> str:
        row = self.rows[pc.index(self.codes, at := int(chosen.argmax())).as_py()]
        return f"{value_text(self.texts[at].as_py())!r} in row {row}"

    def tell(self, chosen: np.ndarray, note: str, routine: bool = False, as_: Any = None) -> bool:
        """If any text is chosen, a note in which {} is the first, and what it was read as."""
        if chosen.any():
            value = "" if as_ is None else f" is {value_text(pd.Series(as_)[chosen.argmax()], 15)}"
            self.note(note.replace("{}", self.first(chosen) + value), routine)
        return bool(chosen.any())

    def note(self, text: str, routine: bool = False) -> None:
        self.notes.append(Decision(text, self.rule.name, bool(routine)))

    def refuse(self, chosen: np.ndarray, fault: str) -> None:
        if chosen.any():
            raise ValueError(f"column {self.rule.name!r} " + fault.format(self.first(chosen)))

    def places(self) -> np.ndarray:
        return self.codes.fill_null(len(self.texts)).to_numpy()

    def counts(self) -> np.ndarray:
        return np.bincount(self.places(), minlength=len(self.texts) + 1)[:-1]

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.array([None], values.dtype))[self.places()]

    def has(self, pattern: str) -> np.ndarray:
        return matches(self.texts, pattern) & self.present

    def are_all(self, pattern: str) -> bool:
        return bool((self.has(pattern) == self.present).all())

    def mark_gaps(self, absent: np.ndarray) -> None:
        self.present = ~absent
        counts = self.counts()[absent].tolist() if absent.any() else []
        for text, count in zip(self.texts.filter(absent).to_pylist(), counts, strict=True):
            self.gaps += {text: count} if text else {}

    def factorize(self) -> None:
        cells = as_strings(self.raw, is_guarded=not self.context.is_declared)
        probe = cells.take(np.arange(0, len(cells), len(cells) // 5000 + 1))
        if len(cells) > MANY_TEXTS and not cells.null_count and len(probe.unique()) == len(probe):
            texts, self.codes = cells, pa.array(np.arange(len(cells)))  # too few repeat to gain by
        else:
            texts, self.codes = (distinct := cells.dictionary_encode()).dictionary, distinct.indices
        self.texts, codes = words.tidied(texts), [c.strip().lower() for c in self.rule.missing]
        data, ends = words.utf8_bytes(texts)  # many texts that all end in a digit hold no word
        self.are_keys = len(texts) > MANY_TEXTS and (data[ends[1:] - 1] - ord("0") < 10).all()
        self.as_typed = cells if self.texts.equals(texts) else None
        self.declared = words.among(pc.utf8_lower(self.texts) if codes else texts, codes)
