"""Stacking: members weighted so that together they best predict rows that they have not seen."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.bart.estimators import BARTClassifier, BARTRegressor, Part
from gapwood.core.base import outputs
from gapwood.core.estimators import (
    PosteriorClassifier,
    PosteriorRegressor,
    Prediction,
    tail_levels,
    uncertainty_table,
)
from gapwood.core.target import standardise
from gapwood.ensemble.base import PARAMETERS, BaseEnsemble, has_posterior
from gapwood.ensemble.members import Task, on_threads
from gapwood.ensemble.spread import Noise, disagreement
from gapwood.ensemble.weights import log_losses, stack

_BART_PRIOR = 3.0  # alone, BART is the best member on most tables


class _Stacked(BaseEnsemble):
    def sample_part(self, X: Any, y: Any, part: int, n_parts: int) -> dict[str, Part]:
        """A share of the BART members' chains, as `BARTClassifier.sample_part` describes."""
        members, task, _ = self._prepare(X, y, None, judged=False)
        return {
            name: on_threads(model, self.n_jobs).sample_part(
                task.frame, task.target_for(model), part, n_parts
            )
            for name, model in members.items()
            if _is_bart(model)
        }

    def _fit_stacked(
        self, X: Any, y: Any, groups: Any, parts: Sequence[dict[str, Part]]
    ) -> tuple[Task, list[np.ndarray], dict[str, Any]]:
        members, task, rng = self._prepare(X, y, groups)
        extras = {name: {"parts": [p[name] for p in parts]} for name in (parts[0] if parts else ())}
        held_out = self._fit_members(members, task, extras)
        prior = np.array([_BART_PRIOR if _is_bart(m) else 1.0 for m in members.values()])
        return task, held_out, {"prior": prior, "random_state": rng}


class StackedClassifier(PosteriorClassifier, _Stacked):
    __doc__ = f"""Our most accurate classifier: a calibrated, weighted pool of unlike models.
    {PARAMETERS}"""

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, parts: Sequence[dict[str, Part]] = ()
    ) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        task, read, settings = self._fit_stacked(X, y, groups, parts)
        held_out, shares = np.array(read), np.bincount(task.y) / len(task.y)
        pool = stack(held_out, task.truth, average=shares, **settings)
        self._keep(pool, log_losses(held_out, task.truth))
        return self


class StackedRegressor(PosteriorRegressor, _Stacked):
    __doc__ = f"""Our most accurate regressor, with intervals calibrated on held-out rows.
    {PARAMETERS}"""

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, parts: Sequence[dict[str, Part]] = ()
    ) -> Self:
        """Rows with the same value in `groups` stay together in the inner folds."""
        task, read, settings = self._fit_stacked(X, y, groups, parts)
        _, centre, spread = standardise(task.y)
        self.unit_, truth = spread or 1.0, task.truth
        held_out = np.array([columns[:, :1] for columns in read])
        pool = stack(held_out, truth, average=np.array([centre]), **settings)
        losses = np.full(len(read), np.nan)
        if len(truth):
            errors = (truth - pool.combine(held_out)[:, 0]) / self.unit_
            self.noise_ = Noise.learn(errors, *self._variances(read, pool.weights))
            losses = np.sqrt(np.square((held_out[..., 0] - truth) / self.unit_).mean(axis=1))
        else:  # nothing could be held out, so a new row may lie anywhere that a known one does
            flat = np.zeros(len(task.y))
            self.noise_ = Noise.learn((task.y - centre) / self.unit_, flat, flat)
        self._keep(pool, losses * self.unit_)
        return self

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central interval of a new y, noise included."""
        return self.predict_summary(X, level)[1:3]

    def predict_uncertainty(self, X: Any) -> pd.DataFrame:
        """Each prediction's variance: total, aleatoric (noise) and epistemic (the model)."""
        return self.predict_summary(X).uncertainty

    def predict_summary(self, X: Any, level: float = 0.9) -> Prediction:
        return self.predict_with_members(X, level)[0]

    def predict_with_members(
        self, X: Any, level: float = 0.9
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        tails, frame = tail_levels(level), self._aligned(X)
        read = [self._read(on_threads(m, self.n_jobs), frame) for m in self.members_.values()]
        predictions = np.array([columns[:, :1] for columns in read])
        mean = self.pool_.combine(predictions)[:, 0]
        epistemic, local = self._variances(read, self.pool_.weights)
        noise = self.noise_.variance(local)
        spread = self.unit_ * np.sqrt(epistemic + noise)
        lower, upper = mean + self.noise_.factors(tails)[:, None] * spread
        table = uncertainty_table(epistemic + noise, noise, X) * self.unit_ * self.unit_
        return Prediction(mean, lower, upper, table), self._by_name(predictions)

    def _read(self, member: Any, frame: pd.DataFrame) -> np.ndarray:
        """The mean and, from a member with a posterior, its epistemic and total variance."""
        if not has_posterior(member):
            return outputs(member, frame)
        if isinstance(member, StackedRegressor):  # its noise is not part of its posterior
            mean, _, _, parts = member.predict_summary(frame)
            return np.column_stack([mean, parts[["epistemic", "total"]]])
        posterior, binned = member._posterior_for(frame)
        mean, _, uncertainty = posterior.summary(binned, [], member.n_jobs)
        total, aleatoric = uncertainty.T
        return np.column_stack([mean, np.maximum(total - aleatoric, 0), total])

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
