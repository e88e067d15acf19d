"""The models that the shared suites run, each with settings that keep it quick."""

from functools import partial

from gapwood import BayesianForestClassifier, BayesianForestRegressor, BayesianTreeClassifier

_FOREST = {"n_folds": 2, "n_sweeps": 2, "random_state": 0}

CLASSIFIERS = {
    "tree": lambda **settings: BayesianTreeClassifier(
        **{"n_chains": 4, "n_burn": 3000, "n_draws": 50, "thin": 40, "random_state": 0} | settings
    ),
    "forest": partial(BayesianForestClassifier, **_FOREST),
}

REGRESSORS = {
    "forest": partial(BayesianForestRegressor, **_FOREST),
}
