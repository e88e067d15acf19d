"""Formats that declare each column's type: DataFrames, Parquet, SPSS, Stata, SAS and ARFF."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from gapwood.table.columns import level_name
from gapwood.table.reading.record import BLOCK_CELLS, Block, Decision, Grid, Limits, Options, Wanted
from gapwood.table.reading.words import flat_name, places
from gapwood.table.wording import listed

STATISTICAL = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H"}
_JAVA_DATES |= {"h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"}


def frame_grid(frame: pd.DataFrame) -> Grid:
    named = [name for name in frame.index.names if name is not None and name not in frame]
    if (frame := frame.reset_index(named) if named else frame).empty:
        raise ValueError("it is empty.")
    names = list(map(flat_name, frame))
    columns = [_simple(_of_series(frame.iloc[:, j]), name) for j, name in enumerate(names)]
    categories = {j for j, kind in enumerate(frame.dtypes) if kind == "category"}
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
    if isinstance(cells, pa.ExtensionArray | pa.BooleanArray | pa.Time64Array):
        return pa.array(cells.to_pandas().map(str, na_action="ignore"), pa.string())
    if pa.types.is_nested(kind := cells.type):
        raise ValueError(f"column {name!r} holds lists or records, not cells.")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells if pa.types.is_integer(kind) else cells.cast(pa.float64())
    if pa.types.is_decimal(kind):  # by its digits, for the nearest float and for exact long keys
        return cells.cast(pa.string()).cast(pa.float64()) if kind.scale else cells
    if pa.types.is_duration(kind):
        return pa.array(cells.to_pandas().dt.total_seconds())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", "UTC" if getattr(kind, "tz", None) else None), False)
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid as error:
        raise ValueError(f"column {name!r} holds binary data, not text. Remove it.") from error


def parquet_grid(stream: IO[bytes]) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, buffer_size=1 << 16, coerce_int96_timestamp_unit="us")
    schema, about = file.schema_arrow, file.schema_arrow.pandas_metadata or {}
    # pandas stores an index last, and one that counts in even steps only as its start and step.
    ranges = [at for at in about.get("index_columns", []) if isinstance(at, dict)]
    ranges = [at for at in ranges if at["name"] not in (None, *schema.names)]
    order = sorted(enumerate(schema.names), key=lambda own: own[1] != "__index_level_0__")
    names = [str(at["name"]) for at in ranges] + [name for _, name in order]
    stated = {c["name"] for c in about.get("columns", []) if c["pandas_type"] == "categorical"}
    stated |= {column.name for column in schema if pa.types.is_dictionary(column.type)}

    def blocks(done: int = 0) -> Iterator[Block]:
        for batch in file.iter_batches(max(BLOCK_CELLS // len(names), 200), use_threads=False):
            rows = pd.RangeIndex(done, done := done + len(batch))
            index = [pa.array(at["start"] + at["step"] * rows) for at in ranges]
            yield Block.of(index + [_simple(batch[j], name) for j, name in order], rows.start + 1)

    categories = {j for j, name in enumerate(names) if name in stated}
    shown = [name.replace("__index_level_0__", "") for name in names]
    return Grid(blocks(), shown, categories, least_rows=file.metadata.num_rows)


def statistical_grid(
    stream: IO, path: Path, ending: str, wanted: Wanted, options: Options, limits: Limits
) -> Grid:
    """Value labels are taken as in training, or if every value has one, or if they are nominal."""
    import pyreadstat

    kind = {".zsav": "sav", ".xpt": "xport"}.get(ending, ending[1:])
    read = getattr(pyreadstat, f"read_{kind}")
    settings: dict = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
    try:
        with_codes = {"user_missing": True} if kind == "sav" else {}
        about = read(stream, metadataonly=True, **with_codes, **settings)[1]
        limits.check(about.number_rows or 0, about.number_columns)
        stream.seek(0)  # not every format states its number of rows
        most = min(limits.rows, limits.cells / max(about.number_columns, 1), 2**31 - 2)
        frame, labels = read(stream, row_limit=int(most) + 1, **settings)[0], about.value_labels
        for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
            if kind == "sas7bdat" and catalog.is_file():
                labels = pyreadstat.read_sas7bcat(catalog, **settings)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it cannot be read as a {ending} file ({error}).") from error
    codes = options.codes(list(frame))[0]
    notes = [Decision("Its missing codes are gaps.", name, True) for name in about.missing_ranges]
    rules = dict(zip(places([*wanted], list(frame)), wanted.values(), strict=True))
    for name, key in about.variable_to_label.items():
        own, cells, rule = labels.get(key, {}), frame[name], rules.get(frame.columns.get_loc(name))
        gaps = ("", *codes[name], *(rule.missing if rule else ()))
        values = [value for value in cells.dropna().unique() if level_name(value) not in gaps]
        used = {value: own[value] for value in values if value in own}
        are_names = len(used) == len(values) or about.variable_measure.get(name) == "nominal"
        if used and (rule.kind == "label" if rule else are_names):
            texts = pd.Series({value: used.get(value) or level_name(value) for value in values})
            for value in texts.index[[[*own.values()].count(text) > 1 for text in texts]]:
                texts[value] += f" ({level_name(value)})"
            frame[name] = cells.map(texts).astype("category")
            notes.append(Decision("Its codes were replaced by their value labels.", name, True))
        elif used and not rule:
            shown = listed(f"{level_name(value)} ({label})" for value, label in used.items())
            note = f"Only some values have labels, so all were kept as they are: {shown}."
            notes.append(Decision(f"{note} Declare any gaps with the option missing.", name))
    return replace(frame_grid(frame), notes=notes)


def arff_grid(text: IO[str]) -> Grid:
    bare = (re.sub(rf"({_QUOTED})|(?:^|\s)%.*", r"\1", s) if "%" in s else s for s in text)
    lines = ((row, line.strip()) for row, line in enumerate(bare, 1) if line.strip())
    names, kinds, rows = list[str](), list[str](), list[int]()
    while not (line := next(lines, (0, ""))[1]).lower().startswith("@data") or not names:
        if found := re.match(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", line):
            names.append(_unquoted(found[1]))
            kinds.append(found[2])
        elif not line:
            raise ValueError("it is not ARFF, which has @attribute lines and then a @data line.")
    levels = [_values(kind.strip("{} ")) if kind[0] == "{" else [] for kind in kinds]
    # The levels 0 and 1 mean the same to a model as numbers, which a CSV copy would give.
    categories = {j for j, own in enumerate(levels) if own and set(own) != {"0", "1"}}

    def record(row: int, line: str) -> list[str]:
        if line.startswith("{"):  # a sparse row leaves out zeros and each category's first level
            given = {int(j): v for j, v in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]*)", line)}
            defaults = {j: repr(own[0]) if own else "0" for j, own in enumerate(levels)}
            line = ",".join((defaults | given).values())
        if len(values := _values(line)) != len(names):
            raise ValueError(f"row {row} has {len(values)} values for {len(names)} attributes.")
        rows.append(row)
        return values

    def typed(block: Block) -> Block:
        cells = enumerate(block.cells)
        own = [c if j in categories else _as_declared(c, names[j], kinds[j]) for j, c in cells]
        return replace(Block.of(own, 0), rows=pd.Index(rows[-len(block) :]).to_numpy())

    blocks = map(typed, Block.of_records((record(*line) for line in lines), len(names)))
    return Grid(blocks, names, categories)


def _as_declared(cells: pa.ChunkedArray, name: str, kind: str) -> Any:
    word, pattern = [*kind.split(maxsplit=1), ""][:2]
    field = rf"(?=('[^']*'|{'|'.join(_JAVA_DATES)}))(?:'[^']*'|(\w)\2*)"
    try:
        if word.lower() != "date":
            return cells if word.lower() == "string" else cells.cast(pa.float64())
        form = re.sub(field, lambda m: _JAVA_DATES.get(m[1], m[1].strip("'")), _unquoted(pattern))
        dates = pd.to_datetime(cells.to_pandas(), format=form or "ISO8601", utc="%z" in form)
    except ValueError as error:
        reason = str(error).splitlines()[0].removesuffix(" You might want to try:")
        raise ValueError(f"attribute {name!r} is declared {kind}, but is not: {reason}") from error
    return _simple(pa.array(dates), name)


def _values(line: str) -> list[str]:
    return [_unquoted(v.strip()) for v in re.findall(rf"(?:^|,|\t)\s*({_QUOTED}|[^,\t]*)", line)]


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return "" if value == "?" else value
    return re.sub(r"\\(.)", lambda m: m[1].translate(str.maketrans("ntr", "\n\t\r")), value[1:-1])
