"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pyarrow.csv

from gapwood.table.reading.grid import Block, Grid, first_rows
from gapwood.table.reading.options import MAX_ROW_BYTES, Options
from gapwood.table.reading.record import Routine
from gapwood.table.reading.text import Text, text_blocks

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_SIZE = 8_000
_IN_APOSTROPHES = re.compile(r"(^|[,;\t|])'[^'\n]*'([,;\t|]|$)", re.MULTILINE)
_MARKUP = re.compile(r'\s*(<!doctype|<html|<\?xml|<table|\[?\s*\{\s*"[^"\n]*"\s*:)', re.IGNORECASE)


def delimited_grid(text: Text, options: Options, may_use_spaces: bool) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with text.open() as stream:
        lines = [*stream.readlines(_SAMPLE_SIZE), stream.readline()]  # a wide header and a row
    sample = "".join(lines).removeprefix("\ufeff")
    if not sample.strip():
        raise ValueError("it is empty.")
    if _MARKUP.match(sample):
        raise ValueError("it is not a table, but HTML, XML or JSON. Save the table as CSV.")
    stated = re.match(r'"?sep=([ -~\t])"?[,;\t]*\n', sample, re.IGNORECASE)
    separator = options.separator or (stated and stated[1])
    dialect = _dialect(sample, separator or ",;\t|" + " " * may_use_spaces)
    dialect["delimiter"] = separator or dialect["delimiter"]

    def records(stream: TextIO) -> Iterator[list[str]]:
        if stated:  # a spreadsheet does not show this line, so it has no row number
            stream.readline()
        return _records(iter(stream.readline, ""), dialect, 1)

    def plain(block: str) -> pyarrow.csv.ParseOptions | None:
        separator, quote = dialect["delimiter"], dialect["quotechar"]
        if separator == " " or (
            quote in block and (block.count(quote) % 2 or f"{separator} {quote}" in block)
        ):
            return None
        return pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=quote,
            escape_char=dialect["escapechar"] or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        )

    def blocks(skip: int, width: int) -> Iterator[Block]:
        with text.open() as stream:

            def split(block: str, first_row: int) -> list[list[str]]:
                lines = chain(io.StringIO(block), iter(stream.readline, ""))
                return list(_records(lines, dialect, first_row, block.count("\n")))

            for _ in islice(records(stream), skip):
                pass
            yield from text_blocks(stream, skip + 1, width, plain, split)

    with text.open() as stream:
        head = first_rows(records(stream), options.header_row or 0)
    separator = dialect["delimiter"]
    marks = _SEPARATORS.get(separator, repr(separator))
    notes = [*text.notes, Routine(f"Cells are separated by {marks}.")]
    return Grid(blocks, head, separator=separator, least_rows=text.least_rows, notes=notes)


def _dialect(sample: str, separators: str) -> dict[str, Any]:
    import clevercsv

    # Apostrophes that enclose no cell would only make the detector's candidates tie.
    unwanted = "\0" if '"' not in sample and _IN_APOSTROPHES.search(sample) else "[\0']"
    found = clevercsv.Detector().detect(re.sub(unwanted, "", sample), delimiters=separators)
    if found is None and len(separators) > 1:
        raise ValueError("it is unclear what separates its cells. Set the option separator.")
    return {
        "delimiter": (found and found.delimiter) or ",",
        "quotechar": "'" if found and found.quotechar == "'" else '"',
        "escapechar": "\\" if found and found.escapechar == "\\" else None,
        "skipinitialspace": True,
    }


def _records(
    lines: Iterator[str], dialect: dict[str, Any], row: int, n_lines: int | None = None
) -> Iterator[list[str]]:
    """The rows that start in the first `n_lines`. A stray quote must not swallow other rows."""
    taken: list[str] = []

    def watched() -> Iterator[str]:
        for line in chain(lines, ["\n"]):  # a quote still open at the end takes this line too
            taken.append(line)
            yield line

    reader = csv.reader(watched(), **dialect)
    try:
        for record in reader:
            if len(taken) > 1:
                list(csv.reader(taken, **dialect, strict=True))
            taken.clear()
            yield record
            row += 1
            if n_lines is not None and reader.line_num >= n_lines:
                return
    except csv.Error as error:
        raise ValueError(
            f"a quote that opens in row {row} is not closed at the end of a cell. Close it or "
            "remove it."
        ) from error
