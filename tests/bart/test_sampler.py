"""BART's sampler against its own prior, and against closed forms."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

from gapwood.bart import augmentations
from gapwood.bart.augmentations import NegativeBinomial, StudentNoise, as_normal
from gapwood.bart.likelihoods import Response
from gapwood.bart.plan import BARTPlan
from gapwood.bart.sampler import Chain, run_chain
from gapwood.bart.soft_splits import learn_scale
from gapwood.bart.state import GIVEN, MAX_LEAVES, NORMAL, PROBIT, Prior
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


def data_for(table, *response):
    binning, binned = Binning.learn(Schema.learn(table), table, lambda _: 10)
    candidates = list_candidates(binning.columns, "mia", "quantile")
    return Response(slice(None), *response).on(candidates, learn_scale(binning, binned), binned)


# Heavy-tailed scales would wander too slowly here; they have their own test below.
PRIOR = Prior(SPLIT_CHANCE, leaf_scale=0.5, mean_fade=0.4, sparse=True, adapts_leaves=False)


@pytest.fixture(scope="module", params=[NORMAL, PROBIT], ids=["normal", "probit"])
def rounds(request):
    """Geweke's test: sweeps alternate with fresh data from the model, which keeps the prior."""
    y = np.repeat([1, -1], 3) if request.param == PROBIT else np.zeros(6)
    data, rng, states = data_for(X, request.param, y), np.random.default_rng(0), []
    chain = Chain(data, PRIOR, N_TREES, 0, rng)
    state, keep = chain.state, np.zeros(1, bool)
    state.hyper.concentration[0] = 1
    for _ in range(N_ROUNDS):
        fit = (state.response - state.residual)[:6]
        state.hyper.noise_variance[0] = 1
        state.residual[:6] = rng.normal(size=6)
        state.response[:6] = fit + state.residual[:6]
        data.y[:] = np.sign(state.response[:6])
        chain.sweep(keep)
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
    return pd.DataFrame(states, columns=names), data.candidates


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
    data = data_for(np.ones((6, 1)), NORMAL, y)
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
    data = data_for(np.ones((30, 1)), PROBIT, y, 0.0, weights)
    plan = BARTPlan(1, 1, 100, 40_000, 1, Prior(SPLIT_CHANCE, 1.0, 0.4, True, False))
    draws = run_chain(data, plan, np.random.SeedSequence(0), Progress()).sums.values

    grid = np.linspace(-5, 5, 2001)
    density = stats.norm.pdf(grid) * np.exp(weights @ stats.norm.logcdf(y[:, None] * grid))
    mean = np.average(grid, weights=density)
    assert draws.mean() == pytest.approx(mean, abs=0.02)
    assert draws.var() == pytest.approx(np.average((grid - mean) ** 2, weights=density), rel=0.08)


def last_leaf(chain):
    return chain.state.nodes[0, chain.state.n_nodes[0] - 1]["value"]


def student_levels(chain, plan, rng):
    """Each round draws y from the model, and gives the prior's level of each parameter."""
    noise = StudentNoise(chain, plan)
    noise.is_plain = False
    noise.trees.prior = noise.trees.prior._replace(adapts_leaves=False)
    noise.step(1, keep=False)
    low, high = augmentations.DEGREES
    while True:
        y = chain.fit() + noise.scales * rng.standard_t(noise.degrees, 6)
        wild = augmentations.LEAST_WILD / rng.uniform(-1, 1, 6)
        noise.observe(np.where(rng.random(6) < augmentations.WILD_CHANCE, wild, y))
        noise.step(1, keep=False)
        yield {
            "scale": 2 / np.pi * np.arctan(noise.variance**0.5),
            "degrees": np.log(noise.degrees / low) / np.log(high / low),
            "noise leaf": ndtr(last_leaf(noise.trees) / noise.trees.prior.leaf_scale),
        }


def count_levels(chain, plan, rng):
    exposure = np.array([0.3, 0.5, 1, 1, 2, 7])
    counts = NegativeBinomial(chain, plan, y=np.ones(6), log_exposure=np.log(exposure))
    low, high = counts.sizes = 0.3, 10.0
    counts.size = 1.0
    while True:
        y = rng.poisson(exposure * np.exp(chain.fit()) * rng.gamma(counts.size, 1 / counts.size, 6))
        wild = np.floor(augmentations.WILD_COUNT * exposure.mean() * (1 / rng.random(6) - 1))
        counts.observe(np.where(rng.random(6) < augmentations.WILD_CHANCE, wild, y))
        counts.step(1, keep=False)
        yield {"size": np.log(counts.size / low) / np.log(high / low)}


def distances_from_the_prior(levels_of, monkeypatch, n_rounds):
    """Geweke's test of an augmentation: each parameter's Kolmogorov distance from its prior."""
    monkeypatch.setattr(augmentations, "WILD_CHANCE", 0.2)
    monkeypatch.setattr(augmentations, "DEGREES", (2.0, 20.0))
    monkeypatch.setattr(augmentations, "NOISE_TREES", 2)
    rng, keep, rows = np.random.default_rng(0), np.zeros(1, bool), []
    chain = Chain(data_for(X, GIVEN, np.zeros(6)), PRIOR, N_TREES, 0, rng)
    steps = levels_of(chain, BARTPlan(N_TREES, 1, 0, 1, 1, PRIOR), rng)
    for levels in itertools.islice(steps, n_rounds):
        chain.sweep(keep)
        rows.append(levels | {"leaf": ndtr(last_leaf(chain) / PRIOR.leaf_scale)})
    return pd.DataFrame(rows).apply(lambda own: stats.kstest(own, "uniform").statistic)


@pytest.mark.parametrize("levels_of", [student_levels, count_levels])
def test_an_augmented_likelihood_recovers_its_prior(levels_of, monkeypatch):
    distances = distances_from_the_prior(levels_of, monkeypatch, 20_000)
    assert (distances < 0.04).all(), distances


BROKEN = {
    "t's constant": (student_levels, "_log_student", lambda f: lambda x, d: f(x, d) + 1 / d),
    "t's mixing": (student_levels, "_mixing", lambda f: lambda w, x, d, r: f(w, 2 * x, d, r)),
    "log variance": (student_levels, "as_normal", lambda f: lambda a, b, *c: f(a, 1.3 * b, *c)),
    "wild values": (student_levels, "_log_wild", lambda f: lambda y, s: f(y, s) + 2),
    "coefficient": (count_levels, "log_ways", lambda f: lambda y, size: f(y, size + 0.2)),
    "log odds": (count_levels, "as_normal", lambda f: lambda a, b, c, r: f(a, b, c + 0.4, r)),
    "wild counts": (count_levels, "_log_wild_count", lambda f: lambda y, s: f(y, 1e9 * s)),
}


@pytest.mark.slow
@pytest.mark.parametrize(("levels_of", "name", "broken"), BROKEN.values(), ids=BROKEN)
def test_a_broken_term_loses_the_prior(levels_of, name, broken, monkeypatch):
    monkeypatch.setattr(augmentations, name, broken(getattr(augmentations, name)))
    assert distances_from_the_prior(levels_of, monkeypatch, 20_000).max() > 0.06


@pytest.mark.parametrize(("trials", "log_odds"), [(0.1, 0.0), (1, 1.5), (40, -6.0)])
def test_precisions_have_the_moments_of_the_polya_gamma_series(trials, log_odds):
    half = np.full(400_000, trials / 2)
    _, drawn = as_normal(half, half, np.full(len(half), log_odds), np.random.default_rng(0))
    terms = 1 / (2 * np.pi**2 * (np.arange(10_000) + 0.5) ** 2 + log_odds**2 / 2)
    assert drawn.mean() == pytest.approx(trials * terms.sum(), rel=0.015)
    assert drawn.var() == pytest.approx(trials * np.square(terms).sum(), rel=0.06)
