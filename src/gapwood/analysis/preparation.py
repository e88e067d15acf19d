"""A user's table with all that is decided about it before any model is fitted.

Whatever is wrong with the input is refused here.
"""

import json
import tempfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.analysis import splitting
from gapwood.analysis.guesses.leaks import find_leaks
from gapwood.analysis.guesses.roles import Aside, names_subjects, unusable
from gapwood.analysis.guesses.target import LEAST_ROWS, read_target
from gapwood.analysis.settings import DEFAULT_FOLDS, EXAMPLES, Analysis
from gapwood.analysis.splitting import EARLIEST, UNLABELLED
from gapwood.core.outcomes import Family, family_for
from gapwood.core.target import Target
from gapwood.stats.folds import copy_groups
from gapwood.table.reading import Limits, Table, read_file, read_frame
from gapwood.table.wording import counted, listed

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 2_000_000, 10_000, 50_000_000
_LONG_TABLE, _LONG_TABLE_FOLDS = 50_000, 3
_LEAK_ROWS = 100_000
_LEAST_UNITS, _LEAST_TRAINING_ROWS = 4, 3


@dataclass(frozen=True)
class Design:
    title: str
    target: str
    task_reason: str
    classes: list[Any] | None
    predictors: list[str]
    identifiers: list[str]  # copied into the predictions
    set_aside: dict[str, dict[str, str]]  # each column's kind and reason
    suspects: dict[str, str]  # columns that may leak the target, but were kept
    group: str | None
    time: str | None
    keeps_units_apart: bool  # always, but for folds by time without a group that the user named
    n_copies: int  # labelled rows that repeat an earlier one
    reading: dict[str, Any]


@dataclass(frozen=True)
class Prepared:
    """`frame` is the whole file. `rows` has, for each of its rows:

    file_row: its number in the file. y: its encoded target. fold: the fold that tests it.
    unit: shared by copies and by a group's rows. cluster: shared by rows that intervals must not
    take for independent, which are units or stretches of time.
    """

    frame: pd.DataFrame
    rows: pd.DataFrame
    design: Design

    @cached_property
    def family(self) -> Family:
        return family_for(self.design.classes)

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
    def y(self) -> np.ndarray:
        return self.rows["y"].to_numpy()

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
        return self.family.baseline(Target(self.family, self.y[self.trained_on(part)]))

    def one_of_each_unit(self, rows: np.ndarray) -> np.ndarray:
        """Some of `rows`, for a test that needs independent ones."""
        return rows[np.sort(np.unique(self.units[rows], return_index=True)[1])]

    def write(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self.frame.to_parquet(folder / "table.parquet", index=False)
        self.rows.to_parquet(folder / "rows.parquet", index=False)
        (folder / "design.json").write_text(json.dumps(asdict(self.design)), encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        frame, rows = (pd.read_parquet(Path(folder, f"{n}.parquet")) for n in ("table", "rows"))
        design = json.loads(Path(folder, "design.json").read_text(encoding="utf-8"))
        return cls(frame, rows, Design(**design))


def some_of(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `most` of them, in order."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def prepare(settings: Analysis, seed: int, given: pd.DataFrame | None = None) -> Prepared:
    """Of the table that `settings` names, unless one is `given`."""
    title, table = _read(settings, given)
    frame, reading, rng = table.frame, table.reading, np.random.default_rng(seed)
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
        folds, clusters = (
            splitting.random_folds(family_for(target.classes).strata(y), units, n_folds, rng),
            units,
        )
    rows = pd.DataFrame({"file_row": table.rows, "y": target.y})
    for column, values in {"fold": folds, "unit": units, "cluster": clusters}.items():
        rows[column] = UNLABELLED
        rows.loc[labelled, column] = values
    design = Design(
        title=title,
        target=name,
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


def _read(settings: Analysis, given: pd.DataFrame | None) -> tuple[str, Table]:
    options = settings.for_reading()
    options["limits"] = Limits(MOST_ROWS, MOST_COLUMNS, MOST_CELLS, "a study")
    if settings.id is not None and settings.id not in (settings.time, *settings.keep):
        options["text"] = [*options["text"], settings.id]  # 1.10 and 1.1 may be two people
    if given is not None:
        return "a DataFrame", read_frame(given, settings.target, **options)
    if settings.file is not None:
        path = Path(settings.file).expanduser()
        return path.name, read_file(path, settings.target, **options)
    from gapwood.datasets.loaders import bundled_table

    name, target = EXAMPLES.get(str(settings.data), (str(settings.data), None))
    package, _, item = name.partition("::")
    with tempfile.TemporaryDirectory() as folder:
        bundled_table(package, item).to_csv(path := Path(folder, "example.csv"), index=False)
        return name, read_file(path, settings.target or target, **options)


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
