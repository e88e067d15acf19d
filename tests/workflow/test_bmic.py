"""The numbers in paper 3's tables, worked out again from the stored predictions."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn import metrics

SHARES = ["p0", "p1", "p2"]


@pytest.fixture
def table(built):
    def read(name, *index):
        rows = pd.read_csv(built / "results" / "bmic" / f"{name}.csv", dtype={"printed": str})
        return rows.set_index(list(index)).sort_index() if index else rows

    return read


@pytest.fixture
def runs(built):
    folder = built / "results" / "bmic" / "runs" / "simulation"
    return lambda name: pd.read_parquet(folder / f"{name}.parquet")


def voted(predictions, role, *models, design="random splits"):
    rows = predictions.query("design == @design and role == @role and model in @models")
    return rows.groupby(["split", "month"], as_index=False)[["y", *SHARES]].mean()


def accuracies(rows):
    right = rows[SHARES].to_numpy().argmax(axis=1) == rows["y"]
    return right.groupby(rows["split"]).mean()


@pytest.mark.parametrize(("name", "role"), [("table2", "training"), ("table3", "test")])
def test_the_13_rows_are_algorithm_1(table, runs, name, role):
    rows, predictions = table(name).head(13), runs("predictions")
    assert rows["model"].str.startswith("BMIC + ").sum() == 10
    for row in rows.itertuples():
        members = row.model.split(" + ")
        together = accuracies(voted(predictions, role, *members))
        assert row.paper_variant == pytest.approx(100 * together.mean())
        if len(members) == 2:
            alone = accuracies(voted(predictions, role, members[1]))
            assert row.partner_alone == pytest.approx(100 * alone.mean())


def test_models_beat_the_majority_and_a_lone_tree_learns_its_months_by_heart(table):
    test = table("table3", "model")["paper_variant"]
    assert test["majority"] < 40
    assert test[["BMIC", "BNN", "PBN", "BMIC + SVM", "true model"]].min() > 65
    assert table("table2", "model").loc["BMIC + decision tree", "partner_alone"] == 100
    right = table("one_split")["paper_variant"] / 100 * 27
    np.testing.assert_allclose(right, right.round(), atol=1e-6)


def test_table_1_is_the_given_graph_and_its_strong_links_are_found_unaided(table):
    edges = table("table1", "cause", "effect")
    assert len(edges) == 9
    assert (edges["in_paper_variant"] == 1).all()
    assert edges["in_our_default"].mean() > 0.5
    assert edges.loc[("Baht per US dollar", "Gasoline"), "MIC"] > 0.5


def test_a_paired_test_is_nadeau_and_bengios_with_holms_correction(table, runs):
    def losses(*models):
        splits = voted(runs("predictions"), "test", *models).groupby("split")
        return np.array([metrics.log_loss(s["y"], s[SHARES], labels=[0, 1, 2]) for _, s in splits])

    gains = losses("BMIC", "SVM") - losses("BMIC")
    statistic = gains.mean() / np.sqrt(gains.var(ddof=1) * (1 / 3 + 27 / 105))
    tests = table("tests", "design", "rule", "against", "score")
    family = tests.loc["random splits", "soft vote", "its network alone", "log_loss"]
    family = family[family["model"].str.startswith("BMIC")].set_index("model")
    assert family.loc["BMIC + SVM", "difference"] == pytest.approx(gains.mean())
    assert family.loc["BMIC + SVM", "p"] == pytest.approx(2 * stats.t.sf(abs(statistic), 2))
    assert family["p_holm"].min() == pytest.approx(min(11 * family["p"].min(), 1))


def test_model_averaging_weighs_by_the_likelihood_of_inner_predictions(table, runs):
    def evidence(model):
        rows = voted(runs("predictions"), "inner", model)
        chances = rows[SHARES].to_numpy()[np.arange(len(rows)), rows["y"].astype(int)]
        return pd.Series(chances).groupby(rows["split"]).prod()

    weight = (evidence("BMIC") / (evidence("BMIC") + evidence("BNN"))).mean()
    ours = table("weights", "design", "model").loc["random splits", "BMIC + BNN"]
    assert ours["averaging_weight"] == pytest.approx(weight)


def test_last_months_accuracy_follows_from_the_prices_alone(table, runs):
    price = runs("prices")["Thai white rice, export"].to_numpy()
    stays = []
    for start, stop in (67, 99), (99, 132):
        labels = np.digitize(price, np.quantile(price[1:start], [1 / 3, 2 / 3]), right=True)
        stays += list(labels[start:stop] == labels[start - 1 : stop - 1])
    ours = table("forecasts", "model").loc["last month", "paper_variant"]
    assert ours == pytest.approx(100 * np.mean(stays))


def test_the_nets_are_least_sure_far_away_and_with_few_rows(table):
    for _, own in table("uncertainty").groupby("model"):
        entropy = own.pivot(index="distance", columns="rows", values="epistemic")
        assert (entropy.loc[12] > 5 * entropy.loc[1]).all()
        assert entropy.loc[1, 30] > 2 * entropy.loc[1, 600]


def test_the_scoreboard_quotes_every_row_and_judges_none_on_a_stand_in(table):
    board = table("scoreboard", "claim")
    assert board["where"].value_counts().to_dict() == {"Table 2": 13, "Table 3": 13, "4": 7}
    assert (board["verdict"] == "not comparable").all()
    assert board["paper_variant"].notna().all()
    claim, ours = board.loc["BMIC + SVM: test accuracy (%)"], table("matched", "model")
    assert claim["printed"] == "96.3"
    assert claim["paper_variant"] == pytest.approx(ours.loc["BMIC + SVM", "test"])


def test_a_thesis_rests_on_the_mean_gain_over_targets_paired_by_split(table, runs):
    rows = runs("matched").query("role == 'test'")
    means = rows.groupby(["model", "split"])["accuracy"].mean()
    gains = 100 * ((means["BMIC + BNN"] + means["BMIC + PBN"]) / 2 - means["BMIC"])
    half = stats.t.ppf(0.975, 2) * np.sqrt(gains.var() * (1 / 3 + 27 / 105))
    (effect,) = table("theses").query("claimed == 'similar'").itertuples()
    assert rows["target"].nunique() == 2
    assert (effect.effect, effect.effect_upper) == pytest.approx(
        (gains.mean(), gains.mean() + half)
    )


def test_a_users_file_takes_the_place_of_the_built_in_series(snakemake, tmp_path):
    months = pd.period_range("2010-01", periods=50, freq="M").delete(7)
    table = pd.DataFrame({"when": months.strftime("%b-%y"), "$ {tea}": np.arange(49.0), "oil": 2.5})
    table[::-1].to_csv(tmp_path / "my {prices}.csv", index=False, sep=";", decimal=",")
    series = {"simulation": None, "mine": {"file": "my {prices}.csv", "target": "$ {TEA}"}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"bmic": {"series": series}}))
    made = "results/bmic/runs/mine/prices.parquet"
    snakemake(tmp_path, made, overlays=[tmp_path / "mine.yaml"])
    prices = pd.read_parquet(tmp_path / made)
    np.testing.assert_array_equal(prices["$ {tea}"], np.insert(np.arange(49.0), 7, np.nan))
    assert prices.attrs["target"] == "$ {tea}"
