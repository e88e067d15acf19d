import numpy as np

from gapwood.trees import greedy


def test_a_tree_grows_the_same_on_a_copy_of_its_rows(monkeypatch):
    rng = np.random.default_rng(0)
    binned = rng.integers(9, size=(4, 5000), dtype=np.uint16)
    y = (binned[0] + rng.integers(2, size=5000)) % 3
    data = greedy.growth_data(binned, np.full(4, 8), np.arange(4) == 0, greedy.class_response(y, 3))
    work = data, greedy.uniform_search(4, 2, 5), greedy.Sampling(np.arange(5000), 500), 1
    copied = greedy.grow(*work, np.random.default_rng(1))
    monkeypatch.setattr(greedy, "_COPIED_COLUMNS", 0)
    np.testing.assert_equal(copied, greedy.grow(*work, np.random.default_rng(1)))
