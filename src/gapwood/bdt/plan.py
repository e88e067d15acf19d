"""The sampler's settings: checked, and each "auto" resolved for the table's size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.bdt.moves import MOVES, REVERSE_PAIRS
from gapwood.settings import check_choice, check_count, check_number, is_auto
from gapwood.trees.bitsets import BLOCK_ROWS
from gapwood.trees.rule_draws import AUTO_STEP

SWEEPS = ("burn_in", "always", "never")
PROPOSAL_RANGES = ("column", "node")
PAPER_MOVES = {"birth": 0.1, "death": 0.1, "change_split": 0.2, "change_rule": 0.6}
DEFAULT_MOVES = {
    "birth": 0.25,
    "death": 0.12,
    "change_split": 0.13,
    "change_rule": 0.12,
    "graft": 0.18,
    "prune": 0.05,
    "rotate": 0.15,
}

MAX_CUTS = 16_000
MAX_DRAWS = 10_000_000
_LONG_TABLE = 30_000
_WIDEST_STEP = 100.0
_CACHED_BYTES = 2**22
_INDEX_BYTES = 2**28
_INDEX_LIMIT = 2**33
_FEWEST_CUTS = 32


@dataclass(frozen=True)
class TreePlan:
    """Every setting of the sampler, with nothing left on "auto" but gamma."""

    n_chains: int
    n_burn: int
    n_draws: int
    thin: int
    min_leaf: int
    alpha: np.ndarray
    shrinkage: float
    chance: np.ndarray  # of each of MOVES
    step: float
    proposal_range: str
    sweep: str
    temperatures: tuple[float, ...]

    @property
    def n_proposals(self) -> int:
        """Of one chain."""
        return self.n_burn + self.n_draws * self.thin


def make_plan(settings: Mapping[str, Any], class_counts: np.ndarray, n_features: int) -> TreePlan:
    n_rows = int(class_counts.sum())

    def count(name: str, least: int, auto: float) -> int:
        value = settings[name]
        return max(round(auto), least) if is_auto(value) else check_count(name, value, least)

    # A long table has larger trees and dearer proposals, but its chains differ less. So it gets
    # fewer and longer chains, which keeps the time about linear in the rows.
    longer = max(n_rows / _LONG_TABLE, 1)
    wider = np.clip(n_features / 25, 1, 16)
    length = min(50 * n_rows, 60_000) * longer**0.25 * wider**0.5
    n_chains = count("n_chains", 1, 2 * max(round(16 / longer**0.5), 3))
    n_draws = count("n_draws", 1, max(1024 / n_chains, 32))
    if n_chains * n_draws > MAX_DRAWS:
        raise ValueError(f"n_chains x n_draws must be at most {MAX_DRAWS:,}; raise thin instead.")
    step = AUTO_STEP if is_auto(settings["step"]) else check_number("step", settings["step"], 0)
    return TreePlan(
        n_chains=n_chains,
        n_burn=count("n_burn", 0, 0.6 * length),
        n_draws=n_draws,
        thin=count("thin", 1, 0.4 * length / n_draws),
        min_leaf=count("min_leaf", 1, min(n_rows // 20, np.clip(n_rows // 400, 3, 5))),
        alpha=_alpha(settings["alpha"], class_counts),
        shrinkage=_shrinkage(settings["shrinkage"]),
        chance=_move_chances(settings["moves"]),
        step=min(step, _WIDEST_STEP),  # already flat, and a wider one is slower to draw from
        proposal_range=check_choice("proposal_range", settings["proposal_range"], PROPOSAL_RANGES),
        sweep=check_choice("sweep", settings["sweep"], SWEEPS),
        temperatures=_temperatures(settings["temperatures"]),
    )


def cut_budget(max_cuts: Any, n_rows: int, n_columns: int, n_classes: int) -> int:
    """Cuts for each column: all of them in a small table, fewer as the row index grows."""
    bytes_per_cut = n_columns * (n_rows + n_classes * BLOCK_ROWS) // 8
    if is_auto(max_cuts):
        wanted = np.clip(_CACHED_BYTES // bytes_per_cut, 64, 1024)
        cuts = int(max(min(wanted, _INDEX_BYTES // bytes_per_cut), _FEWEST_CUTS))
    else:
        cuts = check_count("max_cuts", max_cuts, 1, MAX_CUTS)
    if min(cuts, n_rows) * bytes_per_cut > _INDEX_LIMIT:
        raise ValueError(
            f"{n_rows:,} rows x {n_columns:,} columns x {cuts:,} cuts need a row index above the "
            f"limit of {_INDEX_LIMIT >> 30} GiB. Use fewer rows or columns, or lower max_cuts."
        )
    return cuts


def _alpha(alpha: Any, class_counts: np.ndarray) -> np.ndarray:
    if is_auto(alpha):
        return np.full(len(class_counts), 1 / len(class_counts))  # worth one row in all
    values = [alpha] * len(class_counts) if np.ndim(alpha) == 0 else list(alpha)
    if len(values) != len(class_counts):
        raise ValueError(f"alpha needs one value, or one for each of {len(class_counts)} classes.")
    return np.array([check_number("alpha", value, 0) for value in values])


def _shrinkage(value: Any) -> float:
    if not 0 <= (share := check_number("shrinkage", value)) < 1:
        raise ValueError(f"shrinkage must be at least 0 and below 1, not {value!r}.")
    return share


def _move_chances(moves: Any) -> np.ndarray:
    moves = DEFAULT_MOVES if moves is None else moves
    if not isinstance(moves, Mapping):
        raise ValueError(f"moves must map names to probabilities, such as {PAPER_MOVES}.")
    chance = np.zeros(len(MOVES))
    for name, value in moves.items():
        position = MOVES.index(check_choice("Each key of moves", name, MOVES))
        chance[position] = 0 if value == 0 else check_number(f"moves[{name!r}]", value, 0)
    if not np.isclose(chance.sum(), 1):
        raise ValueError(f"The probabilities in moves must sum to 1, not {chance.sum():g}.")
    if not chance[list(REVERSE_PAIRS[0])].all():
        raise ValueError("moves must include birth and death, or some trees cannot be reached.")
    for forward, back in REVERSE_PAIRS:
        if (chance[forward] > 0) != (chance[back] > 0):
            raise ValueError(f"moves needs both {MOVES[forward]} and {MOVES[back]}, or neither.")
    return chance / chance.sum()


def _temperatures(temperatures: Any) -> tuple[float, ...]:
    listed = temperatures if isinstance(temperatures, Sequence | np.ndarray) else ()
    ladder = tuple(check_number("Each temperature", value) for value in listed)
    if ladder[:1] != (1,) or (np.diff(ladder) <= 0).any():
        raise ValueError(
            f"temperatures must rise from 1, such as (1, 1.1, 1.2), not {temperatures!r}."
        )
    return ladder
