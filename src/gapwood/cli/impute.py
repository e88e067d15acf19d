"""`gapwood impute`: completed copies of a table, their diagnostics, and a pooled regression."""

import argparse
import math
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gapwood.cli import options
from gapwood.cli.console import printable
from gapwood.pipeline.out_folder import OutFolder, out_folder

if TYPE_CHECKING:
    import pandas as pd

    from gapwood.analysis.imputation_plan import Stated
    from gapwood.analysis.impute import Completed
    from gapwood.table.reading import Table

_RESULTS = [
    *(f"completed_{'[0-9]' * digits}.csv" for digits in range(1, 5)),
    *("stacked.csv", "diagnostics.csv", "regression.csv", "summary.txt"),
    *("patterns.png", "imputations.png", "traces.png"),
]
_COPIES, _COPIES_TO_POOL = 5, 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = """\
Fill a table's gaps several times by chained equations, and write each completed copy.
The copies differ by as much as the gaps are uncertain, so analyse them all and pool the
results. Given a formula, gapwood imputes in agreement with it, fits it and pools the fits."""
    parser.epilog = """\
examples:
  gapwood impute survey.csv --out completed
  gapwood impute survey.csv --out completed --outcome income --predictors age "home region"
  gapwood impute trial.csv --out completed --formula "y ~ dose * sex + (1 | site)"
  gapwood impute cohort.csv --out completed --formula "Surv(days, died) ~ log(crp) + age"
  gapwood impute trial.xlsx --out completed --missing -999 --ignore notes --imputations 50"""
    parser.add_argument("file", type=Path, metavar="FILE", help="a table, such as CSV or Excel")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder")
    model = parser.add_argument_group("pooled regression")
    model.add_argument(
        "--formula",
        metavar="TEXT",
        help="linear, logistic, Poisson(y) or Surv(time, event), as in R",
    )
    model.add_argument("--weight", metavar="COLUMN", help="sampling weights")
    model.add_argument(
        "--outcome", metavar="COLUMN", help="numbers (linear) or two values (logistic)"
    )
    options.add_list(model, "--predictors", "COLUMN", "numbers, dates or categories")
    model.add_argument("--event", metavar="VALUE", help="whose odds to model (default: the second)")
    imputing = parser.add_argument_group("imputation")
    imputing.add_argument(
        "--imputations",
        type=options.whole_number(1, 9999),
        metavar="N",
        help=f"completed copies (default: {_COPIES}, or {_COPIES_TO_POOL} for a regression)",
    )
    imputing.add_argument(
        "--sweeps", type=options.whole_number(1), default=30, metavar="N", help="default: 30"
    )
    imputing.add_argument(
        "--method", default="auto", help="such as pmm, norm or forest (default: auto)"
    )
    options.add_list(imputing, "--ignore", "COLUMN", "copy these as they are, and do not use them")
    options.add_list(imputing, "--keep", "COLUMN", "ordinary columns, whatever they look like")
    imputing.add_argument(
        "--seed", type=options.whole_number(0), default=0, metavar="N", help="default: 0"
    )
    rules = parser.add_argument_group("rules (the plain cases are found without these)")
    rules.add_argument(
        "--cluster", metavar="COLUMN", help="names subjects or sites with several rows"
    )
    options.add_list(rules, "--derived", "RULE", 'such as "bmi = weight / height ** 2"')
    options.add_list(rules, "--where", "RULE", "where a column applies: \"births = sex == 'f'\"")
    options.add_list(rules, "--bounds", "RULE", "such as age=18,110 or dose=0,")
    options.add_reading(parser)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    asked = arguments.outcome is not None
    if arguments.formula is not None and (asked or arguments.predictors or arguments.event):
        raise ValueError(
            "--formula takes the place of --outcome, --predictors and --event, as in "
            "\"sold == 'yes' ~ age + region\"."
        )
    if asked != bool(arguments.predictors) or (arguments.event is not None and not asked):
        raise ValueError("A regression needs both --outcome and --predictors.")
    asked = asked or arguments.formula is not None
    if arguments.weight is not None and not asked:
        raise ValueError("--weight needs a regression: --formula, or --outcome and --predictors.")
    if asked and arguments.imputations == 1:
        raise ValueError("Pooling a regression needs --imputations of at least 2.")
    with out_folder(arguments.out, files=_RESULTS, inputs=[arguments.file]) as out:
        summary = _write_results(arguments, out)
    if not arguments.quiet:
        print(f"{summary}\n\nThe copies and their diagnostics are in {printable(arguments.out)}.")


def _write_results(arguments: argparse.Namespace, out: OutFolder) -> str:
    from gapwood.analysis.frame_reading import warn_of
    from gapwood.analysis.impute import STACK_KEYS, complete
    from gapwood.parallel import progress_bar
    from gapwood.table.reading import read_file
    from gapwood.table.writing import write_csv

    table = read_file(
        arguments.file,
        as_typed=True,
        keep_empty=True,
        censored=True,
        **options.reading_options(arguments),
    )
    warn_of(table.reading.decisions)
    stated, show = _stated(arguments, table), False if arguments.quiet else None
    completed = complete(
        table,
        stated,
        n_imputations=arguments.imputations or (_COPIES_TO_POOL if stated.regression else _COPIES),
        n_sweeps=arguments.sweeps,
        method=arguments.method,
        random_state=arguments.seed,
        n_jobs=arguments.cores,
        progress=show,
    )
    completed.warn_of_doubts()
    summary, n_copies = _account(completed), len(completed.tables)
    if stated.regression is not None:
        regression = replace(stated.regression, subjects=completed.plan.subjects)
        pooled = regression.pooled(completed.tables)
        write_csv(pooled, out.file("regression.csv"))
        heading = f"{regression.describe()}, pooled over the copies, with 95% intervals:"
        summary += ["", heading, *_aligned(pooled)]
    with progress_bar(n_copies, "Writing", show) as progress:
        for number, copy in enumerate(completed.copies(), 1):
            write_csv(copy, out.file(f"completed_{number:0{len(str(n_copies))}}.csv"))
            progress.advance(1)
    if taken := [name for name in STACK_KEYS if name in table.frame]:
        warnings.warn(
            f"There is no stacked.csv, as the table has a column {taken[0]}.", stacklevel=1
        )
    else:
        write_csv(completed.stacked(), out.file("stacked.csv"))
    write_csv(completed.diagnostics(), out.file("diagnostics.csv"))
    _draw(completed, out)
    notes = ["", "How the file was read:", *(f"- {note}" for note in table.reading.decisions)]
    found = [f"- {finding}" for finding in (*completed.plan.findings, *completed.findings())]
    found = ["", "What the table showed:", *found] if found else []
    lines = map(printable, summary + found + notes * bool(table.reading.decisions))
    out.file("summary.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return "\n".join(map(printable, summary))


def _stated(arguments: argparse.Namespace, table: "Table") -> "Stated":
    from gapwood.analysis.imputation_plan import Stated
    from gapwood.analysis.pooled_regression import Regression
    from gapwood.missing.censoring import split_censored

    def rules(option: str) -> dict[str, str]:
        found = {}
        for text in getattr(arguments, option):
            if not (parts := re.fullmatch(r"\s*(?:`([^`]*)`|([^=]*?))\s*=(?!=)\s*(\S.*)", text)):
                raise ValueError(f"--{option} takes a column, = and its rule, not {text!r}.")
            found[find(parts[1] or parts[2])] = parts[3]
        return found

    find, frame, regression = table.reading.find, split_censored(table.frame)[0], None
    weight, cluster = (n if n is None else find(n) for n in (arguments.weight, arguments.cluster))
    if arguments.formula is not None:
        regression = Regression.of_formula(frame, arguments.formula, weight)
    elif arguments.outcome is not None:
        outcome, *predictors = map(find, (arguments.outcome, *arguments.predictors))
        regression = Regression.of_columns(frame, outcome, predictors, arguments.event, weight)
    ignore, keep = ([*map(find, names)] for names in (arguments.ignore, arguments.keep))
    bounds = {name: _bounds(text) for name, text in rules("bounds").items()}
    return Stated(regression, ignore, keep, cluster, rules("derived"), rules("where"), bounds)


def _bounds(text: str) -> tuple[float, float]:
    try:
        low, high = text.split(",")
        return float(low.strip() or -math.inf), float(high.strip() or math.inf)
    except ValueError:
        raise ValueError(f"--bounds takes two numbers, as in age=18,110, not {text!r}.") from None


def _account(completed: "Completed") -> list[str]:
    from gapwood.table.wording import counted

    gaps = completed.imputed
    n_gaps, n_copies = int(gaps.sum().sum()), len(completed.tables)
    opening = f"Nothing in the {len(gaps):,} rows needed filling, so the copies are all alike."
    if n_gaps:
        opening = (
            f"Filled {counted(n_gaps, 'gap')} in {counted(gaps.any().sum(), 'column')} and "
            f"{gaps.any(axis=1).sum():,} of {len(gaps):,} rows, {counted(n_copies, 'time')}. "
            "This assumes that the observed cells explain where the gaps are."
        )
    copied = [f"Copied {name!r} as it is. {why}" for name, why in completed.plan.aside.items()]
    return [opening, *copied, *(f"{name!r}: {rules}" for name, rules in completed.rules.items())]


def _aligned(pooled: "pd.DataFrame") -> list[str]:
    shown = pooled.drop(columns="df")
    if (ratio := pooled.columns[-1].removesuffix("_upper")).endswith("_ratio"):
        names = ["term", "estimate", "std_error", ratio, f"{ratio}_lower", f"{ratio}_upper"]
        shown = pooled[[*names, "p_value", "fmi"]].rename(
            columns=lambda c: c.removeprefix(f"{ratio}_")
        )
    terms = [printable(term) for term in shown["term"]]
    width = max(map(len, terms))
    lines = [f"{'term':<{width}}" + "".join(f"{name:>13}" for name in shown.columns[1:])]
    for term, figures in zip(terms, shown.iloc[:, 1:].to_numpy(), strict=True):
        cells = "".join(f"{figure:>13.4g}" for figure in figures)
        lines.append(f"{term:<{width}}{cells.replace('nan', '  -')}")
    return [*lines, "fmi is the share of a term's information that the gaps took away."]


def _draw(completed: "Completed", out: OutFolder) -> None:
    if not completed.imputer.traces_:
        return
    from gapwood.plots.imputation import plot_imputations, plot_patterns, plot_traces
    from gapwood.plots.style import styled

    figures = {
        "patterns": plot_patterns(completed.incomplete),
        "imputations": plot_imputations(
            completed.incomplete, [t[completed.incomplete.columns] for t in completed.tables]
        ),
        "traces": plot_traces(completed.imputer),
    }
    with warnings.catch_warnings(record=True) as raised, styled():
        for name, figure in figures.items():
            figure.savefig(out.file(f"{name}.png"), dpi=130)
    lacking = "The figures' font lacks some letters of the names, and shows them as boxes."
    texts = (str(warning.message) for warning in raised)
    for text in dict.fromkeys(lacking if "missing from font" in text else text for text in texts):
        warnings.warn(text, stacklevel=1)
