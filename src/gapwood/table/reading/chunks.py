"""Reading a new file piece by piece, so that its cells mean what they meant in training."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapwood.table.reading.body import Body, column_names
from gapwood.table.reading.columns import finish, gap_decisions
from gapwood.table.reading.conventions import Conventions, Evidence
from gapwood.table.reading.drafts import Draft, follow
from gapwood.table.reading.grid import Block
from gapwood.table.reading.header import find_header
from gapwood.table.reading.options import Options
from gapwood.table.reading.record import ColumnRule, Decision, Reading, Table
from gapwood.table.reading.sources import naming, open_grid
from gapwood.table.reading.whole import typed_frame
from gapwood.table.reading.words import listed, places, quoted, suggestion

_BATCH_CELLS = 500_000


def read_chunks(
    path: str | Path,
    reading: Reading,
    *,
    chunk_rows: int = 20_000,
    optional: Iterable[str] = (),
    as_typed: bool = False,
    **options: Any,
) -> Iterator[Table]:
    """The file's rows, `chunk_rows` at a time, under the names and rules of `reading`.

    Each frame holds the reading's columns, and then the file's others as text. A column that the
    file lacks is an error, unless it is `optional`. The options are those of `read_table`.
    """
    if chunk_rows < 1:
        raise ValueError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    path, chosen = Path(path).expanduser(), Options(**options)
    with naming(path):
        file = _NewFile(path, reading, set(optional), chosen)
        # Cells are read in batches that the file alone decides, and only then cut into chunks.
        batches = (file.table(block, as_typed) for block in _batches(file.body))
        yield from _cut(batches, chunk_rows)


class _NewFile:
    def __init__(self, path: Path, reading: Reading, optional: set[str], options: Options) -> None:
        grid = open_grid(path, options, reading.names, limited=False)
        header = find_header(grid, reading.names, options.header_row)
        self.body, self.training = Body(grid, header), reading
        names = dict(enumerate(header.names))
        if not all(header.names):
            names = column_names(header, next(iter(Body(grid, header))).cells, reading.names)
        found = places(reading.names, list(names.values()))
        order = list(names)
        codes = options.codes(list(names.values()))
        self.rules: dict[int, ColumnRule] = {
            order[at]: replace(rule, missing=(*rule.missing, *codes[names[order[at]]]))
            for rule, at in zip(reading.columns, found, strict=True)
            if at is not None
        }
        self.others = {j: name for j, name in names.items() if j not in self.rules}
        present = {rule.name for rule in self.rules.values()} | optional
        if lacking := [name for name in reading.names if name not in present]:
            hint = suggestion(lacking[0], list(self.others.values() or names.values()))
            raise ValueError(
                f"it lacks {listed(lacking, 10)}, which the model was trained on. "
                f"{hint.replace('The columns', 'Its other columns') if self.others else ''} "
                "Add an empty column for values that are unknown.".replace("  ", " ")
            )
        self.conventions = Conventions(options, grid.separator, self._survey, reading)
        self.gaps: dict[str, Counter[str]] = {rule.name: Counter() for rule in self.rules.values()}
        self.notes = {
            rule.name: [f"Read from the file's column {quoted(names[j])}."]
            * (names[j] != rule.name)
            for j, rule in self.rules.items()
        }
        self.described: set[str] = set()

    def table(self, block: Block, as_typed: bool) -> Table:
        values = {}
        for draft in self._drafts(block):
            column, name = finish(draft, self.conventions), draft.rule.name
            values[name] = column.values
            self.gaps[name].update(column.gaps)
            if column.notes and name not in self.described:
                self.described.add(name)
                self.notes[name] += column.notes
        if self.others:
            values |= dict(typed_frame(block, self.others).items())
        decisions = (
            *map(Decision.of, self.body.notes),
            *gap_decisions(self.gaps.items()),
            *(Decision.of(note, name) for name, notes in self.notes.items() for note in notes),
        )
        reading = replace(self.training, columns=tuple(self.rules.values()), decisions=decisions)
        names = {j: rule.name for j, rule in self.rules.items()} | self.others
        typed = typed_frame(block, names) if as_typed else None
        return Table(pd.DataFrame(values), reading, block.rows, typed)

    def _drafts(self, block: Block, amounts_only: bool = False) -> Iterator[Draft]:
        for j, rule in self.rules.items():
            if rule.kind in ("number", "date") or not amounts_only:
                cells = block.cells[j].combine_chunks()
                yield follow(rule, cells, block.rows, self.conventions.options.decimal)

    def _survey(self) -> Evidence:
        evidence: dict[str, frozenset[str]] = {}
        for block in _batches(Body(self.body.grid, self.body.header)):
            for draft in self._drafts(block, amounts_only=True):
                name = draft.rule.name
                evidence[name] = evidence.get(name, frozenset()) | draft.proven
        return evidence


def _batches(body: Body) -> Iterator[Block]:
    waiting: list[Block] = []
    for block in body:
        if sum(map(len, waiting)) >= max(_BATCH_CELLS // len(body.header.names), 500):
            yield Block.joined(waiting)
            waiting = []
        waiting.append(block)
    yield Block.joined(waiting)


def _cut(batches: Iterator[Table], chunk_rows: int) -> Iterator[Table]:
    """A row is always held back, so that the last chunk has the decisions on the whole file."""
    waiting: list[Table] = []
    n_done = 0
    for batch in batches:
        waiting.append(batch)
        n_rows = sum(len(table.rows) for table in waiting)
        if n_rows > chunk_rows:
            joined, n_ready = _joined(waiting, n_done), (n_rows - 1) // chunk_rows * chunk_rows
            for start in range(0, n_ready, chunk_rows):
                yield _part(joined, slice(start, start + chunk_rows))
            waiting, n_done = [_part(joined, slice(n_ready, None))], n_done + n_ready
    yield _joined(waiting, n_done)


def _joined(tables: list[Table], start: int) -> Table:
    rows = np.concatenate([table.rows for table in tables])
    index = pd.RangeIndex(start, start + len(rows))
    frame = pd.concat([table.frame for table in tables]).set_axis(index)
    typed = [table.typed for table in tables if table.typed is not None]
    return Table(
        frame, tables[-1].reading, rows, pd.concat(typed).set_axis(index) if typed else None
    )


def _part(table: Table, rows: slice) -> Table:
    typed = None if table.typed is None else table.typed.iloc[rows]
    return Table(table.frame.iloc[rows], table.reading, table.rows[rows], typed)
