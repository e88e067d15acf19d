"""Which missing cells are most worth collecting, judged by the fit that did not see their row."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gapwood.analysis.fitting import Fits, Fitted
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.settings import Analysis
from gapwood.analysis.splitting import UNLABELLED
from gapwood.core.outcomes import Family
from gapwood.decide.costs import Costs
from gapwood.decide.information import gap_information
from gapwood.decide.prevalence import at_prevalence
from gapwood.parallel import progress_bar

MOST_CELLS = 200_000
_TRIALS, _DRAWS = 50_000, (8, 32)


class WorkList(NamedTuple):
    """`row` counts the table's rows from 0."""

    cells: pd.DataFrame  # row, column, value; the most valuable first
    rows: pd.DataFrame  # row, share (of its uncertainty that gaps cause)

    def write(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in self._asdict().items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        return cls(*(pd.read_parquet(Path(folder, f"{name}.parquet")) for name in cls._fields))


class _AsDecided:
    """A fit as decisions see it: at the stated prevalence, and with the event against the rest.

    It names no columns, as the imputer may know only some of them.
    """

    def __init__(self, fitted: Fitted, family: Family, prevalence: Any) -> None:
        self._fitted, self._family, self._prevalence = fitted, family, prevalence
        self.family_, self.predict_uncertainty = family.decided, fitted.model.predict_uncertainty
        self.classes_ = self.family_.labels

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        predictions = self._fitted.predict(X)
        if self._prevalence is not None:
            predictions = at_prevalence(predictions, self._fitted.baseline, self._prevalence)
        return self._family.as_decided(predictions)

    predict_proba = predict


def rank_gaps(data: Prepared, fits: Fits, settings: Analysis) -> WorkList:
    """Values are in the user's costs if there are any, and else in log loss or squared error."""
    policy, (family, _) = make_policy(data, settings), watched_family(data, settings.event)
    costs, gaps = policy.costs if settings.costs else None, data.X.isna()
    row_gaps = gaps.to_numpy().sum(axis=1) * (data.folds >= UNLABELLED)
    cells, shares = [], []
    n_draws = int(np.clip(_TRIALS // max(row_gaps.sum(), 1), *_DRAWS))
    with progress_bar(len(data.parts), "Valuing the gaps") as progress:
        for part in data.parts:
            progress.advance(1)
            if not row_gaps[rows := data.scored_by(part)].any():
                continue
            fit, portion = Fitted(data, fits, part), row_gaps[rows].sum() / row_gaps.sum()
            model = _AsDecided(fit, family, policy.prevalence)
            n_gaps = gaps[fit.imputable].iloc[rows].sum(axis=1)
            if (n_gaps := n_gaps[n_gaps > 0]).empty:
                continue
            if n_gaps.sum() > (allowed := MOST_CELLS * portion):
                doubt = _doubt(model, data.X.iloc[n_gaps.index], costs)
                n_gaps = n_gaps.iloc[np.argsort(-doubt, kind="stable")]
                n_gaps = n_gaps[n_gaps.cumsum() - n_gaps < allowed].sort_index()
            found = gap_information(
                model,
                fit.imputer,
                data.finite.iloc[n_gaps.index],
                costs,
                columns=fit.imputable,
                n_draws=n_draws,
                progress=False,
            )
            cells.append(found.work_list())
            shares.append(found.rows[["share"]].reset_index(names="row"))
    if not cells:
        none = pd.DataFrame({"row": np.empty(0, int), "column": "", "value": 0.0, "share": 0.0})
        return WorkList(none.drop(columns="share"), none[["row", "share"]])
    ranked = pd.concat(cells)
    ranked["value"] *= data.exposure[ranked["row"]]  # the models speak of rates
    ranked = ranked.sort_values(["value", "uncertainty_removed"], ascending=False)
    return WorkList(ranked[["row", "column", "value"]], pd.concat(shares))


def _doubt(model: _AsDecided, X: pd.DataFrame, costs: Costs | None) -> np.ndarray:
    """A row's expected loss, which is the most that its gaps could be worth."""
    return (
        model.family_.doubt(model, X) if costs is None else costs.least_loss(model.predict(X)[:, 1])
    )
