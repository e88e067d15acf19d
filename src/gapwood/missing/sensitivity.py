"""How a pooled conclusion moves with assumptions that the data cannot check."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from gapwood.missing.mice import MICE
from gapwood.missing.pooling import pool
from gapwood.parallel import seed_sequence

NEUTRAL = {"delta": 0.0, "selection": 0.0, "variance_inflation": 1.0, "prior_strength": 1.0}
"""The value of each setting under the ordinary analysis."""


def sensitivity_sweep(
    X: Any,
    analysis: Callable[[Any], Any],
    column: Any,
    *,
    delta: Iterable[float] = (),
    selection: Iterable[float] = (),
    variance_inflation: Iterable[float] = (),
    prior_strength: Iterable[float] = (),
    of_level: Any = None,
    imputer: MICE | None = None,
    df_complete: float | None = None,
    level: float = 0.95,
    random_state: Any = None,
) -> pd.DataFrame:
    """`pool` of `analysis` at each value of each setting for `column`, one setting at a time.

    `analysis` takes a completed table and returns a fitted statsmodels result, or estimates and
    their variances. The neutral value is added to each list. For a column of classes, `of_level`
    names the one whose log odds change. Every point uses the same random numbers.
    """
    grids = dict(zip(NEUTRAL, (delta, selection, variance_inflation, prior_strength), strict=True))
    grids = {name: list(values) for name, values in grids.items()}
    if not any(grids.values()):
        raise ValueError(f"Give values for at least one of {', '.join(NEUTRAL)}.")
    imputer = MICE(n_imputations=20) if imputer is None else imputer
    shared = imputer.variance_inflation
    if grids["variance_inflation"] and not isinstance(shared, Mapping) and shared != 1:
        raise ValueError("To sweep variance_inflation, give the imputer's own as a dict by column.")
    root = seed_sequence(imputer.random_state if random_state is None else random_state)
    fixed = {"random_state": int(root.generate_state(1)[0]), "for_new_rows": False}
    parts = []
    for name, values in grids.items():
        for value in sorted({NEUTRAL[name], *values}) if values else ():
            setting: Any = value
            if name != "prior_strength":
                given = getattr(imputer, name)
                odds = of_level is not None and name != "variance_inflation"
                setting = dict(given) if isinstance(given, Mapping) else {}
                setting[column] = {of_level: value} if odds else value
            tables = clone(imputer).set_params(**fixed, **{name: setting}).fit_draw(X)
            results = [analysis(table) for table in tables]
            inputs = (
                zip(*results, strict=True) if isinstance(results[0], tuple) else (results, None)
            )
            estimates, variances = inputs
            pooled = pool(estimates, variances, df_complete, level)
            pooled.insert(0, "term", pooled.index.to_flat_index())
            pooled.insert(0, "value", float(value))
            pooled.insert(0, "setting", name)
            parts.append(pooled)
    return pd.concat(parts, ignore_index=True)


def tipping_points(sweep: pd.DataFrame, null: float = 0.0) -> pd.DataFrame:
    """For each setting and term, the nearest values on each side that change the conclusion.

    The conclusion is whether the interval lies above `null`, below it or across it. Values are
    interpolated between those swept; NaN means that none of them changes it.
    """
    rows = []
    for (setting, term), part in sweep.groupby(["setting", "term"], sort=False):
        part = part.sort_values("value")
        values, ends = part["value"].to_numpy(), part[["lower", "upper"]].to_numpy() - null
        start = int(np.abs(values - NEUTRAL[setting]).argmin())
        conclusion = "above" if ends[start, 0] > 0 else "below" if ends[start, 1] < 0 else "across"
        below = _first_crossing(values[start::-1], ends[start::-1])
        rows.append(
            (setting, term, conclusion, below, _first_crossing(values[start:], ends[start:]))
        )
    return pd.DataFrame(rows, columns=["setting", "term", "conclusion", "tips_below", "tips_above"])


def _first_crossing(values: np.ndarray, ends: np.ndarray) -> float:
    for i in range(1, len(values)):
        if (crossed := (ends[i] > 0) != (ends[0] > 0)).any():
            before, after = ends[i - 1, crossed], ends[i, crossed]
            return values[i - 1] + (values[i] - values[i - 1]) * (before / (before - after)).min()
    return np.nan
