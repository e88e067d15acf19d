"""Shapley contributions of any model: how its cells take a row's output away from a background's.

A game is a row against one background row. Its players are the cells in which the two differ, and
a coalition's worth is the output of the background row with those cells taken from the row. The
Shapley values solve a weighted regression of the worths on the coalitions (Charnes and others,
1988). Coalitions come with their complements, which makes a few enough for pairwise interactions
(Covert and Lee, 2021), and without repeats, so that the last of them makes the values exact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.parallel import one_blas_thread

MAX_EVALS, LEAST_EVALS = 1024, 32
N_RANKED = 3
_BATCH_CELLS, _BATCH_ROWS = 4_000_000, 50_000
_KEPT_VALUES = 4_000_000
_APART = 2.0  # standard errors, by which a rank counts as settled
_NEGLIGIBLE, _PRECISE = 0.002, 0.05  # standard errors, as shares of a row's largest contribution


class Contributions(NamedTuple):
    """`values` (rows, columns, outputs) add up from `base` (rows, outputs)."""

    values: np.ndarray
    base: np.ndarray
    errors: np.ndarray  # standard; inf if unknown, and NaN for a share of the lumped columns' value


@dataclass(frozen=True, eq=False)
class Games:
    """`table` holds the rows to explain, and then the background rows.

    `play` gives the (rows, outputs) of a table like it. `importance` decides which columns are
    lumped into one player, in a game that has more than a quarter of `max_evals`.
    """

    play: Callable[[pd.DataFrame], np.ndarray]
    table: pd.DataFrame
    n_background: int
    importance: np.ndarray
    outputs: np.ndarray | None = None  # the one to explain of each row, if not all

    def chunks(
        self, max_evals: int = MAX_EVALS, mean_evals: float = np.inf
    ) -> Iterator[tuple[np.ndarray, Contributions]]:
        """Each game is played until its row's leading contributions are settled.

        With `mean_evals`, the rows share that budget, so one's result can depend on the others.
        The highest above their base are settled first, since reasons for a high risk matter most.
        """
        n_rows = len(self.table) - self.n_background
        empty = self.play(self.table.iloc[n_rows:])
        width = empty.shape[1] if self.outputs is None else 1
        each = max(max_evals, self.table.shape[1]) * self.n_background * width
        size = max(_KEPT_VALUES // each, 1)
        for start in range(0, n_rows, size):
            rows = np.arange(start, min(start + size, n_rows))
            yield rows, _Chunk(self, rows, empty, max_evals).solved(mean_evals * len(rows))


class _Chunk:
    """Arrays have an entry for each game: a row against each background row in turn."""

    def __init__(self, games: Games, rows: np.ndarray, empty: np.ndarray, max_evals: int) -> None:
        n_others, self._play, self._most = games.n_background, games.play, max_evals // 2
        table = games.table.take([*rows, *range(-n_others, 0)])
        self._rows, others = np.indices((len(rows), n_others)).reshape(2, -1)
        self._others, self._shape = len(rows) + others, (len(rows), n_others)
        self._outputs = None if games.outputs is None else games.outputs[rows][self._rows]
        self._cells = _Cells(table)
        every = np.arange(len(others))
        self._empty = self._chosen(empty[others], every)
        self._total = self._chosen(games.play(table.iloc[: len(rows)])[self._rows], every)
        self._total -= self._empty
        differs = self._cells.differ(self._rows, self._others)
        self._players, self._shares, self._lumped = _players(
            differs, others, games.importance, max(max_evals // 4, LEAST_EVALS // 2)
        )
        self._sizes = np.where(differs, self._players + 1, 0).max(axis=1)

    def solved(self, budget: float) -> Contributions:
        sizes, width = self._sizes, self._total.shape[1]
        limits = np.minimum(2.0 ** (sizes.clip(1, 60) - 1) - 1, self._most).astype(int)
        halves = np.empty((len(sizes), limits.max(), width))
        values, variances = np.zeros((2, len(sizes), max(sizes.max(), 1), width))
        wanted, played = np.minimum(2 * sizes, limits), np.zeros_like(sizes)
        if 2 * wanted.sum() > budget:
            wanted = np.minimum(sizes, limits)
        active = np.flatnonzero(sizes)
        heights = self._total.reshape(*self._shape, -1).mean(axis=1).max(axis=1)
        order = np.argsort(-heights, kind="stable")
        while True:
            self._play_pairs(played, wanted, halves)
            budget, played = budget - 2 * (wanted - played).sum(), wanted
            for (size, n), places in _groups(sizes[active], played[active]):
                own = active[places]
                values[own, :size], variances[own, :size] = _regression(size, n, self._most).solve(
                    halves[own, :n], self._total[own]
                )
            found = self._by_row(values, variances)
            left = (limits - played).reshape(self._shape) * (_doubt(found) > 1)[:, None]
            # A row goes on only if it could be played out, so none is dropped halfway for a lower.
            left[order[2 * left[order].sum(axis=1).cumsum() > budget]] = 0
            more = np.minimum(played, left.ravel())
            if not len(active := np.flatnonzero(more)):
                return found
            wanted = played + more

    def _play_pairs(self, played: np.ndarray, wanted: np.ndarray, halves: np.ndarray) -> None:
        """Fills `halves` with half of each new coalition's worth less its complement's."""
        places = np.arange(halves.shape[1])
        games, pairs = np.nonzero((played[:, None] <= places) & (places < wanted[:, None]))
        step = int(np.clip(_BATCH_CELLS // self._players.shape[1], 2, _BATCH_ROWS)) // 2
        for start in range(0, len(games), step):
            own, pair = games[start : start + step], pairs[start : start + step]
            taken = np.empty((len(own), self._players.shape[1]), bool)
            for (size,), at in _groups(self._sizes[own]):
                taken[at] = _coalitions(size, self._most)[pair[at, None], self._players[own[at]]]
            both = np.tile(own, 2)
            mixed = self._cells.mixed(
                np.vstack([taken, ~taken]), self._rows[both], self._others[both]
            )
            worth, rest = np.split(self._chosen(self._play(mixed), both), 2)
            halves[own, pair] = (worth - rest) / 2

    def _chosen(self, outputs: np.ndarray, games: np.ndarray) -> np.ndarray:
        if self._outputs is None:
            return outputs
        return np.take_along_axis(outputs, self._outputs[games, None], axis=1)

    def _by_row(self, values: np.ndarray, variances: np.ndarray) -> Contributions:
        def mean(by_game: np.ndarray) -> np.ndarray:
            return by_game.reshape(*self._shape, *by_game.shape[1:]).mean(axis=1)

        players, shares = self._players[..., None], self._shares[..., None]
        variances = np.where(shares > 0, np.take_along_axis(variances, players, axis=1), 0)
        variances[self._lumped] = np.nan
        return Contributions(
            mean(np.take_along_axis(values, players, axis=1) * shares) + 0.0,  # never -0
            mean(self._empty),
            np.sqrt(mean(variances) / self._shape[1]),
        )


class _Cells:
    """A table from whose rows others are put together, in its own dtypes."""

    def __init__(self, table: pd.DataFrame) -> None:
        is_float = (table.dtypes == np.float64).to_numpy()
        self._names, self._floats = table.columns, np.empty(table.shape)
        self._floats[:, is_float] = table.iloc[:, is_float].to_numpy(np.float64)
        self._others = {j: table.iloc[:, j] for j in np.flatnonzero(~is_float).tolist()}
        for j, cells in self._others.items():
            self._floats[:, j] = pd.factorize(cells)[0]

    def differ(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        own, other = self._floats[rows], self._floats[others]
        return (own != other) & ~(np.isnan(own) & np.isnan(other))

    def mixed(self, taken: np.ndarray, rows: np.ndarray, others: np.ndarray) -> pd.DataFrame:
        floats = np.where(taken, self._floats[rows], self._floats[others])
        frame = pd.DataFrame(np.asfortranarray(floats), columns=self._names, copy=False)
        for j, cells in self._others.items():
            frame.isetitem(j, cells.take(np.where(taken[:, j], rows, others)).set_axis(frame.index))
        return frame


def _players(
    differs: np.ndarray, others: np.ndarray, importance: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each game and column: its player, its share of that one's value, and if it is lumped."""
    order = np.argsort(-importance, kind="stable")
    ranks = differs[:, order].cumsum(axis=1)[:, np.argsort(order)]
    lumped = differs & (ranks >= most) & (differs.sum(axis=1, keepdims=True) > most)
    alone = differs & ~lumped
    # Each background row deals the coalitions anew, so that the games' errors cancel.
    deals = np.random.default_rng(0).random((others.max() + 1, len(order))).argsort(axis=1)[others]
    players = np.empty(differs.shape, np.intp)
    np.put_along_axis(players, deals, np.take_along_axis(alone, deals, 1).cumsum(axis=1) - 1, 1)
    weights = lumped * (importance + np.finfo(float).eps)
    shares = alone + weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.where(lumped, most - 1, players * alone), shares, lumped


def _groups(*keys: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each distinct combination of the keys, and where it stands."""
    distinct, codes = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    for code, own in enumerate(distinct.tolist()):
        yield own, np.flatnonzero(codes.ravel() == code)


@lru_cache(maxsize=256)
def _coalitions(n_players: int, most: int) -> np.ndarray:
    """The smaller one of each pair, in the order of play: single players, then all sizes evenly."""
    rng, parts, turns = np.random.default_rng(n_players), [np.empty((0, n_players), bool)], []
    for size in range(1, n_players // 2 + 1):
        is_half = 2 * size == n_players
        if comb(n_players, size) <= 8 * most:
            members = rng.permutation(list(combinations(range(n_players), size)))
            members = members[members[:, 0] == 0] if is_half else members
        else:  # so many that a repeat is rare
            members = rng.random((min(most, 8 * most // n_players), n_players)).argsort()[:, :size]
        parts.append(np.zeros((len(members), n_players), bool))
        np.put_along_axis(parts[-1], members, True, axis=1)
        turns += list((np.arange(len(members)) + rng.random()) * (1 + is_half) * (size > 1))
    return np.vstack(parts)[np.argsort(turns, kind="stable")[:most]]


class _Regression(NamedTuple):
    shares: np.ndarray  # (pairs,): of the total, which each would get if all players were alike
    design: np.ndarray  # (pairs, players)
    solver: np.ndarray  # (players, pairs)
    spread: np.ndarray | None  # the same shape: from squared residuals to variances

    def solve(self, halves: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and their variances. Sums are by einsum, which keeps the games apart."""
        unexplained = halves - self.shares[:, None] * totals[:, None]
        contrasts = np.einsum("pn,gno->gpo", self.solver, unexplained)
        values = contrasts + totals[:, None] / len(self.solver)
        if self.spread is None:
            return values, np.full(values.shape, np.inf)
        residuals = unexplained - np.einsum("np,gpo->gno", self.design, contrasts)
        return values, np.einsum("pn,gno->gpo", self.spread, np.square(residuals))


@lru_cache(maxsize=128)
def _regression(n_players: int, n_pairs: int, most: int) -> _Regression:
    """Each size of coalition has the Shapley kernel's weight, however many of it were played."""
    coalitions = _coalitions(n_players, most)[:n_pairs]
    sizes = coalitions.sum(axis=1)
    counts, twice = np.bincount(sizes)[sizes], 1 + (2 * sizes == n_players)
    weights = 1 / (sizes * (n_players - sizes) * counts * twice)
    design = coalitions - sizes[:, None] / n_players
    with one_blas_thread():
        solver = np.linalg.solve((design.T * weights) @ design + 1, design.T * weights)
    existing = np.array([min(comb(n_players, k), 2**60) for k in sizes.tolist()]) / twice
    unplayed, leverages = (1 - counts / existing).clip(0), (design * solver.T).sum(axis=1)
    spread = np.square(solver) * unplayed / (1 - leverages).clip(1e-3)
    is_known = n_pairs > n_players or n_pairs == 2 ** (n_players - 1) - 1
    return _Regression(sizes / n_players - 0.5, design, solver, spread if is_known else None)


def _is_raised(found: Contributions) -> np.ndarray:
    return found.values.sum(axis=1, keepdims=True) > 0


def _doubt(found: Contributions) -> np.ndarray:
    """(rows,): above 1 while the errors are large, or leave the leading ranks open.

    Ranks are by size and, for an output above its base, also among the contributions that raise it.
    """
    is_own = ~np.isnan(found.errors)
    values, errors = found.values * is_own, np.nan_to_num(found.errors, posinf=1e100)
    largest = np.abs(values).max(axis=1, keepdims=True) + 1e-100
    doubt = (errors / largest).max(axis=1) / _PRECISE
    for scores in np.abs(values), values.clip(0) * _is_raised(found):
        order = np.argsort(-scores, axis=1, kind="stable")
        ranked, spread = (np.take_along_axis(own, order, axis=1) for own in (scores, errors))
        for k in range(min(N_RANKED, values.shape[1] - 1)):
            leads = ranked[:, [k]] - ranked[:, k + 1 :] + _APART * _NEGLIGIBLE * largest
            overlap = _APART * np.hypot(spread[:, [k]], spread[:, k + 1 :]) / leads
            doubt = np.maximum(doubt, overlap.max(axis=1) * (ranked[:, k] > 0))
    return doubt.max(axis=1)
