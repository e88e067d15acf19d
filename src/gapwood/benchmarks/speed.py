"""Our classifiers' speed: proposals a second beside dbarts, on more cores, and as the rows grow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gapwood.bart.estimators import BARTClassifier
from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.bdt.sampler import Chain, tree_data
from gapwood.benchmarks.r_peers import Command, run_r
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.liquidity import liquidity
from gapwood.forest.estimators import BayesianForestClassifier
from gapwood.parallel import Progress, thread_count
from gapwood.pipeline.clock import cpu_seconds, peak_megabytes, wall_seconds
from gapwood.stats.scores import row_scores
from gapwood.trees.candidates import list_candidates

_PEER_BURN_IN, _PEER_PROPOSALS = 5000, 14_000
_REPEATS = 20
OURS: dict[str, Callable[..., Any]] = {
    "gapwood Bayesian tree": BayesianTreeClassifier,
    "gapwood BART": BARTClassifier,
    "gapwood forest": BayesianForestClassifier,
}
_TEST_ROWS = 100_000
_LONG_COLUMNS = 25


def proposal_rates(data: Dataset, r: Command, seed: int) -> pd.DataFrame:
    """On one thread, after burn-in. dbarts keeps no trees; ours is timed without and with that."""
    peer, _ = run_r(r, "one_tree", data.X, data.y, data.X[:1], seed, _PEER_BURN_IN, _PEER_PROPOSALS)
    rows: list[tuple] = [("dbarts, one Gaussian tree", _PEER_PROPOSALS / peer, np.nan, np.nan)]
    published = partial(BayesianTreeClassifier.as_published, n_draws=2000, random_state=seed)
    models = {f"the paper's settings, step {s}": published(step=s) for s in (0.1, 0.3, 1.0)}
    models["our defaults"] = BayesianTreeClassifier(random_state=seed)
    for name, model in models.items():
        rows.append((f"gapwood, {name}", *_rates_and_size(model.fit(data.X, data.y), data, seed)))
    table = pd.DataFrame(
        rows, columns=["sampler", "proposals_a_second", "when_keeping_trees", "splits"]
    )
    return table.assign(times_dbarts=table["proposals_a_second"] / rows[0][1], data=data.label)


def core_scaling(data: Dataset, seed: int) -> pd.DataFrame:
    """The median wall time of a whole default fit."""
    rows = []
    for name, make in OURS.items():
        make().fit(data.X[::50], data.y[::50])
        fits = [partial(make(n_jobs=n, random_state=seed).fit, data.X, data.y) for n in (1, None)]
        one, every = np.median([list(map(wall_seconds, fits)) for _ in range(3)], axis=0)
        rows.append((data.label, name, one, thread_count(None), every, one / every))
    columns = ["data", "model", "seconds_on_one", "cores", "seconds_on_all", "speed_up"]
    return pd.DataFrame(rows, columns=columns)


def _rates_and_size(model: BayesianTreeClassifier, data: Dataset, seed: int) -> np.ndarray:
    plan, binning, gamma = model.plan_, model.binning_, model.gamma_
    candidates = list_candidates(binning.columns, model.missing, model.threshold_prior)
    problem = tree_data(candidates, binning.transform(data.X), data.y, plan)
    n_proposals, runs = plan.n_draws * plan.thin, []
    for stream in np.random.SeedSequence(seed).spawn(_REPEATS):
        chain = Chain(problem, plan, stream, Progress())
        chain.burn(gamma, plan.n_burn)
        keeping, draws = cpu_seconds(partial(chain.draw, gamma, plan.n_draws, plan.thin))
        plain, _ = cpu_seconds(partial(chain.burn, gamma, n_proposals))
        runs.append((plain, keeping, draws.trace.n_splits.mean()))
    plain, keeping, size = np.mean(runs, axis=0)
    return np.array([n_proposals / plain, n_proposals / keeping, size])


def as_rows_grow(n_rows: int, seed: int) -> pd.DataFrame:
    """Each default model on all cores, from a tenth of `n_rows` and from all of them."""
    X, y = liquidity(n_rows + min(n_rows, _TEST_ROWS), random_state=seed)
    X, rows = X.iloc[:, :_LONG_COLUMNS], []
    for name, make in OURS.items():
        make().fit(X[:500], y[:500])
        for size in (n_rows // 10, n_rows):
            model = make(random_state=seed)
            fit = partial(wall_seconds, partial(model.fit, X[:size], y[:size]))
            megabytes, seconds = peak_megabytes(fit)
            loss = row_scores(y[n_rows:], model.predict_proba(X[n_rows:])).mean()
            rows.append((name, size, seconds, megabytes, loss))
    table = pd.DataFrame(rows, columns=["model", "rows", "seconds", "added_MB", "log_loss"])
    return table.assign(data=f"liquidity-shaped, {_LONG_COLUMNS} columns (generated)")
