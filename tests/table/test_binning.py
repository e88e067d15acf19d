import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.table.binning import MAX_LEVELS, MISSING, UNKNOWN, Binning
from gapwood.table.schema import Schema


def learn(cells, max_cuts=100):
    X = pd.DataFrame({"x": cells})
    binning, binned = Binning.learn(Schema.learn(X, keep_rare=False), X, lambda _: max_cuts)
    return binning, binned[0]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(), min_size=1, max_size=60))
def test_with_every_cut_a_bin_is_the_dense_rank(cells):
    assert (
        learn(cells)[1].tolist() == pd.Series(cells).rank(method="dense").fillna(MISSING).tolist()
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=200), st.integers(1, 12))
def test_fewer_cuts_keep_the_order_and_leave_no_bin_empty(cells, max_cuts):
    binning, binned = learn(sorted(cells), max_cuts)
    assert (np.diff(binned.astype(int)) >= 0).all()
    assert np.unique(binned).tolist() == list(range(1, binning.columns[0].n_bins + 1))
    assert binned.max() <= max_cuts + 1


def test_quantile_bins_are_even_and_a_common_value_has_its_own():
    assert np.bincount(learn(np.arange(1000) ** 3, 9)[1]).tolist() == [0] + [100] * 10
    cells = np.concatenate([np.linspace(-2, -1, 333), np.zeros(400), np.linspace(1, 2, 267)])
    binned = learn(cells, 9)[1]
    assert (binned == binned[500]).sum() == 400


def test_what_training_never_showed_has_its_own_bin():
    assert learn([1, 2])[0].transform([[np.nan]]).item() == UNKNOWN
    assert learn(["a", None])[0].transform([["b"], [None]]).tolist() == [[UNKNOWN, MISSING]]


def test_identifiers_share_one_bin_and_levels_are_bounded():
    binning, binned = learn([f"id{row}" for row in range(100)] + ["common"] * 5)
    assert len(set(binned[:100]) | {binning.transform([["new"]]).item()}) == 1
    assert binned[0] != binned[-1]
    assert learn([f"level{row % 1500}" for row in range(6000)])[1].max() == MAX_LEVELS
