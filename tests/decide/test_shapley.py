from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

from gapwood.decide import shapley
from gapwood.decide.shapley import Games


def solved(play, rows, background, importance=None, **budget):
    table = pd.DataFrame(np.vstack([rows, background]))
    importance = np.ones(table.shape[1]) if importance is None else importance
    games = Games(
        lambda X: play(X.to_numpy()).reshape(len(X), -1), table, len(background), importance
    )
    parts = [found for _, found in games.chunks(**budget)]
    return shapley.Contributions(*map(np.concatenate, zip(*parts, strict=True)))


def by_definition(play, rows, background):
    p, values = rows.shape[1], np.zeros(rows.shape)
    for size in range(p + 1):
        for members in combinations(range(p), size):
            taken = np.isin(np.arange(p), members)
            worth = np.mean([play(np.where(taken, rows, other)) for other in background], axis=0)
            if size:
                values[:, taken] += worth[:, None] / (p * comb(p - 1, size - 1))
            if size < p:
                values[:, ~taken] -= worth[:, None] / (p * comb(p - 1, size))
    return values


def network(p, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(p, 12)) * rng.exponential(size=(p, 1)), rng.normal(size=12)
    return lambda X: (np.tanh(np.nan_to_num(X, nan=2)[..., None] * first).sum(1).clip(0)) @ second


@pytest.mark.parametrize("p", range(1, 9))
@pytest.mark.parametrize("n_background", [1, 3])
def test_playing_every_coalition_gives_the_definition(p, n_background, monkeypatch):
    monkeypatch.setattr(shapley, "_doubt", lambda found: np.full(len(found.base), 2.0))
    rng, play = np.random.default_rng(p), network(p, p)
    rows, background = np.split(rng.choice([0, 1, -1, 0.5, np.nan], (12 + n_background, p)), [12])
    rows[0] = background[0]
    found = solved(play, rows, background)
    assert found.values[..., 0] == pytest.approx(by_definition(play, rows, background))
    assert found.errors == pytest.approx(0)
    assert found.base == pytest.approx(play(background).mean())


@pytest.mark.parametrize("seed", range(3))
def test_the_three_leading_contributions_are_those_of_enumeration(seed):
    rows, play = np.random.default_rng(seed).normal(size=(150, 10)), network(10, seed)
    found, exact = solved(play, rows, 0 * rows[:1]), by_definition(play, rows, 0 * rows[:1])
    values, errors = found.values[..., 0], found.errors[..., 0]
    ours, theirs = (np.argsort(-abs(own))[:, :3] for own in (values, exact))
    assert (ours == theirs).all(axis=1).mean() >= 0.95
    assert (abs(values - exact) <= 2 * errors + 1e-9).mean() > 0.85
    assert values.sum(axis=1) + found.base[:, 0] == pytest.approx(play(rows))


@pytest.mark.parametrize("p", [12, 60])
def test_pairwise_interactions_are_exact_after_a_few_predictions_a_column(p):
    rng, asked = np.random.default_rng(p), []
    rows, pairs, slopes = rng.normal(size=(5, p)), rng.normal(size=(p, p)), rng.normal(size=p)

    def play(X):
        asked.append(len(X))
        return X @ slopes + ((X @ pairs) * X).sum(axis=1)

    found = solved(play, rows, np.zeros((1, p)))
    assert found.values[..., 0] == pytest.approx(rows * (slopes + rows @ (pairs + pairs.T) / 2))
    assert sum(asked) <= len(rows) * (4 * p + 2)


def test_a_wide_row_lumps_its_least_used_columns_and_still_adds_up():
    rng, asked = np.random.default_rng(0), []
    rows, slopes = rng.normal(size=(4, 500)), rng.permutation(0.9 ** np.arange(500))

    def play(X):
        asked.append(len(X))
        return X @ slopes

    found = solved(play, rows, np.zeros((1, 500)), slopes, max_evals=128)
    alone = slopes > 0.9**30.5
    assert (np.isnan(found.errors[..., 0]) == ~alone).all()
    assert found.values[:, alone, 0] == pytest.approx((rows * slopes)[:, alone])
    assert found.values.sum(axis=(1, 2)) == pytest.approx(rows @ slopes)
    assert sum(asked) <= len(rows) * 130


def test_a_row_is_explained_alike_whatever_its_company(monkeypatch):
    rows, play = np.random.default_rng(0).integers(3, size=(30, 14)) * 1.0, network(14, 0)
    together = solved(play, rows, np.zeros((1, 14))).values
    monkeypatch.setattr(shapley, "_KEPT_VALUES", 7000)
    monkeypatch.setattr(shapley, "_BATCH_ROWS", 50)
    apart = solved(play, rows[::-1], np.zeros((1, 14))).values[::-1]
    assert apart == pytest.approx(together, abs=1e-12)


def test_rows_keep_to_a_shared_budget():
    rows, asked = np.random.default_rng(0).normal(size=(40, 12)), []

    def play(X):
        asked.append(len(X))
        return np.sin(X.sum(axis=1))

    found = solved(play, rows, np.zeros((1, 12)), mean_evals=100)
    assert 40 * 80 < sum(asked) <= 40 * 102
    assert found.values.sum(axis=(1, 2)) == pytest.approx(np.sin(rows.sum(axis=1)))


def test_under_a_shared_budget_the_highest_rows_get_what_they_would_alone():
    rows, zeros = np.random.default_rng(0).normal(size=(60, 9)), np.zeros((1, 9))

    def play(X):
        return np.sin(X.sum(axis=1))

    shared, alone = (solved(play, rows, zeros, mean_evals=n).values for n in (100, np.inf))
    order = np.argsort(-play(rows))
    assert shared[order[:6]] == pytest.approx(alone[order[:6]], abs=1e-12)
    assert np.abs(shared - alone)[order[-6:]].max() > 0.01
