"""The leaderboard's peers, each with the preprocessing that a competent user would give it."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn import dummy, ensemble, linear_model, preprocessing
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

from gapwood.benchmarks import entrants
from gapwood.benchmarks.encoding import complete_numbers, median_imputer, one_hot_then
from gapwood.benchmarks.entrants import LEVEL, Entrant, Entrants, Split, means, probabilities, timed
from gapwood.benchmarks.r_peers import Command, run_r
from gapwood.pipeline.crossfit import by_family

_XGBOOST: dict[str, Any] = {"enable_categorical": True, "n_jobs": 1}
_FOREST_TREES = 500
_STOPPING = {"n_estimators": 3000, "learning_rate": 0.05, "early_stopping_rounds": 50}
_VALIDATION_SHARE = 0.15
_PENALTIES = np.logspace(-2, 5, 8)


def peer_entrants(r: Command) -> Entrants:
    """Those that are installed."""
    regression_forest = partial(ensemble.RandomForestRegressor, max_features=1 / 3)  # Breiman's
    classifiers = {
        entrants.BASELINE: timed(probabilities, dummy.DummyClassifier()),
        entrants.RANDOM_FOREST: timed(_forest, probabilities, ensemble.RandomForestClassifier),
        entrants.HISTOGRAM: timed(_boosted, probabilities, ensemble.HistGradientBoostingClassifier),
        entrants.XGBOOST: timed(_boosted, probabilities, partial(XGBClassifier, **_XGBOOST)),
        entrants.STOPPED: timed(
            partial(_early_stopping, stratify=True), probabilities, XGBClassifier
        ),
        entrants.LINEAR: timed(_logistic),
    }
    regressors = {
        entrants.BASELINE: timed(means, dummy.DummyRegressor()),
        entrants.RANDOM_FOREST: timed(_forest, means, regression_forest),
        entrants.HISTOGRAM: timed(_boosted, means, ensemble.HistGradientBoostingRegressor),
        entrants.XGBOOST: timed(_boosted, means, partial(XGBRegressor, **_XGBOOST)),
        entrants.STOPPED: timed(_early_stopping, means, XGBRegressor),
        entrants.LINEAR: timed(_ridge),
    }
    if find_spec("stochtree"):
        classifiers[entrants.STOCHTREE] = partial(_one_against_rest, timed(_stochtree_probit))
        regressors[entrants.STOCHTREE] = timed(_stochtree_normal)
    if r is not None:
        for name, task in (entrants.DBARTS, "dbarts"), (entrants.R_BART, "bart"):
            classifiers[name] = partial(_one_against_rest, partial(_in_r, r, task))
            regressors[name] = partial(_in_r, r, task)
    return by_family(classes=classifiers, continuous=regressors)


def _forest(predict: Callable, make: Any, split: Split) -> np.ndarray:
    forest = make(_FOREST_TREES, random_state=split.seed)
    return predict(make_pipeline(one_hot_then(), forest), split)


def _boosted(predict: Callable, make: Any, split: Split) -> np.ndarray:
    return predict(make(random_state=split.seed), _with_categories(split))


def _early_stopping(
    predict: Callable, make: Any, split: Split, stratify: bool = False
) -> np.ndarray:
    X, y, new, seed = _with_categories(split)
    X, check_X, y, check_y = train_test_split(
        X, y, test_size=_VALIDATION_SHARE, stratify=y if stratify else None, random_state=seed
    )
    model = make(subsample=0.8, colsample_bytree=0.8, random_state=seed, **_XGBOOST, **_STOPPING)
    return predict(model, Split(X, y, new, seed), eval_set=[(check_X, check_y)], verbose=False)


def _ridge(split: Split) -> np.ndarray:
    numbers = make_pipeline(median_imputer(), preprocessing.StandardScaler())
    ridge = linear_model.RidgeCV(_PENALTIES)
    mean = means(make_pipeline(one_hot_then(numbers), ridge), split)[:, :1]
    half_width = ndtri((1 + LEVEL) / 2) * np.sqrt(-ridge.best_score_)  # of leave-one-out errors
    return mean + np.array([0, -half_width, half_width])


def _logistic(split: Split) -> np.ndarray:
    """On normal scores, against outliers."""
    scores = preprocessing.QuantileTransformer(
        n_quantiles=min(len(split.y), 200), output_distribution="normal", random_state=split.seed
    )
    numbers = make_pipeline(median_imputer(), scores, preprocessing.StandardScaler())
    logistic = linear_model.LogisticRegressionCV(Cs=1 / _PENALTIES[::-1], scoring="neg_log_loss")
    with warnings.catch_warnings(action="ignore"):
        return probabilities(make_pipeline(one_hot_then(numbers), logistic), split)


def _stochtree(split: Split, **settings: Any) -> tuple[Any, np.ndarray]:
    from stochtree import BARTModel

    model, (X, new) = BARTModel(), complete_numbers(split.X, split.new)
    with warnings.catch_warnings(action="ignore"):
        model.sample(X, split.y, general_params={"random_seed": split.seed} | settings)
    return model, new


def _stochtree_probit(split: Split) -> np.ndarray:
    from stochtree import OutcomeModel

    probit = OutcomeModel(outcome="binary", link="probit")
    model, new = _stochtree(split, outcome_model=probit, sample_sigma2_global=False)
    return model.predict(new, type="mean", terms="y_hat", scale="probability")


def _stochtree_normal(split: Split) -> np.ndarray:
    model, new = _stochtree(split)
    draws = model.predict(new, terms="y_hat")
    noise = np.random.default_rng(split.seed).standard_normal((10, *draws.shape))
    outcomes = draws + noise * np.sqrt(model.global_var_samples)
    bounds = np.quantile(outcomes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=(0, 2))
    return np.column_stack([draws.mean(axis=1), *bounds])


def _in_r(r: Command, task: str, split: Split) -> tuple[float, np.ndarray]:
    taken, found = run_r(r, task, split.X, split.y, split.new, split.seed)
    return taken, found.reshape(-1, len(split.new)).T


def _one_against_rest(probit: Entrant, split: Split) -> tuple[float, np.ndarray]:
    n_classes = int(split.y.max()) + 1
    labels = [1] if n_classes == 2 else range(n_classes)
    runs = [probit(split._replace(y=(split.y == label).astype(int))) for label in labels]
    seconds, risks = zip(*runs, strict=True)
    shares = np.column_stack([1 - risks[0], risks[0]] if n_classes == 2 else risks)
    return sum(seconds), shares / shares.sum(axis=1, keepdims=True)


def _with_categories(split: Split) -> Split:
    """Text as pandas categories with the training rows' levels, for native support."""
    X, new = split.X.copy(), split.new.copy()
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].astype("category")
        levels = X[name].cat.categories
        new[name] = pd.Categorical(new[name].where(new[name].isin(levels)), levels)
    return split._replace(X=X, new=new)
