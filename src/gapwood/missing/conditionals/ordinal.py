"""The adjacent-category logit model for ordered classes: one slope for every step up the scale.

Agresti (2010), Analysis of Ordinal Categorical Data, 2nd edition, section 4.1. It fits much as
proportional odds do, and has no thresholds that a draw could put out of order.
"""

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.conditionals.glm import draw_coefficients, prior_precisions, summed
from gapwood.missing.profile import Profile
from gapwood.stats.logistic import softmax_loss
from gapwood.stats.newton import Expansion

_OFFSET_SD = 30.0  # the ends of a long scale are very unlikely for an average row


def ranks(profile: Profile, values: np.ndarray) -> np.ndarray:
    """Each value's place on the scale."""
    if profile.order:
        return 1.0 * np.argsort(profile.order)[values.astype(np.intp)]
    return 1.0 * np.unique(values, return_inverse=True)[1]


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Classes:
    classes, labels, counts = np.unique(visit.values, return_inverse=True, return_counts=True)
    scale = ranks(visit.profile, classes)
    reference, size = counts.argmax(), len(visit.rows.terms) - 1
    others = np.delete(np.arange(len(classes)), reference)
    scores, observed = (scale - scale[reference])[others], labels == others[:, None]

    def loss(point: np.ndarray, with_hessian: bool) -> Expansion:
        def of_chunk(part: slice, matrix: np.ndarray) -> Expansion:
            terms, seen = matrix[1:], observed[:, part]
            logits = point[size:, None] + np.outer(scores, point[:size] @ terms)
            value, chances = softmax_loss(logits, seen, reference=True)
            gradient = np.append(terms @ (scores @ (chances - seen)), (chances - seen).sum(axis=1))
            if not with_hessian:
                return value, gradient, np.empty(0)
            mean = scores @ chances
            slopes = (terms * (scores**2 @ chances - mean**2)) @ terms.T
            mixed = (chances * (scores[:, None] - mean)) @ terms.T
            offsets = np.diag(chances.sum(axis=1)) - chances @ chances.T
            return value, gradient, np.block([[slopes, mixed.T], [mixed, offsets]])

        return summed(of_chunk(*chunk) for chunk in visit.rows.chunks())

    start = np.append(np.zeros(size), np.log(counts[others] / counts[reference]))
    if isinstance(visit.previous, Classes) and len(visit.previous.mode) == len(start):
        start = visit.previous.mode
    slopes = prior_precisions(size + 1, visit.prior_strength)[1:]
    precisions = np.append(slopes, np.full(len(others), _OFFSET_SD**-2))
    mode, drawn = draw_coefficients(loss, start, precisions, rng)
    coefficients, loadings = np.append(0.0, drawn[:size])[None], (scale - scale[reference])[None]
    return Classes(classes, coefficients, loadings, np.insert(drawn[size:], reference, 0.0), mode)
