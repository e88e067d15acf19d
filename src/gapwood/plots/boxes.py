"""Labelled boxes, and arrows between them."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.text import Text

PALE_GREY, PALE_BLUE, PALE_YELLOW = "#f2f2f2", "#dcecf7", "#fdf0d5"


def draw_boxes(ax: Axes, boxes: Mapping[str, tuple[float, float, str, str]]) -> dict[str, Text]:
    """Each box is its centre's x and y, its colour and its text."""
    return {
        name: ax.text(
            x, y, text, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "fc": colour}
        )
        for name, (x, y, colour, text) in boxes.items()
    }


def draw_arrow(ax: Axes, start: Text | tuple[float, float], end: Text, **style: Any) -> None:
    style |= {"arrowstyle": "-|>", "color": "0.2", "patchB": end.get_bbox_patch()}
    if isinstance(start, Text):
        style["patchA"], start = start.get_bbox_patch(), start.get_position()
    ax.annotate("", end.get_position(), start, arrowprops=style, zorder=4)
