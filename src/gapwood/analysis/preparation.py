"""A user's table with all that is decided about it before any model is fitted.

Whatever is wrong with the input is refused here.
"""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gapwood.analysis import splitting
from gapwood.analysis.guesses import roles
from gapwood.analysis.guesses.leaks import find_leaks
from gapwood.analysis.guesses.outcome import read_outcome, refuse_unstated_follow_up
from gapwood.analysis.guesses.predictors import (
    PROTECTED,
    choose_roles,
    leaks_set_aside,
    named_columns,
    remaining,
)
from gapwood.analysis.guesses.target import LEAST_ROWS, with_event
from gapwood.analysis.settings import DEFAULT_FOLDS, EXAMPLES, Analysis
from gapwood.analysis.splitting import EARLIEST, UNLABELLED
from gapwood.core.outcomes import Family, Survival, family_for
from gapwood.core.outcomes.survival import default_horizon
from gapwood.core.target import Target
from gapwood.ensemble.constraints import Constraints
from gapwood.stats.folds import copy_groups
from gapwood.table.columns import level_name
from gapwood.table.reading import Limits, Table, read_file, read_frame
from gapwood.table.schema import Schema
from gapwood.table.wording import counted, listed

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 2_000_000, 10_000, 50_000_000
_LONG_TABLE, _LONG_TABLE_FOLDS = 50_000, 3
_LEAK_ROWS = 100_000
_PRIVATE = "identifier", "group", "ignored", "free text"
_LEAST_UNITS, _LEAST_TRAINING_ROWS = 4, 3


@dataclass(frozen=True)
class Design:
    title: str
    target: str
    task_reason: str
    classes: list[Any] | None
    setting: str | None  # a regressor's `family`
    roles: dict[str, str]  # the columns named as weight, exposure and follow_up
    event: tuple[Any, str] | None  # with a follow_up, the event's label and why it is that one
    wild: list[int]  # rows whose target is so far out that they count as unlabelled
    predictors: list[str]
    constraints: dict[str, int]  # 1 where the event's risk or the amount may only rise, else -1
    monotonic_cst: dict[str, int]  # the same as the stack takes them: of the second class
    identifiers: list[str]  # copied into the predictions
    set_aside: dict[str, dict[str, str]]  # each column's kind and reason
    suspects: dict[str, str]  # columns that may leak the target, but were kept
    group: str | None
    time: str | None
    drifts: bool  # the target, with `time`
    keeps_units_apart: bool  # always, but for some folds by time without a group that was named
    n_copies: int  # labelled rows that repeat an earlier one
    reading: dict[str, Any]

    @property
    def private(self) -> set[str]:
        """The columns of which a report shows no value."""
        aside = {name for name, why in self.set_aside.items() if why["kind"] in _PRIVATE}
        return aside | {*self.identifiers} - {*self.predictors}

    @property
    def protected(self) -> list[str]:
        """The columns that no fit sees, and by which the report compares its decisions."""
        return [name for name, why in self.set_aside.items() if why["kind"] == PROTECTED]


class Sample(NamedTuple):
    """Rows whose outcome is known, weighted to stand for all the rows that were asked for."""

    rows: np.ndarray
    y: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Prepared:
    """`frame` is the whole file. `rows` has, for each of its rows:

    file_row: its number in the file. y: its encoded target. fold: the fold that tests it.
    unit: shared by copies and by a group's rows. cluster: shared by rows that intervals must not
    take for independent, which are units or stretches of time. And where the study has them:
    weight, exposure and censored. With the last, y is the follow-up time.
    """

    frame: pd.DataFrame
    rows: pd.DataFrame
    design: Design
    horizon: float | None = None  # by which an event counts; it changes no fit

    @cached_property
    def family(self) -> Family:
        if self.design.event is None:
            return family_for(self.design.classes, self.design.setting)
        known = self.rows.iloc[self.labelled]
        usual = default_horizon(known["y"].to_numpy(), ~known["censored"].to_numpy())
        return Survival(self.horizon or usual, self.design.event[0])

    @cached_property
    def target(self) -> Target:
        """As the models take it, but for every row."""
        columns = (self.rows.get(name) for name in ("weight", "exposure", "censored"))
        weights, exposure, censored = [None if own is None else own.to_numpy() for own in columns]
        return Target(
            self.family, self.rows["y"].to_numpy(), weights, exposure, censored, self.units
        )

    @cached_property
    def exposure(self) -> np.ndarray:
        """What each row's rate is multiplied by."""
        return np.ones(len(self.rows)) if self.target.exposure is None else self.target.exposure

    def sample(self, rows: np.ndarray, as_rates: bool = False) -> Sample:
        """Of some labelled rows. Censoring is allowed for within them, as Kaplan-Meier would."""
        seen = self.family.as_observed(self.target.take(rows))
        y, weights = seen.y, seen.weighted(np.ones(len(rows)))
        if as_rates and seen.exposure is not None:
            y, weights = y / seen.exposure, weights * seen.exposure
        known = weights > 0
        return Sample(rows[known], y[known], self.clusters[rows[known]], weights[known])

    @cached_property
    def X(self) -> pd.DataFrame:
        return self.frame[self.design.predictors]

    @cached_property
    def finite(self) -> pd.DataFrame:
        """X for the imputer, which takes no infinity: each is its column's nearest finite value."""
        tamed = {}
        for name, cells in self.X.select_dtypes(float).items():
            if (infinite := np.isinf(cells)).any():
                rest = cells[~infinite].dropna()
                tamed[name] = cells.clip(*((rest.min(), rest.max()) if len(rest) else (-1, 1)))
        frame = self.X.copy(deep=False)
        for name, cells in tamed.items():
            frame[name] = cells
        return frame

    @property
    def folds(self) -> np.ndarray:
        return self.rows["fold"].to_numpy()

    @property
    def units(self) -> np.ndarray:
        return self.rows["unit"].to_numpy()

    @property
    def clusters(self) -> np.ndarray:
        return self.rows["cluster"].to_numpy()

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.folds != UNLABELLED)

    @property
    def tested(self) -> np.ndarray:
        return np.flatnonzero(self.folds >= 0)

    @property
    def parts(self) -> list[int]:
        """The fits: one for each fold, and last the saved model, which scores unlabelled rows."""
        return [*range(self.folds.max() + 1), UNLABELLED]

    def scored_by(self, part: int) -> np.ndarray:
        return np.flatnonzero(self.folds == part)

    def trained_on(self, part: int) -> np.ndarray:
        folds = self.folds
        if part == UNLABELLED:
            return self.labelled
        if self.design.time is None:
            return np.flatnonzero((folds >= 0) & (folds != part))
        earlier = (folds == EARLIEST) | ((folds >= 0) & (folds < part))
        if self.design.keeps_units_apart:
            earlier &= ~np.isin(self.units, self.units[folds == part])
        return np.flatnonzero(earlier)

    def baseline(self, part: int) -> np.ndarray:
        """What a fit would predict without any column."""
        return self.family.baseline(
            self.family.as_observed(self.target.take(self.trained_on(part)))
        )

    def one_of_each_unit(self, rows: np.ndarray) -> np.ndarray:
        """Some of `rows`, for a test that needs independent ones."""
        return rows[np.sort(np.unique(self.units[rows], return_index=True)[1])]

    def write(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self.frame.to_parquet(folder / "table.parquet", index=False)
        self.rows.to_parquet(folder / "rows.parquet", index=False)
        (folder / "design.json").write_text(json.dumps(asdict(self.design)), encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path, horizon: float | None = None) -> Self:
        frame, rows = (pd.read_parquet(Path(folder, f"{n}.parquet")) for n in ("table", "rows"))
        design = json.loads(Path(folder, "design.json").read_text(encoding="utf-8"))
        return cls(frame, rows, Design(**design), horizon)


def some_of(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `most` of them, in order."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def prepare(settings: Analysis, seed: int, given: pd.DataFrame | None = None) -> Prepared:
    """Of the table that `settings` names, unless one is `given`."""
    title, table = _read(settings, given)
    frame, reading, rng = table.frame, table.reading, np.random.default_rng(seed)
    name = str(reading.target)
    roles.refuse_doubtful_classes(reading)
    labels = [rule.name for rule in reading.columns if rule.kind == "label"]
    frame = frame.astype(dict.fromkeys(labels, "category"))  # far quicker to predict from

    named = named_columns(settings, table)
    stated, kept = named.stated, named.kept
    # No guess sees a protected column, so not even the folds depend on it.
    seen = replace(table, frame=table.frame.drop(columns=named.protected))
    target, rows, labelled, event, wild = read_outcome(seen, stated, settings.task, settings.event)
    known = frame.iloc[labelled].drop(columns=[name, *stated.values(), *named.protected])
    y, family = target.y[labelled], family_for(target.classes, target.setting)
    aside, identifiers, group, members, times, drifts = choose_roles(
        table, known, y, family, named, settings
    )
    predictors = remaining(frame, name, aside)
    refuse_unstated_follow_up(frame[[*predictors, name]].iloc[labelled], name, kept, bool(event))

    def together(columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
        copies = copy_groups(known[list(dict.fromkeys([*columns, *times]))], y)
        units = splitting.joined(copies, members) if group else copies
        # Rows that match by chance can chain most of the groups into one.
        is_chained = (
            group and np.bincount(units).max() > len(y) / 2 and units.max() < members.max() / 2
        )
        return copies, members if is_chained else units

    copies, units = together(predictors)
    screened = some_of(np.arange(len(y)), _LEAK_ROWS, rng)
    tried = known[[column for column in predictors if column not in times]].iloc[screened]
    leaks = find_leaks(tried, y[screened], units[screened], name, family, rng)
    aside |= leaks_set_aside(leaks, name, kept)
    if (left := remaining(frame, name, aside)) != predictors:
        predictors, (copies, units) = left, together(left)

    way = 1
    if constrained := list(named.constraints):
        for column in constrained:
            frame[column] = _with_declared_order(frame[column], given)
        _check_constraints(named.constraints, frame[constrained].iloc[labelled], aside, family)
        if event is None and with_event(family, name, settings.event, y)[0].event == 0:
            way = -1

    n_folds = settings.folds or (DEFAULT_FOLDS if len(y) <= _LONG_TABLE else _LONG_TABLE_FOLDS)
    if times:
        places = splitting.moments(known[times[0]])
        folds = splitting.forward_folds(places, n_folds)
        clusters = units if group else splitting.stretches(places, rng)
    else:
        _check_units(units, group)
        folds, clusters = splitting.random_folds(family.strata(y), units, n_folds, rng), units
    for column, values in {"fold": folds, "unit": units, "cluster": clusters}.items():
        rows[column] = UNLABELLED
        rows.loc[labelled, column] = values
    design = Design(
        title=title,
        target=name,
        task_reason=target.reason,
        classes=target.classes,
        setting=target.setting,
        roles=stated,
        event=event,
        wild=wild,
        predictors=predictors,
        constraints=named.constraints,
        monotonic_cst={column: way * sign for column, sign in named.constraints.items()},
        identifiers=identifiers,
        set_aside={column: aside[column]._asdict() for column in frame if column in aside},
        suspects={column: leak.reason for column, leak in leaks.items() if column not in aside},
        group=group,
        time=times[0] if times else None,
        drifts=drifts,
        keeps_units_apart=bool(named.groups)
        or not times
        or (settings.time is None and splitting.are_brief(units, folds)),
        n_copies=int(len(copies) - copies.max() - 1),
        reading=reading.to_dict(),
    )
    for column in {*identifiers} - {*predictors, *times} if table.typed is not None else ():
        frame[column] = _as_typed(frame[column], table.typed[column])  # type: ignore[index]
    return _checked(Prepared(frame, rows, design))


def _with_declared_order(cells: pd.Series, given: pd.DataFrame | None) -> pd.Series:
    """Reading makes plain labels of a DataFrame's ordered category."""
    kind: Any = None if given is None else dict(given.dtypes).get(cells.name)
    if getattr(kind, "ordered", False) and cells.dtype == "category":
        levels = list(dict.fromkeys(map(level_name, kind.categories)))
        if {*cells.cat.categories} <= {*levels}:
            return cells.cat.set_categories(levels, ordered=True)
    return cells


def _check_constraints(
    signs: dict[str, int], frame: pd.DataFrame, aside: dict[str, roles.Aside], family: Family
) -> None:
    for column in (column for column in signs if column in aside):
        raise ValueError(
            f"{column!r} is to be {'increasing' if signs[column] > 0 else 'decreasing'}, but it is "
            f"set aside ({aside[column].kind}). {aside[column].reason} Drop that constraint, or "
            "let the column predict: the option keep (--keep) overrules a guess."
        )
    Constraints.learn(signs, Schema.learn(frame), frame, family)


def _as_typed(cells: pd.Series, typed: pd.Series) -> pd.Series:
    """Text wherever reading changed an identifier, such as 007 or 1.10."""
    if cells.dtype.kind in "iu" and (cells.astype(str).to_numpy() == typed.to_numpy()).all():
        return cells
    return typed.set_axis(cells.index).where(cells.notna())


def _read(settings: Analysis, given: pd.DataFrame | None) -> tuple[str, Table]:
    options = settings.for_reading()
    options["limits"] = Limits(MOST_ROWS, MOST_COLUMNS, MOST_CELLS, "a study")
    if settings.id is not None and settings.id not in (settings.time, *settings.keep):
        options["text"] = [*options["text"], settings.id]  # 1.10 and 1.1 may be two people
    if given is not None:
        return "a DataFrame", read_frame(given, settings.target, **options)
    if settings.file is not None:
        path = Path(settings.file).expanduser()
        return path.name, read_file(path, settings.target, as_typed=True, **options)
    from gapwood.datasets.loaders import bundled_table

    name, target = EXAMPLES.get(str(settings.data), (str(settings.data), None))
    package, _, item = name.partition("::")
    with tempfile.TemporaryDirectory() as folder:
        bundled_table(package, item).to_csv(path := Path(folder, "example.csv"), index=False)
        return name, read_file(path, settings.target or target, **options)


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
    shown = data.rows.get("censored", data.rows["y"]).to_numpy()
    for part in data.parts:
        y = shown[data.trained_on(part)]
        if len(y) < _LEAST_TRAINING_ROWS or len(np.unique(y)) < 2:
            what = "only one class or value" if len(y) > 1 else counted(len(y), "row")
            raise ValueError(
                f"{cause}, fold {part + 1} would have {what} of {design.target!r} to learn from. "
                "Use fewer folds, or form them otherwise: the options time and group take none."
            )
    if len(np.unique(shown[data.tested])) < 2:
        raise ValueError(f"{cause}, the tested rows all have one value of {design.target!r}.")
    return data
