import hashlib
import ntpath
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gapwood.pipeline import reruns
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.seeds import derive_seed
from gapwood.sources import script_sources


def test_a_seed_depends_on_the_master_seed_and_the_identity_alone():
    digest = hashlib.sha256(b"1\0masks\0heart").digest()
    assert derive_seed(1, "masks", "heart") == int.from_bytes(digest[:4], "little")
    identities = [(1, "a", "b"), (2, "a", "b"), (1, "ab"), (1, "b", "a")]
    assert len({derive_seed(*identity) for identity in identities}) == 4


def test_a_script_depends_on_what_it_imports_and_on_nothing_else(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\nfrom gapwood.datasets.xor import xor\nfrom gapwood.plots import style\n"
    )
    names = {path.name for path in script_sources(script)}
    assert names == {"xor.py", "settings.py", "__init__.py", "style.py"}


def test_output_goes_to_the_log_and_an_error_to_the_terminal_too(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("gapwood.pipeline.jobs.keep_to", lambda threads: None)
    log = tmp_path / "job.log"

    def run():
        with logged(SimpleNamespace(log=[log], threads=1)):
            print("working")
            raise ValueError("put the file here")

    with pytest.raises(SystemExit, match="put the file here"):
        run()
    assert log.read_text().startswith("working\nTraceback")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("threads", [1, 2])
def test_a_job_holds_every_pool_to_its_threads_and_blas_to_one(threads):
    program = f"""
import numpy  # its BLAS is loaded before the limit, and SciPy's after
from gapwood.pipeline.jobs import keep_to
keep_to({threads})
import joblib, pyarrow, scipy.linalg, sklearn, threadpoolctl
from gapwood.parallel import thread_count
pools = {{(pool["user_api"], pool["num_threads"]) for pool in threadpoolctl.threadpool_info()}}
assert pools == {{("blas", 1), ("openmp", {threads})}}, pools
assert pyarrow.cpu_count() == {threads} and thread_count(None) <= {threads}
"""
    free = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    subprocess.run([sys.executable, "-c", program], env=free, check=True)


@pytest.mark.parametrize(
    ("python", "command", "path"),
    [
        (r"C:\Program Files\env\python.exe", "python.exe", r"C:\Program Files\env;C:\bin"),
        (r"C:\R&D\python.exe", "python.exe", r"C:\R&D;C:\bin"),
        (r"C:\env\python.exe", r"C:\env\python.exe", r"C:\bin"),
    ],
)
def test_on_windows_a_python_that_needs_quotes_is_found_by_name(monkeypatch, python, command, path):
    windows = SimpleNamespace(**vars(os) | {"path": ntpath, "sep": "\\", "pathsep": ";"})
    windows.environ = {"PATH": r"C:\bin"}
    monkeypatch.setattr(reruns, "os", windows)
    monkeypatch.setattr(sys, "executable", python)
    reruns.prepare_process()
    assert (sys.executable, windows.environ["PATH"]) == (command, path)
