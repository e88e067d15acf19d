"""Reading a copy of a catalogued table, and refusing any file that holds something else."""

import csv
import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

ENDINGS = (".zip", ".xls", ".xlsx", ".arff", ".arff.gz", ".csv", ".csv.gz", ".tsv", ".txt")

_GAPS = {"", "?", "na", "n/a", "#n/a", "nan", "null"}

Grid = Sequence[Sequence[object]]


class Contents(BaseModel):
    """What a table must hold. `member` is its file in the publisher's archive.

    A wide table lists only some `columns`, and counts the `further_columns`. Those are all the
    others that have a name, except the `ignored` ones.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    title: str
    member: str
    columns: list[str]
    further_columns: int = 0
    ignored: list[str] = []
    rows: int
    gaps: int
    values_sha256: str


def read_copy(path: str | Path, contents: Contents) -> pd.DataFrame:
    """The table as floats, with its rows sorted, so that every copy of it gives one result.

    The checksum is of the values, which makes it safe to be lenient about the file's layout.
    """
    try:
        grids = _grids(Path(path).name, Path(path).read_bytes(), contents.member)
        grid, header, places = _under_header(grids, contents.columns)
        further = _further(grid[header], contents) if contents.further_columns else {}
        names = [*contents.columns, *further]
        table = _sorted(_numbers(grid, header, [*places, *further.values()], names))
        if len(table) != contents.rows:
            raise ValueError(f"it has {len(table):,} rows, not {contents.rows:,}")
        if (gaps := table.isna().to_numpy().sum()) != contents.gaps:
            raise ValueError(f"it has {gaps:,} empty cell(s), not {contents.gaps:,}")
        if values_sha256(table) != contents.values_sha256:
            raise ValueError(
                "its columns and its number of rows are right, but its values fail the checksum; "
                "some may have been edited or rounded"
            )
    except (ValueError, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not {contents.title}: {error}.") from error
    return table


def values_sha256(table: pd.DataFrame) -> str:
    """A checksum of a table of numbers that ignores the order of its rows."""
    values = _sorted(table.astype(np.float64)).to_numpy()
    # A gap and a zero each have several bit patterns.
    canonical = np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8")
    return hashlib.sha256(canonical.tobytes(order="C")).hexdigest()


def _sorted(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(list(table.columns), ignore_index=True)


def _grids(name: str, data: bytes, member: str) -> Iterator[Grid]:
    """The file's cells, once for each way of reading it: each sheet, or each separator."""
    stem, _, ending = name.lower().rpartition(".")
    if ending == "gz":
        yield from _grids(stem, gzip.decompress(data), member)
    elif ending == "zip":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            inside = {PurePosixPath(entry).name.lower(): entry for entry in archive.namelist()}
            if member.lower() not in inside:
                raise ValueError(f"the archive holds no {member!r}, only {archive.namelist()[:10]}")
            yield from _grids(member, archive.read(inside[member.lower()]), member)
    elif ending in ("xls", "xlsx"):
        yield from _sheets(data)
    elif b"\0" in data:
        raise ValueError("it is not UTF-8 text; save it as UTF-8")
    else:
        lines = data.decode("utf-8-sig", errors="replace").splitlines()
        if ending == "arff":
            lines = _arff_as_csv(lines)
        for separator in ",;\t|":
            try:
                yield list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"it cannot be read as text ({error})") from error


def _sheets(data: bytes) -> Iterator[Grid]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            io.BytesIO(data), sheet_name=None, header=None, engine="calamine", na_filter=False
        )
    except CalamineError as error:
        raise ValueError(f"it cannot be read as a spreadsheet ({error})") from error
    return (sheet.to_numpy().tolist() for sheet in sheets.values())


def _arff_as_csv(lines: list[str]) -> list[str]:
    """The names take the place of the @data line, so that every row keeps its line number."""
    words = [[*line.split(), "", ""] for line in lines]
    names = [second.strip("'\"") for first, second, *_ in words if first.lower() == "@attribute"]
    return [
        ",".join(names) if first.lower() == "@data" else "" if first[:1] in "@%" else line
        for line, (first, *_) in zip(lines, words, strict=True)
    ]


def _under_header(grids: Iterator[Grid], columns: list[str]) -> tuple[Grid, int, list[int]]:
    """The grid that has a row naming every column, that row's number, and the columns' places."""
    wanted = [_plain(name) for name in columns]
    absent = columns
    for grid in grids:
        for number, row in enumerate(grid):
            names = [_plain(cell) for cell in row]
            present = set(names)
            if present.isdisjoint(wanted):
                continue
            lacking = [c for c, name in zip(columns, wanted, strict=True) if name not in present]
            if not lacking:
                return grid, number, [names.index(name) for name in wanted]
            absent = min(absent, lacking, key=len)
    listed = ", ".join(absent[:5]) + (", ..." if len(absent) > 5 else "")
    if len(absent) == len(columns):
        raise ValueError(f"no row names its columns ({listed})")
    raise ValueError(f"it lacks the columns {listed}")


def _further(header: Sequence[object], contents: Contents) -> dict[str, int]:
    """The places of the unlisted columns, in an order that the file's own cannot change."""
    skipped = {"", *map(_plain, [*contents.columns, *contents.ignored])}
    found = sorted((_plain(cell), place) for place, cell in enumerate(header))
    places = {str(header[place]).strip(): place for name, place in found if name not in skipped}
    if len(places) != contents.further_columns:
        raise ValueError(
            f"it has {len(places):,} columns besides {', '.join(contents.columns)}, "
            f"not {contents.further_columns:,}"
        )
    return places


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name))).lower()


def _numbers(grid: Grid, header: int, places: list[int], columns: list[str]) -> pd.DataFrame:
    rows = []
    for number, row in enumerate(grid[header + 1 :], header + 2):
        cells = [str(row[place]).strip() if place < len(row) else "" for place in places]
        if any(cells):
            rows.append([_number(*pair, number) for pair in zip(cells, columns, strict=True)])
    return pd.DataFrame(rows, columns=columns, dtype=np.float64)


def _number(cell: str, column: str, line: int) -> float:
    try:
        return np.nan if cell.lower() in _GAPS else float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(
            f"line {line} has {cell[:40]!r} in column {column}, which is not a plain number"
        ) from None
