"""Table 3: how long the trees and the forest take to fit and predict."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
from sklearn.dummy import DummyClassifier

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.pipeline.crossfit import Maker, Records, assign_folds, fits
from gapwood.studies.trees.names import BASE_RATE, DEFAULT, FOREST, PAPER
from gapwood.studies.trees.peers import forest
from gapwood.studies.trees.sampling import default_tree, paper_tree

_PAPER_TREES = 2000  # a forest's trees are independent, so its time is in proportion


def time_methods(
    datasets: Sequence[Dataset],
    *,
    benchmarks: Sequence[Mapping[str, Any]],
    n_folds: int,
    n_trees: int,
    default: Mapping[str, Any],
    threads: int,
    seed: int,
) -> Records:
    """One fold of each data set, fitted and predicted once by each method on `threads` threads."""
    records = Records()
    for tree in (paper_tree, default_tree):
        # The kernels are compiled or loaded before any clock starts.
        X, y = xor(100, random_state=0)
        tree(n_burn=10, n_draws=10, thin=1)().fit(X, y).predict_proba(X)
    for data, benchmark in zip(datasets, benchmarks, strict=True):
        paper = {name: benchmark[name] for name in ("min_leaf", "n_burn", "n_draws", "thin")}
        trees = {"n_estimators": n_trees, "min_samples_leaf": benchmark["forest_min_leaf"]}
        methods: dict[str, tuple[Maker, Mapping[str, Any]]] = {
            PAPER: (paper_tree(**paper, n_jobs=threads), paper),
            DEFAULT: (default_tree(**default, n_jobs=threads), default),
            FOREST: (partial(forest, **trees, n_jobs=threads), trees),
            BASE_RATE: (DummyClassifier, {}),
        }
        folds = assign_folds(data, n_folds, seed)
        for method, (make, settings) in methods.items():
            wall, cpu = time.perf_counter(), time.process_time()
            fit = next(fits(data, folds, make, seed))
            predictions = fit.predictions()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            row = {
                "seconds": wall,
                "cpu_seconds": cpu,
                "threads": threads,
                "rows": len(data.y),
                "columns": data.X.shape[1],
                "settings": ", ".join(f"{name}={value}" for name, value in settings.items()),
            }
            scale = _PAPER_TREES / n_trees if method == FOREST else 1
            row["cpu_seconds_at_printed_size"] = scale * cpu
            if method == FOREST and threads > 1:  # which add the trees up as they finish
                fit.model[-1].set_params(n_jobs=1)
                predictions = fit.predictions()
            records.add("timings", pd.DataFrame([row]), data=data.label, method=method)
            records.add("predictions", predictions, data=data.label, method=method)
    return records
