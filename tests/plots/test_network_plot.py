from itertools import combinations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from gapwood import BMICClassifier, plot_network
from gapwood.benchmarks.mic.networks import simulate
from gapwood.datasets.rice_graph import EDGES, LABELS


def drawn(model, **options):
    ax = plot_network(model, Figure(figsize=(9, 7)).subplots(), **options)
    ax.figure.draw_without_rendering()
    boxes = [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    arrows = [patch for patch in ax.patches if isinstance(patch, FancyArrowPatch)]
    return boxes, arrows, {" ".join(text.get_text().split()): text for text in ax.texts}


def test_every_edge_joins_its_boxes_and_shows_its_mic():
    model = BMICClassifier(EDGES, random_state=0).fit(*simulate(300, 0, 0))
    labels = LABELS | {"gold": r"Gold $\nonsense$"}
    boxes, arrows, texts = drawn(model, labels=labels)
    assert len(boxes) == len(arrows) == 9
    assert not any(a.get_bbox().overlaps(b.get_bbox()) for a, b in combinations(boxes, 2))
    for arrow, (parent, child, value) in zip(arrows, model.edges_.to_numpy(), strict=True):
        assert f"{value:.2f}" in texts
        outline = arrow.get_path().get_extents().padded(0.7)
        start, end = (texts[labels[node]].get_position() for node in (parent, child))
        assert start[1] < end[1]
        assert outline.contains(*start)
        assert outline.contains(*end)
    assert len(drawn(model, blanket_only=True)[0]) == 3


def test_a_network_without_edges_shows_the_target_and_counts_the_rest():
    boxes, arrows, texts = drawn(BMICClassifier().fit(np.ones((20, 3)), [0, 1] * 10))
    assert (len(boxes), len(arrows)) == (1, 0)
    assert any("not drawn: 3" in text for text in texts)
