"""Fits CatBoost, LightGBM or AutoGluon within a CPU time. Its environment has no gapwood.

Arguments: FOLDER PEER METRIC SECONDS SEED
Reads FOLDER/train and new, as Parquet; writes FOLDER/out, as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.model_selection import KFold, ParameterSampler, StratifiedKFold

folder, peer, metric = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
budget, seed = float(sys.argv[4]), int(sys.argv[5]) % 2**31
Predict = Callable[[pd.DataFrame], np.ndarray]
FOLDS, ROUNDS, PATIENCE, POOL_STEPS = 5, 10_000, 50, 25
REGRESSION = metric == "rmse"
# For each library, the settings to try first and the ranges of the search. The very first converge
# quickly, so that even a short time gives a finished model.
SEARCH: dict[str, tuple[list[dict], dict]] = {
    "CatBoost": (
        [
            {"learning_rate": 0.2, "one_hot_max_size": 50, "border_count": 64},
            {"learning_rate": 0.07, "max_ctr_complexity": 1, "nan_mode": "Max"},
        ],
        {
            "learning_rate": loguniform(0.04, 0.2),
            "depth": randint(3, 9),
            "l2_leaf_reg": loguniform(0.5, 10),
            "rsm": uniform(0.5, 0.5),
            "one_hot_max_size": [2, 10, 50],
            "nan_mode": ["Min", "Max"],
        },
    ),
    "LightGBM": (
        [{"learning_rate": 0.1}, {"learning_rate": 0.05, "extra_trees": True}],
        {
            "learning_rate": loguniform(0.015, 0.1),
            "num_leaves": [4, 8, 16, 31, 64, 128],
            "min_child_samples": [2, 5, 10, 20, 40],
            "colsample_bytree": uniform(0.4, 0.6),
            "subsample": uniform(0.7, 0.3),
            "reg_lambda": loguniform(0.001, 10),
            "extra_trees": [False, True],
            "min_data_per_group": [5, 20, 100],
        },
    ),
}


def read(name: str) -> pd.DataFrame:
    table = pd.read_parquet(folder / name)
    numbers = table.select_dtypes(["number", "bool"]).columns.difference(["target"])
    return table.astype(dict.fromkeys(numbers, float))


def catboost_fold(train: tuple, check: tuple, settings: dict, deadline: float) -> Predict:
    text = train[0].select_dtypes("category").columns.tolist()

    def pool(X: pd.DataFrame, y: Any = None) -> Any:
        return catboost.Pool(X.astype(dict.fromkeys(text, str)), y, text, thread_count=1)

    class InTime:
        def after_iteration(self, info: Any) -> bool:
            return time.process_time() < deadline

    make = catboost.CatBoostRegressor if REGRESSION else catboost.CatBoostClassifier
    model = make(ROUNDS, thread_count=1, random_seed=seed, allow_writing_files=False, **settings)
    stopping = {"early_stopping_rounds": PATIENCE, "callbacks": [InTime()]}
    model.fit(pool(*train), eval_set=pool(*check), verbose=False, **stopping)
    predict = model.predict if REGRESSION else model.predict_proba
    return lambda X: predict(pool(X), thread_count=1)


def lightgbm_fold(train: tuple, check: tuple, settings: dict, deadline: float) -> Predict:
    def in_time(state: Any) -> None:
        if time.process_time() > deadline:
            raise lightgbm.callback.EarlyStopException(
                state.iteration, state.evaluation_result_list
            )

    make = lightgbm.LGBMRegressor if REGRESSION else lightgbm.LGBMClassifier
    model = make(
        n_estimators=ROUNDS, subsample_freq=1, n_jobs=1, random_state=seed, verbose=-1, **settings
    )
    stopping = [lightgbm.early_stopping(PATIENCE, verbose=False), in_time]
    model.fit(*train, eval_X=check[0], eval_y=check[1], callbacks=stopping)
    return model.predict if REGRESSION else model.predict_proba


def searched(fit_fold: Callable[..., Predict], train: pd.DataFrame) -> tuple[Predict, int]:
    """Bags of early-stopped models under random settings until the time is spent, then a pool."""
    end = time.process_time() + budget
    X, y = train.drop(columns="target"), train["target"].to_numpy()
    splitter = (KFold if REGRESSION else StratifiedKFold)(FOLDS, shuffle=True, random_state=seed)
    folds = list(splitter.split(X, y))
    order = np.concatenate([check for _, check in folds])
    first, ranges = SEARCH[peer]
    bags, held_out = [], []
    for settings in chain(first, ParameterSampler(ranges, sys.maxsize, random_state=seed)):
        bag, parts = [], []
        for done, (rows, check) in enumerate(folds):
            deadline = (now := time.process_time()) + (end - now) / (FOLDS - done)
            own, other = (X.iloc[rows], y[rows]), (X.iloc[check], y[check])
            bag.append(fit_fold(own, other, settings, deadline))
            parts.append(bag[-1](other[0]))
        bags.append(bag)
        held_out.append(np.concatenate(parts))
        if time.process_time() > end - 0.02 * budget:
            break
    chosen = [predict for k in selected(np.array(held_out), y[order]) for predict in bags[k]]
    return lambda new: np.mean([predict(new) for predict in chosen], axis=0), len(bags)


def selected(held_out: np.ndarray, y: np.ndarray) -> list[int]:
    """Greedy ensemble selection with replacement (Caruana et al., 2004), by the training loss."""
    if not REGRESSION:
        held_out = held_out[:, np.arange(len(y)), y]
    picks, losses = [], []
    for size in range(1, POOL_STEPS + 1):
        tried = (held_out[picks].sum(axis=0) + held_out) / size
        loss = (np.square(tried - y) if REGRESSION else -np.log(tried)).mean(axis=1)
        picks.append(int(loss.argmin()))
        losses.append(loss.min())
    return picks[: np.argmin(losses) + 1]


def autogluon(train: pd.DataFrame, seconds: float, **options: Any) -> tuple[Predict, int]:
    """If no model is ready in time, it starts again with twice as long."""
    problem = {"roc_auc": "binary", "log_loss": "multiclass", "rmse": "regression"}[metric]
    path = str(folder / f"models-{len(train)}-{seconds}")
    predictor = TabularPredictor("target", problem, metric, path, verbosity=2)
    predictor.fit(
        train,
        time_limit=seconds,
        num_cpus=1,
        num_gpus=0,
        raise_on_no_models_fitted=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        **options,
    )
    if not (n_models := len(predictor.model_names(level=1))):
        if seconds > 100 * max(budget, 1):
            raise RuntimeError("AutoGluon fitted no model.")
        return autogluon(train, 2 * seconds, **options)
    predict = predictor.predict if REGRESSION else predictor.predict_proba
    return lambda new: predict(new).to_numpy(), n_models


train = read("train")
if peer == "AutoGluon":
    # It keeps its limit by this clock, by which a busy machine would cut its share.
    epoch = time.time()
    time.time = lambda: epoch + time.process_time()
    from autogluon.tabular import TabularPredictor

    # A tiny fit of each kind of model makes the imports that it puts off until then.
    tiny = {"GBM": {"num_boost_round": 1}, "CAT": {"iterations": 1}, "XGB": {"n_estimators": 1}}
    tiny |= {"RF": {"n_estimators": 1}, "NN_TORCH": {"num_epochs": 1}}
    few = train.head(100) if REGRESSION else train.groupby("target").head(30)
    autogluon(few, 90, hyperparameters=tiny)
    start = time.process_time()
    predict, n_models = autogluon(
        train,
        budget,
        presets="best_quality",
        dynamic_stacking=False,
        num_stack_levels=0,
        num_bag_folds=4,  # in a few seconds, its usual eight would each be cut short
        excluded_model_types=["FASTAI"],
    )
elif peer == "CatBoost":
    import catboost

    start = time.process_time()
    predict, n_models = searched(catboost_fold, train)
else:
    import lightgbm

    start = time.process_time()
    predict, n_models = searched(lightgbm_fold, train)
record = {"cpu_seconds": time.process_time() - start, "models": n_models}
record["version"] = version("autogluon.tabular" if peer == "AutoGluon" else peer)
record["predictions"] = predict(read("new")).tolist()
(folder / "out").write_text(json.dumps(record), "utf-8")
