"""Reading a whole file, and learning from it what its cells mean."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.reading.body import Body, column_names
from gapwood.table.reading.cells import as_strings
from gapwood.table.reading.columns import Column, finish, gap_decisions
from gapwood.table.reading.conventions import Conventions
from gapwood.table.reading.drafts import learn
from gapwood.table.reading.grid import Block
from gapwood.table.reading.header import find_header
from gapwood.table.reading.numbers import EXACT
from gapwood.table.reading.options import Options, check_size
from gapwood.table.reading.record import ColumnRule, Decision, Reading, Table
from gapwood.table.reading.sources import naming, open_grid
from gapwood.table.reading.words import find_name, matches, quoted, strings, unguarded
from gapwood.table.wording import counted

_USUAL_CODES = (-9999, -999, -99, 999, 9999, 99999, 999999)
_EXPORTED_INDEX = ("Unnamed: 0", "...1")


def read_table(path: str | Path, target: str | None = None, **options: Any) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet or ARFF file, compressed or not, as a DataFrame.

    `target` names a column that must be there, and helps to find the header and the sheet.
    A file that cannot be read, or that could mean two things, raises a ValueError. The options:

    - `missing`: more spellings of a gap, such as [-999], or such a list for each named column.
    - `text`: columns to keep as text, whatever they look like.
    - `sheet`: a workbook's sheet or a zip archive's file, by name or by number from 1.
    - `decimal` ("." or ",") and `day_first`: what 1,234 and 01/02/2024 mean.
    - `separator`, `encoding` and `header_row` (from 1, or 0 for none): instead of detecting them.
    """
    return read_file(path, target, **options).frame


def read_file(
    path: str | Path, target: str | None = None, *, as_typed: bool = False, **options: Any
) -> Table:
    """As `read_table`, with how the file was read and, if `as_typed`, each cell's own text."""
    wanted = [] if target is None else [str(target)]
    return read_whole(Path(path).expanduser(), Options(**options), wanted, target, as_typed)


def read_frame(frame: pd.DataFrame, target: str | None = None, **options: Any) -> Table:
    """As `read_file`, for a DataFrame. Its dtypes are declared, and a named index is a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    with TemporaryDirectory() as folder:
        frame.to_parquet(path := Path(folder, "table.parquet"), index=False)
        return read_file(path, target, **options)


def read_whole(
    path: Path,
    options: Options,
    wanted: list[str],
    target: str | None = None,
    as_typed: bool = False,
) -> Table:
    """The `wanted` names locate the header, but only the `target` must be among the columns."""
    with naming(path):
        grid = open_grid(path, options, wanted, limited=True)
        header = find_header(grid, wanted, options.header_row)
        check_size(grid.least_rows, len(header.names))
        if target is not None and any(header.names):  # before the rows are read in vain
            find_name(target, [name for name in header.names if name])
        body = Body(grid, header)
        block = _all_rows(body)
        names = column_names(header, block.cells)
        columns = _columns(body, block, names, options)
        decisions = [Decision.of(note) for note in body.notes]
        decisions += gap_decisions((column.rule.name, column.gaps) for column in columns)
        decisions += [Decision.of(note, c.rule.name) for c in columns for note in c.notes]
        size = f"Read {counted(len(block), 'row')} and {counted(len(names), 'column')}."
        reading = Reading(
            tuple(column.rule for column in columns),
            None if target is None else find_name(target, list(names.values())),
            grid.separator,
            (Decision(size, routine=True), *decisions),
        )
    frame = pd.DataFrame({column.rule.name: column.values for column in columns})
    return Table(frame, reading, block.rows, typed_frame(block, names) if as_typed else None)


def typed_frame(block: Block, names: dict[int, str]) -> pd.DataFrame:
    columns = {name: unguarded(as_strings(block.cells[j])) for j, name in names.items()}
    return pa.table(columns).to_pandas()


def _all_rows(body: Body) -> Block:
    blocks, n_rows = [], 0
    for block in body:
        blocks.append(block)
        n_rows += len(block)
        check_size(n_rows, len(body.header.names))
    return Block.joined(blocks)


def _columns(body: Body, block: Block, names: dict[int, str], options: Options) -> list[Column]:
    codes, texts = options.codes(list(names.values())), options.texts(list(names.values()))
    drafts = []
    for j, name in names.items():
        kind: Any = "label" if name in texts or j in body.grid.labels else "empty"
        rule = ColumnRule(name, kind, missing=codes[name], is_text=name in texts)
        draft = learn(rule, block.cells[j].combine_chunks(), block.rows, options.decimal)
        drafts.append(draft)
    evidence = {draft.rule.name: draft.proven for draft in drafts}
    conventions = Conventions(options, body.grid.separator, lambda: evidence)
    na_marks_gaps = any("NA" in draft.gaps for draft in drafts)
    columns = []
    for j, draft in zip(names, drafts, strict=True):
        column = finish(draft, conventions, na_marks_gaps)
        if column.rule.kind == "number":
            extremes = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
            within_one = bool(max(map(abs, extremes)) <= 1)
            column = replace(column, rule=replace(column.rule, within_one=within_one))
            column = _as_integers(_with_warning(column, extremes), block.cells[j])
        elif column.rule.kind == "label":
            column = _as_category(column)
        columns.append(_with_origin(column, j, body.header.names))
    return columns


def _as_integers(column: Column, cells: pa.ChunkedArray) -> Column:
    values = column.values
    if not all((part == np.rint(part)).all() for part in (values[:200], values)):
        return column
    if np.abs(values).max() < EXACT:
        return replace(column, values=values.astype(np.int64))
    if pa.types.is_string(cells.type) and matches(cells, r"^-?\d+$").all():
        is_short = np.abs(values).max() < 2.0**63
        return replace(column, values=cells.cast(pa.int64()).to_numpy()) if is_short else column
    return column


def _as_category(column: Column) -> Column:
    """The estimators take text of many numbers for amounts, unless it is a pandas category."""
    if matches(strings(column.rule.labels), r"^[-+]?[1-9]\d*(\.\d*)?$|^-?0\.\d+$").sum() <= 15:
        return column
    return replace(column, values=column.values.astype("category"))


def _with_warning(column: Column, extremes: tuple[float, float]) -> Column:
    """Points out an extreme that looks like a code for a gap, which only the user can know."""
    values = column.values
    for code in extremes:
        if code in _USUAL_CODES:
            others = values[(values != code) & ~np.isnan(values)] * np.sign(code)
            if len(others) and others.max() < abs(code) / 3:
                where = counted(int((values == code).sum()), "cell")
                note = (
                    f"{code:.0f} was kept as a number in {where}, far from all others. If it "
                    "marks a gap, declare it with the option missing."
                )
                column = replace(column, notes=[*column.notes, note])
    return column


def _with_origin(column: Column, place: int, header: list[str]) -> Column:
    rule = column.rule
    if not any(header) or (header[place] and (place or header[0] not in _EXPORTED_INDEX)):
        return column
    is_index = place == 0 and pd.Series(column.values).is_unique
    notes = (
        [] if header[place] else [f"It has no name in the file, so is called {quoted(rule.name)}."]
    )
    notes += ["It names or numbers the rows."] * is_index
    return replace(column, rule=replace(rule, is_row_number=is_index), notes=notes + column.notes)
