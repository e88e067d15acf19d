"""What a column means: numbers, dates, times of day, codes or labels.

A column first reads what its own cells show. `finish` then settles what needs the rest of the file.
"""

import datetime
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading.cells import DASHES, Cells, are_declared, are_gaps, code_values
from gapwood.table.reading.dates import (
    DAY_FIRST,
    MONTH_FIRST,
    YEAR_FIRST,
    Dates,
    from_numbers,
    parse_dates,
    parse_times,
)
from gapwood.table.reading.numbers import COMMA, EXACT, POINT, Numbers, Twofold, parse_numbers
from gapwood.table.reading.options import Options
from gapwood.table.reading.record import ColumnRule, Decision, Kind, Reading
from gapwood.table.reading.words import among, keys, matches, strings, utf8_bytes
from gapwood.table.wording import listed

_FEW, _FEW_STRAYS, _PROBE, _MAX_LABELS = 20, 5, 300, 1000
_MARKS, _ORDERS = frozenset({POINT, COMMA}), frozenset({DAY_FIRST, MONTH_FIRST})
_MARK_NAMES = {POINT: "point", COMMA: "comma", " ": "space", "'": "apostrophe"}
_PLAIN_GAPS = frozenset(["NA", "?", "NaN", "nan", "N/A", "null", "NULL", "#N/A"])
_LIKE_A_CODE = r"^(\pL{1,5}[-_./]?\d[\w./-]*|\d+[-_]?\pL\w*)$"
_SCALED = r"^\W*\d[\d.,]* ?([kKmM]|MM|[mb]n)$|\d[.,]\d+ ?[bB]$"
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
# Beside these, NA is North America or Namibia. None of them is also a state of the USA.
_PLACES = r"^(EU|AF|OC|SA|EMEA|APAC|APJ|LATAM|US|GB|UK|FR|ZA|BW|AO|ZM|CN|JP|BR|AU)$"
_DECLARE = "declare it with the option missing"


@dataclass
class Context:
    """What the rest of the file shows.

    `survey` gives, by column, the conventions that some cell cannot be read without. `gaps` are
    the spellings of a gap among the file's numbers and dates. With `training`, rules are followed.
    """

    options: Options
    separator: str
    survey: Callable[[], dict[str, frozenset[str]]]
    gaps: frozenset[str] = frozenset()
    training: Reading | None = None
    seen: dict[str, frozenset[str]] = field(default_factory=dict)

    @cached_property
    def evidence(self) -> dict[str, frozenset[str]]:
        return self.survey()

    @cached_property
    def anywhere(self) -> frozenset[str]:
        return frozenset().union(*self.evidence.values())

    @cached_property
    def saved_alike(self) -> bool:
        """Whether nothing shows that this file was saved in another way than the training file."""
        if self.training is None or self.training.separator != self.separator:
            return False
        for rule in self.training.columns:
            before = {rule.decimal, rule.date_format.partition(" until ")[0]} & (_MARKS | _ORDERS)
            if before and self.evidence.get(rule.name, before) - before:
                return False
        return True


class Column:
    """`rule` is followed if `is_known`. Otherwise it holds what the user or the file declared."""

    def __init__(
        self,
        rule: ColumnRule,
        raw: pa.Array,
        rows: np.ndarray,
        options: Options,
        is_declared: bool,
        is_known: bool = False,
    ) -> None:
        self.rule, self.given, self.raw, self.rows, self.options = rule, rule, raw, rows, options
        self.is_declared, self.is_known = is_declared, is_known
        self.values: Any = None
        self.parsed: Any = None
        self.gaps: dict[str, int] = {}
        self.notes: list[Decision] = []
        self.proven: frozenset[str] = frozenset()
        remembered = rule.date_format.partition(" until ")[2]
        self.latest_year = options.latest_year or (int(remembered) if remembered else None)
        if is_known and rule.kind == "empty":
            self.values = np.full(len(raw), np.nan)
        elif rule.kind == "label" or not self._read_plain():
            self.all = self.cells = Cells.of(raw, rows, is_declared)
            if rule.kind != "label":
                self._parse()

    @property
    def numbers(self) -> np.ndarray | None:
        """Each row's number as far as is known yet, if this seems to be a column of numbers."""
        if isinstance(self.parsed, Numbers):
            return self.cells.spread(self.parsed.values(max(self.parsed.proven, default=POINT)))
        return self.values if self.rule.kind == "number" else None

    def rows_with(self, pattern: str, last: int = 0) -> np.ndarray:
        """The rows, or those of the `last` few, whose text is a word that fits the pattern."""
        if self.values is not None:
            return np.empty(0, int)
        if last:
            found = matches(self.all.texts.take(self.all.codes[-last:]), pattern)
            return len(self.rows) - len(found) + np.flatnonzero(found)
        found = matches(self.all.texts, pattern)
        return np.flatnonzero(np.append(found, False)[self.all.places] if found.any() else ())

    def lacks(self, row: int, others: np.ndarray) -> bool:
        """Whether a row has no value where all the others have one."""
        absent = np.array(self.raw.is_null()) if self.numbers is None else np.isnan(self.numbers)
        return bool(absent[row] and not absent[others].any())

    def finish(self, context: Context) -> None:
        if self.parsed is not None:
            self._check_parsed(context)
        if self.parsed is not None:
            convention, reason = self._convention(context)
            values = self.parsed.values(convention)
            self.values = self.cells.spread(values)
            if self.rule.kind == "number":
                self._describe_numbers(values, convention, reason, context)
            elif self.rule.kind == "date":
                self._describe_dates(values, convention, reason)
            else:
                self.note("Times of day were read as hours since midnight: 20:24 is 20.4.", True)
        elif self.values is None:
            self._read_labels(context)
        if self.rule.kind == "date" and (self.given if self.is_known else self.rule).zoned:
            self.values = pd.DatetimeIndex(self.values, tz="UTC").array
        self._set(missing=tuple(dict.fromkeys([*self.rule.missing, *self.gaps])))

    def note(self, text: str, routine: bool = False) -> None:
        self.notes.append(Decision(text, self.rule.name, bool(routine)))

    def refuse(self, text: str) -> NoReturn:
        raise ValueError(f"column {self.rule.name!r} {text}")

    def _set(self, **changes: Any) -> None:
        self.rule = replace(self.rule, **changes)

    def _read_plain(self) -> bool:
        """Typed cells, and numbers and ISO dates as programs write them, need only be cast."""
        cells, rule, mark = self.raw, self.rule, ""
        if pa.types.is_string(cells.type):
            if not (found := _cast(cells, rule.kind, self.is_declared and not self.is_known)):
                return False
            cells, mark, gaps = found
        else:
            gaps = {}
        kind = "date" if pa.types.is_timestamp(cells.type) else "number"
        if cells.null_count == len(cells) or rule.kind not in ("empty", kind) or rule.units == "%":
            return False
        if kind == "date":
            if np.any([code[:1].isdigit() for code in rule.missing]):
                return False
            form = YEAR_FIRST if pa.types.is_string(self.raw.type) else ""
            self._set(kind=kind, zoned=cells.type.tz is not None, date_format=form)
            self.values = cells.to_numpy(zero_copy_only=False, writable=True)
            self.gaps = gaps
            return True
        is_exact = pa.types.is_integer(cells.type) and not (cells.null_count or self.is_known)
        values = cells.cast(
            pa.int64() if is_exact and cells.type != pa.uint64() else pa.float64(), safe=False
        )
        values = values.to_numpy(zero_copy_only=False, writable=True)
        is_long = max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= EXACT
        if (is_long and not mark and not pa.types.is_floating(self.raw.type)) or (
            mark and self.options.decimal not in (None, mark)
        ):
            return False
        for code, value in zip(rule.missing, code_values(rule.missing), strict=True):
            if count := int((values == value).sum()):
                gaps[code], values = count, np.where(values == value, np.nan, values)
        if mark == COMMA:
            self.note("Read with a decimal comma.", True)
        self.values, self.gaps, self.proven = values, gaps, frozenset(mark)
        self._set(kind=kind, decimal=mark, thousands="")
        return True

    def _parse(self) -> None:
        """Reads the distinct texts as the known kind, or as the first that fits many of them."""
        declared = are_declared(self.all.texts, self.rule.missing)
        parsers: dict[Kind, Callable[[pa.Array], Twofold]] = {
            "number": parse_numbers,
            "date": lambda texts: parse_dates(texts, self.latest_year),
            "time": parse_times,
        }
        kind = self.rule.kind
        if not self.is_known:
            probe = self.all.texts[:: max(len(self.all.texts) // _PROBE, 1)]
            probe = probe.filter(~(are_gaps(probe) | are_declared(probe, self.rule.missing)))
            has_digits = len(probe) and matches(probe, r"\d|(?i:inf)").mean() >= 0.4
            fits = (k for k in parsers if has_digits and parsers[k](probe).valid.mean() >= 0.4)
            if (kind := next(fits, "label")) == "label":
                return
        absent = are_gaps(self.all.texts) | declared
        self.cells, self.gaps = self.all.without(absent), self.all.tally(absent)
        self.parsed = parsed = parsers[kind](self.cells.texts)
        if isinstance(parsed, Dates) and self.is_known and not parsed.valid.all():
            numbered = from_numbers(parse_numbers(self.cells.texts).values(POINT))
            both = {k: np.where(parsed.valid, own, numbered) for k, own in parsed.readings.items()}
            self.note(f"Numbers such as {self.cells.first(~parsed.valid)} were read as dates.")
            self.parsed = replace(parsed, readings=both)
        self._set(kind=kind)
        self.proven = frozenset() if self._are_ticks else self.parsed.proven

    @cached_property
    def _are_ticks(self) -> bool:
        """Whether the cells could list the boxes that were ticked, as 1,2 and 2,5 do."""
        texts = self.cells.texts
        if self.parsed.proven != {COMMA} or not matches(texts, r"^[1-9]\d?(,[1-9]\d?)*$").all():
            return False
        lists = [list(map(int, text.split(","))) for text in texts.to_pylist()]
        return all(own == sorted(set(own)) for own in lists)

    def _check_parsed(self, context: Context) -> None:
        cells, valid = self.cells, self.parsed.valid
        if self.is_known:
            if not valid.all():
                held = f"held {self.rule.kind}s in training, but has {cells.first(~valid)}"
                self.refuse(f"{held}. Correct it, or {_DECLARE}.")
        elif note := self._why_labels(context):
            self.parsed, self.gaps = None, {}
            self.note(f"Kept as labels, since {note[0]}.", note[1])

    def _why_labels(self, context: Context) -> tuple[str, bool] | None:
        """A reason to keep as labels what could be read otherwise, and whether it is beyond doubt."""
        cells, texts, kind = self.cells, self.cells.texts, self.rule.kind
        if self.is_declared and pa.types.is_string(self.raw.type):
            is_iso = kind != "number" and matches(texts, rf"^({_ISO}|\d\d:\d\d)").all()
            had_codes = are_declared(self.all.texts, self.given.missing).any()  # which made it text
            if not (self.parsed.valid.all() and (is_iso or had_codes)):
                advice = f". Convert the column if it holds {kind}s" * (len(texts) > _FEW)
                return f"its type is text{advice}", not advice
        if kind == "number" and (codes := _codes(cells, self.parsed)).any():
            self._set(is_code=True)
            return f"codes such as {cells.first(codes)} must stay exact", True
        if kind == "date" and matches(texts, r"^\d{4}[-/]\d\d$").all():
            if all((int(text[2:4]) + 1) % 100 == int(text[5:]) for text in texts.to_pylist()):
                return "its cells name two years running", True
        if not self.parsed.valid.all():
            return self._strays()
        return self._why_no_numbers(context) if kind == "number" else None

    def _strays(self) -> tuple[str, bool]:
        """Other text among numbers or dates makes them labels, but a typing error is refused."""
        cells, texts, strays, kind = (
            self.cells,
            self.cells.texts,
            ~self.parsed.valid,
            self.rule.kind,
        )
        if kind == "number":
            self._refuse_scales()
        n_strays = cells.counts[strays].sum()
        share = n_strays / cells.counts.sum()
        like_codes = kind == "number" and (
            matches(texts, r"^0\d").any()
            or (
                matches(texts.filter(strays), _LIKE_A_CODE).all()
                and matches(texts, r"^-|\.\d").mean() <= 0.5
            )
        )
        are_few = (strays.sum() <= _FEW_STRAYS and share < 0.5) or share <= 0.05
        are_many = (~strays).sum() > _FEW and not like_codes and kind != "time"
        if are_many and are_few:
            others = listed(map(repr, texts.filter(strays)[1:].to_pylist()), 4)
            self.refuse(
                f"holds {kind}s, but also {cells.first(strays)}{f' (and {others})' * bool(others)}. "
                "Correct such cells, declare them with the option missing, or name the column in "
                "the option text."
            )
        return f"it has other text than {kind}s, such as {cells.first(strays)}", not are_many

    def _refuse_scales(self) -> None:
        """Beside 450, 1.5m is a million and a half, or metres beside another unit."""
        scaled, valid = matches(self.cells.texts, _SCALED), self.parsed.valid
        plain = ~scaled & (self.parsed.values(POINT) != 0)
        if scaled.any() and plain.any() and valid[~scaled].all():
            self.refuse(
                f"has {self.cells.first(scaled)} beside {self.cells.first(plain)}. Write all its "
                "numbers out in full, or name the column in the option text."
            )

    def _why_no_numbers(self, context: Context) -> tuple[str, bool] | None:
        cells, texts, values = self.cells, self.cells.texts, self.parsed.values(POINT)
        self._refuse_scales()
        are_few, units = len(texts) <= _FEW, self.parsed.units
        signed = matches(texts, r"^\d+-$|^\(\d+\)$")
        if signed.any() and (
            matches(texts, "-$").all() or (are_few and matches(texts, r"^\(?\d\d?[-+)]?$").all())
        ):
            return f"{cells.first(signed)} need not be negative", True
        if self.parsed.proven == {COMMA} and not self.options.decimal:
            is_odd = POINT in context.anywhere and (are_few or self._are_ticks)
            if is_odd or (
                self._are_ticks and context.separator == "," and COMMA not in context.anywhere
            ):
                shown = cells.first(self.parsed.needing(COMMA))
                return f"{shown} may be a list. If it is a number, set the option decimal", False
        decimals = matches(texts, r"\.\d") & (units == "")
        twins = np.zeros(len(texts), bool)
        if matches(texts, r"\.\d+0$").any():
            twins[decimals] = pd.Index(values[decimals]).duplicated(keep=False)
        if twins.any() and texts.filter(twins).unique().__len__() > len(set(values[twins])):
            both = f"{cells.first(twins)} is also written with other decimals"
            if are_few and cells.counts[twins].min() > 1:
                return f"{both}, as only codes are", False
            self.note(f"{both}. If those are different codes, name the column in the option text.")
        stated = sorted(set(units[values != 0]) - (set() if "%" in units else {""}))
        if len(stated) > 1:
            shown = " and ".join(cells.first((units == u) & (values != 0)) for u in stated[:2])
            if not are_few:
                self.refuse(
                    f"mixes units: {shown}. Use one, or name the column in the option text."
                )
            return f"its units differ: it has {shown}", False
        # Among a few whole numbers that lack a zero, None is more likely the zero than a gap.
        said = [text for text in self.gaps if text.lower() == "none"]
        said = [text for text in said if text not in self.given.missing]
        if said and are_few and (values >= 1).all() and (values % 1 == 0).all():
            return f"{said[0]!r} may be an answer here", False
        return None

    def _convention(self, context: Context) -> tuple[str, str]:
        """What 1,234 or 01/02/2024 means here, or "" if no cell shows it; and any reason."""
        cells, parsed, name, options = self.cells, self.parsed, self.rule.name, self.options
        pair = _MARKS if self.rule.kind == "number" else _ORDERS
        order = {True: DAY_FIRST, False: MONTH_FIRST, None: ""}[options.day_first]
        stated = pair & {order, options.decimal}
        own = context.seen[name] = parsed.proven | context.seen.get(name, frozenset())
        if not own and not stated and parsed.doubtful.any():
            own = context.evidence.get(name, own) & pair
        if (
            len(own | stated) > 1
            if pair == _ORDERS
            else len(own) > 1 and parsed.doubtful.any() and not stated
        ):
            odd = [cells.first(parsed.needing(one)) for one in sorted(parsed.proven - stated)]
            found = f"has {' and '.join(odd) or cells.first(parsed.doubtful)}"
            if stated:
                self.refuse(f"{found}, which is not {order} as the option day_first says.")
            what = "decimal marks" if pair == _MARKS else "orders of day and month"
            self.refuse(f"{found}, so it mixes {what}. Write all its cells in one way.")
        if pair == _ORDERS and not stated and len(cells.texts):
            if (short := matches(cells.texts, r"^\d\d-\d\d-\d\d($|[ T])")).all():
                self.refuse(
                    f"has {cells.first(short)}, in which the year could be first or last. Write "
                    "years in full or, if they are last, set the option day_first."
                )
        if not parsed.doubtful.any() or stated or own:
            return max(stated if stated and parsed.doubtful.any() else own, default=""), ""
        doubtful = cells.texts.filter(parsed.doubtful)
        marks = {mark for mark in _MARKS if matches(doubtful, f"[{mark}]").any()}
        before = self.given.decimal or self.given.date_format.partition(" until ")[0]
        if (
            context.saved_alike
            and before in pair
            and (pair == _ORDERS or marks <= {before, self.given.thousands})
        ):
            return before, ""
        if len(others := context.anywhere & pair) == 1 and context.separator:
            return min(others), "" if marks == others else "as in other columns"
        if pair == _ORDERS and matches(doubtful, r"^\d+\.").all():
            return DAY_FIRST, "as is usual with dots"
        if pair == _MARKS and len(marks) == 1 and _has_point(parsed, marks, context.separator):
            return POINT, "as is usual in such a file" * (marks == {COMMA})
        doubt = f"has {cells.first(parsed.doubtful)}, and nothing shows whether"
        if pair == _ORDERS:
            self.refuse(f"{doubt} the day or the month comes first. Set the option day_first.")
        self.refuse(f"{doubt} that mark separates thousands. Set the option decimal to '.' or ','.")

    def _describe_numbers(
        self, values: np.ndarray, mark: str, reason: str, context: Context
    ) -> None:
        cells, parsed, known = self.cells, self.parsed, self.given
        thousands, units = parsed.thousands(mark), max(parsed.units[values != 0], default="")
        if self.is_known:
            self._check_units(values)
        if thousands or mark == COMMA or reason:
            marks = [f"a decimal {_MARK_NAMES[mark]}"] if mark else []
            marks += [f"{_MARK_NAMES[thousands]}s between thousands"] if thousands else []
            shown = parsed.doubtful if parsed.doubtful.any() else matches(parsed.digits, r"[.,' ]")
            is_odd = (
                mark == COMMA
                and not (self.is_known or self.options.decimal)
                and POINT in context.anywhere
            )
            self.note(
                f"Read with {' and '.join(marks)}{f', {reason}' * bool(reason)}: "
                f"{cells.first(shown)} is {values[shown.argmax()]:.15g}.",
                not (reason or is_odd),
            )
        if len(parsed.proven) > 1:
            self.note(
                f"Both decimal marks occur: {cells.first(parsed.needing(COMMA))} has a comma."
            )
        if units:
            shown = (parsed.units == units) & (values != 0)
            what = (
                "Percentages became fractions"
                if units == "%"
                else f"The unit {units!r} was taken off"
            )
            self.note(
                f"{what}: {cells.first(shown)} is {values[shown.argmax()]:.15g}.",
                units == known.units,
            )
        if (values < 0).any() and (odd := matches(cells.texts, r"\(|\d-")).any():
            self.note(f"Cells such as {cells.first(odd)} were read as negative.")
        if not self.is_known and (padded := matches(cells.texts, r"^0\d")).any():
            self.note(f"Leading zeros were dropped from cells such as {cells.first(padded)}.")
        if (
            len(values)
            and np.abs(values).max() >= EXACT
            and not (self.is_known or self.gaps or self.raw.null_count)
        ):
            if matches(cells.texts, r"^-?\d{1,18}$").all():
                self.values = cells.texts.cast(pa.int64()).to_numpy()[cells.places]
        self._set(decimal=mark, thousands=thousands, units=units)

    def _check_units(self, values: np.ndarray) -> None:
        rule, units = self.given, self.parsed.units
        wrong = (units != rule.units) & (units != "") & (values != 0)
        if rule.units == "%":  # a spreadsheet shows 12% as 0.12 once its format is lost
            wrong |= (units == "") & (np.abs(values) > 1)
        elif not rule.units:
            self._refuse_scales()
            if (rule.within_one or "%" not in units[wrong]) and len(set(units[wrong])) < 2:
                return
        if wrong.any():
            before = f"was in {rule.units!r}" if rule.units else "had no unit"
            self.refuse(
                f"{before} in training, but has {self.cells.first(wrong)}. Write it as then."
            )

    def _describe_dates(self, values: np.ndarray, order: str, reason: str) -> None:
        cells, parsed, form = self.cells, self.parsed, order or self.parsed.form
        if not len(values):
            return

        def example(chosen: np.ndarray) -> str:
            return f"{cells.first(chosen)} is {np.datetime_as_string(values[chosen.argmax()], 'D')}"

        shown = example(parsed.doubtful if parsed.doubtful.any() else parsed.valid)
        how = "".join(f", {part}" for part in (form, reason) if part)
        self.note(f"Read as dates{how}: {shown}.", not reason)
        if parsed.short_years.any() and not self.latest_year:
            later = parsed.short_years & (
                values >= np.datetime64(str(datetime.date.today().year + 1))
            )
            advice = "Set the option latest_year to the last year that they can mean."
            if later.any() and not self.is_known:
                self.refuse(
                    f"has {cells.first(later)}, and two digits do not show the century. {advice}"
                )
            shown = example(later if later.any() else parsed.short_years)
            self.note(f"The century of two-digit years was guessed: {shown}. {advice}")
        if parsed.zoned.any():
            rest = "" if parsed.zoned.all() else ", and those without a zone were taken to be in it"
            self.note(f"Times were converted to UTC{rest}.", not rest)
        until = f" until {self.latest_year}" if self.latest_year else ""
        self._set(date_format=form + until, zoned=bool(parsed.zoned.any()))

    def _read_labels(self, context: Context) -> None:
        rule, cells = self.rule, self.all
        absent = are_declared(cells.texts, rule.missing) | np.array(pc.equal(cells.texts, ""))
        if not (rule.is_text or (self.is_declared and not self.is_known)):
            absent |= self._usual_gaps(absent, context)
        if rule.labels and absent.any():
            absent &= ~among(cells.texts, rule.labels)
        self.gaps, cells = cells.tally(absent), cells.without(absent)
        if not len(cells.texts) and not self.is_known:
            self._set(kind="empty")
            self.values = np.full(len(self.rows), np.nan)
            return self.note("It holds no value.", True)
        texts = cells.texts if rule.is_text else self._spellings(cells)
        is_same = not absent.any() and pa.types.is_string(self.raw.type) and texts is cells.texts
        is_same = is_same and cells.is_as_typed
        self.values = (self.raw if is_same else texts.take(cells.codes)).to_pandas()
        if self.is_known:
            return None
        kept = np.arange(0 if rule.is_code else len(texts))
        if len(kept) > _MAX_LABELS:  # a rule keeps the commonest of those that repeat
            kept = np.flatnonzero(cells.counts > 1)
            kept = kept[np.argsort(-cells.counts[kept], kind="stable")[:_MAX_LABELS]]
        labels = tuple(sorted(set(texts.take(kept).to_pylist())))
        # The estimators convert ISO dates, and text of many numbers, unless it is a category.
        if (
            matches(texts[:_MAX_LABELS], r"^[-+]?[1-9]\d*(\.\d*)?$|^-?0\.\d+$").sum() > 15
            and not rule.is_code
        ) or matches(texts[:_MAX_LABELS], r"^\d{4}-\d\d(-|$)").any():
            self.values = self.values.astype("category")
        return self._set(kind="label", labels=labels)

    def _usual_gaps(self, absent: np.ndarray, context: Context) -> np.ndarray:
        """The usual spellings of a gap, but for those that the other labels show to be labels."""
        texts = self.all.texts
        usual = are_gaps(texts, among_labels=not self.rule.is_code) & ~absent
        if not usual.any():
            return usual
        others = strings(self.rule.labels) if self.is_known else texts.filter(~(usual | absent))
        real = (
            ["NA"]
            if "NA" not in context.gaps and not self.is_known and matches(others, _PLACES).any()
            else []
        )
        if matches(others, r"^[+±]|[-+]$").any() or (len(others) == 1 and not self.is_known):
            real += DASHES
        kept = usual & among(texts, real)
        if kept.any() and not self.is_known:
            self.note(
                f"{self.all.first(kept)} was kept as a label. If it is a gap, {_DECLARE}.", True
            )
        return usual & ~kept

    def _spellings(self, cells: Cells) -> pa.Array:
        """Labels stay as typed. Only truth values, and new labels in a known column, are respelled."""
        texts, known = cells.texts, self.rule.labels
        if not self.is_known:
            if len(texts) > _MAX_LABELS:
                return texts
            own = texts.to_pylist()
            if set(folded := keys(own)) <= {"true", "false"} and not self.is_declared:
                return strings(map(str.capitalize, folded))
            twins = pd.Index(folded).duplicated(keep=False)
            if twins.any() and not self.is_declared:
                alike = [
                    text
                    for text, key in zip(own, folded, strict=True)
                    if key == folded[twins.argmax()]
                ]
                if len(set(alike)) > 1:
                    self.note(
                        f"Labels such as {listed(map(repr, set(alike) and sorted(set(alike))), 3)} differ only in case or spacing, and were kept apart."
                    )
                elif len(set(own)) < len(own):
                    self.note(
                        f"Spaces around labels such as {alike[0]!r} were dropped, which joined them."
                    )
            return texts
        unseen = ~among(texts, known)
        if not known or not unseen.any():
            return texts
        tally = Counter(known_keys := keys(known))
        spelling = {
            key: label for key, label in zip(known_keys, known, strict=True) if tally[key] == 1
        }
        found = strings(map(spelling.get, keys(texts.to_pylist())))
        if (changed := unseen & np.array(found.is_valid())).any():
            label = found[int(changed.argmax())].as_py()
            note = (
                f"Labels were read in their training spelling: {cells.first(changed)} is {label!r}."
            )
            self.note(note, label in ("True", "False"))
        return pc.coalesce(found, texts)


def _cast(
    cells: pa.Array, kind: Kind, dates_only: bool
) -> tuple[pa.Array, str, dict[str, int]] | None:
    """The values, decimal mark and gaps of a column that a program wrote. Any doubt gives None."""
    sample = cells.take(np.arange(0, len(cells), max(len(cells) // _PROBE, 1))).to_pylist()
    probe = "".join(f"{text}\n" for text in sample if text and text not in _PLAIN_GAPS)
    is_date = re.fullmatch(rf"(?:{_ISO}Z?\n)+", probe)
    if not is_date and (dates_only or not re.fullmatch(r"[-+\d.,eE\n]+", probe)):
        return None
    data, ends = utf8_bytes(cells)
    firsts, gaps = data.take(ends[:-1], mode="clip"), {}
    if firsts.max() > ord("9") or ord("#") in firsts:
        is_gap = pc.is_in(cells, strings(_PLAIN_GAPS))
        gaps = {t["values"]: t["counts"] for t in cells.filter(is_gap).value_counts().tolist()}
        cells = pc.if_else(is_gap, None, cells)
    mark = "" if is_date else next((m for m in (POINT, COMMA) if ord(m) in data), "")
    if is_date:
        wanted = pa.timestamp("us", "UTC" if "Z" in probe else None)
    else:
        zeros = np.flatnonzero(firsts == ord("0"))
        zeros = ends[zeros][ends[zeros + 1] - ends[zeros] > 1]
        if (data[zeros + 1] >= ord("0")).any() or ord("+") in firsts:  # as in codes
            return None
        decimals = re.findall(rf"[{mark or POINT}](\d*)\n", probe)
        shown = re.search(rf"(?m)(^-?0?|\d{{4}})[{mark or POINT}]|[.,](\d{{0,2}}|\d{{4,}})$", probe)
        varies = len(set(map(len, decimals))) > 1 and re.search(r"[.,]\d+0\n", probe)
        if mark and (
            not shown or varies or (mark == COMMA and not re.search(r"\d{3}|\b0|,\d*0", probe))
        ):
            return None
        cells = pc.replace_substring(cells, COMMA, POINT) if mark == COMMA else cells
        wanted = pa.float64() if mark or data.max() > ord("9") else pa.int64()
    try:
        return cells.cast(wanted), mark, gaps
    except pa.ArrowInvalid:
        return None


def _codes(cells: Cells, parsed: Numbers) -> np.ndarray:
    """Digits that are names: with leading zeros, or too long for floats."""
    texts = cells.texts
    padded = matches(texts, r"^(0\d+(\.\d+)?|\+\d{9,})$")
    if matches(texts, r"^\d+\.\d+$").all() and len(texts) > len(cells.rows) / 2:
        widths = pc.binary_length(texts), pc.find_substring(texts, ".")
        if all(len(own.unique()) == 1 for own in widths):  # measurements in a field of fixed width
            return padded & False
    long = matches(texts, r"^-?\d+$") & (np.abs(parsed.values(POINT)) >= EXACT)
    return padded | (long & (long.mean() >= 0.25))


def _has_point(parsed: Numbers, marks: set[str], separator: str) -> bool:
    """Whether the file's kind shows that 1,234 or 1.234 is written with a decimal point."""
    if set(parsed.units) & {"$", "£", "¥", "₹"}:
        return True
    # Decimals keep their last zeros in all cells or in none, so 950 and 1.200 are counts.
    has_bare = not matches(parsed.digits, r"[.,]|^0$").all()
    like_thousands = has_bare and matches(parsed.digits.filter(parsed.doubtful), "0$").any()
    if marks == {COMMA}:  # where commas are decimal, they do not separate cells
        return separator == "," or like_thousands
    return separator not in (";", "") and not like_thousands
