"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from gapwood.table.reading import options as limits
from gapwood.table.reading.grid import Block, Grid, first_rows
from gapwood.table.reading.words import listed, name_keys, quoted

_BLOCK_CELLS = 500_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def workbook_grid(
    data: bytes, is_excel: bool, options: limits.Options, wanted: Sequence[str]
) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.refuse_past(limits.MAX_BYTES, unpacked, "bytes when unpacked")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        choices = shown or names if options.sheet is None else [chosen(options.sheet, names)]
        grids = {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=is_excel), is_excel, options)
            for name in choices
        }
    except CalamineError as error:
        raise ValueError(f"it cannot be read as a spreadsheet ({error}).") from error
    if not grids:
        raise ValueError("it is empty.")
    name = max(grids, key=lambda name: _promise(grids[name], wanted))
    if others := [other for other in names if other != name]:
        grids[name].notes.append(
            f"The sheet {quoted(name)} was read, and not {listed(others)}. The option sheet "
            "chooses another."
        )
    return grids[name]


def chosen(choice: str | int, names: Sequence[str], noun: str = "sheet") -> str:
    """The sheet or the member of an archive with this name or, counting from 1, this number."""
    for name in names:
        if isinstance(choice, str) and choice.strip().lower() in (
            name.strip().lower(),
            name.lower().rpartition("/")[2],
        ):
            return name
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    raise ValueError(f"it holds no {noun} {choice!r}, only {listed(names, 10)}.")


def _promise(grid: Grid, wanted: Sequence[str]) -> tuple[int, int]:
    """How many wanted names share a row, and the size, which tells a table from a page of notes."""
    sought = set(name_keys(wanted))
    named = max((len(sought & set(name_keys(row))) for row in grid.head[:50]), default=0)
    n_cells = sum(sum(map(bool, row)) for row in grid.head)
    return named, min(n_cells, 200)


def _grid(sheet: Any, is_excel: bool, options: limits.Options) -> Grid:
    height, width = (0, 0) if sheet.end is None else (sheet.end[0] + 1, sheet.end[1] + 1)
    limits.refuse_past(limits.MAX_SHEET_CELLS, height * width, "cells in one sheet")

    # A value in cells merged down a column is stored in the top one, but is meant for them all.
    merged: dict[int, list[int]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if is_excel and height else ():
        if left == right and sheet.start[1] <= left < width:
            for below in range(top + 1, min(bottom + 1, height)):
                merged.setdefault(below, []).append(left - sheet.start[1])

    def records() -> Iterator[list[str]]:
        above: list[str] = []
        for number, row in enumerate(sheet.iter_rows() if height else ()):
            record = list(map(_text, row))
            for place in merged.get(number, ()):
                record[place] = above[place]
            yield (above := record)

    def blocks(skip: int, width: int) -> Iterator[Block]:
        rest = islice(records(), skip, None)
        while part := list(islice(rest, _BLOCK_CELLS // width + 1)):
            yield Block.of_records(part, skip + 1, width)
            skip += len(part)

    notes = ["Cells merged down a column gave their value to each of their rows."] * bool(merged)
    return Grid(blocks, first_rows(records(), options.header_row or 0), notes=notes)


def _text(cell: Any) -> str:
    """A cell as text that can be read in one way only. An error cell arrives empty."""
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and _LIKE_THOUSANDS.fullmatch(text) else text
