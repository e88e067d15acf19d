"""The models of the leaderboard, as its tables name them."""

STACK, BART, FOREST, TREE = OURS = (
    "gapwood stack",
    "gapwood BART",
    "gapwood forest",
    "gapwood tree",
)
RANDOM_FOREST, HISTOGRAM, XGBOOST, STOPPED, LINEAR, STOCHTREE, DBARTS, R_BART = PEERS = (
    "scikit-learn forest",
    "histogram boosting",
    "XGBoost",
    "XGBoost, early stopping",
    "logistic or ridge",
    "stochtree",
    "dbarts",
    "R BART",
)
BASELINE = "the average"
