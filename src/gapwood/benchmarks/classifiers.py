"""Time, memory and log loss of the default classifiers as the rows grow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from gapwood.bart.estimators import BARTClassifier
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.datasets.liquidity import liquidity
from gapwood.forest.estimators import BayesianForestClassifier
from gapwood.pipeline.clock import peak_megabytes, wall_seconds
from gapwood.stats.scores import row_scores

OURS: dict[str, Callable[..., Any]] = {
    "gapwood Bayesian tree": BayesianTreeClassifier,
    "gapwood BART": BARTClassifier,
    "gapwood forest": BayesianForestClassifier,
}
_TEST_ROWS = 100_000
_LONG_COLUMNS = 25


def as_rows_grow(n_rows: int, seed: int) -> pd.DataFrame:
    """Each default model on all cores, from a tenth of `n_rows` and from all of them."""
    X, y = liquidity(n_rows + min(n_rows, _TEST_ROWS), random_state=seed)
    X, rows = X.iloc[:, :_LONG_COLUMNS], []
    for name, make in OURS.items():
        make().fit(X[:500], y[:500])
        for size in (n_rows // 10, n_rows):
            model = make(random_state=seed)
            fit = partial(wall_seconds, partial(model.fit, X[:size], y[:size]))
            megabytes, seconds = peak_megabytes(fit)
            loss = row_scores(y[n_rows:], model.predict_proba(X[n_rows:])).mean()
            rows.append((name, size, seconds, megabytes, loss))
    table = pd.DataFrame(rows, columns=["model", "rows", "seconds", "added_MB", "log_loss"])
    return table.assign(data=f"liquidity-shaped, {_LONG_COLUMNS} columns (generated)")
