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


def workbook_grid(data: bytes, options: limits.Options, wanted: Sequence[str]) -> Grid:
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
        grids = {name: _grid(book.get_sheet_by_name(name), options) for name in choices}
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
        if str(choice).strip().lower() in (name.strip().lower(), name.lower().rpartition("/")[2]):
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


def _grid(sheet: Any, options: limits.Options) -> Grid:
    height, width = (0, 0) if sheet.end is None else (sheet.end[0] + 1, sheet.end[1] + 1)
    limits.refuse_past(limits.MAX_SHEET_CELLS, height * width, "cells in one sheet")

    def records() -> Iterator[list[str]]:
        for row in sheet.iter_rows() if height else ():
            yield list(map(_text, row))

    def blocks(skip: int, width: int) -> Iterator[Block]:
        rest = islice(records(), skip, None)
        while part := list(islice(rest, _BLOCK_CELLS // width + 1)):
            yield Block.of_records(part, skip + 1, width)
            skip += len(part)

    return Grid(blocks, first_rows(records(), options.header_row or 0))


def _text(cell: Any) -> str:
    """A cell as text that can be read in one way only."""
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and _LIKE_THOUSANDS.fullmatch(text) else text
