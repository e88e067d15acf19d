"""Where the table is in its file: the row of names, and which rows under it are records."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.cells import are_gaps
from gapwood.table.reading.dates import parse_dates
from gapwood.table.reading.grid import Block, Grid
from gapwood.table.reading.numbers import POINT, is_unit, parse_numbers
from gapwood.table.reading.options import Limits
from gapwood.table.reading.record import Decision
from gapwood.table.reading.words import as_names, as_strings, matches, name_keys, strings, tidied
from gapwood.table.wording import counted, listed, value_text

_IN_SIGHT, _CELLS_IN_SIGHT, _MAX_TITLE_ROWS, _MAX_NOTES = 120, 30_000, 60, 40
_BLANK, _EMPTY = "Passed over blank lines: {}.", "Left out {} in which every cell is empty."
_REPEAT, _COMMENT = "Left out {} in which the header is repeated.", "Left out {} of comments."
_SHORT = "Found {} with fewer cells than the header. The last columns were taken to be gaps there."
_NOTE = re.compile(r"[*#©†]+( |[^\W\d]{3,} )|```|\(\d+ \w+.*\)$|-{4,}|={4,}|[^\W\d][\w ]*:( |$)")
_PLACEHOLDER = re.compile(r"(?i)[a-z]?|([a-z]|var|col|column|field|unnamed:)[ _]?\d+")


class Layout:
    """One pass over a file's records. `wanted` names mark the header where there is a doubt.

    With `keep_all`, any row that could be a record is one, even if all its cells are empty.
    """

    def __init__(
        self, grid: Grid, wanted: Sequence[str], header_row: int | None, keep_all: bool
    ) -> None:
        self.grid, self.keep_all, self._notes = grid, keep_all, list(grid.notes)
        self._events: dict[str, tuple[int, int]] = {}
        self._empty = np.empty(0, int)
        self._blocks, self._last_name, self.names = grid.blocks, "", as_names(grid.names)
        if not grid.names:
            self._find_header(wanted, header_row)
        for name, count in Counter(self.names).items():
            if name and count > 1:
                at = [str(j) for j, other in enumerate(self.names, 1) if other == name]
                raise ValueError(
                    f"columns {listed(at)} have the same name, {name!r}. Rename or remove all but "
                    "one."
                )
        width = len(self.names)
        self._n_named = max((j + 1 for j, name in enumerate(self.names) if name), default=width)

    @property
    def notes(self) -> list[Decision]:
        """What the pass has met so far."""
        notes = list(self._notes)
        for event, (count, first) in self._events.items():
            rows = f"{counted(count, 'row')} ({'the first is ' * (count > 1)}row {first})"
            is_routine = event == _BLANK and len(self.names) > 1
            notes.append(Decision(event.format(rows), routine=is_routine))
        return notes

    def blocks(self, limits: Limits) -> Iterator[Block]:
        """A block is held back until it is known whether it ends the table."""
        held, n_rows = None, 0
        limits.check(self.grid.least_rows, len(self.names))
        for block in map(self._records, self._blocks):
            limits.check(n_rows := n_rows + len(block), len(self.names))
            if held is not None and len(held) and len(block) > 2 * _MAX_NOTES:
                yield self._fitted(held)
                held = None
            held = block if held is None else Block.joined([held, block])
        if held is None or not len(held):
            raise ValueError("it has column names, but no rows under them.")
        yield self._fitted(held if self.grid.names else self._without_notes(held))

    def column_names(self, block: Block, wanted: Collection[str] = ()) -> dict[int, str]:
        """The names by place. An unnamed column gets one if it is `wanted`, or has a cell."""
        names = {}
        for j, own in enumerate(self.names):
            name = own or ("row" if j == 0 and any(self.names) else f"column {j + 1}")
            while not own and name in self.names:
                name += "_"
            if own or name in wanted or not _blank(as_strings(block.column(j))).all():
                names[j] = name
        return names

    def _find_header(self, wanted: Sequence[str], header_row: int | None) -> None:
        first = next(self._blocks, None)
        while first is not None and len(first) < (header_row or 0) + _IN_SIGHT:
            if (more := next(self._blocks, None)) is None:
                break
            first = Block.joined([first, more])
        if first is None or not len(full := np.flatnonzero(~_empty_rows(first))):
            raise ValueError("it is empty.")
        if header_row and header_row not in first.rows[full]:
            raise ValueError(f"row {header_row} is empty, so it cannot be the header.")
        row = int(np.searchsorted(first.rows[full], header_row or 0))
        n_seen = row + min(max(_CELLS_IN_SIGHT // len(first.columns), 12), _IN_SIGHT)
        top, start = _Sketch(first[: full[:n_seen][-1] + 1][full[:n_seen]]), 0
        self.names, self._length = [""] * top.lengths.max(), top.lengths.max()
        if header_row != 0:
            row = row if header_row else top.header(wanted)
            if not header_row and top.is_data(row):
                raise ValueError(
                    f"row {top.rows[row]} holds values ({top.shown(row)}), not column names. Add "
                    "a header, or set the option header_row to its row, or to 0 if there is none."
                )
            start = full[self._take_header(top, row, stated=bool(header_row))] + 1
        self._blocks = chain([first[start:]], self._blocks)

    def _take_header(self, top: "_Sketch", row: int, stated: bool) -> int:
        """Sets the names, and returns the last row that belongs to them."""
        if row:
            above = f"{counted(row, 'row')} above them: {listed(map(top.shown, range(row)), 3)}"
            note = f"The column names are in row {top.rows[row]}. Left out {above}."
            self._notes.append(Decision(note, routine=stated))
        last = row
        while last < row + 3 and top.describes(last + 1, row):
            last += 1
            note = f"Left out row {top.rows[last]}, which describes the columns: {top.shown(last)}."
            self._notes.append(Decision(note))
        names, self._length = top.names(row), top.lengths[row]
        if top.sizes[row] > 1:
            self._last_name = top.texts[row][top.filled[row]][-1]
        if top.has_row_names(row, last + 1, self.grid.separator):
            names, self._length = ["", *names], self._length + 1
        n_named = max(j + 1 for j, name in enumerate(names) if name)
        width = max(n_named, np.bincount(top.lengths[last + 1 :], minlength=1).argmax())
        self.names = (names + [""] * width)[:width]
        return last

    def _records(self, block: Block) -> Block:
        if self.grid.names:
            return block
        empty = _empty_rows(block)
        unwanted = self._met(_BLANK, block, empty & (block.lengths <= 1))
        if not self.keep_all:
            self._empty = np.append(self._empty, block.rows[empty & ~unwanted])
            unwanted |= self._met(_EMPTY, block, empty & ~unwanted)
        if (short := block.lengths < (2 if self.keep_all else self._n_named)).any():
            comments = short & matches(block.columns[0], r"^#(\s|#|$)") & (self._n_named > 1)
            unwanted |= self._met(_COMMENT, block, comments)
        if self._last_name and len(block.columns) >= self._n_named:
            same = np.zeros(len(block), bool)
            found = pc.equal(block.columns[self._n_named - 1], self._last_name)
            own = name_keys(self.names)[: self._n_named]
            for i in np.flatnonzero(found.fill_null(False)) if pc.any(found).as_py() else ():
                same[i] = name_keys(block[i : i + 1].texts()[0])[: self._n_named] == own
            unwanted |= self._met(_REPEAT, block, same)
        return block[~unwanted] if unwanted.any() else block

    def take_back_empty(self, last: int) -> np.ndarray:
        """The empty rows above the `last` record, which then no longer count as left out."""
        self._events.pop(_EMPTY, None)
        if len(below := self._empty[self._empty > last]):
            self._events[_EMPTY] = len(below), below[0]
        return self._empty[self._empty < last]

    def _met(self, event: str, block: Block, chosen: np.ndarray) -> np.ndarray:
        if chosen.any():
            count, first = self._events.get(event, (0, block.rows[chosen][0]))
            self._events[event] = count + int(chosen.sum()), first
        return chosen

    def _fitted(self, block: Block) -> Block:
        for j in range(self._n_named, 0 if self.grid.names else len(block.columns)):
            is_over = (block.lengths > self._length) | (j >= len(self.names))
            if (overfull := is_over & ~_blank(block.columns[j])).any():
                at = overfull.argmax()
                raise ValueError(
                    f"row {block.rows[at]} has {block.lengths[at]} cells, but the header has "
                    f"{self._n_named}. Put quotes around any cell that holds a "
                    f"{self.grid.separator!r}, or set the option separator or header_row."
                )
        self._met(_SHORT, block, block.lengths < self._n_named)
        return block.widened(len(self.names))

    def _without_notes(self, block: Block) -> Block:
        """Only the last rows that hold a cell or two can be notes under the table."""
        sizes = sum(np.array(cells[-_MAX_NOTES:].is_valid(), int) for cells in block.columns)
        n_sparse = np.cumprod((np.array(sizes) <= min(2, self._n_named - 1))[::-1]).sum()
        if not (n_sparse := min(n_sparse, len(block) - 1)):
            return block
        tail = _Sketch(block[-n_sparse - _MAX_NOTES :])
        n_sure, kept = len(tail.rows) - n_sparse, np.ones(len(block), bool)
        for row in range(n_sure, len(tail.rows)):
            if tail.is_note(row, n_sure, self._n_named, self.keep_all, not kept.all()):
                kept[row - len(tail.rows)] = False
                note = f"Left out row {tail.rows[row]}, a note under the table: {tail.shown(row)}."
                self._notes.append(Decision(note))
        return block[kept]


def _blank(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.array(pc.utf8_is_space(cells).fill_null(True), bool)


def _empty_rows(block: Block) -> np.ndarray:
    empty = _blank(block.columns[0])
    for cells in block.columns[1:]:
        if not empty.any():
            break
        empty[empty] = _blank(cells.filter(empty))
    return empty


class _Sketch:
    """A few rows at a glance, counted from 0. An amount here is a number or a date."""

    def __init__(self, block: Block) -> None:
        self.rows, self.lengths, cells = block.rows, block.lengths, block.texts()
        distinct = strings(cells.ravel()).dictionary_encode()
        at, texts = distinct.indices.to_numpy().reshape(cells.shape), tidied(distinct.dictionary)
        parsed = parse_numbers(texts)
        amounts = parsed.valid.copy()
        amounts[~amounts] = parse_dates(texts.filter(~amounts)).valid
        self.texts = texts.to_numpy(zero_copy_only=False)[at]
        self.numbers = parsed.values(max(parsed.proven, default=POINT))[at]
        self.amounts, self.words = amounts[at], (~amounts & ~are_gaps(texts))[at]
        self.filled = self.texts != ""
        self.sizes, n_rows = self.filled.sum(1), len(cells)
        self.used = self.filled.sum(0) >= min(max(2, n_rows // 10), n_rows)
        self.amount_columns = self._amount_columns(slice(n_rows // 2, None))

    def line(self, row: int) -> str:
        return " ".join(self.texts[row][self.filled[row]])

    def shown(self, row: int) -> str:
        return repr(value_text(self.line(row)))

    def header(self, wanted: Sequence[str]) -> int:
        n_rows, n_used = min(len(self.rows), _MAX_TITLE_ROWS), self.used.sum()
        row = int(np.argmax(self.sizes >= max(min(2, n_used), 0.6 * n_used)))
        if self.is_data(row) and row and not self.is_data(row - 1):
            is_title = self.sizes[row - 1] == 1 and (n_used > 2 or self._after_space(row))
            row -= not is_title  # many columns have no name, or rows have too many cells
        for later in range(row + 1, n_rows - 1):
            if self._supersedes(later, row):
                row = later
        sought = set(name_keys(wanted))
        hits = {row: len(sought.intersection(name_keys(self.names(row))))}
        if hits[row] < len(sought):
            for other in range(n_rows):
                found = len(sought.intersection(name_keys(self.texts[other])))
                if found > hits[row] and self._could_replace(other, row, found):
                    hits[other] = found
        return max(hits, key=lambda other: (hits[other], self.sizes[other]))

    def names(self, row: int) -> list[str]:
        """A row of group names right above completes names that are absent or that repeat."""
        names = as_names(self.texts[row])
        if not row or self._after_space(row) or self.sizes[row - 1] < 2:
            return names
        above, tally = as_names(self.texts[row - 1]), Counter(names)
        groups: list[str] = []
        for own in above:  # a merged cell is stored in its first column only
            groups.append(own or (groups[-1] if groups else ""))
        return [
            (f"{group} {name}".strip() if tally[name] > 1 else name) if name else own
            for name, own, group in zip(names, above, groups, strict=True)
        ]

    def is_data(self, row: int) -> bool:
        """Amounts can be names, as years and wavelengths are, but then they are in order."""
        amounts = self.amounts[row]
        if not amounts.any() or (self.words[row] & self.amount_columns).any():
            return False
        if self._recurs(row).sum() > (self.words[row].sum() > 2):
            return not self._is_repeated(row)
        numbers = self.numbers[row][amounts]
        if np.isnan(numbers).all():  # dates
            return len(numbers) < 3
        steps = np.diff(numbers)
        are_years = ((numbers >= 1900) & (numbers <= 2100) & (numbers % 1 == 0)).all()
        counts = len(steps) and numbers[0] in (0, 1) and (steps == 1).all()
        in_order = (steps > 0).all() or (steps < 0).all()
        return not (in_order and (are_years or counts or len(numbers) >= 6))

    def describes(self, row: int, header: int) -> bool:
        """Whether a row under the header holds units or explanations, and no values."""
        if row >= len(self.rows) - 1:
            return False
        if re.fullmatch(r"[-=]{3,}( [-=]+)+", self.line(row)):  # a ruled line
            return True
        if not self._heads_amounts(row):
            return False
        if (self.texts[row] == self.texts[header]).all():
            return False
        over_amounts = set(self.texts[row][self.words[row] & self.amount_columns])
        is_bare = not (self.words[row] & ~self.amount_columns).any()
        return self._has_units(row) or len(over_amounts) > 1 or (self.sizes[row] > 1 and is_bare)

    def has_row_names(self, header: int, start: int, separator: str) -> bool:
        """R's write.table starts each row with its name, for which the header has no cell."""
        length, firsts = self.lengths[header], self.texts[start:, 0].tolist()
        if not firsts or (self.lengths[start:] != length + 1).any():
            return False
        if len(set(firsts)) < len(firsts) or not self.filled[start:, length].any():
            return False
        return separator != "," or firsts == [str(n + 1) for n in range(len(firsts))]

    def is_note(self, row: int, n_sure: int, width: int, strict: bool, after_note: bool) -> bool:
        """A note differs from a record in two ways: a long name with nothing beside it is none."""
        start = self.filled[row].argmax()
        text, above = self.texts[row, start], self.texts[:n_sure, start]
        if not self.words[row].any() or text in above:
            return False
        misplaced = self.words[row, start] and self._amount_columns(slice(n_sure))[start]
        marked = _NOTE.match(text) and not any(map(_NOTE.match, above))
        is_prose = text.count(" ") > max(cell.count(" ") for cell in above) + 1
        set_apart = after_note or self._after_space(row)
        is_cut = self.lengths[row] < width
        if strict:
            return bool(marked and (set_apart or is_cut or misplaced))
        wordy = is_prose or misplaced or (after_note and self.sizes[row] == 1)
        return bool(marked or (wordy and (set_apart or is_cut or (is_prose and misplaced))))

    def _amount_columns(self, rows: slice) -> np.ndarray:
        return self.amounts[rows].sum(0) > 2 * self.words[rows].sum(0)

    def _recurs(self, row: int) -> np.ndarray:
        """Which of a row's words also stand lower in the same column."""
        return self.words[row] & (self.texts[row + 1 :] == self.texts[row]).any(0)

    def _heads_amounts(self, row: int) -> bool:
        """Whether a row has only words, found nowhere else, and some stand above amounts."""
        return bool(
            not self.amounts[row].any()
            and (self.words[row] & self.amount_columns).any()
            and (not self._recurs(row).any() or self._is_repeated(row))
        )

    def _is_repeated(self, row: int) -> bool:
        return bool((self.texts[row + 1 :] == self.texts[row]).all(1).any())

    def _has_units(self, row: int) -> bool:
        texts = self.texts[row][self.words[row] & self.amount_columns]
        return 2 * is_unit(texts).sum() >= max(len(texts), 1)

    def _after_space(self, row: int) -> bool:
        return row > 0 and self.rows[row] > self.rows[row - 1] + 1

    def _supersedes(self, later: int, row: int) -> bool:
        """Whether a later row is the header, and `row` only a title, a note or codes above it."""
        if self.amounts[later].any() or (self.texts[later] == self.texts[row]).all():
            return False
        names_more = (self.filled[later] & ~self.filled[row] & self.used)[1:].any()
        all_narrower = self.sizes[row:later].max() < self.sizes[later]
        if not self.amount_columns.any():
            return bool(names_more and all_narrower and self._after_space(later))
        if not self._heads_amounts(later) or self._has_units(later):
            return False
        if later == row + 1 and names_more:
            return True
        if all(self.line(above).startswith(("# ", "##")) for above in range(row, later)):
            return not self.line(later).startswith("#")
        if (self.used & ~self.filled[later])[1:].any():
            return False
        if later == row + 1 and not self._after_space(later):
            own = self.texts[row][self.filled[row]]
            is_poor = len(set(own)) < len(own) or all(map(_PLACEHOLDER.fullmatch, own))
            is_short = max(map(len, self.texts[later])) <= 40
            return (is_poor and is_short) or own[0].endswith(":")
        is_list_of_facts = self.sizes[row:later].max() <= 2 and later - row <= 12
        return bool(all_narrower or (is_list_of_facts and self._after_space(later)))

    def _could_replace(self, other: int, row: int, n_found: int) -> bool:
        """A wanted name that is also a label must not turn the rows above it into a title."""
        if other < row:
            return bool(self.sizes[other] >= max(min(2, self.used.sum()), self.used.sum() / 2))
        if n_found > 1 or self._heads_amounts(other):
            return True
        is_alone = not self._recurs(other).any()
        set_apart = self._after_space(other) or self.sizes[:other].max() < self.sizes[other] - 1
        return bool(is_alone and set_apart and not self.amounts[other].any())
