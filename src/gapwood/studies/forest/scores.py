"""Each fit's scores on its held-out rows, and intervals for their means and ratios."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison
from gapwood.stats.scores import row_scores
from gapwood.studies.forest.names import TRUE_COLUMNS

CELL = ("data", "design", "cases", "mechanism", "rate")
"""What the methods in one comparison share."""
SPLIT = ["stratum", "fold"]
_FIT = [*CELL, "method", *SPLIT]
_MOST = {"error_rate": 1, "f1": 1, "true_share": 1, "coverage": 1, "found": len(TRUE_COLUMNS)}


def score_predictions(predictions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with their `loss`, a squared error or a log loss; and each fold's scores."""
    scored = [_SCORING[keys["family"]](own) for keys, own in grouped(predictions, "data", "family")]
    losses, folds = zip(*scored, strict=True)
    return pd.concat(losses, ignore_index=True), pd.concat(folds).reset_index()


def over_folds(folds: pd.DataFrame, keys: Sequence[str], scores: Sequence[str]) -> pd.DataFrame:
    """The mean over the splits, with its interval. What `keys` leave out is averaged."""
    means = folds.groupby([*keys, *SPLIT], sort=False)[list(scores)].mean().reset_index(list(keys))
    rows = []
    for row, own in grouped(means, *keys):
        for score in scores:
            if len(values := own[score].dropna()):
                estimate = _sum_of_means(_weighted(values))[:3]
                row |= bounded(score, np.clip(estimate, 0, _MOST.get(score, np.inf)))
        rows.append(row)
    return pd.DataFrame(rows)


def excess(first: pd.Series, second: pd.Series) -> Comparison:
    """The share by which one mean exceeds another, by the delta method.

    Both are indexed by stratum and fold. They are paired wherever they share a stratum.
    """
    first, second = (_weighted(scores.groupby(SPLIT).mean()) for scores in (first, second))
    top, bottom = (scores.groupby("stratum").mean().sum() for scores in (first, second))
    ratio = top / (bottom or np.nan)
    return _sum_of_means(first.sub(ratio * second, fill_value=0) / bottom, ratio - 1)


def _weighted(scores: pd.Series) -> pd.Series:
    """Scaled so that the strata's means add up to their average."""
    return scores / len(scores.index.unique("stratum"))


def _sum_of_means(values: pd.Series, estimate: float | None = None) -> Comparison:
    """Of independent strata, with Welch and Satterthwaite's degrees of freedom."""
    strata = pd.factorize(values.index.get_level_values("stratum"))[0]
    counts = np.bincount(strata)
    means = np.bincount(strata, values) / counts
    variances = (
        np.bincount(strata, (values.to_numpy() - means[strata]) ** 2) / counts / (counts - 1)
    )
    variance = variances.sum()
    freedom = variance**2 / (variances**2 / (counts - 1)).sum() if variance else np.inf
    return t_test(means.sum() if estimate is None else estimate, variance, 0.95, freedom)


def _score_means(own: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    width = own["upper"] - own["lower"]
    inside = own["y"].between(own["lower"], own["upper"]).astype(float).where(width.notna())
    own = own.assign(loss=(own["y"] - own["mean"]) ** 2, coverage=inside, width=width)
    folds = own.groupby(_FIT, sort=False)[["loss", "coverage", "width"]].mean()
    folds.insert(0, "rmse", np.sqrt(folds.pop("loss")))
    return own, folds


def _score_probabilities(
    own: pd.DataFrame, event: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """F1 is the event's, or else the mean over the classes that occur or are predicted."""
    y = own["y"].to_numpy(int)
    shares = own.filter(regex=r"^p\d+$").dropna(axis="columns", how="all").to_numpy()
    classes, label = range(shares.shape[1]), shares.argmax(axis=1)
    loss, brier = (row_scores(y, shares, score, classes=classes) for score in ("log_loss", "brier"))
    own = own.assign(loss=loss, brier=brier, error_rate=y != label)
    by_fold = own.groupby(_FIT, sort=False)
    # scikit-learn's F1 takes 2 ms a call, and the full grid makes thousands.
    confusion = np.zeros((by_fold.ngroups, len(classes), len(classes)))
    np.add.at(confusion, (by_fold.ngroup(), y, label), 1)
    totals = pd.DataFrame(confusion.sum(axis=1) + confusion.sum(axis=2))
    f1 = 2 * confusion.diagonal(axis1=1, axis2=2) / totals
    folds = by_fold[["error_rate", "loss", "brier"]].mean().rename(columns={"loss": "log_loss"})
    folds.insert(1, "f1", (f1.mean(axis=1) if event is None else f1[event]).to_numpy())
    return own, folds


_SCORING: dict[str, Callable] = {
    "continuous": _score_means,
    "binary": partial(_score_probabilities, event=1),
    "multiclass": _score_probabilities,
}
