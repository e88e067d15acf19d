"""Options that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import Any


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    """An argument's `type`: a whole number within these bounds."""
    bounds = f"from {least} up" if most is None else f"from {least} to {most}"

    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= (most or int(text)):
            raise argparse.ArgumentTypeError(f"needs a whole number {bounds}, not {text!r}")
        return int(text)

    return convert


def add_list(group: Any, flag: str, metavar: str, help: str) -> None:
    """An option with one or more values, which may also be given several times."""
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=help)


def add_reading(parser: argparse.ArgumentParser) -> None:
    """The options of `gapwood.read_table`."""
    group = parser.add_argument_group("reading the file (needed only where it is ambiguous)")
    add_list(group, "--missing", "CODE", "cells that mean a gap: -999, or by column, age=98,99")
    add_list(group, "--text", "COLUMN", "columns of labels that look like numbers or dates")
    group.add_argument("--sheet", help="a workbook's sheet, by name or by number from 1")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="decimal mark: . or ,")
    group.add_argument(
        "--day-first",
        action=argparse.BooleanOptionalAction,
        help="whether 01/02/2024 is the first of February",
    )
    group.add_argument("--separator", metavar="MARK", help="what stands between cells, such as ';'")
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    group.add_argument(
        "--header-row", type=whole_number(0), metavar="N", help="the row of names; 0 for none"
    )
    group.add_argument(
        "--latest-year", type=int, metavar="YEAR", help="the last that a two-digit year can mean"
    )
    group.add_argument(
        "--multiline", action="store_const", const=True, help="quoted cells may look like rows"
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of `add_reading` that the user gave, as keyword arguments."""
    from gapwood.table.reading.record import Options

    given = {field.name: getattr(arguments, field.name) for field in fields(Options)}
    return {name: value for name, value in given.items() if value not in (None, [])}


def add_running(parser: argparse.ArgumentParser) -> None:
    """`--cores` (None for all of them) and `--quiet`."""
    parser.add_argument("--cores", type=whole_number(1), metavar="N", help="default: all of them")
    parser.add_argument("--quiet", action="store_true", help="show only warnings and errors")
