"""BART for times to an event."""

from typing import Any

import pandas as pd

from gapwood.bart.estimators import Auto, BARTClassifier
from gapwood.bart.plan import BARTPlan
from gapwood.core.survival import PosteriorSurvival


class BARTSurvival(PosteriorSurvival):
    """BART for right-censored times, on tables with gaps and text.

    A probit of soft trees gives the hazard in each period of the follow-up. The trees may split on
    the period, so an effect can fade or reverse, and curves can cross.

    Parameters
    ----------
    horizon : float, default=None
        The time by which `predict` gives the risk. None is about the median training time. A new
        value takes effect without a refit.
    n_trees : int or "auto", default="auto"
        Trees in the sum.
    n_chains : int or "auto", default="auto"
        Independent chains.
    n_burn : int or "auto", default="auto"
        Each chain's burn-in, in sweeps over the trees.
    n_draws : int or "auto", default="auto"
        The draws that each chain keeps.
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
    horizon_ : float
        The horizon in use.
    hazard_model_ : BARTClassifier
        Fitted to one row for each period that a training row began, with `traces_` and the like.
    plan_ : BARTPlan
        The settings that were used.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the splits.

    References
    ----------
    .. [1] Sparapani, R. A., Logan, B. R., McCulloch, R. E. and Laud, P. W. (2016). Nonparametric
       survival analysis using Bayesian additive regression trees (BART). Statistics in Medicine,
       35(16), 2741-2753.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from gapwood import BARTSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"stage": rng.choice(["early", "late"], 200)})
    >>> years = rng.exponential(np.where(X["stage"] == "late", 1, 8))
    >>> y = pd.DataFrame({"died": years < 5, "years": years.clip(max=5)})
    >>> model = BARTSurvival(horizon=2, n_trees=10, random_state=0).fit(X, y)
    >>> new = pd.DataFrame({"stage": ["early", "late"]})
    >>> (model.predict(new) > 0.5).tolist()
    [False, True]
    >>> model.predict_survival(new, times=[1, 2, 5]).shape
    (2, 3)
    """

    def __init__(
        self,
        *,
        horizon: float | None = None,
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
        self.horizon = horizon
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

    def convergence(self, X: Any = None) -> pd.DataFrame:
        """R-hat and effective sample size of the traced quantities, and of hazards.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records, default=None
            Rows whose hazards are checked too; at most 200 rows and periods, evenly spaced.

        Returns
        -------
        DataFrame
            rhat and ess of each quantity, and of the median and the worst prediction.
        """
        table = None if X is None else self._in_periods(self._cells(X), self.periods_.count)
        return self.hazard_model_.convergence(table)

    @property
    def plan_(self) -> BARTPlan:
        return self.hazard_model_.plan_

    def _classifier(self) -> BARTClassifier:
        settings = self.get_params()
        del settings["horizon"]
        return BARTClassifier(**settings)
