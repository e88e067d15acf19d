"""Studies of counts, costs, weighted rows and censored times."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from statsmodels.duration.survfunc import SurvfuncRight

import gapwood
from gapwood.cli import main

RNG = np.random.default_rng


def run(folder, frame, *options):
    frame.to_csv(folder / "t.csv", index=False)
    words = ["analyse", str(folder / "t.csv"), "--target", "y", "--out", str(folder / "o")]
    assert main([*words, "--model", "light", "--folds", "2", "--quiet", *options]) == 0
    page = (folder / "o" / "report.html").read_text("utf-8")
    assert not re.search(r"\b(nan|None|inf)\b(?! found|, on this| of the)", page)
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("o/results/**/tables/*.csv")}
    return pd.read_csv(folder / "o" / "predictions.csv"), tables, page


def predict(folder, capsys, *options):
    capsys.readouterr()
    assert (
        main(["predict", str(folder / "o" / "model.gapwood"), str(folder / "t.csv"), *options]) == 0
    )
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def table(n, seed=0):
    x, z = RNG(seed).normal(size=(2, n)).round(3)
    return pd.DataFrame({"x": x, "z": np.where(np.arange(n) % 9, z, np.nan)})


def cohort(n=500):
    frame = table(n)
    event, end = RNG(1).exponential(100 * np.exp(-frame["x"])), RNG(2).uniform(5, 250, n)
    return frame.assign(days=np.minimum(event, end).round(1), y=(event <= end).astype(int))


def test_counts_with_an_exposure(tmp_path, capsys):
    frame = table(800).assign(years=RNG(1).uniform(0.1, 2, 800).round(2))
    truth = frame["years"] * np.exp(0.7 * frame["x"] - 1)
    rows, tables, page = run(
        tmp_path, frame := frame.assign(y=RNG(2).poisson(truth)), "--exposure", "years"
    )
    assert "a count" in page
    assert rows["prediction"].mean() == pytest.approx(frame["y"].mean(), rel=0.1)
    assert rows["prediction"].corr(truth) > 0.85
    assert (rows[["lower", "upper"]] % 1 == 0).all(axis=None)
    assert rows["lower"].min() == 0
    deviance = metrics.mean_poisson_deviance(rows["y"], rows["prediction"])
    assert tables["scores"]["deviance"][0] == pytest.approx(deviance, rel=1e-4)
    assert set(tables["importance"]["column"]) == {"x", "z"}
    assert rows["collect_next"].dropna().eq("z").all()

    model = gapwood.load(tmp_path / "o" / "model.gapwood")
    np.testing.assert_allclose(predict(tmp_path, capsys)["prediction"], model.predict(frame))
    np.testing.assert_allclose(
        model.predict(frame), model.predict(frame, exposure=1) * frame["years"]
    )
    with pytest.raises(ValueError, match="lacks the exposure"):
        model.predict(frame[["x", "z"]])


def test_costs_are_never_negative(tmp_path):
    frame = table(400)
    cost = RNG(1).lognormal(5 + 0.6 * frame["x"], 0.8) * (RNG(2).random(400) < 0.7)
    rows, tables, _ = run(tmp_path, frame.assign(y=cost.round(2)))
    assert rows["lower"].min() == 0
    assert rows["prediction"].min() > 0
    deviance = metrics.mean_tweedie_deviance(rows["y"], rows["prediction"], power=1.5)
    assert tables["scores"]["deviance"][0] == pytest.approx(deviance, rel=1e-4)


def test_weights_restore_the_population_in_the_predictions_and_the_scores(tmp_path):
    frame = table(6000)
    frame["y"] = (RNG(1).random(6000) < expit(frame["x"] - 3)).astype(int)
    kept = frame[(frame["y"] == 1) | (frame.index % 10 == 0)]
    kept = kept.assign(w=np.where(kept["y"], 1, 10) * (np.arange(len(kept)) > 0))
    rows, tables, _ = run(tmp_path, kept, "--weight", "w")
    risk, scores = rows["probability_1"], tables["scores"].iloc[0]
    assert np.average(risk, weights=rows["w"]) == pytest.approx(frame["y"].mean(), rel=0.1)
    for name, score in {"log_loss": metrics.log_loss, "auc": metrics.roc_auc_score}.items():
        assert scores[name] == pytest.approx(
            score(rows["y"], risk, sample_weight=rows["w"]), rel=1e-4
        )
    assert set(tables["importance"]["column"]) == {"x", "z"}
    assert rows["scored_by"][0].startswith("saved model")
    costs = tables["savings"].set_index("strategy")["loss"]
    assert costs["approve all"] == pytest.approx(
        5 * np.average(rows["y"], weights=rows["w"]), rel=1e-4
    )


def test_a_censored_time(tmp_path, capsys):
    rows, tables, page = run(tmp_path, frame := cohort(), "--follow-up", "days", "--horizon", "80")
    truth = 1 - np.exp(-0.8 * np.exp(frame["x"]))
    assert (rows["risk"] - truth).abs().mean() < 0.07
    assert {"triage", "collect_next", "days"} <= set(rows)
    reason = rows["reason_1"][frame["x"].idxmax()]
    assert re.fullmatch(r"x is .* raises the odds of the event \(by 80\) [\d.,]+-fold", reason)
    assert "days" not in set(tables["importance"]["column"])
    assert tables["concordance"]["concordance"][0] == pytest.approx(0.73, abs=0.04)

    def at(curve, times, side="right"):
        return np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, times, side)]

    time, died = rows["days"], rows["y"] == 1
    followed = at(SurvfuncRight(time, ~died), np.minimum(time, 80), "left")
    happened = died & (time <= 80)
    brier = np.mean((happened | (time > 80)) * (happened - rows["risk"]) ** 2 / followed)
    assert tables["scores"]["brier"][0] == pytest.approx(brier, rel=0.01)
    lowest = rows.nsmallest(tables["calibration"]["rows"][0], "risk")
    observed = 1 - at(SurvfuncRight(lowest["days"], lowest["y"]), 80)
    assert tables["calibration"]["actual"][0] == pytest.approx(observed, rel=1e-4)
    assert "What happened, by predicted risk" in page

    model = gapwood.load(tmp_path / "o" / "model.gapwood")
    for options, horizon in (((), 80), (("--horizon", "30"), 30)):
        expected = 1 - model.predict_survival(frame, [horizon])[:, 0]
        np.testing.assert_allclose(predict(tmp_path, capsys, *options)["risk"], expected, rtol=1e-4)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("o/**/fits/*/*.gapwood")}
    sooner, *_ = run(tmp_path, frame, "--follow-up", "days", "--horizon", "30")
    assert (sooner["risk"] < rows["risk"]).all()
    assert {path: path.stat().st_mtime_ns for path in before} == before != {}


def test_a_wild_value_is_named_and_moves_nothing(tmp_path, capsys):
    frame = table(200)
    frame["y"] = (3 * frame["x"] + RNG(1).normal(size=200)).round(2).mask(frame.index == 17, 9999)
    rows, tables, _ = run(tmp_path, frame)
    assert "row 19 of the file: it is 9999" in capsys.readouterr().err
    assert tables["scores"]["rmse"][0] == pytest.approx(1, abs=0.2)
    assert rows["prediction"].between(rows["lower"], rows["upper"]).all()


@pytest.mark.parametrize(
    ("y", "family"),
    [
        (RNG(0).poisson(0.3, 400), "count"),
        (RNG(0).negative_binomial(1, 0.6, 400), "count"),
        (RNG(0).integers(0, 4, 400), "multiclass"),
        (RNG(0).binomial(4, 0.6, 400), "multiclass"),
        (1 + RNG(0).poisson(0.5, 400), "multiclass"),
    ],
)
def test_a_few_whole_numbers_are_a_count_if_they_tail_off(prepared, y, family):
    assert prepared(table(400).assign(y=y))[0].family.name == family


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {}, "'days' looks like the follow-up time of 'y'.*--follow-up"),
        ({}, {"target": "days"}, "'days' looks like a follow-up time with the status"),
        ({}, {"follow_up": "days", "horizon": 900}, "horizon 900 cannot be tested"),
        ({}, {"ignore": "days", "horizon": 9}, "needs the option follow_up"),
        ({}, {"follow_up": "days", "prevalence": 0.1}, "no limit or prevalence"),
        ({}, {"follow_up": "x"}, "must be 0 or more, but 'x' is -0.132 in row 2"),
        ({"w": lambda t: t["z"].abs()}, {"weight": "w"}, "'w' is missing in row 1"),
        ({"w": 1.0}, {"weight": "w", "keep": "w"}, "cannot be kept"),
        ({"e": 0.0}, {"exposure": "e"}, "above 0 in every row"),
        ({"y": lambda t: t.index % 3}, {"follow_up": "days"}, "Name the value that is the event"),
    ],
)
def test_what_cannot_be_settled_is_refused_before_any_fit(change, settings, message):
    frame = cohort(300)
    frame = frame.assign(y=frame["y"] * (frame["days"] < 60), days=frame["days"].clip(upper=60))
    with pytest.raises(ValueError, match=message):
        gapwood.analyse(frame.assign(**change), **{"target": "y"} | settings)
