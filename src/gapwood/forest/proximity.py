"""The paper's baseline: Breiman's random forest, with gaps imputed by proximity."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableClassifier, TableEstimator, TableRegressor
from gapwood.core.target import Target
from gapwood.forest.plan import MAX_CUTS, columns_to_try
from gapwood.parallel import progress_bar, row_blocks, seed_sequence
from gapwood.settings import check_count, is_auto
from gapwood.table.binning import MISSING, UNKNOWN, Binning
from gapwood.trees.flat import FlatTrees
from gapwood.trees.greedy import (
    GrownTrees,
    Response,
    Sampling,
    bin_layout,
    class_response,
    class_shares,
    grow,
    growth_data,
    numeric_response,
    uniform_search,
)
from gapwood.trees.traversal import leaves_reached, weighted_sum


class _ProximityForest(TableEstimator):
    _auto_features: str
    _auto_leaf: int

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

    def _learn_schema(self, X: Any, weights: Any = None) -> pd.DataFrame:
        self.__dict__.pop("trees_", None)
        return super()._learn_schema(X, weights)

    @abstractmethod
    def _learn_response(self, target: Target) -> Response: ...

    @abstractmethod
    def _node_values(self, grown: GrownTrees) -> np.ndarray: ...

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Imputes the gaps, and grows the final forest.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Changes nothing, as nothing is validated inside the training rows.

        Returns
        -------
        self
            The fitted model.
        """
        frame, target = self._learn(X, y, sample_weight=sample_weight, groups=groups)
        n, p = frame.shape
        response = self._learn_response(target)
        n_trees = check_count("n_trees", self.n_trees, 1)
        round_trees = check_count("round_trees", self.round_trees, 1)
        rounds = [round_trees] * check_count("n_rounds", self.n_rounds, 0, 1000)
        n_tried = (
            columns_to_try(self.max_features, p) or columns_to_try(self._auto_features, p) or 1
        )
        min_leaf = self._auto_leaf if is_auto(self.min_leaf) else self.min_leaf
        search = uniform_search(p, min(n_tried, p), check_count("min_leaf", min_leaf, 1))
        rng = np.random.default_rng(seed_sequence(self.random_state))

        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: MAX_CUTS)
        n_bins, unordered = bin_layout(self.binning_.columns)
        self.table_ = np.where(unordered[:, None], binned, self.schema_.encode(frame).T)
        gaps = (binned == MISSING) & (n_bins > 0)[:, None]
        self.table_[binned == MISSING] = np.nan
        self.starts_ = np.array(list(map(_typical_bin, binned, unordered)), np.uint16)
        self.filled_ = np.where(gaps, self.starts_[:, None], binned)
        sampling = Sampling(np.arange(n), n, "plain", target.weights)
        rounds = rounds if gaps.any() else []
        with progress_bar(sum(rounds) + n_trees, "Growing trees", self.progress) as progress:
            for turn, size in enumerate([*rounds, n_trees]):
                data = growth_data(self.filled_, n_bins, unordered, response)
                grown = grow(data, search, sampling, size, rng, self.n_jobs, progress)
                if turn < len(rounds):
                    self.filled_ = self._impute(grown.trees, self.filled_, gaps)
        self.values_ = self._node_values(grown)
        self.feature_importances_ = grown.gains / (grown.gains.sum() or 1)
        self.trees_ = grown.trees
        return self

    def _average(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        binned = self.binning_.transform(X, type(self).__name__)
        gaps = ((binned == MISSING) | (binned == UNKNOWN)) & (self.starts_ != MISSING)[:, None]
        if gaps.any():
            # A gap that started at the median would find only neighbours near the median.
            binned = np.where(gaps, UNKNOWN if self.n_rounds else self.starts_[:, None], binned)
            binned = self._impute(self.trees_, binned, gaps) if self.n_rounds else binned
        n_trees = len(self.trees_.starts) - 1
        weights = np.full(n_trees, 1 / n_trees)
        return weighted_sum(self.trees_, weights, self.values_, binned, self.n_jobs)

    def _impute(self, trees: FlatTrees, binned: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """A gap whose row shares no leaf with an observed cell keeps its last imputation."""
        members, binned = _membership(trees, self.filled_).T.tocsr(), binned.copy()
        incomplete = np.flatnonzero(gaps.any(axis=0))
        for block in row_blocks(len(incomplete), 256):
            rows = incomplete[block]
            proximity = _membership(trees, binned.take(rows, axis=1)) @ members
            proximity.sort_indices()  # sums then run in one order, whatever the other rows
            for j in np.flatnonzero(gaps[:, rows].any(axis=1)).tolist():
                own = np.flatnonzero(gaps[j, rows])
                imputed, found = self._impute_column(j, proximity[own])
                binned[j, rows[own[found]]] = imputed[found]
        return binned

    def _impute_column(self, j: int, proximity: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        bins, known = self.binning_.columns[j], np.isfinite(self.table_[j])
        cells, total = np.where(known, self.table_[j], 0), proximity @ known
        if bins.level_bins is not None:
            levels = sparse.csr_array((1.0 * known, (np.arange(len(cells)), cells.astype(int))))
            return (proximity @ levels).toarray().argmax(axis=1), total > 0
        imputed = np.empty(len(total), np.uint16)
        bins.assign(proximity @ cells / np.maximum(total, 1), imputed)
        return imputed, total > 0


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


class ProximityForestRegressor(TableRegressor, _ProximityForest):
    """Breiman's random forest for regression, with gaps imputed by proximity.

    Gaps start at their column's median or commonest level. Each round then grows a forest and
    imputes them from the observed cells, weighted by how often two rows share a leaf. A new row
    goes down the final forest, taking random sides at its gaps, and is imputed from the training
    rows that it meets, so it needs no label. The model therefore holds its training table.

    Parameters
    ----------
    n_trees : int, default=500
        Trees in the final forest.
    n_rounds : int, default=5
        Rounds of imputation.
    round_trees : int, default=100
        The trees that each round grows.
    max_features : int, "sqrt", "third" or "auto", default="auto"
        Columns tried at each split. "auto" is "third".
    min_leaf : int or "auto", default="auto"
        The fewest distinct rows in a leaf. "auto" is 5.
    random_state : int or numpy.random.Generator, default=None
        Fixes the result.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the gain of all splits.

    References
    ----------
    .. [1] Breiman, L. (2001). Random forests. Machine Learning, 45(1), 5-32.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import ProximityForestRegressor
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = 2 * x + rng.normal(scale=0.3, size=200)
    >>> x[:20] = np.nan
    >>> model = ProximityForestRegressor(n_trees=50, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).round()
    array([-2.,  2.])
    """

    _auto_features, _auto_leaf = "third", 5

    def predict(self, X: Any) -> np.ndarray:
        """The mean over the trees.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows,)
            The expected y.
        """
        return self._average(X)[:, 0] + self.centre_

    def _learn_response(self, target: Target) -> Response:
        self.centre_ = float(target.y.mean())
        return numeric_response(target.y - self.centre_)

    def _node_values(self, grown: GrownTrees) -> np.ndarray:
        return grown.means


class ProximityForestClassifier(TableClassifier, _ProximityForest):
    """Breiman's random forest for classes, with gaps imputed by proximity.

    Gaps start at their column's median or commonest level. Each round then grows a forest and
    imputes them from the observed cells, weighted by how often two rows share a leaf. A new row
    goes down the final forest, taking random sides at its gaps, and is imputed from the training
    rows that it meets, so it needs no label. The model therefore holds its training table.

    Parameters
    ----------
    n_trees : int, default=500
        Trees in the final forest.
    n_rounds : int, default=5
        Rounds of imputation.
    round_trees : int, default=100
        The trees that each round grows.
    max_features : int, "sqrt", "third" or "auto", default="auto"
        Columns tried at each split. "auto" is "sqrt".
    min_leaf : int or "auto", default="auto"
        The fewest distinct rows in a leaf. "auto" is 1.
    random_state : int or numpy.random.Generator, default=None
        Fixes the result.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the gain of all splits.

    References
    ----------
    .. [1] Breiman, L. (2001). Random forests. Machine Learning, 45(1), 5-32.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import ProximityForestClassifier
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = np.where(x > 0, "high", "low")
    >>> x[:20] = np.nan
    >>> model = ProximityForestClassifier(n_trees=50, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).tolist()
    ['low', 'high']
    """

    _auto_features, _auto_leaf = "sqrt", 1

    def predict_proba(self, X: Any) -> np.ndarray:
        """The leaves' class shares, averaged over the trees.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        return self._average(X)

    def _learn_response(self, target: Target) -> Response:
        return class_response(target.y, target.family.n_outputs)

    def _node_values(self, grown: GrownTrees) -> np.ndarray:
        return class_shares(grown)
