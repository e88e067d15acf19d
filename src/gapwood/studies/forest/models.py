"""The methods that paper 2's experiments compare."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.forest.proximity import ProximityForestClassifier, ProximityForestRegressor
from gapwood.pipeline.crossfit import Maker
from gapwood.studies.forest.names import BART, BART2, BOOSTING, MEAN, RF
from gapwood.studies.forest.variants import ONE_THREAD, forests

Settings = Mapping[str, Any]
# BART's usual fixed prior, k = 2: 1.5 probit units, or about a quarter of the range of y.
_BARTM: Settings = {"soft": False, "sparse": False, "prior_sd": 1.5}


def contenders(
    has_amounts: bool,
    has_gaps: bool,
    *,
    brf: Settings,
    rf: Settings,
    bart: Settings,
    boosting: Settings,
) -> dict[str, Maker]:
    """Without gaps, a forest still grows the trees of all its imputations, to keep arms alike."""
    if not has_gaps:
        brf = {**brf, "n_trees": brf["n_trees"] * brf["n_imputations"]}
    proximity, sums, boosted, mean = (
        (ProximityForestRegressor, BARTRegressor, HistGradientBoostingRegressor, _mean)
        if has_amounts
        else (
            ProximityForestClassifier,
            BARTClassifier,
            HistGradientBoostingClassifier,
            DummyClassifier,
        )
    )
    return forests(has_amounts, **brf) | {
        RF: partial(proximity, **rf, **ONE_THREAD),
        BART2: partial(sums, **_BARTM, **bart, **ONE_THREAD),
        BART: partial(sums, **bart, **ONE_THREAD),
        BOOSTING: partial(boosted, **boosting),
        MEAN: mean,
    }


def _mean(random_state: int) -> DummyRegressor:
    return DummyRegressor()
