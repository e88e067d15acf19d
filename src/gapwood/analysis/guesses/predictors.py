"""Each column's part in a study: as the user named it, or else as its cells suggest."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis import splitting
from gapwood.analysis.guesses import roles
from gapwood.analysis.guesses.drift import drift, is_calendar, ranked_outcomes, unexplained_trend
from gapwood.analysis.guesses.leaks import Leak, Verdict
from gapwood.analysis.guesses.roles import Aside
from gapwood.analysis.guesses.subjects import find_subjects
from gapwood.analysis.settings import Analysis
from gapwood.core.outcomes import Family
from gapwood.table.reading import Table
from gapwood.table.wording import listed

PROTECTED = "protected"
_NONE = "none"  # as the group or the time, it turns that guess off
_SHORT_TABLE, _STRONG_TREND = 200, 0.5
_SIGNS = {"increasing": 1, "decreasing": -1}
_ROLES = {
    "weight": "It weighs the rows, in the fits and in the scores.",
    "exposure": "Each prediction is a rate times this.",
    "follow_up": "It says how long each row was followed.",
}


class Named(NamedTuple):
    """The columns that the settings name, in the file's spelling."""

    ids: list[str]
    groups: list[str]
    times: list[str]
    ignored: list[str]
    kept: list[str]
    protected: list[str]
    stated: dict[str, str]  # as weight, exposure and follow_up
    constraints: dict[str, int]  # 1 if increasing, and -1 if decreasing


class Chosen(NamedTuple):
    aside: dict[str, Aside]
    identifiers: list[str]
    group: str | None
    members: np.ndarray  # each labelled row's group
    times: list[str]  # one at most
    drifts: bool


def named_columns(settings: Analysis, table: Table) -> Named:
    """Refuses a column that is given two parts which exclude each other."""
    frame, reading = table.frame, table.reading

    def find(key: str) -> list[str]:
        given = getattr(settings, key)
        if key in ("group", "time") and given == _NONE and _NONE not in frame:
            return []
        columns = [
            reading.find(one) for one in ([given] if isinstance(given, str) else given or [])
        ]
        if reading.target in columns:
            raise ValueError(
                f"{reading.target!r} is the target, so it cannot be given as {key} too."
            )
        return columns

    found = {key: find(key) for key in ("id", "group", "time", "ignore", "keep", *_ROLES, *_SIGNS)}
    if both := [column for column in found["increasing"] if column in found["decreasing"]]:
        raise ValueError(f"{both[0]!r} is given both as increasing and as decreasing.")
    if both := [column for column in found["keep"] if column in found["ignore"]]:
        raise ValueError(f"{both[0]!r} is given both to keep and to ignore.")
    stated = {key: column for key in _ROLES for column in found[key]}
    if both := [column for column in stated.values() if column in found["keep"]]:
        raise ValueError(
            f"{both[0]!r} describes the outcome or the sample, so it cannot be kept to predict."
        )
    for column in (protected := find(PROTECTED)):
        if keys := [key for key, columns in found.items() if column in columns]:
            raise ValueError(
                f"{column!r} is given both as protected and as {keys[0]}, but a protected column "
                "has no other part in the study. Drop one of the two, or report by the column "
                "with the option subgroup (--subgroup) in place of protected."
            )
        if roles.is_label(frame[column]) and (why := roles.unusable(frame[column])):
            raise ValueError(
                f"{column!r} is protected, but forms no groups to compare. {why.reason} To only "
                "leave it out, name it with the option ignore (--ignore)."
            )
    return Named(
        found["id"],
        found["group"],
        found["time"],
        found["ignore"],
        found["keep"],
        protected,
        stated,
        {column: sign for key, sign in _SIGNS.items() for column in found[key]},
    )


def choose_roles(
    table: Table,
    known: pd.DataFrame,
    y: np.ndarray,
    family: Family,
    named: Named,
    settings: Analysis,
) -> Chosen:
    """`known` has the labelled rows of the columns that may predict."""
    ids, groups, times, ignored, kept, protected, stated, _ = named
    outcomes = ranked_outcomes(family, y)
    aside = _unusable(table, known, outcomes, {*ids, *groups, *times, *ignored, *kept})
    aside |= dict.fromkeys(ids, Aside("identifier", "You named it as the identifier."))
    group = groups[0] if groups else None
    if settings.group is None:
        group, names = _subjects(known, outcomes, aside, [*kept, *times])
        aside = names | aside
    identifiers = ids or [c for c in known if c in aside and aside[c].kind == "identifier"]
    identifiers = [column for column in identifiers if ids or column not in (*kept, *times)]
    aside |= dict.fromkeys(groups, Aside("group", "It forms the folds."))
    aside |= dict.fromkeys(ignored, Aside("ignored", "You asked to ignore it."))
    aside |= dict.fromkeys(protected, Aside(PROTECTED, "You named it as protected."))
    aside |= {column: Aside(key.replace("_", "-"), _ROLES[key]) for key, column in stated.items()}

    members = splitting.members(known[group]) if group else np.arange(len(y))
    dates = times
    if settings.time is None and "follow_up" not in stated:  # else recent rows are censored more
        dates = [c for c in known if (c not in aside or c in kept) and is_calendar(known[c])]
    drifts = {c: share for c in dates if (share := drift(known[c], family, y, members))}
    times = times or sorted(drifts, key=lambda column: -drifts[column])[:1]
    if not drifts:
        aside = dict.fromkeys(times, Aside("time", "It orders the folds.")) | aside
    elif not family.accrues:  # its trend is used, even if it also counts the rows
        aside = {
            c: why for c, why in aside.items() if c not in times or c in (*ids, *groups, *ignored)
        }
    else:
        why = "The target changes with it, perhaps only because recent rows have had less time."
        aside = dict.fromkeys(drifts, Aside("time", why)) | aside
    aside = {column: why for column, why in aside.items() if column not in kept}
    return Chosen(aside, identifiers, group, members, times, bool(drifts))


def leaks_set_aside(leaks: dict[str, Leak], target: str, kept: list[str]) -> dict[str, Aside]:
    """Asks about any that may as well be a strong predictor."""
    doubted = {column: leak for column, leak in leaks.items() if column not in kept}
    if undecided := [c for c, leak in doubted.items() if leak.verdict == Verdict.UNDECIDED]:
        raise ValueError(
            f"{listed([repr(column) for column in undecided], 8)} may give {target!r} away, or "
            f"only predict it well. {undecided[0]!r}: {leaks[undecided[0]].reason} Name a column "
            "with the option keep (--keep) if it is known beforehand, or else ignore (--ignore)."
        )
    return {c: Aside("leak", v.reason) for c, v in doubted.items() if v.verdict == Verdict.LEAK}


def remaining(frame: pd.DataFrame, target: str, aside: dict[str, Aside]) -> list[str]:
    if predictors := [column for column in frame if column != target and column not in aside]:
        return predictors
    if not aside:
        raise ValueError(f"The table has no column but {target!r} to predict it from.")
    reasons = listed([f"{column!r} ({why.kind})" for column, why in aside.items()])
    raise ValueError(
        f"No column is left to predict from, as these were set aside: {reasons}. "
        "Name any that should be used with the option keep."
    )


def _unusable(
    table: Table, known: pd.DataFrame, outcomes: np.ndarray, settled: set[str]
) -> dict[str, Aside]:
    """`settled` has the columns whose use the user has stated."""
    aside, numbers = {}, []
    for rule in (rule for rule in table.reading.columns if rule.name in known):
        cells = known[rule.name]
        if found := roles.unusable(cells, rule.is_row_number):
            aside[rule.name] = found
            if found.kind == "identifier" and not (rule.is_row_number or roles.is_label(cells)):
                numbers.append(rule.name)
        elif table.typed is not None and roles.is_numbered_in_parts(cells, table.typed[rule.name]):
            aside[rule.name] = Aside("identifier", "It counts the rows, after a point.")
    ranks = [c for c in numbers if not roles.is_in_order(known[c].dropna().to_numpy())]
    ranks = [c for c in ranks if known[c].max() <= 1.1 * len(known)]
    if len(ranks) > 2:  # no table numbers its rows in so many orders
        aside = {column: why for column, why in aside.items() if column not in ranks}
    for column in (column for column in numbers if column in aside and column not in settled):
        # Whole numbers that the target follows may be a price, a dose or a day after all.
        cells = known[column].dropna()
        trend = unexplained_trend(known[column], known.drop(columns=list(aside)), outcomes)
        if not roles.counts_rows(cells.to_numpy(np.float64)):
            is_measured = trend > 0
        else:
            is_measured = trend > 0 and cells.min() > 1 and cells.max() <= _SHORT_TABLE
        if is_measured:
            del aside[column]
        elif trend >= _STRONG_TREND and not settled & {*numbers}:
            raise ValueError(
                f"{column!r} counts the rows, yet the target follows it closely. Name it with the "
                "option time (--time) if it is one, keep (--keep) if it is a measurement, or "
                "else id (--id)."
            )
    return aside


def _subjects(
    known: pd.DataFrame, outcomes: np.ndarray, aside: dict[str, Aside], excluded: list[str]
) -> tuple[str | None, dict[str, Aside]]:
    """The column that forms the groups, and those that only name them.

    There is one at most: two that cross, such as buyers and sellers, would chain all rows together.
    """
    names = [c for c, why in aside.items() if why.kind == "identifier" and c not in excluded]
    repeating = [c for c in names if known[c].dropna().duplicated().any()]
    found = find_subjects(known.drop(columns=[*{*excluded, *aside} - {*repeating}]), outcomes)
    if found is None:
        return max(repeating, key=lambda column: known[column].nunique(), default=None), {}
    reason = f"It names subjects with several rows each. {found.reason}"
    return found.column, dict.fromkeys(found.names, Aside("identifier", reason))
