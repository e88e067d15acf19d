"""What reading a file gives: the table, each column's rule, and the decisions in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gapwood.table.reading.words import find_name

Kind = Literal["number", "date", "time", "label", "empty"]


@dataclass(frozen=True)
class Decision:
    """One thing that the reader did, as a sentence. It may quote cells.

    Attributes
    ----------
    text : str
        The sentence.
    column : str or None
        The column that it is about, or None for the whole file.
    routine : bool
        False if a row was left out, or if a cell's meaning was changed or is in doubt.
    """

    text: str
    column: str | None = None
    routine: bool = False

    def __str__(self) -> str:
        return self.text if self.column is None else f"{self.column}: {self.text}"


@dataclass(frozen=True)
class ColumnRule:
    """What a column's cells mean. A mark or a format is "" if no cell showed one.

    The values of a "time" column are hours since midnight.
    """

    name: str
    kind: Kind
    decimal: str = ""
    thousands: str = ""
    units: str = ""
    within_one: bool = False  # its numbers could be percentages, stored as fractions
    date_format: str = ""  # such as "day/month/year", then " until 2009" if latest_year was given
    zoned: bool = False  # its dates had time zones, and are in UTC
    missing: tuple[str, ...] = ()  # the declared codes, and the spellings of a gap that were met
    labels: tuple[str, ...] = ()
    is_code: bool = False  # digits that are no numbers, such as 00123
    is_text: bool = False  # named in the option text, so taken as typed
    is_row_number: bool = False  # the unnamed first column that R and pandas write


@dataclass(frozen=True)
class Reading:
    """How a file was read, in values that JSON can hold.

    Attributes
    ----------
    columns : tuple of ColumnRule
        What each column's cells mean.
    target : str or None
        The file's spelling of the target.
    separator : str
        What stood between the cells.
    decisions : tuple of Decision
        What was done, in plain words.
    """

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
    """A table, and how it was read.

    Attributes
    ----------
    frame : DataFrame
        The values.
    reading : Reading
        Each column's rule, and the decisions.
    rows : ndarray of int
        Each row's number in the file, as a spreadsheet would show it.
    typed : DataFrame or None
        Each cell's own text, if `as_typed` asked for it.
    """

    frame: pd.DataFrame
    reading: Reading
    rows: np.ndarray
    typed: pd.DataFrame | None = None
