"""The one signature of a conditional method: `fit(visit, rng)` returns a `Conditional`."""

from dataclasses import dataclass, replace

import numpy as np

from gapwood.missing.design import Design
from gapwood.missing.noise import Noise
from gapwood.missing.profile import Profile


class Conditional:
    """One posterior draw of a column's model. Subclasses are dataclasses of arrays and numbers.

    Both methods must treat each row on its own, and take from `noise` only whole sets of one
    number a row: that makes a new row's result independent of the rows that come with it.
    """

    __slots__ = ()

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        """A random value for each row, in the column's units or as a category's code."""
        raise NotImplementedError

    def expect(self, rows: Design) -> np.ndarray:
        """Each row's point imputation: its expected value, or its likeliest class."""
        raise NotImplementedError

    def tilted(self, slope: float) -> "Conditional | None":
        """The model whose density is this one's times exp(slope * value), if that is known."""
        return None

    def compact(self) -> "Conditional":
        """What is kept for new rows; its size must not grow with the training rows."""
        return self

    def without_donors(self) -> "Conditional":
        """A like model that holds no row's cell. Only the methods of "auto" promise that."""
        return self


@dataclass(slots=True)
class Wrapper(Conditional):
    """A model that adds something to another."""

    model: Conditional

    def tilted(self, slope: float) -> Conditional | None:
        inner = self.model.tilted(slope)
        return None if inner is None else replace(self, model=inner)

    def compact(self) -> Conditional:
        return replace(self, model=self.model.compact())


def innermost(model: Conditional | None) -> Conditional | None:
    return innermost(model.model) if isinstance(model, Wrapper) else model


@dataclass(slots=True)
class ColumnVisit:
    """One visit to one column."""

    rows: Design  # where the column is observed, with the predictors as now completed
    values: np.ndarray  # the column in those rows
    profile: Profile
    prior_strength: float
    previous: Conditional | None = None  # from the last sweep, as a warm start
    known_cross: np.ndarray | None = None
    terms_with_target: np.ndarray | None = None
    limits: int | None = None  # see gapwood.missing.censoring
    censored: np.ndarray | None = None  # which `values` are known only by their limits

    def standardised(self) -> np.ndarray:
        return (self.values - self.profile.centre) / self.profile.scale

    def cross(self) -> np.ndarray:
        """Sums of products of the terms and, last, the standardised column."""
        if self.known_cross is not None:
            return self.known_cross
        if self.terms_with_target is not None:
            return Design(self.rows.table, self.rows.rows, self.terms_with_target).cross()
        return self.cross_with(self.standardised())

    def cross_with(self, target: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Like `cross`, for another target or with row weights."""
        size = len(self.rows.terms) + 1
        total = np.zeros((size, size))
        for part, matrix in self.rows.chunks():
            matrix = np.vstack([matrix, target[part]])
            if weights is not None:
                matrix *= np.sqrt(weights[part])
            total += matrix @ matrix.T
        return total


def commonest(values: np.ndarray) -> np.ndarray:
    """Each row's commonest value among (values, rows); of a tie, the first."""
    votes = np.array([(values == value).sum(axis=0) for value in values])
    return values[votes.argmax(axis=0), np.arange(values.shape[1])]
