"""The paper's baseline: Breiman's random forest, with gaps filled by proximity."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.forest.planning import MAX_CUTS, columns_to_try
from gapwood.parallel import progress_bar, row_blocks, seed_sequence
from gapwood.settings import check_count
from gapwood.table.binning import MISSING, UNKNOWN, Binning
from gapwood.table.frames import as_frame
from gapwood.trees.flat import FlatTrees
from gapwood.trees.greedy import (
    Sampling,
    class_shares,
    column_kinds,
    grow,
    growth_data,
    uniform_search,
)
from gapwood.trees.traversal import leaves_reached, weighted_sum


class _ProximityForest(TableEstimator):
    """
    Gaps start at their column's median or commonest level. Each round then grows a forest and
    refills them from the observed cells, weighted by how often two rows share a leaf. A new row
    goes down the final forest, taking random sides at its gaps, and is filled from the training
    rows that it meets, so it needs no label. The model therefore holds its training table.

    Parameters
    ----------
    n_trees : int
        Trees in the final forest.
    n_rounds, round_trees : int
        Rounds of refilling, and the trees that each grows.
    max_features : int, "sqrt", "third" or "auto"
        Columns tried at each split. "auto" is a third for amounts and the square root for classes.
    min_leaf : int or "auto"
        The fewest distinct rows in a leaf. "auto" is 5 for amounts and 1 for classes.
    random_state, n_jobs, progress
        As for the Bayesian forests.
    """

    def __init__(
        self,
        *,
        n_trees: int = 500,
        n_rounds: int = 5,
        round_trees: int = 100,
        max_features: int | str = "auto",
        min_leaf: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_rounds = n_rounds
        self.round_trees = round_trees
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def _learn_schema(self, X: Any) -> pd.DataFrame:
        self.__dict__.pop("trees_", None)
        return super()._learn_schema(X)

    def _grow(self, frame: pd.DataFrame, y: np.ndarray, n_classes: int) -> None:
        n, p = frame.shape
        n_trees = check_count("n_trees", self.n_trees, 1)
        round_trees = check_count("round_trees", self.round_trees, 1)
        rounds = [round_trees] * check_count("n_rounds", self.n_rounds, 0, 1000)
        usual = ("sqrt", 1) if n_classes else ("third", 5)
        n_tried = columns_to_try(self.max_features, p) or columns_to_try(usual[0], p) or 1
        min_leaf = usual[1] if self.min_leaf == "auto" else self.min_leaf
        search = uniform_search(p, min(n_tried, p), check_count("min_leaf", min_leaf, 1))
        rng = np.random.default_rng(seed_sequence(self.random_state))

        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: MAX_CUTS)
        n_bins, unordered = column_kinds(self.binning_.columns)
        self.table_ = np.where(unordered[:, None], binned, self.schema_.encode(frame).T)
        gaps = (binned == MISSING) & (n_bins > 0)[:, None]
        self.table_[binned == MISSING] = np.nan
        self.starts_ = np.array(list(map(_typical_bin, binned, unordered)), np.uint16)
        self.filled_ = np.where(gaps, self.starts_[:, None], binned)
        sampling, rounds = Sampling(np.arange(n), n, "plain"), rounds if gaps.any() else []
        with progress_bar(sum(rounds) + n_trees, "Growing trees", self.progress) as progress:
            for turn, size in enumerate([*rounds, n_trees]):
                problem = growth_data(self.filled_, n_bins, unordered, y, n_classes)
                grown = grow(problem, search, sampling, size, rng, self.n_jobs, progress)
                if turn < len(rounds):
                    self.filled_ = self._refill(grown.trees, self.filled_, gaps)
        self.values_ = class_shares(grown) if n_classes else grown.means
        self.feature_importances_ = grown.gains / (grown.gains.sum() or 1)
        self.trees_ = grown.trees

    def _average(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        binned = self.binning_.transform(as_frame(X), type(self).__name__)
        gaps = ((binned == MISSING) | (binned == UNKNOWN)) & (self.starts_ != MISSING)[:, None]
        if gaps.any():
            # A gap that started at the median would find only neighbours near the median.
            binned = np.where(gaps, UNKNOWN if self.n_rounds else self.starts_[:, None], binned)
            binned = self._refill(self.trees_, binned, gaps) if self.n_rounds else binned
        n_trees = len(self.trees_.starts) - 1
        weights = np.full(n_trees, 1 / n_trees)
        return weighted_sum(self.trees_, weights, self.values_, binned, self.n_jobs)

    def _refill(self, trees: FlatTrees, binned: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """A gap whose row shares no leaf with an observed cell keeps its fill."""
        members, binned = _membership(trees, self.filled_).T.tocsr(), binned.copy()
        incomplete = np.flatnonzero(gaps.any(axis=0))
        for block in row_blocks(len(incomplete), 256):
            rows = incomplete[block]
            proximity = _membership(trees, binned.take(rows, axis=1)) @ members
            proximity.sort_indices()  # sums then run in one order, whatever the other rows
            for j in np.flatnonzero(gaps[:, rows].any(axis=1)).tolist():
                own = np.flatnonzero(gaps[j, rows])
                fills, found = self._fills(j, proximity[own])
                binned[j, rows[own[found]]] = fills[found]
        return binned

    def _fills(self, j: int, proximity: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        bins, known = self.binning_.columns[j], np.isfinite(self.table_[j])
        cells, total = np.where(known, self.table_[j], 0), proximity @ known
        if bins.level_bins is not None:
            levels = sparse.csr_array((1.0 * known, (np.arange(len(cells)), cells.astype(int))))
            return (proximity @ levels).toarray().argmax(axis=1), total > 0
        fills = np.empty(len(total), np.uint16)
        bins.assign(proximity @ cells / np.maximum(total, 1), fills)
        return fills, total > 0


def _typical_bin(bins: np.ndarray, unordered: bool) -> int:
    counts = np.bincount(bins, minlength=2)[1:]
    if not counts.any():
        return MISSING
    return 1 + int(counts.argmax() if unordered else counts.cumsum().searchsorted(counts.sum() / 2))


def _membership(trees: FlatTrees, binned: np.ndarray) -> sparse.csr_array:
    """(rows, nodes): 1 at each leaf that a row reaches."""
    nodes = (trees.starts[:-1, None] + leaves_reached(trees, binned)).T
    ends = np.arange(len(nodes) + 1) * nodes.shape[1]
    shape = len(nodes), trees.starts[-1]
    return sparse.csr_array((np.ones(nodes.size), nodes.ravel(), ends), shape=shape)


class ProximityForestRegressor(RegressorMixin, _ProximityForest):
    __doc__ = f"A random forest for amounts, with proximity imputation.\n{_ProximityForest.__doc__}"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` changes nothing, as nothing is validated inside the training rows."""
        frame = self._learn_schema(X)
        amounts = self._learn_target(y, len(frame)).y
        self.centre_ = float(amounts.mean())
        self._grow(frame, amounts - self.centre_, 0)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._average(X)[:, 0] + self.centre_


class ProximityForestClassifier(ClassifierMixin, _ProximityForest):
    __doc__ = f"A random forest for classes, with proximity imputation.\n{_ProximityForest.__doc__}"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` changes nothing, as nothing is validated inside the training rows."""
        frame = self._learn_schema(X)
        labels = self._learn_target(y, len(frame)).y
        self._grow(frame, labels, len(self.classes_))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._average(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
