import math

import pytest

from gapwood.studies.scoreboard import Claim, Experiment, Measure, judge, scoreboard

NAN = math.nan


def claim(printed="0.12", **rule):
    return Claim(measure="m", where="3.1", claim="c", printed=printed, **rule)


YES, NO, OPEN = "reproduced", "not reproduced", "undecided"
SIMILAR = claim(between=(-0.01, 0.01), margin=0)


@pytest.mark.parametrize(
    ("stated", "ours", "verdict"),
    [
        (claim("20.0"), (20.2, 19.1, 20.9), YES),
        (claim("20.0"), (20.0, 15.0, 25.0), OPEN),
        (claim("20.0"), (22.0, 21.1, 23.0), NO),
        (claim("20.0", margin=3), (22.0, 21.1, 22.9), YES),
        (claim("0.2"), (0.23, 0.22, 0.24), YES),
        (claim("0.20"), (0.23, 0.22, 0.24), NO),
        (claim("3"), (3, NAN, NAN), YES),
        (claim("3"), (4, NAN, NAN), NO),
        (claim("3"), (NAN, NAN, NAN), OPEN),
        (claim(between=(-0.2, -0.1)), (-0.15, -0.209, -0.096), YES),
        (claim(between=(0.1, 0.15)), (0.2, 0.14, 0.26), OPEN),
        (claim(between=(0.1, 0.15)), (0.2, 0.16, 0.26), NO),
        (SIMILAR, (0, -0.009, 0.009), YES),
        (SIMILAR, (0.03, 0.005, 0.055), OPEN),
        (SIMILAR, (0.03, 0.011, 0.049), NO),
        (claim(above=0), (0.2, 0.01, 0.4), YES),
        (claim(above=0), (0.2, -0.01, 0.4), OPEN),
        (claim(above=0), (0, 0, 0), NO),
        (claim(below=0), (-0.2, -0.4, -0.01), YES),
        (claim(below=0), (-0.2, -0.4, 0.01), OPEN),
        (claim(below=0), (0.2, 0.1, 0.3), NO),
    ],
)
def test_the_rules(stated, ours, verdict):
    assert judge(stated, ours)[0] == verdict


def test_a_range_that_admits_a_useless_predictor_reproduces_nothing():
    stated, mean_predictor = claim(between=(24.88, 35.92)), (31, 30, 32)
    assert judge(stated, mean_predictor, baseline=mean_predictor)[0] == OPEN
    assert judge(stated, (26, 25, 27), baseline=(45, 44, 46))[0] == YES
    assert judge(stated, (12, 11, 13), baseline=mean_predictor)[0] == NO


def test_only_the_papers_data_and_the_papers_variant_decide_a_verdict():
    experiments = [Experiment(data="heart", otherwise="A stand-in.", claims=[claim("3")])]

    def verdict(measures):
        return scoreboard(experiments, measures)["verdict"].item()

    right, wrong = (3, 2.8, 3.2), (9, 8, 10)
    assert verdict({"m": Measure("heart", "Heart", right, wrong)}) == "reproduced"
    assert verdict({"m": Measure("heart", "Heart", wrong, right)}) == "not reproduced"
    assert verdict({"m": Measure("pbc", "PBC", right, right)}) == "not comparable"
    assert verdict({}) == "not comparable"
