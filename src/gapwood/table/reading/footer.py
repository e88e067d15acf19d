"""Totals and notes under a table, told apart from its last rows."""

import re

import numpy as np

from gapwood.table.reading.grid import Block
from gapwood.table.reading.sketch import Sketch
from gapwood.table.reading.words import quoted

CONTEXT_ROWS = 250
"""How many of the last rows are looked at."""

TOTAL = (
    r"(grand |sub-? ?)?totals?|sum|gesamt|summe|totale|totaal|suma|razem|итого|合计|合計|总计|รวม"
)
_SUMMARY = re.compile(
    rf"(?i)({TOTAL}|mean|average|avg|median|min(imum)?|max(imum)?|count|sd|std|stdev)( \(.*\))?:?"
    r"|(grand )?totals? .*|.* total"
)
_NOTE = re.compile(
    r"(?i)[*#©†]+( |[^\W\d]{3,} )|```|\(?\d+ (rows?|records?)\b|-{4,}|={4,}|end of "
    r"|(sources?|notes?|quelle|fuente|copyright)( ?:| |$)|(generated|exported|printed|created)\b.* "
)
_MAX_ROWS, _MAX_CELLS = 40, 50_000


def without_footer(block: Block, n_rows: int, n_named: int) -> tuple[Block, list[str]]:
    """`block` holds the last of `n_rows`. The notes name each row dropped or kept in doubt."""
    if len(block) < 2:
        return block, []
    tail = block[-max(min(CONTEXT_ROWS, _MAX_CELLS // n_named), 12) :]
    bottom = _Bottom(tail, n_named, sees_all=len(tail) == n_rows)
    dropped = np.zeros(len(block), bool)
    notes = []
    for row in range(bottom.n_sure, len(tail)):
        verdict = bottom.verdict(row, after_footer=bool(dropped.any()))
        dropped[len(block) - len(tail) + row] = verdict is not None
        line = quoted(bottom.cells.line(row))
        if verdict:
            notes.append(f"Left out row {tail.rows[row]}, {verdict} under the table: {line}.")
        elif bottom.is_doubtful(row):
            notes.append(f"Row {tail.rows[row]} was kept; delete it if it is no record: {line}.")
    return block[~dropped], notes


class _Bottom:
    """The last rows, of which the first `n_sure` belong to the table."""

    def __init__(self, tail: Block, n_named: int, sees_all: bool) -> None:
        self.cells = cells = Sketch.of(tail.records())
        self.tail, self.n_named, self.sees_all = tail, n_named, sees_all
        self.sizes, self.starts = cells.filled.sum(1), cells.filled.argmax(1)
        self.firsts = cells.texts[np.arange(len(cells)), self.starts]
        self.n_sure = len(cells)
        while self.n_sure > max(len(cells) - _MAX_ROWS, 1) and self._stands_out(self.n_sure - 1):
            self.n_sure -= 1
        self.amount_columns = cells.amount_columns(slice(self.n_sure))

    def _stands_out(self, row: int) -> bool:
        is_sparse = self.sizes[row] <= min(2, self.n_named - 1)
        is_marked = _SUMMARY.fullmatch(self.firsts[row]) or _NOTE.match(self.firsts[row])
        return bool(is_sparse or self.starts[row] > 0 or is_marked or self._adds_up(row))

    def _adds_up(self, row: int) -> bool:
        """Whether most of a row's amounts, and at least two, are the sums of those above."""
        n_sums = self._sums(row, slice(row)).sum()
        return bool(row >= 3 and n_sums > 1 and 2 * n_sums > self.cells.amounts[row].sum())

    def verdict(self, row: int, after_footer: bool) -> str | None:
        cells, start, first = self.cells, self.starts[row], self.firsts[row]
        above = slice(row if not after_footer else self.n_sure)
        if cells.recurs(row, slice(self.n_sure))[start]:
            return None
        misplaced = cells.words[row, start] and self.amount_columns[start]
        set_apart = after_footer or self.tail.rows[row] > self.tail.rows[row - 1] + 1
        # A firm named Total has its other labels filled in, like the rows above it.
        lacks_labels = (cells.words[above].all(0) & ~cells.filled[row]).any()
        if _SUMMARY.fullmatch(first):
            is_sure = misplaced or set_apart or lacks_labels or self._sums(row, above).any()
            return "a total or summary" if is_sure or self._means(row, above) else None
        lacks_first = cells.filled[above, :start].all(0).any() and not cells.words[row].any()
        if self._adds_up(row) and not cells.recurs(row, above).any():
            if (
                lacks_first
                or misplaced
                or lacks_labels
                or (self.sees_all and cells.words[row, start])
            ):
                return "a total"
        elif lacks_first and row >= 3 and self.sees_all and self.sizes[row] == 1:
            return "a total" if self._sums(row, above).any() else None
        if not cells.words[row].any():
            return None
        is_short = self.tail.lengths[row] < self.n_named
        is_sparse = self.sizes[row] <= min(2, self.n_named - 1)
        if _NOTE.match(first) and (misplaced or is_short or is_sparse or set_apart):
            return "a note"
        longest = max(text.count(" ") for text in cells.texts[: self.n_sure, start])
        is_prose = first.count(" ") > longest + 1
        if self.sizes[row] == 1 < self.n_named and (misplaced or is_prose or after_footer):
            return "a note"
        if is_sparse and (misplaced or is_prose or first.endswith(":")) and (set_apart or is_short):
            return "a note"
        return None

    def is_doubtful(self, row: int) -> bool:
        is_lone = self.sizes[row] == 1 and self.n_named > 2
        recurs = self.cells.recurs(row, slice(self.n_sure)).any()
        is_summary = _SUMMARY.fullmatch(self.firsts[row]) or self._adds_up(row)
        return bool(is_lone or (is_summary and not recurs))

    def _sums(self, row: int, above: slice) -> np.ndarray:
        """The columns in which a row holds the sum or, if not all rows are in sight, more."""
        numbers, own = self.cells.numbers[above], self.cells.numbers[row]
        with np.errstate(invalid="ignore"):
            total = np.nansum(numbers, 0)
        found = np.isclose(own, total, rtol=1e-3)
        if not self.sees_all:
            found |= (own > total) & ~(numbers < 0).any(0)
        return found & (np.count_nonzero(np.nan_to_num(numbers), 0) > 1)

    def _means(self, row: int, above: slice) -> bool:
        """Whether a row has fractions where the others are whole, or holds their very means."""
        numbers, own = self.cells.numbers[above], self.cells.numbers[row]
        counts = np.isfinite(numbers).sum(0)
        known = np.where(np.isfinite(numbers), numbers, 0)
        breaks = (known == np.rint(known)).all(0) & (own != np.rint(own))
        is_mean = np.isclose(own, known.sum(0) / np.maximum(counts, 1), rtol=1e-3)
        return bool(((breaks | is_mean) & (counts > 1) & np.isfinite(own)).any())
