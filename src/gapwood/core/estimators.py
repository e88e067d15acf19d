"""The prediction methods of every model with a `posterior_`: trees, networks and ensembles."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableClassifier, TableEstimator, TableRegressor
from gapwood.core.posterior import Posterior
from gapwood.settings import check_level, check_levels
from gapwood.table.binning import Binning


class Prediction(NamedTuple):
    """What `predict_proba` or `predict`, `predict_interval` and `predict_uncertainty` give."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    uncertainty: pd.DataFrame


class PosteriorModel(TableEstimator):
    """`fit` starts with `_learn_schema` and sets `posterior_` last."""

    binning_: Binning
    posterior_: Posterior
    n_jobs: int | None

    def predict_uncertainty(self, X: Any) -> pd.DataFrame:
        """Each prediction's uncertainty, and its two parts.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        DataFrame
            The columns total, aleatoric (noise) and epistemic (the model's own): entropies in
            nats from a classifier, and variances from a regressor.
        """
        posterior, binned = self._posterior_for(X)
        total, aleatoric = posterior.uncertainty(binned, self.n_jobs).T
        return uncertainty_table(total, aleatoric, X)

    def predict_summary(self, X: Any, level: float = 0.9) -> Prediction:
        """The prediction, its interval and its uncertainty, for less work than three calls.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        level : float, default=0.9
            The share of the distribution that each interval holds.

        Returns
        -------
        Prediction
            The named tuple (mean, lower, upper, uncertainty).
        """
        tails = tail_levels(level)
        return self._summary(*self._posterior_for(X), tails, X)

    def _summary(
        self, posterior: Posterior, binned: np.ndarray, tails: list[float], X: Any
    ) -> Prediction:
        mean, bounds, uncertainty = posterior.summary(binned, tails, self.n_jobs)
        mean, (lower, upper) = self.family_.shaped(mean), self.family_.shaped(bounds)
        total, aleatoric = uncertainty.T
        return Prediction(mean, lower, upper, uncertainty_table(total, aleatoric, X))

    def _moments(self, X: Any) -> np.ndarray:
        """Each row's mean, epistemic uncertainty and total uncertainty, side by side."""
        posterior, binned = self._posterior_for(X)
        mean, _, uncertainty = posterior.summary(binned, [], self.n_jobs)
        total, aleatoric = uncertainty.T
        return np.column_stack([mean, np.maximum(total - aleatoric, 0), total])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def _learn_schema(self, X: Any, weights: Any = None) -> pd.DataFrame:
        # A refit that fails or is interrupted must not leave half of each model behind.
        self.__dict__.pop("posterior_", None)
        return super()._learn_schema(X, weights)

    def _bin(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.binning_.transform(X, type(self).__name__)

    def _posterior_for(self, X: Any) -> tuple[Posterior, np.ndarray]:
        binned = self._bin(X)
        return self.posterior_, binned

    def _mean(self, X: Any) -> np.ndarray:
        posterior, binned = self._posterior_for(X)
        return posterior.mean(binned, self.n_jobs)

    def _draws(self, X: Any) -> np.ndarray:
        posterior, binned = self._posterior_for(X)
        return posterior.draws(binned, self.n_jobs)

    def _interval(self, X: Any, level: float) -> np.ndarray:
        tails = tail_levels(level)
        posterior, binned = self._posterior_for(X)
        return posterior.quantiles(binned, tails, self.n_jobs)


def tail_levels(level: float) -> list[float]:
    tail = (1 - check_level(level)) / 2
    return [tail, 1 - tail]


def uncertainty_table(total: np.ndarray, aleatoric: np.ndarray, X: Any) -> pd.DataFrame:
    return pd.DataFrame(
        {"total": total, "aleatoric": aleatoric, "epistemic": np.maximum(total - aleatoric, 0)},
        index=X.index if isinstance(X, pd.DataFrame) else None,
    )


class PosteriorClassifier(TableClassifier, PosteriorModel):
    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior predictive probability of each class.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        return self._mean(X)

    def predict_draws(self, X: Any) -> np.ndarray:
        """Posterior draws of the class probabilities.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        ndarray of shape (draws, rows, classes)
            In the order of `classes_`.
        """
        return self._draws(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central credible interval of each class probability.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        level : float, default=0.9
            The share of the distribution that each interval holds.

        Returns
        -------
        lower, upper : ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        lower, upper = self._interval(X, level)
        return lower, upper


class PosteriorRegressor(TableRegressor, PosteriorModel):
    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """The posterior mean of the target.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        ndarray of shape (rows,)
            On the scale of y.
        """
        rate = self._mean(X)[:, 0]
        return rate * self.family_.exposures(exposure, len(rate))

    def predict_draws(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """Posterior draws of the expected target.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        ndarray of shape (draws, rows)
            Without noise.
        """
        draws = self._draws(X)[..., 0]
        draws *= self.family_.exposures(exposure, draws.shape[1])
        return draws

    def predict_quantiles(self, X: Any, quantiles: Any, *, exposure: Any = None) -> np.ndarray:
        """Quantiles of a new y.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        quantiles : array-like of float
            Each between 0 and 1, such as [0.1, 0.5, 0.9].
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        ndarray of shape (rows, quantiles)
            Noise included.
        """
        levels = check_levels(quantiles)
        posterior, binned = self._exposed(X, exposure)
        return posterior.quantiles(binned, levels, self.n_jobs)[..., 0].T

    def predict_interval(
        self, X: Any, level: float = 0.9, *, exposure: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The central prediction interval of a new y.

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
        lower, upper : ndarray of shape (rows,)
            Noise included.
        """
        lower, upper = self.predict_quantiles(X, tail_levels(level), exposure=exposure).T
        return lower, upper

    def predict_uncertainty(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        """The variance of a new y, and its two parts.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        DataFrame
            The columns total, aleatoric (noise) and epistemic (the model's own).
        """
        posterior, binned = self._exposed(X, exposure)
        total, aleatoric = posterior.uncertainty(binned, self.n_jobs).T
        return uncertainty_table(total, aleatoric, X)

    def predict_summary(self, X: Any, level: float = 0.9, *, exposure: Any = None) -> Prediction:
        """The prediction, its interval and its uncertainty, for less work than three calls.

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
        Prediction
            The named tuple (mean, lower, upper, uncertainty).
        """
        tails = tail_levels(level)
        return self._summary(*self._exposed(X, exposure), tails, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """R², the share of the variance of y that the predictions explain.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        y : array-like of shape (rows,)
            The true values.
        sample_weight : array-like of shape (rows,), default=None
            Each row's weight.
        exposure : float or array-like of shape (rows,), default=None
            For counts and non-negative targets: each row's time at risk, say. None is 1.

        Returns
        -------
        float
            1 is perfect, and 0 is no better than the mean.
        """
        rate = self.predict(X)
        mean = rate * self.family_.exposures(exposure, len(rate))
        return float(r2_score(y, mean, sample_weight=sample_weight))

    def _exposed(self, X: Any, exposure: Any) -> tuple[Posterior, np.ndarray]:
        """`_posterior_for` rows with this exposure."""
        posterior, binned = self._posterior_for(X)
        return posterior, posterior.exposed(
            binned, self.family_.exposures(exposure, binned.shape[-1])
        )
