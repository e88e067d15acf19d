"""The posterior of the event's probability, for cases that are predicted rightly and wrongly."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gapwood.plots.panels import blocks, legend_below, variant_colour
from gapwood.plots.style import styled

_CASES = 4


@styled()
def plot_densities(draws: pd.DataFrame) -> Figure:
    """Cases are judged by the first method, and evenly spaced in its predicted probability."""
    figure, parts = blocks(draws, (2, _CASES), 3.9, sharex=True)
    for rows, axes in parts:
        first = rows[rows["method"] == rows["method"].iloc[0]]
        first = first.assign(p=first["draws"].map(np.mean)).sort_values("p", kind="stable")
        right = (first["p"] > 0.5) == first["y"]
        sides = {"right": (first[right], axes[:, :2]), "wrong": (first[~right], axes[:, 2:])}
        for verdict, (cases, panels) in sides.items():
            picks = np.linspace(0, len(cases) - 1, min(len(cases), _CASES)).round().astype(int)
            for ax in panels.flat[len(picks) :]:
                ax.set_axis_off()
            for ax, case in zip(panels.flat, cases.iloc[picks].itertuples(), strict=False):
                for drawn in rows[rows["row"] == case.row].itertuples():
                    style = {"color": variant_colour(drawn.method), "label": drawn.method}
                    ax.hist(
                        drawn.draws, 40, (0, 1), True, histtype="stepfilled", alpha=0.6, **style
                    )
                outcome = "crisis" if case.y else "no crisis"
                ax.set(title=f"{verdict}: row {case.row}, {outcome}", xlim=(0, 1))
        for ax in axes[-1]:
            ax.set_xlabel("probability of a crisis")
        for ax in axes[:, 0]:
            ax.set_ylabel("density")
        legend_below(axes)
    return figure
