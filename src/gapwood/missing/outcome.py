"""The regression of an outcome that imputations must agree with: stated, or found in the table."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count, product
from typing import Any

import numpy as np

from gapwood.missing.clusters import Clusters
from gapwood.missing.conditionals.base import Conditional, Wrapper
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.conditionals.norm import Normal
from gapwood.missing.conditionals.poisson import Poisson
from gapwood.missing.design import COLUMN, INTERCEPT, NUMBER, Design
from gapwood.missing.expressions import FUNCTIONS, called, evaluate, parse, written
from gapwood.missing.formula import BASES, functions
from gapwood.missing.noise import Noise
from gapwood.missing.profile import MOST_LEVEL_TERMS
from gapwood.missing.regression import Fit, Sample, draw_fit
from gapwood.missing.rules import Cells, Names

RESULT = "_result_"


@dataclass(frozen=True, slots=True)
class Factor:
    """An expression as regression terms: itself, a spline's basis, or its levels but the first."""

    text: str
    levels: tuple[Any, ...] | None
    states: dict[int, dict[str, Any]]  # the knots or scale of each call of `BASES`

    @classmethod
    def learn(cls, text: str, names: Names, table: np.ndarray) -> "Factor":
        node = parse(text)
        is_coded = isinstance(node, ast.Call) and called(node) == "C" and len(node.args) > 0
        text = written(node.args[0]) if isinstance(node, ast.Call) and is_coded else text
        columns = list(names.columns(text))
        cells = Cells(names, table, np.flatnonzero(~np.isnan(table[columns]).any(axis=0)))
        factor = cls(text, None, {})
        values = factor._values(cells)
        is_category = isinstance(parse(text), ast.Name) and columns[0] in names.levels
        if is_coded or is_category or values.dtype.kind in "OU":
            levels = dict.fromkeys(values.tolist())
            return cls(text, tuple(levels)[1 : MOST_LEVEL_TERMS + 1], factor.states)
        if not len(cells.rows):
            return factor
        if not np.isfinite(values).all():
            raise ValueError(f"The analysis's {text} is not a finite number in some rows.")
        return factor

    def terms(self, cells: Cells) -> list[np.ndarray]:
        values = self._values(cells)
        if self.levels is not None:
            return [1.0 * (values == level) for level in self.levels]
        if called(parse(self.text)) in BASES[:4]:
            return list(np.moveaxis(values, -1, 0))
        return [1.0 * values]

    def _values(self, cells: Cells) -> np.ndarray:
        calls = count()

        def basis(name: str, x: np.ndarray, *arguments: Any, **settings: Any) -> np.ndarray:
            state = self.states.setdefault(next(calls), {})
            if name in ("bs", "cr"):
                settings["extrapolation"] = "extend"
            flat, finite = np.ravel(x), np.isfinite(x).ravel()
            made = functions()[name](
                np.where(finite, flat, 0.0), *arguments, **settings, _state=state
            )
            made = getattr(made, "__wrapped__", made)
            lines = np.transpose([*made.values()]) if isinstance(made, dict) else np.asarray(made)
            lines = np.where(finite, lines.T, np.nan).T
            return lines.reshape(np.shape(x) + lines.shape[1:])

        return np.asarray(
            cells.evaluate(self.text, {**FUNCTIONS, **{n: partial(basis, n) for n in BASES}})
        )


@dataclass(frozen=True, slots=True)
class OutcomeModel:
    """`response`, `time` and `offset` are expressions. For Cox, the response marks the events."""

    names: Names
    family: str
    response: str
    time: str | None
    offset: str | None
    terms: np.ndarray  # the intercept and the main effects
    products: tuple[tuple[Factor, ...], ...]
    outcomes: tuple[int, ...]  # the columns of the left side
    required: tuple[int, ...]  # rows in which one of these does not apply are left out
    clusters: Clusters | None
    line: int  # of the table, for the linear predictor
    unit: tuple[float, float]  # its centre and scale

    def draw_fit(
        self, table: np.ndarray, rows: np.ndarray, previous: Fit | None, rng: np.random.Generator
    ) -> Fit:
        cells = Cells(self.names, table, rows)
        if self.time:
            cells.rows = rows[np.argsort(cells.evaluate(self.time), kind="stable")]
        matrix = Design(table, cells.rows, self.terms).matrix()
        if self.products:
            matrix = np.vstack([matrix, *self._products(cells)])
        y, offsets = self._response(cells), np.zeros(len(rows)) + self._offsets(cells)
        usable = cells.known(self.required) & np.isfinite(matrix.sum(axis=0) + y + offsets)
        if not usable.all():
            if not usable.any():
                raise ValueError("No row has a value for every term of the analysis.")
            return self.draw_fit(table, cells.rows[usable], previous, rng)
        data = Sample(matrix, y, offsets)
        if self.time:
            data = data._replace(times=cells.evaluate(self.time))
        if self.clusters:
            groups = self.clusters.groups(table)
            data = data._replace(groups=groups[cells.rows], n_groups=groups.max() + 1)
        return draw_fit(self.family, data, previous, rng)

    def fixed(self, fit: Fit, cells: Cells) -> np.ndarray:
        """The linear predictor without random intercepts, for each candidate of changed cells."""
        coefficients, total = fit.coefficients[: len(self.terms)].copy(), self._offsets(cells)
        for j, values in cells.changed.items():
            for t in np.flatnonzero(self.terms[:, COLUMN] == j):
                _, level, centre, factor = self.terms[t]
                term = (values if level == NUMBER else values == level) - centre
                total, coefficients[t] = total + (coefficients[t] * factor) * term, 0.0
        for slope, term in zip(
            fit.coefficients[len(self.terms) :], self._products(cells), strict=True
        ):
            total = total + slope * term
        return total + Design(cells.table, cells.rows, self.terms).combine(coefficients)

    def effects(self, fit: Fit, cells: Cells) -> Any:
        return fit.effects[self.clusters.groups(cells.table)[cells.rows]] if self.clusters else 0.0

    def log_likelihood(self, fit: Fit, cells: Cells, predictor: np.ndarray) -> np.ndarray:
        """0 in the rows that the analysis leaves out; NaN where a term is no number."""
        logs = fit.log_likelihood(predictor + self._baseline(fit, cells), self._response(cells))
        return np.where(cells.known(self.required), logs, 0.0) if self.required else logs

    def with_new_clusters(
        self, fit: Fit, table: np.ndarray, rows: np.ndarray, uniforms: np.ndarray
    ) -> Fit:
        """With intercepts for clusters that training did not hold, given their `rows`."""
        assert self.clusters
        cells, known = Cells(self.names, table, rows), len(self.clusters.keys)
        fixed, y = self.fixed(fit, cells) + self._baseline(fit, cells), self._response(cells)
        usable = np.isfinite(fixed + y)
        groups = self.clusters.groups(table)[rows[usable]]
        effects = fit.draw_effects(fixed[usable], y[usable], groups, uniforms)
        effects[:known] = fit.effects[:known]
        return replace(fit, effects=effects)

    def write(self, fit: Fit, rows: Design) -> None:
        cells = Cells(self.names, rows.table, rows.rows)
        predictor = self.fixed(fit, cells) + self.effects(fit, cells)
        standardised = (predictor - self.unit[0]) / self.unit[1]
        rows.table[self.line, rows.rows] = np.where(np.isfinite(predictor), standardised, 0.0)

    def distribution(self, fit: Fit, observed: Design, j: int) -> Conditional:
        """Of the response, given the intercept and the line that `write` fills."""
        coefficients, cells = np.array(self.unit), Cells(self.names, observed.table, observed.rows)
        if self.family == "linear":
            return Normal(coefficients, fit.sd)
        if self.family == "poisson":
            return Poisson(coefficients, coefficients, float(np.log(10 * cells[j].max() + 1)))
        y = self._response(cells)
        classes = cells[j][[y.argmin(), y.argmax()]]
        return Classes(classes, coefficients[None], np.eye(2)[1:], np.zeros(2), coefficients)

    def _products(self, cells: Cells) -> Iterator[np.ndarray]:
        made: dict[tuple[str, bool], list[np.ndarray]] = {}
        for term in self.products:
            for factor in term:
                if (key := (factor.text, factor.levels is None)) not in made:
                    made[key] = factor.terms(cells)
            for parts in product(*(made[f.text, f.levels is None] for f in term)):
                yield reduce(np.multiply, parts)

    def _response(self, cells: Cells) -> np.ndarray:
        return np.asarray(cells.evaluate(self.response), float)

    def _offsets(self, cells: Cells) -> Any:
        return cells.evaluate(self.offset) if self.offset else 0.0

    def _baseline(self, fit: Fit, cells: Cells) -> Any:
        return fit.baseline(cells.evaluate(self.time)) if self.time else 0.0


@dataclass(slots=True)
class Predicted(Wrapper):
    """A model of an outcome, one of whose terms is the regression's linear predictor."""

    outcome: OutcomeModel
    fit: Fit
    inverse: str | None  # the column from `RESULT`, if `model` is the regression's own

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self._column(self.model.draw(self._predicted(rows), noise))

    def expect(self, rows: Design) -> np.ndarray:
        return self._column(self.model.expect(self._predicted(rows)))

    def tilted(self, slope: float) -> Conditional | None:
        return Wrapper.tilted(self, slope) if self.inverse in (None, RESULT) else None

    def compact(self) -> Conditional:
        return replace(self, model=self.model.compact(), fit=self.fit.compact())

    def _column(self, values: np.ndarray) -> np.ndarray:
        return evaluate(self.inverse, lambda _: values) if self.inverse else values

    def _predicted(self, rows: Design) -> Design:
        self.outcome.write(self.fit, rows)
        own = np.array([INTERCEPT, (self.outcome.line, NUMBER, 0.0, 1.0)])
        return Design(rows.table, rows.rows, own) if self.inverse else rows
