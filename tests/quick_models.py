"""The classifiers that the shared suite runs, each with settings that keep it quick."""

from gapwood import BayesianTreeClassifier

CLASSIFIERS = {
    "tree": lambda **settings: BayesianTreeClassifier(
        **{"n_chains": 4, "n_burn": 3000, "n_draws": 50, "thin": 40, "random_state": 0} | settings
    ),
}
