"""One series through both designs. Each member is fitted once; ensembles are made afterwards."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from gapwood.bayesnet.classifier import BMICClassifier
from gapwood.datasets.prices import Prices
from gapwood.datasets.prices_simulation import true_probabilities
from gapwood.neural.estimators import BNNClassifier, PBNClassifier
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.folds import stratified_folds
from gapwood.studies.bmic import names
from gapwood.studies.bmic.designs import (
    Split,
    label_shares,
    last_month,
    majority,
    random_splits,
    rolling_origins,
)
from gapwood.studies.bmic.names import FORECASTS, INNER, SPLITS, TEST, TRAINING

_PLATT_FOLDS = 5


class Recipe(NamedTuple):
    """`models` is that section of the settings. Without `edges`, the paper's BMIC learns them."""

    target: str
    edges: Sequence[tuple[str, str]]
    models: Mapping[str, Any]

    def network(self, seed: int) -> BMICClassifier:
        """The paper's variant, with three states for every price."""
        structure = list(self.edges) or None
        return BMICClassifier(
            structure, target=self.target, n_bins=names.N_STATES, random_state=seed, n_jobs=1
        )


def fit_members(
    split: Split, training: np.ndarray, asked: np.ndarray, recipe: Recipe, seed: int
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Each member's (asked, labels) probabilities, and the fitted members."""
    seen, y = np.unique(split.labels[training], return_inverse=True)
    # Prices that have hardly moved yet leave nothing to tell apart, or nothing to tell it by.
    if len(seen) == 1 or split.X.iloc[training].nunique().max() <= 1:
        shares = label_shares(split.labels[training], split.n_labels)
        return dict.fromkeys(names.MEMBERS, np.tile(shares, (len(asked), 1))), {}
    raw = split.X.iloc[training], split.X.iloc[asked]
    scaler = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit(raw[0])
    scaled = scaler.transform(raw[0]), scaler.transform(raw[1])
    members = _bayesian(recipe, seed) | _classic(recipe.models, y, seed)
    predictions = {}
    for name, member in members.items():
        X, new = scaled if name in names.CLASSICS else raw
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the epochs are a stated setting
            member.fit(X, y)
        shares = np.asarray(member.predict_proba(new), float)
        predictions[name] = np.zeros((len(asked), split.n_labels))
        predictions[name][:, seen] = shares / shares.sum(axis=1, keepdims=True)
    return predictions, members


def _bayesian(recipe: Recipe, seed: int) -> dict[str, Any]:
    shared: Any = {"random_state": seed, "n_jobs": 1}
    return {
        names.BMIC: recipe.network(seed),
        names.DEFAULT_BMIC: BMICClassifier(target=recipe.target, **shared),
        names.BNN: BNNClassifier(**recipe.models["nets"], **shared),
        names.PBN: PBNClassifier(**recipe.models["nets"], graph=recipe.network(seed), **shared),
    }


def _classic(models: Mapping[str, Any], y: np.ndarray, seed: int) -> dict[str, Any]:
    """With their libraries' defaults, as Algorithm 1 writes them."""
    rarest, every = np.bincount(y).min(), np.arange(len(y))
    folds = min(rarest, _PLATT_FOLDS) if rarest > 1 else [(every, every)]
    return {
        names.LOGISTIC: LogisticRegression(),
        names.SVM: CalibratedClassifierCV(SVC(), cv=folds, ensemble=False),
        names.FOREST: RandomForestClassifier(models["n_trees"], random_state=seed),
        names.MLP: MLPClassifier(max_iter=models["n_epochs"], random_state=seed),
        names.XGBOOST: XGBClassifier(n_estimators=models["n_trees"], n_jobs=1, random_state=seed),
        names.KNN: KNeighborsClassifier(),
        names.NAIVE_BAYES: GaussianNB(),
        names.TREE: DecisionTreeClassifier(random_state=seed),
    }


def run_series(
    prices: Prices,
    n_labels: int,
    splits: Mapping[str, Any],
    forecasts: Mapping[str, Any],
    models: Mapping[str, Any],
    seed: int,
) -> tuple[Records, Any]:
    """The records `predictions`, `cuts` and `edges`, and the paper's BMIC of the first split."""
    records, first = Records(), None
    recipe = Recipe(prices.target, prices.edges, models)
    drawn = random_splits(prices, n_labels, splits["repeats"], splits["test_share"], seed)
    for number, split in enumerate(drawn):
        own_seed = derive_seed(seed, SPLITS, number)
        keys = {"data": prices.label, "design": SPLITS, "split": number}
        members = _fit_outer(records, prices, split, recipe, own_seed, keys)
        if not members:
            raise ValueError(
                f"{prices.label}: there is nothing to learn. Either {prices.target!r} is at its "
                "highest in most months, which gives all one label, or no other price changes."
            )
        for name in names.NETWORKS:
            records.add("edges", members[name].edges_.assign(model=name), **keys)
        first = first or members[names.BMIC]
        folds = stratified_folds(
            split.labels[split.training], splits["inner_folds"], None, own_seed
        )
        for fold in range(folds.max() + 1):
            kept, left_out = split.training[folds != fold], split.training[folds == fold]
            predicted, _ = fit_members(split, kept, left_out, recipe, derive_seed(own_seed, fold))
            records.add(
                "predictions", _rows(prices, split, left_out, predicted), **keys, role=INNER
            )
    recipe = recipe._replace(edges=())  # a given graph has no earlier months in it
    for number, split in enumerate(rolling_origins(prices, n_labels, **forecasts)):
        keys = {"data": prices.label, "design": FORECASTS, "split": number}
        _fit_outer(records, prices, split, recipe, derive_seed(seed, FORECASTS, number), keys)
    return records, first


def _fit_outer(
    records: Records, prices: Prices, split: Split, recipe: Recipe, seed: int, keys: dict[str, Any]
) -> dict[str, Any]:
    is_forecast = keys["design"] == FORECASTS
    asked = split.test if is_forecast else np.concatenate([split.training, split.test])
    predicted, members = fit_members(split, split.training, asked, recipe, seed)
    predicted |= {
        names.MAJORITY: majority(split)[asked],
        names.LAST_MONTH: last_month(split)[asked],
    }
    if prices.simulated:
        predicted[names.TRUTH] = true_probabilities(prices, split.cuts, is_forecast)[asked]
    roles = np.tile(np.where(np.isin(asked, split.test), TEST, TRAINING), len(predicted))
    records.add("predictions", _rows(prices, split, asked, predicted), **keys, role=roles)
    cuts = pd.DataFrame(
        {"cut": split.cuts, "training": len(split.training), "test": len(split.test)}
    )
    records.add("cuts", cuts, **keys)
    return members


def _rows(
    prices: Prices, split: Split, months: np.ndarray, predicted: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    rows = {
        "model": np.repeat(list(predicted), len(months)),
        "month": np.tile(prices.frame.index[months].astype(str), len(predicted)),
        "y": np.tile(split.labels[months], len(predicted)),
    }
    shares = np.concatenate(list(predicted.values()))
    return pd.DataFrame(rows | {f"p{label}": column for label, column in enumerate(shares.T)})
