"""Means of any classifiers' probabilities: with equal weights, or by Bayesian model averaging."""

from typing import Any, Self

import numpy as np

from gapwood.core.estimators import PosteriorClassifier
from gapwood.ensemble.base import PARAMETERS, BaseEnsemble
from gapwood.ensemble.weights import equal_vote, log_losses, model_average


class SoftVoteClassifier(PosteriorClassifier, BaseEnsemble):
    """Paper 3's Algorithm 1: the mean of the members' probabilities, and its likeliest class.

    The parameters and attributes are those of `StackedClassifier`, without inner folds.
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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` goes to each member that takes it."""
        members, task, _ = self._prepare(X, y, groups, judged=False)
        self._fit_members(members, task)
        self._keep(equal_vote(len(members)), np.nan)
        return self


class ModelAveragingClassifier(PosteriorClassifier, BaseEnsemble):
    __doc__ = f"""Members weighted by their likelihood of held-out rows.

    With many rows, one member takes all the weight. `StackedClassifier` usually predicts better.
    {PARAMETERS}"""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        members, task, rng = self._prepare(X, y, groups)
        held_out = np.array(self._fit_members(members, task))
        self._keep(model_average(held_out, task.truth, rng), log_losses(held_out, task.truth))
        return self
