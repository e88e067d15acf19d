"""The scikit-learn estimators."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from gapwood.core.estimators import PosteriorClassifier, PosteriorModel, PosteriorRegressor
from gapwood.forest import summaries
from gapwood.forest.fitting import Forest, ForestGrower
from gapwood.forest.imputation import ForestPosterior
from gapwood.forest.likelihoods import LIKELIHOODS
from gapwood.forest.plan import MAX_CUTS, make_plan
from gapwood.forest.validation import tune
from gapwood.parallel import one_blas_thread, progress_bar, row_blocks, seed_sequence
from gapwood.table.binning import MISSING, Binning
from gapwood.trees.greedy import bin_layout, growth_data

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
    posterior_: ForestPosterior

    def __init__(
        self,
        *,
        n_trees: int | Auto = "auto",
        n_imputations: int = 5,
        n_sweeps: int = 5,
        imputation_method: str = "fast",
        missing: str = "auto",
        variable_weights: str = "adaptive",
        weight_step: float | Auto | None = None,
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
        self.weight_step = weight_step
        self.max_features = max_features
        self.min_leaf = min_leaf
        self.leaf_prior = leaf_prior
        self.prior_strength = prior_strength
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights the columns, imputes the gaps and grows the trees.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Rows with the same value stay together in the inner folds.

        Returns
        -------
        self
            The fitted model.
        """
        frame, target = self._learn(X, y, sample_weight=sample_weight, groups=groups)
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: MAX_CUTS)
        gaps = (binned == MISSING).mean(axis=1)
        most_gaps = gaps.max(where=gaps < 1, initial=0)
        n, p = frame.shape
        self.plan_ = make_plan(self.get_params(), n, p, target.family.n_outputs, most_gaps)
        likelihood = LIKELIHOODS[target.family.name](target)
        order = _content_order(binned, self.binning_)
        n_bins, unordered = bin_layout(self.binning_.columns)
        data = growth_data(binned[order], n_bins[order], unordered[order], likelihood.response)
        rng = np.random.default_rng(seed_sequence(self.random_state))
        with progress_bar(0, "Growing trees", self.progress) as progress, one_blas_thread():
            grower = ForestGrower(data, likelihood, self.plan_, self.n_jobs, progress)
            progress.extend(grower.n_tables * self.plan_.n_trees)
            chosen = tune(grower, target.groups, rng)
            forest = grower.forest(chosen, lambda: self.schema_.encode(frame).T[order], rng)
        errors = chosen.losses * (likelihood.unit * likelihood.unit)
        self.mix_ = pd.DataFrame(self.plan_.kinds).assign(share=chosen.shares, error=errors)
        self.prior_strength_, self.completion_of_tree_ = chosen.strength, forest.completion_of_tree
        self._describe_columns(forest, order)
        self.posterior_ = ForestPosterior(forest.leaves, order, forest.imputed.completion)
        return self

    def predict_variance_split(self, X: Any) -> pd.DataFrame:
        """The variance of each row's draws, within imputations and between them.

        For a classifier it is the variance of the likeliest class's probability.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        DataFrame
            The columns within, between and total.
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
        """Each tree's draw, averaged over the rows of X: the paper's Figure 1.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        DataFrame
            For each imputation and tree, the mean prediction, or each class's mean probability.
        """
        binned = self._bin(X)
        blocks = row_blocks(binned.shape[1])
        total = sum(self.posterior_.draws(binned[:, b], self.n_jobs).sum(axis=1) for b in blocks)
        means = np.reshape(total, (*self.completion_of_tree_.shape, -1)) / binned.shape[1]
        return summaries.trace_table(
            means, LIKELIHOODS[self.family_.name].trace_names(self.family_)
        )

    def convergence(self, X: Any) -> pd.DataFrame:
        """R-hat and effective sample size of `traces` and of the MICE chains.

        Imputations count as chains. Trees are independent given a table, so their R-hat shows only
        how imputations differ.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        DataFrame
            The columns sampler, quantity, rhat and ess.
        """
        return summaries.convergence_table(self.traces(X), self.imputation_traces_)

    def _describe_columns(self, forest: Forest, order: np.ndarray) -> None:
        names, imputed = self.schema_.names, forest.imputed
        weights, gains = np.zeros((2, len(names)))
        weights[order], gains[order] = forest.weights, forest.gains
        self.variable_weights_ = pd.Series(weights, pd.Index(names, tupleize_cols=False))
        self.feature_importances_ = gains / (gains.sum() or 1)
        traces = {} if imputed.chains is None else imputed.chains.traces_
        by_place = {order[imputed.modelled[i]]: trace for i, trace in traces.items()}
        self.imputation_traces_ = {names[j]: by_place[j] for j in sorted(by_place)}


def _content_order(binned: np.ndarray, binning: Binning) -> np.ndarray:
    """The columns that can split, in an order that their order in the table cannot change."""
    factors = np.random.default_rng(0).integers(2**63, size=binned.shape[1], dtype=np.uint64)
    order = np.argsort(np.einsum("cr,r->c", binned, factors), kind="stable")
    usable = np.array([bins.n_bins + bins.has_gaps > 1 for bins in binning.columns])
    return order[usable[order]] if usable.any() else order[:1]


class BayesianForestRegressor(PosteriorRegressor, _Forest):
    """Bayesian-bootstrap regression trees, over several imputations.

    Parameters
    ----------
    n_trees : int or "auto", default="auto"
        Trees for each imputation; a table without gaps counts as one. "auto" makes 500 in all.
    n_imputations : int, default=5
        MICE's chains.
    n_sweeps : int, default=5
        The passes of each chain over the columns.
    imputation_method : str, default="fast"
        A `method` of `MICE`. "fast" is "norm" for numbers and "discriminant" for categories.
    missing : {"auto", "indicators", "impute", "mia"}, default="auto"
        Trees see the imputed values and where the gaps were ("indicators"), the imputed values
        alone ("impute"), or the gaps themselves ("mia"). "auto" mixes the first and the last,
        and, where a column has 15% gaps or more, trees that learn from its available cases.
    variable_weights : {"adaptive", "published", "uniform"}, default="adaptive"
        A split's candidates are drawn by weights that come from split gains, or from the paper's
        linear statistics. The latter also enter the criterion, as in its equation (17).
    weight_step : float, "auto" or None, default=None
        The step η of Algorithm 2's line 19, for published weights. They then sum to 1, and each
        tree multiplies them by exp(η times the column's share of its gain). "auto" is
        10 / n_trees, so that more trees do not move them further. None leaves them as they are.
    max_features : int, "sqrt", "third" or "auto", default="auto"
        Columns drawn, with replacement, for each split. "auto" mixes three types of tree.
    min_leaf : int or "auto", default="auto"
        The fewest rows in a leaf. "auto" is 1, or more to keep a tree within 3,000 leaves.
    leaf_prior : {"parent", "table"}, default="parent"
        Where a leaf's prior is centred.
    prior_strength : float or "auto", default="auto"
        How many rows that prior is worth.
    n_folds : int or "auto", default="auto"
        Inner folds, which settle each "auto" and calibrate the intervals. 0 skips them.
    random_state : int or numpy.random.Generator, default=None
        Fixes the result.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    variable_weights_ : Series
        The weights by which columns were drawn.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the gain of all splits.
    mix_ : DataFrame
        Each type of tree's share, and its held-out squared error when alone.
    prior_strength_ : float
        The strength of the leaf prior that was used.
    plan_ : ForestPlan
        The other settings that were used.
    imputation_traces_ : dict
        For each imputed column, the (imputations, sweeps, 2) mean and standard deviation of its
        imputed values in the training rows, as normal scores.

    References
    ----------
    .. [1] Bayesian Random Forest with Multiple Imputation by Chain Equations for High-Dimensional
       Missing Data: A Simulation Study.
    .. [2] Rubin, D. B. (1981). The Bayesian bootstrap. Annals of Statistics, 9(1), 130-134.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import BayesianForestRegressor
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = 2 * x + rng.normal(scale=0.3, size=200)
    >>> x[:20] = np.nan
    >>> model = BayesianForestRegressor(n_folds=2, min_leaf=10, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).round()
    array([-2.,  2.])
    >>> lower, upper = model.predict_interval([[1]], level=0.9)
    >>> print(lower[0] < 2 < upper[0])
    True
    """

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm 1. Its intervals rest on in-sample variances.

        Parameters
        ----------
        **settings
            Any of the class's parameters, which override the paper's.

        Returns
        -------
        estimator
            Unfitted.
        """
        own: dict[str, Any] = {"min_leaf": 5, "prior_strength": 0.01}
        return cls(**_PUBLISHED | own | settings)


class BayesianForestClassifier(PosteriorClassifier, _Forest):
    """Bayesian-bootstrap classification trees, over several imputations.

    Parameters
    ----------
    n_trees : int or "auto", default="auto"
        Trees for each imputation; a table without gaps counts as one. "auto" makes 500 in all.
    n_imputations : int, default=5
        MICE's chains.
    n_sweeps : int, default=5
        The passes of each chain over the columns.
    imputation_method : str, default="fast"
        A `method` of `MICE`. "fast" is "norm" for numbers and "discriminant" for categories.
    missing : {"auto", "indicators", "impute", "mia"}, default="auto"
        Trees see the imputed values and where the gaps were ("indicators"), the imputed values
        alone ("impute"), or the gaps themselves ("mia"). "auto" mixes the first and the last,
        and, where a column has 15% gaps or more, trees that learn from its available cases.
    variable_weights : {"adaptive", "published", "uniform"}, default="adaptive"
        A split's candidates are drawn by weights that come from split gains, or from the paper's
        linear statistics. The latter also enter the criterion, as in its equation (17).
    weight_step : float, "auto" or None, default=None
        The step η of Algorithm 2's line 19, for published weights. They then sum to 1, and each
        tree multiplies them by exp(η times the column's share of its gain). "auto" is
        10 / n_trees, so that more trees do not move them further. None leaves them as they are.
    max_features : int, "sqrt", "third" or "auto", default="auto"
        Columns drawn, with replacement, for each split. "auto" mixes three types of tree.
    min_leaf : int or "auto", default="auto"
        The fewest rows in a leaf. "auto" is 1, or more to keep a tree within 3,000 leaves.
    leaf_prior : {"parent", "table"}, default="parent"
        Where a leaf's prior is centred.
    prior_strength : float or "auto", default="auto"
        How many rows that prior is worth.
    n_folds : int or "auto", default="auto"
        Inner folds, which settle each "auto". 0 skips them.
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
    variable_weights_ : Series
        The weights by which columns were drawn.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the gain of all splits.
    mix_ : DataFrame
        Each type of tree's share, and its held-out squared error when alone.
    prior_strength_ : float
        The strength of the leaf prior that was used.
    plan_ : ForestPlan
        The other settings that were used.
    imputation_traces_ : dict
        For each imputed column, the (imputations, sweeps, 2) mean and standard deviation of its
        imputed values in the training rows, as normal scores.

    References
    ----------
    .. [1] Bayesian Random Forest with Multiple Imputation by Chain Equations for High-Dimensional
       Missing Data: A Simulation Study.
    .. [2] Rubin, D. B. (1981). The Bayesian bootstrap. Annals of Statistics, 9(1), 130-134.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import BayesianForestClassifier
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = np.where(x > 0, "high", "low")
    >>> x[:20] = np.nan
    >>> model = BayesianForestClassifier(n_folds=2, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).tolist()
    ['low', 'high']
    """

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm 2.

        Parameters
        ----------
        **settings
            Any of the class's parameters, which override the paper's.

        Returns
        -------
        estimator
            Unfitted.
        """
        own: dict[str, Any] = {"weight_step": "auto"}
        return cls(**_PUBLISHED | own | settings)
