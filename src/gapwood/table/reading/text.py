"""A text file as blocks of whole rows."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TextIO

import pyarrow as pa
import pyarrow.csv

from gapwood.table.reading import options as limits
from gapwood.table.reading.grid import Block, Opener, Records

BLOCK_SIZE = 1 << 20
# A table has too little prose to tell code pages apart: with more of them, café became Thai.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@dataclass(frozen=True)
class Text:
    opener: Opener
    encoding: str
    least_rows: int

    @classmethod
    def of(cls, opener: Opener, encoding: str | None, limited: bool) -> "Text":
        """Passes over the bytes once, so that a cut or huge file is refused before any work."""
        import chardet

        n_bytes = n_rows = since_line_end = 0
        sample = b""
        with opener() as stream:
            for part in iter(partial(stream.read, BLOCK_SIZE), b""):
                if not sample or (sample.isascii() and not part.isascii()):
                    sample = part
                n_bytes += len(part)
                n_rows += 0 if b'"' in part else part.count(b"\n")  # quotes can hold line ends
                since_line_end = 0 if b"\n" in part or b"\r" in part else since_line_end + len(part)
                limits.refuse_past(limits.MAX_ROW_BYTES, since_line_end, "bytes in one row")
                if limited:
                    limits.refuse_past(limits.MAX_BYTES, n_bytes, "bytes of text")
                    limits.refuse_past(limits.MAX_ROWS, n_rows - 1000, "rows")
        encoding = (
            encoding
            or chardet.detect(
                sample, max_bytes=BLOCK_SIZE, include_encodings=_ENCODINGS, compat_names=False
            )["encoding"]
        )
        if encoding is None:
            raise ValueError(
                "it is not a table in text. If it is a workbook, an archive or Parquet, give it "
                "that format's ending; if it is text, name its encoding with the option encoding."
            )
        return cls(opener, encoding, max(n_rows - 1000, 0))

    @property
    def notes(self) -> list[str]:
        if self.encoding.startswith(("utf", "ascii")):
            return []
        return [
            f"The text was read in the encoding {self.encoding}. If letters look wrong, name "
            "another with the option encoding."
        ]

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self.opener(), self.encoding) as stream:
                yield stream
        except UnicodeError as error:
            raise ValueError(
                f"not all of it is {self.encoding} text. Save it as UTF-8, or name its encoding "
                "with the option encoding."
            ) from error


def text_blocks(
    stream: TextIO,
    first_row: int,
    width: int,
    plain: Callable[[str], pyarrow.csv.ParseOptions | None],
    split: Callable[[str, int], Records],
) -> Iterator[Block]:
    """Arrow parses a block whose every line is one full row, and `split` parses any other."""
    while text := stream.read(max(BLOCK_SIZE, 1000 * width)):
        text = (text + stream.readline()).removesuffix("\n") + "\n"
        block = _regular(text, first_row, width, plain(text))
        if block is None:
            block = Block.of_records(split(text, first_row), first_row, width)
        first_row += len(block)
        yield block


def _regular(
    text: str, first_row: int, width: int, syntax: pyarrow.csv.ParseOptions | None
) -> Block | None:
    if syntax is None:
        return None
    data, names = text.encode(), [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
            syntax,
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return Block.of(table.columns, first_row) if len(table) == data.count(b"\n") else None
