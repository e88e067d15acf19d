"""Random numbers that depend only on a seed and on a row's own cells."""

from typing import Protocol

import numpy as np
from scipy.special import ndtri

from gapwood.compiled import inlined, kernel


class Noise(Protocol):
    """One number for each row. A NumPy generator is one, and so is `RowNoise`."""

    def random(self, size: int, /) -> np.ndarray: ...

    def standard_normal(self, size: int, /) -> np.ndarray: ...


class RowNoise:
    """A stream for each of `keys`; `stream` tells the uses of one key apart."""

    def __init__(self, keys: np.ndarray, stream: int) -> None:
        self._keys, self._stream, self._counter = keys, stream, stream << 12

    def of_rows(self, part: slice) -> "RowNoise":
        return RowNoise(self._keys[part], self._stream)

    def branch(self, number: int) -> "RowNoise":
        return RowNoise(self._keys + np.uint64(number), self._stream)

    def random(self, size: int, /) -> np.ndarray:
        self._counter += 1
        return _uniforms(self._keys, self._counter)

    def standard_normal(self, size: int, /) -> np.ndarray:
        return ndtri(self.random(size))


def row_keys(table: np.ndarray, seed: int) -> np.ndarray:
    """A hash of each row of a (columns, rows) table."""
    keys = np.full(table.shape[1], seed, dtype=np.uint64)
    for cells in table:
        # NaN and zero each have several bit patterns.
        _absorb(keys, np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64))
    return keys


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _absorb(keys: np.ndarray, bits: np.ndarray) -> None:
    for i in range(len(keys)):
        keys[i] = _mix(keys[i] ^ _mix(bits[i]))


@kernel
def _uniforms(keys: np.ndarray, counter: int) -> np.ndarray:
    out, salt = np.empty(len(keys)), _mix(np.uint64(counter))
    for i in range(len(keys)):
        out[i] = ((_mix(keys[i] ^ salt) >> np.uint64(12)) + 0.5) / 2.0**52
    return out
