"""CSV files in which text stays text in a spreadsheet, and numbers keep every digit."""

import codecs
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

FORMULA = r"'*(?:[\t\r]|\s*[-=+@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
"""How a text starts that a spreadsheet would run. It is written after an apostrophe."""

_HARMLESS = r"^(-\d*[.,]?\d+([eE][-+]?\d+)?|[-+/]+)$"  # a negative number, or only signs
_NEEDS_QUOTES = r"[\",;|\t\r\n']|^\s|\s$|^0\d"
_BLOCK_CELLS = 1_000_000


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], to: str | Path | IO[Any]) -> None:
    """Writes a table, or its parts one after another, as UTF-8 and without the index.

    A path is replaced only once all is written. If it holds more than ASCII, it starts with the
    byte order mark without which Excel garbles such text. Text that a spreadsheet would run as a
    formula gets an apostrophe in front, which `read_table` removes.

    Parameters
    ----------
    frames : DataFrame or iterable of DataFrame
        The table, or its parts, which must have the same columns.
    to : str, path or open file
        Where to write. An open file may take text or bytes.

    Returns
    -------
    None

    Examples
    --------
    >>> import sys
    >>> import pandas as pd
    >>> from gapwood.table.writing import write_csv
    >>> write_csv(pd.DataFrame({"note": ["=1+1", "ok"], "x": [0.5, None]}), sys.stdout)
    note,x
    "'=1+1",0.5
    ok,
    """
    parts = _lines([frames] if isinstance(frames, pd.DataFrame) else frames)
    if isinstance(to, str | os.PathLike):
        _write_file(parts, Path(to))
        return
    for part in parts:
        to.write(part.decode() if isinstance(to, io.TextIOBase) else part)


def as_text(cells: pd.Series) -> pd.Series:
    """The cells as `write_csv` spells them, before any quoting. A gap stays a gap."""
    return _spelled(cells).to_pandas().set_axis(cells.index).rename(cells.name)


def _write_file(parts: Iterator[bytes], path: Path) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as stream:
            stream.writelines(parts)
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: its folder does not exist.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        written, is_ascii = Path(scratch, "plain"), True
        with written.open("wb") as stream:
            for part in parts:
                is_ascii &= part.isascii()
                stream.write(part)
        if not is_ascii:
            plain, written = written, Path(scratch, "marked")
            with plain.open("rb") as source, written.open("wb") as stream:
                stream.write(codecs.BOM_UTF8)
                shutil.copyfileobj(source, stream)
        if path.exists():
            shutil.copymode(path, written)
        written.replace(path)


def _lines(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    names = None
    for frame in frames:
        if names is None:
            names = frame.columns
            header = _guarded(pa.array([str(name) for name in names], pa.string()))
            yield (",".join(header.to_pylist()) + "\n").encode()
        elif not frame.columns.equals(names):
            raise ValueError("The parts of one CSV file must have the same columns.")
        step = max(_BLOCK_CELLS // max(len(names), 1), 100)
        for start in range(0, len(frame) if len(names) else 0, step):
            fields = [_fields(cells) for _, cells in frame.iloc[start : start + step].items()]
            rows = pc.binary_join_element_wise(*fields, ",", null_handling="replace")
            # A row with nothing in it would be skipped on reading.
            is_empty = pc.equal(pc.binary_length(rows), len(fields) - 1)
            rows = pc.if_else(is_empty, ",".join(["NA"] * len(fields)), rows)
            whole = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
            yield whole[0].as_buffer().to_pybytes() + b"\n"


def _fields(cells: pd.Series) -> pa.Array:
    texts = _spelled(cells)
    if types.is_numeric_dtype(cells) or types.is_datetime64_any_dtype(cells):
        return texts
    distinct = texts.dictionary_encode()
    return _guarded(distinct.dictionary).take(distinct.indices)


def _guarded(texts: pa.Array) -> pa.Array:
    runs = pc.and_not(
        pc.match_substring_regex(texts, f"^{FORMULA}"),
        pc.match_substring_regex(texts, _HARMLESS),
    )
    texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    inside = pc.replace_substring(texts, '"', '""')
    in_quotes = pc.binary_join_element_wise('"', inside, '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), in_quotes, texts)


def _spelled(cells: pd.Series) -> pa.Array:
    if types.is_datetime64_any_dtype(cells):
        return _dates(cells)
    if types.is_timedelta64_dtype(cells):
        cells = cells.dt.total_seconds()
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if not (cells.dtype.kind in "fiu" or isinstance(cells.dtype, pd.StringDtype)):
        cells = cells.astype(object).map(str, na_action="ignore").astype(object)
    texts = pa.array(cells, from_pandas=True).cast(pa.string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _dates(cells: pd.Series) -> pa.Array:
    """ISO dates. Each one's spelling depends on it alone, so not on how a table is split."""
    zoned = cells.dt.tz is not None
    moments = (cells.dt.tz_convert(None) if zoned else cells).to_numpy()
    texts = pa.array(np.datetime_as_string(moments, "us"), pa.string(), mask=np.isnat(moments))
    texts = pc.replace_substring_regex(pc.replace_substring(texts, "T", " "), r"\.0+$", "")
    if zoned:
        return pc.binary_join_element_wise(texts, "Z", "")
    return pc.replace_substring_regex(texts, " 00:00:00$", "")
