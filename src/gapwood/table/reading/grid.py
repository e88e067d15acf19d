"""A file's cells before anything is known of their meaning."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from gapwood.table.reading.record import Decision
from gapwood.table.reading.words import strings

BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Block:
    """Some rows. An empty cell is null. `lengths` is how many cells each row had in the file."""

    columns: list[pa.ChunkedArray]
    rows: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, columns: Iterable[pa.Array], first_row: int) -> "Block":
        cells = [pa.chunked_array(column) for column in columns]
        rows = np.arange(first_row, first_row + len(cells[0]))
        return cls(cells, rows, np.full(len(rows), len(cells)))

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        width = max(len(block.columns) for block in blocks)
        parts = zip(*(block.widened(width).columns for block in blocks), strict=True)
        return cls(
            [
                pa.chunked_array([c for one in own for c in one.chunks], own[0].type)
                for own in parts
            ],
            np.concatenate([block.rows for block in blocks]),
            np.concatenate([block.lengths for block in blocks]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: slice | np.ndarray) -> "Block":
        at = kept if isinstance(kept, slice) else np.arange(len(self))[kept]
        columns = [c[at] if isinstance(at, slice) else c.take(at) for c in self.columns]
        return Block(columns, self.rows[kept], self.lengths[kept])

    def widened(self, width: int) -> "Block":
        lacking = range(len(self.columns), width)
        added = [pa.chunked_array([pa.nulls(len(self), pa.string())]) for _ in lacking]
        return Block(self.columns[:width] + added, self.rows, self.lengths)

    def column(self, place: int) -> pa.Array:
        return self.columns[place].combine_chunks()

    def texts(self) -> np.ndarray:
        return np.array([[cell or "" for cell in c.to_pylist()] for c in self.columns], object).T


@dataclass(frozen=True)
class Grid:
    """A format that declares its columns has `names`, and text in it is declared to be text.

    `categories` are the places of the columns that are declared to be no more than labels.
    """

    blocks: Iterator[Block]
    names: Sequence[str] = ()
    categories: frozenset[int] = frozenset()
    separator: str = ","
    least_rows: int = 0  # as far as is known without reading them
    notes: list[Decision] = field(default_factory=list)


def in_blocks(records: Iterator[Sequence[str]], width: int) -> Iterator[Block]:
    first_row = 1
    while part := list(islice(records, BLOCK_CELLS // width + 1)):
        columns = [strings([cell or None for cell in cells]) for cells in zip_longest(*part)]
        yield Block.of(columns, first_row)
        first_row += len(part)
