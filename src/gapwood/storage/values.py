"""The standard library's, NumPy's and pandas' types as simpler values, and back.

A value is taken apart into the arguments that rebuild it. None of them is a library's inner state,
so a file does not depend on the versions that wrote it.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

_BIT_GENERATORS = {
    "MT19937": np.random.MT19937,
    "PCG64": np.random.PCG64,
    "PCG64DXSM": np.random.PCG64DXSM,
    "Philox": np.random.Philox,
    "SFC64": np.random.SFC64,
}
_NULLABLE = {"boolean", "string", "Float32", "Float64"}
_NULLABLE |= {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}


class Form(NamedTuple):
    type: type
    parts: Callable[[Any], tuple]
    build: Callable[..., Any]


def _zone(moment: Any) -> str | int | None:
    """A zone's name or, where it has none, its offset in seconds."""
    if moment.tzinfo is None:
        return None
    name = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return name or int(moment.utcoffset().total_seconds())


def _as_zone(zone: str | int | None) -> dt.tzinfo | None:
    if isinstance(zone, str):
        return ZoneInfo(zone)
    return None if zone is None else dt.timezone(dt.timedelta(seconds=zone))


def _clock_parts(moment: dt.datetime | dt.time) -> tuple:
    return moment.replace(tzinfo=None).isoformat(), _zone(moment), moment.fold


def _clock(kind: Any) -> Callable[..., Any]:
    def build(text: str, zone: str | int | None, fold: int) -> Any:
        return kind.fromisoformat(text).replace(tzinfo=_as_zone(zone), fold=fold)

    return build


def _timestamp(utc: np.datetime64, zone: str | int | None) -> pd.Timestamp:
    moment = pd.Timestamp(utc)
    if (known := _as_zone(zone)) is None:
        return moment
    # Given a name, each version of pandas takes the class of zone that it prefers.
    return moment.tz_localize("UTC").tz_convert(zone if isinstance(zone, str) else known)


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = _BIT_GENERATORS[state["bit_generator"]](0)
    bits.state = state
    return np.random.Generator(bits)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(_BIT_GENERATORS[state["bit_generator"]](0))
    generator.set_state(state)
    return generator


def _cells(values: pd.Series | pd.Index) -> tuple[Any, str | None]:
    """The cells, and their dtype where pandas should not infer it."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array, None
    if isinstance(values.dtype, np.dtype):
        return values.to_numpy(), "object" if values.dtype.kind == "O" else None
    name = values.dtype.name
    return values.to_numpy(dtype=object), name if name in _NULLABLE else None


def _series(cells: Any, dtype: str | None, index: pd.Index | None = None, name: Any = None) -> Any:
    if dtype not in (None, "object", *_NULLABLE):
        raise ValueError(f"unknown dtype {dtype!r}")
    series = pd.Series(cells, index, dtype, name)
    return series.infer_objects() if dtype is None else series


def _index(cells: Any, dtype: str | None, name: Any) -> pd.Index:
    values = _series(cells, dtype)
    return pd.Index(values.array, dtype=values.dtype, name=name, tupleize_cols=False)


def _frame(index: pd.Index, columns: pd.Index, cells: list[tuple[Any, str | None]]) -> pd.DataFrame:
    frame = pd.DataFrame({j: _series(*own) for j, own in enumerate(cells)}, range(len(index)))
    frame.index, frame.columns = index, columns
    return frame


# The first form whose type fits is taken, so a subclass stands before its base.
FORMS = {
    "bytes": Form(bytes, lambda v: (v.hex(),), bytes.fromhex),
    "complex": Form(complex, lambda v: (v.real, v.imag), complex),
    "range": Form(range, lambda v: (v.start, v.stop, v.step), range),
    "decimal": Form(Decimal, lambda v: (str(v),), Decimal),
    "fraction": Form(Fraction, lambda v: v.as_integer_ratio(), Fraction),
    "uuid": Form(UUID, lambda v: (v.hex,), UUID),
    "NA": Form(type(pd.NA), lambda _: (), lambda: pd.NA),
    "NaT": Form(type(pd.NaT), lambda _: (), lambda: pd.NaT),
    "timestamp": Form(pd.Timestamp, lambda v: (v.to_datetime64(), _zone(v)), _timestamp),
    "duration": Form(pd.Timedelta, lambda v: (v.to_timedelta64(),), pd.Timedelta),
    "datetime": Form(dt.datetime, _clock_parts, _clock(dt.datetime)),
    "time": Form(dt.time, _clock_parts, _clock(dt.time)),
    "date": Form(dt.date, lambda v: (v.year, v.month, v.day), dt.date),
    "timedelta": Form(dt.timedelta, lambda v: (v.days, v.seconds, v.microseconds), dt.timedelta),
    "period": Form(
        pd.Period, lambda v: (v.ordinal, v.freqstr), lambda n, f: pd.Period(ordinal=n, freq=f)
    ),
    "interval": Form(pd.Interval, lambda v: (v.left, v.right, v.closed), pd.Interval),
    "generator": Form(np.random.Generator, lambda v: (v.bit_generator.state,), _generator),
    "random state": Form(
        np.random.RandomState, lambda v: (v.get_state(legacy=False),), _random_state
    ),
    "categorical": Form(
        pd.Categorical,
        lambda v: (v.codes, v.categories, v.ordered),
        pd.Categorical.from_codes,
    ),
    "range index": Form(
        pd.RangeIndex,
        lambda v: (range(v.start, v.stop, v.step), v.name),
        pd.RangeIndex.from_range,
    ),
    "multi-index": Form(
        pd.MultiIndex,
        lambda v: (list(v.levels), list(v.codes), list(v.names)),
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": Form(pd.Index, lambda v: (*_cells(v), v.name), _index),
    "series": Form(pd.Series, lambda v: (*_cells(v), v.index, v.name), _series),
    "frame": Form(
        pd.DataFrame, lambda v: (v.index, v.columns, [_cells(c) for _, c in v.items()]), _frame
    ),
}
