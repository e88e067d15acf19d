"""What a column means: numbers, dates, times of day, codes or labels.

A column first reads what its own cells show. `finish` then settles what needs the rest of the file.
"""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.columns import level_name
from gapwood.table.reading import parsing
from gapwood.table.reading.casting import ISO, PROBE, plain_values
from gapwood.table.reading.cells import AS_GAP, AS_TEXT, ORDERS, Cells, Context, convention_of
from gapwood.table.reading.labels import read_labels
from gapwood.table.reading.parsing import COMMA, DAY_FIRST, EXACT, MONTH_FIRST, POINT, code_values
from gapwood.table.reading.record import ColumnRule, Decision
from gapwood.table.reading.words import are_gaps, matches
from gapwood.table.wording import counted

_FEW, _FEW_STRAYS = 20, 5
_MARKS = {POINT, COMMA}
_DOUBTS = {
    True: (_MARKS, "which mark is decimal", "option decimal to '.' or ','"),
    False: (ORDERS, "the order of day and month", "option day_first to true or false"),
}
_LIKE_A_CODE = r"^(\pL{1,5}[-_./]?\d[\w./-]*|\d+[-_]?\pL\w*)$"
_USUAL_CODE = re.compile(r"-9|-?(9{2,9}(\.9+)?|9{2,8}[78]|8{3,9}|7{3,9})")
_SCALED = r"^\W*\d[\d.,]* ?([kKmM]|MM|[mb]n)$|\d[.,]\d+ ?[bB]$"
_LIMIT = r"^(<=|>=|[<>≤≥]) ?"


class Column(Cells):
    """In a new file, `rule` is followed. Otherwise it holds what the user or the file declared."""

    def __init__(self, rule: ColumnRule, raw: pa.Array, rows: np.ndarray, context: Context) -> None:
        super().__init__(rule, raw, rows, context)
        self.parsed: Any = None
        self.signs: np.ndarray | None = None  # for each text, the < of <5
        self.proven = set[str]()
        stated = re.search(r"\d{4}$", rule.date_format)
        self.latest_year = self.options.latest_year or (int(stated[0]) if stated else None)
        if self.is_new and rule.kind == "empty":
            self.values = np.full(len(raw), np.nan)
        elif rule.kind == "label" or not self._cast():
            self.factorize()
            if rule.kind != "label":
                self._parse()

    def numbers(self) -> np.ndarray | None:
        """Each row's number as far as is known yet, if this seems to be a column of numbers."""
        if self.rule.kind == "number" and self.parsed:
            return self.spread(self.parsed.values(max(self.proven, default=POINT)))
        return self.values if self.rule.kind == "number" else None

    def rows_with(self, pattern: str) -> np.ndarray:
        is_wordy = self.values is None and not self.are_keys
        found = matches(self.texts, pattern) if is_wordy else np.zeros(0, bool)
        return np.flatnonzero(np.append(found, False)[self.places()] if found.any() else ())

    def absent(self) -> np.ndarray:
        return np.array(self.raw.is_null()) if (own := self.numbers()) is None else np.isnan(own)

    def finish(self, may_ask: bool) -> None:
        if self.parsed and self.is_new:
            fault = f"held {self.rule.kind}s in training, but has {{}}. Correct it, or {AS_GAP}."
            self.refuse(self.present & ~self.parsed.valid, fault)
        elif self.parsed:
            for chosen, reason, is_sure in self._reasons_for_labels():
                if self.tell(chosen, f"Kept as labels, since {reason}.", is_sure):
                    self.parsed, self.gaps = None, Counter()
                    break
        if self.parsed:
            convention = self._settle()
            self.values = self.spread(values := self.parsed.values(convention))
            self._describe(values, convention)
        elif self.values is None:
            read_labels(self)
        if self.rule.kind == "number":
            self._finish_numbers(may_ask)
        if self.rule.kind == "date" and (self.given if self.is_new else self.rule).zoned:
            self.values = pd.DatetimeIndex(self.values, tz="UTC").array
        self.amend(missing=tuple(dict.fromkeys([*self.rule.missing, *self.gaps])))

    def _cast(self) -> bool:
        """Typed cells, and numbers and ISO dates as programs write them, need only be cast."""
        is_text, rule = self.raw.type == pa.string(), self.rule
        cells, mark, gaps = plain_values(self.raw, self.is_text) if is_text else (self.raw, "", {})
        if cells is None or cells.null_count == len(cells) or rule.units == "%":
            return False
        kind = "date" if pa.types.is_timestamp(cells.type) else "number"
        if rule.kind not in ("empty", kind, "time") or {mark, self.options.decimal} == _MARKS:
            return False
        if kind == "date":
            if any(code[:1].isdigit() for code in rule.missing):
                return False
            self.amend(zoned=cells.type.tz is not None, date_format=parsing.YEAR_FIRST * is_text)
        elif cells.type != pa.int64() or self.is_new:
            cells = cells.cast(pa.float64(), safe=False)
        values = cells.to_numpy(zero_copy_only=False, writable=True)
        is_whole = kind == "number" and not mark and self.raw.type != pa.float64()
        if is_whole and max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= EXACT:
            return False
        self.values, self.gaps, self.proven = values, Counter(gaps), set(mark)
        self.amend(kind=kind, decimal=mark, thousands="")
        self.notes += [Decision("Read with a decimal comma.", rule.name, True)] * (mark == COMMA)
        return True

    def _parse(self) -> None:
        """Reads the texts as the known kind, or as the first kind that fits many of them."""
        parsers: dict[str, Any] = {"number": parsing.parse_numbers, "time": parsing.parse_times}
        parsers["date"] = lambda texts: parsing.parse_dates(texts, self.latest_year)
        kind: str = self.rule.kind
        if kind == "time" and not matches(self.texts, ":").any():  # hours, as a number
            kind = "number"
        if not self.is_new:
            step = len(self.texts) // PROBE + 1
            probe = self.texts.take(np.arange(0, len(self.texts), step))
            probe = probe.filter(~(are_gaps(probe) | self.declared[::step]))
            enough = max(0.4 * len(probe), 1)
            kinds = parsers if matches(probe, r"\d|(?i:inf)").sum() >= enough else {}
            fitting = (kind for kind in kinds if parsers[kind](probe).valid.sum() >= enough)
            if not (kind := next(fitting, "")):
                return
        self.mark_gaps(are_gaps(self.texts) | self.declared)
        self.parsed = parsed = parsers[kind](pc.if_else(self.present, self.texts, ""))
        if kind == "number" and self.context.censored:
            self._parse_limits()
        if kind == "date" and self.is_new and (others := self.present & ~parsed.valid).any():
            numbered = parsing.from_numbers(parsing.parse_numbers(self.texts).values(POINT))
            self.tell(others, "Numbers such as {} were read as dates.")
            for own in parsed.readings.values():
                own[others] = numbered[others]
        self.amend(kind=kind)
        self.proven = set() if self._are_lists() else self.parsed.proven

    def _parse_limits(self) -> None:
        """Beside a few numbers, as in 0, 1, 2 and >2, such texts are labels."""
        is_limit = matches(self.texts, _LIMIT + r"[-+.,]?\d")
        note = "{} was declared a gap, which biases results. Undeclared, its limit is used."
        self.tell(is_limit & self.declared, note)
        if (is_limit & self.present).any() and self.parsed.valid.sum() >= _FEW_STRAYS:
            bare = pc.replace_substring_regex(self.texts, _LIMIT, "")
            self.parsed = parsing.parse_numbers(pc.if_else(self.present, bare, ""))
            signs = pc.replace_substring_regex(self.texts, _LIMIT + ".*", r"\1")
            self.signs = np.where(is_limit & self.present, np.array(signs), np.array(None))

    def _are_lists(self) -> bool:
        """Whether the cells could list the boxes that were ticked, as 1,2 and 2,5 do."""
        if self.parsed.proven != {COMMA} or not self.are_all(r"^[1-9]\d?(,[1-9]\d?)*$"):
            return False
        lists = (text.split(",") for text in self.texts.filter(self.present).to_pylist())
        return all(own == sorted(set(own), key=int) for own in lists)

    def _reasons_for_labels(self) -> Iterator[tuple[np.ndarray, str, bool]]:
        """Texts that would make this a column of labels, why, and whether that is beyond doubt."""
        kind, present, valid, has = self.rule.kind, self.present, self.parsed.valid, self.has
        values, strays, are_few = self.parsed.values(POINT), present & ~valid, valid.sum() <= _FEW
        is_iso = self.is_text and self.are_all(rf"^({ISO}|\d\d:\d\d)")
        has_cause = is_iso or self.declared.any() or self.signs is not None
        if self.is_text and (strays.any() or not has_cause):
            yield present, "its type is text, though it has {}", are_few
        if kind == "date" and self.are_all(r"^\d{4}[-/]\d\d$"):
            steps = {(int(t[5:]) - int(t[2:4])) % 100 for t in self.texts.filter(present).tolist()}
            yield present & (steps == {1}), "{} names two years running", True
        if kind == "date" and self.are_all(r"^\pL+-\d\d$"):  # the months of a few years fill them
            days = pd.DatetimeIndex(values[valid])
            is_sparse = days.year.nunique() >= days.month.nunique() or len(days) < 6
            yield present & is_sparse, "{} need not be a month and a year", True
        if kind == "time":
            yield present & self.are_all(r"^1:\d\d$"), "{} may be a ratio, such as a titre", True
        if kind == "number":
            codes = has(r"^(0\d+(\.\d+)?|\+\d{9,})$") | (has(r"^-?\d+$") & (abs(values) >= EXACT))
            if codes.any() and self.are_all(r"\.\d\d") and valid.sum() > 0.9 * len(self.rows):
                codes[:] = False  # measurements in a field of fixed width, which seldom repeat
            self.amend(is_code=bool(codes.any()))
            yield codes, "codes such as {} must stay exact", True
            self._refuse_scales(values)
        if strays.any():
            share = self.counts()[strays].sum() / self.counts()[present].sum()
            like_codes = has(_LIKE_A_CODE)[strays].all() and has(r"^-|\.\d").mean() <= 0.5
            is_sure = are_few or kind == "time" or (like_codes and kind == "number")
            are_slips = (strays.sum() <= _FEW_STRAYS and share < 0.5) or share <= 0.05
            fault = f"holds {kind}s, but also {{}}. Correct it, {AS_GAP}, or {AS_TEXT}."
            if kind == "number" and has(_LIMIT)[strays].all():
                fault = "holds numbers, but also {}, a limit, which `gapwood impute` can use. "
                fault += f"Here, replace it with a number, or {AS_TEXT}."
            self.refuse(strays & (are_slips and not is_sure), fault)
            yield strays, f"it has other text than {kind}s, such as {{}}", is_sure
        if kind == "number":
            yield from self._reasons_against_numbers(values, are_few)

    def _reasons_against_numbers(self, values: np.ndarray, are_few: bool) -> Iterator[Any]:
        parsed, has, are_lists = self.parsed, self.has, self._are_lists()
        are_grades = self.are_all("-$") or (are_few and self.are_all(r"^\(?\d\d?[-+)]?$"))
        yield has(r"^\d+-$|^\(\d+\)$") & are_grades, "{} need not be negative", False
        if parsed.proven == {COMMA} and not self.options.decimal:
            marks = self.context.proven_anywhere()
            is_odd = POINT in marks and (are_few or are_lists)
            is_odd |= are_lists and self.context.separator == COMMA and COMMA not in marks
            yield has(",") & is_odd, "{} may be a list. Or set the option decimal", False
        if (padded := has(r"\.\d+0$")).any():
            twins = padded & np.array(pc.is_in(pc.utf8_rtrim(self.texts, "0"), self.texts))
            twice = "{} also occurs without its last 0"
            yield twins & (are_few and self.counts()[self.present].min() > 1), twice, False
            self.tell(twins, f"{twice}. If those are different codes, {AS_TEXT}.")
        units = np.where(self.present & (values != 0), parsed.units, None)
        if len(stated := set(units) - {None, None if "%" in units else ""}) > 1:
            odd = np.equal(units, min(sorted(stated), key=list(units).count))
            self.refuse(odd & (not are_few), f"mixes units, as in {{}}. Use one, or {AS_TEXT}.")
            yield odd, "its units differ, as in {}", False
        # Among a few whole numbers that lack a zero, None is more likely the zero than a gap.
        said = matches(self.texts, "(?i)^none$") & ~self.declared
        yield said & (are_few and self.are_all(r"^[1-9]\d*$")), "{} may be an answer", False

    def _refuse_scales(self, values: np.ndarray) -> None:
        """Beside 450, 1.5m is a million and a half, or metres beside another unit."""
        plain = self.present & ~(scaled := self.has(_SCALED)) & (values != 0)
        fault = f"has {{}} beside plain numbers. Write all of them out in full, or {AS_TEXT}."
        self.refuse(scaled & (plain.any() and self.parsed.valid[plain].all()), fault)

    def _settle(self) -> str:
        """What 1,234 or 01/02/2024 means here, or "" if no cell shows it."""
        parsed, context, doubtful = self.parsed, self.context, self.parsed.doubtful
        pair, what, option = _DOUBTS[is_number := self.rule.kind == "number"]
        order = {True: DAY_FIRST, False: MONTH_FIRST, None: ""}[self.options.day_first]
        stated = pair & {order, self.options.decimal}
        (own := context.seen.setdefault(self.rule.name, set())).update(parsed.proven)
        if doubtful.any() and not own | stated:
            own = context.survey().get(self.rule.name, own)
        if stated and not is_number:
            fault = f"has {{}}, which is not {order} as the option day_first says."
            self.refuse(parsed.needing(min(pair - stated)), fault)
        elif len(own) > 1 and not stated and (doubtful.any() or not is_number):
            odd = parsed.needing(min(parsed.proven)) if parsed.proven else doubtful
            self.refuse(odd, f"has {{}}, and its cells disagree on {what}. Write them in one way.")
        elif not is_number and self.are_all(r"^\d\d-\d\d-\d\d($|[ T])"):
            fault = f"has {{}}, whose year could be first or last. If last, set the {option}."
            self.refuse(self.present, fault)
        if not doubtful.any() or stated or own:
            return max(stated if stated and doubtful.any() else own, default="")
        marks = {mark for mark in _MARKS if self.has(f"[{mark}]")[doubtful].any()}
        before = convention_of(self.given)
        is_as_before = not is_number or marks <= {before, self.given.thousands}
        if before and is_as_before and context.is_saved_alike():
            return before
        others = context.proven_anywhere() & pair
        guess = min(others) if len(others) == 1 and context.separator else self._usual(marks)
        doubt = f"has {{}}, and no cell shows {what}"
        self.refuse(doubtful & (not guess), f"{doubt}. Set the {option}.")
        note = f"No cell shows {what}. The file suggests that {{}}. If not, set the {option}."
        self.tell(doubtful & (marks != {guess}), note, as_=parsed.values(guess))
        return guess

    def _usual(self, marks: set[str]) -> str:
        """The convention of such a file, if it has just one."""
        parsed, separator = self.parsed, self.context.separator
        if self.rule.kind == "date":
            return DAY_FIRST * int(marks == {POINT} and self.are_all(r"^\d+\."))
        # Decimals keep their last zeros in all cells or in none, so 950 and 1.200 are counts.
        has_bare = not matches(parsed.digits, r"[.,]|^0?$").all()
        like_thousands = has_bare and matches(parsed.digits, "0$")[parsed.doubtful].any()
        if marks == {COMMA}:  # where commas are decimal, they do not separate cells
            has_point = separator == COMMA or like_thousands
        else:
            has_point = separator not in (";", "") and not like_thousands
        return POINT if len(marks) == 1 and (has_point or set(parsed.units) & set("$£¥₹")) else ""

    def _describe(self, values: np.ndarray, mark: str) -> None:
        """Completes the rule, and tells what was done to the cells."""
        parsed, valid, known = self.parsed, self.parsed.valid, self.given
        if self.rule.kind == "time":
            is_expected = not self.is_new or bool(known.date_format)
            self.tell(valid, "Times of day became hours since midnight: {}.", is_expected, values)
            self.amend(date_format="hour:minute")
        elif self.rule.kind == "date":
            self.tell(valid, "Read as dates: {}.", True, values)
            short = parsed.short_years & (not self.latest_year)
            later = short & (values >= np.datetime64(str(datetime.date.today().year + 1)))
            advice = "Set the option latest_year to the last year that two digits can mean."
            self.refuse(later & (not self.is_new), f"has {{}}, whose century is unclear. {advice}")
            shown = later if later.any() else short
            self.tell(shown, f"The century was guessed: {{}}. {advice}", as_=values)
            naive = valid & ~parsed.zoned & parsed.zoned.any()
            self.tell(naive, "Times without a zone, such as {}, were taken to be in UTC.")
            until = f" until {self.latest_year}" if self.latest_year else ""
            self.amend(date_format=(mark or parsed.form) + until, zoned=bool(parsed.zoned.any()))
        else:
            units, digits = np.where(valid & (values != 0), parsed.units, ""), parsed.digits
            if self.is_new:
                self._check_units(values, units)
            marks = (" ", "'", *(_MARKS - {mark} if mark else ""))
            thousands = next((one for one in marks if matches(digits, f"[{one}]").any()), "")
            self.amend(decimal=mark, thousands=thousands, units=max(units, default=""))
            is_odd = COMMA in parsed.proven and not (self.is_new or self.options.decimal)
            is_odd = is_odd and (POINT in self.context.proven_anywhere() or not self.proven)
            self.tell(matches(digits, r"[,' ]|\..*\."), "Read as numbers: {}.", not is_odd, values)
            what = "Percentages became fractions" if "%" in units else "Its unit was taken off"
            self.tell(units != "", f"{what}: {{}}.", self.rule.units == known.units, values)
            self.tell(self.has(r"\(|\d-|^0\d"), "Read as a number, {}.", as_=values)

    def _check_units(self, values: np.ndarray, units: np.ndarray) -> None:
        rule, wrong = self.given, (units != self.given.units) & (units != "")
        if rule.units == "%":  # a spreadsheet shows 12% as 0.12 once its format is lost
            wrong |= (units == "") & (abs(values) > 1)
        elif not rule.units:
            self._refuse_scales(values)
            wrong &= len(set(units[wrong])) > 1 or ("%" in units and not rule.within_one)
        before = f"was in {rule.units!r}" if rule.units else "had no unit"
        self.refuse(wrong, f"{before} in training, but has {{}}. Write it as it was written then.")

    def _finish_numbers(self, may_ask: bool) -> None:
        """Declared codes match by value too, so that -999 also matches -999.0. <999 is no code."""
        if self.signs is not None:
            signs, limits = self.spread(self.signs), self.values
            self.values = np.where(pd.isna(signs), limits, np.nan)
        for code, value in zip(self.given.missing, code_values(self.given.missing), strict=True):
            if (found := self.values == value).any():
                self.gaps[code] += int(found.sum())
                self.values = np.where(found, np.nan, self.values)
        if not self.is_new:
            self._review_numbers(may_ask)
        if self.rule.kind == "number" and self.signs is not None:
            self.values, at = self.values.astype(object), np.flatnonzero(pd.notna(signs))
            self.values[at] = [signs[i] + level_name(limits[i]) for i in at]

    def _review_numbers(self, may_ask: bool) -> None:
        """What only a whole column shows: undeclared codes, whole numbers, and 20240131."""
        values, name = self.values, self.rule.name
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        self.amend(within_one=bool(max(-least, most) <= 1))
        ends = [code for code in (least, most) if _USUAL_CODE.fullmatch(f"{code:.15g}")]
        for code in ends if may_ask else ():
            is_near = abs(values - code) <= 3  # 998 goes with 999
            others, count = values[~is_near & ~np.isnan(values)], (values == code).sum()
            spread = np.ptp(others) if len(others) else 0
            distance = abs(others - code).min() / spread if spread else 0
            codes = ",".join(f"{own:.15g}" for own in np.unique(values[is_near])[-4:])
            found = f"has {code:.15g} in {counted(count, 'cell')}, far from its other numbers. Set"
            found += f" the option missing to {name}={codes} if it is a gap, or else to {name}="
            if distance > 2 and count > 1:
                raise ValueError(f"column {name!r} {found}")
            if distance > (0.25 if count > 2 and code != -9 else 2):
                self.note(f"It {found}")
        if 1900_00_00 <= least < most - 50 < 2100_00_00 and not self.context.is_declared:
            days = parsing.from_numbers(values)
            if (np.isnat(days) == np.isnan(values)).all() and len(pd.unique(days)) > 2:
                self.note(f"Numbers such as {least:.0f} were read as dates: each of them is one.")
                self.values, self.rule = days, replace(self.rule, kind="date")
                return
        is_small = values.dtype.kind == "f" and max(-least, most) < EXACT
        if is_small and all((part == np.rint(part)).all() for part in (values[:200], values)):
            self.values = values.astype(np.int64)
