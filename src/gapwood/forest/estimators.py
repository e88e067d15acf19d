"""The scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapwood.core.estimators import PosteriorClassifier, PosteriorModel, PosteriorRegressor
from gapwood.core.target import encode_groups, standardise
from gapwood.forest import summaries
from gapwood.forest.completion import Completing, target_scores
from gapwood.forest.fitting import Forest, fit_forest
from gapwood.forest.leaves import NormalLeaves
from gapwood.forest.planning import MAX_CUTS, make_plan
from gapwood.forest.planting import Training
from gapwood.parallel import progress_bar, row_blocks, seed_sequence
from gapwood.table.binning import Binning
from gapwood.trees.greedy import column_kinds, growth_data

Auto = Literal["auto"]

_PUBLISHED: dict[str, Any] = {
    "n_trees": 1000,
    "n_imputations": 5,
    "imputation_method": "norm",
    "variable_weights": "published",
    "max_features": "sqrt",
    "leaf_prior": "table",
    "missing": "impute",
    "prior_strength": 1.0,
    "n_folds": 0,
}


class _Forest(PosteriorModel):
    """
    Parameters
    ----------
    n_trees : int or "auto"
        Trees for each imputation; a table without gaps counts as one. "auto" makes 500 in all.
    n_imputations, n_sweeps, imputation_method
        MICE's chains, the passes of each, and its conditional method. "fast" is "norm" for
        numbers and "discriminant" for categories.
    missing : {"auto", "indicators", "impute", "mia"}
        Trees see the imputed values and where the gaps were ("indicators"), the imputed values
        alone ("impute"), or the gaps themselves ("mia"). "auto" mixes the first and the last.
    variable_weights : {"adaptive", "published", "uniform"}
        A split's candidates are drawn by weights that come from split gains, or from the paper's
        linear statistics. The latter also enter the criterion, as in its equation (17).
    max_features : int, "sqrt", "third" or "auto"
        Columns drawn, with replacement, for each split. "auto" mixes three kinds of tree.
    min_leaf : int or "auto"
        The fewest rows in a leaf. "auto" is 1, or more to keep a tree within 3,000 leaves.
    leaf_prior : {"parent", "table"}
        Where a leaf's prior is centred.
    prior_strength : float or "auto"
        How many rows that prior is worth.
    n_folds : int or "auto"
        Inner folds, which settle each "auto" and calibrate a regressor's intervals. 0 skips them.
    random_state : int, NumPy generator or None
    n_jobs : int or None
        Threads; None uses every core. It never changes a result.
    progress : bool or None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    variable_weights_ : Series of the weights by which columns were drawn.
    feature_importances_ : each column's share of the gain of all splits.
    mix_ : DataFrame of each kind of tree's share, and its held-out squared error when alone.
    plan_, prior_strength_ : the settings that were used.
    imputation_traces_ : for each imputed column, the (imputations, sweeps, 2) mean and sd of its
        fills in the training rows, as normal scores.
    """

    posterior_: Completing

    def __init__(
        self,
        *,
        n_trees: int | Auto = "auto",
        n_imputations: int = 5,
        n_sweeps: int = 5,
        imputation_method: str = "fast",
        missing: str = "auto",
        variable_weights: str = "adaptive",
        max_features: int | str = "auto",
        min_leaf: int | Auto = "auto",
        leaf_prior: str = "parent",
        prior_strength: float | Auto = "auto",
        n_folds: int | Auto = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_imputations = n_imputations
        self.n_sweeps = n_sweeps
        self.imputation_method = imputation_method
        self.missing = missing
        self.variable_weights = variable_weights
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.leaf_prior = leaf_prior
        self.prior_strength = prior_strength
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def predict_variance_split(self, X: Any) -> pd.DataFrame:
        """The variance of each row's draws: within imputations, between them, and their sum.

        For a classifier it is the variance of the likeliest class's probability.
        """
        binned, groups = self._bin(X), self.completion_of_tree_.ravel()
        within, between = self.posterior_.summarise(
            lambda draws: summaries.variance_parts(draws, groups), binned, self.n_jobs
        ).T
        return pd.DataFrame(
            {"within": within, "between": between, "total": within + between},
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def traces(self, X: Any) -> pd.DataFrame:
        """Each tree's draw, averaged over the rows of X, by imputation: the paper's Figure 1."""
        binned = self._bin(X)
        blocks = row_blocks(binned.shape[1])
        total = sum(self.posterior_.draws(binned[:, b], self.n_jobs).sum(axis=1) for b in blocks)
        means = np.reshape(total, (*self.completion_of_tree_.shape, -1)) / binned.shape[1]
        return summaries.trace_table(means, getattr(self, "classes_", None))

    def convergence(self, X: Any) -> pd.DataFrame:
        """R-hat and ESS of `traces`, with imputations as chains, and of the MICE chains.

        Trees are independent given a table, so their R-hat shows only how imputations differ.
        """
        check_is_fitted(self)
        return summaries.convergence_table(self.traces(X), self.imputation_traces_)

    def _grow(self, frame: pd.DataFrame, y: np.ndarray, n_classes: int, groups: Any) -> Completing:
        if groups is not None:
            groups = encode_groups(groups, len(frame))
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: MAX_CUTS)
        has_gaps = any(bins.has_gaps and bins.n_bins for bins in self.binning_.columns)
        self.plan_ = make_plan(self.get_params(), len(frame), len(binned), n_classes, has_gaps)
        order = _content_order(binned, self.binning_)
        n_bins, unordered = column_kinds(self.binning_.columns)
        problem = growth_data(binned[order], n_bins[order], unordered[order], y, n_classes)
        training = Training(problem, y, n_classes, target_scores(y, n_classes))
        with progress_bar(0, "Growing trees", self.progress) as progress:
            forest = fit_forest(
                training,
                self.plan_,
                groups,
                lambda: self.schema_.encode(frame).T[order],
                np.random.default_rng(seed_sequence(self.random_state)),
                self.n_jobs,
                progress,
            )
        self._summarise(forest, order)
        return Completing(forest.leaves, order, forest.ground.completion)

    def _summarise(self, forest: Forest, order: np.ndarray) -> None:
        names, choice, ground = self.schema_.names, forest.choice, forest.ground
        weights, gains = np.zeros((2, len(names)))
        weights[order], gains[order] = choice.weights, forest.gains
        self.variable_weights_ = pd.Series(weights, pd.Index(names, tupleize_cols=False))
        self.feature_importances_ = gains / (gains.sum() or 1)
        self.mix_ = pd.DataFrame(self.plan_.kinds).assign(share=choice.shares, error=choice.losses)
        self.prior_strength_, self.completion_of_tree_ = choice.strength, forest.completion_of_tree
        traces = {} if ground.chains is None else ground.chains.traces_
        by_place = {order[ground.modelled[i]]: trace for i, trace in traces.items()}
        self.imputation_traces_ = {names[j]: by_place[j] for j in sorted(by_place)}


def _content_order(binned: np.ndarray, binning: Binning) -> np.ndarray:
    """The columns that can split, in an order that their order in the table cannot change."""
    factors = np.random.default_rng(0).integers(2**63, size=binned.shape[1], dtype=np.uint64)
    order = np.argsort(np.einsum("cr,r->c", binned, factors), kind="stable")
    usable = np.array([bins.n_bins + bins.has_gaps > 1 for bins in binning.columns])
    return order[usable[order]] if usable.any() else order[:1]


class BayesianForestRegressor(PosteriorRegressor, _Forest):
    __doc__ = f"Bayesian-bootstrap trees for amounts, over several imputations.\n{_Forest.__doc__}"

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm 1. Its intervals rest on in-sample variances."""
        own: dict[str, Any] = {"min_leaf": 5, "prior_strength": 0.01}
        return cls(**_PUBLISHED | own | settings)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        frame = self._learn_schema(X)
        target, centre, spread = standardise(self._learn_target(y, len(frame)).y)
        posterior = self._grow(frame, target, 0, groups)
        self.mix_["error"] *= spread * spread
        assert isinstance(posterior.leaves, NormalLeaves)
        leaves = replace(posterior.leaves, centre=centre, spread=spread)
        self.posterior_ = replace(posterior, leaves=leaves)
        return self


class BayesianForestClassifier(PosteriorClassifier, _Forest):
    __doc__ = f"Bayesian-bootstrap trees for classes, over several imputations.\n{_Forest.__doc__}"

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm 2."""
        return cls(**_PUBLISHED | settings)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        frame = self._learn_schema(X)
        labels = self._learn_target(y, len(frame)).y
        self.posterior_ = self._grow(frame, labels, len(self.classes_), groups)
        return self
