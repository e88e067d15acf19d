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
    """Repeat a pooled analysis under departures from missing at random.

    One setting varies at a time, and its neutral value is added to its list. Every point uses the
    same random numbers.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table to impute, with the outcome among its columns.
    analysis : callable
        Takes a completed table. Returns a fitted statsmodels result, or a tuple of estimates and
        their variances.
    column : column name
        The column whose imputations depart.
    delta, selection, variance_inflation, prior_strength : iterable of float, default=()
        Values to try for these settings of `MICE`. At least one needs some.
    of_level : label or None, default=None
        For a column of classes, the one whose log odds change.
    imputer : MICE or None, default=None
        Gives the other settings. By default, `MICE(n_imputations=20)`.
    df_complete : float or None, default=None
        The residual degrees of freedom without gaps. By default the fits' own, or infinite.
    level : float, default=0.95
        The confidence level of the interval.
    random_state : int, Generator or None, default=None
        The seed. By default, the imputer's.

    Returns
    -------
    DataFrame
        `setting`, `value` and `term`, then the columns of `pool`.

    References
    ----------
    .. [1] van Buuren, S., Boshuizen, H. C. and Knook, D. L. (1999). Multiple imputation of missing
       blood pressure covariates in survival analysis. Statistics in Medicine 18.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE, sensitivity_sweep
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> def mean(table):
    ...     return table["x"].mean(), table["x"].sem() ** 2
    >>> imputer = MICE(n_imputations=5, n_sweeps=2, random_state=0)
    >>> sweep = sensitivity_sweep(X, mean, "x", delta=[-5, 5], imputer=imputer)
    >>> sweep["value"].tolist(), sweep["estimate"].is_monotonic_increasing
    ([-5.0, 0.0, 5.0], True)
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
    """Find the nearest departures, on each side, that change a conclusion.

    The conclusion is whether the interval lies above `null`, below it or across it.

    Parameters
    ----------
    sweep : DataFrame
        From `sensitivity_sweep`.
    null : float, default=0.0
        The value that an interval includes or excludes.

    Returns
    -------
    DataFrame
        For each `setting` and `term`: the ordinary `conclusion`, `tips_below` and `tips_above`.
        These are interpolated between the values swept, and NaN if none changes it.

    References
    ----------
    .. [1] Yan, X., Lee, S. and Li, N. (2009). Missing data handling methods in medical device
       clinical trials. Journal of Biopharmaceutical Statistics 19.

    Examples
    --------
    >>> import pandas as pd
    >>> from gapwood import tipping_points
    >>> sweep = pd.DataFrame({"setting": "delta", "term": "x", "value": [-2.0, 0.0]})
    >>> tipping_points(sweep.assign(lower=[-1, 1], upper=[1, 3]))
      setting term conclusion  tips_below  tips_above
    0   delta    x      above        -1.0         NaN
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
