"""The report: one page that needs no other file, put together from the studies' sections."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gapwood.pipeline.pages import render


def write_section(
    path: str | Path, template: str | Path, title: str, findings: Iterable[str], **context: Any
) -> None:
    """Renders a study's part of the report. Its findings, in plain text, go to the page's top.

    A template gets `context`, the filter `number`, and from parts.html.jinja the macros
    `table(csv_path_or_frame, caption)` and `figure(png_path, caption)`.
    """
    section = {"title": title, "findings": list(findings), "html": render(template, **context)}
    Path(path).write_text(json.dumps(section), encoding="utf-8")


def write_report(
    path: str | Path, template: str | Path, sections: Iterable[str | Path], **context: Any
) -> None:
    parts = [json.loads(Path(section).read_text(encoding="utf-8")) for section in sections]
    Path(path).write_text(render(template, sections=parts, **context), encoding="utf-8")
