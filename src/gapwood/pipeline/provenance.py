"""Where a report's figures came from, gathered from the receipts of the jobs behind it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gapwood.pipeline.receipts import checksum, environment
from gapwood.sources import project_root

Receipt = dict[str, Any]
_SOURCES = (".py", ".R", ".jinja", ".css")


def provenance(job: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The argument of the macro in provenance.html.jinja, for the jobs behind `job`'s inputs.

    `settings` is shown as YAML. A result may be older than the report, so commits and versions
    are those that each job ran with, and there may be several.
    """
    logs = next(folder for folder in Path(job.log[0]).parents if folder.name == "logs")
    receipts = behind(job.input, read_receipts(logs))
    return _summed_up(receipts, settings) | {"rules": usage(receipts)}


def provenance_here(
    seeds: Mapping[str, int], files: Iterable[str], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """As `provenance`, for stages with these seeds that this process has run on these files."""
    inputs = {file: checksum(file) for file in files}
    shared = environment() | {"wildcards": {}, "inputs": inputs, "outputs": []}
    return _summed_up([shared | {"rule": k, "seed": seed} for k, seed in seeds.items()], settings)


def _summed_up(receipts: list[Receipt], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "commits": sorted({receipt["commit"] for receipt in receipts}),
        "settings": yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True),
        "versions": _versions(receipts),
        "inputs": _inputs(receipts),
        "seeds": _seeds(receipts),
    }


def read_receipts(logs: Path) -> list[Receipt]:
    """Oldest first. One that a kill cut short belongs to a job that has to run again."""
    receipts = []
    for path in sorted(logs.rglob("*.json"), key=lambda path: path.stat().st_mtime):
        try:
            receipts.append(json.loads(path.read_text("utf-8")))
        except json.JSONDecodeError:
            continue
    return receipts


def behind(files: Iterable[str], receipts: list[Receipt]) -> list[Receipt]:
    """The receipts of the jobs that made `files`, of those that made their inputs, and so on."""
    makers = {path: receipt for receipt in receipts for path in receipt["outputs"]}
    pending, found = list(files), {}
    while pending:
        receipt = makers.get(pending.pop())
        if receipt is not None and name_of(receipt) not in found:
            found[name_of(receipt)] = receipt
            pending.extend(receipt["inputs"])
    return [found[name] for name in sorted(found)]


def name_of(receipt: Receipt) -> str:
    about = ", ".join(receipt["wildcards"].values())
    return receipt["rule"] + (f" ({about})" if about else "")


def usage(receipts: list[Receipt]) -> pd.DataFrame:
    """Each rule's time and memory, beside what it declared, the costliest first."""
    columns = ["rule", "threads", "seconds", "cpu_seconds", "runtime", "peak_mb", "mem_mb"]
    rules = pd.DataFrame(receipts, columns=columns).astype({"runtime": float, "mem_mb": float})
    table = rules.groupby("rule").agg(
        **{
            "jobs": ("rule", "size"),
            "threads": ("threads", "max"),
            "seconds": ("seconds", "sum"),
            "cpu_seconds": ("cpu_seconds", "sum"),
            "longest job, seconds": ("seconds", "max"),
            "minutes declared": ("runtime", "max"),
            "peak MB": ("peak_mb", "max"),
            "MB declared": ("mem_mb", "max"),
        }
    )
    return table.sort_values("seconds", ascending=False).reset_index()


def _versions(receipts: list[Receipt]) -> pd.DataFrame:
    pairs = {pair for receipt in receipts for pair in receipt["versions"].items()}
    ordered = sorted(pairs, key=lambda pair: (pair[0] != "Python", pair))
    return pd.DataFrame(ordered, columns=["package", "version"])


def _inputs(receipts: list[Receipt]) -> pd.DataFrame:
    """The files that came from outside, and the data sets that were made or unpacked."""
    made = {path: receipt["rule"] for receipt in receipts for path in receipt["outputs"]}
    rows = {
        (_short(path), checksum)
        for receipt in receipts
        for path, checksum in receipt["inputs"].items()
        if made.get(path) in (None, "download", "prepare_data") and not path.endswith(_SOURCES)
    }
    return pd.DataFrame(sorted(rows), columns=["file", "SHA-256"])


def _seeds(receipts: list[Receipt]) -> pd.DataFrame:
    rows = [(name_of(each), str(each["seed"])) for each in receipts if each["seed"] is not None]
    return pd.DataFrame(rows, columns=["job", "seed"])


def _short(path: str) -> str:
    """A report gets passed on, so it does not show the folders of whoever made it."""
    file = Path(path)
    if file.is_relative_to(project_root()):
        return file.relative_to(project_root()).as_posix()
    return file.name if file.is_absolute() else path
