"""The base of every section of config.yaml, and the parts that several share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Several = Annotated[int, Field(ge=2)]


class Section(BaseModel):
    """Settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _as_text(value: Any) -> Any:
    """YAML reads a column or class named 2024, 1.5 or true as something other than text."""
    value = " ".join(map(str, value)).strip() if isinstance(value, tuple) else value  # MultiIndex
    return str(value) if isinstance(value, bool | int | float) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]


class ReadingOptions(Section):
    """The options of `gapwood.read_table`."""

    missing: Names | dict[Name, Names] = Field(default_factory=list)
    text: Names = Field(default_factory=list)
    sheet: int | str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: NonNegativeInt | None = None
    latest_year: int | None = None
    multiline: bool | None = None
