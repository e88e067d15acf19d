"""Completed copies of a user's table, and what a reader needs in order to judge them."""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.guesses.roles import unusable
from gapwood.missing.mice import MICE
from gapwood.table.reading import Table
from gapwood.table.wording import listed, rounded
from gapwood.table.writing import as_text

MOST_CELLS = 500_000_000
"""Of all copies together, which are in memory at once."""
_LEAST_ROWS = 5
_DOUBTFUL_RHAT = 1.3
_FEW_OBSERVED = 10


@dataclass(frozen=True, eq=False)
class Completed:
    """`tables` hold just the columns that were modelled. `aside` says why each other one is not."""

    source: Table
    aside: dict[str, str]
    imputer: MICE
    tables: list[pd.DataFrame]

    @property
    def incomplete(self) -> pd.DataFrame:
        return self.source.frame[self.tables[0].columns]

    def copies(self) -> Iterator[pd.DataFrame]:
        """Each copy with all the file's columns. Labels, codes and plain numbers are as typed."""
        typed = self.source.typed
        assert typed is not None
        spellers = {
            rule.name: _speller(self.source.frame[rule.name], typed[rule.name], rule.kind)
            for rule in self.source.reading.columns
            if rule.name not in self.aside
        }
        for table in self.tables:
            spelled = {name: spell(table[name]) for name, spell in spellers.items()}
            yield pd.DataFrame({name: spelled.get(name, typed[name]) for name in self.source.frame})

    def diagnostics(self) -> pd.DataFrame:
        """A row for each column: its gaps, its method, and imputed against observed cells."""
        frame, rhats = self.source.frame, self._rhats
        rows = []
        for name, cells in frame.items():
            gaps = cells.isna().to_numpy()
            row = {"column": name, "gaps": gaps.sum(), "share_missing": round(gaps.mean(), 4)}
            if name in self.aside:
                row["note"] = f"Copied as it is. {self.aside[name]}"
            elif gaps.any():
                imputed = pd.concat([table[name][gaps] for table in self.tables])
                row |= {"method": self.imputer.methods_[name], "rhat": round(rhats[name], 3)}
                row |= _compared(cells[~gaps], imputed)
            rows.append(row)
        names = ["column", "gaps", "share_missing", "method", "summary", "observed", "imputed"]
        return pd.DataFrame(rows, columns=[*names, "observed_sd", "imputed_sd", "rhat", "note"])

    def warn_of_doubts(self) -> None:
        frame, imputed = self.source.frame, list(self.imputer.traces_)
        doubts = {
            "The imputations of {} have not settled. Raise --sweeps.": [
                name for name, rhat in self._rhats.items() if rhat > _DOUBTFUL_RHAT
            ],
            f"The imputations of {{}} rest on under {_FEW_OBSERVED} observed cells.": [
                name for name in imputed if frame[name].count() < _FEW_OBSERVED
            ],
            "Most cells of {} were empty, so they now mostly show the model.": [
                name for name in imputed if frame[name].isna().mean() > 0.5
            ],
            "The gaps of {} are left empty. diagnostics.csv says why.": [
                name for name in self.aside if frame[name].isna().any()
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


def complete(
    source: Table, *, ignore: Collection[str] = (), keep: Collection[str] = (), **settings: Any
) -> Completed:
    """Imputes a table that was read with `as_typed`. `settings` go to `MICE`.

    Identifiers, free text and the columns in `ignore` are neither imputed nor used as predictors,
    unless they are named in `keep` or in `always_use`.
    """
    frame, kept = source.frame, {*keep, *(settings.get("always_use") or ())}
    if both := [name for name in ignore if name in kept]:
        raise ValueError(f"{listed(map(repr, both))} cannot be both used and left out.")
    aside = {}
    for rule in source.reading.columns:
        found = unusable(frame[rule.name], rule.is_row_number)
        if rule.name in ignore:
            aside[rule.name] = "You asked to leave it out."
        elif (
            found and found.kind != "constant" and (rule.name not in kept or found.kind == "empty")
        ):
            aside[rule.name] = found.reason
    used = frame.drop(columns=list(aside))
    imputer = MICE(for_new_rows=False, **settings)
    if used.shape[1] == 0:
        raise ValueError("No column is left to impute: all are identifiers, free text or empty.")
    if len(used) < _LEAST_ROWS:
        raise ValueError(f"Imputing needs at least {_LEAST_ROWS} rows, and there are {len(used)}.")
    if imputer.n_imputations * used.size > MOST_CELLS:
        raise ValueError(
            f"{imputer.n_imputations:,} copies of this table would have more than {MOST_CELLS:,} "
            f"cells, which is the limit. It allows {MOST_CELLS // used.size:,}."
        )
    # As categories, codes that were read as text are not taken for numbers.
    labels = [name for name, cells in used.items() if cells.dtype.kind not in "fiuM"]
    tables = imputer.fit_draw(used.astype(dict.fromkeys(labels, "category")))
    return Completed(source, aside, imputer, tables)


def _speller(cells: pd.Series, typed: pd.Series, kind: str) -> Callable[[pd.Series], pd.Series]:
    """From a completed column to the cells to write. An imputed label has its usual spelling."""
    if kind == "time":
        return lambda completed: typed.where(cells.notna(), _clock_times(completed, cells))
    if kind == "label":
        pairs = pd.DataFrame({"label": cells.astype(object), "typed": typed}).value_counts()
        usual = dict(pairs.index[::-1])
        return lambda completed: typed.where(cells.notna(), completed.astype(object).map(usual))
    # 250.10 may be a code, but 1.234,5 and 12% get one plain spelling.
    plain = typed.where(typed.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", na=False))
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
