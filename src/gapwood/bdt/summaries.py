"""Tables that describe a run: traces, acceptance, importance and convergence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapwood.bdt.chain import Trace
from gapwood.bdt.moves import MOVES
from gapwood.stats.convergence import convergence
from gapwood.table.binning import Binning
from gapwood.trees.dirichlet import TreePosterior, log_evidence
from gapwood.trees.flat import NO_SET, left_children

_MONITORED_ROWS = 200


def trace_table(burn_ins: Sequence[Trace], kept: Sequence[Trace], n_burn: int) -> pd.DataFrame:
    lengths = [len(burn_ins[0].n_splits), len(kept[0].n_splits)]
    proposal = np.append(
        burn_ins[0].stride * np.arange(1, lengths[0] + 1),
        n_burn + kept[0].stride * np.arange(1, lengths[1] + 1),
    )
    traces = [trace for pair in zip(burn_ins, kept, strict=True) for trace in pair]
    phase = np.tile(np.repeat([0, 1], lengths), len(kept))
    return pd.DataFrame(
        {
            "chain": np.repeat(np.arange(len(kept)), sum(lengths)),
            "proposal": np.tile(proposal, len(kept)),
            "phase": pd.Categorical.from_codes(phase, ["burn-in", "sampling"]),
            "log_likelihood": np.concatenate([trace.log_likelihood for trace in traces]),
            "n_splits": np.concatenate([trace.n_splits for trace in traces]),
        }
    )


def acceptance_table(kept: Sequence[Trace]) -> pd.DataFrame:
    tally = np.sum([trace.tally for trace in kept], axis=0)
    table = pd.DataFrame(
        tally, pd.Index([*MOVES, "exchange"], name="move"), ["proposed", "accepted"]
    )[tally[:, 0] > 0]
    return table.assign(rate=table["accepted"] / table["proposed"])


def importance_table(posterior: TreePosterior, binning: Binning) -> pd.DataFrame:
    """Each column's share of the drawn splits and of the log likelihood that they gain."""
    trees = posterior.trees
    splits, lefts = left_children(trees)
    repeats = np.bincount(posterior.tree_of_draw.ravel())
    weight = np.repeat(repeats, np.diff(trees.starts) // 2)
    evidence = log_evidence(posterior.alpha, posterior.counts)
    gain = evidence[lefts] + evidence[lefts + 1] - evidence[splits]
    n_columns = len(binning.columns)
    cell = trees.column[splits] + n_columns * _on_missingness(posterior, binning, splits)

    def shares(amount: np.ndarray) -> np.ndarray:
        total = np.maximum(np.bincount(cell, amount, 2 * n_columns), 0.0)
        return (total / (total.sum() or 1)).reshape(2, n_columns)

    # Chance gains and losses cancel within a column, so noise comes out near zero.
    by_splits, by_gain = shares(weight), shares(weight * gain)
    return pd.DataFrame(
        {
            "split_share": by_splits[0],
            "gain_share": by_gain[0],
            "missingness_split_share": by_splits[1],
            "missingness_gain_share": by_gain[1],
        },
        index=pd.Index(binning.schema.names, name="column", tupleize_cols=False),
    )


def convergence_table(
    traces: pd.DataFrame, posterior: TreePosterior, binned: np.ndarray | None
) -> pd.DataFrame:
    kept = traces[traces["phase"] == "sampling"]
    rows = {}
    for name in ("log_likelihood", "n_splits"):
        rhat, ess = convergence(kept[name].to_numpy(float).reshape(posterior.tree_of_draw.shape))
        rows[name] = (float(rhat), float(ess))
    if binned is not None:
        spaced = np.unique(np.linspace(0, binned.shape[1] - 1, _MONITORED_ROWS).astype(int))
        means = posterior.tree_means(binned.take(spaced, axis=1))
        likeliest = means.mean(axis=(0, 1)).argmax(axis=1)
        rhat, ess = convergence(means[:, :, np.arange(len(spaced)), likeliest])
        by_row = pd.DataFrame({"rhat": rhat, "ess": ess})
        middle = by_row.median()
        rows["prediction_median"] = (middle["rhat"], middle["ess"])
        rows["prediction_worst"] = (by_row["rhat"].max(), by_row["ess"].min())
    return pd.DataFrame(rows, index=["rhat", "ess"]).T.rename_axis("quantity")


def _on_missingness(posterior: TreePosterior, binning: Binning, splits: np.ndarray) -> np.ndarray:
    """Whether each split has the gaps on one side and every observed value on the other."""
    trees = posterior.trees
    n_bins = np.array([bins.n_bins for bins in binning.columns])[trees.column[splits]]
    result = (trees.low[splits] == 1) & (trees.high[splits] == n_bins)
    gaps_left = (trees.level_sets[:, 0] & np.uint64(1)).astype(int)
    observed_left = np.bitwise_count(trees.level_sets).sum(axis=1) - gaps_left
    has_set = trees.level_set[splits] != NO_SET
    result[has_set] = (observed_left == 0) | (observed_left == n_bins[has_set])
    return result
