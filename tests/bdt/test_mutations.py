"""The exactness tests must notice a wrong acceptance ratio, in a kernel that was cached before."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gapwood

EXACTNESS = Path(__file__).with_name("test_exactness.py")
DEFAULT = "default_sampler or without_the_likelihood"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "term", "without", "tests"),
    [
        pytest.param("moves", "[shrink] / n_removable", "[shrink]", DEFAULT, id="removable"),
        pytest.param("moves", " / n_leaves", "", DEFAULT, marks=slow, id="leaves"),
        pytest.param("moves", " / n_shapes", "", DEFAULT, marks=slow, id="shapes"),
        pytest.param("moves", "log_prior_ratio + ", "", DEFAULT, marks=slow, id="size prior"),
        pytest.param("moves", "kernel.chance[grow] /", "1 /", DEFAULT, marks=slow, id="chance"),
        pytest.param("moves", "n_removable -= ", "_ = ", DEFAULT, marks=slow, id="outgrown"),
        pytest.param(
            "../trees/rule_draws",
            "math.log(ratio)",
            "0.0",
            "each_move",
            marks=slow,
            id="truncation",
        ),
        pytest.param("moves", "forth - back", "0.0", "papers", marks=slow, id="node range"),
        pytest.param(
            "node_range", " / _mass_in(span, new, sd)", "", "papers", marks=slow, id="step"
        ),
        pytest.param("chain", ">= log_ratio", ">= 1", "tempering", marks=slow, id="exchange"),
    ],
)
def test_exactness_fails_without_one_term(file, term, without, tests, tmp_path):
    copy = shutil.copytree(Path(gapwood.__file__).parent, tmp_path / "gapwood")
    source = copy / "bdt" / f"{file}.py"
    text = source.read_text()
    assert text.count(term) == 1
    source.write_text(text.replace(term, without))
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", EXACTNESS, "-k", tests],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "1 failed" in run.stdout
    assert "AssertionError: assert 0." in run.stdout
