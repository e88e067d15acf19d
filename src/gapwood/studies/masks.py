"""Injected gaps as a file of their own, so that every method meets the same ones."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.missing.ampute import ampute
from gapwood.pipeline.seeds import derive_seed

Condition = tuple[str, float, Dataset]
"""A mechanism, a rate, and the data with those gaps."""


def draw_masks(
    X: pd.DataFrame, *, mechanisms: Sequence[str], rates: Sequence[float], seed: int, **options: Any
) -> pd.DataFrame:
    """True for each empty cell, indexed by mechanism, rate and row. `options` go to `ampute`."""
    masks = {
        (name, rate): ampute(
            X, name, rate, random_state=derive_seed(seed, name, rate), **options
        ).isna()
        for name, rate in itertools.product(mechanisms, rates)
    }
    return pd.concat(masks, names=["mechanism", "rate", "row"])


def read_masked(
    data_path: str | Path, masks_path: str | Path
) -> tuple[Dataset, Iterator[Condition]]:
    """The whole data, and each mechanism and rate of `draw_masks` with the data that it leaves."""
    data = Dataset.read(data_path)
    masks = pd.read_parquet(masks_path).groupby(level=["mechanism", "rate"], sort=False)
    return data, (
        (mechanism, float(rate), data._replace(X=data.X.mask(mask.to_numpy())))
        for (mechanism, rate), mask in masks
    )
