"""Stacking: members weighted so that together they best predict rows that they have not seen."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from gapwood.bart.estimators import BARTClassifier, BARTRegressor, Part
from gapwood.core.estimators import (
    PosteriorClassifier,
)
from gapwood.ensemble.base import BaseEnsemble
from gapwood.ensemble.members import Judged, Training, on_threads
from gapwood.ensemble.spread import shares_of
from gapwood.ensemble.weights import Stack, stack

_BART_PRIOR = 3.0  # alone, BART is the best member on most tables
_LEAST_SHARE = 0.02  # of the weight, below which a default member is not worth its time


class BaseStack(BaseEnsemble):
    def __init__(
        self,
        estimators: Any = None,
        *,
        effort: str = "default",
        n_folds: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            estimators, n_folds=n_folds, random_state=random_state, n_jobs=n_jobs, progress=progress
        )
        self.effort = effort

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
        return self._sample_part(X, y, part, n_parts, sample_weight=sample_weight, groups=groups)

    def _sample_part(
        self, X: Any, y: Any, part: int, n_parts: int, **per_row: Any
    ) -> dict[str, Part]:
        members, training, _ = self._prepare(X, y, judged=False, **per_row)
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
        return self._fit(X, y, parts, sample_weight=sample_weight, groups=groups)

    def _fit(self, X: Any, y: Any, parts: Sequence[dict[str, Part]], **per_row: Any) -> Self:
        members, training, rng = self._prepare(X, y, **per_row)
        extras = {name: {"parts": [p[name] for p in parts]} for name in (parts[0] if parts else ())}
        with self._progress(members) as progress:
            judged = self._judge_members(members, training, progress, extras)
            width = self.family_.n_outputs
            held_out = {name: own.held_out[:, :width] for name, own in judged.items()}
            pool, fits = self._weighed(members, judged, held_out, training, rng)
            self._fit_members(fits, progress)
        self._learn_noise(training, [judged[name].held_out for name in fits], pool, rng)
        self._keep(pool, held_out, training.truth)
        return self

    def _weighed(
        self,
        members: dict[str, Any],
        judged: dict[str, Judged],
        held_out: dict[str, np.ndarray],
        training: Training,
        rng: np.random.Generator,
    ) -> tuple[Stack, dict[str, Callable[[], Any]]]:
        """The pool, and how to fit each member that it keeps."""

        def pool_of(names: list[str]) -> Stack:
            return stack(
                np.array([held_out[name] for name in names]),
                training.truth,
                prior=np.array([_BART_PRIOR if _is_bart(members[name]) else 1.0 for name in names]),
                baseline=self.family_.baseline(training.target),
                random_state=rng,
            )

        pool = pool_of(names := list(members))
        needed = [
            name
            for name, share in zip(names, shares_of(pool.weights), strict=True)
            if share >= _LEAST_SHARE
        ]
        if self.estimators is not None or len(needed) == len(names):
            return pool, {name: own.fit for name, own in judged.items()}
        # BART carries the uncertainty, and the tree its rules: their sketches stay, unweighted.
        ways = {name: own.fit if name in needed else own.sketch for name, own in judged.items()}
        fits = {name: fit for name, fit in ways.items() if fit is not None}
        return pool_of(needed).among(np.isin(list(fits), needed)), fits

    def _learn_noise(
        self, training: Training, read: list[np.ndarray], pool: Stack, rng: np.random.Generator
    ) -> None:
        """For a target whose noise does not follow from its mean."""


class StackedClassifier(PosteriorClassifier, BaseStack):
    """Our most accurate classifier: a calibrated, weighted pool of unlike models.

    Parameters
    ----------
    estimators : dict or list of (str, estimator), default=None
        Any scikit-learn models, by name. None means BART, the Bayesian tree (for classes), a
        forest, XGBoost, a linear and a kernel model. A member gets the table and the labels as they
        are, so one that cannot take gaps or text needs a pipeline.
    effort : {"default", "high"}, default="default"
        "high" has more members and twice the inner folds, and takes about four times as long.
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
    >>> model.set_params(logistic__C=0.1).estimators["logistic"].C
    0.1
    """


def _is_bart(model: Any) -> bool:
    return isinstance(model, BARTClassifier | BARTRegressor)
