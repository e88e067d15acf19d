"""`gapwood validate`: whether a saved model still holds on a file with outcomes."""

import argparse
from pathlib import Path

from gapwood.cli import options
from gapwood.cli.console import tell
from gapwood.cli.predict import remark
from gapwood.pipeline.out_folder import out_folder

_FILES = "report.html", "scores.csv", "breakdown.csv"
_ROLES = {
    "target": "the outcome; needed for a model saved from Python",
    "follow_up": "for a survival model: the time until the event, or until last seen",
    "exposure": "what a count or cost accrued over",
    "weight": "how many of the population a row stands for; or none",
    "group": "rows with one value are not independent; or none",
    "time": "give the figures by period too; or none",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = """\
Check a saved model against the outcomes in a new file: a hold-out, another site or a
later quarter. Writes report.html, scores.csv and breakdown.csv."""
    parser.epilog = """\
examples:
  gapwood validate study/model.gapwood later.csv --out check --time opened --subgroup region
  gapwood validate saved.gapwood cohort.csv --target died --follow-up days --out check"""
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="from `gapwood analyse` or `save`"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a table with the outcomes")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    by = "give the figures by these columns, as well as by the study's protected ones"
    options.add_list(parser, "--subgroup", "COLUMN", by)
    options.add_list(parser, "--id", "COLUMN", "identifiers, of which the report shows no value")
    study = parser.add_argument_group("the outcome (default: as in the model's study)")
    for role, meaning in _ROLES.items():
        study.add_argument(f"--{role.replace('_', '-')}", metavar="COLUMN", help=meaning)
    study.add_argument("--event", metavar="CLASS", help="the class or status to watch for")
    study.add_argument("--horizon", type=float, metavar="TIME", help="judge the risk by then")
    study.add_argument("--level", type=float, help="of the intervals whose coverage is checked")
    options.add_reading(parser)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    inputs = [path.expanduser() for path in (arguments.model, arguments.file)]
    for path in inputs:
        path.stat()  # a slip in a path should not wait for the imports
    with out_folder(arguments.out, files=_FILES, inputs=inputs) as out:
        from gapwood.analysis.predict import Scorer
        from gapwood.analysis.validation.new_rows import Request, read_new_rows
        from gapwood.analysis.validation.report import write_validation
        from gapwood.storage.files import ModelFile

        scorer = Scorer(ModelFile(inputs[0]), arguments.level, arguments.cores, arguments.horizon)
        named = {role: name for role in _ROLES if (name := getattr(arguments, role)) is not None}
        reading = options.reading_options(arguments)
        request = Request(named, arguments.subgroup, arguments.id, arguments.event, reading)
        new = read_new_rows(scorer, inputs[1], request)
        remark(scorer)
        findings = write_validation(scorer, new, inputs, out.file)
    for finding in findings:
        if finding.is_warning:
            tell(f"warning: {finding.headline}")
        elif not arguments.quiet:
            tell(finding.headline)
    if not arguments.quiet:
        tell(f"Open {out.path / _FILES[0]}. Beside it are {' and '.join(_FILES[1:])}.")
