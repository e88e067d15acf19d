"""The report: one page that needs no other file, put together from the studies' sections."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gapwood.studies.tables import number, read_result, readable, with_interval


def write_section(
    path: str | Path, template: str | Path, title: str, findings: Iterable[str], **context: Any
) -> None:
    """Renders a study's part of the report. Its findings, in plain text, go to the page's top.

    A template gets `context`, the filter `number`, and from parts.html.jinja the macros
    `table(csv_path_or_frame, caption)` and `figure(png_path, caption)`.
    """
    section = {"title": title, "findings": list(findings), "html": _render(template, **context)}
    Path(path).write_text(json.dumps(section), encoding="utf-8")


def write_report(
    path: str | Path, template: str | Path, sections: Iterable[str | Path], **context: Any
) -> None:
    parts = [json.loads(Path(section).read_text(encoding="utf-8")) for section in sections]
    Path(path).write_text(_render(template, sections=parts, **context), encoding="utf-8")


def _render(template: str | Path, **context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(template).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    environment.globals.update(readable=_readable, embedded=_embedded, with_interval=with_interval)
    return environment.get_template(Path(template).name).render(**context)


def _readable(table: pd.DataFrame | str | Path) -> tuple:
    return readable(table if isinstance(table, pd.DataFrame) else read_result(table))


def _embedded(path: str | Path) -> str:
    image = Path(path).with_suffix(".png").read_bytes()
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"
