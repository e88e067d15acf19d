"""An ensemble's uncertainty: how far its members disagree, and how unsure one of them is.

That one, the anchor, is the first member with a posterior. Adding every member's posterior would
count the same doubt several times, and a forest's single trees would swamp it.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.core.outcomes import Family
from gapwood.core.posterior import Drawn, Posterior, Summary, draws_last
from gapwood.ensemble.weights import Stack, Vote, weighted_sum

_DRAWS_WITHOUT_ANCHOR = 200
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Spread(Drawn):
    """The draws for one table. What other posteriors call `binned` is here the row numbers."""

    family: Family
    pool: Stack | Vote
    members: np.ndarray  # (members, rows, outputs)
    anchor: Posterior | None
    anchor_rows: np.ndarray
    # The anchor's place in `members`, if its draws are to fill it: that saves a walk of its trees.
    unfilled: int | None

    @property
    def draw_shape(self) -> tuple[int, int]:
        n_draws = _DRAWS_WITHOUT_ANCHOR if self.anchor is None else self.anchor.draw_shape[0]
        return n_draws, self.family.n_outputs

    def summary(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> Summary:
        _, quantiles, uncertainty = super().summary(binned, levels, n_jobs)
        return self.pool.combine(self.family, self.members[:, binned]), quantiles, uncertainty

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        own = None
        if self.anchor is not None:
            own = self.anchor.block_draws(np.ascontiguousarray(self.anchor_rows[..., binned]))
            if self.unfilled is not None:
                self.members[self.unfilled, binned] = draws_last(own).mean(axis=-1)
        members = self.members[:, binned]
        pooled = self.pool.combine(self.family, members)
        # Golden-ratio steps give each member its share of any stretch of draws.
        levels = (0.5 + np.arange(self.draw_shape[0]) * _GOLDEN) % 1
        draws = members[np.searchsorted(shares_of(self.pool.weights).cumsum(), levels)]
        return self.family.recentred(self.family.perturbed(draws, own, pooled), pooled)


def shares_of(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def disagreement(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted variance of (members, rows)."""
    shares = shares_of(weights)
    return weighted_sum(shares, np.square(predictions - weighted_sum(shares, predictions)))
