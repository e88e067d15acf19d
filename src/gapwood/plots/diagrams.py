"""The papers' diagrams: the tree sampler, what makes a net Bayesian, and the ensembles."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from gapwood.plots.style import BLUE, GREY, WIDTH, styled

_STEP, _MOVE, _QUESTION = _DATA, _MODEL, _RESULT = "#f2f2f2", "#dcecf7", "#fdf0d5"
_SAMPLER_BOXES = {
    "start": (5, 9.5, _STEP, "Start a chain from a small tree"),
    "choose": (5, 8.4, _STEP, "Choose a move at random"),
    "birth": (1.9, 7, _MOVE, "Birth\nsplit a leaf on a new\ncolumn and threshold"),
    "death": (4, 7, _MOVE, "Death\nmerge two sibling\nleaves into one"),
    "split": (6, 7, _MOVE, "Change-split\ngive a node a new\ncolumn and threshold"),
    "rule": (8.1, 7, _MOVE, "Change-rule\nshift a threshold by\na Gaussian step"),
    "size": (5, 5.3, _QUESTION, "How many leaves now hold\nfewer than $p_{min}$ rows?"),
    "sweep": (1.9, 4.2, _MOVE, "Sweep: collapse its parent,\nand treat that as a death"),
    "test": (5, 3.2, _QUESTION, "Metropolis-Hastings test:\nlikelihood, prior and proposal ratios"),
    "accept": (5, 1.8, _STEP, "Take the proposed tree"),
    "reject": (8.1, 3.2, _STEP, "Stay with the current tree"),
    "keep": (5, 0.5, _STEP, "After burn-in, keep one tree in every $sr$ proposals"),
}
_MOVES = ("birth", "death", "split", "rule")
_ACROSS_THEN_DOWN, _DOWN_THEN_ACROSS = "angle,angleA=0,angleB=90", "angle,angleA=90,angleB=0"
_SAMPLER_ARROWS = (
    ("start", "choose", "arc3"),
    *(("choose", move, _ACROSS_THEN_DOWN) for move in (_MOVES[0], _MOVES[3])),
    *(("choose", move, "arc3") for move in _MOVES[1:3]),
    *((move, "size", "arc3") for move in _MOVES),
    ("size", "sweep", _ACROSS_THEN_DOWN),
    ("size", "test", "arc3"),
    ("size", "reject", _ACROSS_THEN_DOWN),
    ("sweep", "test", _DOWN_THEN_ACROSS),
    ("test", "accept", "arc3"),
    ("test", "reject", "arc3"),
    ("accept", "keep", "arc3"),
    ("reject", "keep", _DOWN_THEN_ACROSS),
)
_SAMPLER_ANSWERS = (
    (2.75, 5.45, "one, after a change"),
    (5.25, 4.2, "none"),
    (7.2, 5.45, "any other case"),
    (5.3, 2.4, "accept"),
    (6.75, 3.35, "reject"),
)

_LAYERS = {"inputs": 2, "hidden units": 3, "logits": 2}
_ENSEMBLE_BOXES = {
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
_ENSEMBLE_ARROWS = (
    "prices training, prices test, training network, training partner, network combine, "
    "partner combine, combine label, label score, test score"
)


def _draw_boxes(ax: Axes, boxes: Mapping[str, tuple[float, float, str, str]]) -> dict[str, Text]:
    """Each box is its centre's x and y, its colour and its text."""
    return {
        name: ax.text(
            x, y, text, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "fc": colour}
        )
        for name, (x, y, colour, text) in boxes.items()
    }


def _draw_arrow(ax: Axes, start: Text | tuple[float, float], end: Text, **style: Any) -> None:
    style |= {"arrowstyle": "-|>", "color": "0.2", "patchB": end.get_bbox_patch()}
    if isinstance(start, Text):
        style["patchA"], start = start.get_bbox_patch(), start.get_position()
    ax.annotate("", end.get_position(), start, arrowprops=style, zorder=4)


@styled()
def plot_flowchart() -> Figure:
    figure = Figure(figsize=(WIDTH, 6))
    ax = figure.add_subplot(xlim=(0.2, 9.6), ylim=(0, 10))
    ax.set_axis_off()
    boxes = _draw_boxes(ax, _SAMPLER_BOXES)
    for start, end, path in _SAMPLER_ARROWS:
        _draw_arrow(ax, boxes[start], boxes[end], connectionstyle=path)
    ax.plot([5, 0.6, 0.6, 3.6], [0.5, 0.5, 9.1, 9.1], color="0.2", lw=1, zorder=0)
    _draw_arrow(ax, (3.6, 9.1), boxes["choose"], shrinkA=0)
    ax.text(0.5, 4.8, "until enough trees are kept", rotation=90, ha="right", va="center")
    for x, y, answer in _SAMPLER_ANSWERS:
        ax.text(x, y, answer, ha="center", style="italic")
    return figure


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
    boxes = _draw_boxes(ax, _ENSEMBLE_BOXES)
    for start, end in map(str.split, _ENSEMBLE_ARROWS.split(",")):
        _draw_arrow(ax, boxes[start], boxes[end])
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
