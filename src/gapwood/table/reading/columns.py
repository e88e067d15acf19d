"""From a column's draft to its values, its rule, and the decisions to report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapwood.table.reading import gaps, labels
from gapwood.table.reading.cells import Cells
from gapwood.table.reading.conventions import Conventions
from gapwood.table.reading.dates import CENTURY_PIVOT, Dates
from gapwood.table.reading.drafts import Draft
from gapwood.table.reading.footer import TOTAL
from gapwood.table.reading.numbers import COMMA, POINT, Numbers
from gapwood.table.reading.record import ColumnRule, Decision, Routine
from gapwood.table.reading.words import among, listed, matches, quoted, strings
from gapwood.table.wording import counted

_MARK_NAMES = {POINT: "point", COMMA: "comma", " ": "space", "'": "apostrophe"}


@dataclass(frozen=True)
class Column:
    rule: ColumnRule
    values: Any
    gaps: dict[str, int]
    notes: list[str]


def finish(draft: Draft, conventions: Conventions, na_marks_gaps: bool = False) -> Column:
    """With a training reading in `conventions`, the draft's rule is followed and not learned."""
    rule, cells, parsed = draft.rule, draft.cells, draft.parsed
    is_new = conventions.training is not None
    if cells is None:
        column = Column(rule, draft.values, draft.gaps, [])
    elif parsed is None:
        column = _known_labels(rule, cells) if is_new else _labels(rule, cells, na_marks_gaps)
    else:
        convention, reason = conventions.settle(cells, parsed)
        if isinstance(parsed, Numbers):
            if is_new:
                _check_units(rule, cells, parsed)
            in_doubt = conventions.separator != COMMA  # there, nobody wonders about 1.234
            rule, notes = _describe_numbers(rule, cells, parsed, convention, reason, in_doubt)
        else:
            rule, notes = _describe_dates(rule, cells, parsed, convention, reason)
        if is_new and reason in ("", "as in training"):
            notes = list(map(Routine, notes))
        column = Column(rule, cells.spread(parsed.values(convention)), draft.gaps, notes)
    values = column.values
    if rule.kind == "date" and (draft.rule if is_new else rule).zoned:
        values = pd.DatetimeIndex(values, tz="UTC").array
    rule = replace(column.rule, missing=tuple(dict.fromkeys([*rule.missing, *column.gaps])))
    return Column(rule, values, column.gaps, [*draft.notes, *column.notes])


def gap_decisions(tallies: Iterable[tuple[str, dict[str, int]]]) -> list[Decision]:
    """One sentence for each spelling of a gap, however many columns have it."""
    found: dict[str, dict[str, int]] = {}
    for name, tally in tallies:
        for text, count in tally.items():
            found.setdefault(text, {})[name] = count
    return [
        Decision(
            f"{quoted(text)} was read as a gap in {counted(sum(counts.values()), 'cell')} of "
            f"{listed(list(counts), 3)}.",
            routine=True,
        )
        for text, counts in found.items()
    ]


def _describe_numbers(
    rule: ColumnRule, cells: Cells, parsed: Numbers, decimal: str, reason: str, in_doubt: bool
) -> tuple[ColumnRule, list[str]]:
    thousands = parsed.thousands(decimal)
    units = max(parsed.units[parsed.values(decimal) != 0], default="")
    notes = []
    if thousands or decimal == COMMA or (reason and in_doubt):
        marks = [f"a decimal {_MARK_NAMES[decimal]}"] if decimal else []
        marks += [f"{_MARK_NAMES[thousands]}s between thousands"] if thousands else []
        shown = parsed.doubtful if parsed.doubtful.any() else matches(parsed.digits, r"[.,' ]")
        notes.append(
            f"Read with {' and '.join(marks)}{f', {reason}' * bool(reason)}: "
            f"{cells.first(shown)} is {parsed.values(decimal)[shown.argmax()]:.15g}."
        )
    if len(parsed.proven) > 1:
        notes.append(f"Both decimal marks occur: {cells.first(parsed.needing(COMMA))} has a comma.")
    if units == "%":
        notes.append("Percentages were read as fractions, so that 12% is 0.12.")
    elif units:
        n_cells = cells.counts[parsed.units == units].sum()
        notes.append(f"The unit {quoted(units)} was taken off {counted(n_cells, 'cell')}.")
    if (parsed.values(decimal) < 0).any() and (odd := matches(cells.texts, r"\(|\d-")).any():
        notes.append(f"Amounts such as {cells.first(odd)} were read as negative.")
    return replace(rule, decimal=decimal, thousands=thousands, units=units), notes


def _check_units(rule: ColumnRule, cells: Cells, parsed: Numbers) -> None:
    values = np.abs(parsed.values(POINT))
    bare = parsed.units == ""
    wrong = (parsed.units != rule.units) & ~bare & (values != 0)
    if rule.units == "%":
        wrong |= bare & (values > 1)  # a spreadsheet shows 12% as 0.12 once its format is lost
    elif not rule.units:
        stated = parsed.units[wrong]
        if (rule.within_one or "%" not in stated) and len(set(stated)) < 2:
            return
    if wrong.any():
        before = f"was in {quoted(rule.units)}" if rule.units else "had no unit"
        raise ValueError(
            f"column {quoted(rule.name)} {before} in training, but has {cells.first(wrong)}. "
            "Write it as it was written then."
        )


def _describe_dates(
    rule: ColumnRule, cells: Cells, parsed: Dates, order: str, reason: str
) -> tuple[ColumnRule, list[str]]:
    if not len(cells.texts):
        return rule, []
    form = order or parsed.form
    shown = parsed.doubtful if parsed.doubtful.any() else parsed.valid
    day = np.datetime_as_string(parsed.values(order)[shown.argmax()], "D")
    example = "" if cells.first(shown).startswith(f"'{day}") else f": {cells.first(shown)} is {day}"
    notes = [f"Read as dates{f' ({form})' * bool(form)}{f', {reason}' * bool(reason)}{example}."]
    if parsed.short_years.any():
        first = 1900 + CENTURY_PIVOT
        notes.append(f"Years of two digits were taken to lie between {first} and {first + 99}.")
    if parsed.zoned.any():
        rest = "" if parsed.zoned.all() else ", and those without a zone were taken to be in it"
        notes.append(f"Times were converted to UTC{rest}.")
    return replace(rule, date_format=form, zoned=bool(parsed.zoned.any())), notes


def _label_gaps(rule: ColumnRule, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """The texts that are gaps for certain, and those that usually are."""
    certain = among(cells.texts, [""]) | gaps.declared(cells.texts, rule.missing)
    if rule.is_text:
        return certain, certain & False
    usual = gaps.among_amounts if rule.is_code else gaps.among_labels
    return certain, usual(cells.texts) & ~certain


def _labels(rule: ColumnRule, cells: Cells, na_marks_gaps: bool) -> Column:
    certain, usual = _label_gaps(rule, cells)
    real = usual & gaps.real_labels(cells.texts, certain | usual, na_marks_gaps)
    notes = [
        f"{quoted(text)} was kept as a label in {counted(count, 'cell')}, since it fits the other "
        "labels. If it marks a gap, declare it with the option missing."
        for text, count in cells.tally(real).items()
    ]
    absent = certain | (usual & ~real)
    spelled, cells = cells.tally(absent), cells.without(absent)
    if not len(cells.texts):
        empty = replace(rule, kind="empty")
        return Column(empty, np.full(len(cells.codes), np.nan), spelled, ["It holds no value."])
    texts = cells.texts
    if not (rule.is_text or rule.is_code):
        texts = labels.canonical(cells.texts, cells.counts)
        notes += _respellings(cells, texts, "were joined")
        if (totals := matches(texts, f"(?i)^({TOTAL})$")).any():
            notes.append(f"Rows such as {cells.first(totals)} were kept. Delete any that are sums.")
    kept = () if rule.is_code else labels.remembered(texts, cells.counts)
    return Column(replace(rule, labels=kept), cells.spread_texts(texts), spelled, notes)


def _known_labels(rule: ColumnRule, cells: Cells) -> Column:
    certain, usual = _label_gaps(rule, cells)
    absent = (certain | usual) & ~among(cells.texts, rule.labels)
    spelled, cells = cells.tally(absent), cells.without(absent)
    texts = cells.texts if rule.is_text else labels.as_known(cells.texts, strings(rule.labels))
    notes = _respellings(cells, texts, "were read in their training spelling")
    return Column(rule, cells.spread_texts(texts), spelled, notes)


def _respellings(cells: Cells, texts: pa.Array, outcome: str) -> list[str]:
    changed = np.array(pc.not_equal(texts, cells.texts), bool)
    if not changed.any() or among(texts, ["False", "True"]).all():
        return []
    return [
        f"Labels that differ only in case or spacing {outcome}, which changed "
        f"{counted(cells.counts[changed].sum(), 'cell')}: {cells.first(changed)} is "
        f"{quoted(texts[int(changed.argmax())].as_py())}."
    ]
