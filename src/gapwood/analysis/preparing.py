"""From a file to a `Prepared` table. Whatever is wrong with the input is refused here."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from gapwood.analysis import splitting
from gapwood.analysis.guesses.leaks import find_leaks
from gapwood.analysis.guesses.roles import Aside, names_subjects, unusable
from gapwood.analysis.guesses.target import LEAST_ROWS, read_target
from gapwood.analysis.prepared import UNLABELLED, Design, Prepared, some_of
from gapwood.analysis.settings import DEFAULT_FOLDS, EXAMPLES, Analysis
from gapwood.stats.folds import copy_groups
from gapwood.table.reading import Table, read_file
from gapwood.table.wording import counted, listed

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 2_000_000, 10_000, 50_000_000
_LONG_TABLE, _LONG_TABLE_FOLDS = 50_000, 3
_LEAK_ROWS = 100_000
_LEAST_UNITS, _LEAST_TRAINING_ROWS = 4, 3


def prepare(settings: Analysis, seed: int) -> Prepared:
    title, table = _read(settings)
    frame, reading, rng = table.frame, table.reading, np.random.default_rng(seed)
    _check_size(title, *frame.shape)
    name = str(reading.target)
    target = read_target(frame[name], settings.task)
    labelled = np.flatnonzero(frame[name].notna())
    labels = [rule.name for rule in reading.columns if rule.kind == "label"]
    frame = frame.astype(dict.fromkeys(labels, "category"))  # far quicker to predict from

    def named(key: str) -> list[str]:
        given = getattr(settings, key)
        columns = [
            reading.find(one) for one in ([given] if isinstance(given, str) else given or [])
        ]
        if name in columns:
            raise ValueError(f"{name!r} is the target, so it cannot be given as {key} too.")
        return columns

    ids, groups, times, ignored, kept = map(named, ("id", "group", "time", "ignore", "keep"))
    if both := [column for column in kept if column in ignored]:
        raise ValueError(f"{both[0]!r} is given both to keep and to ignore.")
    known, y = frame.iloc[labelled], target.y[labelled]
    aside = {}
    for rule in reading.columns:
        if rule.name != name and (found := unusable(known[rule.name], rule.is_row_number)):
            aside[rule.name] = found
    identifiers = ids or [column for column, why in aside.items() if why.kind == "identifier"]
    subjects = [c for c, why in aside.items() if why.kind == "identifier" and names_subjects(c)]
    subjects = [c for c in ids + subjects if c not in kept and known[c].dropna().duplicated().any()]
    # Two identifiers that cross, such as buyers and sellers, would chain all rows into one unit.
    group = groups[0] if groups else max(subjects, key=lambda c: known[c].nunique(), default=None)
    aside |= dict.fromkeys(ids, Aside("identifier", "You named it as the identifier."))
    aside |= dict.fromkeys(groups, Aside("group", "It forms the folds."))
    aside |= dict.fromkeys(times, Aside("time", "It orders the folds."))
    aside |= dict.fromkeys(ignored, Aside("ignored", "You asked to ignore it."))
    aside = {column: why for column, why in aside.items() if column not in kept}
    predictors = _remaining(frame, name, aside)

    def together(columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
        copies = copy_groups(known[list(dict.fromkeys([*columns, *times]))], y)
        units = splitting.joined(copies, splitting.members(known[group])) if group else copies
        return copies, units

    copies, units = together(predictors)
    screened = some_of(np.arange(len(y)), _LEAK_ROWS, rng)
    leaks = find_leaks(
        known[predictors].iloc[screened], y[screened], units[screened], name, target.classes, rng
    )
    aside |= {c: Aside("leak", v.reason) for c, v in leaks.items() if v.is_plain and c not in kept}
    if (left := _remaining(frame, name, aside)) != predictors:
        predictors, (copies, units) = left, together(left)

    n_folds = settings.folds or (DEFAULT_FOLDS if len(y) <= _LONG_TABLE else _LONG_TABLE_FOLDS)
    if times:
        places = splitting.moments(known[times[0]])
        folds = splitting.forward_folds(places, n_folds)
        clusters = units if group else splitting.stretches(places, rng)
    else:
        _check_units(units, group)
        folds, clusters = splitting.random_folds(y, units, n_folds, rng), units
    rows = pd.DataFrame({"file_row": table.rows, "y": target.y})
    for column, values in {"fold": folds, "unit": units, "cluster": clusters}.items():
        rows[column] = UNLABELLED
        rows.loc[labelled, column] = values
    design = Design(
        title=title,
        target=name,
        task=target.task,
        task_reason=target.reason,
        classes=target.classes,
        predictors=predictors,
        identifiers=identifiers,
        set_aside={column: aside[column]._asdict() for column in frame if column in aside},
        suspects={column: leak.reason for column, leak in leaks.items() if column not in aside},
        group=group,
        time=times[0] if times else None,
        keeps_units_apart=bool(groups) or not times,
        n_copies=int(len(copies) - copies.max() - 1),
        reading=reading.to_dict(),
    )
    return _checked(Prepared(frame, rows, design))


def _read(settings: Analysis) -> tuple[str, Table]:
    options = settings.for_reading()
    if settings.id is not None and settings.id not in (settings.time, *settings.keep):
        options["text"] = [*options["text"], settings.id]  # 1.10 and 1.1 may be two people
    if settings.file is not None:
        path = Path(settings.file).expanduser()
        return path.name, read_file(path, settings.target, **options)
    from gapwood.datasets.loaders import bundled_table

    name, target = EXAMPLES.get(str(settings.data), (str(settings.data), None))
    package, _, item = name.partition("::")
    with tempfile.TemporaryDirectory() as folder:
        bundled_table(package, item).to_csv(path := Path(folder, "example.csv"), index=False)
        return name, read_file(path, settings.target or target, **options)


def _check_size(title: str, n_rows: int, n_columns: int) -> None:
    sizes = n_rows, n_columns, n_rows * n_columns
    limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
    for size, (noun, limit) in zip(sizes, limits.items(), strict=True):
        if size > limit:
            raise ValueError(f"{title} has {size:,} {noun}, and the limit of a study is {limit:,}.")


def _remaining(frame: pd.DataFrame, target: str, aside: dict[str, Aside]) -> list[str]:
    if predictors := [column for column in frame if column != target and column not in aside]:
        return predictors
    if not aside:
        raise ValueError(f"The table has no column but {target!r} to predict it from.")
    reasons = listed([f"{column!r} ({why.kind})" for column, why in aside.items()])
    raise ValueError(
        f"No column is left to predict from, as these were set aside: {reasons}. "
        "Name any that should be used with the option keep."
    )


def _check_units(units: np.ndarray, group: str | None) -> None:
    if (n_units := units.max() + 1) < _LEAST_UNITS and group:
        raise ValueError(
            f"{group!r} forms only {counted(n_units, 'group')}, and folds by group need at least "
            f"{_LEAST_UNITS}."
        )
    if n_units < LEAST_ROWS // 2 and not group:
        raise ValueError(f"Too few rows: all are copies of just {n_units} different ones.")


def _checked(data: Prepared) -> Prepared:
    """Refuses folds that leave a model nothing to learn from, or nothing to be tested on."""
    design = data.design
    kept_apart = [repr(column) for column in (design.time, design.group) if column]
    cause = f"With folds by {listed(kept_apart)}" if kept_apart else "With copies kept together"
    for part in data.parts:
        y = data.y[data.trained_on(part)]
        if len(y) < _LEAST_TRAINING_ROWS or len(np.unique(y)) < 2:
            what = "only one class or value" if len(y) > 1 else counted(len(y), "row")
            raise ValueError(
                f"{cause}, fold {part + 1} would have {what} of {design.target!r} to learn from. "
                "Use fewer folds, or form them otherwise."
            )
    if len(np.unique(data.y[data.tested])) < 2:
        raise ValueError(f"{cause}, the tested rows all have one value of {design.target!r}.")
    return data
