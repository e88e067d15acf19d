"""Columns as regression terms, expanded only for the rows and the moment that need them.

A table here is (columns, rows), with numbers as they are and categories as codes. A term is one
row of a (terms, 4) array: its column, its level (or NUMBER), a centre and a factor.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gapwood.compiled import kernel, lean_kernel

COLUMN, LEVEL, CENTRE, FACTOR = range(4)
NUMBER = -1.0
INTERCEPT = (-1.0, NUMBER, 0.0, 1.0)

_CHUNK_ROWS = 4096


@dataclass(slots=True)
class Design:
    """Some rows of a table, seen through some terms. The first term is the intercept."""

    table: np.ndarray
    rows: np.ndarray  # uint32
    terms: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def matrix(self) -> np.ndarray:
        """(terms, rows)"""
        out = np.empty((len(self.terms), len(self.rows)))
        expand(self.table, self.rows, self.terms, out)
        return out

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """`matrix` in pieces that fit the processor's cache."""
        for start in range(0, len(self.rows), _CHUNK_ROWS):
            part = slice(start, start + _CHUNK_ROWS)
            yield part, Design(self.table, self.rows[part], self.terms).matrix()

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """Each row's weighted sum of terms: the same bits whatever other rows come with it."""
        return _combine(self.table, self.rows, self.terms, coefficients)

    def cross(self) -> np.ndarray:
        """The terms' sums of products."""
        if len(self.rows) <= _CHUNK_ROWS:
            matrix = self.matrix()
            return matrix @ matrix.T
        total = np.zeros((len(self.terms), len(self.terms)))
        for _, matrix in self.chunks():
            total += matrix @ matrix.T
        return total


@dataclass(slots=True)
class ExpandedDesign(Design):
    """A design whose terms are the rows `positions` of `block`, which is already expanded."""

    block: np.ndarray
    positions: np.ndarray

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(self.block))
        spread[self.positions] = coefficients
        return spread @ self.block


@lean_kernel
def expand(table: np.ndarray, rows: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """A gap, or a level that training did not hold, counts as an average cell."""
    for t in range(len(terms)):
        level, centre, factor = terms[t, LEVEL], terms[t, CENTRE], terms[t, FACTOR]
        cells, line = table[max(int(terms[t, COLUMN]), 0)], out[t]
        if terms[t, COLUMN] < 0:
            for i in range(len(rows)):
                line[i] = 1.0
        elif level == NUMBER:
            for i in range(len(rows)):
                value = (cells[rows[i]] - centre) * factor
                line[i] = 0.0 if np.isnan(value) else value
        else:
            for i in range(len(rows)):
                cell = cells[rows[i]]
                line[i] = ((cell == level) - centre) * (cell >= 0)


@kernel
def _combine(
    table: np.ndarray, rows: np.ndarray, terms: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    out = np.zeros(len(rows))
    line = np.empty((1, min(len(rows), 1024)))
    for start in range(0, len(rows), 1024):
        some, total = rows[start : start + 1024], out[start : start + 1024]
        for t in range(len(terms)):
            expand(table, some, terms[t : t + 1], line)
            weight = coefficients[t]
            for i in range(len(some)):
                total[i] += weight * line[0, i]
    return out
