"""Whether collecting the cells that `value_of_information` ranks first really pays."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.loaders import bundled_table
from gapwood.decide.information import predict_collected, value_of_information
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.missing.ampute import ampute
from gapwood.missing.mice import MICE
from gapwood.pipeline.crossfit import assign_folds
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval, paired_test
from gapwood.stats.scores import row_scores

TABLES = (
    ("modeldata", "credit_data", "Status"),
    ("modeldata", "mlc_churn", "churn"),
    ("modeldata", "hpc_data", "class"),
    ("AER", "HMDA", "deny"),
)
HIDDEN, REVEALED = 0.25, 0.1
RANKED, IMPORTANCE, RANDOM = "value of information", "global importance", "random"
POOLED = "all tables together"
_RANDOM_REPEATS = 3
_OUTCOME_RATIO = 2.0  # how much likelier a gap is outside the commonest class


def complete_tables() -> list[Dataset]:
    tables = []
    for package, item, target in TABLES:
        table = bundled_table(package, item).dropna()
        y = pd.factorize(table.pop(target), sort=True)[0]
        tables.append(Dataset.of(table, y, f"{package}::{item}, complete rows"))
    return tables


def collecting(
    tables: Sequence[Dataset], n_folds: int, seed: int, make: Callable[..., Any] = StackedClassifier
) -> pd.DataFrame:
    """The log loss that each way of choosing cells recovers, on rows held out from the model."""
    rows = []
    for gaps, hide in _GAPS.items():
        found = {}
        for data in tables:
            state = derive_seed(seed, data.label, gaps)
            found[data.label] = _gains(data, hide(data, state), n_folds, state, make)
        found[POOLED] = pd.concat(found.values())
        rows += [row | {"gaps": gaps} for item in found.items() for row in _summary(*item)]
    table = pd.DataFrame(rows)
    table = table[["data", "gaps", *table.columns[1:-1]]]
    return table.sort_values("data", key=lambda labels: labels.replace(POOLED, ""), kind="stable")


def _summary(label: str, gains: pd.DataFrame) -> Iterator[dict[str, Any]]:
    chance = gains[RANDOM].mean()
    for way in (RANKED, IMPORTANCE, RANDOM):
        yield {
            "data": label,
            "cells_chosen_by": way,
            **bounded("log_loss_recovered", mean_interval(gains[way])),
            "times_random": gains[way].mean() / chance if chance > 0 else np.nan,
            "p_value": np.nan if way == RANKED else paired_test(gains[RANKED], gains[way]).p_value,
            "by_plain_prediction": gains[f"{way}, plain"].mean(),
        }


def _gains(
    data: Dataset, X: pd.DataFrame, n_folds: int, seed: int, make: Callable[..., Any]
) -> pd.DataFrame:
    folds, rng = assign_folds(data, n_folds, seed), np.random.default_rng(seed)
    gains: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(X)))
    for fold in range(n_folds):
        test = folds == fold
        model = make(random_state=seed + fold).fit(X[~test], data.y[~test])
        imputer, new, y = MICE(random_state=seed + fold).fit(X[~test]), X[test], data.y[test]
        gaps = new.isna().to_numpy()
        importance = _permutation_importance(model, new, rng)
        priorities = [
            (RANKED, value_of_information(model, imputer, new).to_numpy()),
            (IMPORTANCE, np.broadcast_to(importance, gaps.shape)),
            *[(RANDOM, np.zeros(gaps.shape))] * _RANDOM_REPEATS,
        ]
        before = row_scores(y, model.predict_proba(new), classes=model.classes_)
        for way, priority in priorities:
            order = np.lexsort((rng.random(gaps.sum()), -priority[gaps]))
            chosen = np.zeros(gaps.shape, bool)
            chosen[gaps] = np.argsort(order) < REVEALED * len(order)
            collected = data.X[test].mask(gaps & ~chosen)
            for name, risks in (
                (way, predict_collected(model, imputer, new, collected, n_draws=16)),
                (f"{way}, plain", model.predict_proba(collected)),
            ):
                after = row_scores(y, risks, classes=model.classes_)
                gains[name][test] += (before - after) / (_RANDOM_REPEATS if way == RANDOM else 1)
    return pd.DataFrame(gains)


def _permutation_importance(model: Any, X: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """How far shuffling a column's observed cells moves the predictions. It needs no labels."""
    now, moves = model.predict_proba(X), []
    for name in X:
        seen = np.flatnonzero(X[name].notna())
        shuffled = X.iloc[seen].assign(**{name: X[name].array[rng.permutation(seen)]})
        moves.append(np.square(model.predict_proba(shuffled) - now[seen]).mean())
    return np.array(moves)


def _by_outcome(data: Dataset, seed: int) -> pd.DataFrame:
    weights = np.where(data.y == np.bincount(data.y).argmax(), 1, _OUTCOME_RATIO)
    chances = HIDDEN * weights / weights.mean()
    return data.X.mask(np.random.default_rng(seed).random(data.X.shape) < chances[:, None])


_GAPS: dict[str, Callable[[Dataset, int], pd.DataFrame]] = {
    "at random": lambda data, seed: ampute(data.X, rate=HIDDEN, random_state=seed),
    "by their own value": lambda data, seed: ampute(data.X, "mnar", HIDDEN, random_state=seed),
    "by the outcome": _by_outcome,
}
