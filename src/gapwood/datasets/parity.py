"""Three-way parity among noise: no column, and no pair of columns, says anything alone."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.parallel import seed_sequence

_NOISE_COLUMNS = 20


def parity(n_rows: int, random_state: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
    """Columns from U(-0.5, 0.5); the label is whether x1 * x2 * x3 is positive."""
    rng = np.random.default_rng(seed_sequence(random_state))
    values = rng.uniform(-0.5, 0.5, (n_rows, 3 + _NOISE_COLUMNS))
    X = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(values.shape[1])])
    return X, (values[:, :3].prod(axis=1) > 0).astype(int)
