"""Tables that describe a BART fit: traces and importance."""

import numpy as np
import pandas as pd

from gapwood.bart.chain import TRACED
from gapwood.bart.plan import BARTPlan
from gapwood.bart.sampler import Runs
from gapwood.table.binning import Binning
from gapwood.trees.flat import left_children, on_missingness


def trace_table(runs: Runs, plan: BARTPlan, unit: float) -> pd.DataFrame:
    """Standard deviations are given in the `unit` of y."""
    index = pd.MultiIndex.from_product(
        [range(len(runs)), range(plan.n_chains), range(1, plan.n_sweeps + 1)],
        names=["step", "chain", "sweep"],
    )
    values = np.concatenate([run.trace for step in runs for run in step])
    table = pd.DataFrame(values, index, list(TRACED)).reset_index()
    table[["noise_sd", "leaf_sd"]] *= unit
    is_kept = (table["sweep"] > plan.n_burn).astype(int)
    table.insert(3, "phase", pd.Categorical.from_codes(is_kept, ["burn-in", "sampling"]))
    return table


def importance_table(runs: Runs, binning: Binning) -> pd.DataFrame:
    n_columns = len(binning.columns)
    used, included = np.zeros(2 * n_columns), np.zeros(n_columns)
    for chain in zip(*runs, strict=True):
        pairs = []
        for sums, *_ in chain:
            splits, _ = left_children(sums.trees)
            column = sums.trees.column[splits]
            cell = column + n_columns * on_missingness(sums.trees, splits, binning)
            used += np.bincount(cell, minlength=2 * n_columns)
            draw = np.repeat(np.arange(len(sums.fade)), np.diff(sums.trees.starts) // 2)
            pairs.append(draw // sums.n_trees * n_columns + column)
        in_draws = np.bincount(pd.unique(np.concatenate(pairs)) % n_columns, minlength=n_columns)
        included += in_draws / sums.n_draws / len(runs[0])
    by_value, by_gap = (used / (used.sum() or 1)).reshape(2, n_columns)
    return pd.DataFrame(
        {"split_share": by_value, "missingness_split_share": by_gap, "inclusion": included},
        index=pd.Index(binning.schema.names, name="column", tupleize_cols=False),
    )
