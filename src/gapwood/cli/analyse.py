"""`gapwood analyse`: the workflow's study of one table, run in a folder of its own."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapwood.cli.console import tell
from gapwood.cli.options import add_list, add_reading, add_running, whole_number
from gapwood.cli.out_folder import out_folder

if TYPE_CHECKING:
    from gapwood.analysis.settings import Analysis

_NAME = "table"
_FILES = "report.html", "predictions.csv", "work_list.csv", "model.gapwood"
_LABELS = {
    "analyse_prepare": "Forming the folds",
    "analyse_chain": "Sampling trees ({part}, chain {chain})",
    "analyse_fit": "Fitting the models",
    "analyse_explain": "Testing and explaining them",
    "analyse_work_list": "Ranking the gaps to fill",
    "analyse_report": "Writing the report",
}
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
  gapwood analyse visits.xlsx --target readmitted --group patient --subgroup sex --out study

Run it again with other costs, another prevalence or another subgroup, and nothing is refitted.
Outcomes that are still open for some rows (censored outcomes) are not modelled."""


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
        choices=["auto", "classification", "binary", "multiclass", "regression"],
        metavar="KIND",
        help="classification or regression (default: by the target's values)",
    )
    study.add_argument("--id", metavar="COLUMN", help="the identifier to show beside predictions")
    add_list(study, "--ignore", "COLUMN", "columns not to predict from")
    add_list(
        study, "--keep", "COLUMN", "columns to use although they look like identifiers or leaks"
    )
    study.add_argument("--group", metavar="COLUMN", help="keep rows with one value in one fold")
    study.add_argument("--time", metavar="COLUMN", help="test each period from earlier ones only")
    study.add_argument(
        "--folds", type=whole_number(2, 20), metavar="N", help="default 5; 3 if long"
    )
    study.add_argument("--model", choices=["default", "light"], help="light is for a first look")
    study.add_argument("--seed", type=whole_number(0), metavar="N", help="default 1")
    study.add_argument(
        "--split-jobs", choices=["folds", "chains"], help="make each of these a job of its own"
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
    deciding.add_argument("--limit", type=float, metavar="AMOUNT", help="sort amounts against it")
    deciding.add_argument("--subgroup", metavar="COLUMN", help="check the model within its groups")
    deciding.add_argument("--level", type=_share, metavar="SHARE", help="of ranges (default 0.9)")
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from gapwood.cli.launch import launch

    settings = _settings(arguments)
    summary = _check(settings)
    made = f"reports/analyse/{_NAME}"
    with out_folder(
        arguments.out, files=_FILES, folders=["results", "reports"], inputs=[arguments.file]
    ) as out:
        if not arguments.quiet:
            for line in summary:
                tell(line)
        launch(
            out.path,
            [f"{made}/{name}" for name in _FILES],
            {"analyse": {_NAME: settings.model_dump(exclude_defaults=True)}},
            cores=arguments.cores,
            labels=_LABELS,
            quiet=arguments.quiet,
        )
        for name in _FILES:
            out.copy(f"{made}/{name}", name)
    findings = (out.path / "results" / "analyse" / _NAME / "findings.txt").read_text("utf-8")
    for line in findings.splitlines():
        if line.startswith("! "):
            tell(f"warning: {line[2:]}")
        elif not arguments.quiet:
            tell(line)
    if not arguments.quiet:
        tell(f"Open {out.path / _FILES[0]}. Beside it are {', '.join(_FILES[1:])}.")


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
    from pydantic import ValidationError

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
    try:
        return Analysis(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        name, reason = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        if name == "prevalence":
            reason = "a share must lie between 0 and 1, such as 0.03 or 3%"
        elif name == "costs":
            name = " ".join(["the cost", *map(str, fault["loc"][1:])])
        raise ValueError(f"{name}: {reason}.") from None


def _check(settings: "Analysis") -> list[str]:
    """Refuses bad input before any work starts, and otherwise says what will be studied."""
    from gapwood.analysis.policy import make_policy
    from gapwood.analysis.preparing import prepare
    from gapwood.pipeline.seeds import derive_seed
    from gapwood.table.reading import Reading
    from gapwood.table.wording import counted, listed

    seed = 1 if settings.seed is None else settings.seed
    data = prepare(settings, derive_seed(seed, "analyse", "prepare"))
    design, policy = data.design, make_policy(data, settings)
    if settings.subgroup is not None:
        Reading.from_dict(design.reading).find(settings.subgroup)
    kind = f"{len(design.classes)} classes" if design.classes else "an amount"
    if policy.event is not None:
        kind += f"; the event is {policy.event}"
    size = f"{counted(len(design.predictors), 'column')} and {counted(len(data.frame), 'row')}"
    lines = [f"Predicting {design.target} ({kind}) from {size}."]
    if aside := [f"{name} ({why['kind']})" for name, why in design.set_aside.items()]:
        lines.append(f"Set aside: {listed(aside, 8)}.")
    return lines
