"""Chains of trees: their likelihood, their size, and how often each size is drawn."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from gapwood.plots.panels import blocks, variant_colour
from gapwood.plots.style import GREY, styled


@styled()
def plot_traces(traces: pd.DataFrame, sizes: pd.DataFrame) -> Figure:
    """One row of panels for each method of `traces`. The sizes are pooled over all fits."""
    n_methods = traces["method"].nunique()
    figure, parts = blocks(traces, (n_methods, 3), 2.2 * n_methods + 0.3)
    for rows, axes in parts:
        for (method, own), panels in zip(rows.groupby("method", sort=False), axes, strict=True):
            colour = variant_colour(str(method))
            _trace(panels[0], own, "log_likelihood", colour)
            _trace(panels[1], own, "n_splits", colour)
            pooled = sizes[(sizes["data"] == own["data"].iloc[0]) & (sizes["method"] == method)]
            _size_density(panels[2], pooled, colour)
            for ax, title in zip(panels, ("log likelihood", "splits", "tree sizes"), strict=True):
                ax.set_title(f"{method}: {title}")
    return figure


def _trace(ax: Axes, traces: pd.DataFrame, name: str, colour: str) -> None:
    alpha = 1 if traces["chain"].nunique() == 1 else 0.6
    for _, chain in traces.groupby("chain"):
        ax.plot(chain["proposal"], chain[name], color=colour, lw=0.7, alpha=alpha)
    ax.axvspan(0, traces.loc[traces["phase"] == "burn-in", "proposal"].max(), color="0.92")
    ax.set_xlabel("proposals (burn-in shaded)")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _size_density(ax: Axes, sizes: pd.DataFrame, colour: str) -> None:
    edges = np.arange(sizes["n_splits"].min() - 0.5, sizes["n_splits"].max() + 1)
    # A few huge trees early in burn-in would otherwise squeeze all the others into a corner.
    largest = np.quantile(sizes["n_splits"], 0.998, weights=sizes["trees"], method="inverted_cdf")
    styles = {"sampling": (colour, "stepfilled"), "burn-in": (GREY, "step")}
    for phase, (shade, kind) in styles.items():
        own = sizes[sizes["phase"] == phase]
        options = {"color": shade, "histtype": kind, "label": phase, "density": True}
        ax.hist(own["n_splits"], list(edges), weights=own["trees"], **options)  # type: ignore[arg-type]
    ax.set(xlabel="splits", ylabel="share of trees", xlim=(edges[0], largest + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.legend(handlelength=1)
