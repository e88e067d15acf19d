"""What a net sees of a table: bounded terms, and how far a row lies outside the training range."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.table.dense import ColumnTerms, DenseEncoding
from gapwood.table.schema import Schema

_FURTHEST = 1000.0


@dataclass(frozen=True, eq=False)
class NetInputs:
    encoding: DenseEncoding
    bounded: np.ndarray  # the positions of the columns that have a finite range
    ranges: np.ndarray  # (2, bounded): their least and greatest training values

    @classmethod
    def learn(cls, schema: Schema, X: Any) -> "NetInputs":
        terms, bounded, ranges = [], [], []
        pairs = zip(schema.columns, schema.encoded_columns(X), strict=True)
        for j, (column, values) in enumerate(pairs):
            finite = not np.isinf(values).any()
            # Normal scores would merge an infinite value with the nearest finite one.
            terms.append(ColumnTerms.learn(values, column.kind == "category", ranked=finite))
            if finite and len(terms[-1].knots):
                bounded.append(j)
                ranges.append((np.nanmin(values), np.nanmax(values)))
        encoding = DenseEncoding(schema, tuple(terms))
        return cls(encoding, np.array(bounded, np.intp), np.reshape(ranges, (-1, 2)).T)

    def transform(self, X: Any, owner: str) -> np.ndarray:
        """(terms + bounded, rows): the terms, then each excess over a range, in such ranges.

        A term is NaN where training never showed the like: a new category, or a first gap.
        """
        matrix = self.encoding.schema.encode(X, owner)
        out = np.empty((len(self.encoding.sources) + len(self.bounded), len(matrix)))
        encoding = self.encoding
        parts = zip(
            encoding.schema.columns, encoding.columns, encoding.spans, matrix.T, strict=True
        )
        for column, terms, span, values in parts:
            own = out[span]
            terms.write(values, own.T)
            unknown = np.isnan(values) & (not terms.flags_gaps)
            own[:, unknown | (values < 0) & (column.kind == "category")] = np.nan
        # Halved, so that no difference overflows.
        values, (least, most) = matrix[:, self.bounded] / 2, self.ranges / 2
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            excess = (values - values.clip(least, most)) / (most - least)
        out[len(encoding.sources) :] = np.nan_to_num(excess.clip(-_FURTHEST, _FURTHEST)).T
        return out

    def stand_ins(self, terms: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        """(draws, terms): what each draw takes for an unknown cell, from (rows, terms) of training.

        Each column is drawn on its own, from the rows that have a value in it.
        """
        out = np.empty((n_draws, terms.shape[1]), np.float32)
        for column, span in zip(self.encoding.columns, self.encoding.spans, strict=True):
            own = terms[:, span]
            rows = np.flatnonzero(own[:, -1] == 0) if column.flags_gaps else np.arange(len(own))
            out[:, span] = own[rng.choice(rows, n_draws)]
        return out
