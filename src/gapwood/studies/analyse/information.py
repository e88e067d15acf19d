"""Which missing cells are most worth collecting, judged by the fit that did not see their row."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from gapwood.decide.costs import Costs
from gapwood.decide.information import gap_information
from gapwood.decide.prevalence import at_prevalence
from gapwood.parallel import progress_bar
from gapwood.stats.entropy import entropy
from gapwood.studies.analyse.explained import WorkList
from gapwood.studies.analyse.fitted import Fits, Fitted
from gapwood.studies.analyse.policy import choose_event, make_policy
from gapwood.studies.analyse.prepared import UNLABELLED, Prepared
from gapwood.studies.analyse.settings import Analysis

MOST_CELLS = 200_000
_TRIALS, _DRAWS = 50_000, (8, 32)


class _AsDecided(ClassifierMixin, BaseEstimator):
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


def rank_gaps(data: Prepared, fits: Fits, settings: Analysis) -> WorkList:
    """Values are in the user's costs if there are any, and else in log loss or squared error."""
    policy, (event, _) = make_policy(data, settings), choose_event(data, settings.event)
    costs = policy.costs if settings.costs else None
    n_gaps = data.X.isna().sum(axis=1).to_numpy() * (data.folds >= UNLABELLED)
    n_draws = int(np.clip(_TRIALS // max(n_gaps.sum(), 1), *_DRAWS))
    cells, shares = [], []
    with progress_bar(len(data.parts), "models asked", True) as progress:
        for part in data.parts:
            if len(rows := np.flatnonzero((data.folds == part) & (n_gaps > 0))):
                fit = Fitted(data, fits, part)
                model = (
                    _AsDecided(fit, policy.prevalence, event) if data.design.classes else fit.model
                )
                if n_gaps.sum() > MOST_CELLS:
                    rows = rows[np.argsort(-_doubt(model, data.X.iloc[rows], costs), kind="stable")]
                    allowed = n_gaps[rows].sum() * MOST_CELLS / n_gaps.sum()
                    rows = np.sort(rows[: np.searchsorted(n_gaps[rows].cumsum(), allowed) + 1])
                found = gap_information(
                    model,
                    fit.imputer,
                    data.finite.iloc[rows],
                    costs,
                    n_draws=n_draws,
                    progress=False,
                )
                cells.append(found.work_list().drop(columns="position"))
                shares.append(pd.DataFrame({"row": rows, "share": found.rows["share"].to_numpy()}))
            progress.advance(1)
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
    return costs.loss(shares[:, 1], shares[:, 1] > costs.threshold)
