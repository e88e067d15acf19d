"""`gapwood impute`: completed copies of a table, their diagnostics, and a pooled regression."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from gapwood.cli import options
from gapwood.cli.console import printable
from gapwood.pipeline.out_folder import OutFolder, out_folder

if TYPE_CHECKING:
    import pandas as pd

    from gapwood.analysis.impute import Completed

_RESULTS = [
    *(f"completed_{'[0-9]' * digits}.csv" for digits in range(1, 5)),
    *("diagnostics.csv", "regression.csv", "summary.txt"),
    *("patterns.png", "imputations.png", "traces.png"),
]
_COPIES, _COPIES_TO_POOL = 5, 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = """\
Fill a table's gaps several times by chained equations, and write each completed copy.
The copies differ by as much as the gaps are uncertain, so analyse them all and pool the
results. Given an outcome and predictors, gapwood does that for a regression."""
    parser.epilog = """\
examples:
  gapwood impute survey.csv --out completed
  gapwood impute survey.csv --out completed --outcome income --predictors age "home region"
  gapwood impute trial.xlsx --out completed --missing -999 --ignore notes --imputations 50"""
    parser.add_argument("file", type=Path, metavar="FILE", help="a table, such as CSV or Excel")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder")
    model = parser.add_argument_group("pooled regression")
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
    options.add_list(imputing, "--keep", "COLUMN", "use these, though they look like identifiers")
    imputing.add_argument(
        "--seed", type=options.whole_number(0), default=0, metavar="N", help="default: 0"
    )
    options.add_reading(parser)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    asked = arguments.outcome is not None
    if asked != bool(arguments.predictors) or (arguments.event is not None and not asked):
        raise ValueError("A regression needs both --outcome and --predictors.")
    if asked and arguments.imputations == 1:
        raise ValueError("Pooling a regression needs --imputations of at least 2.")
    with out_folder(arguments.out, files=_RESULTS, inputs=[arguments.file]) as out:
        summary = _write_results(arguments, out)
    if not arguments.quiet:
        print(f"{summary}\n\nThe copies and their diagnostics are in {printable(arguments.out)}.")


def _write_results(arguments: argparse.Namespace, out: OutFolder) -> str:
    from gapwood.analysis.frame_reading import warn_of
    from gapwood.analysis.impute import complete
    from gapwood.analysis.pooled_regression import Regression
    from gapwood.parallel import progress_bar
    from gapwood.table.reading import read_file
    from gapwood.table.writing import write_csv

    table = read_file(
        arguments.file, as_typed=True, keep_empty=True, **options.reading_options(arguments)
    )
    warn_of(table.reading.decisions)
    find, regression, analysed = table.reading.find, None, []
    if arguments.outcome is not None:
        analysed = [find(name) for name in (arguments.outcome, *arguments.predictors)]
        regression = Regression.of_columns(table.frame, analysed[0], analysed[1:], arguments.event)
    show = False if arguments.quiet else None
    completed = complete(
        table,
        ignore=[find(name) for name in arguments.ignore],
        keep=[find(name) for name in arguments.keep],
        always_use=list(dict.fromkeys(analysed)) or None,
        n_imputations=arguments.imputations or (_COPIES_TO_POOL if regression else _COPIES),
        n_sweeps=arguments.sweeps,
        method=arguments.method,
        random_state=arguments.seed,
        n_jobs=arguments.cores,
        progress=show,
    )
    completed.warn_of_doubts()
    summary, n_copies = _account(completed), len(completed.tables)
    if regression is not None:
        pooled = regression.pooled(completed.tables)
        write_csv(pooled, out.file("regression.csv"))
        heading = f"{regression.describe()}, pooled over the copies, with 95% intervals:"
        summary += ["", heading, *_aligned(pooled)]
    with progress_bar(n_copies, "Writing", show) as progress:
        for number, copy in enumerate(completed.copies(), 1):
            write_csv(copy, out.file(f"completed_{number:0{len(str(n_copies))}}.csv"))
            progress.advance(1)
    write_csv(completed.diagnostics(), out.file("diagnostics.csv"))
    _draw(completed, out)
    notes = ["", "How the file was read:", *(f"- {note}" for note in table.reading.decisions)]
    lines = map(printable, summary + notes * bool(table.reading.decisions))
    out.file("summary.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return "\n".join(map(printable, summary))


def _account(completed: "Completed") -> list[str]:
    from gapwood.table.wording import counted

    gaps = completed.incomplete.isna()
    n_gaps, n_copies = int(gaps.sum().sum()), len(completed.tables)
    opening = f"Nothing in the {len(gaps):,} rows needed filling, so the copies are all alike."
    if n_gaps:
        opening = (
            f"Filled {counted(n_gaps, 'gap')} in {counted(gaps.any().sum(), 'column')} and "
            f"{gaps.any(axis=1).sum():,} of {len(gaps):,} rows, {counted(n_copies, 'time')}. "
            "This assumes that the observed cells explain where the gaps are."
        )
    return [opening, *(f"Copied {name!r} as it is. {why}" for name, why in completed.aside.items())]


def _aligned(pooled: "pd.DataFrame") -> list[str]:
    shown = pooled[[c for c in pooled if c != "df" and not c.startswith("odds_ratio_")]]
    terms = [printable(term) for term in shown["term"]]
    width = max(map(len, terms))
    lines = [f"{'term':<{width}}" + "".join(f"{name:>12}" for name in shown.columns[1:])]
    for term, figures in zip(terms, shown.iloc[:, 1:].to_numpy(), strict=True):
        cells = "".join(f"{figure:>12.4g}" for figure in figures)
        lines.append(f"{term:<{width}}{cells.replace('nan', '  -')}")
    return [*lines, "fmi is the share of a term's information that the gaps took away."]


def _draw(completed: "Completed", out: OutFolder) -> None:
    if not completed.imputer.traces_:
        return
    from gapwood.plots.imputation import plot_imputations, plot_patterns, plot_traces
    from gapwood.plots.style import styled

    figures = {
        "patterns": plot_patterns(completed.incomplete),
        "imputations": plot_imputations(completed.incomplete, completed.tables),
        "traces": plot_traces(completed.imputer),
    }
    with warnings.catch_warnings(record=True) as raised, styled():
        for name, figure in figures.items():
            figure.savefig(out.file(f"{name}.png"), dpi=130)
    lacking = "The figures' font lacks some letters of the names, and shows them as boxes."
    texts = (str(warning.message) for warning in raised)
    for text in dict.fromkeys(lacking if "missing from font" in text else text for text in texts):
        warnings.warn(text, stacklevel=1)
