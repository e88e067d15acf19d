"""Reading a table whole, to learn what its cells mean, or in chunks, by what was learned."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.reading.cells import STANDARD_GAPS
from gapwood.table.reading.columns import Column, Context
from gapwood.table.reading.dates import YEAR_FIRST, from_numbers
from gapwood.table.reading.declared import frame_grid
from gapwood.table.reading.files import Source, naming
from gapwood.table.reading.grid import BLOCK_CELLS, Block, Grid
from gapwood.table.reading.layout import Layout
from gapwood.table.reading.numbers import EXACT
from gapwood.table.reading.options import Limits, Options
from gapwood.table.reading.record import ColumnRule, Decision, Reading, Table
from gapwood.table.reading.totals import find_totals
from gapwood.table.reading.words import as_strings, find_name, places, suggestion, unguarded
from gapwood.table.wording import counted, listed

_LIMITS, _ANY_LENGTH = Limits(), Limits(rows=math.inf, cells=math.inf, n_bytes=math.inf)
_USUAL_CODES = {sign * (10**digits - 1) for sign in (1, -1) for digits in range(2, 10)}
_EXPORTED_INDEX = ("", "Unnamed: 0", "...1")
_LEFT_OUT = "Left out row{} {}, whose numbers are totals or summaries of other rows."
_KEPT = "Kept row{} {}, called a total, since the numbers do not add up. Delete any that is one."

Gaps = dict[tuple[str, bool], Counter[str]]
"""For each spelling of a gap, and whether it was beyond doubt, its count in each column."""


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
    loan: The unit '$' was taken off: '$50' in row 2 is 50.
    """
    path, chosen = Path(path).expanduser(), Options(**options)
    wanted = [*expected] if target is None else [str(target), *expected]
    with naming(path), Source(path, chosen, limits).open(wanted) as grid:
        return _learn(grid, wanted, target, chosen, limits, as_typed, keep_empty)


def read_frame(
    frame: pd.DataFrame,
    target: str | None = None,
    *,
    as_typed: bool = False,
    limits: Limits = _LIMITS,
    **options: Any,
) -> Table:
    """Read a DataFrame as `read_file` reads Parquet: its dtypes are declared types.

    Text stays text, but for ISO dates and times. A named index becomes a column.

    Parameters
    ----------
    frame : DataFrame
        It is not changed.
    target : str, default=None
        A column that must be there.
    as_typed : bool, default=False
        Whether to keep each cell as text too.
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
        return _learn(frame_grid(frame), [], target, Options(**options), limits, as_typed)


def _learn(
    grid: Grid,
    wanted: list[str],
    target: str | None,
    options: Options,
    limits: Limits,
    typed: bool,
    keep_empty: bool = False,
) -> Table:
    layout = Layout(grid, wanted, options.header_row, keep_all=False)
    if target is not None and all(layout.names):  # before the rows are read in vain
        find_name(target, layout.names)
    block = Block.joined(list(layout.blocks(limits)))
    names = layout.column_names(block)
    (codes, settled), texts = options.codes([*names.values()]), options.texts([*names.values()])

    def started() -> list[Column]:
        columns = []
        for j, name in names.items():
            kind: Any = "label" if name in texts or j in grid.categories else "empty"
            rule = ColumnRule(name, kind, missing=codes[name], is_text=name in texts)
            columns.append(Column(rule, block.column(j), block.rows, options, bool(grid.names)))
        return columns

    columns, notes = started(), []
    if not grid.names:
        totals, doubtful = find_totals(columns)
        for chosen, note in ((totals, _LEFT_OUT), (doubtful, _KEPT)):
            if len(rows := block.rows[chosen]):
                notes.append(Decision(note.format("s" * (len(rows) > 1), listed(map(str, rows)))))
        if totals.any():
            block = block[~totals]
            columns = started()
    evidence = {column.rule.name: column.proven for column in columns}
    spellings = frozenset(text for column in columns for text in column.gaps)
    context = Context(options, grid.separator, lambda: evidence, spellings)
    gaps: Gaps = {}
    for j, column in zip(names, columns, strict=True):
        column.finish(context)
        if column.rule.kind == "number":
            _review_numbers(column, may_ask=column.rule.name not in settled)
        if j == 0 and any(layout.names) and layout.names[0] in _EXPORTED_INDEX:
            column.rule = replace(column.rule, is_row_number=pd.Series(column.values).is_unique)
        _count_gaps(gaps, column, context)
    rows = (
        np.union1d(block.rows, layout.take_back_empty(block.rows[-1])) if keep_empty else block.rows
    )
    size = f"Read {counted(len(rows), 'row')} and {counted(len(names), 'column')}."
    notes += _gap_decisions(gaps) + [note for column in columns for note in column.notes]
    reading = Reading(
        tuple(column.rule for column in columns),
        None if target is None else find_name(target, list(names.values())),
        grid.separator,
        (Decision(size, routine=True), *layout.notes, *notes),
    )
    frame = pd.DataFrame({column.rule.name: column.values for column in columns}, copy=False)
    cells = _as_typed(block, names) if typed else None
    if len(rows) > len(block):
        frame, cells = (
            own if own is None else own.set_axis(block.rows).reindex(rows).reset_index(drop=True)
            for own in (frame, cells)
        )
    return Table(frame, reading, rows, cells)


def _review_numbers(column: Column, may_ask: bool) -> None:
    """What only a whole column shows: codes for a gap, whole numbers, and dates such as 20240131."""
    values, name = column.values, column.rule.name
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    column.rule = replace(column.rule, within_one=bool(max(-least, most) <= 1))
    for code in sorted(_USUAL_CODES & {least, most}) if may_ask else ():
        others = values[abs(values - code) > 3]  # 997 and 998 are codes too
        if not len(others) or not (spread := np.ptp(others)):
            continue
        distance, count = abs(others - code).min() / spread, int((values == code).sum())
        found = f"has {code:.0f} in {counted(count, 'cell')}, far from its other numbers"
        advice = f"Set the option missing to {name}={code:.0f} if that marks a gap, or else {name}="
        if count > 1 and distance > 2:
            column.refuse(f"{found}. {advice}")
        if distance > 2 or (count > 2 and distance > 0.25):
            column.note(f"It {found}, which was kept. {advice}")
    if least >= 1900_00_00 and most < 2100_00_00 and most - least > 50 and not column.is_declared:
        dates = from_numbers(values)
        if (np.isnat(dates) == np.isnan(values)).all() and len(pd.unique(dates)) > 2:
            column.note(f"Numbers such as {least:.0f} were read as dates: all of them are one.")
            column.values = dates
            column.rule = replace(column.rule, kind="date", date_format=YEAR_FIRST)
            return
    if values.dtype.kind == "f" and max(-least, most) < EXACT:
        if all((part == np.rint(part)).all() for part in (values[:200], values)):
            column.values = values.astype(np.int64)


def _count_gaps(gaps: Gaps, column: Column, context: Context) -> None:
    """Among labels, even NA could be one, unless it marks gaps among the file's numbers too."""
    declared = {code.lower() for code in column.given.missing}
    for text, count in column.gaps.items():
        is_usual = column.rule.kind != "label" or column.rule.is_code or text in context.gaps
        is_sure = (is_usual and text.lower() in STANDARD_GAPS) or text.lower() in declared
        is_sure |= bool(declared) and text.lstrip("-")[:1] in "123456789" and text.strip("-") != ""
        gaps.setdefault((text, is_sure), Counter())[column.rule.name] += count


def _gap_decisions(gaps: Gaps) -> list[Decision]:
    return [
        Decision(
            f"{text!r} was read as a gap in {counted(counts.total(), 'cell')} of "
            f"{listed(map(repr, counts), 4)}."
            + " The option missing confirms that, and the option text keeps it."
            * (not is_sure),
            routine=is_sure,
        )
        for (text, is_sure), counts in gaps.items()
    ]


def _as_typed(block: Block, names: dict[int, str]) -> pd.DataFrame:
    columns = {name: unguarded(as_strings(block.column(j))) for j, name in names.items()}
    return pa.table(columns).to_pandas()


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
    path, chosen, optional = Path(path).expanduser(), Options(**options), set(optional)

    def batches(layout: Layout) -> Iterator[tuple[Block, list[Column], dict[int, str]]]:
        """Whole numbers of chunks, with the reading's columns and the names of all."""
        size = chunk_rows * max(max(BLOCK_CELLS // len(layout.names), 500) // chunk_rows, 1)
        rules = None
        for block in _resized(layout.blocks(_ANY_LENGTH), size):
            if rules is None:
                names = layout.column_names(block, reading.names)
                rules = _matched(reading, names, optional, chosen)
                names = {j: rule.name for j, rule in rules.items()} | {
                    j: name for j, name in names.items() if j not in rules
                }
            declared = bool(layout.grid.names)
            columns = [
                Column(r, block.column(j), block.rows, chosen, declared, True)
                for j, r in rules.items()
            ]
            yield block, columns, names

    def survey() -> dict[str, frozenset[str]]:
        evidence = dict.fromkeys(reading.names, frozenset[str]())
        with source.open(reading.names) as again:
            for _, columns, _ in batches(Layout(again, reading.names, chosen.header_row, True)):
                for column in columns:
                    evidence[column.rule.name] |= column.proven
        return evidence

    with naming(path), (source := Source(path, chosen, _ANY_LENGTH)).open(reading.names) as grid:
        layout = Layout(grid, reading.names, chosen.header_row, keep_all=True)
        context = Context(chosen, grid.separator, survey, training=reading)
        gaps: Gaps = {}
        notes: dict[tuple[str | None, str, bool], Decision] = {}
        n_done = 0
        for block, columns, names in batches(layout):
            for column in columns:
                column.finish(context)
                _count_gaps(gaps, column, context)
                for note in column.notes:  # one of each kind, which its first words tell
                    notes.setdefault((note.column, note.text[:12], note.routine), note)
            others = dict(list(names.items())[len(columns) :])
            values = {column.rule.name: column.values for column in columns}
            index = pd.RangeIndex(n_done, n_done := n_done + len(block))
            frame = pd.DataFrame(values | dict(_as_typed(block, others).items())).set_axis(index)
            typed = _as_typed(block, names).set_axis(index) if as_typed else None
            decisions = (*layout.notes, *_gap_decisions(gaps), *notes.values())
            own = replace(reading, columns=tuple(c.given for c in columns), decisions=decisions)
            for start in range(0, len(block), chunk_rows):
                at = slice(start, start + chunk_rows)
                yield Table(frame[at], own, block.rows[at], None if typed is None else typed[at])


def _matched(
    reading: Reading, names: dict[int, str], optional: set[str], options: Options
) -> dict[int, ColumnRule]:
    """The reading's rules by their places in a new file, with the codes declared for that file."""
    order, codes = list(names), options.codes(list(names.values()))[0]
    rules = {
        order[at]: replace(rule, missing=(*rule.missing, *codes[names[order[at]]]))
        for rule, at in zip(reading.columns, places(reading.names, [*names.values()]), strict=True)
        if at is not None
    }
    present = {rule.name for rule in rules.values()} | optional
    if lacking := [name for name in reading.names if name not in present]:
        others = [name for j, name in names.items() if j not in rules]
        hint = suggestion(lacking[0], others).replace("The", "Its other", 1) + " " if others else ""
        raise ValueError(
            f"it lacks {listed(map(repr, lacking), 10)}, which the model was trained on. {hint}"
            "Add an empty column for values that are unknown."
        )
    return rules


def _resized(blocks: Iterator[Block], size: int) -> Iterator[Block]:
    """A row is always held back, so that the last block comes once all the file is read."""
    held = None
    for block in blocks:
        held = block if held is None else Block.joined([held, block])
        while len(held) > size:
            yield held[:size]
            held = held[size:]
    assert held is not None
    yield held
