"""Tables that describe a run: traces and acceptance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapwood.bdt.chain import EXCHANGE, PROPOSED
from gapwood.bdt.moves import MOVES
from gapwood.bdt.sampler import Run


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
