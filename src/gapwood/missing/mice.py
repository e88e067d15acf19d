"""Multiple imputation by chained equations."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.missing.censoring import is_censored, split_censored
from gapwood.missing.chain import Chains, Imputation
from gapwood.missing.clusters import cluster_keys
from gapwood.missing.new_rows import MOST_JOINT_TERMS, Completer, joint_precision
from gapwood.missing.options import Options
from gapwood.missing.planner import Planner
from gapwood.missing.profile import INFINITE
from gapwood.missing.summaries import convergence_table, left_out_table, residual_table
from gapwood.parallel import map_threads, one_blas_thread, progress_bar, seed_sequence, thread_count
from gapwood.settings import check_count
from gapwood.table.frames import as_frame, is_labelled
from gapwood.table.restore import fill_gaps, level_values

# On fewer rows a visit is mostly Python, and threads would only wait for each other.
_LEAST_THREADED_ROWS = 2_000


class MICE(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Multiple imputation by chained equations, for tables of numbers, dates and categories.

    Every model's parameters are drawn from their posterior. For inference, put the outcome in X,
    analyse each table of `fit_draw` and `pool` the results. For prediction, leave it out and use
    `transform`, or `draw` for several imputations.

    Parameters
    ----------
    n_imputations : int, default=5
        Independent chains, each of which gives one completed table.
    n_sweeps : int, default=10
        Iterations of each chain over the columns with gaps.
    method : str or dict, default="auto"
        A method for every column that it suits, or a dict from columns to methods. For numbers:
        "local", "norm", "pmm", "student", "skew_normal", "empirical", "adaptive", "rank",
        "boxcox", "poisson". For classes: "logistic", "polytomous", "ordinal", "discriminant". For
        any column: "forest", "sample".
    analysis : str or None, default=None
        The formula that will be fitted, with which the imputations then agree:
        "y ~ x * z + (1 | site)", "Poisson(y) ~ x" or "Surv(time, died) ~ x". A y of two values is
        logistic.
    cluster : column name or None, default=None
        The column that says which rows belong together, such as a patient's visits.
    derived : dict or None, default=None
        By column, the expression that gives it, as in {"bmi": "weight / height ** 2"}.
    where : dict or None, default=None
        By column, the condition under which it applies, as in {"pregnancies": "sex == 'f'"}. Its
        other gaps stay empty.
    bounds : dict or None, default=None
        By column, the (low, high) that its imputed values keep to. Either may be None.
    discover : bool, default=True
        Whether to look among the "auto" columns for derived ones and, if there is no `analysis`,
        for strong interactions, curves and skewed covariates.
    predictors : dict or None, default=None
        From a column to the columns that predict it. By default all others do.
    always_use : list or None, default=None
        Columns that predict every other even when predictors are screened: those of the analysis.
    max_predictors : int, default=100
        Predictors are screened when there are more terms than this, or than half the observed rows.
        Each level of a category but one is a term.
    prior_strength : float, default=1.0
        Multiplies the prior precision of every slope.
    restrict : bool or None, default=None
        Whether imputed values keep to the column's observed range and grid. None restricts them
        only under "auto".
    delta : dict or None, default=None
        By column, a shift of the imputed values in its units; for classes, a dict of shifts in log
        odds by level. This and the next two are departures from missing at random.
    selection : dict or None, default=None
        By column, the slope of the log odds of a gap on the missing value.
    variance_inflation : float or dict, default=1.0
        A factor on the residual variance of the imputed values, for all columns or by column.
    for_new_rows : bool, default=True
        False saves fitting and keeping the models that only `draw` and `transform` need.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core, or one below 2,000 rows.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Attributes
    ----------
    methods_ : dict
        Each column's imputation method.
    predictors_ : dict
        Each column's predictors. `left_out` gives the others, with reasons.
    n_factors_ : int
        How many principal components of a wide table join each screened set of predictors.
    derived_ : dict
        The expression of each derived column, whether it was declared or found.
    censored_ : list
        The columns of text with cells such as "<5", which are drawn within their limits. These
        columns come back as numbers.
    constant_in_cluster_ : list
        The columns that get one value for each cluster.
    nonlinear_ : dict of list
        For each outcome, stated or found, its terms beyond main effects.
    traces_ : dict of ndarray of shape (imputations, sweeps, 2)
        For each column with gaps, the mean and sd of its imputed values. For a category these are
        of the indicator of its commonest level.
    families_ : dict of list
        For each "adaptive" column, the residual distribution chosen: [imputation][sweep].

    References
    ----------
    .. [1] van Buuren, S. and Groothuis-Oudshoorn, K. (2011). mice: Multivariate imputation by
       chained equations in R. Journal of Statistical Software 45(3).
    .. [2] Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.
    .. [3] Bartlett, J. W., Seaman, S. R., White, I. R. and Carpenter, J. R. (2015). Multiple
       imputation of covariates by fully conditional specification: accommodating the substantive
       model. Statistical Methods in Medical Research 24(4).

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> imputer = MICE(n_imputations=3, random_state=0)
    >>> [int(table["x"].count()) for table in imputer.fit_draw(X)]
    [100, 100, 100]
    >>> imputer.methods_["x"]
    'local'
    """

    def __init__(
        self,
        n_imputations: int = 5,
        n_sweeps: int = 10,
        method: str | Mapping[Any, str] = "auto",
        *,
        analysis: str | None = None,
        cluster: Any = None,
        derived: Mapping[Any, str] | None = None,
        where: Mapping[Any, str] | None = None,
        bounds: Mapping[Any, tuple[Any, Any]] | None = None,
        discover: bool = True,
        predictors: Mapping[Any, Sequence[Any]] | None = None,
        always_use: Sequence[Any] | None = None,
        max_predictors: int = 100,
        prior_strength: float = 1.0,
        restrict: bool | None = None,
        delta: Mapping[Any, Any] | None = None,
        selection: Mapping[Any, Any] | None = None,
        variance_inflation: float | Mapping[Any, float] = 1.0,
        for_new_rows: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_imputations = n_imputations
        self.n_sweeps = n_sweeps
        self.method = method
        self.analysis = analysis
        self.cluster = cluster
        self.derived = derived
        self.where = where
        self.bounds = bounds
        self.discover = discover
        self.predictors = predictors
        self.always_use = always_use
        self.max_predictors = max_predictors
        self.prior_strength = prior_strength
        self.restrict = restrict
        self.delta = delta
        self.selection = selection
        self.variance_inflation = variance_inflation
        self.for_new_rows = for_new_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the models that impute new rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            The training table, with gaps.
        y : None, default=None
            Ignored, so that a Pipeline cannot leak the target into the imputations.

        Returns
        -------
        self : MICE
            The fitted imputer.
        """
        self._fit(X)
        return self

    def fit_draw(self, X: Any) -> list[Any]:
        """Fit, and return the multiple imputations of X: the tables for `pool`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            The table to impute, with the analysis's outcome among its columns.

        Returns
        -------
        list of DataFrame or ndarray
            One completed copy of X for each imputation. Observed cells are unchanged.
        """
        frame, gaps, imputed = self._fit(X)
        return self._restore(X, frame, gaps, imputed)

    def draw(self, X: Any) -> list[Any]:
        """Draw multiple imputations of new rows, without refitting.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.

        Returns
        -------
        list of DataFrame or ndarray
            One completed copy of X for each imputation. Observed cells are unchanged.
        """
        frame, table = self._encode(X)
        with progress_bar(len(self.completer_.models), "Imputing", self.progress) as progress:
            imputed = self.completer_.draw(table, self._threads(table), progress)
        return self._restore(X, frame, np.isnan(table), imputed)

    def draw_cells(self, X: Any, n_draws: int) -> dict[int, np.ndarray]:
        """Draw any number of imputations of the gaps alone, as numbers.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.
        n_draws : int
            Draws for each gap. The fitted chains' models take turns.

        Returns
        -------
        dict of ndarray of shape (draws, gaps)
            By position in `schema_`, for the columns with gaps in X. A category is its code,
            and a cell that does not apply is NaN. Censored cells are left out.
        """
        table = self._encode(X)[1]
        cells = self.completer_.draw_stacked(table, n_draws, self._threads(table))
        for step in self.plan_.steps:
            if step.limits is not None and step.partner is None and step.column in cells:
                censored = is_censored(table[step.limits : step.limits + 2])
                cells[step.column] = cells[step.column][:, ~censored[np.isnan(table[step.column])]]
        return cells

    def transform(self, X: Any) -> Any:
        """Impute each gap once, by its expected value or its likeliest class.

        This suits prediction. It understates uncertainty, so it is not for inference.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.

        Returns
        -------
        DataFrame or ndarray
            A completed copy of X.
        """
        frame, table = self._encode(X)
        with progress_bar(len(self.completer_.models), "Imputing", self.progress) as progress:
            imputed = self.completer_.expect(table, self._threads(table), progress)
        # Under set_output, scikit-learn labels the result with the training columns by position.
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) != "default":
            frame = frame.iloc[:, self.schema_.positions(frame)]
        return self._restore(X, frame, np.isnan(table), [imputed])[0]

    def left_out(self, columns: Any = None) -> pd.DataFrame:
        """List what does not predict each column, and why.

        Parameters
        ----------
        columns : list or None, default=None
            The imputed columns to report on. By default, those with gaps in training.

        Returns
        -------
        DataFrame
            The columns `column`, `predictor` and `reason`.
        """
        check_is_fitted(self)
        return left_out_table(self, columns)

    def convergence(self) -> pd.DataFrame:
        """Diagnose each column's traces, past the first fifth of the sweeps.

        Returns
        -------
        DataFrame
            The columns `column`, `statistic` (mean or sd), `rhat` and `ess`.
        """
        check_is_fitted(self)
        return convergence_table(self.traces_)

    def residuals(self, X: Any, columns: Any = None) -> pd.DataFrame:
        """Compute the observed cells less their linear fit on their predictors.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.
        columns : list or None, default=None
            Columns of numbers. By default, those with gaps in training.

        Returns
        -------
        DataFrame
            A column of residuals for each, in its units, with NaN at the gaps.
        """
        check_is_fitted(self)
        return residual_table(self, X, columns)

    @property
    def predictors_(self) -> dict[Any, list[Any]]:
        names = self.schema_.names
        used = {s.column: self.plan_.predicting_columns(s) for s in self.plan_.steps}
        return {names[j]: [names[k] for k in used[j] if k < len(names)] for j in sorted(used)}

    @property
    def derived_(self) -> dict[Any, str]:
        rules = self.plan_.rules.derivations if self.plan_.rules else ()
        return {self.schema_.names[rule.column]: rule.solutions[rule.column] for rule in rules}

    @property
    def censored_(self) -> list[Any]:
        return [self.schema_.names[j] for j in self.plan_.censored]

    @property
    def constant_in_cluster_(self) -> list[Any]:
        clusters = self.plan_.clusters
        constant = [j for j in clusters.constant if j != clusters.column] if clusters else []
        return [self.schema_.names[j] for j in constant]

    @property
    def nonlinear_(self) -> dict[Any, list[str]]:
        return {
            self.schema_.names[outcome.outcomes[0]]: [
                ":".join(factor.text for factor in term) for term in outcome.products
            ]
            for outcome in self.plan_.outcomes
        }

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "completer_")

    def _fit(self, X: Any) -> tuple[pd.DataFrame, np.ndarray, list[dict[int, np.ndarray]]]:
        self.__dict__.pop("completer_", None)
        n_imputations = check_count("n_imputations", self.n_imputations, 1, 10_000)
        n_sweeps = check_count("n_sweeps", self.n_sweeps, 1, 100_000)
        planning, later, *seeds = seed_sequence(self.random_state).spawn(n_imputations + 2)
        frame, limits = split_censored(as_frame(X))
        frame = self._learn_schema(frame)
        options, names = Options.of(self, frame), self.schema_.names
        table = _with_lines(self.schema_.encode(frame).T, frame, limits, options.cluster)
        self.levels_ = level_values(self.schema_, frame)
        columns = enumerate(self.schema_.columns)
        if empty := [c.name for j, c in columns if c.empty and j not in options.derived]:
            message = f"These columns have no observed value, so they are kept empty: {empty}."
            warnings.warn(message, UserWarning, stacklevel=3)

        with one_blas_thread():
            rng = np.random.default_rng(planning)
            plan = Planner(table, self.schema_, self.levels_, [*limits], options, rng).plan()
            chains = Chains(table, plan, options.prior_strength)
            most_terms = min(MOST_JOINT_TERMS, len(frame) // 3)
            joint = options.for_new_rows and 1 < len(plan.plain_terms) <= most_terms
            total = n_imputations * n_sweeps * len(chains.visits)
            with progress_bar(total, "Imputing", self.progress) as progress:

                def run(seed: np.random.SeedSequence) -> Imputation:
                    rng = np.random.default_rng(seed)
                    return chains.run(rng, n_sweeps, options.for_new_rows, joint, progress)

                runs = map_threads(run, seeds, self._threads(table))
            crosses = [run.cross for run in runs if run.cross is not None]
            precision = joint_precision(crosses) if crosses else None

        models, seed = [run.models for run in runs], int(later.generate_state(1)[0])
        memories = tuple(run.memory for run in runs if run.memory is not None)
        self.plan_, self.n_factors_ = plan, len(plan.factors)
        self.completer_ = Completer(plan, models, precision, n_sweeps, seed, memories)
        self.methods_ = {names[j]: m for j, m in sorted((s.column, s.method) for s in plan.steps)}
        self.methods_ |= dict.fromkeys(self.derived_, "derived")
        traces = np.stack([run.traces for run in runs])
        places = sorted((visit.step.column, place) for place, visit in enumerate(chains.visits))
        self.traces_ = {names[j]: traces[:, :, place] for j, place in places}
        self.families_ = {names[j]: [run.families[j] for run in runs] for j in runs[0].families}
        return frame, np.isnan(table), [run.imputed for run in runs]

    def _encode(self, X: Any) -> tuple[pd.DataFrame, np.ndarray]:
        check_is_fitted(self, "completer_")
        frame = as_frame(X)
        plan, owner = self.plan_, type(self).__name__
        places = self.schema_.positions(frame, owner).tolist()
        frame, limits = split_censored(frame, [places[j] for j in plan.censored])
        table = self.schema_.encode(frame, owner).T
        if not self.completer_.models[0] and not all(c.empty for c in self.schema_.columns):
            raise ValueError("This imputer was fitted with for_new_rows=False; use fit_draw.")
        if (infinite := np.isinf(table).any(axis=1)).any():
            name = self.schema_.names[infinite.argmax()]
            raise ValueError(INFINITE.format(name))
        cluster = places[plan.clusters.column] if plan.clusters else None
        return frame, _with_lines(table, frame, limits, cluster)

    def _threads(self, table: np.ndarray) -> int:
        if self.n_jobs is not None:
            return thread_count(self.n_jobs)
        return 1 if table.shape[1] < _LEAST_THREADED_ROWS else thread_count(None)

    def _restore(
        self,
        X: Any,
        frame: pd.DataFrame,
        gaps: np.ndarray,
        imputed: Iterable[dict[int, np.ndarray]],
    ) -> list[Any]:
        tables: Iterable[pd.DataFrame]
        if self.plan_.rules:
            tables = (self._restore_applicable(frame, gaps, values) for values in imputed)
        else:
            tables = fill_gaps(frame, self.schema_, self.levels_, gaps, imputed)
        if is_labelled(X):
            return list(tables)
        if isinstance(X, list | tuple):
            tables = (table.infer_objects() for table in tables)
        return [table.to_numpy(copy=True) for table in tables]

    def _restore_applicable(
        self, frame: pd.DataFrame, gaps: np.ndarray, imputed: dict[int, np.ndarray]
    ) -> pd.DataFrame:
        filled, kept = gaps.copy(), dict[int, np.ndarray]()
        for j, values in imputed.items():
            filled[j, gaps[j]] = applies = ~np.isnan(values)
            kept |= {j: values[applies]} if applies.any() else {}
        return next(fill_gaps(frame, self.schema_, self.levels_, filled, [kept]))


def _with_lines(
    table: np.ndarray, frame: pd.DataFrame, limits: dict[int, np.ndarray], cluster: int | None
) -> np.ndarray:
    """The encoded table, then the limits of censored columns and the clusters' keys."""
    lines = [*limits.values(), *([] if cluster is None else [cluster_keys(frame.iloc[:, cluster])])]
    return np.vstack([table, *lines]) if lines else table
