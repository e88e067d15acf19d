"""The `sampler` section of config.yaml."""

from pydantic import Field, PositiveFloat, PositiveInt

from gapwood.pipeline.settings import Section


class SamplerSettings(Section):
    enumeration_draws: PositiveInt
    repeats: PositiveInt
    lengths: list[PositiveFloat] = Field(min_length=2)
    chains: PositiveInt
    parity_seeds: PositiveInt
