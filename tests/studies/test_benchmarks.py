"""The benchmarks' bookkeeping at tiny sizes. No time is asserted."""

import numpy as np
import pytest
from quick_models import CLASSIFIERS, REGRESSORS

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.studies.benchmarks import classifiers, regressors
from gapwood.studies.benchmarks.r_peers import r_command


def test_classifiers_are_scored_on_held_out_rows_and_an_absent_r_leaves_gaps(monkeypatch):
    monkeypatch.setattr(classifiers, "OURS", {"tree": CLASSIFIERS["tree"]})
    data = Dataset.of(*xor(400, label_noise=0.2, random_state=0), "xor")
    r = r_command("no-such-rscript", "peers.R")
    table = classifiers.against_peers(data, 2, r, seed=0).set_index("model")
    assert 0.48 < table.loc["tree", "log_loss"] < 0.69  # the noise alone costs 0.5
    assert table.loc[classifiers.FOREST, "loss_over_forest"] == 1
    assert np.isnan(table.loc[classifiers.DBARTS, "log_loss"])


def test_coverage_counts_every_held_out_row(monkeypatch):
    monkeypatch.setattr(regressors, "OURS", {"bart": REGRESSORS["bart"]})
    monkeypatch.setattr(regressors, "REAL", regressors.REAL[-1:])
    table = regressors.interval_coverage(n_seeds=1, seed=0)
    assert len(table) == 3 * 2
    assert table["coverage"].mean() == pytest.approx(0.9, abs=0.05)
    assert (table["coverage_lower"] < table["coverage"]).all()
