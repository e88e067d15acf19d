"""Tables of results, as CSV for programs and in a readable form for LaTeX and the report.

A column `x` with columns `x_lower` and `x_upper` is shown as one, "x [lower, upper]". A column
named `data` says what data made each row, and is shown as a heading above its rows.
"""

import itertools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_WORDS = {
    word.lower(): word
    for word in "AUC Brier Cont ContCat CPU ESS Ext F1 HL Holm MIA PR RMSE ROC".split()  # noqa: SIM905
} | {"rhat": "R-hat"}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Writes `table`, without its index, as `path` with the endings .csv and .tex."""
    path = Path(path)
    table.to_csv(path.with_suffix(".csv"), index=False, float_format="%.10g", lineterminator="\n")
    path.with_suffix(".tex").write_text(as_latex(table), encoding="utf-8")


def write_tables(tables: Mapping[str, pd.DataFrame], paths: Mapping[str, str]) -> None:
    for name, table in tables.items():
        write_table(table, paths[name])


def read_result(path: str | Path) -> pd.DataFrame:
    """A table that `write_table` wrote. Only an empty cell is a gap."""
    return pd.read_csv(
        Path(path).with_suffix(".csv"),
        keep_default_na=False,
        na_values=[""],
        dtype={"printed": str, "where": str},
    )


def read_results(paths: Iterable[str | Path]) -> dict[str, pd.DataFrame]:
    """The CSV files among `paths`, by their names without the ending."""
    return {path.stem: read_result(path) for path in map(Path, paths) if path.suffix == ".csv"}


def read_records(paths: Iterable[str | Path]) -> pd.DataFrame:
    """The Parquet files of several jobs as one table."""
    return pd.concat(map(pd.read_parquet, paths), ignore_index=True)


def bounded(name: str, estimate: Sequence[float] | np.ndarray) -> dict[str, float]:
    """The three columns for a value, its lower bound and its upper bound."""
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), estimate[:3], strict=True))


def number(value: Any) -> str:
    """A cell as a reader wants it: about three significant digits, and nothing for a gap."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if not isinstance(value, numbers.Real):
        return str(value)
    value = float(value)
    if math.isfinite(value) and (value.is_integer() or abs(value) >= 99.95):
        return f"{value + 0.0:,.0f}"
    if 0.99 < abs(value) < 1:
        return f"{value:.4f}"
    return f"{value:.1e}" if abs(value) < 1e-4 else f"{value:#.3g}"


def with_interval(value: Any, lower: Any, upper: Any) -> str:
    if pd.isna(lower) or pd.isna(upper):
        return number(value)
    bounds = number(lower), number(upper)
    between = "; " if "," in "".join(bounds) else ", "
    return f"{number(value)} [{between.join(bounds)}]"


def readable(table: pd.DataFrame) -> tuple[list[str], list[bool], list[tuple[str, list[tuple]]]]:
    """The headings, which columns hold numbers, and the rows as text under their data's name."""
    triples = [name for name in table if {f"{name}_lower", f"{name}_upper"} <= set(table)]
    hidden = {"data", *(f"{name}_{end}" for name in triples for end in ("lower", "upper"))}
    names = [name for name in table if name not in hidden]
    columns = [
        map(with_interval, table[name], table[f"{name}_lower"], table[f"{name}_upper"])
        if name in triples
        else map(_heading if name == "score" else number, table[name])
        for name in names
    ]
    rows = zip(table.get("data", [""] * len(table)), zip(*columns, strict=True), strict=True)
    return (
        [_heading(name) for name in names],
        [table[name].dtype.kind in "iuf" for name in names],
        [
            (data, [cells for _, cells in group])
            for data, group in itertools.groupby(rows, key=lambda row: row[0])
        ],
    )


def as_latex(table: pd.DataFrame) -> str:
    """A tabular environment, for a document that loads booktabs."""
    headings, numeric, groups = readable(table)
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _latex_row(headings)]
    for data, rows in groups:
        lines.append(r"\midrule")
        if data:
            name = data.translate(_LATEX)
            lines.append(rf"\multicolumn{{{len(headings)}}}{{l}}{{\textit{{{name}}}}} \\")
        lines.extend(map(_latex_row, rows))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _heading(name: Any) -> str:
    return " ".join(_WORDS.get(word, word) for word in number(name).split("_"))


def _latex_row(cells: Any) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


def grouped(table: pd.DataFrame, *keys: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each group in the order of its first row, with its keys by name."""
    for values, group in table.groupby(list(keys), sort=False):
        yield dict(zip(keys, values, strict=True)), group


def select(table: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    return table[(table[list(equal)] == pd.Series(equal)).all(axis=1)]


def measured(table: pd.DataFrame, *names: str) -> list[str]:
    """Those of the columns `names` that hold a figure."""
    return [name for name in names if name in table and table[name].notna().any()]


def pick(table: pd.DataFrame, name: str, **equal: Any) -> tuple[float, float, float]:
    """The figure `name`, with its bounds if it has any, in the first row that matches."""
    row = select(table, **equal).iloc[0] if equal else table.iloc[0]
    return row[name], row.get(f"{name}_lower", np.nan), row.get(f"{name}_upper", np.nan)
