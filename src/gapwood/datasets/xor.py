"""The exclusive-or problem of paper 1, section 3.1."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_count, check_share

_DUMMY_SD = 0.2


def xor(
    n_rows: int = 1000, label_noise: float = 0, gap_rate: float = 0, random_state: Any = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """x1, x2 ~ U(-0.5, 0.5), an irrelevant x3 ~ N(0, 0.2²), and y = 1 where x1 * x2 > 0, else 0.

    Each label is flipped with probability `label_noise`, and each cell is then emptied with
    probability `gap_rate`. Neither changes the values that a seed gives.
    """
    n_rows = check_count("n_rows", n_rows, 1)
    check_share("label_noise", label_noise)
    check_share("gap_rate", gap_rate)
    rng = np.random.default_rng(random_state)
    x1, x2 = rng.uniform(-0.5, 0.5, (2, n_rows))
    X = pd.DataFrame({"x1": x1, "x2": x2, "x3": rng.normal(0, _DUMMY_SD, n_rows)})
    y = (x1 * x2 > 0) ^ (rng.random(n_rows) < label_noise)
    return X.mask(rng.random(X.shape) < gap_rate), y.astype(np.int64)
