"""The settings that turn predictions into decisions, checked against the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from gapwood.analysis.guesses.target import LEAST_CLASS_ROWS, with_event
from gapwood.analysis.predictions import Policy
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.settings import Analysis
from gapwood.analysis.splitting import UNLABELLED
from gapwood.core.outcomes import Family
from gapwood.decide.costs import Costs


def watched_family(data: Prepared, event: str | None) -> tuple[Family, str]:
    """The family as decisions and the report see it, and why its event is that class."""
    if data.design.event is not None:
        return data.family, data.design.event[1]
    return with_event(data.family, data.design.target, event, data.sample(data.labelled).y)


def make_policy(data: Prepared, settings: Analysis) -> Policy:
    """For the saved model. A fold's differs only in its `training_shares`."""
    family, _ = watched_family(data, settings.event)
    given = [key for key in ("costs", "prevalence", "limit") if getattr(settings, key) is not None]
    family.check_decisions(data.design.target, given)
    _check_horizon(data)
    if family.event is None and (settings.costs or isinstance(settings.prevalence, float)):
        raise ValueError(
            f"{data.design.target!r} has {family.n_outputs} classes, so say with the option event "
            "which of them the costs or the prevalence refer to."
        )
    shares = data.baseline(UNLABELLED)
    policy = Policy(settings.level, limit=settings.limit)
    stated: dict[int, Any] = {}
    if family.event is not None:
        costs = Costs(**settings.costs.model_dump()) if settings.costs else Costs()
        policy = replace(policy, event=family.labels[family.event], costs=costs)
        policy = replace(policy, example_costs=not settings.costs)
        stated = {family.event: settings.prevalence} if settings.prevalence else {}
    if isinstance(settings.prevalence, dict):
        stated = {family.output_named(name): own for name, own in settings.prevalence.items()}
    if stated:
        population = _population(shares, stated)
        policy = replace(policy, training_shares=tuple(shares.tolist()), prevalence=population)
    return policy


def _check_horizon(data: Prepared) -> None:
    """Every fit must have followed a row that far, and the tested rows must show both outcomes."""
    if (horizon := data.family.horizon) is None:
        if data.horizon is not None:
            raise ValueError("A horizon needs the option follow_up (--follow-up).")
        return
    name = data.design.roles["follow_up"]
    reach = min(data.target.y[data.trained_on(part)].max() for part in data.parts)
    events, others = np.bincount(data.sample(data.tested).y, minlength=2)[::-1]
    if horizon > reach or min(events, others) < LEAST_CLASS_ROWS:
        raise ValueError(
            f"The horizon {horizon:g} cannot be tested: {events:,} rows had the event by then, "
            f"{others:,} were followed for longer, and every fold reaches {reach:g}. Choose "
            f"another with the option horizon (--horizon), in the unit of {name!r}."
        )


def _population(shares: np.ndarray, stated: dict[int, float]) -> tuple[float, ...]:
    """Classes whose share is not stated divide the rest as they do in the table."""
    left, others = 1 - sum(stated.values()), np.delete(shares, list(stated)).sum()
    if (left <= 0) if others else abs(left) > 0.005:
        raise ValueError(f"The prevalences must sum to 1 over all classes, not to {1 - left:g}.")
    filled = np.array([stated.get(k) or share * left / others for k, share in enumerate(shares)])
    return tuple((filled / filled.sum()).tolist())
