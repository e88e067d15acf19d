import numpy as np
import pandas as pd
import pytest

from gapwood.table.binning import Binning
from gapwood.table.drift import DriftWatch, learn_profile, rough_profile
from gapwood.table.schema import Schema


def rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "even": rng.normal(size=n_rows),
            "skewed": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(size=n_rows)),
            "zeros": rng.poisson(0.3, n_rows),
            "kind": rng.choice(list("abc"), n_rows, p=[0.6, 0.3, 0.1]),
            "town": [f"town {k}" for k in rng.zipf(1.5, n_rows)],
        }
    )


TRAINING = rows(1000, 0)
SCHEMA = Schema.learn(TRAINING, keep_rare=False)
PROFILE = learn_profile(SCHEMA, TRAINING)
ROUGH = rough_profile(SCHEMA, Binning.learn(SCHEMA, TRAINING, lambda _: 9)[0])


def findings(frame, profile=PROFILE, size=10**6):
    watch = DriftWatch(profile)
    for start in range(0, len(frame), size):
        watch.add(frame.iloc[start : start + size])
    return watch.findings()


@pytest.mark.parametrize("profile", [PROFILE, ROUGH], ids=["study", "plain"])
@pytest.mark.parametrize("n_rows", [1, 10, 100, 3000])
def test_rows_like_the_training_rows_seldom_raise_an_alarm(n_rows, profile):
    assert sum(bool(findings(rows(n_rows, seed), profile)) for seed in range(1, 41)) <= 1


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("even", lambda x: x + 1, "has shifted"),
        ("even", lambda x: x * 3, "has shifted"),
        ("even", lambda x: x + 20, "lies outside"),
        ("even", lambda x: x.mask(x.index == 3, -999), "such as -999"),
        ("even", lambda x: x.mask(x.index < 10), "10 of 200 rows (5%), but had no gaps"),
        ("skewed", lambda x: x.ffill().bfill(), "0 of"),
        ("skewed", lambda x: x.mask(x.index < 100), "in training"),
        ("zeros", lambda x: x + (x.index < 100), "above 0.5"),
        ("kind", lambda x: x.mask(x.index == 0, "d"), "1 of 200 rows (under 1%): 'd'"),
        ("kind", lambda x: x.replace("b", "c"), "has shifted"),
        ("town", lambda x: x.str.upper(), "and others"),
    ],
)
def test_a_change_is_found_in_its_column_whatever_the_chunks(column, change, words):
    frame = rows(200, 1)
    frame[column] = change(frame[column])
    (finding,) = findings(frame)
    assert finding.startswith(f"Column {column!r}")
    assert words in finding
    assert findings(frame, size=33) == [finding]


def test_a_small_change_in_many_rows_is_not_worth_a_warning():
    frame = rows(20_000, 1)
    assert findings(frame.assign(even=frame["even"] + 0.1)) == []


def test_a_model_without_a_profile_still_knows_its_levels_ranges_and_gaps():
    frame = rows(50, 1).assign(even=np.nan, zeros=12, kind="z")
    assert [finding.split()[1] for finding in findings(frame, ROUGH)] == [
        "'even'",
        "'zeros'",
        "'kind'",
    ]
