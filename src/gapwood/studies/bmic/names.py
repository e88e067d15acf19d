"""What paper 3's models and ways of combining them are called in its tables."""

from typing import NamedTuple

BMIC, DEFAULT_BMIC = NETWORKS = ("BMIC", "default BMIC")
BNN, PBN = NETS = ("BNN", "PBN")
LOGISTIC, SVM, FOREST, MLP, XGBOOST, KNN, NAIVE_BAYES, TREE = CLASSICS = (
    "logistic regression",
    "SVM",
    "random forest",
    "neural net",
    "XGBoost",
    "KNN",
    "naive Bayes",
    "decision tree",
)
PARTNERS = (*NETS, *CLASSICS)
MEMBERS = (*NETWORKS, *PARTNERS)
EVERY_PARTNER = "all ten"
N_STATES = 3  # of each price, in the paper's network
MAJORITY, LAST_MONTH, TRUTH = BASELINES = ("majority", "last month", "true model")

ALONE, VOTE, AVERAGING, STACKING = "alone", "soft vote", "model averaging", "stacking"
RULES = (VOTE, AVERAGING, STACKING)

SPLITS, FORECASTS = "random splits", "forecasts"
# The inner rows are the training rows again, each predicted by a fit that left it out.
TRAINING, TEST, INNER = "training", "test", "inner"


class Method(NamedTuple):
    """`model` is a member, a baseline, or members joined by " + "."""

    model: str
    rule: str = ALONE


def pair(network: str, partner: str, rule: str) -> Method:
    return Method(f"{network} + {partner}", rule)


class Row(NamedTuple):
    """A row of Tables 2 and 3: the paper's variant, our default, and the partner on its own."""

    paper: Method
    default: Method | None = None
    partner: Method | None = None


def ensemble_row(partner: str) -> Row:
    alone = Method(partner) if partner in PARTNERS else None
    return Row(pair(BMIC, partner, VOTE), pair(DEFAULT_BMIC, partner, STACKING), alone)


PAPER_ROWS = (
    Row(Method(BMIC), Method(DEFAULT_BMIC)),
    *(Row(Method(net)) for net in NETS),
    *map(ensemble_row, PARTNERS),
)
ROWS = (*PAPER_ROWS, ensemble_row(EVERY_PARTNER), *(Row(Method(name)) for name in BASELINES))
