"""Records the commit in wheels and source archives, for the reports' provenance."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_DESCRIBE = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]


class RecordCommit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory()
        record = root / "COMMIT"  # a source archive has it
        if (root / ".git").exists() and shutil.which("git"):
            record = Path(self.scratch.name, "COMMIT")
            commit = subprocess.run(_DESCRIBE, cwd=root, capture_output=True).stdout
            record.write_bytes(commit or b"unknown")
        if version != "editable" and record.is_file():
            place = "gapwood/project/COMMIT" if self.target_name == "wheel" else "COMMIT"
            build_data["force_include"][str(record)] = place

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
