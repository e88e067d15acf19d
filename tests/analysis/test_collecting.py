"""What is worth collecting in new rows, from a study's model file alone."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import ks_2samp, norm
from storage.make_sample import SAMPLES

import gapwood
from gapwood.analysis import predict as new_file
from gapwood.analysis.collecting import Collector, fit_imputer
from gapwood.analysis.predictions import Policy
from gapwood.cli import main
from gapwood.core.outcomes import Classes
from gapwood.decide.costs import Costs
from gapwood.ensemble.linear import LinearRegressor
from gapwood.table.schema import Schema

RNG = np.random.default_rng
COLUMNS = ["share_from_gaps", "collect_next", "expected_gain"]
SETTINGS = {
    "binary": {"event": "no", "prevalence": 0.3, "costs": {"miss": 300, "false_alarm": 100}},
    "multiclass": {"event": "b"},
    "normal": {},
    "count": {"exposure": "years"},
    "survival": {"follow_up": "days"},
}


def rows(n, seed):
    rng = RNG(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["strong", "weak"])
    return X.assign(kind=rng.choice(["p", "q"], n), years=rng.uniform(0.5, 2, n).round(2))


def with_gaps(X):
    return X.mask((RNG(5).random(X.shape) < 0.3) & (X.columns != "years"))


def labelled(X, kind):
    rng, score = RNG(1), 2 * X["strong"] + 0.2 * X["weak"]
    noisy = score + rng.logistic(size=len(X))
    if kind == "survival":
        days, end = rng.exponential(100 * np.exp(-score / 2)), rng.uniform(5, 250, len(X))
        return X.assign(days=np.minimum(days, end), y=(days <= end).astype(int))
    targets = {
        "binary": np.where(noisy > 0, "yes", "no"),
        "multiclass": np.array(list("bac"))[np.digitize(noisy, [-1, 1])],
        "normal": noisy,
        "count": rng.poisson(X["years"] * np.exp(score / 3)),
    }
    return X.assign(y=targets[kind])


@pytest.fixture
def predict(tmp_path, capsys):
    def run(model, X, *words):
        X.to_csv(tmp_path / "new.csv", index=False)
        capsys.readouterr()
        assert main(["predict", str(model), str(tmp_path / "new.csv"), "--collect", *words]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return run


@pytest.mark.parametrize("kind", SETTINGS)
def test_new_rows_get_what_the_study_gives_its_own(kind, predict, tmp_path, monkeypatch, capsys):
    """The labelled rows have no gaps. The others are scored by the model that is saved."""
    monkeypatch.setattr("gapwood.analysis.information._DRAWS", (16, 16))
    new = with_gaps(rows(40, 2))
    table = pd.concat([labelled(rows(200, 0), kind), new], ignore_index=True)
    study = gapwood.analyse(table, "y", model="light", folds=2, **SETTINGS[kind])
    study.save(tmp_path / "study")
    path = tmp_path / "study" / "model.gapwood"
    found = predict(path, new)[COLUMNS]
    own = pd.read_csv(path.with_name("predictions.csv"))[COLUMNS][200:].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, own, rtol=1e-4)
    assert (found["share_from_gaps"].between(0, 1) == new.isna().any(axis=1)).all()
    assert (found["collect_next"][new["strong"].isna()] == "strong").mean() > 0.7

    work = study.model.work_list(new.set_axis(new.index + 100).iloc[:, ::-1])
    assert len(work) == new.isna().sum(axis=None)
    assert (work["row"] == work["position"] + 100).all()
    assert_allclose(work["expected_gain"], study.work_list["expected_gain"], 1e-4)
    plain = getattr(study.model, study.model.family_.method)
    assert_allclose(study.model.predict_collected(new, rows(40, 2), kept=0), plain(rows(40, 2)))

    monkeypatch.setattr(new_file, "_CHUNK_ROWS", 9)
    filled, before = new.fillna({"strong": 1.5}), ["--before", str(tmp_path / "before.csv")]
    new.to_csv(before[1], index=False)
    after = predict(path, filled, *before).filter(regex="^(prob|risk|pred|lower|upper)")
    mean, lower, upper = after.select_dtypes("number").iloc[:, :3].to_numpy().T
    expected = study.model.predict_collected(new, filled).reshape(len(new), -1)
    assert np.abs(expected / mean[:, None] - 1).max(axis=0).min() < 1e-4
    assert ((lower <= mean) & (mean <= upper)).all()
    for wrong in filled[::-1], filled[:36], filled[:39], pd.concat([filled, filled]):
        wrong.to_csv(tmp_path / "wrong.csv", index=False)
        assert main(["predict", str(path), str(tmp_path / "wrong.csv"), *before]) == 1
        assert "the same rows in the same order" in capsys.readouterr().err

    backwards = predict(path, new[:19:-1], "--cores", "1")[COLUMNS]
    pd.testing.assert_frame_equal(backwards.set_axis(new.index[:19:-1]), found[:19:-1])


def test_a_table_without_gaps_and_odd_new_rows(predict, tmp_path):
    table = labelled(rows(200, 0), "count")
    gapwood.analyse(table, "y", model="light", folds=2, exposure="years").save(tmp_path / "study")
    path = tmp_path / "study" / "model.gapwood"
    new = pd.DataFrame(
        {"strong": np.nan, "weak": [0, 0, np.inf, np.nan], "kind": ["p", "p", "new", None]}
    )
    found = predict(path, new.assign(years=[1, 3, 1, 1]))
    assert set(found["collect_next"]) == {"strong"}
    assert found["expected_gain"][1] == pytest.approx(3 * found["expected_gain"][0], rel=1e-5)
    assert predict(path, rows(3, 1))[COLUMNS].isna().all(axis=None)
    assert gapwood.load(path).work_list(rows(3, 1)).empty


def test_the_gain_is_in_the_costs_at_the_prevalence():
    class Truth:
        family_ = Classes.of(["bad", "good"])

        def predict_proba(self, X):
            return expit(np.outer(2 * X["strong"].fillna(0), [1, -1]))

    X = rows(4000, 0)[["strong", "weak"]]
    policy = Policy(0.9, "bad", Costs(miss=30, false_alarm=10), (0.5, 0.5), (0.25, 0.75))
    collector = Collector(Truth(), fit_imputer(X, Schema.learn(X), 0), policy)
    work = collector.work_list(X[:50].assign(strong=np.nan), np.ones(50))
    odds = 2 * norm.ppf((np.arange(2000) + 0.5) / 2000)
    risk = min((expit(odds - s) for s in np.arange(0, 3, 0.01)), key=lambda p: abs(p.mean() - 0.25))
    expected = 7.5 - np.minimum(30 * risk, 10 * (1 - risk)).mean()
    assert work.cells["value"].mean() == pytest.approx(expected, rel=0.07)


def test_a_model_without_an_imputer_says_what_to_do(tmp_path, capsys):
    X = rows(40, 0)
    gapwood.save(LinearRegressor().fit(X, X["strong"]), tmp_path / "bare")
    X.to_csv(tmp_path / "new.csv", index=False)
    old = min(SAMPLES.glob("*.gapwood"))
    for path in (tmp_path / "bare", old):
        assert main(["predict", str(path), str(tmp_path / "new.csv"), "--collect"]) == 1
        assert "gapwood analyse" in capsys.readouterr().err
    with pytest.raises(ValueError, match="holds no imputer"):
        gapwood.load(old).work_list(X)


@pytest.mark.parametrize("n", [12, 300, 3000])
def test_the_imputer_holds_no_cell_and_no_rare_label(n, tmp_path):
    X = rows(n + 40, 0).assign(email=[f"secret{i}" if i < 40 else "none" for i in range(n + 40)])
    X.loc[n:, "weak"] = X.loc[3, "strong"] = np.nan
    gapwood.save(fit_imputer(X, Schema.learn(X, keep_rare=False), 0), tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert b"secret" not in text
    for cells in (X["strong"].dropna(), X["weak"].dropna()):
        held = {v for v in cells.to_numpy() if v.tobytes() in text or str(v).encode() in text}
        assert held == {cells.min(), cells.max()}


def test_the_imputer_keeps_skew_spikes_bounds_and_steps():
    def table(seed):
        rng = RNG(seed)
        x = rng.normal(size=3000)
        skewed = np.exp(0.6 * x + 0.7 * rng.normal(size=3000))
        spiked = rng.gamma(2, size=3000) * (rng.random(3000) < expit(x))
        return pd.DataFrame({"x": x, "skewed": skewed, "spiked": spiked}).assign(
            count=rng.poisson(np.exp(x / 2))
        )

    X, new = table(0), table(1)
    imputer = fit_imputer(X, Schema.learn(X), 0)
    for name in X.columns[1:]:
        drawn = np.array([own[name] for own in imputer.draw(new.assign(**{name: np.nan}))]).T
        assert drawn.min() >= 0
        for part in (new["x"] < 0, new["x"] > 0):
            assert ks_2samp(drawn[part].ravel(), new[name][part], method="asymp").statistic < 0.08
    assert (drawn % 1 == 0).all()
