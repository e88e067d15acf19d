"""The graph of paper 3's Table 1, and a three-state network on it whose tables are known."""

from typing import Any

import numpy as np
import pandas as pd

LABELS = {
    "vietnam_white": "Vietnamese white rice, export",
    "pakistan_white": "Pakistani white rice, export",
    "thai_white": "Thai white rice, export",
    "gold": "Gold",
    "thai_jasmine": "Thai jasmine rice, export",
    "paddy": "Paddy",
    "jasmine": "Jasmine rice, domestic",
    "exchange_rate": "Baht per US dollar",
    "gasoline": "Gasoline",
}
NODES = tuple(LABELS)
"""Each node stands after its causes."""
EDGES = (
    ("vietnam_white", "pakistan_white"),
    ("pakistan_white", "thai_white"),
    ("thai_white", "gold"),
    ("thai_jasmine", "jasmine"),
    ("thai_jasmine", "paddy"),
    ("thai_jasmine", "exchange_rate"),
    ("paddy", "jasmine"),
    ("jasmine", "exchange_rate"),
    ("exchange_rate", "gasoline"),
)
TARGET = "thai_white"

STATES = ("low", "middle", "high")
ROOT_TABLE = np.array([0.3, 0.4, 0.3])
CAUSE_TABLE = np.array([[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0.1, 0.2, 0.7]])
"""An effect's states, given its cause's. With two causes, it follows either with equal chance."""


def causes(node: str) -> list[str]:
    return [cause for cause, effect in EDGES if effect == node]


def sample_states(n_rows: int, seed: Any) -> pd.DataFrame:
    """Draw independent rows from the three-state network on paper 3's graph.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    seed : int, Generator or None
        The seed.

    Returns
    -------
    DataFrame
        A column for each of the nine nodes, holding "low", "middle" or "high".

    References
    ----------
    .. [1] "Ensemble Modeling with a Bayesian Maximal Information Coefficient-Based Model of
       Bayesian Predictions on Uncertainty Data" (paper 3 of the manual).

    Examples
    --------
    >>> from gapwood.datasets.rice_graph import sample_states
    >>> sample_states(100, seed=0).shape
    (100, 9)
    """
    rng = np.random.default_rng(seed)
    codes: dict[str, np.ndarray] = {}
    for node in NODES:
        given = [CAUSE_TABLE[codes[cause]] for cause in causes(node)]
        chances = np.mean(given, axis=0) if given else ROOT_TABLE
        codes[node] = (rng.random((n_rows, 1)) > chances.cumsum(axis=-1)[..., :-1]).sum(axis=1)
    return pd.DataFrame({node: np.take(STATES, codes[node]) for node in NODES})
