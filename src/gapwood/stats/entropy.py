"""The entropy of class probabilities."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr


def entropy(probabilities: ArrayLike) -> np.ndarray:
    """Entropy in nats over the last axis, which holds every class. An impossible class adds 0."""
    # Rounding can leave 1 - p just below zero, where entr is -inf.
    shares = np.clip(np.asarray(probabilities, dtype=np.float64), 0.0, 1.0)
    return entr(shares, out=shares).sum(axis=-1)
