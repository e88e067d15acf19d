"""CSV and its relatives."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gapwood.table.reading.record import Block, Decision, Grid, Limits, Options
from gapwood.table.reading.words import utf8_bytes

BLOCK_SIZE, MAX_ROW_BYTES = 1 << 22, 20_000_000
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949")
_WORD_OF_OTHER_SCRIPT = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{3,}")
_IN_APOSTROPHES = re.compile(r"(^|[,;\t|])'[^'\n]*'([,;\t|]|$)", re.MULTILINE)
_MARKUP = re.compile(r'\s*(<!doctype|<html|<\?xml|<table|\[?\s*\{\s*"[^"\n]*"\s*:)', re.IGNORECASE)


def decoded(stream: IO[bytes], encoding: str | None, limits: Limits) -> tuple[IO[str], int, list]:
    """The text, a lower bound on its rows, and a note. A cut or huge file is refused here."""
    import chardet

    sample, n_rows, since_line_end = b"", -1000, 0  # titles and notes are no rows
    while part := stream.read(BLOCK_SIZE):
        if not sample or (not part.isascii() and sample.isascii()):
            sample = part[:1000] if part.isascii() else part
        if b'"' not in part:  # quotes can hold line ends
            n_rows += int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord("\n")))
        since_line_end = 0 if b"\n" in part or b"\r" in part else since_line_end + len(part)
        Limits(n_bytes=MAX_ROW_BYTES, owner="one row").check(n_bytes=since_line_end)
        limits.check(n_rows, 1, stream.tell())
    stream.seek(0)
    notes = []
    if encoding is None:
        # Among code pages, the detector takes café for Thai, and a few Russian names for Western.
        words = [word[0] for word in _WORD_OF_OTHER_SCRIPT.finditer(sample[:200_000])]
        text = b" ".join(words) if words and 0 not in sample else sample.replace(b"\x1a", b"??")
        choices = _UNICODE + (_OTHER_SCRIPTS if words else ("cp1252",))
        settings: dict[str, Any] = {"include_encodings": choices, "compat_names": False}
        if not (encoding := chardet.detect(text, max_bytes=BLOCK_SIZE, **settings)["encoding"]):
            raise ValueError("it is not a table in text. Check its ending, or set its encoding.")
        if encoding not in _UNICODE:
            word = re.findall(r"\w{0,20}[^\0-~]\w{0,20}", sample.decode(encoding, "ignore"))[:1]
            note = f"The encoding was guessed to be {encoding}, which gives {''.join(word)!r}."
            notes.append(Decision(f"{note} If that is wrong, set the option encoding."))
    return io.TextIOWrapper(stream, encoding), n_rows, notes


def delimited_grid(text: IO[str], options: Options, spaced: bool) -> Grid:
    import clevercsv

    start = (text.read(2500) + text.readline() + text.readline()).removeprefix("\ufeff")
    if _MARKUP.match(start):
        raise ValueError("it is not a table, but HTML, XML or JSON. Save the table as CSV.")
    separator = options.separator
    if stated := re.match(r'"?sep=([ -~\t])"?[,;\t]*\n', start, re.IGNORECASE):
        separator, start = separator or stated[1], start[stated.end() :]
    # Apostrophes that enclose no cell would only make the detector's candidates tie.
    unwanted = "\0" if '"' not in start and _IN_APOSTROPHES.search(start) else "[\0']"
    candidates = separator or ",;\t|" + " " * spaced
    found = clevercsv.Detector().detect(re.sub(unwanted, "", start), delimiters=candidates)
    if found is None and not separator and start.strip():
        raise ValueError("it is unclear what separates its cells. Set the option separator.")
    separator = separator or (found and found.delimiter) or ","
    quote = "'" if found and found.quotechar == "'" else '"'
    escape = "\\" if found and found.escapechar == "\\" else ""
    is_spaced = separator == " " or f"{separator} {quote}" in start
    blocks = _Parser(separator, quote, escape, is_spaced, options.multiline).blocks(start, text)
    notes = [Decision(f"Cells are separated by {separator!r}.", routine=True)]
    notes += [Decision("Apostrophes around cells were read as quotes.")] * (quote == "'")
    return Grid(blocks, separator=separator, notes=notes)


@dataclass(frozen=True)
class _Parser:
    separator: str
    quote: str
    escape: str
    is_spaced: bool
    multiline: bool | None

    def blocks(self, text: str, rest: IO[str]) -> Iterator[Block]:
        """A marked row is put after each piece of text. A quote that is still open swallows it."""
        mark, first_row, width = f"\x1f{self.quote}", 1, text.split("\n")[0].count(self.separator)
        while text:
            text = text if text[-1] == "\n" else text.rstrip("\x1a") + "\n"
            text = self._unspaced(text) if self.is_spaced else text
            block = self._parse(f"{text}{mark}{self.separator * width}", width + 1, first_row)
            last, block = block[-1:].texts()[0], block[:-1]
            n_open = sum(cell.count("\n") for cell in last)
            first_row += len(block)
            if len(block):
                yield self._checked(block, text)
                width = max(int(np.bincount(block.lengths).argmax()) - 1, 0)
            more = rest.read(max(BLOCK_SIZE, 1000 * width)) + rest.readline()
            text = "\n".join(text.split("\n")[-n_open - 1 :]) + more if n_open else more
            if n_open and (not more or len(text) - len(more) > MAX_ROW_BYTES):
                raise ValueError(f"a quote that opens in row {first_row} is never closed.")

    def _unspaced(self, text: str) -> str:
        """A quote counts only at the start of a cell, and a run of spaces is one separator."""
        quote, separator = self.quote, re.escape(self.separator)
        quoted = rf"{quote}(?:{re.escape(self.escape or quote)}{quote}|[^{quote}])*+"
        return re.sub(rf"(?<![^{separator}\n]) *({quoted}{quote}?)?", r"\1", text)

    def _parse(self, text: str, width: int, first_row: int) -> Block:
        """Rows of another width are set aside, padded to one width, parsed and put back."""
        Limits().check(0, width)
        data, names, ragged = text.encode(), [str(j) for j in range(width)], list[Any]()
        reading = csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False)
        syntax = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
        syntax.delimiter, syntax.quote_char = self.separator, self.quote
        syntax.escape_char = self.escape or False
        syntax.invalid_row_handler = lambda row: ragged.append(row) or "skip"  # type: ignore[func-returns-value]
        as_text = csv.ConvertOptions(check_utf8=False, null_values=[""], strings_can_be_null=True)
        as_text.column_types = dict.fromkeys(names, pa.string())
        table = csv.read_csv(pa.BufferReader(data), reading, syntax, as_text)
        block = Block.of(table.columns, first_row)
        if not ragged:
            return block
        lengths, at = np.array([(row.actual_columns, row.number - 1) for row in ragged]).T
        Limits().check(len(block) + len(at), widest := lengths.max())
        padded = (row.text + self.separator * (widest - row.actual_columns) for row in ragged)
        others = replace(self._parse("\n".join(padded), widest, 0), lengths=lengths)
        places = np.arange(len(block) + len(at))
        order = np.argsort(np.concatenate([np.delete(places, at), at]))
        return replace(Block.joined([block, others])[order], rows=first_row + places)

    def _checked(self, block: Block, text: str) -> Block:
        """Tells blank lines from rows of empty cells, and refuses a quote that swallows rows."""
        spans, columns = np.ones(len(block), int), block.cells.columns
        for cells in columns if self.quote in text else ():
            if any(ord("\n") in utf8_bytes(chunk)[0] for chunk in cells.chunks):
                spans += pc.count_substring(cells, "\n").fill_null(0).to_numpy()
        if spans.max() == 1 and not pc.any(reduce(pc.and_, map(pc.is_null, columns))).as_py():
            return block
        lines, starts = np.array(text.split("\n"), object), np.cumsum(spans) - spans
        n_marks = np.bincount(block.lengths).argmax() - 1
        for i in np.flatnonzero(spans > 1):
            own = [line for line in lines[starts[i] : starts[i] + spans[i]] if line]
            counts = np.array([line.count(self.separator) for line in own])
            in_prose = np.array([line.count(f"{self.separator} ") for line in own])
            whole = (counts == n_marks) | (abs(counts - in_prose - n_marks) <= n_marks // 4)
            if len(own) > 1 and np.mean(whole) >= 0.75 and not self.multiline:
                raise ValueError(
                    f"a quote that opens in row {block.rows[i]} joins {spans[i]} lines that look "
                    "like rows. Remove it or, if they are one cell, set the option multiline."
                )
        return replace(block, lengths=np.where(lines[starts] == "", 0, block.lengths))
