"""Paper 3's results: accuracies, forecasts, the prices themselves and the nets' uncertainty."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapwood.plots.network import plot_network
from gapwood.plots.panels import blocks, error_bars, legend_below
from gapwood.plots.style import BLUE, GREEN, GREY, ORANGE, RED, WIDTH, plain, styled

_COLUMNS = {
    "same_states": (RED, "o", "our run: all on three states"),
    "paper_variant": (ORANGE, "v", "our run: partner on exact prices"),
    "our_default": (BLUE, "s", "our run: gapwood's default"),
    "partner_alone": (GREEN, "^", "our run: partner alone, exact prices"),
}
_BASELINES = {"majority": ":", "last month": "--", "true model": "-"}


@styled()
def plot_accuracies(panels: dict[str, pd.DataFrame]) -> Figure:
    """For each series, a panel for each table laid out like Table 3. Baselines become lines."""
    first = next(iter(panels.values()))
    figure, parts = blocks(first, (1, len(panels)), 6.2, sharex=True, sharey=True)
    for rows, axes in parts:
        for ax, (title, table) in zip(axes.flat, panels.items(), strict=True):
            _accuracies(ax, table[table["data"] == rows["data"].iloc[0]])
            ax.set(title=title, xlabel="accuracy (%)")
        axes[0, 0].invert_yaxis()
        least = min(ax.dataLim.x0 for ax in axes.flat)
        axes[0, 0].set_xlim(max(least - 3, 0), 101)
        entries = axes[0, -1].get_legend_handles_labels()
        axes[0, 0].figure.legend(*entries, loc="outside lower center", ncols=3)
    return figure


@styled()
def plot_prices(targets: Sequence[tuple[str, pd.Series, np.ndarray, int]]) -> Figure:
    """Each series' label, its target, the first split's cuts, and how many months are forecast."""
    figure = Figure(figsize=(WIDTH, 0.3 + 2 * len(targets)))
    axes = figure.subplots(len(targets), squeeze=False)
    for ax, (label, price, cuts, n_forecast) in zip(axes.flat, targets, strict=True):
        years = pd.Series(price.index.year + (price.index.month - 1) / 12)
        ax.plot(years, price.to_numpy(), ".-", ms=2, color=BLUE, label="the target")
        ax.hlines(cuts, years.min(), years.max(), GREY, "--", lw=1, label="the first split's cuts")
        start = years[price.notna().to_numpy()].iloc[-n_forecast]
        ax.axvspan(
            start, years.max(), color=ORANGE, alpha=0.12, lw=0, label="months that are forecast"
        )
        ax.set_title(plain(f"{label}: {price.name}"))
        ax.locator_params("x", integer=True)
    legend_below(axes)
    return figure


@styled()
def plot_graphs(networks: Mapping[str, Any]) -> Figure:
    """Each series' fitted `BMICClassifier`, by its label."""
    # An inch a layer, or a deep graph's text would shrink out of sight.
    inches = [min(_n_layers(network.edges_) + 0.6, 20) for network in networks.values()]
    figure = Figure(figsize=(WIDTH, sum(inches)))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1}
    axes = figure.subplots(len(networks), squeeze=False, height_ratios=inches, gridspec_kw=spacing)
    for ax, (label, network) in zip(axes.flat, networks.items(), strict=True):
        plot_network(network, ax)
        ax.set_title(plain(label), weight="bold")
    return figure


@styled()
def plot_uncertainty(table: pd.DataFrame) -> Figure:
    figure, ((_, axes),) = blocks(table, (1, table["model"].nunique()), 3.4, sharey=True)
    for ax, (model, rows) in zip(axes.flat, table.groupby("model", sort=False), strict=True):
        for n_rows, own in rows.groupby("rows"):
            ax.plot(own["distance"], own["epistemic"], "o-", ms=3, label=f"{n_rows:,} rows")
        ax.set(title=model, xlabel="standard deviations from the data's centre", yscale="log")
    axes[0, 0].yaxis.set_major_formatter("{x:g}")
    axes[0, 0].set_ylabel("epistemic entropy (nats)")
    legend_below(axes)
    return figure


def _n_layers(edges: pd.DataFrame) -> int:
    n_layers = 1
    while len(edges):
        edges, n_layers = edges[edges["parent"].isin(edges["child"])], n_layers + 1
    return n_layers


def _accuracies(ax: Axes, table: pd.DataFrame) -> None:
    models = table[~table["model"].isin(_BASELINES)]
    places = np.arange(len(models))
    for place in places[::2]:
        ax.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0)
    if "printed" in models:
        quoted = "printed in the paper, for its own prices"
        ax.plot(models["printed"], places, "kx", ms=7, mew=1.6, label=quoted, zorder=3)
    columns = [column for column in _COLUMNS if column in models]
    for offset, column in zip(np.linspace(-0.3, 0.3, len(columns)), columns, strict=True):
        colour, marker, label = _COLUMNS[column]
        bars = error_bars(models, column)
        style: Any = {"color": colour, "label": label, "ms": 3.5, "elinewidth": 0.8}
        ax.errorbar(models[column], places + offset, xerr=bars, fmt=marker, **style)
    for row in table[table["model"].isin(_BASELINES)].itertuples():
        ax.axvline(row.paper_variant, color="0.3", lw=1, ls=_BASELINES[row.model], label=row.model)
    ax.set_yticks(places, models["model"])
    ax.set_ylim(-0.5, len(models) - 0.5)
