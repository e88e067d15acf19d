"""Cross-validating every method on a table: whole, with its gaps, and with their rows deleted."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gapwood.datasets.dataset import Dataset
from gapwood.missing.ampute import ampute
from gapwood.pipeline.clock import both_seconds
from gapwood.pipeline.crossfit import Fit, Records, assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.models import contenders
from gapwood.studies.forest.names import (
    COMPLETE,
    DELETED,
    IMPUTED,
    LEVEL,
    NO_GAPS,
    TEST_GAPS,
    TRUE_COLUMNS,
)
from gapwood.studies.masks import Condition

_LEAST_TRAINING_ROWS = 10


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
    with threadpool_limits(1):
        for mechanism, rate, masked in conditions:
            keys = {"data": data.label, "design": name, "mechanism": mechanism, "rate": rate}
            for arm, trainable in _arms((mechanism, rate), masked, folds):
                for method, make in contenders(data.has_amounts, arm == IMPUTED, **models).items():
                    fitted = fits(masked, folds, make, derive_seed(seed, method), trainable)
                    for _ in range(folds.max() + 1):
                        _, seconds, fit = both_seconds(fitted.__next__)
                        about = _about(fit, seconds)
                        records.add("fits", about, **keys, cases=arm, method=method)
                        tested = {arm: data.X.iloc[fit.rows]}
                        if arm == IMPUTED:
                            tested[TEST_GAPS] = fit.X
                        for cases, X in tested.items():
                            part = _predictions(fit, X, data)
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


def _predictions(fit: Fit, X: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """A `mean` with its interval, or p0, p1, ... for the classes in sorted order."""
    model, columns = fit.model, {"fold": fit.fold, "row": fit.rows}
    if data.has_amounts:
        bounded = hasattr(model, "predict_interval")
        lower, upper = model.predict_interval(X, LEVEL) if bounded else (np.nan, np.nan)
        said = {"y": fit.y, "mean": model.predict(X), "lower": lower, "upper": upper}
        return pd.DataFrame(columns | said)
    classes = np.unique(data.y)
    # Deletion can remove a class from training, and the model then gives it no chance.
    shares = np.zeros((len(X), len(classes)))
    shares[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(X)
    said = {f"p{k}": share for k, share in enumerate(shares.T)}
    return pd.DataFrame(columns | {"y": np.searchsorted(classes, fit.y)} | said)
