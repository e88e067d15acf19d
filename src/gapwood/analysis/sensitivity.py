"""What would follow if the missing values were unlike those of similar rows (MNAR).

The data cannot tell, so each assumption is tried: on the predictions for the rows with the gap,
and on the direction of the column's link with the target.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.collecting import imputable
from gapwood.analysis.fitting import Fitted
from gapwood.analysis.preparation import Prepared, some_of
from gapwood.core.outcomes import Family
from gapwood.missing.mice import MICE
from gapwood.missing.sensitivity import sensitivity_sweep, tipping_points
from gapwood.table.wording import quoted, value_text

SHIFTS = (-2, -1, 0, 1, 2)
_COLUMNS, _LEVELS, _ROWS, _LEAST_ROWS = 3, 5, 300, 5
_LINK_ROWS, _LINK_COLUMNS, _LEAST_LINK_ROWS = 3000, 6, 50


def sensitivity(
    data: Prepared, fit: Fitted, ranked: list[int], family: Family, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """For the most important columns that have gaps. `ranked` holds positions of predictors."""
    names = [data.design.predictors[j] for j in ranked]
    known = data.finite[names].iloc[data.labelled]
    n_gaps = known.isna().sum()
    gappy = [
        name
        for name in names
        if min(n_gaps[name], len(known) - n_gaps[name]) >= _LEAST_ROWS
        and known[name].dtype.kind != "M"
        and known[name].nunique() > 1
        and name in imputable(fit.imputer)
    ]
    found = []
    for name in gappy[:_COLUMNS]:
        rows = some_of(data.labelled[known[name].isna()], _ROWS, rng)
        X, is_number = data.finite.iloc[rows], known[name].dtype.kind == "f"
        step = _spread(known[name].dropna()) if is_number else None
        assumed = _assumed_values(X, fit, known[name], step)
        changed = pd.concat([X] * (len(assumed) + 1), ignore_index=True)
        changed[name] = pd.concat([X[name], *assumed.values()], ignore_index=True)
        predicted = fit.predict(changed).reshape(len(assumed) + 1, len(X), -1)
        likeliest = predicted.argmax(axis=2)
        found.append(
            {
                "column": name,
                "gaps": int(n_gaps[name]),
                "assumptions": ["left missing", *assumed],
                "means": predicted.mean(axis=1).tolist(),
                "changed": (likeliest != likeliest[0]).mean(axis=1).tolist(),
                "link": step and _link(data, name, names, step, family, rng),
            }
        )
    return found


def _spread(values: pd.Series) -> float:
    """The standard deviation that the middle half implies, to two digits: outliers do not count."""
    lower, upper = values.quantile([0.25, 0.75])
    spread = float(f"{(upper - lower) / 1.349 or (values - values.median()).abs().mean():.2g}")
    return float(np.ceil(spread)) if (values % 1 == 0).all() else spread


def _assumed_values(
    X: pd.DataFrame, fit: Fitted, cells: pd.Series, step: float | None
) -> dict[str, pd.Series]:
    if step is None:
        levels = cells.value_counts(sort=False).nlargest(_LEVELS)
        return {
            f"all {quoted(value_text(level))}": X[cells.name].fillna(level)
            for level in levels.index[levels > 0]
        }
    draws = np.array([table[cells.name] for table in fit.imputer.draw(X)])
    drawn = pd.Series(draws[np.arange(len(X)) % len(draws), np.arange(len(X))])
    return {
        f"{value_text(abs(shift) * step)} {'higher' if shift > 0 else 'lower'}"
        if shift
        else "as in similar rows": (drawn + shift * step).clip(cells.min(), cells.max())
        for shift in SHIFTS
    }


def _link(
    data: Prepared,
    name: str,
    ranked: list[str],
    step: float,
    family: Family,
    rng: np.random.Generator,
) -> dict[str, Any] | None:
    """The tipping points of the target's slope on a column, given the other leading numbers."""
    if len(family.watched) > 1:  # no one direction
        return None
    known = data.sample(some_of(data.one_of_each_unit(data.labelled), _LINK_ROWS, rng), True)
    numbers = [other for other in ranked if data.X[other].dtype.kind in "iuf" and other != name]
    table = data.finite.iloc[known.rows][[name, *numbers[: _LINK_COLUMNS - 1]]].astype(float)
    # A few extreme values would otherwise decide the slope.
    table = table.clip(table.quantile(0.01), table.quantile(0.99), axis=1)
    table = table.loc[:, (table.nunique() > 1) & (table.count() >= _LEAST_LINK_ROWS)]
    if name not in table or not table[name].isna().any():
        return None
    table = table.set_axis(range(table.shape[1]), axis=1)
    table[table.shape[1]] = family.observed(known.y, family.watched[0]) * 1.0
    sweep = sensitivity_sweep(
        table,
        partial(_slope, weights=known.weights),
        0,
        delta=np.multiply(SHIFTS, step),
        imputer=MICE(n_imputations=10, n_sweeps=3, discover=False, n_jobs=1, progress=False),
        df_complete=len(table) - table.shape[1],
        random_state=rng,
    )
    tips = tipping_points(sweep).iloc[0]
    return {
        "direction": {"above": 1, "below": -1, "across": 0}[tips["conclusion"]],
        "tips_at": [float(f"{tip:.2g}") for tip in tips[["tips_below", "tips_above"]].dropna()],
    }


def _slope(table: pd.DataFrame, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last column's least-squares slope on the first, with a variance for unequal noise."""
    cells, roots = table.to_numpy(), np.sqrt(weights / weights.mean())
    scales = cells[:, :-1].std(axis=0)
    centred = cells[:, :-1] - cells[:, :-1].mean(axis=0)
    terms = np.column_stack([centred / scales, np.ones(len(cells))]) * roots[:, None]
    y = cells[:, -1] * roots
    solver = np.linalg.pinv(terms)
    residuals = y - terms @ (solver @ y)
    influence, freedom = solver[:1] / scales[0], 1 - terms.shape[1] / len(terms)
    return influence @ y, influence**2 @ residuals**2 / freedom
