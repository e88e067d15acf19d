"""A study's model on disk, with what is needed to score a new file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from gapwood.analysis.predictions import DEFAULT_POLICY, Policy
from gapwood.storage.files import AnyPath, save_with
from gapwood.table.drift import ColumnProfile, learn_profile
from gapwood.table.schema import Schema

if TYPE_CHECKING:
    from gapwood.table.reading import Reading


@dataclass(frozen=True, eq=False)
class Study:
    """What `gapwood predict` needs beside the model."""

    target: str | None
    identifiers: tuple[str, ...]
    reading: "Reading | None"
    profile: tuple[ColumnProfile, ...]
    policy: Policy


def save_study(
    path: AnyPath,
    model: Any,
    X: pd.DataFrame,
    *,
    reading: "Reading | None" = None,
    identifiers: Iterable[str] = (),
    target: str | None = None,
    policy: Policy = DEFAULT_POLICY,
) -> None:
    """Saves a model for `gapwood predict`. Of its training rows, X, only a few counts are kept."""
    rules = None if reading is None else _known_to(model.schema_, reading)
    study = Study(target, tuple(identifiers), rules, learn_profile(model.schema_, X), policy)
    save_with(model, path, {"study": study})


def _known_to(schema: Schema, reading: "Reading") -> "Reading":
    """The rules for a model's columns, without the rare labels that the model itself forgot."""
    own, rules = reading.for_columns(schema.names), []
    for rule, column in zip(own.columns, schema.columns, strict=True):
        levels = set(column.levels)
        rules.append(replace(rule, labels=tuple(name for name in rule.labels if name in levels)))
    return replace(own, columns=tuple(rules))
