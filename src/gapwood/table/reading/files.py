"""Opening a file by its ending, through any compression, and choosing its table or sheet."""

import bz2
import datetime
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

from gapwood.table.reading.declared import STATISTICAL, arff_grid, parquet_grid, statistical_grid
from gapwood.table.reading.delimited import decoded, delimited_grid
from gapwood.table.reading.record import Block, Decision, Grid, Limits, Options, Wanted
from gapwood.table.reading.words import keys
from gapwood.table.wording import listed

MAX_SHEET_CELLS = 30_000_000
_PACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS, _PARQUET = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"), (".parquet", ".pq")
_BINARY = (*_WORKBOOKS, *_PARQUET, *STATISTICAL)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that starts with its name."""
    try:
        yield
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise type(error)(f"{path}: {os.strerror(error.errno).lower()}.") from error
        raise ValueError(f"{path}: it is cut short or damaged ({str(error).strip()}).") from error
    except UnicodeDecodeError as error:
        kind = error.encoding.replace("charmap", "readable")  # Python's name for any code page
        fault = f"not all of it is {kind} text. Set the option encoding."
        raise ValueError(f"{path}: {fault}") from error
    except (ValueError, NotImplementedError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


def piped(path: Path) -> bytes | None:
    """All that a pipe holds, since it can be read only once."""
    if path.is_file():
        return None
    with path.open("rb") as stream:
        return _in_memory(stream).getvalue()


@contextmanager
def open_grid(
    path: Path, data: bytes | None, wanted: Wanted, options: Options, limits: Limits
) -> Iterator[Grid]:
    name, notes = path, list[Decision]()
    with ExitStack() as stack:
        stream: IO = stack.enter_context(path.open("rb") if data is None else io.BytesIO(data))
        while (ending := name.suffix.lower()) in _PACKERS or (ending == ".zip" and not notes):
            if ending == ".zip":
                member, options = _member(archive := zipfile.ZipFile(stream), options)
                name, stream = Path(member), stack.enter_context(archive.open(member))
                notes.append(Decision(f"The archive's file {member!r} was read.", routine=True))
            else:
                name, stream = name.with_suffix(""), stack.enter_context(_PACKERS[ending](stream))
        if ending in _BINARY and name != path:  # these jump about, which unpacking cannot
            stream = _in_memory(stream)
        if ending in _WORKBOOKS:
            grid = _workbook(_in_memory(stream), ending != ".ods", options, wanted)
        elif ending in _PARQUET:
            grid = parquet_grid(stream)
        elif ending in STATISTICAL:
            grid = statistical_grid(stream, path, ending, wanted, options, limits)
        else:
            text, n_lines, guessed = decoded(stream, options.encoding, limits)
            stack.enter_context(text)
            spaced = ending in (".txt", ".dat", ".data")
            grid = arff_grid(text) if ending == ".arff" else delimited_grid(text, options, spaced)
            grid, notes = replace(grid, least_rows=n_lines - len(grid.names)), notes + guessed
        yield replace(grid, notes=[*notes, *grid.notes])


def _in_memory(stream: IO[bytes]) -> io.BytesIO:
    data = io.BytesIO()
    while data.write(stream.read(1 << 24)):
        Limits().check(n_bytes=data.tell())
    return io.BytesIO(data.getvalue())


def _member(archive: zipfile.ZipFile, options: Options) -> tuple[str, Options]:
    """The archive's table, and the options that are left for reading it."""
    files = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
    tables = [n for n in files if n.lower().endswith((".csv", ".tsv", ".tab", ".arff", *_BINARY))]
    tables = tables or [name for name in files if not re.search(r"(?i)readme|\.(names|zip)$", name)]
    is_for_workbook = len(tables) == 1 and tables[0].lower().endswith(_WORKBOOKS)
    is_for_workbook &= not str(options.sheet).lower().endswith(_WORKBOOKS)
    if options.sheet is not None and not is_for_workbook:
        tables, options = [_chosen(options.sheet, files, "file")], replace(options, sheet=None)
    if len(tables) != 1:
        several = f"{listed(map(repr, tables), 10)}. Name one with the option sheet"
        raise ValueError(f"it holds {several if tables else 'no table'}.")
    if archive.getinfo(tables[0]).flag_bits & 1:
        raise ValueError("it needs a password. Unpack it first.")
    return tables[0], options


def _chosen(choice: str | int, names: Sequence[str], noun: str) -> str:
    """The sheet or the member of an archive with this name or, counting from 1, this number."""
    for name in names if isinstance(choice, str) else ():
        if str(choice).strip().lower() in (name.strip().lower(), name.lower().rpartition("/")[2]):
            return name
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    raise ValueError(f"it holds no {noun} {choice!r}, only {listed(map(repr, names), 10)}.")


def _workbook(data: io.BytesIO, is_excel: bool, options: Options, wanted: Wanted) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(data):
        Limits().check(n_bytes=sum(part.file_size for part in zipfile.ZipFile(data).infolist()))
    elif "EncryptedPackage".encode("utf-16-le") in data.getvalue():
        raise ValueError("it is encrypted. Save a copy without its password.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data.getvalue()))
        found = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in found]
        shown = [sheet.name for sheet in found if sheet.visible == SheetVisibleEnum.Visible]
        shown = shown if options.sheet is None else [_chosen(options.sheet, names, "sheet")]
        sheets: list[Any] = [book.get_sheet_by_name(n, load_merged_cells=is_excel) for n in shown]
    except CalamineError as error:
        raise ValueError(f"it cannot be read as a spreadsheet ({error}).") from error
    if not (sheets := [sheet for sheet in sheets if sheet.end is not None]):
        raise ValueError("it is empty.")
    sheet = max(sheets, key=lambda sheet: _promise(sheet, set(keys(wanted))))
    # A value in cells merged down a column is stored in the top one, but is meant for them all.
    merged = set()
    for (top, j), (end, right) in sheet.merged_cell_ranges if is_excel else ():
        below = range(top + 1, min(end, sheet.end[0]) + 1) if j == right else ()
        merged |= {(i, j - sheet.start[1]) for i in below}

    def records(last: Sequence[str] = ()) -> Iterator[Sequence[str]]:
        for i, row in enumerate(sheet.iter_rows()):
            yield (last := [last[j] if (i, j) in merged else _text(c) for j, c in enumerate(row)])

    notes = [Decision("Cells merged down a column gave their value to each row.")] * bool(merged)
    if others := [repr(other) for other in names if other != sheet.name]:
        note = f"The sheet {sheet.name!r} was read, and not {listed(others)}. See the option sheet."
        notes.append(Decision(note, routine=len(sheets) == 1))
    return Grid(Block.of_records(records(), sheet.width), separator="", notes=notes)


def _promise(sheet: Any, sought: set[str]) -> tuple[int, int]:
    """How many wanted names share a row, and the size, which tells a table from a page of notes."""
    Limits(cells=MAX_SHEET_CELLS, owner="a sheet").check(sheet.end[0] + 1, sheet.end[1] + 1)
    head = [list(map(_text, row)) for row in islice(sheet.iter_rows(), 100)]
    named = max(len(sought.intersection(keys(row))) for row in head)
    return named, min(sum(sum(map(bool, row)) for row in head), 200)


def _text(cell: Any) -> str:
    """A cell as text that can be read in one way only. An error cell arrives empty."""
    cell = cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text
