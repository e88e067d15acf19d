"""Scores with their intervals: by method, by kind of injected gap, and by sampler setting."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gapwood.plots.panels import blocks, error_bars, legend_below, variant_colour
from gapwood.plots.style import COLOURS, styled

_TITLES = {
    "log_loss": "log loss (lower is better)",
    "roc_auc": "ROC AUC",
    "extra_log_loss": "log loss minus default MIA's, paired",
    "accuracy": "accuracy",
    "f1": "F1",
    "entropy": "entropy (nats)",
}


@styled()
def plot_scores(scores: pd.DataFrame) -> Figure:
    """The base rate would squeeze the others together, so its log loss is given as text."""
    figure, parts = blocks(scores, (1, 3), 2.5, sharey=True)
    for rows, (axes,) in parts:
        trivial = rows["method"] == "base rate"
        shown, places = rows[~trivial], np.arange((~trivial).sum())
        colours = [variant_colour(method) for method in shown["method"]]
        for ax, name in zip(axes, ("log_loss", "extra_log_loss", "roc_auc"), strict=True):
            ax.hlines(places, shown[f"{name}_lower"], shown[f"{name}_upper"], colors=colours)
            ax.scatter(shown[name], places, c=colours, s=18)
            ax.set_xlabel(_TITLES[name])
            ax.xaxis.set_major_locator(MaxNLocator(5))
        axes[0].set_yticks(places, shown["method"])
        axes[0].set_ylim(len(shown) - 0.5, -0.5)
        axes[0].set_xlabel(f"log loss (base rate: {rows.loc[trivial, 'log_loss'].iloc[0]:.3f})")
        axes[1].axvline(0, color="0.3", lw=0.8)
    return figure


@styled()
def plot_conditions(scores: pd.DataFrame) -> Figure:
    figure, parts = blocks(scores, (1, 4), 2.8)
    for rows, (axes,) in parts:
        methods = rows.groupby("method", sort=False)
        offsets = np.linspace(-0.27, 0.27, len(methods))
        for ax, name in zip(axes, ("accuracy", "f1", "entropy", "log_loss"), strict=True):
            for offset, (method, own) in zip(offsets, methods, strict=True):
                style = {"color": variant_colour(str(method)), "ms": 3, "lw": 1, "label": method}
                places = np.arange(len(own))
                ax.errorbar(places + offset, own[name], error_bars(own, name), fmt="o", **style)
            names = [f"{row.mechanism.upper()}\n{row.rate:.0%}" for row in own.itertuples()]
            ax.set_xticks(places, names, fontsize=6)
            ax.set_title(_TITLES[name])
    legend_below(parts[-1][1])
    return figure


@styled()
def plot_search(search: pd.DataFrame, band: tuple[float, float]) -> Figure:
    """Validation log loss against acceptance and against tree size, for each setting tried."""
    figure, parts = blocks(search, (1, 2), 3, sharey=True)
    for rows, (axes,) in parts:
        chosen = rows[rows["chosen"]]
        axes[0].axvspan(*band, color="0.92", label="the paper's target")
        for ax, name in zip(axes, ("acceptance", "splits"), strict=True):
            for index, (stage, own) in enumerate(rows.groupby("stage")):
                style = {"color": COLOURS[index % len(COLOURS)], "label": f"stage {stage}", "ms": 4}
                bars = error_bars(own, "log_loss")
                ax.errorbar(own[name], own["log_loss"], bars, fmt="o", elinewidth=0.5, **style)
            ax.plot(chosen[name], chosen["log_loss"], "ko", ms=11, mfc="none", label="chosen")
        axes[0].set(xlabel="share of proposals accepted", ylabel="validation log loss")
        axes[1].set_xlabel("mean splits")
    legend_below(parts[-1][1])
    return figure
