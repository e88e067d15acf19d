"""The scikit-learn estimators."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapwood.bart import summaries
from gapwood.bart.extrapolation import even_bins, locate
from gapwood.bart.likelihoods import LIKELIHOODS, Likelihood
from gapwood.bart.plan import BARTPlan, cut_budget, make_plan
from gapwood.bart.sampler import Run, run_chain
from gapwood.bart.soft_splits import Scale, learn_scale
from gapwood.core.estimators import PosteriorClassifier, PosteriorModel, PosteriorRegressor
from gapwood.core.target import Target
from gapwood.parallel import map_threads, progress_bar, seed_sequence
from gapwood.settings import check_count
from gapwood.table.binning import Binning
from gapwood.trees.candidates import list_candidates
from gapwood.trees.monitoring import monitor, monitored_rows

Auto = Literal["auto"]


class Part(NamedTuple):
    """Some of a fit's chains."""

    fingerprint: int
    runs: dict[int, list[Run]]  # [chain][sum of trees]


class _BART(PosteriorModel):
    def __init__(
        self,
        *,
        n_trees: int | Auto = "auto",
        n_chains: int | Auto = "auto",
        n_burn: int | Auto = "auto",
        n_draws: int | Auto = "auto",
        thin: int | Auto = "auto",
        soft: bool = True,
        sparse: bool = True,
        prior_sd: float | Auto = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_chains = n_chains
        self.n_burn = n_burn
        self.n_draws = n_draws
        self.thin = thin
        self.soft = soft
        self.sparse = sparse
        self.prior_sd = prior_sd
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        parts: Sequence[Part] = (),
    ) -> Self:
        """Samples the posterior.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), default=None
            Each row's relative weight. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Changes nothing, as BART validates nothing inside the training rows.
        parts : sequence of Part, default=()
            Results of `sample_part`, whose chains are then not run again.

        Returns
        -------
        self
            The fitted model.
        """
        return self._fit(X, y, parts, sample_weight=sample_weight, groups=groups)

    def _fit(self, X: Any, y: Any, parts: Sequence[Part], **by_row: Any) -> Self:
        frame, target, likelihood = self._prepare(X, y, **by_row)
        scale, whole = self._run_chains(frame, target, likelihood, slice(None), parts)
        runs = list(zip(*(whole.runs[chain] for chain in sorted(whole.runs)), strict=True))
        self.traces_ = summaries.trace_table(runs, self.plan_, likelihood.unit)
        self.importance_ = summaries.importance_table(runs, self.binning_)
        shares = self.importance_[["split_share", "missingness_split_share"]]
        self.feature_importances_ = shares.to_numpy().sum(axis=1)
        self.posterior_ = likelihood.posterior(scale, even_bins(self.binning_), runs)
        return self

    def sample_part(self, X: Any, y: Any, part: int, n_parts: int, **by_row: Any) -> Part:
        """Runs every `n_parts`-th chain, from chain `part` on, say on another machine.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        part : int
            Which share of the chains, counted from 0.
        n_parts : int
            The number of shares.
        **by_row : array-like of shape (rows,)
            The `sample_weight`, `groups` or `exposure` that `fit` will get.

        Returns
        -------
        Part
            One of the `parts` of `fit`, which runs any chain that no part holds. With the same
            X, y and integer `random_state`, that gives exactly the model of a plain fit.
        """
        check_count("part", part, 0, check_count("n_parts", n_parts, 1) - 1)
        return self._run_chains(*self._prepare(X, y, **by_row), slice(part, None, n_parts), ())[1]

    def convergence(self, X: Any = None) -> pd.DataFrame:
        """R-hat and effective sample size of the traced quantities, and of predictions.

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
        kept = self.traces_.query("phase == 'sampling'").groupby(["chain", "sweep"])
        n_chains, names = self.plan_.n_chains, LIKELIHOODS[self.family_.name].monitored
        series = {name: kept[name].sum().to_numpy().reshape(n_chains, -1) for name in names}
        if X is None:
            return monitor(series)
        draws = self.posterior_.block_draws(monitored_rows(self._bin(X)))
        return monitor(series, draws.reshape(n_chains, -1, *draws.shape[1:]))

    def _bin(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return locate(self.binning_, X, type(self).__name__)

    def _prepare(self, X: Any, y: Any, **by_row: Any) -> tuple[pd.DataFrame, Target, Likelihood]:
        frame, target = self._learn(X, y, **by_row)
        return frame, target, LIKELIHOODS[target.family.name](target)

    def _run_chains(
        self,
        frame: pd.DataFrame,
        target: Target,
        likelihood: Likelihood,
        chosen: slice,
        parts: Sequence[Part],
    ) -> tuple[Scale, Part]:
        cuts = cut_budget(frame.shape[1])
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: cuts)
        candidates = list_candidates(self.binning_.columns, "mia", "quantile")
        shape = len(frame), len(candidates.features)
        defaults = likelihood.n_sweeps(len(frame)), likelihood.prior_scale
        plan = self.plan_ = make_plan(self.get_params(), *shape, *defaults)
        scale, seed = learn_scale(self.binning_, binned), seed_sequence(self.random_state)
        fingerprint = _fingerprint(binned, target, plan, seed)
        if any(part.fingerprint != fingerprint for part in parts):
            raise ValueError("A part was sampled from other data, settings or random_state.")
        runs = {chain: own for part in parts for chain, own in part.runs.items()}
        wanted = [chain for chain in range(plan.n_chains)[chosen] if chain not in runs]
        runs |= {chain: [] for chain in wanted}
        total = len(likelihood.responses) * len(wanted) * plan.n_sweeps
        with progress_bar(total, "Sampling trees", self.progress) as progress:
            for response in likelihood.responses if wanted else ():
                data, seeds = response.on(candidates, scale, binned), seed.spawn(plan.n_chains)
                run = partial(run_chain, data, plan, progress=progress, augment=response.augment)
                done = map_threads(run, [seeds[chain] for chain in wanted], self.n_jobs)
                for chain, own in zip(wanted, done, strict=True):
                    runs[chain].append(own)
        return scale, Part(fingerprint, runs)


def _fingerprint(
    binned: np.ndarray, target: Target, plan: BARTPlan, seed: np.random.SeedSequence
) -> int:
    checksum = zlib.crc32(f"{target.family.name}{plan}{seed.entropy}".encode())
    for array in (binned, target.y, target.weights, target.exposure):
        checksum = zlib.crc32(b"-" if array is None else array.tobytes(), checksum)
    return checksum


class BARTRegressor(PosteriorRegressor, _BART):
    """Bayesian additive regression trees with soft splits, on tables with gaps and text.

    Parameters
    ----------
    family : {"auto", "normal", "count", "nonnegative"}, default="auto"
        What y is: any number, a count, or a skewed amount that may be 0. "auto" decides from y.
    n_trees : int or "auto", default="auto"
        Trees in each sum. "auto" is 50, or 30 for a wide table.
    n_chains : int or "auto", default="auto"
        Independent chains. "auto" is 4, or 2 above 100,000 rows.
    n_burn : int or "auto", default="auto"
        Each chain's burn-in, in sweeps over the trees. "auto" is half of a chain.
    n_draws : int or "auto", default="auto"
        The draws that each chain keeps. "auto" makes 400 in all.
    thin : int or "auto", default="auto"
        Sweeps from one kept draw to the next.
    soft : bool, default=True
        Whether splits are smooth steps, with a bandwidth that each tree learns.
    sparse : bool, default=True
        Whether columns get a sparse Dirichlet prior, so that splits favour the few that matter.
    prior_sd : float or "auto", default="auto"
        The prior standard deviation of the sum, in standard deviations of y. "auto" learns it.
    random_state : int or numpy.random.Generator, default=None
        Fixes the result.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    plan_ : BARTPlan
        The settings that were used.
    traces_ : DataFrame
        Each chain's standard deviations, splits and acceptance rate at each sweep.
    importance_ : DataFrame
        Each column's share of the splits, by value and by gap, and how often a draw uses it.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the splits.

    References
    ----------
    .. [1] Chipman, H. A., George, E. I. and McCulloch, R. E. (2010). BART: Bayesian additive
       regression trees. Annals of Applied Statistics, 4(1), 266-298.
    .. [2] Linero, A. R. and Yang, Y. (2018). Bayesian regression tree ensembles that adapt to
       smoothness and sparsity. Journal of the Royal Statistical Society B, 80(5), 1087-1110.
    .. [3] Kapelner, A. and Bleich, J. (2015). Prediction with missing data via Bayesian additive
       regression trees. Canadian Journal of Statistics, 43(2), 224-239.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import BARTRegressor
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = 2 * x + rng.normal(scale=0.3, size=200)
    >>> x[:20] = np.nan
    >>> model = BARTRegressor(n_trees=10, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).round()
    array([-2.,  2.])
    >>> lower, upper = model.predict_interval([[1]], level=0.9)
    >>> print(lower[0] < 2 < upper[0])
    True
    """

    def __init__(
        self,
        *,
        family: Literal["auto", "normal", "count", "nonnegative"] = "auto",
        n_trees: int | Auto = "auto",
        n_chains: int | Auto = "auto",
        n_burn: int | Auto = "auto",
        n_draws: int | Auto = "auto",
        thin: int | Auto = "auto",
        soft: bool = True,
        sparse: bool = True,
        prior_sd: float | Auto = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            n_trees=n_trees,
            n_chains=n_chains,
            n_burn=n_burn,
            n_draws=n_draws,
            thin=thin,
            soft=soft,
            sparse=sparse,
            prior_sd=prior_sd,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.family = family

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
        parts: Sequence[Part] = (),
    ) -> Self:
        """Samples the posterior.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), default=None
            Each row's relative weight. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Changes nothing, as BART validates nothing inside the training rows.
        exposure : array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. The mean of y is
            this times a rate.
        parts : sequence of Part, default=()
            Results of `sample_part`, whose chains are then not run again.

        Returns
        -------
        self
            The fitted model.
        """
        return self._fit(X, y, parts, sample_weight=sample_weight, groups=groups, exposure=exposure)


class BARTClassifier(PosteriorClassifier, _BART):
    """Probit BART with soft splits, on tables with gaps and text.

    More than two classes are a sequence of probits, each with its own sum of trees.

    Parameters
    ----------
    n_trees : int or "auto", default="auto"
        Trees in each sum. "auto" is 50, or 30 for a wide table.
    n_chains : int or "auto", default="auto"
        Independent chains. "auto" is 4, or 2 above 100,000 rows.
    n_burn : int or "auto", default="auto"
        Each chain's burn-in, in sweeps over the trees. "auto" is half of a chain.
    n_draws : int or "auto", default="auto"
        The draws that each chain keeps. "auto" makes 400 in all.
    thin : int or "auto", default="auto"
        Sweeps from one kept draw to the next.
    soft : bool, default=True
        Whether splits are smooth steps, with a bandwidth that each tree learns.
    sparse : bool, default=True
        Whether columns get a sparse Dirichlet prior, so that splits favour the few that matter.
    prior_sd : float or "auto", default="auto"
        The prior standard deviation of the sum, in probit units. "auto" learns it.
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
    plan_ : BARTPlan
        The settings that were used.
    traces_ : DataFrame
        Each chain's standard deviations, splits and acceptance rate at each sweep.
    importance_ : DataFrame
        Each column's share of the splits, by value and by gap, and how often a draw uses it.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the splits.

    References
    ----------
    .. [1] Chipman, H. A., George, E. I. and McCulloch, R. E. (2010). BART: Bayesian additive
       regression trees. Annals of Applied Statistics, 4(1), 266-298.
    .. [2] Linero, A. R. and Yang, Y. (2018). Bayesian regression tree ensembles that adapt to
       smoothness and sparsity. Journal of the Royal Statistical Society B, 80(5), 1087-1110.
    .. [3] Kapelner, A. and Bleich, J. (2015). Prediction with missing data via Bayesian additive
       regression trees. Canadian Journal of Statistics, 43(2), 224-239.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import BARTClassifier
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = np.where(x > 0, "high", "low")
    >>> x[:20] = np.nan
    >>> model = BARTClassifier(n_trees=10, random_state=0).fit(x[:, None], y)
    >>> model.predict([[-1], [1]]).tolist()
    ['low', 'high']
    """
