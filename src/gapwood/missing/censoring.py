"""Cells such as `<5` and `>100`: gaps whose values are known to lie within limits.

The encoded table gets two more lines for each such column: every row's lower and upper limit.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

_CENSORED = r"^\s*(<=|>=|[<>≤≥])\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*$"
_LEAST_NUMBERS = 5  # 0, 1, 2 and >2 are labels
_MANY_NUMBERS = 20


def split_censored(
    frame: pd.DataFrame, positions: Iterable[int] | None = None
) -> tuple[pd.DataFrame, dict[int, np.ndarray]]:
    """The table with such columns as floats, and their (2, rows) limits by position.

    Without `positions`, they are the columns of text that otherwise hold numbers.
    """
    texts = (
        j
        for j, dtype in enumerate(frame.dtypes)
        if dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype)
    )
    found: dict[int, np.ndarray] = {}
    for j in texts if positions is None else positions:
        cells = frame.iloc[:, j]
        if positions is None and not cells.astype("string").str.match(r"\s*[<>≤≥]").any():
            continue
        cells = cells.astype(object).where(cells.notna(), np.nan)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        signs, bounds = cells.astype("string").str.extract(_CENSORED).fillna("").to_numpy(str).T
        strays = cells[cells.notna().to_numpy() & np.isnan(numbers) & (signs == "")]
        n_numbers = len(np.unique(numbers[~np.isnan(numbers)]))
        is_measured = positions is not None or (n_numbers > _MANY_NUMBERS and (signs != "").any())
        if len(strays) and is_measured and strays.nunique() <= _LEAST_NUMBERS:
            raise ValueError(
                f"Column {frame.columns[j]!r} holds numbers and limits, but also "
                f"{strays.unique().tolist()}. Write those as limits, such as <5, or as NaN."
            )
        if len(strays) and positions is not None:
            raise ValueError(f"Column {frame.columns[j]!r} held numbers in training, not text.")
        if positions is None and (len(strays) or n_numbers < _LEAST_NUMBERS):
            continue
        limit = np.where(signs == "", "0", bounds).astype(float)
        slack = 1e-9 * np.maximum(np.abs(limit), 1e-3) * ~np.isin(signs, ["<", ">"])
        low = np.where(np.isin(signs, [">", ">=", "≥"]), limit - slack, -np.inf)
        high = np.where(np.isin(signs, ["<", "<=", "≤"]), limit + slack, np.inf)
        frame = frame if found else frame.copy()
        frame.isetitem(j, numbers)
        found[j] = np.array([low, high])
    return frame, found


def is_censored(limits: np.ndarray) -> np.ndarray:
    return np.isfinite(limits).any(axis=0)


def inside(values: np.ndarray, limits: np.ndarray, step: float) -> np.ndarray:
    """The nearest values strictly within the limits, and on the grid if there is one."""
    low, high = np.nextafter(limits[0], np.inf), np.nextafter(limits[1], -np.inf)
    if step:
        per_unit = round(1 / step)
        steps = np.round(limits * per_unit, 10)  # 0.29 * 100 is not quite 29
        low, high = (np.floor(steps[0]) + 1) / per_unit, (np.ceil(steps[1]) - 1) / per_unit
    return np.minimum(np.maximum(values, low), high)
