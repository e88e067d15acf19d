import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from gapwood.core.base import TableClassifier
from gapwood.core.outcomes import Classes, Continuous, Count, NonNegative
from gapwood.core.outcomes.numbers import setting_for
from gapwood.core.target import relative_weights

RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.2, 3, 300)


@pytest.mark.parametrize("family", [Continuous(), Count(), NonNegative()])
def test_a_loss_is_scikit_learns_deviance(family):
    mean = np.random.default_rng(1).gamma(2, size=300)
    y = np.random.default_rng(2).poisson(mean).astype(float)
    expected = metrics.mean_tweedie_deviance(y, mean, power=family.power)
    assert family.row_loss(mean[:, None], y).mean() == pytest.approx(expected)
    mae = family.metrics(mean[:, None], y, np.arange(300), WEIGHTS)["mae"][0]
    assert mae == pytest.approx(metrics.mean_absolute_error(y, mean, sample_weight=WEIGHTS))


def test_weighted_scores_of_classes_are_scikit_learns():
    rng = np.random.default_rng(1)
    risk = rng.uniform(0.05, 0.95, 300).round(1).clip(0.05, 0.95)
    y = (rng.random(300) < risk).astype(int)
    ours = Classes.of([0, 1]).metrics(np.c_[1 - risk, risk], y, np.arange(300), WEIGHTS)
    theirs = {"auc": "roc_auc_score", "log_loss": "log_loss", "brier": "brier_score_loss"}
    for name, score in theirs.items():
        assert ours[name][0] == pytest.approx(
            getattr(metrics, score)(y, risk, sample_weight=WEIGHTS)
        )


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (RNG.normal(size=500), "normal"),
        (RNG.normal(50, 10, 500).round(), "normal"),
        (np.append(RNG.normal(50, 10, 499), 9999), "normal"),
        (RNG.uniform(0, 1, 500), "normal"),
        (np.arange(500) % 2, "normal"),
        (RNG.poisson(0.02, 500), "count"),
        (RNG.negative_binomial(1, 0.2, 500), "count"),
        (RNG.lognormal(7, 1, 500).round(), "nonnegative"),
        (RNG.gamma(2, size=500) * (RNG.random(500) < 0.1), "nonnegative"),
    ],
)
def test_the_family_of_numbers_comes_from_the_data(y, expected):
    assert setting_for(y.astype(float)) == expected


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(1e-200, 1e200))
def test_scaling_weights_changes_no_bit(scale):
    assert (relative_weights(WEIGHTS * scale) == relative_weights(WEIGHTS)).all()
    assert relative_weights(np.full(9, scale)) is None


def test_a_row_of_weight_zero_teaches_no_class_and_no_level():
    model, X = TableClassifier(), pd.DataFrame({"job": list("aabz")})
    frame, target = model._learn(
        X, ["u", "v", "u", None], sample_weight=[2, 2, 2, 0], groups=[1] * 4
    )
    assert (list(frame["job"]), list(model.classes_), target.weights) == (
        list("aab"),
        ["u", "v"],
        None,
    )
    for wrong in ([1, 1, 1, -1], [1, 1, 1, np.nan], [0] * 4, [1]):
        with pytest.raises(ValueError, match="sample_weight"):
            model._learn(X, list("uvuv"), sample_weight=wrong)
