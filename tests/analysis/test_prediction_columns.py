import numpy as np
import pandas as pd
import pytest

from gapwood.analysis.predictions import Policy, Predicted, prediction_columns, with_identifiers
from gapwood.core.outcomes import Survival, family_for
from gapwood.decide.costs import Costs


def two_classes(mean, lower, upper):
    mean, lower, upper = map(np.array, (mean, lower, upper))
    pairs = (1 - mean, mean), (1 - upper, lower), (1 - lower, upper)
    return Predicted(*map(np.column_stack, pairs))


def test_triage_follows_the_costs_of_the_chosen_event():
    predicted = two_classes([0.05, 0.2, 0.6], [0.01, 0.1, 0.45], [0.1, 0.3, 0.7])
    second = prediction_columns(predicted, family_for([0.0, 1.0]), Policy(costs=Costs(miss=4)))
    assert list(second["prediction"]) == ["0", "0", "1"]
    assert list(second["triage"]) == ["low", "moderate", "high"]
    assert list(second["expected_loss"])[::2] == [0.2, 0.4]
    first = prediction_columns(
        predicted, family_for([0, 1]), Policy(event="0", costs=Costs(miss=4))
    )
    assert list(first["lower_0"]) == [0.9, 0.7, 0.3]
    assert set(first["triage"]) == {"high"}
    assert list(prediction_columns(predicted, family_for([0, 1]))["triage"]) == [
        "accept",
        "accept",
        "review",
    ]
    with pytest.raises(ValueError, match="no class 2"):
        prediction_columns(predicted, family_for([0, 1]), Policy(event=2))


@pytest.mark.parametrize("costs", [Costs(), Costs(miss=1, false_alarm=4)])
@pytest.mark.parametrize("family", [family_for(["a", "b"]), family_for(list("abc")), Survival(30)])
def test_an_action_that_goes_against_the_likeliest_outcome_says_why(family, costs):
    mean = np.random.default_rng(0).dirichlet(np.ones(family.n_outputs), 200)
    policy = Policy(event=family.labels[1], costs=costs, example_costs=True)
    rows = prediction_columns(Predicted(mean, mean * 0.9, mean**0.9), family, policy)
    against = rows["action"] == np.where(mean.argmax(axis=1) == 1, "approve", "intervene")
    assert against.any()
    assert (rows["action_note"].notna() == against).all()
    notes = rows["action_note"][against]
    assert notes.str.endswith("above 16.67%" if costs.miss == 5 else "above 80%").all()
    assert notes.str.contains("example costs").all()
    for note, label in zip(notes, rows[against].get("prediction", ()), strict=False):
        assert note.startswith(f"The likeliest outcome is “{label}”")


def test_a_prevalence_moves_the_odds_and_the_prediction():
    policy = Policy(training_shares=(0.5, 0.5), prevalence=(0.9, 0.1))
    row = prediction_columns(
        two_classes([0.75], [0.5], [0.9]), family_for(["no", "yes"]), policy
    ).iloc[0]
    assert list(row)[:4] == ["no", 0.25, 0.1, 0.5]


def test_several_classes_with_and_without_an_event():
    mean = np.array([[0.1, 0.2, 0.7], [0.45, 0.15, 0.4]])
    predicted = Predicted(mean, mean - 0.05, mean + 0.05, np.array([[3.0, 2, 1]] * 2) / 7)
    every = prediction_columns(predicted, family_for(list("abc")))
    assert list(every["triage"]) == ["accept", "review"]
    assert list(every.iloc[0, -6:-1]) == [0.7, 0.65, 0.75, 0.428571, 0.142857]
    one = prediction_columns(predicted, family_for(list("abc")), Policy(event="b"))
    assert list(one)[1:6] == [
        "probability_b",
        "lower_b",
        "upper_b",
        "probability_a",
        "probability_c",
    ]


def test_intervals_against_a_limit_or_the_usual_width():
    predicted = Predicted(np.array([1, 5, 9.0]), np.array([0, 2, 8.0]), np.array([2, 8, 10.0]))
    by_limit = prediction_columns(predicted, family_for(None), Policy(limit=6))
    assert list(by_limit["triage"]) == ["low", "moderate", "high"]
    by_width = prediction_columns(predicted, family_for(None), Policy(usual_width=2))
    assert list(by_width["triage"]) == ["accept", "review", "accept"]


def test_no_name_is_used_twice():
    own = pd.DataFrame([[1, 2]], [9], ["prediction", "prediction (input)"])
    joined = with_identifiers(own, pd.DataFrame({"prediction": [3]}))
    assert joined.to_dict("records") == [
        {"prediction (input) (input)": 1, "prediction (input)": 2, "prediction": 3}
    ]
