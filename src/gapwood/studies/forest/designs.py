"""Section 6's simulated tables, the gaps made in them and in real ones, and the rows held out."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif, f_regression

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.sparse import sparse_binary, sparse_multiclass, sparse_regression
from gapwood.missing.ampute import ampute
from gapwood.pipeline.crossfit import assign_folds, by_family
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.names import (
    BINARY,
    MULTICLASS,
    NO_GAPS,
    STANDARDISED,
    TRUE_COLUMNS,
    UNIT,
    condition_name,
)

Condition = tuple[str, float]
"""A mechanism and a rate."""

_DESIGNS: dict[str, tuple[Any, str]] = {
    STANDARDISED: (
        partial(sparse_regression, standardised=True),
        "Gaussian on standardised columns",
    ),
    UNIT: (sparse_regression, "Gaussian on unit columns"),
    BINARY: (sparse_binary, "Two classes, our design"),
    MULTICLASS: (sparse_multiclass, "Three classes, our design"),
}
_AMPUTED: dict[str, dict[str, Any]] = {
    "mar": {"columns": TRUE_COLUMNS[:2], "drivers": TRUE_COLUMNS[2:]}
}


class Split(NamedTuple):
    """A whole table, its columns with their gaps, and which rows are kept from training."""

    stratum: str
    """Splits of different strata share no table, so their scores are independent."""
    fold: int
    data: Dataset
    masked: pd.DataFrame
    held_out: np.ndarray


def simulate(design: str, n_rows: int, n_columns: int, seed: int, more_rows: int = 0) -> Dataset:
    generate, title = _DESIGNS[design]
    X, y = generate(n_rows + more_rows, n_columns, random_state=seed)
    label = f"{title} (generated, {n_rows:,} rows, {n_columns:,} columns)"
    return Dataset(X, y, np.arange(len(y)), label)


def paper_gaps(X: pd.DataFrame, condition: Condition, seed: int, **gaps: Any) -> pd.DataFrame:
    """Probit gaps in the true columns. Under MAR, x3 to x5 stay whole and drive the other two's."""
    if condition == NO_GAPS:
        return X
    options = gaps | _AMPUTED.get(condition[0], {})
    seed = derive_seed(seed, *condition)
    return X.assign(
        **ampute(X[TRUE_COLUMNS], *condition, link="probit", random_state=seed, **options)
    )


def simulated_splits(
    design: str,
    condition: Condition,
    *,
    n_rows: int,
    n_columns: int,
    folds: int,
    fresh: Mapping[str, int] | None,
    gaps: Mapping[str, Any],
    seed: int,
) -> Iterator[Split]:
    """The paper's folds of one table or, with `fresh`, one fold's fit on each of several tables."""
    seed = derive_seed(seed, design)
    if fresh is None:
        data = simulate(design, n_rows, n_columns, seed)
        masked, fold_of_row = (
            paper_gaps(data.X, condition, seed, **gaps),
            assign_folds(data, folds, seed),
        )
        yield from (Split(design, k, data, masked, fold_of_row == k) for k in range(folds))
        return
    n_training = n_rows - n_rows // folds
    held_out = np.arange(n_training + fresh["test_rows"]) >= n_training
    for k in range(fresh["complete_tables" if condition == NO_GAPS else "tables"]):
        own = derive_seed(seed, *condition, k)
        data = simulate(design, n_rows, n_columns, own, len(held_out) - n_rows)
        masked = paper_gaps(data.X, condition, own, **gaps)
        yield Split(condition_name(*condition), k, data, masked, held_out)


def real_splits(
    data: Dataset, fold_of_row: np.ndarray, rate: float, n_columns: int | None, seed: int
) -> Iterator[Split]:
    """MCAR gaps in a share of all cells or, as in the paper, in a share of the rows.

    Such a row loses the `n_columns` that matter most, by their F statistics in the training rows.
    """
    statistic = by_family(classes=f_classif, continuous=f_regression)[data.family]
    for fold in range(fold_of_row.max() + 1):
        held_out = fold_of_row == fold
        options: dict[str, Any] = {}
        if rate and n_columns:
            X = data.X[~held_out]
            X = X.loc[:, X.nunique() > 1]
            strongest = pd.Series(statistic(X, data.y[~held_out])[0], X.columns).nlargest(n_columns)
            options = {"columns": list(strongest.index), "per": "row", "within_row": 1}
        masked = ampute(data.X, "mcar", rate, random_state=seed, **options) if rate else data.X
        yield Split(data.label, fold, data, masked, held_out)
