"""Times to an event, censored on the right. At a horizon they are two classes.

`encode` gives the times. The methods that come from `Binary` take the y of `at_horizon`.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gapwood.core.outcomes.classes import Binary
from gapwood.core.target import Target, complete_target
from gapwood.stats.survival import censoring_weights
from gapwood.table.wording import quoted, rounded

_FEW_CENSORED = 0.2
_FORMS = (
    "y must have two columns, the event (True or 1 if it happened, False or 0 if follow-up ended "
    "first) and its time, as a DataFrame or a structured array"
)


class Survival(Binary):
    """Output 1 is the risk of the event by the `horizon`. The report calls the event `label`."""

    name = "survival"
    horizon: float
    words = Binary.words._replace(
        kind="the time to an event",
        prediction="risk that {happens}",
        loss_explained="log loss at the horizon, which punishes being sure and wrong",
        metrics={"log_loss": "Log loss", "brier": "Brier score", "auc": "ROC AUC"},
        calibration="Of the rows that are given 30%, about 30% should be ones where {happens}. To "
        "check this, called calibration, rows were sorted by their risk and cut into groups. The "
        "actual risk allows for rows whose follow-up ended early (Kaplan-Meier).",
        averages=("Predicted risk", "Actual risk"),
        higher="risk",
        gap_effect="has happened by the horizon in {value} of rows",
    )

    def __init__(self, horizon: float, label: Any = 1) -> None:
        super().__init__((0, 1), 1)
        self.horizon, self.label = horizon, label

    @staticmethod
    def encode(y: Any, n_rows: int) -> Target:
        event, time = event_and_time(y, n_rows)
        if not event.any():
            raise ValueError("y holds no event: every time is censored.")
        if not time.any():
            raise ValueError("Every time in y is 0.")
        return Target(Survival(default_horizon(time, event)), time, censored=~event)

    def at_horizon(self, target: Target) -> Target:
        """Whether the event had come, weighted for censoring: 0 where that is not known."""
        assert target.censored is not None
        event = ~target.censored
        weights = censoring_weights(target.y, event, self.horizon, target.weights)
        weights *= 1 if target.weights is None else target.weights
        happened = (event & (target.y <= self.horizon)).astype(int)
        return replace(target, family=self, y=happened, weights=weights, censored=None)

    def is_followed(self, target: Target) -> bool:
        """Past the last row, Kaplan-Meier has no risk, or 100% if that row had the event.

        That is believed only if nearly all the others had it too.
        """
        assert target.censored is not None
        if not len(target) or target.y.max() >= self.horizon:
            return bool(len(target))
        ends_in_event = not target.censored[target.y == target.y.max()].any()
        return ends_in_event and target.mean(target.censored) <= _FEW_CENSORED

    def as_observed(self, target: Target) -> Target:
        if self.is_followed(target):
            return self.at_horizon(target)
        nothing = np.zeros(len(target))
        return replace(target, y=nothing.astype(int), weights=nothing, censored=None)

    def counts(self, y: np.ndarray) -> list[tuple[str, int]]:
        return []

    def check_decisions(self, target: str, given: Collection[str]) -> None:
        if "limit" in given or "prevalence" in given:
            raise ValueError(
                "A time to an event takes no limit or prevalence. Weigh its rows instead."
            )

    def watching(self, event: int | None) -> "Survival":
        if event not in (None, 1):
            raise ValueError("A survival model's decisions are about its event, which is 1.")
        return self

    def columns(self, mean: np.ndarray, lower: Any, upper: Any) -> dict[str, Any]:
        figures = {"risk": mean, "lower": lower, "upper": upper}
        return {name: rounded(own[:, 1]) for name, own in figures.items() if own is not None}

    def metrics(
        self, predictions: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        known = weights > 0
        found = super().metrics(predictions[known], y[known], clusters[known], weights[known])
        return {name: found[name] for name in self.words.metrics}

    @property
    def _by(self) -> str:
        return f"by {self.horizon:,.{6 if self.horizon < 1e5 else 15}g}"

    def outcome_text(self, output: int) -> str:
        return f"{'the' if output else 'no'} event {self._by}"

    def clause(self, target: str, output: int) -> str:
        return f"{target} is {'' if output else 'not '}{quoted(self.label)} {self._by}"

    def _odds_text(self, output: int) -> str:
        """The brackets part the horizon from the figure that follows."""
        return f"the odds of {'the' if output else 'no'} event ({self._by})"


def event_and_time(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two columns of y, in whichever order they come."""
    if y is None:
        complete_target(y, n_rows)
    table = pd.DataFrame(y).infer_objects()
    if table.shape[1] != 2:
        raise ValueError(f"{_FORMS}. It has {table.shape[1]}.")
    columns = [complete_target(table.iloc[:, k], n_rows) for k in range(2)]
    flags = [types.is_bool_dtype(own) for own in columns]
    if not any(flags):
        flags = [bool(own.isin([0, 1]).all()) for own in columns]
    if sum(flags) != 1:
        problem = "Both hold" if any(flags) else "Neither holds"
        raise ValueError(f"{_FORMS}. {problem} only 0 and 1, so give the event as True and False.")
    event, time = columns if flags[0] else columns[::-1]
    if not types.is_any_real_numeric_dtype(time):
        raise ValueError(f"Times must be numbers, such as days, but y holds {time.dtype}.")
    times = time.to_numpy(np.float64)
    if (wrong := ~np.isfinite(times) | (times < 0)).any():
        at = wrong.argmax()
        raise ValueError(f"Times must be finite and 0 or more, not {times[at]:g} (position {at}).")
    return (event == 1).to_numpy(bool), times


def default_horizon(time: np.ndarray, event: np.ndarray) -> float:
    """The median time above 0, or later if a quarter of the events have not come by then."""
    median = np.quantile(time[time > 0], 0.5, method="lower")
    return float(max(median, np.quantile(time[event], 0.25, method="lower")))
