"""From the draws of a probit's sums to those of its probabilities."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from gapwood.compiled import inlined, lean_kernel

_STRETCH, _MOST_STRETCH = 4.0, 3.0  # chosen on simulations, for coverage against width
_STEPS, _REACH = 256, 8  # of the table of the normal tail: points to a unit, and units


def unshrunk(draws: np.ndarray, usual: float, pull: float) -> np.ndarray:
    """Each row's draws, with those on the side away from the `usual` value stretched.

    The prior pulls a row toward that value, so that intervals hold over all rows but miss the
    extreme ones. In standard deviations of its draws, a row is pulled by about its distance times
    that deviation, times `pull`.
    """
    out = np.array(draws, np.float64, order="C")
    _stretch(out, float(usual), float(pull), np.zeros((2, out.shape[1])))
    return out


def class_chances(latents: Sequence[np.ndarray] | np.ndarray, order: np.ndarray) -> np.ndarray:
    """(classes, rows, draws). Step k's (draws, rows) are for `order[k]` against later classes."""
    out = np.empty((len(order), *latents[0].shape[::-1]))
    out[order[-1]] = 1
    for label, latent in zip(order, latents, strict=False):
        _take_share(np.ascontiguousarray(latent, np.float64), _CUBICS, out[label], out[order[-1]])
    return out


def _tail_cubics() -> np.ndarray:
    """(steps, 4): Hermite's cubics through the normal tail, within 3e-9 of its own size."""
    points = np.arange(_REACH * _STEPS + 1) / _STEPS
    tail, slope = ndtr(-points), -np.exp(-(points**2) / 2) / math.sqrt(2 * math.pi) / _STEPS
    rise, first, last = np.diff(tail), slope[:-1], slope[1:]
    return np.column_stack([tail[:-1], first, 3 * rise - 2 * first - last, first + last - 2 * rise])


_CUBICS = _tail_cubics()


@lean_kernel
def _stretch(draws: np.ndarray, usual: float, pull: float, zeros: np.ndarray) -> None:
    # Each row's sums run in the order of the draws, however many rows there are.
    (n_draws, n_rows), mean, pulled = draws.shape, zeros[0], zeros[1]
    for draw in range(n_draws):
        for row in range(n_rows):
            mean[row] += draws[draw, row] * (1 / n_draws)
    for draw in range(n_draws):
        for row in range(n_rows):
            deviation = draws[draw, row] - mean[row]
            pulled[row] += deviation * deviation
    for row in range(n_rows):
        pulled[row] = pull * (mean[row] - usual) * math.sqrt(pulled[row] / n_draws)
    for draw in range(n_draws):
        for row in range(n_rows):
            deviation = draws[draw, row] - mean[row]
            stretch = min(_STRETCH * pulled[row] * pulled[row], _MOST_STRETCH)
            draws[draw, row] += stretch * deviation * (deviation * pulled[row] > 0)


@lean_kernel
def _take_share(
    latent: np.ndarray, cubics: np.ndarray, taken: np.ndarray, remaining: np.ndarray
) -> None:
    for draw in range(latent.shape[0]):
        for row in range(latent.shape[1]):
            # One minus the larger share would round to zero.
            smaller, is_above = _tail(abs(latent[draw, row]), cubics), latent[draw, row] >= 0
            whole, rest = remaining[row, draw], 1 - smaller - smaller
            taken[row, draw] = whole * (smaller + rest * is_above)
            remaining[row, draw] = whole * (smaller + rest * (not is_above))


@inlined
def _tail(distance: float, cubics: np.ndarray) -> float:
    """The table is several times quicker than the library."""
    if not distance < _REACH:
        return math.erfc(distance / math.sqrt(2.0)) / 2
    step = np.uint32(distance * _STEPS)
    part, terms = distance * _STEPS - step, cubics[step]
    return terms[0] + part * (terms[1] + part * (terms[2] + part * terms[3]))
