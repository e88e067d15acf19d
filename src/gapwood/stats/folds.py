"""Cross-validation folds that balance the classes and keep groups together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gapwood.settings import check_count

# Only this many of the heaviest groups are placed one by one; the rest go in bundles.
_PLACED_SINGLY = 2_000
_BEYOND_CHANCE, _PATTERN_SHARE = 3, 0.05
_LEAST_DISPUTES, _DISPUTED_SHARE, _LONE_SHARE = 5, 0.05, 0.1


def stratified_folds(
    codes: Any, n_folds: int, groups: Any = None, random_state: Any = None
) -> np.ndarray:
    """Assign rows to folds, with every class spread as evenly as it can be.

    Parameters
    ----------
    codes : array-like of shape (rows,)
        Each row's class or stratum.
    n_folds : int
        At least 2. With fewer rows or groups there are that many folds, so none is empty.
    groups : array-like of shape (rows,) or None, default=None
        Rows of one group share a fold. Rows without a label count as one group.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.

    Returns
    -------
    ndarray of shape (rows,)
        Each row's fold, counted from 0.

    Examples
    --------
    >>> from gapwood.stats.folds import stratified_folds
    >>> folds = stratified_folds(list("aaaabb"), 2, random_state=0)
    >>> sorted(folds[:4].tolist()), sorted(folds[4:].tolist())
    ([0, 0, 1, 1], [0, 1])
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


def copy_groups(frame: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """A number that copies of a row share, so that no row is predicted from its copy.

    With few columns of few values, rows match by chance, and new rows will match them too. Keeping
    those apart would hide from a model what it can rightly learn. So identical rows are no copies
    if their cells' frequencies explain several of them, if they are a large set that differs in
    `y`, or if they are all gaps. Nor are they in a table where many such sets differ in `y`, as
    copies cannot. A row that was copied to balance classes is a copy even there: its class gives
    it away, by having hardly any row that occurs once.
    """
    twins = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    sizes = np.bincount(twins)[twins]
    if sizes.max() == 1:
        return twins
    log_expected = np.full(len(frame), np.log(len(frame)))
    for _, cells in frame.items():
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        log_expected += np.log(np.bincount(codes) / len(frame))[codes]
    differ = pd.Series(y).groupby(twins).transform("nunique").to_numpy() > 1
    is_pattern = differ & (sizes > max(_PATTERN_SHARE * len(frame), 5))
    by_chance = log_expected >= np.log(np.maximum(sizes / _BEYOND_CHANCE, _BEYOND_CHANCE))
    n_disputed, n_sets = (len(np.unique(twins[rows])) for rows in (differ, sizes > 1))
    if n_disputed >= max(_LEAST_DISPUTES, _DISPUTED_SHARE * n_sets):
        by_chance |= pd.Series(sizes == 1).groupby(y).transform("mean").to_numpy() >= _LONE_SHARE
    is_own = by_chance | is_pattern | frame.isna().all(axis=1).to_numpy()
    return pd.factorize(np.where(is_own, -1 - np.arange(len(frame)), twins))[0]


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
    """Each group, the heaviest first, joins the fold that holds least of its classes."""
    n_groups, n_classes = counts.shape
    held = np.zeros((min(n_folds, n_groups), n_classes))
    sizes = np.zeros(len(held))
    folds = np.empty(n_groups, dtype=np.intp)
    # Without the jitter, groups of distinct sizes would fall the same way for every seed.
    weight = counts.power(2).sum(axis=1) * rng.uniform(1, 2, n_groups)
    for group in np.argsort(-weight):
        cells = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, weights = counts.indices[cells], counts.data[cells]
        fold = folds[group] = np.lexsort((sizes, held[:, classes] @ weights))[0]
        held[fold, classes] += weights
        sizes[fold] += weights.sum()
    return folds
