"""The generated data sets by name."""

from typing import Any

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.liquidity import liquidity
from gapwood.datasets.xor import xor


def generate_dataset(generator: str, *, seed: int, **settings: Any) -> Dataset:
    """The data of the generator "xor" or "liquidity", with a label that tells its settings."""
    X, y = {"xor": xor, "liquidity": liquidity}[generator](random_state=seed, **settings)  # type: ignore[operator]
    if generator == "liquidity":
        return Dataset.of(X, y, "Liquidity generator (stand-in for the liquidity data)")
    faults = [
        f"{100 * settings[key]:g}% {noun}"
        for key, noun in (("label_noise", "label noise"), ("gap_rate", "gaps"))
        if settings.get(key)
    ]
    return Dataset.of(X, y, f"XOR ({', '.join(['generated', *faults])})")
