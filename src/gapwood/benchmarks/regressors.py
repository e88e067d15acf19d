"""Error, CPU time and interval coverage of default regressors, beside their peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from gapwood.bart.estimators import BARTRegressor
from gapwood.benchmarks.r_peers import Command, run_r
from gapwood.datasets.loaders import bundled_table
from gapwood.datasets.sparse import sparse_regression
from gapwood.forest.estimators import BayesianForestRegressor
from gapwood.missing.ampute import ampute
from gapwood.pipeline.clock import cpu_seconds
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.counts import share
from gapwood.stats.means import mean_interval

OURS: dict[str, Callable[..., Any]] = {
    "gapwood BART": BARTRegressor,
    "gapwood forest": BayesianForestRegressor,
}
REAL = (
    ("modeldata", "concrete", "compressive_strength"),
    ("modeldata", "Sacramento", "price"),
    ("ISLR", "College", "Grad.Rate"),
    ("ISLR", "Auto", "mpg"),
    ("AER", "CPS1985", "wage"),
)
_TRAINING_ROWS, _NEW_ROWS = 200, 1000
_PEER_TREES, _PEER_ITERATIONS = 50, (10_000, 30_000)
_FOLDS = 5

Split = tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]


def wide_regression(n_seeds: int, r: Command, seed: int) -> pd.DataFrame:
    """Paper 2's regression on the unit scale, on one thread. Time is the fit alone, but for R."""
    makers = {name: partial(make, n_jobs=1) for name, make in OURS.items()}
    makers["gapwood forest, 1,000 trees"] = partial(makers["gapwood forest"], n_trees=1000)
    for make in makers.values():
        make().fit(*sparse_regression(30, 10, random_state=0))  # loads the kernels
    peer = "scikit-learn forest, 1,000 trees, a third of the columns"
    makers[peer] = partial(RandomForestRegressor, 1000, max_features=1 / 3)
    runs = []
    for run in range(n_seeds):
        state = derive_seed(seed, run) >> 1  # R's seeds are signed
        X, y, new, truth = _simulated(1000, 0, state)
        for name, make in makers.items():
            seconds, model = cpu_seconds(partial(make(random_state=state).fit, X, y))
            runs.append((name, _rmse(model.predict(new), truth), seconds))
        for iterations in _PEER_ITERATIONS:
            seconds, found = run_r(r, "sparse_bart", X, y, new, state, _PEER_TREES, iterations)
            name = f"R sparse BART, {_PEER_TREES} trees, {iterations:,} iterations"
            runs.append((name, _rmse(found, truth), seconds))
    rows = []
    for row, own in grouped(pd.DataFrame(runs, columns=["model", "rmse", "seconds"]), "model"):
        rmse = (np.nan,) * 3 if own["rmse"].hasnans else mean_interval(own["rmse"])
        rows.append(row | bounded("rmse", rmse) | {"cpu_seconds": own["seconds"].mean()})
    label = "paper 2's regression, 200 x 1,000, unit scale (generated)"
    return pd.DataFrame(rows).assign(data=label)


def interval_coverage(n_seeds: int, seed: int) -> pd.DataFrame:
    """The share of held-out rows inside 90% prediction intervals, without gaps and with 25%."""
    rows = []
    for rate in (0, 0.25):
        for label, splits in _coverage_cases(rate, n_seeds, seed):
            for name, make in OURS.items():
                inside = []
                for k, (X, y, new, truth) in enumerate(splits):
                    model = make(random_state=derive_seed(seed, label, k)).fit(X, y)
                    lower, upper = model.predict_interval(new, 0.9)
                    inside.extend((lower <= truth) & (truth <= upper))
                covered = bounded("coverage", share(inside))
                rows.append({"data": label, "model": name, "hidden": rate, **covered})
    return pd.DataFrame(rows).sort_values("data", kind="stable")


def _coverage_cases(rate: float, n_seeds: int, seed: int) -> Iterator[tuple[str, list[Split]]]:
    for n_columns in (10, 1000):
        splits = [_simulated(n_columns, rate, derive_seed(seed, run)) for run in range(n_seeds)]
        yield f"paper 2's regression, 200 x {n_columns:,} (generated)", splits
    for package, item, target in REAL:
        table = bundled_table(package, item)
        y, state = table.pop(target).to_numpy(float), derive_seed(seed, item)
        X = ampute(table, rate=rate, random_state=state) if rate else table
        folds = np.random.default_rng(state).permutation(len(y)) % _FOLDS
        tests = [folds == fold for fold in range(_FOLDS)]
        yield f"{package}::{item}", [(X[~test], y[~test], X[test], y[test]) for test in tests]


def _simulated(n_columns: int, rate: float, seed: int) -> Split:
    X, y = sparse_regression(_TRAINING_ROWS + _NEW_ROWS, n_columns, random_state=seed)
    X = ampute(X, rate=rate, random_state=seed + 1) if rate else X
    return X[:_TRAINING_ROWS], y[:_TRAINING_ROWS], X[_TRAINING_ROWS:], y[_TRAINING_ROWS:]


def _rmse(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))
