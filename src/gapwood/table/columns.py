"""One column's kind, and its cells as floats."""

import datetime
import math
import numbers
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

Kind = Literal["number", "date", "duration", "category"]

UNSEEN = -1.0
"""The code of a category that training did not hold, or that it forgot as rare."""

ISO_DATE = re.compile(
    r"(?:19|20)\d\d-\d\d"
    r"|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?)?"
)
"""A month, or a day with or without a time. Bare digits such as 20240131 could be anything."""

_FEW_VALUES, _FEW_STRAYS = 20, 5
_FEW_LEVELS, _RARE_COUNT = 32, 3
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_SECOND = pd.Timedelta(1, unit="s").as_unit("s")
_INFERRED_KINDS: dict[str, Kind] = {
    "integer": "number",
    "floating": "number",
    "integer-na": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "empty": "number",
    "datetime64": "date",
    "datetime": "date",
    "date": "date",
    "period": "date",
    "timedelta64": "duration",
    "timedelta": "duration",
}


@dataclass(frozen=True)
class Column:
    """A column as training saw it. `levels` holds a category's names, sorted."""

    name: Any
    kind: Kind
    levels: tuple[str, ...] = ()
    empty: bool = False
    zoned: bool = False  # its dates had a time zone

    @classmethod
    def learn(cls, name: Any, cells: pd.Series, keep_rare: bool = True) -> "Column":
        """Without `keep_rare`, a column of many levels forgets those that hardly recur.

        They are names or notes: a model would only memorise them, and its file would expose them.
        """
        if cells.isna().all():
            return cls(name, "number", empty=True)
        kind = _kind_of(name, cells)
        if kind != "category":
            return cls(
                name, kind, zoned=getattr(cells.dropna().iloc[0], "tzinfo", None) is not None
            )
        positions, names = _factorize(name, cells)
        levels = tuple(sorted(set(names)))
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            if _are_dates(name, levels):
                zoned = any(found["zone"] for found in map(ISO_DATE.fullmatch, levels) if found)
                return cls(name, "date", zoned=zoned)
            if _are_numbers(name, levels):
                return cls(name, "number")
        if not keep_rare and len(levels) > _FEW_LEVELS:
            counts = pd.Series(np.bincount(positions[positions >= 0])).groupby(names).sum()
            levels = tuple(sorted(counts.index[counts >= _RARE_COUNT]))
        return cls(name, kind, levels)

    def encode(self, cells: pd.Series) -> np.ndarray:
        """Floats with NaN for a gap: numbers, seconds (since 1970 UTC) or category codes."""
        if self.empty or cells.isna().all():
            return np.full(len(cells), np.nan)
        if self.kind == "category":
            return self._codes(cells)
        found = _kind_of(self.name, cells)
        if found not in (self.kind, "category"):
            raise ValueError(f"Column {self.name!r} held {self.kind}s in training, not {found}s.")
        try:
            return self._as_floats(cells)
        except (ValueError, TypeError) as error:
            reason = str(error).splitlines()[0].removesuffix(" You might want to try:")
            raise ValueError(
                f"Column {self.name!r} held {self.kind}s in training, but now: {reason}"
            ) from error

    def describe(self, value: float, spacing: float = math.inf) -> str:
        """An encoded value as a reader would write it, to a hundredth of a finite `spacing`."""
        whole_seconds = spacing >= 2
        if self.kind == "date":
            moment = np.datetime64(round(value), "s")
            moment = moment if whole_seconds else np.datetime64(round(value * 1e6), "us")
            return str(moment).replace("T", " ").removesuffix(" 00:00:00") + " UTC" * self.zoned
        if self.kind == "duration":
            length = datetime.timedelta(seconds=round(abs(value), 0 if whole_seconds else 6))
            return f"-({length})" if value < 0 else str(length)
        if value == np.finfo(float).max:
            return "the largest finite number"
        if math.isfinite(spacing):
            value = round(value, 2 - math.floor(math.log10(spacing))) + 0.0  # never "-0"
        return f"{value:.15g}"

    def _as_floats(self, cells: pd.Series) -> np.ndarray:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        if self.kind == "date":
            if types.infer_dtype(cells) == "period":
                cells = pd.Series(pd.PeriodIndex(cells).to_timestamp())
            # Only ISO text is read as a date: 01/02/2024 would be a guess.
            cells = (pd.to_datetime(cells, utc=True, format="ISO8601") - _EPOCH) / _SECOND
        elif self.kind == "duration":
            cells = pd.to_timedelta(cells) / _SECOND
        elif not types.is_numeric_dtype(cells):
            cells = pd.to_numeric(cells.astype(object).where(cells.notna(), np.nan))
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)

    def _codes(self, cells: pd.Series) -> np.ndarray:
        positions, names = _factorize(self.name, cells)
        known = {level: float(code) for code, level in enumerate(self.levels)}
        if set(self.levels) <= {"False", "True"}:
            known |= {str(int(level == "True")): code for level, code in known.items()}
        elif set(self.levels) <= {"0", "1"}:
            known |= {str(level == "1"): code for level, code in known.items()}
        if not known.keys() >= set(names):  # a reader turns "01" into 1 once no text is beside it
            values = _as_numbers(self.levels).dropna().drop_duplicates(keep=False)
            by_value = dict(zip(values, values.index, strict=True))
            pairs = zip(names, _as_numbers(names), strict=True)
            known = {name: by_value.get(value, UNSEEN) for name, value in pairs} | known
        return np.array([known.get(name, UNSEEN) for name in names] + [np.nan])[positions]


def level_name(value: Any) -> str:
    """The name that matches a category. A gap turns integers into floats, so 2.0 is named 2."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _as_numbers(names: Sequence[str]) -> pd.Series:
    """NaN where a name is no number, or has more digits than a float can tell apart."""
    values = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").astype(float)
    return values.where(values.abs() < 2**53)


def _are_numbers(name: Any, levels: Sequence[str]) -> bool:
    """Whether text holds so many different numbers that, as levels, they would teach nothing."""
    values = _as_numbers(levels)
    strays = [level for level, value in zip(levels, values, strict=True) if math.isnan(value)]
    is_code = any(re.match(r"0\d", level) for level in levels)
    if is_code or values.count() <= _FEW_VALUES or len(strays) > _FEW_STRAYS:
        return False
    if strays:
        raise ValueError(
            f"Column {name!r} holds {values.count():,} different numbers, but also {strays}. "
            "Replace those with NaN if they mark gaps, or make the column a pandas category."
        )
    return True


def _are_dates(name: Any, levels: Sequence[str]) -> bool:
    """Whether all of this text is ISO dates. Seasons such as 2010-11 and 2011-12 are not."""
    shaped = pd.Index([level for level in levels if ISO_DATE.fullmatch(level)], dtype=object)
    if all(len(text) == 7 and (int(text[:4]) + 1) % 100 == int(text[5:]) for text in shaped):
        return False
    dates = shaped[pd.to_datetime(shaped, utc=True, format="ISO8601", errors="coerce").notna()]
    strays = sorted(set(levels) - set(dates))
    if 0 < len(strays) <= _FEW_STRAYS and len(dates) > _FEW_VALUES:
        warnings.warn(
            f"Column {name!r} holds {len(dates):,} different dates, but also {strays}, so it is "
            "taken as unordered levels. Replace those with NaN if they mark gaps, or make the "
            "column a pandas category.",
            stacklevel=2,
        )
    return not strays


def _kind_of(name: Any, cells: pd.Series) -> Kind:
    if types.is_complex_dtype(cells):
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if types.is_object_dtype(cells):
        cells = cells.dropna()
    inferred = types.infer_dtype(cells)
    if inferred.startswith("mixed") and all(isinstance(v, numbers.Number) for v in cells):
        return "number"
    return _INFERRED_KINDS.get(inferred, "category")


def _factorize(name: Any, cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the distinct values (-1 for a gap), and their names."""
    try:
        positions, values = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} has a cell that is no single value ({error}): "
            "each argument must be a string, a date or a number."
        ) from error
    return positions, [level_name(value) for value in values]
