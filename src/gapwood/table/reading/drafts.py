"""What kind of column this is, as far as its own cells tell."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading import gaps
from gapwood.table.reading.cells import Cells
from gapwood.table.reading.dates import Dates, are_seasons, from_numbers, parse_dates
from gapwood.table.reading.numbers import (
    COMMA,
    POINT,
    Numbers,
    are_codes,
    code_values,
    parse_numbers,
    plain_numbers,
)
from gapwood.table.reading.record import ColumnRule, Routine
from gapwood.table.reading.words import listed, matches, quoted, strings
from gapwood.table.wording import counted

_FEW_VALUES, _FEW_STRAYS, _PROBE = 20, 5, 300
_DATE = re.compile(
    r"(?i:(?<![a-z])(?<!to[ _-])(date|datum|fecha|dob)(?![a-z]))|(?<!To)Date$"
    r"|(ed|seen|paid|sent)_(at|on)$"
)
_LIKE_A_CODE = r"^(\pL{1,5}[-_./]?\d[\w./-]*|\d+[-_]?\pL\w*)$"


@dataclass(frozen=True)
class Draft:
    """A column with finished `values`, or with `cells` that may need the rest of the file."""

    rule: ColumnRule
    values: np.ndarray | None = None
    cells: Cells | None = None
    parsed: Numbers | Dates | None = None
    gaps: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def proven(self) -> frozenset[str]:
        if self.parsed is not None:
            return self.parsed.proven
        return frozenset(self.rule.decimal)


def learn(rule: ColumnRule, column: pa.Array, rows: np.ndarray, decimal: str | None) -> Draft:
    """`rule` holds what is declared, and has the kind "empty" if that is not."""
    if rule.kind != "label" and (quick := _quick(rule, column, decimal)):
        return _numbered_dates(quick) or quick
    cells = Cells.of(rule.name, column, rows)
    as_labels = Draft(replace(rule, kind="label"), cells=cells)
    present, spelled = _without_gaps(cells, rule)
    if rule.kind == "label" or not len(present.texts):
        return as_labels
    probe = present.texts[:: max(len(present.texts) // _PROBE, 1)]
    has_numbers = parse_numbers(probe).valid.mean() >= 0.4
    if has_numbers and are_codes(present.texts):
        example = present.first(matches(present.texts, r"^(0\d|\+|-?\d{16})"))
        note = f"Kept as text, so that codes such as {example} stay exact."
        return Draft(replace(rule, kind="label", is_code=True), cells=cells, notes=(note,))
    parsed: Numbers | Dates
    if has_numbers and matches(probe, r"\d-$").all():  # open ranges, such as the ages 50-
        return as_labels
    if has_numbers:
        rule, parsed = replace(rule, kind="number"), parse_numbers(present.texts)
    elif parse_dates(probe).valid.mean() >= 0.4 and not are_seasons(present.texts):
        rule, parsed = replace(rule, kind="date"), parse_dates(present.texts)
    else:
        return as_labels
    doubt = _strays(present, parsed, rule) or _mixed_units(present, parsed)
    if doubt is None and isinstance(parsed, Numbers):
        doubt = _none_as_an_answer(spelled, parsed)
    if doubt:
        return replace(as_labels, notes=(doubt,))
    return Draft(rule, cells=present, parsed=parsed, gaps=spelled)


def follow(rule: ColumnRule, column: pa.Array, rows: np.ndarray, decimal: str | None) -> Draft:
    """A column of a new file, which must be of the kind that it was in training."""
    if rule.kind == "empty":
        return Draft(rule, np.full(len(column), np.nan))
    unmarked = replace(rule, decimal="", thousands="")
    if rule.kind != "label" and rule.units != "%":
        quick = _quick(unmarked, column, decimal)
        if quick and quick.rule.kind == rule.kind:
            return replace(quick, notes=tuple(map(Routine, quick.notes)))
    cells = Cells.of(rule.name, column, rows)
    if rule.kind == "label":
        return Draft(rule, cells=cells)
    present, spelled = _without_gaps(cells, rule)
    parsed: Numbers | Dates
    if rule.kind == "number":
        parsed = parse_numbers(present.texts)
    else:
        parsed = parse_dates(present.texts)
        numbered = from_numbers(parse_numbers(present.texts).values(POINT))
        both = {k: np.where(parsed.valid, dates, numbered) for k, dates in parsed.readings.items()}
        parsed = replace(parsed, readings=both)
    if not parsed.valid.all():
        raise ValueError(
            f"column {quoted(rule.name)} held {rule.kind}s in training, but has "
            f"{present.first(~parsed.valid)}. Correct it, or declare it with the option missing."
        )
    return Draft(unmarked, cells=present, parsed=parsed, gaps=spelled)


def _quick(rule: ColumnRule, column: pa.Array, decimal: str | None) -> Draft | None:
    """Columns of typed or plainly written numbers need no look at their distinct texts."""
    if pa.types.is_timestamp(column.type) and not rule.missing:
        dates = column.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        return Draft(replace(rule, kind="date", zoned=column.type.tz is not None), dates)
    spelled, mark = {}, ""
    if pa.types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
    elif not pa.types.is_string(column.type):
        return None
    else:
        if not (found := plain_numbers(column)):
            usual = pc.is_in(column, strings(gaps.COMMON))
            if not usual.true_count or not (
                found := plain_numbers(pc.if_else(usual, None, column))
            ):
                return None
            spelled = {
                t["values"]: t["counts"] for t in column.filter(usual).value_counts().tolist()
            }
        values, mark = found
        if decimal and mark not in ("", decimal):  # the option comes first
            return None
    codes = code_values(rule.missing)
    for code, value in zip(rule.missing, codes, strict=True):
        if count := int((values == value).sum()):
            spelled[code], values = count, np.where(values == value, np.nan, values)
    if np.isnan(values).all():
        return None
    notes = ("Read with a decimal comma.",) * (mark == COMMA)
    return Draft(replace(rule, kind="number", decimal=mark), values, gaps=spelled, notes=notes)


def _numbered_dates(draft: Draft) -> Draft | None:
    """Numbers are dates if their column's name says so, and each is one in a usual numbering."""
    if draft.values is None or draft.rule.kind != "number" or not _DATE.search(draft.rule.name):
        return None
    dates, present = from_numbers(draft.values), ~np.isnan(draft.values)
    # R, SAS and Stata count days from other years, which gives numbers below 30,000.
    if np.isnat(dates[present]).any() or draft.values[present].min() < 30_000:
        return None
    first = present.argmax()
    day = np.datetime_as_string(dates[first], "D")
    note = f"Its numbers were read as dates: {draft.values[first]:.15g} is {day}."
    return Draft(
        replace(draft.rule, kind="date", decimal=""), dates, gaps=draft.gaps, notes=(note,)
    )


def _without_gaps(cells: Cells, rule: ColumnRule) -> tuple[Cells, dict[str, int]]:
    absent = gaps.among_amounts(cells.texts) | gaps.declared(cells.texts, rule.missing)
    return cells.without(absent), cells.tally(absent)


def _strays(cells: Cells, parsed: Numbers | Dates, rule: ColumnRule) -> str | None:
    """Why a column with other text among its amounts holds labels. A typing error is refused."""
    strays = ~parsed.valid
    if not strays.any():
        return None
    share = cells.counts[strays].sum() / cells.counts.sum()
    like_codes = rule.kind == "number" and (
        (
            matches(cells.texts.filter(strays), _LIKE_A_CODE).all()
            and not matches(cells.texts, r"^-|\.\d").mean() > 0.5
        )
        or matches(cells.texts, r"^0\d+$").any()
    )
    are_few = (strays.sum() <= _FEW_STRAYS and share < 0.5) or share <= 0.05
    if parsed.valid.sum() > _FEW_VALUES and are_few and not like_codes:
        others = cells.texts.filter(strays)[1:].to_pylist()
        raise ValueError(
            f"column {quoted(rule.name)} holds {rule.kind}s, but also {cells.first(strays)}"
            f"{f' (and {listed(others, 4)})' if others else ''}. Correct such cells, declare them "
            "with the option missing, or name the column in the option text."
        )
    return (
        f"Read as labels, since {counted(cells.counts[strays].sum(), 'cell')} cannot be read as "
        f"{rule.kind}s, such as {cells.first(strays)}."
    )


def _mixed_units(cells: Cells, parsed: Numbers | Dates) -> str | None:
    """A unit may be left off some cells, but 12 beside 15% could be 0.12 or 12."""
    if not isinstance(parsed, Numbers):
        return None
    units = set(parsed.units[parsed.values(POINT) != 0])
    if "%" not in units:
        units.discard("")
    if len(units) < 2:
        return None
    first, second = (
        cells.first((parsed.units == unit) & (parsed.values(POINT) != 0))
        for unit in sorted(units)[:2]
    )
    if len(cells.texts) > _FEW_VALUES:
        raise ValueError(
            f"column {quoted(cells.name)} mixes units: it has {first} and {second}. Use one unit, "
            "or name the column in the option text."
        )
    return f"Read as labels, since its units differ: it has {first} and {second}."


def _none_as_an_answer(spelled: dict[str, int], parsed: Numbers) -> str | None:
    """Among a few counts that lack a zero, None is more likely to be the zero than a gap."""
    values = parsed.values(POINT)
    if len(values) > _FEW_VALUES or not np.isin(values, np.arange(1, _FEW_VALUES + 1)).all():
        return None
    said = [text for text in spelled if text.lower() in ("none", "nil")]
    return f"Read as labels, since {quoted(said[0])} may be an answer here." if said else None
