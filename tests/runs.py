"""Checks on the folders of finished workflow runs, for the quick tests and for .ci/slow."""

import re
from pathlib import Path

import pandas as pd

from gapwood.pipeline.captions import read_captions
from gapwood.pipeline.provenance import behind, name_of, read_receipts
from gapwood.sources import source_files


def receipts_of(folder):
    return read_receipts(Path(folder) / "results" / "logs")


def results_of(folder):
    """A run's tables, per-row records and figures by their paths, without the timings."""
    found = {}
    for root in ("results", "reports"):
        for path in sorted(Path(folder, root).rglob("*")):
            name = path.relative_to(folder)
            if path.suffix in (".csv", ".tex", ".txt", ".parquet", ".png") and not _is_timing(name):
                found[name.as_posix()] = path
    return found


def differences(reference, folder):
    """The results of the run in `folder` that are not the reference's, byte for byte."""
    expected, found = results_of(reference), results_of(folder)
    assert found, f"{folder} holds no results"
    return [
        name
        for name, path in found.items()
        if name not in expected or _untimed(path) != _untimed(expected[name])
    ]


def overruns(folder):
    """The jobs that declared no limits, or that passed them."""
    faults = []
    for job in receipts_of(folder):
        if not (job["mem_mb"] and job["runtime"]):
            faults.append(f"{name_of(job)} declares no memory or no time")
            continue
        limits = {
            "peak_mb": job["mem_mb"] - 400,  # on a cluster, Snakemake takes the rest
            "seconds": 60 * job["runtime"],
            # Libraries start threads of their own while they are imported.
            "cpu_seconds": 1.05 * job["threads"] * job["seconds"] + 0.5,
        }
        faults += [
            f"{name_of(job)}: {key} is {job[key]:.0f}, above {limit:.0f}"
            for key, limit in limits.items()
            if job[key] > limit
        ]
    return faults


def unwatched_modules(folder):
    """The modules that a job loaded, and whose edits would not rerun it."""
    receipts, faults = receipts_of(folder), []
    for job in receipts:
        inputs = [path for each in behind(job["outputs"], receipts) for path in each["inputs"]]
        watched = {path.rpartition("/gapwood/")[2].removesuffix(".py") for path in inputs}
        for module in job["modules"]:
            stem = module.removeprefix("gapwood.").replace(".", "/")
            if not {stem, f"{stem}/__init__"} & watched and _holds_code(module):
                faults.append(f"{name_of(job)} loaded {module}")
    return faults


def untimed_lines(path):
    claims = read_captions(path.parent.name).get("timed_claims")
    lines = path.read_bytes().splitlines(keepends=True)
    if path.stem == "scoreboard" and claims:
        return [line for line in lines if not re.search(claims.encode(), line)]
    return lines


def _untimed(path):
    if path.suffix != ".parquet":
        return untimed_lines(path)
    records = pd.read_parquet(path)
    timed = [name for name in records if str(name).endswith("seconds")]
    return records.drop(columns=timed).to_csv() if timed else path.read_bytes()


def _is_timing(name):
    return name.stem in read_captions(name.parts[1]).get("timings", [])


def _holds_code(module):
    """False for a package's __init__.py that is only a docstring."""
    own = [path for path in source_files(module) if path.name == "__init__.py"]
    only_text = r'\s*("""[^"]*""")?\s*'
    return len(source_files(module)) > 1 or not (
        own and re.fullmatch(only_text, own[0].read_text())
    )
