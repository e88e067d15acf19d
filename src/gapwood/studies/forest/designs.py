"""Section 6's simulated tables, and the gaps that it makes in them."""

from functools import partial
from typing import Any

import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.sparse import sparse_binary, sparse_multiclass, sparse_regression
from gapwood.studies.forest.names import BINARY, MULTICLASS, STANDARDISED, TRUE_COLUMNS, UNIT
from gapwood.studies.masks import draw_masks

_DESIGNS: dict[str, tuple[Any, str]] = {
    STANDARDISED: (partial(sparse_regression, standardised=True), "Gaussian, standardised columns"),
    UNIT: (sparse_regression, "Gaussian, columns on (0, 1)"),
    BINARY: (sparse_binary, "Binary, our design"),
    MULTICLASS: (sparse_multiclass, "Multiclass, our design"),
}
_AMPUTED: dict[str, dict[str, Any]] = {
    "mcar": {"columns": TRUE_COLUMNS},
    "mar": {"columns": TRUE_COLUMNS[:2], "drivers": TRUE_COLUMNS[2:]},
    "mnar": {"columns": TRUE_COLUMNS},
}


def simulate(design: str, n_rows: int, n_columns: int, seed: int) -> Dataset:
    generate, title = _DESIGNS[design]
    X, y = generate(n_rows, n_columns, random_state=seed)
    label = f"{title} (generated, {n_rows:,} rows, {n_columns:,} columns)"
    return Dataset.of(X, y, label, continuous=design in (STANDARDISED, UNIT))


def paper_masks(X: pd.DataFrame, *, seed: int, **gaps: Any) -> pd.DataFrame:
    """Probit gaps in the true columns. Under MAR, x3 to x5 stay whole and drive the other two's."""
    return pd.concat(
        draw_masks(X, mechanisms=[name], link="probit", seed=seed, **amputed, **gaps)
        for name, amputed in _AMPUTED.items()
    )
