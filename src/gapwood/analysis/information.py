"""Which missing cells are most worth collecting, judged by the fit that did not see their row."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.explained import WorkList
from gapwood.analysis.fitted import Fits, Fitted
from gapwood.analysis.policy import choose_event, make_policy
from gapwood.analysis.prepared import UNLABELLED, Prepared
from gapwood.analysis.settings import Analysis
from gapwood.decide.costs import Costs
from gapwood.decide.information import gap_information
from gapwood.decide.prevalence import at_prevalence
from gapwood.parallel import progress_bar
from gapwood.stats.entropy import entropy

MOST_CELLS = 200_000
_TRIALS, _DRAWS = 50_000, (8, 32)


class _AsDecided:
    """A fit as decisions see it: at the stated prevalence, and with the event against the rest."""

    def __init__(self, fitted: Fitted, prevalence: Any, event: int | None) -> None:
        self.fitted, self.prevalence, self.event = fitted, prevalence, event
        self.classes_ = np.arange(len(fitted.average) if event is None else 2)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        shares = self.fitted.predict(X)
        if self.prevalence is not None:
            shares = at_prevalence(shares, self.fitted.average, self.prevalence)
        if self.event is None:
            return shares
        return np.column_stack([1 - shares[:, self.event], shares[:, self.event]])


class _AsAmounts:
    """A regressor that names no columns, as the imputer may know only some of them."""

    def __init__(self, fitted: Fitted) -> None:
        self.predict, self.predict_uncertainty = fitted.predict, fitted.model.predict_uncertainty


def rank_gaps(data: Prepared, fits: Fits, settings: Analysis) -> WorkList:
    """Values are in the user's costs if there are any, and else in log loss or squared error."""
    policy, (event, _) = make_policy(data, settings), choose_event(data, settings.event)
    costs, gaps = policy.costs if settings.costs else None, data.X.isna()
    row_gaps = gaps.to_numpy().sum(axis=1) * (data.folds >= UNLABELLED)
    cells, shares = [], []
    n_draws = int(np.clip(_TRIALS // max(row_gaps.sum(), 1), *_DRAWS))
    with progress_bar(len(data.parts), "models asked", True) as progress:
        for part in data.parts:
            progress.advance(1)
            if not row_gaps[rows := data.scored_by(part)].any():
                continue
            fit, portion = Fitted(data, fits, part), row_gaps[rows].sum() / row_gaps.sum()
            model: Any = _AsAmounts(fit)
            if data.design.classes:
                model = _AsDecided(fit, policy.prevalence, event)
            n_gaps = gaps[fit.fillable].iloc[rows].sum(axis=1)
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
                columns=fit.fillable,
                n_draws=n_draws,
                progress=False,
            )
            cells.append(found.work_list())
            shares.append(found.rows[["share"]].reset_index(names="row"))
    if not cells:
        none = pd.DataFrame({"row": np.empty(0, int), "column": "", "value": 0.0, "share": 0.0})
        return WorkList(none.drop(columns="share"), none[["row", "share"]])
    ranked = pd.concat(cells).sort_values(["value", "uncertainty_removed"], ascending=False)
    return WorkList(ranked[["row", "column", "value"]], pd.concat(shares))


def _doubt(model: Any, X: pd.DataFrame, costs: Costs | None) -> np.ndarray:
    """A row's expected loss, which is the most that its gaps could be worth."""
    if not isinstance(model, _AsDecided):
        return model.predict_uncertainty(X)["total"].to_numpy()
    shares = model.predict_proba(X)
    if costs is None:
        return entropy(shares)
    return costs.least_loss(shares[:, 1])
