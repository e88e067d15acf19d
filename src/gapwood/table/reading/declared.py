"""Formats that declare each column's name and type: DataFrames, Parquet, SPSS, Stata, SAS, ARFF."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.columns import level_name
from gapwood.table.reading.delimited import decoded
from gapwood.table.reading.grid import BLOCK_CELLS, Block, Grid, in_blocks
from gapwood.table.reading.options import Limits, Options
from gapwood.table.reading.record import Decision
from gapwood.table.wording import listed

STATISTICAL = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta"}
STATISTICAL |= {".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,|\t)\s*({_QUOTED}|[^,\t]*)")
_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H"}
_JAVA_DATES |= {"h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"}
_JAVA_FIELD = re.compile(rf"(?=('[^']*'|{'|'.join(_JAVA_DATES)}))(?:'[^']*'|(\w)\2*)")


def frame_grid(frame: pd.DataFrame) -> Grid:
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(named) if named else frame
    if frame.empty:
        raise ValueError("it is empty.")
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame]
    columns = [_simple(_of_series(frame.iloc[:, j]), name) for j, name in enumerate(names)]
    categories = frozenset(j for j, kind in enumerate(frame.dtypes) if kind == "category")
    return Grid(iter([Block.of(columns, 1)]), names, categories)


def _of_series(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    elif isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    elif cells.dtype == "category":
        cells = cells.astype(object).map(level_name, na_action="ignore")
    try:
        return pa.chunked_array(pa.array(cells, from_pandas=True)).combine_chunks()
    except (pa.ArrowException, OverflowError):  # cells of several types, or of one that Arrow lacks
        return pa.array(cells.map(level_name, na_action="ignore"), from_pandas=True)


def _simple(cells: pa.Array, name: str) -> pa.Array:
    """As whole numbers, floats, timestamps or text."""
    if isinstance(cells, pa.ExtensionArray):
        return pa.array(cells.to_pandas().map(str, na_action="ignore"), pa.string())
    kind = cells.type
    if pa.types.is_nested(kind):
        raise ValueError(f"column {name!r} holds lists or records, not cells.")
    if pa.types.is_integer(kind):
        return cells
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64())
    if pa.types.is_decimal(kind):  # by its digits, for the nearest float and for exact long keys
        return cells.cast(pa.string()).cast(pa.float64()) if kind.scale else cells
    if pa.types.is_duration(kind):
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), False), _PER_SECOND[kind.unit])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", "UTC" if getattr(kind, "tz", None) else None), False)
    if pa.types.is_boolean(kind):
        return pc.if_else(cells, "True", "False")
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid as error:
        raise ValueError(f"column {name!r} holds binary data, not text. Remove it.") from error


def parquet_grid(stream: IO[bytes]) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(stream, buffer_size=1 << 16, coerce_int96_timestamp_unit="us")
    except pa.ArrowException as error:
        raise ValueError(f"it cannot be read as Parquet ({error})") from error
    schema, about = file.schema_arrow, file.schema_arrow.pandas_metadata or {}
    # pandas stores an index last, and one that counts in even steps only as its start and step.
    ranges = [at for at in about.get("index_columns", []) if isinstance(at, dict) and at["name"]]
    ranges = [at for at in ranges if str(at["name"]) not in schema.names]
    order = sorted(range(len(schema)), key=lambda j: schema[j].name != "__index_level_0__")
    names = [str(at["name"]) for at in ranges] + [schema[j].name for j in order]
    stated = {
        c["field_name"] for c in about.get("columns", []) if c["pandas_type"] == "categorical"
    }
    stated |= {column.name for column in schema if pa.types.is_dictionary(column.type)}

    def blocks() -> Iterator[Block]:
        done = 0
        for batch in file.iter_batches(max(BLOCK_CELLS // len(names), 200), use_threads=False):
            rows = pd.RangeIndex(done, done + len(batch))
            columns = [pa.array(at["start"] + at["step"] * rows) for at in ranges]
            columns += [_simple(batch.column(j), schema[j].name) for j in order]
            yield Block.of(columns, done + 1)
            done += len(batch)

    categories = frozenset(j for j, name in enumerate(names) if name in stated)
    shown = [name.replace("__index_level_0__", "") for name in names]
    return Grid(blocks(), shown, categories, least_rows=file.metadata.num_rows)


def statistical_grid(
    stream: IO[bytes], path: Path, ending: str, options: Options, limits: Limits
) -> Grid:
    """A column takes its value labels if each of its values has one, or if it is nominal."""
    import pyreadstat

    def read(**settings: Any) -> Any:
        stream.seek(0)
        settings |= {"encoding": options.encoding} if options.encoding and ending != ".por" else {}
        return getattr(pyreadstat, f"read_{STATISTICAL[ending]}")(stream, **settings)

    try:
        is_spss = STATISTICAL[ending] == "sav"
        about = read(metadataonly=True, **{"user_missing": True} if is_spss else {})[1]
        limits.check(about.number_rows or 0, about.number_columns)
        most = min(limits.rows, limits.cells / max(about.number_columns, 1), 2**31 - 2)
        frame, labels = read(row_limit=int(most) + 1)[0], dict(about.variable_value_labels)
        catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        if ending == ".sas7bdat" and (found := next(filter(Path.is_file, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(found)[1].value_labels
            labels = {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it cannot be read as a {ending} file ({error}).") from error
    codes, notes = options.codes(list(frame))[0], []
    for name in about.missing_ranges:
        notes.append(Decision("The file's own missing codes were read as gaps.", name, True))
    for name, own in labels.items():
        cells = frame[name].mask(
            frame[name].map(level_name).isin(codes[name]) | (frame[name] == "")
        )
        values = cells.dropna().unique()
        used = {value: own[value] for value in values if value in own}
        if used and (len(used) == len(values) or about.variable_measure.get(name) == "nominal"):
            texts = pd.Series({value: used.get(value) or level_name(value) for value in values})
            for value in texts.index[texts.duplicated(keep=False)]:
                texts[value] += f" ({level_name(value)})"
            frame[name] = cells.map(texts).astype("category")
            notes.append(Decision("Its codes were replaced by their value labels.", name, True))
        elif used:
            shown = listed(f"{level_name(value)} ({label})" for value, label in used.items())
            note = f"Only some values have labels, so all were kept as they are: {shown}."
            notes.append(Decision(f"{note} Declare any gaps with the option missing.", name))
    return replace(frame_grid(frame), notes=notes)


def arff_grid(stream: IO[bytes], options: Options, limits: Limits) -> Grid:
    text, least_rows, notes = decoded(stream, options.encoding, limits)
    uncommented = (_COMMENT.sub(r"\1", line) if "%" in line else line for line in text)
    lines = ((row, line.strip()) for row, line in enumerate(uncommented, 1) if line.strip())
    names, kinds, rows = [], [], []
    for _, line in lines:
        if line.lower().startswith("@data") and names:
            break
        if found := _ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
            kinds.append(found[2])
            limits.check(0, len(names))
    else:
        raise ValueError("it is not ARFF, which has @attribute lines and then a @data line.")
    levels = [_values(kind.strip("{} ")) if kind[:1] == "{" else [] for kind in kinds]
    # A sparse row leaves out zeros and each category's first level.
    defaults = dict(enumerate(own[0] if own else "0" for own in levels))
    # The levels 0 and 1 mean the same to a model as numbers, which a CSV copy would give.
    categories = frozenset(j for j, own in enumerate(levels) if own and set(own) != {"0", "1"})

    def records() -> Iterator[list[str]]:
        for row, line in lines:
            if line.startswith("{"):
                given = {int(j): _unquoted(value.strip()) for j, value in _ENTRY.findall(line)}
                record = list((defaults | given).values())
            else:
                record = _values(line)
            if len(record) != len(names):
                raise ValueError(f"row {row} has {len(record)} values for {len(names)} attributes.")
            rows.append(row)
            yield record

    def blocks() -> Iterator[Block]:
        for block in in_blocks(records(), len(names)):
            columns = [
                cells if j in categories else _as_declared(cells, names[j], kinds[j])
                for j, cells in enumerate(block.columns)
            ]
            yield Block(columns, np.array(rows), block.lengths)
            rows.clear()

    return Grid(blocks(), names, categories, ",", least_rows - len(names), notes)


def _as_declared(cells: pa.ChunkedArray, name: str, kind: str) -> pa.ChunkedArray:
    word, pattern = [*kind.split(maxsplit=1), "", ""][:2]
    try:
        if word.lower() != "date":
            return cells if word.lower() == "string" else cells.cast(pa.float64())
        form = _JAVA_FIELD.sub(lambda m: _JAVA_DATES.get(m[1], m[1].strip("'")), _unquoted(pattern))
        dates = pd.to_datetime(cells.to_pandas(), format=form or "ISO8601", utc="%z" in form)
    except ValueError as error:
        reason = str(error).splitlines()[0].removesuffix(" You might want to try:")
        raise ValueError(f"attribute {name!r} is declared {kind}, but is not: {reason}") from error
    return pa.chunked_array(_simple(pa.array(dates), name))


def _values(line: str) -> list[str]:
    return [_unquoted(value.strip()) for value in _VALUE.findall(line)]


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return "" if value == "?" else value
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:-1])
