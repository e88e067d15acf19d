"""BART's sampler against its own prior, and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gapwood.bart.chain import TRACED, advance
from gapwood.bart.likelihoods import Response
from gapwood.bart.plan import BARTPlan
from gapwood.bart.sampler import empty_buffer, run_chain
from gapwood.bart.soft_splits import learn_scale
from gapwood.bart.state import MAX_LEAVES, NORMAL, PROBIT, Prior, initial_state
from gapwood.parallel import Progress
from gapwood.table.binning import Binning
from gapwood.table.schema import Schema
from gapwood.trees.candidates import list_candidates
from gapwood.trees.flat import LEAF

X = pd.DataFrame(
    {
        "number": [1, 2, 3, 5, 8, 13],
        "gappy": [1, None, 2, 3, None, 4],
        "kind": ["a", "b", "c", "a", "b", "c"],
    }
)
SPLIT_CHANCE = 0.8 / (1.0 + np.arange(MAX_LEAVES + 1))
N_TREES, N_ROUNDS = 2, 60_000


def leaves_under_the_prior(depth=0):
    """The probability of 0, 1, 2, ... leaves."""
    one_leaf = np.arange(MAX_LEAVES + 1) == 1
    if depth == MAX_LEAVES:
        return one_leaf
    below = leaves_under_the_prior(depth + 1)
    split = np.convolve(below, below)[: MAX_LEAVES + 1]
    return (1 - SPLIT_CHANCE[depth]) * one_leaf + SPLIT_CHANCE[depth] * split


@pytest.fixture(scope="module", params=[NORMAL, PROBIT], ids=["normal", "probit"])
def rounds(request):
    """Geweke's test: sweeps alternate with fresh data from the model, which keeps the prior."""
    binning, binned = Binning.learn(Schema.learn(X), X, lambda _: 10)
    candidates = list_candidates(binning.columns, "mia", "quantile")
    y = np.repeat([1, -1], 3) if request.param == PROBIT else np.zeros(6)
    data = Response(slice(None), request.param, y).on(
        candidates, learn_scale(binning, binned), binned
    )
    # Heavy-tailed scales would wander too slowly here; they have their own test below.
    prior = Prior(SPLIT_CHANCE, leaf_scale=0.5, mean_fade=0.4, sparse=True, adapts_leaves=False)
    state, scratch = initial_state(data, prior, N_TREES)
    state.hyper.concentration[0] = 1
    rng, trace, keep = np.random.default_rng(0), np.zeros((1, len(TRACED))), np.zeros(1, bool)
    buffer, states = empty_buffer(state, 0), []
    for _ in range(N_ROUNDS):
        fit = (state.response - state.residual)[:6]
        state.hyper.noise_variance[0] = 1
        state.residual[:6] = rng.normal(size=6)
        state.response[:6] = fit + state.residual[:6]
        data.y[:] = np.sign(state.response[:6])
        advance(data, prior, state, scratch, trace, keep, buffer, rng)
        root, other = state.nodes[:2, 0]
        states.append(
            (
                state.n_nodes[0] // 2 + 1,
                state.bandwidth[0],
                state.hyper.concentration[0],
                *root.item()[:2],
                other["feature"],
                state.nodes[0, state.n_nodes[0] - 1]["value"],
            )
        )
    names = ["leaves", "bandwidth", "concentration", "feature", "rule", "other", "value"]
    return pd.DataFrame(states, columns=names), candidates


def test_tree_sizes_follow_the_prior(rounds):
    found = np.bincount(rounds[0]["leaves"], minlength=MAX_LEAVES + 1) / N_ROUNDS
    np.testing.assert_allclose(found, leaves_under_the_prior(), atol=0.02)


def test_leaves_bandwidths_and_concentration_follow_the_prior(rounds):
    states = rounds[0]
    assert stats.kstest(states["value"], stats.norm(0, 0.5).cdf).statistic < 0.02
    assert stats.kstest(states["bandwidth"], stats.expon(0, 0.4).cdf).statistic < 0.03
    share = states["concentration"] / (states["concentration"] + 3)
    assert stats.kstest(share, stats.beta(0.5, 1).cdf).statistic < 0.06


def test_rules_follow_the_prior(rounds):
    states, candidates = rounds
    gappy = candidates.features[1]
    rules = candidates.rules[gappy["first"] : gappy["stop"]]
    drawn = states.query("feature == 1")["rule"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(drawn, rules["upper"] - rules["lower"], atol=0.03)


def test_two_splits_share_a_feature_as_often_as_the_sparse_prior_says(rounds):
    both = rounds[0].query(f"feature != {LEAF} and other != {LEAF}")

    def same(share):
        concentration = 3 * share / (1 - share)
        return (concentration / 3 + 1) / (concentration + 1)

    expected = stats.beta(0.5, 1).expect(same)
    assert (both["feature"] == both["other"]).mean() == pytest.approx(expected, abs=0.04)


def test_without_splits_the_variances_have_their_integrated_posterior():
    y = np.array([1.2, 0.1, 2.0, 0.9, 1.6, 0.4])
    same = np.ones((6, 1))
    binning, binned = Binning.learn(Schema.learn(same), same, lambda _: 10)
    candidates = list_candidates(binning.columns, "mia", "quantile")
    data = Response(slice(None), NORMAL, y).on(candidates, learn_scale(binning, binned), binned)
    plan = BARTPlan(1, 1, 100, 40_000, 1, Prior(SPLIT_CHANCE, 0.7, 0.4, True, True))
    trace = run_chain(data, plan, np.random.SeedSequence(0), Progress()).trace

    grid = np.geomspace(1e-4, 1e3, 1500)
    noise, leaf = grid[:, None], grid[None, :]
    within = noise**-5 * np.exp(-6 * y.var() / 2 / noise**2)
    density = within * stats.norm.pdf(y.mean(), 0, np.hypot(leaf, noise / 6**0.5))
    density *= stats.halfcauchy.pdf(noise) * noise * stats.halfcauchy.pdf(leaf, scale=0.7) * leaf
    for column in (0, 1):
        marginal = density.sum(axis=1 - column)
        expected = np.log(grid) @ marginal / marginal.sum()
        assert np.log(trace[:, column]).mean() == pytest.approx(expected, abs=0.03)


def test_a_weighted_probit_has_the_posterior_of_its_weighted_likelihood():
    y, weights = np.tile([1, -1, -1], 10), np.tile([0.2, 3.0, 0.6], 10)
    same = np.ones((30, 1))
    binning, binned = Binning.learn(Schema.learn(same), same, lambda _: 10)
    candidates = list_candidates(binning.columns, "mia", "quantile")
    response = Response(slice(None), PROBIT, y, 0.0, weights)
    data = response.on(candidates, learn_scale(binning, binned), binned)
    plan = BARTPlan(1, 1, 100, 40_000, 1, Prior(SPLIT_CHANCE, 1.0, 0.4, True, False))
    draws = run_chain(data, plan, np.random.SeedSequence(0), Progress()).sums.values

    grid = np.linspace(-5, 5, 2001)
    density = stats.norm.pdf(grid) * np.exp(weights @ stats.norm.logcdf(y[:, None] * grid))
    mean = np.average(grid, weights=density)
    assert draws.mean() == pytest.approx(mean, abs=0.02)
    assert draws.var() == pytest.approx(np.average((grid - mean) ** 2, weights=density), rel=0.08)
