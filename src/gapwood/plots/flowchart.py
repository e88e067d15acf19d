"""The sampler as a flow chart."""

from matplotlib.figure import Figure

from gapwood.plots.boxes import PALE_BLUE, PALE_GREY, PALE_YELLOW, draw_arrow, draw_boxes
from gapwood.plots.style import WIDTH, styled

_STEP, _MOVE, _QUESTION = PALE_GREY, PALE_BLUE, PALE_YELLOW
_BOXES = {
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
_ARROWS = (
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
_ANSWERS = (
    (2.75, 5.45, "one, after a change"),
    (5.25, 4.2, "none"),
    (7.2, 5.45, "any other case"),
    (5.3, 2.4, "accept"),
    (6.75, 3.35, "reject"),
)


@styled()
def plot_flowchart() -> Figure:
    figure = Figure(figsize=(WIDTH, 6))
    ax = figure.subplots()
    ax.set(xlim=(0.2, 9.6), ylim=(0, 10))
    ax.set_axis_off()
    boxes = draw_boxes(ax, _BOXES)
    for start, end, path in _ARROWS:
        draw_arrow(ax, boxes[start], boxes[end], connectionstyle=path)
    ax.plot([5, 0.6, 0.6, 3.6], [0.5, 0.5, 9.1, 9.1], color="0.2", lw=1, zorder=0)
    draw_arrow(ax, (3.6, 9.1), boxes["choose"], shrinkA=0)
    ax.text(0.5, 4.8, "until enough trees are kept", rotation=90, ha="right", va="center")
    for x, y, answer in _ANSWERS:
        ax.text(x, y, answer, ha="center", style="italic")
    return figure
