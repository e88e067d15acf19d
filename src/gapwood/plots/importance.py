"""How often the trees split on each column, and on each column's gaps."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapwood.plots.panels import blocks, variant_colour
from gapwood.plots.style import plain, styled

_VARIANTS = ("paper", "default")


@styled()
def plot_importance(importance: pd.DataFrame, indicators: pd.DataFrame) -> Figure:
    """For each data set of `indicators`: Cont, ContCat, Ext's columns and Ext's indicators."""
    figure, parts = blocks(importance[importance["data"].isin(indicators["data"])], (4, 1), 6.4)
    for rows, axes in parts:
        columns = list(rows["column"].unique())
        by_value, by_gap = (
            rows.pivot(index="column", columns="method", values=name).loc[columns]
            for name in ("split_share", "missingness_split_share")
        )
        gappy = set(indicators.loc[indicators["data"] == rows["data"].iloc[0], "column"])
        panels = {
            "Cont": ("Cont", by_value + by_gap),
            "ContCat": ("ContCat", by_value + by_gap),
            "Ext: the columns' values": ("Ext", by_value),
            "Ext: the indicators of gaps": ("Ext", by_gap[by_gap.index.isin(gappy)]),
        }
        for ax, (title, (treatment, shares)) in zip(axes[:, 0], panels.items(), strict=True):
            _bars(ax, shares, treatment)
            ax.set_title(title, loc="left")
        for ax in axes[:2, 0]:
            ax.tick_params(labelbottom=False)
        axes[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2)
    return figure


def _bars(ax: Axes, shares: pd.DataFrame, treatment: str) -> None:
    places = np.arange(len(shares))
    for offset, variant in zip((-0.2, 0.2), _VARIANTS, strict=True):
        heights = shares[f"{variant} {treatment}"]
        ax.bar(places + offset, heights, 0.4, color=variant_colour(variant), label=variant)
    crowded = len(shares) > 14
    ax.set_xticks(places, map(plain, shares.index), rotation=90 * crowded, fontsize=8 - crowded)
    ax.set(ylabel="share of splits", xlim=(-0.7, len(shares) - 0.3))
