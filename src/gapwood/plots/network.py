"""A drawing of a network's graph, in layers with parents above their children."""

import textwrap
from collections.abc import Mapping
from graphlib import TopologicalSorter
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.bezier import BezierSegment
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from sklearn.utils.validation import check_is_fitted

from gapwood.bayesnet.classifier import BMICClassifier
from gapwood.plots.style import GREY
from gapwood.settings import check_flag

# Lengths are in inches of a figure of the drawing's own size.
_BOX_WIDTH, _BOX_HEIGHT, _LAYER, _SPACE, _LANE = 1.25, 0.38, 1.0, 0.2, 0.1
_LEAST_WIDTH, _NOTE_LINE, _LETTERS_AN_INCH = 5.0, 0.15, 17
_NUMBER_REACH = np.array([0.16, 0.08])
_FONT, _NAME_LETTERS = 8, 18
_TARGET, _BLANKET, _OTHER = "#F7CF78", "#CDE7F7", "white"
_SWEEPS, _SHUFFLES = 6, 12

Edge = tuple[int, int]
Place = Any  # a node, or (edge, layer) where an edge passes through a layer


def plot_network(
    model: BMICClassifier,
    ax: Axes | None = None,
    labels: Mapping[Any, str] | None = None,
    blanket_only: bool = False,
) -> Axes:
    """Draw a Bayesian network's graph, with the MIC of each edge.

    Parameters
    ----------
    model : BMICClassifier
        A fitted network.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. By default, in a new pyplot figure of a fitting size.
    labels : dict or None, default=None
        The text to show for nodes, in place of their names.
    blanket_only : bool, default=False
        Whether to keep only the target's Markov blanket, which decides a row without gaps.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import BMICClassifier, plot_network
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"].to_numpy() > 0
    >>> ax = plot_network(BMICClassifier(random_state=0).fit(X, y), Figure().subplots())
    >>> "target" in [text.get_text() for text in ax.texts]
    True
    """
    check_is_fitted(model)
    graph = model.posterior_.graph
    names = [str((labels or {}).get(node, node)) for node in model.nodes_]
    blanket = graph.blankets()[graph.target]
    mics = dict(zip(graph.edges, model.edges_["mic"], strict=True))
    if check_flag("blanket_only", blanket_only):
        mics = {edge: mic for edge, mic in mics.items() if set(edge) <= blanket | {graph.target}}
    nodes = sorted({graph.target, *(node for edge in mics for node in edge)})
    routes, places = _lay_out(nodes, list(mics))

    xs, ys = np.transpose(list(places.values()))
    width = max(np.ptp(xs) + _BOX_WIDTH + _SPACE, _LEAST_WIDTH)
    left, top, bottom = (xs.min() + xs.max() - width) / 2, -_BOX_HEIGHT, ys.max() + _BOX_HEIGHT
    note = "Orange: the target. Blue: its Markov blanket. Numbers: MIC. Arrows need not be causes."
    if n_left_out := model.n_features_in_ + 1 - len(nodes):
        reason = "outside the blanket" if blanket_only else "without an edge"
        note += f" Columns {reason}, not drawn: {n_left_out:,}."
    lines = textwrap.wrap(note, int(width * _LETTERS_AN_INCH))
    height = bottom - top + _NOTE_LINE * len(lines)
    scale = 1.0
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    else:
        inches = np.array([ax.bbox.width, ax.bbox.height]) / ax.figure.dpi
        scale = min(inches[0] / width, inches[1] / height, 1.25)

    def write(x: float, y: float, text: str, size: float, **style: Any) -> None:
        style = {"ha": "center", "va": "center"} | style
        ax.text(x, y, text, fontsize=size * scale, parse_math=False, **style)

    courses = _through_ports(routes, places)
    spots = _number_spots(courses)
    for edge, points in courses.items():
        strength = np.nan_to_num(mics[edge])
        line: Any = {"lw": (0.6 + 1.8 * strength) * scale, "mutation_scale": 9 * scale}
        ax.add_patch(FancyArrowPatch(path=_curve(points), arrowstyle="-|>", color=GREY, **line))
        text = "n/a" if np.isnan(mics[edge]) else f"{mics[edge]:.2f}"
        x, y = spots[edge]
        write(x, y, text, _FONT - 1, bbox={"fc": "white", "ec": "none", "pad": 0.6})
    for node in nodes:
        x, y = places[node]
        fill = _TARGET if node == graph.target else _BLANKET if node in blanket else _OTHER
        corner = x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2
        rounded = "round,pad=0,rounding_size=0.06"
        box = FancyBboxPatch(corner, _BOX_WIDTH, _BOX_HEIGHT, rounded, fc=fill, ec="0.35", lw=0.8)
        ax.add_patch(box)
        write(x, y, _wrapped(names[node]), _FONT)
    write(left + width / 2, bottom, "\n".join(lines), _FONT - 1, va="top", color="0.35")
    ax.set(xlim=(left, left + width), ylim=(top + height, top))
    ax.set_axis_off()
    return ax


def _wrapped(name: str) -> str:
    """Two lines at most. A long name loses its middle, since names often differ at their end."""
    lines = textwrap.wrap(name, _NAME_LETTERS)
    if len(lines) > 2:
        name = " ".join(name.split())
        lines = [name[:_NAME_LETTERS], "…" + name[_NAME_LETTERS:][1 - _NAME_LETTERS :]]
    return "\n".join(lines)


def _lay_out(
    nodes: list[int], edges: list[Edge]
) -> tuple[dict[Edge, list[Place]], dict[Place, tuple[float, float]]]:
    """The places that each edge visits, one in each layer, and the position of each place."""
    parents = {node: [parent for parent, child in edges if child == node] for node in nodes}
    descent = list(TopologicalSorter(parents).static_order())
    depth: dict[Place, int] = {}
    for node in descent:
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=-1)
    for node in reversed(descent):  # down towards its children, if that shortens the edges
        below = [depth[child] for parent, child in edges if parent == node]
        if len(below) > len(parents[node]):
            depth[node] = min(below) - 1
    routes = {}
    for edge in edges:
        passes = {(edge, layer): layer for layer in range(depth[edge[0]] + 1, depth[edge[1]])}
        routes[edge] = [edge[0], *passes, edge[1]]
        depth |= passes
    links = [link for route in routes.values() for link in pairwise(route)]
    rng = np.random.default_rng(0)
    x = min(
        (_spread(depth, links, rng) for _ in range(_SHUFFLES)),
        key=lambda x: _clutter(x, depth, links),
    )
    return routes, {place: (x[place], depth[place] * _LAYER) for place in depth}


def _spread(
    depth: dict[Place, int], links: list[tuple[Place, Place]], rng: np.random.Generator
) -> dict[Place, float]:
    """From a random start, moves each layer's places as near to their neighbours as they fit."""
    x = dict(zip(depth, rng.random(len(depth)), strict=True))
    layers = [[place for place in depth if depth[place] == d] for d in sorted({*depth.values()})]
    above = {place: [a for a, b in links if b == place] for place in depth}
    below = {place: [b for a, b in links if a == place] for place in depth}
    both = {place: above[place] + below[place] for place in depth}
    for sweep, pulls in enumerate([above, below] * _SWEEPS + [both] * _SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            aims = {p: sum(x[o] for o in pulls[p] or [p]) / (len(pulls[p]) or 1) for p in layer}
            layer.sort(key=aims.__getitem__)
            room = np.array([_LANE if isinstance(p, tuple) else _BOX_WIDTH for p in layer]) + _SPACE
            packed = room.cumsum() - room / 2
            shifts = isotonic_regression([aims[place] for place in layer] - packed).x
            x.update(zip(layer, packed + shifts, strict=True))
    return x


def _clutter(
    x: dict[Place, float], depth: dict[Place, int], links: list[tuple[Place, Place]]
) -> float:
    crossings = sum(
        depth[a] == depth[c] and (x[a] - x[c]) * (x[b] - x[d]) < 0
        for (a, b), (c, d) in combinations(links, 2)
    )
    return crossings + np.ptp(list(x.values()))


def _through_ports(
    routes: dict[Edge, list[Place]], places: dict[Place, tuple[float, float]]
) -> dict[Edge, np.ndarray]:
    """Each edge's points. Edges that meet a box on one side are spread along that side."""
    points = {edge: np.array([places[place] for place in route]) for edge, route in routes.items()}
    for end, inward, side in ((0, 1, 1), (-1, -2, -1)):
        for node in {edge[end] for edge in routes}:
            meeting = [edge for edge in routes if edge[end] == node]
            meeting.sort(key=lambda edge: places[routes[edge][inward]][0])
            for slot, edge in enumerate(meeting, 1):
                across = (slot / (len(meeting) + 1) - 0.5) * _BOX_WIDTH
                points[edge][end] += across, side * _BOX_HEIGHT / 2
    return points


def _hop(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The four points of a Bézier curve that leaves and arrives downwards."""
    middle = (start[1] + end[1]) / 2
    return np.array([start, (start[0], middle), (end[0], middle), end])


def _hops(points: np.ndarray) -> list[np.ndarray]:
    """A curve between each two layers, so that an edge runs straight past the boxes."""
    half = np.array([0, _BOX_HEIGHT / 2])
    starts = [points[0], *(points[1:-1] + half)]
    ends = [*(points[1:-1] - half), points[-1] - half / 2]
    return list(map(_hop, starts, ends))


def _curve(points: np.ndarray) -> Path:
    hops = _hops(points)
    codes = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * len(hops)
    return Path(np.vstack([*hops, points[-1]]), [Path.MOVETO, *codes[1:], Path.LINETO])


def _number_spots(courses: dict[Edge, np.ndarray]) -> dict[Edge, np.ndarray]:
    """A point on each edge for its number, clear of the other edges and numbers if possible."""

    def along(points: np.ndarray, shares: ArrayLike) -> np.ndarray:
        return np.vstack([BezierSegment(hop)(shares) for hop in _hops(points)])

    def clearance(options: np.ndarray, others: list[np.ndarray], reach: ArrayLike) -> np.ndarray:
        obstacles = np.vstack([np.empty((0, 2)), *others])
        return (np.abs(options[:, None] - obstacles) / reach).max(axis=2).min(axis=1, initial=1)

    traced = {edge: along(points, np.linspace(0, 1, 20)) for edge, points in courses.items()}
    spots: dict[Edge, np.ndarray] = {}
    for edge, points in courses.items():
        options = np.vstack([points[1:-1], along(points, [0.5, 0.35, 0.65, 0.2, 0.8, 0.13])])
        lines = [line for other, line in traced.items() if other != edge]
        from_numbers = clearance(options, list(spots.values()), 2 * _NUMBER_REACH)
        spots[edge] = options[
            (clearance(options, lines, _NUMBER_REACH) + 2 * from_numbers).argmax()
        ]
    return spots
