"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapwood.bdt.importance import importance_table
from gapwood.bdt.plan import PAPER_MOVES, cut_budget, make_plan
from gapwood.bdt.sampler import join_draws, run_chains, tree_data
from gapwood.bdt.summaries import acceptance_table, trace_table
from gapwood.bdt.tuning import choose_gamma
from gapwood.core.estimators import PosteriorClassifier
from gapwood.parallel import progress_bar, seed_sequence
from gapwood.settings import check_choice, check_number, is_auto
from gapwood.table.binning import Binning
from gapwood.trees.candidates import CONTCAT_CUTS, THRESHOLD_PRIORS, TREATMENTS, list_candidates
from gapwood.trees.dirichlet import TreePosterior
from gapwood.trees.monitoring import monitor, monitored_rows
from gapwood.trees.readable import ReadableNode, format_rules, read_tree

Auto = Literal["auto"]


class BayesianTreeClassifier(PosteriorClassifier):
    """A decision tree averaged over its posterior, for tables with gaps, text and categories.

    Parameters
    ----------
    n_chains : int or "auto", default="auto"
        Independent chains. One chain keeps to one mode, so predictions gain from many.
    n_burn : int or "auto", default="auto"
        Each chain's burn-in, in proposals. "auto" is 60% of a chain.
    n_draws : int or "auto", default="auto"
        The trees that each chain keeps. "auto" makes about 1,000 in all.
    thin : int or "auto", default="auto"
        Proposals from one kept tree to the next.
    min_leaf : int or "auto", default="auto"
        The fewest training rows in a leaf. "auto" is 3, less under 60 rows, and 5 from 2,000.
    gamma : float or "auto", default="auto"
        The size prior is exp(-gamma * splits). "auto" chooses it by validation.
    alpha : float, one float for each class, or "auto", default="auto"
        The Dirichlet prior of a leaf's class probabilities. "auto" is 1 / classes.
    shrinkage : float, default=0.85
        In predictions, the share of a node's prior that is centred on its parent's probabilities
        instead of on `alpha`. Below 1. Trees are sampled under `alpha` alone.
    missing : {"mia", "cont", "contcat", "ext"}, default="mia"
        Gaps go to either side of a threshold or are split off ("mia"), stand above the maximum
        ("cont"), are a level beside quintiles ("contcat"), or stand above the maximum and also
        have an indicator ("ext").
    moves : dict, default=None
        The probability of each of "birth", "death", "change_split", "change_rule", "graft",
        "prune" and "rotate". None uses all seven.
    step : float or "auto", default="auto"
        The standard deviation of a threshold's move, as a share of the column's range (or of its
        cuts, under the quantile prior). "auto" mixes small and large steps.
    proposal_range : {"column", "node"}, default="column"
        Where births, changes of split and steps of a fixed size propose a threshold: in the whole
        column, or in the range of the node's own rows (the paper's equation 13). Both are exact.
    sweep : {"burn_in", "always", "never"}, default="burn_in"
        When a change that leaves a leaf too small collapses its split instead of being rejected.
        "always" is the paper's strategy, and biases the draws.
    threshold_prior : {"quantile", "range"}, default="quantile"
        Uniform over a column's cuts, or over its range of values.
    max_cuts : int or "auto", default="auto"
        The most thresholds in one column. "auto" is 1,024, or fewer as the table grows.
    temperatures : sequence of float, default=(1.0,)
        Rising from 1. More than one turns on parallel tempering within each chain.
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
    gamma_ : float
        The size prior's parameter that was used.
    plan_ : TreePlan
        The other settings that were used.
    chain_origins_ : ndarray of shape (chains,)
        The chain whose burn-in each chain continues: another one if it was stuck.
    traces_ : DataFrame
        Each chain's log likelihood and tree size.
    acceptance_ : DataFrame
        Proposals and acceptances by move, after burn-in.
    importance_ : DataFrame
        Each column's share of splits and of gain, by value and by gap.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the gain, by value and by gap together.

    References
    ----------
    .. [1] Bayesian Learning Strategies for Reducing Uncertainty of Decision-Making in Case of
       Missing Values.
    .. [2] Denison, D. G. T., Mallick, B. K. and Smith, A. F. M. (1998). A Bayesian CART algorithm.
       Biometrika, 85(2), 363-377.
    .. [3] Twala, B. E. T. H., Jones, M. C. and Hand, D. J. (2008). Good methods for coping with
       missing data in decision trees. Pattern Recognition Letters, 29(7), 950-956.

    Examples
    --------
    >>> import pandas as pd
    >>> from gapwood import BayesianTreeClassifier
    >>> X = pd.DataFrame({"job": ["cook"] * 30 + [None] * 10})
    >>> y = ["repaid"] * 30 + ["defaulted"] * 10
    >>> print(BayesianTreeClassifier(random_state=0).fit(X, y).rules())
    IF job is present
    THEN repaid with probability 0.984 (30 of 30 training rows)
    <BLANKLINE>
    IF job is missing
    THEN defaulted with probability 0.955 (10 of 10 training rows)
    """

    posterior_: TreePosterior

    def __init__(
        self,
        *,
        n_chains: int | Auto = "auto",
        n_burn: int | Auto = "auto",
        n_draws: int | Auto = "auto",
        thin: int | Auto = "auto",
        min_leaf: int | Auto = "auto",
        gamma: float | Auto = "auto",
        alpha: float | Sequence[float] | Auto = "auto",
        shrinkage: float = 0.85,
        missing: str = "mia",
        moves: Mapping[str, float] | None = None,
        step: float | Auto = "auto",
        proposal_range: str = "column",
        sweep: str = "burn_in",
        threshold_prior: str = "quantile",
        max_cuts: int | Auto = "auto",
        temperatures: Sequence[float] = (1.0,),
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_chains = n_chains
        self.n_burn = n_burn
        self.n_draws = n_draws
        self.thin = thin
        self.min_leaf = min_leaf
        self.gamma = gamma
        self.alpha = alpha
        self.shrinkage = shrinkage
        self.missing = missing
        self.moves = moves
        self.step = step
        self.proposal_range = proposal_range
        self.sweep = sweep
        self.threshold_prior = threshold_prior
        self.max_cuts = max_cuts
        self.temperatures = temperatures
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's sampler, at its settings for the liquidity data.

        Parameters
        ----------
        **settings
            Any of the class's parameters, which override the paper's.

        Returns
        -------
        estimator
            Unfitted.
        """
        published: dict[str, Any] = {
            "n_chains": 1,
            "n_burn": 100_000,
            "n_draws": 5000,
            "thin": 7,
            "min_leaf": 20,
            "gamma": 0.0,
            "alpha": 1.0,
            "shrinkage": 0.0,
            "missing": "ext",
            "moves": dict(PAPER_MOVES),
            "step": 0.3,
            "proposal_range": "node",
            "sweep": "always",
            "threshold_prior": "range",
        }
        return cls(**published | settings)

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Chooses gamma, and samples the posterior.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        groups : array-like of shape (rows,), default=None
            Rows with the same value stay together when gamma is validated.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("missing", self.missing, TREATMENTS)
        check_choice("threshold_prior", self.threshold_prior, THRESHOLD_PRIORS)
        gamma = None if is_auto(self.gamma) else check_number("gamma", self.gamma)
        frame = self._learn_schema(X)
        target = self._learn_target(y, len(frame), groups)
        labels = target.y

        cuts = cut_budget(self.max_cuts, len(frame), frame.shape[1], target.family.n_outputs)
        gappy_cuts = CONTCAT_CUTS if self.missing == "contcat" else cuts
        self.binning_, binned = Binning.learn(
            self.schema_, frame, lambda has_gaps: gappy_cuts if has_gaps else cuts
        )
        candidates = list_candidates(self.binning_.columns, self.missing, self.threshold_prior)
        plan = make_plan(self.get_params(), np.bincount(labels), len(candidates.features))
        *tuning_seeds, chain_seed, leaf_seed = seed_sequence(self.random_state).spawn(4)
        with progress_bar(plan.n_chains * plan.n_proposals, "Sampling trees", self.progress) as bar:
            if gamma is None:
                gamma = choose_gamma(
                    candidates, binned, target, plan, tuning_seeds, self.n_jobs, bar
                )
            data = tree_data(candidates, binned, labels, plan)
            runs = run_chains(data, plan, gamma, chain_seed, self.n_jobs, bar)

        chains = [run.draws for run in runs]
        posterior = join_draws(chains, plan, int(leaf_seed.generate_state(1)[0]))
        self.gamma_, self.plan_ = gamma, plan
        self.chain_origins_ = np.array([run.origin for run in runs])
        self.traces_, self.acceptance_ = trace_table(runs), acceptance_table(runs)
        self.importance_ = importance_table(posterior, self.binning_, binned, labels, self.n_jobs)
        gains = self.importance_[["gain_share", "missingness_gain_share"]]
        self.feature_importances_ = gains.to_numpy().sum(axis=1)
        self.best_tree_index_ = int(np.concatenate([c.log_posterior for c in chains]).argmax())
        self.posterior_ = posterior
        return self

    def convergence(self, X: Any = None) -> pd.DataFrame:
        """R-hat and effective sample size of the log likelihood, the tree size and predictions.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records, default=None
            Rows whose predictions are checked too; at most 200 of them, evenly spaced.

        Returns
        -------
        DataFrame
            rhat and ess of each quantity, and of the median and the worst prediction.
        """
        check_is_fitted(self)
        kept, shape = self.traces_.query("phase == 'sampling'"), self.posterior_.tree_of_draw.shape
        series = {n: kept[n].to_numpy(float).reshape(shape) for n in ("log_likelihood", "n_splits")}
        if X is None:
            return monitor(series)
        return monitor(series, self.posterior_.tree_means(monitored_rows(self._bin(X))))

    def best_tree(self) -> list[ReadableNode]:
        """The kept tree with the highest posterior probability.

        Returns
        -------
        list of ReadableNode
            Its nodes, parents first, each with its conditions, class counts and probabilities.
        """
        check_is_fitted(self)
        kept = self.posterior_
        return read_tree(kept.trees, self.best_tree_index_, kept.counts, kept.alpha, self.binning_)

    def rules(self) -> str:
        """`best_tree` as if-then rules. Predictions average all trees, so they differ from it.

        Returns
        -------
        str
            One rule for each leaf, the commonest first.
        """
        return format_rules(self.best_tree(), self.classes_)
