"""Stacking: members weighted so that together they best predict rows that they have not seen."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from gapwood.bart.estimators import BARTClassifier, BARTRegressor, Part
from gapwood.core.estimators import (
    PosteriorClassifier,
)
from gapwood.ensemble.base import BaseEnsemble, has_posterior
from gapwood.ensemble.constraints import Constraints, constrains
from gapwood.ensemble.members import Judged, Training, monotone_members, on_threads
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
        monotonic_cst: Any = None,
        n_folds: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            estimators, n_folds=n_folds, random_state=random_state, n_jobs=n_jobs, progress=progress
        )
        self.effort = effort
        self.monotonic_cst = monotonic_cst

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

    def _members(self) -> dict[str, Any]:
        is_joined = self.estimators is None and constrains(self.monotonic_cst)
        return super()._members() | (monotone_members(is_classifier(self)) if is_joined else {})

    def _fit(self, X: Any, y: Any, parts: Sequence[dict[str, Part]], **per_row: Any) -> Self:
        everyone, training, rng = self._prepare(X, y, **per_row)
        pooled = self._complying(everyone, training)
        # The first member with a posterior gives the spread, even if it may have no weight.
        anchor = next((name for name, own in everyone.items() if has_posterior(own)), None)
        members = {name: own for name, own in everyone.items() if name in (*pooled, anchor)}
        extras = {name: {"parts": [p[name] for p in parts]} for name in (parts[0] if parts else ())}
        with self._progress(members) as progress:
            judged = self._judge_members(members, training, progress, extras)
            width = self.family_.n_outputs
            held_out = {name: own.held_out[:, :width] for name, own in judged.items()}
            pool, fits = self._weighed(pooled, judged, held_out, training, rng)
            self._fit_members(fits, progress)
        self._learn_noise(training, [judged[name].held_out for name in fits], pool, rng)
        self._keep(pool, held_out, training.truth)
        if self.constraints_:
            table = self.weights_.reindex(list(everyone))
            table = table.fillna(dict.fromkeys(["weight", "lower", "upper"], 0.0))
            self.weights_ = table.assign(sits_out=~table.index.isin(list(pooled)))
        return self

    def _complying(self, members: dict[str, Any], training: Training) -> dict[str, Any]:
        """Sets `constraints_`, and passes them to the members that can keep them."""
        schema, frame = self.schema_, training.frame
        own = self.constraints_ = Constraints.learn(self.monotonic_cst, schema, frame, self.family_)
        kept = {n: m for n, m in members.items() if not own or own.imposed_on(m, schema, frame)}
        if not kept:
            raise ValueError(
                "No member can keep to monotonic_cst. Add one that takes that setting itself, "
                "outside any pipeline, or leave estimators at None."
            )
        return kept

    def _weighed(
        self,
        members: dict[str, Any],
        judged: dict[str, Judged],
        held_out: dict[str, np.ndarray],
        training: Training,
        rng: np.random.Generator,
    ) -> tuple[Stack, dict[str, Callable[[], Any]]]:
        """The pool of `members`, and how to fit each of the `judged` that it keeps."""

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
            fits = {name: own.fit for name, own in judged.items()}
            return pool.among(np.isin(list(fits), names)), fits
        # BART carries the uncertainty, and the tree its rules: their sketches stay, unweighted.
        dropped = {*names} - {*needed}
        ways = {name: own.sketch if name in dropped else own.fit for name, own in judged.items()}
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
    monotonic_cst : dict or array-like of shape (columns,), default=None
        As in scikit-learn, by column name or for each column: 1 if the probability of
        `classes_[1]` may only rise with it, -1 if it may only fall, and 0 if it is free. It needs
        two classes. Members that cannot keep to it exactly sit out.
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
        Under constraints, `sits_out` marks those that cannot comply.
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
