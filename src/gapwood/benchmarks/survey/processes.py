"""What a new process costs: imports, compiling, and whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from gapwood.benchmarks.survey.shapes import SHAPES, generate

FIRST_USES = {
    "BayesianTreeClassifier": "gapwood.BayesianTreeClassifier().fit(X, y).predict(X)",
    "BARTClassifier": "gapwood.BARTClassifier().fit(X, y).predict(X)",
    "BayesianForestClassifier": "gapwood.BayesianForestClassifier().fit(X, y).predict(X)",
    "StackedClassifier": "gapwood.StackedClassifier().fit(X, y).predict(X)",
    "BMICClassifier": "gapwood.BMICClassifier().fit(X, y).predict(X)",
    "MICE": "gapwood.MICE().fit_draw(X)",
}
_TINY = (
    "import gapwood; from gapwood.benchmarks.survey.shapes import SHAPES, generate;"
    "X, y, _ = generate(SHAPES['tiny'], 0);"
)
_SCORED_ROWS = 100


def start_up() -> pd.DataFrame:
    """Seconds to import each name, and to use it on the tiny table without and with a cache."""
    rows = []
    for name, use in FIRST_USES.items():
        with tempfile.TemporaryDirectory() as cache:
            run = partial(measured, ["-c", _TINY + use], NUMBA_CACHE_DIR=cache)
            first, later = run()["seconds"], run()["seconds"]
        imported = measured(["-c", f"from gapwood import {name}"])["seconds"]
        rows.append({"name": name, "import": imported, "first_use": first, "later_use": later})
    peer = measured(["-c", "from sklearn.ensemble import RandomForestClassifier"])["seconds"]
    return pd.DataFrame([*rows, {"name": "scikit-learn's forest", "import": peer}])


def commands(shapes: Iterable[str], seed: int) -> pd.DataFrame:
    list(_commands_on("tiny", seed))  # so that no timed command compiles
    return pd.DataFrame([row for name in shapes for row in _commands_on(name, seed)])


def _commands_on(name: str, seed: int) -> Iterator[dict[str, Any]]:
    X, classes, _ = generate(SHAPES[name], seed)
    with tempfile.TemporaryDirectory() as folder:
        whole, few, study = (Path(folder, part) for part in ("all.csv", "few.csv", "study"))
        X.assign(outcome=classes).to_csv(whole, index=False)
        X.head(_SCORED_ROWS).to_csv(few, index=False)
        analyse = ["analyse", whole, "--target", "outcome", "--out", study]
        impute = ["impute", whole, "--out", Path(folder, "imputed")]
        model = study / "model.gapwood"
        calls: dict[str, list[Any]] = {
            "analyse": analyse,
            "analyse again": analyse,
            f"predict, {_SCORED_ROWS} rows": ["predict", model, few],
            "predict": ["predict", model, whole],
            "predict --reasons": ["predict", model, whole, "--reasons"],
            "predict --collect": ["predict", model, whole, "--collect"],
            "validate": ["validate", model, whole, "--out", Path(folder, "validated")],
            "impute": impute,
            "impute --formula": [*impute, "--formula", "outcome ~ x0 * x1 + kind"],
        }
        for command, arguments in calls.items():
            usage = measured(["-m", "gapwood.cli", *arguments])
            yield {"data": SHAPES[name].label(name), "command": command, **usage}


def measured(arguments: list[Any], **variables: str) -> dict[str, float]:
    """Wall seconds of a new Python, and the most memory that it and its children held at once."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # one may end between being listed and being read
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": time.perf_counter() - start, "peak_MB": peak / 1e6}
