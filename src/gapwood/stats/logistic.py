"""The negative log likelihood of logistic regression, for two classes or more.

`observed` is (classes, rows), and true at each row's class. With `reference`, one further class is
implied: its logit is 0, and it is the class of the rows that have no other.
"""

import numpy as np

from gapwood.stats.newton import Expansion


def softmax_loss(
    logits: np.ndarray,
    observed: np.ndarray,
    *,
    reference: bool = False,
    weights: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """The summed log loss of (classes, rows) logits, and their probabilities."""
    top = logits.max(axis=0, initial=0.0 if reference else -np.inf)
    probabilities = np.exp(logits - top)
    total = probabilities.sum(axis=0) + (np.exp(-top) if reference else 0.0)
    probabilities /= total
    each, own = top + np.log(total), logits * observed
    if weights is not None:
        each, own = each * weights, own * weights
    return each.sum() - own.sum(), probabilities


def logistic_loss(
    coefficients: np.ndarray,
    terms: np.ndarray,
    observed: np.ndarray,
    *,
    reference: bool = False,
    with_hessian: bool = False,
) -> Expansion:
    """For (classes, terms) coefficients and (terms, rows). Derivatives run class by class."""
    loss, probabilities = softmax_loss(coefficients @ terms, observed, reference=reference)
    gradient = ((probabilities - observed) @ terms.T).ravel()
    return loss, gradient, logistic_hessian(probabilities, terms) if with_hessian else np.empty(0)


def logistic_hessian(probabilities: np.ndarray, terms: np.ndarray) -> np.ndarray:
    size = len(terms)
    if len(probabilities) == 1:
        hessian = np.empty((size, size))
    else:
        weighted = (probabilities[:, None] * terms).reshape(len(probabilities) * size, -1)
        hessian = -(weighted @ weighted.T)
    for k, p in enumerate(probabilities):
        own, weighted = slice(k * size, (k + 1) * size), terms * np.sqrt(p * (1 - p))
        hessian[own, own] = weighted @ weighted.T
    return hessian
