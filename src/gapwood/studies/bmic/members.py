"""The twelve models that the ensembles are made of, fitted on one set of training months."""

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
from gapwood.neural.estimators import BNNClassifier, PBNClassifier
from gapwood.studies.bmic import names
from gapwood.studies.bmic.baselines import label_shares
from gapwood.studies.bmic.designs import Split

_PLATT_FOLDS = 5


class Recipe(NamedTuple):
    """`models` is that section of the settings. Without `edges`, the paper's BMIC learns them."""

    target: str
    edges: Sequence[tuple[str, str]]
    models: Mapping[str, Any]

    def network(self, seed: int) -> BMICClassifier:
        """The paper's variant, with three states for every price."""
        structure = list(self.edges) or None
        return BMICClassifier(structure, target=self.target, n_bins=3, random_state=seed, n_jobs=1)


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


def edges_of(members: Mapping[str, Any]) -> pd.DataFrame:
    return pd.concat(members[name].edges_.assign(model=name) for name in names.NETWORKS)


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
