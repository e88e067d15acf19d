"""config.yaml, checked and resolved to one scale."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    FilePath,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from gapwood.analysis.settings import Analysis
from gapwood.benchmarks.arena.settings import ArenaSettings
from gapwood.datasets.leaderboard import PREPARED, RECIPES
from gapwood.datasets.loaders import BUNDLED, CATALOGUED, WIDE
from gapwood.pipeline.settings import Rate, Section, Share
from gapwood.studies.bmic.settings import RICE_FILE, BmicSettings
from gapwood.studies.forest.settings import ForestSettings
from gapwood.studies.imputation.settings import ImputationSettings
from gapwood.studies.trees.settings import TreesSettings

Scale = Literal["quick", "full"]
SCALES = get_args(Scale)
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # in a section, in a dataclass


class BenchmarkSettings(Section):
    rscript: str
    folds: int = Field(ge=2)
    seeds: PositiveInt
    long_rows: PositiveInt
    interval_runs: PositiveInt = 1
    outcome_rows: int = Field(600, ge=100)
    survival_tables: list[str] = Field(["veteran", "cancer", "pbc"])
    survival_rows: list[PositiveInt] = Field([300, 3000])
    tables: list[str] | None = None
    arena: ArenaSettings = ArenaSettings.model_validate({})

    @field_validator("tables")
    @classmethod
    def _known(cls, names: list[str] | None) -> list[str] | None:
        if unknown := set(names or ()) - {*PREPARED, *RECIPES}:
            raise ValueError(f"{min(unknown)} is not among {', '.join([*PREPARED, *RECIPES])}")
        return names


class SamplerSettings(Section):
    enumeration_draws: PositiveInt
    repeats: PositiveInt
    lengths: list[PositiveFloat] = Field(min_length=2)
    chains: PositiveInt
    parity_seeds: PositiveInt


class Xor(Section):
    generator: Literal["xor"]
    n_rows: PositiveInt
    label_noise: Share = 0
    gap_rate: Share = 0


class Liquidity(Section):
    generator: Literal["liquidity"]
    n_rows: PositiveInt


class Masks(Section):
    mechanisms: list[Literal["mcar", "mar", "mnar"]] = Field(min_length=1)
    rates: list[Rate] = Field(min_length=1)
    per: Literal["cell", "row"]
    link: Literal["logistic", "probit"]


class Config(Section):
    scale: Scale
    seed: NonNegativeInt
    data_dir: Path | None
    catalogue: FilePath | None
    generated: dict[
        Annotated[str, Field(pattern=r"^\w+$")],
        Annotated[Xor | Liquidity, Field(discriminator="generator")],
    ]
    analyse: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Analysis]
    masks: Masks
    trees: TreesSettings
    forest: ForestSettings
    bmic: BmicSettings
    sampler: SamplerSettings
    benchmarks: BenchmarkSettings
    imputation: ImputationSettings

    @field_validator("data_dir", mode="before")
    @classmethod
    def _existing_folder(cls, value: Any) -> Path | None:
        if value is None:
            return None
        folder = Path(str(value)).expanduser()
        if not folder.is_dir():
            raise ValueError(f"{folder.absolute()} is not a folder")
        return folder

    @model_validator(mode="after")
    def _known_data(self) -> Self:
        real = [*BUNDLED, *CATALOGUED]
        if taken := sorted(set(self.generated) & set(real)):
            raise ValueError(f"generated: {taken[0]} is the name of a real data set")
        known = [name for name in (*self.generated, *real) if name not in WIDE]
        for name in (*self.trees.data.model_dump().values(), *self.trees.also_compared):
            if name not in known:
                raise ValueError(
                    f"trees: no data set is named {name}; there are {', '.join(known)}"
                )
        if not self.bmic.available(self.data_dir):
            raise ValueError(
                f"bmic.series: only the rice series is left, and data_dir lacks {RICE_FILE}.csv"
            )
        return self

    def folder(self, root: str) -> str:
        """Where this scale writes under `root`, so that the scales never mix."""
        return root if self.scale == "quick" else f"{root}/{self.scale}"


def load_config(raw: Mapping[str, Any]) -> Config:
    """The settings at the chosen scale. A mistake in the other scale's settings is refused too."""
    faults: dict[str, list[str]] = {}
    configs = {}
    for scale in SCALES:
        try:
            configs[scale] = Config.model_validate(
                {key: _at_scale(value, scale, key) for key, value in raw.items()}
            )
        except ValidationError as error:
            for fault in error.errors():
                reason = "unknown key" if fault["type"] in _UNKNOWN_KEY else fault["msg"]
                key = ".".join(map(str, fault["loc"]))
                line = f"{key}: {reason.removeprefix('Value error, ')}".removeprefix(": ")
                faults.setdefault(line, []).append(scale)
    if faults:
        lines = [
            line if len(scales) > 1 else f"{line} (at scale {scales[0]})"
            for line, scales in faults.items()
        ]
        raise ValueError("\n  ".join(["The configuration is not valid:", *lines]))
    return configs[raw["scale"]]


def _at_scale(value: Any, scale: str, key: str) -> Any:
    """`value` with every {quick: ..., full: ...} in it replaced by this scale's entry."""
    if isinstance(value, list):
        return [_at_scale(entry, scale, f"{key}.{i}") for i, entry in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    if not any(name in value for name in SCALES):
        return {name: _at_scale(entry, scale, f"{key}.{name}") for name, entry in value.items()}
    if set(value) != set(SCALES):
        raise ValueError(
            f"The configuration is not valid:\n  {key}: a setting that depends on the scale has "
            f"just the keys quick and full, not {', '.join(map(str, value))}"
        )
    return _at_scale(value[scale], scale, key)
