"""From a file as people save it to a DataFrame, with a record of every decision on the way."""

from gapwood.table.reading.chunks import read_chunks
from gapwood.table.reading.record import ColumnRule, Decision, Reading, Table
from gapwood.table.reading.whole import read_file, read_frame, read_table

__all__ = [
    "ColumnRule",
    "Decision",
    "Reading",
    "Table",
    "read_chunks",
    "read_file",
    "read_frame",
    "read_table",
]
