"""MICE's settings, checked and with columns as positions, and what they ask for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapwood.missing.conditionals import METHODS
from gapwood.missing.expressions import columns_of, parse
from gapwood.missing.formula import Formula
from gapwood.missing.mnar import Departure
from gapwood.missing.profile import Profile
from gapwood.settings import check_choice, check_count, check_flag, check_number
from gapwood.table.columns import Column, level_name
from gapwood.table.names import ColumnNames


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
    formula: Formula | None
    cluster: int | None
    derived: dict[int, str]
    where: dict[int, str]
    bounds: dict[int, tuple[Any, Any]]
    discover: bool
    orders: dict[int, list[str]]  # the levels of each ordered category

    @classmethod
    def of(cls, imputer: Any, frame: pd.DataFrame) -> "Options":
        names = ColumnNames(frame.columns)
        method, inflation = imputer.method, imputer.variance_inflation
        if imputer.restrict not in (None, True, False):
            raise ValueError(f"restrict must be None, True or False, not {imputer.restrict!r}.")
        shared_method, shared_inflation = (not isinstance(v, Mapping) for v in (method, inflation))
        formula = None if imputer.analysis is None else Formula.parse(imputer.analysis, frame)
        stated = (imputer.cluster, formula and formula.cluster)
        clusters = {names.position("cluster", name) for name in stated if name is not None}
        if len(clusters) > 1:
            raise ValueError(f"cluster is {stated[0]!r}, but the analysis has (1 | {stated[1]}).")

        def expression(setting: str, text: Any) -> str:
            if not isinstance(text, str) or not (used := columns_of(parse(text))):
                raise ValueError(f"{setting} must be an expression of columns, not {text!r}.")
            ColumnNames(map(str, frame.columns)).positions(setting, used)
            return text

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
            formula=formula,
            cluster=next(iter(clusters), None),
            derived=names.each("derived", imputer.derived, expression),
            where=names.each("where", imputer.where, expression),
            bounds=names.each("bounds", imputer.bounds, _pair),
            discover=check_flag("discover", imputer.discover),
            orders={
                j: [level_name(level) for level in dtype.categories]
                for j, dtype in enumerate(frame.dtypes)
                if getattr(dtype, "ordered", False) and isinstance(dtype, pd.CategoricalDtype)
            },
        )

    def is_automatic(self, j: int) -> bool:
        """Whether the user has left it to the data how a column is imputed."""
        own = (self.predictors, self.delta, self.selection, self.inflation)
        is_named = any(j in setting for setting in own) or self.default_inflation != 1
        return self.discover and self.methods.get(j, self.method) == "auto" and not is_named


def _method(setting: str, value: Any) -> str:
    return check_choice(setting, value, ["auto", *METHODS])


def _positive(setting: str, value: Any) -> float:
    return check_number(setting, value, above=0)


def _shift(setting: str, value: Any) -> float | dict[Any, float]:
    if isinstance(value, Mapping):
        return {level: check_number(setting, shift) for level, shift in value.items()}
    return check_number(setting, value)


def _pair(setting: str, value: Any) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{setting} must be (low, high), with None for no bound, not {value!r}.")
    return value[0], value[1]


def asked_method(column: Column, profile: Profile, options: Options, j: int) -> str:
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


def departure_of(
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


def bounds_of(column: Column, options: Options, j: int) -> tuple[float, float]:
    """Encoded, and infinite where there is none."""
    if j not in options.bounds:
        return -np.inf, np.inf
    if column.kind == "category":
        raise ValueError(f"Column {column.name!r} holds classes, which have no bounds.")
    ends = replace(column, empty=False).encode(pd.Series(options.bounds[j], dtype=object))
    low, high = np.where(np.isnan(ends), [-np.inf, np.inf], ends).tolist()
    if low > high:
        raise ValueError(f"bounds[{column.name!r}] must be (low, high), in that order.")
    return low, high
