"""The look that all figures share, and how they are saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#777777"
WIDTH = 10.0
"""Inches that fill the report's column."""

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 10.5,
    "figure.titleweight": "bold",
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """The shared style, as a `with` block or as the decorator `@styled()`."""
    with mpl.rc_context(_STYLE):
        yield


def plain(text: Any) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


@styled()
def save_figure(figure: Figure, path: str | Path) -> None:
    """Writes `path` with the endings .png and .pdf. The same figure gives the same bytes."""
    figure.savefig(Path(path).with_suffix(".png"), dpi=130)
    # The first save has laid the figure out, which is most of the work.
    figure.set_layout_engine("none")
    figure.savefig(Path(path).with_suffix(".pdf"), metadata={"CreationDate": None})
