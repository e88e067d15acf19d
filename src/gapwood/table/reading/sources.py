"""Opening a file by its ending, through any compression."""

import bz2
import errno
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from gapwood.table.reading import options as limits
from gapwood.table.reading.arff import arff_grid
from gapwood.table.reading.delimited import delimited_grid
from gapwood.table.reading.grid import Grid, Opener
from gapwood.table.reading.parquet import parquet_grid
from gapwood.table.reading.text import Text
from gapwood.table.reading.words import listed, quoted
from gapwood.table.reading.workbooks import chosen, workbook_grid

_PACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods")
_PARQUET = (".parquet", ".pq")
_LOOSE_TEXT = (".txt", ".dat", ".data")
_TABLES = (".csv", ".tsv", ".tab", ".arff", *_WORKBOOKS, *_PARQUET)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that starts with its name."""
    try:
        yield
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno:
            raise type(error)(f"{path}: {os.strerror(error.errno).lower()}.") from error
        reason = " ".join(str(error).split())
        raise ValueError(f"{path}: it is cut short or damaged ({reason}).") from error
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


def open_grid(path: Path, options: limits.Options, wanted: Sequence[str], limited: bool) -> Grid:
    """`wanted` names help to choose a sheet. The size is `limited` if all is to be kept."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "")
    if not path.is_file():  # a pipe can be read only once
        data = _all_bytes(lambda: path.open("rb"))
        return _grid(path.name, lambda: io.BytesIO(data), options, wanted, limited)
    if path.stat().st_size == 0:
        raise ValueError("it is empty.")
    return _grid(path.name, lambda: path.open("rb"), options, wanted, limited)


def _grid(
    name: str, opener: Opener, options: limits.Options, wanted: Sequence[str], limited: bool
) -> Grid:
    stem, ending = PurePosixPath(name).stem, PurePosixPath(name).suffix.lower()
    if ending in _PACKERS:
        return _grid(stem, _inside(opener, _PACKERS[ending]), options, wanted, limited)
    if ending == ".zip":
        member, options = _member(opener, options, limited)
        unzipped = _inside(opener, lambda stream: zipfile.ZipFile(stream).open(member))  # noqa: SIM115
        grid = _grid(member, unzipped, options, wanted, limited)
        grid.notes.insert(0, f"The archive's file {quoted(member)} was read.")
        return grid
    if ending in _WORKBOOKS:
        return workbook_grid(_all_bytes(opener), ending != ".ods", options, wanted)
    if ending in _PARQUET:
        return parquet_grid(opener)
    text = Text.of(opener, options.encoding, limited)
    if ending == ".arff":
        return arff_grid(text)
    return delimited_grid(text, options, may_use_spaces=ending in _LOOSE_TEXT)


class _Unpacked(io.BufferedReader):
    """An unpacking stream that closes the packed one with it."""

    def __init__(self, unpacked: Any, packed: Any) -> None:
        super().__init__(unpacked)
        self._packed = packed

    def close(self) -> None:
        super().close()
        self._packed.close()


def _inside(opener: Opener, unpack: Callable[..., Any]) -> Opener:
    def open_inside() -> _Unpacked:
        packed = opener()
        return _Unpacked(unpack(packed), packed)

    return open_inside


def _all_bytes(opener: Opener) -> bytes:
    data = bytearray()
    with opener() as stream:
        while part := stream.read(1 << 24):
            data += part
            limits.refuse_past(limits.MAX_BYTES, len(data), "bytes")
    return bytes(data)


def _member(opener: Opener, options: limits.Options, limited: bool) -> tuple[str, limits.Options]:
    """The archive's table, and the options that are left for reading it."""
    with opener() as stream, zipfile.ZipFile(stream) as archive:
        files = {
            entry.filename: entry
            for entry in archive.infolist()
            if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
        }
    tables = [name for name in files if name.lower().endswith(_TABLES)] or [
        name for name in files if "readme" not in name.lower() and not name.endswith(".names")
    ]
    if not tables:
        raise ValueError("the archive holds no table.")
    is_one_workbook = len(tables) == 1 and tables[0].lower().endswith(_WORKBOOKS)
    names_member = str(options.sheet).lower() == PurePosixPath(tables[0]).name.lower()
    if options.sheet is not None and (names_member or not is_one_workbook):
        name, options = chosen(options.sheet, list(files), "file"), replace(options, sheet=None)
    elif len(tables) > 1:
        raise ValueError(f"it holds {listed(tables, 10)}. Name one with the option sheet.")
    else:
        name = tables[0]
    if files[name].flag_bits & 1 or files[name].compress_type not in (0, 8, 12, 14):
        raise ValueError("it needs a password, or is packed in an unusual way. Unpack it first.")
    if name.lower().endswith(".zip"):
        raise ValueError("it holds another archive. Unpack it first.")
    if limited:
        limits.refuse_past(limits.MAX_BYTES, files[name].file_size, "bytes when unpacked")
    return name, options
