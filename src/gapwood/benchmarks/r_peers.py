"""R's dbarts and BART, run through workflow/scripts/benchmark_peers.R.

survival_peers.py and outcomes_peers.py, beside it, take and give the same files for Python's peers.
"""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gapwood.benchmarks.encoding import complete_numbers

Command = Sequence[str | Path] | None


def r_command(found: str | Path, script: str | Path) -> Command:
    """`found` holds Rscript's path, or nothing if R and its peers are not installed."""
    rscript = Path(found).read_text(encoding="utf-8").strip()
    return [rscript, script] if rscript else None


def run_r(
    command: Command, task: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, *sizes: int
) -> tuple[float, np.ndarray]:
    """CPU seconds, and predictions for `new`."""
    if command is None:
        return np.nan, np.full(len(new), np.nan)
    known, unknown = complete_numbers(X, new)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, values in (("x", known), ("y", y), ("new", unknown)):
            np.savetxt(folder / file, values)
        arguments = list(map(str, [*command, folder, task, *sizes]))
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        seconds, *predictions = np.loadtxt(folder / "out", ndmin=1)
    return float(seconds), np.array(predictions)
