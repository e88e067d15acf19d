"""What each action costs, given the outcome."""

from dataclasses import dataclass

import numpy as np

from gapwood.settings import check_number, check_share


@dataclass(frozen=True)
class Costs:
    """Losses in any one unit, relative to approving a negative case, which costs 0.

    The defaults are placeholders for your own figures.

    Parameters
    ----------
    miss, false_alarm, caught : float
        The loss from approving a positive case, from intervening on a negative one, and from
        intervening on a positive one.
    review_resolves : float from 0 to 1
        The share of reviews that reveal the outcome. The other reviewed cases are decided by
        `threshold`, as they would have been without a review.
    review : float, optional
        The cost of one review. By default it is three quarters of what a review saves on a case
        right at `threshold`, where it saves most, so that only close cases are worth one.
    """

    miss: float = 5.0
    false_alarm: float = 1.0
    caught: float = 0.0
    review_resolves: float = 0.5
    review: float | None = None

    def __post_init__(self) -> None:
        check_number("false_alarm", self.false_alarm, above=0)
        if check_number("miss", self.miss) <= check_number("caught", self.caught):
            raise ValueError("miss must exceed caught, or intervening would never pay.")
        check_share("review_resolves", self.review_resolves)
        if self.review is not None and check_number("review", self.review) < 0:
            raise ValueError(f"review must be at least 0, not {self.review!r}.")

    @property
    def threshold(self) -> float:
        """The probability above which intervening is expected to cost less than approving."""
        return self.false_alarm / (self.false_alarm + self.miss - self.caught)

    @property
    def review_cost(self) -> float:
        if self.review is None:
            return 0.75 * self.review_resolves * self.false_alarm * (1 - self.threshold)
        return self.review

    def loss(
        self,
        positive: np.ndarray,
        intervene: np.ndarray | bool,
        reviewed: np.ndarray | bool = False,
    ) -> np.ndarray:
        """Each row's loss: realised if `positive` holds outcomes, expected if probabilities.

        A reviewed row is averaged over whether its review resolves it, so nothing is drawn.
        """
        informed = positive * self.caught
        blind = np.where(
            intervene, informed + (1 - positive) * self.false_alarm, positive * self.miss
        )
        return blind + reviewed * (self.review_cost - self.review_resolves * (blind - informed))

    def least_loss(self, probability: np.ndarray) -> np.ndarray:
        """The expected loss of the cheaper action, without a review."""
        return self.loss(probability, probability > self.threshold)
