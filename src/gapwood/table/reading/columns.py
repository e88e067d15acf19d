"""What a column means: numbers, dates, times of day, codes or labels.

A column first reads what its own cells show. `finish` then settles what needs the rest of the file.
"""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.columns import level_name
from gapwood.table.reading import parsing, words
from gapwood.table.reading.parsing import COMMA, DAY_FIRST, EXACT, MONTH_FIRST, POINT, code_values
from gapwood.table.reading.record import ColumnRule, Decision, Options, Reading
from gapwood.table.reading.words import are_gaps, as_strings, keys, matches, strings
from gapwood.table.wording import counted, value_text

_FEW, _FEW_STRAYS, _PROBE, _MAX_LABELS, _KEYS = 20, 5, 300, 1000, 50_000
_MARKS, _ORDERS = {POINT, COMMA}, {DAY_FIRST, MONTH_FIRST}
_DOUBTS = {
    True: (_MARKS, "which mark is decimal", "option decimal to '.' or ','"),
    False: (_ORDERS, "the order of day and month", "option day_first to true or false"),
}
_LIKE_A_CODE = r"^(\pL{1,5}[-_./]?\d[\w./-]*|\d+[-_]?\pL\w*)$"
_PLAIN_GAPS = ("NA", "?", "NaN", "nan", "N/A", "null", "NULL")
_USUAL_CODE = re.compile(r"-9|-?(9{2,9}(\.9+)?|9{2,8}[78]|8{3,9}|7{3,9})")
_SCALED = r"^\W*\d[\d.,]* ?([kKmM]|MM|[mb]n)$|\d[.,]\d+ ?[bB]$"
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
# Beside these, NA is North America or Namibia. None of them is also a state of the USA.
_PLACES = r"^(EU|AF|OC|SA|EMEA|APAC|APJ|LATAM|US|GB|UK|FR|ZA|BW|AO|ZM|CN|JP|BR|AU)$"
_LIMIT = r"^(<=|>=|[<>≤≥]) ?"
KEPT_APART = "Labels that differ only in letter case were kept apart"
_AS_TEXT, _AS_GAP = "name the column in the option text", "declare it with the option missing"


@dataclass
class Context:
    """What the rest of the file shows.

    `survey` gives, by column, the conventions that some cell cannot be read without. `gaps` are
    the spellings of a gap among the file's numbers and dates. With `training`, rules are followed.
    """

    options: Options
    separator: str
    is_declared: bool
    survey: Callable[[], dict[str, set[str]]]
    training: Reading | None = None
    censored: bool = False
    gaps: Collection[str] = ()
    seen: dict[str, set[str]] = field(default_factory=dict)

    def proven_anywhere(self) -> set[str]:
        return set().union(*self.survey().values())

    def is_saved_alike(self) -> bool:
        """Whether nothing shows that this file was saved in another way than the training file."""
        if self.training is None or self.training.separator != self.separator:
            return False
        rules = [rule for rule in self.training.columns if _convention(rule)]
        return all(self.survey().get(rule.name, set()) <= {_convention(rule)} for rule in rules)


def _convention(rule: ColumnRule) -> str:
    return rule.decimal or next((order for order in _ORDERS if order in rule.date_format), "")


class Column:
    """In a new file, `rule` is followed. Otherwise it holds what the user or the file declared.

    Unless the cells can simply be cast, each of their distinct `texts` is looked at once, and
    `codes` has each row's place among those. `present` marks the texts that are no gaps.
    """

    def __init__(self, rule: ColumnRule, raw: pa.Array, rows: np.ndarray, context: Context) -> None:
        self.rule, self.given, self.raw, self.rows, self.context = rule, rule, raw, rows, context
        self.is_new, self.options = context.training is not None, context.options
        self.is_text = context.is_declared and raw.type == pa.string() and not self.is_new
        self.values: Any = None
        self.parsed: Any = None
        self.signs: np.ndarray | None = None  # for each text, the < of <5
        self.gaps, self.notes, self.proven = Counter[str](), list[Decision](), set[str]()
        stated = re.search(r"\d{4}$", rule.date_format)
        self.latest_year = self.options.latest_year or (int(stated[0]) if stated else None)
        if self.is_new and rule.kind == "empty":
            self.values = np.full(len(raw), np.nan)
        elif rule.kind == "label" or not self._cast():
            self._factorize()
            if rule.kind != "label":
                self._parse()

    def numbers(self) -> np.ndarray | None:
        """Each row's number as far as is known yet, if this seems to be a column of numbers."""
        if self.rule.kind == "number" and self.parsed:
            return self._spread(self.parsed.values(max(self.proven, default=POINT)))
        return self.values if self.rule.kind == "number" else None

    def rows_with(self, pattern: str) -> np.ndarray:
        is_wordy = self.values is None and not self.are_keys
        found = matches(self.texts, pattern) if is_wordy else np.zeros(0, bool)
        return np.flatnonzero(np.append(found, False)[self._places()] if found.any() else ())

    def absent(self) -> np.ndarray:
        return np.array(self.raw.is_null()) if (own := self.numbers()) is None else np.isnan(own)

    def finish(self, may_ask: bool) -> None:
        if self.parsed and self.is_new:
            fault = f"held {self.rule.kind}s in training, but has {{}}. Correct it, or {_AS_GAP}."
            self._refuse(self.present & ~self.parsed.valid, fault)
        elif self.parsed:
            for chosen, reason, is_sure in self._reasons_for_labels():
                if self._tell(chosen, f"Kept as labels, since {reason}.", is_sure):
                    self.parsed, self.gaps = None, Counter()
                    break
        if self.parsed:
            convention = self._settle()
            self.values = self._spread(values := self.parsed.values(convention))
            self._describe(values, convention)
        elif self.values is None:
            self._read_labels()
        if self.rule.kind == "number":
            self._finish_numbers(may_ask)
        if self.rule.kind == "date" and (self.given if self.is_new else self.rule).zoned:
            self.values = pd.DatetimeIndex(self.values, tz="UTC").array
        self._set(missing=tuple(dict.fromkeys([*self.rule.missing, *self.gaps])))

    def _set(self, **changes: Any) -> None:
        self.rule = replace(self.rule, **changes)

    def _first(self, chosen: np.ndarray) -> str:
        row = self.rows[pc.index(self.codes, at := int(chosen.argmax())).as_py()]
        return f"{value_text(self.texts[at].as_py())!r} in row {row}"

    def _tell(self, chosen: np.ndarray, note: str, routine: bool = False, as_: Any = None) -> bool:
        """If any text is chosen, a note in which {} is the first, and what it was read as."""
        if chosen.any():
            value = "" if as_ is None else f" is {value_text(pd.Series(as_)[chosen.argmax()], 15)}"
            self._note(note.replace("{}", self._first(chosen) + value), routine)
        return bool(chosen.any())

    def _note(self, text: str, routine: bool = False) -> None:
        self.notes.append(Decision(text, self.rule.name, bool(routine)))

    def _refuse(self, chosen: np.ndarray, fault: str) -> None:
        if chosen.any():
            raise ValueError(f"column {self.rule.name!r} " + fault.format(self._first(chosen)))

    def _places(self) -> np.ndarray:
        return self.codes.fill_null(len(self.texts)).to_numpy()

    def _counts(self) -> np.ndarray:
        return np.bincount(self._places(), minlength=len(self.texts) + 1)[:-1]

    def _spread(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.array([None], values.dtype))[self._places()]

    def _has(self, pattern: str) -> np.ndarray:
        return matches(self.texts, pattern) & self.present

    def _all(self, pattern: str) -> bool:
        return bool((self._has(pattern) == self.present).all())

    def _mark_gaps(self, absent: np.ndarray) -> None:
        self.present = ~absent
        counts = self._counts()[absent].tolist() if absent.any() else []
        for text, count in zip(self.texts.filter(absent).to_pylist(), counts, strict=True):
            self.gaps += {text: count} if text else {}

    def _cast(self) -> bool:
        """Typed cells, and numbers and ISO dates as programs write them, need only be cast."""
        is_text, rule = self.raw.type == pa.string(), self.rule
        cells, mark, gaps = _plain(self.raw, self.is_text) if is_text else (self.raw, "", {})
        if cells is None or cells.null_count == len(cells) or rule.units == "%":
            return False
        kind = "date" if pa.types.is_timestamp(cells.type) else "number"
        if rule.kind not in ("empty", kind, "time") or {mark, self.options.decimal} == _MARKS:
            return False
        if kind == "date":
            if any(code[:1].isdigit() for code in rule.missing):
                return False
            self._set(zoned=cells.type.tz is not None, date_format=parsing.YEAR_FIRST * is_text)
        elif cells.type != pa.int64() or self.is_new:
            cells = cells.cast(pa.float64(), safe=False)
        values = cells.to_numpy(zero_copy_only=False, writable=True)
        is_whole = kind == "number" and not mark and self.raw.type != pa.float64()
        if is_whole and max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= EXACT:
            return False
        self.values, self.gaps, self.proven = values, Counter(gaps), set(mark)
        self._set(kind=kind, decimal=mark, thousands="")
        self.notes += [Decision("Read with a decimal comma.", rule.name, True)] * (mark == COMMA)
        return True

    def _factorize(self) -> None:
        cells = as_strings(self.raw, is_guarded=not self.context.is_declared)
        probe = cells.take(np.arange(0, len(cells), len(cells) // 5000 + 1))
        if len(cells) > _KEYS and not cells.null_count and len(probe.unique()) == len(probe):
            texts, self.codes = cells, pa.array(np.arange(len(cells)))  # too few repeat to gain by
        else:
            texts, self.codes = (distinct := cells.dictionary_encode()).dictionary, distinct.indices
        self.texts, codes = words.tidied(texts), [c.strip().lower() for c in self.rule.missing]
        data, ends = words.utf8_bytes(texts)  # many texts that all end in a digit hold no word
        self.are_keys = len(texts) > _KEYS and (data[ends[1:] - 1] - ord("0") < 10).all()
        self.as_typed = cells if self.texts.equals(texts) else None
        self.declared = words.among(pc.utf8_lower(self.texts) if codes else texts, codes)

    def _parse(self) -> None:
        """Reads the texts as the known kind, or as the first kind that fits many of them."""
        parsers: dict[str, Any] = {"number": parsing.parse_numbers, "time": parsing.parse_times}
        parsers["date"] = lambda texts: parsing.parse_dates(texts, self.latest_year)
        kind: str = self.rule.kind
        if kind == "time" and not matches(self.texts, ":").any():  # hours, as a number
            kind = "number"
        if not self.is_new:
            step = len(self.texts) // _PROBE + 1
            probe = self.texts.take(np.arange(0, len(self.texts), step))
            probe = probe.filter(~(are_gaps(probe) | self.declared[::step]))
            enough = max(0.4 * len(probe), 1)
            kinds = parsers if matches(probe, r"\d|(?i:inf)").sum() >= enough else {}
            fitting = (kind for kind in kinds if parsers[kind](probe).valid.sum() >= enough)
            if not (kind := next(fitting, "")):
                return
        self._mark_gaps(are_gaps(self.texts) | self.declared)
        self.parsed = parsed = parsers[kind](pc.if_else(self.present, self.texts, ""))
        if kind == "number" and self.context.censored:
            self._parse_limits()
        if kind == "date" and self.is_new and (others := self.present & ~parsed.valid).any():
            numbered = parsing.from_numbers(parsing.parse_numbers(self.texts).values(POINT))
            self._tell(others, "Numbers such as {} were read as dates.")
            for own in parsed.readings.values():
                own[others] = numbered[others]
        self._set(kind=kind)
        self.proven = set() if self._are_lists() else self.parsed.proven

    def _parse_limits(self) -> None:
        """Beside a few numbers, as in 0, 1, 2 and >2, such texts are labels."""
        is_limit = matches(self.texts, _LIMIT + r"[-+.,]?\d")
        note = "{} was declared a gap, which biases results. Undeclared, its limit is used."
        self._tell(is_limit & self.declared, note)
        if (is_limit & self.present).any() and self.parsed.valid.sum() >= _FEW_STRAYS:
            bare = pc.replace_substring_regex(self.texts, _LIMIT, "")
            self.parsed = parsing.parse_numbers(pc.if_else(self.present, bare, ""))
            signs = pc.replace_substring_regex(self.texts, _LIMIT + ".*", r"\1")
            self.signs = np.where(is_limit & self.present, np.array(signs), np.array(None))

    def _are_lists(self) -> bool:
        """Whether the cells could list the boxes that were ticked, as 1,2 and 2,5 do."""
        if self.parsed.proven != {COMMA} or not self._all(r"^[1-9]\d?(,[1-9]\d?)*$"):
            return False
        lists = (text.split(",") for text in self.texts.filter(self.present).to_pylist())
        return all(own == sorted(set(own), key=int) for own in lists)

    def _reasons_for_labels(self) -> Iterator[tuple[np.ndarray, str, bool]]:
        """Texts that would make this a column of labels, why, and whether that is beyond doubt."""
        kind, present, valid, has = self.rule.kind, self.present, self.parsed.valid, self._has
        values, strays, are_few = self.parsed.values(POINT), present & ~valid, valid.sum() <= _FEW
        is_iso = self.is_text and self._all(rf"^({_ISO}|\d\d:\d\d)")
        has_cause = is_iso or self.declared.any() or self.signs is not None
        if self.is_text and (strays.any() or not has_cause):
            yield present, "its type is text, though it has {}", are_few
        if kind == "date" and self._all(r"^\d{4}[-/]\d\d$"):
            steps = {(int(t[5:]) - int(t[2:4])) % 100 for t in self.texts.filter(present).tolist()}
            yield present & (steps == {1}), "{} names two years running", True
        if kind == "date" and self._all(r"^\pL+-\d\d$"):  # the months of a few years fill them
            days = pd.DatetimeIndex(values[valid])
            is_sparse = days.year.nunique() >= days.month.nunique() or len(days) < 6
            yield present & is_sparse, "{} need not be a month and a year", True
        if kind == "time":
            yield present & self._all(r"^1:\d\d$"), "{} may be a ratio, such as a titre", True
        if kind == "number":
            codes = has(r"^(0\d+(\.\d+)?|\+\d{9,})$") | (has(r"^-?\d+$") & (abs(values) >= EXACT))
            if codes.any() and self._all(r"\.\d\d") and valid.sum() > 0.9 * len(self.rows):
                codes[:] = False  # measurements in a field of fixed width, which seldom repeat
            self._set(is_code=bool(codes.any()))
            yield codes, "codes such as {} must stay exact", True
            self._refuse_scales(values)
        if strays.any():
            share = self._counts()[strays].sum() / self._counts()[present].sum()
            like_codes = has(_LIKE_A_CODE)[strays].all() and has(r"^-|\.\d").mean() <= 0.5
            is_sure = are_few or kind == "time" or (like_codes and kind == "number")
            are_slips = (strays.sum() <= _FEW_STRAYS and share < 0.5) or share <= 0.05
            fault = f"holds {kind}s, but also {{}}. Correct it, {_AS_GAP}, or {_AS_TEXT}."
            if kind == "number" and has(_LIMIT)[strays].all():
                fault = "holds numbers, but also {}, a limit, which `gapwood impute` can use. "
                fault += f"Here, replace it with a number, or {_AS_TEXT}."
            self._refuse(strays & (are_slips and not is_sure), fault)
            yield strays, f"it has other text than {kind}s, such as {{}}", is_sure
        if kind == "number":
            yield from self._reasons_against_numbers(values, are_few)

    def _reasons_against_numbers(self, values: np.ndarray, are_few: bool) -> Iterator[Any]:
        parsed, has, are_lists = self.parsed, self._has, self._are_lists()
        are_grades = self._all("-$") or (are_few and self._all(r"^\(?\d\d?[-+)]?$"))
        yield has(r"^\d+-$|^\(\d+\)$") & are_grades, "{} need not be negative", False
        if parsed.proven == {COMMA} and not self.options.decimal:
            marks = self.context.proven_anywhere()
            is_odd = POINT in marks and (are_few or are_lists)
            is_odd |= are_lists and self.context.separator == COMMA and COMMA not in marks
            yield has(",") & is_odd, "{} may be a list. Or set the option decimal", False
        if (padded := has(r"\.\d+0$")).any():
            twins = padded & np.array(pc.is_in(pc.utf8_rtrim(self.texts, "0"), self.texts))
            twice = "{} also occurs without its last 0"
            yield twins & (are_few and self._counts()[self.present].min() > 1), twice, False
            self._tell(twins, f"{twice}. If those are different codes, {_AS_TEXT}.")
        units = np.where(self.present & (values != 0), parsed.units, None)
        if len(stated := set(units) - {None, None if "%" in units else ""}) > 1:
            odd = np.equal(units, min(sorted(stated), key=list(units).count))
            self._refuse(odd & (not are_few), f"mixes units, as in {{}}. Use one, or {_AS_TEXT}.")
            yield odd, "its units differ, as in {}", False
        # Among a few whole numbers that lack a zero, None is more likely the zero than a gap.
        said = matches(self.texts, "(?i)^none$") & ~self.declared
        yield said & (are_few and self._all(r"^[1-9]\d*$")), "{} may be an answer", False

    def _refuse_scales(self, values: np.ndarray) -> None:
        """Beside 450, 1.5m is a million and a half, or metres beside another unit."""
        plain = self.present & ~(scaled := self._has(_SCALED)) & (values != 0)
        fault = f"has {{}} beside plain numbers. Write all of them out in full, or {_AS_TEXT}."
        self._refuse(scaled & (plain.any() and self.parsed.valid[plain].all()), fault)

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
            self._refuse(parsed.needing(min(pair - stated)), fault)
        elif len(own) > 1 and not stated and (doubtful.any() or not is_number):
            odd = parsed.needing(min(parsed.proven)) if parsed.proven else doubtful
            self._refuse(odd, f"has {{}}, and its cells disagree on {what}. Write them in one way.")
        elif not is_number and self._all(r"^\d\d-\d\d-\d\d($|[ T])"):
            fault = f"has {{}}, whose year could be first or last. If last, set the {option}."
            self._refuse(self.present, fault)
        if not doubtful.any() or stated or own:
            return max(stated if stated and doubtful.any() else own, default="")
        marks = {mark for mark in _MARKS if self._has(f"[{mark}]")[doubtful].any()}
        before = _convention(self.given)
        is_as_before = not is_number or marks <= {before, self.given.thousands}
        if before and is_as_before and context.is_saved_alike():
            return before
        others = context.proven_anywhere() & pair
        guess = min(others) if len(others) == 1 and context.separator else self._usual(marks)
        doubt = f"has {{}}, and no cell shows {what}"
        self._refuse(doubtful & (not guess), f"{doubt}. Set the {option}.")
        note = f"No cell shows {what}. The file suggests that {{}}. If not, set the {option}."
        self._tell(doubtful & (marks != {guess}), note, as_=parsed.values(guess))
        return guess

    def _usual(self, marks: set[str]) -> str:
        """The convention of such a file, if it has just one."""
        parsed, separator = self.parsed, self.context.separator
        if self.rule.kind == "date":
            return DAY_FIRST * int(marks == {POINT} and self._all(r"^\d+\."))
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
            self._tell(valid, "Times of day became hours since midnight: {}.", is_expected, values)
            self._set(date_format="hour:minute")
        elif self.rule.kind == "date":
            self._tell(valid, "Read as dates: {}.", True, values)
            short = parsed.short_years & (not self.latest_year)
            later = short & (values >= np.datetime64(str(datetime.date.today().year + 1)))
            advice = "Set the option latest_year to the last year that two digits can mean."
            self._refuse(later & (not self.is_new), f"has {{}}, whose century is unclear. {advice}")
            shown = later if later.any() else short
            self._tell(shown, f"The century was guessed: {{}}. {advice}", as_=values)
            naive = valid & ~parsed.zoned & parsed.zoned.any()
            self._tell(naive, "Times without a zone, such as {}, were taken to be in UTC.")
            until = f" until {self.latest_year}" if self.latest_year else ""
            self._set(date_format=(mark or parsed.form) + until, zoned=bool(parsed.zoned.any()))
        else:
            units, digits = np.where(valid & (values != 0), parsed.units, ""), parsed.digits
            if self.is_new:
                self._check_units(values, units)
            marks = (" ", "'", *(_MARKS - {mark} if mark else ""))
            thousands = next((one for one in marks if matches(digits, f"[{one}]").any()), "")
            self._set(decimal=mark, thousands=thousands, units=max(units, default=""))
            is_odd = COMMA in parsed.proven and not (self.is_new or self.options.decimal)
            is_odd = is_odd and (POINT in self.context.proven_anywhere() or not self.proven)
            self._tell(matches(digits, r"[,' ]|\..*\."), "Read as numbers: {}.", not is_odd, values)
            what = "Percentages became fractions" if "%" in units else "Its unit was taken off"
            self._tell(units != "", f"{what}: {{}}.", self.rule.units == known.units, values)
            self._tell(self._has(r"\(|\d-|^0\d"), "Read as a number, {}.", as_=values)

    def _check_units(self, values: np.ndarray, units: np.ndarray) -> None:
        rule, wrong = self.given, (units != self.given.units) & (units != "")
        if rule.units == "%":  # a spreadsheet shows 12% as 0.12 once its format is lost
            wrong |= (units == "") & (abs(values) > 1)
        elif not rule.units:
            self._refuse_scales(values)
            wrong &= len(set(units[wrong])) > 1 or ("%" in units and not rule.within_one)
        before = f"was in {rule.units!r}" if rule.units else "had no unit"
        self._refuse(wrong, f"{before} in training, but has {{}}. Write it as it was written then.")

    def _finish_numbers(self, may_ask: bool) -> None:
        """Declared codes match by value too, so that -999 also matches -999.0. <999 is no code."""
        if self.signs is not None:
            signs, limits = self._spread(self.signs), self.values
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
        self._set(within_one=bool(max(-least, most) <= 1))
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
                self._note(f"It {found}")
        if 1900_00_00 <= least < most - 50 < 2100_00_00 and not self.context.is_declared:
            days = parsing.from_numbers(values)
            if (np.isnat(days) == np.isnan(values)).all() and len(pd.unique(days)) > 2:
                self._note(f"Numbers such as {least:.0f} were read as dates: each of them is one.")
                self.values, self.rule = days, replace(self.rule, kind="date")
                return
        is_small = values.dtype.kind == "f" and max(-least, most) < EXACT
        if is_small and all((part == np.rint(part)).all() for part in (values[:200], values)):
            self.values = values.astype(np.int64)

    def _read_labels(self) -> None:
        rule, texts = self.rule, self.texts
        absent = self.declared | words.among(texts, [""])
        if not (rule.is_text or self.are_keys or (self.context.is_declared and not self.is_new)):
            absent |= self._usual_gaps(absent)
        self._mark_gaps(absent & ~words.among(texts, rule.labels))
        if not self.present.any() and not self.is_new:
            self.values, self.rule = np.full(len(self.rows), np.nan), replace(rule, kind="empty")
            return
        texts = texts if rule.is_text else self._respelled()
        if self.as_typed is None and not self.is_new and len(self.texts.unique()) < len(texts):
            self._note("Labels that differ only in spaces around them were joined.")
        if texts is not self.texts or not self.present.all() or self.as_typed is None:
            self.as_typed = pc.if_else(self.present, texts, None).take(self.codes)
        self.values = self.as_typed.to_pandas()
        if not self.is_new:
            kept = np.flatnonzero(self.present & (not rule.is_code))
            if len(kept) > _MAX_LABELS:  # a rule keeps the commonest of those that repeat
                kept = kept[(counts := self._counts())[kept] > 1]
                kept = kept[np.argsort(-counts[kept], kind="stable")[:_MAX_LABELS]]
            self._set(kind="label", labels=tuple(sorted(set(texts.take(kept).to_pylist()))))
            # The estimators convert ISO dates, and text of many numbers, unless it is a category.
            numeric = matches(texts.take(kept), r"^[-+]?[1-9]\d*(\.\d*)?$|^-?0\.\d+$")
            if numeric.sum() > 15 or matches(texts[:_MAX_LABELS], r"^\d{4}-\d\d(-|$)").any():
                self.values = self.values.astype("category")

    def _usual_gaps(self, absent: np.ndarray) -> np.ndarray:
        """The usual spellings of a gap, but for those that the other labels show to be labels."""
        usual = are_gaps(self.texts, words.WORDS_FOR_GAPS * self.rule.is_code) & ~absent
        if not usual.any():
            return usual
        others = strings(self.rule.labels) if self.is_new else self.texts.filter(~(usual | absent))
        real = "Na|Nan"  # sodium, and a name
        if "NA" not in self.context.gaps and not self.is_new and matches(others, _PLACES).any():
            real += "|NA"
        if matches(others, r"^[+±]|[-+]$").any() or (len(others) == 1 and not self.is_new):
            real += f"|{words.DASHES}"
        kept = usual & matches(self.texts, f"^({real})$")
        self._tell(kept, f"{{}} was kept as a label. If a gap, {_AS_GAP}.", "NA" not in real)
        return usual & ~kept

    def _respelled(self) -> pa.Array:
        """Labels stay as typed, but for other spellings of a word or of a known label."""
        texts, known = self.texts, self.rule.labels
        if not self.is_new:
            return texts if self.given.kind == "label" or len(texts) > _KEYS else self._joined()
        if not known:
            return texts
        own = pd.Series(keys(texts.to_pylist()))
        spelling = pd.Series(known, keys(known))
        found = own.map(spelling[~spelling.index.duplicated(keep=False)])
        changed = found.notna().to_numpy() & ~words.among(texts, known) & self.present
        self._tell(changed, "As spelled in training, {}.", known == ("False", "True"), found)
        return pc.coalesce(strings(found.to_numpy(object, na_value=None)), texts)

    def _joined(self) -> pa.Array:
        """Each label in its commonest spelling, where the spellings cannot be different codes."""
        if len(self.texts) < 50 and not self.is_text and self._all("(?i)^(true|false)$"):
            return pc.utf8_capitalize(self.texts)
        folded = pc.utf8_lower(pc.utf8_normalize(self.texts, "NFKD"))
        folded = pc.utf8_rtrim(pc.replace_substring(folded, " ", ""), ".")
        groups = folded.dictionary_encode().indices.to_numpy()
        if not (twins := self.present & (np.bincount(groups)[groups] > 1)).any():
            return self.texts
        texts, counts, by_key = np.array(self.texts), self._counts(), dict[str, list[int]]()
        for at in sorted(np.flatnonzero(twins), key=lambda at: -counts[at]):
            by_key.setdefault(keys([texts[at]])[0], []).append(int(at))
        usual, apart, are_answers = texts.copy(), np.zeros_like(twins), self._all(words.ANSWERS)
        for key, own in by_key.items():
            is_one = words.is_mere_spelling(key, texts[own], are_answers)
            usual[own], apart[own] = texts[own[0] if is_one else own], not is_one
        note = f"Spellings of one label were joined: {{}}. To keep them apart, {_AS_TEXT}."
        self._tell(usual != texts, note, as_=usual)
        self._tell(apart, f"{KEPT_APART}, such as {{}}.")
        return strings(usual)


def _plain(cells: pa.Array, dates_only: bool) -> tuple[pa.Array | None, str, dict[str, int]]:
    """The values, decimal mark and gaps of text that a program wrote. Any doubt gives no values."""
    sample = cells.take(np.arange(0, len(cells), len(cells) // _PROBE + 1)).to_pylist()
    probe = "".join(f"{text}\n" for text in sample if text and text not in _PLAIN_GAPS)
    is_date, gaps = re.fullmatch(rf"(?:{_ISO}Z?\n)+", probe), {}
    if not is_date and (dates_only or not re.fullmatch(r"[-+\d.,eE\n]+", probe)):
        return None, "", {}
    data, ends = words.utf8_bytes(cells)
    if (firsts := data.take(ends[:-1], mode="clip")).max() > ord("9"):
        is_gap = pc.is_in(cells, strings(_PLAIN_GAPS))
        gaps = {t["values"]: t["counts"] for t in cells.filter(is_gap).value_counts().tolist()}
        cells = pc.if_else(is_gap, None, cells)
    mark = "" if is_date else next((m for m in (POINT, COMMA) if ord(m) in data), "")
    zeros = np.flatnonzero(firsts == ord("0"))
    zeros = zeros[data.take(ends[zeros] + 1, mode="clip") >= ord("0")]
    is_padded = not is_date and ((ends[zeros + 1] - ends[zeros] > 1).any() or ord("+") in firsts)
    is_proven = re.search(r"(?m)(^-?0?|\d{4})[.,]|\.\d{0,2}$|[.,]\d{4}|,\d?0$|,0\d$", probe)
    is_uneven = len(set(map(len, re.findall(r"\.\d+", probe)))) > 1
    may_be_codes = is_uneven and re.search(r"\.\d+0\n", probe)
    if is_padded or (mark and (may_be_codes or not is_proven)):
        return None, "", {}
    number = pa.float64() if mark or data.max() > ord("9") else pa.int64()
    wanted = pa.timestamp("us", "UTC" if "Z" in probe else None) if is_date else number
    cells = pc.replace_substring(cells, COMMA, POINT) if mark == COMMA else cells
    try:
        return cells.cast(wanted), mark, gaps
    except pa.ArrowInvalid:
        return None, "", {}
