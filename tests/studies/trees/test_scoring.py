import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from gapwood.studies.trees.findings import _injected_gaps, _largest, _ranking
from gapwood.studies.trees.scoring import difference, repeated_difference, score_table, side_by_side
from gapwood.studies.trees.tables import controlled_tables

RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.uniform(0.02, 0.98, 600))
Y = (RNG.random(600) < TRUTH).astype(int)
OVERSURE = TRUTH**4 / (TRUTH**4 + (1 - TRUTH) ** 4)


def predictions(methods, **keys):
    rows = {"data": "Made up", "row": np.arange(600), "fold": 0, "y": Y, **keys}
    return pd.concat(pd.DataFrame(rows | {"method": m, "p": p}) for m, p in methods.items())


def test_the_f1_bootstrap_agrees_with_resampling_rows():
    other = TRUTH * 0.8
    ours = difference("f1", Y, TRUTH, other)
    assert ours["difference"] == pytest.approx(f1_score(Y, TRUTH > 0.5) - f1_score(Y, other > 0.5))
    rows = np.random.default_rng(1).integers(600, size=(4000, 600))
    actual = Y.to_numpy()[rows]

    def f1(flagged):
        return 2 * (actual * flagged).sum(axis=1) / (actual + flagged).sum(axis=1)

    gaps = f1(TRUTH.to_numpy()[rows] > 0.5) - f1(other.to_numpy()[rows] > 0.5)
    bounds = [ours["difference_lower"], ours["difference_upper"]]
    assert bounds == pytest.approx(np.quantile(gaps, [0.025, 0.975]), abs=0.004)
    assert difference("f1", Y, TRUTH, TRUTH)["p"] == 1


def test_methods_scored_on_other_rows_are_refused():
    with pytest.raises(ValueError, match="same rows"):
        side_by_side(predictions({"a": TRUTH, "b": TRUTH}).iloc[:-1])


def test_an_overconfident_model_wins_on_entropy_and_loses_on_log_loss():
    methods = {"paper Ext, tuned": OVERSURE, "default MIA": TRUTH, "random forest, tuned": TRUTH}
    made = predictions(methods, mechanism="mcar", rate=0.1, missing_share=0.1)
    means = controlled_tables(made, 50)["controlled_means"]
    assert means.set_index(["method", "score"]).loc[("paper Ext, tuned", "entropy"), "p"] < 0.01
    assert "worse on 1 of 1 data sets, and our untuned default's is never" in _injected_gaps(means)


def test_the_findings_say_so_when_our_default_loses_to_the_best_rival():
    middling = 0.5 + (TRUTH - 0.5) / 3
    methods = {"default MIA": middling, "random forest": TRUTH, "histogram boosting": 1 - TRUTH}
    made = predictions(methods | {"paper Ext": 1 - TRUTH, "base rate": 0.5})
    paper, peers = _ranking(score_table(made, ["log_loss"], "default MIA")).split("Against")[1:]
    assert "clearly better on 1 of 1" in paper
    assert "clearly worse on 1 of 1" in peers


@pytest.mark.parametrize(("of_rows", "of_repeats"), [(1, 0.3), (1, 0), (0, 0.3), (0, 0)])
def test_the_interval_over_repeats_covers_the_luck_of_rows_and_of_chains(of_rows, of_repeats):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        luck = rng.normal(0, of_rows, (100, 1)) + rng.normal(0, of_repeats, (1, 8))
        test = repeated_difference(pd.DataFrame(luck + rng.normal(size=(100, 8))), 0)
        covered.append(test["difference_lower"] < 0 < test["difference_upper"])
    assert 0.92 < np.mean(covered) < 0.995


def test_one_repeat_gives_the_paired_t_test():
    ours = repeated_difference(TRUTH.to_frame(), OVERSURE.to_frame())
    assert ours["p"] == pytest.approx(stats.ttest_rel(TRUTH, OVERSURE).pvalue)


def test_scores_are_similar_only_if_they_are_in_every_condition():
    tests = pd.DataFrame(
        [(0.004, 0.002, 0.006), (-0.001, -0.03, 0.028)],
        columns=["difference", "difference_lower", "difference_upper"],
    )
    value, lower, upper = _largest(tests, either_way=True)
    assert (value, upper) == (0.004, 0.03)
    assert lower == pytest.approx(0.004 - 0.002 * 2.2414 / 1.96, abs=1e-6)
