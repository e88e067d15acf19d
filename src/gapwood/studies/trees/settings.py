"""The `trees:` section of config.yaml."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_serializer,
    model_validator,
)

from gapwood.decide.costs import Costs
from gapwood.pipeline.settings import Section, Several, Share


def _summing_to_one(moves: tuple[float, ...]) -> tuple[float, ...]:
    if not math.isclose(sum(moves), 1):
        raise ValueError(f"the four moves must sum to 1, not {sum(moves):g}")
    return moves


Moves = Annotated[
    tuple[PositiveFloat, PositiveFloat, Share, Share], AfterValidator(_summing_to_one)
]


class Overrides(Section):
    """Settings of which only the given ones are passed on."""

    @model_serializer(mode="wrap")
    def _given(self, dump: Any) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value not in (None, [])}


class Sampler(Overrides):
    n_chains: PositiveInt | None = None
    n_burn: PositiveInt | None = None
    n_draws: PositiveInt | None = None
    thin: PositiveInt | None = None
    min_leaf: PositiveInt | None = None
    step: PositiveFloat | None = None
    gamma: float | None = None


class Grid(Overrides):
    moves: list[Moves] = Field(default_factory=list)
    step: list[PositiveFloat] = Field(default_factory=list)
    min_leaf: list[PositiveInt] = Field(default_factory=list)
    n_burn: list[PositiveInt] = Field(default_factory=list)
    n_draws: list[PositiveInt] = Field(default_factory=list)
    thin: list[PositiveInt] = Field(default_factory=list)


class Roles(Section):
    """The data set that plays each part."""

    xor: str
    liquidity: str
    firms: str
    heart: str
    heart_no_time: str
    credit: str

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.model_dump().values())) < len(type(self).model_fields):
            raise ValueError("the roles must be played by different data sets")
        return self


class XorRuns(Section):
    paper: Several
    default: Several


class Benchmark(Section):
    min_leaf: PositiveInt
    n_burn: NonNegativeInt
    n_draws: PositiveInt
    thin: PositiveInt
    forest_min_leaf: PositiveInt


class Benchmarks(Section):
    xor: Benchmark
    heart: Benchmark
    credit: Benchmark
    liquidity: Benchmark


class Tuning(Section):
    rows: Annotated[int, Field(ge=20)]
    trials: PositiveInt
    folds: Several


class Controlled(Section):
    roles: list[Literal["heart", "heart_no_time", "credit"]] = Field(min_length=1)
    tuning: Tuning


class Forests(Section):
    compared: PositiveInt
    controlled: PositiveInt
    tuning: PositiveInt
    timed: PositiveInt


class Search(Section):
    folds: Several
    stages: list[Grid] = Field(min_length=1)


class Actions(Section):
    low: str
    moderate: str
    high: str


class Triage(Section):
    low: Share
    high: Share
    max_entropy: PositiveFloat
    actions: Actions
    costs: Costs

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low must not exceed high")
        return self


class TreesSettings(Section):
    data: Roles
    also_compared: list[str]
    folds: Several
    repeats: Several = 16
    resamples: Several
    paper: Sampler
    default: Sampler
    forest_trees: Forests
    xor_runs: XorRuns
    benchmarks: Benchmarks
    controlled: Controlled
    search: Search
    triage: Triage
