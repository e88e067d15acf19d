"""Our stacks as the arena runs them: on the raw table, on one thread."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost  # noqa: F401  or the first fit would import it on the clock
from numba.core import event

from gapwood.benchmarks.arena.task import Task
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier


def run_stack(task: Task, effort: str, seed: int) -> dict[str, Any]:
    """The error, the times, and each member's weight as `weight_NAME`."""
    make: Any = StackedRegressor if task.metric == "rmse" else StackedClassifier
    options = {} if effort == "default" else {"effort": effort}
    model = make(random_state=seed, n_jobs=1, **options)
    cpu, wall, _ = without_loading(lambda: model.fit(task.X, task.y))
    predict = model.predict if task.metric == "rmse" else model.predict_proba
    predicting, _, predictions = without_loading(lambda: predict(task.new))
    times = {"cpu_seconds": cpu, "wall_seconds": wall, "predict_seconds": predicting}
    weights = model.weights_["weight"].add_prefix("weight_").to_dict()
    return task.score(predictions) | times | weights


def without_loading(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """The CPU and wall seconds of `work`, less those in which numba compiled or loaded kernels.

    A small fit beforehand would cost seconds, and miss the kernels that only some tables reach.
    """
    loading = _Loading()
    with event.install_listener("numba:compiler_lock", loading):
        start = _clocks()
        result = work()
        cpu, wall = _clocks() - start - loading.seconds
    return cpu, wall, result


def _clocks() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])


class _Loading(event.Listener):
    """Adds up the time under numba's lock, which a kernel's callees take again."""

    def __init__(self) -> None:
        self.depth, self.seconds = 0, np.zeros(2)

    def on_start(self, event: event.Event) -> None:
        if not self.depth:
            self.seconds -= _clocks()
        self.depth += 1

    def on_end(self, event: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += _clocks()
