"""Texts that two conventions read differently, such as 1,234 and 01/02/2024."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Twofold:
    """Each text's value under each of two conventions: NaN or NaT where it makes no sense."""

    readings: dict[str, np.ndarray]

    @cached_property
    def valid(self) -> np.ndarray:
        first, second = self.readings.values()
        return ~(np.isnan(first) & np.isnan(second))

    @cached_property
    def doubtful(self) -> np.ndarray:
        first, second = self.readings.values()
        return ~np.isnan(first) & ~np.isnan(second) & (first != second)

    def needing(self, convention: str) -> np.ndarray:
        [other] = self.readings.keys() - {convention}
        return self.valid & np.isnan(self.readings[other])

    @cached_property
    def proven(self) -> frozenset[str]:
        """The conventions that some text cannot be read without."""
        return frozenset(name for name in self.readings if self.needing(name).any())

    def values(self, convention: str) -> np.ndarray:
        """The convention decides only the doubtful texts."""
        first, second = sorted(self.readings, key=lambda name: name != convention)
        return np.where(np.isnan(self.readings[first]), self.readings[second], self.readings[first])
