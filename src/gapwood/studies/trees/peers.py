"""What the trees are compared with: scikit-learn's forest and boosting, and the base rate."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from gapwood.benchmarks.encoding import one_hot_then
from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.crossfit import Maker, Records, assign_folds, cross_predict
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.masks import Condition
from gapwood.studies.trees.controlled import Contender, Tuning, run_conditions
from gapwood.studies.trees.names import BASE_RATE, BOOSTING, FOREST, MATCHED_FOREST, TUNED_FOREST

_PAPER_MIN_LEAF = 20  # Table 3 gives it to the trees and to the forest


class _Forest(RandomForestClassifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        """At least half a vote for each class: the trees' prior spares them a sure mistake too."""
        half_a_vote = 0.5 / self.n_estimators
        return super().predict_proba(X).clip(half_a_vote, 1 - half_a_vote)


def forest(**settings: Any) -> Pipeline:
    """Gaps reach the forest as they are: scikit-learn learns which side to send them to."""
    return make_pipeline(one_hot_then(), _Forest(**settings))


def boosting(**settings: Any) -> Pipeline:
    """It validates its size, as our default does. Left alone, it would only on long tables."""
    booster = HistGradientBoostingClassifier(early_stopping=True, **settings)
    return make_pipeline(one_hot_then(), booster)


def compare_peers(data: Dataset, *, n_folds: int, n_trees: int, seed: int) -> Records:
    makers: dict[str, Maker] = {
        FOREST: partial(forest, n_estimators=n_trees),
        MATCHED_FOREST: partial(forest, n_estimators=n_trees, min_samples_leaf=_PAPER_MIN_LEAF),
        BOOSTING: boosting,
        BASE_RATE: DummyClassifier,
    }
    folds, records = assign_folds(data, n_folds, seed), Records()
    for method, make in makers.items():
        predictions = cross_predict(data, folds, make, derive_seed(seed, method))
        records.add("predictions", predictions, data=data.label, method=method)
    return records


def controlled_peers(
    data: Dataset,
    conditions: Iterable[Condition],
    *,
    n_folds: int,
    n_trees: int,
    tuning_trees: int,
    tuning: Tuning,
    seed: int,
) -> Records:
    contenders = {
        TUNED_FOREST: Contender(
            partial(forest, n_estimators=n_trees), _suggest_forest, {"n_estimators": tuning_trees}
        ),
        BASE_RATE: Contender(DummyClassifier),
    }
    return run_conditions(data, conditions, contenders, n_folds, tuning, seed)


def _suggest_forest(trial: Any) -> dict[str, Any]:
    return {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 50, log=True),
        "max_features": trial.suggest_float("max_features", 0.1, 0.6),
    }
