"""Stacking: members weighted so that together they best predict rows that they have not seen."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.bart.estimators import BARTClassifier, BARTRegressor, Part
from gapwood.core.estimators import (
    PosteriorClassifier,
    PosteriorRegressor,
    Prediction,
    tail_levels,
    uncertainty_table,
)
from gapwood.core.target import standardise
from gapwood.ensemble.base import BaseEnsemble, has_posterior
from gapwood.ensemble.members import Training, on_threads
from gapwood.ensemble.spread import Noise, disagreement
from gapwood.ensemble.weights import Stack, stack
from gapwood.settings import check_levels

_BART_PRIOR = 3.0  # alone, BART is the best member on most tables


class _Stacked(BaseEnsemble):
    def sample_part(
        self,
        X: Any,
        y: Any,
        part: int,
        n_parts: int,
        *,
        sample_weight: Any = None,
        groups: Any = None,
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

        Returns
        -------
        dict
            One of the `parts` of `fit`. With the same X, y and integer `random_state`, that
            gives exactly the model of a plain fit.
        """
        members, training, _ = self._prepare(
            X, y, judged=False, sample_weight=sample_weight, groups=groups
        )
        return {
            name: training.fit(
                on_threads(model, self.n_jobs), "sample_part", part=part, n_parts=n_parts
            )
            for name, model in members.items()
            if _is_bart(model)
        }

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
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
        parts : sequence, default=()
            Results of `sample_part`, whose chains are then not run again.

        Returns
        -------
        self
            The fitted ensemble.
        """
        members, training, rng = self._prepare(X, y, sample_weight=sample_weight, groups=groups)
        extras = {name: {"parts": [p[name] for p in parts]} for name in (parts[0] if parts else ())}
        read, family = self._fit_members(members, training, extras), self.family_
        held_out = np.array([columns[:, : family.n_outputs] for columns in read])
        prior = np.array([_BART_PRIOR if _is_bart(m) else 1.0 for m in members.values()])
        baseline = family.baseline(training.target)
        pool = stack(held_out, training.truth, prior=prior, baseline=baseline, random_state=rng)
        self._learn_noise(training, read, pool)
        self._keep(pool, held_out, training.truth)
        return self

    def _learn_noise(self, training: Training, read: list[np.ndarray], pool: Stack) -> None:
        """For a target whose noise does not follow from its mean."""


class StackedClassifier(PosteriorClassifier, _Stacked):
    """Our most accurate classifier: a calibrated, weighted pool of unlike models.

    Parameters
    ----------
    estimators : dict or list of (str, estimator), default=None
        Any scikit-learn models, by name. None means BART, the Bayesian tree (for classes), a
        forest, XGBoost and a linear model. A member gets the table and the labels as they are, so
        one that cannot take gaps or text needs a pipeline.
    n_folds : int or "auto", default="auto"
        The inner folds on which members are judged. "auto" is 5; a long table uses only a few.
    random_state : int or numpy.random.Generator, default=None
        It also seeds every member whose own is None.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    members_ : dict
        The members by name, fitted to all rows.
    weights_ : DataFrame
        Each member's weight, its 90% interval, and the member's held-out log loss or RMSE.
    feature_importances_ : ndarray of shape (columns,)
        The members' own, averaged by weight.

    References
    ----------
    .. [1] Wolpert, D. H. (1992). Stacked generalization. Neural Networks, 5(2), 241-259.
    .. [2] Breiman, L. (1996). Stacked regressions. Machine Learning, 24, 49-64.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from gapwood import StackedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = {"logistic": LogisticRegression(max_iter=500), "bayes": GaussianNB()}
    >>> model = StackedClassifier(members, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 149]])
    array([0, 2])
    >>> model.set_params(logistic__C=0.1).estimators['logistic'].C
    0.1
    """


class StackedRegressor(PosteriorRegressor, _Stacked):
    """Our most accurate regressor, with intervals calibrated on held-out rows.

    Parameters
    ----------
    estimators : dict or list of (str, estimator), default=None
        Any scikit-learn models, by name. None means BART, the Bayesian tree (for classes), a
        forest, XGBoost and a linear model. A member gets the table and the labels as they are, so
        one that cannot take gaps or text needs a pipeline.
    n_folds : int or "auto", default="auto"
        The inner folds on which members are judged. "auto" is 5; a long table uses only a few.
    random_state : int or numpy.random.Generator, default=None
        It also seeds every member whose own is None.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    members_ : dict
        The members by name, fitted to all rows.
    weights_ : DataFrame
        Each member's weight, its 90% interval, and the member's held-out log loss or RMSE.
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
    >>> model = StackedRegressor(members, random_state=0).fit(X, y)
    >>> lower, upper = model.predict_interval(X, level=0.9)
    >>> print(((lower <= y) & (y <= upper)).mean().round(1))
    0.9
    """

    def _learn_noise(self, training: Training, read: list[np.ndarray], pool: Stack) -> None:
        y, truth = training.target.y, training.truth
        _, centre, spread = standardise(y, training.target.weights)
        self.unit_ = spread or 1.0
        if len(truth):
            errors = truth.y - pool.combine(self.family_, np.array([c[:, :1] for c in read]))[:, 0]
            self.noise_ = Noise.learn(
                errors / self.unit_, *self._variances(read, pool.weights), truth
            )
        else:  # nothing could be held out, so a new row may lie anywhere that a known one does
            self.noise_ = Noise.learn(
                (y - centre) / self.unit_, *np.zeros((2, len(y))), training.target
            )

    def predict_quantiles(self, X: Any, quantiles: Any, *, exposure: Any = None) -> np.ndarray:
        factors = self.noise_.factors(check_levels(quantiles))
        mean, _, _, parts = self.predict_summary(X, exposure=exposure)
        return mean[:, None] + np.sqrt(parts[["total"]].to_numpy()) * factors

    def predict_interval(
        self, X: Any, level: float = 0.9, *, exposure: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.predict_summary(X, level, exposure=exposure)[1:3]

    def predict_uncertainty(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        return self.predict_summary(X, exposure=exposure).uncertainty

    def predict_summary(self, X: Any, level: float = 0.9, *, exposure: Any = None) -> Prediction:
        summary = self.predict_with_members(X, level)[0]
        self._exposure(exposure, len(summary.mean))
        return summary

    def predict_with_members(
        self, X: Any, level: float = 0.9
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        tails, frame = tail_levels(level), self._aligned(X)
        read = [self._read(on_threads(m, self.n_jobs), frame) for m in self.members_.values()]
        predictions = np.array([columns[:, :1] for columns in read])
        mean = self.pool_.combine(self.family_, predictions)[:, 0]
        epistemic, local = self._variances(read, self.pool_.weights)
        noise = self.noise_.variance(local)
        spread = self.unit_ * np.sqrt(epistemic + noise)
        lower, upper = mean + self.noise_.factors(tails)[:, None] * spread
        table = uncertainty_table(epistemic + noise, noise, X) * self.unit_ * self.unit_
        return Prediction(mean, lower, upper, table), self._by_name(predictions)

    def _read(self, member: Any, frame: pd.DataFrame) -> np.ndarray:
        """The mean and, from a member with a posterior, its epistemic and total variance."""
        return member._moments(frame) if has_posterior(member) else super()._read(member, frame)

    def _moments(self, X: Any) -> np.ndarray:
        mean, _, _, parts = self.predict_summary(X)
        return np.column_stack([mean, parts[["epistemic", "total"]]])

    def _variances(
        self, read: list[np.ndarray], weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """In `unit_`s: the model's own uncertainty, and the members' view of a row's variance."""
        epistemic = disagreement(np.array([c[:, 0] for c in read]) / self.unit_, weights)
        parts = [np.nan_to_num(c[:, 1:] / self.unit_ / self.unit_, posinf=0) for c in read]
        anchor, *others = [p for p in parts if p.shape[1]] or [np.zeros((len(epistemic), 2))]
        return epistemic + anchor[:, 0], sum((p[:, 1] for p in others), np.zeros(len(epistemic)))


def _is_bart(model: Any) -> bool:
    return isinstance(model, BARTClassifier | BARTRegressor)
