"""MIC and TIC beside minepy's, which another program computes from a file of cases."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapwood.dependence.mic import mic, tic
from gapwood.pipeline.clock import cpu_seconds, peak_megabytes

_ESTIMATORS = ("approx", "e")
_KEYS = ["data", "rows", "estimator"]
_WAVE = "Simulated: a noisy sine"
_REPEATS = 3


def simulate_pairs(n_rows: int, seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng([seed, n_rows])
    x, noise = rng.random(n_rows), rng.normal(0, 0.5, n_rows)
    y = np.sin(8 * x) + noise
    return {
        _WAVE: (x, y),
        "Simulated: independent": (x, noise),
        "Simulated: the sine rounded, with many ties": (x.round(2), y.round(1)),
        "Simulated: the sine's sign, two values": (x, np.sign(y)),
    }


def write_cases(path: str | Path, sizes: Sequence[int], seed: int) -> None:
    cases = [
        {"data": name, "x": x.tolist(), "y": y.tolist(), "repeats": _REPEATS}
        for n_rows in sizes
        for name, (x, y) in simulate_pairs(n_rows, seed).items()
    ]
    Path(path).write_text(json.dumps(cases), encoding="utf-8")


def against_minepy(
    cases: str | Path, minepy: str | Path, long_rows: int, seed: int
) -> pd.DataFrame:
    """Values and the least CPU time on one thread; for a long pair, our time and memory alone."""
    mic([1, 2, 3, 4], [1, 3, 2, 4])  # compiles
    records = []
    x, y = simulate_pairs(long_rows, seed)[_WAVE]
    for estimator in reversed(_ESTIMATORS):  # first, before freed memory can hide what they need
        work = partial(mic, x, y, estimator, n_jobs=1)
        megabytes, (seconds, value) = peak_megabytes(partial(cpu_seconds, work))
        found = {"mic": value, "seconds": seconds, "megabytes": megabytes}
        records.append({"data": _WAVE, "rows": long_rows, "estimator": estimator} | found)
    for case in _read(cases):
        records += [_measure(case, estimator) for estimator in _ESTIMATORS]
    theirs = pd.DataFrame(_read(minepy), columns=[*_KEYS, "mic", "tic", "seconds"])
    theirs = theirs.set_index(_KEYS).astype(float).add_prefix("minepy_")
    table = pd.DataFrame(records).join(theirs, on=_KEYS).sort_values(_KEYS, ignore_index=True)
    differences = (abs(table[name] - table[f"minepy_{name}"]) for name in ("mic", "tic"))
    table["largest_difference"] = np.maximum(*differences)
    table["ratio"] = table["minepy_seconds"] / table["seconds"]
    table["minepy"] = np.where(table["minepy_mic"].isna(), "not measured", "measured")
    values = ["mic", "minepy_mic", "tic", "minepy_tic", "largest_difference"]
    return table[[*_KEYS, "minepy", *values, "seconds", "minepy_seconds", "ratio", "megabytes"]]


def _measure(case: dict[str, Any], estimator: str) -> dict[str, Any]:
    x, y = np.array(case["x"]), np.array(case["y"])
    runs = [cpu_seconds(lambda: mic(x, y, estimator, n_jobs=1)) for _ in range(case["repeats"])]
    seconds, value = min(runs)
    found = {"mic": value, "tic": tic(x, y, estimator), "seconds": seconds}
    return {"data": case["data"], "rows": len(x), "estimator": estimator} | found


def _read(path: str | Path) -> list[dict[str, Any]]:
    return json.loads(Path(path).read_text(encoding="utf-8"))
