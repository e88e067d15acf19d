"""MICE's settings, checked, with columns as positions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import pandas as pd

from gapwood.missing.conditionals import METHODS
from gapwood.settings import check_choice, check_count, check_number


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
    reuse: bool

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
            delta=names.each("delta", imputer.delta, _amount),
            selection=names.each("selection", imputer.selection, _amount),
            inflation={}
            if shared_inflation
            else names.each("variance_inflation", inflation, _positive),
            default_inflation=_positive("variance_inflation", inflation if shared_inflation else 1),
            reuse=bool(imputer.for_new_rows),
        )


class ColumnNames:
    """Finds the columns that a setting names."""

    def __init__(self, names: Iterable[Any], what: str = "a column") -> None:
        self._what = what
        self._places = {name: j for j, name in enumerate(names)}

    def position(self, setting: str, name: Any) -> int:
        if name not in self._places:
            near = get_close_matches(str(name), [str(known) for known in self._places], n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise ValueError(f"{setting} names {name!r}, which is not {self._what}.{hint}")
        return self._places[name]

    def positions(self, setting: str, names: Any) -> list[int]:
        if names is None:
            return []
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        return [self.position(setting, name) for name in names]

    def each(self, setting: str, given: Any, check: Callable[[str, Any], Any]) -> dict[int, Any]:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise ValueError(f"{setting} must be a dict with columns as keys, not {given!r}.")
        return {
            self.position(setting, name): check(f"{setting}[{name!r}]", value)
            for name, value in given.items()
        }


def _method(setting: str, value: Any) -> str:
    return check_choice(setting, value, ["auto", *METHODS])


def _positive(setting: str, value: Any) -> float:
    return check_number(setting, value, above=0)


def _amount(setting: str, value: Any) -> float | dict[Any, float]:
    if isinstance(value, Mapping):
        return {level: check_number(setting, shift) for level, shift in value.items()}
    return check_number(setting, value)
