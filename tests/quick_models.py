"""The models that the shared suites run, each with settings that keep it quick."""

from functools import partial

from gapwood import (
    BARTClassifier,
    BARTRegressor,
    BayesianForestClassifier,
    BayesianForestRegressor,
    BayesianTreeClassifier,
)

_TREE = {"n_chains": 4, "n_burn": 3000, "n_draws": 50, "thin": 40, "random_state": 0}
_FOREST = {"n_folds": 2, "n_sweeps": 2, "random_state": 0}
_BART = {"n_trees": 15, "n_chains": 2, "n_burn": 200, "n_draws": 60, "thin": 2, "random_state": 0}

CLASSIFIERS = {
    "tree": partial(BayesianTreeClassifier, **_TREE),
    "forest": partial(BayesianForestClassifier, **_FOREST),
    "bart": partial(BARTClassifier, **_BART),
}

REGRESSORS = {
    "forest": partial(BayesianForestRegressor, **_FOREST),
    "bart": partial(BARTRegressor, **_BART),
}
