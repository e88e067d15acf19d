import numpy as np
import pandas as pd
import pytest

from gapwood.stats import calibration, counts, ranking, scores

SINGLE = [
    scores.mean_score,
    counts.accuracy,
    counts.f1,
    counts.threshold_sweep,
    ranking.roc_auc,
    ranking.pr_auc,
    calibration.hosmer_lemeshow,
]
PAIRED = [scores.compare_scores, counts.mcnemar, ranking.delong, ranking.compare_pr_auc]
Y = pd.Series([0, 1, 1, 0, 1], index=[4, 2, 0, 1, 3])
GUESS = pd.Series([0.0, 1, 0, 0, 1], index=Y.index)


def call(function, y, guess):
    return function(y, np.zeros(len(y)), guess) if function in PAIRED else function(y, guess)


@pytest.mark.parametrize("function", SINGLE + PAIRED)
@pytest.mark.parametrize(
    ("y", "guess", "message"),
    [
        (Y, GUESS.sort_index(), "different indexes"),
        (Y, GUESS.iloc[:3], "same number of rows"),
        (Y, GUESS.where(Y == 1), "2 missing"),
        (Y.astype("Int64").where(Y == 1), GUESS, "2 missing"),
        (Y.map({0: "good", 1: "bad"}), GUESS, "positive one|labels like"),
        ([], [], "at least one"),
    ],
)
def test_bad_input_is_named(function, y, guess, message):
    with pytest.raises(ValueError, match=message):
        call(function, y, guess)


@pytest.mark.parametrize("function", SINGLE + PAIRED)
def test_containers_and_dtypes_change_nothing(function):
    expected = repr(call(function, Y.to_numpy(), GUESS.to_numpy()))
    for y in (Y, Y.tolist(), Y.astype("boolean"), Y.astype("category"), Y.to_frame()):
        assert repr(call(function, y, GUESS.astype("Float64"))) == expected


@pytest.mark.parametrize("function", [scores.mean_score, calibration.hosmer_lemeshow])
def test_percentages_are_refused(function):
    with pytest.raises(ValueError, match="from 0 to 1"):
        function(Y, GUESS * 100)
