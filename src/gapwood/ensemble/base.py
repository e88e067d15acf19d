"""What every ensemble does: fit its members, judge them on inner folds, and pool them."""

from collections.abc import Callable, Collection, Mapping, Sized
from contextlib import AbstractContextManager, suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from gapwood.core.estimators import PosteriorModel, Prediction, tail_levels
from gapwood.core.posterior import Drawn, Posterior
from gapwood.core.target import Target
from gapwood.ensemble.folds import EFFORTS, held_out_rows
from gapwood.ensemble.members import (
    Judged,
    Training,
    checked_member,
    default_members,
    judge_member,
    named_members,
    on_threads,
    seeded,
    suited_to,
)
from gapwood.ensemble.spread import Spread, shares_of
from gapwood.ensemble.weights import Stack, Vote
from gapwood.parallel import Progress, progress_bar, seed_sequence
from gapwood.settings import check_choice
from gapwood.table.frames import as_frame


class BaseEnsemble(PosteriorModel):
    """`fit` calls `_judge_members` and `_fit_members`, and then `_keep` with the pool."""

    pool_: Stack | Vote
    effort = "default"  # a setting of the stacks alone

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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add each member under its name, and its settings as `name__setting`.

        Returns
        -------
        dict
            Each setting's value.
        """
        own, nested = super().get_params(deep=False), {}
        with suppress(ValueError, AttributeError):  # `fit` says what is wrong with the members
            for name, member in self._members().items() if deep else ():
                nested[name] = member
                nested |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return nested | own

    def set_params(self, **params: Any) -> Self:
        """Changes settings, as in scikit-learn.

        Parameters
        ----------
        **params : dict
            The ensemble's own settings, a member by its name, or a member's as `name__setting`.
            That reaches the default members too.

        Returns
        -------
        self
            The ensemble.
        """
        own = {key: params.pop(key) for key in self.get_params(deep=False) if key in params}
        super().set_params(**own)
        if params:
            members = self._members()
            members |= {name: params[name] for name in members if name in params}
            self.estimators = (
                list(members.items()) if isinstance(self.estimators, list) else members
            )
            super().set_params(**{key: params[key] for key in params if key not in members})
        return self

    def predict_members(self, X: Any) -> dict[str, np.ndarray]:
        """What each member predicts alone.

        Parameters
        ----------
        X : DataFrame, array, dict or list of records
            Rows with the training columns. Gaps and text are fine.

        Returns
        -------
        dict
            Each member's probabilities or predicted values, by its name.
        """
        return self._by_name(self._members_outputs(self._aligned(X)))

    def predict_with_members(
        self, X: Any, level: float = 0.9
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        """`predict_summary` and `predict_members`, for the work of the first.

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
        tails, spread = tail_levels(level), self._spread(self._aligned(X))
        summary = self._summary(spread, np.arange(spread.members.shape[1]), tails, X)
        return summary, self._by_name(spread.members)

    def _members(self) -> dict[str, Any]:
        if self.estimators is None:
            return default_members(is_classifier(self), self.effort)
        return named_members(self.estimators)

    def _by_name(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.members_, self.family_.shaped(predictions), strict=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pool_")

    def _prepare(
        self, X: Any, y: Any, judged: bool = True, **per_row: Any
    ) -> tuple[dict[str, Any], Training, np.random.Generator]:
        """The seeded members, what they are fitted to, and a stream for the weights."""
        self.__dict__.pop("pool_", None)
        check_choice("effort", self.effort, EFFORTS)
        frame, target = self._learn(X, y, **per_row)
        frame = self.schema_.with_fixed_kinds(frame)
        members = {name: checked_member(name, own, self) for name, own in self._members().items()}
        fold_seed, member_seed, weight_seed = seed_sequence(self.random_state).spawn(3)
        folds = held_out_rows(frame, target, self.n_folds, fold_seed, self.effort) if judged else []
        states = member_seed.generate_state(len(members)) >> 1
        members = {n: seeded(m, int(s)) for (n, m), s in zip(members.items(), states, strict=True)}
        if self.estimators is None:
            members = suited_to(self.schema_, members)
        return members, Training(frame, target, folds), np.random.default_rng(weight_seed)

    def _judge_members(
        self,
        members: Mapping[str, Any],
        training: Training,
        progress: Progress,
        extras: Mapping[str, dict] | None = None,
    ) -> dict[str, Judged]:
        return {
            name: judge_member(
                model, training, self._read, self.n_jobs, progress, **(extras or {}).get(name, {})
            )
            for name, model in members.items()
        }

    def _progress(self, members: Sized) -> AbstractContextManager[Progress]:
        return progress_bar(2 * len(members), "Fitting the members", self.progress)

    def _fit_members(self, fits: Mapping[str, Callable[[], Any]], progress: Progress) -> None:
        self.members_ = {}
        for name, fit in fits.items():
            self.members_[name] = on_threads(fit(), None)
            progress.advance(1)

    def _fit_all(self, members: Mapping[str, Any], training: Training) -> dict[str, np.ndarray]:
        """Sets `members_`, and returns each one's `_read` of the held-out rows."""
        with self._progress(members) as progress:
            judged = self._judge_members(members, training, progress)
            self._fit_members({name: own.fit for name, own in judged.items()}, progress)
        return {name: own.held_out for name, own in judged.items()}

    def _read(self, member: Any, frame: pd.DataFrame) -> np.ndarray:
        return self.family_.outputs(member, frame)

    def _keep(self, pool: Stack | Vote, held_out: Mapping[str, np.ndarray], truth: Target) -> None:
        """`held_out` has every member that was judged, and `pool` those in `members_`."""
        losses = {
            name: self.family_.held_out_loss(own, truth) if len(truth) else np.nan
            for name, own in held_out.items()
        }
        lower, upper = np.quantile(pool.drawn, [0.05, 0.95], axis=0)
        table = pd.DataFrame(
            {"weight": pool.weights, "lower": lower, "upper": upper}, list(self.members_)
        )
        table = table.reindex(pd.Index(list(losses), name="member"), fill_value=0.0)
        self.weights_ = table.assign(held_out_loss=list(losses.values()))
        self.feature_importances_ = self._importances(pool)
        self.pool_ = pool

    def _importances(self, pool: Stack | Vote) -> np.ndarray:
        total = np.zeros(self.n_features_in_)
        for share, member in zip(shares_of(pool.weights), self.members_.values(), strict=True):
            own = getattr(member, "feature_importances_", ())
            if len(own) == len(total):
                total += share * own
        return total / (total.sum() or 1)

    def _aligned(self, X: Any) -> pd.DataFrame:
        """The training columns in their order, which is all that some members go by."""
        check_is_fitted(self)
        return self.schema_.aligned(as_frame(X), type(self).__name__)

    def _members_outputs(self, frame: pd.DataFrame, skipped: Collection[Any] = ()) -> np.ndarray:
        out = np.ones((len(self.members_), len(frame), self.family_.n_outputs))
        for place, member in enumerate(self.members_.values()):
            if place not in skipped:
                out[place] = self.family_.outputs(on_threads(member, self.n_jobs), frame)
        return out

    def _weightless(self) -> list[int]:
        return np.flatnonzero(shares_of(self.pool_.weights) == 0).tolist()

    def _mean(self, X: Any) -> np.ndarray:
        predictions = self._members_outputs(self._aligned(X), self._weightless())
        return self.pool_.combine(self.family_, predictions)

    def _posterior_for(self, X: Any) -> tuple[Posterior, np.ndarray]:
        frame = self._aligned(X)
        return self._spread(frame, self._weightless()), np.arange(len(frame))

    def _spread(self, frame: pd.DataFrame, skipped: Collection[int] = ()) -> Spread:
        members = list(self.members_.values())
        place = next((k for k, member in enumerate(members) if has_posterior(member)), None)
        own, rows = (None, np.empty(0)) if place is None else members[place]._posterior_for(frame)
        unfilled = place if isinstance(own, Drawn) and not isinstance(own, Spread) else None
        predictions = self._members_outputs(frame, [*skipped, unfilled])
        return Spread(self.family_, self.pool_, predictions, own, rows, unfilled)


def has_posterior(member: Any) -> bool:
    return isinstance(member, PosteriorModel)
