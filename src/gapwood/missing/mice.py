"""Multiple imputation by chained equations."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.missing.chain import Chains, Imputation
from gapwood.missing.design import COLUMN
from gapwood.missing.new_rows import MOST_JOINT_TERMS, Completer, joint_precision
from gapwood.missing.plan import Options, make_plan
from gapwood.missing.profile import INFINITE
from gapwood.missing.summaries import convergence_table, left_out_table, residual_table
from gapwood.parallel import map_threads, one_blas_thread, progress_bar, seed_sequence, thread_count
from gapwood.settings import check_count
from gapwood.table.frames import as_frame, is_labelled
from gapwood.table.restore import fill_gaps, level_values

# On fewer rows a visit is mostly Python, and threads would only wait for each other.
_LEAST_THREADED_ROWS = 2_000


class MICE(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fills the gaps of a mixed table several times, with parameters drawn from their posterior.

    For inference, put the outcome in X, analyse each table of `fit_draw` and `pool` the results.
    For prediction, leave it out and use `transform`, or `draw` for several completions.

    Parameters
    ----------
    n_imputations, n_sweeps
        Independent chains, and the passes of each over the columns with gaps.
    method
        "auto", a method for every column that it suits, or a dict from columns to methods. For
        numbers: "local", "norm", "pmm", "student", "skew_normal", "empirical", "adaptive", "rank",
        "poisson". For classes: "logistic", "polytomous", "discriminant". For any: "forest",
        "sample".
    predictors
        A dict from a column to the columns that predict it. By default all others do.
    always_use
        Columns that predict every other even when predictors are screened: those of the analysis.
    max_predictors
        Predictors are screened when there are more terms than this, or than half the observed
        rows. Each level of a category but one is a term.
    prior_strength
        Multiplies the prior precision of every slope.
    restrict
        Whether fills keep to the column's observed range and grid. None: only under "auto".
    delta, selection, variance_inflation
        Departures from missing at random, as dicts by column: a shift of the fills in the column's
        units (log odds for classes); the slope of the log odds of a gap on the missing value; and
        a factor on the residual variance, which may also be one number for all columns.
    n_jobs
        Threads, which never change a result. None: every core, or one below 2,000 rows.
    for_new_rows
        False saves fitting and keeping the models that only `draw` and `transform` need.

    Attributes
    ----------
    methods_, predictors_
        Dicts by column. `left_out` gives the predictors that were not used, with reasons.
    n_factors_
        How many principal components of a wide table join each screened set of predictors.
    traces_
        For each column with gaps, (imputations, sweeps, 2): the mean and sd of its fills. For a
        category these are of the indicator of its commonest level.
    families_
        For each "adaptive" column, the residual family chosen: [imputation][sweep].
    """

    def __init__(
        self,
        n_imputations: int = 5,
        n_sweeps: int = 10,
        method: str | Mapping[Any, str] = "auto",
        *,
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

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> "MICE":
        """Learn the models that complete new rows. `y` and `groups` are never used."""
        self._fit(X)
        return self

    def fit_draw(self, X: Any) -> list[Any]:
        """Fit, and return the chains' completed copies of X: the tables for `pool`."""
        frame, gaps, fills = self._fit(X)
        return self._restore(X, frame, gaps, fills)

    def draw(self, X: Any) -> list[Any]:
        """One random completion of X for each imputation, without refitting."""
        frame, table = self._encode(X)
        with progress_bar(len(self.completer_.models), "Imputing", self.progress) as progress:
            fills = self.completer_.draw(table, self._threads(table), progress)
        return self._restore(X, frame, np.isnan(table), fills)

    def draw_cells(self, X: Any, n_draws: int) -> dict[int, np.ndarray]:
        """For each column of `schema_` that has gaps in X, (draws, gaps) encoded fills."""
        table = self._encode(X)[1]
        return self.completer_.draw_many(table, n_draws, self._threads(table))

    def transform(self, X: Any) -> Any:
        """X with each gap's best guess: its expected value, or its likeliest class."""
        frame, table = self._encode(X)
        with progress_bar(len(self.completer_.models), "Imputing", self.progress) as progress:
            fills = self.completer_.expect(table, self._threads(table), progress)
        # Under set_output, scikit-learn labels the result with the training columns by position.
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) != "default":
            frame = frame.iloc[:, self.schema_.positions(frame)]
        return self._restore(X, frame, np.isnan(table), [fills])[0]

    def left_out(self, columns: Any = None) -> pd.DataFrame:
        """What does not predict each of `columns` (default: those with gaps), and why."""
        check_is_fitted(self)
        return left_out_table(self, columns)

    def convergence(self) -> pd.DataFrame:
        """R-hat and effective sample size of each column's traces, past the first fifth."""
        check_is_fitted(self)
        return convergence_table(self.traces_)

    def residuals(self, X: Any, columns: Any = None) -> pd.DataFrame:
        """Observed cells less their linear fit, for `columns` (default: numbers that had gaps)."""
        check_is_fitted(self)
        return residual_table(self, X, columns)

    @property
    def predictors_(self) -> dict[Any, list[Any]]:
        names, columns = self.schema_.names, self.plan_.terms[:, COLUMN].astype(int)
        return {
            names[step.column]: [
                names[j] for j in np.unique(columns[step.predictors[1:]]) if j < len(names)
            ]
            for step in sorted(self.plan_.steps, key=lambda step: step.column)
        }

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "completer_")

    def _fit(self, X: Any) -> tuple[pd.DataFrame, np.ndarray, list[dict[int, np.ndarray]]]:
        self.__dict__.pop("completer_", None)
        n_imputations = check_count("n_imputations", self.n_imputations, 1, 10_000)
        n_sweeps = check_count("n_sweeps", self.n_sweeps, 1, 100_000)
        planning, later, *seeds = seed_sequence(self.random_state).spawn(n_imputations + 2)
        frame = self._learn_schema(X)
        options, names = Options.of(self, frame), self.schema_.names
        table = self.schema_.encode(frame).T
        if empty := [column.name for column in self.schema_.columns if column.empty]:
            message = f"These columns have no observed value, so they are kept empty: {empty}."
            warnings.warn(message, UserWarning, stacklevel=3)

        with one_blas_thread():
            plan = make_plan(table, self.schema_, options, np.random.default_rng(planning))
            chains = Chains(table, plan, options.prior_strength)
            most_terms = min(MOST_JOINT_TERMS, len(frame) // 3)
            joint = options.for_new_rows and 1 < len(plan.terms) <= most_terms
            total = n_imputations * n_sweeps * len(chains.visits)
            with progress_bar(total, "Imputing", self.progress) as progress:

                def run(seed: np.random.SeedSequence) -> Imputation:
                    rng = np.random.default_rng(seed)
                    return chains.run(rng, n_sweeps, options.for_new_rows, joint, progress)

                runs = map_threads(run, seeds, self._threads(table), progress)
            crosses = [run.cross for run in runs if run.cross is not None]
            precision = joint_precision(crosses) if crosses else None

        models, seed = [run.models for run in runs], int(later.generate_state(1)[0])
        self.plan_, self.completer_ = plan, Completer(plan, models, precision, n_sweeps, seed)
        self.n_factors_ = len(plan.factors)
        self.levels_ = level_values(self.schema_, frame)
        self.methods_ = {names[j]: m for j, m in sorted((s.column, s.method) for s in plan.steps)}
        traces = np.stack([run.traces for run in runs])
        places = sorted((visit.step.column, place) for place, visit in enumerate(chains.visits))
        self.traces_ = {names[j]: traces[:, :, place] for j, place in places}
        self.families_ = {names[j]: [run.families[j] for run in runs] for j in runs[0].families}
        return frame, np.isnan(table), [run.fills for run in runs]

    def _encode(self, X: Any) -> tuple[pd.DataFrame, np.ndarray]:
        check_is_fitted(self, "completer_")
        frame = as_frame(X)
        table = self.schema_.encode(frame, type(self).__name__).T
        if len(self.completer_.models[0]) < sum(not c.empty for c in self.schema_.columns):
            raise ValueError("This imputer was fitted with for_new_rows=False; use fit_draw.")
        if (infinite := np.isinf(table).any(axis=1)).any():
            name = self.schema_.names[infinite.argmax()]
            raise ValueError(INFINITE.format(name))
        return frame, table

    def _threads(self, table: np.ndarray) -> int:
        if self.n_jobs is not None:
            return thread_count(self.n_jobs)
        return 1 if table.shape[1] < _LEAST_THREADED_ROWS else thread_count(None)

    def _restore(
        self, X: Any, frame: pd.DataFrame, gaps: np.ndarray, fills: Iterable[dict[int, np.ndarray]]
    ) -> list[Any]:
        tables = fill_gaps(frame, self.schema_, self.levels_, gaps, fills)
        if is_labelled(X):
            return list(tables)
        if isinstance(X, list | tuple):
            tables = (table.infer_objects() for table in tables)
        return [table.to_numpy(copy=True) for table in tables]
