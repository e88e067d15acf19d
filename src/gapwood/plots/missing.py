"""Which columns are missing together."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from gapwood.missing.diagnosis import missing_patterns
from gapwood.plots.style import GREY, ORANGE, WIDTH, plain, styled
from gapwood.settings import check_count
from gapwood.table.frames import as_frame


@styled()
def plot_patterns(X: Any, max_patterns: int = 15, max_columns: int = 30) -> Figure:
    """The commonest patterns of gaps, over the columns with the most gaps."""
    frame = as_frame(X)
    shares = frame.isna().to_numpy().mean(axis=0)
    incomplete = np.count_nonzero(shares)
    width = min(check_count("max_columns", max_columns, 1), int(incomplete) or len(shares))
    shown = np.argsort(-shares, kind="stable")[:width]
    patterns = missing_patterns(frame.iloc[:, shown])
    top = patterns.head(check_count("max_patterns", max_patterns, 1))

    figure = Figure(figsize=(WIDTH, 1.9 + 0.24 * len(top)))
    grid, bars = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    colours = ListedColormap(["#E4E4E4", ORANGE])
    grid.pcolormesh(top.to_numpy(), cmap=colours, vmin=0, vmax=1, edgecolor="white")
    labels = [f"{plain(frame.columns[j])[:30]} ({round(shares[j] * len(frame)):,})" for j in shown]
    grid.set_xticks(np.arange(width) + 0.5, labels, rotation=40, ha="right", rotation_mode="anchor")
    grid.set(yticks=[], ylim=(len(top), 0), xlabel="column (cells missing)")
    grid.spines[:].set_visible(False)
    drawn = bars.barh(np.arange(len(top)) + 0.5, top.index, color=GREY)
    bars.bar_label(drawn, [f"{count:,}" for count in top.index], padding=3)
    bars.set(xlim=(0, 1.3 * top.index[0]), xticks=[], xlabel="rows")
    bars.spines["bottom"].set_visible(False)
    title = f"Patterns of gaps (orange): {len(top)} of {len(patterns):,}"
    if incomplete > width:
        title += f", over {width} of the {incomplete:,} columns with gaps"
    figure.suptitle(title if incomplete else "No cell is missing")
    return figure
