import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def snakemake():
    """Runs the workflow in a folder, on the tiny configuration and any further overlays."""

    def run(folder, *arguments, overlays=(), succeeds=True, cores=None):
        command = [sys.executable, "-m", "snakemake", *arguments]
        command += ["--snakefile", ROOT / "Snakefile", "--directory", folder]
        command += ["--scheduler", "greedy"]
        command += ["--workflow-profile", "none"]  # the default one hides the jobs that are planned
        command += ["--cores", str(cores or os.environ.get("OMP_NUM_THREADS", "all"))]
        command += ["--configfile", Path(__file__).with_name("tiny.yaml"), *overlays]
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, output[-5000:]
        return output

    return run


@pytest.fixture(scope="session")
def built(snakemake, tmp_path_factory):
    """The folder of one whole run, which parallel test workers share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "workflow"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "reports" / "report.html").exists():
            snakemake(folder)
    return folder
