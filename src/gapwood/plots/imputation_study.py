"""The simulation's bias, interval width and coverage."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gapwood.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, WIDTH, plain, styled

_COLOURS = ("black", GREY, PURPLE, ORANGE, GREEN, SKY, BLUE, RED, RED)
_MARKERS = "|xv^Dso*P"


@styled()
def plot_simulation(summary: pd.DataFrame, term: str) -> Figure:
    """One coefficient in each scenario that estimates it, with Monte Carlo intervals."""
    rows = summary[summary["term"] == term]
    scenarios, methods = list(rows["data"].unique()), list(rows["method"].unique())
    figure = Figure(figsize=(WIDTH, 1.4 + 0.72 * len(scenarios)))
    bias, width, coverage = figure.subplots(1, 3, sharey=True)
    bias.axvspan(-5, 5, color=GREEN, alpha=0.12, linewidth=0)
    coverage.axvspan(93, 97, color=GREEN, alpha=0.12, linewidth=0)
    for m, method in enumerate(methods):
        part = rows[rows["method"] == method]
        spots = np.array([scenarios.index(name) for name in part["data"]])
        spots = spots + 0.8 * ((m + 0.5) / len(methods) - 0.5)
        colour = _COLOURS[m % len(_COLOURS)]
        look = {"color": colour, "marker": _MARKERS[m % len(_MARKERS)], "markersize": 4, "ls": ""}
        width.plot(part["width"], spots, label=plain(method), **look)
        for axes, name in ((bias, "bias_percent"), (coverage, "coverage_percent")):
            axes.hlines(spots, part[f"{name}_lower"], part[f"{name}_upper"], colour, linewidth=0.8)
            axes.plot(part[name], spots, **look)
    for axes in (bias, width, coverage):
        for edge in range(1, len(scenarios)):
            axes.axhline(edge - 0.5, color="#DDDDDD", linewidth=0.6)
    labels = [plain(name).replace(", ", ",\n", 1) for name in scenarios]
    bias.set_yticks(range(len(scenarios)), labels)
    bias.set(ylim=(len(scenarios) - 0.5, -0.5), xlabel="bias, % of the truth (band: within 5)")
    width.set(xlabel="median width of the 95% interval", xlim=(0, None))
    coverage.set(xlabel="coverage, % (band: 93 to 97)")
    figure.legend(loc="outside lower center", ncols=4)
    figure.suptitle(f"The coefficient of {plain(term)} on simulated data")
    return figure
