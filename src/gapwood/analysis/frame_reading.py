"""A DataFrame's cells under the rules by which a training file was read."""

import warnings
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.columns import level_name
from gapwood.table.drift import ColumnProfile
from gapwood.table.frames import has_names
from gapwood.table.reading import ColumnRule, Decision, Reading
from gapwood.table.reading.cells import Context
from gapwood.table.reading.columns import Column
from gapwood.table.reading.parsing import code_values
from gapwood.table.reading.record import Options
from gapwood.table.reading.words import as_strings, flat_name, places
from gapwood.table.schema import Schema
from gapwood.table.writing import as_text

_GAPS_TO_PANDAS = {"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"}


def read_as_trained(
    frame: pd.DataFrame, reading: Reading, profiles: Sequence[ColumnProfile]
) -> pd.DataFrame:
    """Text is read as a new file's would be. Numbers are values already, unless they are codes."""
    schema = Schema(tuple(profile.column for profile in profiles), named=True)
    frame, rows, columns = _named_as_trained(frame, schema, reading), np.arange(len(frame)) + 1, {}
    evidence: dict[str, set[str]] = {}
    context = Context(Options(), reading.separator, False, lambda: evidence, reading)
    for rule, profile, j in zip(reading.columns, profiles, schema.positions(frame), strict=True):
        cells = frame.iloc[:, j]
        if rule.kind in ("number", "time"):
            values, unread = _numbers(cells, rule, profile)
            if values is not cells:
                frame.isetitem(j, values)
        elif rule.kind == "label":
            unread = _unknown_labels(cells, profile)
        else:
            is_plain = rule.kind == "empty" or (cells.dtype.kind == "M" and not rule.missing)
            unread = cells.notna().to_numpy() & (not is_plain)
        if unread.any():
            texts = as_strings(pa.array(as_text(cells).where(unread), pa.string()))
            columns[j] = Column(rule, texts, rows, context)
            evidence[rule.name] = columns[j].proven
    for j, column in columns.items():
        column.finish(may_ask=False)
        warn_of(column.notes)
        values, cells = pd.Series(column.values).set_axis(frame.index), frame.iloc[:, j]
        if (ready := cells.notna().to_numpy() & np.array(column.raw.is_null())).any():
            values = values.astype(object).mask(ready, cells.to_numpy(object)).infer_objects()
        frame.isetitem(j, values)
    return frame


def warn_of(decisions: Iterable[Decision]) -> None:
    """A warning wherever the reader left out a row or changed what a cell means."""
    for decision in decisions:
        if not decision.routine:
            warnings.warn(str(decision), stacklevel=2)


def _named_as_trained(frame: pd.DataFrame, schema: Schema, reading: Reading) -> pd.DataFrame:
    if not has_names(frame):
        return frame.copy(deep=False)
    in_index = [name for name in frame.index.names if name in reading.names and name not in frame]
    frame = frame.assign(**{name: frame.index.get_level_values(name) for name in in_index})
    found = zip(places(reading.names, list(map(flat_name, frame))), schema.names, strict=True)
    renamed = {at: name for at, name in found if at is not None}
    names = [renamed.get(j, name) for j, name in enumerate(frame)]
    return frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)


def _numbers(
    cells: pd.Series, rule: ColumnRule, profile: ColumnProfile
) -> tuple[pd.Series, np.ndarray]:
    """The cells that are numbers already, without the codes for gaps; and where the others are."""
    numbers = cells
    if cells.dtype.kind not in "fiub":
        is_number = [isinstance(cell, Real) for cell in cells]
        numbers = cells.astype(object).where(is_number, np.nan).astype(float)
    values = numbers.to_numpy(float, na_value=np.nan)
    is_code = np.isin(values, code_values(rule.missing))
    sizes = np.abs(values[np.isfinite(values) & ~is_code])
    if rule.units == "%" and (sizes > max(1, *10 * np.abs(profile.span or (0, 0)))).any():
        raise ValueError(
            f"Column {rule.name!r} was in % in training, but has {sizes.max():g}. Write 12% as "
            "the text '12%' or the number 0.12."
        )
    has_three_decimals = (sizes.round(3) == sizes).all() and (sizes.round(2) != sizes).any()
    if rule.thousands == "." and has_three_decimals and sizes.max() < 1000:
        warnings.warn(
            f"Column {rule.name!r} had points between thousands in training, which pandas.read_csv "
            "takes for decimal points. If it read this table, give it dtype=str.",
            stacklevel=2,
        )
    unread = cells.notna().to_numpy() & np.isnan(values)
    return numbers.mask(is_code) if is_code.any() else numbers, unread


def _unknown_labels(cells: pd.Series, profile: ColumnProfile) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    names, known = list(map(level_name, distinct)), set(profile.column.levels)
    if (lost := (known & _GAPS_TO_PANDAS) - set(names)) and (codes < 0).any():
        warnings.warn(
            f"Column {profile.column.name!r} had the label {min(lost)!r} in training, which "
            "pandas.read_csv turns into a gap. If it read this table, give it "
            "keep_default_na=False.",
            stacklevel=2,
        )
    return np.array([name not in known for name in names] + [False])[codes]
