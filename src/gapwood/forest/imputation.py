"""Imputing the gaps of a binned table by MICE: training rows with y, and new rows without it.

MICE sees each ordered column as the normal scores of its bins. Imputations therefore follow the
column's distribution whatever its unit or skew, and the default imputer keeps only coefficients.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.core.posterior import Posterior, Summary
from gapwood.forest.leaves import Leaves
from gapwood.missing.mice import MICE
from gapwood.parallel import row_blocks
from gapwood.table.binning import MISSING, UNKNOWN
from gapwood.table.schema import Schema
from gapwood.trees.growth import GrowthData

FAST = "fast"
"""The two conditionals that need no iteration: "norm", and "discriminant" for categories."""
MOST_COLUMNS = 32
_MOST_LEVELS = 64
_MOST_ROWS = 5000  # enough for a few dozen coefficients a column
_CHUNK_CELLS = 2**23
_TARGET = "y"


class ImputerSettings(NamedTuple):
    n_imputations: int
    n_sweeps: int
    method: str
    n_jobs: int | None = 1


@dataclass(frozen=True, eq=False)
class NormalScores:
    """The columns that MICE sees. A category has no scores."""

    columns: np.ndarray
    by_bin: tuple[np.ndarray | None, ...]

    @classmethod
    def learn(cls, data: GrowthData, columns: np.ndarray, rows: np.ndarray) -> "NormalScores":
        kept, by_bin = [], []
        for j in columns:
            counts = np.bincount(data.binned[j, rows], minlength=data.n_bins[j] + 1)[1:]
            n_seen = np.count_nonzero(counts)
            if n_seen > 1 and not (data.unordered[j] and n_seen > _MOST_LEVELS):
                kept.append(j)
                by_bin.append(None if data.unordered[j] else normal_scores(counts + 1e-3))
        return cls(np.array(kept, np.intp), tuple(by_bin))

    def frame(self, binned: np.ndarray) -> pd.DataFrame:
        """`binned` holds just `columns`."""
        cells = {}
        for i, (bins, scores) in enumerate(zip(binned, self.by_bin, strict=True)):
            gaps = _is_gap(bins)
            known = bins if scores is None else scores[np.where(gaps, 1, bins) - 1]
            values = np.where(gaps, np.nan, known)
            cells[i] = pd.Categorical(values) if scores is None else values
        return pd.DataFrame(cells)

    def bins(self, i: int, values: np.ndarray, schema: Schema) -> np.ndarray:
        """From column i's imputed `values`, as an imputer with this `schema` encodes them."""
        scores = self.by_bin[i]
        if scores is None:
            return np.array(schema.columns[i].levels, np.intp)[values.astype(np.intp)]
        return 1 + np.searchsorted(scores[1:] + scores[:-1], 2 * values)


@dataclass(frozen=True, eq=False)
class NewRowImputer:
    """Each of its imputations draws `repeats` completions of a row, without y."""

    scores: NormalScores
    imputer: MICE
    repeats: int

    @property
    def n_draws(self) -> int:
        return self.repeats * self.imputer.n_imputations

    def extend(self, binned: np.ndarray, read: np.ndarray | bool = True) -> np.ndarray:
        """`binned`, and below it each completion of the modelled columns.

        Only rows with a gap in a modelled column that is `read` are completed.
        """
        own = binned[self.scores.columns]
        out = np.concatenate([binned, *[own] * self.n_draws])
        gaps = _is_gap(own)
        gaps &= (gaps.T & read).any(axis=1)
        if gaps.any():
            schema = self.imputer.schema_
            table = schema.encode(self.scores.frame(own[:, gaps.any(axis=0)])).T
            imputed = out[len(binned) :].reshape(self.n_draws, *own.shape)
            for i, values in self.imputer.completer_.draw_many(table, self.n_draws, 1).items():
                imputed[:, i, gaps[i]] = self.scores.bins(i, values, schema)
        return out


@dataclass(frozen=True, eq=False)
class ForestPosterior(Posterior):
    """A posterior whose trees read columns in `order`, followed by their completions."""

    leaves: Leaves
    order: np.ndarray
    completion: NewRowImputer | None

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.leaves.draw_shape

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        return self.leaves.block_draws(self._extend(binned))

    def draws(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self._chunked(lambda part: self.leaves.draws(part, n_jobs), binned, axis=1)

    def mean(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self._chunked(lambda part: self.leaves.mean(part, n_jobs), binned)

    def quantiles(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> np.ndarray:
        return self._chunked(lambda part: self.leaves.quantiles(part, levels, n_jobs), binned, 1)

    def uncertainty(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self._chunked(lambda part: self.leaves.uncertainty(part, n_jobs), binned)

    def summary(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> Summary:
        parts = [self.leaves.summary(part, levels, n_jobs) for part in self._chunks(binned)]
        means, bounds, uncertainties = zip(*parts, strict=True)
        return np.concatenate(means), np.concatenate(bounds, 1), np.concatenate(uncertainties)

    def summarise(
        self, of_draws: Callable[[np.ndarray], np.ndarray], binned: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """(rows, 2): `of_draws` of each block of rows' draws."""

        def of_chunk(part: np.ndarray) -> np.ndarray:
            out = np.empty((part.shape[1], 2))
            return self._fill(out, lambda b: of_draws(self.leaves.block_draws(b)), part, n_jobs)

        return self._chunked(of_chunk, binned)

    def _extend(self, binned: np.ndarray) -> np.ndarray:
        binned = binned[self.order]
        return binned if self.completion is None else self.completion.extend(binned, self._read)

    @cached_property
    def _read(self) -> np.ndarray:
        """The modelled columns whose completions any tree splits on."""
        assert self.completion is not None
        width, columns = len(self.completion.scores.columns), self.leaves.trees.column
        completed = columns[columns >= len(self.order)] - len(self.order)
        return np.bincount(completed % width, minlength=width) > 0

    def _chunked(
        self, of_chunk: Callable[[np.ndarray], np.ndarray], binned: np.ndarray, axis: int = 0
    ) -> np.ndarray:
        parts = list(map(of_chunk, self._chunks(binned)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)

    def _chunks(self, binned: np.ndarray) -> Iterator[np.ndarray]:
        width = len(binned)
        if self.completion is not None:
            width += self.completion.n_draws * len(self.completion.scores.columns)
        for rows in row_blocks(binned.shape[1], max(_CHUNK_CELLS // width, 1024)):
            yield self._extend(binned[:, rows])


@dataclass(frozen=True, eq=False)
class ImputedRows:
    """Some training rows, with their imputations and the imputer of new rows."""

    data: GrowthData
    rows: np.ndarray
    completion: NewRowImputer | None = None
    imputations: tuple[np.ndarray, ...] = ()  # each a copy of the modelled columns
    chains: MICE | None = None

    @property
    def modelled(self) -> np.ndarray:
        return np.empty(0, np.intp) if self.completion is None else self.completion.scores.columns

    def table(self, imputation: int) -> GrowthData:
        """The columns as they came, followed by the modelled ones as imputed."""
        data, modelled = self.data, self.modelled
        return data._replace(
            binned=np.vstack([data.binned, self.imputations[imputation]]),
            n_bins=np.append(data.n_bins, data.n_bins[modelled]),
            unordered=np.append(data.unordered, data.unordered[modelled]),
        )


def impute(
    data: GrowthData,
    rows: np.ndarray,
    columns: np.ndarray,
    y: np.ndarray | pd.Categorical | None,
    settings: ImputerSettings,
    repeats: int,
    rng: np.random.Generator,
) -> ImputedRows:
    """Fit the imputer of new rows and, if `y` is given, impute `rows` with it as a predictor."""
    sample = (
        rows if len(rows) <= _MOST_ROWS else np.sort(rng.choice(rows, _MOST_ROWS, replace=False))
    )
    scores = NormalScores.learn(data, columns, sample)
    if not len(scores.columns):
        return ImputedRows(data, rows)
    own = data.binned[scores.columns]
    frame = scores.frame(own[:, sample])
    completion = NewRowImputer(scores, _mice(settings, frame, rng).fit(frame), repeats)
    if y is None or (own[:, rows] != MISSING).all():
        return ImputedRows(data, rows, completion)
    frame = scores.frame(own[:, rows])
    frame[_TARGET] = y[rows]
    chains = _mice(settings, frame, rng).set_params(for_new_rows=False, always_use=[_TARGET])
    # `fit_draw` would turn the cells into data frames, which takes an eighth of a forest's fit.
    _, gaps, imputations = chains._fit(frame)
    copies = []
    for cells in imputations:
        copies.append(own.copy())
        for i, values in cells.items():
            copies[-1][i, rows[gaps[i]]] = scores.bins(i, values, chains.schema_)
    return ImputedRows(data, rows, completion, tuple(copies), chains)


def modelled_columns(
    data: GrowthData, rows: np.ndarray, weights: np.ndarray, every_gap: bool
) -> np.ndarray:
    """All columns of a narrow table; of a wide one, the weightiest and their close correlates."""
    if len(weights) <= MOST_COLUMNS:
        return np.arange(len(weights))
    leading = np.argsort(-weights, kind="stable")[: MOST_COLUMNS // 2]
    if every_gap:
        leading = np.union1d(leading, np.flatnonzero((data.binned == MISSING).any(axis=1)))
    ranks = data.binned[:, rows[:: len(rows) // 1000 + 1]].astype(np.float32)
    seen = ranks != MISSING
    ranks -= ranks.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    ranks *= seen
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-6)
    evidence = np.square(ranks[leading] @ ranks.T).max(axis=0) * ranks.shape[1]
    evidence[leading] = 0
    closest = np.argsort(-evidence, kind="stable")[: MOST_COLUMNS // 2]
    chance = 2 * np.log(len(leading) * len(weights))
    return np.union1d(leading, closest[evidence[closest] > chance])


def _mice(settings: ImputerSettings, frame: pd.DataFrame, rng: np.random.Generator) -> MICE:
    method: str | dict[Any, str] = settings.method
    if method == FAST:
        has_levels = frame.dtypes == "category"
        method = {name: "discriminant" if has else "norm" for name, has in has_levels.items()}
    return MICE(
        settings.n_imputations,
        settings.n_sweeps,
        method,
        discover=False,
        restrict=False,
        random_state=int(rng.integers(2**63)),
        n_jobs=settings.n_jobs,
        progress=False,
    )


def normal_scores(counts: np.ndarray) -> np.ndarray:
    total = counts.sum()
    return ndtri((counts.cumsum() - counts / 2 + 0.1) / (total + 0.2))


def _is_gap(bins: np.ndarray) -> np.ndarray:
    return (bins == MISSING) | (bins == UNKNOWN)
