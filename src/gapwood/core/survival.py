"""What the survival models share: curves from a classifier of the event in each period."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.core.estimators import PosteriorModel, tail_levels
from gapwood.core.outcomes.survival import Survival, event_and_time
from gapwood.core.periods import Periods
from gapwood.core.posterior import Drawn, Posterior, draws_last
from gapwood.core.target import Target
from gapwood.parallel import row_blocks
from gapwood.settings import check_number
from gapwood.stats.folds import copy_groups
from gapwood.stats.inputs import as_numbers
from gapwood.stats.survival import concordance
from gapwood.stats.tilting import tilted
from gapwood.table.columns import UNSEEN

_BLOCK_ROWS = 2**14
_FEWEST_EVENTS = 3
_SUREST = 1 - 1e-12


class SurvivalModel(TableEstimator, ABC):
    """`hazard_model_` tells, from a row and a period, whether the event comes in that period."""

    horizon: float | None
    n_jobs: int | None

    @abstractmethod
    def _classifier(self) -> Any:
        """The unfitted `hazard_model_`."""

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        parts: Sequence[Any] = (),
    ) -> Self:
        """Learns each row's hazard in each period of the follow-up.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows, as they were known at time 0. Gaps and text are fine.
        y : DataFrame or structured array
            Two columns, in either order: whether the event happened (True or 1), and the time of
            the event or else of the end of follow-up.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Rows with the same value stay together in any inner folds.
        parts : sequence, default=()
            Results of `sample_part`, whose chains are then not run again.

        Returns
        -------
        self
            The fitted model.
        """
        arguments = self._person_periods(X, y, sample_weight, groups)
        self.hazard_model_ = self._classifier().fit(
            **arguments, **{"parts": parts} if parts else {}
        )
        return self

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Each row's chance of still being free of the event after each time.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        times : float or array-like of shape (times,)
            0 or more, in the unit of y. A time past the training rows' follow-up gives a warning.

        Returns
        -------
        ndarray of shape (rows, times)
            Each row's curve, which never rises.
        """
        return 1 - self._risks(X, self._checked(times))

    def predict(self, X: Any) -> np.ndarray:
        """The risk of the event by the horizon.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows,)
            Higher is riskier.
        """
        return self._risks(X, np.array([self.horizon_]))[:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """`predict`, shaped as a classifier's.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows, 2)
            The chance of no event by the horizon, and the risk of one.
        """
        return _two_classes(self.predict(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of `predict`.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        y : DataFrame or structured array
            As in `fit`.
        sample_weight : array-like of shape (rows,), default=None
            Relative weights.

        Returns
        -------
        float
            How often, of two rows, the one whose event came first has the higher risk.
        """
        risk = self.predict(X)
        event, time = event_and_time(y, len(risk))
        return concordance(time, event, risk, sample_weight)

    @property
    def horizon_(self) -> float:
        check_is_fitted(self)
        return self._horizon()

    @property
    def family_(self) -> Survival:
        return Survival(self.horizon_)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.family_.labels)

    @property
    def feature_importances_(self) -> np.ndarray:
        shares = self.hazard_model_.feature_importances_[:-1]  # the last is the period's
        return shares / (shares.sum() or 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hazard_model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _horizon(self) -> float:
        if self.horizon is None:
            return self._default_horizon
        if (horizon := check_number("horizon", self.horizon, 0)) > self.periods_.end:
            raise ValueError(
                f"horizon is {horizon:g}, but no training row was followed beyond "
                f"{self.periods_.end:g}. Choose an earlier one, in the unit of the times."
            )
        return horizon

    def _learn_target(self, y: Any, n_rows: int, groups: Any = None) -> Target:
        target = Survival.encode(y, n_rows).grouped(groups)
        assert isinstance(target.family, Survival)
        self._default_horizon = target.family.horizon
        return target

    def _person_periods(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> dict[str, Any]:
        """The arguments of the classifier's `fit`."""
        self.__dict__.pop("hazard_model_", None)
        y = y if y is None else pd.DataFrame(y)
        frame, target = self._learn(X, y, sample_weight=sample_weight, groups=groups)
        self.periods_, rows, periods, happened = Periods.learn(target)
        self._horizon()  # a wrong one is refused before the work
        if happened.sum() < _FEWEST_EVENTS:
            message = f"y has only {happened.sum()} event(s), too few to trust a risk or band."
            warnings.warn(message, stacklevel=3)
        cells = self.schema_.encode(frame)
        subjects = target.groups
        if subjects is None:
            subjects = copy_groups(pd.DataFrame(cells), pd.factorize(target.y)[0])
        weights = {} if target.weights is None else {"sample_weight": target.weights[rows]}
        table = self._table(cells[rows], periods)
        return {"X": table, "y": happened.astype(int), "groups": subjects[rows], **weights}

    def _table(self, cells: np.ndarray, periods: np.ndarray) -> pd.DataFrame:
        """Encoded first, or a name that one row holds would recur in its periods and be learned."""
        columns: dict[str, Any] = {}
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        for j, (name, values) in enumerate(zip(names, cells.T, strict=True)):
            columns[name], column = values, self.schema_.columns[j]
            if j in getattr(self, "ranked_", ()):  # a category under a monotone constraint
                columns[name] = np.where(values == UNSEEN, np.nan, values)
            elif column.kind == "category":
                codes = np.nan_to_num(values - UNSEEN, nan=-1).astype(int)
                columns[name] = pd.Categorical.from_codes(codes, range(len(column.levels) + 1))
        name = "period"
        while name in columns:
            name += "_"
        return pd.DataFrame(columns | {name: periods.astype(float)})

    def _cells(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.schema_.encode(X, type(self).__name__)

    def _in_periods(self, cells: np.ndarray, count: int) -> pd.DataFrame:
        """Each row `count` times running."""
        return self._table(cells.repeat(count, axis=0), np.tile(np.arange(count), len(cells)))

    def _on_threads(self) -> Any:
        model = copy.copy(self.hazard_model_)
        if hasattr(model, "n_jobs"):
            model.n_jobs = self.n_jobs
        return model

    def _checked(self, times: Any) -> np.ndarray:
        check_is_fitted(self)
        times, end = as_numbers("times", np.atleast_1d(times)), self.periods_.end
        if not (len(times) and np.isfinite(times).all() and times.min() >= 0):
            raise ValueError("times must be one or more finite numbers, 0 or above.")
        if times.max() > end:
            message = f"No training row was followed beyond {end:g}, so later times are a guess."
            warnings.warn(message, stacklevel=3)
        return times

    def _risks(self, X: Any, times: np.ndarray) -> np.ndarray:
        cells, model = self._cells(X), self._on_threads()
        exposures, risks = self.periods_.exposures(times), np.empty((len(cells), len(times)))
        for rows in row_blocks(len(cells), _BLOCK_ROWS):
            hazards = model.predict_proba(self._in_periods(cells[rows], len(exposures)))[:, 1]
            risks[rows] = -np.expm1(-_cumulative(hazards, exposures))
        return risks


class PosteriorSurvival(SurvivalModel, PosteriorModel):
    """With a `hazard_model_` that has BART in it, and so a posterior."""

    def sample_part(
        self,
        X: Any,
        y: Any,
        part: int,
        n_parts: int,
        *,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Any:
        """Runs a share of BART's chains, say on another machine.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows.
        y : DataFrame or structured array
            As in `fit`.
        part : int
            Which share, counted from 0.
        n_parts : int
            The number of shares.
        sample_weight : array-like of shape (rows,), default=None
            As in `fit`.
        groups : array-like of shape (rows,), default=None
            As in `fit`.

        Returns
        -------
        object
            One of the `parts` of `fit`. With the same data and integer `random_state`, that
            gives exactly the model of a plain fit.
        """
        arguments = self._person_periods(X, y, sample_weight, groups)
        return self._classifier().sample_part(**arguments, part=part, n_parts=n_parts)

    def predict_survival_interval(
        self, X: Any, times: Any, level: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """The credible band of `predict_survival`, time by time.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        times : float or array-like of shape (times,)
            0 or more. Past the training rows' follow-up, all that is known is that a curve cannot
            rise, so the band reaches down to 0.
        level : float, default=0.9
            The share of the posterior that the band holds at each time.

        Returns
        -------
        lower, upper : ndarray of shape (rows, times)
            Bounds on the chance of still being free of the event.
        """
        tails, times = tail_levels(level), self._checked(times)
        curves, rows = self._drawn(_Curves, X, times.clip(max=self.periods_.end))
        upper, lower = 1 - curves.quantiles(rows, tails, self.n_jobs)
        return np.where(times > self.periods_.end, 0, lower), upper

    def predict_draws(self, X: Any) -> np.ndarray:
        """Posterior draws of `predict_proba`.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (draws, rows, 2)
            The risk is second.
        """
        return self._draws(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central credible interval of `predict_proba`.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        level : float, default=0.9
            The share of the distribution that each interval holds.

        Returns
        -------
        lower, upper : ndarray of shape (rows, 2)
            The risk is second.
        """
        lower, upper = self._interval(X, level)
        return lower, upper

    def _drawn(self, kind: type["_Curves"], X: Any, times: np.ndarray) -> tuple[Posterior, Any]:
        cells, periods = self._cells(X), self.periods_
        exposures = periods.exposures(times)
        variance = np.interp(times, periods.times, periods.variance)
        table = self._in_periods(cells, len(exposures))
        hazards, binned = self._on_threads()._posterior_for(table)
        return kind(hazards, binned, exposures, variance, periods.level_variance), np.arange(
            len(cells)
        )

    def _posterior_for(self, X: Any) -> tuple[Posterior, np.ndarray]:
        return self._drawn(_AtHorizon, X, np.array([self.horizon_]))


@dataclass(frozen=True, eq=False)
class _Curves(Drawn):
    """One table's risk by each time. What other posteriors call `binned` is the row numbers."""

    hazards: Posterior
    binned: np.ndarray  # of each row in each period
    exposures: np.ndarray  # (periods, times)
    variance: np.ndarray  # (times,); this and the next are those of `Periods`
    level_variance: float

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.hazards.draw_shape[0], len(self.variance)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        count, n_draws = len(self.exposures), self.draw_shape[0]
        places = (count * binned[:, None] + np.arange(count)).ravel()
        hazards = self.hazards.block_draws(np.ascontiguousarray(self.binned[..., places]))[..., 1]
        mean = -np.expm1(-_cumulative(draws_last(hazards).mean(axis=-1), self.exposures))
        # The classifier takes the common hazard as given, and at best has doubted its level.
        cumulative = _cumulative(hazards, self.exposures)
        own = draws_last(np.log(cumulative.clip(1e-300))).var(axis=-1)
        added = np.sqrt((self.variance - own.clip(max=self.level_variance)).clip(0))
        errors = ndtri((np.random.default_rng(0).permutation(n_draws) + 0.5) / n_draws)
        cumulative *= np.exp(errors[:, None, None] * added)
        risks = _two_classes(-np.expm1(-cumulative).reshape(n_draws, -1))
        return tilted(risks, _two_classes(mean.ravel()))[..., 1].reshape(cumulative.shape) * (
            mean > 0
        )


class _AtHorizon(_Curves):
    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.hazards.draw_shape[0], 2

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        return _two_classes(super().block_draws(binned)[..., 0])


def _cumulative(hazards: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """(..., rows, times) of cumulative hazard, from (..., rows x periods) of chances."""
    rates = -np.log1p(-hazards.clip(max=_SUREST)).reshape(*hazards.shape[:-1], -1, len(exposures))
    # Term by term, so that a row's result cannot depend on the rows beside it.
    return sum((rates[..., k, None] * own for k, own in enumerate(exposures)), np.zeros(1))


def _two_classes(risks: np.ndarray) -> np.ndarray:
    return np.stack([1 - risks, risks], axis=-1)
