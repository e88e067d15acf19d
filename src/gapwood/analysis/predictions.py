"""From a model and rows to the columns of a table of predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.decide.costs import Costs
from gapwood.decide.prevalence import at_prevalence, interval_at_prevalence
from gapwood.decide.triage import RISKS, triage
from gapwood.table.columns import level_name
from gapwood.table.wording import rounded

_WIDE = 2.0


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
    """

    level: float = 0.9
    event: Any = None
    costs: Costs | None = None
    training_shares: tuple[float, ...] | None = None
    prevalence: tuple[float, ...] | None = None
    limit: float | None = None
    usual_width: float | None = None


class Predicted(NamedTuple):
    """Shaped (rows, classes), or (rows,) for amounts. None where a model has no such method."""

    mean: np.ndarray
    lower: Any = None
    upper: Any = None
    uncertainty: Any = None  # (rows, 3): total, aleatoric, epistemic


DEFAULT_POLICY = Policy()


def predict_rows(model: Any, X: Any, level: float = 0.9) -> Predicted:
    """The model's own figures, before any costs or prevalence."""
    if not hasattr(model, "predict_summary"):
        return Predicted(model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X))
    mean, lower, upper, parts = model.predict_summary(X, level)
    return Predicted(mean, lower, upper, parts[["total", "aleatoric", "epistemic"]].to_numpy())


def prediction_columns(
    predicted: Predicted, classes: Any = None, policy: Policy = DEFAULT_POLICY
) -> pd.DataFrame:
    """Prediction, probabilities, interval, uncertainty and triage. docs/commands.md has each."""
    if classes is None:
        figures, decisions = _for_amounts(predicted, policy)
    else:
        figures, decisions = _for_classes(predicted, np.asarray(classes), policy)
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


def _for_classes(
    predicted: Predicted, classes: np.ndarray, policy: Policy
) -> tuple[dict[str, Any], dict[str, Any]]:
    mean, lower, upper, _ = predicted
    if policy.prevalence is not None:
        shares = policy.training_shares, policy.prevalence
        if lower is not None:
            lower, upper = interval_at_prevalence(lower, upper, mean, *shares)
        mean = at_prevalence(mean, *shares)
    if lower is not None:  # a few extreme draws can carry a mean outside their central interval
        lower, upper = np.minimum(lower, mean), np.maximum(upper, mean)
    names, event = _class_names(classes), _event(classes, policy.event)
    figures = {"prediction": np.array(names, dtype=object)[mean.argmax(axis=1)]}
    others = [k for k in range(len(names)) if k != event]
    for k in others if event is None else [event, *others * (len(others) > 1)]:
        figures[f"probability_{names[k]}"] = rounded(mean[:, k])
        if lower is not None and event in (None, k):
            figures[f"lower_{names[k]}"] = rounded(lower[:, k])
            figures[f"upper_{names[k]}"] = rounded(upper[:, k])
    if lower is None:
        return figures, {}
    if event is not None and policy.costs is not None:
        cases = triage(mean[:, event], lower[:, event], upper[:, event], policy.costs)
        return figures, {
            "triage": cases["risk"].to_numpy(dtype=object),
            "action": cases["action"].to_numpy(dtype=object),
            "expected_loss": rounded(cases["expected_loss"].to_numpy()),
        }
    first, second = np.argsort(-mean, axis=1, kind="stable")[:, :2].T
    rows = np.arange(len(mean))
    return figures, _for_review(lower[rows, first] <= upper[rows, second])


def _for_amounts(predicted: Predicted, policy: Policy) -> tuple[dict[str, Any], dict[str, Any]]:
    mean, lower, upper, _ = predicted
    if lower is None:
        return {"prediction": mean}, {}
    figures = {"prediction": mean, "lower": lower, "upper": upper}
    if policy.limit is not None:
        risk = 1 + (lower > policy.limit).astype(np.intp) - (upper < policy.limit)
        return figures, {"triage": np.array(RISKS, dtype=object)[risk]}
    if policy.usual_width is not None:
        return figures, _for_review(upper - lower > _WIDE * policy.usual_width)
    return figures, {}


def _for_review(doubtful: np.ndarray) -> dict[str, Any]:
    return {"triage": np.array(["accept", "review"], dtype=object)[doubtful.astype(np.intp)]}


def _class_names(classes: np.ndarray) -> list[str]:
    names = [level_name(label) for label in pd.Index(classes, tupleize_cols=False)]
    return names if len(set(names)) == len(names) else [repr(label) for label in classes]


def _event(classes: np.ndarray, event: Any) -> int | None:
    if event is None:
        return 1 if len(classes) == 2 else None
    names = _class_names(classes)
    for k, label in enumerate(classes):
        if label == event or names[k] == level_name(event):
            return k
    raise ValueError(f"The event {event!r} is none of the classes {names}.")
