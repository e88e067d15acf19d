"""Which missing cells are most worth collecting, judged by the fit that did not see their row."""

from dataclasses import replace

import numpy as np

from gapwood.analysis.collecting import Collector, WorkList
from gapwood.analysis.fitting import Fits, Fitted
from gapwood.analysis.policy import make_policy
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.settings import Analysis
from gapwood.analysis.splitting import UNLABELLED
from gapwood.parallel import progress_bar

MOST_CELLS = 200_000
_TRIALS, _DRAWS = 50_000, (8, 32)


def rank_gaps(data: Prepared, fits: Fits, settings: Analysis) -> WorkList:
    """Values are in the user's costs if there are any, and else in the study's loss."""
    policy, found = make_policy(data, settings), []
    row_gaps = data.X.isna().to_numpy().sum(axis=1) * (data.folds >= UNLABELLED)
    n_draws = int(np.clip(_TRIALS // max(row_gaps.sum(), 1), *_DRAWS))
    with progress_bar(len(data.parts), "Valuing the gaps") as progress:
        for part in data.parts:
            progress.advance(1)
            if not row_gaps[rows := data.scored_by(part)].any():
                continue
            fit, portion = Fitted(data, fits, part), row_gaps[rows].sum() / row_gaps.sum()
            own = replace(policy, training_shares=tuple(fit.baseline))
            collector = Collector(fit.model, fit.imputer, own, data.family, fit.predict)
            n_gaps = collector.n_gaps(data.X.iloc[rows])
            if n_gaps.sum() > (allowed := MOST_CELLS * portion):
                doubt = collector.doubt(data.X.iloc[n_gaps.index])
                n_gaps = n_gaps.iloc[np.argsort(-doubt, kind="stable")]
                n_gaps = n_gaps[n_gaps.cumsum() - n_gaps < allowed].sort_index()
            if len(n_gaps):
                found.append(collector.work_list(data.X.iloc[n_gaps.index], data.exposure, n_draws))
    return WorkList.of(found)
