"""The best ways to merge neighbouring bins, judged by how well they predict the class."""

import math

import numpy as np

from gapwood.compiled import kernel


@kernel
def best_partitions(
    counts: np.ndarray, prior: np.ndarray, max_parts: int
) -> tuple[np.ndarray, np.ndarray]:
    """For 1, 2, ... parts of `counts` (bins, classes): the best log evidence, each bin's part.

    Each part has its own class shares, with the Dirichlet `prior`.
    """
    n_bins, n_classes = counts.shape
    max_parts = min(max_parts, n_bins)
    best = np.full((max_parts + 1, n_bins + 1), -np.inf)
    best[0, 0] = 0
    starts = np.zeros(best.shape, np.int64)
    strength = prior.sum()
    terms, weights = np.empty(n_classes), np.empty(n_classes)
    for end in range(1, n_bins + 1):
        total, of_classes = strength, 0.0
        for label in range(n_classes):
            weights[label], terms[label] = prior[label], math.lgamma(prior[label])
        for start in range(end - 1, -1, -1):
            for label in range(n_classes):
                if counts[start, label]:
                    weights[label] += counts[start, label]
                    total += counts[start, label]
                    term = math.lgamma(weights[label])
                    of_classes, terms[label] = of_classes + term - terms[label], term
            evidence = of_classes + math.lgamma(strength) - math.lgamma(total)
            for parts in range(1, max_parts + 1):
                if best[parts - 1, start] + evidence > best[parts, end]:
                    best[parts, end], starts[parts, end] = best[parts - 1, start] + evidence, start
    part_of = np.zeros((max_parts, n_bins), np.int64)
    for parts in range(1, max_parts + 1):
        end = n_bins
        for part in range(parts, 0, -1):
            part_of[parts - 1, starts[part, end] : end] = part - 1
            end = starts[part, end]
    return best[1:, n_bins].copy(), part_of
