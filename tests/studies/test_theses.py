import math

import pytest

from gapwood.pipeline.tables import read_result, write_table
from gapwood.studies.theses import Effect, Thesis, effects_table, theses_table

UP, DOWN, WIDE, NIL = (2, 1, 3), (-2, -3, -1), (1, -4, 6), (0, -0.1, 0.1)


def thesis(*intervals, claimed="above", margin=0, text="A beats B."):
    effects = [Effect(f"set {n}", *ends, stand_in=n > 0) for n, ends in enumerate(intervals)]
    return Thesis(text, where="2", measure="Gain", claimed=claimed, margin=margin, effects=effects)


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [
        (thesis(UP, UP, WIDE), "held"),
        (thesis(UP, WIDE), "undecided"),
        (thesis(UP, UP, DOWN), "undecided"),
        (thesis(UP, DOWN), "undecided"),
        (thesis(WIDE, DOWN), "failed"),
        (thesis(UP, DOWN, DOWN), "failed"),
        (thesis(DOWN, claimed="below"), "held"),
        (thesis(UP, claimed="below"), "failed"),
        (thesis(NIL), "undecided"),
        (thesis(NIL, margin=0.5), "failed"),
        (thesis(NIL, claimed="similar", margin=0.5), "held"),
        (thesis(WIDE, claimed="similar", margin=0.5), "undecided"),
        (thesis(UP, claimed="similar", margin=0.5), "failed"),
        (thesis((2, math.nan, math.nan)), "undecided"),
        (thesis(), "undecided"),
    ],
)
def test_the_rule(stated, verdict):
    assert stated.verdict == verdict


def test_similar_needs_a_margin():
    with pytest.raises(ValueError, match="margin"):
        thesis(NIL, claimed="similar")


def test_the_joined_table_counts_the_evidence_and_keeps_a_thesis_that_was_not_run(tmp_path):
    write_table(effects_table([thesis(UP, UP, WIDE), thesis(text="C.")]), tmp_path / "theses")
    assert theses_table({"Paper 1": read_result(tmp_path / "theses")}).to_numpy().tolist() == [
        ["Paper 1", "A beats B.", "held", "Gain: 2 for, 1 open; 2 on stand-in data."],
        ["Paper 1", "C.", "undecided", "The configuration leaves this experiment out."],
    ]
