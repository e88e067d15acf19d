"""A new file's rows with their predictions, their outcomes, and the slices that they fall into."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gapwood.analysis import splitting
from gapwood.analysis.frame_reading import warn_of
from gapwood.analysis.guesses.outcome import read_sizes
from gapwood.analysis.guesses.target import unmistakable_event
from gapwood.analysis.predict import Scorer
from gapwood.analysis.report.checks import subgroups
from gapwood.analysis.saved_study import Reference
from gapwood.analysis.validation.reference import PROTECTED
from gapwood.analysis.validation.scoring import Scored
from gapwood.core.outcomes import Classes, Family, Survival, family_of
from gapwood.core.outcomes.validation import encode_new
from gapwood.core.target import Target
from gapwood.decide.triage import triage
from gapwood.stats.folds import copy_groups
from gapwood.stats.results import Estimate
from gapwood.table.columns import level_name
from gapwood.table.reading import ColumnRule, Reading, Table
from gapwood.table.reading.cells import Context
from gapwood.table.reading.columns import Column
from gapwood.table.reading.record import Options
from gapwood.table.reading.words import as_strings, places, suggestion
from gapwood.table.wording import counted, listed

_OPTIONAL, _NONE = ("weight", "group", "time"), "none"
_MOST_PERIODS = 12


@dataclass(frozen=True)
class Request:
    """What the user said. `columns` are by role, and replace the study's."""

    columns: Mapping[str, str] = field(default_factory=dict)
    subgroups: Sequence[str] = ()
    ids: Sequence[str] = ()
    event: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of `read_table`


@dataclass(frozen=True, eq=False)
class NewRows:
    """`X` and `slices` have every row of the file, and `scored` those in `labelled`."""

    X: pd.DataFrame
    labelled: np.ndarray
    scored: Scored
    columns: dict[str, str]  # by role
    slices: list[tuple[str, pd.Categorical]]  # with a time, the first is by period
    private: set[str | None]  # the columns of which the page shows no value
    left_out: dict[str, int]  # by reason
    reference: Estimate | None  # the study's discrimination, if it is of the same outcome


def read_new_rows(scorer: Scorer, file: Path, request: Request) -> NewRows:
    stored = (scorer.study and scorer.study.reference) or Reference({}, (), None, None, ())
    family, columns = _family(scorer, request.event), _columns(scorer, stored, request)
    if "exposure" in columns:
        scorer.exposure = replace(
            scorer.exposure or ColumnRule("", "number"), name=columns["exposure"]
        )
    ids = [*request.ids, *(name for role, name in columns.items() if role != "time")]
    parts, shown = list[tuple[Any, ...]](), list[str]()
    for chunk, X, predicted in scorer.predictions(file, ids, **request.options):
        assert chunk.typed is not None
        if not parts:
            names = list(chunk.typed.columns)
            columns = _located(columns, names, request, scorer)
            shown = [_find("subgroup", name, names) for name in request.subgroups]
            protected = _protected(stored, names)
        wanted = list(dict.fromkeys([*columns.values(), *protected, *shown]))
        parts.append((X, chunk.rows, chunk.frame[wanted], predicted))
    inputs, numbers, cells, predictions = zip(*parts, strict=True)
    X, rows = pd.concat(inputs), np.concatenate(numbers)
    known = {role: rule for role, rule in stored.columns.items() if rule.kind != "empty"}
    rules = protected | {name: known[role] for role, name in columns.items() if role in known}
    table = Table(pd.concat(cells).set_axis(rows), chunk.reading, rows)
    table = _read_others(table, rules, names, request.options)
    truth, labelled, left_out = _outcome(table, columns, family, stored, request.event)

    if "group" in columns:
        clusters = splitting.members(table.frame[columns["group"]].iloc[labelled])
    else:
        clusters = copy_groups(X.iloc[labelled], pd.factorize(truth.y)[0])
    mean, lower, upper = (
        None if own[0] is None else np.concatenate(own).reshape(len(X), -1)[labelled]
        for own in list(zip(*predictions, strict=True))[:3]
    )
    assert mean is not None
    held = None if lower is None or upper is None else family.covered(truth.y, lower, upper)
    scored = Scored(replace(truth, groups=clusters), mean, held, scorer.policy.level)
    if not scored.is_followed:
        raise ValueError(
            f"No row was followed to the horizon, {family.horizon:g}: {columns['follow_up']!r} "
            f"ends at {truth.y.max():g}. Choose an earlier one with --horizon."
        )

    hidden = [*stored.private, *(scorer.study.identifiers if scorer.study else ()), *request.ids]
    private = {names[at] for at in places(hidden, names) if at is not None} | {columns.get("group")}
    slices = [(name, subgroups(table.frame[name]).remove_unused_categories()) for name in protected]
    others = (name for name in dict.fromkeys(shown) if name not in protected)
    slices += [(name, _subgroups(table.frame[name])) for name in others]
    if "time" in columns:
        slices.insert(0, (columns["time"], _periods(table.frame[columns["time"]])))
    # Another event or horizon is another outcome, of which the study says nothing.
    is_same = family.n_outputs == 2 or family.event == _family(scorer, None).event
    reference = stored.discrimination if is_same and family.horizon == stored.horizon else None
    if is_same and (costs := scorer.policy.costs) and lower is not None and upper is not None:
        k = family.event
        cases = triage(mean[:, k], lower[:, k], upper[:, k], costs)
        scored = replace(scored, cases=cases, costs=costs)
    estimate = None if reference is None else Estimate(*reference)
    return NewRows(X, labelled, scored, columns, slices, private, left_out, estimate)


def _family(scorer: Scorer, event: str | None) -> Family:
    family = family_of(scorer.model)
    if family.horizon is not None:  # its event is a value of the status, and no output
        return family
    label = scorer.policy.event if event is None else event
    return family if label is None else family.watching(family.output_named(label))


def _columns(scorer: Scorer, stored: Reference, request: Request) -> dict[str, str]:
    family = family_of(scorer.model)
    columns = {k: own.name for k, own in stored.columns.items() if not k.startswith(PROTECTED)}
    if scorer.study and scorer.study.target is not None:
        columns["target"] = scorer.study.target
    if scorer.exposure:
        columns["exposure"] = scorer.exposure.name
    columns |= request.columns
    if "target" not in columns:
        raise ValueError("The model file does not name its target. Name the column with --target.")
    if family.horizon is not None and "follow_up" not in columns:
        raise ValueError("A survival model needs each row's time. Name it with --follow-up.")
    if family.horizon is None and "follow_up" in columns:
        raise ValueError("--follow-up is for a model of the time to an event.")
    if "exposure" in columns and not family.takes_exposure:
        raise ValueError("--exposure is for a model of counts or costs.")
    return {k: name for k, name in columns.items() if not (k in _OPTIONAL and name == _NONE)}


def _located(
    columns: dict[str, str], names: list[str], request: Request, scorer: Scorer
) -> dict[str, str]:
    """As the file spells them. Only the study's time can be done without, as no score needs it."""
    columns = dict(columns)
    if "time" in columns.keys() - request.columns and places([columns["time"]], names) == [None]:
        absent = columns.pop("time")
        warnings.warn(f"The file lacks {absent!r}, so it is not split by period.", stacklevel=1)
    found = {role: _find(role, name, names) for role, name in columns.items()}
    if found["target"] in map(str, scorer.model.schema_.names):
        raise ValueError(f"The model predicts from {found['target']!r}, so that is not its target.")
    return found


def _protected(stored: Reference, names: list[str]) -> dict[str, ColumnRule]:
    """The study's protected columns that the file has, as it spells them."""
    rules = [rule for role, rule in stored.columns.items() if role.startswith(PROTECTED)]
    found = list(zip(places([rule.name for rule in rules], names), rules, strict=True))
    if absent := listed(repr(rule.name) for at, rule in found if at is None):
        warnings.warn(f"The file lacks {absent}, so those groups are not checked.", stacklevel=1)
    return {names[at]: rule for at, rule in found if at is not None}


def _find(role: str, name: str, names: list[str]) -> str:
    (at,) = places([name], names)
    if at is None:
        option = role.replace("_", "-")
        raise ValueError(
            f"The file lacks the {option} column {name!r}. {suggestion(name, names)} Name it with "
            f"--{option}{f', or give --{option} {_NONE}' * (role in _OPTIONAL)}."
            + " To score rows without outcomes, use `gapwood predict`."
            * (role == "target")
        )
    return names[at]


def _read_others(
    table: Table, rules: dict[str, ColumnRule], names: list[str], options: Mapping[str, Any]
) -> Table:
    """The columns that are no predictors come as text. The study's rules hold where it has some."""
    chosen, frame, reading = Options(**options), table.frame.copy(deep=False), table.reading
    codes, texts = chosen.codes(names)[0], places(chosen.text, names)
    evidence = {rule.name: {rule.decimal} - {""} for rule in reading.columns}
    for name in (name for name in table.frame if name not in reading.names):
        is_text = names.index(name) in texts
        rule = ColumnRule(name, "label" if is_text else "empty", is_text=is_text)
        rule = rules.get(name, rule)
        training = Reading((rule,), separator=reading.separator) if name in rules else None
        rule = replace(rule, name=name, missing=(*rule.missing, *codes[name]))
        context = Context(chosen, reading.separator, False, lambda: evidence, training)
        cells = as_strings(pa.array(frame[name].to_numpy(object, na_value=None), pa.string()))
        column = Column(rule, cells, table.rows, context)
        evidence[name] = column.proven
        column.finish(may_ask=False)
        warn_of(column.notes)
        frame[name] = pd.Series(column.values).set_axis(frame.index)
    return replace(table, frame=frame)


def _outcome(
    table: Table, columns: dict[str, str], family: Family, stored: Reference, event: str | None
) -> tuple[Target, np.ndarray, dict[str, int]]:
    """The outcomes that can be judged, their places in the file, and why the others cannot be."""
    cells = table.frame[name := columns["target"]]
    stated = {k: own for k, own in columns.items() if k in ("weight", "exposure", "follow_up")}
    sizes = read_sizes(table, name, stated)
    faults = {f"no value of “{name}”": cells.isna().to_numpy()}
    if "follow_up" in sizes:
        faults[f"no value of “{stated['follow_up']}”"] = np.isnan(sizes["follow_up"])
    if "weight" in sizes:
        faults["a weight of 0"] = sizes["weight"] == 0
    usable, left_out = np.ones(len(cells), bool), {}
    for reason, rows in faults.items():
        if count := int((rows & usable).sum()):
            left_out[reason] = count
        usable &= ~rows
    if not usable.any():
        reasons = listed(f"{counted(n, 'row has', 'rows have')} {r}" for r, n in left_out.items())
        raise ValueError(f"No row can be judged: {reasons}.")
    cells, sizes = cells[usable], {key: own[usable] for key, own in sizes.items()}
    weights, exposure = sizes.get("weight"), sizes.get("exposure")
    if family.horizon is None:
        truth = Target(family, encode_new(family, cells), weights, exposure)
    else:
        label, happened = _events(cells, stored, event)
        timed = Survival(family.horizon, label)
        truth = Target(timed, sizes["follow_up"], weights, censored=~happened)
    return truth, np.flatnonzero(usable), left_out


def _events(status: pd.Series, stored: Reference, event: str | None) -> tuple[Any, np.ndarray]:
    """The event's label, and where it happened. Any other known status is a censoring."""
    labels = list(stored.statuses) or sorted(map(level_name, status.unique()))
    if event is not None:
        labels = labels if stored.statuses or len(labels) > 1 else sorted({*labels, event})
        code: int | None = Classes.of(labels).output_named(event)
    elif stored.statuses:
        code = 0
    else:
        code = unmistakable_event(labels) if len(labels) == 2 else None
    if code is None:
        raise ValueError(
            f"{status.name!r} holds {listed(map(repr, labels))}. Name the value that is the event "
            "with --event; the others then count as censored."
        )
    if stored.statuses and code:
        raise ValueError(f"The model predicts the time to {labels[0]!r}, and to no other --event.")
    return labels[code], encode_new(Classes.of(labels), status) == code


def _subgroups(cells: pd.Series) -> pd.Categorical:
    if cells.dtype.kind not in "iufM" and cells.nunique() > max(cells.count() / 2, _MOST_PERIODS):
        raise ValueError(f"{cells.name!r} differs in most rows, so it forms no groups to compare.")
    return subgroups(cells).remove_unused_categories()


def _periods(cells: pd.Series) -> pd.Categorical:
    """The shortest calendar periods, or the values, that are few enough to show. Else quarters."""
    choices = [cells]
    if cells.dtype.kind == "M":
        choices = [cells.dt.tz_localize(None).dt.to_period(unit) for unit in "DMQY"]
    for periods in choices:
        codes, distinct = pd.factorize(periods, sort=True)
        if len(distinct) <= _MOST_PERIODS:
            names = np.array([*map(level_name, distinct), "(missing)"], dtype=object)
            found = pd.Categorical(names[codes], list(dict.fromkeys(names)))
            return found.remove_unused_categories()
    return _subgroups(cells)
