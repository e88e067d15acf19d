"""Kernel ridge regression in local blocks of rows, so that its cost is linear in the rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from gapwood.ensemble.inputs import product_by_row
from gapwood.ensemble.metric import Points, distances, matern
from gapwood.parallel import Progress

_OWN_SHARE = 0.7  # of a block's rows, at most; the others lie just over its border
_LANDMARKS_A_ROW, _ENOUGH_LANDMARKS = 2, 2000
_BLEND = np.array([0.3, 1, 1])  # of how far each row falls short of half: the first leads
_JITTER = 1e-4
_CHEBYSHEV_STEPS = 8  # each leaves a third of the error, for noises four times apart


class Cell(NamedTuple):
    """A place belongs to the cell with the nearest centre."""

    centre: np.ndarray
    rows: np.ndarray


class Block(NamedTuple):
    """A cell's fit, on landmarks in place of its rows."""

    centre: np.ndarray
    landmarks: np.ndarray  # measured from the centre
    coefficients: np.ndarray  # (landmarks, outputs)


def cells_of(places: np.ndarray, block_rows: int) -> list[Cell]:
    """Up to two blocks' worth of rows stay together."""
    if len(places) <= 2 * block_rows:
        return [Cell(places.mean(axis=0), np.arange(len(places)))]
    centres = np.array(_centres(places, _OWN_SHARE * block_rows))
    away, size = distances(places, centres), min(block_rows, 2 * len(places) // len(centres))
    cells = []
    for centre, beyond in zip(centres, (away - away.min(axis=1, keepdims=True)).T, strict=True):
        count = np.clip((beyond == 0).sum(), size, 2 * block_rows)
        cells.append(Cell(centre, np.argsort(beyond, kind="stable")[:count]))
    return cells


def exact_fits(
    train: Points, places: np.ndarray, noises: list[float], block_rows: int, progress: Progress
) -> np.ndarray:
    """(noises, places, outputs), from the training rows themselves."""
    cells = cells_of(train.places, block_rows)
    nearest = distances(places, np.array([cell.centre for cell in cells])).argmin(axis=1)
    out = np.empty((len(noises), len(places), train.y.shape[1]))
    for k in np.unique(nearest):
        (own, y, weights), centre = train.take(cells[k].rows), cells[k].centre
        gram = matern(distances(own - centre, own - centre))
        across = matern(distances(places[nearest == k] - centre, own - centre))
        progress.advance()
        fitted = np.tensordot(across, solved_at_each(gram, noises, weights, y), 1)
        out[:, nearest == k] = fitted.swapaxes(0, 1)
    return out


def solved_at_each(
    gram: np.ndarray, noises: list[float], weights: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """(rows, noises, outputs): the solution with each noise over the weights on the diagonal.

    Only the middle noise is factored. Preconditioned by that, another's eigenvalues lie between 1
    and the ratio of the noises, so a few steps of Chebyshev's iteration solve it.
    """
    middle = float(np.median(noises))
    factor, ratios = (_factor(gram, middle / weights), False), np.divide(noises, middle)[:, None]
    extra = (middle * (ratios - 1) / weights[:, None, None]).astype(np.float32)
    x = np.zeros((len(y), len(noises), y.shape[1]), np.float32)
    n_steps = _CHEBYSHEV_STEPS if len(noises) > 1 else 1
    for root in np.cos((np.arange(n_steps) + 0.5) * np.pi / n_steps):
        right = (y[:, None] - extra * x).reshape(len(y), -1)
        step = cho_solve(factor, right, check_finite=False).reshape(x.shape) - x
        x += step * 2 / (ratios + 1 + root * (ratios - 1))
    return x


def on_landmarks(train: Points, cell: Cell, noise: float, rng: np.random.Generator) -> Block:
    """The Nyström fit, so that a saved model needs none of the rows."""
    places, y, weights = train.take(cell.rows)
    places, roots = places - cell.centre, np.sqrt(weights)[:, None]
    landmarks = blends(np.unique(places, axis=0), rng)
    factor = _factor(matern(distances(landmarks, landmarks)), _JITTER)
    across = matern(distances(places, landmarks)) * roots
    features = solve_triangular(factor, across.T, trans="T", overwrite_b=True, check_finite=False)
    inner = _factor(features.T @ features, noise), False
    slopes = features @ cho_solve(inner, y * roots, check_finite=False)
    coefficients = solve_triangular(factor, slopes, check_finite=False)
    return Block(cell.centre, landmarks, np.ascontiguousarray(coefficients))


def fitted_at(blocks: tuple[Block, ...], places: np.ndarray) -> np.ndarray:
    centres = np.array([block.centre for block in blocks])
    nearest = distances(places, centres, product_by_row).argmin(axis=1)
    out = np.empty((len(places), blocks[0].coefficients.shape[1]))
    for k in np.unique(nearest):
        centre, landmarks, coefficients = blocks[k]
        kernel = matern(distances(places[nearest == k] - centre, landmarks, product_by_row))
        out[nearest == k] = product_by_row(kernel, coefficients)
    return out


def blends(distinct: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random blends of a row and its two nearest, none of which makes up more than half."""
    ranks = np.arange(len(_BLEND)) % len(distinct)
    near = np.argpartition(distances(distinct, distinct), ranks, axis=1)[:, ranks]
    count = np.clip(_ENOUGH_LANDMARKS, len(distinct), _LANDMARKS_A_ROW * len(distinct))
    near = near[np.resize(rng.permutation(len(distinct)), count)]
    shares = (1 - rng.dirichlet(_BLEND, count)) / 2
    return (distinct[near] * shares[..., None]).sum(axis=1).astype(np.float32)


def _centres(places: np.ndarray, most_rows: float) -> list[np.ndarray]:
    """Of the parts left by halving the places along their principal axis until each is small."""
    centre = places.mean(axis=0)
    if len(places) <= most_rows:
        return [centre]
    centred = places - centre
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    return [own for half in np.array_split(order, 2) for own in _centres(places[half], most_rows)]


def _factor(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The upper Cholesky factor, with as much more on the diagonal as single precision needs."""
    raised = gram.copy()
    np.fill_diagonal(raised, gram.diagonal() + ridge)
    factor, failed = lapack.spotrf(raised.T, overwrite_a=True)
    return _factor(gram, 4 * ridge) if failed else factor
