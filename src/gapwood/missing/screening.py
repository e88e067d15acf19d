"""Which terms predict a column, when there are too many to use them all.

Imputation must keep the relations that an analysis will look for, and a column's best predictors
are not enough for that. So a column also gets what predicts its gaps, the columns that it helps to
predict, and their other predictors: with these it is tied to an outcome as the analysis ties it.

Where many columns share a factor, which of them best predict a target is mostly luck. Selecting
those would absorb the target's own noise and weaken its real relations. So the few strong principal
components predict every column: they need no selection, and give no single column away.
"""

from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np

from gapwood.compiled import inlined, kernel
from gapwood.missing.design import COLUMN, Design

_MOST_FACTORS, _ROWS_PER_FACTOR, _MOST_ROWS = 10, 15, 1000

_MOST_CELLS, _LEAST_ROWS = 5_000_000, 2_000
_GAP_PREDICTORS, _CORRELATES, _MOST_SERVED, _MOST_PARTNERS = 3, 8, 10, 16


def find_factors(table: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(factors, terms): the weights that give each factor's score, of variance 1."""
    n, size = table.shape[1], len(terms) - 1
    if 2 * size < n:
        return np.empty((0, len(terms)))
    rows = np.arange(0, n, -(-n // _MOST_ROWS), dtype=np.uint32)
    matrix = Design(table, rows, terms).matrix()
    matrix[0] = 0.0
    variances, scores = np.linalg.eigh(matrix.T @ matrix / len(rows))
    by_chance = (1 + np.sqrt(size / len(rows))) ** 2  # the Marchenko-Pastur edge
    strong = np.flatnonzero(variances > max(2 * by_chance, n / 10))[::-1]
    strong = strong[: min(_MOST_FACTORS, n // _ROWS_PER_FACTOR)]
    weights = matrix @ scores[:, strong] / (variances[strong] * np.sqrt(len(rows)))
    return np.ascontiguousarray(weights.T)


def with_factors(table: np.ndarray, terms: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`table` with each factor's scores as a further column. Gaps count as average cells."""
    if len(factors) == 0:
        return table
    design = Design(table, np.arange(table.shape[1], dtype=np.uint32), terms[: factors.shape[1]])
    return np.vstack([table, *map(design.combine, factors)])


class Screen:
    """Forward selection for every term, on one matrix of cross-products."""

    def __init__(
        self,
        table: np.ndarray,
        terms: np.ndarray,
        given: list[int],
        most: int,
        rng: np.random.Generator,
    ) -> None:
        """`given` terms are in every model already: the common factors."""
        n = table.shape[1]
        size = max(_MOST_CELLS // len(terms), _LEAST_ROWS)
        rows = np.arange(n) if n <= size else np.sort(rng.choice(n, size, replace=False))
        matrix = Design(table, rows.astype(np.uint32), terms).matrix()
        self._matrix = np.ascontiguousarray(matrix.T, dtype=np.float32)
        self._cross = self._matrix.T @ self._matrix
        self._gaps = np.isnan(table[:, rows])
        self._columns = terms[:, COLUMN].astype(np.intp)
        self._most, self._given = most, np.array([0, *given])
        self._found: dict[int, tuple[list[int], list[int], list[int]]] = {}
        self._served: list[list[int]] = [[] for _ in terms]
        for term in range(1, len(terms) - len(given)):
            self._found[term] = self._search(term, self._columns >= 0, self._given)
            best, of_gaps, _ = self._found[term]
            for predictor in {*best, *of_gaps}:
                self._served[predictor].append(term)
        # A few incomplete columns can afford each other's predictors, which rescues weak ties.
        incomplete = np.flatnonzero(self._gaps.any(axis=1)[self._columns[1:]]) + 1
        few = incomplete.tolist() if len(incomplete) <= _MOST_SERVED else []
        self._shared = few + _interleaved(self._found[t][0] + self._served[t][:3] for t in few)

    def choose(self, own: Iterable[int], allowed: np.ndarray, restricted: bool) -> list[int]:
        """The terms worth using for a column with the terms `own`, the most needed first."""
        found = [self._found[t] for t in own]
        if restricted:
            found = [self._search(t, allowed, self._given[:1]) for t in own]
        best, of_gaps, correlates = (_interleaved(f[part] for f in found) for part in range(3))
        served = _interleaved(self._served[t] for t in own)[:_MOST_SERVED]
        near = dict.fromkeys(of_gaps + best + served)
        partners = _interleaved(self._found[t][0] + self._served[t][:_MOST_SERVED] for t in near)
        partners = list(dict.fromkeys(t for t in partners if t not in near))[:_MOST_PARTNERS]
        ranked = dict.fromkeys(chain(near, self._shared[:_MOST_PARTNERS], partners, correlates))
        return [term for term in ranked if allowed[term]]

    def _search(
        self, term: int, allowed: np.ndarray, given: np.ndarray
    ) -> tuple[list[int], list[int], list[int]]:
        """The terms that predict `term` jointly, that predict its gaps, and that correlate."""
        column = self._columns[term]
        gaps = np.flatnonzero(self._gaps[column])
        n_observed = len(self._matrix) - len(gaps)
        steps = min(self._most, n_observed // 3)
        allowed = allowed & (self._columns != column)
        allowed[given] = False
        # The largest of this many squared t statistics reaches this by chance.
        chance = 2 * np.log(max(int(np.count_nonzero(allowed)), 2))
        best, alone, with_gaps = _forward(
            self._cross, self._matrix, gaps, term, given, allowed, steps, chance
        )
        return (
            best.tolist(),
            _top(with_gaps, _GAP_PREDICTORS, chance),
            _top(alone, _CORRELATES, chance),
        )


def _interleaved(lists: Iterable[list[int]]) -> list[int]:
    return [term for rank in zip_longest(*lists) for term in rank if term is not None]


def _top(statistics: np.ndarray, count: int, least: float) -> list[int]:
    passed = (statistics > least).nonzero()[0]
    return passed[(-statistics[passed]).argsort()[:count]].tolist()


@inlined
def _observed_products(
    cross: np.ndarray, matrix: np.ndarray, gaps: np.ndarray, term: int, out: np.ndarray
) -> None:
    for t in range(len(out)):
        out[t] = cross[term, t]
    for row in gaps:
        weight = matrix[row, term]
        for t in range(len(out)):
            out[t] -= weight * matrix[row, t]


@kernel
def _forward(
    cross: np.ndarray,
    matrix: np.ndarray,
    gaps: np.ndarray,
    target: int,
    given: np.ndarray,
    allowed: np.ndarray,
    steps: int,
    chance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Forward selection on the rows outside `gaps`, as a pivoted Cholesky factorisation.

    Also each term's squared t statistic: against the target, beside only the `given` terms, and
    against the target's gaps.
    """
    size, n, last_given = len(cross), len(matrix) - len(gaps), len(given) - 1
    factor = np.empty((steps + 1, size), np.float32)
    shared, spread = np.empty(size, np.float32), np.empty(size, np.float32)
    chosen, alone, with_gaps = np.empty(steps, np.int64), np.zeros(size), np.zeros(size)
    if steps <= last_given:
        return chosen[:0], alone, with_gaps
    _observed_products(cross, matrix, gaps, target, shared)
    for t in range(size):
        spread[t] = cross[t, t]
    for row in gaps:
        for t in range(size):
            spread[t] -= matrix[row, t] * matrix[row, t]
    least = np.empty(size, np.float32)  # below this, a term is collinear with those chosen
    for t in range(size):
        least[t] = 1e-4 * cross[t, t] if allowed[t] else np.inf

    pivot = 0
    for step in range(steps + 1):
        line = factor[step]
        _observed_products(cross, matrix, gaps, pivot, line)
        if step == 0 and len(gaps) > 0:
            for t in range(size):
                if spread[t] > least[t]:
                    excess = line[t] - cross[0, t] * n / len(matrix)
                    with_gaps[t] = excess**2 * len(matrix) ** 2 / (cross[t, t] * n * len(gaps))
        for earlier in range(step):
            weight = factor[earlier, pivot]
            for t in range(size):
                line[t] -= weight * factor[earlier, t]
        scale = np.float32(1 / np.sqrt(max(spread[pivot], 1e-4 * cross[pivot, pivot])))
        weight = line[target] * scale
        for t in range(size):
            line[t] *= scale
            shared[t] -= weight * line[t]
            spread[t] -= line[t] * line[t]
        if step < last_given:
            pivot = given[step + 1]
            continue
        left = spread[target]
        if step == steps or left <= 1e-5 * cross[target, target]:
            return chosen[last_given:step], alone, with_gaps
        gain = 0.0
        for t in range(size):
            if spread[t] > least[t]:
                explained = shared[t] * shared[t] / spread[t]
                if step == last_given:
                    alone[t] = explained * n / left
                if explained > gain:
                    gain, pivot = explained, t
        if -(n - step - 2) * np.log(max(1 - gain / left, 1e-12)) < chance:
            return chosen[last_given:step], alone, with_gaps
        chosen[step] = pivot
    return chosen[last_given:], alone, with_gaps
