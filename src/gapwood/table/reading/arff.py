"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice

import pyarrow.csv

from gapwood.table.reading.grid import Block, Grid
from gapwood.table.reading.options import check_size
from gapwood.table.reading.text import Text, text_blocks

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t]*)[ ]*(?:[,\t]|$)")
_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def arff_grid(text: Text) -> Grid:
    names, levels, n_lines = _attributes(text)
    # A sparse row leaves out zeros and each category's first level.
    defaults = [own[0] if own else "0" for own in levels]

    def split(block: str, first_row: int) -> list[list[str]]:
        lines = map(_uncommented, block.split("\n")[:-1])
        return [
            _sparse(line, defaults, row) if line.startswith("{") else _values(line)
            for row, line in enumerate(lines, first_row)
        ]

    def plain(block: str) -> pyarrow.csv.ParseOptions | None:
        special = any(mark in block for mark in "'\"%{\t")
        return None if special else pyarrow.csv.ParseOptions(ignore_empty_lines=False)

    def blocks(skip: int, width: int) -> Iterator[Block]:
        with text.open() as stream:
            for _ in islice(stream, n_lines):
                pass
            yield from text_blocks(stream, n_lines + 1, width, plain, split)

    # Two levels mean the same to a model as numbers, which is what a CSV copy would give.
    labels = frozenset(j for j, own in enumerate(levels) if own and set(own) != {"0", "1"})
    least_rows = text.least_rows - n_lines
    return Grid(blocks, (), names, labels, ",", least_rows, text.notes)


def _attributes(text: Text) -> tuple[list[str], list[list[str]], int]:
    """The names, the levels of each category, and the number of lines up to the data."""
    names: list[str] = []
    levels: list[list[str]] = []
    with text.open() as stream:
        for number, line in enumerate(map(_uncommented, stream), 1):
            if line.lower().startswith("@data") and names:
                return names, levels, number
            if found := _ATTRIBUTE.match(line):
                if found[2].lower().startswith("relational"):
                    raise ValueError(f"its attribute {found[1]} is relational, so not a column.")
                names.append(_unquoted(found[1]))
                levels.append(_values(found[2].strip("{} ")) if found[2][:1] == "{" else [])
                check_size(0, len(names))
    raise ValueError("it is not ARFF, which has @attribute lines and then a @data line.")


def _uncommented(line: str) -> str:
    return (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _values(line: str) -> list[str]:
    found = [match[1] for match in _VALUE.finditer(line) if match.start() < len(line)]
    return [_unquoted(value.strip()) for value in found]


def _sparse(line: str, defaults: list[str], row: int) -> list[str]:
    record = defaults.copy()
    for place, value in _ENTRY.findall(line):
        if int(place) >= len(record):
            raise ValueError(f"row {row} names attribute {place}, but there are {len(record)}.")
        record[int(place)] = _unquoted(value.strip())
    return record


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
