"""An ensemble's members: the default ones, fitting them, and what they predict when held out."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.bart.plan import BARTPlan
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.core.base import TableEstimator, TableRegressor
from gapwood.core.target import Target
from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
from gapwood.ensemble.folds import EFFORTS, other_rows
from gapwood.ensemble.kernel import KernelClassifier, KernelRegressor
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.neighbours import NeighboursClassifier
from gapwood.ensemble.tuned import Tuned
from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor
from gapwood.parallel import Progress, map_threads
from gapwood.settings import check_choice, is_auto
from gapwood.table.binning import MAX_LEVELS
from gapwood.table.schema import Schema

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
_TREE_LEVELS = 100  # a column, on average
_SLOW_RATE, _LARGE_BLOCK = 0.04, 3000
_SMOOTH_RIDGE = 30.0
_CLASSIFIERS: tuple[Any, ...] = (
    BARTClassifier,
    BayesianForestClassifier,
    BoostedClassifier,
    LinearClassifier,
    KernelClassifier,
)
_REGRESSORS: tuple[Any, ...] = (
    BARTRegressor,
    BayesianForestRegressor,
    BoostedRegressor,
    LinearRegressor,
    KernelRegressor,
)


def default_members(for_classes: bool, effort: str = "default") -> dict[str, Any]:
    """The default members of a stack, unfitted, to start from.

    Parameters
    ----------
    for_classes : bool
        True for those of `StackedClassifier`, and False for those of `StackedRegressor`.
    effort : {"default", "high"}, default="default"
        As the stacks' setting.

    Returns
    -------
    dict
        Each member by its name.

    Examples
    --------
    >>> from gapwood.ensemble.members import default_members
    >>> list(default_members(for_classes=False))
    ['bart', 'forest', 'boosting', 'linear', 'kernel']
    """
    bart, forest, boosting, linear, kernel = _CLASSIFIERS if for_classes else _REGRESSORS
    members = {
        "bart": bart(),
        **({"tree": BayesianTreeClassifier()} if for_classes else {}),
        "forest": forest(**_FOREST),
        "boosting": boosting(),
        "linear": linear(),
        "kernel": kernel(),
    }
    if check_choice("effort", effort, EFFORTS) == "default":
        return members
    return members | {
        "boosting": boosting(learning_rate=_SLOW_RATE),
        "deep_boosting": boosting(learning_rate=_SLOW_RATE, extra_depth=3),
        "kernel": kernel(metric="scaled", block_rows=_LARGE_BLOCK),
        "mixed_kernel": kernel(metric="mixed", block_rows=_LARGE_BLOCK),
    }


def monotone_members(for_classes: bool) -> dict[str, Any]:
    """They join the default members under constraints, for the smooth and local ones that can't."""
    boosting = BoostedClassifier if for_classes else BoostedRegressor
    return {
        "shallow_boosting": boosting(extra_depth=-3),
        "smooth_boosting": boosting(ridge=_SMOOTH_RIDGE),
        **({"neighbours": NeighboursClassifier()} if for_classes else {}),
    }


def suited_to(schema: Schema, members: dict[str, Any]) -> dict[str, Any]:
    """The tree's proposals cost time for each level, and its prior all but rules out large sets."""
    levels = np.mean([min(len(column.levels), MAX_LEVELS) for column in schema.columns])
    return {name: own for name, own in members.items() if name != "tree" or levels <= _TREE_LEVELS}


def named_members(estimators: Any) -> dict[str, Any]:
    """From a dict or from a list of (name, estimator)."""
    pairs = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not (
        isinstance(pairs, list | tuple)
        and pairs
        and all(isinstance(p, tuple) and len(p) == 2 and isinstance(p[0], str) for p in pairs)
    ):
        raise ValueError("estimators must be a dict from names to models, with at least one.")
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Each of the estimators needs a name of its own.")
    return dict(pairs)


def checked_member(name: str, model: Any, ensemble: Any) -> Any:
    """An unfitted copy, with the ensemble's family."""
    needed, kind = ensemble.family_.method, get_tags(ensemble).estimator_type
    if not hasattr(model, needed) or is_classifier(model) != is_classifier(ensemble):
        raise ValueError(f"The member {name!r} must be a {kind} with {needed}.")
    model = clone(model)
    # Left to choose, a member might take the rows of an inner fold for another family.
    for key, part in [("", model), *((f"{k}__", own) for k, own in model.get_params().items())]:
        if isinstance(part, TableRegressor) and getattr(part, "family", None) == "auto":
            model.set_params(**{f"{key}family": ensemble._family_setting})
    return model


def seeded(model: Any, seed: int) -> Any:
    """The model, with `seed` in each random_state that was left open, also inside a pipeline."""
    settings = model.get_params()
    # Our own models seed their parts themselves.
    owners = [f"{name}__" for name, part in settings.items() if isinstance(part, TableEstimator)]
    for name, value in settings.items():
        path, _, key = name.rpartition("__")
        is_inner = bool(path) and isinstance(model, TableEstimator)
        is_inner |= any(path.startswith(owner) for owner in owners)
        if key == "random_state" and value is None and not is_inner:
            model.set_params(**{name: seed})
    return model


def on_threads(model: Any, n_jobs: int | None) -> Any:
    """Our own models follow the ensemble's threads, and leave the progress bar to it."""
    if not isinstance(model, TableEstimator):
        return model
    model = copy.copy(model)
    vars(model).update(
        {k: v for k, v in (("n_jobs", n_jobs), ("progress", False)) if k in vars(model)}
    )
    return model


class Training(NamedTuple):
    """What every member is fitted to, and the rows that each inner fold holds out."""

    frame: pd.DataFrame
    target: Target
    folds: list[np.ndarray]

    @property
    def truth(self) -> Target:
        """Of the held-out rows, fold after fold."""
        return self.target.take(np.concatenate(self.folds) if self.folds else slice(0))

    def y_for(self, model: Any) -> Any:
        """The user's own labels, by which a member's settings and rules name the classes."""
        family, y = self.target.family, self.target.y
        if isinstance(model, TableEstimator):
            return family.decode(y)
        kinds = [
            kind for part in (model, *model.get_params().values()) for kind in type(part).__mro__
        ]
        takes_only_codes = any(kind.__module__.startswith("xgboost.") for kind in kinds)
        return y if takes_only_codes else family.for_scikit_learn(y)

    def without(self, held_out: np.ndarray) -> "Training":
        rows = other_rows(held_out, len(self.target))
        return Training(self.frame.iloc[rows], self.target.take(rows), [])

    def fit(self, model: Any, method: str = "fit", **extra: Any) -> Any:
        """Calls the model's `method` with the rows, and with all that it takes of the target."""
        target, weights, last = self.target, self.target.weights, _last_step(model)
        has_offset = has_fit_parameter(last, "exposure") and getattr(last, "family", "") != "normal"
        if target.exposure is not None and not has_offset:
            return self._replace(target=target.as_rates()).fit(model, method, **extra)
        if weights is not None and not has_fit_parameter(last, "sample_weight"):
            return self._resampled().fit(model, method, **extra)
        # At a mean of 1, weights leave the meaning of another library's penalties as it was.
        given = {
            "sample_weight": None if weights is None else weights / weights.mean(),
            "groups": target.groups,
            "exposure": target.exposure,
        }
        for name, values in given.items():
            extra |= dict.fromkeys(() if values is None else _arguments_for(model, name), values)
        with config_context(enable_metadata_routing=False):  # which would refuse step__groups
            return getattr(model, method)(self.frame, self.y_for(model), **extra)

    def _resampled(self) -> "Training":
        """Each row as often as its weight says, for a member that takes no weights.

        A systematic sample in the order of y keeps its distribution, and repeats few rows.
        """
        target = self.target
        order = np.argsort(target.y, kind="stable")
        ends = np.rint(target.weighted(np.ones(len(target)))[order].cumsum()).astype(int)
        rows = np.repeat(order, np.diff(ends, prepend=0))
        strata = target.family.strata(target.y)
        kinds, firsts = np.unique(strata, return_index=True)
        rows = np.sort(np.append(rows, firsts[~np.isin(kinds, strata[rows])]))  # no class is lost
        return Training(self.frame.iloc[rows], replace(target.take(rows), weights=None), [])


def _last_step(model: Any) -> Any:
    return _last_step(model[-1]) if isinstance(model, Pipeline) else model


def _arguments_for(model: Any, name: str) -> list[str]:
    """How `model.fit` passes this argument to itself, or to each step that takes it."""
    if isinstance(model, Pipeline):
        return [
            f"{step}__{own}" for step, part in model.steps for own in _arguments_for(part, name)
        ]
    return [name] if has_fit_parameter(model, name) else []


class Judged(NamedTuple):
    """`read` of the held-out rows by fits without them, and how to fit the member to all rows."""

    held_out: np.ndarray
    fit: Callable[[], Any]
    sketch: Callable[[], Any] | None  # gives the fit to all rows that judging took, if any


def judge_member(
    model: Any,
    training: Training,
    read: Callable[[Any, pd.DataFrame], np.ndarray],
    n_jobs: int | None,
    progress: Progress,
    **extra: Any,
) -> Judged:
    model = on_threads(model, n_jobs)
    if isinstance(model, Tuned) and training.folds:
        held_out = training.fit(model, "fit_on_folds", folds=training.folds, progress=progress)
        progress.advance(1)
        return Judged(held_out, model.finish, None)
    short, sketch = clone(model), None

    def fitted() -> Any:
        if sketch is not model:
            training.fit(model, **extra)
        return model

    if not training.folds:
        return Judged(np.empty((0, training.target.family.n_outputs)), fitted, None)
    # A fraction of a fit's work is enough to judge a member, as only its weight is at stake.
    if isinstance(model, BARTClassifier | BARTRegressor):
        sketch = fitted()
        short.set_params(**_short_chain(model.plan_))
    elif isinstance(model, BayesianTreeClassifier):
        short.set_params(n_chains=_at_most(_SHORT_CHAINS, model.n_chains))
        sketch = training.fit(clone(short))
        for own in short, model:
            own.set_params(gamma=sketch.gamma_)
    elif isinstance(model, BayesianForestClassifier | BayesianForestRegressor):
        short.set_params(n_trees=_at_most(_SHORT_TREES, model.n_trees))

    def held_out_in(fold: int) -> np.ndarray:
        rows, inner = training.folds[fold], on_threads(clone(short), 1)
        training.without(rows).fit(inner)
        progress.advance(1 / len(training.folds))
        return read(inner, training.frame.iloc[rows])

    # Another library's model may run its own threads, or not be safe beside a copy of itself.
    threads = n_jobs if isinstance(model, TableEstimator) else 1
    parts = map_threads(held_out_in, range(len(training.folds)), threads)
    return Judged(np.concatenate(parts), fitted, None if sketch is None else lambda: sketch)


def _at_most(most: int, setting: Any) -> Any:
    """A wrong setting is left for the member to refuse."""
    is_more = is_auto(setting) or (isinstance(setting, Integral) and int(setting) > most)
    return most if is_more else setting


def _short_chain(plan: BARTPlan) -> dict[str, Any]:
    return {
        "n_chains": 1,
        "n_burn": round(0.6 * plan.n_burn),
        "n_draws": min(_SHORT_DRAWS, plan.n_draws),
        "thin": max(round(0.6 * plan.thin * plan.n_draws / _SHORT_DRAWS), 1),
    }
