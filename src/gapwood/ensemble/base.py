"""What every ensemble does: fit its members, judge them on inner folds, and pool them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from gapwood.core.base import outputs
from gapwood.core.estimators import PosteriorModel, Prediction, tail_levels
from gapwood.core.posterior import Posterior
from gapwood.core.target import encode_amounts, encode_groups, encode_labels
from gapwood.ensemble.folds import held_out_rows
from gapwood.ensemble.members import (
    Task,
    checked_members,
    default_members,
    fit_member,
    on_threads,
    seeded,
)
from gapwood.ensemble.spread import Spread, shares_of
from gapwood.ensemble.weights import Stack, Vote
from gapwood.parallel import progress_bar, seed_sequence
from gapwood.table.frames import as_frame

PARAMETERS = """
    Parameters
    ----------
    estimators : dict from names to scikit-learn models, or None
        None means BART, the Bayesian tree (for classes), a forest, XGBoost and a linear model.
        A member gets the table as it is, so one that cannot take gaps or text needs a pipeline.
    n_folds : int or "auto"
        The inner folds on which members are judged. "auto" is 5; a long table uses only a few.
    random_state : int, NumPy generator or None
        It also seeds every member whose own is None.
    n_jobs : int or None
        Threads; None uses every core. It never changes a result.
    progress : bool or None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    members_ : dict of the members, fitted to all rows.
    weights_ : DataFrame of each member's weight, its 90% interval, and the member's held-out log
        loss or RMSE.
    feature_importances_ : the members' own, averaged by weight.
    """


class BaseEnsemble(PosteriorModel):
    """`fit` calls `_fit_members`, and then `_keep` with the pool."""

    pool_: Stack | Vote

    def __init__(
        self,
        estimators: Any = None,
        *,
        n_folds: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.estimators = estimators
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def predict_members(self, X: Any) -> dict[str, np.ndarray]:
        """Each member's own probabilities, or its own predicted amounts."""
        return self._by_name(self._members_outputs(self._aligned(X)))

    def predict_with_members(
        self, X: Any, level: float = 0.9
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        """`predict_summary` and `predict_members`, for the work of the first."""
        tails, frame = tail_levels(level), self._aligned(X)
        predictions = self._members_outputs(frame)
        summary = self._summary(*self._spread(frame, predictions), tails, X)
        return summary, self._by_name(predictions)

    def _by_name(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        shaped = predictions if is_classifier(self) else predictions[..., 0]
        return dict(zip(self.members_, shaped, strict=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pool_")

    def _prepare(
        self, X: Any, y: Any, groups: Any, judged: bool = True
    ) -> tuple[dict[str, Any], Task, np.random.Generator]:
        """The seeded members, what they are fitted to, and a stream for the weights."""
        self.__dict__.pop("pool_", None)
        for_classes = is_classifier(self)
        chosen = default_members(for_classes) if self.estimators is None else self.estimators
        members = checked_members(chosen, for_classes)
        frame, classes = self._learn_schema(X), None
        frame = self.schema_.with_fixed_kinds(frame)
        if for_classes:
            classes, target = encode_labels(y, len(frame))
            self.classes_ = classes
        else:
            target = encode_amounts(y, len(frame))
        if groups is not None:
            groups = encode_groups(groups, len(frame))
        fold_seed, member_seed, weight_seed = seed_sequence(self.random_state).spawn(3)
        folds = held_out_rows(frame, target, groups, self.n_folds, fold_seed) if judged else []
        states = member_seed.generate_state(len(members)) >> 1
        members = {n: seeded(m, int(s)) for (n, m), s in zip(members.items(), states, strict=True)}
        task = Task(frame, target, classes, groups, folds)
        return members, task, np.random.default_rng(weight_seed)

    def _fit_members(
        self, members: Mapping[str, Any], task: Task, extras: Mapping[str, dict] | None = None
    ) -> list[np.ndarray]:
        """Sets `members_`, and returns each one's `_read` of the held-out rows."""
        self.members_, held_out = {}, []
        none = np.empty((0, 1 if task.classes is None else len(task.classes)))
        with progress_bar(2 * len(members), "Fitting the members", self.progress) as progress:
            for name, model in members.items():
                extra = (extras or {}).get(name, {})
                fitted, read = fit_member(model, task, self._read, self.n_jobs, progress, **extra)
                self.members_[name] = on_threads(fitted, None)
                held_out.append(none if read is None else read)
        return held_out

    def _read(self, member: Any, frame: pd.DataFrame) -> np.ndarray:
        return outputs(member, frame)

    def _keep(self, pool: Stack | Vote, losses: Any) -> None:
        lower, upper = np.quantile(pool.drawn, [0.05, 0.95], axis=0)
        columns = {"weight": pool.weights, "lower": lower, "upper": upper, "held_out_loss": losses}
        self.weights_ = pd.DataFrame(columns, pd.Index(list(self.members_), name="member"))
        total = np.zeros(self.n_features_in_)
        for share, member in zip(shares_of(pool.weights), self.members_.values(), strict=True):
            own = getattr(member, "feature_importances_", ())
            if len(own) == len(total):
                total += share * own
        self.feature_importances_ = total / (total.sum() or 1)
        self.pool_ = pool

    def _aligned(self, X: Any) -> pd.DataFrame:
        """The training columns in their order, which is all that some members go by."""
        check_is_fitted(self)
        frame = as_frame(X)
        positions = self.schema_.positions(frame, type(self).__name__)
        names = pd.Index(self.schema_.names, tupleize_cols=False)
        if frame.columns.equals(names):
            return frame
        return frame.iloc[:, positions].set_axis(names, axis="columns")

    def _members_outputs(self, frame: pd.DataFrame, only_weighted: bool = False) -> np.ndarray:
        width = len(self.classes_) if is_classifier(self) else 1
        out = np.ones((len(self.members_), len(frame), width))
        weights = shares_of(self.pool_.weights)
        for own, weight, member in zip(out, weights, self.members_.values(), strict=True):
            if weight or not only_weighted:
                own[:] = outputs(on_threads(member, self.n_jobs), frame)
        return out

    def _mean(self, X: Any) -> np.ndarray:
        predictions = self._members_outputs(self._aligned(X), only_weighted=True)
        return self.pool_.combine(predictions)

    def _posterior_for(self, X: Any) -> tuple[Posterior, np.ndarray]:
        frame = self._aligned(X)
        return self._spread(frame, self._members_outputs(frame, only_weighted=True))

    def _spread(self, frame: pd.DataFrame, predictions: np.ndarray) -> tuple[Posterior, np.ndarray]:
        anchor = next((m for m in self.members_.values() if has_posterior(m)), None)
        own, rows = (None, np.empty(0)) if anchor is None else anchor._posterior_for(frame)
        pooled = self.pool_.combine(predictions)
        return Spread(pooled, predictions, self.pool_.weights, own, rows), np.arange(len(frame))


def has_posterior(member: Any) -> bool:
    return isinstance(member, PosteriorModel)
