"""How well the predictors reveal a protected column, each alone and all together.

The measure is the held-out ROC AUC of one group against the rest, for the group that shows most.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.analysis.preparation import Prepared, some_of
from gapwood.analysis.report.comparison import ALPHA
from gapwood.analysis.splitting import random_folds
from gapwood.decide.explain import is_ordered
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.pipeline.tables import bounded
from gapwood.stats import clustered

LEAST_GROUP_ROWS = 20
_ROWS, _MOST_CELLS = (1000, 10_000), 2_000_000
_FOLDS, _BINS, _BIN_ROWS, _PRIOR_ROWS, _RATE = 3, (4, 32), 50, 2, 0.2
_LEAST_AUC = 0.55  # in a long table, less is beyond chance and still says nothing
# Each pair of rows counts twice, as either is learned from when the other is held out.
_WIDENING = np.sqrt(2)


class Proxies(NamedTuple):
    """Each has predictor, group, auc with its bounds, and is_clear. The strongest come first."""

    together: dict[str, Any]
    alone: pd.DataFrame


def find_proxies(
    data: Prepared, groups: pd.Categorical, is_known: np.ndarray, rng: np.random.Generator
) -> Proxies | None:
    """None unless two groups are large enough. Rows whose group is not known are left out."""
    most = int(np.clip(_MOST_CELLS // data.X.shape[1], *_ROWS))
    rows = some_of(data.labelled[is_known[data.labelled]], most, rng)
    sizes = pd.Series(data.units[rows]).groupby(groups.codes[rows]).agg(["size", "nunique"])
    sizes = sizes[(sizes["size"] >= LEAST_GROUP_ROWS) & (sizes["nunique"] >= _FOLDS)]
    if len(sizes) < 2:
        return None
    large = sizes.sort_values("size", kind="stable").index
    rows = rows[np.isin(groups.codes[rows], large)]
    X, codes, units = data.X.iloc[rows], large.get_indexer(groups.codes[rows]), data.units[rows]
    folds, weights = random_folds(codes, units, _FOLDS, rng), data.target.take(rows).weights
    judged = range(1 if len(large) == 2 else len(large))  # two groups mirror each other

    def judge(name: str, scores: np.ndarray, n_tried: int) -> dict[str, Any]:
        found, z = [], -ndtri(ALPHA / n_tried / len(judged))
        for k in judged:
            inside = codes == k
            auc, *ends = clustered.auc(inside, scores[:, k], data.clusters[rows], weights)
            lower, upper = auc + _WIDENING * (np.array(ends) - auc)
            by_chance = _WIDENING * np.sqrt((1 / inside.sum() + 1 / (~inside).sum()) / 12)
            error = max((auc - lower) / -ndtri(ALPHA / 2), by_chance)
            is_clear = bool(auc > max(0.5 + z * error, _LEAST_AUC))
            own = {"predictor": name, "group": groups.categories[large[k]]}
            own |= bounded("auc", np.clip([auc, lower, upper], 0, 1))
            found.append(own | {"is_clear": is_clear})
        return max(found, key=_strength)

    alone = [judge(name, _by_bins(own, codes, folds), X.shape[1]) for name, own in X.items()]
    alone.sort(key=_strength, reverse=True)
    together = judge("", _by_boosting(X, codes, folds, units, rng), 1)
    if alone[0]["is_clear"]:  # all the columns reveal at least what one of them does
        together = max(together, alone[0], key=_strength)
    return Proxies(together | {"predictor": "(all together)"}, pd.DataFrame(alone))


def _strength(found: dict[str, Any]) -> tuple[bool, float]:
    return found["is_clear"], found["auc"]


def _by_bins(cells: pd.Series, codes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(rows, groups): how much commoner each group is in the row's bin, within the other folds.

    A label is a bin, and so is a gap. Many numbers are cut at their quantiles.
    """
    n_bins = int(np.clip(len(cells) // _BIN_ROWS, *_BINS))
    if is_ordered(cells) and cells.nunique() > n_bins:
        cells = np.ceil(cells.rank(pct=True) * n_bins)
    bins = pd.factorize(cells, use_na_sentinel=False)[0]
    counts = np.zeros((folds.max() + 1, bins.max() + 1, codes.max() + 1))
    np.add.at(counts, (folds, bins, codes), 1)
    others = counts.sum(axis=0) - counts
    usual = others.sum(axis=1, keepdims=True) / others.sum(axis=(1, 2), keepdims=True)
    sizes = others.sum(axis=2, keepdims=True)
    return ((others - sizes * usual) / (sizes + _PRIOR_ROWS))[folds, bins]


def _by_boosting(
    X: pd.DataFrame,
    codes: np.ndarray,
    folds: np.ndarray,
    units: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(rows, groups): each group's probability, from the other folds."""
    scores = np.zeros((len(X), codes.max() + 1))
    for fold in np.unique(folds):
        held = folds == fold
        if np.ptp(codes[~held]):
            model = BoostedClassifier(learning_rate=_RATE, random_state=int(rng.integers(2**31)))
            model.fit(X[~held], codes[~held], groups=units[~held])
            scores[np.ix_(held, model.classes_)] = model.predict_proba(X[held])
    return scores
