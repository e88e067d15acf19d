"""`explain` beside shap's explainers on the same default stack, and as the columns grow."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shap

from gapwood.analysis.contributions import explain, games_of
from gapwood.benchmarks.survey.shapes import Shape, generate
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.loaders import bundled_table
from gapwood.decide.shapley import N_RANKED
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.pipeline.clock import cpu_seconds

_COLUMNS, _ROWS, _PEER_ROWS = 10, 200, 20
_PERMUTATIONS = (1, 4, 16, 64)
_WIDTHS, _WIDE_TRAINING_ROWS, _WIDE_ROWS = (10, 100, 1000), 1000, 40


def beside_shap(data: Sequence[Dataset], seed: int) -> pd.DataFrame:
    """Of each table's first ten columns, on rows that the stack has not seen."""
    concrete = bundled_table("modeldata", "concrete")
    strength = concrete.pop("compressive_strength").to_numpy()
    tables = [(own.label, StackedClassifier, own.X.iloc[:, :_COLUMNS], own.y) for own in data]
    rows = []
    for label, make, X, y in [
        *tables,
        ("modeldata::concrete", StackedRegressor, concrete, strength),
    ]:
        new, old = np.split(np.random.default_rng(seed).permutation(len(X)), [_ROWS])
        model = make(random_state=seed, n_jobs=1).fit(X.iloc[old], y[old])
        rows.append({"data": label} | _compared(model, X.iloc[new], seed))
    return pd.DataFrame(rows)


def _compared(model: Any, X: pd.DataFrame, seed: int) -> dict[str, float]:
    """shap gets more permutations until its error is as low as ours, or the most of them."""
    games = games_of(model, X)
    codes = np.column_stack([pd.factorize(cells)[0] for _, cells in games.table.items()])
    values = [pd.factorize(cells)[1].array for _, cells in games.table.items()]

    def play(rows: np.ndarray) -> np.ndarray:
        places = rows.T.astype(np.intp)
        cells = (own.take(at, allow_fill=True) for own, at in zip(values, places, strict=True))
        return games.play(pd.DataFrame(dict(zip(X, cells, strict=True))))[:, -1]

    exact = shap.explainers.Exact(play, codes[-1:])(codes[:-1], silent=True).values
    explain(model, X[:2])
    ours, few = explain(model, X).values, exact[:_PEER_ROWS]
    seconds, _ = cpu_seconds(partial(explain, model, X[:_PEER_ROWS]))
    error, peer = (
        _error(ours[:_PEER_ROWS], few),
        shap.explainers.Permutation(play, codes[-1:], seed=seed),
    )
    peer(codes[:1], max_evals=2 * X.shape[1] + 1, silent=True)
    for n in _PERMUTATIONS:
        work = partial(peer, codes[:_PEER_ROWS], max_evals=n * (2 * X.shape[1] + 1), silent=True)
        peer_seconds, theirs = cpu_seconds(work)
        if _error(theirs.values, few) <= error:
            break
    return {
        "same_three_in_order": (_leading(ours) == _leading(exact)).all(axis=1).mean(),
        "error": error,
        "ms_a_row": 1000 * seconds / _PEER_ROWS,
        "shap_permutations": n,
        "shap_error": _error(theirs.values, few),
        "times_faster": peer_seconds / seconds,
    }


def as_columns_grow(seed: int) -> pd.DataFrame:
    rows = []
    for width in _WIDTHS:
        X, classes, _ = generate(shape := Shape(_WIDE_TRAINING_ROWS, width), seed)
        model = StackedClassifier(random_state=seed, n_jobs=1).fit(X, classes)
        explain(model, X[:1], max_evals=32)
        seconds, _ = cpu_seconds(partial(explain, model, X[:_WIDE_ROWS]))
        rows.append({"data": shape.label("survey"), "ms_a_row": 1000 * seconds / _WIDE_ROWS})
    return pd.DataFrame(rows)


def _leading(values: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(values).round(9), kind="stable")[:, :N_RANKED]


def _error(values: np.ndarray, exact: np.ndarray) -> float:
    """The root mean square error, over that of the exact values."""
    return float(np.linalg.norm(values - exact) / np.linalg.norm(exact))
