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


def without_footer(block: Block, n_named: int) -> tuple[Block, list[str]]:
    """`block` holds the table's last rows. The notes name each row dropped or kept in doubt."""
    if len(block) < 2:
        return block, []
    last = block[-1:].records()[0]
    filled = [cell.strip() for cell in last if cell.strip()]
    if last[0].strip() and len(filled) > 2 and not _is_marked(filled[0]):
        return block, []
    tail = block[-max(min(CONTEXT_ROWS, _MAX_CELLS // len(last)), 20) :]
    bottom = _Bottom(tail, n_named)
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


def _is_marked(text: str) -> bool:
    return bool(_SUMMARY.fullmatch(text) or _NOTE.match(text))


class _Bottom:
    """The last rows, of which the first `n_sure` belong to the table."""

    def __init__(self, tail: Block, n_named: int) -> None:
        self.cells = cells = Sketch.of(tail.records())
        self.tail, self.n_named = tail, n_named
        self.sizes, self.starts = cells.filled.sum(1), cells.filled.argmax(1)
        self.firsts = cells.texts[np.arange(len(cells)), self.starts]
        self.n_sure = len(cells)
        while self.n_sure > max(len(cells) - _MAX_ROWS, 1) and self._stands_out(self.n_sure - 1):
            self.n_sure -= 1
        self.amount_columns = cells.amount_columns(slice(self.n_sure))

    def _stands_out(self, row: int) -> bool:
        is_sparse = self.sizes[row] <= min(2, self.n_named - 1)
        return bool(is_sparse or self.starts[row] > 0 or _is_marked(self.firsts[row]))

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
        if not cells.words[row].any():
            sums, amounts = self._sums(row, above), cells.amounts[row]
            lacks_first = cells.filled[above, 0].all() and start > 0 and row >= 3
            is_sure = sums.sum() > 1 or self._sums(row, above, exactly=True).any()
            return "a total" if lacks_first and is_sure and 2 * sums.sum() > amounts.sum() else None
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
        return bool(is_lone or (_SUMMARY.fullmatch(self.firsts[row]) and not recurs))

    def _sums(self, row: int, above: slice, exactly: bool = False) -> np.ndarray:
        """The columns in which a row holds the sum or, as not all rows are in sight, more."""
        numbers, own = self.cells.numbers[above], self.cells.numbers[row]
        with np.errstate(invalid="ignore"):
            total = np.nansum(numbers, 0)
        found = np.isclose(own, total, rtol=1e-3)
        if not exactly and len(self.cells) >= 20:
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
