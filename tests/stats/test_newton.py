import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import approx_fprime, lsq_linear
from scipy.special import log_softmax

from gapwood.stats.logistic import logistic_loss
from gapwood.stats.newton import minimise


def small_step(step, decrement):
    return np.abs(step).max() < 1e-7


def classes(n_classes, rng):
    terms = np.vstack([np.ones(200), rng.normal(size=(2, 200))])
    y = (rng.normal(size=(n_classes, 3)) @ terms + rng.gumbel(size=(n_classes, 200))).argmax(0)
    return terms, y, y == np.arange(n_classes)[:, None]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("start", [0.0, 3.0])
def test_a_logistic_fit_agrees_with_statsmodels(n_classes, start):
    terms, y, observed = classes(n_classes, np.random.default_rng(1))

    def loss(flat):
        slopes = flat.reshape(-1, 3)
        return logistic_loss(slopes, terms, observed[1:], reference=True, with_hessian=True)

    best, upper = minimise(loss, np.full(3 * n_classes - 3, start), small_step)
    fit = sm.MNLogit(y, terms.T).fit(disp=0)
    np.testing.assert_allclose(best, fit.params.T.ravel(), atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(upper.T @ upper), fit.cov_params(), atol=1e-5)
    assert loss(best)[0] == pytest.approx(-fit.llf)


@pytest.mark.parametrize("scale", [1, 1000])
def test_the_loss_without_a_reference_class_and_its_gradient(scale):
    rng = np.random.default_rng(0)
    (terms, _, observed), point = classes(3, rng), scale * rng.normal(size=9)

    def plain(flat):
        return -log_softmax(flat.reshape(3, 3) @ terms, axis=0)[observed].sum()

    loss, gradient, _ = logistic_loss(point.reshape(3, 3), terms, observed)
    assert loss == pytest.approx(plain(point))
    np.testing.assert_allclose(gradient, approx_fprime(point, plain, 1e-6), atol=1e-2)


@pytest.mark.parametrize("seed", range(10))
def test_bounded_least_squares_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(30, 6)), rng.normal(size=30)

    def loss(point):
        errors = A @ point - b
        return errors @ errors / 2, A.T @ errors, A.T @ A

    best, _ = minimise(loss, rng.random(6), small_step, n_nonnegative=4)
    expected = lsq_linear(A, b, ([-np.inf] * 2 + [0] * 4, np.inf), "bvls").x
    np.testing.assert_allclose(best, expected, atol=1e-9)
    assert (best[2:] >= 0).all()
