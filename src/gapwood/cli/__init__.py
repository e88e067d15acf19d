"""The `gapwood` command.

A subcommand is a module of this package with `add_arguments(parser)` and `run(arguments)`. Only the
chosen one is imported, and it imports what is heavy inside `run`, so that help is immediate.
"""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from gapwood import __version__
from gapwood.cli.console import run_plainly, tell

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_COMMANDS = {
    "analyse": "study a table: a report, a prediction for each row, and a saved model",
    "predict": "score the rows of a new file with a saved model",
    "validate": "check a saved model against the outcomes in a new file",
    "impute": "write completed copies of a table, and a regression pooled over them",
    "reproduce": "rerun the three papers' experiments",
}
_EXAMPLES = """\
examples:
  gapwood analyse loans.csv --target BAD --out study
  gapwood predict study/model.gapwood new_loans.csv > scores.csv
  gapwood validate study/model.gapwood later_loans.csv --out check
  gapwood impute survey.xlsx --out completed --outcome income --predictors age region
  gapwood reproduce --out papers

`gapwood COMMAND --help` lists a command's options."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        tell(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(2)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    if argv is not None:
        return run_plainly(lambda: _dispatch(list(argv)))
    # The process is ours. Imports make a million lasting objects, and searching them for cycles
    # again and again, and once more at exit, would take a fifth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main(sys.argv[1:])
    gc.freeze()
    return status


def _dispatch(words: list[str]) -> None:
    if words[:1] == ["analyze"]:
        words[0] = "analyse"
    parser = _Parser(
        prog="gapwood",
        description="Trustworthy prediction from tables with missing values.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if words[:1] == [name]:
            module = import_module(f"gapwood.cli.{name}")
            module.add_arguments(command)
            module.run(command.parse_intermixed_args(words[1:]))
            return
    if parser.parse_args(words).version:
        print(f"gapwood {__version__}")
    else:
        parser.print_help(sys.stderr)
        raise SystemExit(2)
