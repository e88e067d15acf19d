"""BMIC on the three-state network of Table 1's graph: the edges found, and inference by pgmpy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bayesnet.classifier import BMICClassifier
from gapwood.datasets.rice_graph import EDGES, TARGET, sample_states
from gapwood.pipeline.clock import cpu_seconds

GAP_SHARES = (0.0, 0.3)
_DATA = "Simulated: three states on the graph of Table 1"
_REPEATS = 3


def against_pgmpy(training_rows: int, new_rows: int, n_seeds: int, seed: int) -> pd.DataFrame:
    """A line for each share of cells blanked at random, in training and in prediction."""
    records = []
    for share in GAP_SHARES:
        *streams, new = np.random.default_rng(seed).spawn(n_seeds + 1)
        models = [
            BMICClassifier(random_state=rng).fit(*simulate(training_rows, share, rng))
            for rng in streams
        ]
        found, false = np.transpose([recovery(model) for model in models])
        records.append(
            {
                "data": _DATA,
                "gap_share": share,
                "training_rows": training_rows,
                "seeds": n_seeds,
                "mean_edges_found": found.mean(),
                "fewest_edges_found": found.min(),
                "mean_false_edges": false.mean(),
                "most_false_edges": false.max(),
            }
            | _compare_inference(models[0], simulate(new_rows, share, new)[0])
        )
    return pd.DataFrame(records)


def simulate(n_rows: int, gap_share: float, seed: Any) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(seed)
    X = sample_states(n_rows, rng)
    y = X.pop(TARGET)
    return X.mask(rng.random(X.shape) < gap_share), y


def recovery(model: BMICClassifier) -> tuple[int, int]:
    """The numbers of true and of false edges, whichever way they point."""
    true = set(map(frozenset, EDGES))
    found = set(map(frozenset, model.edges_[["parent", "child"]].to_numpy()))
    return len(found & true), len(found - true)


def pgmpy_predictor(model: BMICClassifier) -> Callable[[pd.DataFrame], np.ndarray]:
    """pgmpy's variable elimination on `model.states(X)`, with one query for each distinct row."""
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(model.to_pgmpy())

    def query(row: tuple) -> np.ndarray:
        cells = zip(model.nodes_[:-1], row, strict=True)
        evidence = {node: state for node, state in cells if state is not None}
        return engine.query([model.target_], evidence, show_progress=False).values

    def predict(states: pd.DataFrame) -> np.ndarray:
        rows = list(map(tuple, states.to_numpy()))
        answers = {row: query(row) for row in dict.fromkeys(rows)}
        return np.array([answers[row] for row in rows])

    return predict


def _compare_inference(model: BMICClassifier, X: pd.DataFrame) -> dict[str, Any]:
    """Our time starts from the raw table, and pgmpy's from the states."""
    states, predict = model.states(X), pgmpy_predictor(model)
    model.set_params(n_jobs=1)
    seconds = min(cpu_seconds(lambda: model.predict_proba(X))[0] for _ in range(_REPEATS))
    pgmpy_seconds, theirs = cpu_seconds(lambda: predict(states))
    return {
        "new_rows": len(X),
        "distinct_rows": len(states.drop_duplicates()),
        "largest_difference": np.abs(model.predict_proba(X) - theirs).max(),
        "seconds": seconds,
        "pgmpy_seconds": pgmpy_seconds,
        "ratio": pgmpy_seconds / seconds,
    }
