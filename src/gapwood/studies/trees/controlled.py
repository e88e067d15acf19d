"""Section 3.4: models tuned and cross-validated under each kind and rate of injected gaps."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.crossfit import NEVER_SCORED, Maker, Records, assign_folds, cross_predict
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.scores import row_scores
from gapwood.studies.masks import Condition

Tuning = Mapping[str, int]
"""`rows`, the most that are set aside; `trials`; and the `folds` of each trial."""

_SMALLEST_PART = 4  # tuning takes at most a quarter of the rows


class Contender(NamedTuple):
    """`suggest` turns an optuna trial into settings; `while_tuning` makes those fits cheaper."""

    make: Maker
    suggest: Callable[[Any], dict[str, Any]] | None = None
    while_tuning: Mapping[str, Any] = {}


def folds_beside_tuning(data: Dataset, n_folds: int, most_rows: int, seed: int) -> np.ndarray:
    """Folds in which the rows that tuning will see are never scored."""
    n_parts = max(_SMALLEST_PART, math.ceil(len(data.y) / most_rows))
    scored = np.flatnonzero(assign_folds(data, n_parts, derive_seed(seed, "tuning rows")) > 0)
    folds = np.full(len(data.y), NEVER_SCORED)
    folds[scored] = assign_folds(data.take(scored), n_folds, seed)
    return folds


def run_conditions(
    data: Dataset,
    conditions: Iterable[Condition],
    contenders: Mapping[str, Contender],
    n_folds: int,
    tuning: Tuning,
    seed: int,
) -> Records:
    folds, records = folds_beside_tuning(data, n_folds, tuning["rows"], seed), Records()
    for mechanism, rate, masked in conditions:
        # One seed, so that all methods are tuned on the same folds too.
        own_seed = derive_seed(seed, mechanism, rate)
        for method, contender in contenders.items():
            keys = {"data": data.label, "mechanism": mechanism, "rate": rate, "method": method}
            settings = {}
            if contender.suggest:
                aside = masked.take(np.flatnonzero(folds == NEVER_SCORED))
                settings = tune(aside, contender, tuning, own_seed)
                records.add("tuned", pd.DataFrame({"settings": [json.dumps(settings)]}), **keys)
            predictions = cross_predict(
                masked, folds, partial(contender.make, **settings), own_seed
            )
            share = masked.X.isna().to_numpy().mean()
            records.add("predictions", predictions, **keys, missing_share=share)
    return records


def tune(data: Dataset, contender: Contender, tuning: Tuning, seed: int) -> dict[str, Any]:
    """The settings with the least cross-validated log loss, by Bayesian optimisation (TPE)."""
    import optuna

    suggest, folds = contender.suggest, assign_folds(data, tuning["folds"], seed)
    assert suggest is not None

    def log_loss(trial: optuna.Trial) -> float:
        make = partial(contender.make, **suggest(trial), **contender.while_tuning)
        predictions = cross_predict(data, folds, make, derive_seed(seed, "tuning"))
        return float(row_scores(predictions["y"], predictions["p"]).mean())

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(tuning["trials"] // 3, 2))
    study = optuna.create_study(sampler=sampler)
    study.optimize(log_loss, n_trials=tuning["trials"])
    return suggest(optuna.trial.FixedTrial(study.best_params))
