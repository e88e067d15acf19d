"""What the user can say about a file, and how large a file may be."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gapwood.table.reading.words import find_name

MAX_BYTES, MAX_ROW_BYTES, MAX_SHEET_CELLS = 2_000_000_000, 20_000_000, 30_000_000
EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Limits:
    """How large a table may be. `owner` says in the refusal whose limit it is."""

    rows: float = 5_000_000
    columns: float = 50_000
    cells: float = 200_000_000
    owner: str = "the reader"
    n_bytes: float = MAX_BYTES

    def check(self, n_rows: int, n_columns: int) -> None:
        refuse_past(self.columns, n_columns, "columns", self.owner)
        refuse_past(self.rows, n_rows, "rows", self.owner)
        refuse_past(self.cells, n_rows * n_columns, "cells", self.owner)


def refuse_past(limit: float, found: int, things: str, owner: str = "the reader") -> None:
    if found > limit:
        raise ValueError(f"it has more than {limit:,} {things}, which is the limit of {owner}.")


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
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The option decimal must be '.' or ',', not {self.decimal!r}.")
        if self.day_first not in (None, True, False):
            raise ValueError(f"The option day_first must be true or false, not {self.day_first!r}.")
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (
            len(self.separator) != 1 or not self.separator.isascii() or self.separator in '"\r\n'
        ):
            raise ValueError(
                f"The option separator must be one character or 'tab', not {self.separator!r}."
            )
        if self.header_row is not None and self.header_row < 0:
            raise ValueError("The option header_row counts from 1; 0 means that there is none.")
        if self.latest_year is not None and not 1100 <= self.latest_year <= 9999:
            raise ValueError(f"The option latest_year needs four digits, not {self.latest_year}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"No encoding is named {self.encoding!r}.") from None

    def codes(self, names: list[str]) -> tuple[dict[str, tuple[str, ...]], set[str]]:
        """Each column's declared spellings of a gap, and the columns whose codes are all known."""
        is_mapping = isinstance(self.missing, Mapping)
        own: dict[str, tuple[str, ...]] = {}
        for name, codes in self.missing.items() if is_mapping else _by_column(self.missing):
            name = name if name == EVERY_COLUMN else find_name(name, names)
            own[name] = own.get(name, ()) + _strings(codes)
        shared = own.pop(EVERY_COLUMN, None)
        known = set(names if shared == () else own)
        return {name: (shared or ()) + own.get(name, ()) for name in names}, known

    def texts(self, names: list[str]) -> set[str]:
        return {find_name(name, names) for name in _strings(self.text)}


def _strings(values: Any) -> tuple[str, ...]:
    if values is None:
        return ()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [values]))


def _by_column(missing: Any) -> Iterator[tuple[str, list[str]]]:
    """Among a list of codes, age=98,99 gives one column's, and age= says that it has none."""
    for code in _strings(missing):
        name, equals, own = code.partition("=")
        if equals and name.strip("<>= "):
            yield name, [one for one in own.split(",") if one]
        else:
            yield EVERY_COLUMN, [code]
