"""What docs/model-files.md says of the training data in a file, shown with marked cells."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import gapwood
from gapwood.analysis.saved_study import save_study
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.ensemble.kernel import KernelRegressor
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.neighbours import NeighboursClassifier
from gapwood.table.reading import read_file

N_ROWS = 997  # a prime, so that an array with one entry for each row shows in its size
_FOREST = {"n_trees": 4, "n_imputations": 2, "n_sweeps": 1, "n_folds": 2}
_CHAINS = {"n_chains": 2, "n_burn": 20, "n_draws": 8, "thin": 1}


def marked():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=["a", "b", "c"])
    amounts = X["a"] + rng.normal(size=N_ROWS)
    X["c"] = X["c"].mask(rng.random(N_ROWS) < 0.2)
    X["email"] = [f"secret{i}@example.org" for i in range(N_ROWS)]
    X["town"] = np.where(np.arange(N_ROWS) < 40, X["email"].str.replace("@", " of "), "Lyon")
    return X.set_axis([f"secret row {i}" for i in range(N_ROWS)]), amounts.to_numpy()


X, AMOUNTS = marked()


def content(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def found(values, text):
    """Whether each number is in the file: in double or single precision, or written out."""
    return np.array(
        [
            value.tobytes() in text
            or np.float32(value).tobytes() in text
            or str(value).encode() in text
            for value in np.asarray(values)
        ]
    )


def assert_no_rows(path):
    text = content(path)
    assert b"secret" not in text
    shapes = re.findall(rb'"(\w+)":\{"array":\["[^"]+",\[([\d,]*)\]', text)
    by_row = {name for name, shape in shapes if str(N_ROWS).encode() in shape.split(b",")}
    assert shapes
    assert by_row <= {b"errors"}  # held-out errors, in order of size
    cells = np.array([found(X[name], text) for name in "ab"])
    assert (cells.sum(axis=1) <= 64 + 2).all()  # a linear model's quantiles, and chance
    assert found(AMOUNTS, text).sum() <= 2


@pytest.mark.parametrize(
    "model",
    [
        gapwood.BayesianTreeClassifier(gamma=1.0, **_CHAINS),
        gapwood.BayesianForestClassifier(**_FOREST),
        gapwood.BayesianForestRegressor(**_FOREST),
        gapwood.BayesianForestRegressor.as_published(n_trees=4, n_imputations=2),
        gapwood.BARTRegressor(n_trees=3, **_CHAINS),
        gapwood.BMICClassifier(n_draws=8),
        KernelRegressor(),
        NeighboursClassifier(),
        gapwood.StackedClassifier({"b": BoostedClassifier(), "l": LinearClassifier()}, n_folds=2),
        gapwood.StackedRegressor({"linear": LinearRegressor()}, n_folds=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_prediction_model_holds_no_rows(model, tmp_path):
    y = AMOUNTS if "Regressor" in type(model).__name__ else AMOUNTS > 0
    gapwood.save(model.set_params(random_state=0).fit(X, y), tmp_path / "m")
    assert_no_rows(tmp_path / "m")


def test_a_study_adds_none(tmp_path):
    X.to_csv(tmp_path / "table.csv", index=False)
    table = read_file(tmp_path / "table.csv")
    model = LinearRegressor().fit(table.frame, AMOUNTS)
    save_study(tmp_path / "m", model, table.frame, reading=table.reading)
    text = content(tmp_path / "m")
    assert b"secret" not in text
    assert b"Lyon" in text
    assert found(X["a"], text).sum() <= 64 + 2


def test_a_proximity_forest_needs_leave_to_save_its_table(tmp_path):
    forest = gapwood.ProximityForestClassifier(n_trees=2, n_rounds=0)
    for model in (forest, gapwood.SoftVoteClassifier({"forest": forest})):
        with pytest.raises(ValueError, match="every training row"):
            gapwood.save(model.fit(X, AMOUNTS > 0), tmp_path / "m")
        assert not (tmp_path / "m").exists()
    gapwood.save(forest, tmp_path / "m", training_rows=True)
    assert found(X["a"], content(tmp_path / "m")).all()


def test_an_imputer_holds_donors_unless_its_method_needs_none(tmp_path):
    shares = {}
    for method in ("auto", "norm"):
        gapwood.save(gapwood.MICE(1, 1, method).fit(X[["a", "b", "c"]]), tmp_path / "m")
        shares[method] = found(X["a"], content(tmp_path / "m")).mean()
    assert shares["auto"] > 0.5
    assert shares["norm"] < 0.01
