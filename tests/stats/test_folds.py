import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.stats.folds import copy_groups, stratified_folds

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(derandomize=True, deadline=None, max_examples=60)


@quick
@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=60), st.integers(2, 7))
def test_every_class_and_the_rows_are_spread_within_one(labels, n_folds):
    folds = stratified_folds(labels, n_folds, random_state=0)
    assert np.ptp(np.bincount(folds, minlength=n_folds)) <= 1
    for label in set(labels):
        assert np.ptp(np.bincount(folds[np.array(labels) == label], minlength=n_folds)) <= 1


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1), st.integers(2, 7))
def test_groups_stay_together_and_no_fold_is_empty(rows, n_folds):
    labels, groups = np.array(rows).T
    folds = stratified_folds(labels, n_folds, groups, random_state=0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(n_folds, len(set(groups)))))


@pytest.mark.parametrize("n_groups", [200, 5_000, 100_000])
def test_groups_of_uneven_size_still_balance_the_classes(n_groups):
    rng = np.random.default_rng(0)
    groups = (n_groups * rng.random(100_000) ** 2).astype(int)
    labels = (rng.random(len(groups)) < rng.beta(1, 8, n_groups)[groups]).astype(int)
    labels[rng.choice(len(labels), 10, replace=False)] = 2
    folds = stratified_folds(labels, 5, groups, random_state=0)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    table = pd.crosstab(folds, labels).to_numpy()
    np.testing.assert_allclose(table[:, :2] / table[:, :2].sum(axis=0), 0.2, atol=0.01)
    assert (table[:, 2] > 0).sum() >= 4


@pytest.mark.parametrize("groups", [None, np.arange(200) // 3])
def test_the_seed_decides(groups):
    first, again, other = (stratified_folds(np.arange(200) % 2, 5, groups, s) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_rows_without_a_group_stay_together():
    folds = stratified_folds([0, 1, 0, 1], 3, ["a", None, "b", None], random_state=0)
    assert folds[1] == folds[3]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="2 entries for 3 rows"):
        stratified_folds([0, 1, 0], 2, [1, 2])
    with pytest.raises(ValueError, match="n_folds"):
        stratified_folds([0, 1, 0], 1)


def test_rows_that_recur_with_other_labels_are_no_copies_unless_a_class_was_copied():
    rng = np.random.default_rng(0)
    kinds = pd.DataFrame(rng.normal(size=(400, 5)).round(1))
    X, y = kinds.iloc[rng.integers(400, size=500)], 1 * (rng.random(500) < 0.2)
    assert len(set(copy_groups(X, y))) == 500
    for again in np.arange(500), np.repeat(np.flatnonzero(y), 3):  # all rows, or the rare class
        rows = np.append(np.arange(500), again)
        groups = copy_groups(X.iloc[rows], y[rows])
        assert (groups[500:] == groups[again]).all()
