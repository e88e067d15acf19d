"""Whether the nets' epistemic uncertainty rises away from the data, and falls with more rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gapwood.neural.estimators import BNNClassifier, PBNClassifier
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.means import mean_interval
from gapwood.studies.bmic.names import NETS

DISTANCES = (0.5, 1, 2, 3, 4, 6, 8, 12)
_DIRECTIONS = 24
_DATA = "Three overlapping classes on two standard normal columns (generated)"


def simulate_uncertainty(
    rows: Sequence[int], repeats: int, nets: Mapping[str, Any], seed: int
) -> pd.DataFrame:
    """The mean epistemic entropy on circles around the data's centre, over repeated tables."""
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    circles = np.concatenate(
        [r * np.column_stack([np.cos(angles), np.sin(angles)]) for r in DISTANCES]
    )
    found = []
    for name, kind in zip(NETS, (BNNClassifier, PBNClassifier), strict=True):
        for n_rows in sorted(set(rows)):
            for repeat in range(repeats):
                own_seed = derive_seed(seed, n_rows, repeat)
                rng = np.random.default_rng(own_seed)
                X = rng.standard_normal((n_rows, 2))
                y = np.digitize(X.sum(axis=1) + 0.5 * rng.standard_normal(n_rows), [-0.65, 0.65])
                model = kind(**nets, random_state=own_seed, n_jobs=1).fit(X, y)
                epistemic = model.predict_uncertainty(circles)["epistemic"].to_numpy()
                means = epistemic.reshape(len(DISTANCES), -1).mean(axis=1)
                found += [
                    (_DATA, name, n_rows, *pair) for pair in zip(DISTANCES, means, strict=True)
                ]
    keys = ["data", "model", "rows", "distance"]
    return pd.DataFrame(
        row | bounded("epistemic", np.maximum(mean_interval(own["value"]), 0))
        for row, own in grouped(pd.DataFrame(found, columns=[*keys, "value"]), *keys)
    )
