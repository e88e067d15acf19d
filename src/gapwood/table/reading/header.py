"""Finding the row of names, under any title and above any row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapwood.table.reading.grid import Grid, Records
from gapwood.table.reading.numbers import is_unit
from gapwood.table.reading.options import check_size
from gapwood.table.reading.sketch import Sketch
from gapwood.table.reading.words import as_names, listed, name_keys, quoted
from gapwood.table.wording import counted

_MAX_TITLE_ROWS = 60
_PLACEHOLDER = re.compile(r"(?i)[a-z]?|([a-z]|var|col|column|field|unnamed:)[ _]?\d+")


@dataclass(frozen=True)
class Header:
    """A name for each column, "" if it has none. The rows start after the first `skip`."""

    names: list[str]
    skip: int
    length: int  # how many cells a row may fill
    notes: list[str]


def find_header(grid: Grid, wanted: Sequence[str], header_row: int | None) -> Header:
    """`wanted` names, such as the target's, mark the header where the layout leaves a doubt."""
    check_size(0, max(map(len, [grid.names, *grid.head])))
    if grid.names:
        return Header(_distinct(as_names(grid.names)), 0, len(grid.names), [])
    numbers = [n for n, record in enumerate(grid.head, 1) if "".join(record).strip()]
    if not numbers:
        raise ValueError("it is empty.")
    if header_row and header_row not in numbers:
        raise ValueError(f"row {header_row} is empty, so it cannot be the header.")
    records = [grid.head[number - 1] for number in numbers]
    if header_row == 0:
        width = max(map(len, records))
        return Header([""] * width, 0, width, ["The file has no header, so columns are numbered."])
    top = _Top(records, numbers)
    row = numbers.index(header_row) if header_row else top.header(wanted)
    if not header_row and top.is_data(row):
        raise ValueError(
            f"row {numbers[row]} holds values ({quoted(top.cells.line(row))}), not column names. "
            "Add a header, or set the option header_row to its row, or to 0 if there is none."
        )
    notes = []
    if row:
        notes.append(
            f"The column names are in row {numbers[row]}. Left out {counted(row, 'row')} above "
            f"them: {listed([top.cells.line(above) for above in range(row)], 3)}."
        )
    last = row
    while last < row + 3 and top.describes(last + 1, row):
        last += 1
        notes.append(
            f"Left out row {numbers[last]}, which describes the columns: "
            f"{quoted(top.cells.line(last))}."
        )
    names, length = top.names(row), len(records[row])
    below = records[last + 1 :]
    if _has_row_names(length, below, grid.separator):
        names, length = ["", *names], length + 1
    n_named = max((j + 1 for j, name in enumerate(names) if name), default=0)
    [(usual, _)] = Counter(map(len, below or [names])).most_common(1)
    width = max(n_named, usual)
    return Header(_distinct((names + [""] * width)[:width]), numbers[last], length, notes)


class _Top:
    """The first rows that are not empty, counted from 0. `numbers` are their rows in the file."""

    def __init__(self, records: Records, numbers: list[int]) -> None:
        self.cells = cells = Sketch.of(records)
        self.numbers = numbers
        self.sizes = cells.filled.sum(1)
        self.used = cells.filled.sum(0) >= min(max(2, len(cells) // 10), len(cells))
        self.amount_columns = cells.amount_columns(slice(len(cells) // 2, None))

    def header(self, wanted: Sequence[str]) -> int:
        n_rows, n_used = min(len(self.cells), _MAX_TITLE_ROWS), self.used.sum()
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
                found = len(sought.intersection(name_keys(self.cells.texts[other])))
                if found > hits[row] and self._could_replace(other, row, found):
                    hits[other] = found
        return max(hits, key=lambda other: (hits[other], self.sizes[other]))

    def names(self, row: int) -> list[str]:
        """A row of group names right above completes names that are absent or that repeat."""
        names = as_names(self.cells.texts[row])
        if not row or self._after_space(row) or self.sizes[row - 1] < 2:
            return names
        above, tally = as_names(self.cells.texts[row - 1]), Counter(names)
        groups: list[str] = []
        for own in above:  # a merged cell is stored in its first column only
            groups.append(own or (groups[-1] if groups else ""))
        return [
            (f"{group} {name}".strip() if tally[name] > 1 else name) if name else own
            for name, own, group in zip(names, above, groups, strict=True)
        ]

    def is_data(self, row: int) -> bool:
        """Amounts can be names, as years and wavelengths are, but then they are in order."""
        amounts = self.cells.amounts[row]
        if not amounts.any() or (self.cells.words[row] & self.amount_columns).any():
            return False
        if self.cells.recurs(row, slice(row + 1, None)).sum() > (self.cells.words[row].sum() > 2):
            return not self._is_repeated(row)
        numbers = self.cells.numbers[row][amounts]
        if np.isnan(numbers).all():  # dates
            return len(numbers) < 3
        steps = np.diff(numbers)
        are_years = ((numbers >= 1900) & (numbers <= 2100) & (numbers % 1 == 0)).all()
        counts = len(steps) and numbers[0] in (0, 1) and (steps == 1).all()
        in_order = (steps > 0).all() or (steps < 0).all()
        return not (in_order and (are_years or counts or len(numbers) >= 6))

    def describes(self, row: int, header: int) -> bool:
        """Whether a row under the header holds units or explanations, and no values."""
        if row >= len(self.cells) - 1:
            return False
        if not self.cells.line(row).strip("-= ") and self.sizes[row] > 1:  # a rule, or "no unit"
            return True
        if not self._heads_amounts(row):
            return False
        if (self.cells.texts[row] == self.cells.texts[header]).all():
            return False
        over_amounts = set(self.cells.texts[row][self.cells.words[row] & self.amount_columns])
        in_words = self.cells.words[row] & ~self.amount_columns
        return self._has_units(row) or not in_words.any() or len(over_amounts) > 1

    def _heads_amounts(self, row: int) -> bool:
        """Whether a row has only words, found nowhere else, and some stand above amounts."""
        return bool(
            not self.cells.amounts[row].any()
            and (self.cells.words[row] & self.amount_columns).any()
            and (not self.cells.recurs(row, slice(row + 1, None)).any() or self._is_repeated(row))
        )

    def _is_repeated(self, row: int) -> bool:
        return bool((self.cells.texts[row + 1 :] == self.cells.texts[row]).all(1).any())

    def _has_units(self, row: int) -> bool:
        texts = self.cells.texts[row][self.cells.words[row] & self.amount_columns]
        return 2 * is_unit(texts).sum() >= max(len(texts), 1)

    def _after_space(self, row: int) -> bool:
        return row > 0 and self.numbers[row] > self.numbers[row - 1] + 1

    def _supersedes(self, later: int, row: int) -> bool:
        """Whether a later row is the header, and `row` only a title, a note or codes above it."""
        cells = self.cells
        if cells.amounts[later].any() or (cells.texts[later] == cells.texts[row]).all():
            return False
        names_more = (cells.filled[later] & ~cells.filled[row] & self.used)[1:].any()
        all_narrower = self.sizes[row:later].max() < self.sizes[later]
        if not self.amount_columns.any():
            return bool(names_more and all_narrower and self._after_space(later))
        if not self._heads_amounts(later) or self._has_units(later):
            return False
        if later == row + 1 and names_more:
            return True
        if all(cells.line(above).startswith(("# ", "##")) for above in range(row, later)):
            return not cells.line(later).startswith("#")
        if (self.used & ~cells.filled[later])[1:].any():
            return False
        if later == row + 1 and not self._after_space(later):
            own = cells.texts[row][cells.filled[row]]
            is_poor = len(set(own)) < len(own) or all(map(_PLACEHOLDER.fullmatch, own))
            is_short = max(map(len, cells.texts[later])) <= 40
            return (is_poor and is_short) or own[0].endswith(":")
        is_list_of_facts = self.sizes[row:later].max() <= 2 and later - row <= 12
        return bool(all_narrower or (is_list_of_facts and self._after_space(later)))

    def _could_replace(self, other: int, row: int, n_found: int) -> bool:
        """A wanted name that is also a label must not turn the rows above it into a title."""
        if other < row:
            return bool(self.sizes[other] >= max(min(2, self.used.sum()), self.used.sum() / 2))
        if n_found > 1 or self._heads_amounts(other):
            return True
        is_alone = not self.cells.recurs(other, slice(other + 1, None)).any()
        set_apart = self._after_space(other) or self.sizes[:other].max() < self.sizes[other] - 1
        return bool(is_alone and set_apart and not self.cells.amounts[other].any())


def _has_row_names(n_names: int, below: Records, separator: str) -> bool:
    """R's write.table starts each row with its name, for which the header has no cell."""
    if not below or any(len(record) != n_names + 1 for record in below):
        return False
    firsts = [record[0] for record in below]
    if len(set(firsts)) < len(firsts) or not any(record[-1].strip() for record in below):
        return False
    return separator != "," or firsts == [str(n) for n in range(1, len(firsts) + 1)]


def _distinct(names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if name and count > 1:
            places = [place for place, other in enumerate(names, 1) if other == name]
            raise ValueError(
                f"columns {listed(places)} have the same name, {quoted(name)}. Rename or remove "
                "all but one."
            )
    return names
