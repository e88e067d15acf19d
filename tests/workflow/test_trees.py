"""The numbers in paper 1's tables, against what is known and against scikit-learn's metrics."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

LOANS = "modeldata::credit_data (stand-in for the liquidity data)"


@pytest.fixture
def table(built):
    def read(name, *index):
        rows = pd.read_csv(built / "results" / "trees" / f"{name}.csv")
        return rows.set_index(list(index)).sort_index() if index else rows

    return read


@pytest.fixture
def loans(built):
    """The held-out predictions of credit_data: y, and a column for each method."""
    files = (built / "results" / "trees" / "runs").glob("[tpc]*/credit_data/predictions.parquet")
    rows = pd.concat(map(pd.read_parquet, files))
    return rows.pivot(index=["row", "y"], columns="method", values="p").reset_index()


def test_xor_at_the_papers_settings_finds_the_true_tree(table):
    paper = table("xor", "method").loc["paper"]
    assert (paper["runs"], paper["commonest_splits"]) == (20, 3)
    assert paper["accuracy"] >= 0.99
    assert paper["x3_share"] < 0.1
    assert paper["first_log_likelihood"] == pytest.approx(667 * np.log(0.5), rel=0.02)


def test_scores_are_those_of_every_held_out_row(table, loans):
    scores = table("scores", "data", "method").loc[LOANS]
    assert (len(loans), loans["y"].sum(), len(scores)) == (4454, 1254, 12)
    trivial = stats.entropy([1254, 3200])
    assert scores.loc["base rate", "log_loss"] == pytest.approx(trivial, abs=1e-4)
    for method, row in scores.iterrows():
        y, p = loans["y"], loans[method]
        assert row["log_loss"] == pytest.approx(metrics.log_loss(y, p))
        assert row["brier"] == pytest.approx(metrics.brier_score_loss(y, p))
        assert row["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, p))
        assert row["pr_auc"] == pytest.approx(metrics.average_precision_score(y, p))
        assert row["accuracy"] == pytest.approx(metrics.accuracy_score(y, p > 0.5))
    trees = scores[scores.index.str.match("paper|default")]
    assert trees["log_loss"].between(0.42, 0.54).all()
    assert trees["roc_auc"].between(0.72, 0.86).all()


def test_table1_tests_ext_against_cont(table, loans):
    rows = table("table1", "data", "variant", "rival", "score").loc[LOANS, "paper", "Cont"]
    assert rows["difference"].tolist() == pytest.approx(rows["ext"] - rows["rival_score"], abs=1e-8)
    y, ext, cont = loans["y"], loans["paper Ext"], loans["paper Cont"]
    paired = stats.ttest_rel((ext - y) ** 2, (cont - y) ** 2)
    assert rows.loc["brier", "p"] == pytest.approx(paired.pvalue)
    disagree = (ext > 0.5) != (cont > 0.5)
    signs = stats.binomtest(((ext > 0.5) == y)[disagree].sum(), disagree.sum())
    assert rows.loc["accuracy", "p"] == pytest.approx(signs.pvalue)
    assert (rows["p_holm"] >= rows["p"]).all()


def test_the_theses_rest_on_every_repeated_chain_and_name_their_stand_ins(table, built):
    effects = table("theses")
    assert effects["thesis"].nunique() == 5
    assert (effects["stand_in"] == (effects["data"] != "XOR (generated)")).all()
    runs = built / "results" / "trees" / "runs" / "chains" / "credit_data"
    rows = pd.read_parquet(runs / "repeats.parquet").query("sweeping == 'as printed'")
    brier = ((rows["p"] - rows["y"]) ** 2).groupby(rows["treatment"]).mean()
    splits = pd.read_parquet(runs / "summary.parquet").query("treatment == 'Ext'")
    splits = splits.groupby("sweeping")["splits"].mean()
    ours = effects[effects["data"] == LOANS].set_index("where")["effect"]
    assert ours["Table 1"] == pytest.approx(brier["Ext"] - brier["Cont"])
    assert ours["2.4"] == pytest.approx(100 * (splits["as printed"] / splits["reject only"] - 1))


def test_table2_counts_at_its_thresholds(table, loans):
    rows = table("table2", "data", "method").loc[LOANS, "paper Ext"]
    assert rows["threshold"].tolist()[:2] == [0.4, 0.41]
    assert rows["f1"].iloc[2] == rows["f1"].max()
    for row in rows.itertuples():
        y, flagged = loans["y"], loans["paper Ext"] >= row.threshold
        expected = metrics.precision_recall_fscore_support(y, flagged, average="binary")[:3]
        assert (row.precision, row.recall, row.f1) == pytest.approx(expected)
        assert row.specificity == pytest.approx(metrics.recall_score(y, flagged, pos_label=0))


def test_table3_covers_four_data_sets(table):
    rows = table("table3").query("method == 'paper Ext'")
    assert rows["rows"].tolist() == [1000, 312, 4039, 1500]
    assert rows["columns"].tolist() == [3, 14, 13, 26]
    assert rows["log_loss"].iloc[0] < 0.1


def test_table4_and_the_triage_follow_the_papers_rule(table, loans):
    p = loans["paper Ext"]
    sure = stats.entropy([p, 1 - p]) < 0.5
    low, high = sure & (p < 0.3), sure & (p > 0.7)
    groups = table("triage", "data", "method", "risk").loc[LOANS, "paper Ext"]
    assert groups["cases"].to_dict() == {
        "high": high.sum(),
        "low": low.sum(),
        "moderate": (~sure).sum(),
    }
    assert groups.loc["low", "event_rate"] == pytest.approx(loans["y"][low].mean())
    cases = table("table4", "data", "method").loc[LOANS, "paper Ext"]
    assert cases["risk"].tolist() == ["high", "moderate", "low"]
    assert cases["posterior_mean"].tolist() == pytest.approx(p[cases["row"]].tolist())
    assert cases["entropy"].tolist() == pytest.approx(cases["aleatoric"] + cases["epistemic"])
    savings = table("savings", "data", "method", "baseline").loc[LOANS, "paper Ext"]
    assert savings.loc["approve all", "baseline_loss"] == pytest.approx(5 * 1254 / 4454)


def test_importance_sums_to_one_and_finds_the_informative_gap(table):
    shares = table("importance").groupby(["data", "method"]).sum(numeric_only=True)
    assert np.allclose(shares["split_share"] + shares["missingness_split_share"], 1)
    indicators = table("indicators", "data", "column")
    assert indicators.groupby("data").size().tolist() == [14, 6]
    assert indicators.loc[LOANS, "default_share"].idxmax() == "Income"
    assert indicators.loc[(LOANS, "Income"), "gap_rate"] == pytest.approx(381 / 4454)


def test_calibration_bins_hold_every_row_and_give_the_statistic(table):
    bins = table("calibration_bins", "data", "method").loc[LOANS, "default MIA"]
    assert (len(bins), bins["rows"].sum(), bins["observed"].sum()) == (20, 4454, 1254)
    terms = (bins["observed"] - bins["expected"]) ** 2 / (
        bins["expected"] * (1 - bins["predicted"])
    )
    test = table("calibration", "data", "method").loc[LOANS, "default MIA"]
    assert (test["hl"], test["p"]) == pytest.approx((terms.sum(), stats.chi2.sf(terms.sum(), 20)))


def test_injected_gaps_come_at_their_rate_and_are_the_same_for_all_methods(table, built):
    scores = table("controlled", "mechanism", "method")
    masks = pd.read_parquet(built / "results" / "masks" / "pbc.parquet")
    for mechanism in ("mcar", "mnar"):
        share = masks.loc[mechanism].to_numpy().mean()
        assert share == pytest.approx(0.25, abs=0.025)
        assert scores.loc[mechanism, "missing_share"].tolist() == pytest.approx([share] * 4)
    loss = scores["log_loss"].unstack()
    assert (loss["default MIA"] < loss["base rate"]).all()
    tests = table("controlled_tests", "score", "method").loc["log_loss", "default MIA"]
    gaps = loss["default MIA"] - loss["random forest, tuned"]
    assert tests["difference"].tolist() == pytest.approx(gaps.tolist())


def test_the_search_prefers_leaves_that_can_fit_the_data(table):
    trials = table("search", "data", "min_leaf").loc[LOANS]
    assert trials["chosen"].to_dict() == {5: True, 200: False}
    assert trials.loc[200, "splits"] <= 1114 / 200 - 1
    assert trials["acceptance"].between(0.01, 0.9).all()


def test_the_scoreboard_judges_only_what_ran_on_the_papers_data(table):
    board = table("scoreboard")
    judged = board["verdict"] != "not comparable"
    assert set(board.loc[judged, "data"]) == {"XOR (generated)"}
    assert board.loc[board["data"] == "Not run", "where"].tolist() == ["3.4"] * 3
    rows = board.set_index("claim")
    assert rows.loc["The number of splits drawn most often", "verdict"] == "reproduced"
    assert rows.loc["Log likelihood at the start of the chain", "verdict"] == "not reproduced"
    scores = table("scores", "data", "method").loc[LOANS, "roc_auc"]
    ours = rows.loc["ROC AUC of Ext", ["paper_variant", "our_default"]].tolist()
    assert ours == pytest.approx([scores["paper Ext"], scores["default Ext"]])


def test_every_table_names_its_data_and_every_figure_is_in_the_offline_report(built):
    for path in (built / "results" / "trees").glob("*.csv"):
        assert pd.read_csv(path)["data"].notna().all()
        assert path.with_suffix(".tex").read_text().startswith(r"\begin{tabular}")
    for n in range(1, 8):
        assert (built / f"reports/trees/figure{n}.pdf").read_bytes().startswith(b"%PDF")
    html = (built / "reports" / "report.html").read_text(encoding="utf-8")
    assert html.count("data:image/png") == len(list(built.glob("reports/*/*.png")))
    assert not re.search(r'(src|href)="(?!data:|#)', html)
    theses = pd.read_csv(built / "results" / "theses.csv")
    assert list(theses) == ["paper", "thesis", "verdict", "evidence"]
    opening = html.partition("<h2")[0]
    assert re.findall(r'class="verdict (\w+)"', opening) == theses["verdict"].tolist()
    assert not (built / "data").exists()


def test_only_sweeping_as_printed_departs_from_the_exact_posterior(built):
    bias = pd.read_csv(built / "results" / "trees" / "sweeping_bias.csv")
    printed = bias["sweeping"] == "as printed"
    assert bias.loc[printed, "total_variation"].min() > 0.1
    assert bias.loc[~printed, "total_variation"].max() < 0.03
    assert (bias.loc[printed, "splits"] < bias.loc[printed, "exact_splits"]).all()
    parity = pd.read_csv(built / "results" / "trees" / "parity.csv")
    assert parity.query("sampler == 'default'")["log_loss"].max() < 0.1
