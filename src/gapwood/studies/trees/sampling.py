"""The Bayesian trees' runs: XOR (3.1), the treatments of gaps (3.2) and injected gaps (3.4)."""

from collections.abc import Iterable, Mapping
from typing import Any

from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.pipeline.crossfit import Records, assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.masks import Condition
from gapwood.studies.trees import models
from gapwood.studies.trees.controlled import Contender, Tuning, run_conditions
from gapwood.studies.trees.names import DEFAULT, PAPER, TREATMENTS, TUNED_PAPER

Settings = Mapping[str, Any]

# Section 3.1, which gives the step as a variance. The scoreboard relies on these being the paper's.
_XOR_SETTINGS: Settings = {
    "n_burn": 2000,
    "n_draws": 2000,
    "thin": 7,
    "min_leaf": 3,
    "step": 2**0.5,
}
_XOR_ROWS = 1000
_XOR_FOLDS = 3


def repeat_xor(*, runs: Mapping[str, int], default: Settings, seed: int) -> tuple[Records, Any]:
    """The paper's XOR experiment on new data for each run; and the first fit at our defaults."""
    makers = {
        "paper": models.paper_tree(**_XOR_SETTINGS),
        "default": models.default_tree(**default),
    }
    records, examples = Records(), {}
    for method, make in makers.items():
        for run in range(runs[method]):
            run_seed = derive_seed(seed, run)
            data = Dataset.of(*xor(_XOR_ROWS, random_state=run_seed), "XOR (generated)")
            keys = {"data": data.label, "method": method, "run": run}
            for fit in fits(data, assign_folds(data, _XOR_FOLDS, run_seed), make, run_seed):
                records.add("predictions", fit.predictions(), **keys)
                for part in (models.summary, models.importance, models.sizes):
                    records.add(part.__name__, part(fit), **keys)
                if method not in examples:
                    examples[method] = fit.model
                    records.add("traces", models.traces(fit), **keys)
    return records, examples["default"]


def compare_treatments(
    data: Dataset, *, n_folds: int, paper: Settings, default: Settings, seed: int
) -> tuple[Records, Any]:
    """Each treatment of gaps in both variants; and the first fit at our defaults."""
    makers = {
        f"{variant} {name}": tree(**settings, missing=missing)
        for variant, tree, settings in (
            ("paper", models.paper_tree, paper),
            ("default", models.default_tree, default),
        )
        for missing, name in TREATMENTS.items()
        if (variant, missing) != ("paper", "mia")
    }
    folds, records, examples = assign_folds(data, n_folds, seed), Records(), {}
    for method, make in makers.items():
        keys = {"data": data.label, "method": method}
        for fit in fits(data, folds, make, derive_seed(seed, method)):
            records.add("predictions", models.uncertain_predictions(fit), **keys)
            for part in (models.summary, models.importance, models.sizes):
                records.add(part.__name__, part(fit), **keys)
            if method in (PAPER, DEFAULT) and method not in examples:
                examples[method] = fit.model
                for part in (models.traces, models.convergence, models.draws):
                    records.add(part.__name__, part(fit), **keys)
    return records, examples[DEFAULT]


def controlled_trees(
    data: Dataset,
    conditions: Iterable[Condition],
    *,
    n_folds: int,
    paper: Settings,
    default: Settings,
    tuning: Tuning,
    seed: int,
) -> Records:
    contenders = {
        TUNED_PAPER: Contender(models.paper_tree(**paper), _suggest_tree),
        DEFAULT: Contender(models.default_tree(**default)),
    }
    return run_conditions(data, conditions, contenders, n_folds, tuning, seed)


def _suggest_tree(trial: Any) -> dict[str, Any]:
    """The ranges of section 3.8. The last two moves share what birth and death leave."""
    birth = trial.suggest_float("birth", 0.05, 0.2)
    least, most = max(0.1, 0.3 - 2 * birth), min(0.3, 0.6 - 2 * birth)
    change_split = least + (most - least) * trial.suggest_float("change_split", 0, 1)
    return {
        "min_leaf": trial.suggest_int("min_leaf", 1, 50, log=True),
        "step": trial.suggest_float("step", 0.1, 1.0),
        "moves": models.moves((birth, birth, change_split, 1 - 2 * birth - change_split)),
    }
