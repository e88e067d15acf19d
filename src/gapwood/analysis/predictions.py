"""From a model and rows to the columns of a table of predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Family, family_of
from gapwood.decide.costs import Costs
from gapwood.decide.prevalence import at_prevalence, interval_at_prevalence
from gapwood.decide.triage import RISKS, triage
from gapwood.table.wording import rounded, value_text


@dataclass(frozen=True)
class Policy:
    """How predictions become decisions. None of it needs the model to be fitted again.

    Parameters
    ----------
    level : of the intervals.
    event : the class that is set against the rest. Of two classes, by default the second.
    costs : with an event, triage is into low, moderate and high risk by expected cost. Otherwise a
        row is for review if the intervals of its two likeliest classes overlap.
    training_shares, prevalence : class shares in training and in the population to be scored, in
        the order of `classes_`. Given both, probabilities and intervals are corrected.
    limit : a regression's row is low, moderate or high as its interval lies below, across or above.
    usual_width : without a limit, a row is for review if its interval is over twice as wide.
    example_costs : whether `costs` are only the defaults, in which no gap is valued.
    """

    level: float = 0.9
    event: Any = None
    costs: Costs | None = None
    training_shares: tuple[float, ...] | None = None
    prevalence: tuple[float, ...] | None = None
    limit: float | None = None
    usual_width: float | None = None
    example_costs: bool = False

    def watched(self, family: Family) -> Family:
        """The family with this event."""
        return family if self.event is None else family.watching(family.output_named(self.event))


class Predicted(NamedTuple):
    """As an estimator gives them, or (rows, outputs). None where a model has no such method."""

    mean: np.ndarray
    lower: Any = None
    upper: Any = None
    uncertainty: Any = None  # (rows, 3): total, aleatoric, epistemic


DEFAULT_POLICY = Policy()


def predict_rows(model: Any, X: Any, level: float = 0.9, **exposure: Any) -> Predicted:
    """The model's own figures, before any costs or prevalence."""
    if not hasattr(model, "predict_summary"):
        return Predicted(getattr(model, family_of(model).method)(X, **exposure))
    mean, lower, upper, parts = model.predict_summary(X, level, **exposure)
    return Predicted(mean, lower, upper, parts[["total", "aleatoric", "epistemic"]].to_numpy())


def prediction_columns(
    predicted: Predicted, family: Family, policy: Policy = DEFAULT_POLICY
) -> pd.DataFrame:
    """Prediction, probabilities, interval, uncertainty and triage. docs/commands.md has each."""
    family = policy.watched(family)
    mean: Any
    mean, lower, upper = (
        part if part is None else np.reshape(part, (-1, family.n_outputs)) for part in predicted[:3]
    )
    if policy.prevalence is not None:
        shares = policy.training_shares, policy.prevalence
        if lower is not None:
            lower, upper = interval_at_prevalence(lower, upper, mean, *shares)
        mean = at_prevalence(mean, *shares)
    decisions = {}
    if lower is not None:
        lower, upper = family.interval(mean, lower, upper)
        decisions = _decisions(family, mean, lower, upper, policy)
    figures = family.columns(mean, lower, upper)
    if predicted.uncertainty is not None:
        total, _, epistemic = rounded(np.asarray(predicted.uncertainty)).T
        figures |= {"uncertainty": total, "uncertainty_from_model": epistemic}
    return pd.DataFrame(figures | decisions)


def with_identifiers(identifiers: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """Both side by side, by position. A user's column that is named like one of ours is renamed."""
    taken, names = {*columns.columns, *identifiers.columns}, []
    for name in identifiers.columns:
        if name in columns.columns:
            while name in taken:
                name = f"{name} (input)"
            taken.add(name)
        names.append(name)
    left = identifiers.set_axis(names, axis=1).reset_index(drop=True)
    return pd.concat([left, columns.reset_index(drop=True)], axis=1)


def numbered(file_rows: Any, identifiers: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """`columns` after each row's number in the file and its identifiers."""
    joined = with_identifiers(identifiers, columns.assign(file_row=file_rows))
    return joined[["file_row", *joined.columns.drop("file_row")]]


def _decisions(
    family: Family, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray, policy: Policy
) -> dict[str, Any]:
    if (event := family.event) is not None and policy.costs is not None:
        cases = triage(mean[:, event], lower[:, event], upper[:, event], policy.costs)
        risks = cases["risk"].to_numpy(dtype=object)
        return {
            "triage": risks,
            "action": cases["action"].to_numpy(dtype=object),
            "action_note": _action_notes(family, mean.argmax(axis=1), risks, policy),
            "expected_loss": rounded(cases["expected_loss"].to_numpy()),
        }
    if policy.limit is not None:
        risk = 1 + (lower[:, 0] > policy.limit).astype(np.intp) - (upper[:, 0] < policy.limit)
        return {"triage": np.array(RISKS, dtype=object)[risk]}
    if (doubtful := family.needs_review(mean, lower, upper, policy.usual_width)) is None:
        return {}
    return {"triage": np.array(["accept", "review"], dtype=object)[doubtful.astype(np.intp)]}


def _action_notes(
    family: Family, likeliest: np.ndarray, risks: np.ndarray, policy: Policy
) -> np.ndarray:
    """Why, in the rows where the cheapest action is not the one for the likeliest outcome."""
    costs, event = policy.costs, family.event
    assert costs is not None
    assert event is not None
    prices = f"a miss costs {value_text(costs.miss)}, a false alarm {value_text(costs.false_alarm)}"
    prices += f", acting in time {value_text(costs.caught)}" if costs.caught else ""
    prices += " (example costs)" if policy.example_costs else ""
    notes = [
        f"The likeliest outcome is {family.outcome_text(k)}, but {prices}, so intervening pays "
        f"{'only ' * (k == event)}once the probability of {family.outcome_text(event)} is above "
        f"{100 * costs.threshold:.4g}%"
        for k in range(family.n_outputs)
    ]
    differs = risks == np.where(likeliest == event, RISKS[0], RISKS[-1])
    return np.array([*notes, None], dtype=object)[np.where(differs, likeliest, -1)]
