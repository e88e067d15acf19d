"""The Bayesian forest as the paper prints it, and as gapwood has it by default."""

from functools import partial
from typing import Any

from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor
from gapwood.pipeline.crossfit import Maker, by_family
from gapwood.studies.forest.names import DEFAULT, PUBLISHED

ONE_THREAD: dict[str, Any] = {"n_jobs": 1, "progress": False}


def forests(family: str, inner_folds: int | None = None, **settings: Any) -> dict[str, Maker]:
    """Only our default validates inside its training rows, in `inner_folds`."""
    validation: dict[str, Any] = {} if inner_folds is None else {"n_folds": inner_folds}
    forest = by_family(classes=BayesianForestClassifier, continuous=BayesianForestRegressor)[family]
    return {
        PUBLISHED: partial(forest.as_published, **settings, **ONE_THREAD),
        DEFAULT: partial(forest, **settings, **validation, **ONE_THREAD),
    }
