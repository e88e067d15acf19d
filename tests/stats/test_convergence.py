import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from gapwood.stats.convergence import convergence

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parents[1] / "reference"


def chains(column):
    return pd.read_csv(REFERENCE / "chains_input.csv")[column].to_numpy().reshape(4, 500)


def naive_rhat(draws):
    def classical(values):
        z = stats.norm.ppf((stats.rankdata(values) - 3 / 8) / (values.size + 1 / 4))
        z = z.reshape(values.shape)
        n = z.shape[1]
        return np.sqrt((n - 1) / n + z.mean(axis=1).var(ddof=1) / z.var(axis=1, ddof=1).mean())

    halves = np.vstack(np.hsplit(draws, 2))
    return max(classical(halves), classical(abs(halves - np.median(halves))))


@pytest.mark.parametrize("column", ["iid", "ar_09", "ar_negative", "shifted", "drifting"])
def test_rhat_follows_the_published_formula(column):
    assert convergence(chains(column)).rhat == pytest.approx(naive_rhat(chains(column)), rel=1e-4)


def test_agrees_with_coda_and_sees_the_drift_that_coda_misses():
    cases = json.loads((REFERENCE / "chains_expected.json").read_text())
    coda = {case["column"]: case["gelman_all_draws"]["point"] for case in cases}
    assert convergence(chains("iid")).rhat == pytest.approx(coda["iid"], abs=0.005)
    assert min(convergence(chains("shifted")).rhat, coda["shifted"]) > 1.2
    assert convergence(chains("drifting")).rhat > 1.1 > coda["drifting"]
    assert convergence(chains("drifting")[:1]).rhat > 1.1
    assert convergence(chains("iid")[:1, :499]).rhat < 1.02


@pytest.mark.parametrize("rho", [0, 0.9, -0.5])
def test_ess_is_that_of_an_autoregression(rho):
    draws = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(4, 25_000)))
    assert convergence(draws).ess == pytest.approx(draws.size * (1 - rho) / (1 + rho), rel=0.1)


def test_each_series_is_judged_alone():
    draws = np.random.default_rng(0).normal(size=(2, 50, 2, 3))
    draws[:, :, 0, 0] = 0.3
    draws[:, :, 0, 1] = [[0.1], [0.7]]
    draws[0, 3, 0, 2] = np.nan
    rhat, ess = convergence(draws)
    np.testing.assert_array_equal(rhat[0], [1, np.inf, np.nan])
    assert ess[0, 0] == 100
    assert ess[0, 1] < 5
    assert (rhat[1, 2], ess[1, 2]) == convergence(draws[:, :, 1, 2])


@pytest.mark.parametrize("shape", [(4, 3), (1, 7), (2, 0), (1, 1)])
def test_too_few_draws_say_nothing(shape):
    assert np.isnan(convergence(np.random.default_rng(0).normal(size=shape))).all()


def test_one_motionless_chain_says_nothing():
    assert np.isnan(convergence(np.ones((1, 100)))).all()


def test_needs_a_chain_axis():
    with pytest.raises(ValueError, match="chains, draws"):
        convergence(np.ones(10))
