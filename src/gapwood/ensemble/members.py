"""An ensemble's members: the default ones, fitting them, and what they predict when held out."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.core.base import TableEstimator
from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
from gapwood.ensemble.folds import other_rows
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.tuned import Tuned
from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor
from gapwood.parallel import Progress, map_threads

# The other members are smooth and find the columns that matter. The forest adds most when it is
# unlike them: deep, and spread over all columns.
_FOREST: dict[str, Any] = {
    "n_trees": 300,
    "missing": "mia",
    "variable_weights": "uniform",
    "max_features": "sqrt",
    "n_folds": 0,
    "n_imputations": 1,
    "n_sweeps": 2,
}
_SHORT_DRAWS, _SHORT_CHAINS, _SHORT_TREES = 50, 6, 80


def default_members(for_classes: bool) -> dict[str, Any]:
    """The unfitted members of `StackedClassifier` or of `StackedRegressor`."""
    if for_classes:
        return {
            "bart": BARTClassifier(),
            "tree": BayesianTreeClassifier(),
            "forest": BayesianForestClassifier(**_FOREST),
            "boosting": BoostedClassifier(),
            "linear": LinearClassifier(),
        }
    return {
        "bart": BARTRegressor(),
        "forest": BayesianForestRegressor(**_FOREST),
        "boosting": BoostedRegressor(),
        "linear": LinearRegressor(),
    }


def checked_members(estimators: Any, for_classes: bool) -> dict[str, Any]:
    """Unfitted copies by name, from a dict or from a list of (name, estimator)."""
    pairs = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not (
        isinstance(pairs, list | tuple)
        and pairs
        and all(isinstance(p, tuple) and len(p) == 2 and isinstance(p[0], str) for p in pairs)
    ):
        raise ValueError("estimators must be a dict from names to models, with at least one.")
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Each of the estimators needs a name of its own.")
    needed = "predict_proba" if for_classes else "predict"
    for name, model in pairs:
        if not hasattr(model, needed) or is_classifier(model) != for_classes:
            kind = "classifier" if for_classes else "regressor"
            raise ValueError(f"The member {name!r} must be a {kind} with {needed}.")
    return {name: clone(model) for name, model in pairs}


def seeded(model: Any, seed: int) -> Any:
    """The model, with `seed` in each random_state that was left open, also inside a pipeline."""
    settings = model.get_params()
    names = [name for name in settings if name.rpartition("__")[2] == "random_state"]
    return model.set_params(**{name: seed for name in names if settings[name] is None})


def on_threads(model: Any, n_jobs: int | None) -> Any:
    """Our own models follow the ensemble's threads, and leave the progress bar to it."""
    if not isinstance(model, TableEstimator):
        return model
    model = copy.copy(model)
    vars(model).update(
        {k: v for k, v in (("n_jobs", n_jobs), ("progress", False)) if k in vars(model)}
    )
    return model


class Task(NamedTuple):
    """What every member is fitted to. `y` holds class codes or amounts."""

    frame: pd.DataFrame
    y: np.ndarray
    classes: np.ndarray | None
    groups: np.ndarray | None
    folds: list[np.ndarray]

    @property
    def truth(self) -> np.ndarray:
        """The `y` of the held-out rows, fold after fold."""
        return self.y[np.concatenate(self.folds)] if self.folds else self.y[:0]

    def target_for(self, model: Any) -> Any:
        """Our models get the labels, for their rules to name. XGBoost takes only codes."""
        if self.classes is None or not isinstance(model, TableEstimator):
            return self.y
        return pd.Categorical.from_codes(self.y, pd.Index(self.classes, tupleize_cols=False))

    def fit(self, model: Any, rows: np.ndarray | None = None, **extra: Any) -> Any:
        if self.groups is not None and has_fit_parameter(model, "groups"):
            extra["groups"] = self.groups if rows is None else self.groups[rows]
        if rows is None:
            return model.fit(self.frame, self.target_for(model), **extra)
        return model.fit(self.frame.iloc[rows], self.y[rows], **extra)


def fit_member(
    model: Any,
    task: Task,
    read: Callable[[Any, pd.DataFrame], np.ndarray],
    n_jobs: int | None,
    progress: Progress,
    **extra: Any,
) -> tuple[Any, np.ndarray | None]:
    """The member fitted to all rows, and `read` of the held-out rows by fits without them."""
    model = on_threads(model, n_jobs)
    if isinstance(model, Tuned) and task.folds:
        held_out = model.fit_on_folds(task.frame, task.target_for(model), task.folds, progress)
        progress.advance(2)
        return model, held_out
    unfitted = clone(model)
    task.fit(model, **extra)
    progress.advance(1)
    unfitted.set_params(**_short_settings(model))

    def held_out_in(fold: int) -> np.ndarray:
        rows, inner = task.folds[fold], on_threads(clone(unfitted), 1)
        task.fit(inner, other_rows(rows, len(task.y)))
        progress.advance(1 / len(task.folds))
        return read(inner, task.frame.iloc[rows])

    # Another library's model may run its own threads, or not be safe beside a copy of itself.
    threads = n_jobs if isinstance(model, TableEstimator) else 1
    parts = map_threads(held_out_in, range(len(task.folds)), threads, progress)
    return model, np.concatenate(parts) if parts else None


def _short_settings(fitted: Any) -> dict[str, Any]:
    """A fraction of a fit's work: enough to judge the member, as only its weight is at stake."""
    if isinstance(fitted, BARTClassifier | BARTRegressor):
        plan = fitted.plan_
        return {
            "n_chains": 1,
            "n_burn": round(0.6 * plan.n_burn),
            "n_draws": min(_SHORT_DRAWS, plan.n_draws),
            "thin": max(round(0.6 * plan.thin * plan.n_draws / _SHORT_DRAWS), 1),
        }
    if isinstance(fitted, BayesianTreeClassifier):
        return {"n_chains": min(_SHORT_CHAINS, fitted.plan_.n_chains), "gamma": fitted.gamma_}
    if isinstance(fitted, BayesianForestClassifier | BayesianForestRegressor):
        return {"n_trees": min(_SHORT_TREES, fitted.plan_.n_trees)}
    return {}
