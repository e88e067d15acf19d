from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance, roc_auc_score

import gapwood
from gapwood.analysis.predictions import Policy
from gapwood.analysis.saved_study import save_study
from gapwood.cli import main
from gapwood.decide.costs import Costs
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.stats.survival import censoring_weights, concordance

INPUTS, MARKUP = ["age", "region"], "<script>east"


def table(n, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    x, region = rng.normal(size=n), rng.choice(["north", "south", MARKUP], n)
    effect, years = 1.5 * x + shift * (region == "south"), rng.uniform(0.5, 2, n).round(2)
    onset, leaving = rng.exponential(300 * np.exp(-effect)), rng.uniform(50, 900, n)
    return pd.DataFrame(
        {
            "person": [f"secret{k // 2}" for k in range(n)],
            "age": (50 + 10 * x).round(1),
            "region": region,
            "opened": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 365, n), "D"),
            "w": rng.integers(1, 4, n),
            "bad": np.where(rng.logistic(size=n) < effect, "yes", "no"),
            "grade": np.array([*"abc"])[np.digitize(effect + rng.logistic(size=n), [-1, 1])],
            "years": years,
            "claims": rng.poisson(years * np.exp(effect / 3)),
            "days": np.ceil(np.minimum(onset, leaving)),
            "status": np.where(onset < leaving, "dead", "alive"),
        }
    )


@pytest.fixture
def validate(tmp_path, capfd):
    """The exit status, what was said, the scores and the page."""

    def run(model, rows, *words):
        if not isinstance(model, Path):
            gapwood.save(model, model := tmp_path / "saved.gapwood")
        rows.to_csv(file := tmp_path / "new.csv", index=False)
        out = tmp_path / "out"
        status = main(["validate", str(model), str(file), "--out", str(out), *words])
        if status:
            return status, capfd.readouterr().err, None, None
        scores = pd.read_csv(out / "scores.csv", index_col="score")
        assert list(scores) == ["estimate", "lower", "upper"]
        page = (out / "report.html").read_text("utf-8")
        return status, capfd.readouterr().err, scores["estimate"], page

    return run


@pytest.fixture(scope="module")
def classifier():
    rows = table(1500, 0)
    return LinearClassifier(random_state=0).fit(rows[INPUTS], rows["bad"])


def test_a_bare_estimator_says_what_it_cannot_judge(classifier, validate):
    rows = table(1500, 1)
    rows.loc[:6, "bad"] = None
    _, said, scores, page = validate(classifier, rows, "--target", "bad")
    known = rows.dropna()
    risk = classifier.predict_proba(known[INPUTS])[:, 1]
    assert scores["auc"] == pytest.approx(roc_auc_score(known["bad"], risk))
    assert (scores["rows"], scores["rows_judged"]) == (1500, 1493)
    assert "7 rows could not be judged" in said
    assert "calibration still holds. Its ranking cannot be compared" in said
    assert "PSI cannot be judged" in page
    assert "has fallen cannot be judged" in page


def test_a_shift_is_traced_to_its_subgroup_and_text_stays_text(classifier, validate, tmp_path):
    old, rows = table(1500, 0), table(1500, 1, shift=2.5).eval("age = age + 6")
    rows["region"] = rows["region"].replace("north", "=1+1")
    save_study(path := tmp_path / "study.gapwood", classifier, old[INPUTS], target="bad")
    _, said, scores, page = validate(path, rows, "--subgroup", "region", "--time", "opened")
    assert "“age” have shifted" in said
    assert scores["psi: age"] == pytest.approx(0.6**2, abs=0.1)  # of two normal distributions
    assert "<script>" not in page
    assert "secret" not in page
    parts = pd.read_csv(tmp_path / "out" / "breakdown.csv").query("score == 'rows'")
    assert parts.groupby("column")["estimate"].sum().to_dict() == {"opened": 1500, "region": 1500}
    assert {"'=1+1", "2025-03"} < set(parts["value"])
    _, said, _, page = validate(path, table(1500, 1, shift=2.5), "--subgroup", "region")
    assert "It does not hold where “region” is “south”." in said
    assert "<h1>The model does not hold on these rows.</h1>" in page


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        ({}, "", "Name the column with --target"),
        ({}, "--target fate", "lacks the target column 'fate'"),
        ({}, "--target age", "so that is not its target"),
        ({"bad": None}, "--target bad", "No row can be judged: 40 rows have no value"),
        ({"bad": ["yes", "no", "no", "open"] * 10}, "--target bad", "is 'open' in 10 rows"),
        ({"w": -1}, "--target bad --weight w", "The weight must be 0 or more"),
        ({}, "--target bad --exposure years", "--exposure is for a model of counts"),
        ({}, "--target bad --follow-up days", "--follow-up is for a model of the time"),
        ({"note": [f"n{k}" for k in range(40)]}, "--target bad --subgroup note", "forms no groups"),
    ],
)
def test_bad_input_is_refused_in_a_line(classifier, validate, tmp_path, change, words, message):
    status, said, *_ = validate(classifier, table(40, 1).assign(**change), *words.split())
    assert status == 1
    assert message in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("n_rows", [2, 24])
def test_an_unseen_class_can_be_left_out_and_few_rows_tell_nothing(classifier, validate, n_rows):
    rows = table(n_rows, 1)
    rows.loc[0, "bad"] = "open"
    _, said, scores, _ = validate(classifier, rows, "--target", "bad", "--missing", "bad=open")
    assert scores["rows_judged"] == n_rows - 1
    assert "too few rows to tell" in said
    assert "warning: 1 row could not be judged" in said


def test_many_classes_from_an_array(validate):
    old, rows = table(300, 0), table(300, 1)[["age", "grade"]]
    model = LinearClassifier(random_state=0).fit(old[["age"]].to_numpy(), old["grade"])
    _, _, scores, _ = validate(model, rows, "--target", "grade")
    shares = model.predict_proba(rows[["age"]].to_numpy())
    assert scores["auc"] == pytest.approx(roc_auc_score(rows["grade"], shares, multi_class="ovr"))
    assert scores["observed: b"] == pytest.approx((rows["grade"] == "b").mean())
    _, _, scores, _ = validate(model, rows, "--target", "grade", "--event", "c")
    assert scores["auc"] == pytest.approx(roc_auc_score(rows["grade"] == "c", shares[:, 2]))


def test_counts_are_judged_for_their_exposure(validate):
    old, rows = table(300, 0), table(300, 1)
    model = LinearRegressor(family="count", random_state=0)
    model.fit(old[INPUTS], old["claims"], exposure=old["years"])
    words = "--target", "claims", "--exposure", "years"
    _, _, scores, _ = validate(model, rows, *words)
    due = model.predict(rows[INPUTS], exposure=rows["years"]).sum()
    assert scores["calibration_intercept"] == pytest.approx(np.log(rows["claims"].sum() / due))
    assert scores["observed"] == pytest.approx(rows["claims"].sum() / rows["years"].sum())
    assert "is -1 in row 2" in validate(model, rows.assign(claims=-1), *words)[1]


def test_costs_are_judged_under_their_deviance(validate):
    old, rows = (table(400, seed).eval("paid = claims * age * 1.37") for seed in (0, 1))
    model = LinearRegressor(family="nonnegative", random_state=0).fit(old[INPUTS], old["paid"])
    _, _, scores, _ = validate(model, rows, "--target", "paid")
    due = model.predict(rows[INPUTS])
    assert scores["deviance"] == pytest.approx(mean_tweedie_deviance(rows["paid"], due, power=1.5))
    factor = np.average(rows["paid"] / due, weights=due**0.5)  # solves Tweedie's score equation
    assert scores["calibration_intercept"] == pytest.approx(np.log(factor))
    _, said, *_ = validate(model, rows.eval("paid = 2 * paid"), "--target", "paid")
    assert "The model does not hold" in said


def test_decisions_are_those_of_predict_at_the_studys_costs(validate, tmp_path):
    old, rows, path = table(300, 0), table(400, 1), tmp_path / "study.gapwood"
    model = gapwood.BARTClassifier(n_trees=5, n_chains=1, n_burn=50, n_draws=50, random_state=0)
    costs = Costs(miss=10, false_alarm=4, review=1, review_resolves=1)
    model.fit(old[INPUTS], old["bad"])
    save_study(path, model, old[INPUTS], target="bad", policy=Policy(costs=costs))
    _, _, scores, _ = validate(path, rows, "--weight", "w")
    main(["predict", str(path), str(tmp_path / "new.csv"), "--out", str(tmp_path / "p.csv")])
    action, bad = pd.read_csv(tmp_path / "p.csv")["action"], rows["bad"] == "yes"
    approved, reviewed = action == "approve", action == "review"
    lost = 10 * (approved & bad) + 4 * ((action == "intervene") & ~bad) + reviewed
    for name, cells in {"approved": approved, "reviewed": reviewed, "actual_loss": lost}.items():
        assert scores[name] == pytest.approx(np.average(cells, weights=rows["w"]))
    rate = np.average(bad, weights=rows["w"] * approved)
    assert scores["observed_if_approved"] == pytest.approx(rate)


def test_a_failing_subgroup_is_in_the_headline(classifier, validate):
    rows = table(4000, 1).assign(branch="old")
    rows.loc[:99, ["branch", "bad"]] = "new", "yes"
    *_, page = validate(classifier, rows, "--target", "bad", "--subgroup", "branch")
    assert "<h1>The model holds overall, but not in every period or subgroup.</h1>" in page


def test_a_file_of_format_1(validate):
    from storage.make_sample import SAMPLES, table

    X, _, y = table()
    _, _, scores, page = validate(SAMPLES / "format-1.gapwood", X.assign(y=y))
    risk = gapwood.load(SAMPLES / "format-1.gapwood").predict_proba(X)[:, 1]
    assert scores["auc"] == pytest.approx(roc_auc_score(y, risk))
    assert scores["psi: size"] == 0  # these are its training rows
    assert "has fallen cannot be judged" in page


def test_a_survival_study_brings_its_columns_and_its_figure(validate, tmp_path):
    old = table(150, 0)[["person", *INPUTS, "w", "days", "status"]]
    roles = {"follow_up": "days", "weight": "w", "group": "person", "event": "dead"}
    roles |= {"protected": ["ward"], "missing": ["ward=9"]}
    old = old.assign(ward=np.resize(["upper", "lower", "9"], len(old)))
    study = gapwood.analyse(old, "status", model="light", folds=2, horizon=200, **roles)
    gapwood.save(study.model, path := tmp_path / "study.gapwood")
    rows = table(120, 1)
    rows.loc[0, "days"], rows.loc[1, "w"] = np.nan, 0
    _, said, scores, page = validate(path, rows, "--subgroup", "person")
    known, tested = rows[2:], study.predictions["risk"]
    risk, died = study.model.predict(known[INPUTS]), known["status"] == "dead"
    assert scores["concordance"] == pytest.approx(
        concordance(known["days"], died, risk, known["w"])
    )
    then = censoring_weights(old["days"], old["status"] == "dead", 200, old["w"])
    happened = (old["status"] == "dead") & (old["days"] <= 200)
    before = roc_auc_score(happened, tested, sample_weight=then * old["w"])
    assert scores["discrimination_change"] == pytest.approx(scores["auc"] - before, abs=1e-3)
    assert "1 with no value of “days” and 1 with a weight of 0" in said
    assert "secret" not in page + said
    assert "lacks 'ward', so those groups are not checked" in said
    validate(path, rows.assign(Ward=np.resize(["upper", "UPPER", "lower", "9"], len(rows))))
    parts = pd.read_csv(tmp_path / "out" / "breakdown.csv").query("column == 'Ward'")
    assert set(parts["value"]) == {"upper", "lower", "(missing)"}
    assert "to no other --event" in validate(path, rows, "--event", "alive")[1]
    assert "discrimination_change" not in validate(path, rows, "--horizon", "100")[2]
    assert "or give --weight none" in validate(path, rows.drop(columns="w"))[1]
    assert validate(path, rows.drop(columns="w"), "--weight", "none")[2]["rows_judged"] == 119
    assert "knows only 'dead' and 'alive'" in validate(path, rows.replace("alive", "lost"))[1]
    short = rows.assign(days=rows["days"].clip(upper=90), status="alive")
    assert "No row was followed to the horizon" in validate(path, short)[1]
    short.loc[5, ["days", "status"]] = 91, "dead"  # which would take Kaplan-Meier's risk to 100%
    assert "No row was followed to the horizon" in validate(path, short)[1]
