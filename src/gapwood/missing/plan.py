"""From MICE's settings and the observed cells to one imputation step for each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from gapwood.missing.conditionals import METHODS, automatic
from gapwood.missing.conditionals.base import Conditional
from gapwood.missing.design import COLUMN, INTERCEPT, NUMBER, Design
from gapwood.missing.mnar import Departure
from gapwood.missing.noise import Noise
from gapwood.missing.profile import Profile, profile_column
from gapwood.missing.screening import Screen, find_factors, with_factors
from gapwood.missing.support import Support
from gapwood.settings import check_choice, check_count, check_flag, check_number
from gapwood.table.columns import Column, level_name
from gapwood.table.names import ColumnNames
from gapwood.table.schema import Schema

MOST_TERMS = 20_000


@dataclass(frozen=True)
class Options:
    method: str
    methods: dict[int, str]
    predictors: dict[int, list[int]]
    always_use: list[int]
    max_predictors: int
    prior_strength: float
    restrict: bool | None
    whole: set[int]  # columns whose dtype holds only integers
    delta: dict[int, Any]
    selection: dict[int, Any]
    inflation: dict[int, float]
    default_inflation: float
    for_new_rows: bool

    @classmethod
    def of(cls, imputer: Any, frame: pd.DataFrame) -> "Options":
        names = ColumnNames(frame.columns)
        method, inflation = imputer.method, imputer.variance_inflation
        if imputer.restrict not in (None, True, False):
            raise ValueError(f"restrict must be None, True or False, not {imputer.restrict!r}.")
        shared_method, shared_inflation = (not isinstance(v, Mapping) for v in (method, inflation))
        return cls(
            method=_method("method", method) if shared_method else "auto",
            methods={} if shared_method else names.each("method", method, _method),
            predictors=names.each("predictors", imputer.predictors, names.positions),
            always_use=names.positions("always_use", imputer.always_use),
            max_predictors=check_count("max_predictors", imputer.max_predictors, 0, 1000),
            prior_strength=_positive("prior_strength", imputer.prior_strength),
            restrict=imputer.restrict,
            whole={j for j, dtype in enumerate(frame.dtypes) if dtype.kind in "iu"},
            delta=names.each("delta", imputer.delta, _shift),
            selection=names.each("selection", imputer.selection, _shift),
            inflation={}
            if shared_inflation
            else names.each("variance_inflation", inflation, _positive),
            default_inflation=_positive("variance_inflation", inflation if shared_inflation else 1),
            for_new_rows=check_flag("for_new_rows", imputer.for_new_rows),
        )


def _method(setting: str, value: Any) -> str:
    return check_choice(setting, value, ["auto", *METHODS])


def _positive(setting: str, value: Any) -> float:
    return check_number(setting, value, above=0)


def _shift(setting: str, value: Any) -> float | dict[Any, float]:
    if isinstance(value, Mapping):
        return {level: check_number(setting, shift) for level, shift in value.items()}
    return check_number(setting, value)


@dataclass(frozen=True, slots=True)
class Step:
    """How one column is imputed. Terms are positions in `ImputationPlan.terms`."""

    column: int
    method: str
    own: range  # the terms that stand for this column
    predictors: np.ndarray  # the intercept first
    profile: Profile
    support: Support | None  # None leaves the model's values as they are
    departure: Departure | None

    @property
    def takes_classes(self) -> bool:
        return self.profile.categorical or METHODS[self.method].classifies

    def draw(
        self, model: Conditional, rows: Design, noise: Noise, together: bool = False
    ) -> np.ndarray:
        """Imputed values. Only if the rows come `together` may one's value affect another's."""
        if self.departure is None:
            values = model.draw(rows, noise)
        else:
            values = self.departure.draw(model, rows, noise)
        if self.support is None:
            return values
        if together:
            self.support.share_excess(values)
        return self.support.conform(values, noise.random(len(rows)) if self.support.discrete else 0)

    def expect(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        if self.departure is None:
            values = model.expect(rows)
        else:
            values = self.departure.expect(model, rows, noise)
        return values if self.support is None else values.clip(self.support.low, self.support.high)


@dataclass(frozen=True, slots=True)
class ImputationPlan:
    terms: np.ndarray  # see gapwood.missing.design
    factors: np.ndarray  # see gapwood.missing.screening; their terms come last
    steps: tuple[Step, ...]  # in the order of visit: the fewest gaps first

    def extended(self, table: np.ndarray) -> np.ndarray:
        """The table that the terms refer to: with the factors' scores."""
        return with_factors(table, self.terms, self.factors)


def make_plan(
    table: np.ndarray, schema: Schema, options: Options, rng: np.random.Generator
) -> ImputationPlan:
    """Steps for the columns with gaps and, if new rows will come, for the complete ones too."""
    profiles, owned, listed = [], [], [INTERCEPT]
    for j, (column, cells) in enumerate(zip(schema.columns, table, strict=True)):
        profile, own = profile_column(j, column, cells[~np.isnan(cells)])
        profiles.append(profile)
        owned.append(range(len(listed), len(listed) + len(own)))
        listed.extend(own)
    if len(listed) > MOST_TERMS:
        raise ValueError(
            f"The columns and their levels make {len(listed):,} possible predictors, and the limit "
            f"is {MOST_TERMS:,}. Impute a part of the columns."
        )
    factors = find_factors(table, np.array(listed))[: options.max_predictors]
    listed.extend((len(table) + f, NUMBER, 0.0, 1.0) for f in range(len(factors)))
    terms = np.array(listed)
    extended = with_factors(table, terms, factors)
    chooser = _PredictorChooser(extended, terms, len(factors), options, rng)

    steps = []
    for j in sorted(range(len(profiles)), key=lambda j: -profiles[j].n_observed):
        profile, column = profiles[j], schema.columns[j]
        asked = _asked_method(column, profile, options, j)
        if profile.n_observed == 0 or (
            profile.n_observed == table.shape[1] and not options.for_new_rows
        ):
            continue
        modelled = (automatic(profile, 1) if asked == "auto" else asked) != "sample"
        predictors = np.array([0, *(chooser.choose(j, owned[j], profile) if modelled else [])])
        method = automatic(profile, len(predictors)) if asked == "auto" else asked
        departure = _departure(column, profile, method, options, j)
        restrict = asked == "auto" if options.restrict is None else options.restrict
        support = _support(profile, method, restrict, j in options.whole, departure)
        steps.append(Step(j, method, owned[j], predictors, profile, support, departure))
    return ImputationPlan(terms, factors, tuple(steps))


class _PredictorChooser:
    def __init__(
        self,
        table: np.ndarray,
        terms: np.ndarray,
        n_factors: int,
        options: Options,
        rng: np.random.Generator,
    ) -> None:
        self._columns, self._options = terms[:, COLUMN].astype(np.intp), options
        self._always = self._terms_of(options.always_use)
        self._factors = list(range(len(terms) - n_factors, len(terms)))
        # Built at most once, and only if a column needs it.
        most = options.max_predictors
        self._screen = cache(lambda: Screen(table, terms, self._factors, most, rng))

    def _terms_of(self, columns: list[int]) -> np.ndarray:
        return np.isin(self._columns, columns) if columns else np.zeros(len(self._columns), bool)

    def choose(self, j: int, own: range, profile: Profile) -> list[int]:
        named = self._options.predictors.get(j)
        allowed = self._columns >= 0 if named is None else self._terms_of(named) | self._always
        allowed[own.start : own.stop] = False
        allowed[self._factors] = False
        estimable = max(profile.n_observed - 3, 0)
        room = min(self._options.max_predictors, profile.n_observed // 2)
        if np.count_nonzero(allowed) <= (room if named is None else estimable):
            return allowed.nonzero()[0].tolist()
        forced = (self._always & allowed).nonzero()[0].tolist()[:estimable]
        screened = self._screen().choose(own, allowed, named is not None)
        ranked = dict.fromkeys(forced + (self._factors if named is None else []) + screened)
        return sorted(list(ranked)[: max(min(room, profile.n_observed // 3), len(forced))])


def _asked_method(column: Column, profile: Profile, options: Options, j: int) -> str:
    """A method given for the whole table goes only to the columns that it suits."""
    name = options.methods.get(j, options.method)
    if name == "auto" or profile.n_distinct <= 1:
        return "auto"
    method = METHODS[name]
    if j not in options.methods:
        number = not profile.categorical and profile.n_distinct > 2
        return name if method.suits(profile) and not (method.classifies and number) else "auto"
    if not method.suits(profile):
        raise ValueError(
            f"Method {name!r} needs {method.needs}, which column {column.name!r} does not hold."
        )
    return name


def _departure(
    column: Column, profile: Profile, method: str, options: Options, j: int
) -> Departure | None:
    delta, slope = options.delta.get(j, 0.0), options.selection.get(j, 0.0)
    inflation = options.inflation.get(j, options.default_inflation)
    if not (profile.categorical or METHODS[method].classifies):
        if isinstance(delta, Mapping) or isinstance(slope, Mapping):
            raise ValueError(f"Column {column.name!r} holds numbers: give it one number.")
        departure = Departure(delta, slope, inflation)
    elif options.inflation.get(j, 1.0) != 1:
        raise ValueError(
            f"Column {column.name!r} holds classes, which have no variance to inflate."
        )
    elif method in ("sample", "forest") and (delta or slope):
        raise ValueError(f"Column {column.name!r} is imputed by {method!r}, which has no odds.")
    elif profile.categorical or isinstance(slope, Mapping):
        departure = Departure(
            log_odds=_log_odds(column, profile, delta) + _log_odds(column, profile, slope)
        )
    else:
        departure = Departure(slope=slope, log_odds=_log_odds(column, profile, delta))
    return None if departure == Departure() else departure


def _log_odds(column: Column, profile: Profile, given: Any) -> tuple[tuple[float, float], ...]:
    if not given:
        return ()
    if not isinstance(given, Mapping):
        if profile.n_distinct != 2:
            raise ValueError(
                f"Column {column.name!r} has {profile.n_distinct} classes: say whose log odds "
                "change, as in {column: {level: 1.0}}."
            )
        return ((1.0 if profile.categorical else profile.support.high, given),)
    support = profile.support
    known = {level_name(value): value for value in (*support.listed, support.low, support.high)}
    if profile.categorical:
        known = {level: float(code) for code, level in enumerate(column.levels)}
    for level in given:
        if level_name(level) not in known:
            raise ValueError(f"Column {column.name!r} has no level {level!r}.")
    return tuple((known[level_name(level)], shift) for level, shift in given.items())


def _support(
    profile: Profile, method: str, restrict: bool, whole: bool, departure: Departure | None
) -> Support | None:
    if profile.categorical or METHODS[method].classifies:
        return None
    if not restrict:
        return Support(step=1.0) if whole else None
    support = profile.support
    if departure is None or support.listed:
        return support
    # The user says that the gaps lie elsewhere, so the observed range no longer binds them.
    # A column that is never negative stays so.
    return Support(0.0 if support.low >= 0 else -np.inf, np.inf, support.step)
