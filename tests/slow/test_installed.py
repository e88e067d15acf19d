"""The commands from a new virtual environment: read-only, offline, and away from any checkout."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from runs import results_of

READ_ONLY = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && shift && exec "$@"'


def loans(n_rows=300):
    rng = np.random.default_rng(0)
    income, debt = rng.normal(size=(2, n_rows))
    table = pd.DataFrame(
        {"income": income, "debt": debt, "home": rng.choice(["own", "rent"], n_rows)}
    )
    bad = debt - income + rng.normal(size=n_rows) > 0
    return table.mask(rng.random(table.shape) < 0.1).assign(bad=bad.astype(int))


def from_wheel(bench):
    dist = bench.empty("dist")
    bench.call(sys.executable, "-m", "hatchling", "build", "--directory", dist)
    return next(dist.glob("*.whl")).as_uri()


def from_git(bench):
    bench.call("git", "branch", "--force", "checked")
    return f"git+{bench.clone.as_uri()}@checked"


# Python 3.13 gets newer packages than the pins' 3.11, so it reproduces every study.
@pytest.mark.parametrize(
    ("python", "source", "target"),
    [("python3.11", from_wheel, "imputation"), ("python3.13", from_git, "all")],
)
def test_the_commands_work_from_an_installed_copy(bench, python, source, target):
    bench.needs(python)
    home = bench.empty(f"{python} user")
    venv, desk, address = home / "my venv", home / "my desk", source(bench)
    desk.mkdir()
    loans().to_csv(desk / "loans.csv", index=False)
    bench.call(python, "-m", "venv", venv)

    def install(name):
        bench.call(venv / "bin/python", "-m", "pip", "install", "--quiet", f"{name} @ {address}")

    def sealed(*command, **options):
        command = (*bench.apart("--mount", "--net"), "sh", "-c", READ_ONLY, "-", venv, *command)
        caches = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(home / "cache")}
        return bench.call(*command, cwd=desk, **caches, **options)

    def gapwood(*words, **options):
        return sealed(venv / "bin/gapwood", *words, **options)

    def compiled():
        return {path: path.stat().st_mtime_ns for path in home.glob("cache/gapwood/**/*.nbc")}

    install("gapwood")
    assert "Read-only" in sealed("touch", venv / "lib" / "probe", succeeds=False)
    commit = bench.call("git", "rev-parse", "HEAD").strip()

    gapwood("analyse", "loans.csv", "--target", "bad", "--out", "study")
    assert f"<code>{commit}</code>" in (desk / "study/report.html").read_text("utf-8")
    predict = ("predict", "study/model.gapwood", "loans.csv", "--quiet")
    scores, kernels = pd.read_csv(io.StringIO(gapwood(*predict))), compiled()
    assert (scores["prediction"] == loans()["bad"]).mean() > 0.7
    gapwood(*predict)
    assert kernels
    assert compiled() == kernels

    gapwood("validate", "study/model.gapwood", "loans.csv", "--out", "check")
    assert "ROC AUC" in (desk / "check/report.html").read_text("utf-8")

    gapwood("impute", "loans.csv", "--out", "completed")
    copies = [pd.read_csv(path) for path in desk.glob("completed/completed*.csv")]
    assert copies
    assert all(len(copy) == 300 and copy.notna().all(axis=None) for copy in copies)

    reproduce = ("reproduce", target, "--config", bench.tiny, "--out", "papers")
    assert "needs the extra 'papers'" in gapwood(*reproduce, succeeds=False)
    install("gapwood[papers]")
    gapwood(*reproduce)
    assert "results/imputation/summary.csv" in results_of(desk / "papers")
    if target == "all":
        assert f"<code>{commit}</code>" in (desk / "papers/reports/report.html").read_text("utf-8")
    assert "Everything was up to date" in gapwood(*reproduce)
