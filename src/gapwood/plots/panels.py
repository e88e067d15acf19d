"""Figures with one block of panels for each data set, and the colours of the methods."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gapwood.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, WIDTH, plain

_VARIANTS = {"paper": ORANGE, "default": BLUE, "random": GREEN, "histogram": PURPLE}


def blocks(
    table: pd.DataFrame, shape: tuple[int, int], height: float, **options: Any
) -> tuple[Figure, list[tuple[pd.DataFrame, np.ndarray]]]:
    """A figure, and for each value of the column `data`, its rows and its titled grid of axes."""
    groups = list(table.groupby("data", sort=False))
    figure = Figure(figsize=(WIDTH, height * len(groups)))
    parts = figure.subfigures(len(groups), squeeze=False, hspace=0.04)[:, 0]
    result = []
    for part, (name, rows) in zip(parts, groups, strict=True):
        part.suptitle(plain(name))
        result.append((rows, part.subplots(*shape, squeeze=False, **options)))
    return figure, result


def legend_below(axes: np.ndarray) -> None:
    """One legend under a block, for everything that its panels label."""
    entries = {
        label: handle
        for ax in axes.flat
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    axes.flat[0].figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=len(entries)
    )


def variant_colour(method: str) -> str:
    """By the first word of a name such as "paper Ext" or "random forest"."""
    return _VARIANTS.get(method.split()[0], GREY)


def error_bars(table: pd.DataFrame, name: str) -> np.ndarray:
    """The distances from a column down to its lower and up to its upper bounds."""
    return np.abs([table[name] - table[f"{name}_lower"], table[f"{name}_upper"] - table[name]])
