"""The prediction methods of every model with a `posterior_`: trees, networks and ensembles."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import TableEstimator
from gapwood.core.posterior import Posterior
from gapwood.core.target import per_row
from gapwood.settings import check_level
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
        """Each prediction's uncertainty: total, aleatoric (noise) and epistemic (the model).

        A classifier gives entropies in nats, and a regressor gives variances.
        """
        posterior, binned = self._posterior_for(X)
        total, aleatoric = posterior.uncertainty(binned, self.n_jobs).T
        return uncertainty_table(total, aleatoric, X)

    def predict_summary(self, X: Any, level: float = 0.9) -> Prediction:
        """The prediction, its interval and its uncertainty, for less work than three calls."""
        tails = tail_levels(level)
        return self._summary(*self._posterior_for(X), tails, X)

    def _summary(
        self, posterior: Posterior, binned: np.ndarray, tails: list[float], X: Any
    ) -> Prediction:
        mean, bounds, uncertainty = posterior.summary(binned, tails, self.n_jobs)
        if not is_classifier(self):
            mean, bounds = mean[:, 0], bounds[..., 0]
        total, aleatoric = uncertainty.T
        return Prediction(mean, bounds[0], bounds[1], uncertainty_table(total, aleatoric, X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def _learn_schema(self, X: Any) -> pd.DataFrame:
        # A refit that fails or is interrupted must not leave half of each model behind.
        self.__dict__.pop("posterior_", None)
        return super()._learn_schema(X)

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


class PosteriorClassifier(ClassifierMixin, PosteriorModel):
    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): the posterior predictive probabilities."""
        return self._mean(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, also for labels that scikit-learn's metrics refuse, such as intervals."""
        predicted = pd.Series(self.predict(X))
        truth = per_row("y", y, len(predicted))
        right = predicted.to_numpy(object) == truth.to_numpy(object, na_value=None)
        return float(np.average(right, weights=sample_weight))

    def predict_draws(self, X: Any) -> np.ndarray:
        """(draws, rows, classes): posterior draws of the class probabilities."""
        return self._draws(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central credible interval of each class probability, as two (rows, classes)."""
        lower, upper = self._interval(X, level)
        return lower, upper


class PosteriorRegressor(RegressorMixin, PosteriorModel):
    def predict(self, X: Any) -> np.ndarray:
        """(rows,): the posterior mean."""
        return self._mean(X)[:, 0]

    def predict_draws(self, X: Any) -> np.ndarray:
        """(draws, rows): posterior draws of the expected y, without noise."""
        return self._draws(X)[..., 0]

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central interval of a new y, noise included."""
        lower, upper = self._interval(X, level)[..., 0]
        return lower, upper
