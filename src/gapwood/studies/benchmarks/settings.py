"""The `benchmarks` section of config.yaml."""

from pydantic import Field, PositiveInt

from gapwood.studies.section import Section


class BenchmarkSettings(Section):
    rscript: str
    folds: int = Field(ge=2)
    seeds: PositiveInt
    long_rows: PositiveInt
