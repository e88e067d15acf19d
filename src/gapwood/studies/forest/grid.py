"""Cross-validating every method on a table: whole, with its gaps, and with their rows deleted."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.datasets.dataset import Dataset
from gapwood.forest.proximity import ProximityForestClassifier, ProximityForestRegressor
from gapwood.missing.ampute import ampute
from gapwood.pipeline.clock import each_with_cpu_seconds
from gapwood.pipeline.crossfit import Fit, Maker, Records, assign_folds, by_family, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.names import (
    BART,
    BART2,
    BOOSTING,
    COMPLETE,
    DELETED,
    IMPUTED,
    LEVEL,
    MEAN,
    NO_GAPS,
    RF,
    TEST_GAPS,
    TRUE_COLUMNS,
)
from gapwood.studies.forest.variants import ONE_THREAD, forests
from gapwood.studies.masks import Condition

_LEAST_TRAINING_ROWS = 10
Settings = Mapping[str, Any]
# BART's usual fixed prior, k = 2: 1.5 probit units, or about a quarter of the range of y.
_BARTM: Settings = {"soft": False, "sparse": False, "prior_sd": 1.5}


def run_grid(
    records: Records,
    data: Dataset,
    conditions: Iterable[Condition],
    *,
    name: str,
    models: Mapping[str, Any],
    n_folds: int,
    seed: int,
) -> None:
    """Adds held-out "predictions", and a line about each of the "fits", to `records`."""
    seed = derive_seed(seed, name)
    folds = assign_folds(data, n_folds, seed)
    predict = by_family(classes=_probabilities, continuous=_intervals)[data.family]
    with threadpool_limits(1):
        for mechanism, rate, masked in conditions:
            keys = {"data": data.label, "design": name, "mechanism": mechanism, "rate": rate}
            for arm, trainable in _arms((mechanism, rate), masked, folds):
                for method, make in contenders(data.family, arm == IMPUTED, **models).items():
                    fitted = fits(masked, folds, make, derive_seed(seed, method), trainable)
                    for seconds, fit in each_with_cpu_seconds(fitted):
                        records.add("fits", _about(fit, seconds), **keys, cases=arm, method=method)
                        tested = {arm: data.X.iloc[fit.rows]}
                        if arm == IMPUTED:
                            tested[TEST_GAPS] = fit.X
                        for cases, X in tested.items():
                            rows = {"family": data.family, "fold": fit.fold, "row": fit.rows}
                            part = pd.DataFrame(rows | predict(fit, X, data))
                            records.add("predictions", part, **keys, cases=cases, method=method)


def run_wide(
    data: Dataset, *, name: str, rates: Iterable[float], seed: int, **settings: Any
) -> Records:
    """A real table as it is, and with each share of all its cells removed at random."""
    conditions: list[Condition] = [(*NO_GAPS, data)]
    for rate in rates:
        masked = ampute(data.X, "mcar", rate, random_state=derive_seed(seed, name, rate))
        conditions.append(("mcar", rate, data._replace(X=masked)))
    records = Records()
    run_grid(records, data, conditions, name=name, seed=seed, **settings)
    return records


def recovery(importances: pd.Series) -> dict[str, float]:
    """How many true columns are among the five most important, and their share of importance."""
    true = importances[TRUE_COLUMNS]
    # Strictly above the sixth, or a tie would go to the true columns for standing first.
    sixth = importances.nlargest(len(true) + 1).iloc[-1]
    return {"found": (true > sixth).sum(), "true_share": true.sum() / (importances.sum() or 1)}


def _arms(
    condition: tuple[str, float], masked: Dataset, folds: np.ndarray
) -> Iterator[tuple[str, np.ndarray | bool]]:
    """Each arm with the rows that it may train on. Deletion is left out where it leaves too few."""
    if condition == NO_GAPS:
        yield COMPLETE, True
        return
    yield IMPUTED, True
    whole = masked.X.notna().all(axis=1).to_numpy()
    left = [masked.y[whole & (folds != fold)] for fold in np.unique(folds)]
    if all(len(y) >= _LEAST_TRAINING_ROWS and len(np.unique(y)) > 1 for y in left):
        yield DELETED, whole


def _about(fit: Fit, seconds: float) -> pd.DataFrame:
    row = {"fold": fit.fold, "seconds": seconds, "found": np.nan, "true_share": np.nan}
    if hasattr(fit.model, "feature_importances_") and set(TRUE_COLUMNS) <= set(fit.X):
        row |= recovery(pd.Series(fit.model.feature_importances_, fit.X.columns))
    return pd.DataFrame([row])


def _intervals(fit: Fit, X: pd.DataFrame, data: Dataset) -> dict[str, Any]:
    bounded = hasattr(fit.model, "predict_interval")
    lower, upper = fit.model.predict_interval(X, LEVEL) if bounded else (np.nan, np.nan)
    return {"y": fit.y, "mean": fit.model.predict(X), "lower": lower, "upper": upper}


def _probabilities(fit: Fit, X: pd.DataFrame, data: Dataset) -> dict[str, Any]:
    """p0, p1, ... for the classes in sorted order."""
    classes = np.unique(data.y)
    # Deletion can remove a class from training, and the model then gives it no chance.
    shares = np.zeros((len(classes), len(X)))
    shares[np.searchsorted(classes, fit.model.classes_)] = fit.model.predict_proba(X).T
    return {"y": np.searchsorted(classes, fit.y)} | {f"p{k}": p for k, p in enumerate(shares)}


def contenders(
    family: str,
    has_gaps: bool,
    *,
    brf: Settings,
    rf: Settings,
    bart: Settings,
    boosting: Settings,
) -> dict[str, Maker]:
    """Without gaps, a forest still grows the trees of all its imputations, to keep arms alike."""
    if not has_gaps:
        brf = {**brf, "n_trees": brf["n_trees"] * brf["n_imputations"]}
    proximity, sums, boosted = by_family(
        classes=(ProximityForestClassifier, BARTClassifier, HistGradientBoostingClassifier),
        continuous=(ProximityForestRegressor, BARTRegressor, HistGradientBoostingRegressor),
    )[family]
    return forests(family, **brf) | {
        RF: partial(proximity, **rf, **ONE_THREAD),
        BART2: partial(sums, **_BARTM, **bart, **ONE_THREAD),
        BART: partial(sums, **bart, **ONE_THREAD),
        BOOSTING: partial(boosted, **boosting),
        MEAN: by_family(classes=DummyClassifier, continuous=lambda **_: DummyRegressor())[family],
    }
