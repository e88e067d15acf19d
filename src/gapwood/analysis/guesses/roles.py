"""Columns that name rows rather than describe them, told by their cells and never by their name."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.table.reading import Reading
from gapwood.table.reading.labels import KEPT_APART

_MANY = 20
_LONGEST_GRID = 200  # no experiment or calendar steps through more values, one row for each
_OWN_SHARE = 0.9
_LONG_NUMBER = 1e7


class Aside(NamedTuple):
    """Why a column is not used to predict."""

    kind: str
    reason: str


def unusable(cells: pd.Series, is_row_number: bool = False) -> Aside | None:
    present = cells.dropna()
    n_values = present.nunique()
    if n_values == 0:
        return Aside("empty", "It has no value.")
    if n_values == 1 and len(present) == len(cells):
        return Aside("constant", "It is the same in every row.")
    if is_row_number:
        return Aside("identifier", "It is the file's unnamed first column, which labels the rows.")
    if n_values < _MANY or n_values <= len(present) / 2:
        return None
    distinct = f"{n_values:,} different values in {len(present):,} rows"
    if is_label(cells):
        sample = present.iloc[:1000].astype(str)
        if sample.str.count(r"\s+").mean() >= 4 or sample.str.len().mean() > 64:
            return Aside("free text", f"It is free text, with {distinct}.")
        if n_values >= _OWN_SHARE * len(present):
            return Aside("identifier", f"Nearly every row has a label of its own: {distinct}.")
    elif n_values >= _OWN_SHARE * len(cells) and is_whole(present):
        values = present.to_numpy(np.float64)
        if counts_rows(values):
            return Aside("identifier", "It counts the rows.")
        if _is_serial(values):
            return Aside("identifier", f"Its numbers are spread as serial numbers are: {distinct}.")
    return None


def refuse_doubtful_classes(reading: Reading) -> None:
    """The reader cannot tell whether AAA and Aaa are one class, and the whole study rests on it."""
    for decision in reading.decisions:
        if decision.column == reading.target and decision.text.startswith(KEPT_APART):
            raise ValueError(
                f"{decision} If they are different classes, name {reading.target!r} with the "
                "option text (--text). If not, write each class in one way."
            )


def is_label(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "iufMm"


def is_whole(cells: pd.Series) -> bool:
    if cells.dtype.kind != "f":
        return cells.dtype.kind in "iu"
    values = cells.to_numpy(np.float64, na_value=0.0)
    return bool(np.isfinite(values).all() and (values == values.round()).all())


def are_years(distinct: np.ndarray) -> bool:
    """Of sorted whole numbers. A serial number may start at 2001 too, but then runs on."""
    return bool(distinct[0] >= 1500 and distinct[-1] <= 2030)


def is_in_order(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def counts_rows(values: np.ndarray) -> bool:
    """So close together that measurements would often tie, and yet they hardly do."""
    distinct = np.unique(values)
    steps = np.diff(distinct)
    chance_ties = np.sum(5 / (distinct[5:] - distinct[:-5])) / 2
    is_untied = len(values) - len(distinct) <= (chance_ties - 5) / 4
    return bool(np.median(steps) <= 3 and is_untied and not are_years(distinct))


def is_numbered_in_parts(cells: pd.Series, typed: pd.Series) -> bool:
    """Text such as 1.9, 1.10, 1.11, which read as numbers would neither count nor differ."""
    if cells.dtype.kind != "f" or np.mean(np.diff(cells.to_numpy()[:200]) > 0) < 0.7:
        return False
    parts = typed.iloc[:1000].str.extract(r"^\d+\.([1-9]\d*)$")[0].astype(float)
    return bool(parts.max() >= 10 and (parts.diff() == 1).mean() > 0.8)


def _is_serial(values: np.ndarray) -> bool:
    """Sparse numbers. Prices and incomes crowd around a typical size, in no order."""
    distinct = np.unique(values)
    low, high, steps = distinct[0], distinct[-1], np.diff(distinct)
    if low < 0 or len(distinct) < len(values) or are_years(distinct):
        return False
    if np.ptp(steps) == 0:
        return len(values) > _LONGEST_GRID
    width = 10 ** np.ceil(np.log10(high + 1))
    has_one_width = low >= width / 10

    def is_even(start: float, end: float) -> bool:  # Kolmogorov and Smirnov's test, at 1%
        gaps = (distinct - start) / (end - start) - np.linspace(0, 1, len(distinct))
        return bool(np.abs(gaps).max() < 1.63 / np.sqrt(len(distinct)))

    if is_in_order(values):
        return bool(is_even(low, high) or (has_one_width and low >= 1000))
    if (distinct % 10 == 0).mean() > 0.5:
        return False
    if np.median(distinct) >= _LONG_NUMBER:
        return bool(has_one_width or is_even(low, high))
    return bool(has_one_width and low >= 10_000 and is_even(width / 10, width))
