"""Where the table is in its file: the row of names, and which rows under it are records."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import accumulate, chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.columns import Column
from gapwood.table.reading.parsing import POINT, UNIT, parse_dates, parse_numbers
from gapwood.table.reading.record import Block, Decision, Grid, Limits
from gapwood.table.reading.words import are_gaps, as_names, keys, matches, strings, tidied
from gapwood.table.wording import counted, listed, value_text

_IN_SIGHT, _CELLS_IN_SIGHT, _MAX_NOTES, _MAX_MISSES, _LAST_ROWS = 100, 30_000, 40, 200, 12
_ALWAYS_SEARCHED = 100_000  # cells, for totals
_BLANK, _EMPTY = "Passed over blank lines: {}.", "Left out {} in which every cell is empty."
_REPEAT, _COMMENT = "Left out {} in which the header is repeated.", "Left out {} of comments."
_SHORT = "Found {} with fewer cells than the header. The last columns were taken to be gaps there."
_NOTE = re.compile(r"[*#©†]+( |[^\W\d]{3,} )|```|\(\d+ \w+.*\)$|-{4,}|={4,}|[^\W\d][\w ]*:( |$)")
_PLACEHOLDER = re.compile(r"(?i)[a-z]?|([a-z]|var|col|column|field|unnamed:)[ _]?\d+")
_WORD = "(sub-?)?totals?|sum|gesamt|summe|totale|totaal|suma|razem|итого|合计|合計|总计|รวม"
_TOTAL = rf"(?i)^(\S+ ){{0,3}}({_WORD})(:| \S+| \S+ \S+)?$"
_SUMMARY = r"(?i)^(mean|average|avg|median|min(imum)?|max(imum)?|count|sd|std|stdev)( \(.*\))?:?$"


class Layout:
    """One pass over a file's records. `wanted` names mark the header where there is a doubt.

    `row` is the header's, if it is stated. With `keep_all`, any row that could be a record is
    one, even if all its cells are empty.
    """

    def __init__(
        self, grid: Grid, wanted: Collection[str], row: int | None, keep_all: bool
    ) -> None:
        self.grid, self.keep_all, self._notes = grid, keep_all, list(grid.notes)
        self.keep_empty, self._events = keep_all, dict[str, tuple[int, int]]()
        self._blocks, self._last_name, self.names = grid.blocks, "", as_names(grid.names)
        if not grid.names:
            self._find_header(wanted, row)
        for name in (name for name, count in Counter(self.names).items() if name and count > 1):
            at = listed(str(j) for j, other in enumerate(self.names, 1) if other == name)
            raise ValueError(f"columns {at} have the same name, {name!r}. Rename all but one.")
        named = [j + 1 for j, name in enumerate(self.names) if name]
        self._n_named = max(named, default=len(self.names))

    @property
    def notes(self) -> list[Decision]:
        """What the pass has met so far."""
        notes = list(self._notes)
        for event, (count, first) in self._events.items():
            rows = f"{counted(count, 'row')} ({'the first is ' * (count > 1)}row {first})"
            notes.append(Decision(event.format(rows), None, event == _BLANK and self._n_named > 1))
        return notes

    def blocks(self, limits: Limits) -> Iterator[Block]:
        """A block is held back until it is known whether it ends the table."""
        held, n_rows, is_declared = None, 0, bool(self.grid.names)
        limits.check(self.grid.least_rows, len(self.names))
        for block in self._blocks if is_declared else map(self._records, self._blocks):
            limits.check(n_rows := n_rows + len(block), len(self.names))
            if held and len(block) > 2 * _MAX_NOTES:
                yield self._checked(held)
                held = None
            held = Block.joined([held, block]) if held else block
        if not held:
            raise ValueError("it has column names, but no rows under them.")
        yield held if is_declared else self._checked(self._without_notes(held))

    def column_names(self, block: Block, wanted: Collection[str] = ()) -> dict[int, str]:
        """The names by place. An unnamed column gets one if it is `wanted`, or has a cell."""
        names = {}
        for j, own in enumerate(self.names):
            name = own or ("row" if j == 0 and any(self.names) else f"column {j + 1}")
            while not own and name in self.names:
                name += "_"
            if own or name in wanted or self.grid.names or not _blank(block.column(j)).all():
                names[j] = name
        return names

    def empty_at_end(self, block: Block, dropped: np.ndarray) -> np.ndarray:
        """Under the last record, a row of empty cells is a spreadsheet's padding."""
        is_last = np.logical_and.accumulate((_empty_rows(block) | dropped)[::-1])[::-1]
        return self._met(_EMPTY, block, is_last & ~dropped)

    def _find_header(self, wanted: Collection[str], header_row: int | None) -> None:
        first = None
        for first in accumulate(self._blocks, lambda *both: Block.joined(both)):
            if len(first) > (header_row or 0) + _IN_SIGHT:
                break
        if not first or not len(full := np.flatnonzero(~_empty_rows(first))):
            raise ValueError("it is empty.")
        if header_row and header_row not in first.rows[full]:
            raise ValueError(f"row {header_row} is empty, so it cannot be the header.")
        row = int(np.searchsorted(first.rows[full], header_row or 0))
        n_seen = row + min(max(_CELLS_IN_SIGHT // first.cells.num_columns, 12), _IN_SIGHT)
        top, last = _Sketch(first[full[:n_seen]]), -1
        names, self._length = [""] * top.lengths.max(), top.lengths.max()
        if header_row != 0:
            row = last = row if header_row else top.header(wanted)
            if row:
                above = f"{counted(row, 'row')} above them: {listed(map(top.shown, range(row)), 3)}"
                note = f"The column names are in row {top.rows[row]}. Left out {above}."
                self._notes.append(Decision(note, routine=bool(header_row)))
            while last < row + 3 and top.describes(last + 1, row, self.keep_all):
                last += 1
                note = f"Left out row {top.rows[last]}, which describes the columns"
                self._notes.append(Decision(f"{note}: {top.shown(last)}."))
            shift = top.has_row_names(row, last + 1, self.grid.separator)
            names, self._length = [""] * shift + top.names(row), top.lengths[row] + shift
            self._last_name = top.texts[row][top.filled[row]][-1] * int(top.sizes[row] > 1)
        usual = int(np.bincount(top.lengths[last + 1 :], minlength=1).argmax())
        width = max([usual, *(j + 1 for j, name in enumerate(names) if name or last < 0)])
        self.names = (names + [""] * width)[:width]
        self._blocks = chain([first[full[last] + 1 if last >= 0 else 0 :]], self._blocks)

    def _records(self, block: Block) -> Block:
        empty, n_named = _empty_rows(block), self._n_named
        unwanted = self._met(_BLANK, block, empty & (block.lengths <= 1))
        unwanted |= self._met(_EMPTY, block, empty & ~unwanted & (not self.keep_empty))
        if (short := block.lengths < (min(2, n_named) if self.keep_all else n_named)).any():
            unwanted |= self._met(_COMMENT, block, short & matches(block.cells[0], r"^#(\s|#|$)"))
        if self._last_name and block.cells.num_columns >= n_named:
            same = np.array(pc.equal(block.cells[n_named - 1], self._last_name).fill_null(False))
            if same.any():
                own, found = keys(self.names), block[np.flatnonzero(same)].texts()
                same[same] = [keys(as_names(row))[:n_named] == own[:n_named] for row in found]
            unwanted |= self._met(_REPEAT, block, same)
        return block[np.flatnonzero(~unwanted)] if unwanted.any() else block

    def _met(self, event: str, block: Block, chosen: np.ndarray) -> np.ndarray:
        if chosen.any():
            count, first = self._events.get(event, (0, block.rows[chosen][0]))
            self._events[event] = count + int(chosen.sum()), first
        return chosen

    def _checked(self, block: Block) -> Block:
        for j in range(self._n_named, block.cells.num_columns):
            is_over = (block.lengths > self._length) | (j >= len(self.names))
            for at in np.flatnonzero(is_over & ~_blank(block.cells[j])):
                raise ValueError(
                    f"row {block.rows[at]} has {block.lengths[at]} cells, but the header has "
                    f"{self._n_named}. Put quotes around any cell that holds a "
                    f"{self.grid.separator!r}, or set the option separator or header_row."
                )
        self._met(_SHORT, block, block.lengths < self._n_named)
        return block

    def _without_notes(self, block: Block) -> Block:
        """Only the last rows that hold a cell or two can be notes under the table."""
        sizes = np.sum([cells.is_valid() for cells in block.cells[-_MAX_NOTES:]], 0)
        n_sparse = np.cumprod(sizes[::-1] <= min(2, self._n_named - 1))[: len(block) - 1].sum()
        if not n_sparse:
            return block
        tail, kept = _Sketch(block[-n_sparse - _MAX_NOTES :]), np.ones(len(block), bool)
        for row in range(-n_sparse, 0):
            is_apart = tail.after_space[row] or tail.lengths[row] < self._n_named
            goes_on = not (kept.all() or self.keep_all or tail.values[row].any())
            if goes_on or tail.is_note(row, slice(-n_sparse), is_apart, self.keep_all):
                note = f"Left out row {tail.rows[row]}, a note under the table: {tail.shown(row)}."
                self._notes.append(Decision(note))
                kept[row] = False
        return block[np.flatnonzero(kept)]


def _blank(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.array(pc.utf8_is_space(cells).fill_null(True), bool)


def _empty_rows(block: Block) -> np.ndarray:
    fullest, *others = sorted(block.cells.columns, key=lambda cells: cells.null_count)
    empty = _blank(fullest)
    for cells in others:
        if empty.any():
            empty[empty] = _blank(cells.take(np.flatnonzero(empty)))
    return empty


class _Sketch:
    """A few rows at a glance, counted from 0. `values` marks the cells with a number or a date."""

    def __init__(self, block: Block) -> None:
        self.rows, self.lengths, cells = block.rows, block.lengths, block.texts()
        distinct = strings(cells.ravel()).dictionary_encode()
        at, texts = distinct.indices.to_numpy().reshape(cells.shape), tidied(distinct.dictionary)
        numbers = parse_numbers(texts).values(POINT)
        values = ~np.isnan(numbers)
        values[~values] = parse_dates(texts.filter(~values)).valid
        self.texts, self.numbers, self.values = np.array(texts)[at], numbers[at], values[at]
        self.filled, self.words = self.texts != "", (~values & ~are_gaps(texts))[at]
        self.sizes, self.after_space = self.filled.sum(1), np.diff(self.rows, prepend=np.inf) > 1
        self.value_columns = self._value_columns(slice(len(cells) // 2, None))

    def shown(self, row: int) -> str:
        return repr(value_text(" ".join(self.texts[row][self.filled[row]])))

    def header(self, wanted: Collection[str]) -> int:
        """The best of the first wide row and of any other that could hold the names."""
        n_rows, sought = len(self.rows), set(keys(wanted))
        used = self.filled.sum(0) >= min(max(2, n_rows // 10), n_rows)
        first = int(np.argmax(self.sizes >= max(min(2, used.sum()), 0.6 * used.sum())))
        if first and self._is_data(first) and not self._is_data(first - 1):
            is_title = self.sizes[first - 1] == 1 and (used.sum() > 2 or self.after_space[first])
            first -= not is_title  # many columns have no name, or rows have too many cells

        def hits(row: int) -> int:
            return len(sought.intersection(keys(self.names(row)))) if sought else 0

        def could_be(row: int) -> bool:
            is_wider = self.sizes[:row].max() < self.sizes[row]
            is_first = not (self.values[first:row] & self.value_columns).any()
            if keys(self.names(row)) == keys(self.names(first)):  # as where files were joined
                return False
            if self._heads_values(row):
                is_after_facts = self.after_space[row] and self.sizes[:row].max() <= 2 and row <= 12
                return (is_first or is_wider or is_after_facts) and not self._has_units(row)
            is_apart = self.after_space[row]
            return hits(row) > max(hits(first), not is_apart) or (is_apart and is_wider)

        def merit(row: int) -> tuple[int, ...]:
            names = np.array(self.names(row), object)
            is_note = bool(re.match("#[ #]|.*:$", self.texts[row][self.filled[row]][0]))
            is_poor = all(map(_PLACEHOLDER.fullmatch, names)) or max(map(len, names)) > 40
            n_names = len(set(names[used & self.filled[row]]) - {"", names[0]})
            return hits(row), -is_note, n_names, self.after_space[: row + 1].sum(), -is_poor, -row

        later = (row for row in range(first + 1, min(n_rows - 1, 60)) if not self.values[row].any())
        if self._is_data(row := max([first, *filter(could_be, later)], key=merit)):
            raise ValueError(
                f"row {self.rows[row]} holds values ({self.shown(row)}), not column names. Add a "
                "header, or set the option header_row to its row, or to 0 if there is none."
            )
        return row

    def names(self, row: int) -> list[str]:
        """A row of group names right above completes names that are absent or that repeat."""
        names = as_names(self.texts[row])
        if not row or self.after_space[row] or self.sizes[row - 1] < 2:
            return names
        above, tally = as_names(self.texts[row - 1]), Counter(names)
        groups: Iterator[str] = accumulate(above, lambda left, own: own or left)  # merged cells
        return [
            (f"{group} {name}".strip() if tally[name] > 1 else name) if name else own
            for name, own, group in zip(names, above, groups, strict=True)
        ]

    def describes(self, row: int, header: int, strict: bool) -> bool:
        """Whether a row under the header holds a ruled line, units or explanations."""
        if row >= len(self.rows) - 1 or (self.texts[row] == self.texts[header]).all():
            return False
        if self.sizes[row] > 1 and not "".join(self.texts[row]).strip("-="):
            return not strict or "---" in self.shown(row)  # a dash says "no unit", or is a gap
        own = set(self.texts[row][self.words[row] & self.value_columns])  # "refused" is an answer
        are_several = len({t for t in own if not strict or re.search(r" .* |[?:]$", t)}) > 1
        return self._heads_values(row) and (are_several or self._has_units(row))

    def has_row_names(self, header: int, start: int, separator: str) -> bool:
        """R's write.table starts each row with its name, for which the header has no cell."""
        length, firsts = self.lengths[header], self.texts[start:, 0].tolist()
        if set(self.lengths[start:]) != {length + 1} or not self.filled[start:, length].any():
            return False
        counts = firsts == [str(n + 1) for n in range(len(firsts))]
        return counts or (separator != "," and len(set(firsts)) == len(firsts))

    def is_note(self, row: int, records: slice, is_apart: bool, strict: bool) -> bool:
        """A note differs from a record in two ways: a long name with nothing beside it is none."""
        start = self.filled[row].argmax()
        text, above = self.texts[row, start], self.texts[records, start]
        misplaced = self.words[row, start] and self._value_columns(records)[start]
        marked = bool(_NOTE.match(text)) and not any(map(_NOTE.match, above))
        is_prose = text.count(" ") > max(cell.count(" ") for cell in above) + 1
        n_signs = sum([is_apart, misplaced, is_prose and not strict])
        return (marked and n_signs > 0) if strict else (marked or n_signs > 1)

    def _is_data(self, row: int) -> bool:
        """Values can be names, as years and wavelengths are, but then they are in order."""
        if not self.values[row].any() or (self.words[row] & self.value_columns).any():
            return False
        if self._n_recurring(row) > (self.words[row].sum() > 2):
            return True
        numbers = self.numbers[row][self.values[row]]
        if np.isnan(numbers).all():  # dates
            return len(numbers) < 3
        steps, are_years = np.diff(numbers), np.isin(numbers, range(1900, 2101)).all()
        counts = len(steps) and numbers[0] in (0, 1) and (steps == 1).all()
        in_order = (steps > 0).all() or (steps < 0).all()
        return not (in_order and (are_years or counts or len(numbers) >= 6))

    def _value_columns(self, rows: slice) -> np.ndarray:
        return self.values[rows].sum(0) > 2 * self.words[rows].sum(0)

    def _n_recurring(self, row: int) -> int:
        """How many of a row's words stand again lower down, other than in copies of the row."""
        same = self.texts[row + 1 :] == self.texts[row]
        return (self.words[row] & same[~same.all(1)].any(0)).sum()

    def _heads_values(self, row: int) -> bool:
        """Whether a row has only words, found nowhere else, and some stand above values."""
        stands_above = (self.words[row] & self.value_columns).any()
        return stands_above and not self.values[row].any() and not self._n_recurring(row)

    def _has_units(self, row: int) -> bool:
        texts = strings(self.texts[row][self.words[row] & self.value_columns])
        pattern = rf"^(\(.*\)|\[.*\]|{UNIT}|(?i:units?|count|percent))$"
        return 2 * matches(pc.utf8_normalize(texts, "NFKC"), pattern).sum() >= max(len(texts), 1)


def find_totals(columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are totals or summaries, and which others are called totals but do not add up.

    The numbers decide. A word such as Total only says where to look.
    """
    n_rows = len(columns[0].rows)
    numbers = [values for column in columns if (values := column.numbers()) is not None]
    named, summary, found = np.zeros((3, n_rows), bool)
    for column in columns:
        rows = column.rows_with(f"{_TOTAL}|{_SUMMARY}")
        summary[rows] = True
        named[column.rows_with(_TOTAL) if len(rows) else rows] = True
    # The largest total is the peak of its columns, which spares most long tables the search.
    peaks = [(int((own == np.fmax.reduce(own)).argmax()), own) for own in numbers]
    tally = Counter(i for i, own in peaks if 0 < np.nansum(own[i - 3 : i]) <= 1.001 * own[i])
    is_likely = summary.any() or max(tally.values(), default=0) >= min(len(numbers), 2)
    if numbers and (is_likely or n_rows * len(columns) <= _ALWAYS_SEARCHED):
        table, absent = np.array(numbers, float).T, np.array([c.absent() for c in columns]).T
        found = _find_sums(table, absent, named)
        if not found.any():  # a pivot table has each total above its rows
            found = _find_sums(table[::-1], absent[::-1], named[::-1])[::-1]
        for row in np.flatnonzero(summary[-_LAST_ROWS:]) + max(n_rows - _LAST_ROWS, 0):
            above, own = pd.DataFrame(table[:row][~found[:row]]), table[row]
            statistics = above.agg(["mean", "median", "min", "max", "std", "count"])
            agree = np.isclose(own, statistics, rtol=5e-3, atol=5e-3)
            is_rare = np.array((above == own).sum() <= max(0.1 * len(above), 1))  # unlike 0 or 1
            fits = (agree.sum(1) >= 0.7 * np.isfinite(own).sum()) & ((agree & is_rare).sum(1) > 1)
            found[row] |= len(above) > 2 and fits.any()
    return found, named & ~found


def _find_sums(table: np.ndarray, absent: np.ndarray, named: np.ndarray) -> np.ndarray:
    """A total holds the sums of the records since the table's start, or since an earlier total."""
    numbers = np.nan_to_num(table, posinf=0, neginf=0)
    running = np.cumsum(numbers, 0) - numbers
    positive, sizes = (numbers >= 0).all(0), np.count_nonzero(numbers, 1)
    unlikely = np.minimum(numbers.max(0), 100)  # smaller counts add up by chance
    large, found = np.zeros((2, len(numbers)), bool)
    exceeds = (numbers[3:] >= 0.999 * (running[3:] - running[:-3])) & (numbers[3:] > 0)
    large[3:] = 2 * exceeds.sum(1) >= np.maximum(sizes[3:], 1)
    large[-_LAST_ROWS:] = True
    starts, left_out, n_misses = [(0, running[0])], running[0], 0
    for row in np.flatnonzero(named | large).tolist():
        if not named[row] and n_misses > _MAX_MISSES and row < len(numbers) - _LAST_ROWS:
            continue
        so_far, own, n_misses = running[row] - left_out, numbers[row], n_misses + 1
        for start, before in starts[:1] + starts[1:][-50:]:
            agree = (abs(own - (so_far - before)) <= 1e-3 * abs(own)) & (own != 0)
            if (agree := agree & (positive | named[row])).any():
                # Sums agree by chance where few values were added, so each further one is evidence.
                records = start + np.flatnonzero(~found[start:row])
                evidence = np.count_nonzero(numbers[records][:, agree]) - agree.sum()
                is_most, is_all = 2 * agree.sum() >= sizes[row], agree.sum() == sizes[row]
                if named[row]:
                    found[row] |= evidence >= (1 if is_most else 3) or (start > 0 and is_all)
                    continue
                # A sum that is exact to four digits or more is worth as much as a second column.
                is_exact = is_all and np.allclose(own[agree], (so_far - before)[agree], 1e-9, 0)
                is_exact &= len(f"{own[agree][0]:.9g}".replace(".", "").strip("0")) > 3
                if is_most and (evidence := evidence + 2 * is_exact) >= (5 if is_all else 8):
                    is_odd = (absent[row] & ~absent[records].any(0)).any()
                    is_clear = start > 0 or (own >= unlikely)[agree].mean() >= 0.5
                    is_clear &= evidence >= 6 and agree.sum() + is_exact > 1
                    found[row] |= is_odd or is_clear
        if found[row]:
            left_out, n_misses = left_out + own, 0
        if found[row] or named[row]:
            starts.append((row + 1, so_far + own * ~found[row]))
    return found
