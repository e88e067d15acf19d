"""What monotone constraints cost on credit tables, beside the free stack and LightGBM."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.pipeline.crossfit import assign_folds
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered

FREE, MONOTONE, LIGHTGBM = "free stack", "monotone stack", "monotone LightGBM"
# Of HMEQ, credit_data and UCI's credit cards in turn: what a lender would expect of the risk.
_INCREASING = [
    *("DEBTINC", "DELINQ", "DEROG", "NINQ"),
    *("Debt", "Amount", "Expenses"),
    *(f"PAY_{month}" for month in (0, 2, 3, 4, 5, 6)),
]
_DECREASING = [
    *("CLAGE", "YOJ"),
    *("Seniority", "Income", "Assets"),
    *("LIMIT_BAL", *(f"PAY_AMT{month}" for month in range(1, 7))),
]
_SIGNS = dict.fromkeys(_INCREASING, 1) | dict.fromkeys(_DECREASING, -1)
_MOST_ROWS, _GRID_ROWS, _GRID_POINTS, _ROUNDING = 6000, 10, 100, 1e-12

Risk = Callable[[pd.DataFrame], np.ndarray]


def cost_of_constraints(tables: Sequence[Dataset], n_folds: int, seed: int) -> pd.DataFrame:
    """Cross-validated log loss, and the steps of a grid that go the wrong way in the first fold."""
    return pd.DataFrame(row for data in tables for row in _compared(data, n_folds, seed))


def _compared(data: Dataset, n_folds: int, seed: int) -> Iterator[dict[str, Any]]:
    data = data.take(np.sort(np.random.default_rng(seed).permutation(len(data.y))[:_MOST_ROWS]))
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes(exclude="number"), "category"))
    signs, folds = [_SIGNS.get(name, 0) for name in X], assign_folds(data, n_folds, seed)
    losses = {name: np.empty(len(X)) for name in (FREE, MONOTONE, LIGHTGBM)}
    for name, fit in (FREE, _stack), (MONOTONE, _stack), (LIGHTGBM, _lightgbm):
        row: dict[str, Any] = {"data": data.label, "model": name}
        if name == LIGHTGBM and not find_spec("lightgbm"):
            yield row | {"model": f"{name} (not installed, so not measured)"}
            continue
        for fold in range(n_folds):
            test, state = folds == fold, derive_seed(seed, fold) >> 1
            risk = fit(X[~test], data.y[~test], None if name == FREE else signs, state)
            risks = risk(X[test])
            losses[name][test] = -np.log(np.where(data.y[test], risks, 1 - risks))
            if fold == 0:
                row["wrong_steps"] = wrong_steps(risk, X[test], signs)
        ratio = clustered.ratio(losses[name], losses[FREE], data.groups)
        yield row | {"log_loss": losses[name].mean(), **bounded("over_free_stack", ratio)}


def wrong_steps(risk: Risk, X: pd.DataFrame, signs: Sequence[int]) -> int:
    """Some rows each take a constrained column's quantiles, and values beyond its range."""
    count = 0
    for name, sign in ((name, sign) for name, sign in zip(X, signs, strict=True) if sign):
        grid = np.unique(np.nanquantile(X[name], np.linspace(0, 1, _GRID_POINTS)))
        grid = np.array([grid[0] - np.ptp(grid), *grid, grid[-1] + np.ptp(grid)])
        rows = X.iloc[np.arange(_GRID_ROWS).repeat(len(grid))]
        risks = risk(rows.assign(**{str(name): np.tile(grid, _GRID_ROWS)}))
        count += int((sign * np.diff(risks.reshape(_GRID_ROWS, -1)) < -_ROUNDING).sum())
    return count


def _stack(X: pd.DataFrame, y: np.ndarray, signs: list[int] | None, seed: int) -> Risk:
    model = StackedClassifier(monotonic_cst=signs, random_state=seed, n_jobs=1).fit(X, y)
    return lambda new: model.predict_proba(new)[:, 1]


def _lightgbm(X: pd.DataFrame, y: np.ndarray, signs: list[int] | None, seed: int) -> Risk:
    """A five-fold bag with early stopping, under the best of four settings on those folds."""
    import lightgbm

    shared = {"objective": "binary", "learning_rate": 0.05, "monotone_constraints": signs}
    shared |= {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8}
    shared |= {"seed": seed, "num_threads": 1, "verbose": -1}
    trials: list[Any] = [
        lightgbm.cv(
            shared | {"num_leaves": leaves, "monotone_constraints_method": method},
            lightgbm.Dataset(X, y),
            num_boost_round=3000,
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
            return_cvbooster=True,
        )
        for leaves, method in product((7, 31), ("basic", "advanced"))
    ]
    bag = min(trials, key=lambda trial: trial["valid binary_logloss-mean"][-1])["cvbooster"]
    return lambda new: np.mean(bag.predict(new, num_iteration=bag.best_iteration), axis=0)
