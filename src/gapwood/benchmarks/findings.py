"""What the benchmarks' page says first, worked out from its tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from gapwood.benchmarks.entrants import (
    BART,
    BASELINE,
    DBARTS,
    PEERS,
    R_BART,
    STACK,
    STOCHTREE,
    STOPPED,
)
from gapwood.benchmarks.survey.peers import PEER, PEER_READER
from gapwood.pipeline.provenance import read_receipts
from gapwood.table.wording import listed


def findings(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    board, standings = tables["leaderboard"], tables["standings"]
    for label, own in standings.groupby("data", sort=False):
        ranks = own.set_index("model")["mean_rank"].dropna()
        peers = ranks[ranks.index.isin(PEERS)]
        untuned = peers.drop(STOPPED)
        yield (
            f"Over {label}, among {len(ranks)} models, the stack's mean rank is {ranks[STACK]:.1f} "
            f"and the best peer's is {peers.min():.1f} ({peers.idxmin()}). BART alone has "
            f"{ranks[BART]:.1f}, against {untuned.min():.1f} for the best peer at its defaults."
        )
    stack = board[board["model"] == STACK]
    worst = stack.loc[stack["over_best_peer"].idxmax()]
    yield (
        f"The stack has a lower loss than every peer on {(stack['over_best_peer'] < 1).sum()} of "
        f"{len(stack)} tables. At its worst ({worst['data']}) it has "
        f"{worst['over_best_peer']:.3f} times the best peer's."
    )
    yield from _speed(tables)
    if absent := [name for name in PEERS if name not in {*board["model"], BASELINE}]:
        yield f"Not installed, and so not measured: {', '.join(absent)}."


def _speed(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    seconds = tables["leaderboard_seconds"]
    if len(ratios := (seconds[[STOCHTREE, DBARTS, R_BART]].min(axis=1) / seconds[BART]).dropna()):
        yield (
            f"At each one's defaults, our BART is {ratios.median():.1f} times as fast as the "
            f"fastest other BART on the median table, and at least twice as fast on "
            f"{(ratios >= 2).sum()} of {len(ratios)}."
        )
    if "long" in (growth := tables.get("growth", pd.DataFrame())):
        ours = growth[~growth["operation"].isin([PEER, PEER_READER])]
        steep = [
            f"{row.operation} ({row.long:.1f})" for row in ours[ours["long"] > 10].itertuples()
        ]
        yield (
            f"Ten times the rows take at most ten times as long in {len(ours) - len(steep)} of "
            f"{len(ours)} operations{': not in ' * bool(steep)}{listed(steep)}."
        )


def targets_as_last_run(results: Path) -> pd.DataFrame:
    """The time and memory of the jobs that have left receipts under `results`, by their study."""
    rows = []
    for scale, logs in (("quick", results / "logs"), ("full", results / "full" / "logs")):
        for study in sorted(path for path in logs.glob("*") if path.is_dir()):
            if receipts := read_receipts(study):
                jobs = pd.DataFrame(receipts)
                total, peak = jobs["cpu_seconds"].sum(), jobs["peak_mb"].max()
                rows.append((f"{scale} scale", study.name, len(jobs), total, peak))
    return pd.DataFrame(rows, columns=["data", "target", "jobs", "cpu_seconds", "peak_MB"])
