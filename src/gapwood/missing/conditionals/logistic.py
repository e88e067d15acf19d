"""Logistic regression for two classes, and its multinomial (polytomous) form for more.

Rubin (1987), Multiple Imputation for Nonresponse in Surveys, pp. 169-170; van Buuren (2018),
Flexible Imputation of Missing Data, section 3.6. R's mice calls them `logreg` and `polyreg`. On
separation, see White, Daniel and Royston (2010), Computational Statistics & Data Analysis 54.
"""

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.conditionals.glm import Loss, draw_coefficients, prior_precisions, summed
from gapwood.missing.design import Design
from gapwood.stats.logistic import logistic_loss
from gapwood.stats.newton import Expansion

_MOST_CELLS_HELD = 4_000_000


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Classes:
    previous, size = visit.previous, len(visit.rows.terms)
    classes = previous.classes if isinstance(previous, Classes) else np.unique(visit.values)
    labels = classes.searchsorted(visit.values)
    counts = np.bincount(labels)
    reference = counts.argmax()
    others = np.delete(np.arange(len(classes)), reference)
    if isinstance(previous, Classes):
        start = previous.mode
    else:
        start = np.zeros(len(others) * size)
        start[::size] = np.log(counts[others] / counts[reference])

    loss = multinomial_loss(visit.rows, labels == others[:, None])
    precisions = np.tile(prior_precisions(size, visit.prior_strength), len(others))
    mode, drawn = draw_coefficients(loss, start, precisions, rng)
    loadings = np.eye(len(classes))[others]
    return Classes(classes, drawn.reshape(-1, size), loadings, np.zeros(len(classes)), mode)


def multinomial_loss(rows: Design, observed: np.ndarray) -> Loss:
    """`observed` is (classes but the reference, rows)."""
    held = list(rows.chunks()) if len(rows) * len(rows.terms) <= _MOST_CELLS_HELD else None

    def loss(flat: np.ndarray, with_hessian: bool) -> Expansion:
        weights = flat.reshape(len(observed), -1)
        return summed(
            logistic_loss(
                weights, terms, observed[:, part], reference=True, with_hessian=with_hessian
            )
            for part, terms in held or rows.chunks()
        )

    return loss
