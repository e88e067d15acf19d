"""Completed copies of a user's table, and what a reader needs in order to judge them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from gapwood.analysis.imputation_plan import Plan, Stated
from gapwood.missing.mice import MICE
from gapwood.table.reading import Table
from gapwood.table.wording import listed, rounded
from gapwood.table.writing import as_text

MOST_CELLS = 500_000_000
"""Of all copies together, which are in memory at once."""
STACK_KEYS = (".imp", ".id")
_LEAST_ROWS = 5
_DOUBTFUL_RHAT = 1.3
_FEW_OBSERVED = 10


@dataclass(frozen=True, eq=False)
class Completed:
    """`tables` hold just the columns that were modelled."""

    source: Table
    plan: Plan
    imputer: MICE
    tables: list[pd.DataFrame]

    @property
    def incomplete(self) -> pd.DataFrame:
        """The columns that were open to imputation. A cell such as <5 is a gap here."""
        return self.plan.measured[[name for name in self.tables[0] if name != self.plan.subjects]]

    @cached_property
    def imputed(self) -> pd.DataFrame:
        """Whether each cell got a value in some copy. Gaps that do not apply get none."""
        gaps = self.incomplete.isna()
        for name in self.plan.where:
            gaps[name] &= np.any([table[name].notna() for table in self.tables], axis=0)
        return gaps

    def copies(self) -> Iterator[pd.DataFrame]:
        """Each copy with all the file's columns. Labels, codes and plain numbers are as typed."""
        return self._spelled(self.tables)

    def stacked(self) -> Iterator[pd.DataFrame]:
        """The incomplete table as `.imp` 0, and then the copies: the long form of R's mice."""
        for number, copy in enumerate(self._spelled([self.incomplete, *self.tables])):
            keys = dict(zip(STACK_KEYS, (number, np.arange(1, len(copy) + 1)), strict=True))
            yield pd.concat([pd.DataFrame(keys, copy.index), copy], axis=1)

    def _spelled(self, tables: list[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        typed, frame = self.source.typed, self.incomplete
        assert typed is not None
        spellers = {
            rule.name: _speller(frame[rule.name], typed[rule.name], rule.kind)
            for rule in self.source.reading.columns
            if rule.name in frame
        }
        for table in tables:
            spelled = {name: spell(table[name]) for name, spell in spellers.items()}
            yield pd.DataFrame({name: spelled.get(name, typed[name]) for name in self.source.frame})

    def diagnostics(self) -> pd.DataFrame:
        """A row for each column: its gaps, its method, and imputed against observed cells."""
        plan, rows = self.plan, []
        for name, cells in plan.measured.items():
            gaps = cells.isna().to_numpy()
            row = {"column": name, "gaps": gaps.sum(), "share_missing": round(gaps.mean(), 4)}
            row["note"] = self.rules.get(name)
            if name in plan.aside:
                row["note"] = f"Copied as it is. {plan.aside[name]}"
            elif name in self.imputed and self.imputed[name].any():
                imputed = pd.concat([table[name][gaps] for table in self.tables]).dropna()
                row["method"] = self.imputer.methods_.get(name)
                row["rhat"] = round(self._rhats.get(name, np.nan), 3)
                row |= _compared(cells[~gaps], imputed)
            rows.append(row)
        names = ["column", "gaps", "share_missing", "method", "summary", "observed", "imputed"]
        return pd.DataFrame(rows, columns=[*names, "observed_sd", "imputed_sd", "rhat", "note"])

    @cached_property
    def rules(self) -> dict[str, str]:
        """By column, the rules that its imputations kept."""
        plan, said = self.plan, dict[str, list[str]]()
        nonlinear = {
            name: listed(terms) for name, terms in self.imputer.nonlinear_.items() if terms
        }
        for texts, sentence in (
            (self.imputer.derived_, "It is computed as {}."),
            (nonlinear, "Imputations allow for its dependence on {}."),
            (plan.where, "It applies only where {}."),
            (
                {name: rows.sum() for name, rows in plan.censored.items()},
                "{:,} cells gave a limit.",
            ),
            ({plan.subjects: ""} if plan.subjects else {}, "It names the clusters of rows."),
        ):
            for name, text in texts.items():
                said.setdefault(name, []).append(sentence.format(text))
        return {name: " ".join(sentences) for name, sentences in said.items()}

    def findings(self) -> list[str]:
        """What the imputer found for itself."""
        return [
            f"{name!r} equals {text}, so the copies keep it so. If not, name it in --keep."
            for name, text in self.imputer.derived_.items()
            if name not in self.plan.stated.derived
        ]

    def warn_of_doubts(self) -> None:
        frame, imputed = self.plan.measured, self.imputed.sum().loc[lambda counts: counts > 0]
        doubts = {
            "The imputations of {} have not settled. More --sweeps help, unless one follows "
            "from other columns: say that with --derived.": [
                name for name, rhat in self._rhats.items() if rhat > _DOUBTFUL_RHAT
            ],
            f"The imputations of {{}} rest on under {_FEW_OBSERVED} observed cells.": [
                name for name in imputed.index if frame[name].count() < _FEW_OBSERVED
            ],
            "Most cells of {} were empty, so they now mostly show the model.": [
                name for name, count in imputed.items() if count > frame[name].count()
            ],
            "The gaps of {} are left empty. diagnostics.csv says why.": [
                name for name in self.plan.aside if frame[name].isna().any()
            ],
            "Rows without any value were imputed whole: {}. Delete any that is no record.": (
                self.source.rows[frame.isna().all(axis=1)].tolist()
            ),
        }
        for message, found in doubts.items():
            if found:
                warnings.warn(message.format(listed(map(repr, found))), stacklevel=2)

    @cached_property
    def _rhats(self) -> pd.Series:
        return self.imputer.convergence().groupby("column", sort=False)["rhat"].max()


def complete(source: Table, stated: Stated, **settings: Any) -> Completed:
    """Imputes a table that was read with `as_typed`. `settings` go to `MICE`.

    Each finding is a warning, since it changes how cells are treated.
    """
    row_numbers = [rule.name for rule in source.reading.columns if rule.is_row_number]
    plan = Plan(source.frame, stated, row_numbers)
    used, imputer = plan.table, MICE(for_new_rows=False, **plan.settings, **settings)
    if used.shape[1] == 0:
        raise ValueError("No column is left to impute: all are identifiers, free text or empty.")
    if len(used) < _LEAST_ROWS:
        raise ValueError(f"Imputing needs at least {_LEAST_ROWS} rows, and there are {len(used)}.")
    if imputer.n_imputations * used.size > MOST_CELLS:
        raise ValueError(
            f"{imputer.n_imputations:,} copies of this table would have more than {MOST_CELLS:,} "
            f"cells, which is the limit. It allows {MOST_CELLS // used.size:,}."
        )
    if stated.keep and imputer.method == "auto":  # relations are sought among "auto" columns
        probe = clone(imputer).set_params(n_imputations=1, n_sweeps=1, progress=False).fit(used)
        if kept := set(stated.keep) & set(probe.derived_) - set(stated.derived):
            imputer.set_params(method=dict.fromkeys(kept, "local"), restrict=True)
    for finding in plan.findings:
        warnings.warn(finding, stacklevel=2)
    completed = Completed(source, plan, imputer, imputer.fit_draw(used))
    for finding in completed.findings():
        warnings.warn(finding, stacklevel=2)
    return completed


def _speller(cells: pd.Series, typed: pd.Series, kind: str) -> Callable[[pd.Series], pd.Series]:
    """From a completed column to the cells to write. An imputed label has its usual spelling."""
    if kind == "time":
        return lambda completed: typed.where(cells.notna(), _clock_times(completed, cells))
    if kind == "label":
        pairs = pd.DataFrame({"label": cells.astype(object), "typed": typed}).value_counts()
        usual = dict(pairs.index[::-1])
        return lambda completed: typed.where(cells.notna(), completed.astype(object).map(usual))
    # 250.10 may be a code, but 1.234,5 and 12% get one plain spelling.
    plain = typed.where(typed.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?(?:E[0-9]+)?", na=False))
    kept = (plain.astype(float) == cells) & (plain != as_text(cells))
    return lambda completed: typed.where(kept, as_text(completed)) if kept.any() else completed


def _clock_times(hours: pd.Series, observed: pd.Series) -> pd.Series:
    """To the minute, unless the observed times have seconds."""
    has_seconds = (np.rint(observed * 3600) % 60).any()
    times = pd.to_datetime(np.rint(hours * 3600).clip(0, 86_399), unit="s")
    return times.dt.strftime("%H:%M:%S" if has_seconds else "%H:%M")


def _compared(observed: pd.Series, imputed: pd.Series) -> dict[str, Any]:
    sides = {"observed": observed, "imputed": imputed}
    if observed.dtype.kind == "M":
        return {"summary": "mean"} | {k: str(v.mean().date()) for k, v in sides.items()}
    if observed.dtype.kind in "fiu":
        means = {side: rounded(cells.mean()) for side, cells in sides.items()}
        return {"summary": "mean"} | means | {f"{k}_sd": rounded(v.std()) for k, v in sides.items()}
    usual = observed.mode().iloc[0]
    shares = {side: rounded(np.mean(cells == usual)) for side, cells in sides.items()}
    return {"summary": f"share of {usual}"} | shares
