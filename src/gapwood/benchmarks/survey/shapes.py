"""The survey's generated tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Shape(NamedTuple):
    n_rows: int = 5000
    n_columns: int = 20
    n_classes: int = 2
    n_levels: int = 6  # of the text column; a second one always has three
    gap_rate: float = 0.1

    def label(self, name: str) -> str:
        return f"{name}: {self.n_rows:,} x {self.n_columns:,} (generated)"


SHAPES = {
    "tiny": Shape(100, 5),
    "usual": Shape(),
    "long": Shape(n_rows=50_000),
    "ten_times_the_columns": Shape(n_columns=200),
    "wide": Shape(200, 2000),
    "20_classes": Shape(n_classes=20),
    "1000_levels": Shape(n_levels=1000),
    "80_percent_missing": Shape(gap_rate=0.8),
}
BY_ROWS = ("tiny", "usual", "long")
"""The shapes on which commands, and the stacks' other settings, are timed too."""


def correlated(n_rows: int, n_columns: int, rng: np.random.Generator) -> pd.DataFrame:
    """Standard normal columns, whose correlation falls by 0.6 with each column between them."""
    X = rng.normal(size=(n_columns, n_rows))
    for j in range(1, n_columns):
        X[j] = 0.6 * X[j - 1] + 0.8 * X[j]
    return pd.DataFrame(X.T, columns=[f"x{j}" for j in range(n_columns)])


def generate(shape: Shape, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """X with gaps and text, its classes, and the continuous target that they were cut from."""
    rng, n = np.random.default_rng(seed), shape.n_rows
    X = correlated(n, shape.n_columns - 2, rng).round(4)
    place, kind = rng.integers(shape.n_levels, size=n), rng.integers(3, size=n)
    effects = rng.normal(size=shape.n_levels)[place] + X["x2"] * (kind - 1)
    latent = (X["x0"] + np.sin(2 * X["x1"]) + effects + rng.normal(size=n)).to_numpy()
    X = X.assign(place=[f"place {i}" for i in place], kind=np.array(["a", "b", "c"])[kind])
    classes = latent.argsort().argsort() * shape.n_classes // n
    return X.mask(rng.random(X.shape) < shape.gap_rate), classes, latent
