"""Columns that follow from others (`derived`), and cells that do not apply (`where`).

In each row, one column of a derivation is computed from the rest: the derived one if it is a gap,
and otherwise a source. Which one is a further line of the table, so that models can read it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.missing.expressions import FUNCTIONS, Functions, evaluate
from gapwood.missing.formula import variables
from gapwood.missing.support import Support

IMPOSSIBLE = -1e6
"""The log weight of a value that breaks a rule. It is finite, in case every candidate does."""
NO_GAP, UNSOLVED = -1.0, -2.0


@dataclass(frozen=True, slots=True)
class Names:
    """What expressions need in order to read an encoded table."""

    places: dict[str, int]
    levels: dict[int, np.ndarray]  # each category's values by code, and last a gap
    width: int

    @classmethod
    def of(cls, names: list[Any], levels: Mapping[int, list[Any]]) -> "Names":
        def array(values: list[Any]) -> np.ndarray:
            is_text = any(isinstance(value, str) for value in values)
            return np.array([*values, None], object if is_text else float)

        places = {str(name): j for j, name in enumerate(names)}
        return cls(places, {j: array(values) for j, values in levels.items()}, len(names))

    def columns(self, text: str) -> tuple[int, ...]:
        return tuple(self.places[name] for name in variables(text))

    def encoded(self, j: int, values: Any) -> np.ndarray:
        if j not in self.levels:
            return np.asarray(values, float)
        codes = np.full(np.shape(values), np.nan)
        for code, level in enumerate(self.levels[j][:-1]):
            codes[values == level] = code
        return codes


class Cells:
    """Some rows of a table. `changed` columns may hold (candidates, rows) in place of its own."""

    def __init__(self, names: Names, table: np.ndarray, rows: np.ndarray) -> None:
        self.names, self.table, self.rows = names, table, rows
        self.changed: dict[int, np.ndarray] = {}

    def __getitem__(self, j: int) -> np.ndarray:
        return self.changed[j] if j in self.changed else self.table[j].take(self.rows)

    def evaluate(self, text: str, functions: Functions = FUNCTIONS) -> Any:
        return evaluate(text, self._decoded, functions)

    def known(self, columns: tuple[int, ...]) -> np.ndarray:
        known = np.ones(len(self.rows), bool)
        for j in columns:
            known = known & ~np.isnan(self[j])
        return known

    def store(self) -> None:
        for j, values in self.changed.items():
            self.table[j, self.rows] = values

    def _decoded(self, name: str) -> np.ndarray:
        j = self.names.places[name]
        if j not in self.names.levels:
            return self[j]
        return self.names.levels[j][np.nan_to_num(self[j], nan=-1).astype(np.intp)]


@dataclass(frozen=True, slots=True)
class Derivation:
    column: int
    sources: tuple[int, ...]
    solutions: dict[int, str]  # for the column, and for each source that can be solved for
    supports: dict[int, Support]
    tolerance: float

    def value(self, cells: Cells, j: int) -> np.ndarray:
        """NaN where the other columns are not known, or give no finite number."""
        others = tuple(k for k in (self.column, *self.sources) if k != j)
        values = cells.names.encoded(j, cells.evaluate(self.solutions[j]))
        return np.where(cells.known(others) & np.isfinite(values), values, np.nan)


@dataclass(frozen=True, slots=True)
class Condition:
    column: int
    sources: tuple[int, ...]
    text: str
    implied: bool  # whether an observed cell shows that the condition holds

    def holds(self, cells: Cells) -> np.ndarray:
        return cells.known(self.sources) & cells.evaluate(self.text)


@dataclass(frozen=True, slots=True)
class Rules:
    names: Names
    derivations: tuple[Derivation, ...]  # each after those of its sources
    conditions: tuple[Condition, ...]
    first_line: int  # of one for each derivation, then one for each condition

    def __len__(self) -> int:
        return len(self.derivations) + len(self.conditions)

    def descendants(self, columns: set[int]) -> set[int]:
        """`columns`, and those that are derived from them."""
        found = set(columns)
        for rule in self.derivations:
            found |= {rule.column} if found.intersection(rule.sources) else set()
        return found

    def followers(self, j: int) -> set[int]:
        """A column, and those whose values or gaps follow from it."""
        return self.descendants(
            {j, *(rule.column for rule in self.conditions if j in rule.sources)}
        )

    def ancestors(self, columns: set[int]) -> set[int]:
        found = set(columns)
        for rule in reversed(self.derivations):
            found.update(rule.sources if rule.column in found else ())
        return found

    def constrains(self, j: int) -> bool:
        is_implied = any(j in rule.sources for rule in self.conditions if rule.implied)
        return is_implied or any(j in rule.sources for rule in self.derivations)

    def solve(self, table: np.ndarray) -> None:
        """Fill the gaps that observed cells determine."""
        for rule in self.derivations * len(self.derivations):
            for j in rule.solutions:
                cells = Cells(self.names, table, np.flatnonzero(np.isnan(table[j])))
                if len(cells.rows):
                    table[j, cells.rows] = rule.supports[j].conform(rule.value(cells, j))

    def mark(self, table: np.ndarray, observed: np.ndarray) -> None:
        """Write the rules' lines."""
        cells = Cells(self.names, table, np.arange(table.shape[1]))
        for line, condition in self._conditions():
            table[line] = observed[condition.column]
            table[condition.column, ~(observed[condition.column] | condition.holds(cells))] = np.nan
        free = np.isnan(table[: len(observed)])
        derived = {rule.column for rule in self.derivations}
        for line, rule in self._derivations():
            open_ended = np.isnan(table[list(rule.sources)]).any(axis=0)
            table[line] = np.where(open_ended, UNSOLVED, NO_GAP)
            table[line, free[rule.column]] = rule.column
            for j in sorted(rule.solutions.keys() - derived, reverse=True):
                chosen = (table[line] == UNSOLVED) & free[j]
                table[line, chosen], free[j, chosen] = j, False

    def partners(self, table: np.ndarray, j: int) -> np.ndarray:
        """For each row, the other source that follows from column `j` and an observed total."""
        found = np.full(table.shape[1], NO_GAP)
        for line, rule in self._derivations():
            if j in rule.sources:
                is_other = (table[line] >= 0) & (table[line] != rule.column) & (table[line] != j)
                found[is_other] = table[line, is_other]
        return found

    def inapplicable(self, table: np.ndarray, j: int) -> np.ndarray:
        """The rows in which column `j` is known not to apply."""
        cells = Cells(self.names, table, np.arange(table.shape[1]))
        for rule in self.conditions:
            if rule.column == j:
                return cells.known(rule.sources) & ~rule.holds(cells)
        return np.zeros(table.shape[1], bool)

    def follow(self, cells: Cells) -> Any:
        """Change what follows from the changed cells. Returns the log weight of the result."""
        logs = self._derive(cells, rounded=False)
        for line, rule in self._conditions():
            if rule.implied and not cells.changed.keys().isdisjoint(rule.sources):
                logs = logs + IMPOSSIBLE * ((cells[line] == 1) & ~rule.holds(cells))
        return logs

    def settle(self, cells: Cells) -> None:
        """Like `follow`, for values to keep: they are rounded, and emptied if they do not apply."""
        for _ in range(2 if self.derivations and self.conditions else 1):
            self._derive(cells, rounded=True)
            for line, rule in self._conditions():
                if not cells.changed.keys().isdisjoint((rule.column, *rule.sources)):
                    kept = (cells[line] == 1) | rule.holds(cells)
                    cells.changed[rule.column] = np.where(kept, cells[rule.column], np.nan)

    def _derive(self, cells: Cells, rounded: bool) -> Any:
        logs: dict[tuple[int, float], np.ndarray] = {}
        # A source that is solved for may belong to an earlier derivation too.
        for line, rule in list(self._derivations()) * min(len(self.derivations), 2):
            if cells.changed.keys().isdisjoint((rule.column, *rule.sources)):
                continue
            computed = cells[line]
            for j, support in rule.supports.items():
                if not (due := computed == j).any():
                    continue
                values = rule.value(cells, j)
                logs[line, j] = IMPOSSIBLE * (
                    due & ((values < support.low) | (values > support.high))
                )
                # Where the rule gives no number, as for 0 / 0, the drawn value stays.
                due = due & (~np.isnan(values) | (j == rule.column) & ~cells.known(rule.sources))
                values = support.conform(values) if rounded else values
                cells.changed[j] = np.where(due, values, cells[j])
            if not rounded and (due := computed == UNSOLVED).any():
                errors = (rule.value(cells, rule.column) - cells[rule.column]) / rule.tolerance
                logs[line, UNSOLVED] = due * np.fmax(-(errors**2) / 2, IMPOSSIBLE)
        return sum(logs.values())

    def _derivations(self) -> Iterator[tuple[int, Derivation]]:
        return enumerate(self.derivations, self.first_line)

    def _conditions(self) -> Iterator[tuple[int, Condition]]:
        return enumerate(self.conditions, self.first_line + len(self.derivations))
