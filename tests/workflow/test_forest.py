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
        return rows.sort_index().loc[design, method, cases, mechanism].sort_values(["fold", "row"])

    return select


def over_folds(rows, score):
    return np.array([score(fold) for _, fold in rows.groupby("fold")])


def squared_error(rows):
    return metrics.mean_squared_error(rows["y"], rows["mean"])


def test_the_mean_predictor_shows_the_two_scales(table):
    unit, standardised = (table("table2", "cases", "method", data=d) for d in ("unit", "standard"))
    assert unit.loc[("complete", "mean predictor"), "MCAR 50%"] == pytest.approx(3.08, rel=0.15)
    assert 24 < standardised.loc[("complete", "mean predictor"), "MNAR 50%"] < 40


def test_table_2_holds_the_mean_of_the_folds_with_its_interval(table, held_out):
    rows = held_out("unit", "BRF (sqrt p)")
    rmse = over_folds(rows, lambda f: metrics.root_mean_squared_error(f["y"], f["mean"]))
    cell = table("table2", "cases", "method", data="unit").loc["imputed", "BRF (sqrt p)"]
    assert cell["MAR 50%"] == pytest.approx(rmse.mean())
    assert cell["MAR 50%_upper"] == pytest.approx(
        stats.ttest_1samp(rmse, 0).confidence_interval()[1]
    )


@pytest.mark.parametrize(
    ("design", "errors", "f1", "average"),
    [("binary", "table3", "table4", "binary"), ("multiclass", "table5", "table6", "macro")],
)
def test_tables_3_to_6_agree_with_scikit_learn(design, errors, f1, average, table, held_out):
    rows = held_out(design, "RF (sqrt p)")
    rows["label"] = rows[["p0", "p1", "p2"]].fillna(0).to_numpy().argmax(axis=1)
    expected = {
        errors: over_folds(rows, lambda f: 1 - metrics.accuracy_score(f["y"], f["label"])),
        f1: over_folds(rows, lambda f: metrics.f1_score(f["y"], f["label"], average=average)),
    }
    for name, folds in expected.items():
        cell = table(name, "cases", "method").loc[("imputed", "RF (sqrt p)"), "MAR 50%"]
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
    excess = table("contrasts", "design", "method", "contrast")["excess"].loc[
        "unit", "BRF (sqrt p)"
    ]
    imputed = rmse["imputed", "BRF (sqrt p)"]
    assert excess["against RF (sqrt p)"] == pytest.approx(
        imputed / rmse["imputed", "RF (sqrt p)"] - 1
    )
    assert excess["imputed against complete"] == pytest.approx(
        imputed / rmse["complete", "BRF (sqrt p)"] - 1
    )
    rival, ours = (held_out("unit", method) for method in ("BART2", "default BRF"))
    test = stats.ttest_rel(*(over_folds(rows, squared_error) for rows in (rival, ours)))
    scores = table("scores", "design", "cases", "mechanism", "method")
    assert scores.loc[("unit", "imputed", "mar", "BART2"), "p"] == pytest.approx(test.pvalue)


def test_the_default_meets_deletion_and_mia_in_every_cell(table, held_out):
    cells = table("default_cells", "design", "mechanism", "score", "against")["excess"]
    assert len(cells) == (2 + 2 * 2) * 3 * 3  # scores of the designs, mechanisms, rivals
    ours, deleted, mia = (
        np.sqrt(over_folds(held_out("unit", *arm), squared_error)).mean()
        for arm in (["default BRF"], ["default BRF", "deleted"], ["default BRF, MIA only"])
    )
    assert cells["unit", "mar", "rmse", "deletion"] == pytest.approx(ours / deleted - 1)
    assert cells["unit", "mar", "rmse", "MIA"] == pytest.approx(ours / mia - 1)


def test_the_theses_compare_matched_forests(table):
    effects = table("theses", data="Two classes").query("thesis.str.startswith('On classes')")
    errors = table("summary", "design", "cases", "method")["error_rate"]["binary", "imputed"]
    expected = {
        n: 100 * (errors[f"BRF ({n})"] / errors[f"RF ({n})"] - 1) for n in ("sqrt p", "p/3")
    }
    assert effects.set_index("cell")["effect"].to_dict() == pytest.approx(expected)
    assert effects["stand_in"].all()


def test_coverage_counts_held_out_rows(table, held_out):
    coverage = table("coverage", "design", "cases", "method").loc["unit", "complete"]["coverage"]
    rows = held_out("unit", "default BRF", "complete", "none")
    inside = (rows["lower"] <= rows["y"]) & (rows["y"] <= rows["upper"])
    assert coverage["default BRF"] == pytest.approx(inside.mean())
    assert 0.8 < inside.mean() < 0.98


def test_table_1_describes_figure_1s_traces(table, runs):
    row = table("table1", "method").loc["BRF (sqrt p)"]
    chains = (
        runs("traces/traces").query("method == 'BRF (sqrt p)'").groupby("imputation")["prediction"]
    )
    plain = np.sqrt(49 / 50 + 4 / 3 * chains.mean().var() / chains.var().mean())
    assert row["trees"] == 150
    assert plain <= row["rhat"] < row["rhat_limit"]


@pytest.mark.parametrize("cases", ["complete", "imputed", "test gaps"])
def test_the_real_wide_table_is_learned(table, cases):
    rmse = table("wide", "cases", "method", data="permeability_qsar")["rmse"][cases]
    assert rmse["mean predictor"] == pytest.approx(15.6, rel=0.1)
    assert rmse[["default BRF", "BRF (sqrt p)"]].max() < 0.9 * rmse["mean predictor"]


def test_splits_on_an_irrelevant_column_thin_out_with_the_columns(table):
    slopes = table("theory_slopes", "varied", "method")["slope"]
    assert -1.5 < slopes["columns", "BRF (sqrt p)"] < -0.7


def test_a_small_run_has_a_figure_for_every_claim_and_judges_none(table):
    board = table("scoreboard")
    assert board["paper_variant"].notna().all()
    assert (board["verdict"] == "not comparable").all()
    quoted = board[(board["claim"] == "RMSE of RF (sqrt p), complete cases")].iloc[0]
    rmse = table("table2", "cases", "method", data="standard").loc[
        ("complete", "RF (sqrt p)"), "MAR 50%"
    ]
    assert (quoted["printed"], quoted["paper_variant"]) == ("28.45", pytest.approx(rmse))
