"""The Bayesian tree in the paper's variant and at our defaults, and what is kept from a fit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.bdt.planning import PAPER_MOVES
from gapwood.pipeline.crossfit import Fit, Maker

MOVE_NAMES = tuple(PAPER_MOVES)

_TRACED_CHAINS = 4
_ROWS_WITH_DRAWS = 500
_DRAWS = 1000


def paper_tree(n_jobs: int = 1, **settings: Any) -> Maker:
    return partial(BayesianTreeClassifier.as_published, n_jobs=n_jobs, **settings)


def default_tree(n_jobs: int = 1, **settings: Any) -> Maker:
    return partial(BayesianTreeClassifier, n_jobs=n_jobs, **settings)


def moves(probabilities: Any) -> Mapping[str, float]:
    return dict(zip(MOVE_NAMES, probabilities, strict=True))


def uncertain_predictions(fit: Fit) -> pd.DataFrame:
    """Predictions with their 90% credible interval and the parts of their entropy."""
    lower, upper = fit.model.predict_interval(fit.X, 0.9)
    entropy = fit.model.predict_uncertainty(fit.X).reset_index(drop=True)
    bounded = fit.predictions().assign(p_lower=lower[:, 1], p_upper=upper[:, 1])
    return bounded.assign(gaps=fit.X.isna().sum(axis=1).to_numpy()).join(entropy)


def summary(fit: Fit) -> pd.DataFrame:
    model = fit.model
    first = model.traces_[model.traces_["chain"] == 0]
    kept = model.traces_[model.traces_["phase"] == "sampling"]
    # Settled: the first chain has reached the level that it holds for 95% of its kept draws.
    level = first.loc[first["phase"] == "sampling", "log_likelihood"].quantile(0.05)
    row = {
        "fold": fit.fold,
        "chains": model.traces_["chain"].nunique(),
        "gamma": model.gamma_,
        "splits": kept["n_splits"].mean(),
        "acceptance": model.acceptance_["accepted"].sum() / model.acceptance_["proposed"].sum(),
        "first_log_likelihood": first["log_likelihood"].iloc[0],
        "settled_after": first.loc[first["log_likelihood"] >= level, "proposal"].iloc[0],
    }
    return pd.DataFrame([row])


def importance(fit: Fit) -> pd.DataFrame:
    return fit.model.importance_.rename_axis("column").reset_index().assign(fold=fit.fold)


def sizes(fit: Fit) -> pd.DataFrame:
    """How many recorded trees had each number of splits, in each phase."""
    traces = fit.model.traces_.astype({"phase": str})
    return traces.groupby(["phase", "n_splits"]).size().rename("trees").reset_index()


def traces(fit: Fit) -> pd.DataFrame:
    return fit.model.traces_[fit.model.traces_["chain"] < _TRACED_CHAINS].astype({"phase": str})


def convergence(fit: Fit) -> pd.DataFrame:
    return fit.model.convergence(fit.X).reset_index()


def draws(fit: Fit) -> pd.DataFrame:
    """Posterior draws of the event's probability, for evenly spaced held-out rows."""
    rows = _spaced(len(fit.rows), _ROWS_WITH_DRAWS)
    drawn = fit.model.predict_draws(fit.X.iloc[rows])[:, :, 1]
    drawn = drawn[_spaced(len(drawn), _DRAWS)].astype(np.float32)
    return pd.DataFrame({"row": fit.rows[rows], "y": fit.y[rows], "draws": list(drawn.T)})


def _spaced(total: int, most: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, most)).astype(int)
