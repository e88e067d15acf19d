"""The `forest:` section of config.yaml."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from gapwood.pipeline.settings import Rate, Section, Several, Share


def _ascending(values: list) -> list:
    if sorted(set(values)) != values:
        raise ValueError("the values must rise")
    return values


Value = TypeVar("Value")
Rising = Annotated[list[Value], AfterValidator(_ascending)]
Rows = Annotated[int, Field(ge=50)]
Columns = Annotated[int, Field(ge=10)]


class Gaps(Section):
    rates: Rising[Rate] = Field(min_length=1)
    per: Literal["cell", "row"]
    within_row: Share
    strength: float


class Forest(Section):
    n_trees: Annotated[int, Field(ge=4)]
    n_imputations: Several
    n_sweeps: PositiveInt
    inner_folds: Several


class Proximity(Section):
    n_trees: PositiveInt
    round_trees: PositiveInt


class Bart(Section):
    n_trees: PositiveInt
    n_chains: PositiveInt
    n_burn: NonNegativeInt
    n_draws: PositiveInt
    thin: PositiveInt


class Boosting(Section):
    max_iter: PositiveInt
    max_bins: Annotated[int, Field(ge=2, le=255)]
    max_depth: PositiveInt
    min_samples_leaf: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]


class Models(Section):
    brf: Forest
    rf: Proximity
    bart: Bart
    boosting: Boosting
    other_rivals: bool = True


class Wide(Section):
    data: list[Literal["permeability", "khan", "riboflavin"]] = Field(min_length=1)
    folds: Several
    gap_rates: Rising[Rate]
    gap_columns: PositiveInt | None = None


class Fresh(Section):
    tables: Several
    complete_tables: Several
    test_rows: PositiveInt


class Theory(Section):
    repeats: Several
    n_trees: PositiveInt
    rows: Rising[Rows] = Field(min_length=2)
    columns: Rising[Columns] = Field(min_length=2)
    imputations: Rising[PositiveInt] = Field(min_length=2)


class ForestSettings(Section):
    n_rows: Rows
    n_columns: Columns
    folds: Several
    fresh: Fresh | None = None
    split_jobs: bool
    gaps: Gaps
    models: Models
    traced: Forest
    wide: Wide
    theory: Theory
