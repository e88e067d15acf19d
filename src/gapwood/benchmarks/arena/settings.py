"""The arena's section of config.yaml, and which files and tables it comes to."""

from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from gapwood.pipeline.settings import Rate, Section

PUBLISHED, CREDITS = "published.csv", "credits.csv"
PEERS = ("CatBoost", "LightGBM", "AutoGluon")
_GAP_TABLES, _LEAST_ROWS = 10, 1000


class ArenaSettings(Section):
    tables: list[str] | None = Field(None, min_length=1)
    efforts: list[Literal["default", "high"]] = Field(["default"])
    gaps: list[Literal["mcar", "mnar"]] = Field([])
    gap_rate: Rate = 0.2
    python: str = "python3"

    def chosen(self, data_dir: Path | None) -> tuple[list[str], list[str]]:
        """The tables to score, and those of them that are also scored with gaps.

        The latter are picked from the whole list by size alone, so no result or subset moves them.
        """
        if (folder := find_folder(data_dir)) is None:
            raise ValueError(
                f"The arena needs {PUBLISHED}, {CREDITS} and its tables in data_dir or in "
                "data_dir/arena. docs/benchmarks.md describes them."
            )
        listed = pd.read_csv(folder / CREDITS)
        names = self.tables or listed["name"].tolist()
        for name in names:
            if name not in listed["name"].array:
                raise ValueError(f"benchmarks.arena.tables: {CREDITS} does not list {name}.")
            if not (folder / f"{name}.parquet").is_file():
                raise ValueError(
                    f"{folder} lacks {name}.parquet. Add it, or set benchmarks.arena.tables."
                )
        large = listed[listed["rows"] >= _LEAST_ROWS].set_index("name")
        cheapest = (large["rows"] * large["columns"]).nsmallest(_GAP_TABLES).index
        with_gaps = [name for name in cheapest if name in names and self.gaps]
        if not (self.efforts or with_gaps):
            raise ValueError(
                "benchmarks.arena leaves nothing to run. Name some efforts, or name gaps and one "
                f"of the tables {', '.join(cheapest)}."
            )
        return list(dict.fromkeys(names)), with_gaps


def find_folder(data_dir: Path | None) -> Path | None:
    for folder in (data_dir / "arena", data_dir) if data_dir else ():
        if (folder / PUBLISHED).is_file() and (folder / CREDITS).is_file():
            return folder
    return None
