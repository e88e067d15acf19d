"""Quality against time, for our models and their peers."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter
from matplotlib.transforms import Bbox

from gapwood.plots.style import BLUE, GREY, WIDTH, plain, styled

_SIDES: list[dict[str, Any]] = [
    {"xytext": (6, 0), "ha": "left", "va": "center"},
    {"xytext": (-6, 0), "ha": "right", "va": "center"},
    {"xytext": (0, 6), "ha": "center", "va": "bottom"},
    {"xytext": (0, -6), "ha": "center", "va": "top"},
]
_DOT_PIXELS = 8


@styled()
def plot_quality_and_time(standings: pd.DataFrame, ours: Collection[str]) -> Figure:
    """A panel for each value of `data`. The best models lie low and to the left."""
    groups = list(standings.dropna(subset="over_best_peer").groupby("data", sort=False))
    figure = Figure(figsize=(WIDTH, 4.2 * len(groups)))
    for ax, (label, rows) in zip(
        figure.subplots(len(groups), squeeze=False).flat, groups, strict=True
    ):
        points = rows.assign(excess=rows["over_best_peer"] - 1)
        points["colour"] = [BLUE if name in ours else GREY for name in points["model"]]
        ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
        ax.scatter(points["cpu_seconds"], points["excess"], color=points["colour"])
        ax.set(xscale="log", xlabel="CPU seconds to fit and predict one fold", title=plain(label))
        ax.set_ylabel("Median loss above each table's best peer")
        ax.margins(0.15, 0.08)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        figure.draw_without_rendering()
        _label(ax, points[["cpu_seconds", "excess", "model", "colour"]])
    return figure


@styled()
def plot_rank_and_time(standings: pd.DataFrame, ours: pd.Series, named: pd.Series) -> Figure:
    """`ours` marks the rows that were measured here, and `named` those that get a label."""
    figure = Figure(figsize=(WIDTH, 5.5))
    ax, points = figure.subplots(), standings[["median_seconds", "mean_rank", "method"]]
    for rows, colour, marker, label in (
        (~named, "#CCCCCC", "o", None),
        (named & ~ours, GREY, "o", "Quoted from TabArena: wall seconds on other machines"),
        (ours, BLUE, "D", "Measured here: CPU seconds on one thread"),
    ):
        shown = points[rows]
        ax.plot(shown["median_seconds"], shown["mean_rank"], marker, color=colour, label=label)
    ax.set(xscale="log", xlabel="Median seconds to fit", ylabel="Mean rank")
    ax.margins(0.12, 0.06)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    figure.legend(loc="outside upper center", ncols=2)
    figure.draw_without_rendering()
    _label(ax, points.assign(colour=ours.map({True: BLUE, False: "black"}))[named])
    return figure


def _label(ax: Axes, points: pd.DataFrame) -> None:
    """From x, y, name and colour. A name goes on the side where it covers the fewest others."""
    places = points.iloc[:, :2].to_numpy()
    taken = [Bbox([at, at]).padded(_DOT_PIXELS / 2) for at in ax.transData.transform(places)]
    for x, y, name, colour in points.itertuples(index=False):
        labels = [
            ax.annotate(plain(name), (x, y), textcoords="offset points", color=colour, **side)
            for side in _SIDES
        ]
        best = min(labels, key=lambda label: label.get_window_extent().count_overlaps(taken))
        taken.append(best.get_window_extent())
        for label in labels:
            if label is not best:
                label.remove()
