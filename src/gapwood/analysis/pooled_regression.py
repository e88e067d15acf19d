"""A formula's regression on each completed table, pooled by Rubin's rules."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gapwood.analysis.mixed_models import fit_mixed
from gapwood.analysis.regressions import Rows, fit_regression, runs_away
from gapwood.missing.expressions import called, parse, quoted
from gapwood.missing.fits import Fit
from gapwood.missing.formula import BASES, Formula, variables
from gapwood.missing.pooling import pool
from gapwood.table.columns import Column, level_name
from gapwood.table.wording import counted

MOST_TERMS = 1000
RATIOS = {"logistic": "odds_ratio", "poisson": "rate_ratio", "cox": "hazard_ratio"}
_YEAR, _YEAR_2000 = 365.25 * 86_400, 946_684_800
_MOST_STACKED_ROWS, _FEW_CLUSTERS = 200_000, 20
_REPORTED = ["estimate", "std_error", "lower", "upper", "p_value", "df", "fmi"]


@dataclass(frozen=True)
class Regression:
    """`columns` are the table's names for `formula.columns`, which can hold no backtick."""

    formula: Formula
    columns: tuple[str, ...]
    weight: str | None = None
    subjects: str | None = None  # errors are robust to them, unless they have a random intercept
    references: tuple[tuple[str, str], ...] = ()  # levels to compare with, if not the first
    labels: tuple[str, ...] = ()

    @classmethod
    def of_formula(cls, frame: pd.DataFrame, text: str, weight: str | None = None) -> Self:
        """From the incomplete table, so that a model that cannot be fitted is refused at once."""
        formula = Formula.parse(text, _as_numbers(frame))
        return cls(formula, formula.columns, weight, formula.cluster)._checked(frame)

    @classmethod
    def of_columns(
        cls,
        frame: pd.DataFrame,
        outcome: str,
        predictors: Sequence[str],
        event: str | None = None,
        weight: str | None = None,
    ) -> Self:
        """Main effects, with each category against its commonest level."""
        names = tuple(dict.fromkeys([outcome, *predictors]))
        if outcome in predictors:
            raise ValueError(f"{outcome!r} cannot be both the outcome and a predictor.")
        _check_variation(frame, names)
        positive = _event(outcome, frame[outcome], event)
        left, *right = plain = [
            name.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}") for name in names
        ]
        text = f"`{left}` ~ " + " + ".join(f"`{name}`" for name in right)
        formula = Formula.parse(text, _as_numbers(frame[list(names)]).set_axis(plain, axis=1))
        labels, references = ["intercept"], []
        for name in names[1:]:
            if frame[name].dtype.kind in "fiuMm":
                labels.append(
                    f"{name} (years from 2000)" if frame[name].dtype.kind == "M" else name
                )
                continue
            counts = (
                frame[name]
                .astype("category")
                .cat.remove_unused_categories()
                .value_counts(sort=False)
            )
            references.append((name, usual := counts.idxmax()))
            against = f"(against {level_name(usual)})"
            labels += [
                f"{name}: {level_name(level)} {against}" for level in counts.index.drop(usual)
            ]
        formula = replace(formula, positive=positive)
        return cls(formula, names, weight, None, tuple(references), tuple(labels))._checked(frame)

    @property
    def is_mixed(self) -> bool:
        """Weights and the Cox model get robust errors instead of a random intercept."""
        formula = self.formula
        return formula.cluster is not None and self.weight is None and formula.family != "cox"

    def describe(self) -> str:
        formula, outcome = self.formula, self.formula.outcome.strip("`")
        if formula.family == "logistic" and quoted(formula.columns[0]) in (
            formula.outcome,
            outcome,
        ):
            outcome += f" being {level_name(formula.positive)}"
        parts = [f"{formula.family.capitalize()} regression of {outcome}"]
        if formula.event:
            is_column = variables(formula.event)[0] == formula.event.strip("`")
            parts[0] += (
                f" until {formula.event}" + f" is {level_name(formula.positive)}" * is_column
            )
        if self.weight is not None:
            parts.append(f"weighted by {self.weight}")
        if self.is_mixed:
            parts.append(f"with a random intercept for each {self.subjects}")
        elif self.subjects is not None:
            instead = " instead of a random intercept" * (formula.cluster is not None)
            parts.append(f"with errors clustered by {self.subjects}{instead}")
        elif self.weight is not None:
            parts.append("with robust errors")
        return ", ".join(parts)

    def pooled(self, completed: Sequence[pd.DataFrame], level: float = 0.95) -> pd.DataFrame:
        """A row for each term. One that has no finite estimate is left empty, with a warning."""
        family, fits, runaways, robust = self.formula.family, list[Fit](), [], False
        for names, rows in self._rows(completed):
            design, to_units = self._standardised(rows.design, names)
            rows = rows._replace(design=design)
            if not fits:
                self._warn_of(rows, len(completed[0]))
            robust = robust or (not fits and self._is_overdispersed(rows))
            fit = (fit_mixed if self.is_mixed else fit_regression)(family, rows, robust)
            k, terms = len(names), pd.Index([*names, *self._components()])
            away = runs_away(fit.covariance[:k, :k]) & (family != "linear")
            away = (to_units[:, away] != 0).any(axis=1)
            estimates, variances = fit.estimates.copy(), fit.covariance.diagonal().copy()
            estimates[:k] = np.where(away, 0, to_units @ estimates[:k])
            variances[:k] = np.where(away, 0, (to_units @ fit.covariance[:k, :k] * to_units).sum(1))
            parts = (pd.Series(part, terms) for part in (estimates, variances.clip(0), fit.df))
            fits.append(Fit(*parts)._replace(components=tuple(terms[k:])))
            runaways += terms[:k][away].tolist()
        result = pool(fits, level=level)[_REPORTED]
        if runaways := list(dict.fromkeys(runaways)):
            result.loc[runaways] = np.nan
            warnings.warn(
                f"The outcome always, or never, happens in part of the table, so these terms have "
                f"no finite estimate: {runaways}. Merge rare categories, or leave out a predictor "
                "that gives the outcome away.",
                stacklevel=2,
            )
        if ratio := RATIOS.get(family):
            logs = result[["estimate", "lower", "upper"]].drop(self._components())
            with np.errstate(over="ignore"):
                result[[ratio, f"{ratio}_lower", f"{ratio}_upper"]] = np.exp(logs)
        elif self.is_mixed:
            between, within = result["estimate"].iloc[-2:]
            result.loc["intraclass correlation", "estimate"] = between / (between + within)
        return result.reset_index(names="term")

    def _warn_of(self, rows: Rows, n_rows: int) -> None:
        if left_out := n_rows - len(rows.design):
            why = "a term does not apply" + " or the weight is 0" * (self.weight is not None)
            warnings.warn(
                f"The regression leaves out {counted(left_out, 'row')} where {why}.", stacklevel=3
            )
        if (
            rows.clusters is not None
            and not self.is_mixed
            and rows.clusters.max() + 1 < _FEW_CLUSTERS
        ):
            warnings.warn(
                f"With only {rows.clusters.max() + 1} values of {self.subjects!r}, clustered "
                "errors tend to be too small.",
                stacklevel=3,
            )

    def _components(self) -> list[str]:
        names = [f"variance between values of {self.subjects}", "residual variance"]
        return names[: self.is_mixed * (2 if self.formula.family == "linear" else 1)]

    def _checked(self, frame: pd.DataFrame) -> Self:
        formula, table = self.formula, self._recoded(frame)
        _check_variation(frame, self.columns)

        def width(factor: str) -> int:
            cells = table[names[0]] if (names := variables(factor)) else pd.Series([0])
            name = called(parse(factor))
            is_coded = name == "C" or (name == cells.name and cells.dtype.kind not in "fiub")
            return cells.nunique() - 1 if is_coded else 1

        n_terms = sum(math.prod(map(width, term)) for term in formula.terms if term)
        n_rows = int(np.count_nonzero(~np.isnan(formula.response(table))))
        if n_terms > (most := min(MOST_TERMS, n_rows - 2)):
            raise ValueError(
                f"The predictors and their categories make {n_terms:,} terms. With an outcome "
                f"in {n_rows:,} rows, the limit is {max(most, 0):,}."
            )
        if not n_terms and (formula.event or not formula.terms):
            raise ValueError(f"The formula {formula.text!r} has no term to estimate.")
        if self.is_mixed and not frame[self.subjects].dropna().duplicated().any():
            raise ValueError(f"No value of {self.subjects!r} recurs, so it cannot name clusters.")
        if self.weight is not None:
            weights = frame[self.weight]
            if (
                weights.dtype.kind not in "fiu"
                or not (weights >= 0).all()
                or not 0 < weights.sum() < np.inf
            ):
                raise ValueError(
                    f"The weights in {self.weight!r} must be numbers from 0 up, with no gaps."
                )
        return self

    def _recoded(self, table: pd.DataFrame) -> pd.DataFrame:
        table = _as_numbers(table[list(self.columns)])
        for name, reference in self.references:
            cells = table[name].astype("category")
            table[name] = cells.cat.set_categories(
                [reference, *cells.cat.categories.drop(reference)]
            )
        return table.set_axis(self.formula.columns, axis=1)

    def _rows(self, completed: Sequence[pd.DataFrame]) -> Iterator[tuple[list[str], Rows]]:
        """Copies are coded together, so that a spline's terms mean the same in each."""
        formula = self.formula
        used = [
            c for c in dict.fromkeys([*self.columns, self.weight, self.subjects]) if c is not None
        ]
        learns = re.search(rf"\b(C|{'|'.join(BASES)})\s*\(", formula.text)
        step = len(completed) if learns else max(_MOST_STACKED_ROWS // len(completed[0]), 1)
        for start in range(0, len(completed), step):
            some = [table[used] for table in completed[start : start + step]]
            stack = pd.concat(some, keys=range(len(some))).dropna()  # cells that do not apply
            stack = stack if self.weight is None else stack[stack[self.weight] > 0]
            table = self._recoded(stack)
            design = formula.design(table)
            whole = Rows(
                design.to_numpy(),
                formula.response(table),
                formula.offsets(table),
                formula.events(table) if formula.event else None,
                None if self.weight is None else stack[self.weight].to_numpy(float),
                None if self.subjects is None else pd.factorize(stack[self.subjects])[0],
            )
            if not np.isfinite(whole.response + whole.offsets).all():
                raise ValueError(
                    f"The outcome or offset of {formula.text!r} is not finite in some rows."
                )
            names = list(design)
            if self.labels and len(self.labels) != len(names):
                raise ValueError(
                    "Some levels of the predictors occur only in rows that take no part."
                )
            for copy in range(len(some)):
                own = stack.index.codes[0] == copy
                rows = Rows(*(part if part is None else part[own] for part in whole))  # type: ignore[arg-type]
                if rows.clusters is not None:
                    rows = rows._replace(clusters=pd.factorize(rows.clusters)[0])
                yield list(self.labels or names), rows

    def _standardised(self, design: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A design that no unit makes unstable, and the map from its coefficients to the units."""
        is_cox = self.formula.family == "cox"
        has_intercept = () in self.formula.terms and not is_cox
        is_indicator = ((design == 0) | (design == 1)).all(axis=0)
        centres = design.mean(axis=0) * (is_cox | (has_intercept & ~is_indicator))
        design = design - centres
        scales = np.where(is_indicator, 1.0, np.sqrt(np.mean(design**2, axis=0)))
        left_over = np.abs(np.diagonal(np.linalg.qr(design, mode="r")))
        if len(design) <= len(names):
            raise ValueError(f"{len(design):,} rows are too few for {len(names):,} terms.")
        if (repeats := left_over <= 1e-7 * np.linalg.norm(design, axis=0)).any():
            raise ValueError(
                f"The term {names[repeats.argmax()]!r} follows exactly from the predictors before "
                "it, so its effect cannot be told from theirs. Leave one out."
            )
        to_units = np.diag(1 / scales)
        to_units[0] -= has_intercept * centres / scales
        return design / scales, to_units

    def _is_overdispersed(self, rows: Rows) -> bool:
        """By Pearson's statistic, where the errors would otherwise assume Poisson's variance."""
        if self.formula.family != "poisson" or self.weight or (self.subjects and not self.is_mixed):
            return False
        means = np.exp(rows.design @ fit_regression("poisson", rows).estimates + rows.offsets)
        df = len(means) - rows.design.shape[1]
        if (codes := rows.clusters) is not None:  # each at its own rate
            totals = np.bincount(codes, rows.response)
            means *= (totals / np.bincount(codes, means))[codes]
            df = np.count_nonzero(means) - np.count_nonzero(totals) - rows.design.shape[1] + 1
        pearson = np.sum((rows.response - means) ** 2 / means.clip(1e-300))
        if found := bool(df > 0 and chdtrc(df, pearson) < 0.01):
            warnings.warn(
                f"The counts vary {pearson / df:.1f} times as much as Poisson counts do, so the "
                "errors are robust ones.",
                stacklevel=3,
            )
        return found


def _check_variation(frame: pd.DataFrame, names: Sequence[str]) -> None:
    if constant := [name for name in names if frame[name].nunique() < 2]:
        raise ValueError(f"Column {constant[0]!r} does not vary, so a regression cannot use it.")


def _event(name: str, cells: pd.Series, event: str | None) -> object:
    """The outcome's value whose log odds are modelled, or None for a linear model."""
    distinct = _as_numbers(cells.to_frame())[name].dropna().unique()
    if len(distinct) > 2:
        if cells.dtype.kind not in "fiuMm":
            raise ValueError(
                f"The outcome {name!r} has {len(distinct):,} categories. It must hold numbers, for "
                "a linear regression, or two values, for a logistic one."
            )
        if event is not None:
            raise ValueError(f"An event needs an outcome with two values, and {name!r} has more.")
        return None
    first, second = values = {level_name(value): value for value in sorted(distinct)}
    if event is None:
        return values[second]
    found = [n for n in values if n == event] or [n for n in values if n.lower() == event.lower()]
    if not found:
        raise ValueError(f"The event must be {first!r} or {second!r}, not {event!r}.")
    return values[found[0]]


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Dates count in years from 2000, and durations in seconds."""
    table = table.copy(deep=False)
    for name, cells in table.items():
        if cells.dtype.kind in "Mm":
            seconds = Column.learn(name, cells).encode(cells)
            table[name] = (seconds - _YEAR_2000) / _YEAR if cells.dtype.kind == "M" else seconds
    return table
