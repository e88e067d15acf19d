"""R's dbarts and BART, run through workflow/scripts/benchmark_peers.R."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

Command = Sequence[str | Path] | None


def r_command(rscript: str, script: str | Path) -> Command:
    """None if R is not installed; its peers are then shown as not measured."""
    found = shutil.which(rscript)
    return [found, script] if found else None


def run_r(
    command: Command, task: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, *sizes: int
) -> tuple[float, np.ndarray]:
    """CPU seconds, and predictions for `new`. Gaps get the median and an indicator."""
    if command is None:
        return np.nan, np.full(len(new), np.nan)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    ).fit(X)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, values in (
            ("x", encoder.transform(X)),
            ("y", y),
            ("new", encoder.transform(new)),
        ):
            np.savetxt(folder / file, values)
        arguments = list(map(str, [*command, folder, task, *sizes]))
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        seconds, *predictions = np.loadtxt(folder / "out", ndmin=1)
    return float(seconds), np.array(predictions)
