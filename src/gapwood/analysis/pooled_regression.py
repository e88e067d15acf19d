"""A linear or logistic regression on each completed table, pooled by Rubin's rules.

The design is built from the columns themselves, never from a formula, so a name can be any text.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.missing.pooling import pool
from gapwood.table.columns import Column, level_name

MOST_TERMS = 1000
_YEAR, _YEAR_2000 = 365.25 * 86_400, 946_684_800
_RUNAWAY_ERROR = 100.0  # in log odds for a level or a standard deviation
_REPORTED = ["estimate", "std_error", "lower", "upper", "p_value", "df", "fmi"]


class _Term(NamedTuple):
    label: str
    column: Column
    code: int | None = None  # of the level that it indicates
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Regression:
    """`event` is the outcome's value whose log odds are modelled, or None for a linear model."""

    outcome: Column
    event: str | None
    terms: tuple[_Term, ...]

    @classmethod
    def plan(
        cls, frame: pd.DataFrame, outcome: str, predictors: Sequence[str], event: str | None = None
    ) -> "Regression":
        """From the incomplete table, so that a model that cannot be fitted is refused at once."""
        if outcome in predictors:
            raise ValueError(f"{outcome!r} cannot be both the outcome and a predictor.")
        for name in (outcome, *predictors):
            if frame[name].nunique() < 2:
                raise ValueError(f"Column {name!r} does not vary, so a regression cannot use it.")
        terms = [term for name in dict.fromkeys(predictors) for term in _terms(name, frame[name])]
        n_rows = int(frame[outcome].count())
        if len(terms) > (most := min(MOST_TERMS, n_rows - 2)):
            raise ValueError(
                f"The predictors and their categories make {len(terms):,} terms. With an outcome "
                f"in {n_rows:,} rows, the limit is {max(most, 0):,}."
            )
        return cls(*_outcome(outcome, frame[outcome], event), tuple(terms))

    def describe(self) -> str:
        if self.event is None:
            return f"Linear regression of {self.outcome.name}"
        return f"Logistic regression of {self.outcome.name} being {self.event}"

    def pooled(self, completed: Sequence[pd.DataFrame], level: float = 0.95) -> pd.DataFrame:
        """A row for each term. One that has no finite estimate is left empty, with a warning."""
        labels = ["intercept", *(term.label for term in self.terms)]
        to_units = np.diag([1.0, *(1 / term.scale for term in self.terms)])
        to_units[0, 1:] = [-term.centre / term.scale for term in self.terms]
        estimates, variances, runaway = [], [], np.zeros(len(labels), bool)
        for table in completed:
            estimate, covariance = self._fit(table)
            estimates.append(to_units @ estimate)
            variances.append(((to_units @ covariance) * to_units).sum(axis=1).clip(0))
            if self.event is not None:
                runaway |= ~(covariance.diagonal() < _RUNAWAY_ERROR**2)
        runaway[0] |= (runaway & (to_units[0] != 0)).any()
        finite = np.where(runaway, 0.0, [estimates, variances])
        df_complete = len(completed[0]) - len(labels)
        result = pool(finite[0], finite[1], df_complete=df_complete, level=level)[_REPORTED]
        result.loc[runaway] = np.nan
        if self.event is not None:
            with np.errstate(over="ignore"):
                odds = np.exp(result[["estimate", "lower", "upper"]].to_numpy())
            result[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]] = odds
        if runaway.any():
            warnings.warn(
                f"The outcome is always, or never, {self.event} in part of the table, so these "
                f"terms have no finite estimate: {np.array(labels)[runaway].tolist()}. Merge rare "
                "categories, or leave out a predictor that gives the outcome away.",
                stacklevel=2,
            )
        result.insert(0, "term", labels)
        return result

    def _fit(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        from statsmodels.genmod.families import Binomial
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.regression.linear_model import OLS

        design, cells = self._design(table), table[self.outcome.name]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # separation is reported once, by term
            if self.event is None:
                fit = OLS(_values(self.outcome, cells), design).fit()
            else:
                codes, values = pd.factorize(cells)
                happened = np.array([level_name(value) == self.event for value in values])[codes]
                fit = GLM(happened.astype(np.float64), design, Binomial()).fit()
        return fit.params, fit.cov_params()

    def _design(self, table: pd.DataFrame) -> np.ndarray:
        """Numbers are standardised, so that no unit makes the fit unstable."""
        values = {c: _values(c, table[c.name]) for c in {term.column for term in self.terms}}
        design = np.ones((len(table), 1 + len(self.terms)), order="F")
        for j, term in enumerate(self.terms, 1):
            own = values[term.column]
            design[:, j] = (
                (own - term.centre) / term.scale if term.code is None else own == term.code
            )
        left_over = np.abs(np.diagonal(np.linalg.qr(design, mode="r")))
        repeats = left_over < 1e-7 * np.linalg.norm(design, axis=0)
        if repeats.any():
            raise ValueError(
                f"The term {self.terms[repeats.argmax() - 1].label!r} follows exactly from the "
                "predictors before it, so its effect cannot be told from theirs. Leave one out."
            )
        return design


def _outcome(name: str, cells: pd.Series, event: str | None) -> tuple[Column, str | None]:
    column, distinct = _column(name, cells), cells.dropna().unique()
    if len(distinct) > 2:
        if column.kind == "category":
            raise ValueError(
                f"The outcome {name!r} has {len(distinct):,} categories. It must hold numbers, for "
                "a linear regression, or two values, for a logistic one."
            )
        if event is not None:
            raise ValueError(f"An event needs an outcome with two values, and {name!r} has more.")
        return column, None
    names = [level_name(value) for value in sorted(distinct)]
    if event is None:
        return column, names[1]
    found = [n for n in names if n == event] or [n for n in names if n.lower() == event.lower()]
    if not found:
        raise ValueError(f"The event must be {names[0]!r} or {names[1]!r}, not {event!r}.")
    return column, found[0]


def _terms(name: str, cells: pd.Series) -> list[_Term]:
    column = _column(name, cells)
    observed = _values(column, cells.dropna())
    if column.kind != "category":
        label = f"{name} (years from 2000)" if column.kind == "date" else name
        with np.errstate(invalid="ignore"):  # the imputer names an infinite value
            return [_Term(label, column, None, observed.mean(), observed.std())]
    usual = int(np.bincount(observed.astype(np.intp)).argmax())
    return [
        _Term(f"{name}: {level} (against {column.levels[usual]})", column, code)
        for code, level in enumerate(column.levels)
        if code != usual
    ]


def _column(name: str, cells: pd.Series) -> Column:
    """Text is a category here, even where it looks like numbers."""
    return Column.learn(name, cells if cells.dtype.kind in "fiuMm" else cells.astype("category"))


def _values(column: Column, cells: pd.Series) -> np.ndarray:
    values = column.encode(cells)
    return (values - _YEAR_2000) / _YEAR if column.kind == "date" else values
