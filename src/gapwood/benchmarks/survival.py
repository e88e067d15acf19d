"""Survival models beside their peers on real tables, and speed and bands on generated ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.bart.survival import BARTSurvival
from gapwood.benchmarks.r_peers import Command, run_r
from gapwood.datasets.loaders import bundled_table
from gapwood.ensemble.survival import StackedSurvival
from gapwood.pipeline.clock import cpu_seconds, peak_megabytes
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.folds import stratified_folds
from gapwood.stats.survival import integrated_brier_score, kaplan_meier


class Recipe(NamedTuple):
    """A table of R's survival package."""

    time: str
    event: str  # an expression
    dropped: tuple[str, ...]  # the status, labels of rows, and what was learned during follow-up
    rows: str = "index == index"


TABLES = {
    "veteran": Recipe("time", "status == 1", ("status",)),
    "cancer": Recipe("time", "status == 2", ("status", "inst")),
    "pbc": Recipe("time", "status == 2", ("status", "id")),
    "gbsg": Recipe("rfstime", "status == 1", ("status", "pid")),
    "colon": Recipe("time", "status == 1", ("status", "id", "study", "etype"), "etype == 2"),
    "mgus2": Recipe("futime", "death == 1", ("death", "id", "ptime", "pstat")),
    "rotterdam": Recipe("dtime", "death == 1", ("death", "pid", "rtime", "recur")),
    "nwtco": Recipe("edrel", "rel == 1", ("rel", "seqno", "in.subcohort")),
}
OURS = {"gapwood stack": StackedSurvival, "gapwood BART": BARTSurvival}
FOREST, R_BART = "scikit-survival forest", "R surv.bart"
_R_PERIODS, _R_SHORT, _R_DEFAULT = 15, (500, 2), (1000, 10)  # kept draws, and thinning
_TIMED_ROWS, _NEW_ROWS = 2000, 500


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray  # structured: event, time
    new: pd.DataFrame
    times: np.ndarray
    seed: int


Found = tuple[float, np.ndarray] | None
"""CPU seconds and (rows, times) of survival, or None from a peer that is not installed."""
Entrant = Callable[[Split], Found]


def entrants(r: Command, sksurv: Command, r_draws: tuple[int, int]) -> dict[str, Entrant]:
    peers = {FOREST: "forest", "scikit-survival boosting": "boosting", "ridge Cox": "cox"}
    return {
        **{name: partial(_ours, kind) for name, kind in OURS.items()},
        **{name: partial(_in_scikit_survival, sksurv, task) for name, task in peers.items()},
        R_BART: partial(_in_r, r, r_draws),
        "Kaplan-Meier": _without_columns,
    }


def real_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    recipe = TABLES[name]
    table = bundled_table("survival", name).query(recipe.rows).reset_index(drop=True)
    y = _outcome(table.eval(recipe.event), table[recipe.time])
    return table.drop(columns=[recipe.time, *recipe.dropped]), y


def splits(
    X: pd.DataFrame, y: np.ndarray, n_folds: int, seed: int
) -> Iterator[tuple[np.ndarray, Split]]:
    """Each fold's held-out rows, to be predicted at the nine deciles of the event times."""
    folds = stratified_folds(y["event"].astype(int), n_folds, None, np.random.default_rng(seed))
    for fold in range(n_folds):
        test, state = folds == fold, derive_seed(seed, fold) >> 1  # R's seeds are signed
        yield test, Split(X[~test], y[~test], X[test], _deciles(y), state)


def scored(entrant: Entrant, X: pd.DataFrame, y: np.ndarray, n_folds: int, seed: int) -> list:
    """The integrated Brier score of all held-out rows together, and CPU seconds a fold."""
    survival, seconds = np.empty((len(y), len(_deciles(y)))), 0.0
    for test, split in splits(X, y, n_folds, seed):
        if (found := entrant(split)) is None:
            return [np.nan, np.nan]
        seconds, survival[test] = seconds + found[0], found[1]
    return [integrated_brier_score(y["time"], y["event"], survival, _deciles(y)), seconds / n_folds]


def leaderboard(
    names: Sequence[str], n_folds: int, r: Command, sksurv: Command, seed: int
) -> pd.DataFrame:
    _load_kernels()
    rows = [
        [name, model, *scored(entrant, *real_table(name), n_folds, derive_seed(seed, name))]
        for name in names
        for model, entrant in entrants(r, sksurv, _R_SHORT).items()
    ]
    return pd.DataFrame(rows, columns=["data", "model", "integrated_brier", "cpu_seconds"])


def standings(board: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean rank, and its score over the best of each table's peers."""
    scores = board.pivot(index="data", columns="model", values="integrated_brier")
    ratios = scores.div(scores.drop(columns=list(OURS)).min(axis=1), axis=0)
    columns = {
        "mean_rank": scores.rank(axis=1).mean(),
        "mean_ratio": ratios.mean(),
        "worst_ratio": ratios.max(),
    }
    return pd.DataFrame(columns).sort_values("mean_rank").reset_index()


def speed(sizes: Sequence[int], r: Command, sksurv: Command, seed: int) -> pd.DataFrame:
    """To fit a generated table and predict 500 rows. The peers run on at most 2,000 rows."""
    _load_kernels()
    rows, every = [], entrants(r, sksurv, _R_DEFAULT)
    for size in sizes:
        X, y = _generated(size + _NEW_ROWS, seed)
        split = Split(X[:size], y[:size], X[size:], _deciles(y), seed >> 1)
        for name in [*OURS, *[FOREST, R_BART] * (size <= _TIMED_ROWS)]:
            megabytes, found = peak_megabytes(partial(every[name], split))
            seconds = np.nan if found is None else found[0]
            rows.append([size, name, seconds, megabytes if name in OURS else np.nan])
    return pd.DataFrame(rows, columns=["rows", "model", "cpu_seconds", "added_megabytes"])


def band_coverage(n_seeds: int, seed: int) -> pd.DataFrame:
    """How often 90% bands hold the true curves of 100 new rows, at the deciles of event times."""
    rows = []
    for (data, truth), size, run in product(_TRUTHS.items(), (300, 2000), range(n_seeds)):
        state = derive_seed(seed, data, size, run)
        X, y = _generated(size + 100, state, truth)
        scale, shape = truth(X[size:].to_numpy().T)
        curves = np.exp(-((_deciles(y) / scale[:, None]) ** shape[:, None]))
        stack = StackedSurvival(random_state=state, n_jobs=1).fit(X[:size], y[:size])
        models: list[Any] = [stack, stack.members_["bart"]]
        for name, model in zip(OURS, models, strict=True):
            lower, upper = model.predict_survival_interval(X[size:], _deciles(y))
            held = ((lower <= curves) & (curves <= upper)).mean(axis=0)
            rows.append([data, size, name, held.mean(), held[0], np.mean(upper - lower)])
    columns = ["data", "rows", "model", "coverage", "at_first_decile", "width"]
    return pd.DataFrame(rows, columns=columns).groupby(columns[:3], sort=False).mean().reset_index()


def _proportional(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(x[0] / 2 - x[1] / 4 + x[2] / 4), np.full_like(x[0], 1.5)


def _crossing(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(x[0] / 2 + x[1] * x[2] / 3), np.where(x[3] > 0, 2, 0.8)


_TRUTHS = {"proportional hazards": _proportional, "crossing hazards": _crossing}


def _generated(
    n_rows: int, seed: int, truth: Callable = _crossing
) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten columns, and Weibull times of the scale and shape that `truth` gives; 40% censored."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(10, n_rows))
    scale, shape = truth(x)
    time, end = scale * rng.weibull(shape), rng.uniform(0, 2.5, n_rows)
    return pd.DataFrame(x.T).add_prefix("x"), _outcome(time <= end, np.minimum(time, end))


def _outcome(event: Any, time: Any) -> np.ndarray:
    return np.asarray(np.rec.fromarrays([event, time], dtype=[("event", "?"), ("time", "f8")]))


def _deciles(y: np.ndarray) -> np.ndarray:
    return np.unique(np.quantile(y["time"][y["event"]], np.arange(1, 10) / 10))


def _load_kernels() -> None:
    X, y = _generated(60, 0)
    _ours(StackedSurvival, Split(X, y, X, _deciles(y), 0))


def _ours(kind: Callable[..., Any], split: Split) -> tuple[float, np.ndarray]:
    model = kind(random_state=split.seed, n_jobs=1)
    return cpu_seconds(lambda: model.fit(split.X, split.y).predict_survival(split.new, split.times))


def _without_columns(split: Split) -> tuple[float, np.ndarray]:
    curve = kaplan_meier(split.y["time"], split.y["event"]).at(split.times)
    return np.nan, np.tile(curve, (len(split.new), 1))


def _in_scikit_survival(command: Command, task: str, split: Split) -> Found:
    if command is None:
        return None
    seconds, found = _run(command, task, split, *split.times)
    return seconds, found.reshape(len(split.new), -1)


def _in_r(command: Command, draws: tuple[int, int], split: Split) -> Found:
    if command is None:
        return None
    seconds, found = _run(command, "surv_bart", split, _R_PERIODS, *draws)
    ends, *curves = found.reshape(len(split.new) + 1, -1)
    return seconds, np.array([np.interp(split.times, [0, *ends], [1, *own]) for own in curves])


def _run(command: Command, task: str, split: Split, *numbers: Any) -> tuple[float, np.ndarray]:
    y = np.column_stack([split.y["time"], split.y["event"]])
    return run_r(command, task, split.X, y, split.new, split.seed, *numbers)
