"""The rows of the table itself: no empty row, repeated header, comment, total or note."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.footer import CONTEXT_ROWS, without_footer
from gapwood.table.reading.grid import Block, Grid
from gapwood.table.reading.header import Header
from gapwood.table.reading.words import keys, listed, matches, name_keys, strings, tidied
from gapwood.table.wording import counted

_EVENTS = {
    "empty": "Left out {rows} with nothing in {them} ({where}).",
    "header": "Left out {rows} in which the header is repeated ({where}).",
    "comment": "Left out {rows} of comments, starting with # ({where}).",
    "short": "Found {rows} with fewer cells than the header ({where}). The last columns were "
    "taken to be gaps there.",
}


@dataclass
class Body:
    """One pass over a file's rows. `notes` tell what it has met so far."""

    grid: Grid
    header: Header
    _counts: dict[str, int] = field(default_factory=dict)
    _examples: dict[str, list[int]] = field(default_factory=dict)
    _footer_notes: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        notes = [*self.grid.notes, *self.header.notes]
        for event, count in self._counts.items():
            where = f"row{'s' * (count > 1)} {listed(self._examples[event])}"
            where = where if count <= 5 else f"the first is row {self._examples[event][0]}"
            them = "it" if count == 1 else "them"
            notes.append(_EVENTS[event].format(rows=counted(count, "row"), them=them, where=where))
        return notes + self._footer_notes

    def __iter__(self) -> Iterator[Block]:
        """The last rows are held back until it is known whether more follow."""
        names = self.header.names
        held, n_rows = None, 0
        for block in self.grid.blocks(self.header.skip, len(names)):
            if self.grid.has_blank_lines:
                block = self._without(block, "empty", _empty_rows(block))
            if not self.grid.names:
                block = self._without(block, "header", _repeats(block, names))
                block = self._without(block, "comment", self._comments(block))
            n_rows += len(block)
            held = block if held is None else Block.joined([held, block])
            if len(held) > 2 * CONTEXT_ROWS:
                yield self._checked(held[:-CONTEXT_ROWS])
                held = held[-CONTEXT_ROWS:]
        if held is None or not len(held):
            raise ValueError("it has column names, but no rows under them.")
        if not self.grid.names:
            held, self._footer_notes = without_footer(held, n_rows, self._n_named)
        yield self._checked(held)

    @property
    def _n_named(self) -> int:
        names = self.header.names
        return max((j + 1 for j, name in enumerate(names) if name), default=len(names))

    def _without(self, block: Block, event: str, unwanted: np.ndarray) -> Block:
        self._note(event, block.rows[unwanted])
        return block[~unwanted] if unwanted.any() else block

    def _note(self, event: str, rows: np.ndarray) -> None:
        if len(rows):
            self._counts[event] = self._counts.get(event, 0) + len(rows)
            self._examples[event] = [*self._examples.get(event, []), *rows[:5].tolist()][:5]

    def _comments(self, block: Block) -> np.ndarray:
        short = block.lengths < self._n_named
        return short & matches(block.cells[0], r"^#(\s|#|$)") if short.any() else short

    def _checked(self, block: Block) -> Block:
        overfull = block.spills.copy()
        if (long := block.lengths > self.header.length).any():
            for column in block.cells.columns[self._n_named :]:
                overfull |= long & ~_blank(column)
        if overfull.any():
            at = overfull.argmax()
            raise ValueError(
                f"row {block.rows[at]} has {block.lengths[at]} cells, but the header has "
                f"{self._n_named}. Put quotes around any cell that holds a "
                f"{self.grid.separator!r}, or set the option separator or header_row."
            )
        self._note("short", block.rows[block.lengths < self._n_named])
        return block


def _blank(cells: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_string(cells.type):
        return np.array(cells.is_null(), bool)
    return ~matches(cells, r"[^\s\p{Z}\x00\x1a\x{feff}]")


def _empty_rows(block: Block) -> np.ndarray:
    empty = _blank(block.cells[0]) & ~block.spills
    for j in range(1, block.cells.num_columns):
        if not empty.any():
            break
        empty[empty] = _blank(block.cells[j].filter(empty))
    return empty


def _repeats(block: Block, names: list[str]) -> np.ndarray:
    """The rows that hold the names again, as where files were joined."""
    named = [j for j, name in enumerate(names) if name]
    same = np.full(len(block), len(named) > 1)
    if same.any():  # a quick look at the last name, which no byte order mark can precede
        lower = pc.utf8_lower(pc.utf8_trim_whitespace(block.cells[named[-1]]))
        same = np.array(pc.is_in(lower, pc.utf8_lower(strings([names[named[-1]]]))), bool)
    for j in named:
        if not same.any():
            break
        found = keys(tidied(block.cells[j].filter(same).combine_chunks().fill_null("")))
        same[same] = np.array(pc.equal(found, name_keys([names[j]])[0]), bool)
    return same


def column_names(header: Header, cells: pa.Table, wanted: Collection[str] = ()) -> dict[int, str]:
    """The names by place. An unnamed column gets one if it is `wanted` or not empty in `cells`."""
    names, taken = {}, set(header.names)
    for j, own in enumerate(header.names):
        name = own or ("row" if j == 0 and any(header.names) else f"column {j + 1}")
        while not own and name in taken:
            name += "_"
        if own or name in wanted or not _blank(cells[j]).all():
            names[j] = name
    return names
