"""The study's steps in one process, with the light model."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss, roc_auc_score

from gapwood.analysis import explanation, fitting, information
from gapwood.analysis.explanation import explain_study
from gapwood.analysis.fitting import MODEL, fit_parts, sample_chains
from gapwood.analysis.policy import watched_family
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.findings import findings
from gapwood.analysis.report.results import write_results
from gapwood.analysis.settings import Analysis

OUTPUTS = "report", "predictions", "work_list", "model", "findings", "tables"
MADE = dict.fromkeys(["versions", "inputs", "seeds", "rules"], pd.DataFrame({"none": []}))


@pytest.fixture(scope="module")
def study(prepared, tmp_path_factory):
    """Runs a study of a table, or of an earlier study's fits with other decisions."""

    def run(source, **given):
        folder = tmp_path_factory.mktemp("study")
        if isinstance(source, pd.DataFrame):
            (data, settings), fits = prepared(source, folds=2, **given), [folder]
            fit_parts(data, "all", folder, "light", 0)
        else:
            data, fits = source.e.data, source.fits
            settings = Analysis(**source.e.settings.model_dump() | given)
        explained = explain_study(data, fits, watched_family(data, settings.event)[0], 0.9, 0)
        e = Evidence.of(data, explained, information.rank_gaps(data, fits, settings), settings)
        paths = {name: folder / name for name in OUTPUTS}
        write_results(e, explained, fits, paths, MADE | {"commits": [], "settings": ""})
        page = paths["report"].read_text("utf-8")
        assert not re.search(r"\b(nan|None|inf)\b(?! found|, on this| of the)", page)
        return SimpleNamespace(
            e=e,
            fits=fits,
            page=page,
            headlines=" ".join(finding.headline for finding in findings(e)),
            rows=pd.read_csv(paths["predictions"]),
            work=pd.read_csv(paths["work_list"]),
        )

    return run


@pytest.fixture(scope="module")
def table(loans):
    frame = loans(600)
    frame.loc[5:14, "y"] = None
    frame.loc[20:23, "debt"] = np.nan
    frame.loc[30, "noise"] = np.inf
    return frame.assign(id=[f"L{k:03d}" for k in range(600)])


@pytest.fixture(scope="module")
def binary(study, table):
    return study(table, subgroup="job")


def test_every_row_is_scored_in_order(binary, table):
    rows = binary.rows
    assert rows["id"].tolist() == table["id"].tolist()
    assert rows["file_row"].tolist() == list(range(2, 602))
    assert rows[["probability_bad", "uncertainty", "triage", "reason_1"]].notna().all(axis=None)
    assert (rows["lower_bad"] <= rows["upper_bad"]).all()
    assert rows["scored_by"].str.startswith("saved model").equals(table["y"].isna())


def test_the_scores_are_those_of_the_predictions(binary):
    known, own = binary.rows.dropna(subset="y"), binary.e.scores.iloc[0]
    bad, risk = known["y"] == "bad", known["probability_bad"]
    assert own["log_loss"] == pytest.approx(log_loss(bad, risk), rel=1e-4)
    assert own["auc"] == pytest.approx(roc_auc_score(bad, risk), rel=1e-4)
    cheap = binary.e.decisions.savings.set_index("strategy").loc["cost threshold", "loss"]
    assert cheap == pytest.approx(np.where(risk > 1 / 6, ~bad, 5 * bad).mean())
    assert binary.e.groups[0].scores["rows"].sum() == len(known)


def test_the_study_finds_what_was_planted(binary, table):
    e = binary.e
    assert e.recommendation.beats_average
    assert [row["column"] for row in e.summaries["importance"][:2]] == ["debt", "income"]
    assert e.gaps.columns.query("p_holm < 0.05")["column"].tolist() == ["income"]
    reasons = binary.rows["reason_1"][(table["debt"] > 2) & table["income"].notna()]
    assert reasons.str.match(r"debt is .*raises the odds of “bad”").all()
    risky = binary.rows[binary.rows["triage"] != "low"].filter(like="reason_").stack().dropna()
    assert len(risky) > 100
    assert not risky.str.contains("lowers").any()
    assert binary.rows["reason_1"].str.contains("lowers").any()
    gap = binary.rows["reason_1"][table["income"].isna() & (table["debt"].abs() < 0.3)]
    assert gap.str.startswith("income is missing (typical: ").mean() > 0.8
    rules = e.summaries["rules"]
    assert sum(rule["rows"] for rule in rules["rules"]) == rules["counted_on"]
    assert rules["found_on"] + rules["counted_on"] == 590
    (income,) = e.summaries["sensitivity"]
    assert income["means"][0][e.family.event] > income["means"][3][e.family.event] + 0.1


def test_the_work_list_ranks_every_gap(binary, table):
    work = binary.work
    assert len(work) == table.drop(columns="y").isna().sum(axis=None)
    assert work["expected_gain"].is_monotonic_decreasing
    assert work["collect"][:3].tolist() == ["debt"] * 3
    cells = table.set_index("id").isna()
    assert all(cells.loc[row.id, row.collect] for row in work.itertuples())


def test_a_long_work_list_keeps_to_its_limit(binary, monkeypatch):
    monkeypatch.setattr(information, "MOST_CELLS", 40)
    work = information.rank_gaps(binary.e.data, binary.fits, binary.e.settings)
    assert 40 <= len(work.cells) <= 46
    doubt = binary.rows["uncertainty"]
    assert doubt[work.rows["row"]].mean() > doubt[binary.e.work.rows["row"]].mean()


def test_no_budget_changes_the_reasons_of_the_highest_risks(binary, monkeypatch):
    data, family = binary.e.data, binary.e.family
    ample = explain_study(data, binary.fits, family, 0.9, 0)
    monkeypatch.setattr(explanation, "_REASON_TRIALS", len(data.X))
    scarce = explain_study(data, binary.fits, family, 0.9, 0)
    is_same = np.isclose(scarce.contributions, ample.contributions).all(axis=(1, 2))
    by_fit = binary.rows.groupby("scored_by")["probability_bad"]
    is_high = by_fit.rank(ascending=False, pct=True) <= 0.25
    assert is_same[is_high].all()
    assert is_same[~is_high].mean() < 0.5


def test_a_prevalence_moves_the_odds_and_the_weights(study, binary):
    rare = study(binary, prevalence=0.05, costs={"miss": 10})
    data = rare.e.data
    for part in data.parts:
        rows, shift = data.scored_by(part), logit(0.05) - logit(data.baseline(part)[0])
        expected = expit(logit(binary.rows["probability_bad"][rows]) + shift)
        assert rare.rows["probability_bad"][rows].tolist() == pytest.approx(expected, rel=1e-3)
    losses = rare.e.decisions.savings.set_index("strategy")["loss"]
    assert losses[["approve all", "intervene on all"]].tolist() == pytest.approx([0.5, 0.95])
    pd.testing.assert_frame_equal(rare.e.scores, binary.e.scores)
    risky = (rare.rows["triage"] != "low") & (binary.rows["triage"] != "low")
    assert rare.rows["reason_1"][risky].tolist() == binary.rows["reason_1"][risky].tolist()


def test_a_folds_labels_do_not_reach_its_model(binary, tmp_path):
    data = binary.e.data
    flipped = data.rows.assign(y=np.where(data.folds == 0, 1 - data.target.y, data.target.y))
    for part, same in (("fold1", True), ("fold2", False)):
        fit_parts(replace(data, rows=flipped), part, tmp_path, "light", 0)
        ours, theirs = (folder / part / MODEL for folder in (tmp_path, binary.fits[0]))
        assert (ours.read_bytes() == theirs.read_bytes()) == same


def test_chains_sampled_apart_give_the_same_model(binary, tmp_path):
    chains = [tmp_path / f"chain{k}" for k in range(3)]
    for k, path in enumerate(chains):
        sample_chains(binary.e.data, "final", k, 3, path, "light", 0)
    fit_parts(binary.e.data, "final", tmp_path, "light", 0, chains)
    ours, theirs = (folder / "final" / MODEL for folder in (tmp_path, binary.fits[0]))
    assert ours.read_bytes() == theirs.read_bytes()


def test_noise_gets_no_recommendation_however_often_it_is_copied(study, loans):
    noise = loans(60).assign(y=np.random.default_rng(3).integers(2, size=60)).dropna()
    done = study(pd.concat([noise] * 8))
    assert done.headlines.startswith("No model is recommended")
    assert done.work.empty


def test_a_class_of_one_row_is_survived(study, loans):
    frame = loans(240)
    frame["y"] = pd.cut(frame["debt"] + frame["noise"], [-9, -0.7, 0.7, 9], labels=list("abc"))
    done = study(frame.assign(y=frame["y"].astype(str).mask(frame.index == 0, "alone")))
    assert done.rows.filter(like="probability_").sum(axis=1).tolist() == pytest.approx(
        [1] * 240, abs=1e-4
    )
    assert done.rows["probability_alone"][0] > 0.001
    assert set(done.rows["triage"]) == {"accept", "review"}
    assert "alone (1)" in done.headlines
    watched = study(done, event="c", prevalence=0.1, subgroup="income")
    assert "action" in watched.rows
    assert len(watched.e.groups[0].scores) == 5


def test_a_continuous_target_by_time(study, loans):
    frame = loans(450).assign(day=pd.date_range("2020", periods=450))
    noise = np.random.default_rng(1).normal(size=450)
    done = study(frame.assign(y=100 + 5 * frame["debt"] + 3 * noise), time="day", limit=100)
    assert done.rows["prediction"].isna().tolist() == [True] * 150 + [False] * 300
    rows = done.rows[150:]
    assert done.e.scores["rmse"][0] == pytest.approx(3, rel=0.15)
    inside = rows["y"].between(rows["lower"], rows["upper"]).mean()
    assert done.e.calibration.coverage.value == pytest.approx(inside)
    assert ((rows["triage"] == "high") == (rows["lower"] > 100)).all()
    first, *_, last = done.e.summaries["rules"]["rules"]
    assert first["conditions"][0].startswith("debt is above")
    assert first["lower"] > 100 > last["upper"]


def test_the_smallest_table(study, loans):
    done = study(loans(20)[["income"]].assign(y=[0, 1] * 10), subgroup="y")
    assert "Only 20 rows" in done.headlines
    assert done.rows["probability_1"].notna().all()


def test_a_wide_tables_work_list_keeps_to_the_columns_in_use(study, loans, monkeypatch):
    monkeypatch.setattr(fitting, "_IMPUTER_COLUMNS", 1)
    frame = loans(150)
    frame = frame.assign(
        y=frame["debt"] + frame["noise"] / 2, debt=frame["debt"].mask(frame.index < 9)
    )
    assert study(frame).work["collect"].tolist() == ["debt"] * 9


@pytest.mark.filterwarnings("ignore:These columns have no observed value")
def test_odd_columns_and_few_groups(study, loans):
    frame, rows = loans(120), np.arange(120)
    days = pd.Series(pd.date_range("2020", periods=120, freq="7h", tz="UTC"))
    frame = frame.assign(
        y=np.maximum(frame["debt"] + frame["noise"] / 2 - 0.5, 0) * 1e9,
        seen=days.sample(frac=1, random_state=0).reset_index(drop=True).mask(rows % 4 == 0),
        once=np.where(rows == 3, 1.5, np.nan),
        ticked=np.where(rows % 3 == 0, "x", None),
        flag=np.where(rows % 7 == 0, None, rows % 2 == 0),
        town=[f"t{k % 45}" for k in rows],
        site=rows % 4,
    )
    frame.loc[0, frame.columns.drop(["y", "site"])] = None
    done = study(frame, group="site", subgroup="seen")
    assert done.rows[["prediction", "lower", "reason_1"]].notna().all(axis=None)
    assert done.e.groups[0].scores["rows"].sum() == 120
