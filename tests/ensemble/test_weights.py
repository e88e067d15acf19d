import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from gapwood.core.outcomes import Classes, Continuous
from gapwood.core.target import Target
from gapwood.ensemble.weights import model_average, stack


def classes(labels, held_out):
    return Target(Classes.of(range(held_out.shape[2])), labels)


def opinions(n_rows, n_classes=3, seed=0):
    """Two independent pieces of evidence, whose product is the truth, and a useless member."""
    rng = np.random.default_rng(seed)
    evidence = 0.8 * rng.normal(size=(3, n_rows, n_classes))
    truth = softmax(evidence[0] + evidence[1], axis=1)
    labels = (rng.random((n_rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    return softmax(evidence, axis=2), labels, truth


def test_independent_evidence_is_multiplied():
    held_out, labels, truth = opinions(20_000)
    pool = stack(held_out, classes(labels, held_out))
    np.testing.assert_allclose(pool.weights, [1, 1, 0], atol=0.06)
    assert (
        np.abs(pool.combine(Classes.of(range(held_out.shape[2])), held_out) - truth).mean() < 0.01
    )


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(5, 300), st.integers(2, 4), st.integers(0, 1000))
def test_the_weights_are_those_that_a_general_optimiser_finds(n_rows, n_classes, seed):
    held_out, labels, _ = opinions(n_rows, n_classes, seed)
    average = np.full(n_classes, 1 / n_classes)
    scores = np.log(held_out / average + 0.005)

    def objective(point):
        weights, shift = point[:3], point[3:]
        logs = log_softmax(np.tensordot(weights, scores, 1) + shift, axis=1)
        prior = 10 * (np.square(weights - 1 / 3).sum() + (weights.sum() - 1) ** 2)
        return prior + 5 * shift @ shift - logs[np.arange(n_rows), labels].sum()

    bounds = [(0, None)] * 3 + [(None, None)] * n_classes
    best = minimize(objective, np.zeros(3 + n_classes), bounds=bounds, tol=1e-12).x
    np.testing.assert_allclose(
        stack(held_out, classes(labels, held_out), baseline=average).weights, best[:3], atol=1e-4
    )


def test_continuous_members_get_the_true_weights_and_the_standard_errors_of_least_squares():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(2, 20_000))
    y = 0.55 * members[0] + 0.45 * members[1] + rng.normal(size=20_000) + 100
    pool = stack(members[..., None] + 100, Target(Continuous(), y))
    np.testing.assert_allclose(pool.weights, [0.55, 0.45], atol=0.02)
    np.testing.assert_allclose(pool.drawn.std(axis=0), 20_000**-0.5, rtol=0.15)


def test_intervals_of_the_weights_cover_the_truth():
    covered = []
    for seed in range(40):
        held_out, labels, _truth = opinions(1500, 2, seed)
        # Both members are right on average, so that the prior does not pull against the truth.
        members = softmax(2 * np.log(held_out[:2]), axis=2)
        lower, upper = np.quantile(
            stack(members, classes(labels, members)).drawn, [0.05, 0.95], axis=0
        )
        covered += list((lower < 0.5) & (upper > 0.5))
    assert 0.8 <= np.mean(covered) <= 0.98


def test_a_member_that_is_sure_and_wrong_cannot_make_a_class_impossible():
    held_out, labels, _ = opinions(500)
    held_out[0] = np.eye(3)[held_out[0].argmax(axis=1)]
    assert (
        stack(held_out, classes(labels, held_out))
        .combine(Classes.of(range(held_out.shape[2])), held_out)
        .min()
        > 1e-3
    )


def test_without_held_out_rows_the_prior_stands():
    none, average = np.empty((2, 0, 2)), np.array([0.5, 0.5])
    pool = stack(none, classes(np.empty(0, int), none), prior=np.array([3.0, 1]), baseline=average)
    np.testing.assert_allclose(pool.weights, [0.75, 0.25])


def test_model_averaging_is_bayes_rule():
    held_out = np.array([[[0.8, 0.2], [0.4, 0.6]], [[0.5, 0.5], [0.5, 0.5]]])
    labels = np.array([0, 1])
    assert model_average(
        held_out, classes(labels, held_out), np.random.default_rng(0)
    ).weights == pytest.approx([0.48 / 0.73, 0.25 / 0.73])
    pool = model_average(held_out, classes(labels, held_out), np.random.default_rng(0))
    assert pool.combine(Classes.of(range(held_out.shape[2])), held_out)[0, 0] == pytest.approx(
        (0.48 * 0.8 + 0.25 * 0.5) / 0.73
    )


def test_a_member_that_separates_the_classes_takes_over_from_timid_ones():
    labels = np.arange(120) % 4
    right = np.eye(4)[labels]
    held_out = softmax([7 * right, right, right, right], axis=2)
    pooled = stack(held_out, classes(labels, held_out), prior=np.array([1, 3, 1, 1])).combine(
        Classes.of(range(held_out.shape[2])), held_out
    )
    assert pooled[np.arange(120), labels].min() > 0.99  # the prior's weights give 0.7
