"""Tables small enough to enumerate every tree."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_GAP = np.nan


class TinyTable(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    min_leaf: int


def tiny_tables() -> dict[str, TinyTable]:
    return {
        "numbers": TinyTable(
            pd.DataFrame(
                {"a": [1, 2, 2, 3, 5, 5, 9, 9, 20, 20], "b": [0, 1, 0, 1, 1, 0, 1, 0, 0, 1]}
            ),
            np.array([0, 0, 1, 0, 1, 1, 1, 0, 0, 1]),
            min_leaf=2,
        ),
        "gaps": TinyTable(
            pd.DataFrame(
                {"a": [1, 2, 2, 4, _GAP, _GAP, _GAP, 7, 7], "b": [0, 1, 0, 1, 1, 0, 1, 0, 2]}
            ),
            np.array([0, 0, 1, 1, 0, 0, 1, 1, 1]),
            min_leaf=2,
        ),
        "mixed": TinyTable(
            pd.DataFrame(
                {
                    "a": [1, 1, 2, _GAP, 2, 3, 3, _GAP, 1, 3, 2, 3],
                    "kind": ["p", "q", "p", "r", None, "q", "r", "p", None, "r", "q", "p"],
                }
            ),
            np.array([0, 1, 0, 2, 2, 1, 2, 0, 1, 2, 1, 1]),
            min_leaf=3,
        ),
        "deep": TinyTable(
            pd.DataFrame({"a": [1, 2, 3, 4, 5, 6]}), np.array([0, 1, 0, 1, 1, 0]), min_leaf=1
        ),
    }
