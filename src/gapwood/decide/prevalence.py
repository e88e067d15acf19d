"""Probabilities for a population whose classes are more or less common than in the training rows.

This is Bayes' rule with other prior shares. It holds if the rows of each class look alike in both.
"""

from typing import Any

import numpy as np

from gapwood.stats.inputs import as_probabilities


def at_prevalence(probabilities: Any, source: Any, target: Any) -> np.ndarray:
    """(rows, classes), for class shares of `target` in place of the training shares, `source`."""
    weighted = as_probabilities("probabilities", probabilities) * class_weights(source, target)
    return weighted / weighted.sum(axis=1, keepdims=True)


def interval_at_prevalence(
    lower: Any, upper: Any, probabilities: Any, source: Any, target: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's bounds, moved in odds as far as `at_prevalence` moves its probability.

    That is exact whenever the other classes share one weight, and so always for two classes.
    """
    # The floor keeps the other classes' mean weight defined where one class is certain.
    shares = np.maximum(as_probabilities("probabilities", probabilities), 1e-12)
    weights, others = class_weights(source, target), 1 - np.eye(shares.shape[1])
    factor = weights * (shares @ others) / ((shares * weights) @ others)

    def moved(bound: np.ndarray) -> np.ndarray:
        return bound * factor / (bound * factor + (1 - bound))

    return moved(np.asarray(lower, dtype=np.float64)), moved(np.asarray(upper, dtype=np.float64))


def class_weights(source: Any, target: Any) -> np.ndarray:
    """How many of the population's rows each training row of a class stands for, on average 1."""
    before, after = (np.asarray(shares, dtype=np.float64) for shares in (source, target))
    for name, shares in (("source", before), ("target", after)):
        if not ((shares > 0).all() and np.allclose(shares.sum(axis=-1), 1)):
            raise ValueError(f"{name} must hold a share above 0 for each class, and sum to 1.")
    return after / before
