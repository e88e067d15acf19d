"""Paper 2's figures: traces of the forest, scores over the folds, and the claims of section 5.5."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from gapwood.plots.panels import blocks, error_bars, legend_below
from gapwood.plots.style import BLUE, COLOURS, GREY, ORANGE, WIDTH, styled

_SCORES = {"rmse": "RMSE", "error_rate": "misclassification rate"}
_MEAN = "mean of the fits (dots)"
_ARMS = {
    "complete": "no gaps",
    "imputed": "gaps in training rows",
    "deleted": "those rows deleted",
    "test gaps": "gaps in test rows too",
}


@styled()
def plot_tree_traces(traces: pd.DataFrame) -> Figure:
    """Each tree's average prediction, with a colour for each imputation."""
    shape = traces["method"].nunique(), traces["rate"].nunique()
    figure, ((_, axes),) = blocks(traces, shape, 2.2 * shape[0] + 0.6, sharex=True, sharey="row")
    groups = traces.groupby(["method", "rate"], sort=False)
    for ax, ((method, rate), own) in zip(axes.flat, groups, strict=True):
        for index, (_, chain) in enumerate(own.groupby("imputation")):
            style = {"color": COLOURS[index % len(COLOURS)], "label": f"imputation {index + 1}"}
            ax.plot(chain["tree"], chain["prediction"], lw=0.6, alpha=0.7, **style)
        ax.set_title(f"{method}, {rate:.0%} missing")
    for ax in axes[:, 0]:
        ax.set_ylabel("average prediction")
    for ax in axes[-1]:
        ax.set_xlabel("tree")
    legend_below(axes)
    return figure


@styled()
def plot_folds(folds: pd.DataFrame, mechanism: str) -> Figure:
    """Every fit's score as a dot, and their mean: a panel for each arm, a line for each method."""
    folds = folds[folds["mechanism"].isin(["none", mechanism])]
    score = next(name for name in _SCORES if folds[name].notna().any())
    methods = pd.Index(folds.loc[folds["cases"] == "imputed", "method"].unique())
    rates = list(folds.loc[folds["rate"] > 0, "rate"].unique())
    arms, height = folds["cases"].unique(), 1.2 + 0.32 * len(methods)
    figure, parts = blocks(folds, (1, len(arms)), height, sharex=True, sharey=True)
    for rows, (axes,) in parts:
        for ax, cases in zip(axes, arms, strict=True):
            for rate, own in rows[rows["cases"] == cases].groupby("rate"):
                turn = rates.index(rate) if rate else (len(rates) - 1) / 2
                shift = 0.75 * ((turn + 0.5) / len(rates) - 0.5)
                colour = COLOURS[int(turn) % len(COLOURS)] if rate else GREY
                label = f"{rate:.0%} {mechanism.upper()}" if rate else None
                places = methods.get_indexer(own["method"]) + shift
                ax.plot(own[score], places, ".", color=colour, alpha=0.6, label=label)
                means = own.groupby(places)[score].mean()
                ax.plot(means, means.index, "k|", ms=6, label=_MEAN if rate == rates[-1] else None)
            ax.set(title=_ARMS[cases], xlabel=_SCORES[score])
            ax.hlines(
                np.arange(1, len(methods)) - 0.5,
                0,
                1,
                "0.9",
                lw=0.6,
                transform=ax.get_yaxis_transform(),
            )
        axes[0].set_yticks(range(len(methods)), methods)
        axes[0].set_ylim(len(methods) - 0.5, -0.5)
    legend_below(parts[-1][1])
    return figure


@styled()
def plot_default_cells(cells: pd.DataFrame) -> Figure:
    """The default forest's RMSE or log loss against each simpler treatment, cell by cell."""
    cells = cells[cells["score"] != "error_rate"]
    cells = cells.assign(cell=cells["mechanism"].str.upper() + cells["rate"].map(" {:.0%}".format))
    names, rivals = pd.Index(cells["cell"].unique()), cells["against"].unique()
    height = 1 + 0.18 * len(names)
    figure, parts = blocks(cells, (1, len(rivals)), height, sharex=True, sharey=True)
    for rows, (axes,) in parts:
        score = _SCORES.get(rows["score"].iloc[0], "log loss")
        for ax, rival in zip(axes, rivals, strict=True):
            own = rows[rows["against"] == rival]
            bars = error_bars(own, "excess")
            ax.axvline(0, color=GREY, lw=0.8)
            ax.errorbar(own["excess"], names.get_indexer(own["cell"]), xerr=bars, fmt="o", ms=4)
            ax.set_xlabel(f"default's {score} above {rival}")
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes[0].set_yticks(range(len(names)), names)
        axes[0].invert_yaxis()
    return figure


@styled()
def plot_theory(curves: pd.DataFrame) -> Figure:
    """A panel for each quantity, against the size that the simulation varies."""
    groups = curves.groupby(["quantity", "varied"], sort=False)
    figure = Figure(figsize=(WIDTH, 5.6))
    figure.suptitle("Simulations of section 5.5 (generated data)")
    axes = figure.subplots(2, -(-len(groups) // 2))
    for ax, ((quantity, varied), rows) in zip(axes.flat, groups, strict=False):
        for method, own in rows.groupby("method", sort=False):
            colour = BLUE if str(method).startswith("default") else ORANGE
            # Two points show no shape, so they are not joined.
            style = {
                "fmt": "o-" if len(own) > 2 else "o",
                "color": colour,
                "label": method,
                "ms": 4,
            }
            ax.errorbar(own["size"], own["value"], error_bars(own, "value"), **style)
        ax.set(
            title=quantity, xlabel=varied, xscale="log", ylim=(0, 1.05 * rows["value_upper"].max())
        )
        ax.set_xticks(own["size"], [f"{size:,}" for size in own["size"]])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_locator(MaxNLocator(5))
    legend_below(axes)
    return figure
