"""Each way of handling gaps on each replication, and the bias, width and coverage that result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gapwood.benchmarks.imputation import iterative_imputer
from gapwood.missing.mice import MICE
from gapwood.missing.pooling import pool
from gapwood.parallel import one_blas_thread
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.counts import share
from gapwood.stats.means import mean_interval
from gapwood.studies.imputation.scenarios import SCENARIOS, TERMS, Model, Scenario
from gapwood.studies.imputation.settings import ImputationSettings

WHOLE, CASES, MEANS, PEER = "no gaps", "complete cases", "mean filling", "IterativeImputer"
PMM, NORM, DEFAULT, INFORMED = "MICE pmm", "MICE norm", "MICE default", "MICE default, true MNAR"

_LEAST_PMM = 100  # pmm is only a foil: it gets a quarter of the replications, or this many

Completion = Callable[[np.ndarray, int], list[np.ndarray]]


def simulate(family: str, settings: ImputationSettings, seed: int) -> pd.DataFrame:
    """A row for each scenario of `family`, replication, method and term. Methods share tables."""
    count = settings.wide_replications if family == "wide" else settings.replications
    fewer = {PEER: settings.peer_replications, PMM: max(count // 4, _LEAST_PMM)}
    rows: list[tuple] = []
    with one_blas_thread():
        for scenario in (s for s in SCENARIOS if s.family == family):
            methods, truth = _methods(scenario, settings), scenario.truth(settings.rate)
            for replication in range(count):
                rng = np.random.default_rng(derive_seed(seed, scenario.name, replication))
                whole, gappy = scenario.draw(settings, rng)
                draws = int(rng.integers(2**31))
                for method, complete in methods.items():
                    if replication >= fewer.get(method, count):
                        continue
                    tables = complete(whole if method == WHOLE else gappy, draws)
                    figures = zip(TERMS, truth, *analyse(tables, scenario.model), strict=True)
                    rows.extend((scenario.name, method, replication, *row) for row in figures)
    names = ["data", "method", "replication", "term", "truth", "estimate", "lower", "upper"]
    return pd.DataFrame(rows, columns=names)


def summarise(replications: pd.DataFrame) -> pd.DataFrame:
    """Bias, width and coverage, with 95% intervals for the simulation's own error.

    The width is the median, because one separated logistic fit would swamp the mean.
    """
    rows = []
    for keys, part in grouped(replications, "data", "method", "term"):
        truth = part["truth"].iloc[0]
        row = keys | {"replications": len(part), "truth": truth, "mean": part["estimate"].mean()}
        if truth:
            row |= bounded("bias_percent", mean_interval(100 * (part["estimate"] / truth - 1)))
        if part["lower"].notna().any():
            covered = part["truth"].between(part["lower"], part["upper"])
            row["width"] = (part["upper"] - part["lower"]).median()
            row |= bounded("coverage_percent", 100 * np.array(share(covered)))
        rows.append(row)
    return pd.DataFrame(rows)


def analyse(tables: list[np.ndarray], model: Model) -> np.ndarray:
    """Estimates, lower and upper bounds of the regression of y on x1 to x3, pooled if several."""
    estimates, variances = regress(np.array([table[:, :4] for table in tables]), model)
    df = len(tables[0]) - len(TERMS)
    if len(tables) > 1:
        pooled = pool(estimates, variances, df)
        return pooled.to_numpy().T[pooled.columns.get_indexer(["estimate", "lower", "upper"])]
    return estimates + np.outer([0, -1, 1], stdtrit(df, 0.975) * np.sqrt(variances[0]))


def regress(tables: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their variances for a stack of tables whose first column is the outcome.

    statsmodels gives the same, but would take most of the simulation's time.
    """
    y, X = tables[:, :, :1], tables.copy()
    X[:, :, 0] = 1.0
    coefficients = np.zeros((len(X), X.shape[2], 1))
    for _ in range(model.newton_steps):
        mean = model.mean(X @ coefficients)
        inverse = np.linalg.inv(X.mT @ (X * model.variance(mean)))
        step = inverse @ (X.mT @ (y - mean))
        coefficients += step
        if np.abs(step).max() < 1e-6:
            break
    squares = ((y - X @ coefficients) ** 2).sum(axis=1) / (X.shape[1] - X.shape[2])
    return coefficients[:, :, 0], inverse.diagonal(axis1=1, axis2=2) * (model.dispersion or squares)


def _methods(scenario: Scenario, settings: ImputationSettings) -> dict[str, Completion]:
    sizes: dict[str, Any] = {"n_imputations": settings.n_imputations, "n_sweeps": settings.n_sweeps}

    def mice(**changes: Any) -> Completion:
        make = partial(MICE, **sizes, for_new_rows=False, n_jobs=1, progress=False, **changes)
        return lambda table, seed: make(random_state=seed).fit_draw(table)

    methods: dict[str, Completion] = {
        WHOLE: lambda table, _: [table],
        CASES: lambda table, _: [table[~np.isnan(table).any(axis=1)]],
        MEANS: lambda table, _: [np.where(np.isnan(table), np.nanmean(table, axis=0), table)],
    }
    if scenario.family != "wide":
        methods |= {PEER: partial(iterative_imputer, **sizes)}
    if scenario.family in ("linear", "logistic"):
        methods |= {PMM: mice(method="pmm"), NORM: mice(method="norm")}
    methods[DEFAULT] = mice()
    if scenario.known:
        methods[INFORMED] = mice(**scenario.known)
    return methods
