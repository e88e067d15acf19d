"""Quality against time, for our models and their peers."""

from collections.abc import Collection

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from gapwood.plots.style import BLUE, GREY, WIDTH, plain, styled


@styled()
def plot_quality_and_time(standings: pd.DataFrame, ours: Collection[str]) -> Figure:
    """A panel for each value of `data`. The best models lie low and to the left."""
    groups = list(standings.dropna(subset="over_best_peer").groupby("data", sort=False))
    figure = Figure(figsize=(WIDTH, 4.8))
    axes = figure.subplots(1, len(groups), squeeze=False)[0]
    for ax, (label, rows) in zip(axes, groups, strict=True):
        ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
        excess = rows["over_best_peer"] - 1
        # Labels keep their order, but move apart where the points are too close to read.
        room, last = (excess.max() - min(excess.min(), 0)) / 28, -1.0
        for row, height in sorted(zip(rows.itertuples(), excess, strict=True), key=lambda p: p[1]):
            colour, last = BLUE if row.model in ours else GREY, max(height, last + room)
            ax.plot(row.cpu_seconds, height, "o", color=colour)
            ax.annotate(
                plain(row.model),
                (row.cpu_seconds, height),
                (1.35 * row.cpu_seconds, last),
                color=colour,
                va="center",
                arrowprops={
                    "arrowstyle": "-",
                    "color": colour,
                    "linewidth": 0.4,
                    "relpos": (0, 0.5),
                },
            )
        ax.set(xscale="log", xlabel="CPU seconds to fit and predict one fold", title=plain(label))
        ax.set_xlim(rows["cpu_seconds"].min() / 1.5, rows["cpu_seconds"].max() * 7)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].set_ylabel("Loss above that of each table's best peer")
    return figure
