"""A column as its distinct texts, so that each is looked at once however often it occurs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.table.reading.words import quoted, tidied, unguarded
from gapwood.table.writing import as_text


@dataclass(frozen=True)
class Cells:
    """`codes` has each row's place among the tidied `texts`, or -1 for a gap."""

    name: str
    texts: pa.Array
    counts: np.ndarray
    codes: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, name: str, column: pa.Array, rows: np.ndarray) -> "Cells":
        distinct = as_strings(column).dictionary_encode()
        codes = distinct.indices.fill_null(-1).to_numpy()
        counts = np.bincount(codes + 1, minlength=len(distinct.dictionary) + 1)[1:]
        return cls(name, tidied(unguarded(distinct.dictionary)), counts, codes, rows)

    def without(self, gaps: np.ndarray) -> "Cells":
        if not gaps.any():
            return self
        places = np.append(np.where(gaps, -1, np.cumsum(~gaps) - 1), -1).astype(np.int32)
        kept = self.texts.filter(~gaps)
        return Cells(self.name, kept, self.counts[~gaps], places[self.codes], self.rows)

    def tally(self, chosen: np.ndarray) -> dict[str, int]:
        """How often each of the chosen texts occurs, the empty one aside."""
        found: dict[str, int] = {}
        for text, count in zip(
            self.texts.filter(chosen).to_pylist(), self.counts[chosen], strict=True
        ):
            if text:
                found[text] = found.get(text, 0) + int(count)
        return found

    def first(self, chosen: np.ndarray) -> str:
        """The first of the chosen texts and where it stands, for a message."""
        code = int(chosen.argmax())
        return (
            f"{quoted(self.texts[code].as_py())} in row {self.rows[(self.codes == code).argmax()]}"
        )

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From one float or date for each text to one for each row."""
        return np.append(
            values, np.array(["NaT" if values.dtype.kind == "M" else "nan"], values.dtype)
        )[self.codes]

    def spread_texts(self, texts: pa.Array) -> pd.Series:
        return texts.take(pa.array(self.codes, mask=self.codes < 0)).to_pandas()


def as_strings(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array of text, also if Parquet held it as floats or dates."""
    if not pa.types.is_string(column.type):
        column = pa.array(as_text(column.to_pandas()), from_pandas=True).cast(pa.string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
