"""A stack for times to an event: a stack of two classes, on the periods of each row."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from gapwood.bart.estimators import BARTClassifier
from gapwood.bart.survival import BARTSurvival
from gapwood.core.estimators import Prediction
from gapwood.core.survival import PosteriorSurvival, SurvivalModel
from gapwood.core.target import Target
from gapwood.ensemble.base import BaseEnsemble
from gapwood.ensemble.constraints import Constraints
from gapwood.ensemble.members import named_members
from gapwood.ensemble.stacking import StackedClassifier

_SITTING_OUT = ("tree", "kernel", "mixed_kernel", "neighbours")
_FOREST_LEAF = 50  # a small leaf would hold the periods of a single row


class StackedSurvival(PosteriorSurvival, BaseEnsemble):  # type: ignore[override]
    """Our most accurate model of right-censored times: a weighted pool of unlike hazards.

    Parameters
    ----------
    estimators : dict or list of (str, classifier), default=None
        Any scikit-learn classifiers, by name. Each learns whether the event comes in a period,
        from the table as numbers and coded categories, with a last column "period". None means
        BART, a forest, XGBoost and a ridge-logistic model, which is close to a ridge Cox model.
    effort : {"default", "high"}, default="default"
        "high" adds deeper boosting and doubles the inner folds.
    monotonic_cst : dict or array-like of shape (columns,), default=None
        As in scikit-learn, by column name or for each column: 1 if the risk by every time may
        only rise with it, -1 if it may only fall, and 0 if it is free. Members that cannot keep to
        that exactly sit out.
    horizon : float, default=None
        The time by which `predict` gives the risk. None is about the median training time. A new
        value takes effect without a refit.
    n_folds : int or "auto", default="auto"
        The inner folds on which members are judged. A row's periods stay in one fold.
    random_state : int or numpy.random.Generator, default=None
        It also seeds every member whose own is None.
    n_jobs : int, default=None
        Threads; None uses every core. It never changes a result.
    progress : bool, default=None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    horizon_ : float
        The horizon in use.
    members_ : dict
        The members by name, each as a survival model with this horizon.
    weights_ : DataFrame
        Each member's weight, its 90% interval, and the member's held-out log loss in a period.
        Under constraints, `sits_out` marks those that cannot comply.
    feature_importances_ : ndarray of shape (columns,)
        The members' own, averaged by weight.

    References
    ----------
    .. [1] Efron, B. (1988). Logistic regression, survival analysis, and the Kaplan-Meier curve.
       Journal of the American Statistical Association, 83(402), 414-425.
    .. [2] Wolpert, D. H. (1992). Stacked generalization. Neural Networks, 5(2), 241-259.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from gapwood import StackedSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> years = rng.exponential(np.exp(-X[:, 0]))
    >>> y = pd.DataFrame({"died": years < 2, "years": years.clip(max=2)})
    >>> members = {"logistic": LogisticRegression(), "bayes": GaussianNB()}
    >>> model = StackedSurvival(members, horizon=1, random_state=0).fit(X, y)
    >>> model.predict([[-2, 0], [2, 0]]).round()
    array([0., 1.])
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        effort: str = "default",
        monotonic_cst: Any = None,
        horizon: float | None = None,
        n_folds: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.estimators = estimators
        self.effort = effort
        self.monotonic_cst = monotonic_cst
        self.horizon = horizon
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def predict_members(self, X: Any) -> dict[str, np.ndarray]:
        """What each member predicts alone.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        dict
            Each member's `predict_proba`, by its name.
        """
        return {name: member.predict_proba(X) for name, member in self.members_.items()}

    def predict_with_members(
        self, X: Any, level: float = 0.9
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        """`predict_summary` and `predict_members`.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.
        level : float, default=0.9
            The share of the distribution that each interval holds.

        Returns
        -------
        summary : Prediction
            As `predict_summary` gives it.
        members : dict
            As `predict_members` gives it.
        """
        return self.predict_summary(X, level), self.predict_members(X)

    @property
    def members_(self) -> dict[str, SurvivalModel]:  # type: ignore[override]
        check_is_fitted(self)
        return {name: self._as_survival(own) for name, own in self.hazard_model_.members_.items()}

    @property
    def weights_(self) -> pd.DataFrame:
        return self.hazard_model_.weights_

    def _as_survival(self, classifier: Any) -> SurvivalModel:
        model: SurvivalModel = HazardClassifier(classifier)
        if isinstance(classifier, BARTClassifier):
            names = BARTSurvival().get_params()
            model = BARTSurvival(**{k: v for k, v in classifier.get_params().items() if k in names})
        learned = {k: v for k, v in vars(self).items() if k.endswith("_")}
        model.__dict__.update(learned, horizon=self.horizon_, n_jobs=self.n_jobs)
        model.hazard_model_, model._default_horizon = classifier, self._default_horizon
        return model

    def _members(self) -> dict[str, Any]:
        if self.estimators is not None:
            return named_members(self.estimators)
        members = StackedClassifier(effort=self.effort, monotonic_cst=self.monotonic_cst)._members()
        members["forest"].set_params(min_leaf=_FOREST_LEAF)
        return {name: own for name, own in members.items() if name not in _SITTING_OUT}

    def _learn(self, X: Any, y: Any, **per_row: Any) -> tuple[pd.DataFrame, Target]:
        frame, target = super()._learn(X, y, **per_row)
        own = Constraints.learn(self.monotonic_cst, self.schema_, frame, target.family)
        self.constraints_, self.ranked_ = own, tuple(own.orders if own else ())
        if own:  # with a category's levels in their order, its codes are its ranks
            columns = (own.orders.get(j, column) for j, column in enumerate(self.schema_.columns))
            self.schema_ = replace(self.schema_, columns=tuple(columns))
        return frame, target

    def _classifier(self) -> StackedClassifier:
        settings: dict[str, Any] = self.get_params(deep=False) | {"estimators": self._members()}
        del settings["horizon"]
        own = self.constraints_
        settings["monotonic_cst"] = [*own.signs.tolist(), 0] if own else None  # the period is free
        return StackedClassifier(**settings)


class HazardClassifier(SurvivalModel):
    """A stack's member as a survival model. It gives curves, but no bands."""

    def __init__(
        self, classifier: Any, *, horizon: float | None = None, n_jobs: int | None = None
    ) -> None:
        self.classifier = classifier
        self.horizon = horizon
        self.n_jobs = n_jobs

    def _classifier(self) -> Any:
        return clone(self.classifier)
