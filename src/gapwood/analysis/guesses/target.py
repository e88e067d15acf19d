"""Which outcome family a column has, and which of two classes is the event."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Family
from gapwood.core.outcomes.numbers import BY_SETTING, setting_for
from gapwood.table.wording import counted, listed, value_text

LEAST_ROWS, LEAST_CLASS_ROWS, MOST_CLASSES = 20, 5, 50
_MOST_NUMBERED_CLASSES, _RARE = 10, 0.025
_UNMISTAKABLE = ("0", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y")


class TargetColumn(NamedTuple):
    reason: str
    classes: list[Any] | None
    setting: str | None  # a regressor's `family`
    y: np.ndarray  # -1 or NaN without a label


def read_target(cells: pd.Series, task: str = "auto", has_exposure: bool = False) -> TargetColumn:
    name, present = repr(cells.name), cells.dropna()
    if len(present) < LEAST_ROWS:
        raise ValueError(
            f"Too few rows: {counted(len(present), 'row has', 'rows have')} a value of {name}, "
            f"and a study needs at least {LEAST_ROWS}."
        )
    if (n_values := present.nunique()) == 1:
        raise ValueError(
            f"{name} has only one class or value, {value_text(present.iloc[0])!r}, "
            "so there is nothing to predict."
        )
    if cells.dtype.kind == "M":
        raise ValueError(f"{name} holds dates. Predict a number instead, such as the days elapsed.")
    is_number = cells.dtype.kind in "iuf"
    if is_number and np.isinf(present).any():
        raise ValueError(f"{name} holds infinity. Correct those cells, or leave them empty.")
    is_regression = has_exposure or task in ("regression", *BY_SETTING)
    if is_regression and not is_number:
        examples = listed([repr(value_text(value)) for value in present.unique()], 4)
        raise ValueError(f"A regression needs numbers, but {name} holds labels: {examples}.")
    is_whole = is_number and bool((present % 1 == 0).all())
    if task != "auto" or has_exposure:
        has_classes, reason = not is_regression, "you chose so"
    elif not is_number or n_values == 2:
        has_classes, reason = True, f"it holds {n_values:,} {'values' if is_number else 'labels'}"
    else:
        few = n_values <= min(_MOST_NUMBERED_CLASSES, len(present) // LEAST_CLASS_ROWS)
        has_classes = is_whole and few and not _tails_off(present.to_numpy(np.int64))
        reason = f"it holds {'only ' * has_classes}{n_values:,} different "
        reason += "whole numbers" if is_whole else "numbers"
    if not has_classes:
        setting = setting_for(
            present.to_numpy(np.float64), task if task in BY_SETTING else "auto", has_exposure
        )
        if (
            task == "auto"
            and is_whole
            and n_values <= _MOST_NUMBERED_CLASSES
            and _tails_off(present.to_numpy(np.int64))
        ):
            setting, reason = (
                "count",
                "it holds whole numbers from 0 up, of which the larger are ever rarer",
            )
        return TargetColumn(reason, None, setting, cells.to_numpy(np.float64, na_value=np.nan))

    # A classifier takes fractions as labels only if they are text, and then sorts them as text.
    labels = cells if is_whole else cells.astype(object).map(str, na_action="ignore")
    codes, values = pd.factorize(labels, sort=True)
    classes = [int(value) if is_whole else str(value) for value in values]
    _check_classes(name, classes, np.bincount(codes[codes >= 0]), task)
    return TargetColumn(reason, classes, None, codes)


def _tails_off(values: np.ndarray) -> bool:
    """Whether a few whole numbers are a count, whose greatest is rare, and not codes or grades."""
    if values.min() != 0 or values.max() > 3 * _MOST_NUMBERED_CLASSES:
        return False
    counts = np.bincount(values)
    tail = counts[(mode := counts.argmax()) :]
    falls = np.diff(tail) <= 3 * np.sqrt(tail[1:] + tail[:-1])  # within chance
    return bool(
        2 * mode < values.max() and counts[-1] <= max(_RARE * len(values), 1) and falls.all()
    )


def unmistakable_event(labels: Sequence[Any]) -> int | None:
    words = [str(label).casefold() for label in labels]
    return next((k for k in (1, 0) if (words[1 - k], words[k]) in _UNMISTAKABLE), None)


def with_event(family: Family, target: str, event: str | None, y: np.ndarray) -> tuple[Family, str]:
    """The family that watches the class named, or else the usual one, and why it is that class."""
    if event is not None:
        family.check_decisions(target, ["event"])
        return family.watching(family.output_named(event)), "you chose it"
    if family.event is None:
        return family, ""
    usual, reason = usual_event(family.labels, y)
    return family.watching(usual), reason


def usual_event(labels: Sequence[Any], y: np.ndarray) -> tuple[int, str]:
    """Of two classes, and why it is that one."""
    if (event := unmistakable_event(labels)) is not None:
        return event, "that is the usual meaning of these labels"
    counts = np.bincount(y)
    return int(counts[1] <= counts[0]), "it is the rarer class"


def _check_classes(name: str, classes: list[Any], counts: np.ndarray, task: str) -> None:
    examples = listed([repr(value_text(label)) for label in classes], 5)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{name} has {len(classes):,} classes ({examples}), and the limit is {MOST_CLASSES}. "
            "Is it the right target? If so, merge the rare classes."
        )
    if task == "binary" and len(classes) > 2:
        raise ValueError(f"The task is binary, but {name} has {len(classes)} classes: {examples}.")
    if counts[second := np.argsort(-counts, kind="stable")[1]] < LEAST_CLASS_ROWS:
        raise ValueError(
            f"Too few rows: {name} is {value_text(classes[second])!r} in only "
            f"{counted(counts[second], 'row')}, and at least two classes need "
            f"{LEAST_CLASS_ROWS} or more."
        )
