"""The inner folds on which an ensemble judges its members."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.target import Target
from gapwood.settings import check_count, is_auto
from gapwood.stats.folds import copy_groups, stratified_folds

EFFORTS = {"default": (5, 10_000), "high": (10, 20_000)}
"""The folds that "auto" means, and how many held-out rows are enough."""
_MOST_FOLDS = 100


def held_out_rows(
    frame: pd.DataFrame,
    target: Target,
    n_folds: Any,
    seed: np.random.SeedSequence,
    effort: str = "default",
) -> list[np.ndarray]:
    """The rows that each fold holds out.

    A row is never held out from its own copy or group, nor from the whole of its class. With
    `n_folds="auto"`, a long table uses only as many folds as it takes to hold out enough rows.
    The list is empty if nothing can be held out.
    """
    family, y = target.family, target.y
    groups = copy_groups(frame, y) if target.groups is None else target.groups
    least_folds, enough = EFFORTS[effort]
    if is_auto(n_folds):
        count = int(np.clip(2 * len(y) // enough, least_folds, _MOST_FOLDS))
    else:
        count = check_count("n_folds", n_folds, 2, _MOST_FOLDS)
    folds = stratified_folds(family.strata(y), count, groups, np.random.default_rng(seed))
    if folds.max() == 0:
        return []
    folds[np.isin(groups, groups[family.indispensable(y, folds)])] = -1
    parts = [rows for k in range(count) if len(rows := np.flatnonzero(folds == k))]
    if is_auto(n_folds):
        sizes = np.cumsum([len(rows) for rows in parts])
        return parts[: max(int(np.searchsorted(sizes, 0.9 * enough)) + 1, 2)]
    return parts


def other_rows(held_out: np.ndarray, n_rows: int) -> np.ndarray:
    return np.delete(np.arange(n_rows), held_out)
