"""Discretisation: each column as a few states, learned from the training rows.

A state is a bin of a coarse `Binning`. Where `has_gaps` is set, a gap is the first state.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import gammaln

from gapwood.bayesnet.graph import UNOBSERVED, count_states
from gapwood.compiled import kernel
from gapwood.dependence.ranks import Ranked, even_parts, in_order
from gapwood.parallel import map_threads
from gapwood.table.binning import MISSING, UNKNOWN, Binning, ColumnBins
from gapwood.table.columns import Column
from gapwood.table.schema import Schema

MAX_STATES = 32
GAP_NAME = "(gap)"
_FINE_BINS = 128
_MAX_LEARNED = 12
_FEW_VALUES = 4
_ROWS_FOR_QUARTERS = 200
_LEVELS_IN_A_NAME = 3


def discretise(
    schema: Schema, X: pd.DataFrame, labels: np.ndarray, n_bins: int | None, n_jobs: int | None
) -> tuple[Binning, np.ndarray, np.ndarray]:
    """The coarse bins, the binned X and each column's optimism.

    Bins are `n_bins` quantiles or, with None, cut by the labels. The optimism is the log of the
    number of partitions that the labels chose from.
    """
    fine, binned = Binning.learn(schema, X, lambda _: (n_bins or _FINE_BINS) - 1)
    optimism = np.zeros(len(binned))

    def coarsen(j: int) -> ColumnBins:
        bins, observed = fine.columns[j], binned[j] != MISSING
        codes = binned[j, observed].astype(np.int64) - 1
        if bins.level_bins is not None and bins.n_bins > MAX_STATES:
            part_of, optimism[j] = _group_levels(codes, labels[observed], supervised=n_bins is None)
        elif bins.level_bins is None and n_bins is None and bins.n_bins > _FEW_VALUES:
            part_of, optimism[j] = _cut_numbers(codes, labels[observed])
        else:
            return bins
        binned[j, observed] = part_of[codes] + 1
        return _merge(bins, part_of)

    columns = map_threads(coarsen, range(len(binned)), n_jobs)
    return Binning(schema, tuple(columns)), binned, optimism


def n_states(bins: ColumnBins) -> int:
    """The number of states. An empty column has one, which is never observed."""
    return max(bins.n_bins + bins.has_gaps, 1)


def as_states(binned: np.ndarray, gap_states: np.ndarray) -> np.ndarray:
    """(columns, rows) of states from 0, given which of the columns have a state for gaps."""
    states = binned.astype(np.int16) - ~gap_states[:, None]
    states[binned == UNKNOWN] = UNOBSERVED
    return states


def state_names(column: Column, bins: ColumnBins) -> list[str]:
    if bins.level_bins is not None:
        levels = np.array([*column.levels, "rare values"], object)
        names = [_name_levels(levels[bins.level_bins == b + 1]) for b in range(bins.n_bins)]
    elif bins.n_bins > 1:
        cuts = [column.describe(*bins.midpoint(i)) for i in range(bins.n_bins - 1)]
        names = [f"≤ {cuts[0]}", *map("{} to {}".format, cuts, cuts[1:]), f"> {cuts[-1]}"]
    else:
        names = ["any value"] if bins.n_bins or not bins.has_gaps else []
    unique: list[str] = []
    for name in names + [GAP_NAME] * bins.has_gaps:
        while name in unique:
            name += "'"
        unique.append(name)
    return unique[-1:] + unique[:-1] if bins.has_gaps else unique


def _name_levels(levels: np.ndarray) -> str:
    more = len(levels) - _LEVELS_IN_A_NAME
    return ", ".join(levels[:_LEVELS_IN_A_NAME]) + (f" and {more:,} more" if more > 0 else "")


def _cut_numbers(codes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """The most probable partition, with each number of parts equally likely (as in Boullé 2006)."""
    evidence, parts = _partitions(codes, labels)
    n_cuts, n_places = np.arange(len(parts)), codes.max()
    ways = gammaln(n_places + 1) - gammaln(n_cuts + 1) - gammaln(n_places - n_cuts + 1)
    if best := np.argmax(evidence - ways):
        return parts[best], ways[best]
    # A column that says nothing of the class by itself may still do so together with another.
    return even_parts(np.bincount(codes), 4 if len(codes) >= _ROWS_FOR_QUARTERS else 2), 0.0


def _group_levels(
    codes: np.ndarray, labels: np.ndarray, supervised: bool
) -> tuple[np.ndarray, float]:
    """Levels with like class shares together; failing that, the commonest apart from the rest."""
    totals = np.bincount(codes)
    if supervised:
        places = np.empty(len(totals), np.int64)
        places[codes] = in_order(Ranked(codes, False), Ranked(labels, False))[0]
        places = even_parts(np.bincount(places[codes]), _FINE_BINS)[places]
        evidence, parts = _partitions(places[codes], labels)
        # The order came from the labels too, so the penalty is that of any grouping of the levels.
        n_parts = np.arange(len(parts)) + 1
        ways = len(totals) * np.log(n_parts) - gammaln(n_parts + 1)
        if best := np.argmax(evidence - ways):
            return parts[best][places], ways[best]
    return np.minimum(np.argsort(-totals, kind="stable").argsort(), MAX_STATES - 1), 0.0


def _partitions(codes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = count_states(np.stack([codes, labels]), (codes.max() + 1, labels.max() + 1))
    totals = counts.sum(axis=0) + 1
    return best_partitions(counts, totals / totals.sum() * 2, _MAX_LEARNED)


def _merge(bins: ColumnBins, part_of: np.ndarray) -> ColumnBins:
    n_bins = int(part_of.max()) + 1
    if bins.level_bins is not None:
        level_bins, known = bins.level_bins.copy(), bins.level_bins != UNKNOWN
        level_bins[known] = part_of[level_bins[known] - 1] + 1
        return replace(bins, n_bins=n_bins, level_bins=level_bins)
    assert bins.cuts is not None
    assert bins.spacings is not None
    kept = np.flatnonzero(np.diff(part_of))
    return replace(bins, n_bins=n_bins, cuts=bins.cuts[kept], spacings=bins.spacings[kept])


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
