import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.liquidity import liquidity
from gapwood.datasets.loaders import generate_dataset
from gapwood.datasets.xor import xor


def test_xor_is_the_sign_of_a_product():
    X, y = xor(20_000, random_state=0)
    assert (y == (np.sign(X["x1"]) == np.sign(X["x2"]))).all()
    assert X.std().tolist() == pytest.approx([12**-0.5, 12**-0.5, 0.2], rel=0.02)


def test_xor_noise_and_gaps_come_at_their_rates_on_the_same_values():
    clean, truth = xor(20_000, random_state=0)
    X, y = xor(20_000, label_noise=0.1, gap_rate=0.2, random_state=0)
    assert (y != truth).mean() == pytest.approx(0.1, abs=0.01)
    assert X.isna().mean().tolist() == pytest.approx([0.2] * 3, abs=0.01)
    pd.testing.assert_frame_equal(X.fillna(clean), clean)
    with pytest.raises(ValueError, match="gap_rate"):
        xor(10, gap_rate=10)


def test_liquidity_has_the_papers_shape_and_informative_gaps():
    X, y = liquidity(random_state=0)
    gaps = X.isna()
    assert (X.shape, y.sum(), gaps.any().sum()) == ((20_000, 26), 2200, 14)
    assert gaps.to_numpy().mean() == pytest.approx(0.24, abs=0.005)
    assert gaps["VAR10"].mean() == pytest.approx(27_742 / 30_000, abs=1e-4)
    from_gaps_alone = LogisticRegression().fit(gaps[::2], y[::2]).decision_function(gaps[1::2])
    assert roc_auc_score(y[1::2], from_gaps_alone) > 0.6


def test_a_label_tells_what_was_generated():
    assert generate_dataset("xor", seed=0, gap_rate=0.1).label == "XOR (generated, 10% gaps)"
    assert "stand-in" in generate_dataset("liquidity", seed=0, n_rows=50).label


def test_a_data_set_survives_its_file_and_groups_its_identical_rows(tmp_path):
    X = pd.DataFrame({"a": [1.5, np.nan, 1.5, np.nan], "b": ["u", "w", "v", "w"]})
    Dataset.of(X, [0, 1, 0, 0], "Mine").write(tmp_path / "data.parquet")
    data = Dataset.read(tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(data.X, X)
    assert (data.y.tolist(), data.groups.tolist(), data.label) == (
        [0, 1, 0, 0],
        [0, 1, 2, 1],
        "Mine",
    )


def test_a_data_set_keeps_its_outcome_family_on_disk(tmp_path):
    X, path = pd.DataFrame({"x": [1, 2, 3]}), tmp_path / "data.parquet"
    for name, y in {"binary": [0, 1, 1], "multiclass": [0, 1, 2], "continuous": [0, 1, 1]}.items():
        Dataset.of(X, y, name, continuous=name == "continuous").write(path)
        assert Dataset.read(path).family == name
