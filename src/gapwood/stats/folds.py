"""Cross-validation folds that balance the classes and keep groups together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gapwood.settings import check_count

# Only this many of the weightiest groups are placed one by one; the rest go in bundles.
_PLACED_SINGLY = 2_000
_MOST_COPIES, _MOST_COPIED_SHARE = 10, 0.01


def stratified_folds(
    codes: Any, n_folds: int, groups: Any = None, random_state: Any = None
) -> np.ndarray:
    """Each row's fold, counted from 0, with every class of `codes` spread as evenly as it can be.

    Rows of one group share a fold; rows without a group label count as one group. With fewer rows
    or groups than `n_folds` there are that many folds, so none up to the highest number is empty.
    """
    n_folds = check_count("n_folds", n_folds, 2)
    rng = np.random.default_rng(random_state)
    classes = _numbered("codes", codes)
    if groups is None:
        return _deal(n_folds, rng, classes)
    members = _numbered("groups", groups)
    if len(members) != len(classes):
        raise ValueError(f"groups has {len(members)} entries for {len(classes)} rows.")
    counts = _counts(members, classes)
    if counts.shape[0] > _PLACED_SINGLY:
        members = _bundles(counts, n_folds, rng)[members]
        counts = _counts(members, classes)
    return _place(counts, n_folds, rng)[members]


def copy_groups(frame: pd.DataFrame) -> np.ndarray:
    """A group number for each row, shared by identical rows, so that none predicts its own copy.

    A pattern that very many rows share, such as all gaps, is a kind of case and no set of copies.
    Its rows stay apart, or no model would ever be trained on the kind that it is tested on.
    """
    copies = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    common = np.bincount(copies)[copies] > max(_MOST_COPIES, _MOST_COPIED_SHARE * len(frame))
    return pd.factorize(np.where(common, -1 - np.arange(len(frame)), copies))[0]


def _numbered(name: str, labels: Any) -> np.ndarray:
    if np.ndim(labels) != 1 or len(labels) == 0:
        raise ValueError(f"{name} must hold one label a row, not the shape {np.shape(labels)}.")
    return pd.factorize(pd.Series(labels), use_na_sentinel=False)[0]


def _deal(n_folds: int, rng: np.random.Generator, *keys: np.ndarray) -> np.ndarray:
    """Shuffles, sorts by the keys (the last one first) and deals out like cards."""
    order = rng.permutation(len(keys[0]))
    order = order[np.lexsort([key[order] for key in keys])]
    folds = np.empty(len(order), dtype=np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def _counts(members: np.ndarray, classes: np.ndarray) -> sparse.csr_array:
    """Rows by (group, class), scaled so that sums of squares are chi-square distances."""
    weights = np.bincount(classes)[classes] ** -0.5
    return sparse.csr_array((weights, (members, classes)))


def _bundles(counts: sparse.csr_array, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each group's bundle: light groups led by one class are dealt into `n_folds` alike."""
    weight = counts.power(2).sum(axis=1)
    starts = counts.indptr[:-1]
    owners = np.repeat(np.arange(len(starts)), np.diff(counts.indptr))
    leading = counts.indices[np.lexsort((-counts.data, owners))[starts]].astype(np.intp)
    order = rng.permutation(len(weight))
    heavy, light = np.split(order[np.argsort(-weight[order], kind="stable")], [_PLACED_SINGLY])
    bundles = np.empty(len(weight), dtype=np.intp)
    bundles[heavy] = -1 - np.arange(len(heavy))
    bundles[light] = leading[light] * n_folds + _deal(n_folds, rng, weight[light], leading[light])
    return pd.factorize(bundles)[0]


def _place(counts: sparse.csr_array, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each group, the weightiest first, joins the fold that holds least of its classes."""
    n_groups, n_classes = counts.shape
    held = np.zeros((min(n_folds, n_groups), n_classes))
    sizes = np.zeros(len(held))
    folds = np.empty(n_groups, dtype=np.intp)
    # Without the jitter, groups of distinct sizes would fall the same way for every seed.
    weight = counts.power(2).sum(axis=1) * rng.uniform(1, 2, n_groups)
    for group in np.argsort(-weight):
        cells = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, amounts = counts.indices[cells], counts.data[cells]
        fold = folds[group] = np.lexsort((sizes, held[:, classes] @ amounts))[0]
        held[fold, classes] += amounts
        sizes[fold] += amounts.sum()
    return folds
