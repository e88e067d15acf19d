"""Pages that need no other file, from Jinja templates."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gapwood.pipeline.tables import number, read_result, readable, with_interval

SHARED_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str | Path, **context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(template).parent, SHARED_TEMPLATES]),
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
