import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gapwood
from gapwood.sources import source_files

CALLEE = "from gapwood.compiled import inlined\n@inlined\ndef inner():\n    return {}\n"
CALLER = (
    "from gapwood.callee import inner\nfrom gapwood.compiled import kernel\n"
    "@kernel\ndef outer():\n    return inner()\n"
)
REPORT = "from gapwood.caller import outer; print(outer(), len(outer.stats.cache_hits))"


def test_a_second_process_loads_the_cache_and_an_edited_callee_is_never_stale(tmp_path):
    package = shutil.copytree(Path(gapwood.__file__).parent, tmp_path / "gapwood")
    (package / "caller.py").write_text(CALLER)

    def value_and_hits(value, cache="cache"):
        (package / "callee.py").write_text(CALLEE.format(value))
        env = {"NUMBA_CACHE_DIR": str(tmp_path / cache), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", REPORT]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | env).split()

    assert value_and_hits(1) == [b"1", b"0"]
    assert value_and_hits(1) == [b"1", b"1"]
    assert value_and_hits(2) == [b"2", b"0"]
    (tmp_path / "file").touch()
    assert value_and_hits(3, cache="file/unwritable") == [b"3", b"0"]


def test_the_samplers_kernels_are_served_from_the_cache():
    code = (
        "from gapwood import BayesianTreeClassifier; from gapwood.bdt.chain import advance;"
        "BayesianTreeClassifier().fit([[0], [1]], [0, 1]); print(len(advance.stats.cache_misses))"
    )
    gapwood.BayesianTreeClassifier().fit([[0], [1]], [0, 1])
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"0"]


def test_source_files_follow_imports_and_nothing_else():
    names = {f"{path.parent.name}/{path.stem}" for path in source_files("gapwood.bdt.classifier")}
    assert {"bdt/summaries", "bdt/likelihood", "table/binning", "gapwood/compiled"} <= names
    assert not any(name.startswith("plots") for name in names)
    with pytest.raises(ModuleNotFoundError):
        source_files("gapwood.nothing")
