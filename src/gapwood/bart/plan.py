"""BART's settings: checked, and each "auto" resolved for the table's size."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.bart.state import MAX_LEAVES, Prior
from gapwood.settings import check_count, check_flag, check_number, is_auto

MAX_KEPT_TREES = 10_000_000
_ROOT_SPLIT_CHANCE = 0.95
_DEPTH_POWER = 1.5  # BART's usual 2 keeps trees too shallow for interactions among soft splits
_WIDEST_PRIOR = 100
_TREES, _TREES_IF_WIDE = 50, 30
_LONG_TABLE = 100_000
_MEAN_BANDWIDTH = 0.35


@dataclass(frozen=True)
class BARTPlan:
    n_trees: int
    n_chains: int
    n_burn: int
    n_draws: int
    thin: int
    prior: Prior

    @property
    def n_sweeps(self) -> int:
        return self.n_burn + self.n_draws * self.thin

    @property
    def kept_sweeps(self) -> slice:
        return slice(self.n_burn + self.thin - 1, None, self.thin)


def cut_budget(n_columns: int) -> int:
    return int(np.clip(2**21 // n_columns, 64, 1023))


def make_plan(
    settings: Mapping[str, Any], n_rows: int, n_features: int, n_sweeps: float, prior_scale: float
) -> BARTPlan:
    """`n_sweeps` and `prior_scale` are the likelihood's defaults for a narrow table."""

    def count(name: str, least: int, auto: float) -> int:
        value = settings[name]
        return max(round(auto), least) if is_auto(value) else check_count(name, value, least)

    # Among many columns, fewer trees have to agree on the few that matter.
    auto_trees = _TREES if 2 * n_features < n_rows else _TREES_IF_WIDE
    n_trees = count("n_trees", 1, auto_trees)
    n_chains = count("n_chains", 1, 4 if n_rows <= _LONG_TABLE else 2)
    # A wide table needs more sweeps to try every column.
    n_sweeps *= np.clip(n_features / 80, 1, 100) ** 0.5 * _TREES / auto_trees
    n_draws = count("n_draws", 1, 400 / n_chains)
    if n_chains * n_draws * n_trees > MAX_KEPT_TREES:
        raise ValueError(
            f"n_chains x n_draws x n_trees must be at most {MAX_KEPT_TREES:,}; raise thin instead."
        )
    adapts = is_auto(settings["prior_sd"])
    prior_sd = prior_scale if adapts else check_number("prior_sd", settings["prior_sd"], 0)
    if prior_sd > _WIDEST_PRIOR:
        raise ValueError(
            f"prior_sd is in standard deviations, and must be at most {_WIDEST_PRIOR}."
        )
    prior = Prior(
        split_chance=_ROOT_SPLIT_CHANCE / (1.0 + np.arange(MAX_LEAVES + 1)) ** _DEPTH_POWER,
        leaf_scale=prior_sd / n_trees**0.5,
        mean_fade=_MEAN_BANDWIDTH if check_flag("soft", settings["soft"]) else 0.0,
        sparse=check_flag("sparse", settings["sparse"]),
        adapts_leaves=adapts,
    )
    n_burn = count("n_burn", 0, n_sweeps / 2)
    thin = count("thin", 1, n_sweeps / 2 / n_draws)
    return BARTPlan(n_trees, n_chains, n_burn, n_draws, thin, prior)
