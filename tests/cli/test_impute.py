import csv

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import gapwood
from gapwood.cli import impute, main

AGE, HOME, PAY = 'age "$years$" {x}', "=home <b>дом", "pay + I(bonus)"
QUICK = ["--imputations", "3", "--sweeps", "2", "--quiet"]


def survey(n_rows=120):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 70, n_rows)
    home = rng.choice(["@flat", "None", "été, 東"], n_rows, p=[0.2, 0.5, 0.3])
    pay = age / 10 + (home == "None") + rng.normal(size=n_rows)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=n_rows), "D")
    sold = np.where(rng.logistic(size=n_rows) < pay - 5, "yes", "no")
    table = pd.DataFrame({AGE: age, HOME: home, PAY: pay, "day": day, "sold": sold})
    table = table.mask(rng.random(table.shape) < 0.15)
    table.insert(0, "id", [f"{i:04}" for i in range(n_rows)])
    notes = [f"=said that it was, all told, {i}" if i else "" for i in range(n_rows)]
    return table.assign(notes=notes)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    def command(table, *words, status=0, drawn=False):
        (file := tmp_path / "my 'survey' $x.csv").write_text(table.to_csv(index=False), "utf-8")
        with monkeypatch.context() as patch:
            if not drawn:
                patch.setattr(impute, "_draw", lambda *_: None)
            assert main(["impute", str(file), "--out", str(tmp_path), *words]) == status
        return capsys.readouterr()

    return command


def copies(folder):
    return [gapwood.read_table(path) for path in sorted(folder.glob("completed_*"))]


def test_only_the_gaps_change_and_text_stays_text(run, tmp_path):
    table = survey()
    printed = run(table, "--outcome", PAY, "--predictors", HOME, "--imputations", "3", drawn=True)
    left_empty, *about_fonts = printed.err.splitlines()
    assert "The gaps of 'notes' are left empty" in left_empty
    assert len(about_fonts) <= 1
    assert f"{HOME}: été, 東 (against None)" in printed.out
    first, second, _ = completed = copies(tmp_path)
    table.loc[0, "notes"] = None
    for copy in completed:
        assert list(copy) == list(table)
        assert copy.drop(columns="notes").notna().all().all()
        assert (copy.astype(object) == table.astype(object))[table.notna()].all().all()
        assert copy[AGE].dtype == np.int64
        assert set(copy[HOME]) == set(table[HOME].dropna())
    assert not first.equals(second)
    for path in tmp_path.glob("[cdr]*.csv"):
        with path.open(encoding="utf-8-sig") as stream:
            assert not any(c.startswith(("=", "@")) for row in csv.reader(stream) for c in row)
    diagnostics = gapwood.read_table(tmp_path / "diagnostics.csv").set_index("column")
    assert diagnostics["gaps"].to_dict() == table.isna().sum().to_dict()
    assert {p.stem for p in tmp_path.glob("*.png")} == {"patterns", "imputations", "traces"}


def test_identifiers_and_free_text_predict_nothing(run, tmp_path):
    run(survey(), *QUICK)
    with_them = copies(tmp_path)[0].drop(columns=["id", "notes"])
    run(survey().drop(columns=["id", "notes"]), *QUICK)
    pd.testing.assert_frame_equal(copies(tmp_path)[0], with_them)


@pytest.mark.parametrize(("outcome", "event"), [(PAY, None), ("sold", "yes"), ("sold", "NO")])
def test_the_regression_is_that_of_statsmodels_on_the_copies(run, tmp_path, outcome, event):
    asked = ["--event", event] if event == "NO" else []
    run(survey(), *QUICK, "--outcome", outcome.upper(), "--predictors", AGE, HOME, "day", *asked)
    fits = []
    for copy in copies(tmp_path):
        years = (copy["day"] - pd.Timestamp("2000-01-01")).dt.days / 365.25
        homes = [copy[HOME] == home for home in ("@flat", "été, 東")]
        design = sm.add_constant(np.column_stack([copy[AGE], *homes, years]))
        if event is None:
            fits.append(sm.OLS(copy[outcome].to_numpy(), design).fit())
        else:
            fits.append(sm.Logit((copy[outcome] == event.lower()).to_numpy(), design).fit(disp=0))
    expected, found = gapwood.pool(fits), pd.read_csv(tmp_path / "regression.csv")
    shared = ["estimate", "std_error", "lower", "upper", "p_value", "df", "fmi"]
    np.testing.assert_allclose(found[shared], expected[shared], rtol=1e-4)
    if event is not None:
        np.testing.assert_allclose(found["odds_ratio"], np.exp(expected["estimate"]), rtol=1e-4)


def test_a_rerun_leaves_nothing_of_the_last_one(run, tmp_path):
    run(survey(), *QUICK, "--imputations", "10", "--outcome", PAY, "--predictors", AGE)
    run(survey(), *QUICK, "--imputations", "1")
    assert [path.name for path in tmp_path.glob("[cr]*")] == ["completed_1.csv"]


def test_a_table_without_gaps(run, tmp_path):
    table = survey().dropna().drop(columns="notes")
    assert "needed filling" in run(table, "--outcome", PAY, "--predictors", AGE, drawn=True).out
    fit = sm.OLS(table[PAY], sm.add_constant(table[AGE])).fit()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "regression.csv")["std_error"], fit.bse)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--outcome", "solt", "--predictors", AGE], "Did you mean 'sold'?"),
        (["--outcome", "sold"], "both --outcome and --predictors"),
        (["--outcome", "sold", "--predictors", "sold"], "both the outcome and a predictor"),
        (["--outcome", HOME, "--predictors", AGE], "has 3 categories"),
        (["--outcome", "sold", "--predictors", AGE, "--event", "si"], "'no' or 'yes', not 'si'"),
        (["--outcome", "sold", "--predictors", "id"], "119 terms"),
        (["--outcome", "sold", "--predictors", AGE, "--ignore", AGE], "used and left out"),
        (["--outcome", "sold", "--predictors", AGE, "--imputations", "1"], "at least 2"),
        (["--method", "magic"], "magic"),
    ],
)
def test_what_cannot_be_done_gets_one_line_and_writes_nothing(run, tmp_path, words, message):
    (line,) = run(survey(), *words, status=1).err.splitlines()
    assert message in line
    assert len(list(tmp_path.iterdir())) == 1


def test_tables_that_leave_nothing_to_learn_from(run):
    assert "at least 5 rows" in run(survey(4), status=1).err
    assert "No column is left" in run(survey()[["id", "notes"]], status=1).err


def test_imputations_with_little_behind_them_are_warned_of(run):
    table = survey().drop(columns="notes")
    table.loc[8:, PAY] = np.nan
    warned = run(table, *QUICK).err
    assert f"The imputations of {PAY!r} rest on under 10" in warned
    assert f"Most cells of {PAY!r} were empty" in warned


def test_a_file_without_a_header(tmp_path, monkeypatch):
    monkeypatch.setattr(impute, "_draw", lambda *_: None)
    survey().select_dtypes("number").to_csv(
        file := tmp_path / "bare.csv", index=False, header=False
    )
    assert main(["impute", str(file), "--out", str(tmp_path), "--header-row", "0", *QUICK]) == 0
    assert len(copies(tmp_path)[0]) == len(survey())


def cells_of(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_labels_and_plain_numbers_come_back_as_typed(run, tmp_path):
    table = pd.DataFrame(
        {
            "flag": ["TRUE", "FALSE", "TRUE", ""] * 10,
            "sign": ["+", "-", "++", "+", ""] * 8,
            "dose": ["2.50", "10", "", "0.125", "3.0"] * 8,
            "share": ["12%", "5%"] * 20,
        }
    )
    run(table, *QUICK)
    copy, observed = cells_of(tmp_path / "completed_1.csv"), table != ""
    assert copy.pop("share").tolist() == ["0.12", "0.05"] * 20
    assert copy[observed].equals(table[list(copy)][observed])
    assert set(copy["flag"]) == {"TRUE", "FALSE"}
    assert set(copy["sign"]) == {"+", "-", "++"}
    assert copy["dose"].astype(float).between(0.125, 10).all()
