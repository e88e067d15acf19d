"""A table as complete, standardised numbers: what linear models and neural nets need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from gapwood.table.columns import UNSEEN
from gapwood.table.schema import Schema

MOST_LEVELS = 64
_KNOTS = 64
_LEAST_COUNT = 2


@dataclass(frozen=True, eq=False)
class ColumnTerms:
    """A number becomes one term, and a category one for each of `levels`. Gaps may add another."""

    knots: np.ndarray  # a number's term is linear between these values, and flat outside them
    scores: np.ndarray  # the term at each knot
    levels: np.ndarray
    shares: np.ndarray  # of each level in training: the terms of a gap or of another level
    flags_gaps: bool

    @classmethod
    def learn(cls, values: np.ndarray, is_category: bool, ranked: bool) -> "ColumnTerms":
        observed, none = values[~np.isnan(values)], np.empty(0)
        flags_gaps = 0 < len(observed) < len(values)
        if is_category:
            counts = np.bincount(observed[observed != UNSEEN].astype(np.intp))
            common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
            levels = np.sort(common[counts[common] >= _LEAST_COUNT])
            return cls(none, none, levels, counts[levels] / len(observed), flags_gaps)
        knots, scores = (_normal_scores if ranked else _standard_scores)(np.sort(observed))
        return cls(knots, scores, none, none, flags_gaps)

    @property
    def width(self) -> int:
        return (len(self.knots) > 0) + len(self.levels) + self.flags_gaps

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        gaps = np.isnan(values)
        if len(self.knots):
            out[:, 0] = np.where(gaps, 0, np.interp(values, self.knots, self.scores))
        elif len(self.levels):
            centred = (values[:, None] == self.levels) - self.shares
            out[:, : len(self.levels)] = centred * (values >= 0)[:, None]
        if self.flags_gaps:
            out[:, -1] = gaps


@dataclass(frozen=True, eq=False)
class DenseEncoding:
    """Terms are centred, so a gap or an unseen category is zero: the training average."""

    schema: Schema
    columns: tuple[ColumnTerms, ...]

    @classmethod
    def learn(cls, schema: Schema, X: Any, ranked: bool = False) -> "DenseEncoding":
        """`ranked` turns numbers into normal scores, which no outlier can dominate."""
        pairs = zip(schema.columns, schema.encoded_columns(X), strict=True)
        terms = (ColumnTerms.learn(values, c.kind == "category", ranked) for c, values in pairs)
        return cls(schema, tuple(terms))

    @property
    def sources(self) -> np.ndarray:
        """The position of the column behind each term."""
        return np.repeat(np.arange(len(self.columns)), [c.width for c in self.columns])

    @property
    def spans(self) -> list[slice]:
        """The terms of each column."""
        ends = np.cumsum([0, *(c.width for c in self.columns)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def transform(self, X: Any, owner: str = "the model") -> np.ndarray:
        """(rows, terms), all finite."""
        return self.expand(self.schema.encode(X, owner))

    def expand(self, matrix: np.ndarray) -> np.ndarray:
        """`transform` of a table that the schema has encoded."""
        spans = self.spans
        out = np.empty((len(matrix), spans[-1].stop), order="F")
        for terms, span, values in zip(self.columns, spans, matrix.T, strict=True):
            terms.write(values, out[:, span])
        return out


def _normal_scores(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    finite = ordered[np.isfinite(ordered)]
    if not len(finite) or finite[0] == finite[-1]:
        return np.empty(0), np.empty(0)
    knots = np.unique(finite[np.linspace(0, len(finite) - 1, _KNOTS).round().astype(int)])
    ranks = np.searchsorted(finite, knots, "left") + np.searchsorted(finite, knots, "right")
    scores = ndtri(ranks / (2 * len(finite))).clip(-3, 3)
    seen = np.interp(ordered, knots, scores)
    return knots, (scores - seen.mean()) / seen.std()


def _standard_scores(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear out to a thousand times the training range, so that new extremes stay extreme."""
    finite = ordered[np.isfinite(ordered)]
    if not len(finite) or finite[0] == finite[-1]:
        return np.empty(0), np.empty(0)
    unit = max(-finite[0], finite[-1])  # so that no square overflows
    scaled = finite / unit
    reach = 1 if len(finite) < len(ordered) else 1000
    ends = scaled[[0, -1]] + np.array([-reach, reach]) * (scaled[-1] - scaled[0])
    ends = ends.clip(-(bound := np.finfo(float).max / max(unit, 1) / 4), bound)
    return ends * unit, (ends - scaled.mean()) / scaled.std()
