"""Means of any classifiers' probabilities: with equal weights, or by Bayesian model averaging."""

from typing import Any, Self

import numpy as np

from gapwood.core.estimators import PosteriorClassifier
from gapwood.ensemble.base import BaseEnsemble
from gapwood.ensemble.weights import equal_vote, model_average


class SoftVoteClassifier(PosteriorClassifier, BaseEnsemble):
    """The mean of the members' probabilities, and its likeliest class: paper 3's Algorithm 1.

    Parameters
    ----------
    estimators : dict or list of (str, estimator), default=None
        Any scikit-learn models, by name. None means BART, the Bayesian tree (for classes), a
        forest, XGBoost and a linear model. A member gets the table and the labels as they are, so
        one that cannot take gaps or text needs a pipeline.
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
    .. [1] Kittler, J., Hatef, M., Duin, R. P. W. and Matas, J. (1998). On combining
       classifiers. IEEE Transactions on Pattern Analysis and Machine Intelligence, 20(3), 226-239.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from gapwood import SoftVoteClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = {"logistic": LogisticRegression(max_iter=500), "bayes": GaussianNB()}
    >>> model = SoftVoteClassifier(members, random_state=0).fit(X, y)
    >>> model.weights_["weight"].tolist()
    [0.5, 0.5]
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.estimators = estimators
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the members.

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

        Returns
        -------
        self
            The fitted ensemble.
        """
        members, training, _ = self._prepare(
            X, y, judged=False, sample_weight=sample_weight, groups=groups
        )
        self._keep(equal_vote(len(members)), self._fit_all(members, training), training.truth)
        return self


class ModelAveragingClassifier(PosteriorClassifier, BaseEnsemble):
    """Members weighted by their likelihood of held-out rows.

    With many rows, one member takes all the weight. `StackedClassifier` usually predicts better.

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
    .. [1] Hoeting, J. A., Madigan, D., Raftery, A. E. and Volinsky, C. T. (1999). Bayesian model
       averaging: a tutorial. Statistical Science, 14(4), 382-417.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from gapwood import ModelAveragingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = {"logistic": LogisticRegression(max_iter=500), "bayes": GaussianNB()}
    >>> model = ModelAveragingClassifier(members, random_state=0).fit(X, y)
    >>> print(model.weights_["weight"].sum().round(6))
    1.0
    """

    def fit(self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Self:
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

        Returns
        -------
        self
            The fitted ensemble.
        """
        members, training, rng = self._prepare(X, y, sample_weight=sample_weight, groups=groups)
        held_out = self._fit_all(members, training)
        vote = model_average(np.array(list(held_out.values())), training.truth, rng)
        self._keep(vote, held_out, training.truth)
        return self
