"""What reading a file gives: the table, each column's rule, and the decisions in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gapwood.table.reading.words import find_name

Kind = Literal["number", "date", "label", "empty"]


class Routine(str):
    """A note on something that needs no attention."""


@dataclass(frozen=True)
class Decision:
    """A sentence for the report. It may quote cells. `column` is None for the whole file."""

    text: str
    column: str | None = None
    routine: bool = False  # it needs no attention

    @classmethod
    def of(cls, note: str, column: str | None = None) -> "Decision":
        return cls(str(note), column, isinstance(note, Routine))

    def __str__(self) -> str:
        return self.text if self.column is None else f"{self.column}: {self.text}"


@dataclass(frozen=True)
class ColumnRule:
    """What a column's cells mean. A mark or a format is "" if no cell showed one."""

    name: str
    kind: Kind
    decimal: str = ""
    thousands: str = ""
    units: str = ""
    within_one: bool = False  # its numbers could be percentages, stored as fractions
    date_format: str = ""  # "year-month-day", "day/month/year", "month/day/year" or "month name"
    zoned: bool = False  # its dates had time zones, and are in UTC
    missing: tuple[str, ...] = ()  # the declared codes, and the spellings of a gap that were met
    labels: tuple[str, ...] = ()
    is_code: bool = False  # digits that are no amounts, such as 00123
    is_text: bool = False  # named in the option text, so taken as typed
    is_row_number: bool = False  # the unnamed first column that R and pandas write


@dataclass(frozen=True)
class Reading:
    """How a file was read, in values that JSON can hold."""

    columns: tuple[ColumnRule, ...]
    target: str | None = None
    separator: str = ""
    decisions: tuple[Decision, ...] = ()

    @property
    def names(self) -> list[str]:
        return [rule.name for rule in self.columns]

    def find(self, name: str) -> str:
        """The file's spelling of a column that the user named."""
        return find_name(name, self.names)

    def for_columns(self, names: Iterable[str]) -> "Reading":
        """Only what is needed to read these columns of another file."""
        rules = {rule.name: rule for rule in self.columns}
        kept = tuple(rules[name if name in rules else self.find(name)] for name in names)
        return replace(self, columns=kept, target=None, decisions=())

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Reading":
        columns = tuple(
            ColumnRule(**rule | {key: tuple(rule.get(key, ())) for key in ("missing", "labels")})
            for rule in saved["columns"]
        )
        decisions = tuple(Decision(**decision) for decision in saved["decisions"])
        return cls(columns, saved["target"], saved["separator"], decisions)


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` has each row's number in the file, as a spreadsheet would show it."""

    frame: pd.DataFrame
    reading: Reading
    rows: np.ndarray
    typed: pd.DataFrame | None = None
