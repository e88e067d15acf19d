import math

import pytest

from gapwood.studies.scoreboard import Claim, Experiment, Measure, judge, scoreboard

NAN = math.nan


def claim(printed="0.12", **rule):
    return Claim(measure="m", where="3.1", claim="c", printed=printed, **rule)


@pytest.mark.parametrize(
    ("stated", "ours", "holds"),
    [
        (claim("0.12"), (0.10, 0.09, 0.116), True),
        (claim("0.120"), (0.10, 0.09, 0.116), False),
        (claim("0.12"), (0.14, 0.126, 0.15), False),
        (claim("3"), (3, NAN, NAN), True),
        (claim("3"), (4, NAN, NAN), False),
        (claim("3"), (NAN, NAN, NAN), False),
        (claim(between=(0.1, 0.15)), (0.2, 0.14, 0.26), True),
        (claim(between=(0.1, 0.15)), (0.2, 0.16, 0.26), False),
        (claim(above=0), (0.2, 0.01, 0.4), True),
        (claim(above=0), (0.2, -0.01, 0.4), False),
        (claim(below=0), (-0.2, -0.4, -0.01), True),
        (claim(below=0), (-0.2, -0.4, 0.01), False),
    ],
)
def test_the_rules(stated, ours, holds):
    assert judge(stated, ours)[0] == holds


def test_only_the_papers_data_and_the_papers_variant_decide_a_verdict():
    experiments = [Experiment(data="heart", otherwise="A stand-in.", claims=[claim("3")])]

    def verdict(measures):
        return scoreboard(experiments, measures)["verdict"].item()

    right, wrong = (3, 2, 4), (9, 8, 10)
    assert verdict({"m": Measure("heart", "Heart", right, wrong)}) == "reproduced"
    assert verdict({"m": Measure("heart", "Heart", wrong, right)}) == "not reproduced"
    assert verdict({"m": Measure("pbc", "PBC", right, right)}) == "not comparable"
    assert verdict({}) == "not comparable"
