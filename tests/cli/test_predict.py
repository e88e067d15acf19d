import csv
import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gapwood
from gapwood.analysis import predict as new_file
from gapwood.analysis.predictions import Policy, predict_rows, prediction_columns
from gapwood.analysis.saved_study import save_study
from gapwood.cli import main
from gapwood.decide.costs import Costs
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.ensemble.linear import LinearRegressor
from gapwood.table.reading import read_file, read_table

AMOUNT, KIND = '=amount "$" {x}', "<script>вид"
POLICY = Policy(0.8, "=bad", Costs(miss=3), (0.5, 0.5), (0.2, 0.8))
TREE = {"n_chains": 2, "n_burn": 1000, "n_draws": 20, "gamma": 1.0, "random_state": 0}


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    amount = rng.normal(size=n_rows).round(3)
    kind = rng.choice(["None", "@home", "é, 'x'"], n_rows)
    return pd.DataFrame(
        {
            "loan id": [f"{i:05}" for i in range(n_rows)],
            AMOUNT: np.where(rng.random(n_rows) < 0.2, -999, amount),
            KIND: kind,
            "y": np.where(amount + (kind == "None") > 0.3, "=bad", "gööd"),
        }
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a 'study' $HOME {x} é")
    loans(200, 0).to_csv(folder / "training.csv", index=False, sep=";", decimal=",")
    table = read_file(folder / "training.csv", "y", missing=[-999])
    X, path = table.frame[[AMOUNT, KIND]], folder / "model.gapwood"
    members = {"tree": gapwood.BayesianTreeClassifier(**TREE), "boosting": BoostedClassifier()}
    model = gapwood.StackedClassifier(members, n_folds=2, random_state=0).fit(X, table.frame["y"])
    save_study(path, model, X, reading=table.reading, identifiers=["loan id"], policy=POLICY)
    return path


@pytest.fixture
def predict(tmp_path, capsys):
    def run(model, rows, *words, status=0):
        if not isinstance(model, type(tmp_path)):
            gapwood.save(model, tmp_path / "plain.gapwood")
            model = tmp_path / "plain.gapwood"
        text = rows if isinstance(rows, str) else rows.to_csv(index=False)
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        assert main(["predict", str(model), str(tmp_path / "new.csv"), "--quiet", *words]) == status
        return capsys.readouterr()

    return run


def parsed(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_reasons_are_the_events_contributions_and_adverse_unless_the_risk_is_low(study, predict):
    rows, model = loans(80, 1), gapwood.load(study)
    table = parsed(predict(study, rows, "--reasons"))
    values = -gapwood.explain(model, rows).values  # the event is the first class
    is_low = (table["triage"] == "low").to_numpy()
    assert 10 < is_low.sum() < 70
    scores = np.where(is_low[:, None], abs(values), values)
    for text, own, score in zip(table["reason_1"], values, scores, strict=True):
        if score.max() <= 0:
            assert text.startswith("No value ")
            continue
        value = own[score.argmax()]
        assert text.lstrip("'").startswith([AMOUNT, KIND][score.argmax()])
        assert f"{'raises' if value > 0 else 'lowers'} the odds of “=bad”" in text
        if fold := re.search(r"([\d.,]+)-fold$", text):
            assert float(fold[1].replace(",", "")) == pytest.approx(np.exp(abs(value)), rel=0.05)
    assert not table["reason_2"][~is_low].str.contains("lowers").any()
    assert table["reason_3"].isna().all()
    assert table["reason_1"][rows[AMOUNT] == -999].str.contains("is missing").any()
    assert not table["reason_1"].str.startswith("=").any()


def test_a_bare_regressor_gives_reasons_in_its_own_units(predict):
    X = np.indices((9, 9)).reshape(2, -1).T
    model = LinearRegressor(family="normal").fit(X, X @ [100.0, -10.0])
    table = parsed(predict(model, "a,b\n8,8\n", "--reasons"))
    assert table["reason_1"][0].startswith("0 is 8 (typical: 4), which raises the prediction by ")
    assert float(table["reason_2"][0].split()[-1]) == pytest.approx(40, rel=0.02)


def test_it_gives_what_the_study_would_and_text_stays_text(study, predict, tmp_path):
    rows = loans(40, 1)
    rows.loc[0, "loan id"] = "=1+1"
    printed = predict(study, rows)
    assert printed.err == ""
    cells = list(csv.reader(io.StringIO(printed.out)))
    assert not any(cell.startswith(("=", "@")) for row in cells for cell in row)
    (tmp_path / "scores.csv").write_text(printed.out, encoding="utf-8")
    scores, model = read_table(tmp_path / "scores.csv"), gapwood.load(study).estimator_
    predicted = predict_rows(model, rows.replace(-999, np.nan), POLICY.level)
    expected = prediction_columns(predicted, model.family_, POLICY)
    assert list(scores.pop("file_row")) == list(range(2, 42))
    assert list(scores.pop("loan id")) == list(rows["loan id"])
    assert scores.to_csv(index=False) == expected.to_csv(index=False)
    assert {"probability_=bad", "triage", "expected_loss"} < set(scores)


def test_the_layout_and_the_chunks_change_nothing(study, predict, monkeypatch):
    rows = loans(40, 1)
    plain = parsed(predict(study, rows))
    messy = rows.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    messy[KIND.upper()] = messy[KIND.upper()].str.upper() + " "
    monkeypatch.setattr(new_file, "_CHUNK_ROWS", 7)
    text = "New loans\n\n" + messy.to_csv(index=False, sep=";", decimal=",")
    expected = plain.assign(file_row=plain["file_row"] + 2).rename(columns={"loan id": "LOAN ID"})
    pd.testing.assert_frame_equal(parsed(predict(study, text)), expected, check_exact=True)


def test_one_row_is_read_as_training_was(study, predict):
    """Alone, 1,250 might be a thousand and more."""
    rows = loans(1, 1).assign(**{AMOUNT: -1.25})
    text = rows.to_csv(index=False, sep=";", decimal=",", float_format="%.3f")
    assert predict(study, text) == predict(study, rows)


def test_a_bad_cell_far_down_leaves_no_result(study, predict, monkeypatch, tmp_path):
    from gapwood.table.reading import record

    monkeypatch.setattr(new_file, "_CHUNK_ROWS", 500)
    monkeypatch.setattr(record, "BLOCK_CELLS", 2000)
    rows = loans(3000, 1).astype({AMOUNT: object})
    rows.loc[2990, AMOUNT] = "ask Bob"
    for words in ([], ["--out", str(tmp_path / "scores.csv")]):
        printed = predict(study, rows, *words, status=1)
        assert printed.out == ""
        assert printed.err.count("\n") == 1
        assert "ask Bob" in printed.err
        assert "2992" in printed.err.replace(",", "")
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


def test_out_is_written_once_and_is_never_an_input(study, predict, tmp_path):
    rows, out = loans(5, 1), str(tmp_path / "scores.csv")
    assert predict(study, rows, "--out", out).out == ""
    assert (tmp_path / "scores.csv").read_text("utf-8-sig") == predict(study, rows).out
    assert "--overwrite" in predict(study, rows, "--out", out, status=1).err
    predict(study, rows, "--out", out, "--overwrite")
    assert "input" in predict(study, rows, "--out", str(study), "--overwrite", status=1).err


def test_identifiers(study, predict):
    rows = loans(3, 1).assign(triage=["a", "b", "c"])
    chosen = parsed(predict(study, rows, "--id", "triage", KIND))
    assert list(chosen)[:4] == ["file_row", "triage (input)", KIND, "prediction"]
    without = predict(study, rows.drop(columns="loan id"))
    assert list(parsed(without))[:2] == ["file_row", "prediction"]
    assert "lacks 'loan id'" in without.err


def test_drift_is_told_and_a_missing_column_refused(study, predict):
    rows = loans(60, 1).assign(**{AMOUNT: np.nan, KIND: ["boat", "None"] * 30})
    lines = predict(study, rows).err.splitlines()
    assert all(line.startswith("gapwood: warning: Column ") for line in lines)
    assert "empty in 60 of 60 rows" in lines[0]
    assert "30 of 60 rows (50%): 'boat'" in lines[1]
    assert KIND in predict(study, rows.drop(columns=KIND), status=1).err


def test_a_model_from_python_with_every_kind_of_column(predict):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            7: rng.normal(size=60),
            "flag": rng.random(60) < 0.5,
            "zip": rng.choice(["01234", "1234", "NA", "-"], 60),
            "grade": pd.Categorical(rng.choice([1, 2, 3], 60)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=60), "D"),
            "wait": pd.to_timedelta(rng.integers(99, size=60), "h"),
            "blank": np.nan,
        }
    )
    codes = X.apply(lambda cells: pd.factorize(cells, sort=True)[0] / max(cells.nunique(), 1))
    model = LinearRegressor().fit(X, codes.sum(axis=1))
    scores = parsed(predict(model, X.assign(name=range(60))))
    assert list(scores) == ["file_row", "name", "prediction"]
    np.testing.assert_allclose(scores["prediction"], model.predict(X), rtol=1e-12)
    assert "need a unit" in predict(model, X.assign(wait=90), status=1).err


def test_a_model_of_an_array_goes_by_position(predict):
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = gapwood.BayesianForestRegressor(n_trees=5, n_folds=0, random_state=0).fit(X, X[:, 0])
    rows = pd.DataFrame(X, columns=["b", "a"])
    scores = parsed(predict(model, rows.assign(key=1), "--id", "key", "--level", "0.5"))
    np.testing.assert_allclose(scores[["lower", "upper"]].T, model.predict_interval(X, 0.5))
    assert "by position" in predict(model, rows.assign(key=1), status=1).err
    assert "far outside" in predict(model, rows * 1000).err
    assert "imputer" in predict(gapwood.MICE(1, 1).fit(X), rows, status=1).err


def test_it_imports_only_what_predicting_needs(study):
    script = """
import sys
from gapwood.cli import main
heavy = {"matplotlib", "statsmodels", "arviz_stats", "jax", "snakemake", "pgmpy", "pydantic"}
sys.exit(main() or sorted(heavy & set(sys.modules)) or 0)
"""
    command = [sys.executable, "-c", script, "predict", study, study.with_name("training.csv")]
    assert subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.count(b"\n") == 201


def test_a_model_from_python_takes_times_of_day_as_read_table_gave_them(predict):
    X = pd.DataFrame({"at": np.linspace(0, 23.5, 48), "size": np.arange(48.0) % 7 * 100})
    model = LinearRegressor(random_state=0).fit(X, X["at"])
    expected = model.predict(pd.DataFrame({"at": [20.4], "size": [100.0]}))
    for cell in ("20:24", "20.4", '"20,4"'):
        found = pd.read_csv(io.StringIO(predict(model, f"at,size\n{cell},100\n").out))
        np.testing.assert_allclose(found["prediction"], expected, rtol=1e-4)
    assert "hours since midnight" in predict(model, "at,size\n20:24,100\n").err
