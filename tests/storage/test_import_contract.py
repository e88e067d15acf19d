import runpy
import tomllib
from pathlib import Path

import grimp
import pytest

from gapwood.storage import kinds

ROOT = Path(__file__).parents[2]


@pytest.fixture
def broken():
    """The pairs of layers, lower first, and the unplaced modules that break our contract."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    (options,) = project["tool"]["importlinter"]["contracts"]
    kind = runpy.run_path(str(ROOT / "import_contract.py"))["LayersWithStoredClasses"]
    contract = kind("", {"root_packages": ["gapwood"]}, options)

    def check(*new_modules):
        graph = grimp.build_graph("gapwood", cache_dir=None)
        for module in new_modules:
            graph.add_module(module)
        found = contract.check(graph, verbose=False).metadata
        pairs = {(pair["importer"], pair["imported"]) for pair in found["invalid_dependencies"]}
        return pairs | found["undeclared_modules"]

    return check


def test_a_model_file_cannot_hold_a_class_of_the_studies(broken, monkeypatch):
    assert not broken()
    monkeypatch.setitem(kinds.PARTS, "config", "studies.config.Config")
    assert ("gapwood.analysis", "gapwood.studies") in broken()


def test_a_new_package_must_be_placed(broken):
    assert broken("gapwood.novel") == {"gapwood.novel"}
