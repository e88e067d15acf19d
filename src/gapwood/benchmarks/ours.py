"""Our models as the leaderboard runs them: at their defaults, on the raw table, on one thread."""

from collections.abc import Callable
from typing import Any

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.benchmarks.entrants import OURS, Entrant, intervals, probabilities, timed
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor
from gapwood.pipeline.crossfit import by_family


def _entrants(predict: Callable, *models: Any) -> dict[str, Entrant]:
    return {
        name: timed(lambda make, s: predict(make(random_state=s.seed, n_jobs=1), s), model)
        for name, model in zip(OURS, models, strict=False)  # the tree has no regressor
    }


OUR_ENTRANTS = by_family(
    classes=_entrants(
        probabilities,
        *(StackedClassifier, BARTClassifier, BayesianForestClassifier, BayesianTreeClassifier),
    ),
    continuous=_entrants(intervals, StackedRegressor, BARTRegressor, BayesianForestRegressor),
)
