"""The numbers in paper 2's tables, against what is known and against scikit-learn's metrics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics


@pytest.fixture
def table(built):
    def read(name, *index, data=""):
        rows = pd.read_csv(built / "results" / "forest" / f"{name}.csv")
        rows = rows[rows["data"].str.contains(data, regex=False)]
        return rows.set_index(list(index)).sort_index() if index else rows

    return read


@pytest.fixture
def runs(built):
    return lambda name: pd.read_parquet(built / "results" / "forest" / "runs" / f"{name}.parquet")


@pytest.fixture
def held_out(runs):
    def select(design, method, cases="imputed", mechanism="mar"):
        rows = runs("grid/all/predictions").set_index(["design", "method", "cases", "mechanism"])
        return rows.sort_index().loc[design, method, cases, mechanism].sort_values("row")

    return select


def over_folds(rows, score):
    return np.array([score(fold) for _, fold in rows.groupby("fold")])


def test_the_mean_predictor_shows_the_two_scales_and_what_deletion_trains_on(table, runs):
    unit, standardised = (
        table("table2", "cases", "method", data=d) for d in ("(0, 1)", "standard")
    )
    assert unit.loc[("complete", "mean predictor"), "MCAR 50%"] == pytest.approx(3.08, rel=0.15)
    assert 24 < standardised.loc[("complete", "mean predictor"), "MNAR 50%"] < 40

    y = runs("data/unit")["_y"].to_numpy()
    whole = ~runs("masks/unit").xs("mnar").any(axis=1).to_numpy()
    fold = runs("grid/all/predictions").query("design == 'unit'").groupby("row")["fold"].first()
    errors = [y[fold == k] - y[whole & (fold != k)].mean() for k in (0, 1)]
    expected = np.mean([np.sqrt(np.mean(error**2)) for error in errors])
    assert unit.loc[("deleted", "mean predictor"), "MNAR 50%"] == pytest.approx(expected)


def test_table_2_holds_the_mean_of_the_folds_with_its_interval(table, held_out):
    rows = held_out("unit", "paper BRF")
    rmse = over_folds(rows, lambda f: metrics.root_mean_squared_error(f["y"], f["mean"]))
    cell = table("table2", "cases", "method", data="(0, 1)").loc["imputed", "paper BRF"]
    assert cell["MAR 50%"] == pytest.approx(rmse.mean())
    assert cell["MAR 50%_upper"] == pytest.approx(
        stats.ttest_1samp(rmse, 0).confidence_interval()[1]
    )


@pytest.mark.parametrize(
    ("design", "errors", "f1", "average"),
    [("binary", "table3", "table4", "binary"), ("multiclass", "table5", "table6", "macro")],
)
def test_tables_3_to_6_agree_with_scikit_learn(design, errors, f1, average, table, held_out):
    rows = held_out(design, "RF")
    rows["label"] = rows[["p0", "p1", "p2"]].fillna(0).to_numpy().argmax(axis=1)
    expected = {
        errors: over_folds(rows, lambda f: 1 - metrics.accuracy_score(f["y"], f["label"])),
        f1: over_folds(rows, lambda f: metrics.f1_score(f["y"], f["label"], average=average)),
    }
    for name, folds in expected.items():
        cell = table(name, "cases", "method").loc[("imputed", "RF"), "MAR 50%"]
        assert cell == pytest.approx(folds.mean())


def test_our_defaults_learn_every_design_and_find_its_columns(table):
    summary = table("summary", "cases", "design", "method").loc["complete"]
    errors = summary["rmse"].fillna(summary["error_rate"]).unstack()
    recovery = table("recovery", "cases", "method").loc["complete"]
    for method in ("default BRF", "default BART"):
        assert (errors[method] < 0.8 * errors["mean predictor"]).all()
        assert recovery.loc[method, "true_share"].mean() > 0.6  # 5 / 12 by chance


def test_contrasts_and_paired_tests_compare_the_same_rows(table, held_out):
    rmse = table("summary", "design", "cases", "method")["rmse"].loc["unit"]
    excess = table("contrasts", "design", "method", "contrast")["excess"].loc["unit", "paper BRF"]
    imputed = rmse["imputed", "paper BRF"]
    assert excess["against RF"] == pytest.approx(imputed / rmse["imputed", "RF"] - 1)
    assert excess["imputed against complete"] == pytest.approx(
        imputed / rmse["complete", "paper BRF"] - 1
    )
    rival, ours = (held_out("unit", method) for method in ("BART2", "default BRF"))
    test = stats.ttest_rel(*((rows["y"] - rows["mean"]).to_numpy() ** 2 for rows in (rival, ours)))
    scores = table("scores", "design", "cases", "mechanism", "method")
    assert scores.loc[("unit", "imputed", "mar", "BART2"), "p"] == pytest.approx(test.pvalue)


def test_coverage_counts_held_out_rows(table, held_out):
    coverage = table("coverage", "design", "cases", "method").loc["unit", "complete"]["coverage"]
    rows = held_out("unit", "default BRF", "complete", "none")
    inside = (rows["lower"] <= rows["y"]) & (rows["y"] <= rows["upper"])
    assert coverage["default BRF"] == pytest.approx(inside.mean())
    assert 0.8 < inside.mean() < 0.98


def test_table_1_describes_figure_1s_traces(table, runs):
    row = table("table1", "method").loc["paper BRF"]
    chains = (
        runs("traces/traces").query("method == 'paper BRF'").groupby("imputation")["prediction"]
    )
    plain = np.sqrt(49 / 50 + 4 / 3 * chains.mean().var() / chains.var().mean())
    assert row["trees"] == 150
    assert plain <= row["rhat"] < row["rhat_limit"]


def test_the_real_wide_table_is_learned(table):
    rmse = table("wide", "method", data="permeability_qsar")["rmse"]
    assert rmse["mean predictor"] == pytest.approx(15.6, rel=0.1)
    assert rmse["default BRF"] < 0.9 * rmse["mean predictor"]


def test_splits_on_an_irrelevant_column_thin_out_with_the_columns(table):
    slopes = table("theory_slopes", "varied", "method")["slope"]
    assert -1.5 < slopes["columns", "paper BRF"] < -0.7


def test_a_small_run_has_a_figure_for_every_claim_and_judges_none(table):
    board = table("scoreboard")
    assert board["paper_variant"].notna().all()
    assert (board["verdict"] == "not comparable").all()
    quoted = board[(board["claim"] == "RF's RMSE, complete cases")].iloc[0]
    rmse = table("table2", "cases", "method", data="standard").loc[("complete", "RF"), "MAR 50%"]
    assert (quoted["printed"], quoted["paper_variant"]) == ("28.45", pytest.approx(rmse))
