import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from gapwood.studies.trees.findings import _injected_gaps, _ranking
from gapwood.studies.trees.scoring import difference, score_table, side_by_side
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
    text = _injected_gaps(controlled_tables(made, 50)["controlled_summary"])
    assert "(lower entropy) in 1 of 1 conditions" in text
    assert "is clearly worse in 1 of 1 cases. Our untuned default's is never clearly" in text


def test_the_findings_say_so_when_our_default_loses():
    middling = 0.5 + (TRUTH - 0.5) / 3
    methods = {"default MIA": middling, "random forest": TRUTH, "histogram boosting": middling}
    made = predictions(methods | {"paper Ext": 1 - TRUTH, "base rate": 0.5})
    text = _ranking("Made up", score_table(made, ["log_loss"], "default MIA").set_index("method"))
    for words in (
        "better than the paper's Ext",
        "different from boosting",
        "worse than the forest",
    ):
        assert words in text
