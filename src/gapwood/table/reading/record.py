"""The reader's records: what the user says, a file's bare cells, and what reading gives."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from encodings import search_function
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.reading.words import find_name, strings

BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Limits:
    """How large a table may be.

    Parameters
    ----------
    rows, columns, cells : int, default=5_000_000, 50_000, 200_000_000
        The most of each.
    owner : str, default="the reader"
        Whose limit it is, for the refusal.
    n_bytes : int, default=2_000_000_000
        The most text, once unpacked.

    Examples
    --------
    >>> Limits(rows=10, owner="a study").check(11, 2)
    Traceback (most recent call last):
    ValueError: it has more than 10 rows, which is the limit of a study.
    """

    rows: float = 5_000_000
    columns: float = 50_000
    cells: float = 200_000_000
    owner: str = "the reader"
    n_bytes: float = 2_000_000_000

    def check(self, n_rows: int = 0, n_columns: int = 0, n_bytes: int = 0) -> None:
        """Refuses a table of this size if it is past a limit.

        Parameters
        ----------
        n_rows, n_columns : int
            Its shape, as far as it is known.
        n_bytes : int
            Its text, once unpacked.
        """
        sizes = {"columns": n_columns, "rows": n_rows, "cells": n_rows * n_columns}
        for noun, size in (sizes | {"bytes": n_bytes}).items():
            if size > (limit := getattr(self, noun, self.n_bytes)):
                fault = f"it has more than {limit:,} {noun}"
                raise ValueError(f"{fault}, which is the limit of {self.owner}.")


@dataclass(frozen=True)
class Options:
    """See `read_table`."""

    missing: Any = ()
    text: Any = ()
    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    latest_year: int | None = None
    multiline: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _strings(self.text))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = "," if self.separator is None else self.separator
        for name, is_valid, wanted in (
            ("decimal", self.decimal in (None, ".", ","), "'.' or ','"),
            ("day_first", self.day_first in (None, True, False), "true or false"),
            ("separator", re.fullmatch(r"[\t !#-~\x01\x1f]", mark), "one character or 'tab'"),
            ("header_row", (self.header_row or 0) >= 0, "a row from 1, or 0 for none"),
            ("latest_year", 1100 <= (self.latest_year or 2000) <= 9999, "a year of four digits"),
            ("encoding", search_function((self.encoding or "utf-8").lower()), "a known one"),
        ):
            if not is_valid:
                given = getattr(self, name)
                raise ValueError(f"The option {name} must be {wanted}, not {given!r}.")

    def codes(self, names: list[str]) -> tuple[dict[str, tuple[str, ...]], set[str]]:
        """Each column's declared spellings of a gap, and the columns whose codes are all known.

        In a list, age=98,99 gives one column's, and age= says that it has none. * is every column.
        """
        given = self.missing
        pairs = given.items() if isinstance(given, Mapping) else map(_by_column, _strings(given))
        own: dict[str, tuple[str, ...]] = {}
        for name, codes in pairs:
            name = name if name == "*" else find_name(name, names)
            own[name] = own.get(name, ()) + _strings(codes)
        shared = own.pop("*", None)
        known = set(names if shared == () else own)
        return {name: (shared or ()) + own.get(name, ()) for name in names}, known


def _strings(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return () if values is None else tuple(map(str, values if several else [values]))


def _by_column(code: str) -> tuple[str, list[str]]:
    name, equals, own = code.partition("=")
    return (name, re.findall("[^,]+", own)) if equals and name.strip("<> ") else ("*", [code])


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
    kind: Literal["number", "date", "time", "label", "empty"]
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


Wanted = Mapping[str, ColumnRule | None]
"""Names that help to find the sheet and the header, with their rules if training gave them."""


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
        rules = (ColumnRule(**rule) for rule in saved["columns"])
        columns = tuple(replace(r, missing=tuple(r.missing), labels=tuple(r.labels)) for r in rules)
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


@dataclass(frozen=True)
class Block:
    """Some rows. An empty cell is null. `lengths` is how many cells each row had in the file."""

    cells: pa.Table
    rows: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[pa.Array], first_row: int) -> "Block":
        cells = pa.table(list(columns), [str(j) for j in range(len(columns))])
        return cls(cells, first_row + np.arange(len(cells)), np.full(len(cells), len(columns)))

    @classmethod
    def of_records(cls, records: Iterator[Sequence[str]], width: int) -> Iterator["Block"]:
        first_row = 1
        while part := list(islice(records, BLOCK_CELLS // width + 1)):
            columns = [strings([c or None for c in cells]) for cells in zip(*part, strict=True)]
            yield cls.of(columns, first_row)
            first_row += len(part)

    @classmethod
    def joined(cls, blocks: Iterable["Block"]) -> "Block":
        cells, rows, lengths = zip(*((b.cells, b.rows, b.lengths) for b in blocks), strict=True)
        whole = pa.concat_tables(cells, promote_options="default")
        return cls(whole, np.concatenate(rows), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: slice | np.ndarray) -> "Block":
        cells = self.cells[kept] if isinstance(kept, slice) else self.cells.take(kept)
        return Block(cells, self.rows[kept], self.lengths[kept])

    def column(self, place: int) -> pa.Array:
        is_there = place < self.cells.num_columns
        return self.cells[place].combine_chunks() if is_there else pa.nulls(len(self), pa.string())

    def texts(self) -> np.ndarray:
        return np.array([[cell or "" for cell in c.to_pylist()] for c in self.cells], object).T


@dataclass(frozen=True)
class Grid:
    """A format that declares its columns' types has `names`, and the places of its `categories`."""

    blocks: Iterator[Block]
    names: Sequence[str] = ()
    categories: Collection[int] = ()
    separator: str = ","
    least_rows: int = 0  # as far as is known without reading them
    notes: Sequence[Decision] = ()
