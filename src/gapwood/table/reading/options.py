"""What the user can say about a file, and how large a file may be."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gapwood.table.reading.words import find_name

MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 200_000_000
MAX_BYTES = 2_000_000_000
MAX_ROW_BYTES = 20_000_000
MAX_SHEET_CELLS = 30_000_000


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
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"No encoding is named {self.encoding!r}.") from None

    def codes(self, names: list[str]) -> dict[str, tuple[str, ...]]:
        """Each column's declared spellings of a gap."""
        if not isinstance(self.missing, Mapping):
            return dict.fromkeys(names, _strings(self.missing))
        own = {find_name(name, names): _strings(codes) for name, codes in self.missing.items()}
        return dict.fromkeys(names, ()) | own

    def texts(self, names: list[str]) -> set[str]:
        return {find_name(name, names) for name in _strings(self.text)}


def _strings(values: Any) -> tuple[str, ...]:
    if values is None:
        return ()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [values]))


def refuse_past(limit: int, found: int, things: str) -> None:
    if found > limit:
        raise ValueError(f"it has more than {limit:,} {things}, which is the limit.")


def check_size(n_rows: int, n_columns: int) -> None:
    refuse_past(MAX_COLUMNS, n_columns, "columns")
    refuse_past(MAX_ROWS, n_rows, "rows")
    refuse_past(MAX_CELLS, n_rows * n_columns, "cells")
