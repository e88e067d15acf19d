"""Opening a file by its ending, through any compression, and choosing its table."""

import bz2
import datetime
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from gapwood.table.reading import declared
from gapwood.table.reading.delimited import delimited_grid
from gapwood.table.reading.grid import Grid, in_blocks
from gapwood.table.reading.options import MAX_BYTES, MAX_SHEET_CELLS, Limits, Options, refuse_past
from gapwood.table.reading.record import Decision
from gapwood.table.reading.words import name_keys
from gapwood.table.wording import listed

_PACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS, _PARQUET = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"), (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".tab", ".arff", *_WORKBOOKS, *_PARQUET, *declared.STATISTICAL)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that starts with its name."""
    try:
        yield
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise type(error)(f"{path}: {os.strerror(error.errno).lower()}.") from error
        reason = " ".join(str(error).split())
        raise ValueError(f"{path}: it is cut short or damaged ({reason}).") from error
    except UnicodeError as error:
        raise ValueError(
            f"{path}: not all of it is {getattr(error, 'encoding', 'such')} text. Save it as "
            "UTF-8, or name its encoding with the option encoding."
        ) from error
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


class Source:
    """A file that can be opened again, even if it is a pipe."""

    def __init__(self, path: Path, options: Options, limits: Limits) -> None:
        self.path, self.options, self.limits, self._piped = path, options, limits, None
        if not path.is_file():
            with path.open("rb") as stream:
                self._piped = _in_memory(stream).getvalue()

    @contextmanager
    def open(self, wanted: Sequence[str]) -> Iterator[Grid]:
        """`wanted` names help to choose a sheet."""
        name, options, notes = PurePosixPath(self.path.name), self.options, []
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(
                self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)
            )
            while (ending := name.suffix.lower()) in _PACKERS or (ending == ".zip" and not notes):
                if ending == ".zip":
                    member, options = _member(archive := zipfile.ZipFile(stream), options)
                    name, stream = PurePosixPath(member), stack.enter_context(archive.open(member))
                    notes.append(Decision(f"The archive's file {member!r} was read.", routine=True))
                else:
                    name, stream = (
                        name.with_suffix(""),
                        stack.enter_context(_PACKERS[ending](stream)),
                    )
            if (
                ending in (*_WORKBOOKS, *_PARQUET, *declared.STATISTICAL)
                and name.name != self.path.name
            ):
                stream = _in_memory(stream)  # these formats jump about, which unpacking cannot
            if ending in _WORKBOOKS:
                grid = _workbook_grid(stream, ending != ".ods", options, wanted)
            elif ending in _PARQUET:
                grid = declared.parquet_grid(stream)
            elif ending in declared.STATISTICAL:
                grid = declared.statistical_grid(stream, self.path, ending, options, self.limits)
            elif ending == ".arff":
                grid = declared.arff_grid(stream, options, self.limits)
            else:
                spaced = ending in (".txt", ".dat", ".data")
                grid = delimited_grid(stream, options, self.limits, spaced)
            yield replace(grid, notes=notes + grid.notes)


def _in_memory(stream: IO[bytes]) -> io.BytesIO:
    data = io.BytesIO()
    while data.write(stream.read(1 << 24)):
        refuse_past(MAX_BYTES, data.tell(), "bytes")
    data.seek(0)
    return data


def _member(archive: zipfile.ZipFile, options: Options) -> tuple[str, Options]:
    """The archive's table, and the options that are left for reading it."""
    files = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
    tables = [name for name in files if name.lower().endswith(_TABLES)] or [
        name for name in files if not re.search(r"(?i)readme|\.(names|zip)$", name)
    ]
    if not tables:
        raise ValueError("the archive holds no table.")
    name, is_one_workbook = tables[0], len(tables) == 1 and tables[0].lower().endswith(_WORKBOOKS)
    names_member = str(options.sheet).lower() == PurePosixPath(name).name.lower()
    if options.sheet is not None and (names_member or not is_one_workbook):
        name, options = _chosen(options.sheet, files, "file"), replace(options, sheet=None)
    elif len(tables) > 1:
        raise ValueError(
            f"it holds {listed(map(repr, tables), 10)}. Name one with the option sheet."
        )
    entry = archive.getinfo(name)
    if entry.flag_bits & 1 or entry.compress_type not in (0, 8, 12, 14):
        raise ValueError("it needs a password, or is packed in an unusual way. Unpack it first.")
    return name, options


def _chosen(choice: str | int, names: Sequence[str], noun: str) -> str:
    """The sheet or the member of an archive with this name or, counting from 1, this number."""
    for name in names if isinstance(choice, str) else ():
        if str(choice).strip().lower() in (name.strip().lower(), name.lower().rpartition("/")[2]):
            return name
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    raise ValueError(f"it holds no {noun} {choice!r}, only {listed(map(repr, names), 10)}.")


def _workbook_grid(
    stream: IO[bytes], is_excel: bool, options: Options, wanted: Sequence[str]
) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = _in_memory(stream)
    if zipfile.is_zipfile(data):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        refuse_past(MAX_BYTES, unpacked, "bytes when unpacked")
    elif "EncryptedPackage".encode("utf-16-le") in data.getvalue():
        raise ValueError("it is encrypted. Save a copy without its password.")
    try:
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        found = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in found]
        shown = [
            sheet.name for sheet in found if sheet.visible == SheetVisibleEnum.Visible
        ] or names
        choices = shown if options.sheet is None else [_chosen(options.sheet, names, "sheet")]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in choices]
    except CalamineError as error:
        raise ValueError(f"it cannot be read as a spreadsheet ({error}).") from error
    if not (sheets := [sheet for sheet in sheets if sheet.end is not None]):
        raise ValueError("it is empty.")
    sheet = max(sheets, key=lambda sheet: _promise(sheet, set(name_keys(wanted))))
    # A value in cells merged down a column is stored in the top one, but is meant for them all.
    merged: dict[int, list[int]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or () if is_excel else ():
        if left == right and sheet.start[1] <= left <= sheet.end[1]:
            for below in range(top + 1, min(bottom, sheet.end[0]) + 1):
                merged.setdefault(below, []).append(left - sheet.start[1])

    def records() -> Iterator[list[str]]:
        above: list[str] = []
        for number, row in enumerate(sheet.iter_rows()):
            record = list(map(_text, row))
            for place in merged.get(number, ()):
                record[place] = above[place]
            yield (above := record)

    notes = [Decision("Cells merged down a column gave their value to each row.")] * bool(merged)
    if others := [repr(other) for other in names if other != sheet.name]:
        note = f"The sheet {sheet.name!r} was read, and not {listed(others)}. See the option sheet."
        notes.append(Decision(note, routine=len(sheets) == 1))
    return Grid(in_blocks(records(), sheet.width), separator="", notes=notes)


def _promise(sheet: Any, sought: set[str]) -> tuple[int, int]:
    """How many wanted names share a row, and the size, which tells a table from a page of notes."""
    refuse_past(MAX_SHEET_CELLS, (sheet.end[0] + 1) * (sheet.end[1] + 1), "cells in one sheet")
    head = [list(map(_text, row)) for row in islice(sheet.iter_rows(), 100)]
    named = max(len(sought.intersection(name_keys(row))) for row in head)
    return named, min(sum(sum(map(bool, row)) for row in head), 200)


def _text(cell: Any) -> str:
    """A cell as text that can be read in one way only. An error cell arrives empty."""
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text
