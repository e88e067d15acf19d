"""Each benchmark table by its name."""

from collections.abc import Callable, Sequence

import pandas as pd

from gapwood.benchmarks import collecting, explaining, imputation, monotone, regressors, speed
from gapwood.benchmarks.r_peers import Command
from gapwood.datasets.dataset import Dataset


def measure(
    table: str,
    data: Sequence[Dataset],
    *,
    r_peers: Command,
    r_mice: Command,
    folds: int,
    seeds: int,
    long_rows: int,
    seed: int,
) -> pd.DataFrame:
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "proposals": lambda: speed.proposal_rates(data[0], r_peers, seed >> 1),
        "cores": lambda: speed.core_scaling(data[0], seed),
        "collecting": lambda: collecting.collecting(collecting.complete_tables(), folds, seed),
        "explaining": lambda: explaining.beside_shap(data, seed),
        "explaining_columns": lambda: explaining.as_columns_grow(seed),
        "monotone": lambda: monotone.cost_of_constraints(data, folds, seed),
        "long_tables": lambda: speed.as_rows_grow(long_rows, seed),
        "wide_regression": lambda: regressors.wide_regression(seeds, r_peers, seed),
        "coverage": lambda: regressors.interval_coverage(seeds, seed),
        "imputation": lambda: imputation.benchmark_imputation(
            data[0].X, data[0].label, r_mice, seed=seed >> 1
        ),
        "imputation_cox": lambda: imputation.benchmark_cox(r_mice, seed=seed >> 1),
        "imputation_clusters": lambda: imputation.benchmark_clusters(r_mice, seed=seed >> 1),
        "imputation_rows": lambda: imputation.benchmark_scaling(
            (long_rows // 100, long_rows // 10, long_rows), seed=seed
        ),
    }
    return tables[table]()
