import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gapwood.analysis.preparation import prepare
from gapwood.analysis.settings import Analysis


@pytest.fixture(scope="session")
def loans():
    """Makes a table in which debt raises the risk, and so does a missing income."""

    def make(n=400, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "debt": rng.normal(size=n).round(3),
                "income": np.where(rng.random(n) < 0.25, np.nan, rng.normal(50, 9, n).round(2)),
                "noise": rng.normal(size=n).round(3),
                "job": rng.choice(["office", "sales", "self"], n),
            }
        )
        risk = expit(1.5 * frame["debt"] + 2 * frame["income"].isna() - 1.5)
        return frame.assign(y=np.where(rng.random(n) < risk, "bad", "good"))

    return make


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """Saves a table as CSV, and returns it prepared, with its settings."""

    def make(frame, **given):
        frame.to_csv(path := tmp_path_factory.mktemp("table") / "table.csv", index=False)
        settings = Analysis(file=str(path), **{"target": "y"} | given)
        return prepare(settings, 0), settings

    return make
