import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from gapwood import mic, mic_matrix, mic_test, tic
from gapwood.dependence.characteristic import Grids
from gapwood.dependence.ranks import rank_numbers

REFERENCE = Path(__file__).parents[1] / "reference"
EXPECTED = json.loads((REFERENCE / "mic_expected.json").read_text())
both_estimators = pytest.mark.parametrize("estimator", ["approx", "e"])


def wave(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(n_rows)
    return x, np.sin(9 * x) + rng.normal(0, 0.4, n_rows)


def even_parts(values, n_parts):
    """The supplement's EquipartitionYAxis, one group of ties at a time."""
    parts = np.empty(len(values), int)
    part = size = done = 0
    aim = len(values) / n_parts
    for value, count in zip(*np.unique(values, return_counts=True), strict=True):
        if size and abs(size + count - aim) >= abs(size - aim):
            part, size = part + 1, 0
            aim = (len(values) - done) / (n_parts - part)
        parts[values == value] = part
        size, done = size + count, done + count
    return parts


def superclumps(x, rows, most):
    labels = [
        rows[x == value][0] if np.ptp(rows[x == value]) == 0 else -1 - i
        for i, value in enumerate(np.unique(x))
    ]
    clumps = np.append(0, np.cumsum(np.diff(labels) != 0))[np.unique(x, return_inverse=True)[1]]
    return clumps if clumps.max() < most else even_parts(clumps, most)


def brute_force(x, y, n_rows, n_columns, most_clumps):
    """Tries every set of cuts: between superclumps or, without a limit, between any values."""
    rows = even_parts(y, n_rows)
    if rows.max() == 0:
        return 0.0
    x = x if most_clumps is None else superclumps(x, rows, most_clumps)
    cuts = np.unique(x)[1:]
    choices = itertools.combinations(cuts, min(n_columns - 1, len(cuts)))
    best = max(mutual_info_score(rows, np.digitize(x, choice)) for choice in choices)
    return best / np.log(min(rows.max() + 1, n_columns))


@both_estimators
@pytest.mark.parametrize("case", EXPECTED)
def test_mic_and_tic_equal_minepy(case, estimator):
    rows = pd.read_csv(REFERENCE / "mic_input.csv").query("case == @case")
    found = {"mic": mic(rows.x, rows.y, estimator), "tic": tic(rows.x, rows.y, estimator)}
    assert found == pytest.approx(EXPECTED[case][f"mic_{estimator}"], abs=1e-9, rel=0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    points=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=2, max_size=16),
    estimator=st.sampled_from(["approx", "e"]),
    clumps=st.sampled_from([None, 1, 2]),
)
def test_every_grid_equals_brute_force(points, estimator, clumps):
    x, y = np.array(points, float).T
    found = Grids(estimator, 0.85, clumps or 100).matrix(rank_numbers(x), rank_numbers(y))
    cells = int(max(len(x) ** 0.85, 4))
    expected = np.zeros_like(found)
    for i, j in itertools.product(range(2, cells), repeat=2):
        if i * j <= cells:
            even_y = brute_force(x, y, i, j, clumps and clumps * (cells // i))
            even_x = brute_force(y, x, j, i, clumps and clumps * (cells // j))
            by_size = even_y if i > j else even_x
            expected[i, j] = by_size if estimator == "e" else max(even_y, even_x)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@both_estimators
def test_only_the_order_of_values_counts(estimator):
    x, y = wave(300)
    expected = tic(x, y, estimator)
    ranks = x.argsort().argsort()
    for same in (
        np.where(x == x.max(), np.inf, np.exp(x)),
        ranks + 2**60,
        list(x),
        pd.array(ranks, "Int64"),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(ranks, "D"),
        pd.Categorical.from_codes(ranks, [f"level {i}" for i in range(300)], ordered=True),
    ):
        assert tic(same, y, estimator) == expected
    assert tic(x[::-1], y[::-1], estimator) == expected
    assert mic(x, -np.exp(x), estimator) == pytest.approx(1)


@both_estimators
def test_threads_change_nothing(estimator):
    x, y = wave(5000)
    assert tic(x, y, estimator, n_jobs=1) == tic(x, y, estimator, n_jobs=3)


def test_normalised_tic_is_the_mean_over_grids():
    x = np.arange(20.0)  # the grids are 2 by 2, 2 by 3 and 3 by 2
    assert tic(x, x, normalise=True) == pytest.approx(tic(x, x) / 3) == 1


def test_gaps_of_every_kind_leave_the_complete_rows():
    x, y = wave(200)
    gaps = np.arange(200) % 5 == 0
    expected = mic(x[~gaps], y[~gaps])
    holed = np.where(gaps, np.nan, x)
    for same in (holed, np.where(gaps, None, x), pd.array(holed), np.ma.array(x, mask=gaps)):
        assert mic(same, y) == expected


def test_the_names_of_unordered_levels_play_no_part():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 400)
    y = level + rng.normal(size=400)
    one, other = (rng.permutation(list("abcdefghijkl"))[level] for _ in range(2))
    assert tic(one, y) == tic(other, y)
    assert mic(one, y) == pytest.approx(mic(level, y), abs=0.05)
    assert mic(one, other) == pytest.approx(1, abs=0.01)
    assert mic([f"id{i}" for i in range(400)], y) == 0


@both_estimators
def test_the_matrix_uses_each_pairs_complete_rows(estimator):
    x, y = wave(150)
    X = pd.DataFrame({"x": x, "a y": y, "sign": np.where(y > 0, "up", "down"), "same": 1})
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.2).assign(empty=np.nan)
    before = X.copy()
    matrix = mic_matrix(X, estimator, n_jobs=3)
    for a, b in itertools.combinations_with_replacement(X.columns[:-1], 2):
        rows = X.dropna(subset=[a, b])
        assert matrix.loc[a, b] == matrix.loc[b, a] == mic(rows[a], rows[b], estimator)
    assert matrix["empty"].isna().all()
    assert mic_matrix(X, statistic="tic").loc["x", "a y"] == tic(X["x"], X["a y"])
    assert mic_matrix(X, min_rows=149).isna().all(axis=None)
    pd.testing.assert_frame_equal(X, before)


def test_the_p_value_approaches_that_of_all_permutations():
    x, y = np.arange(6.0), np.array([0, 0, 1, 0, 1, 1.0])
    exact = np.mean([mic(x, other) >= mic(x, y) - 1e-12 for other in itertools.permutations(y)])
    one, three = (mic_test(x, y, random_state=0, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert one == three
    assert one.p_value == pytest.approx(exact, abs=0.05)
    assert mic_test(*wave(100), n_permutations=49, random_state=0).p_value == 1 / 50


def test_the_p_value_keeps_its_level_although_levels_are_ordered_by_the_data():
    rng = np.random.default_rng(0)
    p_values = [
        mic_test(
            rng.choice(list("abcdefgh"), 40), rng.random(40), n_permutations=9, random_state=rng
        ).p_value
        for _ in range(100)
    ]
    assert 0.45 < np.mean(p_values) < 0.7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mic([1, 2, 3], [1, 2]), "3 values but y has 2"),
        (lambda: mic([1, None], [None, 2]), "At least 2 rows"),
        (lambda: mic([], []), "At least 2 rows"),
        (lambda: mic(np.eye(3), [1, 2, 3]), "mic_matrix"),
        (lambda: mic([1, 2], [1, 2], "mic_e"), "estimator"),
        (lambda: mic([1, 2], [1, 2], alpha=2), "alpha"),
        (lambda: mic([1, 2], [1, 2], clumps=0), "clumps"),
        (lambda: mic(np.arange(400_000), np.arange(400_000)), "limits are 2,000"),
        (lambda: mic_matrix(np.zeros((400_000, 2))), "sample the rows"),
        (lambda: mic_matrix(np.zeros((2, 5001))), "limit is 5,000"),
        (lambda: mic_test([1, 2], [1, 2], n_permutations=0), "n_permutations"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
