from gapwood.benchmarks import explaining
from gapwood.benchmarks.survey.shapes import Shape, generate
from gapwood.ensemble.linear import LinearClassifier


def test_both_explainers_play_the_same_game_and_are_exact_for_a_linear_model(monkeypatch):
    monkeypatch.setattr(explaining, "_PERMUTATIONS", (1,))
    X, classes, _ = generate(Shape(200, 5), 0)
    row = explaining._compared(LinearClassifier(random_state=0).fit(X, classes), X[:25], 0)
    assert row["same_three_in_order"] == 1
    assert max(row["error"], row["shap_error"]) < 1e-6
