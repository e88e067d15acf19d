"""MICE's settings, checked, with columns as positions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gapwood.missing.conditionals import METHODS
from gapwood.settings import check_choice, check_count, check_flag, check_number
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
            for_new_rows=check_flag("for_new_rows", imputer.for_new_rows),
        )


def _method(setting: str, value: Any) -> str:
    return check_choice(setting, value, ["auto", *METHODS])


def _positive(setting: str, value: Any) -> float:
    return check_number(setting, value, above=0)


def _amount(setting: str, value: Any) -> float | dict[Any, float]:
    if isinstance(value, Mapping):
        return {level: check_number(setting, shift) for level, shift in value.items()}
    return check_number(setting, value)
