"""The stack for numbers, which also learns how a new y spreads, and how trends go on."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.bart.estimators import Part
from gapwood.core.estimators import (
    PosteriorRegressor,
    Prediction,
    tail_levels,
    uncertainty_table,
)
from gapwood.core.outliers import wild_rows
from gapwood.core.posterior import draws_last
from gapwood.core.target import Target, standardise
from gapwood.ensemble.base import has_posterior
from gapwood.ensemble.folds import other_rows
from gapwood.ensemble.members import Training, on_threads
from gapwood.ensemble.noise import DISTRIBUTIONS, Errors, Rows
from gapwood.ensemble.spread import disagreement
from gapwood.ensemble.stacking import BaseStack
from gapwood.ensemble.trends import Beyond, beyond, learn_trends
from gapwood.ensemble.weights import Stack
from gapwood.settings import check_choice, check_levels
from gapwood.table.wording import listed

_NOISE_COLUMNS = 30  # the most important ones, on which the noise may depend


class StackedRegressor(PosteriorRegressor, BaseStack):
    """Our most accurate regressor, with intervals calibrated on held-out rows.

    Parameters
    ----------
    estimators : dict or list of (str, estimator), default=None
        Any scikit-learn models, by name. None means BART, the Bayesian tree (for classes), a
        forest, XGBoost, a linear and a kernel model. A member gets the table and the labels as they
        are, so one that cannot take gaps or text needs a pipeline.
    effort : {"default", "high"}, default="default"
        "high" has more members and twice the inner folds, and takes about four times as long.
    monotonic_cst : dict or array-like of shape (columns,), default=None
        As in scikit-learn, by column name or for each column: 1 if the prediction may only
        rise with it, -1 if it may only fall, and 0 if it is free. Members that cannot keep to that
        exactly sit out.
    family : {"auto", "normal", "count", "nonnegative"}, default="auto"
        Counts and other non-negative targets have a log link, and may have an exposure. "auto"
        takes one of them if y is never negative, lies near 0, and is skewed or often 0.
    outliers : {"drop", "keep"}, default="drop"
        Whether to leave out, with a warning, up to three rows whose y is wildly unlike all others.
    n_folds : int or "auto", default="auto"
        The inner folds on which members are judged. "auto" is 5 or 10; a long table uses a few.
    random_state : int or numpy.random.Generator, default=None
        It also seeds every member whose own is None.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    members_ : dict
        The members by name, fitted to all rows. Of the default ones, those without weight are
        left out, but for BART and the tree.
    weights_ : DataFrame
        Each member's weight, its 90% interval, and the member's held-out RMSE or deviance.
        Under constraints, `sits_out` marks those that cannot comply.
    feature_importances_ : ndarray of shape (columns,)
        The members' own, averaged by weight.

    References
    ----------
    .. [1] Wolpert, D. H. (1992). Stacked generalization. Neural Networks, 5(2), 241-259.
    .. [2] Breiman, L. (1996). Stacked regressions. Machine Learning, 24, 49-64.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from gapwood import StackedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> members = {"line": LinearRegression(), "near": KNeighborsRegressor()}
    >>> model = StackedRegressor(members, random_state=0).fit(X[:300], y[:300])
    >>> lower, upper = model.predict_interval(X[300:], level=0.9)
    >>> print(((lower <= y[300:]) & (y[300:] <= upper)).mean().round(1))
    0.9
    """

    pool_: Stack

    def __init__(
        self,
        estimators: Any = None,
        *,
        effort: str = "default",
        monotonic_cst: Any = None,
        family: str = "auto",
        outliers: str = "drop",
        n_folds: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            estimators,
            effort=effort,
            monotonic_cst=monotonic_cst,
            n_folds=n_folds,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.family = family
        self.outliers = outliers

    def sample_part(
        self,
        X: Any,
        y: Any,
        part: int,
        n_parts: int,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
    ) -> dict[str, Part]:
        """Runs a share of the BART members' chains, say on another machine.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows.
        y : array-like of shape (rows,)
            The target.
        part : int
            Which share, counted from 0.
        n_parts : int
            The number of shares.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            As in `fit`.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        dict
            One of the `parts` of `fit`. With the same X, y and integer `random_state`, that
            gives exactly the model of a plain fit.
        """
        per_row = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure}
        return self._sample_part(X, y, part, n_parts, **per_row)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
        parts: Sequence[dict[str, Part]] = (),
    ) -> Self:
        """Fits the members, and weighs them.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            The training rows. Gaps and text are fine.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts, relative to the others. A row of weight 0 is left out.
        groups : array-like of shape (rows,), default=None
            Rows with the same value stay together in any inner folds, the members' own too.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.
        parts : sequence, default=()
            Results of `sample_part`, whose chains are then not run again.

        Returns
        -------
        self
            The fitted ensemble.
        """
        return self._fit(X, y, parts, sample_weight=sample_weight, groups=groups, exposure=exposure)

    def predict_members(self, X: Any, *, exposure: Any = None) -> dict[str, np.ndarray]:
        """What each member predicts alone.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        dict
            Each member's predicted values, by its name.
        """
        return self._exposed_members(self._members_outputs(self._aligned(X)), exposure)

    def predict_with_members(
        self, X: Any, level: float = 0.9, *, exposure: Any = None
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        """`predict_summary` and `predict_members`, for the work of the first.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        level : float, default=0.9
            The share of the distribution that each interval holds.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        summary : Prediction
            As `predict_summary` gives it.
        members : dict
            As `predict_members` gives it.
        """
        tails, frame = tail_levels(level), self._aligned(X)
        outside = self._beyond(frame)
        read, rows = self._rows(outside, exposure)
        (lower, upper), total, noise = self.noise_.describe(rows, tails)
        table = uncertainty_table(total, noise, X) * self.unit_ * self.unit_
        members = np.array([columns[:, :1] for columns in read])
        mean = self._pooled(members, outside.shift)[:, 0] * rows.exposure
        if outside.moved.any():
            members[:, outside.moved] = self._members_outputs(frame[outside.moved])
        summary = Prediction(mean, lower * self.unit_, upper * self.unit_, table)
        return summary, self._exposed_members(members, exposure)

    def predict_quantiles(self, X: Any, quantiles: Any, *, exposure: Any = None) -> np.ndarray:
        levels, outside = check_levels(quantiles), self._beyond(X)
        rows = self._rows(outside, exposure)[1]
        return self.noise_.describe(rows, levels)[0].T * self.unit_

    def predict_uncertainty(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        return self.predict_summary(X, exposure=exposure).uncertainty

    def predict_summary(self, X: Any, level: float = 0.9, *, exposure: Any = None) -> Prediction:
        return self.predict_with_members(X, level, exposure=exposure)[0]

    def _learn(self, X: Any, y: Any, **per_row: Any) -> tuple[pd.DataFrame, Target]:
        frame, target = super()._learn(X, y, **per_row)
        keeps = check_choice("outliers", self.outliers, ("drop", "keep")) == "keep"
        fixed = self.schema_.with_fixed_kinds(frame)  # or its doubts would be warned of again
        if keeps or not len(wild := wild_rows(fixed, target.y, target.exposure)):
            return frame, target
        warnings.warn(
            f"y holds {listed([f'{value:g}' for value in target.y[wild]], 3)}, wildly unlike "
            f"the other rows, so the fit leaves out {len(wild)} of {len(frame):,} rows. Pass "
            "outliers='keep' if such values are real.",
            stacklevel=5,
        )
        kept = other_rows(wild, len(frame))
        return frame.iloc[kept], target.take(kept)

    def _learn_noise(
        self, training: Training, read: list[np.ndarray], pool: Stack, rng: np.random.Generator
    ) -> None:
        frame, target, folds = training
        family = self.family_
        self.unit_ = 1.0 if family.is_discrete else standardise(target.y, target.weights)[2] or 1.0
        # If nothing could be held out, a new row may lie anywhere that a known one does.
        if not training.truth.y.any():
            folds = [np.arange(len(frame))]
            read = [np.tile(pool.average, (len(frame), 1))] * len(read)
        held_out = np.concatenate(folds)
        truth = target.take(held_out)
        importances = self._importances(pool)
        self.noise_columns_ = np.sort(np.argsort(-importances, kind="stable")[:_NOISE_COLUMNS])
        exposure = np.ones(len(truth)) if truth.exposure is None else truth.exposure
        inside = beyond((), self.schema_, frame.iloc[held_out])
        rows = self._summed_up(inside, read, pool, exposure)
        numbers = np.repeat(np.arange(len(folds)), list(map(len, folds)))
        errors = Errors(replace(truth, y=truth.y / self.unit_), numbers, rng)
        self.noise_ = DISTRIBUTIONS[family.name].learn(rows, errors)

        def scores(tried: pd.DataFrame) -> np.ndarray:
            pooled = pool.combine(family, self._members_outputs(tried))
            return family.link(pooled / self.unit_)[:, 0]

        self.trends_ = learn_trends(self.schema_, frame, importances, scores, rng)

    def _beyond(self, X: Any) -> Beyond:
        frame = self._aligned(X)
        signed = np.flatnonzero(self.constraints_.signs) if self.constraints_ else ()
        return beyond(self.trends_, self.schema_, frame, signed)

    def _continued(self, predictions: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """`shift` is on the link, of y in its `unit_`."""
        moved = self.family_.from_scores(shift[..., None], predictions / self.unit_) * self.unit_
        return np.where(shift[..., None] == 0, predictions, moved)

    def _pooled(self, members: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return self._continued(self.pool_.combine(self.family_, members), shift)

    def _mean(self, X: Any) -> np.ndarray:
        outside = self._beyond(X)
        return self._continued(super()._mean(outside.frame), outside.shift)

    def _draws(self, X: Any) -> np.ndarray:
        frame, _, shift, variance = self._beyond(X)
        draws = super()._draws(frame)
        if len(rows := np.flatnonzero(variance)):
            own, scores = draws[:, rows], ndtri((np.arange(len(draws)) + 0.5) / len(draws))
            mean = self._continued(draws_last(own).mean(axis=-1), shift[rows])
            own = self._continued(own, scores[:, None] * np.sqrt(variance[rows]))
            draws[:, rows] = self.family_.recentred(own, mean)
        return draws

    def _exposed_members(self, members: np.ndarray, exposure: Any) -> dict[str, np.ndarray]:
        sizes = self.family_.exposures(exposure, members.shape[1])[:, None]
        return self._by_name(np.maximum(members, self.family_.least) * sizes)

    def _read(self, member: Any, frame: pd.DataFrame) -> np.ndarray:
        """The mean and, from a member with a posterior, its epistemic and total variance."""
        return member._moments(frame) if has_posterior(member) else super()._read(member, frame)

    def _moments(self, X: Any) -> np.ndarray:
        mean, _, _, parts = self.predict_summary(X)
        return np.column_stack([mean, parts[["epistemic", "total"]]])

    def _rows(self, outside: Beyond, exposure: Any) -> tuple[list[np.ndarray], Rows]:
        """Each member's `_read`, and what they come to."""
        sizes = self.family_.exposures(exposure, len(outside.frame))
        members = self.members_.values()
        read = [self._read(on_threads(member, self.n_jobs), outside.frame) for member in members]
        return read, self._summed_up(outside, read, self.pool_, sizes)

    def _summed_up(
        self, outside: Beyond, read: list[np.ndarray], pool: Stack, exposure: np.ndarray
    ) -> Rows:
        family, unit, members = self.family_, self.unit_, np.array([c[:, :1] for c in read])
        rate = self._continued(pool.combine(family, members), outside.shift)[:, 0] / unit
        epistemic = disagreement(members[..., 0] / unit, pool.weights)
        parts = [np.nan_to_num(c[:, 1:] / unit / unit, posinf=0) for c in read]
        anchor, *others = [p for p in parts if p.shape[1]] or [np.zeros((len(rate), 2))]
        epistemic += anchor[:, 0] + family.variance_from_link(outside.variance, rate)
        local = sum((p[:, 1] for p in others), np.zeros(len(rate)))
        frame, squares = outside.frame.iloc[:, self.noise_columns_], np.square(exposure)
        return Rows(
            frame, rate * exposure, epistemic * squares, local * squares, exposure, self.n_jobs
        )
