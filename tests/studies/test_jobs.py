import hashlib
from types import SimpleNamespace

import pytest

from gapwood.studies.jobs import logged, script_sources
from gapwood.studies.seeds import derive_seed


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
    assert {path.name for path in script_sources(script)} == {"xor.py", "settings.py", "style.py"}


def test_output_goes_to_the_log_and_an_error_to_the_terminal_too(tmp_path, capsys):
    log = tmp_path / "job.log"

    def run():
        with logged(SimpleNamespace(log=[log], threads=1)):
            print("working")
            raise ValueError("put the file here")

    with pytest.raises(SystemExit, match="put the file here"):
        run()
    assert log.read_text().startswith("working\nTraceback")
    assert capsys.readouterr().out == ""
