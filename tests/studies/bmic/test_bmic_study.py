"""Paper 3's designs learn nothing from test months, and its intervals keep their promise."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import OLS

from gapwood.datasets.prices import Prices
from gapwood.datasets.prices_simulation import simulate_prices
from gapwood.studies.bmic import names
from gapwood.studies.bmic.combining import combine
from gapwood.studies.bmic.designs import Split, last_month, random_splits, rolling_origins
from gapwood.studies.bmic.fitting import Recipe, run_series
from gapwood.studies.bmic.matched import matched_predictions, run_matched
from gapwood.studies.bmic.results import series_tables
from gapwood.studies.bmic.scoring import Sampling, nadeau_bengio, newey_west

SETTINGS = {
    "n_labels": 3,
    "splits": {"repeats": 2, "test_share": 0.2, "inner_folds": 2},
    "forecasts": {"origins": 2, "first_share": 0.5, "lags": 2},
    "models": {"nets": {"n_nets": 1, "n_steps": 50, "n_draws": 4}, "n_trees": 3, "n_epochs": 5},
    "seed": 0,
}


@pytest.fixture(scope="module")
def prices():
    """Four prices with a gap in a predictor, one in the target, and an absent month."""
    frame = simulate_prices(60, seed=3).frame.iloc[:, :4].copy()
    frame.iloc[5:9, 0] = frame.iloc[20, 2] = frame.iloc[40] = np.nan
    return Prices(frame, frame.columns[2], "mine")


@pytest.fixture(scope="module")
def predictions(prices):
    return run_series(prices, **SETTINGS)[0]["predictions"]


def repriced(prices, rows, columns):
    frame = prices.frame.copy()
    frame.loc[frame.index[rows], columns] *= 3
    return run_series(prices._replace(frame=frame), **SETTINGS)[0]["predictions"]


def test_the_papers_months_split_into_105_and_27_with_equal_labels():
    prices = simulate_prices(132, seed=0)
    first, second = random_splits(prices, 3, repeats=2, test_share=0.2, seed=0)
    assert (len(first.training), len(first.test)) == (105, 27)
    assert np.bincount(first.labels[first.training]).tolist() == [35, 35, 35]
    assert sorted([*first.training, *first.test]) == list(range(132))
    assert set(first.test) != set(second.test)
    assert prices.target not in first.X


def test_forecasts_use_calendar_lags_and_score_each_later_month_once(prices):
    splits = list(rolling_origins(prices, 3, origins=100, first_share=0.5, lags=2))
    assert all(split.training.max() < split.test.min() for split in splits)
    assert [m for split in splits for m in split.test] == [m for m in range(30, 60) if m != 40]
    after_the_gap = splits[0].X.iloc[41]
    assert after_the_gap.filter(like="(t-1)").isna().all()
    np.testing.assert_array_equal(after_the_gap.filter(like="(t-2)"), prices.frame.iloc[39])


def test_test_prices_change_no_prediction_and_no_weight(prices, predictions):
    test = next(random_splits(prices, 3, 1, 0.2, SETTINGS["seed"])).test
    first = "design == 'random splits' and split == 0"
    before, after = (p.query(first) for p in (predictions, repriced(prices, test, prices.target)))
    assert (before["y"] != after["y"]).any()
    pd.testing.assert_frame_equal(combine(before)["weights"], combine(after)["weights"])
    pd.testing.assert_frame_equal(*(p.drop(columns="y") for p in (before, after)))


def test_matched_models_see_neither_test_labels_nor_more_of_a_price_than_its_state(prices):
    def predicted(frame):
        split = next(random_splits(prices._replace(frame=frame), 3, 1, 0.2, seed=0))
        return split, matched_predictions(split, Recipe(prices.target, (), SETTINGS["models"]), 0)

    split, before = predicted(prices.frame)
    frame = prices.frame.copy()
    frame.loc[frame.index[split.test], prices.target] *= 3
    for name in split.X:  # a price in the top state stays there
        frame[name] = frame[name].mask(frame[name] > frame[name].quantile(0.85), 1e4)
    changed, after = predicted(frame)
    assert (changed.labels != split.labels).any()
    assert len(before) == 21
    np.testing.assert_equal(after, before)


def test_later_prices_change_no_forecast(prices, predictions):
    changed = repriced(prices, slice(50, None), list(prices.frame))
    before, after = (p.query("design == 'forecasts'") for p in (predictions, changed))
    known = before["month"] <= str(prices.frame.index[50])
    pd.testing.assert_frame_equal(*(p[known].drop(columns="y") for p in (before, after)))
    pd.testing.assert_frame_equal(combine(before)["weights"], combine(after)["weights"])
    assert (before.loc[~known, "p2"] != after.loc[~known, "p2"]).any()


def test_a_price_that_hardly_moves_still_gives_every_table():
    rng = np.random.default_rng(0)
    price = np.r_[np.ones(26), 2, np.ones(6), 2 + rng.random(15)]
    frame = pd.DataFrame(
        {"a": price, "b": np.roll(price, 1), "c": np.nan}, simulate_prices(48, 0).frame.index
    )
    flat = Prices(frame, "a", "flat")
    records, _ = run_series(flat, **SETTINGS)
    matched = run_matched(flat, 3, 0.2, 2, 10, SETTINGS["models"], seed=0)
    assert set(matched["target"]) == {"a", "b"}
    tables = series_tables(*(records[name] for name in ("predictions", "cuts", "edges")), matched)
    assert np.isfinite(tables["contrasts"].select_dtypes("number")).all(axis=None)
    assert np.isfinite(tables["scores"].select_dtypes("number")).all(axis=None)
    assert len(tables["table3"]) == 13 + 1 + 2


def test_last_month_repeats_the_latest_known_label():
    labels = np.array([0, 0, 0, 2, -1, 1, 1])
    split = Split(
        pd.DataFrame(), labels, np.array([1, 2]), np.array([0, 1, 2, 3]), np.array([5, 6])
    )
    assert last_month(split).argmax(axis=1)[5:].tolist() == [2, 2]  # no tested month's label
    shares = last_month(split._replace(is_forecast=True))
    assert shares.argmax(axis=1)[1:].tolist() == [0, 0, 0, 2, 2, 1]
    np.testing.assert_allclose(shares[5], [0.2, 0.2, 0.6])  # (2 stays + 1) / (3 pairs + 2)


def test_a_soft_vote_that_ties_takes_the_first_of_the_tied_labels():
    rows = pd.DataFrame({"model": names.MEMBERS, "p0": 0.2, "p1": 0.6, "p2": 0.2})
    rows.loc[0, ["p0", "p1"]] = 0.6, 0.2
    keys = {"data": "d", "design": names.FORECASTS, "split": 0, "role": "test"}
    scores = combine(rows.assign(month="2008-01", y=0, **keys))["test"].set_index(["model", "rule"])
    vote = scores.loc["BMIC + SVM", "soft vote"]
    assert (vote["accuracy"], vote["log_loss"]) == (1, pytest.approx(-np.log(0.4)))


def test_the_variance_of_forecasts_is_statsmodels_newey_west():
    values = np.convolve(np.random.default_rng(0).normal(size=104), np.ones(5), "valid")
    fit = OLS(values, np.ones(100)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 12, "use_correction": True}
    )
    assert newey_west(values) == pytest.approx(fit.bse[0] ** 2)


def test_intervals_over_repeated_splits_cover_the_true_accuracy():
    rng, sampling = np.random.default_rng(0), Sampling(132, lambda v: nadeau_bengio(v, 27 / 105))
    covered = 0
    for _ in range(400):
        right = rng.random(132) < 0.85
        splits = np.array([rng.permutation(right)[:27].mean() for _ in range(25)])
        _, lower, upper = sampling.share(splits)
        covered += lower <= 0.85 <= upper
    assert 0.93 < covered / 400 < 0.99


def test_a_perfect_score_keeps_an_interval():
    share = Sampling(27, newey_west).share(np.ones(27))
    assert share == pytest.approx((1, 27 / (27 + 1.96**2), 1), 1e-4)
