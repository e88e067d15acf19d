"""A study's results as files: the page, the predictions, the work list and the saved model."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import Explained
from gapwood.analysis.fitting import Fits, Fitted
from gapwood.analysis.report import findings as words
from gapwood.analysis.report.charts import charts
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.rows import identified, prediction_table
from gapwood.analysis.saved_study import save_study
from gapwood.analysis.splitting import EARLIEST, UNDATED, UNLABELLED
from gapwood.analysis.validation.reference import study_reference
from gapwood.pipeline.pages import render
from gapwood.table import wording
from gapwood.table.writing import write_csv

_QUOTED = re.compile(r"""(?<!\w)('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|“[^”]*”)""")


class Results(NamedTuple):
    findings: list[words.Finding]
    predictions: pd.DataFrame
    work_list: pd.DataFrame


def write_results(
    e: Evidence,
    explained: Explained,
    fits: Fits,
    paths: Mapping[str, Any],
    made: Mapping[str, Any],
) -> Results:
    """`paths` has report, predictions, work_list, model, findings and tables, which is a folder."""
    data, design, found = e.data, e.data.design, words.findings(e)
    gaps = e.work.by_row(len(data.frame)) if len(e.work.rows) else e.columns[[]]
    predictions = prediction_table(data, explained, e.policy, e.family, e.columns, gaps)
    work_list = _work_list(e)
    write_csv(predictions, paths["predictions"])
    write_csv(work_list, paths["work_list"])
    Path(paths["tables"]).mkdir(parents=True, exist_ok=True)
    for name, table in e.tables().items():
        write_csv(_rounded(table), Path(paths["tables"], f"{name}.csv"))
    final = Fitted(data, fits, UNLABELLED)
    save_study(
        paths["model"],
        final.model,
        data.X.iloc[data.labelled],
        reading=e.reading,
        identifiers=design.identifiers,
        target=design.target,
        exposure=design.roles.get("exposure"),
        policy=e.policy,
        reference=study_reference(data, explained, e.family),
        imputer=final.imputer,
    )
    lines = [
        ("! " if one.is_warning else "") + " ".join(one.headline.split()) + "\n" for one in found
    ]
    Path(paths["findings"]).write_text("".join(lines), encoding="utf-8")
    untested = {"unlabelled": UNLABELLED, "earliest": EARLIEST, "undated": UNDATED}
    page = render(
        Path(__file__).with_name("templates") / "report.html.jinja",
        e=e,
        design=design,
        findings=found,
        charts=charts(e),
        untested={name: int(np.sum(data.folds == fold)) for name, fold in untested.items()},
        work_list=work_list,
        notes=_notes(e),
        private=design.private,
        made=made,
        words=words,
        say=wording,
    )
    Path(paths["report"]).write_text(page, encoding="utf-8")
    return Results(found, predictions, work_list)


def _notes(e: Evidence) -> dict[str | None, list[str]]:
    """The reader's decisions by column, without what they quote of a private one.

    A note on the whole file may quote any cell, so it keeps only names and the other columns' gaps.
    """
    private, notes = e.data.design.private, {}  # type: ignore[var-annotated]
    gaps = [gap for rule in e.reading.columns if rule.name not in private for gap in rule.missing]
    harmless = {*e.reading.names, *gaps}
    for decision in e.reading.decisions:
        text = decision.text
        if private and decision.column is None:
            text = _QUOTED.sub(lambda own: own[0] if own[0][1:-1] in harmless else "[…]", text)
        if decision.column not in private:
            notes.setdefault(decision.column, []).append(text)
    return notes


def _work_list(e: Evidence) -> pd.DataFrame:
    cells = e.work.by_cell()
    rows = cells.index.to_numpy(np.intp)
    shown = [name for name in e.columns if name.startswith(("probability_", "risk"))][:1]
    shown = ["prediction"] if e.family.event is None else shown
    table = cells.assign(**{name: e.columns[name].to_numpy()[rows] for name in (*shown, "triage")})
    table = identified(e.data, rows, table.assign(rank=np.arange(1, len(rows) + 1)))
    return table[["rank", *table.columns.drop("rank")]]


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    floats = table.select_dtypes(float)
    return table.assign(**{name: wording.rounded(floats[name].to_numpy()) for name in floats})
