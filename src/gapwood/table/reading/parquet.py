"""Parquet, whose numbers and dates keep their types."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.grid import Block, Grid, Opener
from gapwood.table.reading.words import quoted

_BLOCK_CELLS = 1_000_000
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def parquet_grid(opener: Opener) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        with opener() as stream, ParquetFile(stream) as file:
            schema, n_rows = file.schema_arrow, file.metadata.num_rows
    except pa.ArrowException as error:
        raise ValueError(f"it cannot be read as Parquet ({error})") from error
    for column in schema:
        if pa.types.is_nested(column.type):
            raise ValueError(f"column {quoted(column.name)} holds lists or records, not cells.")
    # pandas stores an unnamed index last, under a name of its own making.
    order = sorted(range(len(schema)), key=lambda j: schema[j].name != "__index_level_0__")
    names = [schema[j].name.replace("__index_level_0__", "") for j in order]
    labels = frozenset(i for i, j in enumerate(order) if pa.types.is_dictionary(schema[j].type))

    def blocks(skip: int, width: int) -> Iterator[Block]:
        with opener() as stream, ParquetFile(stream, buffer_size=1 << 16) as file:
            for batch in file.iter_batches(max(_BLOCK_CELLS // width, 200), use_threads=False):
                yield Block.of([_simple(batch.column(j)) for j in order], skip + 1)
                skip += len(batch)

    return Grid(
        blocks, names=names, labels=labels, separator=",", least_rows=n_rows, has_blank_lines=False
    )


def _simple(cells: pa.Array) -> pa.Array:
    """As floats, timestamps or text. Integers become text, in which a long code stays exact."""
    if isinstance(cells, pa.ExtensionArray):
        return pa.array(cells.to_pandas().map(str, na_action="ignore"), pa.string())
    kind = cells.type
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # by its digits, for the nearest float
    if pa.types.is_duration(kind):
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), False), _PER_SECOND[kind.unit])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", "UTC" if getattr(kind, "tz", None) else None), False)
    return cells.cast(pa.string())
