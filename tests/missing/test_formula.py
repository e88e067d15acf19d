import formulaic
import numpy as np
import pandas as pd
import pytest

from gapwood.missing.expressions import evaluate
from gapwood.missing.formula import Formula


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 9, 40) for name in ["y", "x", "z", "a b", "a.b"]}
    columns |= {"g": rng.choice(list("pqr"), 40), "k": rng.integers(0, 3, 40)}
    columns |= {"bad": rng.choice(["no", "yes"], 40), "died": rng.integers(1, 3, 40)}
    return pd.DataFrame(columns, index=rng.permutation(40) + 7)


@pytest.mark.parametrize(
    "terms",
    [
        "x * z + I(x ** 2) + np.log(`a b`) + a.b",
        "g * x + C(k) + `a b`",
        "C(g, Treatment('q')) + bs(x, df=4) + cr(z, df=3) + poly(`a b`, 2)",
        "(x + z + g) ** 2 - 1",
        "x:g + center(z)",
        "1",
    ],
)
def test_the_design_is_that_of_formulaic(frame, terms):
    design = Formula.parse(f"y ~ {terms} + (1 | k)", frame).design(frame)
    pd.testing.assert_frame_equal(design, pd.DataFrame(formulaic.model_matrix(terms, frame)) * 1.0)


def test_the_left_side_chooses_the_model(frame):
    frame["bad"] = frame["bad"].mask(frame["x"] > 8)
    logistic = Formula.parse("bad ~ x + (1|g)", frame)
    assert (logistic.family, logistic.positive, logistic.cluster) == ("logistic", "yes", "g")
    np.testing.assert_array_equal(logistic.response(frame), frame["bad"].map({"no": 0, "yes": 1}))
    other = Formula.parse("bad == 'no' ~ x", frame).response(frame)
    np.testing.assert_array_equal(other, 1 - logistic.response(frame))
    assert Formula.parse("log(y) ~ x", frame).family == "linear"

    cox = Formula.parse("Surv(`a b`, died) ~ g + I(x^2)", frame)
    assert cox.columns == ("a b", "died", "g", "x")
    assert list(cox.design(frame)) == ["g[T.q]", "g[T.r]", "I(x ** 2)"]
    np.testing.assert_array_equal(cox.events(frame), frame["died"] == 2)

    counts = Formula.parse("Poisson(k) ~ . + offset(log(z))", frame[["k", "x", "y", "z"]])
    assert (counts.family, counts.terms) == ("poisson", ((), ("x",), ("y",)))
    np.testing.assert_allclose(counts.offsets(frame), np.log(frame["z"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y", "reads like"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ x + x^2", r"write I\(x\^2\)"),
        ("y ~ x + (x | g)", "one random intercept"),
        ("y ~ x + (1 | g) + (1 | k)", "one random intercept"),
        ("y ~ x +* z", "Cannot read"),
        ("g ~ x", "one class against the rest"),
        ("Poisson(y) ~ x", "whole numbers"),
        ("Surv(y, bad) ~ x", "which value of bad"),
        ("y ~ print(x)", "no function 'print'"),
        ("y ~ I(x.mean())", "may hold only"),
        ("y ~ I([v for v in x])", "may hold only"),
    ],
)
def test_a_fault_is_named(frame, text, message):
    with pytest.raises(ValueError, match=message):
        Formula.parse(text, frame)


def test_expressions_mean_what_python_means():
    cells = {"a": np.array([1.0, 4.0, 9.0]), "class": np.array(["f", "m", "f"], object)}
    assert evaluate("-sqrt(a) ^ 2 / 2 + 1", cells.get).tolist() == [0.5, -1, -3.5]
    assert evaluate("`class` == 'f' and 2 < a <= 9", cells.get).tolist() == [False, False, True]
    assert evaluate("not a in [1, 9]", cells.get).tolist() == [False, True, False]
