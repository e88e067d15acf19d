"""Where a conclusion tips as an assumption about the gaps is varied."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gapwood.missing.sensitivity import NEUTRAL, tipping_points
from gapwood.plots.style import BLUE, GREY, RED, WIDTH, plain, styled

_LABELS = {
    "delta": "shift of the missing values",
    "selection": "selection slope",
    "variance_inflation": "variance inflation",
    "prior_strength": "prior strength",
}


@styled()
def plot_tipping_point(sweep: pd.DataFrame, term: Any = None, null: float = 0.0) -> Figure:
    """One term of a `sensitivity_sweep`, with its interval, against each setting swept."""
    terms = list(dict.fromkeys(sweep["term"]))
    if term is None and len(terms) == 1:
        term = terms[0]
    if term not in terms:
        raise ValueError(f"term must be one of {terms}, not {term!r}.")
    sweep = sweep[[name == term for name in sweep["term"]]]
    points = tipping_points(sweep, null)
    figure = Figure(figsize=(WIDTH if len(points) > 1 else 0.7 * WIDTH, 3.2))
    panels = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
    for axes, point in zip(panels, points.itertuples(), strict=True):
        part = sweep[sweep["setting"] == point.setting].sort_values("value")
        axes.fill_between(part["value"], part["lower"], part["upper"], color=BLUE, alpha=0.2, lw=0)
        axes.plot(part["value"], part["estimate"], ".-", color=BLUE)
        neutral = part[part["value"] == NEUTRAL[point.setting]]
        axes.plot(neutral["value"], neutral["estimate"], "o", color="black")
        axes.axhline(null, color=GREY, linewidth=0.8)
        tips = [tip for tip in (point.tips_below, point.tips_above) if not np.isnan(tip)]
        for tip in tips:
            axes.axvline(tip, color=RED, linestyle="--")
        where = " and ".join(f"{tip:.3g}" for tip in tips)
        axes.set(
            title=f"tips at {where}" if tips else "does not tip", xlabel=_LABELS[point.setting]
        )
        if point.setting == "prior_strength":
            axes.set_xscale("log")
    panels[0].set_ylabel(f"pooled estimate of {plain(term)}")
    figure.suptitle("Sensitivity of the estimate; the black dot is the ordinary analysis")
    return figure
