"""Which moves, and whether tempering, give the lowest held-out log loss for the same CPU time."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.bdt.plan import DEFAULT_MOVES, PAPER_MOVES
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.xor import parity
from gapwood.pipeline.clock import cpu_seconds
from gapwood.pipeline.crossfit import assign_folds
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval
from gapwood.stats.scores import row_scores

DEFAULT = "default"
_NO_GRAFTS = "without graft and prune"
PARITY_ROWS = 2000
_PARITY_LABEL = "three-way parity with 20 noise columns (generated)"
_FOLDS = 3
_PROPOSALS = 50_000
_DRAWS = 32
_GAMMA = -1.5


def _without(*names: str) -> dict[str, float]:
    kept = {name: chance for name, chance in DEFAULT_MOVES.items() if name not in names}
    return {name: chance / sum(kept.values()) for name, chance in kept.items()}


SAMPLERS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    "the paper's four moves": {"moves": PAPER_MOVES},
    _NO_GRAFTS: {"moves": _without("graft", "prune")},
    "without rotation": {"moves": _without("rotate")},
    "with tempering": {"temperatures": (1.0, 1.1)},
}


def parity_data(n_rows: int, seed: int) -> Dataset:
    return Dataset.of(*parity(n_rows, random_state=seed), _PARITY_LABEL)


def run_samplers(
    data: Dataset, *, lengths: Sequence[float], chains: int, repeats: int, seed: int
) -> pd.DataFrame:
    """Each sampler at each multiple of a chain length. A repeat is one new held-out third."""
    rows = []
    for repeat in range(repeats):
        held_out = assign_folds(data, _FOLDS, derive_seed(seed, repeat)) == 0
        train, test = data.take(np.flatnonzero(~held_out)), data.take(np.flatnonzero(held_out))
        BayesianTreeClassifier(n_chains=1, n_burn=1, thin=1).fit(train.X, train.y)  # loads kernels
        for name, settings in SAMPLERS.items():
            for length in lengths:
                proposals = length * _PROPOSALS / len(settings.get("temperatures", [1]))
                model = BayesianTreeClassifier(
                    n_chains=chains,
                    n_burn=round(0.6 * proposals),
                    n_draws=_DRAWS,
                    thin=max(round(0.4 * proposals / _DRAWS), 1),
                    gamma=_GAMMA,
                    random_state=derive_seed(seed, repeat, name, length),
                    n_jobs=1,
                    **settings,
                )
                seconds, _ = cpu_seconds(partial(model.fit, train.X, train.y))
                loss = row_scores(test.y, model.predict_proba(test.X)).mean()
                rows.append((data.label, name, repeat, length, seconds, loss))
    columns = ["data", "sampler", "repeat", "length", "cpu_seconds", "log_loss"]
    return pd.DataFrame(rows, columns=columns)


def at_equal_time(all_runs: pd.DataFrame) -> pd.DataFrame:
    """Losses interpolated to the middle of the CPU times that all samplers span."""
    rows = []
    for data, runs in all_runs.groupby("data", sort=False):
        log_time = np.log(runs.pivot_table("cpu_seconds", "length", "sampler"))
        common = (log_time.min().max() + log_time.max().min()) / 2
        losses = {}
        for name, own in runs.groupby("sampler", sort=False):
            by_repeat = own.pivot_table("log_loss", "repeat", "length").to_numpy()
            losses[name] = np.array([np.interp(common, log_time[name], r) for r in by_repeat])
        for name, loss in losses.items():
            excess = bounded("above_default", mean_interval(loss - losses[DEFAULT]))
            keys = {"data": data, "sampler": name, "cpu_seconds": np.exp(common)}
            rows.append(keys | {"log_loss": loss.mean()} | excess)
    return pd.DataFrame(rows)


def parity_at_defaults(n_seeds: int, seed: int) -> pd.DataFrame:
    """Whole default fits, in which gamma is validated too, with and without grafts."""
    rows = []
    for name, run in itertools.product((DEFAULT, _NO_GRAFTS), range(n_seeds)):
        X, y, _, label = parity_data(2 * PARITY_ROWS, derive_seed(seed, "data", run))
        state = derive_seed(seed, "fit", run)
        model = BayesianTreeClassifier(random_state=state, n_jobs=1, **SAMPLERS[name])
        model.fit(X[:PARITY_ROWS], y[:PARITY_ROWS])
        loss = row_scores(y[PARITY_ROWS:], model.predict_proba(X[PARITY_ROWS:])).mean()
        restarted = model.chain_origins_ != np.arange(model.plan_.n_chains)
        rows.append((label, name, run + 1, loss, len(restarted), restarted.sum()))
    return pd.DataFrame(rows, columns=["data", "sampler", "run", "log_loss", "chains", "restarted"])
