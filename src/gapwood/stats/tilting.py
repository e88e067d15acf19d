"""Moving draws of class probabilities so that they average to a given prediction."""

import numpy as np

from gapwood.compiled import kernel

_MOST_STEPS = 500
_TOLERANCE = 1e-7
_LEAST = 1e-12


def tilted(draws: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(draws, rows, classes) with each row's odds scaled so that they average to its `mean`.

    Every odds ratio between two draws of a row is kept.
    """
    out = np.maximum(draws.transpose(1, 2, 0), _LEAST, order="C")
    _scale_in_turn(out, np.maximum(mean, _LEAST))
    return out.transpose(2, 0, 1)


@kernel
def _scale_in_turn(shares: np.ndarray, mean: np.ndarray) -> None:
    """Iterative proportional fitting of each row's (classes, draws)."""
    n_rows, n_classes, n_draws = shares.shape
    totals = np.empty(n_draws)
    for row in range(n_rows):
        table = shares[row]
        for _ in range(_MOST_STEPS):
            totals[:] = 0
            change = 0.0
            for k in range(n_classes):
                factor = mean[row, k] * n_draws / table[k].sum()
                change = max(change, abs(factor - 1))
                for draw in range(n_draws):
                    table[k, draw] *= factor
                    totals[draw] += table[k, draw]
            for k in range(n_classes):
                for draw in range(n_draws):
                    table[k, draw] /= totals[draw]
            if change < _TOLERANCE:
                break
