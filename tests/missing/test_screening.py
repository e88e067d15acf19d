import numpy as np
import pandas as pd
import pytest

from gapwood import MICE
from gapwood.missing.screening import _forward


def wide(shared, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(150, 400)) + shared * rng.normal(size=(150, 1)))
    X = X.add_prefix("x")
    X["y"] = X["x0"] + X["x1"] + 0.5 * rng.normal(size=150)
    return X, X.mask(rng.random(X.shape) < 0.1)


def test_forward_selection_equals_refitting_at_each_step():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(80, 30)) + rng.normal(size=(80, 1))
    matrix[:, 0] = 1
    gaps, allowed = np.arange(20), np.arange(30) > 2
    matrix[gaps, 1] = 0
    single = matrix.astype(np.float32)
    chosen = _forward(single.T @ single, single, gaps, 1, np.array([0, 2]), allowed, 6, 0.0)[0]
    used = [0, 2]
    for _ in range(5):
        rest = [t for t in range(3, 30) if t not in used]
        squares = [np.linalg.lstsq(matrix[20:, [*used, t]], matrix[20:, 1])[1][0] for t in rest]
        used.append(rest[np.argmin(squares)])
    assert chosen.tolist() == used[2:]


@pytest.mark.parametrize("shared", [0, 1])
def test_a_wide_table_finds_its_few_relations_and_its_factor(shared):
    whole, gappy = wide(shared)
    imputer = MICE(3, 4, random_state=0).fit(gappy)
    assert imputer.n_factors_ == shared
    assert {"y", "x1"} <= set(imputer.predictors_["x0"])
    left_out = imputer.left_out("x0")
    assert sorted([*left_out["predictor"], *imputer.predictors_["x0"], "x0"]) == sorted(whole)
    squares = (imputer.transform(gappy) - whole)[gappy.isna()] ** 2
    assert np.nanmean(squares) < 1.15  # the noise floor is 1
    assert squares["x0"].mean() < 0.7


def test_always_use_and_the_bound_on_predictors():
    imputer = MICE(1, 1, always_use=["x7"], max_predictors=2, random_state=0).fit(wide(0)[1])
    assert all("x7" in used for name, used in imputer.predictors_.items() if name != "x7")
    assert max(map(len, imputer.predictors_.values())) == 2


def test_too_many_named_predictors_are_screened_among_themselves():
    named = [f"x{j}" for j in range(1, 300)]
    imputer = MICE(1, 1, predictors={"y": named}, random_state=0).fit(wide(1)[1])
    assert "x1" in imputer.predictors_["y"]
    assert set(imputer.predictors_["y"]) < set(named)
