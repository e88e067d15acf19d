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
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

from gapwood.benchmarks import names
from gapwood.benchmarks.encoding import one_hot_then
from gapwood.benchmarks.entrants import LEVEL, Entrant, Split, answers, timed
from gapwood.benchmarks.r_peers import Command, complete_numbers, run_r

_FOREST_TREES = 500
_STOPPING = {"n_estimators": 3000, "learning_rate": 0.05, "early_stopping_rounds": 50}
_VALIDATION_SHARE = 0.15
_PENALTIES = np.logspace(-2, 5, 8)


def peer_entrants(r: Command) -> dict[str, Entrant]:
    return {
        names.BASELINE: timed(_average),
        names.RANDOM_FOREST: timed(_forest),
        names.HISTOGRAM: timed(_histogram),
        names.XGBOOST: timed(_xgboost),
        names.STOPPED: timed(_stopped_xgboost),
        names.LINEAR: timed(_linear),
        names.STOCHTREE: partial(_class_by_class, _stochtree),
        names.DBARTS: partial(_class_by_class, partial(_in_r, r, "dbarts")),
        names.R_BART: partial(_class_by_class, partial(_in_r, r, "bart")),
    }


def _average(split: Split) -> np.ndarray:
    model = dummy.DummyRegressor() if split.has_amounts else dummy.DummyClassifier()
    return answers(model.fit(split.X, split.y), split)


def _forest(split: Split) -> np.ndarray:
    make = ensemble.RandomForestClassifier
    if split.has_amounts:
        make = partial(ensemble.RandomForestRegressor, max_features=1 / 3)  # Breiman's default
    model = make_pipeline(one_hot_then(), make(_FOREST_TREES, random_state=split.seed))
    return answers(model.fit(split.X, split.y), split)


def _histogram(split: Split) -> np.ndarray:
    split = _with_categories(split)
    make = ensemble.HistGradientBoostingClassifier
    if split.has_amounts:
        make = ensemble.HistGradientBoostingRegressor
    return answers(make(random_state=split.seed).fit(split.X, split.y), split)


def _xgboost(split: Split) -> np.ndarray:
    split = _with_categories(split)
    return answers(_booster(split).fit(split.X, split.y), split)


def _stopped_xgboost(split: Split) -> np.ndarray:
    split = _with_categories(split)
    strata = None if split.has_amounts else split.y
    X, check_X, y, check_y = train_test_split(
        split.X, split.y, test_size=_VALIDATION_SHARE, stratify=strata, random_state=split.seed
    )
    model = _booster(split, subsample=0.8, colsample_bytree=0.8, **_STOPPING)
    return answers(model.fit(X, y, eval_set=[(check_X, check_y)], verbose=False), split)


def _linear(split: Split) -> np.ndarray:
    """The penalty is cross-validated. A logistic model gets normal scores, against outliers."""
    filler = SimpleImputer(strategy="median", add_indicator=True)
    if split.has_amounts:
        numbers = make_pipeline(filler, preprocessing.StandardScaler())
        model = make_pipeline(one_hot_then(numbers), linear_model.RidgeCV(_PENALTIES))
        found = answers(model.fit(split.X, split.y), split)
        reach = ndtri((1 + LEVEL) / 2) * np.sqrt(-model[-1].best_score_)  # of leave-one-out errors
        return found[:, :1] + [0, -reach, reach]
    scores = preprocessing.QuantileTransformer(
        n_quantiles=min(len(split.y), 200), output_distribution="normal", random_state=split.seed
    )
    numbers = make_pipeline(filler, scores, preprocessing.StandardScaler())
    logistic = linear_model.LogisticRegressionCV(Cs=1 / _PENALTIES[::-1], scoring="neg_log_loss")
    with warnings.catch_warnings(action="ignore"):
        return answers(make_pipeline(one_hot_then(numbers), logistic).fit(split.X, split.y), split)


def _stochtree(split: Split) -> tuple[float, np.ndarray] | None:
    if find_spec("stochtree") is None:
        return None
    import stochtree

    def answer(split: Split) -> np.ndarray:
        X, new = complete_numbers(split.X, split.new)
        settings: dict[str, Any] = {"random_seed": split.seed}
        if not split.has_amounts:
            probit = stochtree.OutcomeModel(outcome="binary", link="probit")
            settings |= {"outcome_model": probit, "sample_sigma2_global": False}
        model = stochtree.BARTModel()
        with warnings.catch_warnings(action="ignore"):
            model.sample(X, split.y, general_params=settings)
        if not split.has_amounts:
            return model.predict(new, type="mean", terms="y_hat", scale="probability")
        draws = model.predict(new, terms="y_hat")
        noise = np.random.default_rng(split.seed).standard_normal((10, *draws.shape))
        outcomes = draws + noise * np.sqrt(model.global_var_samples)
        bounds = np.quantile(outcomes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=(0, 2))
        return np.column_stack([draws.mean(axis=1), *bounds])

    return timed(answer)(split)


def _in_r(r: Command, task: str, split: Split) -> tuple[float, np.ndarray] | None:
    if r is None:
        return None
    taken, found = run_r(r, task, split.X, split.y, split.new, split.seed)
    return taken, found.reshape(3, -1).T if split.has_amounts else found


def _class_by_class(
    probit: Callable[[Split], tuple[float, np.ndarray] | None], split: Split
) -> tuple[float, np.ndarray] | None:
    """A model for amounts or two classes gets several classes one against the rest."""
    if split.has_amounts:
        return probit(split)
    n_classes, total, risks = int(split.y.max()) + 1, 0.0, []
    for label in range(n_classes == 2, n_classes):
        if (result := probit(split._replace(y=(split.y == label).astype(int)))) is None:
            return None
        total += result[0]
        risks.append(result[1])
    shares = np.column_stack([1 - risks[0], risks[0]] if n_classes == 2 else risks)
    return total, shares / shares.sum(axis=1, keepdims=True)


def _booster(split: Split, **settings: Any) -> Any:
    make = XGBRegressor if split.has_amounts else XGBClassifier
    return make(enable_categorical=True, n_jobs=1, random_state=split.seed, **settings)


def _with_categories(split: Split) -> Split:
    """Text as pandas categories with the training rows' levels, for native support."""
    X, new = split.X.copy(), split.new.copy()
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].astype("category")
        levels = X[name].cat.categories
        new[name] = pd.Categorical(new[name].where(new[name].isin(levels)), levels)
    return split._replace(X=X, new=new)
