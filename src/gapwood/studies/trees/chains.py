"""The paper's sampler run many times over, since one chain's luck can outweigh a treatment."""

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.crossfit import Records, assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import select
from gapwood.stats.convergence import convergence
from gapwood.studies.trees.names import POOLED, SWEEPS, TREATMENTS
from gapwood.studies.trees.sampling import XOR_SETTINGS, Settings, paper_tree, summary

_ON_XOR = [("ext", sweeping) for sweeping in SWEEPS]
_ON_FIRMS = [
    ("ext", "as printed"),
    ("ext", "reject only"),
    ("cont", "as printed"),
    ("contcat", "as printed"),
]


def repeat_chains(
    data: Dataset, *, n_folds: int, repeats: int, paper: Settings | None, seed: int
) -> Records:
    """Ext as printed, and each arm that differs from it in one setting, on the same folds.

    Without `paper`, it is XOR: the settings are section 3.1's, and there are no gaps to treat.
    """
    settings, arms = (XOR_SETTINGS, _ON_XOR) if paper is None else (paper, _ON_FIRMS)
    folds, records = assign_folds(data, n_folds, seed), Records()
    for missing, sweeping in arms:
        make = paper_tree(**settings, missing=missing, sweep=SWEEPS[sweeping])
        keys = {"data": data.label, "treatment": TREATMENTS[missing], "sweeping": sweeping}
        sizes = []
        for repeat in range(repeats):
            for fit in fits(data, folds, make, derive_seed(seed, "repeat", repeat)):
                records.add("repeats", fit.predictions(), **keys, repeat=repeat)
                records.add("summary", summary(fit), **keys, repeat=repeat)
                if fit.fold == 0:
                    sizes.append(fit.model.traces_.query("phase == 'sampling'")["n_splits"])
        rhat, ess = convergence(np.array(sizes, float))
        mixing = {"size_rhat": [float(rhat)], "size_ess": [float(ess)]}
        records.add("convergence", pd.DataFrame(mixing), **keys)
    printed = select(records["repeats"], treatment="Ext", sweeping="as printed")
    pooled = printed.groupby(["fold", "row", "y"], as_index=False)["p"].mean()
    records.add("predictions", pooled, data=data.label, method=POOLED)
    return records
