import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from gapwood.stats import clustered
from gapwood.stats.counts import wilson
from gapwood.stats.means import mean_interval
from gapwood.stats.ranking import roc_auc

RNG = np.random.default_rng(0)
ROWS = np.arange(300)
CLUSTERS = RNG.integers(40, size=300)
VALUES = RNG.normal(size=40)[CLUSTERS] + RNG.normal(size=300)
HITS = VALUES + RNG.normal(size=300) > 1


def test_single_rows_give_the_ordinary_intervals():
    assert clustered.mean(VALUES, ROWS)[:3] == pytest.approx(mean_interval(VALUES))
    assert clustered.share(HITS, ROWS)[1:] == pytest.approx(wilson(HITS.mean(), 300))
    assert clustered.share(ROWS < 0, ROWS)[1:] == pytest.approx(wilson(0, 300))
    assert clustered.auc(HITS, VALUES, ROWS) == pytest.approx(roc_auc(HITS, VALUES), abs=1e-3)
    few = np.isin(ROWS, np.flatnonzero(HITS)[:5])
    assert clustered.auc(few, VALUES, ROWS) == pytest.approx(roc_auc(few, VALUES), abs=2e-3)
    tied = VALUES.round()
    assert clustered.auc(HITS, tied, ROWS).value == pytest.approx(roc_auc_score(HITS, tied))


def test_a_weighted_mean_agrees_with_statsmodels():
    weights = 1 + ROWS % 3.0
    fit = sm.WLS(VALUES, np.ones(300), weights).fit(
        cov_type="cluster", cov_kwds={"groups": CLUSTERS}, use_t=True
    )
    ours = clustered.mean(VALUES, CLUSTERS, weights)
    assert ours[1:3] == pytest.approx(fit.conf_int()[0])
    assert ours.p_value == pytest.approx(fit.pvalues[0])


def test_copying_rows_narrows_nothing():
    copied = np.repeat(ROWS, 5)
    for figure, columns in [
        (clustered.mean, [VALUES]),
        (clustered.share, [HITS]),
        (clustered.auc, [HITS, VALUES]),
        (clustered.ratio, [VALUES, 1.0 + HITS]),
    ]:
        again = figure(*(column[copied] for column in columns), copied)
        assert again == pytest.approx(figure(*columns, ROWS))


@pytest.mark.parametrize("rate", [0.01, 0.3])
def test_small_groups_and_rare_events_raise_no_false_alarms(rate):
    rng, inside = np.random.default_rng(1), ROWS < 30
    outcomes = rng.random((400, 300)) < rate
    contrasts = [clustered.contrast(y * 1.0, inside, ROWS).p_value for y in outcomes]
    biases = [clustered.bias(y[:30], np.full(30, rate), ROWS[:30]).p_value for y in outcomes]
    assert np.mean(np.less(contrasts, 0.05)) < 0.07
    assert np.mean(np.less(biases, 0.05)) < 0.07
