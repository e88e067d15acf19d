"""Our models as the leaderboard runs them: at their defaults, on the raw table, on one thread."""

from functools import partial
from typing import Any

import numpy as np

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.benchmarks.entrants import Entrant, Split, answers, timed
from gapwood.benchmarks.names import BART, FOREST, STACK, TREE
from gapwood.ensemble.stacking import StackedClassifier, StackedRegressor
from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor

MODELS: dict[str, tuple[Any, Any]] = {
    STACK: (StackedClassifier, StackedRegressor),
    BART: (BARTClassifier, BARTRegressor),
    FOREST: (BayesianForestClassifier, BayesianForestRegressor),
    TREE: (BayesianTreeClassifier, None),
}


def our_entrants() -> dict[str, Entrant]:
    return {name: partial(_enter, *makers) for name, makers in MODELS.items()}


def _enter(classifier: Any, regressor: Any, split: Split) -> tuple[float, np.ndarray] | None:
    make = regressor if split.has_amounts else classifier
    if make is None:
        return None
    model = make(random_state=split.seed, n_jobs=1)
    return timed(lambda _: answers(model.fit(split.X, split.y), split))(split)
