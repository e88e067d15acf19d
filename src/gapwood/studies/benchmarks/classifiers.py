"""Log loss and CPU time of default classifiers: beside their peers, and as the rows grow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bart.estimators import BARTClassifier
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.liquidity import liquidity
from gapwood.forest.estimators import BayesianForestClassifier
from gapwood.stats.means import mean_interval
from gapwood.stats.scores import row_scores
from gapwood.studies.benchmarks.r_peers import Command, run_r
from gapwood.studies.clock import cpu_seconds, peak_megabytes, wall_seconds
from gapwood.studies.crossfit import assign_folds
from gapwood.studies.seeds import derive_seed
from gapwood.studies.tables import bounded
from gapwood.studies.trees.peers import boosting, forest

OURS: dict[str, Callable[..., Any]] = {
    "gapwood Bayesian tree": BayesianTreeClassifier,
    "gapwood BART": BARTClassifier,
    "gapwood forest": BayesianForestClassifier,
}
FOREST, DBARTS = "scikit-learn forest, 500 trees", "dbarts"
_TEST_ROWS = 100_000
_LONG_COLUMNS = 25


def against_peers(data: Dataset, n_folds: int, r: Command, seed: int) -> pd.DataFrame:
    """Cross-validated on one thread, with a new seed in each fold. Time is fit plus predict."""
    makers = {name: partial(make, n_jobs=1) for name, make in OURS.items()}
    for make in makers.values():
        make().fit(data.X[::20], data.y[::20]).predict(data.X[:1])  # loads the kernels
    makers |= {FOREST: partial(forest, n_estimators=500), "histogram boosting": partial(boosting)}
    folds = assign_folds(data, n_folds, seed)
    risks = {name: np.empty(len(folds)) for name in (*makers, DBARTS)}
    seconds = dict.fromkeys(risks, 0.0)
    for fold in range(n_folds):
        test, state = folds == fold, derive_seed(seed, fold) >> 1  # R's seeds are signed
        split = (data.X[~test], data.y[~test], data.X[test])
        for name in risks:
            if name == DBARTS:
                taken, risks[name][test] = run_r(r, "dbarts", *split, state)
            else:
                work = partial(_fit_and_predict, makers[name](random_state=state), *split)
                taken, risks[name][test] = cpu_seconds(work)
            seconds[name] += taken / n_folds
    rows = []
    for name, risk in risks.items():
        loss = (np.nan,) * 3 if np.isnan(risk).any() else mean_interval(row_scores(data.y, risk))
        rows.append({"model": name, **bounded("log_loss", loss), "cpu_seconds": seconds[name]})
    table = pd.DataFrame(rows).set_index("model")
    for label, peer in (("forest", FOREST), ("dbarts", DBARTS)):
        table[f"loss_over_{label}"] = table["log_loss"] / table.loc[peer, "log_loss"]
        table[f"times_faster_than_{label}"] = seconds[peer] / table["cpu_seconds"]
    return table.reset_index().assign(data=data.label)


def as_rows_grow(n_rows: int, seed: int) -> pd.DataFrame:
    """The default tree on all cores, from a tenth of `n_rows` and from all of them."""
    X, y = liquidity(n_rows + min(n_rows, _TEST_ROWS), random_state=seed)
    X, rows = X.iloc[:, :_LONG_COLUMNS], []
    BayesianTreeClassifier().fit(X[:500], y[:500])
    for size in (n_rows // 10, n_rows):
        model = BayesianTreeClassifier(random_state=seed)
        fit = partial(wall_seconds, partial(model.fit, X[:size], y[:size]))
        megabytes, seconds = peak_megabytes(fit)
        loss = row_scores(y[n_rows:], model.predict_proba(X[n_rows:])).mean()
        rows.append((size, seconds, megabytes, loss))
    table = pd.DataFrame(rows, columns=["rows", "seconds", "added_megabytes", "log_loss"])
    return table.assign(data=f"liquidity-shaped, {_LONG_COLUMNS} columns (generated)")


def _fit_and_predict(model: Any, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return model.fit(X, y).predict_proba(new)[:, 1]
