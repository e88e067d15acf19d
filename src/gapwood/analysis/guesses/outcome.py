"""A study's outcome in full: its target with any weight, exposure and censoring."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.guesses.follow_up import find_follow_up
from gapwood.analysis.guesses.target import TargetColumn, read_target, unmistakable_event
from gapwood.core.outcomes import Family, family_for
from gapwood.core.outliers import wild_rows
from gapwood.table.reading import Table
from gapwood.table.wording import counted, listed, value_text


class Outcome(NamedTuple):
    target: TargetColumn
    rows: pd.DataFrame  # the first columns of `Prepared.rows`
    labelled: np.ndarray  # the rows that are learned from and scored on
    event: tuple[Any, str] | None
    wild: list[int]


def read_outcome(
    table: Table, stated: dict[str, str], task: str, named_event: str | None
) -> Outcome:
    """`stated` has the columns named as weight, exposure and follow_up."""
    frame, name = table.frame, str(table.reading.target)
    sizes = read_sizes(table, name, stated)
    rows = pd.DataFrame({"file_row": table.rows} | sizes)
    is_usable = rows.notna().all(axis=1) & (rows.get("weight", 1) > 0)
    cells = frame[name] if is_usable.all() else frame[name].where(is_usable)
    target = read_target(
        cells, "classification" if "follow_up" in stated else task, "exposure" in stated
    )
    rows["y"], labelled, event, wild = target.y, np.flatnonzero(cells.notna()), None, []
    if "follow_up" in stated:
        family = family_for(target.classes, target.setting)
        code, reason = _censoring_event(cells, frame[stated["follow_up"]], family, named_event)
        event, rows["censored"] = (family.labels[code], reason), target.y != code
        rows["y"] = rows.pop("follow_up")
    others = frame.iloc[labelled].drop(columns=[name, *stated.values()])
    if target.setting is not None and others.shape[1]:
        exposure = sizes["exposure"][labelled] if "exposure" in sizes else None
        wild = labelled[wild_rows(others, target.y[labelled], exposure)].tolist()
    return Outcome(target, rows, np.setdiff1d(labelled, wild), event, wild)


def read_sizes(table: Table, target: str, stated: dict[str, str]) -> dict[str, np.ndarray]:
    """Each row's weight, exposure and follow-up time, where they are stated."""
    if len({*stated.values()}) < len(stated) or {"exposure", "follow_up"} <= {*stated}:
        raise ValueError(
            "Give a weight its own column, and either an exposure or a follow-up time."
        )
    sizes, has_label = {}, table.frame[target].notna().to_numpy()
    for key, column in stated.items():
        cells, role = table.frame[column], key.replace("_", "-")
        if cells.dtype.kind not in "iuf":
            raise ValueError(f"The {role} must be a number, but {column!r} holds something else.")
        values = sizes[key] = cells.to_numpy(np.float64, na_value=np.nan)
        wrong, needs = np.isinf(values) | (values < 0), "0 or more"
        if key == "exposure":
            wrong, needs = wrong | ~(values > 0), "above 0 in every row"
        elif key == "weight":
            wrong, needs = wrong | (np.isnan(values) & has_label), "0 or more in every labelled row"
        if wrong.any():
            at = wrong.argmax()
            raise ValueError(
                f"The {role} must be {needs}, but {column!r} is {value_text(values[at])} in row "
                f"{table.rows[at]:,}. Correct or remove "
                f"the {counted(wrong.sum(), 'such row')}."
            )
    return sizes


def _censoring_event(
    status: pd.Series, time: pd.Series, family: Family, named: str | None
) -> tuple[int, str]:
    """The class that is the event, and why. Every other class means that follow-up ended first.

    The rarer class is no guide: most of a cohort may have died.
    """
    if named is not None:
        return family.output_named(named), "you chose it"
    if family.n_outputs == 2:
        pair = find_follow_up(pd.concat([status, time], axis=1), str(status.name))
        by_time = None if pair is None else family.output_named(pair.event)
        by_label = unmistakable_event(family.labels)
        if by_label is not None and by_time in (None, by_label):
            return by_label, "that is the usual meaning of these labels"
        if by_label is None and by_time is not None:
            return by_time, "the other value marks the rows that were still being followed"
    raise ValueError(
        f"{status.name!r} holds {listed([repr(label) for label in family.labels])}. Name the value "
        "that is the event with the option event (--event); the others then count as censored."
    )


def refuse_unstated_follow_up(
    table: pd.DataFrame, target: Any, kept: Collection[str], is_stated: bool
) -> None:
    """`table` has the target and its predictors. A follow-up time is not known beforehand."""
    table = table.drop(columns=[name for name in kept if name in table])
    if is_stated:
        if pair := find_follow_up(table.drop(columns=target)):
            raise ValueError(
                f"{pair.status!r} and {pair.time!r} look like another outcome and its follow-up "
                f"time, which are not known at the start. {pair.reason} Name both with the option "
                "ignore (--ignore), or with keep (--keep) if they are known."
            )
    elif pair := find_follow_up(table, target):
        raise ValueError(
            f"{pair.time!r} looks like the follow-up time of {target!r}, so some outcomes are "
            f"still open. {pair.reason} Name it with the option follow_up (--follow-up) to model "
            "the time to the event, or else with ignore (--ignore) or keep (--keep)."
        )
    elif table[target].nunique() > 2:
        statuses = [name for name in table if table[name].nunique() == 2]
        if (pair := find_follow_up(table[[*statuses, target]])) and pair.time == target:
            raise ValueError(
                f"{target!r} looks like a follow-up time with the status {pair.status!r}, so some "
                f"times are cut short. {pair.reason} Make the status the target and name the time "
                "with the option follow_up (--follow-up), or name the status with ignore "
                "(--ignore) or keep (--keep)."
            )
