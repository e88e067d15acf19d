"""The sampler against the enumerated posterior."""

import dataclasses
import math

import numpy as np
import pandas as pd
import pytest

from gapwood import BayesianTreeClassifier
from gapwood.bdt import classifier
from gapwood.bdt.plan import PAPER_MOVES
from gapwood.studies.sampler.enumeration import (
    drawn_frequencies,
    exact_posterior,
    tiny_tables,
    total_variation,
)

TABLES = tiny_tables()
GROWTH = {"birth": 0.1, "death": 0.2}


def distance(table, prior=None, likelihood=True, **settings):
    X, y, min_leaf = TABLES[table]
    prior = {"min_leaf": min_leaf, "gamma": -1.0, "alpha": 1.0} | (prior or {})
    settings = {"n_chains": 2, "n_burn": 1000, "n_draws": 150_000, "thin": 20} | prior | settings
    model = BayesianTreeClassifier(random_state=0, **settings).fit(X, y)
    exact = exact_posterior(X, y, likelihood=likelihood, **prior)
    return total_variation(drawn_frequencies(model, X), exact)


def test_enumeration_matches_a_posterior_worked_by_hand():
    # One leaf: 1/2 * 1/3. One split: 1/2 * 1/2, times exp(-gamma).
    exact = exact_posterior(pd.DataFrame({"a": [0, 1]}), np.array([0, 1]), min_leaf=1, gamma=1)
    assert exact[()] == pytest.approx((1 / 6) / (1 / 6 + math.exp(-1) / 4))
    assert len(exact) == 2


@pytest.mark.parametrize("table", TABLES)
def test_default_sampler_draws_the_posterior(table):
    assert distance(table) < 0.02


@pytest.mark.parametrize("table", ["mixed", "deep"])
def test_without_the_likelihood_it_draws_the_prior(table, monkeypatch):
    make_plan = classifier.make_plan
    monkeypatch.setattr(
        classifier,
        "make_plan",
        lambda *given: dataclasses.replace(make_plan(*given), temperatures=(math.inf,)),
    )
    assert distance(table, likelihood=False) < 0.02


@pytest.mark.parametrize("missing", ["cont", "contcat", "ext"])
def test_each_treatment_of_gaps_draws_its_posterior(missing):
    assert distance("mixed", {"missing": missing, "alpha": 0.5}) < 0.02


@pytest.mark.parametrize(
    ("table", "missing", "proposal_range"),
    [
        ("gaps", "ext", "column"),
        ("gaps", "ext", "node"),
        ("numbers", "ext", "node"),
        ("deep", "ext", "node"),
        ("mixed", "mia", "node"),
    ],
)
def test_the_papers_moves_and_range_prior_are_exact_without_sweeping(
    table, missing, proposal_range
):
    prior = {"threshold_prior": "range", "missing": missing}
    settings = {"moves": PAPER_MOVES, "step": 0.3, "sweep": "never", "n_draws": 100_000}
    assert distance(table, prior, proposal_range=proposal_range, **settings) < 0.02


def test_births_from_the_nodes_range_are_not_wasted():
    # The prior accepts every possible birth. From the column, one in k falls within its leaf.
    X, y = np.arange(1000)[:, None], np.arange(1000) % 2
    model = BayesianTreeClassifier.as_published(
        n_chains=20, n_burn=0, n_draws=1, thin=10, min_leaf=1, gamma=-50.0, random_state=0
    ).set_params(moves={"birth": 0.999, "death": 0.001})
    assert model.fit(X, y).acceptance_.loc["birth", "rate"] > 0.9
    assert model.set_params(proposal_range="column").fit(X, y).acceptance_["rate"].max() < 0.5


@pytest.mark.parametrize(
    "moves",
    [
        GROWTH | {"graft": 0.45, "prune": 0.25},
        GROWTH | {"rotate": 0.7},
        GROWTH | {"change_rule": 0.7},
    ],
    ids=["graft", "rotate", "change_rule"],
)
@pytest.mark.parametrize("table", ["deep", "numbers"])
def test_each_move_keeps_the_posterior(moves, table):
    assert distance(table, {"gamma": -1.5}, moves=moves, n_draws=100_000, thin=100) < 0.02


def test_tempering_keeps_the_posterior():
    assert distance("mixed", temperatures=(1, 2, 6)) < 0.02


def test_sweeping_as_printed_is_biased():
    assert distance("numbers", moves=PAPER_MOVES, sweep="always") > 0.1
