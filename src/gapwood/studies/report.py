"""The report: one page that needs no other file, from the papers' theses and the sections."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gapwood.pipeline.pages import render
from gapwood.pipeline.tables import select
from gapwood.plots.analyse import Bar, interval_chart
from gapwood.studies.scoreboard import NOT_COMPARABLE
from gapwood.studies.theses import theses_table


def write_section(
    path: str | Path, template: str | Path, title: str, findings: Iterable[str], **context: Any
) -> None:
    """Renders a study's part of the report. Its findings, in plain text, are folded at its top.

    A template gets `context`, the filter `number`, and from parts.html.jinja the macros
    `table(csv_path_or_frame, caption)` and `figure(png_path, caption)`.
    """
    section = {"title": title, "findings": list(findings), "html": render(template, **context)}
    Path(path).write_text(json.dumps(section), encoding="utf-8")


def write_report(
    path: str | Path, template: str | Path, sections: Mapping[str, str | Path], **context: Any
) -> None:
    """`sections` has the file of each study's section."""
    parts = {study: json.loads(Path(file).read_text("utf-8")) for study, file in sections.items()}
    Path(path).write_text(render(template, sections=parts, **context), encoding="utf-8")


def paper_results(
    study: str, name: str, effects: pd.DataFrame, board: pd.DataFrame
) -> dict[str, Any]:
    """An entry of the report's `papers`: its theses with their charts, and its printed figures."""
    effects = effects.astype({"cell": object, "note": object}).fillna({"cell": "", "note": ""})
    theses = []
    for row in theses_table({name: effects}).itertuples():
        own = select(effects, thesis=row.thesis)
        theses.append(own.iloc[0].to_dict() | {"evidence": row.evidence, "chart": _chart(own)})
    aside = board["verdict"] == NOT_COMPARABLE
    boards = {"compared": board[~aside], "aside": board[aside]}
    return {"study": study, "name": name, "theses": theses} | boards


def _chart(effects: pd.DataFrame) -> dict[str, Any]:
    claimed, margin = effects[["claimed", "margin"]].iloc[0]
    claims = {"above": (0, math.inf), "below": (-math.inf, 0), "similar": (-margin, margin)}
    bars = []
    for row in effects.dropna(subset="effect").itertuples():
        label = re.sub(r" \([a-zA-Z].*", "", row.data)  # what kind of data it is
        note = ", ".join(filter(None, [row.cell, "stand-in" if row.stand_in else ""]))
        tone = f"{row.reading} hollow" if row.stand_in else row.reading
        bounds = row.effect_lower, row.effect_upper
        bars.append(Bar(label, row.effect, "", *bounds, tone, note))
    return interval_chart(
        bars, claims[claimed], {"above": margin, "below": -margin}.get(claimed, 0)
    )
