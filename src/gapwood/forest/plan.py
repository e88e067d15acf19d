"""The forest's settings: checked, and each "auto" resolved for the table's size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gapwood.forest.imputation import FAST, ImputerSettings
from gapwood.forest.weights import MANY_GAPS
from gapwood.missing.conditionals import METHODS
from gapwood.settings import check_choice, check_count, check_number, is_auto

MAX_CUTS = 255
_TREES, _LEAST_TREES = 500, 50
_SHORT_TABLE = 1500
_SUM_OF_STEPS = 10.0
_STRENGTHS = (0.25, 1.0, 3.0, 10.0, 30.0, 100.0)
_TREE_ROWS, _MOST_TREE_ROWS = 12_000, 100_000
# A leaf holds a number for every class, so many classes mean fewer leaves, and then fewer trees.
_MOST_LEAVES, _MOST_LEAF_NUMBERS = 3000, 24_000


class TreeType(NamedTuple):
    """Focused trees follow the weights and try many columns; spread ones try few, more evenly.

    Smooth trees are focused, but cut at random, so that their average has no steep steps.
    "available" trees are MIA trees that learn mostly from the rows that have the useful columns.
    """

    search: Literal["focused", "smooth", "spread"]
    gaps: Literal["imputed", "mia", "available"]

    @property
    def available(self) -> bool:
        return self.gaps == "available"


@dataclass(frozen=True)
class ForestPlan:
    """The settings that a fit uses."""

    n_trees: int  # for each imputation
    kinds: tuple[TreeType, ...]
    variable_weights: str
    weight_step: float | None
    max_features: int | None
    min_leaf: int
    tree_rows: int
    strengths: tuple[float, ...]
    from_parent: bool
    indicators: bool  # whether imputed trees may also split on where the gaps were
    n_folds: int
    imputing: ImputerSettings

    @property
    def imputes(self) -> bool:
        """Whether any tree is grown on imputed training rows."""
        return any(kind.gaps == "imputed" for kind in self.kinds)


def make_plan(
    settings: Mapping[str, Any], n_rows: int, n_columns: int, n_outputs: int, most_gaps: float
) -> ForestPlan:
    """`most_gaps` is the largest share of gaps in any column that has values."""
    has_gaps = most_gaps > 0

    def count(name: str, auto: int, most: float = math.inf) -> int:
        value = settings[name]
        return auto if is_auto(value) else check_count(name, value, 1, most)

    weights = check_choice(
        "variable_weights", settings["variable_weights"], ("adaptive", "published", "uniform")
    )
    missing = check_choice("missing", settings["missing"], ("auto", "indicators", "impute", "mia"))
    # On a short table, models that lack a fifth of the rows would overstate the errors.
    n_folds = 8 if n_rows < _SHORT_TABLE else 5
    if not is_auto(settings["n_folds"]):
        n_folds = check_count("n_folds", settings["n_folds"], 0, 100)
    if n_folds == 1:
        raise ValueError("n_folds must be 0, for no validation, or at least 2, not 1.")
    if n_folds and weights == "published":
        raise ValueError("variable_weights='published' goes with n_folds=0, as in as_published().")
    from_parent = (
        check_choice("leaf_prior", settings["leaf_prior"], ("parent", "table")) == "parent"
    )
    imputing = ImputerSettings(
        check_count("n_imputations", settings["n_imputations"], 1, 1000),
        check_count("n_sweeps", settings["n_sweeps"], 1, 100_000),
        check_choice("imputation_method", settings["imputation_method"], [FAST, "auto", *METHODS]),
        settings["n_jobs"],
    )

    gaps = {"auto": ("mia", "imputed"), "mia": ("mia",)}.get(missing, ("imputed",))
    searches = (
        ("focused", "smooth", "spread") if is_auto(settings["max_features"]) else ("focused",)
    )
    kinds = [TreeType(s, g) for g in (gaps if has_gaps else ("mia",)) for s in searches]  # type: ignore[arg-type]
    if missing == "auto" and weights == "adaptive" and most_gaps >= MANY_GAPS:
        kinds += [TreeType(s, "available") for s in searches[:2]]  # type: ignore[arg-type]
    strengths = _STRENGTHS if n_folds and from_parent else (1.0,)
    if not is_auto(settings["prior_strength"]):
        strengths = (check_number("prior_strength", settings["prior_strength"], above=0),)

    tree_rows = min(n_rows, _TREE_ROWS + n_rows // 10, _MOST_TREE_ROWS)
    most_leaves = max(min(_MOST_LEAVES, _MOST_LEAF_NUMBERS // n_outputs), n_outputs)
    n_trees = max(min(_TREES, _TREES * _MOST_LEAF_NUMBERS // n_outputs**2), _LEAST_TREES)
    n_tables = imputing.n_imputations if has_gaps else 1
    n_trees = count("n_trees", -(-n_trees // n_tables), 1_000_000)
    step = settings["weight_step"] if weights == "published" else None
    if step not in (None, 0):
        step = _SUM_OF_STEPS / n_trees if is_auto(step) else check_number("weight_step", step, 0)
    return ForestPlan(
        n_trees=n_trees,
        kinds=tuple(kinds if n_folds else kinds[:1]),
        variable_weights=weights,
        weight_step=step,
        max_features=columns_to_try(settings["max_features"], n_columns),
        min_leaf=count("min_leaf", -(-tree_rows // most_leaves)),
        tree_rows=tree_rows,
        strengths=strengths,
        from_parent=from_parent,
        indicators=missing != "impute",
        n_folds=n_folds,
        imputing=imputing,
    )


def columns_to_try(value: Any, n_columns: int) -> int | None:
    if isinstance(value, str):
        named = {"auto": None, "sqrt": math.isqrt(n_columns), "third": max(n_columns // 3, 1)}
        return named[check_choice("max_features", value, named)]
    return check_count("max_features", value, 1, 1_000_000)
