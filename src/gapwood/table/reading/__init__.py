"""From a file as people save it to a DataFrame, with a record of every decision on the way."""

from gapwood.table.reading.record import ColumnRule, Decision, Limits, Reading, Table
from gapwood.table.reading.tables import read_chunks, read_file, read_frame, read_table

__all__ = ["ColumnRule", "Decision", "Limits", "Reading", "Table"]
__all__ += ["read_chunks", "read_file", "read_frame", "read_table"]
