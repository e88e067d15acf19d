"""A file's cells before anything is known of their meaning."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.words import strings

Opener = Callable[[], BinaryIO]
Records = Sequence[Sequence[str]]

HEAD_ROWS, HEAD_CELLS = 200, 50_000
"""The header is sought in this many rows, or in fewer if they hold this many cells."""


@dataclass(frozen=True)
class Block:
    """Some rows. An empty cell is null. `lengths` is how many cells each row had in the file.

    `spills` marks the rows that had something beyond the last column of `cells`.
    """

    cells: pa.Table
    rows: np.ndarray
    lengths: np.ndarray
    spills: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[pa.Array], first_row: int) -> "Block":
        n_rows = len(columns[0])
        cells = pa.table(list(columns), [str(j) for j in range(len(columns))])
        rows = np.arange(first_row, first_row + n_rows)
        return cls(cells, rows, np.full(n_rows, len(columns)), np.zeros(n_rows, bool))

    @classmethod
    def of_records(cls, records: Records, first_row: int, width: int) -> "Block":
        lengths = np.fromiter(map(len, records), int, len(records))
        spills, records = np.zeros(len(records), bool), list(records)
        for i in np.flatnonzero(lengths > width):
            spills[i], records[i] = "".join(records[i][width:]).strip() != "", records[i][:width]
        columns = [strings(column) for column in zip_longest(*records)]
        columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
        columns += [pa.nulls(len(records), pa.string())] * (width - len(columns))
        block = cls.of(columns, first_row)
        return cls(block.cells, block.rows, lengths, spills)

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        return cls(
            pa.concat_tables([block.cells for block in blocks]),
            np.concatenate([block.rows for block in blocks]),
            np.concatenate([block.lengths for block in blocks]),
            np.concatenate([block.spills for block in blocks]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: slice | np.ndarray) -> "Block":
        cells = self.cells[kept] if isinstance(kept, slice) else self.cells.filter(kept)
        return Block(cells, self.rows[kept], self.lengths[kept], self.spills[kept])

    def records(self) -> list[list[str]]:
        columns = [column.to_pylist() for column in self.cells.columns]
        return [[cell or "" for cell in record] for record in zip(*columns, strict=True)]


@dataclass(frozen=True)
class Grid:
    """`blocks(skip, width)` reads the file anew, from the row after the first `skip`.

    A format that declares its columns has `names`, and `labels` for those that are categories.
    The others have a `head`, their first rows, among which is the header.
    """

    blocks: Callable[[int, int], Iterator[Block]]
    head: Records = ()
    names: Sequence[str] = ()
    labels: frozenset[int] = frozenset()
    separator: str = ""
    least_rows: int = 0  # as far as is known without reading them
    notes: list[str] = field(default_factory=list)
    has_blank_lines: bool = True  # otherwise a row with nothing in it is a row of gaps


def first_rows(records: Iterator[Sequence[str]], at_least: int = 0) -> Records:
    head: list[Sequence[str]] = []
    n_cells = n_full = 0
    for record in records:
        head.append(record)
        n_cells += len(record)
        n_full += len(head) > at_least and any(record)
        if n_full >= HEAD_ROWS or (n_cells > HEAD_CELLS and n_full >= 12):
            break
        if len(head) > at_least + 100_000:
            break
    return head
