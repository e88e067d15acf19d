"""A study's model on disk, and what it brings along: how to read cells, and its prevalence."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from gapwood.analysis.frame_reading import read_as_trained
from gapwood.analysis.predictions import DEFAULT_POLICY, Policy
from gapwood.core.estimators import Prediction
from gapwood.decide.prevalence import at_prevalence, interval_at_prevalence
from gapwood.storage.files import AnyPath, save_with
from gapwood.table.drift import ColumnProfile, learn_profile
from gapwood.table.frames import as_frame
from gapwood.table.reading import ColumnRule, Reading
from gapwood.table.reading.parsing import code_values
from gapwood.table.reading.words import flat_name, places
from gapwood.table.schema import Schema

if TYPE_CHECKING:
    from gapwood.analysis.collecting import Collector
    from gapwood.missing.mice import MICE

NO_IMPUTER = (
    "This model cannot say what is worth collecting: it holds no imputer, as it comes from an "
    "earlier release or was fitted in Python. Make it with `gapwood analyse`, or in Python call "
    "gapwood.gap_information(model, gapwood.MICE().fit(training_X), new_X)."
)


@dataclass(frozen=True, eq=False)
class Reference:
    """What `gapwood validate` needs of a study, to read new outcomes and to compare with."""

    columns: dict[str, ColumnRule]  # by role: target, weight, follow_up, group and so on
    statuses: tuple[Any, ...]  # with a follow-up time, the target's labels; the event is first
    horizon: float | None
    discrimination: tuple[float, float, float] | None  # on the tested rows, with its bounds
    private: tuple[str, ...]  # the columns of which a report shows no value


@dataclass(frozen=True, eq=False)
class Study:
    """What scoring new rows needs beside the model."""

    target: str | None
    identifiers: tuple[str, ...]
    reading: Reading | None
    profile: tuple[ColumnProfile, ...]
    policy: Policy
    exposure: ColumnRule | None = None
    reference: Reference | None = None
    imputer: "MICE | None" = None

    def collector(self, estimator: Any) -> "Collector":
        from gapwood.analysis.collecting import Collector

        if self.imputer is None:
            raise ValueError(NO_IMPUTER)
        return Collector(estimator, self.imputer, self.policy)

    def applied_to(self, estimator: Any) -> "StudyModel":
        return StudyModel(estimator, self)

    def exposure_in(self, frame: pd.DataFrame) -> pd.Series | None:
        if (rule := self.exposure) is None:
            return None
        (at,) = places([rule.name], list(map(flat_name, frame)))
        if at is None:
            raise ValueError(f"X lacks the exposure {rule.name!r}. For rates, give exposure=1.")
        return frame.iloc[:, at]


def _if_it_has(method: str) -> Callable[[Callable], Any]:
    return available_if(lambda model: hasattr(model.estimator_, method))


class StudyModel:
    """A study's stack as `gapwood.load` gives it, with the numbers of `gapwood predict`.

    Every prediction reads X as the study read its table, and is corrected to the study's
    prevalence. Intervals are at the study's level unless another is given. A study's exposure is
    taken from its column of X, unless `exposure=` is given. Any other attribute is the stack's own.

    Attributes
    ----------
    estimator_ : estimator
        The stack alone, which neither reads nor corrects.
    study_ : Study
        The reading rules and the decision policy.
    """

    estimator_: Any
    study_: Study

    def __init__(self, estimator: Any, study: Study) -> None:
        vars(self).update(estimator_=estimator, study_=study)

    def read(self, X: Any) -> pd.DataFrame:
        """X with the model's columns under their training names, and read as in training.

        Parameters
        ----------
        X : table
            From `pandas.read_csv`, from `read_table` or from this method, which changes nothing
            a second time.

        Returns
        -------
        DataFrame
            With the index of X, and its other columns as they were.
        """
        if self.study_.reading is None:
            return as_frame(X)
        return read_as_trained(as_frame(X), self.study_.reading, self.study_.profile)

    @property
    def missing_codes(self) -> dict[str, np.ndarray]:
        """For each column of numbers, those that mean a gap."""
        rules = self.study_.reading.columns if self.study_.reading else ()
        return {rule.name: code_values(rule.missing) for rule in rules if rule.kind == "number"}

    def predict(self, X: Any, **exposure: Any) -> np.ndarray:
        """The likeliest class at the study's prevalence, or the expected target."""
        if self._shares is None:
            return self._ask("predict", X, **exposure)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    @_if_it_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): the probabilities at the study's prevalence."""
        return self._corrected(self.estimator_.predict_proba(self.read(X)))

    @_if_it_has("predict_draws")
    def predict_draws(self, X: Any, **exposure: Any) -> np.ndarray:
        """Posterior draws, shifted in log odds so that they average to the corrected prediction."""
        draws = self._ask("predict_draws", X, **exposure)
        return (
            draws if self._shares is None else self.family_.recentred(draws, self.predict_proba(X))
        )

    @_if_it_has("predict_summary")
    def predict_summary(self, X: Any, level: float | None = None, **exposure: Any) -> Prediction:
        """The prediction, its interval and its uncertainty, which alone is not corrected."""
        return self._summary(self._ask("predict_summary", X, self._level(level), **exposure))

    @_if_it_has("predict_summary")
    def predict_interval(
        self, X: Any, level: float | None = None, **exposure: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper bounds of `predict_summary`."""
        return self.predict_summary(X, level, **exposure)[1:3]

    @_if_it_has("predict_members")
    def predict_members(self, X: Any, **exposure: Any) -> dict[str, np.ndarray]:
        """Each member's own prediction, at the study's prevalence."""
        members = self._ask("predict_members", X, **exposure)
        return {name: self._corrected(own) for name, own in members.items()}

    @_if_it_has("predict_with_members")
    def predict_with_members(
        self, X: Any, level: float | None = None, **exposure: Any
    ) -> tuple[Prediction, dict[str, np.ndarray]]:
        """`predict_summary` and `predict_members`, for the work of the first."""
        summary, members = self._ask("predict_with_members", X, self._level(level), **exposure)
        return self._summary(summary), {name: self._corrected(own) for name, own in members.items()}

    def work_list(self, X: Any, **exposure: Any) -> pd.DataFrame:
        """List the gaps of new rows, the most worth collecting first, in the study's units.

        Parameters
        ----------
        X : table
            As for `predict`.

        Returns
        -------
        DataFrame
            For each gap its `row` label, that row's `position` from 0, and the columns `collect`,
            `expected_gain` and `share_from_gaps` of work_list.csv.
        """
        collector, frame = self.study_.collector(self.estimator_), self.read(X)
        cells = collector.work_list(self._inputs(frame), self._sizes(frame, exposure)).by_cell()
        cells = cells.reset_index(names="position")
        cells.insert(0, "row", frame.index.to_flat_index()[cells["position"]])
        return cells

    def predict_collected(
        self, X: Any, collected: Any, *, kept: float | None = None, **exposure: Any
    ) -> np.ndarray:
        """Predict again once some gaps are filled, without losing what the gaps themselves said.

        Parameters
        ----------
        X : table
            The rows as they were, with their gaps.
        collected : table
            The same rows in the same order, with values in some of the gaps.
        kept : float or None, default=None
            As for `gapwood.predict_collected`.

        Returns
        -------
        ndarray
            Probabilities of shape (rows, classes), or the expected target of shape (rows,).
        """
        collector, after = self.study_.collector(self.estimator_), self.read(collected)
        found = collector.predict_collected(self._inputs(self.read(X)), self._inputs(after), kept)
        return (found.T * self._sizes(after, exposure)).T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The stack's own measure, of `predict`."""
        return type(self.estimator_).score(self, X, y, sample_weight)

    def set_params(self, **settings: Any) -> Self:
        """Sets the stack's parameters."""
        self.estimator_.set_params(**settings)
        return self

    def fit(self, X: Any, y: Any, **arguments: Any) -> Self:
        """Refits the stack, and forgets what the study learned from other rows."""
        if self._shares is not None:
            warnings.warn("A refit is not corrected to the study's prevalence.", stacklevel=2)
        profile = learn_profile(self.estimator_.fit(X, y, **arguments).schema_, X)
        self.study_ = Study(
            self.study_.target, self.study_.identifiers, None, profile, DEFAULT_POLICY
        )
        return self

    @property
    def _shares(self) -> tuple[Any, Any] | None:
        policy = self.study_.policy
        return None if policy.prevalence is None else (policy.training_shares, policy.prevalence)

    def _ask(self, method: str, X: Any, *more: Any, **named: Any) -> Any:
        frame = self.read(X)
        return getattr(self.estimator_, method)(frame, *more, **self._with_exposure(frame, named))

    def _with_exposure(self, frame: pd.DataFrame, named: dict[str, Any]) -> dict[str, Any]:
        if "exposure" not in named and (exposure := self.study_.exposure_in(frame)) is not None:
            return named | {"exposure": exposure}
        return named

    def _sizes(self, frame: pd.DataFrame, named: dict[str, Any]) -> np.ndarray:
        if odd := named.keys() - {"exposure"}:
            raise TypeError(f"This model takes no argument {min(odd)!r}.")
        return self.family_.exposures(self._with_exposure(frame, named).get("exposure"), len(frame))

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The stack's columns, with rows counted from 0."""
        return self.schema_.aligned(frame).reset_index(drop=True)

    def _level(self, level: float | None) -> float:
        return self.study_.policy.level if level is None else level

    def _corrected(self, predicted: np.ndarray) -> np.ndarray:
        return predicted if self._shares is None else at_prevalence(predicted, *self._shares)

    def _summary(self, summary: Prediction) -> Prediction:
        mean, lower, upper, uncertainty = summary
        if self._shares is not None:
            lower, upper = interval_at_prevalence(lower, upper, mean, *self._shares)
        mean = self._corrected(mean)
        lower, upper = self.family_.interval(mean, lower, upper)
        return Prediction(mean, lower, upper, uncertainty)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.estimator_, name)
        if not name.startswith("predict"):
            return found
        return wraps(found)(partial(self._ask, name))

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self if name in vars(self) else self.estimator_, name, value)

    def __dir__(self) -> list[str]:
        own = "read", "missing_codes", "work_list", "predict_collected"
        return sorted({*vars(self), *dir(self.estimator_), *own})

    def __reduce__(self) -> tuple[type, tuple[Any, Study]]:
        return StudyModel, (self.estimator_, self.study_)

    def __repr__(self) -> str:
        return f"StudyModel({self.estimator_!r})"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` sees the stack."""
        return type(self.estimator_)


def save_study(
    path: AnyPath,
    model: Any,
    X: pd.DataFrame,
    *,
    reading: Reading | None = None,
    identifiers: Iterable[str] = (),
    target: str | None = None,
    exposure: str | None = None,
    policy: Policy = DEFAULT_POLICY,
    reference: Reference | None = None,
    imputer: "MICE | None" = None,
) -> None:
    """Saves a model for `gapwood predict`. Of its training rows, X, only a few counts are kept."""
    rules = None if reading is None else _known_to(model.schema_, reading)
    rule = reading.for_columns([exposure]).columns[0] if reading and exposure else None
    profile = learn_profile(model.schema_, X)
    study = Study(target, tuple(identifiers), rules, profile, policy, rule, reference, imputer)
    save_with(model, path, {"study": study})


def _known_to(schema: Schema, reading: Reading) -> Reading:
    """The rules for a model's columns, without the rare labels that the model itself forgot."""
    own, rules = reading.for_columns(schema.names), []
    for rule, column in zip(own.columns, schema.columns, strict=True):
        levels = set(column.levels)
        rules.append(replace(rule, labels=tuple(name for name in rule.labels if name in levels)))
    return replace(own, columns=tuple(rules))
