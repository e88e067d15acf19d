"""Wall time on all cores, and added memory, of each of the library's operations on one table."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from gapwood.analysis.contributions import explain
from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.bayesnet.classifier import BMICClassifier
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.benchmarks.encoding import one_hot_then
from gapwood.benchmarks.survey.peers import PEER, PEER_READER, PEER_TREES, PLAIN_FOREST, READER
from gapwood.benchmarks.survey.shapes import BY_ROWS, SHAPES, Shape, generate
from gapwood.core.outcomes import family_of
from gapwood.decide.information import value_of_information
from gapwood.dependence.mic import mic_matrix
from gapwood.ensemble.members import default_members
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.forest.estimators import BayesianForestClassifier, BayesianForestRegressor
from gapwood.missing.mice import MICE
from gapwood.neural.estimators import BNNClassifier, PBNClassifier
from gapwood.pipeline.clock import peak_megabytes, wall_seconds
from gapwood.storage.files import load, save
from gapwood.table.reading import read_table

CLASSIFIERS: list[Any] = [
    StackedClassifier,
    BARTClassifier,
    BayesianTreeClassifier,
    BayesianForestClassifier,
    BMICClassifier,
    BNNClassifier,
    PBNClassifier,
]
REGRESSORS: list[Any] = [StackedRegressor, BARTRegressor, BayesianForestRegressor]
NEW_ROWS, VALUED_GAPS, EXPLAINED_ROWS, MIC_COLUMNS = 2000, 1000, 50, 3
_WARM_UP = Shape(150, 6)
_BRIEF_SECONDS = 0.15
_RISING = {"x0": 1}


def survey_shape(name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each model, and one for each other operation."""
    shape = SHAPES[name]
    table, small = _with_counts(shape, seed), _with_counts(_WARM_UP, seed)
    X = table[0]
    new = X.iloc[np.arange(NEW_ROWS) % len(X)]
    makers = {make.__name__: (make, 1) for make in CLASSIFIERS}
    makers |= {PLAIN_FOREST: (_plain_forest, 1), PEER: (_peer, 1)}
    if shape.n_classes == 2:
        makers |= {make.__name__: (make, 2) for make in REGRESSORS}
    if name in BY_ROWS:
        makers["StackedClassifier, monotone"] = partial(StackedClassifier, monotonic_cst=_RISING), 1
        makers["StackedRegressor, counts"] = partial(StackedRegressor, family="count"), 3
    models, kept = [], None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for label, (make, target) in makers.items():
            _model_row(make(random_state=seed), small[0], small[target], small[0], file)
            model = make(random_state=seed)
            row = _model_row(model, X, table[target], new, file)
            models.append({"model": label} | row)
            kept = kept or model
        list(_operations(CLASSIFIERS[0]().fit(*small[:2]), small[0], file))
        others = pd.DataFrame(_operations(kept, X, file))
    keys = {"data": shape.label(name.replace("_", " ")), "shape": name}
    return pd.DataFrame(models).assign(**keys), others.assign(**keys)


def _with_counts(shape: Shape, seed: int) -> tuple[Any, ...]:
    X, classes, latent = generate(shape, seed)
    return X, classes, latent, np.random.default_rng(seed).poisson(np.exp(latent / 3))


def _plain_forest(random_state: int) -> Any:
    """As many trees and candidate columns as the peer, without imputation or inner folds."""
    return default_members(True)["forest"].set_params(n_trees=PEER_TREES, random_state=random_state)


def _peer(random_state: int) -> Any:
    forest = RandomForestClassifier(PEER_TREES, n_jobs=-1, random_state=random_state)
    return make_pipeline(one_hot_then(), forest)


def _model_row(
    model: Any, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, file: Path
) -> dict[str, float]:
    megabytes, fit = peak_megabytes(partial(wall_seconds, partial(model.fit, X, y)))
    outputs = family_of(model).outputs
    row = {
        "fit": fit,
        "fit_MB": megabytes,
        "predict": _steady_seconds(partial(outputs, model, new)),
    }
    is_ours = hasattr(model, "predict_draws")
    for name in ("draws", "interval") if is_ours else ():
        row[name] = _steady_seconds(partial(getattr(model, f"predict_{name}"), new))
    if not is_ours:  # its threads take longer to start than one row does
        model[-1].set_params(n_jobs=1)
    singles = [wall_seconds(partial(outputs, model, new.iloc[[i]])) for i in range(7)]
    row["one_row_ms"] = 1000 * float(np.median(singles))
    row["save"] = _steady_seconds(partial(save if is_ours else joblib.dump, model, file))
    row["load"] = _steady_seconds(partial(load if is_ours else joblib.load, file))
    row["file_MB"] = file.stat().st_size / 1e6
    file.unlink()
    return row


def _operations(model: Any, X: pd.DataFrame, file: Path) -> Iterator[dict[str, Any]]:
    X.to_csv(file, index=False)
    imputer = MICE(random_state=0)
    n_valued = np.searchsorted(X.isna().sum(axis=1).cumsum(), VALUED_GAPS) + 1
    numbers = X.select_dtypes("number").iloc[:, :MIC_COLUMNS]
    work: dict[str, Callable[[], object]] = {
        "MICE.fit_draw": partial(imputer.fit_draw, X),
        "MICE.transform": partial(imputer.transform, X),
        f"value_of_information, up to {VALUED_GAPS:,} gaps": partial(
            value_of_information, model, imputer, X.iloc[:n_valued]
        ),
        f"explain, {EXPLAINED_ROWS} rows": partial(explain, model, X[:EXPLAINED_ROWS]),
        f"mic_matrix, {numbers.shape[1]} columns": partial(mic_matrix, numbers),
        READER: partial(read_table, file),
        PEER_READER: partial(pd.read_csv, file),
    }
    for name, task in work.items():
        megabytes, seconds = peak_megabytes(partial(_steady_seconds, task))
        yield {"operation": name, "seconds": seconds, "added_MB": megabytes}
    file.unlink()


def _steady_seconds(work: Callable[[], object]) -> float:
    """Brief work is run three times, and the median counts."""
    first = wall_seconds(work)
    others = [wall_seconds(work) for _ in range(2 * (first < _BRIEF_SECONDS))]
    return float(np.median([first, *others]))
