"""Reading a table whole, to learn what its cells mean, or in chunks, by what was learned."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from gapwood.table.reading import record
from gapwood.table.reading.cells import Context
from gapwood.table.reading.columns import Column
from gapwood.table.reading.declared import frame_grid
from gapwood.table.reading.files import naming, open_grid, piped
from gapwood.table.reading.layout import Layout, find_totals
from gapwood.table.reading.record import Block, ColumnRule, Decision, Limits, Reading, Table
from gapwood.table.reading.words import STANDARD_GAPS, as_strings, find_name, places, suggestion
from gapwood.table.wording import counted, listed

_LIMITS, _ANY_LENGTH = Limits(), Limits(rows=math.inf, cells=math.inf, n_bytes=math.inf)
_LEFT_OUT = "Left out row{} {}, whose numbers are totals or summaries of other rows."
_KEPT = "Kept row{} {}, called a total, since the numbers do not add up. Delete any that is one."


def read_table(path: str | Path, target: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, SPSS, Stata, SAS or ARFF file, compressed or not.

    Parameters
    ----------
    path : str or Path
        The file. Its ending gives the format.
    target : str, default=None
        A column that must be there. It helps to find the header and the sheet.
    **options
        missing : list or dict
            More spellings of a gap: ``[-999, "refused"]``, or by column, ``{"age": [99]}``.
        text : list of str
            Columns to keep as labels, whatever they look like.
        sheet : str or int
            A workbook's sheet or a zip archive's file, by name or by number from 1.
        decimal : {".", ","}
            What 1,234 and 1.234 mean.
        day_first : bool
            What 01/02/2024 means.
        latest_year : int
            The last year that a year of two digits can mean.
        separator, encoding : str
            Instead of the detected ones.
        header_row : int
            The row of names, from 1, or 0 if there is none.
        multiline : bool
            Lets a quoted cell hold lines that look like rows.
        censored : bool
            Lets a column of numbers hold limits such as ``<5``, which stay text, for `MICE`.

    Returns
    -------
    DataFrame
        Numbers, dates and labels, with NaN or NaT for a gap.

    Raises
    ------
    ValueError
        If the file cannot be read, or could mean two things.

    Warns
    -----
    UserWarning
        If a row was left out, or a cell's meaning was changed or is in doubt.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("code;loan\\n007;1.200,50\\n012;-999\\n")
    ...     read_table(path, missing=[-999]).to_dict("list")
    {'code': ['007', '012'], 'loan': [1200.5, nan]}
    """
    table = read_file(path, target, **options)
    for decision in table.reading.decisions:
        if not decision.routine:
            warnings.warn(f"{path}: {decision}", stacklevel=2)
    return table.frame


def read_file(
    path: str | Path,
    target: str | None = None,
    *,
    as_typed: bool = False,
    limits: Limits = _LIMITS,
    expected: Sequence[str] = (),
    keep_empty: bool = False,
    censored: bool = False,
    **options: Any,
) -> Table:
    """Read a file as `read_table` does, and return its decisions instead of warning of them.

    Parameters
    ----------
    path : str or Path
        The file.
    target : str, default=None
        A column that must be there.
    as_typed : bool, default=False
        Whether to keep each cell's own text too.
    limits : Limits, default=Limits()
        A larger table is refused before it is loaded.
    expected : list of str, default=()
        Further names that help to find the header. They need not be there.
    keep_empty : bool, default=False
        Whether a row of empty cells above the last record is a record too, all of gaps.
    censored : bool, default=False
        Whether a column of numbers may hold limits such as ``<5``, which stay text, for `MICE`.
    **options
        Those of `read_table`.

    Returns
    -------
    Table
        The frame, each row's number in the file, and how the file was read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("id,loan\\n1,$50\\n2,$70\\n")
    ...     print(read_file(path).reading.decisions[-1])
    loan: Its unit was taken off: '$50' in row 2 is 50.
    """
    path, chosen = Path(path).expanduser(), record.Options(**options)
    wanted = dict.fromkeys(expected if target is None else [str(target), *expected])
    with naming(path), open_grid(path, piped(path), wanted, chosen, limits) as grid:
        layout = Layout(grid, wanted, chosen.header_row, keep_all=False)
        layout.keep_empty = keep_empty
        return _learn(layout, target, chosen, limits, as_typed, censored)


def read_frame(
    frame: pd.DataFrame, target: str | None = None, *, limits: Limits = _LIMITS, **options: Any
) -> Table:
    """Read a DataFrame as `read_file` reads Parquet: its dtypes are declared types.

    Text stays text, but for ISO dates and times. A named index becomes a column.

    Parameters
    ----------
    frame : DataFrame
        It is not changed.
    target : str, default=None
        A column that must be there.
    limits : Limits, default=Limits()
        A larger table is refused.
    **options
        Those of `read_table`, of which `missing` and `text` apply.

    Returns
    -------
    Table
        The frame, its rows counted from 1, and how it was read.

    Examples
    --------
    >>> frame = pd.DataFrame({"day": ["2024-01-31", None], "zip": ["10001", "60601"]})
    >>> [rule.kind for rule in read_frame(frame).reading.columns]
    ['date', 'label']
    """
    with naming("The DataFrame"):
        limits.check(*frame.shape)
        layout = Layout(frame_grid(frame), [], None, keep_all=True)
        return _learn(layout, target, record.Options(**options), limits, False)


def _learn(
    layout: Layout, target: Any, options: Any, limits: Limits, typed: bool, censored: bool = False
) -> Table:
    if target is not None and all(layout.names):  # before the rows are read in vain
        find_name(target, layout.names)
    block, grid = Block.joined(layout.blocks(limits)), layout.grid
    names = layout.column_names(block)
    codes, settled = options.codes(own := list(names.values()))
    texts = {find_name(name, own) for name in options.text}
    evidence, given = dict[str, set[str]](), {}
    context = Context(
        options, grid.separator, bool(grid.names), lambda: evidence, censored=censored
    )
    for j, name in names.items():
        kind: Any = "label" if name in texts or j in grid.categories else "empty"
        given[j] = ColumnRule(name, kind, missing=codes[name], is_text=name in texts)
    columns, notes = _columns(given, block, context), []
    if not grid.names:
        totals, doubtful = find_totals(columns)
        for rows, note in ((block.rows[totals], _LEFT_OUT), (block.rows[doubtful], _KEPT)):
            if len(rows):
                notes.append(Decision(note.format("s" * (len(rows) > 1), listed(map(str, rows)))))
        if (totals := totals | (layout.keep_empty and layout.empty_at_end(block, totals))).any():
            columns = _columns(given, block := block[(~totals).nonzero()[0]], context)
    evidence |= {column.rule.name: column.proven for column in columns}
    context.gaps = {text for column in columns for text in column.gaps}
    for column in columns:
        column.finish(may_ask=column.rule.name not in settled)
    if 0 in names and any(layout.names) and layout.names[0] in ("", "Unnamed: 0", "...1"):
        is_index = pd.Series(columns[0].values).is_unique  # as R and pandas write theirs
        columns[0].rule = replace(columns[0].rule, is_row_number=is_index)
    size = f"Read {counted(len(block), 'row')} and {counted(len(names), 'column')}."
    notes = [Decision(size, routine=True), *layout.notes, *notes, *_gap_decisions(_tally(columns))]
    notes += [note for column in columns for note in column.notes]
    target = target if target is None else find_name(target, own)
    rules = tuple(column.rule for column in columns)
    reading = Reading(rules, target, grid.separator, tuple(notes))
    frame = pd.DataFrame({column.rule.name: column.values for column in columns}, copy=False)
    return Table(frame, reading, block.rows, pd.DataFrame(_typed(columns)) if typed else None)


def _columns(rules: dict[int, ColumnRule], block: Block, context: Context) -> list[Column]:
    return [Column(rule, block.column(j), block.rows, context) for j, rule in rules.items()]


def _tally(columns: list[Column]) -> Counter[tuple[str, bool, str]]:
    """The gaps by spelling, certainty and column. Among labels, even NA could be one of them."""
    tally = Counter[tuple[str, bool, str]]()
    for column, rule in ((column, column.rule) for column in columns):
        for text, count in column.gaps.items():
            is_usual = rule.kind != "label" or rule.is_code or text in column.context.gaps
            is_sure = is_usual and bool(re.fullmatch(STANDARD_GAPS, text.lower()))
            is_declared = text.lower() in map(str.lower, column.given.missing)
            tally[text, is_sure or is_declared, rule.name] = count
    return tally


def _gap_decisions(tally: Counter[tuple[str, bool, str]]) -> list[Decision]:
    decisions = []
    for text, is_sure in dict.fromkeys(key[:2] for key in tally):
        own = {key[2]: count for key, count in tally.items() if key[:2] == (text, is_sure)}
        where = f"{counted(sum(own.values()), 'cell')} of {listed(map(repr, own), 4)}"
        advice = " The option missing confirms that, and the option text keeps it." * (not is_sure)
        decisions.append(Decision(f"{text!r} was read as a gap in {where}.{advice}", None, is_sure))
    return decisions


def _typed(columns: list[Column]) -> dict[str, pd.Series]:
    return {column.rule.name: as_strings(column.raw).to_pandas() for column in columns}


def read_chunks(
    path: str | Path,
    reading: Reading,
    *,
    chunk_rows: int = 20_000,
    optional: Iterable[str] = (),
    as_typed: bool = False,
    **options: Any,
) -> Iterator[Table]:
    """Read a new file in bounded memory, so that its cells mean what they meant in training.

    No row that could be a record is left out, not even a total.

    Parameters
    ----------
    path : str or Path
        The new file.
    reading : Reading
        How the training file was read.
    chunk_rows : int, default=20_000
        The number of rows in each chunk but the last.
    optional : list of str, default=()
        Columns of `reading` that the file may lack.
    as_typed : bool, default=False
        Whether to keep each cell's own text too.
    **options
        Those of `read_table`.

    Returns
    -------
    Iterator of Table
        Each frame holds the reading's columns, and then the file's others as text. The last
        chunk has the decisions on the whole file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> reading = read_frame(pd.DataFrame({"zip": ["02139", "10001"]})).reading
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "new.csv")
    ...     _ = path.write_text("ZIP,name\\n10001,Ann\\n")
    ...     [chunk.frame.to_dict("list") for chunk in read_chunks(path, reading)]
    [{'zip': ['10001'], 'name': ['Ann']}]
    """
    if chunk_rows < 1:
        raise ValueError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    path, chosen, names = Path(path).expanduser(), record.Options(**options), dict[int, str]()
    rules, wanted = dict[int, ColumnRule](), {rule.name: rule for rule in reading.columns}

    @cache
    def survey() -> dict[str, set[str]]:
        """A pass of its own, which only a doubt calls for."""
        evidence: dict[str, set[str]] = {name: set() for name in reading.names}
        with open_grid(path, data, wanted, chosen, _ANY_LENGTH) as again:
            for block in Layout(again, wanted, chosen.header_row, True).blocks(_ANY_LENGTH):
                for column in _columns(rules, block, context):
                    evidence[column.rule.name] |= column.proven
        return evidence

    with naming(path), open_grid(path, data := piped(path), wanted, chosen, _ANY_LENGTH) as grid:
        layout = Layout(grid, wanted, chosen.header_row, keep_all=True)
        context = Context(chosen, grid.separator, bool(grid.names), survey, reading)
        gaps, notes, n_done = _tally([]), dict[Any, Decision](), 0
        size = chunk_rows * max(max(record.BLOCK_CELLS // len(layout.names), 500) // chunk_rows, 1)
        for block in _resized(layout.blocks(_ANY_LENGTH), size):
            if not n_done:
                names = layout.column_names(block, reading.names)
                rules = _matched(reading, names, set(optional), chosen.codes([*names.values()])[0])
            for column in (columns := _columns(rules, block, context)):
                column.finish(may_ask=False)
                for note in column.notes:  # one of each kind, which its first words tell
                    notes.setdefault(replace(note, text=re.split("['\"]", note.text)[0]), note)
            gaps += _tally(columns)
            others = {
                names[j]: as_strings(block.column(j)).to_pandas() for j in names if j not in rules
            }
            index = pd.RangeIndex(n_done, n_done := n_done + len(block))
            frame = pd.DataFrame({c.rule.name: c.values for c in columns} | others).set_axis(index)
            typed = pd.DataFrame(_typed(columns) | others).set_axis(index) if as_typed else ()
            decisions = (*layout.notes, *_gap_decisions(gaps), *notes.values())
            own = replace(reading, columns=tuple(rules.values()), decisions=decisions)
            for at in (slice(n, n + chunk_rows) for n in range(0, len(block), chunk_rows)):
                yield Table(frame[at], own, block.rows[at], typed[at] if as_typed else None)


def _matched(reading: Reading, names: dict, optional: set, codes: dict) -> dict[int, ColumnRule]:
    """The reading's rules by their places in a new file, with the codes declared for that file."""
    order = list(names)
    rules = {
        order[at]: replace(rule, missing=(*rule.missing, *codes[names[order[at]]]))
        for rule, at in zip(reading.columns, places(reading.names, [*names.values()]), strict=True)
        if at is not None
    }
    present = {rule.name for rule in rules.values()} | optional
    if lacking := [name for name in reading.names if name not in present]:
        others = [name for j, name in names.items() if j not in rules]
        hint = suggestion(lacking[0], others, "Its other columns are") + " " * bool(others)
        raise ValueError(
            f"it lacks {listed(map(repr, lacking), 10)}, which the model was trained on. {hint}"
            "Add an empty column for values that are unknown."
        )
    return rules


def _resized(blocks: Iterator[Block], size: int) -> Iterator[Block]:
    """A row is always held back, so that the last block comes once all the file is read."""
    held = next(blocks)
    for block in chain([held[:0]], blocks):
        held = Block.joined([held, block])
        while len(held) > size:
            yield held[:size]
            held = held[size:]
    yield held
