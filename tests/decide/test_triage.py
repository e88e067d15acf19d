import numpy as np
import pandas as pd
import pytest

from gapwood.decide.costs import Costs
from gapwood.decide.triage import loss_saved, realised_loss, triage, triage_as_published

pytestmark = pytest.mark.filterwarnings("error")
COSTS = Costs(miss=10, false_alarm=2, caught=2, review_resolves=0.25, review=0.25)
MEAN = np.array([0.05, 0.15, 0.3, 0.6])
LOWER, UPPER = MEAN - [0.04, 0.1, 0.2, 0.2], MEAN + 0.1


def test_moderate_means_that_the_interval_crosses_the_cost_threshold():
    table = triage(MEAN, LOWER, UPPER, COSTS, actions={"high": "audit"})
    assert COSTS.threshold == 0.2
    assert table.risk.tolist() == ["low", "moderate", "moderate", "high"]
    assert table.action.tolist() == ["approve", "review", "review", "audit"]
    np.testing.assert_allclose(table.expected_loss, [0.5, 1.45, 1.9, 2])
    assert triage([0.21], [0.01], [0.19], COSTS).risk.tolist() == ["moderate"]


def test_a_review_that_costs_more_than_it_can_save_is_not_made():
    # At 0.05 a review saves 0.1 and at 0.8 it saves 0.1, against its cost of 0.25.
    table = triage([0.05, 0.2, 0.8], [0] * 3, [1] * 3, COSTS)
    assert table.risk.tolist() == ["low", "moderate", "high"]


def test_takes_the_two_columns_of_a_classifier():
    pairs = (np.c_[1 - MEAN, MEAN], np.c_[1 - UPPER, LOWER], np.c_[1 - LOWER, UPPER])
    assert triage(*pairs).equals(triage(MEAN, LOWER, UPPER))


def test_the_published_rule_sorts_the_papers_three_companies():
    assert triage_as_published([0.85, 0.45, 0.12]).risk.tolist() == ["high", "moderate", "low"]


def test_the_published_mean_thresholds_act_only_with_a_looser_entropy():
    means = [0.19, 0.21, 0.3, 0.7, 0.79, 0.81]
    assert triage_as_published(means).risk.cat.codes.tolist() == [0, 1, 1, 1, 1, 2]
    assert triage_as_published(means, max_entropy=1).risk.cat.codes.tolist() == [0, 0, 1, 1, 2, 2]


def test_losses_worked_by_hand():
    table = triage(MEAN, LOWER, UPPER, COSTS)
    assert realised_loss([0, 1, 0, 1], table, COSTS).to_dict("list") == {
        "triage": [0, 8.25, 1.75, 2],
        "approve all": [0, 10, 0, 10],
        "intervene on all": [2, 2, 2, 2],
        "threshold 0.5": [0, 10, 0, 2],
        "cost threshold": [0, 10, 2, 2],
    }
    saved = loss_saved([0, 1, 0, 1], table, COSTS)
    np.testing.assert_allclose(saved.saved * 4, [8, -4, 0, 2], atol=1e-12)
    np.testing.assert_allclose(saved.share_saved, [8 / 20, -4 / 8, 0, 2 / 14], atol=1e-12)


def test_intervals_cover_the_true_saving():
    rng = np.random.default_rng(0)
    costs = Costs(miss=4, false_alarm=1)
    # With p uniform, approving all loses 2 and the threshold 0.2 loses 0.08 + 0.32.
    covered = []
    for _ in range(200):
        p = rng.random(400)
        row = loss_saved(rng.random(400) < p, triage(p, p, p, costs), costs).iloc[0]
        covered.append(
            [row.saved_lower < 1.6 < row.saved_upper, row.share_lower < 0.8 < row.share_upper]
        )
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


def test_nothing_to_save():
    saved = loss_saved([0] * 4, triage(MEAN, MEAN, MEAN), Costs()).set_index("baseline")
    assert np.isnan(saved.share_saved["approve all"])
    assert saved.loc["cost threshold", ["saved", "p_value"]].tolist() == [0, 1]


def test_rows_are_never_mismatched():
    y = pd.Series([0, 1, 0, 1], index=[3, 1, 0, 2])
    plain = triage(MEAN, LOWER, UPPER, COSTS)
    indexed = triage(pd.Series(MEAN, y.index), LOWER, UPPER, COSTS)
    assert indexed.index.equals(y.index)
    assert loss_saved(y, plain, COSTS).equals(loss_saved(y, indexed, COSTS))
    for table in (indexed.sort_index(), plain.sort_values("probability", ascending=False)):
        with pytest.raises(ValueError, match="different indexes"):
            loss_saved(y, table, COSTS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: triage(MEAN, UPPER, LOWER), "lower must not exceed"),
        (lambda: triage(MEAN, LOWER[:2], UPPER), "same number of rows"),
        (lambda: triage_as_published([0.1, np.nan]), "missing"),
        (lambda: triage_as_published([12, 85]), "from 0 to 1"),
        (lambda: triage_as_published(np.full((2, 3), 1 / 3)), "one value a row"),
        (lambda: triage_as_published(MEAN, low=0.8), "low <= high"),
        (lambda: triage_as_published(MEAN, actions={"medium": "call"}), "actions must map"),
        (lambda: loss_saved([0, 1, 0, 1], MEAN, COSTS), "table from triage"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
