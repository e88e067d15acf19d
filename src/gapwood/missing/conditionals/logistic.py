"""Logistic regression for two classes, and its multinomial (polytomous) form for more."""

from collections.abc import Callable, Iterable

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.conditionals.newton import Curvature, draw_coefficients, prior_precisions

_MOST_CELLS_HELD = 4_000_000


def fit(problem: ColumnVisit, rng: np.random.Generator) -> Classes:
    previous, size = problem.previous, len(problem.rows.terms)
    classes = previous.classes if isinstance(previous, Classes) else np.unique(problem.values)
    labels = classes.searchsorted(problem.values)
    counts = np.bincount(labels)
    reference = counts.argmax()
    others = np.delete(np.arange(len(classes)), reference)
    if isinstance(previous, Classes):
        start = previous.mode
    else:
        start = np.zeros(len(others) * size)
        start[::size] = np.log(counts[others] / counts[reference])

    held = list(problem.rows.chunks()) if len(labels) * size <= _MOST_CELLS_HELD else None
    curvature = multinomial(lambda: held or problem.rows.chunks(), labels == others[:, None])
    precisions = np.tile(prior_precisions(size, problem.prior_strength), len(others))
    mode, drawn = draw_coefficients(curvature, start, precisions, rng)
    loadings = np.eye(len(classes))[others]
    return Classes(classes, drawn.reshape(-1, size), loadings, np.zeros(len(classes)), mode)


def multinomial(
    chunks: Callable[[], Iterable[tuple[slice, np.ndarray]]], chosen: np.ndarray
) -> Curvature:
    """`chosen` is (classes but the reference, rows); `chunks` gives (terms, rows) in pieces."""
    n_classes = len(chosen)

    def curvature(flat: np.ndarray, second: bool) -> tuple[float, np.ndarray, np.ndarray]:
        coefficients = flat.reshape(n_classes, -1)
        size = coefficients.shape[1]
        value, gradient = 0.0, np.zeros_like(coefficients)
        hessian = np.zeros((len(flat), len(flat)) if second else 0)
        for part, matrix in chunks():
            scores = coefficients @ matrix
            top = np.maximum(scores.max(axis=0), 0.0)
            shares = np.exp(scores - top)
            total = shares.sum(axis=0) + np.exp(-top)
            shares /= total
            value += (scores * chosen[:, part]).sum() - (top + np.log(total)).sum()
            gradient += (chosen[:, part] - shares) @ matrix.T
            if not second:
                continue
            if n_classes > 1:
                spread = (shares[:, None, :] * matrix).reshape(len(flat), -1)
                between = spread @ spread.T
            for c, share in enumerate(shares):
                own = slice(c * size, (c + 1) * size)
                weighted = matrix * np.sqrt(share * (1 - share))
                hessian[own, own] += weighted @ weighted.T
                if n_classes > 1:
                    between[own, own] = 0.0
            if n_classes > 1:
                hessian -= between
        return value, gradient.ravel(), hessian

    return curvature
