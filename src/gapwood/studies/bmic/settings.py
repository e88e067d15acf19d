"""The `bmic:` section of config.yaml."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from gapwood.pipeline.settings import Name, Names, ReadingOptions, Section, Several

RICE_FILE = "thai_rice_monthly_2008_2018"

Month = Annotated[
    str, BeforeValidator(lambda month: str(month)[:7]), Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")
]


def _existing_file(name: str) -> str:
    path = Path(name).expanduser()
    if not path.is_file():
        raise ValueError(f"{path.absolute()} is not a file")
    return str(path)


class Series(Section):
    source: Literal["simulation", "commodities", "rice"] | None = None
    n_months: int = Field(132, ge=40, le=3000)
    file: Annotated[str, AfterValidator(_existing_file)] | None = None
    month: Name | None = None
    reading: ReadingOptions = ReadingOptions()
    target: Name | None = None
    columns: Names = Field(default_factory=list)
    first: Month | None = None
    last: Month | None = None
    structure: list[tuple[Name, Name]] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.source is None):
            raise ValueError("give either file (your own prices) or source (a built-in series)")
        if self.file and self.target is None:
            raise ValueError("target, the name of the price to predict, is needed")
        if self.source and (idle := sorted(self.model_fields_set & {"month", "reading"})):
            raise ValueError(f"{idle[0]} applies only to a file")
        if self.source != "simulation" and "n_months" in self.model_fields_set:
            raise ValueError("n_months applies only to the simulation; use first and last")
        return self

    def path(self, data_dir: Path | None) -> Path | None:
        """The file behind the series, if it has one and that is at hand."""
        if self.source == "rice" and data_dir:
            copies = (p for p in data_dir.iterdir() if p.name.lower().startswith(f"{RICE_FILE}."))
            return min(copies, default=None)
        return Path(self.file) if self.file else None


class Splits(Section):
    repeats: Several
    test_share: float = Field(ge=0.05, le=0.5)
    inner_folds: Annotated[int, Field(ge=2, le=10)]


class Matched(Section):
    repeats: Several = 10
    targets: PositiveInt = 10


class Forecasts(Section):
    origins: PositiveInt
    first_share: float = Field(ge=0.4, le=0.9)
    lags: Annotated[int, Field(ge=1, le=12)]


class Nets(Section):
    n_nets: PositiveInt
    n_steps: PositiveInt | Literal["auto"]
    n_draws: PositiveInt


class Models(Section):
    nets: Nets
    n_trees: PositiveInt
    n_epochs: PositiveInt


class Uncertainty(Section):
    repeats: Several
    rows: list[Annotated[int, Field(ge=20)]] = Field(min_length=2)


def _without_nulls(series: Any) -> Any:
    """An overlay cannot delete a key, so it sets a series to null."""
    if not isinstance(series, dict):
        return series
    return {name: entry for name, entry in series.items() if entry is not None}


class BmicSettings(Section):
    series: Annotated[
        dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Series],
        BeforeValidator(_without_nulls),
        Field(min_length=1),
    ]
    n_labels: Annotated[int, Field(ge=2, le=10)]
    splits: Splits
    matched: Matched = Matched()
    forecasts: Forecasts
    models: Models
    uncertainty: Uncertainty

    def available(self, data_dir: Path | None) -> dict[str, Series]:
        """The rice series cannot be downloaded, so it is left out unless `data_dir` holds it."""
        return {
            name: series
            for name, series in self.series.items()
            if series.source != "rice" or series.path(data_dir)
        }
