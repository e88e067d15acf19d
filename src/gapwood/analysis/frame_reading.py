"""A DataFrame's cells under the rules by which a training file was read."""

import warnings
from collections.abc import Sequence
from csv import QUOTE_ALL
from dataclasses import replace
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gapwood.table.columns import level_name
from gapwood.table.drift import ColumnProfile
from gapwood.table.frames import has_names
from gapwood.table.reading import ColumnRule, Reading, read_chunks
from gapwood.table.reading.words import places
from gapwood.table.schema import Schema
from gapwood.table.writing import as_text

_GAPS_TO_PANDAS = {"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"}


def read_as_trained(
    frame: pd.DataFrame, reading: Reading, profiles: Sequence[ColumnProfile]
) -> pd.DataFrame:
    """Text is read as a new file's would be. Numbers are values already, unless they are codes."""
    schema = Schema(tuple(profile.column for profile in profiles), named=True)
    frame, texts = _named_as_trained(frame, schema, reading), {}
    positions = schema.positions(frame)
    for rule, profile, j in zip(reading.columns, profiles, positions, strict=True):
        cells = frame.iloc[:, j]
        if rule.kind == "number":
            values, unread = _numbers(cells, rule, profile)
            if values is not cells:
                frame.isetitem(j, values)
        elif rule.kind == "label":
            unread = _unknown_labels(cells, profile)
        else:
            is_plain = rule.kind == "empty" or (cells.dtype.kind == "M" and not rule.missing)
            unread = cells.notna().to_numpy() & (not is_plain)
        if unread.any():
            texts[j] = rule, unread, as_text(cells).where(unread).array
    if not texts:
        return frame
    rules = replace(reading, columns=tuple(rule for rule, _, _ in texts.values()))
    read = _parsed(pd.DataFrame({rule.name: text for rule, _, text in texts.values()}), rules)
    for j, (rule, unread, _) in texts.items():
        values, cells = read[rule.name].set_axis(frame.index), frame.iloc[:, j]
        if (cells.notna() & ~unread).any():
            values = values.astype(object).where(unread, cells.to_numpy(object)).infer_objects()
        frame.isetitem(j, values)
    return frame


def numeric_codes(rule: ColumnRule) -> list[float]:
    return pd.to_numeric(pd.Series(rule.missing, dtype=object), errors="coerce").dropna().tolist()


def _named_as_trained(frame: pd.DataFrame, schema: Schema, reading: Reading) -> pd.DataFrame:
    if not has_names(frame):
        return frame.copy(deep=False)
    in_index = [name for name in frame.index.names if name in reading.names and name not in frame]
    frame = frame.assign(**{name: frame.index.get_level_values(name) for name in in_index})
    found = zip(places(reading.names, list(map(str, frame.columns))), schema.names, strict=True)
    return frame.rename(columns={frame.columns[at]: name for at, name in found if at is not None})


def _numbers(
    cells: pd.Series, rule: ColumnRule, profile: ColumnProfile
) -> tuple[pd.Series, np.ndarray]:
    """The cells that are numbers already, without the codes for gaps; and where the others are."""
    numbers = cells
    if cells.dtype.kind not in "fiub":
        is_number = [isinstance(cell, Real) for cell in cells]
        numbers = cells.astype(object).where(is_number, np.nan).astype(float)
    values = numbers.to_numpy(float, na_value=np.nan)
    is_code = np.isin(values, numeric_codes(rule))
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


def _parsed(texts: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        path = Path(folder, "X.csv")
        # Numbered, a row of gaps is still a row.
        texts.to_csv(
            path, sep=reading.separator or ",", index_label="gapwood row", quoting=QUOTE_ALL
        )
        try:
            (table,) = read_chunks(
                path,
                reading,
                chunk_rows=len(texts),
                separator=reading.separator or ",",
                encoding="utf-8",
                header_row=1,
            )
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), "X")) from None
    return table.frame
