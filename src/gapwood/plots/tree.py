"""A drawing of a model's most probable tree."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.settings import check_count
from gapwood.trees.readable import ReadableNode

_LINE_INCHES = 0.5
_LEVEL_INCHES = 2.3
_LABEL_WIDTH = 26


def plot_tree(
    model: BayesianTreeClassifier, ax: Axes | None = None, max_depth: int | None = 4
) -> Axes:
    """Draw a model's most probable tree, from left to right.

    Parameters
    ----------
    model : BayesianTreeClassifier
        A fitted model.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. By default, in a new pyplot figure of a fitting size.
    max_depth : int or None, default=4
        Deeper branches are folded into one box. None draws them all.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import BayesianTreeClassifier, plot_tree
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"].to_numpy() > 0
    >>> model = BayesianTreeClassifier(random_state=0).fit(X, y)
    >>> plot_tree(model, Figure().subplots()).texts[-1].get_text().splitlines()[0]
    'All rows'
    """
    nodes = model.best_tree()
    limit = len(nodes) if max_depth is None else check_count("max_depth", max_depth, 0)
    places = _lay_out(nodes, limit)
    depth, lines = (max(place[k] for place in places.values()) + 1 for k in (0, 1))
    if ax is None:
        from matplotlib import pyplot

        size = (_LEVEL_INCHES * depth, _LINE_INCHES * (lines + 1))
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    for index, (x, y) in places.items():
        node = nodes[index]
        shown = [places[child][1] for child in node.children if child in places]
        for child_y in shown:
            ax.plot([x, x + 0.5, x + 0.5, x + 1], [y, y, child_y, child_y], color="0.6", lw=0.9)
        folded = bool(node.children) and not shown
        box = {"boxstyle": "round,pad=0.3", "fc": _colour(node), "ec": "0.45", "lw": 0.7}
        ax.text(
            x,
            y,
            _label(node, model.classes_, folded),
            ha="center",
            va="center",
            fontsize=7.5,
            parse_math=False,
            bbox=box | {"ls": "--" if folded else "-"},
        )
    ax.set(xlim=(-0.5, depth - 0.5), ylim=(lines - 0.3, -0.7))
    ax.set_axis_off()
    return ax


def _lay_out(nodes: list[ReadableNode], limit: int) -> dict[int, tuple[float, float]]:
    """Each shown node's depth and line. End nodes get a line each; a split sits between its two."""
    places: dict[int, tuple[float, float]] = {}
    n_lines = 0

    def visit(index: int, depth: int) -> float:
        nonlocal n_lines
        if nodes[index].children and depth < limit:
            line = float(np.mean([visit(child, depth + 1) for child in nodes[index].children]))
        else:
            line, n_lines = n_lines, n_lines + 1
        places[index] = (depth, line)
        return line

    visit(0, 0)
    return places


def _label(node: ReadableNode, classes: Any, folded: bool) -> str:
    best = int(node.probabilities.argmax())
    condition = f"{node.column} {node.condition}".strip() or "All rows"
    lines = textwrap.wrap(condition, _LABEL_WIDTH + 6, max_lines=2, placeholder=" …")
    name = str(classes[best])
    name = name if len(name) <= _LABEL_WIDTH // 2 else name[: _LABEL_WIDTH // 2] + "…"
    summary = f"P({name}) = {node.probabilities[best]:.2f}, {node.counts.sum():,} rows"
    return "\n".join([*lines, summary + (" …" if folded else "")])


def _colour(node: ReadableNode) -> tuple[float, ...]:
    """The likeliest class's colour, paler the closer it is to a guess."""
    best, guess = int(node.probabilities.argmax()), 1 / len(node.probabilities)
    strength = 0.55 * (node.probabilities[best] - guess) / (1 - guess)
    return tuple(1 - strength * (1 - np.array(to_rgb(colormaps["tab10"](best % 10)))))
