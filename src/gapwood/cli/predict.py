"""`gapwood predict`: a saved model's predictions for a new file."""

import argparse
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from gapwood.cli import options
from gapwood.pipeline.out_folder import check_out_file

if TYPE_CHECKING:
    import pandas as pd

    from gapwood.analysis.predict import Scorer

_SPOOL_BYTES = 2**24
_MOST_LINES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = """\
Score each row of a file with a saved model, and write the predictions as CSV.
Columns are matched by name, and cells are read as they were in training. Warnings
say where the new rows differ from the training rows."""
    parser.epilog = """\
examples:
  gapwood predict study/model.gapwood new_loans.csv > scores.csv
  gapwood predict study/model.gapwood new_loans.csv --reasons --collect --out scores.csv
  gapwood predict study/model.gapwood new_loans.xlsx --out scores.csv --id "loan no" branch"""
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="from `gapwood analyse` or `save`"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a table, such as CSV or Excel")
    parser.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    options.add_list(parser, "--id", "COLUMN", "columns to copy (default: the identifiers)")
    parser.add_argument(
        "--level", type=float, help="of the intervals (default: the study's, or 0.9)"
    )
    parser.add_argument(
        "--horizon", type=float, metavar="TIME", help="for a survival model: give the risk by then"
    )
    # What a filled gap still says is no cell's contribution, so reasons would not add up.
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--reasons", action="store_true", help="add each row's three main reasons")
    either.add_argument(
        "--before",
        type=Path,
        metavar="FILE",
        help="the same rows before you filled gaps, so that what those gaps said is not lost",
    )
    parser.add_argument(
        "--collect", action="store_true", help="add each row's gap that is most worth filling"
    )
    options.add_reading(parser)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    out = None if arguments.out == Path("-") else arguments.out
    inputs = [path for path in (arguments.model, arguments.file, arguments.before) if path]
    if out is not None:
        check_out_file(out, inputs=inputs, overwrite=arguments.overwrite)
    for path in inputs:
        path.expanduser().stat()  # a slip in a path should not wait for the imports

    from gapwood.storage.files import ModelFile

    # Most of a short run is imports, during which another core can unpack the file.
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(ModelFile, arguments.model)
        import_module("sklearn.base")
        saved = reading.result()
        saved.parse_ahead(pool)
        from gapwood.analysis.predict import Scorer
        from gapwood.table.writing import write_csv

    scorer = Scorer(saved, arguments.level, arguments.cores, arguments.horizon)
    scored = scorer.score(
        arguments.file,
        arguments.id,
        reasons=arguments.reasons,
        before=arguments.before,
        collect=arguments.collect,
        **options.reading_options(arguments),
    )
    parts = _counted(scored, arguments.quiet)
    if out is not None:
        write_csv(parts, out)
        remark(scorer)
        return
    # Nothing is printed until all is scored: a bad cell far down must leave no plausible result.
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        write_csv(parts, spool)
        remark(scorer)
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)


def _counted(parts: Iterable["pd.DataFrame"], quiet: bool) -> Iterator["pd.DataFrame"]:
    from tqdm import tqdm

    line = "Scored {n:,} rows in {elapsed}"
    with tqdm(bar_format=line, delay=2, leave=False, disable=quiet or None) as bar:
        for part in parts:
            bar.update(len(part))
            yield part


def remark(scorer: "Scorer") -> None:
    from gapwood.analysis.frame_reading import warn_of

    warn_of(scorer.decisions)
    if absent := scorer.absent_identifiers:
        names = ", ".join(map(repr, absent))
        warnings.warn(f"The file lacks {names}, which identified the training rows.", stacklevel=1)
    for finding in _capped(scorer.drift.findings()):
        warnings.warn(finding, stacklevel=1)


def _capped(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"There are {len(lines) - _MOST_LINES:,} more of these."]
