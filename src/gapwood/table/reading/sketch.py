"""A few rows seen at a glance: which cells are filled, and which hold amounts or words."""

from dataclasses import dataclass

import numpy as np

from gapwood.table.reading import gaps
from gapwood.table.reading.dates import parse_dates
from gapwood.table.reading.grid import Records
from gapwood.table.reading.numbers import POINT, parse_numbers
from gapwood.table.reading.words import strings, tidied


@dataclass(frozen=True)
class Sketch:
    """Each array is shaped (rows, columns). An amount is a number or a date."""

    texts: np.ndarray
    numbers: np.ndarray
    filled: np.ndarray
    amounts: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, records: Records) -> "Sketch":
        width = max(map(len, records))
        flat = [cell for record in records for cell in (*record, *[""] * (width - len(record)))]
        distinct = strings(flat).dictionary_encode()
        at = distinct.indices.to_numpy().reshape(len(records), width)
        texts = tidied(distinct.dictionary)
        parsed = parse_numbers(texts)
        amounts = parsed.valid.copy()
        amounts[~amounts] = parse_dates(texts.filter(~amounts)).valid
        words = ~amounts & ~gaps.among_amounts(texts)
        cells = texts.to_numpy(zero_copy_only=False)
        numbers = parsed.values(max(parsed.proven, default=POINT))
        return cls(cells[at], numbers[at], (cells != "")[at], amounts[at], words[at])

    def __len__(self) -> int:
        return len(self.texts)

    def amount_columns(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.amounts[rows].sum(0) > 2 * self.words[rows].sum(0)

    def recurs(self, row: int, among: slice | np.ndarray) -> np.ndarray:
        """Which of a row's words also stand in the same column of other rows."""
        return self.words[row] & (self.texts[among] == self.texts[row]).any(0)

    def line(self, row: int) -> str:
        return " ".join(self.texts[row][self.filled[row]])
