"""CatBoost, LightGBM and AutoGluon, run through workflow/scripts/automl_peers.py."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from gapwood.benchmarks.arena.task import Task
from gapwood.benchmarks.r_peers import Command


def run_peer(command: Command, peer: str, task: Task, budget: float, seed: int) -> dict[str, Any]:
    """The error that the peer reaches in `budget` CPU seconds, and what it really used."""
    if command is None:
        return dict.fromkeys(("error", "cpu_seconds", "models"), np.nan) | {"metric": task.metric}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        task.X.assign(target=task.y).to_parquet(folder / "train", index=False)
        task.new.to_parquet(folder / "new", index=False)
        arguments = map(str, [*command, folder, peer, task.metric, budget, seed])
        done = subprocess.run(list(arguments), capture_output=True, text=True)
        print(done.stdout, done.stderr, file=sys.stderr)
        done.check_returncode()
        record = json.loads((folder / "out").read_text("utf-8"))
    return task.score(np.array(record.pop("predictions"))) | record
