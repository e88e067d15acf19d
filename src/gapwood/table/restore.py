"""Encoded values back into a user's table, in its own dtypes."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gapwood.table.columns import ISO_DATE, Column, level_name
from gapwood.table.schema import Schema


def level_values(schema: Schema, frame: pd.DataFrame) -> dict[int, list[Any]]:
    """For each category, its levels as plain Python values: True rather than "True".

    For dates that came as text, an example of their spelling, since new rows may show none.
    """
    found = {}
    for j, column in enumerate(schema.columns):
        if column.kind == "category":
            own = _values_by_name(frame.iloc[:, j])
            found[j] = [plain_value(own[name]) for name in column.levels]
        elif column.kind == "date" and (spelling := _date_spelling(frame.iloc[:, j])):
            found[j] = [spelling]
    return found


def plain_value(level: Any) -> bool | int | float | str:
    level = level.item() if isinstance(level, np.number | np.bool_) else level
    return level if isinstance(level, bool | int | float) else level_name(level)


def fill_gaps(
    frame: pd.DataFrame,
    schema: Schema,
    levels: Mapping[int, list[Any]],
    gaps: np.ndarray,
    imputations: Iterable[Mapping[int, np.ndarray]],
) -> Iterator[pd.DataFrame]:
    """Copies of `frame`, each with one imputation, still encoded, in its `gaps` (columns, rows).

    Observed cells are never encoded and decoded, so they come back exactly.
    """
    positions, dtypes = schema.positions(frame), set(frame.dtypes)
    plain = dtypes == {np.dtype(np.float64)} and all(c.kind == "number" for c in schema.columns)
    for imputed in imputations:
        if plain:
            matrix = np.array(frame.to_numpy(), order="F")
            for j, values in imputed.items():
                matrix[:, positions[j]][gaps[j]] = values
            copy = pd.DataFrame(matrix, frame.index, frame.columns, copy=False)
            copy.attrs = frame.attrs
        else:
            copy = frame.copy()
            for j, values in imputed.items():
                cells = frame.iloc[:, positions[j]]
                filled = _filled(cells, gaps[j], schema.columns[j], levels.get(j, []), values)
                copy.isetitem(positions[j], pd.Series(filled, frame.index, dtype=filled.dtype))
        yield copy


def _filled(
    cells: pd.Series, gaps: np.ndarray, column: Column, levels: list[Any], encoded: np.ndarray
) -> Any:
    dtype = cells.dtype
    if column.kind == "category":
        own = _values_by_name(cells)
        choices = np.empty(len(levels), object)
        for code, (name, value) in enumerate(zip(column.levels, levels, strict=True)):
            choices[code] = own.get(name, value)
        values: Any = choices[encoded.astype(np.intp)]
    elif column.kind == "number":
        values = _numbers(encoded, cells)
    elif column.kind == "date" and (spelling := _date_spelling(cells, *levels)):
        values = _spelled_dates(encoded, spelling)
    else:
        values = _times(encoded, cells, column.kind)

    if isinstance(dtype, pd.CategoricalDtype):
        cells = cells.cat.add_categories(
            [v for v in pd.unique(values) if v not in dtype.categories]
        )
    elif isinstance(dtype, pd.SparseDtype):
        dense = _filled(cells.sparse.to_dense(), gaps, column, levels, encoded)
        return pd.array(dense, dtype=dtype)
    array = cells.array.copy()
    try:
        if column.kind != "number" and types.is_float_dtype(dtype) and gaps.all():
            raise TypeError("An empty column is read as floats, whatever it should hold.")
        array[gaps] = values
    except (TypeError, ValueError, NotImplementedError):
        # New rows came in a dtype that cannot hold what the column held in training.
        if gaps.all():
            return pd.Series(values).infer_objects().array
        array = cells.to_numpy(dtype=object, copy=True)
        array[gaps] = np.asarray(values, dtype=object)
    return (
        np.asarray(array)
        if isinstance(array, pd.arrays.NumpyExtensionArray)
        and not isinstance(array.dtype, pd.StringDtype)
        else array
    )


def _values_by_name(cells: pd.Series) -> dict[str, Any]:
    categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    values = cells.cat.categories if categorical else cells.dropna().unique()
    return {level_name(value): value for value in values}


def _first_observed(cells: pd.Series) -> Any:
    return next(iter(cells.dropna().iloc[:1]), None)


def _numbers(values: np.ndarray, cells: pd.Series) -> Any:
    storage = getattr(cells.dtype, "numpy_dtype", cells.dtype)
    if storage.kind in "iu":
        limits = np.iinfo(storage)
        # The largest 64-bit integers are no floats, and would round up past the limit.
        highest = limits.max if limits.bits < 64 else np.nextafter(float(limits.max), 0)
        return np.rint(values).clip(limits.min, highest).astype(storage)
    if storage.kind == "f":
        return values.astype(storage) if isinstance(storage, np.dtype) else values
    example = _first_observed(cells)
    if isinstance(example, str):
        return np.array([level_name(value) for value in values.tolist()], dtype=object)
    if isinstance(example, Decimal):
        return np.array([Decimal(value).quantize(example) for value in values.tolist()])
    if isinstance(example, int | np.integer) and (values == np.rint(values)).all():
        return np.array([int(value) for value in values], dtype=object)
    return values


def _date_spelling(cells: pd.Series, in_training: str = "") -> str:
    """An instant written as the fullest of these dates is, or "" if they are not text."""
    example = _first_observed(cells)
    if not isinstance(example, str):
        return in_training if example is None and cells.dtype.kind != "M" else ""
    found = filter(None, map(ISO_DATE.fullmatch, map(str, cells.dropna().unique())))
    fullest = max(found, key=lambda match: len(match[0]), default=None)
    if fullest is None:
        return "2000-01-01"
    zone = fullest["zone"] or ""
    clock = fullest[0].removesuffix(zone)
    return "2000-01-01"[: len(clock)] + re.sub(r"\d", "0", clock[10:]) + zone


def _spelled_dates(seconds: np.ndarray, spelling: str) -> np.ndarray:
    offset = pd.Timestamp(spelling).utcoffset() or datetime.timedelta()
    moments = np.rint((seconds + offset.total_seconds()) * 1e6).astype("datetime64[us]")
    end = 10 + len(re.split("[-+Z]", spelling[10:])[0]) if len(spelling) > 10 else len(spelling)
    texts = (text[:end].replace("T", spelling[10:11]) for text in np.datetime_as_string(moments))
    return np.array([text + spelling[end:] for text in texts], dtype=object)


def _times(seconds: np.ndarray, cells: pd.Series, kind: str) -> Any:
    spans = pd.TimedeltaIndex(np.rint(seconds * 1e6).astype("timedelta64[us]"))
    example = _first_observed(cells)
    unit = getattr(cells.array, "unit", None) or getattr(example, "unit", "us")
    spans = spans.round(unit).as_unit(unit)
    if kind == "duration":
        return spans.array
    dates = pd.Timestamp(0, unit="s").as_unit("s") + spans
    if isinstance(cells.dtype, pd.PeriodDtype) or isinstance(example, pd.Period):
        return dates.to_period(getattr(cells.dtype, "freq", None) or example.freq).array
    if isinstance(example, datetime.date) and not isinstance(example, datetime.datetime):
        return dates.date
    zone = getattr(cells.dtype, "tz", None) or getattr(example, "tzinfo", None)
    return (dates if zone is None else dates.tz_localize("UTC").tz_convert(zone)).array
