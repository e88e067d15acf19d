import gc
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import gapwood
from gapwood import compiled
from gapwood.missing.noise import row_keys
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


def test_the_pinned_numba_gets_the_short_way_and_any_other_the_same_results(tmp_path):
    pins = (Path(__file__).parents[1] / "envs/requirements.txt").read_text()
    assert tuple(map(int, re.findall(r"numba==(\d+)\.(\d+)", pins)[0])) in compiled._KNOWN_RELEASES
    code = (
        "import sys, numba; numba.version_info = numba.version_info._replace(short=(9, 9));"
        "import numpy as np; from gapwood.missing.noise import row_keys;"
        "print(row_keys(np.ones((2, 1)), 0)[0], 'gapwood.compiler' in sys.modules)"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    found = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert found.split() == [str(row_keys(np.ones((2, 1)), 0)[0]), "False"]


@pytest.mark.parametrize("was_collecting", [True, False])
def test_a_kernel_that_fails_to_compile_leaves_the_collector_as_it_was(was_collecting):
    def broken(x):
        return x.nothing

    broken.__module__ = "gapwood.compiled"
    (gc.enable if was_collecting else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            compiled.kernel(broken)(1)
        assert gc.isenabled() == was_collecting
    finally:
        gc.enable()


@compiled.inlined
def _halvings(value, count):
    while value > 1:
        value, count = value // 2, count + 1
    return count


def test_a_helper_may_rebind_its_arguments_and_is_compiled_once_for_all_constants():
    both = numba.njit(lambda value: (_halvings(value, 0), _halvings(64, 10)))
    assert both(1000) == (9, 16)
    assert len(_halvings.signatures) == 1
