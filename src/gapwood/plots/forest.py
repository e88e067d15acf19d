"""Paper 2's figures: traces of the forest, scores over the folds, and the claims of section 5.5."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from gapwood.plots.panels import blocks, error_bars, legend_below, variant_colour
from gapwood.plots.style import COLOURS, GREEN, RED, SKY, WIDTH, styled

_OWN_COLOURS = {"RF": GREEN, "BART2": RED, "default BART": SKY}
_SCORES = {"rmse": "RMSE", "error_rate": "misclassification rate"}
_ARMS = {"test gaps": "imputed, with gaps in test rows"}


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
    """Boxes of a score over the folds: a panel for each arm, and in it a group for each rate."""
    folds = folds[folds["mechanism"].isin(["none", mechanism])]
    score = next(name for name in _SCORES if folds[name].notna().any())
    methods = list(folds["method"].unique())
    rates = folds.groupby("cases", sort=False)["rate"].unique()
    widths = [len(own) for own in rates]
    figure, parts = blocks(folds, (1, len(rates)), 3.4, sharey=True, width_ratios=widths)
    for rows, (axes,) in parts:
        for ax, (cases, shown) in zip(axes, rates.items(), strict=True):
            _boxes(ax, rows[rows["cases"] == cases], score, methods, list(shown))
            ax.set_title(_ARMS.get(cases, cases))
            ax.set_xticks(range(len(shown)), [f"{rate:.0%}" for rate in shown])
            ax.set(xlabel=mechanism.upper() if shown.any() else "", xlim=(-0.55, len(shown) - 0.45))
        axes[0].set_ylabel(_SCORES[score])
    legend_below(parts[-1][1])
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
            style = {"color": variant_colour(str(method)), "label": method, "ms": 4}
            ax.errorbar(own["size"], own["value"], error_bars(own, "value"), fmt="o-", **style)
        ax.set(title=quantity, xlabel=varied, xscale="log", ylim=(0, None))
        ax.set_xticks(own["size"], [f"{size:,}" for size in own["size"]])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_locator(MaxNLocator(5))
    legend_below(axes)
    return figure


def _boxes(ax: Axes, rows: pd.DataFrame, score: str, methods: list[str], rates: list) -> None:
    offsets = np.linspace(-0.36, 0.36, len(methods))
    for offset, method in zip(offsets, methods, strict=True):
        own = rows[rows["method"] == method].groupby("rate")[score]
        if not own.ngroups:
            continue
        colour = _OWN_COLOURS.get(method) or variant_colour(method)
        # Lines, not `boxplot`, whose hundreds of artists take seconds to lay out.
        least, lower, median, upper, most = own.quantile([0, 0.25, 0.5, 0.75, 1]).unstack().T.values
        places = [rates.index(rate) + offset for rate in own.groups]
        ax.vlines(places, least, most, colour, lw=0.8)
        ax.vlines(places, lower, upper, colour, lw=5, label=method)
        ax.plot(places, median, "k_", ms=5, mew=1)
