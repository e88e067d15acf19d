"""The models that the shared suites run, each with settings that keep it quick."""

from functools import partial

from gapwood import (
    BARTClassifier,
    BARTRegressor,
    BARTSurvival,
    BayesianForestClassifier,
    BayesianForestRegressor,
    BayesianTreeClassifier,
    BMICClassifier,
    PBNClassifier,
    StackedClassifier,
    StackedRegressor,
    StackedSurvival,
)
from gapwood.ensemble.members import default_members

_TREE = {"n_chains": 4, "n_burn": 3000, "n_draws": 50, "thin": 40, "random_state": 0}
_FOREST = {"n_folds": 2, "n_sweeps": 2, "random_state": 0}
_BART = {"n_trees": 15, "n_chains": 2, "n_burn": 200, "n_draws": 60, "thin": 2, "random_state": 0}


def small_members(for_classes):
    """The default members of a stack, with less work for each."""
    members = default_members(for_classes)
    for name, settings in (("bart", _BART), ("tree", _TREE), ("forest", {"n_trees": 30})):
        if name in members:
            members[name].set_params(**settings).set_params(random_state=None)
    return members


CLASSIFIERS = {
    "tree": partial(BayesianTreeClassifier, **_TREE),
    "forest": partial(BayesianForestClassifier, **_FOREST),
    "bart": partial(BARTClassifier, **_BART),
    "network": partial(BMICClassifier, random_state=0),
    "net": partial(PBNClassifier, n_nets=2, n_draws=50, random_state=0),
    "stack": partial(StackedClassifier, small_members(True), n_folds=2, random_state=0),
}

REGRESSORS = {
    "forest": partial(BayesianForestRegressor, **_FOREST),
    "bart": partial(BARTRegressor, **_BART),
    "stack": partial(StackedRegressor, small_members(False), n_folds=2, random_state=0),
}

_HAZARDS = {name: small_members(True)[name] for name in ("bart", "boosting", "linear")}
SURVIVAL = {
    "bart": partial(BARTSurvival, **_BART),
    "stack": partial(StackedSurvival, _HAZARDS, n_folds=2, random_state=0),
}
