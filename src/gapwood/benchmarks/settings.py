"""The `benchmarks` section of config.yaml."""

from pydantic import Field, PositiveInt, field_validator

from gapwood.datasets.leaderboard import PREPARED, RECIPES
from gapwood.pipeline.settings import Section


class BenchmarkSettings(Section):
    rscript: str
    folds: int = Field(ge=2)
    seeds: PositiveInt
    long_rows: PositiveInt
    tables: list[str] | None = None

    @field_validator("tables")
    @classmethod
    def _known(cls, names: list[str] | None) -> list[str] | None:
        if unknown := set(names or ()) - {*PREPARED, *RECIPES}:
            raise ValueError(f"{min(unknown)} is not among {', '.join([*PREPARED, *RECIPES])}")
        return names
