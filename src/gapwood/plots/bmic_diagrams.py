"""Paper 3's two drawings: what makes a net Bayesian, and how the ensembles are built."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapwood.plots.boxes import PALE_BLUE, PALE_GREY, PALE_YELLOW, draw_arrow, draw_boxes
from gapwood.plots.style import BLUE, GREY, WIDTH, styled

_LAYERS = {"inputs": 2, "hidden units": 3, "logits": 2}
_DATA, _MODEL, _RESULT = PALE_GREY, PALE_BLUE, PALE_YELLOW
_BOXES = {
    "prices": (0.55, 2.5, _DATA, "Monthly\nprices"),
    "training": (2.1, 2.5, _DATA, "Training months:\nlearn the labels' cuts,\nthen fit"),
    "test": (2.1, 0.3, _DATA, "Test months:\nheld back"),
    "network": (4.5, 3.7, _MODEL, "BMIC\nMIC proposes edges, BIC\nchooses; or a given graph"),
    "partner": (
        4.5,
        1.6,
        _MODEL,
        "One partner\nBNN, PBN, logistic regression, SVM,\nrandom forest, neural net, XGBoost,\n"
        "KNN, naive Bayes or decision tree",
    ),
    "combine": (
        7.2,
        2.5,
        _RESULT,
        "Combine probabilities\nsoft vote (Algorithm 1),\nmodel averaging or stacking",
    ),
    "label": (9.2, 2.5, _RESULT, "The likeliest\nlabel"),
    "score": (9.2, 0.3, _RESULT, "Accuracy, log loss,\nBrier score"),
}
_ARROWS = (
    "prices training, prices test, training network, training partner, network combine, "
    "partner combine, combine label, label score, test score"
)


@styled()
def plot_nets() -> Figure:
    figure = Figure(figsize=(WIDTH, 3.6))
    titles = (
        "Ordinary net: each weight is one number",
        "Bayesian net: each weight is a distribution",
    )
    for ax, title, bayesian in zip(figure.subplots(1, 2), titles, (False, True), strict=True):
        _net(ax, bayesian)
        ax.set(title=title, xlim=(-0.25, 2.25), ylim=(-1.55, 1.35))
        ax.set_axis_off()
    return figure


@styled()
def plot_framework() -> Figure:
    figure = Figure(figsize=(WIDTH, 3.3))
    ax = figure.add_subplot(xlim=(0, 10), ylim=(-0.2, 4.4))
    ax.set_axis_off()
    boxes = draw_boxes(ax, _BOXES)
    for start, end in map(str.split, _ARROWS.split(",")):
        draw_arrow(ax, boxes[start], boxes[end])
    return figure


def _net(ax: Axes, bayesian: bool) -> None:
    layers = [
        [np.array([x, y - (size - 1) / 2]) for y in range(size)]
        for x, size in enumerate(_LAYERS.values())
    ]
    rng, along = np.random.default_rng(0), np.linspace(-0.11, 0.11, 41)
    for before, after in itertools.pairwise(layers):
        for start, end in itertools.product(before, after):
            ax.plot(*np.transpose([start, end]), color="0.8", lw=1, zorder=1)
            # Nearer the wider layer, where the links lie furthest apart.
            x, y = start + (end - start) * (2 / 3 if len(after) > len(before) else 1 / 3)
            centre, spread = rng.uniform(-0.04, 0.04), rng.uniform(0.012, 0.03)
            ax.plot(x + along[[0, -1]], [y - 0.07] * 2, color=GREY, lw=1, zorder=3)
            if bayesian:
                density = 0.2 * np.exp(-0.5 * ((along - centre) / spread) ** 2)
                ax.fill_between(x + along, y - 0.07, y - 0.07 + density, color=BLUE, lw=0, zorder=2)
            else:
                ax.plot([x + centre] * 2, [y - 0.07, y + 0.13], color=BLUE, lw=2, zorder=2)
    for name, units in zip(_LAYERS, layers, strict=True):
        xs, ys = np.transpose(units)
        ax.scatter(xs, ys, s=520, c=_DATA, edgecolors="0.2", zorder=4)
        ax.text(units[0][0], -1.45, name, ha="center")
