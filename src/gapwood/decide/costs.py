"""What each action costs, given the outcome."""

from dataclasses import dataclass

import numpy as np

from gapwood.settings import check_number, check_share


@dataclass(frozen=True)
class Costs:
    """The loss of each action, in any one unit.

    Approving a negative case costs 0. The defaults are placeholders for your own figures.

    Parameters
    ----------
    miss : float, default=5.0
        The loss from approving a positive case.
    false_alarm : float, default=1.0
        The loss from intervening on a negative case.
    caught : float, default=0.0
        The loss from intervening on a positive case.
    review_resolves : float, default=0.5
        The share of reviews that reveal the outcome. The other reviewed cases are decided by
        `threshold`, as they would have been without a review.
    review : float or None, default=None
        The cost of one review. By default it is three quarters of what a review saves on a case
        right at `threshold`, where it saves most, so that only close cases are worth one.

    References
    ----------
    .. [1] Elkan, C. (2001). The foundations of cost-sensitive learning. International Joint
       Conference on Artificial Intelligence 17.

    Examples
    --------
    >>> from gapwood.decide.costs import Costs
    >>> Costs(miss=9, false_alarm=1).threshold
    0.1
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
        """The cost of one review: `review`, or its default."""
        if self.review is None:
            return 0.75 * self.review_resolves * self.false_alarm * (1 - self.threshold)
        return self.review

    def loss(
        self,
        positive: np.ndarray,
        intervene: np.ndarray | bool,
        reviewed: np.ndarray | bool = False,
    ) -> np.ndarray:
        """Compute each row's loss.

        A reviewed row is averaged over whether its review resolves it, so nothing is drawn.

        Parameters
        ----------
        positive : ndarray of shape (rows,)
            Outcomes as 0 and 1, for the realised loss; or probabilities, for the expected loss.
        intervene : ndarray of bool, or bool
            The action, unless a review reveals the outcome.
        reviewed : ndarray of bool, or bool, default=False
            Whether the row is reviewed.

        Returns
        -------
        ndarray of shape (rows,)
            The losses.
        """
        informed = positive * self.caught
        blind = np.where(
            intervene, informed + (1 - positive) * self.false_alarm, positive * self.miss
        )
        return blind + reviewed * (self.review_cost - self.review_resolves * (blind - informed))

    def least_loss(self, probability: np.ndarray) -> np.ndarray:
        """Compute the expected loss of the cheaper action, without a review.

        Parameters
        ----------
        probability : ndarray
            Of the positive class.

        Returns
        -------
        ndarray
            Shaped like `probability`.
        """
        return self.loss(probability, probability > self.threshold)
