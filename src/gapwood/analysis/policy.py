"""The settings that turn predictions into decisions, checked against the table."""

import numpy as np

from gapwood.analysis.predictions import Policy
from gapwood.analysis.prepared import UNLABELLED, Prepared
from gapwood.analysis.settings import Analysis
from gapwood.decide.costs import Costs
from gapwood.table.wording import listed

_EVENT_WORDS = {"1", "true", "yes", "y", "bad", "positive", "pos", "default", "dead", "died"}
_QUIET_WORDS = {"0", "false", "no", "n", "good", "negative", "neg", "none", "alive"}


def choose_event(data: Prepared, wanted: str | None) -> tuple[int | None, str]:
    """The class that is set against the rest, and why it is that one."""
    classes, target = data.design.classes, data.design.target
    if wanted is not None:
        if classes is None:
            raise ValueError(f"{target!r} is an amount, so it has no event. Give a limit instead.")
        return _class_named(wanted, classes, target), "you chose it"
    if classes is None or len(classes) > 2:
        return None, ""
    words = [str(label).casefold() for label in classes]
    for k in (1, 0):
        if words[k] in _EVENT_WORDS or words[1 - k] in _QUIET_WORDS:
            return k, "that is the usual meaning of these labels"
    counts = np.bincount(data.y[data.labelled])
    return int(counts[1] <= counts[0]), "it is the rarer class"


def make_policy(data: Prepared, settings: Analysis) -> Policy:
    """For the saved model. A fold's differs only in its `training_shares`."""
    classes, target = data.design.classes, data.design.target
    event, _ = choose_event(data, settings.event)
    if classes is None:
        if settings.costs is not None or settings.prevalence is not None:
            raise ValueError(
                f"Costs and a prevalence are for classes, but {target!r} is an amount. "
                "Give a limit to sort rows by."
            )
        return Policy(settings.level, limit=settings.limit)
    if settings.limit is not None:
        raise ValueError(f"A limit is for amounts, but {target!r} holds classes.")
    if event is None and (settings.costs is not None or isinstance(settings.prevalence, float)):
        raise ValueError(
            f"{target!r} has {len(classes)} classes, so say with the option event which of them "
            "the costs or the prevalence refer to."
        )
    shares, costs = data.average(UNLABELLED), None
    if event is not None:
        costs = Costs(**settings.costs.model_dump()) if settings.costs else Costs()
    stated = {}
    if isinstance(settings.prevalence, dict):
        stated = {_class_named(k, classes, target): v for k, v in settings.prevalence.items()}
    elif settings.prevalence is not None and event is not None:
        stated = {event: settings.prevalence}
    return Policy(
        settings.level,
        None if event is None else classes[event],
        costs,
        tuple(shares.tolist()),
        _population(shares, stated) if stated else None,
    )


def _population(shares: np.ndarray, stated: dict[int, float]) -> tuple[float, ...]:
    """Classes whose share is not stated divide the rest as they do in the table."""
    left, others = 1 - sum(stated.values()), np.delete(shares, list(stated)).sum()
    if (left <= 0) if others else abs(left) > 0.005:
        raise ValueError(f"The prevalences must sum to 1 over all classes, not to {1 - left:g}.")
    filled = np.array([stated.get(k) or share * left / others for k, share in enumerate(shares)])
    return tuple((filled / filled.sum()).tolist())


def _class_named(wanted: str, classes: list, target: str) -> int:
    # YAML turns the words yes and no into True and False.
    aliases = {"true": ["yes", "on"], "false": ["no", "off"]}.get(wanted.casefold(), [])
    names = [str(label) for label in classes]
    if wanted in names:
        return names.index(wanted)
    folded = [name.casefold() for name in names]
    for spelling in (wanted.strip().casefold(), wanted.removesuffix(".0"), *aliases):
        if spelling in folded:
            return folded.index(spelling)
    raise ValueError(
        f"{target!r} has no class {wanted!r}. Its classes are {listed(list(map(repr, names)), 10)}."
    )
