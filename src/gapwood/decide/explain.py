"""What any model's predictions depend on, found by changing one cell at a time and asking again.

`predict` takes a DataFrame and returns (rows, outputs), as the target's outcome family has them.
Changed rows are sent to it in large batches, as each call has a fixed cost.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gapwood.core.target import Target

Predict = Callable[[pd.DataFrame], np.ndarray]

_BATCH_CELLS, _BATCH_ROWS = 4_000_000, 50_000


def predict_changed(
    predict: Predict,
    X: pd.DataFrame,
    rows: np.ndarray,
    columns: np.ndarray,
    source: pd.DataFrame,
    donors: np.ndarray,
) -> np.ndarray:
    """Predictions of each of `rows`, with its cell in `columns` taken from a row of `source`."""
    size = int(np.clip(_BATCH_CELLS // X.shape[1], 1, _BATCH_ROWS))
    parts = []
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        batch = X.take(rows[part]).reset_index(drop=True)
        for j in np.unique(columns[part]):
            changed, cells = columns[part] == j, batch.iloc[:, j].array.copy()
            cells[changed] = source.iloc[:, j].array.take(donors[part][changed])
            batch.isetitem(j, cells)
        parts.append(predict(batch))
    return np.concatenate(parts)


def loss_increase(
    predict: Predict,
    X: pd.DataFrame,
    target: Target,
    columns: np.ndarray,
    source: pd.DataFrame,
    n_repeats: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(rows, columns): permutation importance, the loss added by a random `source` row's cell.

    The model must not have been fitted on X, or what it has memorised counts as important.
    """
    shape = len(X), len(columns), n_repeats
    rows, places, _ = np.indices(shape).reshape(3, -1)
    donors = rng.integers(len(source), size=len(rows))
    changed = predict_changed(predict, X, rows, columns[places], source, donors)
    y, row_loss = target.y, target.family.row_loss
    return row_loss(changed, y[rows]).reshape(shape).mean(axis=2) - row_loss(predict(X), y)[:, None]


def partial_dependence(
    predict: Predict, X: pd.DataFrame, columns: Sequence[int], source: pd.DataFrame, n_points: int
) -> list[tuple[pd.Series, np.ndarray]]:
    """For each column, values from `source`, and the mean prediction if all of X held each.

    The values are quantiles or the commonest labels, and last a gap if the column has any.
    """
    grids = [_grid(source.iloc[:, j], n_points) for j in columns]
    sizes = [len(grid) for grid in grids]
    changed = predict_changed(
        predict,
        X,
        np.tile(np.arange(len(X)), sum(sizes)),
        np.repeat(np.repeat(columns, sizes), len(X)),
        source,
        np.repeat(np.concatenate(grids), len(X)),
    )
    means = np.split(changed.reshape(sum(sizes), len(X), -1).mean(axis=1), np.cumsum(sizes)[:-1])
    return [
        (source.iloc[grid, j], mean) for j, grid, mean in zip(columns, grids, means, strict=True)
    ]


def is_ordered(cells: pd.Series) -> bool:
    """Whether a column holds numbers or dates, rather than labels."""
    return cells.dtype.kind in "iufmM"


def _grid(cells: pd.Series, n_points: int) -> np.ndarray:
    """Rows that hold the values to try. Real cells keep a column's type and its possible values."""
    codes = pd.factorize(cells, sort=is_ordered(cells))[0]
    present = np.flatnonzero(codes >= 0)
    _, firsts, counts = np.unique(codes[present], return_index=True, return_counts=True)
    if not is_ordered(cells):
        chosen = np.argsort(-counts, kind="stable")[:n_points]
    elif len(counts) <= n_points:
        chosen = np.arange(len(counts))
    else:
        shares = np.linspace(0.025, 0.975, n_points)
        chosen = np.unique(np.searchsorted(counts.cumsum(), np.multiply(shares, len(present))))
    return np.concatenate([present[firsts[chosen]], np.flatnonzero(codes < 0)[:1]])
