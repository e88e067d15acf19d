"""Where a table or figure stands in Snakemake's own report, and with which caption."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gapwood.sources import project_root


@cache
def read_captions(study: str) -> dict[str, Any]:
    """workflow/report/captions/STUDY.yaml: a `title`, and captions by name in sections."""
    path = project_root() / "workflow" / "report" / "captions" / f"{study}.yaml"
    return yaml.safe_load(path.read_text("utf-8")) if path.is_file() else {"title": study}


def caption(study: str, kind: str, name: str) -> str:
    """`kind` is a section, such as tables or figures. A name there may be a regular expression."""
    entries = read_captions(study).get(kind, {})
    return next((text for pattern, text in entries.items() if re.fullmatch(pattern, name)), "")


def placing(study: str, kind: str, name: str) -> dict[str, Any]:
    """The arguments of Snakemake's `report` flag."""
    path = Path(".snakemake", "captions", study, kind, f"{name}.rst").absolute()

    # Snakemake wants a file for each caption, and calls this only when it makes its report.
    def category(wildcards: Any) -> str:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"([\\*`|_])", r"\\\1", caption(study, kind, name)) + "\n", "utf-8")
        return read_captions(study)["title"]

    return {
        "caption": str(path),
        "category": category,
        "subcategory": kind.capitalize(),
        "labels": {"name": name},
    }
