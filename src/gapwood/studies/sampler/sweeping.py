"""The sweeping strategy: as printed, never, and during burn-in only."""

import numpy as np
import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.crossfit import assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval
from gapwood.stats.scores import row_scores
from gapwood.studies.sampler.enumeration import (
    drawn_frequencies,
    exact_posterior,
    mean_splits,
    tiny_tables,
    total_variation,
)
from gapwood.studies.trees.sampling import paper_tree, summary

STRATEGIES = {"as printed": "always", "reject only": "never", "default": "burn_in"}
_CHAINS = 4
_FOLDS = 3


def sweeping_bias(n_draws: int, seed: int) -> pd.DataFrame:
    """The paper's sampler under each strategy, against every tree of each tiny table."""
    rows = []
    for name, (X, y, min_leaf) in tiny_tables().items():
        exact = exact_posterior(
            X, y, min_leaf=min_leaf, gamma=0, missing="ext", threshold_prior="range"
        )
        for strategy, sweep in STRATEGIES.items():
            model = BayesianTreeClassifier.as_published(
                min_leaf=min_leaf,
                n_burn=1000,
                n_draws=n_draws,
                thin=40,
                sweep=sweep,
                random_state=derive_seed(seed, name, strategy),
            )
            drawn = drawn_frequencies(model.fit(X, y), X)
            rows.append(
                {
                    "data": f"tiny table '{name}': {len(X)} rows, {len(exact):,} trees",
                    "sweeping": strategy,
                    "total_variation": total_variation(drawn, exact),
                    "splits": mean_splits(drawn),
                    "exact_splits": mean_splits(exact),
                }
            )
    return pd.DataFrame(rows)


def sweeping_on_data(data: Dataset, seed: int) -> pd.DataFrame:
    """Tree size, mixing and held-out loss of the paper's sampler under each strategy."""
    folds, rows = assign_folds(data, _FOLDS, seed), []
    for strategy, sweep in STRATEGIES.items():
        losses, each = [], []
        for fit in fits(data, folds, paper_tree(n_chains=_CHAINS, n_draws=2000, sweep=sweep), seed):
            losses.append(row_scores(fit.y, fit.predictions()["p"].to_numpy()))
            own, mixing = summary(fit).iloc[0], fit.model.convergence(fit.X)
            each.append(
                {
                    "splits": own["splits"],
                    "acceptance": own["acceptance"],
                    "size_ess": mixing.loc["n_splits", "ess"],
                    "prediction_rhat": mixing.loc["prediction_median", "rhat"],
                }
            )
        loss = bounded("log_loss", mean_interval(np.concatenate(losses)))
        rows.append({"data": data.label, "sweeping": strategy, **pd.DataFrame(each).mean(), **loss})
    return pd.DataFrame(rows)
