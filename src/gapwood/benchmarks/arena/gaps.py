"""Our default stack beside peers that were given its CPU time, on tables with hidden cells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapwood.benchmarks.arena.standings import ERROR_NAMES
from gapwood.benchmarks.entrants import STACK
from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval

_CASE = ["gaps", "table"]
_OVERRUN = 1.1


def gap_tables(ours: pd.DataFrame, peers: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """From a row for each mechanism and table, and for the peers one for each `peer` too."""
    runs = pd.concat([ours.assign(model=STACK), peers.rename(columns={"peer": "model"})])
    runs = ours[[*_CASE, "error", "cpu_seconds"]].merge(runs, on=_CASE, suffixes=("_ours", ""))
    runs["rank"] = runs.groupby(_CASE)["error"].rank()
    runs["ours_over_it"] = (runs["error_ours"] / runs["error"]).where(runs["model"] != STACK)
    runs["time_over_ours"] = runs["cpu_seconds"] / runs["cpu_seconds_ours"]
    runs = runs.replace(ERROR_NAMES).assign(data=runs["gaps"].str.upper())
    groups = list(runs.groupby("data", sort=False))
    if len(groups) > 1:
        groups.append((" and ".join(runs["data"].unique()), runs))
    summary = [
        {"model": model, **_paired(own), "data": label}
        for label, group in groups
        for model, own in group.groupby("model", sort=False)
    ]
    shown = ["table", "model", "metric", "error", "rank", "ours_over_it", "cpu_seconds"]
    return {
        "gaps": runs.reindex(columns=[*shown, "time_over_ours", "models", "version", "data"]),
        "gap_standings": pd.DataFrame(summary),
    }


def _paired(own: pd.DataFrame) -> dict[str, float]:
    """A table counts once in the interval, however many mechanisms it was scored under."""
    ratios, times = own["ours_over_it"], own["time_over_ours"]
    row = {"cases": own["error"].count(), "mean_rank": own["rank"].mean()}
    if ratios.isna().all():
        return row
    by_table = own.assign(log=np.log(ratios)).groupby("table")["log"].mean()
    return row | {
        "our_wins": (ratios < 1).sum(),
        "our_losses": (ratios > 1).sum(),
        **bounded("ours_over_it", np.exp(mean_interval(by_table))),
        "time_over_ours": times.median(),
        "least_time": times.min(),
        "most_time": times.max(),
        "overruns": (times > _OVERRUN).sum(),
    }


def gap_findings(standings: pd.DataFrame, rate: float) -> Iterator[str]:
    label = standings["data"].iloc[-1]
    rows = standings[standings["data"] == label]
    ours, peers = rows.iloc[0], rows.iloc[1:]
    for peer in peers.itertuples():
        if not peer.cases:
            yield f"{peer.model} is not installed, and so was not measured on tables with gaps."
            continue
        overran = f" It overran that time by more than a tenth in {peer.overruns:.0f} of them."
        yield (
            f"With {rate:.0%} of the cells hidden ({label}), the default stack beats {peer.model}, "
            f"given the same CPU time, in {peer.our_wins:.0f} of {peer.cases} cases."
            f"{overran if peer.overruns else ''} Our error is {peer.ours_over_it:.3f} times its "
            f"own, and the mean ranks are {ours['mean_rank']:.2f} and {peer.mean_rank:.2f}."
        )
