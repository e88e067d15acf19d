"""Tables that describe a run: traces, acceptance and convergence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapwood.bdt.chain import EXCHANGE, PROPOSED
from gapwood.bdt.moves import MOVES
from gapwood.bdt.population import Run
from gapwood.stats.convergence import convergence
from gapwood.trees.dirichlet import TreePosterior

_MONITORED_ROWS = 200


def trace_table(runs: Sequence[Run]) -> pd.DataFrame:
    stages = [*runs[0].burn_in, runs[0].draws.trace]
    proposals, done = [], 0
    for stage in stages:
        proposals.append(done + stage.stride * np.arange(1, len(stage.n_splits) + 1))
        done += stage.tally[:EXCHANGE, PROPOSED].sum()
    proposal = np.concatenate(proposals)
    is_kept = np.arange(len(proposal)) >= len(proposal) - len(proposals[-1])
    traces = [trace for run in runs for trace in (*run.burn_in, run.draws.trace)]
    phase = np.tile(is_kept.astype(int), len(runs))
    return pd.DataFrame(
        {
            "chain": np.repeat(np.arange(len(runs)), len(proposal)),
            "proposal": np.tile(proposal, len(runs)),
            "phase": pd.Categorical.from_codes(phase, ["burn-in", "sampling"]),
            "log_likelihood": np.concatenate([trace.log_likelihood for trace in traces]),
            "n_splits": np.concatenate([trace.n_splits for trace in traces]),
        }
    )


def acceptance_table(runs: Sequence[Run]) -> pd.DataFrame:
    tally = np.sum([run.draws.trace.tally for run in runs], axis=0)
    table = pd.DataFrame(
        tally, pd.Index([*MOVES, "exchange"], name="move"), ["proposed", "accepted"]
    )[tally[:, 0] > 0]
    return table.assign(rate=table["accepted"] / table["proposed"])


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
