"""What the shared suites of classifiers and regressors have in common."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier


def loans(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "monthly income": rng.lognormal(size=n_rows),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot"], n_rows),
            "children": pd.array(rng.integers(0, 4, n_rows), "Int64"),
            "owner": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
            "region": pd.Categorical(rng.choice(["north", "south", "west"], n_rows)),
        }
    )
    y = np.where(X["job"].isin(["clerk", "nurse"]) & (X["monthly income"] < 2), "bad", "good")
    for name in ("children", "owner", "opened", "region"):
        X.loc[rng.random(n_rows) < 0.2, name] = None
    return X, y


def losses(n_rows=400, seed=0):
    """The same loans with a continuous target: 10 if bad, else 0, plus standard normal noise."""
    X, y = loans(n_rows, seed)
    return X, 10.0 * (y == "bad") + np.random.default_rng(seed + 100).normal(size=n_rows)


def follow_up(n_rows=400, seed=0):
    """The same loans with the days to a default, which comes 30 times sooner if they are bad."""
    X, y = loans(n_rows, seed)
    rng = np.random.default_rng(seed + 100)
    days, end = rng.exponential(np.where(y == "bad", 10, 300)), rng.uniform(50, 400, n_rows)
    return X, pd.DataFrame({"default": days <= end, "days": np.minimum(days, end)})


def table_for(model, n_rows=400):
    if hasattr(model, "predict_survival"):
        return follow_up(n_rows)
    return (loans if is_classifier(model) else losses)(n_rows)


def expected(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
