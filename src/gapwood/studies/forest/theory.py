"""Simulations of the three guarantees of section 5.5."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gapwood.datasets.sparse import sparse_regression
from gapwood.missing.ampute import ampute
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.names import (
    COLUMNS,
    DRAW_DISTANCE,
    FAR,
    FAR_DRAWS,
    IMPUTATIONS,
    NOISE_SPLITS,
    NOISE_USED,
    ORACLE_DISTANCE,
    ROWS,
    TRUE_COLUMNS,
)
from gapwood.studies.forest.variants import forests
from gapwood.trees.flat import LEAF

_NEW_ROWS = 200
_GAP_RATE = 0.25

Point = tuple[str, str, str, int, float]
"""The method, a quantity, the size that is varied, that size, and the quantity's value."""


def simulate_claims(
    *,
    repeats: int,
    n_trees: int,
    rows: Sequence[int],
    columns: Sequence[int],
    imputations: Sequence[int],
    seed: int,
) -> pd.DataFrame:
    """While one size is varied, the others are the first of their lists."""

    def points(own: int) -> Iterator[Point]:
        for n in rows:
            yield from _concentration(n, n_trees, own)
            yield from _oracle(n, columns[0], imputations[:1], ROWS, n_trees, own)
        yield from _oracle(rows[0], columns[0], imputations, IMPUTATIONS, n_trees, own)
        for p in columns:
            for method, splits in _noise_splits(rows[0], p, n_trees, own):
                yield method, NOISE_SPLITS, COLUMNS, p, splits.mean() / n_trees
        for n in rows:
            for method, splits in _noise_splits(n, columns[-1], n_trees, own):
                yield method, NOISE_USED, ROWS, n, float(np.mean(splits > 0))

    return pd.DataFrame(
        [(repeat, *p) for repeat in range(repeats) for p in points(derive_seed(seed, repeat))],
        columns=["repeat", "method", "quantity", "varied", "size", "value"],
    )


def _concentration(n: int, n_trees: int, seed: int) -> Iterator[Point]:
    """Two classes whose log odds follow two of n columns."""
    rng = np.random.default_rng(derive_seed(seed, "classes", n))
    X = rng.uniform(-1, 1, (n + _NEW_ROWS, n))
    risk = special.expit(4 * X[:, 0] + 3 * X[:, 1])
    y = rng.random(len(X)) < risk
    for method, make in forests("binary", n_trees=n_trees).items():
        draws = make(random_state=seed).fit(X[:n], y[:n]).predict_draws(X[n:])
        distances = 2 * np.abs(draws[..., 1] - risk[n:]).mean(axis=1)
        yield method, DRAW_DISTANCE, ROWS, n, distances.mean()
        yield method, FAR_DRAWS, ROWS, n, np.mean(distances > FAR)


def _oracle(
    n: int, p: int, imputations: Sequence[int], varied: str, n_trees: int, seed: int
) -> Iterator[Point]:
    """A forest has no coefficients, so its predictions for new rows stand in for them."""
    X, y = sparse_regression(n + _NEW_ROWS, p, random_state=derive_seed(seed, "oracle", n))
    whole, new = X.iloc[:n], X.iloc[n:]
    masked = ampute(whole, "mcar", _GAP_RATE, columns=TRUE_COLUMNS, random_state=seed)
    for method, make in forests("continuous").items():
        oracle = make(n_trees=n_trees * 20, random_state=seed).fit(whole, y[:n]).predict(new)
        for count in imputations:
            model = make(n_trees=n_trees, n_imputations=count, random_state=seed + 1)
            distance = np.sqrt(np.mean((model.fit(masked, y[:n]).predict(new) - oracle) ** 2))
            yield method, ORACLE_DISTANCE, varied, n if varied == ROWS else count, distance


def _noise_splits(n: int, p: int, n_trees: int, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    """How often the whole forest splits on each irrelevant column."""
    X, y = sparse_regression(n, p, random_state=derive_seed(seed, "splits", n, p))
    for method, make in forests("continuous", n_trees=n_trees).items():
        yield method, split_counts(make(random_state=seed).fit(X, y))[len(TRUE_COLUMNS) :]


def split_counts(forest: Any) -> np.ndarray:
    """For each column, the splits on it and on its completed copies."""
    posterior = forest.posterior_
    sources, used = posterior.order, posterior.leaves.trees.column
    if completion := posterior.completion:
        sources = np.append(
            sources, np.tile(sources[completion.scores.columns], completion.n_draws)
        )
    return np.bincount(sources[used[used != LEAF]], minlength=forest.n_features_in_)
