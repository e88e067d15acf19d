"""config.yaml, checked and resolved to one scale."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import NonNegativeInt, ValidationError, field_validator

from gapwood.studies.section import Section

Scale = Literal["quick", "full"]
SCALES = get_args(Scale)


class Config(Section):
    scale: Scale
    seed: NonNegativeInt
    data_dir: Path | None

    @field_validator("data_dir", mode="before")
    @classmethod
    def _existing_folder(cls, value: Any) -> Path | None:
        if value is None:
            return None
        folder = Path(str(value)).expanduser()
        if not folder.is_dir():
            raise ValueError(f"{folder.absolute()} is not a folder")
        return folder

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
                reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
                key = ".".join(map(str, fault["loc"]))
                line = f"{key}: {reason.removeprefix('Value error, ')}"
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
