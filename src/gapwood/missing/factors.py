"""The few strong principal components of a wide table, as predictors for every column.

Where many columns share a factor, which of them best predict a target is mostly luck. Selecting
those would absorb the target's own noise and weaken its real relations. A component needs no
selection, and holds too little of any one column to give it away.
"""

import numpy as np

from gapwood.missing.design import Design

_MOST_FACTORS, _ROWS_PER_FACTOR, _MOST_ROWS = 10, 15, 1000


def find_factors(table: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(factors, terms): the weights that give each factor's score, of variance 1."""
    n, size = table.shape[1], len(terms) - 1
    if 2 * size < n:
        return np.empty((0, len(terms)))
    rows = np.arange(0, n, -(-n // _MOST_ROWS), dtype=np.uint32)
    matrix = Design(table, rows, terms).matrix()
    matrix[0] = 0.0
    variances, scores = np.linalg.eigh(matrix.T @ matrix / len(rows))
    by_chance = (1 + np.sqrt(size / len(rows))) ** 2  # the Marchenko-Pastur edge
    strong = np.flatnonzero(variances > max(2 * by_chance, n / 10))[::-1]
    strong = strong[: min(_MOST_FACTORS, n // _ROWS_PER_FACTOR)]
    weights = matrix @ scores[:, strong] / (variances[strong] * np.sqrt(len(rows)))
    return np.ascontiguousarray(weights.T)


def with_factors(table: np.ndarray, terms: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`table` with each factor's scores as a further column. Gaps count as average cells."""
    if len(factors) == 0:
        return table
    design = Design(table, np.arange(table.shape[1], dtype=np.uint32), terms[: factors.shape[1]])
    return np.vstack([table, *map(design.combine, factors)])
