"""What a forest's draws say about imputation: the variance that it adds, and agreement."""

import numpy as np
import pandas as pd

from gapwood.core.posterior import draws_last
from gapwood.missing.summaries import convergence_table as of_chains
from gapwood.stats.convergence import convergence


def variance_parts(draws: np.ndarray, completion_of_tree: np.ndarray) -> np.ndarray:
    """(rows, 2): the one-way analysis of variance of (trees, rows, outputs) draws.

    Of several outputs, the likeliest counts.
    """
    by_row = draws_last(draws)
    by_row = by_row[np.arange(len(by_row)), by_row.mean(axis=-1).argmax(axis=1)]
    by_row -= by_row.mean(axis=1, keepdims=True)
    order = np.argsort(completion_of_tree, kind="stable")
    _, starts, sizes = np.unique(completion_of_tree[order], return_index=True, return_counts=True)
    n, k = len(order), len(sizes)
    if n == k:
        raise ValueError(f"Splitting the variance needs more than {n} trees: raise n_trees.")
    among = (np.add.reduceat(by_row[:, order], starts, axis=1) ** 2 / sizes).sum(axis=1)
    within = np.maximum(np.square(by_row).sum(axis=1) - among, 0) / (n - k)
    # Means of a few trees differ by chance too; that part is no effect of imputation.
    between = np.maximum(among - (k - 1) * within, 0) / (n - np.square(sizes).sum() / n)
    return np.column_stack([within, between])


def trace_table(traces: np.ndarray, names: list[str]) -> pd.DataFrame:
    """From (imputations, trees, outputs) mean predictions."""
    index = pd.MultiIndex.from_product(map(range, traces.shape[:2]), names=["imputation", "tree"])
    return pd.DataFrame(traces.reshape(len(index), -1), index, names).reset_index()


def convergence_table(
    traces: pd.DataFrame, imputation_traces: dict[object, np.ndarray]
) -> pd.DataFrame:
    names = traces.columns[2:]
    rhat, ess = convergence(
        traces[names].to_numpy().reshape(traces["imputation"].nunique(), -1, len(names))
    )
    trees = pd.DataFrame({"sampler": "trees", "quantity": names, "rhat": rhat, "ess": ess})
    if not imputation_traces:
        return trees
    chains = of_chains(imputation_traces)
    quantity = [f"{row.statistic} of {row.column}" for row in chains.itertuples()]
    chains = chains.assign(sampler="mice", quantity=quantity)[trees.columns]
    return pd.concat([trees, chains], ignore_index=True)
