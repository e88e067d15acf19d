"""How a user's table is imputed: what was stated, and what the table itself shows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.guesses.follow_up import find_follow_up
from gapwood.analysis.guesses.not_applicable import find_not_applicable
from gapwood.analysis.guesses.roles import unusable
from gapwood.analysis.guesses.subjects import find_subjects
from gapwood.analysis.pooled_regression import Regression
from gapwood.missing.censoring import is_censored, split_censored
from gapwood.missing.expressions import columns_of, parse, quoted
from gapwood.missing.formula import variables
from gapwood.table.columns import level_name
from gapwood.table.wording import counted, listed

_MOST_OUTCOMES, _MOST_COX_TERMS, _EVENTS_A_TERM = 20, 50, 5


@dataclass(frozen=True)
class Stated:
    """The columns of `keep` are ordinary ones, whatever they look like."""

    regression: Regression | None = None
    ignore: Collection[str] = ()
    keep: Collection[str] = ()
    cluster: str | None = None
    derived: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    @property
    def analysed(self) -> list[str]:
        model = self.regression
        named = [*model.columns, model.weight] if model else []
        return [name for name in dict.fromkeys(named) if name is not None]

    @property
    def needed(self) -> set[str]:
        texts = [*self.derived.values(), *self.where.values()]
        ruled = [
            *self.derived,
            *self.where,
            *self.bounds,
            *([self.cluster] if self.cluster else []),
        ]
        return {
            *self.keep,
            *self.analysed,
            *ruled,
            *(n for t in texts for n in columns_of(parse(t))),
        }


class Plan:
    """`table` and `settings` go to `MICE`, and `aside` says why each other column does not.

    `findings` tell what was done unasked, and how to undo it.
    """

    def __init__(
        self, frame: pd.DataFrame, stated: Stated, row_numbers: Collection[str] = ()
    ) -> None:
        self.stated, self.findings = stated, list[str]()
        if both := [name for name in stated.ignore if name in stated.needed]:
            raise ValueError(f"{listed(map(repr, both))} cannot be both used and left out.")
        self.measured, limits = split_censored(frame)  # in which a cell such as <5 is a gap
        self.censored = {frame.columns[j]: is_censored(own) for j, own in limits.items()}
        self.aside = self._set_aside(row_numbers)
        self.subjects = self._subjects()
        used = frame.drop(columns=list(self.aside))
        # As categories, codes that were read as text are not taken for numbers.
        labels = [name for name in used if self.measured[name].dtype.kind not in "fiuM"]
        self.table = used.astype(dict.fromkeys(labels, "category"))
        if self.subjects is not None and (unnamed := used[self.subjects].isna().to_numpy()).any():
            codes = pd.factorize(used[self.subjects])[0]
            self.table[self.subjects] = np.where(unnamed, len(used) + np.arange(len(used)), codes)
            self.findings.append(
                f"{self.subjects!r} is empty in {counted(unnamed.sum(), 'row')}. It stays so, and "
                "each of them counts as a subject of its own."
            )
        for name, rows in self.censored.items():
            if name in used:
                self.findings.append(
                    f"{name!r} has a limit, such as {frame[name][rows].iloc[0]}, in "
                    f"{counted(rows.sum(), 'cell')}. Each gets a value within its limit."
                )
        self.where = self._where()
        self.settings: dict[str, Any] = {
            "analysis": self._analysis(),
            "always_use": [name for name in stated.analysed if name != self.subjects] or None,
            "cluster": self.subjects,
            "where": self.where or None,
            "bounds": dict(stated.bounds) or None,
            "derived": dict(stated.derived) or None,
        }

    def _set_aside(self, row_numbers: Collection[str]) -> dict[str, str]:
        aside, needed = {}, self.stated.needed
        for name, cells in self.measured.items():
            found = unusable(cells, name in row_numbers)
            if name in self.stated.ignore:
                aside[name] = "You asked to leave it out."
            elif (
                found and found.kind != "constant" and (name not in needed or found.kind == "empty")
            ):
                aside[name] = found.reason
        return aside

    def _subjects(self) -> str | None:
        stated, frame = self.stated, self.measured
        in_formula = stated.regression.subjects if stated.regression else None
        if len(named := {stated.cluster, in_formula} - {None}) > 1:
            raise ValueError(f"--cluster names {stated.cluster!r}, but the formula {in_formula!r}.")
        for name in named:
            terms = stated.regression.formula.terms if stated.regression else ()
            if any(name in variables(factor) for term in terms for factor in term):
                raise ValueError(f"{name!r} cannot both name the clusters and be a predictor.")
            if frame[name].nunique() < 2:
                raise ValueError(f"Column {name!r} does not vary, so it cannot name clusters.")
            return name
        # Rows of one subject matter where they are alike in what is analysed or imputed.
        outcomes = [*stated.analysed[:1], *frame.columns[frame.isna().any()]]
        outcomes = [name for name in dict.fromkeys(outcomes) if name not in self.aside]
        outcomes = [n for n in outcomes if frame[n].dtype.kind in "fiu" or frame[n].nunique() == 2]
        codes = [pd.factorize(frame[name], sort=True)[0] for name in outcomes[:_MOST_OUTCOMES]]
        ranks = pd.DataFrame(np.reshape(codes, (len(codes), len(frame))).T)
        found = find_subjects(frame, ranks.where(ranks >= 0).rank(pct=True).fillna(0.5).to_numpy())
        if found is None or found.column not in found.names or found.column in stated.needed:
            return None
        name = found.column
        seen = f"{name!r} names {frame[name].nunique():,} subjects with several rows each"
        if name in stated.ignore:
            self.findings.append(
                f"{seen}, but --ignore makes their rows count as independent, which overstates "
                "what they show."
            )
            return None
        self.findings.append(
            f"{seen}, so imputations{' and standard errors' * bool(stated.regression)} allow for "
            "that. If it is an ordinary column, name it in --keep."
        )
        self.aside.pop(name, None)
        for other in set(found.names) - stated.needed - {name}:
            self.aside.setdefault(other, f"It names the same subjects as {name!r}.")
        return name

    def _where(self) -> dict[str, str]:
        stated, where = self.stated, dict(self.stated.where)
        settled = {*stated.keep, *where, *stated.derived, self.subjects}
        known = self.measured[[name for name in self.table if name != self.subjects]]
        for name in self.censored.keys() & set(known):  # a cell with a limit is not empty
            known = known.assign(**{name: known[name].mask(self.censored[name], np.inf)})
        columns = [name for name in known if name not in settled]
        for name, (by, levels) in find_not_applicable(known, columns).items():
            rows = f"{by!r} is {listed(map(repr, levels), joiner='or')}"
            cells = known[name][known[by].isin(levels)]
            strays = f"but {cells.count():,} of the " * bool(cells.count())
            seen = f"{name!r} is empty in all {strays}{len(cells):,} rows where {rows}"
            rule = f"{quoted(by)} not in {levels}"
            if name in stated.analysed or "`" in by:
                raise ValueError(
                    f"{seen}. To impute those cells, name it in --keep. If it does not apply "
                    f'there, add --where "{quoted(name)} = {rule}", which leaves those rows out of '
                    "a regression on it."
                )
            where[name] = rule
            self.findings.append(
                f"{seen}, so those cells stay empty. To impute them, name it in --keep."
            )
        return where

    def _analysis(self) -> str | None:
        """The stated regression, or else a Cox model if the table has a follow-up."""
        if (model := self.stated.regression) is not None:
            is_readable = model.columns == model.formula.columns
            is_readable &= self.measured[model.columns[0]].dtype.kind != "M"
            return model.formula.text if is_readable else None
        plain = [n for n in self.table if n not in (self.subjects, *self.where) and "`" not in n]
        known = self.measured[plain]
        found = find_follow_up(
            known.drop(columns=[*self.stated.keep, *self.censored], errors="ignore")
        )
        if found is None:
            return None
        others = known.drop(columns=[found.time, found.status])
        widths = others.nunique().where([t.kind not in "fiuM" for t in others.dtypes], 2) - 1
        widths = widths[others.isna().sum().sort_values(ascending=False, kind="stable").index]
        most = min(_MOST_COX_TERMS, (known[found.status] == found.event).sum() / _EVENTS_A_TERM)
        widths = widths[(widths > 0) & (widths <= most)]
        terms = widths.index[widths.cumsum() <= most]
        if not others[terms].isna().any(axis=None):
            return None
        self.findings.append(
            f"{found.time!r} is a time of follow-up, and {found.status!r} = "
            f"{level_name(found.event)} its event. {found.reason} So imputations agree with a Cox "
            "model. If that is wrong, name either in --keep, or give a --formula."
        )
        outcome = f"Surv({quoted(found.time)}, {quoted(found.status)} == {found.event!r})"
        return f"{outcome} ~ {' + '.join(map(quoted, terms))}"
