"""Scores with intervals, and paired tests, from tables of held-out predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded, grouped
from gapwood.stats.counts import accuracy, f1, mcnemar
from gapwood.stats.means import holm, t_test
from gapwood.stats.ranking import compare_pr_auc, delong, pr_auc, roc_auc
from gapwood.stats.results import Comparison
from gapwood.stats.scores import compare_scores, mean_score, row_scores


def side_by_side(predictions: pd.DataFrame) -> pd.DataFrame:
    """`y` and one column of probabilities for each method, refused unless their rows agree."""
    wide = predictions.pivot(index=["row", "fold", "y"], columns="method", values="p")
    if wide.isna().any(axis=None):
        raise ValueError(f"{', '.join(wide.columns)} were not scored on the same rows and folds.")
    return wide.reset_index()


def estimates(
    scores: Sequence[str], predictions: pd.DataFrame, resamples: int = 2000
) -> dict[str, float]:
    """Accuracy and F1 call a row positive above a probability of one half."""
    y, p = predictions["y"], predictions["p"]
    row: dict[str, float] = {}
    for score in scores:
        if score == "roc_auc":
            estimate = roc_auc(y, p)
        elif score == "pr_auc":
            estimate = pr_auc(y, p, n_resamples=resamples)
        elif score in ("accuracy", "f1"):
            estimate = (accuracy if score == "accuracy" else f1)(y, p > 0.5)
        else:
            estimate = mean_score(y, p, score)
        row |= bounded(score, estimate)
    return row


def difference(
    score: str, y: pd.Series, first: pd.Series, second: pd.Series, resamples: int = 2000
) -> dict[str, float]:
    """The first model's score minus the second's, with its interval and the fitting test."""
    if score == "roc_auc":
        test = delong(y, first, second)
    elif score == "pr_auc":
        test = compare_pr_auc(y, first, second, n_resamples=resamples)
    elif score == "accuracy":
        test = mcnemar(y, first > 0.5, second > 0.5)
    elif score == "f1":
        test = _compare_f1(y, first > 0.5, second > 0.5, resamples)
    else:
        test = compare_scores(y, first, second, score)
    return bounded("difference", test) | {"p": test.p_value}


def score_table(
    predictions: pd.DataFrame, scores: Sequence[str], reference: str, resamples: int = 2000
) -> pd.DataFrame:
    """Each method's scores, and its log loss minus the reference's. Holm is within a data set."""
    rows = []
    for _, of_data in grouped(predictions, "data"):
        wide = side_by_side(of_data)
        for keys, own in grouped(of_data, "data", "method"):
            row = keys | estimates(scores, own, resamples)
            if keys["method"] != reference:
                test = difference("log_loss", wide["y"], wide[keys["method"]], wide[reference])
                row |= {name.replace("difference", "extra_log_loss"): test[name] for name in test}
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby("data")["p"].transform(holm))


def by_row(predictions: pd.DataFrame, score: str, *repeated_over: str) -> pd.DataFrame:
    """Each row's score, with a column for each repeat."""
    y, p = predictions["y"], predictions["p"]
    scores = ((p > 0.5) == y).astype(float) if score == "accuracy" else row_scores(y, p, score)
    scored = predictions.assign(score=scores)
    return scored.pivot(index="row", columns=list(repeated_over), values="score")


def repeated_difference(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """The mean difference of two `by_row` tables. Its interval covers both rows and repeats.

    They are crossed random effects, with Satterthwaite's degrees of freedom.
    """
    gaps = (first - second).to_numpy()
    (n_rows, n_repeats), mean = gaps.shape, gaps.mean()
    of_rows, of_repeats = gaps.mean(axis=1, keepdims=True), gaps.mean(axis=0, keepdims=True)
    df = np.maximum([n_rows - 1, n_repeats - 1, (n_rows - 1) * (n_repeats - 1)], 1)
    deviations = (of_rows - mean, of_repeats - mean, gaps - of_rows - of_repeats + mean)
    parts = np.array([np.mean(each**2) for each in deviations]) / df
    # The noise of single cells is in both margins, so it is taken out once.
    variance = parts[0] + parts[1] - parts.min()
    freedom = variance**2 / np.sum(parts**2 / df) if variance else np.inf
    test = t_test(mean, variance, 0.95, freedom)
    return bounded("difference", test) | {"p": test.p_value}


def _compare_f1(y: pd.Series, first: pd.Series, second: pd.Series, resamples: int) -> Comparison:
    """A paired bootstrap. Rows are of eight kinds, so a resample is one multinomial draw."""
    counts = np.bincount(4 * y + 2 * first + second, minlength=8)
    drawn = np.random.default_rng(0).multinomial(len(y), counts / len(y), resamples)
    cells = np.vstack([counts, drawn]).reshape(-1, 2, 2, 2)

    def score(confusion: np.ndarray) -> np.ndarray:
        hits, errors = confusion[:, 1, 1], confusion[:, 0, 1] + confusion[:, 1, 0]
        return 2 * hits / np.maximum(2 * hits + errors, 1)

    gaps = score(cells.sum(axis=3)) - score(cells.sum(axis=2))
    beyond = min(np.sum(gaps[1:] <= 0), np.sum(gaps[1:] >= 0))
    lower, upper = np.quantile(gaps[1:], [0.025, 0.975])
    return Comparison(gaps[0], lower, upper, np.nan, min(1.0, 2 * (beyond + 1) / (resamples + 1)))
