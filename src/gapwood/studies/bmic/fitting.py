"""One series through both designs. Each member is fitted once; ensembles are made afterwards."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.prices import Prices
from gapwood.datasets.prices_simulation import true_probabilities
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.folds import stratified_folds
from gapwood.studies.bmic import names
from gapwood.studies.bmic.baselines import last_month, majority
from gapwood.studies.bmic.designs import Split, random_splits, rolling_origins
from gapwood.studies.bmic.members import Recipe, edges_of, fit_members
from gapwood.studies.bmic.names import FORECASTS, INNER, SPLITS, TEST, TRAINING


def run_series(
    prices: Prices,
    n_labels: int,
    splits: Mapping[str, Any],
    forecasts: Mapping[str, Any],
    models: Mapping[str, Any],
    seed: int,
) -> tuple[Records, Any]:
    """The records `predictions`, `cuts` and `edges`, and the paper's BMIC of the first split."""
    records, first = Records(), None
    recipe = Recipe(prices.target, prices.edges, models)
    drawn = random_splits(prices, n_labels, splits["repeats"], splits["test_share"], seed)
    for number, split in enumerate(drawn):
        own_seed = derive_seed(seed, SPLITS, number)
        keys = {"data": prices.label, "design": SPLITS, "split": number}
        members = _fit_outer(records, prices, split, recipe, own_seed, keys)
        if not members:
            raise ValueError(
                f"{prices.label}: there is nothing to learn. Either {prices.target!r} is at its "
                "highest in most months, which gives all one label, or no other price changes."
            )
        records.add("edges", edges_of(members), **keys)
        first = first or members[names.BMIC]
        folds = stratified_folds(
            split.labels[split.training], splits["inner_folds"], None, own_seed
        )
        for fold in range(folds.max() + 1):
            kept, left_out = split.training[folds != fold], split.training[folds == fold]
            said, _ = fit_members(split, kept, left_out, recipe, derive_seed(own_seed, fold))
            records.add("predictions", _rows(prices, split, left_out, said), **keys, role=INNER)
    recipe = recipe._replace(edges=())  # a given graph has no earlier months in it
    for number, split in enumerate(rolling_origins(prices, n_labels, **forecasts)):
        keys = {"data": prices.label, "design": FORECASTS, "split": number}
        _fit_outer(records, prices, split, recipe, derive_seed(seed, FORECASTS, number), keys)
    return records, first


def _fit_outer(
    records: Records, prices: Prices, split: Split, recipe: Recipe, seed: int, keys: dict[str, Any]
) -> dict[str, Any]:
    is_forecast = keys["design"] == FORECASTS
    asked = split.test if is_forecast else np.concatenate([split.training, split.test])
    said, members = fit_members(split, split.training, asked, recipe, seed)
    said |= {names.MAJORITY: majority(split)[asked], names.LAST_MONTH: last_month(split)[asked]}
    if prices.simulated:
        said[names.TRUTH] = true_probabilities(prices, split.cuts, is_forecast)[asked]
    roles = np.tile(np.where(np.isin(asked, split.test), TEST, TRAINING), len(said))
    records.add("predictions", _rows(prices, split, asked, said), **keys, role=roles)
    cuts = pd.DataFrame(
        {"cut": split.cuts, "training": len(split.training), "test": len(split.test)}
    )
    records.add("cuts", cuts, **keys)
    return members


def _rows(
    prices: Prices, split: Split, months: np.ndarray, said: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    rows = {
        "model": np.repeat(list(said), len(months)),
        "month": np.tile(prices.frame.index[months].astype(str), len(said)),
        "y": np.tile(split.labels[months], len(said)),
    }
    shares = np.concatenate(list(said.values()))
    return pd.DataFrame(rows | {f"p{label}": column for label, column in enumerate(shares.T)})
