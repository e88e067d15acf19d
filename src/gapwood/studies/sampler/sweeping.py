"""What sweeping and the proposals of equation 13 do to the posterior that is drawn."""

import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.sampler.enumeration import (
    drawn_frequencies,
    exact_posterior,
    mean_splits,
    tiny_tables,
    total_variation,
)
from gapwood.studies.trees.names import SWEEPS


def sweeping_bias(n_draws: int, seed: int) -> pd.DataFrame:
    """The paper's sampler under each strategy, against every tree of each tiny table."""
    rows = []
    for name, (X, y, min_leaf) in tiny_tables().items():
        exact = exact_posterior(
            X, y, min_leaf=min_leaf, gamma=0, missing="ext", threshold_prior="range"
        )
        for strategy, sweep in SWEEPS.items():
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
