"""The tree's runs: XOR (3.1), treatments of gaps (3.2), injected gaps (3.4), the search (3.7)."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.bdt.plan import PAPER_MOVES
from gapwood.bdt.sampler import SEARCH_SHARE
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import xor
from gapwood.pipeline.crossfit import Fit, Maker, Records, assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.scores import row_scores
from gapwood.studies.masks import Condition
from gapwood.studies.trees.controlled import Contender, Tuning, run_conditions
from gapwood.studies.trees.names import DEFAULT, PAPER, SEARCHED, THINNED, TREATMENTS, TUNED_PAPER

Settings = Mapping[str, Any]

# Section 3.1, which gives the step as a variance. The scoreboard relies on these being the paper's.
XOR_SETTINGS: Settings = {
    "n_burn": 2000,
    "n_draws": 2000,
    "thin": 7,
    "min_leaf": 3,
    "step": 2**0.5,
}
_XOR_ROWS = 1000
_XOR_FOLDS = 3
_SETTLED = 0.95
_TRACED_CHAINS = 4
_ROWS_WITH_DRAWS = 500
_DRAWS = 1000


def repeat_xor(*, runs: Mapping[str, int], default: Settings, seed: int) -> tuple[Records, Any]:
    """The paper's XOR experiment on new data for each run; and the first fit at our defaults."""
    longer = {**XOR_SETTINGS, "n_burn": XOR_SETTINGS["n_burn"] * XOR_SETTINGS["thin"]}
    makers = {
        "paper": (paper_tree(**XOR_SETTINGS), runs["paper"]),
        THINNED: (paper_tree(**longer), runs["paper"]),
        "default": (default_tree(**default), runs["default"]),
    }
    records, examples = Records(), {}
    for method, (make, n_runs) in makers.items():
        for run in range(n_runs):
            run_seed = derive_seed(seed, run)
            data = Dataset.of(*xor(_XOR_ROWS, random_state=run_seed), "XOR (generated)")
            keys = {"data": data.label, "method": method, "run": run}
            for fit in fits(data, assign_folds(data, _XOR_FOLDS, run_seed), make, run_seed):
                records.add("predictions", fit.predictions(), **keys)
                for part in (summary, importance, sizes):
                    records.add(part.__name__, part(fit), **keys)
                if method != THINNED and method not in examples:
                    examples[method] = fit.model
                    records.add("traces", traces(fit), **keys)
    return records, examples["default"]


def compare_treatments(
    data: Dataset, *, n_folds: int, paper: Settings, default: Settings, seed: int
) -> tuple[Records, Any]:
    """Each treatment of gaps in both variants; and the first fit at our defaults."""
    makers = {
        f"{variant} {name}": tree(**settings, missing=missing)
        for variant, tree, settings in (
            ("paper", paper_tree, paper),
            ("default", default_tree, default),
        )
        for missing, name in TREATMENTS.items()
        if (variant, missing) != ("paper", "mia")
    }
    folds, records, examples = assign_folds(data, n_folds, seed), Records(), {}
    for method, make in makers.items():
        keys = {"data": data.label, "method": method}
        in_detail = method in (PAPER, DEFAULT)
        # One seed, so that all treatments validate gamma on the same inner folds.
        for fit in fits(data, folds, make, seed):
            predictions = uncertain_predictions(fit) if in_detail else fit.predictions()
            records.add("predictions", predictions, **keys)
            for part in (summary, importance, sizes):
                records.add(part.__name__, part(fit), **keys)
            if in_detail and method not in examples:
                examples[method] = fit.model
                for part in (traces, convergence, draws):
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
        TUNED_PAPER: Contender(paper_tree(**paper), _suggest_tree),
        DEFAULT: Contender(default_tree(**default)),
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
        "moves": moves((birth, birth, change_split, 1 - 2 * birth - change_split)),
    }


def search_settings(
    data: Dataset,
    *,
    n_folds: int,
    inner_folds: int,
    paper: Mapping[str, Any],
    stages: Sequence[Mapping[str, Sequence[Any]]],
    seed: int,
) -> Records:
    """Searches inside the first fold's training rows, then predicts its held-out rows once.

    Each stage is a grid over some settings, and starts from the best of the stages before it.
    """
    folds = assign_folds(data, n_folds, seed)
    train = data.take(np.flatnonzero(folds != 0))
    search_seed = derive_seed(seed, "search")
    inner = assign_folds(train, inner_folds, search_seed)
    records = Records()
    tried: list[tuple[float, dict[str, Any]]] = []
    best = dict(paper)
    for stage, grid in enumerate(stages, 1):
        for values in itertools.product(*grid.values()):
            settings = best | dict(zip(grid, values, strict=True))
            keys = {"data": data.label, "stage": stage, "trial": len(tried)}
            losses = []
            for fit in fits(train, inner, _maker(settings), search_seed):
                predictions = fit.predictions()
                losses.append(row_scores(predictions["y"], predictions["p"]))
                records.add("trials", predictions, **keys)
                records.add("summary", summary(fit), **keys, **_described(fit.model))
            tried.append((np.concatenate(losses).mean(), settings))
        best = min(tried, key=lambda trial: trial[0])[1]
    final = next(fits(data, folds, _maker(best), search_seed))
    records.add("predictions", final.predictions(), data=data.label, method=SEARCHED)
    return records


def _maker(settings: dict[str, Any]) -> Maker:
    named: dict[str, Any] = {"moves": moves(settings["moves"])} if "moves" in settings else {}
    return paper_tree(**settings | named)


def _described(model: Any) -> dict[str, Any]:
    names = ("min_leaf", "step", "n_burn", "n_draws", "thin")
    shares = " ".join(f"{model.moves[move]:g}" for move in PAPER_MOVES)
    return {"moves": shares} | {name: getattr(model, name) for name in names}


def paper_tree(n_jobs: int = 1, **settings: Any) -> Maker:
    return partial(BayesianTreeClassifier.as_published, n_jobs=n_jobs, **settings)


def default_tree(n_jobs: int = 1, **settings: Any) -> Maker:
    return partial(BayesianTreeClassifier, n_jobs=n_jobs, **settings)


def moves(probabilities: Any) -> Mapping[str, float]:
    return dict(zip(PAPER_MOVES, probabilities, strict=True))


def uncertain_predictions(fit: Fit) -> pd.DataFrame:
    """Predictions with their 90% credible interval and the parts of their entropy."""
    lower, upper = fit.model.predict_interval(fit.X, 0.9)
    entropy = fit.model.predict_uncertainty(fit.X).reset_index(drop=True)
    bounded = fit.predictions().assign(p_lower=lower[:, 1], p_upper=upper[:, 1])
    return bounded.assign(gaps=fit.X.isna().sum(axis=1).to_numpy()).join(entropy)


def summary(fit: Fit) -> pd.DataFrame:
    model = fit.model
    first = model.traces_[model.traces_["chain"] == 0]
    kept = model.traces_[model.traces_["phase"] == "sampling"]
    # Settled, as one would read it off a plot: the first chain has made nearly all of its climb.
    start = first["log_likelihood"].iloc[0]
    end = first.loc[first["phase"] == "sampling", "log_likelihood"].median()
    level = start + _SETTLED * (end - start)
    settled = first.loc[first["log_likelihood"] >= level, "proposal"].iloc[0]
    row = {
        "fold": fit.fold,
        "chains": model.traces_["chain"].nunique(),
        "gamma": model.gamma_,
        "splits": kept["n_splits"].mean(),
        "acceptance": model.acceptance_["accepted"].sum() / model.acceptance_["proposed"].sum(),
        "first_log_likelihood": start,
        "settled_after": settled,
        "settled_after_samples": settled / model.plan_.thin,
    }
    return pd.DataFrame([row])


def importance(fit: Fit) -> pd.DataFrame:
    return fit.model.importance_.rename_axis("column").reset_index().assign(fold=fit.fold)


def sizes(fit: Fit) -> pd.DataFrame:
    """How many recorded trees had each number of splits, in each phase."""
    traces = fit.model.traces_.astype({"phase": str})
    return traces.groupby(["phase", "n_splits"]).size().rename("trees").reset_index()


def traces(fit: Fit) -> pd.DataFrame:
    """`gamma_from` is the proposal at which burn-in gives up a neutral size prior for `gamma`."""
    model = fit.model
    shown = model.traces_[model.traces_["chain"] < _TRACED_CHAINS].astype({"phase": str})
    return shown.assign(gamma=model.gamma_, gamma_from=SEARCH_SHARE * model.plan_.n_burn)


def convergence(fit: Fit) -> pd.DataFrame:
    return fit.model.convergence(fit.X).reset_index()


def draws(fit: Fit) -> pd.DataFrame:
    """Posterior draws of the event's probability, for evenly spaced held-out rows."""
    rows = _spaced(len(fit.rows), _ROWS_WITH_DRAWS)
    drawn = fit.model.predict_draws(fit.X.iloc[rows])[:, :, 1]
    drawn = drawn[_spaced(len(drawn), _DRAWS)].astype(np.float32)
    return pd.DataFrame({"row": fit.rows[rows], "y": fit.y[rows], "draws": list(drawn.T)})


def _spaced(total: int, most: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, most)).astype(int)
