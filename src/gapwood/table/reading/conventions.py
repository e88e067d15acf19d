"""Settling what 1,234 and 01/02/2024 mean, from evidence or not at all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow.compute as pc

from gapwood.table.reading.cells import Cells
from gapwood.table.reading.dates import DAY_FIRST, MONTH_FIRST, Dates
from gapwood.table.reading.numbers import COMMA, POINT, Numbers
from gapwood.table.reading.options import Options
from gapwood.table.reading.record import ColumnRule, Reading
from gapwood.table.reading.words import matches, quoted

Evidence = Mapping[str, frozenset[str]]
"""For each column, the conventions that some of its cells cannot be read without."""

_MARKS, _ORDERS = frozenset({POINT, COMMA}), frozenset({DAY_FIRST, MONTH_FIRST})


@dataclass
class Conventions:
    """`survey` gives the whole file's evidence, and is called only if there is a doubt."""

    options: Options
    separator: str
    survey: Callable[[], Evidence]
    training: Reading | None = None

    def settle(self, cells: Cells, parsed: Numbers | Dates) -> tuple[str, str]:
        """The column's convention, or "" if it shows none; and the reason, if one was needed."""
        pair = _MARKS if isinstance(parsed, Numbers) else _ORDERS
        own, stated = parsed.proven, self._stated & pair
        if pair == _ORDERS and len(own | stated) > 1:
            raise _mixture(cells, parsed, stated)
        if pair == _ORDERS and not stated:
            _refuse_short_dates(cells)
        if not parsed.doubtful.any():
            return max(own, default=""), ""
        if stated:
            return min(stated), "as the options say"
        if len(own) > 1:
            raise _mixture(cells, parsed, stated)
        if len(own := own or self._evidence.get(cells.name, own) & pair) == 1:
            return min(own), ""
        if not own:
            if remembered := self._remembered(cells, parsed, pair):
                return remembered, "as in training"
            if len(others := self._anywhere & pair) == 1 and self.separator:
                return min(others), "as in other columns"
            if usual := self._usual(cells, parsed):
                return usual, "as is usual in such a file"
        example = f"column {quoted(cells.name)} has {cells.first(parsed.doubtful)}"
        if pair == _ORDERS:
            raise ValueError(
                f"{example}, and nothing shows whether the day or the month comes first. Set the "
                "option day_first to true or false."
            )
        raise ValueError(
            f"{example}, and nothing shows whether that mark is a decimal one or separates "
            "thousands. Set the option decimal to '.' or ','."
        )

    @cached_property
    def _stated(self) -> frozenset[str]:
        order = {True: DAY_FIRST, False: MONTH_FIRST, None: None}[self.options.day_first]
        return frozenset(filter(None, [self.options.decimal, order]))

    @cached_property
    def _evidence(self) -> Evidence:
        return self.survey()

    @cached_property
    def _anywhere(self) -> frozenset[str]:
        return frozenset().union(*self._evidence.values())

    @cached_property
    def _unchanged(self) -> dict[str, ColumnRule]:
        """The training rules, unless this file was evidently saved in another way."""
        if self.training is None or self.training.separator != self.separator:
            return {}
        for rule in self.training.columns:
            before = {rule.decimal, rule.date_format} & (_MARKS | _ORDERS)
            if before and self._evidence.get(rule.name, before) - before:
                return {}
        return {rule.name: rule for rule in self.training.columns}

    def _remembered(self, cells: Cells, parsed: Numbers | Dates, pair: frozenset[str]) -> str:
        rule = self._unchanged.get(cells.name)
        if rule is None:
            return ""
        if isinstance(parsed, Dates):
            return rule.date_format if rule.date_format in pair else ""
        return rule.decimal if _doubtful_marks(parsed) <= {rule.decimal, rule.thousands} else ""

    def _usual(self, cells: Cells, parsed: Numbers | Dates) -> str:
        if isinstance(parsed, Dates):
            dotted = matches(cells.texts.filter(parsed.doubtful), r"^\d+\.").all()
            return DAY_FIRST if dotted else ""
        marks = _doubtful_marks(parsed)
        if len(marks) > 1:
            return ""
        if set(parsed.units) & {"$", "£", "¥", "₹"}:
            return POINT
        # Decimals keep their last zeros in all cells or in none, so 950 and 1.200 are counts.
        has_bare = not matches(parsed.digits, r"[.,]|^0$").all()
        like_thousands = has_bare and matches(parsed.digits.filter(parsed.doubtful), "0$").any()
        if marks == {COMMA}:  # where commas are decimal, they do not separate cells
            return POINT if self.separator == "," or like_thousands else ""
        return POINT if self.separator not in (";", "") and not like_thousands else ""


def _doubtful_marks(parsed: Numbers) -> set[str]:
    digits = parsed.digits.filter(parsed.doubtful)
    return {mark for mark in _MARKS if pc.any(pc.match_substring(digits, mark)).as_py()}


def _mixture(cells: Cells, parsed: Numbers | Dates, stated: frozenset[str]) -> ValueError:
    examples = [cells.first(parsed.needing(name)) for name in sorted(parsed.proven - stated)]
    found = f"column {quoted(cells.name)} has {' and '.join(examples)}"
    if stated:
        return ValueError(f"{found}, which is not {min(stated)} as the option day_first says.")
    what = "decimal marks" if isinstance(parsed, Numbers) else "orders of day and month"
    return ValueError(f"{found}, so it mixes {what}. Write all its cells in one way.")


def _refuse_short_dates(cells: Cells) -> None:
    short = matches(cells.texts, r"^\d\d-\d\d-\d\d($|[ T])")
    if len(short) and short.all():
        raise ValueError(
            f"column {quoted(cells.name)} has {cells.first(short)}, in which the year could be "
            "first or last. Write years in full or, if they are last, set the option day_first."
        )
