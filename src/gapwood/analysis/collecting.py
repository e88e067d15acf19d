"""What a row's gaps are worth in a study's own units, for its table and for new rows alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gapwood.analysis.predictions import Policy
from gapwood.core.outcomes import Family
from gapwood.decide.information import gap_information, predict_collected
from gapwood.decide.prevalence import at_prevalence
from gapwood.missing.mice import MICE
from gapwood.table.columns import UNSEEN
from gapwood.table.schema import Schema
from gapwood.table.wording import rounded

_RARE = "(a rare label)"

Outputs = Callable[[pd.DataFrame], np.ndarray]


class WorkList(NamedTuple):
    """`row` counts the table's rows from 0."""

    cells: pd.DataFrame  # row, column, value, uncertainty_removed; the most valuable first
    rows: pd.DataFrame  # row, share (of its uncertainty that gaps cause)

    @classmethod
    def of(cls, parts: list[Self]) -> Self:
        if not parts:
            figures = dict.fromkeys(["value", "uncertainty_removed", "share"], 0.0)
            none = pd.DataFrame({"row": np.empty(0, int), "column": "", **figures})
            return cls(none.drop(columns="share"), none[["row", "share"]])
        cells, rows = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
        return cls(cells.sort_values(["value", "uncertainty_removed"], ascending=False), rows)

    def by_cell(self) -> pd.DataFrame:
        """The columns of work_list.csv, indexed by `row`."""
        cells = self.cells.set_index("row")
        shares = self.rows.set_index("row")["share"].loc[cells.index]
        columns = {
            "collect": cells["column"].to_numpy(),
            "expected_gain": rounded(cells["value"].to_numpy()),
            "share_from_gaps": shares.round(4).to_numpy(),
        }
        return pd.DataFrame(columns, cells.index)

    def by_row(self, n_rows: int) -> pd.DataFrame:
        """The columns of predictions.csv: how much a row's gaps matter, and which to fill first."""
        cells = self.by_cell()
        best = cells[~cells.index.duplicated()].reindex(range(n_rows))
        best["collect_next"] = best["collect"].where(best["expected_gain"] > 0)
        return best[["share_from_gaps", "collect_next", "expected_gain"]]

    def write(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in self._asdict().items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        return cls(*(pd.read_parquet(Path(folder, f"{name}.parquet")) for name in cls._fields))


def fit_imputer(X: pd.DataFrame, schema: Schema, seed: int) -> MICE:
    """An imputer for a model's file: it has no donors, nor the labels that `schema` forgot."""
    X = X.copy(deep=False)
    for column in schema.columns:
        if column.kind == "category" and column.name in X:
            cells = X[column.name].astype("category")
            if (rare := column.encode(cells) == UNSEEN).any():
                cells = cells.astype(object).mask(rare, _RARE).astype("category")
            X[column.name] = cells
    imputer = MICE(3, 5, discover=False, random_state=seed, progress=False).fit(X)
    models = [[model.without_donors() for model in own] for own in imputer.completer_.models]
    imputer.completer_ = replace(imputer.completer_, models=models)
    imputer.traces_ = {}  # that of a lone gap is a donor's cell
    return imputer


def imputable(imputer: MICE) -> list[str]:
    """The columns that the imputer knows: of a wide table, those that the model uses most."""
    return [column.name for column in imputer.schema_.columns if not column.empty]


class _View:
    """A model with other outputs. It names no columns, as the imputer may know only some."""

    def __init__(self, model: Any, family: Family, outputs: Outputs) -> None:
        self.family_, self.predict, self.predict_proba = family, outputs, outputs
        for name in {"predict_uncertainty", "predict_quantiles"}.intersection(dir(model)):
            setattr(self, name, getattr(model, name))


class Collector:
    """A bare stack as decisions see it: at the prevalence, and with the event against the rest.

    `family` and `outputs` stand in for those of a stack whose rows lacked a class.
    """

    def __init__(
        self,
        model: Any,
        imputer: MICE,
        policy: Policy,
        family: Family | None = None,
        outputs: Outputs | None = None,
    ) -> None:
        family = family or model.family_
        self._imputer, self._policy = imputer, policy
        self._costs = None if policy.example_costs else policy.costs
        self._outputs = outputs or partial(family.outputs, model)
        self._whole, watched = _View(model, family, self._corrected), policy.watched(family)
        self._decided = _View(
            model, watched.decided, lambda X: watched.as_decided(self._corrected(X))
        )

    def n_gaps(self, X: pd.DataFrame) -> pd.Series:
        """Of the rows that have any that can be valued."""
        counts = X[imputable(self._imputer)].isna().sum(axis=1)
        return counts[counts > 0]

    def doubt(self, X: pd.DataFrame) -> np.ndarray:
        """A row's expected loss, which is the most that its gaps could be worth."""
        if self._costs is None:
            return self._decided.family_.doubt(self._decided, X)
        return self._costs.least_loss(self._decided.predict(X)[:, 1])

    def work_list(self, X: pd.DataFrame, exposure: np.ndarray, n_draws: int = 16) -> WorkList:
        """The index of X holds each row's place in `exposure`."""
        if (X := X.loc[self.n_gaps(X).index]).empty:
            return WorkList.of([])
        found = gap_information(
            self._decided,
            self._imputer,
            self._finite(X),
            self._costs,
            columns=imputable(self._imputer),
            n_draws=n_draws,
            progress=False,
        )
        cells = found.work_list().drop(columns="position")
        cells["value"] *= exposure[cells["row"]]  # the models speak of rates
        return WorkList.of([WorkList(cells, found.rows[["share"]].reset_index(names="row"))])

    def predict_collected(
        self, X: pd.DataFrame, collected: pd.DataFrame, kept: float | None
    ) -> np.ndarray:
        """At an exposure of 1."""
        return predict_collected(self._whole, self._imputer, self._finite(X), collected, kept=kept)

    def _corrected(self, X: pd.DataFrame) -> np.ndarray:
        policy, outputs = self._policy, self._outputs(X)
        if policy.prevalence is None:
            return outputs
        return at_prevalence(outputs, policy.training_shares, policy.prevalence)

    def _finite(self, X: pd.DataFrame) -> pd.DataFrame:
        """The imputer takes no infinity, so each becomes that end of the training range."""
        X, names = X.copy(deep=False), self._imputer.schema_.names
        for step in self._imputer.plan_.steps:
            cells, span = X[names[step.column]], step.profile.support
            if cells.dtype.kind == "f" and np.isinf(cells).any():
                X[cells.name] = cells.replace([-np.inf, np.inf], [span.low, span.high])
        return X
