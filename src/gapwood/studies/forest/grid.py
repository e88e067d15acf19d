"""Fitting every method to a table: whole, with its gaps, and with their rows deleted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from gapwood.pipeline.clock import each_with_cpu_seconds
from gapwood.pipeline.crossfit import (
    NEVER_SCORED,
    Fit,
    Maker,
    Records,
    assign_folds,
    by_family,
    fits,
)
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.designs import Condition, Split, real_splits
from gapwood.studies.forest.names import (
    BART,
    BART2,
    BOOSTING,
    BRF,
    COMPLETE,
    DEFAULT,
    DELETED,
    IMPUTED,
    LEVEL,
    MEAN,
    MIA,
    NO_GAPS,
    PUBLISHED,
    RF,
    TEST_GAPS,
    TRIED,
    TRUE_COLUMNS,
)
from gapwood.studies.forest.variants import ONE_THREAD, forests

_LEAST_TRAINING_ROWS = 10
Settings = Mapping[str, Any]
# BART's usual fixed prior, k = 2: 1.5 probit units, or about a quarter of the range of y.
_BARTM: Settings = {"soft": False, "sparse": False, "prior_sd": 1.5}


def run_cell(
    records: Records,
    design: str,
    condition: Condition,
    splits: Sequence[Split],
    *,
    models: Settings,
    seed: int,
) -> None:
    """Adds held-out "predictions", and a line about each of the "fits", to `records`."""
    family, (mechanism, rate) = splits[0].data.family, condition
    predict = by_family(classes=_probabilities, continuous=_intervals)[family]
    with threadpool_limits(1):
        for arm, (stratum, fold, data, masked, held_out), trainable in _arms(condition, splits):
            keys = {"data": data.label, "design": design, "mechanism": mechanism, "rate": rate}
            keys |= {"stratum": stratum, "fold": fold}
            tested = {arm: data.X[held_out]}
            if arm == IMPUTED:
                tested[TEST_GAPS] = masked[held_out]
            # One seed for all methods gives the two BRFs the same imputations.
            own, scored = derive_seed(seed, stratum, fold), np.where(held_out, 0, NEVER_SCORED)
            for method, make in contenders(family, arm == IMPUTED, **models).items():
                fitted = fits(data._replace(X=masked), scored, make, own, trainable)
                seconds, fit = next(each_with_cpu_seconds(fitted))
                records.add("fits", _about(fit, seconds), **keys, cases=arm, method=method)
                for cases, X in tested.items():
                    part = pd.DataFrame({"family": family, "row": fit.rows} | predict(fit, X, data))
                    records.add("predictions", part, **keys, cases=cases, method=method)


def run_wide(
    data: Dataset,
    *,
    name: str,
    rates: Iterable[float],
    gap_columns: int | None,
    n_folds: int,
    models: Settings,
    seed: int,
) -> Records:
    """A real table as it is, and with gaps at each rate."""
    records, seed = Records(), derive_seed(seed, name)
    folds = assign_folds(data, n_folds, seed)
    for condition in [NO_GAPS, *(("mcar", rate) for rate in rates)]:
        splits = real_splits(data, folds, condition[1], gap_columns, derive_seed(seed, *condition))
        run_cell(records, name, condition, list(splits), models=models, seed=seed)
    return records


def recovery(importances: pd.Series) -> dict[str, float]:
    """How many true columns are among the five most important, and their share of importance."""
    true = importances[TRUE_COLUMNS]
    # Strictly above the sixth, or a tie would go to the true columns for standing first.
    sixth = importances.nlargest(len(true) + 1).iloc[-1]
    return {"found": (true > sixth).sum(), "true_share": true.sum() / (importances.sum() or 1)}


def _arms(
    condition: Condition, splits: Sequence[Split]
) -> Iterator[tuple[str, Split, np.ndarray | bool]]:
    """Each arm with the rows that it may train on. Deletion is left out where it leaves too few."""
    yield from ((COMPLETE if condition == NO_GAPS else IMPUTED, split, True) for split in splits)
    whole = [(split, split.masked.notna().all(axis=1).to_numpy()) for split in splits]
    left = [split.data.y[rows & ~split.held_out] for split, rows in whole]
    enough = all(len(y) >= _LEAST_TRAINING_ROWS and len(np.unique(y)) > 1 for y in left)
    if condition != NO_GAPS and enough:
        yield from ((DELETED, split, rows) for split, rows in whole)


def _about(fit: Fit, seconds: float) -> pd.DataFrame:
    row = {"seconds": seconds, "found": np.nan, "true_share": np.nan}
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
    other_rivals: bool,
) -> dict[str, Maker]:
    """Without gaps, a forest still grows the trees of all its imputations, to keep arms alike."""
    if not has_gaps:
        brf = {**brf, "n_trees": brf["n_trees"] * brf["n_imputations"]}
    proximity, sums, boosted = by_family(
        classes=(ProximityForestClassifier, BARTClassifier, HistGradientBoostingClassifier),
        continuous=(ProximityForestRegressor, BARTRegressor, HistGradientBoostingRegressor),
    )[family]
    bayesian = forests(family, **brf)
    methods: dict[str, Maker] = {
        BART2: partial(sums, **_BARTM, **bart, **ONE_THREAD),
        DEFAULT: bayesian[DEFAULT],
        MEAN: by_family(classes=DummyClassifier, continuous=lambda **_: DummyRegressor())[family],
    }
    for name, tried in TRIED.items():
        methods[BRF[name]] = partial(bayesian[PUBLISHED], max_features=tried)
        methods[RF[name]] = partial(proximity, max_features=tried, **rf, **ONE_THREAD)
    if has_gaps:
        methods[MIA] = partial(bayesian[DEFAULT], missing="mia")
    if other_rivals:
        methods[BART] = partial(sums, **bart, **ONE_THREAD)
        methods[BOOSTING] = partial(boosted, **boosting)
    return methods
