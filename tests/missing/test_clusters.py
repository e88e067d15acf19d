"""Repeated visits: what is constant stays so, and what is shared stays shared."""

import numpy as np
import pandas as pd
import pytest

import gapwood
from gapwood import MICE


def visits(n_patients=300, seed=0, first=0):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), 4)
    shared = rng.normal(size=(5, n_patients))[:, patient]
    own = rng.normal(size=(4, len(patient)))
    grade = np.digitize(1.5 * shared[3] + own[2], [-1, 0, 1])
    return pd.DataFrame(
        {
            "patient": [f"p{first + k}" for k in patient],
            "sex": np.where(shared[0] > 0, "f", "m"),
            "y": 0.8 * shared[1] + 0.6 * own[0],
            "sick": 1.0 * (1.5 * shared[2] + own[1] > 0),
            "grade": pd.Categorical.from_codes(
                grade, ["low", "fair", "good", "best"], ordered=True
            ),
            "ward": np.array(list("abc"))[np.digitize(1.5 * shared[4] + own[3], [-0.7, 0.7])],
        }
    )


def holed(frame, seed=0):
    gaps = np.random.default_rng(seed).random(frame.shape) < 0.3
    return frame.mask(gaps & (frame.columns != "patient"))


def iccs(table):
    columns = [table["y"], table["sick"], table["grade"].cat.codes, table["ward"] == "a"]
    cells = np.array(columns, float).reshape(4, -1, 4)
    return 1 - cells.var(axis=2, ddof=1).mean(axis=1) / cells.var(axis=(1, 2))


@pytest.fixture(scope="module")
def fitted():
    imputer = MICE(3, 4, cluster="patient", random_state=0)
    return imputer, imputer.fit_draw(holed(visits()))


def test_numbers_and_classes_keep_their_icc_and_a_patient_one_sex(fitted):
    imputer, tables = fitted
    new = visits(seed=1, first=1000)
    for whole, copies in ((visits(), tables), (new, imputer.draw(holed(new)))):
        assert np.mean([iccs(t) for t in copies], axis=0) == pytest.approx(iccs(whole), abs=0.06)
        assert all(t.groupby("patient")["sex"].nunique().eq(1).all() for t in copies)
    assert imputer.constant_in_cluster_ == ["sex"]
    assert imputer.methods_["grade"] == "ordinal"


def test_a_new_visit_of_a_known_patient_uses_what_training_saw(fitted):
    whole = visits()[::4]
    table = fitted[0].transform(whole.assign(y=np.nan, sex=None))
    assert table["y"].corr(whole["y"]) > 0.7
    assert (table["sex"] == whole["sex"]).mean() > 0.98


@pytest.mark.parametrize("analysis", [None, "sick ~ y * sex + (1 | patient)"])
def test_a_new_row_depends_only_on_its_cluster(analysis, tmp_path):
    imputer = MICE(2, 2, analysis=analysis, cluster="patient", random_state=0).fit(
        holed(visits(60))
    )
    gapwood.save(imputer, tmp_path / "imputer")
    loaded, new = gapwood.load(tmp_path / "imputer"), holed(visits(20, 1, first=50), 3)
    new.loc[79, "patient"] = None
    for run in (MICE.transform, lambda fitted, rows: fitted.draw(rows)[1]):
        expected = run(imputer, new)
        assert expected.isna().sum().sum() == 1
        for rows in (range(4, 8), range(48, 56), [79], range(79, -1, -1)):
            pd.testing.assert_frame_equal(run(loaded, new.iloc[rows]), expected.iloc[rows])


def test_clusters_must_agree_and_be_several():
    with pytest.raises(ValueError, match="but the analysis has"):
        MICE(analysis="y ~ sick + (1 | ward)", cluster="patient").fit(visits(5))
    with pytest.raises(ValueError, match="two labels"):
        MICE(cluster="patient").fit(visits(1))
