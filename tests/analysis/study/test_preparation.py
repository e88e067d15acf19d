import numpy as np
import pandas as pd
import pytest

from gapwood.analysis import preparation
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.splitting import EARLIEST, UNDATED, UNLABELLED
from gapwood.core.outcomes import Classes

ROWS = np.arange(400)


def kinds(data):
    return {name: why["kind"] for name, why in data.design.set_aside.items()}


def shares_a_fold(data, keys):
    return pd.Series(data.folds).groupby(np.asarray(keys)).nunique().max() == 1


@pytest.mark.parametrize(
    ("y", "task", "expected"),
    [
        (ROWS % 2, "auto", "binary"),
        (ROWS % 2 + 0.5, "auto", "binary"),
        (ROWS % 4, "auto", "multiclass"),
        (ROWS % 4, "regression", "count"),
        (ROWS % 4, "normal", "continuous"),
        (ROWS % 4 / 3, "auto", "nonnegative"),
        (ROWS % 30, "auto", "continuous"),
        (ROWS % 30, "classification", "multiclass"),
    ],
)
def test_the_task_is_inferred_unless_given(prepared, loans, y, task, expected):
    assert prepared(loans().assign(y=y), task=task)[0].family.name == expected


@pytest.mark.parametrize(
    ("common", "rare", "wanted", "event"),
    [
        ("1", "0", None, 1),
        ("bad", "good", None, "good"),
        ("1", "2", None, 2),
        ("Yes", "No", None, "Yes"),
        ("stayed", "left", None, "left"),
        ("stayed", "left", "STAYED", "stayed"),
        ("yes", "no", False, "no"),
    ],
)
def test_the_event(prepared, loans, common, rare, wanted, event):
    data, settings = prepared(loans().assign(y=np.where(ROWS % 4, common, rare)), event=wanted)
    assert data.design.classes[watched_family(data, settings.event)[0].event] == event


def test_columns_that_name_rows_are_set_aside(prepared, loans):
    rng = np.random.default_rng(1)
    frame = loans().assign(
        counter=rng.permutation(400) + 1000,
        thinned=np.sort(rng.choice(900, 400, replace=False)),
        LoanID=rng.choice(10**8, 400, replace=False),
        code=[f"A{k:x}q" for k in ROWS],
        remark=[f"called about the loan on day {k}" for k in ROWS],
        same=1,
        void=np.nan,
        paid=rng.choice(10**6, 400, replace=False),
        grade_id=ROWS % 7,
        town=[f"town {k % 60}" for k in ROWS],
    )
    data, _ = prepared(frame)
    named = ["counter", "thinned", "LoanID", "code"]
    others = {"remark": "free text", "same": "constant", "void": "empty"}
    assert kinds(data) == dict.fromkeys(named, "identifier") | others
    assert data.design.identifiers == named
    chosen, _ = prepared(frame, keep="COUNTER", ignore="paid", id="code")
    assert "counter" in chosen.X
    assert "paid" not in chosen.X
    assert chosen.design.identifiers == ["code"]


def test_leaks_by_value_and_by_gaps_are_set_aside(prepared, loans):
    frame, rng = loans(), np.random.default_rng(1)
    bad, amounts = (frame["y"] == "bad").to_numpy(), rng.random(400).round(4) + 1
    frame = frame.assign(
        status=np.where(bad != (ROWS % 40 == 0), "closed", "open"),
        score=amounts + 2 * bad,
        repaid=np.where(bad, np.nan, amounts),
        recovered=np.where(bad & (ROWS % 4 > 0), amounts, np.nan),
        fees=amounts * (bad & (ROWS % 4 > 0)),
        lawyer=np.where(bad & (ROWS % 3 == 0), amounts, np.nan),
    )
    with pytest.raises(ValueError, match="'status', 'score' and 'fees' may give 'y' away"):
        prepared(frame.sort_values("y"))
    frame = frame.drop(columns=["status", "fees"]).assign(copy=np.where(bad, "B", "G"))
    data, _ = prepared(frame.sort_values("y"), ignore="score")
    leaks = dict.fromkeys(["repaid", "recovered", "copy"], "leak")
    assert kinds(data) == leaks | {"score": "ignored"}
    assert list(data.design.suspects) == ["lawyer"]
    kept, _ = prepared(frame, keep=["score"])
    assert "score" in kept.X
    assert "score" in kept.design.suspects


def test_gaps_that_give_one_class_away_are_a_leak(prepared, loans):
    y = np.minimum(ROWS % 6, 2)
    frame = loans().assign(
        y=y,
        sex=np.where((y == 2) != (ROWS % 100 == 0), None, np.where(ROWS % 5 < 2, "F", "M")),
        island=np.where((y == 0) & (ROWS % 5 > 0), "north", "south"),
    )
    data, _ = prepared(frame)
    assert kinds(data) == {"sex": "leak"}
    assert list(data.design.suspects) == ["island"]


def test_an_amount_in_other_units_is_a_leak_but_a_good_predictor_is_not(prepared, loans):
    frame = loans()
    frame["y"] = frame["debt"] + frame["noise"] / 3
    assert kinds(prepared(frame.assign(other=np.exp(frame["y"])))[0]) == {"other": "leak"}


def test_luck_and_honest_signals_are_no_leaks(prepared, loans):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(20, 1500)).round(3)).add_prefix("gene")
    wide["gene0"] = np.arange(20) + 0.5  # one of so many columns may sort 5 rows from 15
    assert not kinds(prepared(wide.assign(y=np.arange(20) < 5))[0])
    frame = loans()
    never_bad = frame.assign(y=frame["y"].mask(frame["income"].isna(), "good"))
    assert not kinds(prepared(never_bad)[0])
    firms = frame.assign(firm=ROWS // 20, size=ROWS // 20 * 7 % 20 / 3, y=ROWS // 20 % 3 == 0)
    assert kinds(prepared(firms, group="firm")[0]) == {"firm": "group"}


@pytest.mark.parametrize("times", [2, 40])
def test_copies_share_a_fold_whatever_their_identifiers(prepared, loans, times):
    origins = np.r_[np.arange(200), np.repeat(np.arange(10), times - 1)]
    data, _ = prepared(loans(200).iloc[origins].assign(id=np.arange(len(origins))))
    assert shares_a_fold(data, origins)
    assert data.design.n_copies == 10 * (times - 1)


def test_rows_that_match_by_chance_are_not_kept_together(prepared, loans):
    data, _ = prepared(loans()[["y"]].assign(town=[f"t{k % 40}" for k in ROWS]))
    assert data.design.n_copies == 0


@pytest.mark.parametrize(("name", "given"), [("who", {}), ("ward", {"group": "ward"})])
def test_groups_share_a_fold(prepared, loans, name, given):
    data, _ = prepared(
        loans().assign(**{name: ROWS % 50}, sex=ROWS % 50 * 7 % 11 < 5, visit=ROWS // 50), **given
    )
    assert shares_a_fold(data, ROWS % 50)
    assert name not in data.X
    assert len(np.unique(data.clusters)) == 50


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y week %W"])
def test_folds_by_time_learn_only_from_earlier_rows(prepared, loans, spelling):
    weeks = pd.Series(pd.Timestamp("2020-01-06") + pd.to_timedelta(ROWS * 7 % 60 * 7, "D"))
    frame = loans().assign(week=weeks.dt.strftime(spelling).mask(ROWS == 9), firm=ROWS // 2)
    data, _ = prepared(frame, time="week", group="firm")
    assert set(data.folds) == {EARLIEST, UNDATED, 0, 1, 2, 3, 4}
    for fold in range(5):
        train, test = data.trained_on(fold), data.scored_by(fold)
        assert weeks[train].max() < weeks[test].min()
        assert not set(train // 2) & set(test // 2)
        assert 9 not in train


def test_a_prepared_table_survives_the_disk(prepared, loans, tmp_path):
    frame = loans()
    data, _ = prepared(frame.assign(y=frame["y"].mask(ROWS < 7)))
    data.write(tmp_path)
    again = Prepared.read(tmp_path)
    pd.testing.assert_frame_equal(again.X, data.X)
    assert again.scored_by(UNLABELLED).tolist() == list(range(7))


@pytest.mark.parametrize(
    ("change", "given", "message"),
    [
        ({"y": "good"}, {}, "only one class"),
        ({"y": np.where(ROWS < 12, ROWS % 2, np.nan)}, {}, "Too few rows: 12 rows"),
        ({"y": ROWS < 3}, {}, "in only 3 rows"),
        ({"y": [f"c{k % 80}" for k in ROWS]}, {}, "80 classes"),
        ({"y": pd.date_range("2020", periods=400)}, {}, "holds dates"),
        ({}, {"task": "regression"}, "needs numbers"),
        ({}, {"group": "job"}, "only 3 groups"),
        ({}, {"time": "job"}, "need dates or numbers"),
        ({"y": ROWS > 200, "day": ROWS}, {"time": "day"}, "fold 1 would have only one class"),
        ({}, {"ignore": ["debt", "income", "noise", "job"]}, "No column is left"),
        ({}, {"group": "y"}, "is the target"),
        ({}, {"ignore": "dept"}, "debt"),
    ],
)
def test_bad_input_is_refused_by_its_cause(prepared, loans, change, given, message):
    with pytest.raises(ValueError, match=message):
        prepared(loans().assign(**change), **given)


def test_a_table_past_a_limit_is_refused(prepared, loans, monkeypatch):
    monkeypatch.setattr(preparation, "MOST_CELLS", 1999)
    with pytest.raises(ValueError, match="more than 1,999 cells, which is the limit of a study"):
        prepared(loans())


@pytest.mark.parametrize(
    ("y", "given", "message"),
    [
        (ROWS % 2, {"event": "2"}, "no class '2'"),
        (ROWS % 2, {"limit": 3}, "limit is for amounts"),
        (ROWS % 3, {"prevalence": 0.1}, "option event"),
        (ROWS % 3, {"prevalence": {0: 0.6, 1: 0.6}}, "must sum to 1"),
        (ROWS % 31, {"costs": {"miss": 9}}, "are for classes"),
    ],
)
def test_decisions_that_do_not_fit_the_task_are_refused(prepared, loans, y, given, message):
    with pytest.raises(ValueError, match=message):
        make_policy(*prepared(loans().assign(y=y), **given))


def test_classes_without_a_stated_prevalence_share_the_rest(prepared, loans):
    policy = make_policy(*prepared(loans().assign(y=np.minimum(ROWS % 4, 2)), prevalence={0: 0.1}))
    assert policy.prevalence == pytest.approx([0.1, 0.3, 0.6])


def test_fractional_classes_are_in_the_order_of_the_model(prepared, loans):
    data, _ = prepared(loans().assign(y=np.where(ROWS % 4, 2.5, 10.5)))
    labels = np.array(data.design.classes, object)[data.target.y]
    assert data.design.classes == list(Classes.encode(labels, 400).family.labels)
    assert labels[0] == "10.5"


def test_rows_that_differ_only_in_a_removed_leak_share_a_fold(prepared, loans):
    frame = pd.concat([loans(200)] * 2, ignore_index=True)
    noise = np.random.default_rng(1).random(400).round(4)
    data, _ = prepared(frame.assign(paid_later=np.where(frame["y"] == "bad", noise, np.nan)))
    assert kinds(data) == {"paid_later": "leak"}
    assert shares_a_fold(data, ROWS % 200)


def test_a_named_identifier_stays_as_it_was_typed(prepared, loans):
    typed = [f"{row // 100}.{row % 100}" for row in ROWS]
    data, _ = prepared(loans().assign(file=typed), id="FILE")
    assert data.frame["file"].tolist() == typed
