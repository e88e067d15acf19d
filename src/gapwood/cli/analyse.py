"""`gapwood analyse`: the study of one table, in a folder from which a stopped run resumes."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapwood.cli.console import tell
from gapwood.cli.options import add_list, add_reading, add_running, whole_number
from gapwood.pipeline.out_folder import out_folder

if TYPE_CHECKING:
    from gapwood.analysis.settings import Analysis

_COSTS = {
    "miss": "of not acting on a row with the event (default 5)",
    "false_alarm": "of acting on a row without it (default 1)",
    "caught": "of acting on a row with it (default 0)",
    "review": "of one review (default: so that only close cases are worth one)",
}
_EXAMPLES = """\
examples:
  gapwood analyse loans.csv --target BAD --out study
  gapwood analyse loans.csv --target BAD --out study --cost-miss 8000 --cost-false-alarm 900
  gapwood analyse loans.csv --target BAD --protected sex age --out study
  gapwood analyse loans.csv --target BAD --increasing DEBTINC DELINQ --decreasing CLAGE --out study
  gapwood analyse visits.xlsx --target readmitted --group patient --subgroup sex --out study
  gapwood analyse policies.csv --target claims --exposure years --weight w --out study
  gapwood analyse cohort.csv --target died --follow-up days --horizon 1825 --out study

Run it again with other costs, another horizon, prevalence or subgroup, and nothing is refitted."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Predicts one column of a table from the others, and tests how well that works.\n"
        "Writes report.html, predictions.csv, work_list.csv and model.gapwood."
    )
    parser.epilog = _EXAMPLES
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, Excel, Parquet or ARFF")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    add_running(parser)

    study = parser.add_argument_group("the study")
    study.add_argument(
        "--task",
        choices=[
            "auto",
            "classification",
            "binary",
            "multiclass",
            "regression",
            "normal",
            "count",
            "nonnegative",
        ],
        metavar="KIND",
        help="classification, regression, count, nonnegative or normal (default: by its values)",
    )
    study.add_argument("--id", metavar="COLUMN", help="the identifier to show beside predictions")
    add_list(study, "--ignore", "COLUMN", "columns not to predict from")
    add_list(
        study,
        "--keep",
        "COLUMN",
        "columns to use although they look like identifiers, subjects or leaks, or drift",
    )
    add_list(
        study,
        "--protected",
        "COLUMN",
        "columns to keep out of the model, compare decisions by, and find proxies for",
    )
    for flag, way in ("--increasing", "rise"), ("--decreasing", "fall"):
        add_list(study, flag, "COLUMN", f"columns with which the risk or amount may only {way}")
    study.add_argument(
        "--group",
        metavar="COLUMN",
        help="keep rows with one value in one fold (default: subjects that repeat; or none)",
    )
    study.add_argument(
        "--time",
        metavar="COLUMN",
        help="test each period from earlier ones (default: a date with drift; or none)",
    )
    study.add_argument(
        "--weight", metavar="COLUMN", help="how many of the population a row stands for"
    )
    study.add_argument(
        "--exposure", metavar="COLUMN", help="what a count or cost accrued over, such as years"
    )
    study.add_argument(
        "--follow-up",
        metavar="COLUMN",
        help="the time until the event, or until the row was last seen",
    )
    study.add_argument(
        "--folds", type=whole_number(2, 20), metavar="N", help="default 5; 3 if long"
    )
    study.add_argument(
        "--model",
        choices=["default", "light", "best"],
        help="light is for a first look, and best for those who can wait",
    )
    study.add_argument("--seed", type=whole_number(0), metavar="N", help="default 1")
    study.add_argument(
        "--split-jobs", choices=["folds", "chains"], help="for the workflow: no effect here"
    )

    deciding = parser.add_argument_group("decisions (changing these refits nothing)")
    deciding.add_argument("--event", metavar="CLASS", help="the class to watch for")
    for name, meaning in _COSTS.items():
        flag = f"--cost-{name.replace('_', '-')}"
        deciding.add_argument(flag, type=float, metavar="COST", help=meaning)
    deciding.add_argument(
        "--review-resolves",
        type=_share,
        metavar="SHARE",
        help="the share of reviews that reveal the outcome (default 0.5)",
    )
    add_list(
        deciding,
        "--prevalence",
        "SHARE",
        "the event's share in your population, such as 0.03 or 3%%; or CLASS=SHARE for several",
    )
    deciding.add_argument(
        "--horizon", type=float, metavar="TIME", help="with --follow-up: predict the risk by then"
    )
    deciding.add_argument("--limit", type=float, metavar="AMOUNT", help="sort amounts against it")
    deciding.add_argument(
        "--subgroup", metavar="COLUMN", help="compare decisions and errors between its groups"
    )
    deciding.add_argument("--level", type=_share, metavar="SHARE", help="of ranges (default 0.9)")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = _settings(arguments)
    if arguments.cores:
        from gapwood.pipeline.jobs import keep_to

        keep_to(arguments.cores)
    from gapwood.analysis.study import FILES, checked_table, run_stages

    say = (lambda line: None) if arguments.quiet else tell
    data = checked_table(settings)
    with out_folder(
        arguments.out, files=FILES, folders=["results"], inputs=[arguments.file]
    ) as out:
        work = out.path / "results" / "analyse" / "table"
        results = run_stages(data, settings, work, out.file, say)
    for finding in results.findings:
        if finding.is_warning:
            tell(f"warning: {finding.headline}")
        else:
            say(finding.headline)
    say(f"Open {out.path / FILES[0]}. Beside it are {', '.join(FILES[1:])}.")


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs a share, as 0.03 or 3%, not {text!r}") from None


def _prevalence(given: list[str]) -> float | dict[str, float]:
    pairs = [text.rpartition("=") for text in given]
    try:
        shares = {label: _share(share) for label, _, share in pairs}
    except argparse.ArgumentTypeError as error:
        raise ValueError(f"--prevalence {error}.") from None
    if len(given) > 1 and ("" in shares or len(shares) < len(given)):
        raise ValueError("--prevalence takes one share, or CLASS=SHARE once for each class.")
    return shares.get("", shares)


def _settings(arguments: argparse.Namespace) -> "Analysis":
    from gapwood.analysis.settings import Analysis

    given: dict[str, Any] = {
        name: value
        for name, value in vars(arguments).items()
        if name in Analysis.model_fields and value not in (None, [])
    }
    given["file"] = os.fspath(Path(arguments.file).expanduser().absolute())
    costs = {name: getattr(arguments, f"cost_{name}") for name in _COSTS}
    costs["review_resolves"] = arguments.review_resolves
    if costs := {name: value for name, value in costs.items() if value is not None}:
        given["costs"] = costs
    if arguments.prevalence:
        given["prevalence"] = _prevalence(arguments.prevalence)
    return Analysis.checked(given)
