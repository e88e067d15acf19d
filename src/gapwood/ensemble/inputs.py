"""What the kernel and the neural net see of a table: bounded terms in single precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.table.dense import DenseEncoding
from gapwood.table.schema import Schema

_REACH = 3.0
_DECILES_APART = 2.5  # standard deviations, roughly, from the first to the last


@dataclass(frozen=True, eq=False)
class SmoothInputs:
    """A number enters twice: as its normal score, and on its own scale with the tails drawn in.

    Ranks undo skew, but bend what is a straight line or a map.
    """

    encoding: DenseEncoding
    numbers: np.ndarray  # the columns of more than two values
    centres: np.ndarray
    spreads: np.ndarray

    @classmethod
    def learn(cls, schema: Schema, X: Any) -> "SmoothInputs":
        encoding = DenseEncoding.learn(schema, X, ranked=True)
        numbers = [j for j, terms in enumerate(encoding.columns) if len(terms.knots) > 2]
        deciles = np.empty((3, len(numbers)))
        for own, j in zip(deciles.T, numbers, strict=True):
            terms = encoding.columns[j]
            own[:] = np.interp(
                [-_DECILES_APART / 2, 0, _DECILES_APART / 2], terms.scores, terms.knots
            )
        spreads = deciles[2] / _DECILES_APART - deciles[0] / _DECILES_APART
        return cls(encoding, np.array(numbers, np.intp), deciles[1], np.where(spreads, spreads, 1))

    @property
    def sources(self) -> np.ndarray:
        """The column behind each term. The first is always 0, so that even an empty table has one.

        The numbers on their own scales come last.
        """
        return np.concatenate([[0], self.encoding.sources, self.numbers])

    def transform(self, X: Any, owner: str = "the model") -> np.ndarray:
        cells = self.encoding.schema.encode(X, owner)
        with np.errstate(over="ignore"):
            scaled = ((cells[:, self.numbers] - self.centres) / self.spreads).clip(-1e6, 1e6)
        drawn_in = np.nan_to_num(scaled / np.hypot(1, scaled / _REACH))
        terms = np.hstack(
            [np.zeros((len(cells), 1)), self.encoding.expand(cells), drawn_in], dtype=np.float32
        )
        terms[:, np.isin(self.sources, self.numbers)] *= np.float32(0.5**0.5)
        return np.ascontiguousarray(terms)


def product_by_row(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, a row at a time: BLAS would sum in an order that depends on their number."""
    return (np.ascontiguousarray(rows)[..., None, :] @ matrix)[..., 0, :]
