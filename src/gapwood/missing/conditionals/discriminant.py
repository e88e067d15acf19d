"""Linear discriminant analysis with shrunken class means, for columns with many levels.

It implies a multinomial logit, but takes one pass over the rows however many levels there are.

Brand (1999), Development, Implementation and Evaluation of Multiple Imputation Strategies for the
Statistical Analysis of Incomplete Data Sets. R's mice calls it `lda`; the shrinkage is added here.
"""

import numpy as np
from scipy import linalg, sparse

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.classes import Classes

_MOST_DIRECTIONS = 24


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Classes:
    classes, labels, counts = np.unique(visit.values, return_inverse=True, return_counts=True)
    n, size = len(labels), len(visit.rows.terms)
    offsets = np.log(rng.standard_gamma(counts))
    if size == 1:
        return Classes(classes, np.empty((0, 1)), np.empty((0, len(classes))), offsets, np.empty(0))

    sums, cross = np.zeros((len(classes), size - 1)), np.zeros((size - 1, size - 1))
    for part, matrix in visit.rows.chunks():
        length = matrix.shape[1]
        member = (np.ones(length), labels[part], np.arange(length + 1))
        sums += sparse.csc_array(member, shape=(len(classes), length)) @ matrix[1:].T
        cross += matrix[1:] @ matrix[1:].T
    grand, means = sums.sum(axis=0) / n, sums / counts[:, None]
    # A prior of one row with the overall variance keeps a predictor that the class fixes finite.
    ridge = visit.prior_strength * (cross.diagonal() / n + 1e-6)
    within = (cross - sums.T @ means + np.diag(ridge)) / (n - len(classes) + 1)
    means -= grand
    between = (means.T * counts) @ means
    eigenvalues, directions = linalg.eigh(between, within)

    # Along each direction the variance within a class is 1. Chance alone spreads the class means
    # up to the Marchenko-Pastur edge; what exceeds it is their prior variance.
    chance = (np.sqrt(len(classes) - 1) + np.sqrt(size - 1)) ** 2
    kept = np.flatnonzero(eigenvalues > chance)[-_MOST_DIRECTIONS:]
    directions, variances = directions[:, kept], (eigenvalues[kept] - len(classes) + 1) / n
    precisions = counts[:, None] + 1 / variances
    centres = (means @ directions) * counts[:, None] / precisions
    centres += rng.standard_normal(centres.shape) / np.sqrt(precisions)
    coefficients = np.ascontiguousarray(np.vstack([-grand @ directions, directions]).T)
    offsets -= (centres**2).sum(axis=1) / 2
    return Classes(classes, coefficients, np.ascontiguousarray(centres.T), offsets, np.empty(0))
